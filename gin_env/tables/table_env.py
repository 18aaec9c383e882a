"""One table of a batch, standing in for the single environments that a stock vector environment holds."""

from typing import Any

import gymnasium as gym
import numpy as np

from gin_env.compiled.jit import Array
from gin_env.game.view import View
from gin_env.render.modes import draw
from gin_env.tables.env_tables import EnvTables
from gin_env.tables.options import METADATA, by_table
from gin_env.tables.seeds import ASSIGNED

SHARED = ("rules", "options", "episode", "encoding", "render_mode")


class TableEnv(gym.Env[Any, Any]):
    """What `GinRummyEnv` offers, but for `step`. It is made when asked for, so the batch keeps all its state."""

    metadata = METADATA
    _tables: EnvTables
    _row: int

    def __init__(self, tables: EnvTables, row: int) -> None:
        options = tables.options
        shared = tables.rules_at(row), options, options.episode, options.observation, options.render_mode
        vars(self).update(zip(SHARED, shared, strict=True), _tables=tables, _row=row)

    def __getattr__(self, name: str) -> Any:
        if name in ("observation_space", "action_space"):
            own = self._tables.attributes[self._row]
            if name not in own:
                options = self._tables.options
                own[name] = options.action_space() if name == "action_space" else options.observation_space()
        elif name == "deals":
            return self._tables.deals(self._row)
        try:
            return vars(self)["_tables"].attributes.get(self._row, {})[name]
        except KeyError:
            raise AttributeError(f"the tables have no attribute {name!r}") from None

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "np_random":
            self._tables.seeds.generators[self._row] = value, ASSIGNED
        elif name in (*SHARED, "observation_space", "action_space", "opponent", "deals") or hasattr(TableEnv, name):
            raise AttributeError(f"cannot set {name!r}: the tables share their options, so make a new environment")
        else:
            self._tables.attributes[self._row][name] = value

    @property  # type: ignore[misc]
    def np_random(self) -> np.random.Generator:
        return self._tables.seeds.generator(self._row)[0]

    @property
    def np_random_seed(self) -> int:
        return self._tables.seeds.generator(self._row)[1]

    @property
    def opponent_name(self) -> str:
        return self._tables.opponent(self._row).name

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        rows = np.array([self._row])
        self._tables.reset({self._row: seed}, [options], rows)
        seen = self._tables.observe(rows)
        return by_table(self._tables.bundled(seen), [0])[0], self._tables.options.first_info(seen.masks[0])

    def step(self, action: Any) -> Any:
        raise TypeError("the tables of a batch step together; call the vector environment's step")

    def action_masks(self) -> Array:
        self._tables.require_playing()
        return self._tables.masks[self._row].astype(np.bool_)

    def view(self) -> View:
        return self._tables.callers_view(self._row)

    def render(self) -> Any:
        return draw(self.view(), self.render_mode)
