"""What learns, searches or judges. Torch is loaded only when a learned player is."""

from agents.evaluation.arena import evaluate
from agents.players.loading import PLAYER_NAMES, load, move_probabilities
from gin_env.moved import keep_old_names

__all__ = ["PLAYER_NAMES", "evaluate", "load", "move_probabilities"]

keep_old_names(__name__)
