"""A round robin, in one process or on Ray."""

from agents.tournament.round_robin import Tournament, cross_table
from gin_env.moved import keep_old_names

__all__ = ["Tournament", "cross_table"]
keep_old_names(__name__)
