"""Finding the move that a free-form reply settles on.

A reply may name many moves. Each one that it proposes gets a `Weight` from the words around it, and those that it
only discusses or rejects get none. The weightiest proposals are the answer, provided that they agree.
"""

import re

from gin_env.checks import brief
from gin_env.game import reply_phrases as phrases
from gin_env.game.reply_markup import plain_sentences
from gin_env.game.reply_sentence import NEARBY, UNCLEAR, Move, Position, Weight, proposals_in
from gin_env.game.view import View, kernel_input
from gin_env.moves import IllegalMove, parse_move

MAX_REPLY = 200_000
"""The most characters in a reply."""

_SHORT_ANSWER = 4
"""After a label such as "Move:", this many words or fewer are the answer, even if they name no move."""
_RECENT = 20
"""How many earlier proposals a later doubt bears on. This limit, too, keeps the time linear."""
_KNOCK_JOINS = {Weight.CONCLUDED: Weight.STATED, Weight.LABELLED: Weight.ANNOUNCED}
"""A discard of the first weight becomes a knock beside a knock of the second, as in "I knock. Discard Kd"."""
_VERBS = {"offer": ("upcard", "pass"), "draw": ("upcard", "stock"), "discard": ("discard", "knock", "big gin")}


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
    position = Position.of(view)
    sentences = plain_sentences(reply)
    deciding = sentences[-1:] if _ends_as_asked(reply, sentences, position) else _without_options(sentences)
    proposals = _proposals(deciding, position)
    if not proposals:
        raise IllegalMove("the reply does not choose a move")
    firmest = max(weight for weight, _ in proposals)
    moves = {move for weight, move in proposals if weight == firmest}
    if (_KNOCK_JOINS.get(firmest), Move("knock")) in proposals:
        moves.add(Move("knock"))
    move = _agreed(moves, position)
    if str(move) not in position.legal:
        raise IllegalMove(f'"{move}" is not a legal move now')
    return parse_move(str(move))


def _ends_as_asked(reply: str, sentences: list[str], position: Position) -> bool:
    """Whether the last paragraph is just "Move:" and a legal move, and is no example or alternative."""
    lines = reply.strip().lower().splitlines()
    follows_blank_line = len(lines) > 2 and not lines[-2].strip()
    if not follows_blank_line or len(sentences) < 2 or phrases.LEADS_ON.search(sentences[-2]):
        return False
    closing = phrases.CLOSING_LINE.fullmatch(lines[-1])
    is_shown = sentences[-1].startswith("move")  # Otherwise it is in a reasoning block that was cut off.
    return closing is not None and is_shown and closing["move"] in map(str.lower, position.legal)


def _agreed(moves: set[Move], position: Position) -> Move:
    """The one move that these proposals come to."""
    # In "take the upcard and discard Kd", one of the two belongs to the other half of the turn.
    timely = {move for move in moves if move.verb in (*_VERBS.get(position.phase, ()), UNCLEAR)}
    moves = timely or moves
    if Move("knock") in moves:
        knocks = {Move("knock", move.card) if move.verb == "discard" else move for move in moves - {Move("knock")}}
        moves = knocks or {Move("knock", card) for card in position.knocks} or moves
    if len(moves) > 1 or Move(UNCLEAR) in moves:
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
        listing = sentence.endswith(":") and bool(phrases.HEADING.search(f"{sentence[-NEARBY:]} "))
        bulleted = False
        kept.append(sentence)
    return kept


def _proposals(sentences: list[str], position: Position) -> list[tuple[Weight, Move]]:
    """The moves proposed since the reply last changed its mind."""
    proposals: list[tuple[Weight, Move]] = []
    labelled = Weight.NONE
    for number, sentence in enumerate(sentences):
        if item := phrases.LIST_ITEM.match(sentence):
            sentence = sentence[item.end() :]
        if retraction := phrases.RETRACTION.match(sentence):
            proposals.clear()
            sentence = sentence[retraction.end() :]
        start = 0
        while start < NEARBY and (label := phrases.LABEL.match(sentence, start)):
            labelled = max(labelled, _weight_of_label(label))
            start = label.end()
        sentence = sentence[start:]
        if not sentence:
            continue  # The answer is on the next line.

        found = list(proposals_in(sentence, position))
        if start or (labelled and not item):
            found = [(labelled, move) for _, move in found]
            if not found and len(sentence.split()) <= _SHORT_ANSWER and not sentence.endswith(":"):
                # "Decision: Keep the sevens" gives way to a "Move:" that does name one.
                found = [(Weight.ANNOUNCED if labelled == Weight.LABELLED else labelled, Move(UNCLEAR))]
        elif item:
            found = [(Weight.LISTED if phrases.MOVE.match(sentence) else weight, move) for weight, move in found]
        else:
            doubts = proposals and _casts_doubt(sentence, found, position)
            if phrases.CONCLUSION.match(sentence) or _is_closing_answer(sentences, number):
                found = [(Weight.CONCLUDED, move) for _, move in found]
            if doubts:
                firmest = max(weight for weight, _ in proposals[-_RECENT:])
                found = [(max(weight, firmest), move) for weight, move in found] or [(firmest, Move(UNCLEAR))]
        proposals += found
        labelled = Weight.NONE
    return proposals


def _weight_of_label(label: re.Match[str]) -> Weight:
    if label["final"]:
        return Weight.FINAL
    return Weight.ANNOUNCED if label["in_prose"] else Weight.LABELLED


def _casts_doubt(sentence: str, found: list[tuple[Weight, Move]], position: Position) -> bool:
    """Whether a sentence that follows an answer weighs as much as it: "But the upcard is better", or "I knock"."""
    if phrases.AFTERTHOUGHT.match(sentence):
        return bool(phrases.MOVE.search(sentence))
    if (Weight.STATED, Move("knock")) in found:
        return bool(position.knocks)
    return bool(found and phrases.CONTRAST.match(sentence))


def _is_closing_answer(sentences: list[str], number: int) -> bool:
    """Whether the reply ends here with a move and nothing else, which is not the last of a list of moves."""
    if number != len(sentences) - 1 or not phrases.MOVE.fullmatch(sentences[number].rstrip(".!")):
        return False
    return number > 0 and not phrases.MOVE.match(sentences[number - 1])
