"""What the value network is told about one move, all of it taken from the mover's view.

A move is described by the `features-v5` row of the card that it gives up, the fields that all rows share, the rules of
a deal, the opponent's pickups, the move's kind, and what `pretrained-v3` thinks of it. Declining the upcard gives up
the upcard. Taking it gives up the card that `pretrained-v3` would then throw.
"""

import functools

import numpy as np

from agents.models.checkpoints import read_actor
from agents.models.habits import CompiledHabits
from agents.players.pretrained import PretrainedV3
from agents.review.pickups import PICKUPS, pickups_of
from gin_env.analysis.next_draw import CANDIDATES
from gin_env.compiled.jit import Array
from gin_env.encodings import encode
from gin_env.encodings.features_v5 import FEATURES_V5, RULES
from gin_env.engine.legality import write_masks
from gin_env.engine.state import THROW, TO_MOVE
from gin_env.game.referee import Deal
from gin_env.moves import ACTIONS, BIG_GIN, KNOCK, PASS, STOCK, UPCARD

BONUSES = ("gin_bonus", "undercut_bonus", "big_gin_bonus")
_KIND_STARTS = (KNOCK, STOCK, UPCARD, PASS, BIG_GIN)
_ALL_RULES = np.r_[FEATURES_V5.slices["rules"]]
_DEAL_RULES, _MATCH_RULES = np.split(_ALL_RULES, [RULES.columns.index("fixed_deals")])
_SHARED = np.r_[*(FEATURES_V5.slices[field] for field in ("table", "deal", "opponent")), _DEAL_RULES]
_ENDINGS = ("gin", "undercut")
_STAKES, _OPINIONS = 2 * len(BONUSES), 2
_FARTHEST = 100.0
"""In logits. A move that the agent rules out, such as any but gin, counts as this far behind."""

_CARD_COLUMNS = FEATURES_V5.fields["cards"].columns
INPUTS = len(_CARD_COLUMNS) + len(_SHARED) + len(PICKUPS) + len(_KIND_STARTS) + _STAKES + _OPINIONS


@functools.cache
def _actor() -> CompiledHabits:
    compiled = read_actor(PretrainedV3.weights)[0].compiled
    assert isinstance(compiled, CompiledHabits)
    return compiled


@functools.cache
def _match_to_100() -> Array:
    return encode(Deal("eaai", seed=0).view(0), FEATURES_V5.name)[_MATCH_RULES]


def _behind_the_best(logits: Array) -> Array:
    return np.minimum(logits.max(1, keepdims=True, initial=-1e9) - logits, _FARTHEST)


class Positions:
    """What the mover sees at some tables, and what `pretrained-v3` would make of it in a match's first deal.

    That match is to 100 points whatever the rules say, so that its length has no bearing on a deal's values.

    Attributes:
        masks: The legal moves, as (n, 108) bools.
        preferred: The agent's move at each table.
    """

    def __init__(self, tables: Array, rows: Array) -> None:
        self._observations = FEATURES_V5.batch(tables, rows, TO_MOVE)
        self._observations[:, _MATCH_RULES] = _match_to_100()
        self._bonuses = np.column_stack([tables["board"]["rules"][name][rows] for name in BONUSES]).clip(min=0) / 25
        self._pickups = pickups_of(tables, rows)
        self.masks = legal_moves(tables, rows)
        asked = self.masks.copy()
        asked[tables["board"]["phase"][rows] != THROW, :KNOCK] = True  # Before a draw: what would it throw after?
        self._actions, logits = _actor().choices(self._observations, asked, sees_score=False)
        self._throws = logits[:, :CANDIDATES]
        self._logits = np.where(np.take_along_axis(self.masks, self._actions, 1), logits, -np.inf)
        self.preferred = self._actions[np.arange(len(rows)), self._logits.argmax(1)]

    def behind(self, places: Array, actions: Array) -> Array:
        """How far each action's logit is behind the preferred one's, in the position at the same index of `places`."""
        choices = (self._actions[places] == actions[:, None]).argmax(1)
        return _behind_the_best(self._logits[places])[np.arange(len(places)), choices]

    def inputs(self, places: Array, actions: Array) -> Array:
        """A row of `INPUTS` numbers for each legal action, made in the position at the same index of `places`."""
        get = functools.partial(FEATURES_V5.get, self._observations)
        throws, new = self._throws[places], get("cards", "new")[places]
        candidate = np.select(
            [actions < STOCK, actions == UPCARD, actions == BIG_GIN],
            [
                (get("candidates")[places] == (actions % KNOCK)[:, None]).argmax(1),
                np.where(new > 0, -np.inf, throws).argmax(1),
                get("cards", "gin")[places].argmax(1),
            ],
            new.argmax(1),
        )
        opinions = self.behind(places, actions), _behind_the_best(throws)[np.arange(len(places)), candidate]
        columns = (
            get("cards")[places, candidate],
            self._observations[places[:, None], _SHARED],
            self._pickups[places],
            np.digitize(actions, _KIND_STARTS)[:, None] == np.arange(1, len(_KIND_STARTS) + 1),
            self._stakes(places, actions, candidate),
            np.log1p(np.stack(opinions, 1)),
        )
        return np.concatenate(columns, 1, dtype=np.float32)

    def _stakes(self, places: Array, actions: Array, candidate: Array) -> Array:
        """The bonuses, and what each is likely to pay for this move. A small network is slow to learn such products."""
        bonuses, knocks = self._bonuses[places], (actions >= KNOCK) & (actions < STOCK)
        gin, undercut = (FEATURES_V5.get(self._observations, "cards", name)[places, candidate] for name in _ENDINGS)
        return np.hstack([bonuses, bonuses * np.column_stack([knocks * gin, knocks * undercut, actions == BIG_GIN])])


def legal_moves(tables: Array, rows: Array) -> Array:
    """The mover's mask at each of these tables."""
    masks = np.empty((len(rows), ACTIONS), np.int8)
    write_masks(tables, rows, TO_MOVE, masks)
    return masks.view(np.bool_)
