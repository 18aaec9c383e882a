"""How much a player gives away: training a best response to it, and measuring that before and after."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from tqdm import tqdm

from agents.evaluation.arena import check_matches
from agents.evaluation.comparison import compare
from agents.models.checkpoints import LAST, prefixed, read_checkpoint, save_checkpoint
from agents.models.networks import Network
from agents.players.entrants import require_obeyed
from agents.players.learned import Learned, is_zip
from agents.players.loading import load
from agents.players.pretrained import Pretrained
from agents.storage import require_format
from agents.training import folder
from agents.training.config import SEEDS, Config
from agents.training.config_file import KEYS, Settings, known_keys, overlaid
from agents.training.kept_weights import KeptWeights
from agents.training.run import train
from agents.training.warm_start import start_file
from gin_env.players import Player, player_name
from gin_env.players.pools import as_player
from gin_env.rules import Rules, RulesLike, as_rules

FORMAT = 1
PLAN, RUN, START, RESULT = "exploit.json", "best_response", "start.safetensors", "result.json"
MATCHES = 20_000
_TARGET = "target"
_PROGRESS_MATCHES = 200
_FIXED = ("opponent", "judges", "self_play", "league_size")
_LEARNING: Settings = {"minutes": 20, "tables": 2048, "rollout": 16, "checkpoint_every": 1_000_000}
_LEARNING |= {"learning_rate": 1e-3, "gae_lambda": 0.7, "entropy": 0.005}


class _Start(NamedTuple):
    network: Network
    about: dict[str, Any]
    critic: dict[str, Any]


def exploit(
    player: Player | str | os.PathLike[str],
    out: Path | str,
    rules: RulesLike | None = None,
    *,
    minutes: float | None = None,
    steps: int | None = None,
    matches: int | None = None,
    seed: int | None = None,
    sample: bool = False,
    network: type | str | None = None,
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
        rules: A preset or house rules. The default is "five_deals".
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
        Interrupted: Ctrl-C or SIGTERM stopped the training. It is saved, and can be resumed.
    """
    out, named = Path(out), {"rules": rules, "minutes": minutes, "steps": steps, "seed": seed}
    given = _checked(known_keys(settings or {}) | {key: value for key, value in named.items() if value is not None})
    plan = _stored_plan(out, resume)
    matches = check_matches(plan.get("matches", MATCHES) if matches is None else matches)
    given["rules"] = as_rules((plan.get("config", {}) | given).get("rules", Config.rules))

    name = os.fspath(player) if isinstance(player, str | os.PathLike) else ""
    heading: dict[str, Any] = {
        "player": name or player_name(as_player(player)),
        "sample": sample or plan.get("sample", False),
    }
    heading["start"] = given.pop("warm_start", plan.get("start"))
    for key, value in heading.items():
        if plan.get(key, value) != value:
            raise ValueError(f"{out} has {key} = {plan[key]}, so it cannot resume with {value}")
    weights = KeptWeights([name], out, plan.get("weights"))
    source = weights.sources.get(name, name)
    options: dict[str, Any] = {"observation": observation, "activation": activation, "move_seconds": move_seconds}
    options |= {"sample": heading["sample"], "network": network}
    target = load(source, given["rules"], 1, **options) if name else as_player(player)
    require_obeyed([source or player, heading["start"]], [target], **options)

    start = None if plan else _start(target, weights.sources.get(name), heading["start"], given["rules"], network)
    first = plan["config"] if start is None else _settings_for(start, matches)
    fixed = {"opponent": _TARGET, "judges": [], "warm_start": str(out / START)}
    config = Config.from_dict(overlaid(first, given) | fixed)
    if config.network:  # The name came from a file, so the class has to come from the user.
        if network is None:
            raise ValueError(f"{out} trains the network {config.network}; if you trust it, name it with --network")
        config = config.changed({"policy": network})

    with folder.claimed(out):
        if start is not None:
            folder.require_unused(out)  # Again, now that nothing else can slip in.
            save_checkpoint(out / START, *start)
            plan = {"format": FORMAT, **heading, "matches": matches, "weights": weights.fingerprints}
            folder.write_json(out / PLAN, plan | {"config": config.to_dict()})
        weights.write(out, [name])
        train(config, out / RUN, True, quiet, players={_TARGET: target})
        result = folder.read_object(out / RESULT)
        if result is None or result.get("matches") != matches:
            result = {"format": FORMAT, **heading} | _measure(target, config, out, matches, quiet)
            folder.write_json(out / RESULT, result)
    return result


def _checked(given: Settings) -> Settings:
    if fixed := [key for key in _FIXED if key in given]:
        raise ValueError(f"a best response plays its target alone, so {fixed[0]} cannot be set")
    if given.get("minutes") and "steps" in given:
        raise ValueError("give either minutes or steps, not both")
    if given.get("minutes") == 0 and "steps" not in given:
        raise ValueError("minutes must be above 0")
    return given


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


def _start(target: Player, file: Path | None, chosen: str | None, rules: Rules, network: type | str | None) -> _Start:
    """The chosen weights; or else the target's own, if the trainer can build their network; or else `pretrained`."""
    if chosen is None and isinstance(target, Learned) and target.network.settings.get("activation", "tanh") == "tanh":
        if isinstance(target, Pretrained):
            chosen = target.name
        elif file is None or is_zip(file):  # There is no critic to take.
            return _Start(target.network, {"episode": "match" if target.sees_score else "deal"}, {})
        else:
            chosen = str(file)
    checkpoint = read_checkpoint(start_file(Config(rules, warm_start=chosen or "pretrained")))
    about = {key: value for key, value in checkpoint.about.items() if key in ("episode", "config")}
    return _Start(checkpoint.network(network), about, prefixed("critic.", checkpoint.under("critic.")))


def _settings_for(start: _Start, matches: int) -> Settings:
    """A run for points, whose networks are those of the start."""
    shape, trained = dict(start.network.settings), start.about.get("config") or {}
    shape["policy_options"] = shape.pop("options", {})
    settings = _LEARNING | {key: value for key, value in shape.items() if key in KEYS}
    if shape["policy"] != "mlp":
        settings |= {key: trained[key] for key in ("privileged", "critic_widths") if key in trained}
        settings |= {"knock_exploration": 0.2, "mixed_precision": shape["policy"] == "cards"}
    few = min(matches, _PROGRESS_MATCHES)
    return settings | {"selection_matches": few, "final_matches": few}


def _measure(target: Player, config: Config, out: Path, matches: int, quiet: bool) -> dict[str, Any]:
    """The last weights, since the run chooses its best by wins in a few matches, and a best response is for points."""
    last, seed = out / RUN / LAST, 3 * SEEDS + config.seed
    end, start = (load(file, config.rules, network=config.network) for file in (last, out / START))
    with tqdm(total=matches, unit=" matches", delay=2, leave=False, disable=quiet or None) as bar:
        paired = compare(end, start, target, config.rules, matches, seed, config.threads, on_progress=bar.update)
    result: dict[str, Any] = {key: paired[key] for key in ("rules", "seed", "matches", "small_sample") if key in paired}
    result |= {"steps": read_checkpoint(last).about["steps"], "best_response": str(last)}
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
