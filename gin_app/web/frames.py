"""Frames: everything that the page draws at one moment, as JSON values. Pairs are by seat.

Seat 0 sits at the bottom of the page. A frame shows the table, a deal's `result` or a match's `sheet`.
"""

from collections.abc import Sequence
from typing import Any, TypeAlias

from gin_env import DealResult, View, score_match
from gin_env.records import Record
from gin_env.records.narration import WASH_REASONS, Event, bonus_rows, deadwood_cards, score_terms
from gin_env.render.table import arrange, by_rank, opponent_cards, points_of

Frame: TypeAlias = dict[str, Any]


def own_hand(view: View) -> Frame:
    melds, loose = arrange(view.hand)
    return {"melds": melds, "loose": loose, "deadwood": points_of(loose)}


def opposite_hand(view: View) -> Frame:
    """The other seat's hand as this one sees it: the known pickups, and how many more."""
    return {"loose": by_rank(view.opponent_known), "hidden": opponent_cards(view).count(None)}


def latest_turn(turn: Sequence[Event], event: Event) -> list[Event]:
    """The moves that `event`'s seat has made in a row, given those that were the latest before it."""
    return [*(earlier for earlier in turn if earlier.seat == event.seat), event]


def table_frame(view: View, turn: Sequence[Event]) -> Frame:
    """The table from seat 0's view. The caller takes any hidden card out of `turn`."""
    return {
        "deal": view.deal_index + 1,
        "scores": view.scores,
        "knock_limit": view.knock_limit,
        "doubled": view.multiplier > 1,
        "phase": view.phase,
        "to_move": 0 if view.to_move else 1,
        "stock": view.stock_size,
        "pile": view.pile,
        "hands": [own_hand(view), opposite_hand(view)],
        "turn": [event._asdict() for event in turn],
    }


def result_frame(record: Record, number: int) -> Frame:
    """Both hands at the end of deal `number`, counted from 1."""
    deal = record.deals[number - 1]
    return {
        "deal": number,
        "scores": score_match(record.rules, [done.points for done in record.deals[:number]]).points,
        "result": {
            "outcome": deal.outcome,
            "knocker": deal.knocker,
            "points": deal.points,
            "hands": [_shown_hand(deal, seat) for seat in (0, 1)],
            "terms": [term._asdict() for term in score_terms(deal)],
            "wash": WASH_REASONS[deal.wash_reason] if deal.wash_reason else None,
        },
    }


def _shown_hand(deal: DealResult, seat: int) -> Frame:
    return {
        "melds": deal.melds[seat],
        "layoffs": () if seat == deal.knocker else deal.layoffs,
        "loose": deadwood_cards(deal, seat),
        "deadwood": deal.deadwood[seat],
    }


def sheet_frame(record: Record) -> Frame:
    result = record.result
    return {
        "deal": len(record.deals),
        "scores": result.totals,
        "sheet": {
            "deals": [{"outcome": deal.outcome, "points": deal.points} for deal in record.deals],
            "points": result.points,
            "bonuses": [{"label": label, "points": points} for label, points in bonus_rows(record)],
            "totals": result.totals,
            "finished": result.finished,
            "winner": result.winner,
        },
    }
