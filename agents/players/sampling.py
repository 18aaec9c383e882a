"""Any player with `probabilities(view)`, made to draw its moves from them."""

import hashlib
import json
from typing import Any

import numpy as np

from gin_env.checks import brief
from gin_env.compiled.jit import Array
from gin_env.game.showdown import Showdown
from gin_env.game.view import View, require_turn
from gin_env.moves import ACTIONS
from gin_env.players import Player, player_name
from gin_env.runtime.memory import MatchPlayer, has_memory, is_recurrent


def can_sample(player: Any) -> bool:
    """Whether a player, or the one that it makes for a match, has probabilities."""
    if is_recurrent(player):
        return False  # Its probabilities would need its state.
    if hasattr(player, "probabilities") or not hasattr(player, "for_match"):
        return hasattr(player, "probabilities")
    return hasattr(player.for_match(), "probabilities")


def sampling(player: Any, seed: int) -> Player:
    """The player itself if it samples already, and otherwise one that samples for it."""
    if getattr(player, "sample", False) is True:
        return player
    return SamplingWithMemory(player, seed) if has_memory(player) else Sampling(player, seed)


class Sampling:
    """Each draw depends only on the seed and the view, so results do not depend on the order of play."""

    sample = True

    def __init__(self, player: Any, seed: int) -> None:
        self.player, self.seed, self.name = player, seed, player_name(player)
        self.trained_rules = getattr(player, "trained_rules", None)

    def probabilities(self, view: View) -> Array:
        """The player's chances, without any that it gives to illegal moves."""
        mask, given = require_turn(view), np.asarray(self.player.probabilities(view), np.float64)
        if given.shape != (ACTIONS,) or not (np.isfinite(given).all() and given.min() >= 0 and given[mask].any()):
            raise ValueError(f"probabilities are {ACTIONS} numbers from 0 up, not all on illegal moves: {brief(given)}")
        return given * mask / given[mask].sum()

    def act(self, view: View) -> int:
        running = self.probabilities(view).cumsum()
        seen = json.dumps([self.seed, view.hand, view.turned, view.moves, view.scores, view.deal_index])
        roll = int.from_bytes(hashlib.blake2b(seen.encode(), digest_size=6).digest()) / 2**48
        return int((running > roll * running[-1]).argmax())


class SamplingWithMemory(Sampling):
    def for_match(self) -> Sampling:
        return _SamplingInMatch(MatchPlayer(self.player), self.seed)


class _SamplingInMatch(Sampling):
    def on_showdown(self, showdown: Showdown) -> None:
        self.player.on_showdown(showdown)

    def end_match(self) -> None:
        self.player.end_match()
