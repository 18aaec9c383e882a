"""A position in plain English."""

import random
import re

import pytest

from gin_env import PRESETS, Deal, Match, View, as_rules
from gin_env.cards import NAMES
from gin_env.game.how_to_play import how_to_play
from gin_env.text import Prompts


def test_a_description_in_full():
    moves = ["pass", "upcard", "discard 4h", "stock Ah", "discard Kd", "stock", "discard 9d", "upcard"]
    view = View.from_moves("oklahoma", "As 2s 3s 7c 7d 7h 9c Th Qs Kd", "8s", True, moves, (12, 30), (1, 2), 3)
    assert view.describe().split("\n")[2:] == [
        "This is deal 4 of a match to 150 points.",
        "Score: you 12, opponent 30.",
        "Deals won: you 1, opponent 2.",
        "Knock limit: 8.",
        "This deal's points are doubled.",
        "",
        "First to move in this deal: you.",
        "First upcard: 8s.",
        "Turns so far:",
        "- You passed.",
        "- The opponent took the upcard 8s and discarded 4h.",
        "- You drew Ah from the stock and discarded Kd.",
        "- The opponent drew a card from the stock and discarded 9d.",
        "- You took the upcard 9d.",
        "",
        "Stock: 29 cards.",
        "Discard pile, from the bottom: 4h Kd.",
        "Upcard: Kd.",
        "Known cards in the opponent's hand: 8s.",
        "Your hand: As Ah 2s 3s 7c 7d 7h 9c 9d Th Qs.",
        "Your melds: As 2s 3s, 7c 7d 7h.",
        "Your deadwood: Ah 9c 9d Th Qs (39 points).",
        "",
        "You have drawn, and it is your turn to discard.",
        "Legal moves: " + ", ".join(f"discard {card}" for card in view.hand if card != "9d") + ".",
        'End your reply with "Move:" and exactly one of the legal moves.',
    ]


@pytest.mark.parametrize("rules", PRESETS)
def test_no_prompt_changes_when_the_hidden_cards_are_reshuffled(rules):
    rng, deal, reshuffled = random.Random(0), Deal(rules, seed=0), 0
    while deal.result is None and len(deal.moves) < 40:
        for seat in (0, 1):
            view = deal.view(seat)
            text = view.describe(rules=True)
            other = view.sample_deal(rng.randrange(10**6))
            assert other.view(seat).describe(rules=True) == text
            reshuffled += other.view(1 - seat).hand != deal.view(1 - seat).hand
            named = set(re.findall(r"\w+", text)).intersection(NAMES)
            assert named == {*view.hand, *view.pile, *view.opponent_known}
        deal.play(rng.choice(deal.legal_moves()))
    assert reshuffled > 2


def test_the_longest_deal_fits_the_space():
    match = Match("standard(gin_bonus=10000, spades_double=true)", seed=0)
    while len(match.moves) < 199:
        match.play("upcard" if "upcard" in match.legal_moves() else match.legal_moves()[0])
    assert match.view(match.to_move).describe(rules=True) in Prompts()


def test_the_rules_name_nothing_that_cannot_happen():
    only_gin, usual = (dict(how_to_play(as_rules(f"eaai(knock_limit={limit}, target=1)"))) for limit in (0, 10))
    assert "undercuts" in usual["Knock"] and "undercuts" not in only_gin["Knock"]
    assert "reaches 1 point," in usual["The match"]


def test_the_rules_come_only_when_asked_for_and_follow_the_size():
    view = Deal("tiny(ranks=7, suits=2, wall=1, big_gin_bonus=9)", seed=0).view(0)
    for _, text in how_to_play(view.rules):
        assert text in view.describe(rules=True) and text not in view.describe()
    small, full = view.describe(rules=True), str(how_to_play(as_rules("standard")))
    for phrase in (
        "dealt 3 cards",
        "ace to seven in spades and clubs",
        "1 card in the stock",
        "4 turns",
        "all 4 cards",
    ):
        assert phrase in small and phrase not in full
    for phrase in ("sets (three or four", "kings 10", "dealt 10 cards", "2 cards in the stock", "all 11 cards"):
        assert phrase in full and phrase not in small
