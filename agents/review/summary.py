"""Reviewed matches, added up by player."""

import collections
import heapq
import math
from typing import Any

from agents import upgrade
from agents.evaluation.intervals import student_t
from agents.review.costs import LEAST_CHANCE
from agents.review.matches import GRAVE_CHANCE, KINDS, STAGES, MatchReview, ReviewedMove, mistake_thresholds
from agents.review.standing import Standing, chance_before
from agents.review.values import can_review
from gin_env.checks import whole_number
from gin_env.game.results import DealResult
from gin_env.game.view import View
from gin_env.moves import KNOCK, WAYS_OUT, parse_move
from gin_env.records import Record
from gin_env.rules import Rules

FORMAT = 1
"""The version of the object that `Summary.figures` returns."""
WORST, MAX_WORST = 100, 10_000

HABITS = {
    "undercuts_suffered": "knocks",
    "knocks_declined": "chances_to_knock",
    "knocks_wrongly_declined": "chances_to_knock",
    "knocks_too_soon": "knocks",
    "discards_taken": "discards",
    "discards_that_gave_gin": "discards",
    "upcards_taken": "chances_at_the_upcard",
}
"""Each habit, and the count that it is a share of."""


class _Account:
    """One player's running totals."""

    def __init__(self, worst: int) -> None:
        self._worst = worst
        self._costs = dict.fromkeys(((kind, stage) for kind in KINDS for stage in STAGES), 0.0)
        self._chance_lost = 0.0
        self.counts: collections.Counter[str] = collections.Counter()
        self._by_decks: dict[tuple[str, ...], tuple[float, int]] = {}
        """Points lost and deals, by first deck: matches that were dealt alike make one sample."""
        self._mistakes: dict[object, tuple[int, ReviewedMove, View]] = {}
        """By deck and history, so that a player who meets itself from both seats has each listed once."""

    def add(self, number: int, review: MatchReview, seats: list[int]) -> None:
        """Count a match in which this player had these seats: both, if it played itself."""
        deals = review.record.deals
        for view, move in review.decisions():
            if move.seat in seats:
                deal = deals[move.deal - 1]
                self._costs[move.kind, move.stage] += move.cost
                self._chance_lost += move.match_cost or 0.0
                self.counts.update(_events(view, move, deal))
                if move.mistake:
                    self._mistakes.setdefault((deal.deck, deal.moves[: move.move]), (number, move, view))
        self._mistakes = dict(heapq.nlargest(self._worst, self._mistakes.items(), lambda item: item[1][1].cost))
        self.counts["matches"] += 1
        forfeited = review.record.forfeit in seats
        self.counts["illegal_moves"] += forfeited
        self._chance_lost += sum(_chance_forfeited(review.record, seat) for seat in seats)
        self.counts["seats"] += len(seats) if deals else forfeited
        if not deals:
            return
        lost, played = self._by_decks.get(deals[0].deck, (0.0, 0))
        lost += sum(review.points_lost[seat] for seat in seats)
        self._by_decks[deals[0].deck] = lost, played + len(deals) * len(seats)

    def figures(self, with_chances: bool) -> dict[str, Any]:
        deals = sum(count for _, count in self._by_decks.values())
        played: dict[str, Any] = {
            "matches": self.counts["matches"],
            "deals": deals,
            "illegal_moves": self.counts["illegal_moves"],
        }
        chance_lost = self._chance_lost / self.counts["seats"] if with_chances and self.counts["seats"] else None
        played["chance_lost_per_match"] = chance_lost
        if not deals:  # Every match was forfeited in its first deal.
            return played | {"points_lost_per_deal": None, "points_lost_per_deal_ci": None, "mistakes": []}
        split = {kind: {stage: self._costs[kind, stage] / deals for stage in STAGES} for kind in KINDS}
        mean = sum(self._costs.values()) / deals
        return played | {
            "points_lost_per_deal": mean,
            "points_lost_per_deal_ci": self._interval(mean, deals),
            "by_kind": {kind: sum(split[kind].values()) for kind in KINDS},
            "by_stage": {stage: sum(split[kind][stage] for kind in KINDS) for stage in STAGES},
            "by_kind_and_stage": split,
            "mistake_count": self.counts["mistakes"],
            "mistakes_per_deal": self.counts["mistakes"] / deals,
            "habits": {name: {"count": self.counts[name], "of": self.counts[of]} for name, of in HABITS.items()},
            "mistakes": [_described(*mistake) for mistake in self._mistakes.values()],
        }

    def _interval(self, mean: float, deals: int) -> list[float] | None:
        """For a ratio of two sums, by the delta method. One sample gives none, nor do several that all agree."""
        samples = len(self._by_decks)
        if len({lost / count for lost, count in self._by_decks.values()}) < 2:
            return None
        squares = sum((lost - mean * count) ** 2 for lost, count in self._by_decks.values())
        reach = student_t(samples) * math.sqrt(squares * samples / (samples - 1)) / deals
        return [max(mean - reach, 0.0), mean + reach]


def _chance_forfeited(record: Record, seat: int) -> float:
    """If this seat forfeited, the chance of winning that the score gave it as the unfinished deal began."""
    if record.forfeit != seat or not can_review(record.rules, "match"):
        return 0.0
    match = record.new_match()
    for deal in record.deals:
        for move in deal.moves:
            match.play(move)
    return chance_before(record.rules, Standing.of(match.view(seat)))


def _events(view: View, move: ReviewedMove, deal: DealResult) -> list[str]:
    """The counts that a move adds to."""
    action, mask = parse_move(move.played), view.action_mask()
    discards, could_knock = action < KNOCK, bool(mask[WAYS_OUT].any())
    knocks = WAYS_OUT[action] and deal.outcome in ("knock", "undercut")
    taken = discards and deal.moves[move.move : move.move + 1] == ("upcard",)
    should_go_out = WAYS_OUT[parse_move(move.advised or move.best)]
    happened = {
        "mistakes": move.mistake,
        "knocks": knocks,
        "undercuts_suffered": knocks and deal.outcome == "undercut",
        "knocks_too_soon": knocks and move.mistake and not should_go_out,
        "chances_to_knock": could_knock,
        "knocks_declined": could_knock and discards,
        "knocks_wrongly_declined": discards and move.mistake and should_go_out,
        "discards": discards,
        "discards_taken": taken,
        "discards_that_gave_gin": taken and len(deal.moves) == move.move + 2 and deal.outcome in ("gin", "big gin"),
        "chances_at_the_upcard": move.kind == "draw" and mask.sum() > 1,
        "upcards_taken": move.played == "upcard",
    }
    return [name for name, so in happened.items() if so]


def _rank(figures: dict[str, Any]) -> float:
    return figures["points_lost_per_deal"] if figures["deals"] else math.inf


def _described(match: int, move: ReviewedMove, view: View) -> dict[str, Any]:
    fields = {name: value for name, value in move._asdict().items() if name not in ("mistake", "harmful")}
    return {"match": match, **fields, "position": view.to_dict()}


class Summary:
    """Totals by player's name, to which reviewed matches are added one at a time.

    Args:
        worst: The most mistakes to keep for each player.
    """

    def __init__(self, worst: int = WORST) -> None:
        self._worst = whole_number("worst", worst, 0, MAX_WORST)
        self._accounts: dict[str, _Account] = {}
        self._rules: collections.Counter[str] = collections.Counter()
        self._thresholds: dict[str, float] = {}
        """By kind of move, the lowest under any of the rules."""
        self._deals = 0
        self._with_chances = True

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(upgrade.review_summary(state))

    @property
    def matches(self) -> int:
        """How many have been added."""
        return self._rules.total()

    def add(self, review: MatchReview, number: int | None = None) -> None:
        """Count a match. Its mistakes are listed under `number`, by default its place among those added, from 1."""
        record = review.record
        self._rules[str(record.rules)] += 1
        for kind, cost in mistake_thresholds(record.rules).items():
            self._thresholds[kind] = min(cost, self._thresholds.get(kind, cost))
        self._deals += len(record.deals)
        self._with_chances &= can_review(record.rules, "match")
        self._with_chances &= all(move.match_cost is not None for move in review.moves)  # Version 0.1.0's have none.
        for name in dict.fromkeys(record.players):
            seats = [seat for seat in (0, 1) if record.players[seat] == name]
            self._accounts.setdefault(name, _Account(self._worst)).add(number or self.matches, review, seats)

    def add_illegal_moves(self, name: str, count: int) -> None:
        """Count illegal moves that were replaced by random ones, which leave no trace in a record."""
        self._accounts[name].counts["illegal_moves"] += count

    def figures(self) -> dict[str, Any]:
        """What `gin-rummy review --json` prints. The player with the fewest points lost comes first."""
        players = [(name, account.figures(self._with_chances)) for name, account in self._accounts.items()]
        return {
            "format": FORMAT,
            "rules": list(self._rules),
            "matches": self.matches,
            "deals": self._deals,
            "mistake_thresholds": dict(self._thresholds or mistake_thresholds(Rules())),
            "least_match_cost": LEAST_CHANCE if self._with_chances else None,
            "grave_match_cost": GRAVE_CHANCE if self._with_chances else None,
            "players": dict(sorted(players, key=lambda player: _rank(player[1]))),
        }
