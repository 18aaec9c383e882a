"""A table where a person plays a match against the computer."""

import logging
from typing import Any

from gin_app.web import frames
from gin_app.web.best import BestScores
from gin_app.web.errors import RequestError
from gin_app.web.positions import DealSoFar, Position, current_deal, current_position
from gin_app.web.results import Results
from gin_app.web.roster import Roster
from gin_app.web.rule_texts import describe
from gin_app.web.saves import SavedMatch
from gin_app.web.seats import Seats, where
from gin_env import DealResult, IllegalMove, Match, MatchResult, Rules, deadwood
from gin_env.checks import whole_number
from gin_env.records import Record
from gin_env.records.narration import Event, play_event

PERSON, COMPUTER = 0, 1


class Game:
    """Each change names the `step` that it follows, so a request sent twice takes effect once."""

    def __init__(
        self, match: Match, opponent: str, roster: Roster, best: BestScores, results: Results | None = None
    ) -> None:
        """`match` has had no move yet."""
        self._match = match
        self._opponent = opponent
        self._roster = roster
        self._best = best
        self._results = results
        self._seats = Seats(roster, match.copy().copy)
        self.step = 0
        self._turn: list[Event] = []
        # The engine deals on at once, while the person lingers over a "result" or the "sheet".
        self._showing = "table"
        self._new_best = False
        self._result_warning: str | None = None
        self.save_warning: str | None = None

    @property
    def finished(self) -> bool:
        return self._match.result is not None

    @property
    def finished_deals(self) -> int:
        return len(self._match.deals)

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
            "step": self.step,
            "rules": describe(view.rules),
            "opponent": self._opponent,
            "advisers": self._roster.able_to_play(view.rules),
            "frame": self._frame(),
            "legal": legal,
            "gin": _best_gin(view.rules, legal, left),
            "after_discard": min(left.values(), default=None),
            "finished_deals": self.finished_deals,
            "finished": self.finished,
            "best": self._best.get(str(view.rules)),
            "new_best": self._new_best,
            "started": bool(self._match.deals or self._match.moves),
            "sheet": frames.score_sheet(self.record()) if self._match.deals else None,
            "results": self._results and self._results.against(self._roster.identity(self._opponent)),
            "warning": self._result_warning or self.save_warning,
        }

    def move(self, step: int, move: str) -> None:
        """Make the person's move."""
        self._check(step)
        self._require_turn()
        self._play(move)
        self.step += 1

    def advance(self, step: int) -> None:
        """Let the computer make one move, or leave a deal's result."""
        self._check(step)
        if self._showing == "result":
            self._leave_result()
        elif self._match.to_move == COMPUTER:
            self._play(self._computers_move())
        else:
            raise IllegalMove("the match is over" if self.finished else "it is your turn")
        self.step += 1

    def position(self, step: int) -> Position:
        """The position in which the person is to move."""
        self._check(step)
        self._require_turn()
        return current_position(self._match)

    def hint(self, step: int, agent: str) -> dict[str, Any]:
        return self._seats.advice(agent, self.position(step))

    def record(self) -> Record:
        """The finished deals only: the current one's deck would give the hidden cards away."""
        if not self._match.deals:
            raise RequestError(409, "there is nothing to record until a deal is finished")
        return Record.of(self._match.rules, ("person", self._roster.titles[self._opponent]), self._match.deals)

    def saved(self) -> SavedMatch:
        match = self._match
        deals: list[DealResult | DealSoFar] = [*match.deals] if self.finished else [*match.deals, current_deal(match)]
        return SavedMatch(
            rules=match.rules,
            opponent=self._roster.identity(self._opponent),
            seed=match.seed,
            first=deals[0].first,
            decks=[" ".join(deal.deck) for deal in deals],
            moves=[move for deal in deals for move in deal.moves],
            showing=self._showing,
            step=self.step,
        )

    def restore(self, saved: SavedMatch) -> None:
        """Play a saved match's moves again, on its cards. One that was finished has been counted already."""
        for move in saved.moves:
            self._showing = "table"
            self._show(move)
        if self._showing == "result" and saved.showing != "result":
            self._leave_result()
        self.step = whole_number("step", saved.step, 0, 10**11)

    def close(self) -> None:
        """Stop any program that plays or advises here."""
        self._seats.close()

    def _leave_result(self) -> None:
        self._showing = "sheet" if self.finished else "table"

    def _computers_move(self) -> str:
        position = current_position(self._match)
        try:
            return self._seats.move(self._opponent, position)
        except RequestError as failure:
            logging.getLogger(__name__).error("%s", failure)
            failed = f"{self._roster.titles[self._opponent]} failed {where(position.view)}"
            message = f"{failed}. The cause may name its cards, so only the terminal has it."
            raise RequestError(failure.status, message) from None

    def _frame(self) -> frames.Frame:
        if self._showing == "sheet":
            return frames.sheet_frame(self.record())
        if self._showing == "result":
            return frames.result_frame(self.record(), len(self._match.deals))
        return frames.table_frame(self._match.view(PERSON), self._turn)

    def _check(self, step: int) -> None:
        if step != self.step:
            raise RequestError(409, f"the match is at step {self.step}, not {step}; nothing was played")

    def _require_turn(self) -> None:
        if self._showing != "table":
            raise IllegalMove("the match is over" if self.finished else "the deal is over")
        if self._match.to_move != PERSON:
            raise IllegalMove("it is the computer's turn")

    def _play(self, move: str) -> None:
        self._show(move)
        self._seats.follow(self._match)
        if self._match.result is not None:
            self._keep_score(self._match.result)

    def _show(self, move: str) -> None:
        finished_deals = self.finished_deals
        event = play_event(self._match, move)
        if (event.seat, event.kind) == (COMPUTER, "stock"):
            event = event._replace(card=None)
        self._turn = frames.latest_turn(self._turn, event)
        if self.finished_deals > finished_deals:
            self._showing, self._turn = "result", []

    def _keep_score(self, result: MatchResult) -> None:
        preset, score = str(self._match.rules), result.totals[PERSON]
        earlier_best = self._best.get(preset) or 0
        try:
            self._best.submit(preset, score)
            if self._results:
                outcome = {PERSON: "won", COMPUTER: "lost", None: "drawn"}[result.winner]
                self._results.add(self._roster.identity(self._opponent), outcome)
        except (OSError, ValueError) as error:
            self._result_warning = f"Your result could not be saved: {error}"
        is_highest = score == self._best.get(preset)  # Submitting reads what other servers have saved.
        self._new_best = is_highest and score > earlier_best


def _best_gin(rules: Rules, legal: list[str], deadwood_left: dict[str, int]) -> str | None:
    """The gin or big gin that pays most, if there is one. House rules may pay less for big gin."""
    gin = next((move for move, left in deadwood_left.items() if move.startswith("knock") and left == 0), None)
    if "big gin" in legal and (gin is None or (rules.big_gin_bonus or 0) >= rules.gin_bonus):
        return "big gin"
    return gin
