"""The `gin-rummy` command."""

import argparse
import functools
import importlib
import os
import pkgutil
import signal
import sys
import warnings
from collections.abc import Sequence
from typing import Any, NoReturn

from gin_app import commands
from gin_app.error_lines import one_line
from gin_app.streams import CLOSED_PIPE, guarded_streams
from gin_env import __version__, stopping


class _Parser(argparse.ArgumentParser):
    """It takes no shortened flags, since each new flag would make some of them mean something else."""

    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message} (see {self.prog} --help)\n")


def _parser(argv: Sequence[str]) -> argparse.ArgumentParser:
    """Only the chosen command adds its flags, since making them may import Torch."""
    parser = _Parser(prog="gin-rummy", description="Train, evaluate and play gin rummy agents.")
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


def _show_warning(shown: set[str], message: Warning | str, *where: Any, **rest: Any) -> None:
    """Python forgets which it has shown whenever a library changes the filters."""
    if str(message) not in shown:
        shown.add(str(message))
        print(f"gin-rummy: {message}", file=sys.stderr)


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status. With GIN_DEBUG set, an error keeps its traceback."""
    argv = sys.argv[1:] if argv is None else argv
    with guarded_streams(), warnings.catch_warnings():
        warnings.showwarning = functools.partial(_show_warning, set())
        try:
            with stopping.stoppable():
                args = _parser(argv).parse_args(argv)
                args.run_command(args)
                sys.stdout.flush()
        except KeyboardInterrupt as stop:
            number = stop.signal if isinstance(stop, stopping.Interrupted) else signal.SIGINT
            if number != CLOSED_PIPE:
                print("gin-rummy: interrupted", file=sys.stderr)
            return 128 + number
        except BrokenPipeError:  # From a command that writes to the descriptor itself.
            return 128 + CLOSED_PIPE
        except (Exception, SystemExit) as error:
            if os.environ.get("GIN_DEBUG") or (message := one_line(error)) is None:
                raise
            print(f"gin-rummy: error: {message}", file=sys.stderr)
            return 2
    return 0
