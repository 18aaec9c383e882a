"""Every setting changes what a run does."""

import functools
import tempfile
import time
from pathlib import Path
from unittest import mock

import pytest
import torch
from numba.core import event
from training_support import STAGE, tiny

from agents.evaluation.exact import exact_exploitability
from agents.models.checkpoints import LAST, read_checkpoint
from agents.training import Config, run, train
from agents.training.algorithms.ppo import PPO
from agents.training.devices import has_bfloat16
from agents.training.learner import Learner


class Scaled(torch.nn.Linear):
    def __init__(self, encoding, scale=1.0):
        super().__init__(encoding.size, 108)
        self.scale = scale

    def forward(self, observations):
        return super().forward(observations) * self.scale


LONG_STEPS = {"optimizer": "adam", "learning_rate": 0.05}  # SOAP's first steps hardly move the policy.
BESIDE = {
    "": {},
    "league": {"self_play": 0.9, "league_every": 128, "steps": 512, **LONG_STEPS},
    "long steps": LONG_STEPS,
    "mmd": {"algorithm": "mmd", **LONG_STEPS},
    "dqn": {"algorithm": "dqn"},
    "self": {"opponent": "self"},
    "mlp": {"policy": "mlp"},
    "own": {"policy": f"{__name__}:Scaled"},
    "shipped": {"observation": "features-v4", "widths": (96, 48), "critic_widths": (192, 64)},
    "matches": {"episode": "match", "rollout": 32, "tables": 8},
}
BESIDE["skilled"] = BESIDE["shipped"] | {"warm_start": "pretrained", "rollout": 16, "tables": 16}  # It gets to knock.
# A key, another value for it, and the other settings beside which it must change the weights.
LEARNING = [
    ("rules", "eaai", ["", "self"]),
    ("opponent", "random", [""]),
    ("self_play", 0.5, ["", "dqn"]),
    ("league_size", 1, ["league"]),
    ("league_every", 256, ["league"]),
    ("optimizer", "adam", [""]),
    ("algorithm_options", {"entropy": 1}, [""]),
    ("observation", "features-v2", [""]),
    ("privileged", False, ["", "own"]),
    ("episode", "match", [""]),
    ("reward", "win", ["matches"]),
    ("policy", "mlp", [""]),
    ("policy_options", {"scale": 2}, ["own"]),
    ("widths", (9,), ["", "mlp"]),
    ("critic_widths", (9,), ["", "own"]),
    ("attention", True, [""]),
    ("warm_start", "pretrained", ["shipped"]),
    ("tables", 16, [""]),
    ("rollout", 2, [""]),
    ("batch", 32, ["", "dqn"]),
    ("epochs", 2, ["", "dqn"]),
    ("learning_rate", 0.1, ["", "dqn"]),
    ("gamma", 0.5, ["", "self", "dqn"]),
    ("gae_lambda", 0.1, ["", "self"]),
    ("entropy", 1, ["", "mmd"]),
    ("knock_exploration", 50, ["skilled"]),
    ("patient_steps", 10**6, ["skilled"]),
    ("clip", 0.001, ["long steps", "mmd"]),
    ("seed", 1, [""]),
    ("overlap", True, ["", "self"]),
    ("algorithm", "mmd", [""]),
    ("kl", 10, ["mmd"]),
    ("epsilon", 1, ["dqn"]),
    ("replay_size", 128, ["dqn"]),
    ("mixed_precision", True, [""]),
]
OTHERS = {
    "steps",
    "minutes",
    "checkpoint_every",
    "judges",
    "selection_matches",
    "final_matches",
    "threads",
    "device",
    "exploitability",
}


def trained(settings, **options):
    with tempfile.TemporaryDirectory() as out, mock.patch("agents.training.run.MetricFiles"):
        figures = train(tiny(**{"steps": STAGE} | settings), out, quiet=True, **options)
        return read_checkpoint(Path(out, LAST)), figures


def weights(settings):
    learner = Learner(tiny(**{"steps": STAGE} | settings))
    while learner.steps < learner.config.steps:
        learner.update(learner.steps / learner.config.steps)
    return [each.tolist() for each in learner.algorithm.policy.parameters()]


@functools.cache
def usual(context):
    return weights(BESIDE[context])


def test_no_setting_is_left_out_here():
    assert {key for key, *_ in LEARNING} | OTHERS == vars(Config()).keys()


def test_the_same_settings_give_the_same_weights():
    assert all(weights(BESIDE[context]) == usual(context) for context in ("", "self", "dqn"))


@pytest.mark.parametrize(
    ("key", "value", "context"), [(k, v, each) for k, v, all_ in LEARNING for each in all_], ids=str
)
@pytest.mark.slow
def test_a_setting_changes_what_is_learned(key, value, context):
    if key == "mixed_precision" and not has_bfloat16(torch.device("cpu")):
        pytest.skip("this processor has no bfloat16")
    assert weights(BESIDE[context] | {key: value}) != usual(context)


@pytest.mark.parametrize(("policy", "expected"), [("cards", (2, 1)), ("mlp", (0, 2))])
def test_the_threads_go_to_the_kernels_or_to_torch(policy, expected):
    threads = set()

    def note(algorithm, observations, actions, rewards):
        threads.add((algorithm.network.kernel_threads, torch.get_num_threads()))
        return rewards

    with mock.patch.object(PPO, "shape_rewards", note):
        trained({"threads": 2, "policy": policy})
    assert threads == {expected}


def test_the_settings_of_checkpoints_and_evaluations_are_obeyed():
    threads = set()
    settings = {"checkpoint_every": 128, "judges": ["random", "simple"], "selection_matches": 6, "final_matches": 8}
    with mock.patch.object(run, "evaluate", wraps=run.evaluate) as played:
        last, figures = trained(settings | {"threads": 2}, on_metrics=lambda _: threads.add(torch.get_num_threads()))
    assert [row["steps"] for row in last.about["metrics"]] == [128, 256]
    calls = [(call.args[1].name, *call.args[3:6]) for call in played.call_args_list]
    assert calls == [("random", 6, 2 * 10**9, 2), ("simple", 6, 2 * 10**9, 2)] * 2 + [("random", 8, 10**9, 2)]
    assert (figures["matches"], threads) == (8, {2})


def test_a_device_that_is_not_there_is_refused():
    with pytest.raises(ValueError, match="cannot use the device 'cuda:99'"):
        trained({"device": "cuda:99"})


def test_minutes_do_not_count_compiling(monkeypatch):
    clock, update = [0.0], Learner.update

    def slow_update(self, progress):
        clock[0] += 1
        with event.trigger_event("numba:compiler_lock"):
            clock[0] += 100
        update(self, progress)

    monkeypatch.setattr(run, "time", mock.Mock(monotonic=lambda: clock[0], time=time.time))
    monkeypatch.setattr(event, "timer", lambda: clock[0])
    monkeypatch.setattr(Learner, "update", slow_update)
    with tempfile.TemporaryDirectory() as out:
        train(tiny(minutes=3 / 60), out, quiet=True)
        assert [read_checkpoint(Path(out, LAST)).about[key] for key in ("steps", "seconds")] == [3 * 128, 3]


def test_a_small_game_logs_its_exact_exploitability():
    rules = "tiny(ranks=4, suits=2, wall=0, knock_limit=6, opening=stock, max_turns=2)"
    with tempfile.TemporaryDirectory() as out:
        rows = []
        train(tiny(rules=rules, steps=STAGE, exploitability=True), out, quiet=True, on_metrics=rows.append)
        assert rows[0]["exploitability"] == exact_exploitability(Path(out, LAST))["exploitability"]
