"""Train an agent, and evaluate it. Flags override the config file."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from gin_app.flags import user_path
from gin_app.out_folder import add_out_flag, out_folder
from gin_app.reports.figures import evaluation_table
from gin_app.resumable import saying_how_to_resume

if TYPE_CHECKING:
    from agents.training import Config


def add_arguments(parser: argparse.ArgumentParser) -> None:
    from gin_app.config_flags import add_config_flags

    parser.add_argument("--config", type=user_path, metavar="FILE", help="settings in TOML; see configs/")
    add_out_flag(parser, "the run")
    parser.add_argument("--resume", action="store_true", help="go on with --out, or the latest unfinished run")
    parser.add_argument(
        "--network",
        action="append",
        default=[],
        metavar="MODULE:CLASS",
        help="the class of your own network in a resumed run, or in an opponent; may be repeated",
    )
    add_config_flags(parser)


def run(args: argparse.Namespace) -> None:
    from agents.training import folder, train
    from gin_app.config_flags import assignments

    out = folder.latest_unfinished() if args.resume and args.out is None else args.out
    # With settings, --resume may start a run in an empty folder. Without them, it would start the default one.
    may_start = out is not None and out.is_dir() and folder.is_unused(out) and assignments(args)
    if out is not None and args.resume and not args.config and not may_start:
        config = _stored_config(out, args)
    else:
        config = _given_config(args)
    _check_networks(config, args.network)
    with out_folder(out, args.config.stem if args.config else config.rules.nearest_preset) as out:
        again = ["train", "--resume", "--out", str(out), *(f"--network={each}" for each in args.network)]
        if config.imports or args.resume:  # A run stores no change of `threads`, `device` or `checkpoint_every`.
            again += [f"--config={args.config}"] if args.config else []
            again += [f"--set={each}" for each in assignments(args)]
        with saying_how_to_resume(again):
            figures = train(config, out, args.resume, network=args.network)
    print(f"{evaluation_table(figures)}\n\nThe weights, metrics and learning curve are in {out}")


def _given_config(args: argparse.Namespace) -> "Config":
    from agents.training.config_file import config_of, load_config, read_layers
    from gin_app.config_flags import flag_layer

    flags = flag_layer(args)
    if args.config and not flags:
        return load_config(args.config)
    return config_of(*(read_layers(args.config) if args.config else []), flags)


def _stored_config(out: Path, args: argparse.Namespace) -> "Config":
    """A run folder may come from anyone, so the only code that is run is what the command line names."""
    from agents.models.own_classes import network_class
    from agents.training import Config, folder
    from agents.training.algorithms import algorithm_class
    from gin_app.config_flags import flag_layer

    flags = flag_layer(args)
    naming_code = ("opponent", "judges", "policy", "algorithm")
    named = Config.from_dict({key: value for key, value in flags.items() if key.partition(".")[0] in naming_code})
    networks = [name.strip() for name in (*args.network, named.network) if name]
    for name in networks:
        network_class(name)  # Its module, or the algorithm's, may register the run's encoding.
    algorithm_class(named.algorithm)
    try:
        config = folder.read_config(out).changed(flags)
    except ValueError as error:
        if "unknown encoding" not in str(error):
            raise
        raise ValueError(f"{error}; if your network's module registers it, name the class with --network") from None
    if unasked := config.imports - named.imports - set(networks):
        name = min(unasked)
        flag_for = dict.fromkeys(config.opponent, "--opponent")
        flag_for |= {config.policy: "--network", config.algorithm: "--algorithm"}
        raise ValueError(
            f"the run in {out} needs {name}, and a run folder alone may not import code; "
            f"if you trust it, name it with {flag_for.get(name, '--judges')}, or give the same --config again"
        )
    return config


def _check_networks(config: "Config", networks: list[str]) -> None:
    from agents.training.kept_weights import may_be_path

    others = [name for name in networks if name.strip() != config.network]
    if others and not any(map(may_be_path, (*config.opponent, *config.judges))):
        raise ValueError(f"this run has policy = {config.policy!r}; to train {others[0]}, give it as --policy")
