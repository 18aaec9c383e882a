"""`GinRummy-v0`: its options, rewards and endings."""

import random
import warnings

import gymnasium as gym
import numpy as np
import pytest
from game_support import DEFENDER, GIN, KNOCKER, Prefers, deck_of, house, play_episode, random_rules, same
from gymnasium.utils.env_checker import check_env as gymnasium_check
from pytest import approx
from stable_baselines3.common.env_checker import check_env as sb3_check

from gin_env import IllegalActionWarning, IllegalMove, Scripted, parse_move, score_match
from gin_env.encodings import ENCODINGS

QUICK = deck_of(KNOCKER, DEFENDER, "Qh Kh")
KNOCKS = Prefers("pass", "stock", "knock Kh")
STOCK, PASS, BIG_GIN = 104, 106, 107


def make(**options):
    return gym.make("gin_env:GinRummy-v0", **options)


@pytest.mark.parametrize("check", [gymnasium_check, sb3_check])
@pytest.mark.parametrize(
    "options",
    [
        *({"observation": name} for name in ENCODINGS),
        {"rules": "oklahoma", "episode": "match", "reward": "win", "opponent": {"simple": 1, "random": 2}},
        {"rules": "classic", "mask_in_observation": True, "privileged": True, "reward": "score"},
    ],
    ids=str,
)
def test_both_libraries_checks_pass_with_no_other_warning(check, options):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.simplefilter("ignore", IllegalActionWarning)
        check(make(**options).unwrapped)


def test_a_step_returns_the_types_that_libraries_expect():
    env = make()
    for observation, reward, terminated, truncated, info in play_episode(env, seed=0):
        assert (observation.dtype, type(reward), type(terminated), truncated) == (np.float32, float, bool, False)
        assert (info["action_mask"].dtype, info["illegal_action"], info["deal_ended"]) == (np.int8, False, terminated)
    assert env.action_masks().dtype == bool and same(env.action_masks(), info["action_mask"])


def test_one_seed_gives_one_run_of_episodes():
    def run(env, seed):
        return [play_episode(env, seed=seed), play_episode(env), play_episode(env)]

    used = make(opponent=["random", "heuristic"])
    first = run(used, 1)
    assert same(first, run(used, 1)) and same(first, run(make(opponent=["random", "heuristic"]), np.int64(1)))
    assert not same(first[0], first[1]) and not same(first, run(used, 2))


def test_without_a_seed_each_environment_differs():
    assert not same(make().reset(), make().reset())


def test_a_seed_deals_the_same_cards_whatever_is_played():
    decks = []
    for name in ("simple", "random"):
        env = make(opponent=name, episode="match")
        play_episode(env, Scripted(name), seed=4)
        play_episode(env, Scripted(name))
        decks.append([(deal.deck, deal.first) for deal in env.deals])
    assert decks[0] == decks[1] and len(decks[0]) == 5


def test_a_coin_decides_who_starts_unless_told():
    env = make()

    def starts(**options):
        return sum(bool(env.reset(seed=seed, options=options)) and env.view().first for seed in range(400))

    assert 160 < starts() < 240
    assert (starts(first=True), starts(first=False)) == (400, 0)


@pytest.mark.parametrize(("first", "hand"), [(True, KNOCKER), (False, DEFENDER)])
def test_a_given_deck_lists_the_first_movers_cards_first(first, hand):
    env = make(rules="eaai")
    env.reset(options={"deck": " ".join(QUICK), "first": first})
    assert set(env.view().hand) == set(hand.split())


@pytest.mark.parametrize(
    ("options", "as_knocker", "as_defender"),
    [
        ({}, 14 / 25, -14 / 25),
        ({"reward": "points", "reward_scale": 2}, 28, -28),
        ({"reward": "score", "reward_scale": 1}, 14, 0),
        ({"reward": "win"}, 1, -1),
    ],
)
def test_a_deal_pays_at_its_end_and_no_match_bonus(options, as_knocker, as_defender):
    env = make(rules=house("standard", target=10), opponent=KNOCKS, **options)
    for first, reward, points in ((True, as_knocker, (14, 0)), (False, as_defender, (0, 14))):
        *before, last = play_episode(env, KNOCKS, options={"deck": QUICK, "first": first})
        assert (last[1], tuple(last[4]["points"])) == (approx(reward), points)
        assert not any(step[1] for step in before)


@pytest.mark.parametrize("reward", ["points", "score", "win"])
def test_a_match_pays_each_deal_as_it_ends_and_the_bonuses_last(reward):
    rng, player = random.Random(0), Scripted("simple")
    for seed in range(15):
        rules = random_rules(rng)
        env = make(rules=rules, episode="match", reward=reward, reward_scale=1)
        env.reset(seed=seed)
        ended, paid = False, 0
        while not ended:
            _, earned, ended, _, info = env.step(player.act(env.view()))
            sheet = score_match(rules, [deal.points for deal in env.deals])
            (own, other), paid = sheet.totals, paid + earned
            assert ended == sheet.finished
            assert paid == {"points": own - other, "score": own, "win": np.sign(own - other) * ended}[reward]
        assert tuple(info["points"]) == sheet.totals


def test_a_wash_terminates_and_pays_nothing():
    env = make(opponent=Prefers("stock"), reward="win")
    _, reward, terminated, truncated, info = play_episode(env, Prefers("stock"), seed=0)[-1]
    assert (env.deals[0].outcome, reward, terminated, truncated, *info["points"]) == ("wash", 0, True, False, 0, 0)


@pytest.mark.parametrize("opponent", ["simple", KNOCKS])
@pytest.mark.parametrize(("episode", "reward"), [("deal", -25), ("match", -25 - 3)])
def test_an_episode_that_ends_before_the_learner_moves_has_one_pass(opponent, episode, reward):
    env = make(rules=house("five_deals", deals=1, box_bonus=3), opponent=opponent, episode=episode, reward_scale=1)
    _, info = env.reset(options={"deck": QUICK, "first": False})
    assert np.flatnonzero(info["action_mask"]).tolist() == [PASS] and env.view().legal_moves() == ["pass"]
    assert env.step(Scripted("heuristic").act(env.view()))[1:3] == (reward, True)


@pytest.mark.filterwarnings("ignore::gin_env.IllegalActionWarning")
@pytest.mark.parametrize("episode", ["deal", "match"])
def test_a_forfeit_in_place_of_that_pass_still_reports_the_deal(episode):
    env = make(rules=house("five_deals", deals=1), episode=episode, showdowns=True)
    env.reset(options={"deck": QUICK, "first": False})
    info = env.step(STOCK)[4]
    assert (info["illegal_action"], info["deal_ended"], len(info["showdowns"])) == (True, True, 1)
    env.reset(seed=0, options={"first": True})
    info = env.step(BIG_GIN)[4]
    assert (info["illegal_action"], info["deal_ended"], len(info["showdowns"])) == (True, False, 0)


def test_a_deal_lost_before_the_learner_moves_is_paid_on_its_first_step():
    env = make(episode="match", reward_scale=1)
    env.reset(seed=0, options={"deck": QUICK, "first": False})
    assert (env.view().deal_index, env.view().scores) == (1, (0, 25))
    assert env.step(STOCK)[1:3] == (-25, False)


def test_an_illegal_action_forfeits_and_one_warning_explains_masks():
    env = make(reward="win")
    with pytest.warns(IllegalActionWarning, match="action_masks") as caught:
        for _ in range(3):
            env.reset(seed=0)
            _, reward, terminated, truncated, info = env.step(BIG_GIN)
            assert (reward, terminated, truncated, info["illegal_action"]) == (-1, True, False, True)
    assert len(caught) == 1


def worst_sheets(rules):
    """Ways of losing that pay the opponent most: gin against 98 points, or many boxes and then that."""
    bonus = max(rules.gin_bonus, rules.undercut_bonus, rules.big_gin_bonus or 0)
    most = (98 + bonus) * (2 if rules.spades_double else 1)
    if rules.deals:
        return most, [most] * rules.deals
    small = min(rules.target - 1, 199)
    return most, [1] * (small - 1) + [rules.target - small] * (small > 0) + [most]


@pytest.mark.filterwarnings("ignore::gin_env.IllegalActionWarning")
@pytest.mark.parametrize("reward", ["points", "score"])
def test_a_forfeit_pays_less_than_any_legal_way_on(reward):
    rng = random.Random(1)
    for rules in [house("oklahoma", target=9000, box_bonus=10_000), *(random_rules(rng) for _ in range(40))]:
        deal, deals = worst_sheets(rules)
        match = score_match(rules, [(0, points) for points in deals])
        assert match.finished
        for episode, worst in (("deal", deal), ("match", match.totals[1])):
            env = make(rules=rules, episode=episode, reward=reward, reward_scale=0.5)
            env.reset(seed=0, options={"first": True})
            assert env.step(BIG_GIN)[1] < -worst * 0.5


def test_on_illegal_raise_changes_nothing():
    env = make(on_illegal="raise")
    env.reset(options={"deck": deck_of(GIN, DEFENDER, "Qh Kh"), "first": True})
    with pytest.raises(IllegalMove, match="cannot play 'pass' in the draw phase; legal moves: stock, upcard"):
        env.step(PASS)
    env.step(STOCK)
    assert env.step(parse_move("knock Kh"))[4]["points"].tolist() == [55, 0]


@pytest.mark.parametrize("action", [108, -1, 2**70, 104.0, "stock", None, True, [104], np.array([104, 105])], ids=repr)
def test_an_action_of_the_wrong_type_or_range_is_refused_and_changes_nothing(action):
    env = make()
    env.reset(seed=0)
    before = env.view()
    with pytest.raises((TypeError, ValueError), match="an action is a whole number from 0 to 107"):
        env.step(action)
    assert env.view() == before and not env.step(np.int32(STOCK))[2]


def test_there_is_no_step_before_the_start_or_after_the_end():
    env = make()
    for call in (lambda: env.step(STOCK), env.action_masks, env.view):
        with pytest.raises(gym.error.ResetNeeded, match="reset"):
            call()
    play_episode(env, seed=0)
    with pytest.raises(gym.error.ResetNeeded, match="the episode has ended"):
        env.step(PASS)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"options": {"deck": "As 2s"}}, "52 cards, not 2"),
        ({"options": {"dek": QUICK}}, "did you mean 'deck'"),
        ({"options": {"first": 1}}, "first must be true or false"),
        ({"options": "first"}, "must be a dict"),
        ({"seed": -1}, "seed must be from 0"),
        ({"seed": 1.5}, "seed must be a whole number"),
    ],
)
def test_a_refused_reset_leaves_the_episode_running(arguments, cause):
    env, untouched = make(), make()
    env.reset(seed=0)
    untouched.reset(seed=0)
    with pytest.raises((TypeError, ValueError), match=cause):
        env.reset(**{"seed": 5} | arguments)
    assert same(env.step(STOCK), untouched.step(STOCK)) and same(env.reset(), untouched.reset())


@pytest.mark.parametrize(
    ("options", "keys"),
    [
        ({"mask_in_observation": True}, {"action_mask"}),
        ({"privileged": True}, {"privileged"}),
        ({"mask_in_observation": True, "privileged": True}, {"action_mask", "privileged"}),
    ],
)
def test_a_mask_or_hidden_cards_make_the_observation_a_dict(options, keys):
    env = make(**options)
    observation, info = env.reset(seed=0)
    assert set(observation) == {"observation"} | keys and observation in env.observation_space
    assert same(observation["observation"], make().reset(seed=0)[0])
    assert same((observation | info)["action_mask"], make().reset(seed=0)[1]["action_mask"])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"rules": "standrad"}, "did you mean 'standard'"),
        ({"rules": {"deal": 3}}, "did you mean 'deals'"),
        ({"opponent": "heuristc"}, "did you mean 'heuristic'"),
        ({"observation": "plane"}, "did you mean 'planes'"),
        ({"observation": "planes-v9"}, "unknown encoding"),
        ({"episode": "game"}, "choose from deal, match"),
        ({"reward": "wins"}, "did you mean 'win'"),
        ({"reward_scale": 0}, "reward_scale must be from"),
        ({"reward_scale": float("nan")}, "reward_scale must be from"),
        ({"on_illegal": "ignore"}, "choose from forfeit, raise"),
        ({"privileged": "yes"}, "privileged must be true or false"),
        ({"oponent": "simple"}, "did you mean 'opponent'"),
    ],
)
def test_a_bad_option_is_refused(options, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        make(**options)


def test_each_render_mode_shows_the_learners_view(capsys):
    envs = {mode: make(render_mode=mode) for mode in (None, "ansi", "human", "rgb_array")}
    for env in envs.values():
        env.reset(options={"deck": QUICK, "first": True})
    text = envs["ansi"].render()
    assert "[7h 8h 9h]" in text and "Ks" not in text and capsys.readouterr().out == text + "\n"
    assert envs["rgb_array"].render().shape[2] == 3 and envs[None].render() is None
