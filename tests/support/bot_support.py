"""Small programs that speak the bot protocol, well or badly."""

import os
import shlex
import sys
import textwrap
from pathlib import Path

from paths import REPO

EXAMPLE = f"run:{shlex.quote(sys.executable)} -S {shlex.quote(str(REPO / 'examples/stdio_bot.py'))}"
_FRAME = """
import json, os, subprocess, sys, time
open({folder!r} + f"/{{os.getpid()}}.pid", "w").close()
log = open({folder!r} + f"/{{os.getpid()}}.log", "w")
moves = 0
for line in sys.stdin:
    message = json.loads(line)
    print(line, end="", file=log, flush=True)
    moves += message["type"] == "move"
    answer = json.dumps({{"move": message["legal"][0]}}) if message["type"] == "move" else None
{habit}
    if answer is not None:
        print(answer, flush=True)
{ending}
"""


def bot(folder, habit="", ending=""):
    """The name of a bot that plays the first legal move. `habit` runs on each message, and may change `answer`."""
    file = folder / "my bot.py"
    file.write_text(_FRAME.format(folder=str(folder), habit=textwrap.indent(habit, "    "), ending=ending))
    return f"run:{shlex.quote(sys.executable)} -S {shlex.quote(str(file))}"


def still_running(folder):
    """The processes that have left their number in this folder. There must have been some."""
    numbers = [int(file.stem) for file in folder.glob("*.pid")]
    assert numbers
    return [number for number in numbers if _runs(number)]


def _runs(number):
    try:
        os.kill(number, 0)
        status = Path(f"/proc/{number}/stat")
        return not (status.exists() and ") Z " in status.read_text())  # An orphan may wait to be reaped.
    except (ProcessLookupError, FileNotFoundError):
        return False
