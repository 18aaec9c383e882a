"""Any Stable-Baselines3 model as a player, through its own `predict`.

Stable-Baselines3 is imported when a player is made, so that `import agents` stays light.
"""

import inspect
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np

from agents.models.positions import positions
from agents.models.running import playing, shown
from agents.models.verify import evaluating
from agents.players.batched import Batched
from gin_env.checks import brief, one_of
from gin_env.compiled.jit import Array
from gin_env.encodings import Encoding, visible_encoding
from gin_env.game.showdown import Showdown
from gin_env.moves import ACTIONS
from gin_env.tables.spaces import label_of

State = dict[str, Array]
"""The stacked frames, and an LSTM's two arrays. Each has a row for every table."""
_LSTM = ("hidden", "cell")


def _changing_wrappers(model: Any, env: Any) -> list[Any]:
    """The stock wrappers that change observations, from the innermost out."""
    from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize

    from agents.formats.sb3_model import wrappers_of

    wrappers = wrappers_of(getattr(model, "env", None) if env is None else env)
    return [
        each
        for each in wrappers
        if isinstance(each, VecFrameStack) or (isinstance(each, VecNormalize) and each.norm_obs)
    ]


def _stacks(wrapper: Any) -> bool:
    return "stacked_obs" in vars(wrapper)


def _frames_key(part: str, place: int) -> str:
    """Where the state keeps the frames of this part of the observation, for the wrapper at this place."""
    return f"{part}_{place}"


def _lstm_shape(model: Any) -> tuple[int, int, int] | None:
    """(layers, 1, width), for a recurrent policy."""
    return getattr(getattr(model, "policy", model), "lstm_hidden_state_shape", None)


class SB3Player(Batched):
    """A Stable-Baselines3 model that you have loaded or trained, with any policy, as a player.

    It plays what `predict(deterministic=True)` gives. Where a model that takes no masks names an illegal move, it
    plays the legal one that the model rates highest. A recurrent model, or one under `VecFrameStack`, is a player with
    memory.

    Args:
        model: The model, or its policy.
        env: The `VecNormalize` or `VecFrameStack` that it was trained under, with any wrappers inside that. The
            default is the model's own environment. Its statistics are read, and never updated.
        transform: For any other change to the observations, a function from a batch of them to what the model was
            shown. It is applied before the wrappers of `env`.
        observation: The encoding, where the model's spaces do not name it.
        episode: "deal" or "match", where the model's spaces do not say what it was trained on.
        name: The name in reports and records. The default is the model's class.
    """

    _encoding: Encoding

    def __new__(cls, model: Any = None, env: Any = None, **keywords: Any) -> Self:
        remembers = model is not None and (_lstm_shape(model) or any(map(_stacks, _changing_wrappers(model, env))))
        kind: Any = _WithMemory if remembers else cls
        return super().__new__(kind)

    def __init__(
        self,
        model: Any,
        env: Any = None,
        *,
        transform: Callable[[Any], Any] | None = None,
        observation: str | None = None,
        episode: str | None = None,
        name: str | None = None,
    ) -> None:
        from stable_baselines3.common.vec_env import VecEnv

        from agents.formats.sb3_archive import Unplayable, archive_of
        from agents.formats.sb3_model import is_sb3, policy_of
        from agents.formats.sb3_training import change_to_observations, encoding_in, training_in

        if not is_sb3(model):
            raise TypeError(f"SB3Player takes a Stable-Baselines3 model or policy, not {brief(model)}")
        if not (env is None or isinstance(env, VecEnv)):
            raise TypeError(f"env must be a VecEnv, such as the result of VecNormalize.load, not {brief(env)}")
        self.model, self.name = model, name or type(model).__name__
        self._policy, self._transform, self._wrappers = policy_of(model), transform, _changing_wrappers(model, env)
        if getattr(self._policy.action_space, "n", None) != ACTIONS:
            raise ValueError(f"the model was made for another game: it does not have {ACTIONS} discrete actions")
        archive = archive_of(model)
        try:
            self._encoding = encoding_in(archive, None if observation is None else visible_encoding(observation).name)
            self.sees_score, self.trained_rules = training_in(archive, self._encoding)
        except Unplayable as reason:
            raise ValueError(reason.about_a_model()) from None
        self.observation = self._encoding.name
        if episode is not None:
            self.sees_score = one_of("episode", episode, ("deal", "match")) == "match"
        elif label_of(self._policy.action_space) is None and isinstance(self, _WithMemory):
            raise ValueError('the model does not say how long its memory lasts; give episode="deal" or "match"')

        if transform is None:
            change = None if self._wrappers else change_to_observations(archive, self._encoding, bool(observation))
            self._require_known_changes(change, env)
        self._takes_masks = "action_masks" in inspect.signature(model.predict).parameters
        self._require_fair()

    def _require_known_changes(self, change: str | None, env: Any) -> None:
        """Refuse a model whose observations were changed in a way that this player would not repeat."""
        from agents.formats.sb3_model import has_changing_wrapper, has_own_wrapper

        if env is not None and env is not getattr(self.model, "env", None) and has_own_wrapper(env):
            raise ValueError(
                "env has a wrapper other than VecNormalize and VecFrameStack, which a player cannot run. Give what it "
                "does to a batch of observations as transform=, or transform=lambda seen: seen if it leaves them alone"
            )
        if change is None and has_changing_wrapper(self.model, self._encoding):
            change = "that a wrapper had changed"
        if change is not None:
            raise ValueError(
                f"the model was trained on observations {change}. Give agents.SB3Player(model, ...) its "
                "VecNormalize or VecFrameStack as env=, or the change as a function with transform="
            )

    def _require_fair(self) -> None:
        """Refuse a policy whose moves depend on the hidden cards. Its critic may have seen them."""
        observations, masks = positions(self._encoding, self.trained_rules)
        state = self._initial_state(len(masks))
        blind, _ = self._inputs(observations, masks, state)
        wanted = self._probabilities(blind, masks, state)
        if isinstance(blind, dict) and "privileged" in blind:
            other = blind | {"privileged": blind["privileged"] + 1}
            if not np.allclose(self._probabilities(other, masks, state), wanted, rtol=0, atol=1e-7):
                raise ValueError("the model shows its actor the hidden cards, so it cannot play fairly")

    def _initial_state(self, size: int) -> State:
        state: dict[str, Any] = {}
        for place, wrapper in enumerate(self._wrappers):
            if _stacks(wrapper):
                spaces = getattr(wrapper.observation_space, "spaces", {"observation": wrapper.observation_space})
                for name, space in spaces.items():
                    state[_frames_key(name, place)] = np.zeros((size, *space.shape), space.dtype)
        if (shape := _lstm_shape(self.model)) is not None:
            state |= {name: np.zeros((size, shape[0], shape[2]), np.float32) for name in _LSTM}
        return state

    def _inputs(self, observations: Array, masks: Array, state: State) -> tuple[Any, State]:
        """What the model is shown, and the state with the new frame."""
        from agents.formats.sb3_model import bundled

        seen = bundled(self._policy.observation_space, shown(self._encoding, observations, self.sees_score), masks)
        if self._transform is not None:
            seen = self._transform(seen)
        for place, wrapper in enumerate(self._wrappers):
            if not _stacks(wrapper):
                seen = wrapper.normalize_obs(seen)
                continue
            parts = seen if isinstance(seen, dict) else {"observation": seen}
            frames = {}
            for name, new in parts.items():
                key = _frames_key(name, place)
                frames[name] = np.hstack([state[key][:, new.shape[1] :], new])
                state = state | {key: frames[name]}
            seen = frames if isinstance(seen, dict) else frames["observation"]
        return seen, state

    def _lstm(self, state: State) -> tuple[Array, ...] | None:
        """The LSTM's state as the model takes it, with the tables along the second axis."""
        return tuple(state[name].swapaxes(0, 1).copy() for name in _LSTM) if _LSTM[0] in state else None

    def _predict(self, seen: Any, masks: Array, state: State) -> tuple[Array, State]:
        keywords = {"action_masks": masks} if self._takes_masks else {}
        with playing(self._policy.device.type), evaluating(self._policy):
            moves, lstm = self.model.predict(seen, self._lstm(state), deterministic=True, **keywords)
        if _LSTM[0] in state:
            state = state | {name: part.swapaxes(0, 1) for name, part in zip(_LSTM, lstm, strict=True)}
        return np.array(moves, np.int64).reshape(len(masks)), state

    def _probabilities(self, seen: Any, masks: Array, state: State) -> Array:
        from agents.formats.sb3_model import policy_probabilities

        found = policy_probabilities(self._policy, seen, masks, self._lstm(state))
        return np.eye(ACTIONS)[self._predict(seen, masks, state)[0]] if found is None else found

    def _act(self, observations: Array, masks: Array, state: State | None) -> tuple[Array, State]:
        observations, masks = self._checked(observations, masks, self._encoding.size)
        seen, state = self._inputs(observations, masks, state or self._initial_state(len(masks)))
        moves, after = self._predict(seen, masks, state)
        illegal = ~masks[np.arange(len(masks)), moves]
        if illegal.any():
            moves[illegal] = self._probabilities(seen, masks, state).argmax(1)[illegal]
        return moves, after

    def act_batch(self, observations: Array, masks: Array) -> Array:
        """An action for each row of `observations` (n, size) and `masks` (n, 108)."""
        return self._act(observations, masks, None)[0]

    def probabilities_batch(self, observations: Array, masks: Array, state: State | None = None) -> Array:
        """The probability of each of the 108 actions, for each row. Any state is left as it is."""
        observations, masks = self._checked(observations, masks, self._encoding.size)
        seen, state = self._inputs(observations, masks, state or self._initial_state(len(masks)))
        return self._probabilities(seen, masks, state)

    def __repr__(self) -> str:
        return f"<SB3Player {self.name}, {self.observation}>"


class _WithMemory(SB3Player):
    """Its memory lasts as long as an episode of its training. Given no state, it answers as at the start of one."""

    def initial_state(self, size: int) -> State:
        return self._initial_state(size)

    def act_batch(self, observations: Array, masks: Array, state: State | None = None) -> Any:
        moves, after = self._act(observations, masks, state)
        return moves if state is None else (moves, after)

    def showdown_batch(self, showdowns: Sequence[Showdown], state: State) -> State:
        return state if self.sees_score else self._initial_state(len(showdowns))
