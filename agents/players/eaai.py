"""Bots written for the Java interface of the EAAI-2021 competition, played unchanged from their compiled classes.

Each runs in a process of its own, `python -m agents.players.eaai`, which speaks the bot protocol and calls the bot
through JPype. So it has a program's time limit, and its static fields never see both sides of a deck.
"""

import functools
import importlib.util
import json
import subprocess
import sys
from collections.abc import Callable, Iterator
from typing import NamedTuple

from agents.players.eaai_classes import JavaBot, another_loader, find_classes, start_java
from agents.players.eaai_name import JavaClass, read_name
from agents.players.serving import serve
from gin_env.game.deadwood import best_layoffs
from gin_env.game.showdown import Showdown
from gin_env.game.view import View
from gin_env.moves import PASS, STOCK, UPCARD, IllegalMove, parse_move
from gin_env.players.faults import BotError
from gin_env.players.program import Program
from gin_env.rules import Rules
from gin_env.seats.registry import Loading

BOT, OPPONENT = 0, 1
"""The player numbers that the bot is given."""
KNOCK_LIMIT = 10


class EaaiProgram(Program):
    tables_at_once = 1  # As under the competition's referee, so that a bot that learns meets one match after another.

    def check_rules(self, rules: Rules) -> None:
        rules.require_full_size(f"the EAAI bot {self.name}")
        if rules.knock_limit != KNOCK_LIMIT:
            raise ValueError(f"an EAAI bot knocks at {KNOCK_LIMIT}, and cannot be told of the limit in {rules}")


def load_eaai(text: str, loading: Loading) -> Program:
    """The player that `eaai:CLASS(ARGUMENTS)@CLASSPATH` names. A class that cannot be loaded is refused at once."""
    if importlib.util.find_spec("jpype") is None:
        raise ValueError("an EAAI bot needs Java and JPype; install the latter with: pip install jpype1")
    java_class = read_name(text)
    command = (sys.executable, "-P", "-m", __name__, json.dumps(java_class))
    _try_loading(command)
    arguments = ", ".join(map(json.dumps, java_class.arguments))
    name = f"{java_class.name}({arguments})" if arguments else java_class.name
    return EaaiProgram(command, move_seconds=loading.seconds_a_move, name=name)


@functools.cache
def _try_loading(command: tuple[str, ...]) -> None:
    trial = subprocess.run([*command, "--check"], stdin=subprocess.DEVNULL, capture_output=True, check=False)
    if trial.returncode:
        lines = trial.stderr.decode(errors="replace").strip().splitlines()
        raise BotError(lines[-1] if lines else f"Java ended with status {trial.returncode} as it started")


class JavaBots:
    """A bot may keep its game in static fields, so each match under way has its own copy of the classes."""

    def __init__(self, wanted: JavaClass) -> None:
        self.name = wanted.name
        self._wanted = wanted
        self._first_loader = start_java(wanted)
        self._idle = [JavaBot(wanted, self._first_loader)]

    def for_match(self) -> "JavaMatch":
        return JavaMatch(self._idle.pop() if self._idle else self._another(), self._idle.append)

    def _another(self) -> JavaBot:
        import jpype

        if self._wanted.share_statics:
            return JavaBot(self._wanted, self._first_loader)
        try:
            return JavaBot(self._wanted, another_loader(self._wanted))
        except jpype.JException as error:
            raise ValueError(
                f"cannot load one more copy of the classes ({error}); use fewer tables, or share_statics=true"
            ) from None


class _Event(NamedTuple):
    """A draw or a discard. The card is None where the opponent drew it from the stock."""

    mover: int
    draws: bool
    card: str | None


def _events(view: View) -> Iterator[_Event]:
    mover, upcard = BOT if view.first else OPPONENT, view.turned
    for move in view.moves:
        verb, _, card = move.partition(" ")
        if verb in ("stock", "upcard"):
            yield _Event(mover, True, upcard if verb == "upcard" else card or None)
            continue
        if verb in ("discard", "knock"):
            upcard = card
            yield _Event(mover, False, card)
        mover = 1 - mover


def _dealt(view: View, events: list[_Event]) -> list[str]:
    """The bot's first ten cards, found by undoing its draws and discards."""
    hand = list(view.hand)
    for mover, draws, card in reversed(events):
        if mover == BOT and card is not None:
            (hand.remove if draws else hand.append)(card)
    return hand


class JavaMatch:
    """One instance of a bot in one match. Before each question it is told all that it has not yet heard."""

    def __init__(self, java: JavaBot, release: Callable[[JavaBot], None]) -> None:
        self.name = java.name
        self._java = java
        self._release = release
        self._bot = java.instance()
        self._deal: int | None = None
        self._heard = 0

    def act(self, view: View) -> int:
        self._catch_up(view)
        legal = view.action_mask()
        if view.phase != "discard":  # The draw after two passes is made for the bot, unasked.
            takes = legal[UPCARD] and self._bot.willDrawFaceUpCard(self._java.cards[str(view.upcard)])
            return UPCARD if takes else STOCK if legal[STOCK] else PASS

        card = self._bot.getDiscard()
        move = f"discard {str(card).capitalize()}"
        if move in view.legal_moves():
            self._bot.reportDiscard(BOT, card)
            self._heard += 1
            if self._bot.getFinalMelds() is not None:
                move = move.replace("discard", "knock")
        if move not in view.legal_moves():
            self._deal = None  # If the referee plays on with another move, the bot is told of the deal afresh.
            raise IllegalMove(f"{self.name} chose {move}")
        return parse_move(move)

    def _catch_up(self, view: View) -> None:
        self._java.use_own_loader()
        cards, events = self._java.cards, list(_events(view))
        if view.deal_index != self._deal:
            self._deal, self._heard = view.deal_index, 0
            hand = self._java.array_of(_dealt(view, events))
            self._bot.startGame(BOT, BOT if view.first else OPPONENT, hand)
        for mover, draws, card in events[self._heard :]:
            report = self._bot.reportDraw if draws else self._bot.reportDiscard
            report(mover, self._java.no_card if card is None else cards[card])
        self._heard = len(events)

    def end_match(self) -> None:
        self._release(self._java)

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


def main(wanted_as_json: str, check: str = "") -> None:
    """Serve the bot, or only look for its class. The referee quotes standard error, so a fault is put in few words."""
    wanted = JavaClass(*json.loads(wanted_as_json))
    java = functools.cache(lambda: JavaBots(wanted))
    try:
        if check:
            find_classes(wanted, start_java(wanted))
        else:
            serve(lambda rules, seed: java())  # type: ignore[arg-type, return-value]
    except Exception as error:
        sys.exit(str(error.stacktrace())[:1000] if hasattr(error, "stacktrace") else str(error))


if __name__ == "__main__":
    main(*sys.argv[1:])
