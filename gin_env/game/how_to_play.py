"""The rules in force, in plain English. The browser table and the prompts for language models both show this text."""

from gin_env.engine.state import MAX_DEALS_TO_TARGET
from gin_env.rules import Rules

RANK_NAMES = ("ace", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "jack", "queen", "king")
SUIT_NAMES = ("spades", "clubs", "diamonds", "hearts")
_SMALLEST_MELD = 3
_OPENINGS = {
    "free": "At the start one card is turned up, and the first player takes it or draws from the stock.",
    "stock": "At the start no card is turned up, so the first draw is from the stock.",
    "offered": "At the start one card is turned up. Each player in turn may take it or pass; "
    "after two passes the first player draws from the stock.",
}


def how_to_play(rules: Rules) -> list[tuple[str, str]]:
    """Topics, each with a few sentences."""
    return [
        ("The cards", _cards(rules)),
        ("Melds", _melds(rules)),
        (
            "A turn",
            "Draw from the stock or take the upcard (the top of the discard pile), then discard a card, "
            f"but not an upcard just taken. {_OPENINGS[rules.opening]}",
        ),
        ("Knock", _knocking(rules)),
        ("Gin", _gin(rules)),
        ("A wash", _wash(rules)),
        ("The match", _match(rules)),
    ]


def counted(number: int, noun: str) -> str:
    """For example "1 card" or "2 cards"."""
    return f"{number} {noun}{'' if number == 1 else 's'}"


def _cards(rules: Rules) -> str:
    text = f"Each of the two players is dealt {rules.hand_size} cards from a deck of {rules.deck_size}"
    if (rules.ranks, rules.suits) == (len(RANK_NAMES), len(SUIT_NAMES)):
        return f"{text}."
    *others, last = SUIT_NAMES[: rules.suits]
    suits = f"{', '.join(others)} and {last}" if others else last
    return f"{text}: ace to {RANK_NAMES[rules.ranks - 1]} in {suits}."


def _melds(rules: Rules) -> str:
    kinds = []
    if rules.suits >= _SMALLEST_MELD:
        kinds.append(f"sets ({'three' if rules.suits == _SMALLEST_MELD else 'three or four'} of a rank)")
    if rules.ranks >= _SMALLEST_MELD:
        kinds.append("runs (three or more in a row in one suit, ace low)")
    pictures = "jacks, queens and kings 10, " if "jack" in RANK_NAMES[: rules.ranks] else ""
    return (
        f"Collect melds, which are {' and '.join(kinds)}. A card can be in only one meld. "
        f"The other cards are deadwood: aces count 1, {pictures}and the rest their number."
    )


def _knocking(rules: Rules) -> str:
    if rules.knock_limit == 0:
        return "You may knock only with a discard that leaves no deadwood, which is gin."
    limit = f"{rules.knock_limit} or less"
    if rules.knock_limit == "upcard":
        limit = "no more than the first upcard's value (after an ace, only gin will do)"
    layoffs = "Your opponent first lays off cards that fit your melds. " if rules.layoffs else ""
    return (
        f"If a discard leaves your deadwood at {limit}, you may knock with it, which ends the deal, and score the "
        f"difference in deadwood. {layoffs}An opponent with as little deadwood as you, or less, undercuts you "
        f"and scores the difference plus {rules.undercut_bonus}."
    )


def _gin(rules: Rules) -> str:
    text = f"Knock with no deadwood to score your opponent's deadwood plus {rules.gin_bonus}."
    text += " Gin allows no layoffs and no undercut." if rules.layoffs else " Gin cannot be undercut."
    if rules.big_gin_bonus is not None:
        text += (
            f" If all {rules.hand_size + 1} cards meld after your draw, you may call big gin, "
            f"and the bonus is {rules.big_gin_bonus}."
        )
    return text


def _wash(rules: Rules) -> str:
    return (
        f"Nobody scores if a turn ends without a knock and leaves {counted(rules.wall, 'card')} in the stock, "
        f"or if nobody has knocked after {counted(rules.max_turns, 'turn')}, counting both players' turns."
    )


def _match(rules: Rules) -> str:
    if rules.deals:
        sentences = [f"A match is {counted(rules.deals, 'deal')}, washes included."]
    else:
        target = counted(rules.target or 0, "point")
        sentences = [f"A match ends when a player reaches {target}, or after {MAX_DEALS_TO_TARGET} deals."]
    if rules.spades_double:
        sentences.append("A spade as first upcard doubles that deal's points.")
    if rules.game_bonus:
        shutout = ", doubled if the other never scored" if rules.shutout_doubles else ""
        sentences.append(f"Reaching {rules.target} earns a bonus of {rules.game_bonus}{shutout}.")
    if rules.box_bonus:
        sentences.append(f"At the end each deal in which a player scored adds {rules.box_bonus}.")
    return " ".join([*sentences, "The higher total wins."])
