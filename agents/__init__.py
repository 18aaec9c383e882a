"""What learns, searches or judges. Torch is loaded only when a learned player is."""

from agents.arena import evaluate
from agents.loading import PLAYER_NAMES, load, move_probabilities

__all__ = ["PLAYER_NAMES", "evaluate", "load", "move_probabilities"]
