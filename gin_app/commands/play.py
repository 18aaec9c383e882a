"""Play against the computer in a browser, or watch two agents play."""

import argparse

from gin_app.arena_flags import RULES_FORMS, loading_options
from gin_app.web.options import add_player_arguments, add_server_arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "players",
        nargs="*",
        metavar="PLAYER",
        help="run folders or other players to offer beside the built-in ones; the first is the opponent",
    )
    parser.add_argument("--rules", help=f"{RULES_FORMS} (default: five_deals)")
    parser.add_argument("--opponent", metavar="PLAYER", help="opponent to start with (default: heuristic)")
    parser.add_argument("--hint", metavar="PLAYER", help="who gives hints (default: the first PLAYER, or pretrained)")
    parser.add_argument("--seed", type=int, help="deal the same cards at every start (default: at random)")
    add_player_arguments(parser)
    add_server_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from gin_app.web import best, server
    from gin_app.web.lobby import Lobby, dealer
    from gin_app.web.roster import Roster
    from gin_env import Match, as_rules
    from gin_env.checks import seed_or_random

    rules = as_rules("five_deals" if args.rules is None else args.rules)
    named = [name for name in (*args.players, args.opponent, args.hint) if name is not None]
    roster = Roster(named, seed_or_random(args.seed), **loading_options(args))
    scores = best.BestScores(args.scores or best.default_path())
    first = next(iter(args.players), None)
    opponent = roster.label_of(args.opponent or first or "heuristic")
    hint = roster.label_of(args.hint or first or "pretrained")
    given = {
        "rules": args.rules and str(rules),
        "opponent": (args.opponent or first) and roster.identity(opponent),
        "seed": args.seed,
    }

    with server.listen(args.host, args.port) as listener:
        for name in named:
            roster.prepare(roster.label_of(name), rules)
        if roster.with_memory(opponent, rules) is None:
            # The first page then has no compiling to wait for.
            roster.move(opponent, Match(rules).view(0))
        lobby = Lobby(
            roster,
            scores,
            str(rules),
            opponent,
            hint,
            new_match=dealer(args.seed),
            hint_named=bool(args.hint or first),
            asked={name: value for name, value in given.items() if value is not None},
        )
        server.serve(lobby, listener, args.host, not args.no_open)
