"""Play against the computer in a browser, or watch two agents play."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING

from gin_app.arena_flags import RULES_FORMS, loading_options
from gin_app.web.options import add_player_arguments, add_server_arguments

if TYPE_CHECKING:
    from gin_app.web.roster import Roster
    from gin_env import Rules


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "players",
        nargs="*",
        metavar="PLAYER",
        help="run folders or other players to offer beside the built-in ones; the first is the opponent",
    )
    parser.add_argument("--rules", help=f"{RULES_FORMS} (default: those the opponent was trained for, or five_deals)")
    parser.add_argument("--opponent", metavar="PLAYER", help="who plays you (default: the first PLAYER, or heuristic)")
    parser.add_argument("--hint", metavar="PLAYER", help="who gives hints (default: the first PLAYER, or the review)")
    parser.add_argument("--seed", type=int, help="deal the same cards at every start (default: at random)")
    add_player_arguments(parser)
    add_server_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from gin_app.web import best, server
    from gin_app.web.lobby import Lobby, dealer
    from gin_app.web.roster import Roster
    from gin_env.checks import seed_or_random

    named = [name for name in (*args.players, args.opponent, args.hint) if name is not None]
    players_seed = seed_or_random(args.seed)  # This also refuses a seed that is out of range.
    if args.seed is not None:
        players_seed = 0  # With the seed of the decks, a player could work out the person's hand.
    roster = Roster(named, players_seed, **loading_options(args))
    scores = best.BestScores(args.scores or best.default_path())
    first = next(iter(args.players), None)
    opponent = roster.label_of(args.opponent or first or "heuristic")
    adviser = args.hint or first

    with server.listen(args.host, args.port) as listener:
        rules = _rules_to_play(args.rules, roster, opponent, [roster.label_of(name) for name in named])
        roster.prepare(opponent, rules)
        hint = roster.prepare(roster.label_of(adviser), rules) if adviser else None
        _compile_first_move(roster, opponent, rules)
        lobby = Lobby(roster, scores, str(rules), opponent, hint, new_match=dealer(args.seed))
        server.serve(lobby, listener, args.host, not args.no_open)


def _rules_to_play(given: str | None, roster: Roster, opponent: str, named: list[str]) -> Rules:
    """Those that are given, or else the opponent's own, or else those of the other players named."""
    from gin_env.seats.pools import rules_for

    players = [roster.player(label) for label in named]
    if given is None and getattr(roster.player(opponent), "trained_rules", None) is not None:
        players = [roster.player(opponent)]
    return rules_for(players, given)


def _compile_first_move(roster: Roster, opponent: str, rules: Rules) -> None:
    """So that the first page has no compiling to wait for. A player with memory is told of no match but a real one."""
    from gin_app.web.positions import current_position
    from gin_app.web.seats import Seats
    from gin_env import Match
    from gin_env.seats import take_seat

    if not take_seat(roster.player(opponent)).remembers:
        match = Match(rules)
        Seats(roster, match.copy).move(opponent, current_position(match))
