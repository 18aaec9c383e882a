"""What learns, searches or judges. Torch is loaded only when a learned player is."""

from agents.evaluation.arena import Interrupted, evaluate
from agents.evaluation.comparison import compare
from agents.models.saving import save
from agents.players.loading import PLAYER_NAMES, load, move_probabilities
from agents.review import move_values
from gin_env.moved import keep_old_names

__all__ = ["PLAYER_NAMES", "Interrupted", "compare", "evaluate", "load", "move_probabilities", "move_values", "save"]

keep_old_names(__name__)
