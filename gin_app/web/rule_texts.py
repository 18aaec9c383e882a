"""What the page says about a set of rules."""

from typing import Any

from agents.review import can_review
from gin_env import PRESETS, Rules
from gin_env.game.how_to_play import counted, how_to_play

_CHOICES = {
    "five_deals": "Five deals: short and simple",
    "classic": "Classic: the old-fashioned game",
    "standard": "Standard: the usual game today",
    "oklahoma": "Oklahoma: the knock limit varies",
    "eaai": "EAAI: the bot contest's rules",
    "seven_card": "Seven cards: a quicker game",
    "tiny": "Tiny: three cards, for research",
}


def describe(rules: Rules) -> dict[str, Any]:
    """What the page shows of the rules."""
    return {
        "name": str(rules),
        "deals": rules.deals,
        "target": rules.target,
        "hand_size": rules.hand_size,
        "whole_deck": rules.deck_size == Rules().deck_size,
        "reviewed": can_review(rules),
        "help": how_to_play(rules),
        **in_plain_words(rules),
    }


def in_plain_words(rules: Rules) -> dict[str, str]:
    """A `title` for the scoreboard, a `choice` for a menu, and a few `plain` sentences."""
    preset = rules.nearest_preset
    title, choice = preset.replace("_", " "), _CHOICES[preset]
    if rules != PRESETS[preset]:
        title, choice = "house rules", f"House rules: {rules}"
    has_layoffs = rules.layoffs and rules.knock_limit != 0
    big_gin_pays_more = (rules.big_gin_bonus or 0) > rules.gin_bonus
    sentences = [
        "" if rules.full_size else f"Each player holds {rules.hand_size} cards, from a deck of {rules.deck_size}.",
        f"The higher score after {counted(rules.deals, 'deal')} wins."
        if rules.deals
        else f"The match goes to {counted(rules.target or 0, 'point')}.",
        "Each deal's first upcard says how low you must be to knock."
        if rules.knock_limit == "upcard"
        else f"You may knock when your unmatched cards add up to {rules.knock_limit} or less.",
        "After a knock, the other player may add cards to the knocker's melds." if has_layoffs else "",
        "Melding all your cards, the drawn one too, pays extra." if big_gin_pays_more else "",
        "A spade turned up doubles the deal." if rules.spades_double else "",
        "Bonuses are added at the end." if rules.game_bonus or rules.box_bonus else "",
    ]
    return {"title": title, "choice": choice, "plain": " ".join(filter(None, sentences))}
