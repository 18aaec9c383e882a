"""What the recipes' command lines share."""

import argparse
from pathlib import Path

from gin_env.outputs import make_writable_folder


def output_file(text: str) -> Path:
    """A file for a result. One that cannot be written is refused before the work is done."""
    path = Path(text)
    if path.is_dir():
        raise argparse.ArgumentTypeError(f"{path} is a folder; name a file")
    try:
        make_writable_folder(path.parent)
    except OSError as error:
        raise argparse.ArgumentTypeError(str(error)) from None
    return path
