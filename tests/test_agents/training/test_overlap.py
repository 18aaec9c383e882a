import threading
import time

import pytest
import torch
from training_support import LEAGUE, tiny

from agents.training.learner import Learner


def learner(**changes):
    made = Learner(tiny(overlap=True, **changes))
    made.reseed()
    return made


def weights(made):
    return torch.nn.utils.parameters_to_vector(made.model.policy.parameters()).detach()


def delayed(function):
    def slowly(*args, **options):
        time.sleep(0.01)
        return function(*args, **options)

    return slowly


@pytest.mark.parametrize("changes", [LEAGUE, LEAGUE | {"threads": 2}, {"policy": "mlp", "epochs": 2}])
def test_it_does_not_matter_which_thread_is_slower(changes):
    ends = []
    for slow in ("playing", "learning"):
        made = learner(**changes)
        owner, name = (made.env, "step") if slow == "playing" else (made.model.policy.optimizer, "step")
        setattr(owner, name, delayed(getattr(owner, name)))
        for _ in range(4):
            made.learn_once(1)
        made.catch_up()
        ends.append(weights(made))
    assert torch.equal(*ends)


def test_each_rollout_is_learned_once_and_played_by_the_weights_before_the_update_beside_it():
    made, before = learner(), []
    for _ in range(3):
        before.append(made.player("before").network)
        made.learn_once(1)
    assert made.model._n_updates == 2
    batch = next(made.model.rollout_buffer.get())

    def gap(network):
        with torch.no_grad():
            actions, log_chances = network(batch.observations["observation"], batch.action_masks)
        return ((log_chances * (actions == batch.actions)).sum(1) - batch.old_log_prob).abs().max()

    assert gap(before[2]) < 1e-5 < min(gap(before[1]), gap(made.network))
    made.catch_up()
    made.catch_up()
    assert made.model._n_updates == 3
    assert made.model.num_timesteps == made.steps


def test_playing_and_learning_run_at_once():
    made, meeting = learner(rollout=1), threading.Barrier(2, timeout=60)
    made.learn_once(1)
    step, update, arrivals = made.env.step, made.model.policy.optimizer.step, []
    made.env.step = lambda actions: arrivals.append(meeting.wait()) or step(actions)
    made.model.policy.optimizer.step = lambda: arrivals.append(meeting.wait()) or update()
    made.learn_once(1)
    assert sorted(arrivals) == [0, 1]


def test_an_error_at_the_tables_reaches_the_caller():
    made = learner()
    made.env.step = lambda _: 1 / 0
    with pytest.raises(ZeroDivisionError):
        made.learn_once(1)


@pytest.mark.parametrize("mixed", [False, True])
def test_the_rollout_has_the_precision_of_the_update(mixed):
    made, seen = learner(), set()
    made._mixed, step = mixed, made.env.step
    made.env.step = lambda actions: seen.add(torch.is_autocast_enabled("cpu")) or step(actions)
    made.learn_once(1)
    assert seen == {mixed}
