"""A language model's reply as plain sentences, with its reasoning blocks and its markup taken out.

The sentences are in lower case, and each card in them is one word, such as `@kd`. An answer that was given as JSON,
in a tag or in a code fence becomes a sentence that starts with `move:` or `final answer:`.

No pattern here scans the same stretch of text more than a few times, so the time taken is linear in its length.
"""

import itertools
import json
import re
import unicodedata

from gin_env.cards import RANKS

RANK_WORDS = dict(
    zip("ace two three four five six seven eight nine ten jack queen king".split(), RANKS.lower(), strict=True)  # noqa: SIM905
)
_RANKS = RANK_WORDS | {"10": "t", "deuce": "2"}
_SUIT_SYMBOLS = dict(zip("♠♣♦♥♤♧♢♡", "scdh" * 2, strict=True))

_THOUGHT = "(?:think|thinking|thought|reasoning|scratchpad)"
_THOUGHT_STARTS = re.compile(rf"<{_THOUGHT}>|\[think\]|<\|channel\|>analysis", re.IGNORECASE)
_THOUGHT_ENDS = re.compile(rf"</{_THOUGHT}>|\[/think\]|<\|channel\|>final<\|message\|>", re.IGNORECASE)
_TAG = r"```\w*|</?\w+>|<\|\w+\|>"

_JSON_OBJECT = re.compile(r"\{[^{}]*\}")
_JSON_OPENING = re.compile(r'\{\s*"')
_MOVE_KEYS = ("final_answer", "answer", "move", "best_move", "chosen_move", "action", "choice", "decision", "type")
_NAMES_A_MOVE = re.compile("discard|knock|gin|draw|take|stock|upcard|pass", re.IGNORECASE)
_DETAIL_KEYS = ("from", "source", "card")

_PLAIN_CHARACTERS = str.maketrans(
    {"\u2019": "'", "\u2013": " - ", "\u2014": " - ", "_": " ", "@": " "}
    | dict.fromkeys("\ufe0e\ufe0f\ufeff\u200b✅✓✔")
)
_KNOCK_FIELD = r"(?m)(?:^ ?|[,.;] ?)knock ?[:?=] ?(?:{})(?:[,.;]? ?$|, ?(?=\w+:))"
"""An answer that stands alone, such as "Knock: yes". It does not match "Can I knock? Yes"."""
_MARKUP = [
    (re.compile(pattern, re.IGNORECASE), plain)
    for pattern, plain in [
        (r"\\(?:text|textbf|mathrm|mathbf)\{([^{}]*)\}", r"\1"),
        (r"\\(spade|club|diamond|heart)suit", r" \1s"),
        (r"\\boxed\{|<(?:final )?(?:answer|move|action)>", "\nfinal answer: "),
        (r"```(?:\w*\n)?([^`\n]+)\n?```", r"\nmove: \1\n"),
        (_TAG + "|[{}]", "\n"),
        (r"[*`\"\u201c\u201d\u2018#$\\\[\]<>]|(?<!\w)'|'(?!\w)", ""),
        (r"[&+] ?knock|\((?:and )?knock\)", " and knock"),
        (r"[^\S\n]+", " "),
        (_KNOCK_FIELD.format("yes|true"), "\nI knock\n"),
        (_KNOCK_FIELD.format("no|false"), "\n"),
    ]
]
_RANK = "10|[2-9tjqka]"
_SYMBOL = f"[{''.join(_SUIT_SYMBOLS)}]"
_CARD_FORMS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in [
        rf"(?<![\w'])(?P<rank>{'|'.join(_RANKS)}|{_RANK})(?:[ -]of)?[ -](?P<suit>spade|club|diamond|heart)s?\b",
        rf"(?<![\w'])(?P<rank>{'|'.join(_RANKS)}|{_RANK})(?: of)? ?(?P<suit>{_SYMBOL})",
        rf"(?P<suit>{_SYMBOL})(?P<rank>{_RANK})\b",
        # Before another word, "as" in lower case is English.
        rf"(?<![\w'@])(?!(?-i:as) \w)(?P<rank>{_RANK})(?P<suit>[scdh])\b",
    ]
]
_SENTENCE_END = re.compile(r"(?<=[.!?;])(?<!^\d\.) |\n|(?:,| -) (?=no,? wait|actually\b)", re.MULTILINE)


def plain_sentences(reply: str) -> list[str]:
    """What the reply says outside its reasoning blocks, a sentence or a line at a time."""
    text = _without_json(_outside_thoughts(reply))
    text = unicodedata.normalize("NFKC", text.translate(_PLAIN_CHARACTERS))
    text = "\n".join(line.strip() for line in text.splitlines())
    for pattern, plain in _MARKUP:
        text = pattern.sub(plain, text)
    for form in _CARD_FORMS:
        text = form.sub(_card_as_word, text)
    sentences = (sentence.strip() for sentence in _SENTENCE_END.split(text.lower()))
    return [sentence for sentence in sentences if any(map(str.isalnum, sentence))]


def _outside_thoughts(reply: str) -> str:
    """The last text that stands outside the reasoning blocks. The last block may have been cut off."""
    *closed, rest = map(_THOUGHT_STARTS.split, _THOUGHT_ENDS.split(reply))
    outside = [rest[0]]
    if all(len(parts) <= 2 for parts in closed):  # Otherwise a block may lie within another.
        # One with no start was opened by the prompt.
        outside += [parts[0] for parts in itertools.takewhile(lambda parts: len(parts) == 2, reversed(closed))]
    return next((text for text in outside if any(map(str.isalnum, re.sub(_TAG, "", text)))), "")


def _card_as_word(card: re.Match[str]) -> str:
    rank, suit = card["rank"].casefold(), card["suit"].casefold()
    return f"@{_RANKS.get(rank, rank)}{_SUIT_SYMBOLS.get(suit, suit[0])}"


def _without_json(text: str) -> str:
    """The text, with each JSON object that holds a move rewritten as a sentence.

    If the outermost object names a move, those inside it, such as rejected options, are left out. If it only wraps the
    answer, as a tool call does, the innermost ones are read.
    """
    opening = _JSON_OPENING.search(text)
    start = opening.start() if opening else 0
    end = text.rfind("}") + 1
    sentence = _json_as_sentence(text[start:end])
    if sentence and _NAMES_A_MOVE.search(sentence):
        return text[:start] + sentence + text[end:]
    return _JSON_OBJECT.sub(lambda found: _json_as_sentence(found[0]) or found[0], text)


def _json_as_sentence(text: str) -> str | None:
    """The move in an object such as `{"action": "discard", "card": "Kd"}`. Its other values are only comments."""
    try:
        words = _move_in(json.loads(text))
    except (ValueError, RecursionError):
        return None
    return f"\nmove: {words}\n" if words else None


def _move_in(value: object) -> str:
    if not isinstance(value, dict):
        return str(value)
    fields = {key.lower(): each for key, each in value.items()}
    moves = [fields[key] for key in _MOVE_KEYS if key in fields]
    move = _move_in(moves[0]) if moves else ""
    if not move:
        return ""
    details = [str(fields[key]) for key in _DETAIL_KEYS if fields.get(key)]
    knocks = ["and knock"] if str(fields.get("knock")).lower() in ("true", "yes") else []
    return " ".join([move, *details, *knocks])
