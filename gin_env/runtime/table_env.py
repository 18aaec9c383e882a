"""One table of a batch, standing in for the single environments that a stock vector environment holds."""

from typing import Any

import gymnasium as gym
import numpy as np

from gin_env.compiled.jit import Array
from gin_env.game.results import DealResult, read_deal
from gin_env.game.view import View
from gin_env.moves import ACTIONS
from gin_env.render.modes import draw
from gin_env.runtime.batch import Batch, opponent_name
from gin_env.runtime.options import METADATA, table_row
from gin_env.runtime.seeds import ASSIGNED

SHARED = ("rules", "episode", "encoding", "render_mode")


class TableEnv(gym.Env[Any, Any]):
    """What `GinRummyEnv` offers, but for `step`. It is made when asked for, so the batch keeps all its state."""

    metadata = METADATA
    _batch: Batch
    _row: int

    def __init__(self, batch: Batch, row: int) -> None:
        vars(self).update({name: getattr(batch.options, name) for name in SHARED}, _batch=batch, _row=row)

    def __getattr__(self, name: str) -> Any:
        if name in ("observation_space", "action_space"):
            own = self._batch.attributes[self._row]
            if name not in own:
                options = self._batch.options
                own[name] = gym.spaces.Discrete(ACTIONS) if name == "action_space" else options.observation_space()
        elif name == "deals":
            return self._deals()
        try:
            return vars(self)["_batch"].attributes.get(self._row, {})[name]
        except KeyError:
            raise AttributeError(f"the tables have no attribute {name!r}") from None

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "np_random":
            self._batch.generators[self._row] = value, ASSIGNED
        elif name in (*SHARED, "observation_space", "action_space", "opponent", "deals") or hasattr(TableEnv, name):
            raise AttributeError(f"cannot set {name!r}: the tables share their options, so make a new environment")
        else:
            self._batch.attributes[self._row][name] = value

    @property  # type: ignore[misc]
    def np_random(self) -> np.random.Generator:
        return self._batch.generator(self._row)[0]

    @property
    def np_random_seed(self) -> int:
        return self._batch.generator(self._row)[1]

    @property
    def opponent_name(self) -> str:
        return opponent_name(self._batch.room, self._row)

    def _deals(self) -> tuple[DealResult, ...]:
        if self._batch.options.episode == "match":
            raise AttributeError("a batch does not keep a match's deals; use single environments for that")
        table = self._batch.room.tables[self._row : self._row + 1]
        return (read_deal(table),) if table["episode"]["outcomes"].any() else ()

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        rows = np.array([self._row])
        self._batch.reset({self._row: seed}, [options], rows)
        observations, masks = self._batch.observe(rows)
        return table_row(observations, 0), self._batch.options.reset_info(masks[0])

    def step(self, action: Any) -> Any:
        raise TypeError("the tables of a batch step together; call the vector environment's step")

    def action_masks(self) -> Array:
        return self._batch.masks[self._row].astype(np.bool_)

    def view(self) -> View:
        return self._batch.view(self._row)

    def render(self) -> Any:
        return draw(self.view(), self.render_mode)
