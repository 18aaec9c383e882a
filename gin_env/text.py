"""`GinRummyText-v0`: the single environment, with prompts as observations and free-form replies as actions."""

import string
from collections.abc import Callable, Sequence
from typing import Any, TypedDict, Unpack

import gymnasium as gym
import numpy as np
from gymnasium.vector.utils import read_from_shared_memory

from gin_env.checks import brief, flag, one_of
from gin_env.compiled.jit import Array
from gin_env.env import GinRummyEnv
from gin_env.game.description import MAX_DESCRIPTION
from gin_env.game.replies import MAX_REPLY, read_move
from gin_env.game.results import DealResult
from gin_env.game.view import View
from gin_env.moves import PASS, IllegalMove, move_text
from gin_env.rules import Rules
from gin_env.seats.pools import RulesOrPool
from gin_env.tables.options import REWARD_SCALE

_REWARDS = ("points", "score", "win", "cost")
_COST_LIMIT = 4
"""Times the most points possible. The worst discards, all through a deal, cost about three times that."""
_FOR_ARRAYS = ("observation", "mask_in_observation", "privileged")
_CHARACTERS = string.ascii_letters + string.digits + string.punctuation + " \n"


class Prompts(gym.spaces.Text):
    """The space of descriptions."""

    def __init__(self) -> None:
        super().__init__(MAX_DESCRIPTION, charset=_CHARACTERS)


class Replies(gym.spaces.Text):
    """The space of replies. Its samples are in ASCII, but a model may write any character."""

    def __init__(self) -> None:
        super().__init__(MAX_REPLY, min_length=0, charset=_CHARACTERS)

    def contains(self, x: Any) -> bool:
        return isinstance(x, str) and len(x) <= self.max_length


@read_from_shared_memory.register(Prompts)
class _SharedPrompts(Sequence[str]):
    """The prompts that are in shared memory now.

    `AsyncVectorEnv` reads its shared memory once, and counts on the result to follow later writes, as an array does.
    For a stock `Text` space it gets strings, so it returns the same blank observations for ever.
    """

    def __init__(self, space: Prompts, shared_memory: Any, n: int = 1) -> None:
        self._characters = np.array(space.character_list)
        self._codes = np.frombuffer(shared_memory.get_obj(), np.int32).reshape(n, space.max_length)

    def __len__(self) -> int:
        return len(self._codes)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return tuple(self)[index]
        codes = self._codes[index]
        return "".join(self._characters[codes[codes < len(self._characters)]].tolist())

    def __deepcopy__(self, memo: object) -> tuple[str, ...]:
        return tuple(self)


class TextOptions(TypedDict, total=False):
    """The keywords of `EnvOptions` that the text environment passes on."""

    episode: str
    on_illegal: str
    showdowns: bool
    render_mode: str | None


class GinRummyTextEnv(gym.Env[str, str]):
    """Gin rummy in plain English: `gym.make("gin_env:GinRummyText-v0")`.

    An observation is `view.describe()`, and an action is any reply that `find_move` can read. A reply that names no
    legal move is an illegal action. Besides the usual keys, a step's `info` has `move`, the move that was read, and
    `reason`, why none was; one of the two is empty.

    Args:
        rules: As for `GinRummy-v0`.
        opponent: Likewise.
        show_rules: Whether each observation starts with the rules.
        move_values: A function from a view to the values of the 108 actions, such as `agents.move_values`. With it,
            `info["cost"]` is the best move's value less that of the move played. An illegal action costs as much as
            the worst legal move.
        reward: As for `GinRummy-v0`, or `"cost"`, which pays `-cost * reward_scale` at every step, until an
            episode's costs reach four times the most points possible. A forfeit costs one point more than that.
        reward_scale: Multiplies `"points"`, `"score"` and `"cost"`.
        **options: `episode`, `on_illegal`, `showdowns` and `render_mode`, as for `GinRummy-v0`.
    """

    metadata = GinRummyEnv.metadata

    def __init__(
        self,
        rules: RulesOrPool | None = None,
        opponent: Any = "heuristic",
        *,
        show_rules: bool = True,
        move_values: Callable[[View], Array] | None = None,
        reward: str = "points",
        reward_scale: float = REWARD_SCALE,
        **options: Unpack[TextOptions],
    ) -> None:
        if unused := [name for name in _FOR_ARRAYS if name in options]:
            raise ValueError(f"the observations of GinRummyText-v0 are texts, so it has no option {unused[0]}")
        if move_values is not None and not callable(move_values):
            raise TypeError(f"move_values must be a function such as agents.move_values, not {brief(move_values)}")
        self._pays_cost = one_of("reward", reward, _REWARDS) == "cost"
        if self._pays_cost and move_values is None:
            raise ValueError('reward="cost" needs the values of moves; add move_values=agents.move_values')
        paid = "points" if self._pays_cost else reward
        self._env = GinRummyEnv(rules, opponent, reward=paid, reward_scale=reward_scale, **options)

        self._show_rules = flag("show_rules", show_rules)
        self._move_values = move_values
        self._reward_scale = float(reward_scale)
        self._cost_limit = _COST_LIMIT * self._env.options.most_points
        self._cost_paid = 0.0
        self._raises = options.get("on_illegal", "forfeit").strip().lower() == "raise"
        self._seeded_random = self._np_random
        self.render_mode = self._env.render_mode
        self.metadata = self._env.metadata
        self.observation_space = Prompts()
        self.action_space = Replies()

    @property
    def rules(self) -> Rules:
        """The rules of this episode."""
        return self._env.rules

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[str, dict[str, Any]]:
        """Start an episode, with the cards that `GinRummy-v0` deals for the same seed and options."""
        if self._np_random is not self._seeded_random:  # The caller has assigned `np_random`.
            self._env.np_random = self.np_random
        _, info = self._env.reset(seed=seed, options=options)
        super().reset(seed=None if seed is None else int(seed))
        self._seeded_random = self._np_random
        self._cost_paid = 0.0
        return self._observe(), info | self._reading("", "", 0.0)

    def step(self, action: str) -> tuple[str, float, bool, bool, dict[str, Any]]:
        """Play the move that a reply settles on, and let the opponent answer."""
        view = self.view()
        if view.phase == "over":  # If the opponent ended it before the learner's first move, the reward is still due.
            _, reward, terminated, truncated, info = self._env.step(PASS)
            reward = 0.0 if self._pays_cost else reward
            return self._observe(), reward, terminated, truncated, info | self._reading("pass", "", 0.0)
        try:
            move, reason = read_move(action, view), ""
        except IllegalMove as error:
            if self._raises:
                raise
            move, reason = int(view.action_mask().argmin()), str(error)  # Any illegal action forfeits.

        cost = 0.0
        if self._move_values is not None:
            values = np.asarray(self._move_values(view))
            legal = values[view.action_mask()]
            cost = float(legal.max() - (legal.min() if reason else values[move]))

        _, reward, terminated, truncated, info = self._env.step(move)
        if self._pays_cost:
            reward = -self._charge(cost, forfeits=bool(reason)) * self._reward_scale
        info |= self._reading("" if reason else move_text(move), reason, cost)
        return self._observe(), reward, terminated, truncated, info

    def _charge(self, cost: float, forfeits: bool) -> float:
        """The costs of legal moves have a limit, so that a model never gains by forfeiting instead."""
        if forfeits:
            return self._cost_limit + 1
        charged = min(cost, self._cost_limit - self._cost_paid)
        self._cost_paid += charged
        return charged

    def _observe(self) -> str:
        return self.view().describe(self._show_rules)

    def _reading(self, move: str, reason: str, cost: float) -> dict[str, Any]:
        return {"move": move, "reason": reason} | ({} if self._move_values is None else {"cost": cost})

    def view(self) -> View:
        """What the learner knows."""
        return self._env.view()

    def action_masks(self) -> Array:
        """The legal actions, as 108 bools."""
        return self._env.action_masks()

    @property
    def deals(self) -> tuple[DealResult, ...]:
        """This episode's finished deals, with the learner in seat 0."""
        return self._env.deals

    @property
    def opponent_name(self) -> str:
        """Who has the other seat in this episode."""
        return self._env.opponent_name

    def render(self) -> Any:
        """The table as the learner sees it, in the form that `render_mode` names."""
        return self._env.render()

    def close(self) -> None:
        """End the opponents' programs."""
        self._env.close()
