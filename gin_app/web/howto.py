"""The rules in force, put into words for a newcomer."""

from typing import Any

from gin_env import PRESETS, Rules
from gin_env.engine.state import MAX_TURNS, WALL

_CHOICES = {
    "five_deals": "Five deals: short and simple",
    "classic": "Classic: the old-fashioned game",
    "standard": "Standard: the usual game today",
    "oklahoma": "Oklahoma: the knock limit varies",
    "eaai": "EAAI: the bot contest's rules",
}
_OPENINGS = {
    "free": "At the start one card is turned up, and the first player takes it or draws from the stock.",
    "stock": "At the start no card is turned up, so the first draw is from the stock.",
    "offered": "At the start one card is turned up. Each player in turn may take it or pass; "
    "after two passes the first player draws from the stock.",
}


def describe(rules: Rules) -> dict[str, Any]:
    """What the page shows of the rules."""
    facts = {"name": str(rules), "deals": rules.deals, "target": rules.target, "help": how_to_play(rules)}
    return facts | in_plain_words(rules)


def in_plain_words(rules: Rules) -> dict[str, str]:
    """A `title` for the scoreboard, a `choice` for a menu, and a few `plain` sentences."""
    preset = rules.nearest_preset
    title, choice = preset.replace("_", " "), _CHOICES[preset]
    if rules != PRESETS[preset]:
        title, choice = "house rules", f"House rules: {rules}"
    sentences = [
        f"The higher score after {rules.deals} deal{'s' * (rules.deals != 1)} wins."
        if rules.deals
        else f"The match goes to {rules.target} points.",
        "Each deal's first upcard says how low you must be to knock."
        if rules.knock_limit == "upcard"
        else f"You may knock when your unmatched cards add up to {rules.knock_limit} or less.",
        "After a knock, the other player may add cards to the knocker's melds." if rules.layoffs else "",
        "Melding all eleven cards pays extra." if rules.big_gin_bonus is not None else "",
        "A spade turned up doubles the deal." if rules.spades_double else "",
        "Bonuses are added at the end." if rules.game_bonus or rules.box_bonus else "",
    ]
    return {"title": title, "choice": choice, "plain": " ".join(filter(None, sentences))}


def summary(rules: Rules) -> str:
    parts = [
        f"{rules.deals} deals" if rules.deals else f"To {rules.target} points",
        "the first upcard sets the knock limit" if rules.knock_limit == "upcard" else f"knock at {rules.knock_limit}",
        "layoffs" if rules.layoffs else "no layoffs",
        "big gin" if rules.big_gin_bonus is not None else "",
        "spades double" if rules.spades_double else "",
        "match bonuses" if rules.game_bonus or rules.box_bonus else "",
    ]
    return ", ".join(filter(None, parts)) + "."


def how_to_play(rules: Rules) -> list[tuple[str, str]]:
    """Topics, each with a few sentences."""
    return [
        (
            "Melds",
            "Collect sets (three or four of a rank) and runs (three or more in a row in one suit, ace low). "
            "The other cards are deadwood: aces count 1, pictures 10, and the rest their number.",
        ),
        (
            "A turn",
            "Draw from the stock or take the upcard, then throw a card, but not an upcard just taken. "
            + _OPENINGS[rules.opening],
        ),
        ("Knock", _knocking(rules)),
        ("Gin", _gin(rules)),
        ("A wash", f"Nobody scores if the stock runs down to {WALL} cards, or after {MAX_TURNS} turns."),
        ("The match", _match(rules)),
    ]


def _knocking(rules: Rules) -> str:
    limit = f"{rules.knock_limit} or less"
    if rules.knock_limit == "upcard":
        limit = "no more than the first upcard's value (after an ace, only gin will do)"
    layoffs = "Your opponent first lays off cards that fit your melds. " if rules.layoffs else ""
    return (
        f"If a discard leaves your deadwood at {limit}, you may knock with it and score the difference "
        f"in deadwood. {layoffs}An opponent with as little deadwood as you, or less, undercuts you "
        f"and scores the difference plus {rules.undercut_bonus}."
    )


def _gin(rules: Rules) -> str:
    text = f"Knock with no deadwood to score your opponent's deadwood plus {rules.gin_bonus}."
    text += " Gin allows no layoffs and no undercut." if rules.layoffs else " Gin cannot be undercut."
    if rules.big_gin_bonus is not None:
        text += f" If all eleven cards meld, that is big gin, and the bonus is {rules.big_gin_bonus}."
    return text


def _match(rules: Rules) -> str:
    sentences = [
        f"A match is {rules.deals} deal{'s' * (rules.deals != 1)}, washes included."
        if rules.deals
        else f"A match ends when a player reaches {rules.target} points."
    ]
    if rules.spades_double:
        sentences.append("A spade as first upcard doubles that deal's points.")
    if rules.game_bonus:
        shutout = ", doubled if the other won no deal" if rules.shutout_doubles else ""
        sentences.append(f"Reaching {rules.target} earns a bonus of {rules.game_bonus}{shutout}.")
    if rules.box_bonus:
        sentences.append(f"At the end each deal won adds {rules.box_bonus}.")
    return " ".join([*sentences, "The higher total wins."])
