"""What the open cards say about a discard's use to the opponent."""

from gin_env.cards import beside, same_rank
from gin_env.compiled.jit import count, kernel


@kernel
def sets_through(card: int, cards: int) -> int:
    """How many sets of three a card (a bit) would make with two of `cards`."""
    others = count(cards & same_rank(card) & ~card)
    return others * (others - 1) >> 1


@kernel
def runs_through(card: int, cards: int) -> int:
    """How many runs of three a card (a bit) would make with two of `cards`."""
    held = cards | card
    starts = held & held >> 1 & held >> 2
    return count(starts & (card | card >> 1 | card >> 2))


@kernel
def near(cards: int) -> int:
    """The cards that could share a meld of three with one of these."""
    return same_rank(cards) | beside(cards, 1) | beside(cards, 2)
