"""Each flag of `play` and `replay` is obeyed or refused."""

import json
import shlex
import socket
import sys

import pytest
import torch
from paths import FIXTURES

import agents
import gin_env
from agents.players.pretrained import weights_for
from gin_app.cli import main
from gin_app.web import server
from gin_env import Match, as_rules

RECORD, RUN = str(FIXTURES / "record_v1.jsonl"), str(FIXTURES / "run_v1")
SILENT = "run:" + shlex.join([sys.executable, "-S", "-c", "input(); input(); input()"])
COMMANDS = [["play"], ["replay", RECORD, "--browser"]]


class Net(torch.nn.Module):
    """Prefers the highest action number, so the upcard to the stock."""

    def __init__(self, encoding):
        super().__init__()
        self.encoding, self.logits = encoding, torch.nn.Parameter(torch.arange(108.0))

    def forward(self, observations):
        return self.logits.expand(len(observations), -1)


@pytest.fixture
def served(monkeypatch, tmp_path):
    """Runs a command as far as the start of its server, and gives what that server would get."""
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    found = {}

    def serve(lobby, listener, host, open_browser):
        found.update(lobby=lobby, address=listener.getsockname(), host=host, opens=open_browser, **lobby.options())

    def served(*arguments):
        assert main([*map(str, arguments), *([] if "--port" in arguments else ["--port", "0"])]) == 0
        return dict(found)

    monkeypatch.setattr(server, "serve", serve)
    return served


@pytest.mark.parametrize("command", COMMANDS, ids=["play", "replay"])
def test_the_servers_flags(served, command, tmp_path):
    plain = served(*command)
    assert (plain["host"], plain["opens"], plain["lobby"].best.folder) == (
        "127.0.0.1",
        True,
        tmp_path / "gin-env/best-saved",
    )
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    found = served(*command, "--port", port, "--host", "localhost", "--no-open", "--scores", FIXTURES / "best_v1.json")
    assert (found["address"][1], found["host"], found["opens"]) == (port, "localhost", False)
    assert found["lobby"].best.get("five_deals") == 87


@pytest.mark.parametrize("command", COMMANDS, ids=["play", "replay"])
@pytest.mark.parametrize(
    "form", ["eaai(gin_bonus=20)", "EAAI with gin_bonus=20", json.dumps({"preset": "eaai", "gin_bonus": 20})]
)
def test_house_rules_in_every_form(served, command, form):
    found = served(*command, "--rules", form)
    assert found["rules"] in found["presets"]
    with found["lobby"].use(found["lobby"].open_game(found["rules"], "simple")) as game:
        assert game.position(0).view.rules == as_rules("eaai").changed({"gin_bonus": 20})


def test_who_plays_and_who_hints(served):
    def choices(*arguments):
        found = served("play", *arguments)
        return found["opponent"], found["hint"]

    assert choices() == ("heuristic", None)
    assert choices(RUN, "simple(knock_at=3)") == ("run_v1", "run_v1")
    assert choices(RUN, "--opponent", "expert", "--hint", "simple") == ("expert", "simple")
    found = served("replay", RECORD, "--browser", "--agent", "expert", "--match", "2")
    assert (found["hint"], found["record"]["match"]) == ("expert", 2)


def test_without_rules_the_players_own_are_played(served, tmp_path, capsys):
    eaai, classic = (str(weights_for(preset)) for preset in ("eaai", "classic"))
    assert served("play", eaai, classic)["rules"] == served("play", "--hint", eaai)["rules"] == "eaai"
    assert served("replay", RECORD, "--browser", "--agent", eaai)["rules"] == "eaai"
    assert served("play", eaai, "--rules", "oklahoma")["rules"] == "oklahoma"
    assert main(["play", eaai, classic, "--opponent", "simple", "--port", "0"]) == 2
    assert "choose with --rules" in capsys.readouterr().err


def test_a_seed_fixes_the_cards(served):
    lobby = served("play", "--seed", "7")["lobby"]
    assert [lobby.new_match("classic").deck for _ in range(2)] == [Match("classic", seed=seed).deck for seed in (7, 8)]


def test_a_checkpoints_own_network_is_used_only_when_named(served, tmp_path, capsys):
    path, flag = tmp_path / "own.safetensors", ["--network", "test_table_flags:Net"]
    agents.save(Net(gin_env.encoding("planes")), path)
    for command in (["play", path], ["replay", RECORD, "--browser", "--agent", path]):
        found = served(*command, *flag)
        with found["lobby"].use(found["lobby"].open_game("five_deals", "simple")) as game:
            assert game.hint(0, found["hint"])["preferred"] == "upcard"
        assert main([*map(str, command), "--port", "0"]) == 2 and "network" in capsys.readouterr().err
    assert main(["replay", RECORD, "--match", "1", "--agent", str(path), *flag]) == 0
    assert "own.safetensors prefers upcard" in capsys.readouterr().out


def test_the_text_replay(capsys):
    def printed(*flags):
        assert main(["replay", RECORD, *flags]) == 0
        return capsys.readouterr().out

    assert printed("--match", "2").startswith("Match 2:") and "Match 1" not in printed("--match", "2")
    assert printed("--check", "--match", "2") == "Verified 1 match, 1 deal.\n"
    assert "expert prefers" in (text := printed("--match", "1", "--agent", "expert")) and "%" not in text
    assert "Recurrent prefers" in printed("--match", "1", "--agent", "table_players:Recurrent")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["play", "--port", "0", "--rules", "eaai(gin=1)"], "unknown rule 'gin'"),
        (["play", "--port", "0", "--rules", ""], "unknown preset"),
        (["play", "--port", "0", "--rules", "tiny", "--hint", "pretrained"], "only knows the full-size game"),
        (["play", "--seed", "-1"], "seed must be from 0"),
        (["play", "--port", "70000"], "the port must be from 0"),
        (["play", "--port", "0", "--hint", "nobody"], "unknown player"),
        (["play", "--port", "0", "--opponent", "run:no-such-program now"], "no such program"),
        (["play", "--network", "nets:Net"], "--network is for a run folder or a checkpoint"),
        (["play", "--activation", "relu"], "--activation is for a run folder or a checkpoint"),
        (["play", "--port", "0", "eaai:MyBot"], "as eaai:CLASS@CLASSPATH"),
        (["play", "--scores", RECORD], "not a best-score file"),
        (["replay", RECORD, "--rules", "eaai"], "a record holds its own rules"),
        (["replay", RECORD, "--network", "nets:Net"], "--network is for a run folder or a checkpoint"),
        (["play", "--move-seconds", "1"], "--move-seconds is for a program"),
        (["replay", RECORD, "--agent", SILENT, "--move-seconds", "0.01"], "gave no answer in 0.06 seconds"),
        (["replay", RECORD, "--port", "1"], "--port needs --browser"),
        (["replay", RECORD, "--host", "localhost"], "--host needs --browser"),
        (["replay", RECORD, "--no-open"], "--no-open needs --browser"),
        (["replay", RECORD, "--check", "--scores", "best.json"], "--scores needs --browser"),
        (["replay", RECORD, "--check", "--agent", "simple"], "--check shows no moves"),
        (["replay", RECORD, "--match", "99"], "there is no match 99"),
        (
            ["replay", RECORD, "--agent", "table_players:NotANumber"],
            "match 1: table_players:NotANumber failed in deal 1",
        ),
    ],
    ids=lambda value: " ".join(value).replace(RECORD, "FILE").replace(SILENT, "BOT") if isinstance(value, list) else "",
)
def test_a_flag_that_cannot_be_obeyed_is_refused(served, capsys, arguments, message):
    assert main(arguments) == 2 and message in capsys.readouterr().err


def test_no_player_is_given_the_seed_of_the_decks(served):
    lobby = served("play", "--seed", 424242)["lobby"]
    assert lobby.new_match(as_rules("eaai")).seed == 424242 != lobby.roster.player("random").seed


def test_without_a_home_folder_the_error_says_how_to_keep_scores(monkeypatch, capsys):
    def homeless():
        raise RuntimeError("Could not determine home directory.")

    monkeypatch.delenv("XDG_DATA_HOME", raising=False)
    monkeypatch.setattr("pathlib.Path.home", homeless)
    assert main(["play", "--no-open", "--port", "0"]) == 2
    assert "set HOME, or give --scores FILE" in capsys.readouterr().err
