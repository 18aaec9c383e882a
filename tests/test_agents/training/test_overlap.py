import threading
import time

import pytest
import torch
from training_support import LEAGUE, tiny

from agents.models.stored import StoredActor
from agents.training.learner import Learner

DROPOUT = {"policy": "saved_nets:Net"}


def learner(**changes):
    return Learner(tiny(overlap=True, **changes))


def weights(made):
    return torch.nn.utils.parameters_to_vector(made.algorithm.policy.parameters()).detach()


def delayed(function):
    def slowly(*args, **options):
        time.sleep(0.01)
        return function(*args, **options)

    return slowly


@pytest.mark.parametrize("changes", [LEAGUE, LEAGUE | {"threads": 2}, {"policy": "mlp", "epochs": 2}, DROPOUT])
def test_it_does_not_matter_which_thread_is_slower(changes):
    ends = []
    for slow in ("playing", "learning"):
        made = learner(**changes)
        owner, name = (made.envs, "step") if slow == "playing" else (made.algorithm.optimizer, "step")
        setattr(owner, name, delayed(getattr(owner, name)))
        for _ in range(4):
            made.update(0)
        ends.append(weights(made))
    assert torch.equal(*ends)


def test_the_playing_thread_builds_no_network_as_that_would_race_for_the_global_generators(monkeypatch):
    made, build, threads = learner(**LEAGUE, **DROPOUT), StoredActor.network, set()

    def noted(actor):
        threads.add(threading.current_thread())
        return build(actor)

    monkeypatch.setattr(StoredActor, "network", noted)
    for _ in range(6):
        made.update(0)
    assert threads == {threading.current_thread()}


def test_each_rollout_is_played_by_the_weights_before_the_update_beside_it():
    made, before = learner(optimizer="adam"), []
    for _ in range(3):
        before.append(made.player("before").network)
        made.update(0)
    batch = next(made.algorithm.model.rollout_buffer.get())  # The one that was learned from last.

    def gap(network):
        with torch.no_grad():
            choices = network(batch.observations["observation"], batch.action_masks)
        return (choices.log_prob(batch.actions.flatten()) - batch.old_log_prob).abs().max()

    assert gap(before[1]) < 1e-5 < min(gap(before[0]), gap(before[2]))


def test_playing_and_learning_run_at_once():
    made, meeting = learner(rollout=1, batch=32), threading.Barrier(2, timeout=60)
    made.update(0)
    step, update, arrivals = made.envs.step, made.algorithm.optimizer.step, []
    made.envs.step = lambda actions: arrivals.append(meeting.wait()) or step(actions)
    made.algorithm.optimizer.step = lambda: arrivals.append(meeting.wait()) or update()
    made.update(0)
    assert sorted(arrivals) == [0, 1]


def test_a_rollout_that_is_too_large_to_save_is_left_out(monkeypatch):
    made = learner()
    made.update(0)
    assert made.algorithm.state_dict()["rollout"]
    monkeypatch.setattr("agents.training.algorithms.ppo.MAX_SAVED_REPLAY_BYTES", 1000)
    resumed = learner()
    with pytest.warns(UserWarning, match="too large to save"):
        resumed.algorithm.load_state_dict(made.algorithm.state_dict())
    resumed.update(0)
    assert resumed.steps == made.steps


def test_an_error_at_the_tables_reaches_the_caller():
    made = learner()
    made.envs.step = lambda _: 1 / 0
    with pytest.raises(ZeroDivisionError):
        made.update(0)


@pytest.mark.parametrize("mixed", [False, True])
def test_the_rollout_has_the_precision_of_the_update(mixed):
    made, seen = learner(), set()
    made.algorithm._mixed = mixed
    player = made.algorithm._ahead.model.policy
    player.register_forward_hook(lambda *_: seen.add(torch.is_autocast_enabled("cpu")))
    made.update(0)
    assert seen == {mixed}
