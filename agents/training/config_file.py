"""Reading a config from a TOML file."""

import tomllib
from pathlib import Path
from typing import Any

from agents.training.config import Config
from gin_env.files import read_text

MAX_FILE_BYTES = 1 << 20


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path, MAX_FILE_BYTES))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ValueError(f"{path} is not valid TOML: {error}") from None


def load_config(path: Path | str) -> Config:
    settings = read_toml(Path(path))
    try:
        return Config.from_dict(settings)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{path}: {error}") from None
