"""A whole bot, for the protocol in docs/bots.md: gin-rummy evaluate "run:python examples/stdio_bot.py" random"""

import json
import sys


def worth(card: str, hand: str) -> int:
    """Low cards are worth keeping, and so are those with others of their rank, or next to them in their suit."""
    ranks = "-A23456789TJQK-"
    rank, suit = ranks.index(card[0]), card[1]
    return 10 * (hand.count(card[0]) + (ranks[rank - 1] + suit in hand) + (ranks[rank + 1] + suit in hand)) - rank


for message in map(json.loads, sys.stdin):
    if message["type"] == "move":  # No other type needs an answer.
        hand, upcard, legal = " ".join(message["view"]["hand"]), message["view"]["upcard"], message["legal"]
        throws = [move for move in legal if "knock" in move] or [move for move in legal if "discard" in move]
        draw = "upcard" if "upcard" in legal and worth(upcard, hand) > 9 else "pass" if "pass" in legal else "stock"
        print(json.dumps({"move": min(throws, key=lambda move: worth(move[-2:], hand), default=draw)}), flush=True)
