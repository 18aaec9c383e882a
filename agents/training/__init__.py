"""Training with sb3-contrib's `MaskablePPO`."""

from agents.training.config import Config, load_config
from agents.training.run import Interrupted, train

__all__ = ["Config", "Interrupted", "load_config", "train"]
