"""TorchRL and Minari, and their examples."""

import re
import runpy
import sys

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode
from paths import REPO

from gin_env import aec

pytestmark = pytest.mark.filterwarnings("ignore:PettingZoo in TorchRL is tested")


@pytest.fixture
def run(monkeypatch, capsys):
    def run(name, size):
        monkeypatch.setattr(sys, "argv", [name, str(size)])
        runpy.run_path(str(REPO / "examples" / name), run_name="__main__")
        return capsys.readouterr().out

    return run


@pytest.mark.filterwarnings("error::gin_env.IllegalActionWarning")
def test_the_torchrl_example_finishes_deals_with_no_illegal_move(run):
    pytest.importorskip("torchrl")
    assert re.search(r"^4,096 steps: [+-]\d+\.\d\d points a deal over \d\d+ deals$", run("torchrl_ppo.py", 4096), re.M)


@pytest.mark.filterwarnings("ignore::gin_env.IllegalActionWarning")
@pytest.mark.parametrize("mode", [AutoresetMode.DISABLED, AutoresetMode.SAME_STEP])
def test_torchrl_sees_the_same_in_the_native_vector_environment_as_in_the_stock_one(mode):
    envs, nn = pytest.importorskip("torchrl.envs"), pytest.importorskip("tensordict.nn")
    seen = []
    for keywords in (
        {"autoreset_mode": mode},
        {"vectorization_mode": "sync", "vector_kwargs": {"autoreset_mode": mode}},
    ):
        tables = gym.make_vec("GinRummy-v0", 3, **keywords)
        env = envs.GymWrapper(tables, categorical_action_encoding=True)
        env.set_seed(0)

        policy = nn.TensorDictModule(
            lambda _, tables=tables: np.argmax(tables.call("action_masks"), 1), ["observation"], ["action"]
        )
        seen.append(env.rollout(40, policy, break_when_any_done=False)["next"])
    assert seen[0]["done"].sum() >= 3
    for key in ("observation", "reward", "done"):
        assert np.array_equal(seen[0][key], seen[1][key], equal_nan=True)


@pytest.mark.parametrize("mask_in_observation", [True, False])
def test_torchrl_plays_both_seats(mask_in_observation):
    envs = pytest.importorskip("torchrl.envs")
    table = aec.env(mask_in_observation=mask_in_observation, on_illegal="raise")
    env = envs.PettingZooWrapper(table, use_mask=True, categorical_actions=True, return_state=True, seed=0)
    last = env.rollout(202)[-1]["next"]
    assert last["done"].all() and last["state"].tolist() == table.state().tolist()
    assert last["player_0", "info", "points"].tolist() == [list(table.deals[0].points)]


@pytest.mark.filterwarnings("ignore:.*is set to None")
def test_the_minari_example_stores_episodes_that_replay_from_their_seeds(run, tmp_path, monkeypatch):
    minari = pytest.importorskip("minari")
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    assert run("minari_dataset.py", 8).startswith("8 episodes")
    dataset = minari.load_dataset("gin-rummy/expert-v0")
    env = dataset.recover_environment()
    for episode, about in zip(dataset, dataset.storage.get_episode_metadata(range(8)), strict=True):
        assert np.array_equal(env.reset(seed=int(about["seed"]))[0], episode.observations[0])
        assert episode.infos["action_mask"][np.arange(len(episode)), episode.actions].all()
        assert [env.step(action)[1] for action in episode.actions] == episode.rewards.tolist()


def test_torchrl_makes_the_environment_from_its_name():
    env = pytest.importorskip("torchrl.envs").GymEnv("gin_env:GinRummy-v0", opponent="simple")
    assert env.reset()["observation"].shape == (539,)
