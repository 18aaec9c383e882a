"""Players that are given for scoring: what their files say of their training, and which terms they break."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from agents.benchmark.terms import budget_breach, observation_breach, rules_breach, training_breach
from agents.benchmark.tracks import OBSERVATIONS, SEEDS, Track
from agents.formats.sb3_archive import unpack
from agents.formats.sb3_training import label_in
from agents.models.checkpoints import is_zip, read_checkpoint
from agents.players.learned import Learned
from agents.training.code_versions import CodeVersions, edited_modules, is_record
from agents.training.config import Config
from agents.training.kept_weights import fingerprint, weights_file
from agents.training.resuming import MAY_CHANGE
from gin_env.players import Player
from gin_env.seats import take_seat
from gin_env.seats.registry import PlayerLike, canonical_name

_MAY_DIFFER = ("seed", *MAY_CHANGE, "judges", "selection_matches", "final_matches", "exploitability")
"""The settings in which the seeds of one result may differ."""


class Run(NamedTuple):
    """The run of our trainer that wrote a checkpoint."""

    config: Config
    steps: int
    selected: bool
    """Whether these weights were chosen against its judges."""
    folder: Path
    code: CodeVersions
    """It stays with a checkpoint that is copied out of its folder."""
    given_players: list[str]
    """The names that stood for player objects."""


class Entry(NamedTuple):
    player: Player
    run: Run | None
    identity: object
    """The same for two copies of one network, and for two files of one training seed."""
    drew_rules: bool = False
    """Whether it is known to have been trained on a pool of rules."""


def entry_of(given: PlayerLike, player: Player) -> Entry:
    """`player` was loaded from `given`."""
    if not isinstance(given, str | os.PathLike):
        return Entry(player, None, _hash_of_weights(player) or id(given))
    name = str(given)
    run = run_behind(name)
    identity = run.config.seed if run else _hash_of_weights(player) or fingerprint(name) or canonical_name(name)
    return Entry(player, run, identity, _drew_rules(name))


def _hash_of_weights(player: Player) -> str | None:
    """Two files can differ in all but these, as two zips of one model do."""
    if not isinstance(player, Learned):
        return None
    network, digest = player.current_network(), hashlib.sha256()
    for weights in (*network.parameters(), *network.buffers()):
        digest.update(weights.detach().cpu().double().numpy().tobytes())
    return digest.hexdigest()


def _drew_rules(name: str) -> bool:
    file = weights_file(name)
    if file is None or not is_zip(file):
        return False
    with file.open("rb") as opened:
        label = label_in(unpack(opened))
    return label is not None and label.rules is None


def run_behind(name: str) -> Run | None:
    """The run whose checkpoint this is, if our trainer wrote it."""
    file = weights_file(name)
    if file is None or is_zip(file):
        return None
    about = read_checkpoint(file).about
    if not about.keys() >= {"config", "steps"}:
        return None
    code = about.get("code", {})
    if not is_record(code):
        raise ValueError(f"{file} is damaged: its versions of your code cannot be read")
    return Run(
        config=Config.from_dict(about["config"]),
        steps=about["steps"],
        selected="selection_win_rate" in about,
        folder=file.parent,
        code=code,
        given_players=about.get("given_players", []),
    )


def code_breach(runs: Iterable[Path], records: Iterable[CodeVersions] = ()) -> str | None:
    """How these run folders and checkpoints' records break the term that all seeds share their code, if they do."""
    edited = ", ".join(edited_modules(runs, records))
    return f"trains every seed with the same code, but {edited} was edited" if edited else None


def _differences(one: Config, other: Config) -> list[str]:
    """The settings, other than the seed, that make two runs learn differently."""
    others = other.to_dict()
    return [key for key, value in one.to_dict().items() if key not in _MAY_DIFFER and value != others.get(key)]


def check_entries(track: Track, entries: Sequence[Entry]) -> dict[str, Any]:
    """The `seeds`, `steps` and `breaches` of these entries' result."""
    runs = [entry.run for entry in entries if entry.run]
    all_known = len(runs) == len(entries)
    return {
        "seeds": [run.config.seed for run in runs] if all_known else None,
        "steps": max(run.steps for run in runs) if all_known else None,
        "breaches": list(dict.fromkeys(f"the track {each}" for each in _breaches(track, entries) if each)),
    }


def _breaches(track: Track, entries: Sequence[Entry]) -> Iterator[str | None]:
    if len(entries) < len(SEEDS):
        yield f"takes {len(SEEDS)} seeds, not {len(entries)}"
    found = [breach for breach in _breaches_by_players(track, entries) if breach]
    yield from found
    if not found:  # Otherwise a setting that breaks a term would be named twice.
        yield _mixed_configs(entries)
    runs = [entry.run for entry in entries if entry.run]
    yield code_breach([run.folder for run in runs], [run.code for run in runs])


def _mixed_configs(entries: Sequence[Entry]) -> str | None:
    configs = [entry.run.config for entry in entries if entry.run]
    keys = dict.fromkeys(key for config in configs for key in _differences(configs[0], config))
    return f"takes the seeds of one config, and these differ in {', '.join(keys)}" if keys else None


def _breaches_by_players(track: Track, entries: Sequence[Entry]) -> Iterator[str | None]:
    if len({entry.identity for entry in entries}) < len(entries):
        yield "takes one player from each seed, and one is given twice"
    for player, run, _, drew_rules in entries:
        yield observation_breach(getattr(player, "observation", OBSERVATIONS[0]))
        if (rules := getattr(player, "trained_rules", None)) is not None:
            yield rules_breach(track, rules)
        if drew_rules:
            yield f"is played under {track.rules}, not a list of rules"
        if take_seat(player).sample:
            yield "takes the likeliest move, and a player samples its moves"
        if run:
            yield from _breaches_in_training(track, run)


def _breaches_in_training(track: Track, run: Run) -> Iterator[str | None]:
    yield training_breach(track, run.config)
    if track.trains_against in run.given_players:
        yield f"trains against {track.trains_against} itself, not a player object of that name"
    yield budget_breach(track, run.steps)
    if run.config.seed not in SEEDS:
        yield f"trains the seeds {SEEDS[0]} to {SEEDS[-1]}, and no other"
    if run.selected:
        yield "scores a run's last weights, not its best"
