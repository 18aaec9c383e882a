"""The `gin-rummy` command."""

import argparse
import importlib
import os
import pkgutil
import sys
import warnings
from collections.abc import Sequence
from typing import Any, NoReturn

from gin_app import commands
from gin_env import __version__


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message} (see {self.prog} --help)\n")


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="gin-rummy", description="Train, judge and play gin rummy agents.")
    parser.add_argument("--version", action="version", version=f"gin-env {__version__}")
    choices = parser.add_subparsers(required=True, metavar="COMMAND")
    for found in pkgutil.iter_modules(commands.__path__):
        command = importlib.import_module(f"{commands.__name__}.{found.name}")
        summary = (command.__doc__ or "").strip().splitlines()[0]
        arguments = choices.add_parser(found.name, help=summary, description=command.__doc__)
        command.add_arguments(arguments)
        arguments.set_defaults(run_command=command.run)
    return parser


def _show_warning(message: Warning | str, *where: Any, **rest: Any) -> None:
    print(f"gin-rummy: {message}", file=sys.stderr)


def main(argv: Sequence[str] | None = None) -> int:
    args = _parser().parse_args(argv)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            args.run_command(args)
    except KeyboardInterrupt:
        print("gin-rummy: interrupted", file=sys.stderr)
        return 130
    except BrokenPipeError:  # The reader, such as `head`, has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (ValueError, TypeError, OSError) as error:
        if os.environ.get("GIN_DEBUG"):
            raise
        print(f"gin-rummy: error: {' '.join(str(error).split())}", file=sys.stderr)
        return 2
    return 0
