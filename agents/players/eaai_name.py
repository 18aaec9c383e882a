"""Reading a name of the form `eaai:CLASS(ARGUMENTS)@CLASSPATH`."""

import ast
import os
import re
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from gin_env.checks import brief

Argument: TypeAlias = bool | int | float | str | None

_NAME = re.compile(r"eaai:\s*([\w.$]+)\s*(\(.*?\))?\s*@\s*(.+)", re.IGNORECASE | re.DOTALL)
_WORDS = {"true": True, "false": False, "null": None, "none": None}
_OPTIONS = ("keep_instance", "share_statics")
_MAX_ARGUMENTS = 1000
"""Characters between the parentheses."""


class JavaClass(NamedTuple):
    """A bot's class, and how its instances are made."""

    name: str
    classpath: list[str]
    arguments: list[Argument]
    keep_instance: bool = False
    share_statics: bool = False


def read_name(text: str) -> JavaClass:
    """The parts of a name such as `eaai:Bot(0.5, "fast", keep_instance=true)@classes:lib/*`."""
    if (parts := _NAME.fullmatch(text.strip())) is None:
        raise ValueError(f"cannot read {brief(text)}; write it like eaai:ginrummy.SimpleGinRummyPlayer@classes")
    arguments, options = _read_arguments(parts[2] or "()")
    classpath = [file for place in parts[3].split(os.pathsep) if place for file in _files_at(place)]
    return JavaClass(parts[1], classpath, arguments, **options)


def _read_arguments(text: str) -> tuple[list[Argument], dict[str, bool]]:
    try:
        call = ast.parse(f"Bot{text}", mode="eval").body if len(text) <= _MAX_ARGUMENTS else None
        if isinstance(call, ast.Call) and isinstance(call.func, ast.Name):
            options: dict[Any, Any] = {keyword.arg: _value(keyword.value) for keyword in call.keywords}
            if all(name in _OPTIONS and isinstance(value, bool) for name, value in options.items()):
                return [_value(each) for each in call.args], options
    except (SyntaxError, ValueError, TypeError):
        pass
    raise ValueError(
        f"cannot read the arguments {brief(text)}; give numbers, true, false, null or quoted texts, "
        'and then keep_instance or share_statics, as in (0.5, "fast", keep_instance=true)'
    )


def _value(node: ast.expr) -> Argument:
    if isinstance(node, ast.Name) and node.id.lower() in _WORDS:
        return _WORDS[node.id.lower()]
    value = ast.literal_eval(node)
    if not isinstance(value, Argument):
        raise TypeError
    return value


def _files_at(place: str) -> list[str]:
    """One entry of a class path. As for `java`, `lib/*` stands for every jar file in `lib`."""
    path = Path(place).expanduser().absolute()
    if path.name == "*":
        jars = sorted(str(file) for file in path.parent.glob("*") if file.suffix.lower() == ".jar")
        if not jars:
            raise FileNotFoundError(f"no jar file in {str(path.parent)[:200]}")
        return jars
    if not path.exists():
        raise FileNotFoundError(f"no folder of classes or jar file at {str(path)[:200]}")
    return [str(path)]
