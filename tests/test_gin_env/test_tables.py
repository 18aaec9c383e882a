"""What every environment gets from the tables: names, rules, deals' endings, saved state and illegal moves."""

import pickle
import pickletools
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
from game_support import house, random_actions, same

import agents
import gin_env
from gin_env import IllegalMove, Scripted, TwoSeatEnv, aec
from gin_env.sb3 import GinVecEnv
from gin_env.seats.states import States
from gin_env.tables import Tables

ID = "gin_env:GinRummy-v0"


@pytest.mark.parametrize("name", agents.PLAYER_NAMES)
def test_every_players_name_is_an_opponent(name):
    env = gym.make(ID, opponent=f"{name}(rollouts=5)" if name in ("search", "guided") else name)
    env.reset(seed=0, options={"first": False})
    assert env.unwrapped.opponent_name.startswith(name) and len(env.unwrapped.view().moves) == 2


@pytest.mark.slow
def test_a_shipped_opponent_loads_no_torch():
    code = f"import sys, gymnasium as g; g.make({ID!r}, opponent='pretrained').reset(); print('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "False\n"


class TrainedFor(Scripted):
    def __init__(self, rules):
        super().__init__("simple")
        self.trained_rules = gin_env.as_rules(rules)


def test_without_rules_an_environment_takes_its_opponents():
    assert str(gym.make(ID, opponent=["simple", TrainedFor("eaai")]).unwrapped.rules) == "eaai"
    with pytest.raises(ValueError, match=r"different rules .* --rules"):
        gym.make(ID, opponent=[TrainedFor("classic"), TrainedFor("eaai")])
    with pytest.warns(UserWarning, match="trained for eaai, but is playing classic"):
        assert str(gym.make(ID, rules="classic", opponent=TrainedFor("eaai")).unwrapped.rules) == "classic"


@pytest.mark.parametrize("name", ["pretrained", "pretrained-v2", "guided(rollouts=5)"])
def test_a_shipped_agent_plays_by_the_rules_at_the_table(name):
    plain, fitted = (
        agents.evaluate(agents.load(name, rules), "simple", "oklahoma", matches=2 if "(" in name else 20)
        for rules in (None, "oklahoma")
    )
    assert plain == fitted
    with pytest.raises(ValueError, match=name.partition("(")[0]):
        gym.make(ID, rules="seven_card", opponent=name)


def test_probabilities_use_what_a_player_remembers():
    match, player = gin_env.Match("eaai", seed=3), agents.load("pretrained-v2")
    seated, changed = gin_env.MatchPlayer(player), 0
    while len(match.deals) < 2:
        view, told = match.view(match.to_move), len(match.deals)
        if match.to_move == 0:
            chances = seated.probabilities(view)
            assert chances.argmax() == seated.act(view) and chances.sum() == pytest.approx(1)
            if told == 0:
                assert chances == pytest.approx(player.probabilities(view), abs=1e-4)
            changed += not np.allclose(chances, player.probabilities(view), atol=1e-3)
        match.play(Scripted("simple").act(view))
        if len(match.deals) > told:
            seated.on_showdown(match.showdown(0))
    assert changed and seated.has_probabilities


def test_every_deal_of_a_match_is_reported_once_with_its_showdown():
    """With three cards, an opponent often ends a deal before the learner has moved in it."""
    env, player = (
        gym.make(ID, rules="tiny(deals=40)", opponent="simple", episode="match", showdowns=True),
        Scripted("simple"),
    )
    env.reset(seed=0)
    ended, told = False, []
    while not ended:
        view = env.unwrapped.view()
        _, _, ended, _, info = env.step(player.act(view) if view.to_move else 106)
        assert info["deal_ended"] == bool(info["showdowns"])
        told.append(info["showdowns"])
    assert [each.hands for some in told for each in some] == [deal.hands for deal in env.unwrapped.deals]
    assert max(map(len, told)) > 1


def test_both_seats_are_told_of_a_deal_from_their_own_side():
    env, player = aec.env("five_deals", showdowns=True), Scripted("simple")
    env.reset(seed=0)
    while not env.deals:
        assert not any(info["deal_ended"] for info in env.infos.values())
        env.step(player.act(env.view()))
    first, second = (env.infos[agent]["showdowns"][0] for agent in aec.AGENTS)
    assert first.hands == second.hands[::-1] == env.deals[0].hands and env.infos["player_1"]["deal_ended"]


def test_an_agent_that_reads_its_info_on_its_own_turns_hears_of_each_deal_once():
    env, player = aec.env("five_deals", episode="match", showdowns=True), Scripted("simple")
    env.reset(seed=0)
    heard = {agent: [] for agent in aec.AGENTS}
    for agent in env.agent_iter():
        _, reward, terminated, _, info = env.last()
        assert info["deal_ended"] == bool(info["showdowns"])
        assert info["deal_ended"] or not reward
        heard[agent] += [showdown.hands for showdown in info["showdowns"]]
        env.step(None if terminated else player.act(env.view()))
    assert heard["player_0"] == [hands[::-1] for hands in heard["player_1"]] == [deal.hands for deal in env.deals]


def test_a_reader_of_both_infos_at_every_step_counts_each_deal_once():
    env, player = aec.env("five_deals", episode="match"), Scripted("simple")
    env.reset(seed=0)
    counts = np.zeros(2)
    while not any(env.terminations.values()):
        env.step(player.act(env.view()))
        counts += [info["deal_ended"] for info in env.infos.values()]
    assert counts.tolist() == [5, 5]


def test_a_forfeited_lone_deal_has_no_points_even_if_the_opponent_had_ended_it():
    env, envs = gym.make(ID, opponent="simple"), gym.make_vec(ID, 1, opponent="simple")
    assert np.flatnonzero(env.reset(seed=555)[1]["action_mask"]).tolist() == [106]
    envs.reset(seed=555)
    with pytest.warns(UserWarning, match="forfeit"):
        alone, together = env.step(104)[-1], envs.step([104])[-1]
    assert alone["points"].tolist() == together["points"][0].tolist() == [0, 0]


def is_plain(value):
    if isinstance(value, dict | list):
        return all(map(is_plain, value.values() if isinstance(value, dict) else value))
    return isinstance(value, bool | int) or (isinstance(value, np.ndarray) and value.dtype.kind in "bif")


@pytest.mark.parametrize("both_seats", [False, True])
def test_a_state_dict_is_plain_and_goes_on_exactly(both_seats):
    def make():
        if both_seats:
            return TwoSeatEnv(5, episode="match")
        return gym.make_vec(ID, 5, episode="match", opponent=["simple", "pretrained-v2"], autoreset_mode="same_step")

    def play(envs, steps):
        rng = np.random.default_rng(0)
        masks = (np.array([envs.view(table).action_mask() for table in range(5)]) for _ in range(steps))
        return [(envs.step(random_actions(each, rng))[:4], envs.standings()) for each in masks]

    first, second = make(), make()
    first.reset(seed=2)
    play(first, 170)
    assert first.standings().deal.any() and is_plain(first.state_dict())
    restored = second.load_state_dict(first.state_dict())
    assert same(restored[1 if both_seats else 0][3], gin_env.encode(first.view(3)))
    assert same(play(second, 90), play(first, 90))
    with pytest.raises(ValueError, match="5 tables, not 2"):
        TwoSeatEnv(2).load_state_dict(first.state_dict())


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: gym.make_vec(ID, 8, rules="five_deals(gin_bonus=10)"), "other rules than five_deals"),
        (lambda: gym.make_vec(ID, 8, rules="seven_card"), "other rules than five_deals"),
        (lambda: gym.make_vec(ID, 8, episode="match"), "another kind of episode"),
        (lambda: TwoSeatEnv(8), "both seats"),
    ],
)
def test_the_state_of_an_unlike_environment_is_refused_and_changes_nothing(make, cause):
    envs, other = gym.make_vec(ID, 8), make()
    envs.reset(seed=0)
    other.reset(seed=1)
    before = envs.state_dict()
    with pytest.raises(ValueError, match=cause):
        envs.load_state_dict(other.state_dict())
    with pytest.raises(ValueError, match="state_dict gave"):
        envs.load_state_dict({"weights": 1})
    assert same(envs.state_dict(), before)


def play_until_an_end(envs):
    """The first step in which a deal ends."""
    while True:
        actions = [Scripted("simple").act(envs.view(table)) for table in range(envs.num_envs)]
        info = envs.step(np.array(actions))[4]
        if info["deal_ended"].any():
            return info


def test_showdowns_are_reported_after_loading_a_state_without_them():
    plain, telling = gym.make_vec(ID, 2), gym.make_vec(ID, 2, showdowns=True)
    plain.reset(seed=0)
    telling.load_state_dict(plain.state_dict())
    info = play_until_an_end(telling)
    assert list(map(bool, info["showdowns"])) == info["deal_ended"].tolist()


def test_a_match_goes_on_after_loading_a_state_with_showdowns():
    plain, telling = (gym.make_vec(ID, 2, episode="match", showdowns=each) for each in (False, True))
    telling.reset(seed=0)
    plain.load_state_dict(telling.state_dict())
    for _ in range(3):
        assert same(play_until_an_end(plain)["points"], play_until_an_end(telling)["points"])


class Counting:
    """Each match has its own copy, which counts its moves."""

    def __init__(self, counts):
        self.counts, self.moves = counts, 0

    def for_match(self):
        return Counting(self.counts)

    def act(self, view):
        self.counts.append(self.moves)
        self.moves += 1
        return Scripted("simple").act(view)


def test_loading_a_state_makes_an_opponent_forget_the_games_that_it_replaces():
    counts = []
    envs = gym.make_vec(ID, 1, opponent=Counting(counts), episode="match")
    envs.reset(seed=0)
    state = envs.state_dict()
    play_until_an_end(envs)
    envs.load_state_dict(state)
    counts.clear()
    play_until_an_end(envs)
    assert counts[0] == 0


def test_loading_a_state_keeps_assigned_generators():
    envs = gym.make_vec(ID, 2)
    envs.reset(seed=0)
    generators = [np.random.default_rng(table) for table in range(2)]
    envs.set_attr("np_random", generators)
    envs.load_state_dict(envs.state_dict())
    assert list(envs.get_attr("np_random")) == generators


def test_a_saved_state_shares_no_list_with_a_recurrent_player():
    states = States(lambda size: [[] for _ in range(size)], 2)
    states.get(np.arange(2))[0].append("first")
    saved = states.state_dict()
    states.get(np.arange(2))[0].append("later")
    states.load_state_dict(saved)
    states.get(np.arange(2))[0].append("later still")
    assert saved["states"] == [["first"], []]


@pytest.mark.parametrize("make", [lambda: gym.make(ID), lambda: gym.make_vec(ID, 2), aec.env, GinVecEnv, TwoSeatEnv])
def test_a_pickle_names_no_private_class_and_a_later_format_is_refused(make):
    env = make()
    env.reset()
    words = {word for _, word, _ in pickletools.genops(pickle.dumps(env)) if isinstance(word, str)}
    assert not [word for word in words if word.startswith(("gin_env.tables", "gin_env.seats"))]
    with pytest.raises(ValueError, match="needs a newer gin-env"):
        make().__setstate__(env.__getstate__() | {"format": 99})


class Clumsy:
    """It gives this answer in its first turn of the second deal, if it moves first there."""

    def __init__(self, answer):
        self.answer = answer

    def act(self, view):
        if view.deal_index == 1 and len(view.moves) < 2 and view.first:
            if isinstance(self.answer, Exception):
                raise self.answer
            return self.answer
        return Scripted("simple").act(view)


def played(answer, on_illegal, size=8):
    tables = Tables(
        house("five_deals", deals=3), size, Scripted("simple"), [(Clumsy(answer), 1)], on_illegal=on_illegal
    )
    tables.seed(1, np.arange(size))
    tables.start(tables.rows[::2], first=0)
    tables.start(tables.rows[1::2], first=1)
    tables.run(tables.rows)
    return tables


@pytest.mark.parametrize("answer", ["big gin", "fold", None, 500, IllegalMove("no idea")])
def test_an_illegal_move_stops_forfeits_or_is_replaced(answer):
    with pytest.raises(IllegalMove):
        played(answer, "stop")
    lost, replaced = played(answer, "forfeit"), played(answer, "random")
    assert lost.illegal_moves.tolist() == [[0, 1], [0, 0]] * 4
    assert lost.forfeiters.tolist() == [1, -1] * 4 and lost.array["board"]["deal_index"].tolist() == [1, 2] * 4
    assert replaced.illegal_moves[::2, 1].all() and not replaced.illegal_moves[1::2].any()
    assert (replaced.forfeiters == -1).all() and replaced.array["finished"].all()
    assert same(played(answer, "random", 2).array["totals"], replaced.array["totals"][:2])
