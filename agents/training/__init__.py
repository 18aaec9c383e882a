"""Training with sb3-contrib's `MaskablePPO`."""

from agents.training.config import Config
from agents.training.config_file import load_config
from agents.training.run import Interrupted, train
from gin_env.moved import keep_old_names

__all__ = ["Config", "Interrupted", "load_config", "train"]

keep_old_names(__name__)
