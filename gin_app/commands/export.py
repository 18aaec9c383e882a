"""Write a learned player's network as ONNX: observations and masks in, the probabilities of the 108 actions out."""

import argparse

import agents
from gin_app.arena_flags import add_loading_arguments, loading_options
from gin_app.flags import user_path
from gin_env.files import write_atomically
from gin_env.players import player_name


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("player", help="a shipped agent, a run folder, a checkpoint or a Stable-Baselines3 (SB3) zip")
    parser.add_argument("file", type=user_path, metavar="FILE.onnx", help="where to write it")
    parser.add_argument("--rules", help="chooses the weights of pretrained (default: five_deals)")
    add_loading_arguments(parser, without=("sample", "move_seconds"))


def run(args: argparse.Namespace) -> None:
    from agents.players.learned import Learned, Recurrent
    from agents.players.pretrained import Pretrained

    file = args.file
    if file.suffix.lower() != ".onnx":  # So that a slip in the order of the arguments cannot replace a checkpoint.
        raise ValueError(f"the file's name must end in .onnx, unlike {file}")
    player = agents.load(args.player, args.rules, **loading_options(args))
    if not isinstance(player, Learned) or (hasattr(player, "initial_state") and not isinstance(player, Recurrent)):
        raise ValueError(
            f"{player_name(player)} does not play by a network alone, so it cannot be exported; "
            "another program can play against it through gin-rummy bot"
        )
    if args.rules is not None and not isinstance(player, Pretrained):
        raise ValueError(f"--rules chooses among the weights of pretrained, and {player_name(player)} has only one set")
    from agents.formats.onnx import to_onnx

    file.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(file, to_onnx(player.network, player.sees_score, player.trained_rules))
    print(
        f"Wrote {file}. It takes {player.observation} observations ({player.network.encoding.size} values) and masks."
    )
