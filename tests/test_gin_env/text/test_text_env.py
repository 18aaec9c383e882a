"""GinRummyText-v0."""

import copy

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import agents
from gin_env import IllegalActionWarning, IllegalMove, Scripted, move_text
from gin_env.records import RecordEpisodes, read_records

TEXT = "gin_env:GinRummyText-v0"


@pytest.mark.parametrize("options", [{}, {"rules": "tiny", "opponent": "simple", "episode": "match", "reward": "win"}])
def test_it_is_the_single_environment_in_words(options, tmp_path):
    plain = gym.make("gin_env:GinRummy-v0", **options)
    with RecordEpisodes(gym.make(TEXT, **options), tmp_path / "games.jsonl") as env:
        (prompt, _), _, over = env.reset(seed=3), plain.reset(seed=3), False
        while not over:
            assert prompt == plain.unwrapped.view().describe(rules=True) and prompt in env.observation_space
            move = Scripted("expert").act(plain.unwrapped.view())
            reply = f"<think>♠?</think>I choose {move_text(move)}."
            assert reply in env.action_space
            prompt, reward, over, cut, info = env.step(reply)
            assert (reward, over, cut) == plain.step(move)[1:4]
            assert (info["move"], info["reason"]) == (move_text(move), "")
        with pytest.raises(gym.error.ResetNeeded):
            env.step("stock")
    assert next(read_records(tmp_path / "games.jsonl")).deals == plain.unwrapped.deals


@pytest.mark.filterwarnings("ignore::gin_env.IllegalActionWarning")
def test_gymnasiums_checker_accepts_it():
    check_env(gym.make(TEXT).unwrapped, skip_render_check=True)


def test_an_unreadable_reply_forfeits_or_raises():
    env = gym.make(TEXT, on_illegal="raise", show_rules=False)
    prompt, _ = env.reset(seed=0)
    with pytest.raises(IllegalMove, match="does not choose a move"):
        env.step("hello")
    assert prompt == env.view().describe()

    env = gym.make(TEXT)
    env.reset(seed=0)
    with pytest.warns(IllegalActionWarning):
        _, reward, over, _, info = env.step("big gin")
    assert over and reward < -5 and info["illegal_action"]
    assert (info["move"], info["reason"]) == ("", '"big gin" is not a legal move now')


def test_an_episode_that_the_opponent_ends_at_once_takes_one_step_with_any_reply():
    env, plain = (gym.make(name, rules="tiny(max_turns=1)") for name in (TEXT, "gin_env:GinRummy-v0"))
    rewards = []
    for seed in range(10):
        assert env.reset(seed=seed, options={"first": False})[0].endswith("The deal is over.")
        plain.reset(seed=seed, options={"first": False})
        _, reward, over, _, info = env.step("Oh.")
        assert over and not info["illegal_action"] and reward == plain.step(106)[1]
        rewards.append(reward)
    assert any(rewards)


def test_the_cost_of_each_move_can_be_the_reward():
    env = gym.make(TEXT, move_values=agents.move_values, reward="cost", reward_scale=2)
    env.reset(seed=0)
    env.step("stock")
    values = agents.move_values(env.view())
    for action in (np.nanargmax(values), np.nanargmin(values)):
        _, reward, _, _, info = copy.deepcopy(env).step(move_text(action))
        assert info["cost"] == np.nanmax(values) - values[action] and reward == -2 * info["cost"]
    with pytest.warns(IllegalActionWarning):
        _, forfeit, _, _, unreadable = env.step("?")
    assert unreadable["cost"] == info["cost"] > 0 and forfeit < reward


@pytest.mark.filterwarnings("ignore::gin_env.IllegalActionWarning")
@pytest.mark.parametrize("values", [agents.move_values, lambda view: 100.0 * (np.arange(108) % 2)])
def test_a_forfeit_costs_more_than_any_episode_of_legal_moves(values):
    env = gym.make(TEXT, opponent="random", move_values=values, reward="cost", reward_scale=1)
    env.reset(seed=0)
    forfeit = env.step("?")[1]
    assert forfeit == -(4 * 125 + 1)
    totals = []
    for seed in range(3):
        env.reset(seed=seed)
        paid, costs, ended = 0, 0, False
        while not ended:
            legal = np.flatnonzero(env.action_masks())
            worst = legal[values(env.view())[legal].argmin()]
            _, reward, ended, _, info = env.step(move_text(worst))
            paid, costs = paid + reward, costs + info["cost"]
        assert forfeit < paid == pytest.approx(-min(costs, 4 * 125))
        totals.append(costs)
    assert max(totals) > 126  # More than a forfeit loses under the reward "points".


@pytest.mark.parametrize("mode", ["sync", "async"])
def test_a_stock_vector_environment_gives_each_tables_present_prompt(mode):
    envs, alone = gym.make_vec(TEXT, 2, vectorization_mode=mode), gym.make(TEXT)
    try:
        first, _ = envs.reset(seed=0)
        second = envs.step(("stock", "stock"))[0]
    finally:
        envs.close()
    assert (first[1], second[1]) == (alone.reset(seed=1)[0], alone.step("stock")[0])


def test_an_assigned_generator_fixes_the_cards():
    envs = gym.make(TEXT), gym.make(TEXT)
    for env in envs:
        env.np_random = np.random.default_rng(5)
    assert envs[0].reset()[0] == envs[1].reset()[0]


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"observation": "planes"}, "no option observation"), ({"reward": "cost"}, "move_values"), ({"x": 1}, "unknown")],
)
def test_an_option_that_cannot_be_obeyed_is_refused(options, cause):
    with pytest.raises(ValueError, match=cause):
        gym.make(TEXT, **options)
