"""Train an agent, and evaluate it. Flags override the config file."""

import argparse
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

from agents.storage import fresh_name
from gin_app.reports.figures import evaluation_table
from gin_app.resumable import saying_how_to_resume

if TYPE_CHECKING:
    from agents.training import Config

_FIRST_FLAGS = "config rules opponent seed steps minutes warm-start threads device out resume".split()  # noqa: SIM905
_KINDS: dict[str, dict[str, Any]] = {
    "config": {"type": Path},
    "out": {"type": Path},
    "resume": {"action": "store_true"},
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    from gin_app.config_flags import add_config_flags

    parser.add_argument("--config", type=Path, metavar="FILE", help="settings in TOML; see configs/")
    parser.add_argument("--out", type=Path, metavar="DIR", help="the run folder (default: a new one in runs/)")
    parser.add_argument("--resume", action="store_true", help="go on with --out, or the latest unfinished run")
    parser.add_argument(
        "--network", metavar="MODULE:CLASS", help="the class of your own network in a resumed run, or in an opponent"
    )
    add_config_flags(parser)
    _keep_abbreviations(parser)


def _keep_abbreviations(parser: argparse.ArgumentParser) -> None:
    """Later flags would make the first release's abbreviations ambiguous, such as --se for --seed."""
    for name in _FIRST_FLAGS:
        starts = (name[:end] for end in range(1, len(name)))
        short = [f"--{start}" for start in starts if sum(each.startswith(start) for each in _FIRST_FLAGS) == 1]
        parser.add_argument(*short, dest=name.replace("-", "_"), help=argparse.SUPPRESS, **_KINDS.get(name, {}))


def run(args: argparse.Namespace) -> None:
    from agents.training import folder, train
    from gin_app.config_flags import assignments, with_flags

    out = args.out.expanduser() if args.out else folder.latest_unfinished() if args.resume else None
    if out is not None and args.resume and not args.config and not (out.is_dir() and folder.is_unused(out)):
        config = _stored_config(out, args)
    else:
        config = _given_config(args)
    _check_network(config, args.network)
    if "steps" in with_flags({}, args) and config.minutes:
        warnings.warn("--steps has no effect beside --minutes", stacklevel=1)
    out = out or fresh_name(args.config.stem if args.config else config.rules.nearest_preset)
    again = ["train", "--resume", "--out", str(out), *(["--network", args.network] if args.network else [])]
    if config.imports:
        again += [f"--config={args.config}"] * bool(args.config) + [f"--set={each}" for each in assignments(args)]
    with saying_how_to_resume(again):
        figures = train(config, out, args.resume, network=args.network)
    print(f"{evaluation_table(figures)}\n\nThe weights, metrics and learning curve are in {out}")


def _given_config(args: argparse.Namespace) -> "Config":
    from agents.training.config_file import config_of, load_config, read_settings
    from gin_app.config_flags import assignments, with_flags

    if args.config and not assignments(args):
        return load_config(args.config)
    return config_of(with_flags(read_settings(args.config) if args.config else {}, args))


def _stored_config(out: Path, args: argparse.Namespace) -> "Config":
    """A run folder may come from anyone, so the only code that is run is what the command line names."""
    from agents.models.networks import network_class
    from agents.training import Config, folder
    from gin_app.config_flags import with_flags

    flags = with_flags({}, args)
    trusted = Config.from_dict({key: flags[key] for key in ("opponent", "judges") if key in flags}).imports
    for name in (args.network, flags.get("policy")):
        if name and ":" in name:
            network_class(name)  # Its module may register the run's encoding.
            trusted.add(name.strip())
    try:
        stored = folder.read_config(out)
    except ValueError as error:
        if "unknown encoding" not in str(error):
            raise
        raise ValueError(f"{error}; if your network's module registers it, name the class with --network") from None
    config = Config.from_dict(with_flags(stored.to_dict(), args))
    if unasked := sorted(config.imports - trusted):
        flag = (
            "--network"
            if unasked[0] == config.network
            else "--opponent"
            if unasked[0] in config.opponent
            else "--judges"
        )
        raise ValueError(
            f"the run in {out} needs {unasked[0]}, and a run folder alone may not import code; "
            f"if you trust it, name it with {flag}, or give the same --config again"
        )
    return config


def _check_network(config: "Config", network: str | None) -> None:
    from agents.training.kept_weights import may_be_path

    if network and network.strip() != config.network and not any(map(may_be_path, (*config.opponent, *config.judges))):
        raise ValueError(f"this run has policy = {config.policy!r}; to train {network}, give it as --policy")
