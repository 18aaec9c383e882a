"""Stable-Baselines3 still has the private parts that agents/training/sb3_private.py uses."""

import inspect

import pytest
from sb3_contrib import MaskablePPO
from training_support import tiny

from agents.training import sb3_private
from agents.training.learner import Learner


@pytest.mark.parametrize("hooks", [sb3_private.PolicyHooks, sb3_private.DQNHooks])
def test_each_hook_overrides_one_that_takes_as_many_arguments(hooks):
    private = [name for name, each in vars(hooks).items() if inspect.isfunction(each) and name.startswith("_")]
    assert len(private) == 2
    for name in private:
        ours, theirs = (inspect.signature(getattr(kind, name)).parameters for kind in (hooks, hooks.__base__))
        assert len(ours) == len(theirs), name


def test_a_rollout_changes_nothing_that_is_not_carried_over():
    learner = Learner(tiny())
    learner.reseed()
    learner.learn_once(1)
    model, before = learner.model, dict(vars(learner.model))
    MaskablePPO.collect_rollouts(model, model.env, learner._callback, model.rollout_buffer, model.n_steps)
    carried = type("Blank", (), {})()
    sb3_private.carry_position(model, carried)
    assert {name for name, value in vars(model).items() if value is not before[name]} == set(vars(carried))


def test_the_schedules_reach_the_optimiser():
    learner = Learner(tiny(clip=0.3))
    learner._rate = 0.125
    assert sb3_private.apply_schedules(learner.model) == 0.3
    assert learner.model.policy.optimizer.param_groups[0]["lr"] == 0.125
