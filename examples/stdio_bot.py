"""A whole bot, for the protocol in docs/bots.md: gin-rummy evaluate "run:python examples/stdio_bot.py" random"""

import json
import sys

RANKS = "A23456789TJQK"


def worth(card: str, hand: list[str]) -> int:
    """Low cards are worth keeping, and so are those with others of their rank, or next to them in their suit."""
    gaps = [(abs(RANKS.index(card[0]) - RANKS.index(other[0])), other[1] == card[1]) for other in hand]
    return 10 * (gaps.count((0, False)) + gaps.count((1, True))) - RANKS.index(card[0])


for message in map(json.loads, sys.stdin):
    if message["type"] == "move":  # No other type needs an answer.
        hand, upcard, legal = message["view"]["hand"], message["view"]["upcard"], message["legal"]
        throws = [move for move in legal if "knock" in move] or [move for move in legal if "discard" in move]
        draw = "upcard" if "upcard" in legal and worth(upcard, hand) > 10 else "pass" if "pass" in legal else "stock"
        print(json.dumps({"move": min(throws, key=lambda move: worth(move[-2:], hand), default=draw)}), flush=True)
