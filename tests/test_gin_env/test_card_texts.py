"""Cards as people type them."""

import pytest

import gin_env
from gin_env.cards import NAMES, parse_cards, parse_deck


@pytest.mark.parametrize(
    "text", ["A♤ 10♡ 2♢ K♧", "A♠10♥2♦K♣", "As10h2dKc", "ASTH, 2dkc", "A♠\ufe0f10♥\ufe0f2♦\ufe0eK♣\ufe0f"]
)
def test_any_suit_signs_and_cards_run_together(text):
    assert [NAMES[card] for card in parse_cards(text)] == ["As", "Th", "2d", "Kc"]


def test_decks_and_moves_take_the_same_spellings():
    assert parse_deck("".join(NAMES)) == list(range(52))
    assert gin_env.parse_move("discard 10♡") == gin_env.parse_move("discard Th")


@pytest.mark.parametrize(
    ("text", "message"),
    [("As2", "unknown card 'As2'"), ("As1s", "unknown card"), ("AsA♤", "repeated card As"), ("As" * 10**6, "repeated")],
    ids=range(4),
)
def test_a_word_that_is_not_all_distinct_cards_is_refused(text, message):
    with pytest.raises(ValueError, match=message):
        parse_cards(text)
