"""Where released names live now. Old imports, pickles and Stable-Baselines3 zips all go through this table."""

import importlib
import importlib.machinery
import pkgutil
import sys
from types import ModuleType
from typing import Any

# A module leads to the module that took its names. A single name, written with a colon, goes before its module.
MOVED = {
    "gin_env.batch": "gin_env.runtime.batch",
    "gin_env.belief": "gin_env.hand_models.logistic",
    "gin_env.belief_weights": "gin_env.hand_models.logistic_weights",
    "gin_env.card_art": "gin_env.render.card_art",
    "gin_env.chance": "gin_env.compiled.rng",
    "gin_env.encodings.features": "gin_env.encodings.features_v1",
    "gin_env.encodings.prospects": "gin_env.encodings.features_v2_v3",
    "gin_env.encodings.readings": "gin_env.encodings.features_v4",
    "gin_env.engine": "gin_env.engine.play",
    "gin_env.episodes": "gin_env.runtime.episodes",
    "gin_env.evidence": "gin_env.hand_models.network_inputs",
    "gin_env.game": "gin_env.game.referee",
    "gin_env.gin_paths": "gin_env.analysis.gin_paths",
    "gin_env.hand_model": "gin_env.hand_models.network",
    "gin_env.hands": "gin_env.game.deadwood",
    "gin_env.jit": "gin_env.compiled.jit",
    "gin_env.kernel_cache": "gin_env.compiled.kernel_cache",
    "gin_env.lanes": "gin_env.compiled.simd",
    "gin_env.legality": "gin_env.engine.legality",
    "gin_env.melds": "gin_env.engine.melds",
    "gin_env.numba_private": "gin_env.compiled.numba_private",
    "gin_env.options": "gin_env.runtime.options",
    "gin_env.outlook": "gin_env.analysis.next_draw",
    "gin_env.pickling": "gin_env.compiled.pickling",
    "gin_env.positions": "gin_env.game.reconstruct",
    "gin_env.reading": "gin_env.analysis.discard_risk",
    "gin_env.render": "gin_env.render.table",
    "gin_env.results": "gin_env.game.results",
    "gin_env.room": "gin_env.runtime.table_group",
    "gin_env.scoring": "gin_env.engine.scoring",
    "gin_env.state": "gin_env.engine.state",
    "gin_env.threads": "gin_env.compiled.threads",
    "gin_env.view": "gin_env.game.view",
    "agents.arena": "agents.evaluation.arena",
    "agents.checkpoints": "agents.models.checkpoints",
    "agents.guided": "agents.players.guided",
    "agents.learned": "agents.players.learned",
    "agents.loading": "agents.players.loading",
    "agents.networks": "agents.models.networks",
    "agents.pretrained": "agents.players.pretrained",
    "agents.ratings": "agents.evaluation.ratings",
    "agents.sb3_zip": "agents.models.sb3_zip",
    "agents.search": "agents.players.search",
    "agents.sweep": "agents.sweep.run",
    "agents.sweep_file": "agents.sweep.file",
    "agents.sweep_ray": "agents.sweep.on_ray",
    "agents.sweep_trial": "agents.sweep.trial",
    "agents.tally": "agents.evaluation.tally",
    "agents.tournament": "agents.tournament.round_robin",
    "agents.tournament_ray": "agents.tournament.on_ray",
    "agents.training.chances": "agents.training.winning_chance",
    "agents.training.growth": "agents.training.warm_start",
    "agents.training.memory": "agents.training.allocator",
    "agents.worlds": "agents.players.determinize",
    "gin_app.cross_table": "gin_app.reports.cross_table",
    "gin_app.figures": "gin_app.reports.figures",
    "gin_app.heat_map": "gin_app.reports.heat_map",
    "gin_app.results_folder": "gin_app.reports.results_folder",
    "gin_app.sweep_table": "gin_app.reports.sweep_table",
    "gin_env.cards:LANE": "gin_env.cards:ALL_RANKS",
    "gin_env.jit:Record": "gin_env.compiled.jit:Struct",
    "gin_env.jit:stack_record": "gin_env.compiled.jit:stack_struct",
    "gin_env.records.narration:loose_cards": "gin_env.records.narration:deadwood_cards",
    "gin_env.room:Room": "gin_env.runtime.table_group:TableGroup",
    "gin_env.room:as_actions": "gin_env.moves:as_actions",
    "gin_env.room:as_player": "gin_env.players.pools:as_player",
    "gin_env.room:as_pool": "gin_env.players.pools:as_pool",
    "agents.networks:_Attention": "agents.models.card_net:_Attention",
    "agents.storage:PARTIAL": "gin_env.files:PARTIAL",
    "agents.storage:write_atomically": "gin_env.files:write_atomically",
    "agents.training.config:MAX_FILE_BYTES": "agents.training.config_file:MAX_FILE_BYTES",
    "agents.training.config:load_config": "agents.training.config_file:load_config",
    "agents.training.config:read_text": "agents.training.config_file:read_text",
    "agents.training.config:read_toml": "agents.training.config_file:read_toml",
}


def keep_old_names(module: str) -> None:
    """Let this module answer for the names, and the modules, that have moved out of it."""

    def find(name: str) -> Any:
        if (home := MOVED.get(f"{module}:{name}")) is not None:
            return pkgutil.resolve_name(home)
        if f"{module}.{name}" in MOVED:
            return importlib.import_module(f"{module}.{name}")
        if module in MOVED and not name.startswith("__"):
            return getattr(importlib.import_module(MOVED[module]), name)
        raise AttributeError(f"module {module!r} has no attribute {name!r}")

    vars(sys.modules[module])["__getattr__"] = find


class _OldModules:
    """Python asks this last, so it makes only the modules that have no file."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> importlib.machinery.ModuleSpec | None:
        return importlib.machinery.ModuleSpec(name, self) if name in MOVED else None  # type: ignore[arg-type]

    def create_module(self, spec: Any) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        """The copied names are for `dir` and `import *`."""
        name = module.__name__
        home = importlib.import_module(MOVED[name])
        vars(module).update({key: value for key, value in vars(home).items() if not key.startswith("__")})
        module.__doc__ = f"This module is now `{home.__name__}`."
        keep_old_names(name)


sys.meta_path.append(_OldModules())
