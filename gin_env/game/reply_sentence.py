"""The moves that one sentence of a reply proposes, and how firmly."""

import enum
import re
from collections.abc import Iterator
from typing import NamedTuple

from gin_env.game import reply_phrases as phrases
from gin_env.game.deadwood import deadwood
from gin_env.game.reply_markup import RANK_WORDS
from gin_env.game.view import View

NEARBY = 120
"""The characters on each side of a move that bear on it. The limit keeps the time linear in an endless sentence."""
UNCLEAR = "unclear"


class Weight(enum.IntEnum):
    """How firmly a reply proposes a move."""

    NONE = 0  # I could discard Kd.
    LISTED = 1  # - discard Kd
    PREFERRED = 2  # I should discard Kd.
    STATED = 3  # I'll discard Kd.
    CONCLUDED = 4  # So I'll discard Kd.
    ANNOUNCED = 5  # The best move is to discard Kd.
    LABELLED = 6  # Move: discard Kd
    FINAL = 7  # Final answer: discard Kd


class Move(NamedTuple):
    """A move as it was named, legal or not. A knock may lack its card."""

    verb: str
    card: str | None = None

    def __str__(self) -> str:
        return f"{self.verb} {self.card}" if self.card else self.verb


class Position(NamedTuple):
    """What a view says, read once for the whole reply."""

    phase: str
    hand: tuple[str, ...]
    upcard: str | None
    legal: list[str]
    knocks: list[str]
    """The cards that the mover may knock with."""
    gins: list[str]
    """Those of them that leave no deadwood."""

    @staticmethod
    def of(view: View) -> "Position":
        legal = view.legal_moves()
        knocks = [move.removeprefix("knock ") for move in legal if move.startswith("knock")]
        gins = [card for card in knocks if deadwood([kept for kept in view.hand if kept != card]) == 0]
        return Position(view.phase, view.hand, view.upcard, legal, knocks, gins)


def proposals_in(sentence: str, position: Position) -> Iterator[tuple[Weight, Move]]:
    """The moves that a sentence proposes. A question or a condition proposes none."""
    if sentence.endswith("?") or phrases.CONDITION.search(sentence):
        return
    cards = set(phrases.CARD.findall(sentence))
    only_card = cards.pop().capitalize() if len(cards) == 1 else None
    previous, previous_end = None, 0
    for named in phrases.MOVE.finditer(sentence):
        if named.lastgroup == "bare_gin" and named.start() and not position.gins:
            continue  # With deadwood left, "I'll go for gin" is a plan not to knock.
        before = sentence[max(0, named.start() - NEARBY) : named.start()]
        after = sentence[named.end() : named.end() + NEARBY]
        weight = _weight(named, before, after)
        if previous is not None and phrases.JOINER.fullmatch(sentence, previous_end, named.start()):
            weight = _joined_weight(named, after, previous, weight)
        if weight or not _is_bare(named):
            previous, previous_end = weight, named.end()
        if weight:
            move = _meaning(named, only_card, position)
            yield weight, Move(UNCLEAR) if _has_rival(move, after) else move


def _is_bare(named: re.Match[str]) -> bool:
    return str(named.lastgroup).startswith("bare")


def _is_gerund(named: re.Match[str]) -> bool:
    return named[0].split()[0].rstrip(",:").endswith("ing")


def _past_aside(named: re.Match[str], after: str) -> str:
    """What is said of a move that is a sentence's subject, if an aside comes between them."""
    if not (_is_bare(named) or _is_gerund(named)):
        return ""
    _, comma, card = named[0].partition(",")  # The name "taking the upcard, Jh" holds a part of the aside.
    rest = comma + card + after
    aside = phrases.ASIDE.match(rest)
    return rest[aside.end() :] if aside else ""


def _weight(named: re.Match[str], before: str, after: str) -> Weight:
    """How firmly the words around a move propose it."""
    if phrases.POSTPONED.match(after):
        return Weight.NONE
    clause = phrases.CLAUSE_BREAK.split(before)[-1]
    ends = phrases.NOTHING_MORE.match(after) or phrases.ALTERNATIVE.match(after)
    if not phrases.DENIAL.search(clause):
        firm = phrases.FIRM.search(before)
        if firm and (ends or not _is_bare(named)):
            return Weight.STATED
        if phrases.SOFT.search(before) and (ends or not _is_bare(named)):
            return Weight.PREFERRED
    if not phrases.CLAUSE_START.search(before) and not phrases.OPINION.search(before):
        continues = phrases.CONTINUATION.search(before) and not phrases.HEDGE.search(before)
        return Weight.STATED if continues and not _is_bare(named) else Weight.NONE
    if (predicate := _past_aside(named, after)) and not phrases.PRAISE.match(predicate):
        return Weight.NONE
    if phrases.PRAISE.match(after):
        return Weight.PREFERRED
    if phrases.COMMENT.match(after) or phrases.REJECTION.match(after) or phrases.HEADING.search(before):
        return Weight.NONE
    if _is_bare(named):
        is_card = named.lastgroup == "bare_card"
        stands_alone = not before and phrases.ONLY_A_REASON.match(after) if is_card else ends
        return Weight.STATED if stands_alone and not phrases.LISTING.search(before) else Weight.NONE
    if _is_gerund(named) and not ends:
        return Weight.NONE
    return Weight.LISTED if after.startswith(":") else Weight.STATED


def _joined_weight(named: re.Match[str], after: str, previous: Weight, own: Weight) -> Weight:
    """In "I could discard Kd and knock", the second move is proposed as firmly as the first."""
    if phrases.POSTPONED.match(after) or phrases.COMMENT.match(after) or named.lastgroup == "bare_card":
        return Weight.NONE
    return previous if own or not _is_bare(named) else Weight.NONE


def _has_rival(move: Move, after: str) -> bool:
    """Whether the move goes on as in "discard Kd or Qs"."""
    another = phrases.ANOTHER_CARD.match(after)
    return bool(phrases.ALTERNATIVE.match(after) or (another and move.card and another[1] != move.card.lower()))


def _meaning(named: re.Match[str], only_card: str | None, position: Position) -> Move:
    """The move that some words name. "It" is the sentence's only card, if it has just one."""
    kind, words = str(named.lastgroup).removeprefix("bare_"), named[0]
    card: str | None = None
    if written := phrases.CARD.search(words):
        card = written[1].capitalize()
    elif rank := phrases.RANK_ALONE.search(words):
        cards = position.hand if position.phase == "discard" else [position.upcard or UNCLEAR]
        letter = (RANK_WORDS | {"10": "t"}).get(rank[1], rank[1]).upper()
        fitting = [each for each in cards if each[0] == letter]
        card = fitting[0] if len(fitting) == 1 else UNCLEAR
    elif words.endswith(" it"):
        card = only_card or (None if kind in ("take", "decline") else UNCLEAR)

    if kind in ("stock", "decline", "big_gin"):
        return Move({"decline": "pass", "big_gin": "big gin"}.get(kind, kind))
    if card == UNCLEAR:
        return Move(UNCLEAR)
    if kind in ("upcard", "take"):
        is_upcard = card in (None, position.upcard) and not phrases.FROM_STOCK.search(words)
        return Move("upcard") if is_upcard or position.phase == "discard" else Move(UNCLEAR)
    if kind in ("knock", "gin") or (named["for_gin"] and card in position.gins):
        return Move("knock", card)
    if kind == "card" and (position.phase != "discard" or card in position.knocks):
        return Move(UNCLEAR)
    return Move("discard", card)
