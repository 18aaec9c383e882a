"""A network as a player."""

import contextlib
import functools
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from agents import upgrade
from agents.models._kernels.cards import CompiledCards
from agents.models.habits import has_memory, note_showdowns
from agents.models.running import InTorch, Runner, State, probabilities_of
from agents.models.stored import StoredActor
from agents.models.verify import verified
from agents.players.batched import Batched
from agents.players.picking import pick_moves
from agents.storage import require_format
from gin_env.compiled.jit import Array
from gin_env.game.showdown import Showdown
from gin_env.rules import Rules
from gin_env.seats import Positions, Seat
from gin_env.seats.batched import RecurrentSeat

if TYPE_CHECKING:
    from agents.models.interface import Network

_PICKLE_FORMAT = 1
_ROWS_AT_ONCE = 512
"""Few enough that a layer's output stays in the processor's cache."""


def _parts(size: int) -> Iterator[slice]:
    return (slice(start, start + _ROWS_AT_ONCE) for start in range(0, size, _ROWS_AT_ONCE))


def _is_recurrent(network: "Network | StoredActor | None") -> bool:
    return network.is_recurrent if isinstance(network, StoredActor) else hasattr(network, "initial_state")


class Learned(Batched):
    """A network as a player. Given a recurrent network, this makes a `Recurrent`.

    Args:
        network: What chooses the moves. A Torch module plays in Torch, and the player follows any change to it. A
            `StoredActor` plays in the kernel if that can run it.
        name: The name in reports and records.
        seed: Fixes the draws of `sample`.
        sample: Draw each move by its probability, instead of taking the likeliest.
        sees_score: False for a network that was trained on lone deals. It has never seen a score, so it is shown none.
        trained_rules: The rules that it was trained under, where they are known.
    """

    trained_rules: Rules | None = None

    def __new__(cls, network: Any = None, *arguments: Any, **keywords: Any) -> Self:
        kind: Any = Recurrent if cls is Learned and _is_recurrent(network) else cls
        return super().__new__(kind)

    def __init__(
        self,
        network: "Network | StoredActor",
        name: str,
        seed: int = 0,
        sample: bool = False,
        sees_score: bool = True,
        trained_rules: Rules | None = None,
    ) -> None:
        self.name, self.seed, self.sample = name, seed, sample
        self.sees_score, self.trained_rules = sees_score, trained_rules
        self.take(network)

    def take(self, network: "Network | StoredActor") -> None:
        """Play with this network from now on."""
        self._encoding = network.encoding
        self.observation = self._encoding.name
        if isinstance(network, StoredActor):
            self._stored = network
            vars(self).pop("network", None)
        else:
            self.network = network.requires_grad_(False).eval()

    @functools.cached_property
    def network(self) -> "Network":
        """The Torch module. Once it has been asked for, it is what plays, so that changing it changes the play."""
        return self._stored.network().requires_grad_(False).eval()

    @property
    def _has_module(self) -> bool:
        return "network" in vars(self)

    def current_network(self) -> "Network":
        """The network that plays, to be read only. Unlike `network`, this leaves the player in the kernel."""
        self._require_same_encoding(self.trained_rules)
        return self.network if self._has_module else self._stored.network()

    @property
    def settings(self) -> dict[str, Any]:
        """The settings of its network."""
        return (self.network if self._has_module else self._stored).settings

    def _runner(self) -> Any:
        compiled = None if self._has_module else self._stored.compiled
        return compiled or InTorch(self.network)

    def _acts_as(self, *kinds: type["Learned"]) -> bool:
        return getattr(self.act_batch, "__func__", None) in [kind.act_batch for kind in kinds]

    @property
    def thread_safe(self) -> bool:
        """Whether several threads may call `act_batch` at once, each on a part of a batch, for the same moves."""
        return self._acts_as(Learned) and isinstance(self._runner(), CompiledCards)

    @property
    def draws_by_observation(self) -> bool:
        """Whether its moves are draws from its probabilities, which the seed and the observation fix."""
        return self.sample is True and self._acts_as(Learned, Remembering)

    def act_batch(self, observations: Array, masks: Array) -> Array:
        """An action for each row of `observations` (n, size) and `masks` (n, 108)."""
        runner = self._runner()
        observations, masks = self._checked(observations, masks, runner.encoding.size)
        if 0 < len(masks) <= _ROWS_AT_ONCE:  # Slicing and copying would add a tenth to the time of a lone move.
            return self._moves(runner, observations, masks)
        moves = np.empty(len(masks), np.int64)
        for part in _parts(len(masks)):
            moves[part] = self._moves(runner, observations[part], masks[part])
        return moves

    def probabilities_batch(self, observations: Array, masks: Array) -> Array:
        """The probability of each of the 108 actions, for each row."""
        runner = self._runner()
        observations, masks = self._checked(observations, masks, runner.encoding.size)
        found = np.empty(masks.shape)
        for part in _parts(len(masks)):
            actions, logits = runner.choices(observations[part], masks[part], bool(self.sees_score))
            found[part] = self._spread(actions, logits, observations[part])
        return found

    def _moves(self, runner: Runner, observations: Array, masks: Array) -> Array:
        actions, logits = runner.choices(observations, masks, bool(self.sees_score))
        return self._picked(actions, logits, observations)

    def _picked(self, actions: Array, logits: Array, observations: Array) -> Array:
        moves = np.empty(len(actions), np.int64)
        if not pick_moves(actions, logits, bool(self.sample), self.seed, observations.view(np.int32), moves):
            raise self._no_numbers(observations)
        return moves

    def _spread(self, actions: Array, logits: Array, observations: Array) -> Array:
        if not np.isfinite(logits.max(1)).all():
            raise self._no_numbers(observations)
        return probabilities_of(actions, logits)

    def _no_numbers(self, observations: Array) -> ValueError:
        cause = "" if np.isfinite(observations).all() else ", as the observations that it was given are not finite"
        return ValueError(f"the network of {self.name} returned NaN or infinite logits{cause}")

    def __getstate__(self) -> dict[str, Any]:
        """Plain values. The module itself is kept only if it has been changed in a way that its weights do not show."""
        attributes = {name: value for name, value in vars(self).items() if not name.startswith("_")}
        rules, actor = attributes.pop("trained_rules", None), vars(self).get("_stored")
        if self._has_module:
            with contextlib.suppress(ValueError):
                actor = verified(self.network, rules)[0]
                del attributes["network"]
        else:
            attributes.pop("network", None)  # One that does not play is only a copy.
        return {
            "format": _PICKLE_FORMAT,
            "trained_rules": None if rules is None else rules.to_dict(),
            "actor": actor and {"settings": actor.settings, "weights": actor.weights, "kind": actor.kind},
            "attributes": attributes,
            "had_module": self._has_module,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = upgrade.learned_player(state)
        require_format("a pickled player's", state["format"], _PICKLE_FORMAT)
        vars(self).update(state["attributes"])
        if state["trained_rules"] is not None:
            self.trained_rules = Rules.from_dict(state["trained_rules"])
        if state["actor"] is not None:
            self._stored = StoredActor.made("the pickled player", **state["actor"])
            if state.get("had_module") and not self._has_module and self._stored.compiled is not None:
                self.take(self._stored.network())  # The kernel would round differently.

    def __repr__(self) -> str:
        return f"<Learned {self.name}, {self.observation}>"


class Remembering(Learned):
    """A network that plays with a state. Given none, it answers as at the start of a match."""

    def _step(self, observations: Array, masks: Array, state: Any) -> tuple[Array, Array, Array, Any]:
        """The observations that seed each row's sampling, its actions, their logits, and the next state."""
        raise NotImplementedError

    def act_batch(self, observations: Array, masks: Array, state: State | Array | None = None) -> Any:
        """An action for each row, or with a state, `(actions, state)`."""
        if state is None:
            return super().act_batch(observations, masks)
        observations, actions, logits, state = self._step(observations, masks, state)
        return self._picked(actions, logits, observations), state

    def probabilities_batch(self, observations: Array, masks: Array, state: State | Array | None = None) -> Array:
        """The probability of each of the 108 actions, for each row. The state is left as it is."""
        if state is None:
            return super().probabilities_batch(observations, masks)
        observations, actions, logits, _ = self._step(observations, masks, state)
        return self._spread(actions, logits, observations)


class Recurrent(Remembering):
    """A recurrent network as a player with memory.

    Its memory lasts as long as an episode of its training: a whole match if it `sees_score`, and otherwise a deal.
    """

    def initial_state(self, size: int) -> State:
        """What it remembers at the start of so many matches."""
        return self._runner().initial_state(size)

    def _step(self, observations: Array, masks: Array, state: State) -> tuple[Array, Array, Array, State]:
        runner = self._runner()
        observations, masks = self._checked(observations, masks, runner.encoding.size)
        actions, logits, state = runner.step(observations, masks, bool(self.sees_score), state)
        return observations, actions, logits, state

    def showdown_batch(self, showdowns: Sequence[Showdown], state: State) -> State:
        """The state after each of these deals."""
        if not self.sees_score:
            return self.initial_state(len(showdowns))
        return self._runner().after_showdowns(showdowns, state)

    def new_seat(self, size: int) -> Seat:
        ours = type(self).showdown_batch is Recurrent.showdown_batch
        counts_habits = ours and self.sees_score and has_memory(self.settings)
        return (HabitsSeat if counts_habits else RecurrentSeat)(self, size)


class HabitsSeat(RecurrentSeat):
    """It counts habits straight from the tables, without making a `Showdown` of each."""

    def showdown(self, positions: Positions) -> None:
        tables = positions.showdown_tables()
        if tables is None:
            super().showdown(positions)
            return
        state = self.states.get(positions.rows)
        note_showdowns(*tables, state[0] if isinstance(state, tuple) else state)
        self.states.set(positions.rows, state)
