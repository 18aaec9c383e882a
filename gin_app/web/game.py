"""A table where a person plays a match against the computer."""

from typing import Any

from gin_app.web import frames
from gin_app.web.best import BestScores
from gin_app.web.errors import Refusal
from gin_app.web.howto import describe
from gin_app.web.roster import Roster
from gin_env import IllegalMove, Match, deadwood
from gin_env.records import Record
from gin_env.records.narration import Event, play_event

PERSON, COMPUTER = 0, 1


class Game:
    """Each change names the `step` that it follows, so a request sent twice takes effect once."""

    def __init__(self, match: Match, opponent: str, roster: Roster, best: BestScores) -> None:
        self._match, self._opponent, self._roster, self._best = match, opponent, roster, best
        self._step = 0
        self._turn: list[Event] = []
        # The engine deals on at once, while the person lingers over a "result" or the "sheet".
        self._showing = "table"
        self._new_best = False
        self._warning: str | None = None

    @property
    def finished(self) -> bool:
        return self._match.result is not None

    def state(self) -> dict[str, Any]:
        """What the page may know. During a deal it is made from the person's view alone."""
        view = self._match.view(PERSON)
        legal = view.legal_moves() if self._showing == "table" else []
        left = {
            move: deadwood([card for card in view.hand if card != move.split()[1]])
            for move in legal
            if move.startswith(("discard", "knock"))
        }
        return {
            "step": self._step,
            "rules": describe(view.rules),
            "opponent": self._opponent,
            "frame": self._frame(),
            "legal": legal,
            "gin": next((move for move in left if move.startswith("knock") and left[move] == 0), None),
            "after_discard": min(left.values(), default=None),
            "finished_deals": len(self._match.deals),
            "finished": self.finished,
            "best": self._best.get(str(view.rules)),
            "new_best": self._new_best,
            "warning": self._warning,
        }

    def move(self, step: int, move: str) -> None:
        """Make the person's move."""
        self._check(step)
        self._require_turn()
        self._play(move)
        self._step += 1

    def advance(self, step: int) -> None:
        """Let the computer make one move, or leave a deal's result."""
        self._check(step)
        if self._showing == "result":
            self._showing = "sheet" if self.finished else "table"
        elif self._match.to_move == COMPUTER:
            self._play(self._roster.move(self._opponent, self._match.view(COMPUTER)))
        else:
            raise IllegalMove("the match is over" if self.finished else "it is your turn")
        self._step += 1

    def hint(self, step: int, agent: str) -> dict[str, Any]:
        self._check(step)
        self._require_turn()
        return self._roster.advice(agent, self._match.view(PERSON))

    def record(self) -> Record:
        """The finished deals only: the current one's deck would give the hidden cards away."""
        if not self._match.deals:
            raise Refusal(409, "there is nothing to record until a deal is finished")
        return Record.of(self._match.rules, ("person", self._opponent), self._match.deals)

    def _frame(self) -> frames.Frame:
        if self._showing == "sheet":
            return frames.sheet_frame(self.record())
        if self._showing == "result":
            return frames.result_frame(self.record(), len(self._match.deals))
        return frames.table_frame(self._match.view(PERSON), self._turn)

    def _check(self, step: int) -> None:
        if step != self._step:
            raise Refusal(409, f"the match is at step {self._step}, not {step}; nothing was played")

    def _require_turn(self) -> None:
        if self._showing != "table":
            raise IllegalMove("the match is over" if self.finished else "the deal is over")
        if self._match.to_move != PERSON:
            raise IllegalMove("it is the computer's turn")

    def _play(self, move: str) -> None:
        finished_deals = len(self._match.deals)
        event = play_event(self._match, move)
        if (event.seat, event.kind) == (COMPUTER, "stock"):
            event = event._replace(card=None)
        self._turn = frames.latest_turn(self._turn, event)
        if len(self._match.deals) > finished_deals:
            self._showing, self._turn = "result", []
        if self._match.result is not None:
            self._keep_score(self._match.result.totals[PERSON])

    def _keep_score(self, score: int) -> None:
        preset = str(self._match.rules)
        self._new_best = score > (self._best.get(preset) or 0)
        try:
            self._best.submit(preset, score)
        except (OSError, ValueError) as error:
            self._warning = f"Your best score could not be saved: {error}"
