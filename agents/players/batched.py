"""What the players that read an encoding share."""

import numpy as np

from agents.models.positions import current_encoding
from gin_env.compiled.jit import Array
from gin_env.encodings import Encoding, encode, visible_encoding
from gin_env.game.view import View, require_turn
from gin_env.moves import ACTIONS
from gin_env.rules import Rules
from gin_env.seats import Positions
from gin_env.seats.batched import needs_score_hidden


class Batched:
    """A player that answers for many tables at once. A subclass writes `act_batch` and `probabilities_batch`.

    Attributes:
        observation: The name of the encoding that those take.
    """

    name: str
    observation: str
    _encoding: Encoding | None = None
    """The encoding that the network was made for. Another may since have taken its name."""

    def check_rules(self, rules: Rules) -> None:
        """Refuse to play on an encoding that has been replaced by another."""
        self._require_same_encoding(rules)

    def _require_same_encoding(self, rules: Rules | None) -> None:
        if self._encoding is not None:
            self._encoding = current_encoding(self._encoding, rules, self.name)

    def act_batch(self, observations: Array, masks: Array) -> Array:
        """An action for each row of `observations` (n, size) and `masks` (n, 108)."""
        raise NotImplementedError

    def probabilities_batch(self, observations: Array, masks: Array) -> Array:
        """The probability of each of the 108 actions, for each row."""
        raise NotImplementedError

    def act(self, view: View) -> int:
        """The action for a view whose seat is to move."""
        return int(self.act_batch(*self._shown(view))[0])

    def probabilities(self, view: View) -> Array:
        """The probability of each of the 108 actions."""
        return self.probabilities_batch(*self._shown(view))[0]

    def _shown(self, view: View) -> tuple[Array, Array]:
        mask = require_turn(view)
        encoding = visible_encoding(self.observation)
        if encoding is not self._encoding:
            self._require_same_encoding(view.rules)
        if needs_score_hidden(self, encoding):
            view = Positions.of_view(view).without_score().views()[0]
        return encode(view, encoding)[None], mask[None]

    def _checked(self, observations: Array, masks: Array, size: int) -> tuple[Array, Array]:
        observations, masks = np.ascontiguousarray(observations, np.float32), np.ascontiguousarray(masks, np.bool_)
        if observations.shape != (len(masks), size) or masks.shape[1:] != (ACTIONS,):
            raise ValueError(
                f"{self.name} takes batches of {self.observation} ({size} values) and of masks "
                f"({ACTIONS}), not the shapes {observations.shape} and {masks.shape}"
            )
        return observations, masks
