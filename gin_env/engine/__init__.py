"""The rules as kernels: a table's state, melds, legal moves, play and scoring."""

from gin_env.moved import keep_old_names

keep_old_names(__name__)
