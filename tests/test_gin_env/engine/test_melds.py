"""The meld solver, the layoffs and the knocker's arrangement."""

import random

import pytest
import slow_gin
from game_support import dense_deck, knocked

from gin_env import best_melds, deadwood, deadwood_after_layoffs
from gin_env.cards import parse_cards, to_bits, to_names
from gin_env.engine.melds import best_discards, completing, lay_down
from gin_env.game.deadwood import name_melds


def bits(cards):
    return to_bits(parse_cards(cards))


def hands(seed, count, size):
    rng = random.Random(seed)
    return [dense_deck(rng, rng.choice((3, 4, 4, 5, 6, 13)))[:size] for _ in range(count)]


@pytest.mark.parametrize(
    ("hand", "least"),
    [
        ("As 2s 3s 9d 9c 9h Kd Qc 4h 5h", 29),
        ("", 0),
        ("Ah Ts Jd Qc Kh", 41),
        ("Qs Ks Ac", 21),
        ("Ks Ac 2c", 13),
        ("7s 7c 7d 7h 8h 9h", 0),
        ("7s 7c 7h 8h 9h", 14),
        ("As 2s 3s 4s 5s 6s 7s 8s 9s Ts Js", 0),
        ("4s 5s 6s 3c 5c 6c 6d 3h 5h 6h", 10),
    ],
)
def test_deadwood_of_known_hands(hand, least):
    assert deadwood(hand) == least


@pytest.mark.parametrize("size", [7, 10, 11])
def test_the_solver_equals_the_slow_one(size):
    for hand in hands(size, 500, size):
        melds = best_melds(hand)
        melded = [card for meld in melds for card in meld]
        assert all(map(slow_gin.is_meld, melds)) and len(set(melded)) == len(melded) and set(melded) <= set(hand)
        assert deadwood(hand) == slow_gin.deadwood(hand) == slow_gin.total(set(hand) - set(melded)), hand


def test_the_best_discards_equal_trying_each():
    for hand in hands(1, 300, 11):
        left = {card: slow_gin.deadwood(set(hand) - {card}) for card in hand[1:]}
        least, cards = best_discards(bits(hand), bits(hand[1:]))
        assert least == min(left.values())
        assert set(to_names(cards)) == {card for card in left if left[card] == least}, hand


def test_completing_cards_are_those_that_would_sit_in_a_meld():
    for hand in hands(2, 60, 10):
        expected = {c for c in slow_gin.CARDS if any(c in meld for meld in slow_gin.melds_in({*hand, c}))}
        assert set(to_names(completing(bits(hand)))) == expected, hand


def test_layoffs_equal_the_slow_search():
    rng, helped = random.Random(3), 0
    for _ in range(500):
        deck = dense_deck(rng, rng.randint(5, 8))
        melds, defender = rng.choice(slow_gin.arrangements(deck[:10]))[0], deck[10:20]
        least = slow_gin.deadwood_after_layoffs(defender, melds)
        assert deadwood_after_layoffs(defender, melds) == least, (defender, melds)
        helped += least < deadwood(defender)
    assert helped > 100


def test_the_knockers_arrangement_equals_the_slow_choice():
    rng, changed_by_pile = random.Random(4), 0
    for _ in range(500):
        deck, size = dense_deck(rng, rng.choice((3, 3, 4, 5))), rng.choice((10, 11))
        hand, pile = deck[:size], rng.sample(deck[size:], rng.randint(0, 30))
        shown = name_melds(*lay_down(bits(hand), bits(pile)))
        assert shown == slow_gin.shown_melds(hand, pile), (hand, pile)
        changed_by_pile += shown != name_melds(*lay_down(bits(hand), 0))
    assert changed_by_pile > 5


def test_among_equal_arrangements_the_knocker_shows_the_least_extensible():
    square, defender = "2s 3s 4s 2c 3c 4c 2d 3d 4d Ah", "5s 5c Kd Qc Js 9h 8d 7c Td 9s"
    result = knocked("standard", square, defender).result
    assert result.melds[0] == (("2s", "2c", "2d"), ("3s", "3c", "3d"), ("4s", "4c", "4d"))
    assert result.layoffs == ()


def test_cards_in_the_pile_extend_nothing_and_a_tie_goes_to_the_lowest_melds():
    square = bits("2s 3s 4s 2c 3c 4c 2d 3d 4d Kh")
    assert name_melds(*lay_down(square, bits("As Ac")))[0] == ("2s", "2c", "2d")
    assert name_melds(*lay_down(square, bits("As Ac Ad")))[0] == ("2s", "3s", "4s")


def test_touching_runs_are_one_run():
    result = knocked("standard", "2h 3h 4h 5h 6h 7h Tc Td Ts Ad", "As 3s 5s 7s 9s 2c 4c 6c 8c Qd").result
    assert result.melds[0] == (("Ts", "Tc", "Td"), ("2h", "3h", "4h", "5h", "6h", "7h"))


def test_the_defender_breaks_an_own_meld_when_layoffs_pay_more():
    assert deadwood_after_layoffs("8s 8c 8d 8h 9h", ["5h 6h 7h"]) == 0
    assert deadwood_after_layoffs("4s 4c 4h 5h 6h 7h", ["Ah 2h 3h"]) == 0
    assert deadwood_after_layoffs("9s 9c 9h Th Jd", ["6h 7h 8h"]) == 20
    assert deadwood_after_layoffs("4s 4c 4h 5h 6h", ["Ah 2h 3h"]) == 8


def test_nothing_chains_from_a_card_laid_on_a_set():
    assert deadwood_after_layoffs("7h 8h", ["7s 7c 7d"]) == 8
