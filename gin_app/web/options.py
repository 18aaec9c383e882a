"""The command-line options that `play` and `replay --browser` share."""

import argparse

from gin_app.arena_flags import add_loading_arguments
from gin_app.flags import flag_of, user_path

DEFAULT_PORT = 8710


def add_server_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("server")
    group.add_argument("--port", type=int, default=DEFAULT_PORT, help="0 takes any free port (default: %(default)s)")
    group.add_argument("--host", default="127.0.0.1", help="address to listen on (default: %(default)s)")
    group.add_argument("--no-open", action="store_true", help="print the address without opening a browser")
    group.add_argument(
        "--scores",
        type=user_path,
        metavar="FILE",
        help="best scores; saved matches go beside it (default: ~/.local/share/gin-env/best.json)",
    )


def server_flags_given(args: argparse.Namespace) -> list[str]:
    """Those of the server's flags that differ from their defaults."""
    parser = argparse.ArgumentParser()
    add_server_arguments(parser)
    defaults = vars(parser.parse_args([]))
    return [flag_of(name) for name, value in defaults.items() if getattr(args, name) != value]


def add_player_arguments(parser: argparse.ArgumentParser) -> None:
    """The flags that `loading_options` reads."""
    add_loading_arguments(parser, without=("sample",))
