"""Stable-Baselines3 still has the private parts that agents/training/sb3_private.py uses."""

import inspect

import pytest
from training_support import tiny

from agents.training import sb3_private
from agents.training.learner import Learner


@pytest.mark.parametrize("hooks", [sb3_private.PolicyHooks, sb3_private.UnmonitoredPPO, sb3_private.DQNHooks])
def test_each_hook_overrides_one_that_takes_as_many_arguments(hooks):
    private = [name for name, each in vars(hooks).items() if inspect.isfunction(each) and name.startswith("_")]
    assert private
    for name in private:
        ours, theirs = (inspect.signature(getattr(kind, name)).parameters for kind in (hooks, hooks.__base__))
        assert len(ours) == len(theirs), name


def test_the_schedules_reach_the_optimiser():
    learner = Learner(tiny(clip=0.3, learning_rate=0.5))
    learner.update(0.75)
    assert sb3_private.apply_schedules(learner.algorithm.model) == 0.3
    assert learner.algorithm.optimizer.param_groups[0]["lr"] == 0.125
