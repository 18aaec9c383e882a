"""The batched environment as a Stable-Baselines3 `VecEnv`."""

import itertools
import operator
import time
from collections.abc import Sequence
from typing import Any, Never

import numpy as np
from gymnasium import Wrapper, spaces
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from gin_env.checks import flag
from gin_env.compiled.jit import Array
from gin_env.compiled.pickling import OwnsArrays
from gin_env.encodings import Encoding
from gin_env.game.view import View
from gin_env.moves import ACTIONS
from gin_env.render.modes import draw
from gin_env.rules import RulesLike
from gin_env.runtime.batch import Batch, Outcome
from gin_env.runtime.options import METADATA, NOT_STARTED, REWARD_SCALE, Options, ResetNeeded
from gin_env.runtime.seeds import table_seed
from gin_env.runtime.table_env import SHARED, TableEnv

_PLAYING_ON: dict[str, Any] = {"action_mask": None, "illegal_action": False, "TimeLimit.truncated": False}


class GinVecEnv(OwnsArrays, VecEnv):
    """`GinRummy-v0` at many tables. A table starts its next episode in the step that ends the last.

    Its infos carry episode statistics, so it needs no `Monitor`. It takes the options of `GinRummyEnv`, and these.

    Args:
        num_envs: The number of tables.
        seed: For the first reset. Table i plays as a single environment would with `seed` + i.
        threads: How many share the work. It changes no result.
        lean_info: Leave a table's info empty unless its episode has ended, and leave the mask out of it.
            That is all that SB3's algorithms read, and it makes a step cheaper.
    """

    lean_info = False

    def __init__(
        self,
        num_envs: int = 1,
        seed: int | None = None,
        rules: RulesLike = "five_deals",
        opponent: Any = "heuristic",
        threads: int = 1,
        *,
        observation: str | Encoding = "planes",
        episode: str = "deal",
        reward: str = "points",
        reward_scale: float = REWARD_SCALE,
        mask_in_observation: bool = False,
        privileged: bool = False,
        on_illegal: str = "forfeit",
        render_mode: str | None = None,
        fixed_info: bool = False,
        lean_info: bool = False,
        **unknown: Never,
    ) -> None:
        chosen = Options.among(locals())
        self.lean_info = flag("lean_info", lean_info)
        if self.lean_info and chosen.fixed_info:
            raise ValueError("lean_info empties the infos that fixed_info fills; choose one of them")
        self.batch = Batch(num_envs, opponent, threads, chosen)
        self.rules, self.episode, self.encoding = chosen.rules, chosen.episode, chosen.encoding
        self.render_mode = chosen.render_mode
        super().__init__(int(num_envs), chosen.observation_space(), spaces.Discrete(ACTIONS))
        self.metadata = dict(METADATA)
        if seed is not None:
            self.seed(table_seed(seed))
        self._actions: Array | None = None
        self._created = time.time()

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "_returns" in state:  # A pickle of the first release.
            self.batch.so_far["reward"], self.batch.so_far["steps"] = map(vars(self).pop, ("_returns", "_lengths"))

    def reset(self) -> Any:
        """Start every table, with what `seed` and `set_options` were given since the last reset."""
        # These four names are private to VecEnv, which offers a subclass no other way to obey those two methods.
        self.batch.reset(self._seeds, self._options if any(self._options) else [None])
        self._reset_seeds()
        self._reset_options()
        observations, masks = self.batch.observe(self.batch.room.rows)
        self.reset_infos = [self.batch.options.reset_info(mask) for mask in masks]
        return observations

    def step_async(self, actions: Array) -> None:
        """Check the actions, and keep them for `step_wait`."""
        self._actions = self.batch.check(actions)

    def step_wait(self) -> VecEnvStepReturn:
        """Make a move at each table. Return observations, rewards, dones and infos."""
        if self._actions is None:
            raise ResetNeeded(f"{NOT_STARTED}, then step_async()")
        batch = self.batch
        outcome = batch.step(self._actions)
        ended = outcome.ended.nonzero()[0]
        if len(ended):
            last, so_far = batch.observe(ended)[0], batch.so_far[ended]
            batch.restart(ended)
        observations, masks = batch.observe(batch.room.rows)
        infos = self._infos(masks)
        if len(ended):
            self._tell_endings(infos, ended, last, so_far, outcome)
            for row, mask in zip(ended.tolist(), masks[ended], strict=True):
                self.reset_infos[row] = batch.options.reset_info(mask)
        return observations, outcome.rewards.astype(np.float32), outcome.ended, infos

    def _infos(self, masks: Array) -> list[dict[str, Any]]:
        """The info of a table that plays on, for every table."""
        if self.lean_info:
            return [{} for _ in range(self.num_envs)]
        if self.batch.options.fixed_info:
            return [self.batch.options.full_info(mask) | {"TimeLimit.truncated": False} for mask in masks]
        infos = list(map(dict.copy, itertools.repeat(_PLAYING_ON, self.num_envs)))  # Quicker than building each.
        for info, mask in zip(infos, masks, strict=True):
            info["action_mask"] = mask
        return infos

    def _tell_endings(
        self, infos: list[dict[str, Any]], rows: Array, last: Any, so_far: Array, outcome: Outcome
    ) -> None:
        """Add what SB3 expects to be told of a finished episode."""
        if isinstance(last, dict):
            last = [dict(zip(last, parts, strict=True)) for parts in zip(*last.values(), strict=True)]
        pairs = outcome.points[rows] if self.batch.options.fixed_info else map(tuple, outcome.points[rows].tolist())
        elapsed = round(time.time() - self._created, 6)
        for row, observation, (reward, length), points, forfeited in zip(
            rows.tolist(), last, so_far.tolist(), pairs, outcome.forfeited[rows].tolist(), strict=True
        ):
            info = infos[row]
            info["terminal_observation"], info["TimeLimit.truncated"] = observation, False
            info["episode"] = {"r": reward, "l": length, "t": elapsed}
            info["points"], info["illegal_action"] = points, forfeited

    def action_masks(self) -> Array:
        """The legal actions at each table, as bools."""
        return self.batch.masks.astype(np.bool_)

    def view(self, table: int = 0) -> View:
        """What the learner knows at a table."""
        return self.batch.view(table)

    @property
    def envs(self) -> list[TableEnv]:
        """Each table as a single environment that cannot step by itself."""
        return self._tables(None)

    def _rows(self, indices: VecEnvIndices) -> Sequence[int]:
        if indices is None:
            return range(self.num_envs)
        size, chosen = self.num_envs, [indices] if isinstance(indices, int | np.integer) else indices
        rows = [operator.index(index) for index in chosen]
        for row in rows:
            if not -size <= row < size:
                raise IndexError(f"there is no table {row} among {size}")
        return [row % size for row in rows]

    def _tables(self, indices: VecEnvIndices) -> list[TableEnv]:
        return [TableEnv(self.batch, row) for row in self._rows(indices)]

    def env_method(self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any) -> Any:
        """Call a single environment's method, such as `view` or `reset`, at these tables or at all."""
        if method_name == "action_masks":  # Asked at every step of training, so it is answered in one array.
            return self.action_masks() if indices is None else self.action_masks()[list(self._rows(indices))]
        return [getattr(table, method_name)(*args, **kwargs) for table in self._tables(indices)]

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        """A single environment's attribute, or else this object's, at these tables or at all."""
        if attr_name in SHARED or (hasattr(self, attr_name) and not hasattr(TableEnv(self.batch, 0), attr_name)):
            return [getattr(self, attr_name)] * len(self._rows(indices))
        return [getattr(table, attr_name) for table in self._tables(indices)]

    def has_attr(self, attr_name: str) -> bool:
        """Whether `get_attr` would answer for every table."""
        return hasattr(self, attr_name) or super().has_attr(attr_name)

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        """Set `np_random`, or an attribute of your own, at these tables or at all."""
        for table in self._tables(indices):
            setattr(table, attr_name, value)

    def env_is_wrapped(
        self, wrapper_class: type[Wrapper[Any, Any, Any, Any]], indices: VecEnvIndices = None
    ) -> list[bool]:
        """True for `Monitor` alone: SB3 asks so as to learn whether infos carry episode statistics, and they do."""
        return [wrapper_class is Monitor] * len(self._rows(indices))

    def get_images(self) -> Sequence[Array | None]:
        """A picture of each table, whatever the `render_mode`."""
        return [draw(self.view(row), "rgb_array") for row in range(self.num_envs)]

    def close(self) -> None:
        """End the opponents' programs, and let go of those with memory."""
        self.batch.room.close()

    def __repr__(self) -> str:
        return f"<GinVecEnv {self.rules}, {self.num_envs} tables, {self.encoding.name}>"
