"""Play against the computer in a browser, or watch two agents play."""

import argparse

from gin_app.web.options import add_server_arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "players",
        nargs="*",
        metavar="PLAYER",
        help="run folders or other players to offer beside the built-in ones; the first is the opponent",
    )
    parser.add_argument("--rules", default="five_deals", help="preset to start with (default: %(default)s)")
    parser.add_argument("--opponent", metavar="PLAYER", help="opponent to start with (default: heuristic)")
    parser.add_argument("--hint", metavar="PLAYER", help="who gives hints (default: the first PLAYER, or pretrained)")
    parser.add_argument("--seed", type=int, help="deal the same cards at every start (default: at random)")
    add_server_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from gin_app.web import best, server
    from gin_app.web.lobby import Lobby, dealer
    from gin_app.web.roster import Roster
    from gin_env import Match, Rules
    from gin_env.checks import seed_or_random

    rules = Rules.preset(args.rules)
    named = [name for name in (*args.players, args.opponent, args.hint) if name is not None]
    roster = Roster(named, seed_or_random(args.seed))
    scores = best.BestScores(args.scores or best.default_path())
    opponent = roster.label_of(args.opponent or next(iter(args.players), "heuristic"))
    hint = roster.label_of(args.hint or next(iter(args.players), "pretrained"))

    with server.listen(args.host, args.port) as listener:
        for name in named:
            roster.prepare(roster.label_of(name), rules)
        # Any compiling then happens here, where it says so, and not behind a silent page.
        roster.move(opponent, Match(rules).view(0))
        lobby = Lobby(roster, scores, str(rules), opponent, hint, new_match=dealer(args.seed))
        server.serve(lobby, listener, args.host, not args.no_open)
