"""Train an agent: the same as `gin-rummy train`."""

import sys

from gin_app.cli import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
