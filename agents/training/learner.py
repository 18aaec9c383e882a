"""The network, environments, league and algorithm that a config describes, as a run drives them."""

import contextlib
import json
import math
import numbers
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from gymnasium import Space
from gymnasium.vector import VectorEnv
from torch import Tensor, nn

from agents import upgrade
from agents.generators import generators, seed_generators, set_generators
from agents.models.checkpoints import ACTOR, MAX_BYTES, MAX_HEADER_BYTES, Checkpoint, prefixed, read_checkpoint
from agents.models.interface import Network, OwnNet
from agents.models.networks import CardNet, MlpNet, build_network
from agents.models.stored import StoredActor
from agents.models.verify import verified
from agents.players.learned import Learned
from agents.players.loading import load
from agents.storage import require_format
from agents.training import state
from agents.training.algorithms import algorithm_class
from agents.training.algorithms.base import SB3Algorithm
from agents.training.config import Config
from agents.training.devices import is_out_of_memory, usable_device
from agents.training.league import League
from agents.training.warm_start import start_file, take_weights
from agents.training.winning_chance import ChanceTwoSeatEnv, ChanceVectorEnv
from gin_env.checks import brief
from gin_env.players import Player
from gin_env.players.faults import blame_of, users_frame
from gin_env.two_seat import TwoSeatEnv
from gin_env.vector import GinRummyVectorEnv

RUN_COLUMNS = (
    *("steps", "seconds", "time", "steps_per_second"),
    *("win_rate", "points_per_deal", "win_rate_low", "win_rate_high", "exploitability"),
)
"""The metrics that the run itself writes."""
_STATE_FORMAT = 2
_UPDATES_AHEAD = 2
"""How far an algorithm may play ahead of the steps that it has returned. With `overlap`, ours play one ahead."""
_HEADER_BYTES_A_TENSOR = 100
"""The most that a tensor's type, shape and place add to its name in the header."""


class Snapshot(NamedTuple):
    """A copy of all that learning depends on, between two updates. `about` and `tensors` go into a checkpoint."""

    steps: int
    weights: dict[str, Tensor]
    about: dict[str, Any]
    tensors: dict[str, Tensor]


class Learner:
    """A new learner, or the one whose snapshot is in `saved`.

    An opponent whose name is in `players` is that object, and is not loaded.

    Attributes:
        steps: How many the algorithm has taken.
        metrics: The latest value of each that it has returned.
    """

    def __init__(
        self, config: Config, players: Mapping[str, Player] | None = None, saved: Checkpoint | None = None
    ) -> None:
        self.config, self.steps = config, 0
        self._steps_returned = 0
        """Since this object was made, which is when the environments began their own count."""
        self.metrics: dict[str, float] = {}
        seed_generators(config.seed)
        self.network = make_network(config)
        start = saved or (read_checkpoint(start_file(config)) if config.warm_start else None)
        if start is not None:  # Before the algorithm is made, since it may keep a copy.
            take_weights(start, config, self.network, {})
        verified(self.network, config.rules)  # A network that cannot be saved is refused before it has learned.
        self.league = League(config.league_size or 0, self.network, config.episode == "match")
        self.envs = _make_envs(config, self.league, players or {})
        try:
            self._begin(start, saved)
        except BaseException:
            self.envs.close()
            raise

    def _begin(self, start: Checkpoint | None, saved: Checkpoint | None) -> None:
        stored = {} if saved is None else _read_state(saved)
        if saved is not None:
            self.steps, self.metrics = int(saved.about["steps"]), stored["metrics"]
            self.league.load_state_dict(stored["league"])
        if stored.get("deal_counts") is not None:  # Version 0.1.0 kept only these of the environments' state.
            self.envs.chances.take_counts(stored["deal_counts"])
        # Table i has the seed + i, so the seeds of different runs are spread out.
        seeds = np.random.SeedSequence([self.config.seed, self.steps])
        self.envs.reset(seed=int(seeds.generate_state(1, np.uint64)[0] >> 2))
        for space, seed in zip(_action_spaces(self.envs), seeds.spawn(2), strict=False):
            space.seed(int(seed.generate_state(1)[0]))
        with self._resuming(stored.get("envs")), self._blaming("as it was made"):
            module = self.network.module if isinstance(self.network, OwnNet) else self.network
            self.algorithm = algorithm_class(self.config.algorithm)(self.envs, module, **self.config.algorithm_keywords)
            if saved is not None:
                self.algorithm.load_state_dict(stored["algorithm"])
        if saved is not None:  # Again, in case the algorithm initialises the weights in its own way.
            take_weights(saved, self.config, self.network, {})
        elif start is not None:
            take_weights(start, self.config, self.network, self.critic())
        if "generators" in stored:
            set_generators(stored["generators"])
            for generator, kept in zip(_generators_of(self.envs), stored["generators"].get("envs", ()), strict=False):
                generator.state = kept

    @contextlib.contextmanager
    def _resuming(self, games: Mapping[str, Any] | None) -> Iterator[None]:
        """While a resumed algorithm is made, `reset` gives the saved games, so it need not save its observations."""
        if games is None:
            yield
            return
        self.envs.reset = lambda *args, **options: self.envs.load_state_dict(games)
        try:
            yield
        finally:
            del self.envs.reset
        self.envs.load_state_dict(games)

    @contextlib.contextmanager
    def _blaming(self, when: str) -> Iterator[None]:
        """An error in a user's algorithm says so, and where."""
        try:
            yield
        except (Exception, SystemExit) as error:
            if not self.config.own_algorithm or blame_of(error) or is_out_of_memory(error):
                raise
            frame = users_frame(error)
            line = f" ({frame.filename}, line {frame.lineno})" if frame else ""
            raised = f"{type(error).__name__} {when}: {error!s:.500}{line}"
            raise ValueError(f"the algorithm {self.config.algorithm} raised {raised}") from error

    def update(self, progress: float) -> None:
        config, before = self.config, self.steps
        if config.patient_steps:
            self.network.patient = before < config.patient_steps
        with self._blaming(f"in its update after step {before:,}"):
            returned = self.algorithm.update(progress)
        metrics = _checked_metrics(returned, config.algorithm)
        self._count(int(metrics.pop("steps")))
        self.metrics |= metrics
        if not all(each.isfinite().all() for each in (*self.network.parameters(), *self.critic().values())):
            raise ValueError(
                f"the network's weights became NaN or infinite by step {self.steps:,}, and were not saved. "
                "A lower learning_rate may help"
            )
        if config.self_play and self.steps // config.league_every > before // config.league_every:
            self.league.replace_oldest(self.network)

    def _count(self, steps: int) -> None:
        """Add an update's steps, unless the environments have taken many more."""
        self._steps_returned += steps
        if self.envs.steps_taken > self._steps_returned + _UPDATES_AHEAD * steps:
            raise ValueError(
                f"the algorithm {self.config.algorithm} returned {self._steps_returned:,} steps in all, but has taken "
                f"{self.envs.steps_taken:,}; each call of envs.step counts as {self.config.tables:,} steps"
            )
        self.steps += steps

    def finish(self) -> None:
        """No more updates will follow."""
        if isinstance(self.algorithm, SB3Algorithm):
            self.algorithm.forget_experience()

    def player(self, name: str) -> Learned:
        """A frozen copy of the current policy."""
        return Learned(StoredActor.of(self.network), name, sees_score=self.config.episode == "match")

    def critic(self) -> Mapping[str, Tensor]:
        """A built-in algorithm's critic, which a checkpoint keeps for warm starts."""
        return self.algorithm.critic() if isinstance(self.algorithm, SB3Algorithm) else {}

    def stored_critic(self) -> dict[str, Tensor]:
        """A copy of the critic, under the names that it has in a checkpoint."""
        return {name: each.detach().clone() for name, each in prefixed("critic.", self.critic()).items()}

    def snapshot(self) -> Snapshot:
        tensors = self.stored_critic()
        with self._blaming("in state_dict"):
            own = self.algorithm.state_dict()
        unsaveable = f"the state of the algorithm {self.config.algorithm} cannot be saved"
        try:
            outline = {"algorithm": state.flatten(own, "state_dict", tensors)}
        except (TypeError, RecursionError) as error:
            raise ValueError(f"{unsaveable}: {error}") from None
        parts = {
            "envs": self.envs.state_dict(),
            "league": self.league.state_dict(),
            "generators": generators() | {"envs": [each.state for each in _generators_of(self.envs)]},
            "metrics": self.metrics,
        }
        outline |= {name: state.flatten(part, name, tensors) for name, part in parts.items()}
        weights = {name: each.clone() for name, each in self.network.state_dict().items()}
        if excess := _excess(outline, tensors | prefixed(ACTOR, weights)):
            raise ValueError(f"{unsaveable}: {excess}")
        return Snapshot(self.steps, weights, {"state_format": _STATE_FORMAT, "state": outline}, tensors)


def _action_spaces(envs: Any) -> list[Space[Any]]:
    if isinstance(envs, VectorEnv):
        return [envs.single_action_space, envs.action_space]
    return [envs.single_action_space]


def _generators_of(envs: Any) -> list[np.random.BitGenerator]:
    """Those that an algorithm may draw from, as `envs.single_action_space.sample` does. None of them deals cards."""
    found = [space.np_random.bit_generator for space in _action_spaces(envs)]
    if isinstance(envs, VectorEnv):
        found.append(envs.np_random.bit_generator)
    return found


def _excess(outline: dict[str, Any], tensors: Mapping[str, Tensor]) -> str | None:
    """Why a checkpoint could not hold these, with room to spare for its settings and metrics."""
    header = len(json.dumps(json.dumps(outline)))  # The header holds the outline's JSON as a string.
    header += sum(len(name) + _HEADER_BYTES_A_TENSOR for name in tensors)
    if header > 0.9 * MAX_HEADER_BYTES:
        return "it has too many separate arrays and plain values; stack them into a few large arrays"
    if header + sum(each.nbytes for each in tensors.values()) > 0.99 * MAX_BYTES:
        return f"a checkpoint holds at most {MAX_BYTES >> 20:,} MB"
    return None


def _read_state(saved: Checkpoint) -> dict[str, Any]:
    try:
        if "state_format" not in saved.about:
            return upgrade.run_state(saved.about, saved.tensors)
        require_format(f"{saved.path}: training state", saved.about["state_format"], _STATE_FORMAT)
        parts = ("algorithm", "envs", "league", "generators", "metrics")
        return {name: state.unflatten(saved.about["state"][name], saved.tensors) for name in parts}
    except (KeyError, TypeError, AttributeError) as error:
        raise ValueError(f"{saved.path} does not hold a run's training state ({error!r})") from None


def make_network(config: Config) -> Network:
    settings: dict[str, Any] = {"policy": config.policy, "observation": config.observation}
    if config.network:
        settings["options"] = config.policy_options
    else:
        settings["widths"] = config.widths
        settings |= {"attention": True} if config.attention else {}
    device = usable_device(config.device)
    network = build_network(settings, config.network)
    if config.policy == "mlp":
        _initialise_as_stock(network)  # type: ignore[arg-type]
    if isinstance(network, CardNet) and device.type == "cpu" and StoredActor.of(network).compiled is not None:
        network.kernel_threads = config.threads
    if config.patient_steps and not network.heads:
        raise ValueError(f"patient_steps has no effect, as {config.policy} has no CardHead; leave it out")
    if config.exploitability and hasattr(network, "initial_state"):
        raise ValueError(f"exploitability needs a network without memory, and {config.policy} is recurrent")
    return network.to(device)


def _initialise_as_stock(network: MlpNet) -> None:
    """As Stable-Baselines3 starts its `MlpPolicy`."""
    layers = [layer for layer in network.layers if isinstance(layer, nn.Linear)]
    for layer in layers:
        nn.init.orthogonal_(layer.weight, 0.01 if layer is layers[-1] else math.sqrt(2))
        nn.init.zeros_(layer.bias)


def _make_envs(config: Config, league: League, players: Mapping[str, Player]) -> Any:
    options = {key: getattr(config, key) for key in ("rules", "observation", "episode", "reward", "threads")}
    options |= {"privileged": bool(config.privileged), "on_illegal": "raise"}
    by_chance = config.reward == "winning_chance"
    if config.both_seats:
        return (ChanceTwoSeatEnv if by_chance else TwoSeatEnv)(config.tables, **options)
    scale = (1 - config.self_play) / sum(config.opponent.values())
    pool = [
        (players[name] if name in players else load(name, config.rules), weight * scale)
        for name, weight in config.opponent.items()
    ]
    pool += [(player, config.self_play / len(league.players)) for player in league.players]
    options |= {"opponent": pool, "autoreset_mode": "same_step"}
    if by_chance:
        return ChanceVectorEnv(config.tables, opponents=len(pool), **options)
    return GinRummyVectorEnv(config.tables, **options)


def _checked_metrics(returned: Any, algorithm: str) -> dict[str, float]:
    """What `update` returned, as plain numbers."""
    if not isinstance(returned, Mapping) or "steps" not in returned:
        raise ValueError(
            f'the algorithm {algorithm} returned no steps: update must return {{"steps": n}} and any other metrics, '
            f"not {brief(returned)}"
        )
    metrics = {}
    for name, value in returned.items():
        # A spreadsheet would run a heading such as "=1+1".
        if not (isinstance(name, str) and name.lstrip("_")[:1].isalnum()) or name in RUN_COLUMNS[1:]:
            raise ValueError(f"the algorithm {algorithm} may not call a metric {brief(name)}; choose another name")
        if isinstance(value, Tensor | np.ndarray | np.generic) and math.prod(value.shape) == 1:
            value = value.item()
        if not isinstance(value, numbers.Real):
            raise ValueError(f"the algorithm {algorithm} returned {name} = {brief(value)}, but a metric is one number")
        metrics[name] = float(value)
    if not (metrics["steps"] >= 1 and metrics["steps"].is_integer()):
        raise ValueError(f"the algorithm {algorithm} returned steps = {returned['steps']}, not a whole number from 1")
    return metrics
