"""`expert`, `search`, `pretrained` and `guided`."""

import pickle
import random

import numpy as np
import pytest
from game_support import DEFENDER, GIN, KNOCKER, deck_of, house, played

import agents
from agents.players.determinize import fill_in
from agents.players.pretrained import WEIGHTS
from gin_env import Deal, Match, Scripted, View, move_text
from gin_env.cards import DECK, to_bits
from gin_env.game.view import kernel_input
from gin_env.rules import FULL_SIZE_PRESETS

QUICK_SEARCH, QUICK_GUIDED = "search(rollouts=30)", "guided(rollouts=30)"


def positions(rules, seed):
    deal, player = Deal(rules, seed=seed), Scripted("expert")
    while deal.result is None:
        yield deal.view(deal.to_move)
        deal.play(player.act(deal.view(deal.to_move)))


@pytest.mark.parametrize("pickled", [False, True])
def test_a_changed_network_of_pretrained_plays_under_another_preset_too(pickled):
    player = agents.load("pretrained")
    for weights in player.network.parameters():
        weights.zero_()
    player = pickle.loads(pickle.dumps(player)) if pickled else player
    with pytest.warns(UserWarning, match="plays eaai with its changed network for five_deals"):
        assert agents.evaluate(player, "simple", "eaai", matches=20)["win_rate"] < 0.2


def test_pretrained_follows_the_rules_until_its_network_is_changed():
    player, view = agents.load("pretrained"), Deal("oklahoma", seed=3).view(0)
    before, network = player.probabilities(view), player.network
    assert (player.probabilities(view) == before).all()
    network.card.register_forward_hook(lambda layer, inputs, output: -output)
    with pytest.warns(UserWarning, match="its changed network"):
        assert (player.probabilities(view) != before).any()


@pytest.mark.parametrize(("opponent", "least"), [("simple", 0.75), ("heuristic", 0.58)])
def test_expert_is_as_strong_as_promised(opponent, least):
    assert agents.evaluate("expert", opponent, "eaai", 4000)["win_rate_ci"][0] > least


@pytest.mark.parametrize("preset", FULL_SIZE_PRESETS)
@pytest.mark.slow
def test_pretrained_beats_expert_under_every_preset(preset):
    assert agents.evaluate("pretrained", "expert", preset, 600)["win_rate"] > 0.55


def test_the_shipped_weights_are_small():
    assert 0 < sum(path.stat().st_size for path in WEIGHTS.iterdir()) <= 5_000_000


def test_pretrained_says_whose_weights_it_borrows():
    with pytest.warns(UserWarning, match="eaai with gin_bonus=20, and uses those for eaai"):
        assert agents.load("pretrained", house("eaai", gin_bonus=20)).preset == "eaai"


def test_pretrained_takes_the_likeliest_of_its_legal_moves():
    player = pickle.loads(pickle.dumps(agents.load("pretrained", "standard")))
    for view in positions("standard", 1):
        chances = player.probabilities(view)
        assert chances[view.action_mask()].sum() == pytest.approx(1)
        assert player.act(view) == chances.argmax()


@pytest.mark.parametrize(
    ("name", "biases"),
    [(QUICK_SEARCH, None), (QUICK_GUIDED, None), *(("pretrained", each) for each in (None, (900, 900), (0, -900)))],
)
def test_gin_and_big_gin_are_always_taken(name, biases):
    player = agents.load(name, "standard")
    if biases:
        player.network.head.bias += player.network.head.bias.new_tensor(biases)
    for drawn, move in (("Kh", "knock Kh"), ("6c", "big gin")):
        hand = played(Deal("standard", deck=deck_of(GIN, DEFENDER, f"Qh {drawn}")), "pass", "pass", "stock").view(0)
        assert move_text(player.act(hand)) == move


@pytest.mark.parametrize("name", ["pretrained", QUICK_SEARCH, QUICK_GUIDED])
@pytest.mark.parametrize("preset", ["classic", "oklahoma"])
def test_a_move_is_legal_and_the_same_wherever_the_hidden_cards_lie(name, preset):
    player, rng = agents.load(name, preset, seed=5), random.Random(0)
    for view in positions(preset, 2):
        other = view.sample_deal(rng.getrandbits(32)).view(0 if view.first else 1)
        assert player.act(view) == player.act(other)
        assert view.action_mask()[player.act(view)]


def test_guided_departs_from_the_policy_only_for_a_move_that_it_thought_likely():
    policy, guided = agents.load("pretrained", "eaai"), pickle.loads(pickle.dumps(agents.load("guided", "eaai")))
    views = [view for seed in range(6) for view in positions("eaai", seed)]
    odds = [policy.probabilities(view)[guided.act(view)] / policy.probabilities(view).max() for view in views]
    assert 0.05 <= min(odds) < 1


def test_a_budget_is_part_of_a_searching_players_name():
    assert [agents.load(name).name for name in ("Guided", QUICK_GUIDED)] == ["guided", QUICK_GUIDED]
    with pytest.raises(ValueError, match="rollouts"):
        agents.load("guided(rollouts=0)")


def test_search_knocks_when_that_wins_the_match():
    moves = ["pass", "pass", "stock Kh"]
    view = View.from_moves("eaai", KNOCKER, "Qh", True, moves, scores=(95, 90), deals_won=(3, 3), deal_index=6)
    assert move_text(agents.load("search", "eaai").act(view)) == "knock Kh"


def test_searchs_guesses_fit_what_the_seat_has_seen():
    guesses = set()
    for key, view in enumerate(positions("eaai", 3)):
        tables, _, seat = kernel_input(view)
        table = tables.copy()[0]
        fill_in(table, seat, key)
        board, hand = table["board"], int(table["seats"][1 - seat]["hand"])
        stock = to_bits(table["deck"][52 - view.stock_size :].tolist())
        assert hand.bit_count() == 10
        assert not board["known"][1 - seat] & ~hand
        assert hand + stock + int(board["pile"]) + int(table["seats"][seat]["hand"]) == DECK
        guesses.add(hand)
    assert len(guesses) > 5


@pytest.mark.parametrize("name", ["expert", "search", "pretrained", "guided"])
def test_a_player_asked_out_of_turn_says_so(name):
    with pytest.raises(ValueError, match="not this seat's turn"):
        agents.load(name).act(Match(seed=0).view(1))


def test_a_users_player_loads_by_import_and_has_certain_probabilities(tmp_path, monkeypatch):
    (tmp_path / "lazy_player.py").write_text("class Lazy:\n    def act(self, view):\n        return 104\n")
    monkeypatch.syspath_prepend(tmp_path)
    chances = agents.move_probabilities(agents.load("lazy_player:Lazy"), Deal(seed=0).view(0))
    assert np.array_equal(chances, np.arange(108) == 104)
