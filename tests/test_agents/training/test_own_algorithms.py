"""A user's algorithm gets all that ours get."""

import collections
import csv
import json
import pickle

import numpy as np
import pytest
import torch
from own_algorithms import Reinforce
from resume_support import same_state, stopped
from training_support import LEAGUE, STAGE, no_pictures, tiny  # noqa: F401

import agents
import gin_env
from agents.models.checkpoints import BEST, LAST, read_checkpoint
from agents.training import Config, state, train
from agents.training.config_file import config_of
from agents.training.learner import Learner

REINFORCE, WITH_HEAD = "own_algorithms:Reinforce", "own_algorithms:WithHead"


@pytest.mark.parametrize(
    "changes",
    [
        {"algorithm": REINFORCE, **LEAGUE},
        {"algorithm": REINFORCE, "opponent": "self", "policy": "own_nets:Linear"},
        {"algorithm": WITH_HEAD},
        {"algorithm": "own_algorithms:WithUnsavedHead"},
    ],
    ids=["league", "both seats", "a subclass of PPO", "weights that only the optimiser holds"],
)
@pytest.mark.slow
def test_it_resumes_exactly_and_its_metrics_are_kept(tmp_path, changes):
    config = tiny(**changes)
    train(config, tmp_path / "whole", quiet=True)
    train(config, stopped(config, tmp_path / "broken"), resume=True, quiet=True)
    assert same_state(tmp_path / "whole", tmp_path / "broken")
    rows = list(csv.DictReader((tmp_path / "broken/metrics.csv").read_text().splitlines()))
    if changes["algorithm"] == REINFORCE:
        assert [float(row["updates"]) for row in rows] == [2, 4, 6]
    else:
        assert float(rows[-1]["hand_loss"]) < float(rows[0]["hand_loss"])


@pytest.mark.parametrize(
    "changes",
    [
        {"algorithm": "own_algorithms:Sampler"},
        {"algorithm": "own_algorithms:Sampler", "opponent": "self"},
        {"algorithm": "dqn", "policy": "own_nets:Cooling", **LEAGUE},
    ],
    ids=["the environments' generators", "those of both seats", "extra state, and weights that NumPy draws"],
)
def test_a_seed_gives_one_result_wherever_the_run_stops(tmp_path, changes):
    config = tiny(**changes)
    train(config, tmp_path / "whole", quiet=True)
    train(config, stopped(config, tmp_path / "broken"), resume=True, quiet=True)
    assert same_state(tmp_path / "whole", tmp_path / "broken")


@pytest.mark.parametrize("algorithm", ["ppo", "dqn"])
def test_added_weights_keep_their_own_learning_rate(algorithm):
    learner = Learner(tiny(algorithm=algorithm, learning_rate=0.5))
    optimizer = learner.algorithm.optimizer
    optimizer.add_param_group({"params": [torch.nn.Parameter(torch.zeros(1))], "lr": 0.25})
    learner.update(0.5)
    optimizer.add_param_group({"params": [torch.nn.Parameter(torch.zeros(1))]})
    learner.update(0.75)
    assert [group["lr"] for group in optimizer.param_groups] == [0.125, 0.0625, 0.125]


def test_a_network_that_changes_its_input_in_place_leaves_the_rollout_alone():
    learner = Learner(tiny(policy="own_nets:InPlace", batch=128))
    learner.update(0)
    assert learner.metrics["approx_kl"] == pytest.approx(0, abs=1e-7)  # Its one minibatch meets unchanged weights.


def test_it_is_given_the_public_environments_and_the_users_own_module():
    for opponent, kind in (("self", gin_env.TwoSeatEnv), ("simple", gin_env.vector.GinRummyVectorEnv)):
        made = Learner(tiny(algorithm=Reinforce, opponent=opponent, policy="own_nets:Linear")).algorithm
        assert (type(made.envs), type(made.network).__name__) == (kind, "Linear")


@pytest.mark.parametrize("changes", [{}, {"opponent": "self"}, {"algorithm": "dqn"}, {"reward": "winning_chance"}])
def test_our_algorithms_count_steps_as_a_users_must(changes):
    learner = Learner(tiny(**changes, episode="match"))
    for _ in range(2):
        learner.update(0)
        assert learner.steps == learner.envs.steps_taken > 0


def test_an_algorithm_may_play_only_a_little_ahead():
    learner = Learner(tiny(algorithm=REINFORCE))
    learner.algorithm.update(0)
    learner.update(0)
    assert (learner.steps, learner.envs.steps_taken) == (128, 256)
    for _ in range(2):
        learner.algorithm.update(0)
    with pytest.raises(ValueError, match="returned 256 steps in all, but has taken 640"):
        learner.update(0)


def test_it_keeps_its_own_defaults_and_takes_the_settings_that_it_names(tmp_path):
    def rate(**changes):
        learner = Learner(tiny(algorithm=REINFORCE, **changes))
        learner.update(0)
        return learner.metrics["rate"]

    assert (rate(), rate(learning_rate=0.5), rate(algorithm_options={"learning_rate": 2})) == (0.01, 0.5, 2)
    for idle in ({"entropy": 0.1}, {"algorithm_options": {"lenght": 2}}):
        with pytest.raises(ValueError, match=f'has no effect with algorithm = "{REINFORCE}"'):
            train(Config(algorithm=REINFORCE, **idle), tmp_path)


def test_a_subclass_of_ppo_has_the_settings_of_ppo():
    config = config_of({"algorithm": WITH_HEAD, "clip": 0.1}).changed({"tables": 2})
    assert config.to_dict() | {"algorithm": "ppo"} == Config(clip=0.1, tables=2).to_dict()


@pytest.mark.parametrize("name", [REINFORCE, WITH_HEAD])
def test_its_defaults_survive_a_pickle_and_do_not_reach_another_algorithm(name):
    config = config_of({"algorithm": name})
    assert pickle.loads(pickle.dumps(config)) == config
    assert config.changed({"algorithm": "dqn"}) == Config(algorithm="dqn")


@pytest.mark.parametrize("opponent", ["heuristic", "self"])
def test_a_shaped_reward_goes_to_the_mover_and_stays_out_of_the_metrics(opponent):
    def first_update(bonus):
        learner = Learner(
            tiny(algorithm=WITH_HEAD, algorithm_options={"bonus": bonus}, opponent=opponent, gamma=0, rollout=64)
        )
        learner.update(0)
        return learner.algorithm.model.rollout_buffer.returns, learner.metrics["episode_reward"]

    (plain, reward), (shaped, same_reward) = first_update(0), first_update(3)
    assert (shaped - plain)[:-3] == pytest.approx(3, abs=1e-5)  # A waiting seat's last move is not yet known.
    assert reward == same_reward


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("raises", r"raised KeyError in its update after step 256: 'lost' \(.*own_algorithms.py, line \d+\)"),
        ("no steps", "returned no steps"),
        ("no progress", "returned steps = 0"),
        ("too few steps", "returned 260 steps in all, but has taken 384"),
        ("text", "returned loss = 'high'"),
        ("our name", "may not call a metric 'win_rate'"),
        ("state", "cannot be saved: state_dict.parts.1 is a Adam"),
        ("many values", "cannot be saved: it has too many separate arrays and plain values"),
    ],
)
def test_a_fault_is_named_and_the_earlier_checkpoint_stays_good(tmp_path, fault, cause):
    with pytest.raises(ValueError, match=f"own_algorithms:Faulty {cause}"):
        train(tiny(algorithm="own_algorithms:Faulty", algorithm_options={"fault": fault}), tmp_path, quiet=True)
    assert read_checkpoint(tmp_path / LAST).about["steps"] == STAGE
    assert agents.evaluate(tmp_path / LAST, "random", matches=2)["matches"] == 2


def test_a_run_with_weights_of_its_own_beside_the_critic_is_a_warm_start(tmp_path):
    train(tiny(algorithm="own_algorithms:WithHeadInPolicy", steps=1), tmp_path, quiet=True)
    stored, critic = read_checkpoint(tmp_path / BEST).under("critic."), Learner(tiny(warm_start=tmp_path)).critic()
    assert stored.keys() - critic.keys() == {"extra.weight", "extra.bias"}
    assert all(weights.equal(stored[name]) for name, weights in critic.items())


@pytest.mark.parametrize("opponent", ["heuristic", "self"])
def test_shaping_that_returns_no_rewards_is_named(opponent):
    with pytest.raises(ValueError, match="shape_rewards must return one reward for each table, not None"):
        Learner(tiny(algorithm="own_algorithms:WithoutReturn", opponent=opponent)).update(0)


def test_shaping_that_returns_nan_is_named():
    with pytest.raises(ValueError, match="shape_rewards returned a reward that is NaN"):
        Learner(tiny(algorithm="own_algorithms:ShapedToNan")).update(0)


@pytest.mark.parametrize("opponent", ["heuristic", "self"])
def test_shaping_that_changes_its_inputs_in_place_changes_nothing_that_is_learned(opponent):
    learned = []
    for algorithm in ("ppo", "own_algorithms:Scribbling"):
        learner = Learner(tiny(algorithm=algorithm, opponent=opponent))
        learner.update(0)
        learned.append(learner.network.state_dict())
    assert all(weights.equal(learned[1][name]) for name, weights in learned[0].items())


def test_exact_exploitability_of_a_recurrent_network_is_refused_before_any_training():
    with pytest.raises(ValueError, match="own_nets:Recurrent is recurrent"):
        Learner(tiny(algorithm=REINFORCE, policy="own_nets:Recurrent", rules="tiny", exploitability=True))


def test_nested_state_comes_back_as_it_was():
    step = gin_env.TwoSeatEnv(2).reset(0)
    plain = {1: (2, [None, "3"]), "1": {4.5}, (6, 7): collections.deque([True], 3), "big": 2**100, "n": np.int8(8)}
    arrays = [np.arange(6, dtype=np.uint64).reshape(2, 3).T, np.zeros((0, 2)), np.array(True)]
    tensors = {}
    outline = state.flatten([plain, arrays, torch.ones(2, dtype=torch.bfloat16), step], "state", tensors)
    back = state.unflatten(json.loads(json.dumps(outline)), tensors)
    assert repr(back[:3]) == repr([plain, arrays, torch.ones(2, dtype=torch.bfloat16)])
    assert np.array_equal(back[3].action_mask, step.action_mask)


def test_a_term_of_the_loss_that_is_no_loss_is_named(tmp_path):
    with pytest.raises(ValueError, match=r"a Loss\(value, weight\) for 'mine', not a Tensor"):
        train(tiny(algorithm="own_algorithms:WithBareLoss"), tmp_path, quiet=True)
