"""How much a player gives away: training a best response to it, and measuring that before and after."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tqdm import tqdm

from agents.evaluation.comparison import compare
from agents.evaluation.plan import check_matches
from agents.models.checkpoints import LAST, read_actor, read_checkpoint, save_checkpoint
from agents.models.own_classes import NetworkClasses, classes_for
from agents.players.learned import Learned
from agents.players.loading import Contestant, require_obeyed
from agents.storage import require_format
from agents.training import folder
from agents.training.attacker import settings_for, start_for
from agents.training.config import KEYS, SEEDS, Config
from agents.training.kept_weights import INPUTS, KeptWeights, fingerprint
from agents.training.layers import Merged, Settings, split_keys
from agents.training.resuming import set_aside
from agents.training.run import train
from gin_env import stopping
from gin_env.files import fixed_path, short_path
from gin_env.players import Player, player_name
from gin_env.rules import Rules, RulesLike, as_rules
from gin_env.seats import take_seat
from gin_env.seats.pools import rules_for
from gin_env.seats.registry import Loading, PlayerLike, as_player

FORMAT = 1
PLAN, RUN, START, RESULT = "exploit.json", "best_response", "start.safetensors", "result.json"
MATCHES = 20_000
_TARGET = "target"
_FIXED = ("opponent", "judges", "self_play", "league_size", "league_every")


def exploit(
    player: PlayerLike,
    out: Path | str,
    rules: RulesLike | None = None,
    *,
    minutes: float | None = None,
    steps: int | None = None,
    matches: int | None = None,
    seed: int | None = None,
    sample: bool = False,
    network: NetworkClasses = None,
    observation: str | None = None,
    activation: str | None = None,
    move_seconds: float | None = None,
    settings: Mapping[str, Any] | None = None,
    resume: bool = False,
    quiet: bool = False,
) -> dict[str, Any]:
    """Train a best response to a player, and measure what the training gained.

    An argument that is left out has the value that the folder began with, or else its default.

    Args:
        player: The target: a player, or anything that `agents.load` takes.
        out: A folder for the training run and the result. Unless `resume` is true, it must be new or empty.
        rules: A preset or house rules. The default is those that the target was trained for, or "five_deals".
        minutes: How long to train. The default is 20.
        steps: How long to train, in place of `minutes`. Such a run is repeatable.
        matches: For the measurement before training, and again for the one after. The default is 20,000.
        seed: Of the training. The measurements use the arena's seed 3,000,000,000 + `seed`.
        sample: The target draws its moves from its probabilities.
        network: The class of the target's own network, or its name as `module:Class`.
        observation: The encoding of a stock Stable-Baselines3 zip, as for `agents.load`.
        activation: The activation of such a zip.
        move_seconds: How long a program may take over a move.
        settings: Other training settings, such as `warm_start` or `threads`.
        resume: Go on with the work in `out`, if there is any.
        quiet: Show no progress bar.

    Returns:
        What `gin-rummy exploit --json` prints: `points_at_start`, `points_at_end` and `gain`, each with a `_ci`.

    Raises:
        Interrupted: A signal stopped the work. The training is saved, and can be resumed.
    """
    out = fixed_path(out)
    given = _given(settings or {}, {"rules": rules, "minutes": minutes, "steps": steps, "seed": seed})
    plan = _stored_plan(out, resume)
    matches = check_matches(plan.get("matches", MATCHES) if matches is None else matches)

    name = os.fspath(player) if isinstance(player, str | os.PathLike) else ""
    if plan and fingerprint(name) in plan["weights"].values():  # The same weights, by another path.
        name = plan["player"]
    heading: dict[str, Any] = {
        "player": name or player_name(as_player(player)),
        "sample": sample or plan.get("sample", False),
        "start": given.pop("warm_start", plan.get("start")),
    }
    for key, value in heading.items():
        if plan.get(key, value) != value:
            raise ValueError(f"{out} has {key} = {plan[key]}, so it cannot resume with {value}")
    weights = KeptWeights([name], out, plan.get("weights"))
    source = weights.sources.get(name) or player
    loading = Loading(None, 1, heading["sample"], observation, activation, network, move_seconds)
    contestant = Contestant(source, loading)
    target = contestant.fresh()  # This instance is for training. The measurement makes others.
    require_obeyed([source, heading["start"]], [target], loading)
    played = rules_against(target, given, plan.get("config", {}).get("rules"))

    start = None if plan else start_for(target, weights.sources.get(name), heading["start"], played, network, given)
    first = plan["config"] if start is None else settings_for(start, target, played, matches)
    config = _config(Config.from_dict(first), given, network, out)

    with folder.claimed(out):
        if start is not None:
            folder.require_unused(out)  # Again, now that nothing else can slip in.
            with stopping.deferred():
                save_checkpoint(out / START, start.network, _about_start(start.about, config), start.critic)
                plan = {"format": FORMAT, **heading, "matches": matches, "weights": weights.fingerprints}
                folder.write_json(out / PLAN, plan | {"config": config.to_dict()})
        weights.write(out, [name])
        try:
            train(config, out / RUN, True, quiet, players={_TARGET: target})
        except (ValueError, MemoryError):
            if start is not None and not (out / RUN).exists():  # The settings were refused, so free the folder.
                _remove_plan(out)
            raise
        result = folder.read_object(out / RESULT)
        # A result without an episode is from 0.1.0, which could show the score to one of the two players alone.
        if result is None or result.get("matches") != matches or "episode" not in result:
            result = {"format": FORMAT, **heading} | _measure(contestant, config, out, matches, quiet)
            if (out / RESULT).exists():
                set_aside(out / RESULT, "the attack was measured again", "held an earlier measurement")
            folder.write_json(out / RESULT, result)
    return result


def rules_against(target: Player, settings: Mapping[str, Any], earlier: RulesLike | None = None) -> Rules:
    """The `earlier` rules, or else the target's own, as the settings change them. The target may refuse them."""
    beneath = {"rules": earlier or rules_for([target])}
    rules = as_rules(Merged([beneath, settings], KEYS).settings["rules"])
    take_seat(target).start(rules)
    return rules


def _given(settings: Mapping[str, Any], named: Settings) -> Settings:
    """The user's settings as one layer."""
    whole, entries = split_keys(settings, KEYS)
    for key, value in named.items():
        if value is not None and whole.setdefault(key, value) != value:
            raise ValueError(f"{key} is given twice: as an argument, and in settings")
    if fixed := [key for key in _FIXED if key in whole or key in entries]:
        raise ValueError(f"a best response plays its target alone, so {fixed[0]} cannot be set")
    if whole.get("minutes") and "steps" in whole:
        raise ValueError("give either minutes or steps, not both")
    if whole.get("minutes") == 0 and "steps" not in whole:
        raise ValueError("minutes must be above 0")
    return whole | {f"{key}.{entry}": value for key, table in entries.items() for entry, value in table.items()}


def _config(first: Config, given: Settings, network: NetworkClasses, out: Path) -> Config:
    """The run's settings. The names of classes in `first` came from a file, so the user has to give the classes."""
    changes = given | {"opponent": _TARGET, "judges": [], "warm_start": str(short_path(out / START))}
    if first.own_algorithm and "algorithm" not in given:
        raise ValueError(f"{out} trains with {first.algorithm}; if you trust it, name it with --set algorithm=...")
    if first.network and "policy" not in given:
        if not network:
            raise ValueError(f"{out} trains the network {first.network}; if you trust it, name it with --network")
        changes["policy"] = classes_for(first.network, network, checked=True)[0]
    return first.changed(changes)


def _about_start(about: dict[str, Any], config: Config) -> dict[str, Any]:
    """The start is saved as a player for the same episodes and rules as the end, so that only training parts them."""
    trained = about.get("config") or {}
    return {"episode": config.episode, "config": trained | {"rules": config.rules.to_dict()}}


def _stored_plan(out: Path, resume: bool) -> dict[str, Any]:
    """What the folder began with, or nothing for a new one."""
    if not (resume and (out / PLAN).is_file()):
        folder.require_unused(out, PLAN)
        return {}
    plan = folder.read_object(out / PLAN) or {}
    require_format(f"{out / PLAN}: exploit", plan.get("format", FORMAT), FORMAT)
    if not all(isinstance(plan.get(key), dict) for key in ("config", "weights")):
        raise ValueError(f"cannot read {out / PLAN}: it is damaged")
    return plan


def _remove_plan(out: Path) -> None:
    (out / PLAN).unlink()
    (out / START).unlink()
    shutil.rmtree(out / INPUTS, ignore_errors=True)


def _measure(target: Contestant, config: Config, out: Path, matches: int, quiet: bool) -> dict[str, Any]:
    """The last weights, since the run chooses its best by wins in a few matches, and a best response is for points."""
    last = out / RUN / LAST
    steps = read_checkpoint(last).about["steps"]
    seed = 3 * SEEDS + config.seed
    end, start = (
        Learned(read_actor(file, config.network)[0], str(file), sees_score=config.episode == "match")
        for file in (last, out / START)
    )
    try:
        with tqdm(total=matches, unit=" matches", delay=2, leave=False, disable=quiet or None) as bar:
            paired = compare(end, start, target, config.rules, matches, seed, config.threads, on_progress=bar.update)
    except stopping.Interrupted as stop:
        stop.steps = steps  # The training is kept, so the work can be resumed.
        raise
    result: dict[str, Any] = {key: paired[key] for key in ("rules", "seed", "matches", "small_sample") if key in paired}
    result |= {"episode": config.episode, "steps": steps, "best_response": str(short_path(last))}
    after, before = paired["evaluations"]
    for name, figures, key in (
        ("points_at_start", before, "points_per_deal"),
        ("points_at_end", after, "points_per_deal"),
        ("gain", paired, "points_difference"),
        ("win_rate_at_start", before, "win_rate"),
        ("win_rate_at_end", after, "win_rate"),
        ("win_rate_gain", paired, "win_rate_difference"),
    ):
        result |= {name: figures[key], f"{name}_ci": figures[f"{key}_ci"]}
    return result
