"""The command-line options that `play` and `replay --browser` share."""

import argparse
from pathlib import Path

DEFAULT_PORT = 8710


def add_server_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("server")
    group.add_argument("--port", type=int, default=DEFAULT_PORT, help="0 takes any free port (default: %(default)s)")
    group.add_argument("--host", default="127.0.0.1", help="address to listen on (default: %(default)s)")
    group.add_argument("--no-open", action="store_true", help="print the address without opening a browser")
    group.add_argument(
        "--scores", type=Path, metavar="FILE", help="best scores (default: ~/.local/share/gin-env/best.json)"
    )
