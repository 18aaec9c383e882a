"""Opening what earlier releases stored.

A pickle names the module of each class in it. `keep_stored_names` answers for the names that releases stored and that
have since moved or gone. Today's pickles hold plain state under the public classes alone, so they need no new entries.
"""

import importlib.machinery
import pkgutil
import sys
from collections.abc import Mapping
from types import ModuleType
from typing import Any

from gin_env.engine.stored import store_tables

PICKLE_FORMAT = 3
"""The version in today's pickles. Those of b26ef38 and 31a0755 have none, and hold objects as they were in memory."""

_STORED: dict[str, Mapping[str, str]] = {}


def keep_stored_names(names: Mapping[str, Mapping[str, str]]) -> None:
    """Let stored files find these names: {stored module: {stored name: "today's module:name"}}.

    Each stored module must either be gone, or be imported already.
    """
    _STORED.update(names)
    for module in names.keys() & sys.modules.keys():
        _answer_for(sys.modules[module])


def _answer_for(module: ModuleType) -> None:
    def find(name: str) -> Any:
        if name not in _STORED[module.__name__]:
            raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")
        return pkgutil.resolve_name(_STORED[module.__name__][name])

    vars(module)["__getattr__"] = find


class _GoneModules:
    """Python asks this finder last, so it makes only the modules that have no file."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> importlib.machinery.ModuleSpec | None:
        if name not in _STORED:
            return None
        return importlib.machinery.ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: Any) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        _answer_for(module)


sys.meta_path.append(_GoneModules())


class Remains:
    """The attributes of a stored object whose class has gone."""


_REMAINS = "gin_env.upgrade:Remains"
STORED_NAMES = {
    # b26ef38
    "gin_env.batch": {"Batch": _REMAINS},
    "gin_env.encodings.layout": {"_by_name": "gin_env:encoding"},
    "gin_env.game": {"Deal": "gin_env:Deal", "Match": "gin_env:Match"},
    "gin_env.options": {"Options": _REMAINS},
    "gin_env.results": {"DealResult": "gin_env:DealResult", "MatchResult": "gin_env:MatchResult"},
    "gin_env.room": {"Room": _REMAINS},
    "gin_env.view": {"View": "gin_env:View"},
    # 31a0755
    "gin_env.runtime": {},
    "gin_env.runtime.batch": {"Batch": _REMAINS},
    "gin_env.runtime.memory": {"MatchPlayer": "gin_env:MatchPlayer", "Sitting": _REMAINS, "States": _REMAINS},
    "gin_env.runtime.options": {"Options": _REMAINS},
    "gin_env.runtime.table_group": {"TableGroup": _REMAINS},
}


def is_current(stored: Mapping[str, Any]) -> bool:
    """Whether a pickle's state is in today's format. A later format is refused."""
    if stored.get("format", 0) > PICKLE_FORMAT:
        raise ValueError(f"this pickle has the format {stored['format']}, so it needs a newer gin-env")
    return "format" in stored


def match_player(stored: dict[str, Any]) -> dict[str, Any]:
    """A `MatchPlayer`'s state in today's format."""
    if is_current(stored):
        return stored
    return {
        "name": stored["name"],
        "player": stored["_player"],
        "made_for_match": stored["_own"],
        "memory": _recurrent_memory(stored["_states"]),
        "decided": stored["_decided"],
    }


def _recurrent_memory(states: Any) -> dict[str, Any]:
    return {} if states is None else {"states": states._kept, "stale": states._stale}


def _seat_memory(sitting: Any) -> dict[str, Any]:
    return _recurrent_memory(sitting.states) or {"source": sitting.player, "matches": sitting._matches}


_OPTIONS = ("episode", "reward", "reward_scale", "mask_in_observation", "privileged", "on_illegal", "render_mode")
_REBUILT = (
    *("rules", "episode", "encoding", "options", "_options", "batch", "_batch", "_room", "tables", "_tables"),
    *("_roster", "_pay", "_mask", "_row", "_rows", "_bare", "threads", "_finished_deals", "_started", "_playing"),
    *("_returns", "_lengths"),
)
"""The attributes of the released environments that today's keep in their tables."""


def environment(stored: dict[str, Any]) -> dict[str, Any]:
    """An environment's state in today's format."""
    if is_current(stored):
        return stored
    # The two vector environments kept their tables in a batch, and those with opponents kept them in a room.
    batch = next((stored[name] for name in ("batch", "_batch") if hasattr(stored.get(name), "room")), None)
    holder = stored if batch is None else vars(batch)
    room = holder.get("room") or holder.get("_room")
    options = holder.get("options") or holder["_options"]
    attributes = {name: value for name, value in stored.items() if name not in _REBUILT}
    if isinstance(stored.get("_options"), list):  # This one is Stable-Baselines3's own.
        attributes["_options"] = stored["_options"]
    if attributes.get("spec") is not None:
        attributes["spec"].kwargs.pop("fixed_info", None)
    keywords = {name: getattr(options, name) for name in _OPTIONS} | {"observation": options.encoding}
    if options.reward == "win":
        del keywords["reward_scale"]  # It was ignored.
    return {
        "rules": [(options.rules.to_dict(), 1.0)],
        "options": keywords,
        "pool": None if room is None else list(zip(room.players[1:], room.roster["share"][1:].tolist(), strict=True)),
        "threads": stored.get("threads", 1) if room is None else room.threads,
        "alone": "_finished_deals" in stored,
        "state": _tables_state(stored, holder, room, options),
        "table_attributes": holder.get("attributes", {}),
        "attributes": attributes,
    }


def _tables_state(stored: dict[str, Any], holder: dict[str, Any], room: Any, options: Any) -> dict[str, Any]:
    array: Any = holder.get("tables", holder.get("_tables")) if room is None else room.tables
    tables = store_tables(array)
    tables["episode.deals_told"] = tables["board.deal_index"] + tables["episode.done"]
    if "so_far" in holder:
        tables["episode.reward"], tables["episode.steps"] = holder["so_far"]["reward"], holder["so_far"]["steps"]
    elif "_returns" in stored:
        tables["episode.reward"], tables["episode.steps"] = stored["_returns"], stored["_lengths"]
    started = holder.get("_started", holder.get("_seeded"))
    sittings = getattr(room, "_sittings", {})
    return {
        "tables": tables,
        "memory": {str(place): _seat_memory(sitting) for place, sitting in sittings.items()},
        "started": started,
        "playing": holder.get("_playing", started),
        "seeded": started,
        "warned": options.warned,
        "finished_deals": [store_tables(table) for table in stored.get("_finished_deals", ())],
        "unreported_deals": {},
        "generators": holder.get("generators", {}),
    }
