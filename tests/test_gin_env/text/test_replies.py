"""Reading a move out of a free-form reply."""

import random

import pytest

from gin_env import IllegalMove, View, move_text
from gin_env.game.replies import MAX_REPLY, find_move, read_move

HAND = "As 2s 3s 7c 7d 7h 9c Th Qs Kd"
DRAW = View.from_moves("five_deals", HAND, "8c", True)
OFFER = View.from_moves("eaai", HAND, "8c", True)
DISCARD = DRAW.after("stock Ah")
KNOCK = View.from_moves("five_deals", "As 2s 3s 7c 7d 7h 9c Tc Jc Kd", "8c", True, ["stock 2h"])
ONE_KNOCK = View.from_moves("five_deals(knock_limit=5)", "As 2s 3s 7c 7d 7h 9c Tc Jc Kd", "8c", True, ["stock 2h"])
GIN = View.from_moves("five_deals", "As 2s 3s 7c 7d 7h 9c Tc Jc Kd", "8c", True, ["stock 4s"])
BIG_GIN = View.from_moves("standard", "As 2s 3s 7c 7d 7h 9c Tc Jc Qc", "8c", True, ["upcard"])

CASES = {
    (DRAW, "stock"): [
        "stock",
        " STOCK.\r\n",
        "\ufeff**Stock**",
        "draw from the stock",
        "I'll draw a card from the deck.",
        "I\u2019m going to draw from the stockpile",
        "Drawing from the stock.",
        "draw_stock",
        "Move: stock",
        "**Move:** `stock`",
        "### Move\n\nstock",
        "Final Answer:\nstock",
        "[stock]",
        "<answer>stock</answer>",
        "$\\boxed{\\text{stock}}$",
        '{"move": "stock"}',
        "{'move': 'stock'}",
        '{"action": "draw", "source": "stock"}',
        '```json\n{"reasoning": "I\'ll take the upcard? No.", "move": "stock"}\n```',
        "```\nstock\n```\nThe upcard does not help.",
        "<think>I'll take the upcard.</think>stock",
        "Move: stock\n<think>I'll take the upcard.</think>\n",
        "<answer>stock</answer><reasoning>Take the upcard? No.</reasoning>",
        "```xml\n<answer>stock</answer>\n<reasoning>The upcard is poor.</reasoning>\n```",
        "<response><move>stock</move><reasoning>The upcard is poor.</reasoning></response>",
        "Move: stock<think>Good.</think>.<|im_end|>",
        "Move: upcard<think>No.</think>I draw from the stock.<thought>Good.</thought>",
        "I'll take the upcard.</think>\n\nI draw from the stock.",
        "The upcard 8c doesn't help me, so I'll draw from the stock.",
        "I could take the upcard, but it fits nothing. I will draw from the stock.",
        "I won't take the upcard and will draw from the stock.",
        "I'll skip the upcard and draw from the stock",
        "I'll pass on the upcard and draw from the stock.",
        "Rather than take the upcard, I draw from the stock.",
        "I'll take the upcard. Wait, no. I'll draw from the stock.",
        "I'll take the upcard - no wait, stock.",
        "Options:\n1. stock\n2. upcard\n\nI choose stock.",
        "- Take the upcard: bad, it shows my hand\n- Draw from the stock: keeps it hidden",
        "Should I take the upcard? No, draw from the stock.",
        "I should take the upcard, I first thought. It is a poor card.\n\nstock",
        "The best move is to draw from the stock.",
        "Drawing from the stock is the best option.",
        "Stock it is!",
        "I'll go with the stock because 8c is useless.",
        "Upcard: 8c\nStock: 31 cards\nMove: stock",
        "Move: stock (the upcard is no use)",
        "Ah, the upcard is useless. Stock.",
        "Answer: upcard\nFinal answer: stock",
        "Move → stock",
        "Move: stock. Wait for a better card.",
        "Legal moves:\n- stock\n- upcard\n\nstock",
        "Move: stock\nBut the upcard was tempting.",
        "Move: stock ✅",
        "The choice is clear.\n\n**Move: stock** (best)",
        "Move: upcard\n\nLet me double check.\n\n**Move:** `stock`",
        "Move: stock\nA beginner might take the 8c. That is wrong, as it makes no meld.",
        "Move: stock\n\nMove: discard Kd",
        "The upcard, 8c, unfortunately, does not help. I should draw from the stock.",
        "The choice is clear.\nMove: stock",
        "The choice is clear.\nMove: stock\nThe upcard does not help.",
        "Decision: Don't take the upcard.\nMove: stock",
        "The best move is to take the upcard.\nYet it fits nothing.\n**Move:**\nstock",
        "The upcard, 8c, is useless. I should draw from the stock.",
        "Taking the upcard, 8c, doesn't help. I should draw from the stock.",
        "The stock, on the other hand, is the best choice.",
        "Stock, keeps my hand hidden.",
    ],
    (DRAW, "upcard"): [
        "upcard",
        "Take the upcard",
        "I'll take the 8 of clubs.",
        "pick up the 8♣",
        "I draw from the discard pile.",
        "Take the top card of the discard pile",
        "I take the face-up card, then discard Kd.",
        "Move: upcard (8c)",
        "The 8c makes a run, so I'll take it.",
        "I don't want to draw from the stock. I'll take the upcard.",
        "I think I should take the upcard.",
    ],
    (DRAW, None): [
        "<think>Hmm.<reasoning>Maybe.</reasoning> I take the upcard. <reasoning>Or not.</reasoning>",
        '{"take_upcard": false}',
        "",
        "draw",
        "pass",
        "104",
        "stock or upcard",
        "stock/upcard",
        "stock, upcard",
        "stock\nupcard",
        "Legal moves: stock, upcard",
        "Move: stock\nMove: upcard",
        '{"move": "stock"} {"move": "upcard"}',
        "The upcard is 8c.",
        "Upcard: 8c",
        "The stock has 31 cards.",
        "Don't take the upcard.",
        "I will not draw from the stock.",
        "I don't think I should take the upcard.",
        "Should I draw from the stock?",
        "I might take the upcard.",
        "Maybe take the upcard",
        "If I draw from the stock, I may get a seven.",
        "The opponent will take the upcard.",
        "It would be a mistake to take the upcard.",
        "Taking the upcard is risky.",
        "I take the 9d.",
        "Move: upcard 9d",
        "<think>I'll draw from the stock",
        "<think>Move: stock</think>",
        "Move: stock</think>",
        "Move: stock<reasoning>It helps.</reasoning></think>",
        "I'll take the upcard.\nMove: discard Kd",
        "I'll take the upcard.\nFinal answer: fold",
        "Move: stock\nWait, that is wrong.",
        "I'm out of stock ideas",
        "Move: stock\nHmm, but taking the upcard is better.",
        "Move: stock\nHowever, I'll take the upcard instead.",
        "Legal moves:\n- stock",
        "Legal moves:\nstock",
        "The upcard - 8c - is useless.",
        "The upcard (a club) really doesn't help.",
        "Move: stock\n\nor\n\nMove: upcard",
        "Move: stock\n\nAlternative:\n\nMove: upcard",
        "Move: upcard (if it helps, otherwise stock)",
        "Let me see. It is hard. <think>The 8c is no use.\n\nMove: stock",
    ],
    (OFFER, "pass"): ["pass", "I pass.", "I'll pass on the upcard.", "I decline the 8c", "No thanks, pass"],
    (OFFER, None): ["stock", "I draw from the stock.", "I can't pass this up"],
    (DISCARD, "discard Kd"): [
        "My next move will be to discard Kd.",
        "I discard Kd now. My next move will be to discard Qs.",
        '{"type": "tool_use", "name": "play", "input": {"move": "discard Kd"}}',
        '{"move": null, "final": {"move": "discard Kd"}}',
        'Melds: {As 2s 3s}. {"options": [{"move": "discard Qs"}, {"move": "discard 9c"}], "move": "discard Kd"}',
        '{"move": {"action": "discard", "card": "Kd"}}',
        "discard Kd",
        "DISCARD KD",
        "Kd",
        "K♦",
        "K♦\ufe0f",
        "King of Diamonds",
        "the king of diamonds.",
        "Discard: ♦K",
        "discard(Kd)",
        "discard the king",
        "I'll throw away my K of diamonds.",
        "Move: Kd",
        '{"action": "discard", "card": "K\\u2666"}',
        '{"move": {"type": "discard", "card": "Kd"}}',
        '{"discard": "Kd"}',
        "I drew Ah from the stock. Now I discard Kd.",
        "I draw from the stock and discard Kd",
        "I'll keep Qs and discard Kd.",
        "I discard Kd, not Qs.",
        "Discard Kd instead of Qs",
        "Instead of discarding Qs, I'll discard Kd.",
        "Kd is useless, so I'll discard it.",
        "I'll discard Kd as it is my highest card.",
        "I'll discard Kd to get closer to a knock.",
        "I'll discard Kd and knock later.",
        "I'll discard Kd so that I can knock soon.",
        "I can't knock yet. Discard Kd.",
        "I want to discard as many points as I can: discard Kd",
        "Discarding Qs would be fine too.\nI recommend discarding Kd.",
        "The best card to discard is the King of Diamonds.",
        "Kd is the best discard.",
        "The opponent's last move: discard Qs\nMy move: discard Kd",
        "1. Discard Qs: leaves 40\n2. Discard Kd: leaves 40\n\nTherefore, discard Kd.",
        "I discard the King of Diamonds (Kd).",
        "Move: discard Kd\n\nNext turn I'll discard Qs.",
        "I'll discard Kd. Next turn I'll discard Qs.",
        "### Conclusion\nKd is useless.\n\nMove: discard Kd",
        "The choice is between Kd and Qs.\nMove: discard Kd",
        "Move: discard Qs\nLet me reconsider.\nMove: discard Kd",
        "Final answer: discard Qs\nHmm, that is wrong.\nMove: discard Kd",
        "Final answer: discard Qs\nThat was wrong.\n\nMove: discard Kd",
        "I'll discard Qs. That's a mistake, I meant Kd.",
        "Move: discard Qs\nSorry for the confusion, I'll discard Kd.",
        "Move: discard Kd\n\nThis drops 10 points. My next move is to discard Qs.",
        "Final answer: discard Kd\n\nRunner-up:\n```\ndiscard Qs\n```",
        "Move: discard Kd (useless)",
    ],
    (DISCARD, "discard Th"): ["discard 10h", "discard 10♥", "Discard the ten of hearts", "discard th"],
    (DISCARD, "discard As"): ["discard as", "Discard As because it is low", "As"],
    (DISCARD, None): [
        "discard",
        "discard Ks",
        "discard 11h",
        "discard the seven",
        "discard the king of cups",
        "discard Kd or Qs",
        "discard Kd and Qs",
        "discard Kd, discard Qs",
        "I discard Kd. I discard Qs.",
        "I discard the King of Diamonds (Qs).",
        "I discard as needed",
        "knock Kd",
        "knock",
        "Discard Kd and knock.",
        "Keep Kd.",
        "Never discard Kd.",
        "Discarding Kd would be a mistake.",
        "Discard Kd is illegal",
        "Kd is the best to keep.",
        "My highest card: Kd",
        f"Your hand: {HAND}",
        "I could discard Kd.\nMove: discard Ks",
        "Legal moves:\n- discard As",
        "Discard the Qs... or maybe the Kd.",
        "I'll discard Qs. Hmm, Kd is better.",
        "Move: discard Kd\nMove: discard Qs",
    ],
    (KNOCK, "knock Kd"): [
        "Move: discard Kd. Knock.",
        "discard Kd (and knock)",
        "I discard Kd and declare a knock.",
        "Discard: Kd\nKnock: yes",
        '{"knock": true, "discard": "Kd"}',
        '{"move": "discard Kd", "knock": "true"}',
        "knock Kd",
        "I knock with the King of Diamonds!",
        "Knock, discarding K♦",
        "I'll knock by discarding Kd",
        "Discard Kd and knock.",
        "I'll discard Kd to knock.",
        "I knock. Discard Kd.",
        "Knocking (2 deadwood) is best. Discard Kd.",
        "The best move is to knock.\nMove: discard Kd",
        "The best move is to discard Kd.\nMove: knock Kd",
        "Discard Kd, leaving 2 deadwood, and knock.",
        "The best play is to discard Kd.\nThat leaves 2 points so I can knock.\nMove: knock Kd",
        "Move: discard Kd (knock)",
        "Move: discard Kd & knock",
        "Move: discard Kd\nI knock.",
        '{"action": "discard", "card": "Kd", "knock": true}',
    ],
    (KNOCK, "discard Kd"): [
        "Discard: Kd\nKnock: no",
        '{"discard": "Kd", "knock": false}',
        "Is it too early to knock? Yes. Discard Kd.",
        "Can knock: yes\nShould knock: no\nDiscard Kd",
        "Final answer: discard Kd\nNext move will be knock.",
        "I discard Kd. My next move will be to knock.",
        '{"move": "discard Kd", "knock": "false"}',
        "discard Kd",
        "I could knock with Kd, but I'll discard Kd and play for gin.",
        "I'll discard Kd without knocking.",
        "Discard Kd, don't knock.",
        "Move: discard Kd\nI'll knock once I have gin.",
        "Move: discard Kd\nKnocking, in my view, is too risky.",
        "Move: discard Kd\nGin, at 25 points, is worth waiting for.",
        "Knocking (2 deadwood) risks an undercut. Discard Kd.",
        "I won't knock. I discard Kd for gin chances.",
        "I'll go for gin. Discard Kd.",
        "I'll knock after improving my hand. Discard Kd.",
        "I will knock only with gin. Discard Kd.",
        "Discard Kd and knock the following turn.",
        "Discard Kd, and knock after my next draw.",
        "Decision: go for gin.\nMove: discard Kd",
        "Action: knock is possible but I prefer gin.\nMove: discard Kd",
        "Move: discard Kd\n\nI'm playing for 0 deadwood (gin).",
        "Discard Kd, leaving both gin and knock open.",
        "I'll discard Kd, leaving 2 deadwood, and gin within reach.",
    ],
    (GIN, "knock Kd"): [
        "Move: discard Kd - gin!",
        "Move: discard Kd (gin)",
        "I discard Kd for gin.",
        "I'll go for gin. Discard Kd.",
    ],
    (KNOCK, None): ["Kd", "knock", "discard Kd\nknock Kd", "knock Kd or discard Kd", "I could discard Kd and knock"],
    (ONE_KNOCK, "knock Kd"): ["knock", "I knock!"],
    (ONE_KNOCK, None): ["gin rummy is fun", "Knock limit: 5", "I can knock", "Knock vs. continue", "I'll go for gin."],
    (BIG_GIN, "big gin"): ["big gin", "Big Gin!", "I declare big gin.", '{"move": "big_gin"}'],
}


@pytest.mark.parametrize(("view", "move"), CASES, ids=lambda value: getattr(value, "phase", str(value)))
def test_a_reply_gives_the_move_that_it_settles_on_and_nothing_else(view, move):
    found = {reply: find_move(reply, view) for reply in CASES[view, move]}
    read = {reply: None if action is None else move_text(action) for reply, action in found.items()}
    assert {reply: text for reply, text in read.items() if text != move} == {}


@pytest.mark.parametrize("view", [DRAW, OFFER, DISCARD, KNOCK, BIG_GIN], ids=lambda view: view.phase)
def test_every_legal_move_reads_as_itself(view):
    for move in view.legal_moves():
        for form in ("{}", "Move: {}", "I choose {}.", '{{"move": "{}"}}', "```\n{}\n```"):
            assert move_text(find_move(form.format(move), view)) == move


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ("hello", "does not choose a move"),
        ("discard Kd or Qs", "does not settle on one move"),
        ("discard Ks", '"discard Ks" is not a legal move now'),
        ("discard Kd".ljust(MAX_REPLY + 1), "more than 200,000 characters"),
    ],
    ids=range(4),
)
def test_a_refusal_has_a_reason(reply, reason):
    with pytest.raises(IllegalMove, match=reason):
        read_move(reply, DISCARD)


@pytest.mark.parametrize(
    "reply",
    [
        "You 0, opponent 0.\nDeals won: you 0, opponent 0.\nKnock limit: 10.\n\n",
        'You are the first player to draw.\n\nLegal moves: stock, upcard.\nEnd your reply with "Move:" and exactly one',
        "You are the first player to draw a card from the stock and discard it.\n\nYou drew 8c from the stock",
        'You 0, opponent 0.\n\nMove: 5c.\n\nLegal moves: stock, upcard.\nEnd your reply with "',
        "You have drawn, and it is your turn to discard.\n\nLegal moves:\n- As: 2s 3h 5c 6",
    ],
)
def test_a_small_model_that_echoes_its_prompt_names_no_move(reply):
    """These begin replies of SmolLM2-135M-Instruct."""
    assert find_move(reply, DRAW) is find_move(reply, DISCARD) is None


def test_a_reply_must_be_a_text():
    with pytest.raises(TypeError, match="a reply is a text"):
        find_move(None, DRAW)


def test_scrambled_replies_give_a_legal_move_or_none():
    rng = random.Random(0)
    pieces = [word for replies in CASES.values() for reply in replies for word in reply.split(" ")]
    pieces += ["\ud800", "\0", "\u017f", "\u212a\u017f", "k\u0131ng of clubs", "s\u0130x of clubs", "@zz", "\n"]
    for _ in range(1000):
        view = rng.choice([DRAW, OFFER, DISCARD, KNOCK])
        action = find_move(" ".join(rng.choices(pieces, k=rng.randint(1, 8))), view)
        assert action is None or view.action_mask()[action]
