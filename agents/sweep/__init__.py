"""Training a grid of configs on Ray."""

from agents.sweep.run import Sweep
from gin_env.moved import keep_old_names

__all__ = ["Sweep"]
keep_old_names(__name__)
