"""The meld solver for hands written as cards."""

from collections.abc import Iterable
from typing import TypeAlias

from gin_env.cards import HAND_SIZE, Cards, parse_cards, points, to_bits, to_names
from gin_env.checks import brief
from gin_env.engine.melds import best_sets, defend, first_meld, in_runs, in_sets, least_deadwood

Melds: TypeAlias = tuple[tuple[str, ...], ...]


def _parse_hand(hand: Cards) -> int:
    cards = parse_cards(hand)
    if len(cards) > HAND_SIZE + 1:
        raise ValueError(f"a hand has at most 11 cards, not {len(cards)}")
    return to_bits(cards)


def name_melds(sets: int, runs: int) -> Melds:
    melds = []
    while sets | runs:
        meld = first_meld(sets, runs)
        melds.append(to_names(meld))
        sets, runs = sets & ~meld, runs & ~meld
    return tuple(melds)


def deadwood(hand: Cards) -> int:
    """The least total of unmelded cards, with every card given kept."""
    return least_deadwood(_parse_hand(hand))


def best_melds(hand: Cards) -> Melds:
    """The melds of one least-deadwood arrangement."""
    cards = _parse_hand(hand)
    sets = best_sets(cards, 0, 0)
    return name_melds(sets, in_runs(cards & ~sets))


def deadwood_after_layoffs(hand: Cards, melds: Iterable[Cards]) -> int:
    """The defender's least deadwood, choosing own melds and layoffs on the knocker's `melds` together."""
    cards = _parse_hand(hand)
    if isinstance(melds, str) or not isinstance(melds, Iterable):
        raise TypeError(f"melds are a list such as ['7h 8h 9h', 'Tc Td Ts'], not {brief(melds)}")
    sets = runs = 0
    for meld in map(_parse_hand, melds):
        if repeated := meld & (cards | sets | runs):
            raise ValueError(f"repeated card {to_names(repeated)[0]}")
        if meld and meld == first_meld(in_sets(meld), 0):
            sets |= meld
        elif meld and meld == first_meld(0, in_runs(meld)):
            runs |= meld
        else:
            raise ValueError(f"{' '.join(to_names(meld))!r} is not a meld")
    return points(cards - sum(defend(cards, sets, runs)))
