"""Finding the move that a free-form reply settles on.

A reply may name many moves. Each one that it proposes gets a `Weight` from the words around it, and those that it
only discusses or rejects get none. The weightiest proposals are the answer, provided that they agree.
"""

import enum
import re
from collections.abc import Iterator
from typing import NamedTuple

from gin_env.checks import brief
from gin_env.game import reply_phrases as phrases
from gin_env.game.reply_markup import RANK_WORDS, plain_sentences
from gin_env.game.view import View, kernel_input
from gin_env.moves import IllegalMove, parse_move

MAX_REPLY = 200_000
"""The most characters in a reply."""

_NEARBY = 120
"""The characters on each side of a move that bear on it. The limit keeps the time linear in an endless sentence."""
_SHORT_ANSWER = 4
"""After a label such as "Move:", this many words or fewer are the answer, even if they name no move."""
_RECENT = 20
"""How many earlier proposals a later doubt bears on. This limit, too, keeps the time linear."""
_UNCLEAR = "unclear"
_VERBS = {"offer": ("upcard", "pass"), "draw": ("upcard", "stock"), "discard": ("discard", "knock", "big gin")}


class Weight(enum.IntEnum):
    """How firmly a reply proposes a move."""

    NONE = 0  # I could discard Kd.
    LISTED = 1  # - discard Kd
    PREFERRED = 2  # I should discard Kd.
    STATED = 3  # I'll discard Kd.
    CONCLUDED = 4  # So I'll discard Kd.
    LABELLED = 5  # Move: discard Kd
    FINAL = 6  # Final answer: discard Kd


class _Move(NamedTuple):
    """A move as it was named, legal or not. A knock may lack its card."""

    verb: str
    card: str | None = None

    def __str__(self) -> str:
        return f"{self.verb} {self.card}" if self.card else self.verb


def find_move(reply: str, view: View) -> int | None:
    """The legal action that a free-form reply settles on, or None if that is unclear or illegal.

    docs/language_models.md lists the forms that are read. A reply of more than 200,000 characters gives None.
    """
    try:
        return read_move(reply, view)
    except IllegalMove:
        return None


def read_move(reply: str, view: View) -> int:
    """As `find_move`, but in place of None it raises `IllegalMove`, with a reason that a model can be told."""
    if not isinstance(reply, str):
        raise TypeError(f"a reply is a text, not {brief(reply)}")
    kernel_input(view)
    if len(reply) > MAX_REPLY:
        raise IllegalMove(f"the reply has more than {MAX_REPLY:,} characters")
    proposals = _proposals(_without_options(plain_sentences(reply)), view)
    if not proposals:
        raise IllegalMove("the reply does not choose a move")
    firmest = max(weight for weight, _ in proposals)
    moves = {move for weight, move in proposals if weight == firmest}
    if firmest == Weight.CONCLUDED and (Weight.STATED, _Move("knock")) in proposals:
        moves.add(_Move("knock"))  # "I knock. Discard Kd."
    move = _agreed(moves, view)
    if str(move) not in view.legal_moves():
        raise IllegalMove(f'"{move}" is not a legal move now')
    return parse_move(str(move))


def _agreed(moves: set[_Move], view: View) -> _Move:
    """The one move that these proposals come to."""
    # In "take the upcard and discard Kd", one of the two belongs to the other half of the turn.
    timely = {move for move in moves if move.verb in (*_VERBS.get(view.phase, ()), _UNCLEAR)}
    moves = timely or moves
    if _Move("knock") in moves:
        knocks = {_Move("knock", move.card) if move.verb == "discard" else move for move in moves - {_Move("knock")}}
        moves = knocks or {_Move(*text.split()) for text in view.legal_moves() if text.startswith("knock")} or moves
    if len(moves) > 1 or _Move(_UNCLEAR) in moves:
        raise IllegalMove("the reply does not settle on one move")
    return moves.pop()


def _without_options(sentences: list[str]) -> list[str]:
    """Leave out the moves listed under a heading such as "Legal moves:". A list that was cut off may have just one."""
    kept: list[str] = []
    listing = bulleted = False
    for sentence in sentences:
        item = phrases.LIST_ITEM.match(sentence)
        if listing and phrases.MOVE.match(sentence, item.end() if item else 0) and (item or not bulleted):
            bulleted = bool(item)
            continue
        listing = sentence.endswith(":") and bool(phrases.HEADING.search(f"{sentence[-_NEARBY:]} "))
        bulleted = False
        kept.append(sentence)
    return kept


def _proposals(sentences: list[str], view: View) -> list[tuple[Weight, _Move]]:
    """The moves proposed since the reply last changed its mind."""
    position = _Position(view.phase, view.hand, view.upcard, view.legal_moves())
    proposals: list[tuple[Weight, _Move]] = []
    labelled = Weight.NONE
    for number, sentence in enumerate(sentences):
        if item := phrases.LIST_ITEM.match(sentence):
            sentence = sentence[item.end() :]
        if retraction := phrases.RETRACTION.match(sentence):
            proposals.clear()
            sentence = sentence[retraction.end() :]
        start = 0
        while start < _NEARBY and (label := phrases.LABEL.match(sentence, start)):
            labelled = max(labelled, Weight.FINAL if label["final"] else Weight.LABELLED)
            start = label.end()
        sentence = sentence[start:]
        if not sentence:
            continue  # The answer is on the next line.

        found = list(_proposals_in(sentence, position))
        if start or (labelled and not item):
            if not found and len(sentence.split()) <= _SHORT_ANSWER and not sentence.endswith(":"):
                found = [(labelled, _Move(_UNCLEAR))]
            found = [(labelled, move) for _, move in found]
        elif item:
            found = [(Weight.LISTED if phrases.MOVE.match(sentence) else weight, move) for weight, move in found]
        else:
            doubts = proposals and _casts_doubt(sentence, found, position)
            if phrases.CONCLUSION.match(sentence) or _is_closing_answer(sentences, number):
                found = [(Weight.CONCLUDED, move) for _, move in found]
            if doubts:
                firmest = max(weight for weight, _ in proposals[-_RECENT:])
                found = [(max(weight, firmest), move) for weight, move in found] or [(firmest, _Move(_UNCLEAR))]
        proposals += found
        labelled = Weight.NONE
    return proposals


def _casts_doubt(sentence: str, found: list[tuple[Weight, _Move]], position: "_Position") -> bool:
    """Whether a sentence that follows an answer weighs as much as it: "But the upcard is better", or "I knock"."""
    if phrases.AFTERTHOUGHT.match(sentence):
        return bool(phrases.MOVE.search(sentence))
    if (Weight.STATED, _Move("knock")) in found:
        return any(move.startswith("knock") for move in position.legal)
    return bool(found and phrases.CONTRAST.match(sentence))


def _is_closing_answer(sentences: list[str], number: int) -> bool:
    """Whether the reply ends here with a move and nothing else, which is not the last of a list of moves."""
    if number != len(sentences) - 1 or not phrases.MOVE.fullmatch(sentences[number].rstrip(".!")):
        return False
    return number > 0 and not phrases.MOVE.match(sentences[number - 1])


class _Position(NamedTuple):
    """What a view says, read once for the whole reply."""

    phase: str
    hand: tuple[str, ...]
    upcard: str | None
    legal: list[str]


def _proposals_in(sentence: str, position: _Position) -> Iterator[tuple[Weight, _Move]]:
    if sentence.endswith("?") or phrases.CONDITION.search(sentence):
        return
    cards = set(phrases.CARD.findall(sentence))
    only_card = cards.pop().capitalize() if len(cards) == 1 else None
    previous, previous_end = None, 0
    for named in phrases.MOVE.finditer(sentence):
        before = sentence[max(0, named.start() - _NEARBY) : named.start()]
        after = sentence[named.end() : named.end() + _NEARBY]
        weight = _weight(named, before, after)
        if previous is not None and phrases.JOINER.fullmatch(sentence, previous_end, named.start()):
            weight = _joined_weight(named, after, previous, weight)
        if weight or not _is_bare(named):
            previous, previous_end = weight, named.end()
        if weight:
            move = _meaning(named, only_card, position)
            yield weight, _Move(_UNCLEAR) if _has_rival(move, after) else move


def _is_bare(named: re.Match[str]) -> bool:
    return str(named.lastgroup).startswith("bare")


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
    if phrases.PRAISE.match(after):
        return Weight.PREFERRED
    if phrases.COMMENT.match(after) or phrases.REJECTION.match(after) or phrases.HEADING.search(before):
        return Weight.NONE
    if _is_bare(named):
        is_card = named.lastgroup == "bare_card"
        stands_alone = not before and phrases.ONLY_A_REASON.match(after) if is_card else ends
        return Weight.STATED if stands_alone and not phrases.LISTING.search(before) else Weight.NONE
    if named[0].split()[0].endswith("ing") and not ends:
        return Weight.NONE
    return Weight.LISTED if after.startswith(":") else Weight.STATED


def _joined_weight(named: re.Match[str], after: str, previous: Weight, own: Weight) -> Weight:
    """In "I could discard Kd and knock", the second move is proposed as firmly as the first."""
    if phrases.POSTPONED.match(after) or phrases.COMMENT.match(after) or named.lastgroup == "bare_card":
        return Weight.NONE
    return previous if own or not _is_bare(named) else Weight.NONE


def _has_rival(move: _Move, after: str) -> bool:
    """Whether the move goes on as in "discard Kd or Qs"."""
    another = phrases.ANOTHER_CARD.match(after)
    return bool(phrases.ALTERNATIVE.match(after) or (another and move.card and another[1] != move.card.lower()))


def _meaning(named: re.Match[str], only_card: str | None, position: _Position) -> _Move:
    """The move that some words name. "It" is the sentence's only card, if it has just one."""
    kind, words = str(named.lastgroup).removeprefix("bare_"), named[0]
    card: str | None = None
    if written := phrases.CARD.search(words):
        card = written[1].capitalize()
    elif rank := phrases.RANK_ALONE.search(words):
        cards = position.hand if position.phase == "discard" else [position.upcard or _UNCLEAR]
        letter = (RANK_WORDS | {"10": "t"}).get(rank[1], rank[1]).upper()
        fitting = [each for each in cards if each[0] == letter]
        card = fitting[0] if len(fitting) == 1 else _UNCLEAR
    elif words.endswith(" it"):
        card = only_card or (None if kind in ("take", "decline") else _UNCLEAR)

    if kind in ("stock", "decline", "big_gin"):
        return _Move({"decline": "pass", "big_gin": "big gin"}.get(kind, kind))
    if card == _UNCLEAR:
        return _Move(_UNCLEAR)
    if kind in ("upcard", "take"):
        is_upcard = card in (None, position.upcard) and not phrases.FROM_STOCK.search(words)
        return _Move("upcard") if is_upcard or position.phase == "discard" else _Move(_UNCLEAR)
    if kind in ("knock", "gin") or words.endswith("for gin"):
        return _Move("knock", card)
    if kind == "card" and (position.phase != "discard" or f"knock {card}" in position.legal):
        return _Move(_UNCLEAR)
    return _Move("discard", card)
