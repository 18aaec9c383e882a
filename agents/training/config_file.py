"""Reading a config from a TOML file, and from the files that it extends."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from agents.models.networks import network_class
from agents.storage import require_format
from agents.training.config import FORMAT, Config
from gin_env.checks import brief, one_of
from gin_env.encodings import visible_encoding
from gin_env.files import read_text

MAX_FILE_BYTES = 1 << 20
MAX_BASES = 16
KEYS = tuple(Config().to_dict())
"""What a table of settings may hold."""

Settings = dict[str, Any]


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path, MAX_FILE_BYTES))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ValueError(f"{path} is not valid TOML: {error}") from None


def known_keys(table: Mapping[str, Any], keys: tuple[str, ...] = KEYS, what: str = "config key") -> Settings:
    """The table with its keys in lower case. One that is unknown or repeated is refused."""
    named = {one_of(what, key, keys): value for key, value in table.items()}
    if len(named) < len(table):
        raise ValueError(f"a {what} is given twice, in different letter case")
    return named


def overlaid(earlier: Settings, later: Settings) -> Settings:
    """Later settings replace earlier ones. `steps` and `minutes` both give a run's length, so the later one holds."""
    return {key: value for key, value in earlier.items() if key != "minutes" or "steps" not in later} | later


def base_path(name: object, file: Path) -> Path:
    """The config that `file` names as its `base`."""
    if not isinstance(name, str) or not name.strip():
        raise TypeError(f"base must be the path of a training config, not {brief(name)}")
    return file.parent / Path(name.strip().replace("\\", "/")).expanduser()


def read_settings(path: Path, extended_by: tuple[Path, ...] = ()) -> Settings:
    """What a config file and its bases set. Only the whole has to be a valid config."""
    table, chain = read_toml(path), (*extended_by, path)
    try:
        require_format("config", table.get("format", FORMAT), FORMAT)  # First: a newer format may have newer keys.
        settings = known_keys(table, (*KEYS, "base"))
        if "base" not in settings:
            return settings
        base = base_path(settings.pop("base"), path)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{path}: {error}") from None
    if not base.is_file():
        raise FileNotFoundError(f"{path}: cannot read {base}, its base; a base is relative to the file that names it")
    if any(base.samefile(each) for each in chain):
        raise ValueError(f"a config cannot extend itself: {' extends '.join(map(str, (*chain, base)))}")
    if len(chain) > MAX_BASES:
        raise ValueError(f"{chain[0]} extends more than {MAX_BASES} configs, one through another")
    inherited, rules = read_settings(base, chain), settings.get("rules")
    if "rules" in inherited and isinstance(rules, Mapping) and "preset" not in map(str.lower, rules):
        raise ValueError(f'{path}: its table of rules replaces the rules of its base, so give it preset = "..."')
    return overlaid(inherited, settings)


def config_of(settings: Settings) -> Config:
    """The config of settings that the user wrote. The module of their own network may register their encoding."""
    policy = settings.get("policy")
    if isinstance(policy, str) and ":" in policy:
        try:
            visible_encoding(settings.get("observation", Config.observation))
        except ValueError:
            network_class(policy)
    return Config.from_dict(settings)


def load_config(path: Path | str) -> Config:
    """Read a training config.

    Args:
        path: A TOML file of settings. Its key `base` names a config to extend, relative to the file.

    Raises:
        ValueError: A setting is unknown or out of range, or the bases form a circle.
        OSError: The file or one of its bases cannot be read.
    """
    settings = read_settings(Path(path))
    try:
        return config_of(settings)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{path}: {error}") from None
