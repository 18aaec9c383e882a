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
from gin_env.players.faults import blame_of


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message} (see {self.prog} --help)\n")


def _parser(argv: Sequence[str]) -> argparse.ArgumentParser:
    """Only the chosen command adds its flags, since making them may import Torch."""
    parser = _Parser(prog="gin-rummy", description="Train, judge and play gin rummy agents.")
    parser.add_argument("--version", action="version", version=f"gin-env {__version__}")
    choices = parser.add_subparsers(required=True, metavar="COMMAND")
    for found in pkgutil.iter_modules(commands.__path__):
        command = importlib.import_module(f"{commands.__name__}.{found.name}")
        summary = (command.__doc__ or "").strip().splitlines()[0]
        arguments = choices.add_parser(found.name, help=summary, description=command.__doc__)
        if found.name in argv[:1]:
            command.add_arguments(arguments)
        arguments.set_defaults(run_command=command.run)
    return parser


def _show_warning(message: Warning | str, *where: Any, **rest: Any) -> None:
    print(f"gin-rummy: {message}", file=sys.stderr)


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status. With GIN_DEBUG set, an error keeps its traceback."""
    argv = sys.argv[1:] if argv is None else argv
    args = _parser(argv).parse_args(argv)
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
    except (Exception, SystemExit) as error:
        message = blame_of(error)
        if os.environ.get("GIN_DEBUG") or not (message or isinstance(error, ValueError | TypeError | OSError)):
            raise
        print(f"gin-rummy: error: {' '.join((message or str(error)).split())}", file=sys.stderr)
        return 2
    return 0
