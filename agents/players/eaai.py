"""Bots written for the Java interface of the EAAI-2021 competition, played unchanged from their compiled classes.

Each runs in a process of its own, `python -m agents.players.eaai CLASS CLASSPATH`, which speaks the bot protocol and
calls the bot through JPype. So it has a program's time limit, and its static fields never see both sides of a deck.
"""

import functools
import importlib.util
import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from agents.players.serving import serve
from gin_env.game.deadwood import best_layoffs
from gin_env.game.showdown import Showdown
from gin_env.game.view import View
from gin_env.moves import PASS, STOCK, UPCARD, parse_move
from gin_env.players.program import Program

BOT, OPPONENT = 0, 1
"""The player numbers that the bot is given."""
KNOCK_LIMIT = 10


class EaaiProgram(Program):
    tables_at_once = 1  # As under the competition's referee, so that a bot may keep its game in static fields.


def eaai_program(class_name: str, classpath: str, move_seconds: float) -> Program:
    """The player that `eaai:CLASS@CLASSPATH` names."""
    if importlib.util.find_spec("jpype") is None:
        raise ValueError("an EAAI bot needs Java and JPype; install the latter with: pip install jpype1")
    places = [Path(place).expanduser().absolute() for place in classpath.split(os.pathsep) if place]
    for place in places:
        if not place.exists():
            raise FileNotFoundError(f"no folder of classes or jar file at {str(place)[:200]}")
    command = [sys.executable, "-P", "-m", __name__, class_name, *map(str, places)]
    return EaaiProgram(command, move_seconds=move_seconds, name=class_name)


class JavaBot:
    """A bot's class in this process's Java machine, and its framework's cards."""

    def __init__(self, class_name: str, classpath: list[str]) -> None:
        import jpype

        try:
            jpype.startJVM(classpath=classpath, interrupt=False)
        except (jpype.JVMNotFoundException, OSError) as error:
            raise ValueError(f"cannot start Java; install it, or set JAVA_HOME: {error}") from None
        try:
            self.make = jpype.JClass(class_name)
        except (TypeError, jpype.JException) as error:
            raise ValueError(f"cannot load the class {class_name}, with its package's name: {error}") from None
        # Entries keep the framework in the package `ginrummy` or in none, so the bot itself is asked what a card is.
        draws = [each for each in self.make.class_.getMethods() if each.getName() == "willDrawFaceUpCard"]
        if not draws:
            raise ValueError(f"{class_name} is not a GinRummyPlayer")
        card_class = jpype.JClass(draws[0].getParameterTypes()[0])
        self.name, self._list = class_name, jpype.JClass("java.util.ArrayList")
        self.card_array, self.int_array = jpype.JArray(card_class), jpype.JArray(jpype.JInt)
        # Bots compare cards by identity, so only the framework's own objects will do.
        self.cards = {str(card).capitalize(): card for card in card_class.allCards}

    def list_of(self, items: Iterable[Any]) -> Any:
        """A Java list of cards, or of such lists."""
        made = self._list()
        for item in items:
            made.add(self.cards[item] if isinstance(item, str) else self.list_of(item))
        return made

    def for_match(self) -> "JavaMatch":
        return JavaMatch(self)


class JavaMatch:
    """One instance of a bot. Before each question it is told, in its own terms, all that it has not yet heard."""

    def __init__(self, java: JavaBot) -> None:
        self._java, self._bot, self.name = java, java.make(), java.name
        self._deal: int | None = None
        self._heard, self._mover, self._upcard = 0, BOT, ""

    def act(self, view: View) -> int:
        self._catch_up(view)
        if view.phase != "discard":
            legal = view.action_mask()  # The draw after two passes is made for the bot, unasked.
            takes = legal[UPCARD] and self._bot.willDrawFaceUpCard(self._java.cards[self._upcard])
            return UPCARD if takes else STOCK if legal[STOCK] else PASS
        card = self._bot.getDiscard()
        self._bot.reportDiscard(BOT, card)
        return parse_move(f"{'discard' if self._bot.getFinalMelds() is None else 'knock'} {card}")

    def _catch_up(self, view: View) -> None:
        cards = self._java.cards
        if view.deal_index != self._deal:  # The bot has not drawn yet, so it holds what it was dealt.
            if view.knock_limit != KNOCK_LIMIT:
                raise ValueError(f"an EAAI bot knocks at {KNOCK_LIMIT}, and cannot be told of {view.knock_limit}")
            self._deal, self._heard, self._upcard = view.deal_index, 0, view.turned or ""
            self._mover = BOT if view.first else OPPONENT
            self._bot.startGame(BOT, self._mover, self._java.card_array([cards[card] for card in view.hand]))
        for move in view.moves[self._heard :]:
            self._heard += 1
            verb, _, card = move.partition(" ")
            if verb in ("stock", "upcard"):
                self._bot.reportDraw(self._mover, cards.get(self._upcard if verb == "upcard" else card))
                continue
            if verb in ("discard", "knock"):
                self._upcard = card
                if self._mover == OPPONENT:  # It heard of its own before it was asked whether it knocks.
                    self._bot.reportDiscard(OPPONENT, cards[card])
            self._mover = 1 - self._mover

    def on_showdown(self, showdown: Showdown) -> None:
        self._catch_up(showdown.view)
        bot, list_of = self._bot, self._java.list_of
        if showdown.knocked is not None:
            knocker, defender = (BOT, OPPONENT) if showdown.knocked else (OPPONENT, BOT)
            bot.reportFinalMelds(knocker, list_of(showdown.melds[knocker]))
            if defender == BOT:
                bot.getFinalMelds()  # It expects the question, though the referee lays the best melds itself.
            bot.reportFinalMelds(defender, list_of(showdown.melds[defender]))
            if showdown.layoffs:
                for card, meld in best_layoffs(showdown.hands[defender], showdown.melds[knocker]).layoffs:
                    bot.reportLayoff(defender, self._java.cards[card], list_of(meld))
        for number in (BOT, OPPONENT):
            bot.reportFinalHand(number, list_of(showdown.hands[number]))
        bot.reportScores(self._java.int_array(showdown.view.scores))


def main(class_name: str, *classpath: str) -> None:
    """Serve the bot. The referee shows the end of standard error, so a fault is put there in few words."""
    java = functools.cache(lambda: JavaBot(class_name, list(classpath)))
    try:
        serve(lambda rules, seed: java())  # type: ignore[arg-type, return-value]
    except Exception as error:
        sys.exit(str(error.stacktrace())[:1000] if hasattr(error, "stacktrace") else str(error))


if __name__ == "__main__":
    main(*sys.argv[1:])
