"""What the page calls the players that were named by a command."""

import re
import shlex
from collections.abc import Collection, Mapping
from pathlib import PurePath

from gin_env.players.program import command_in

_INTERPRETER = re.compile(r"(python|pypy|py|uv|node|deno|java|sh|bash|ruby|perl|julia|rscript|env)[\d.]*(\.exe)?")


def program_titles(names: Mapping[str, str], taken: Collection[str]) -> dict[str, str]:
    """For each label, the name of its program's file, with as much of the command as tells it from the others."""
    choices = {label: _ways_to_name(name) for label, name in names.items()}
    titles = {}
    for label, own in choices.items():
        others = {title for other, theirs in choices.items() if other != label for title in theirs}
        titles[label] = next((title for title in own if title not in others and title not in taken), label)
    return titles


def _ways_to_name(name: str) -> list[str]:
    """From the shortest to the longest: `bot.py`, `bot.py --deep` and `bots/bot.py --deep`."""
    command = command_in(name)
    if command is None:
        java_class = name.partition(":")[2].partition("@")[0]
        return [java_class.strip()]
    try:
        words = shlex.split(command)
    except ValueError:  # Loading the player names this fault.
        return []
    if not words:
        return []
    if _INTERPRETER.fullmatch(PurePath(words[0]).name.lower()):
        scripts = (place for place, word in enumerate(words) if place and _is_script(word, after=words[place - 1]))
        words = words[next(scripts, 0) :]
    file = PurePath(words[0]).name
    return [file, " ".join([file, *words[1:]]), " ".join(words)]


def _is_script(word: str, after: str) -> bool:
    return after == "-m" or re.fullmatch(r"[^-].*\.[A-Za-z]\w*", word) is not None
