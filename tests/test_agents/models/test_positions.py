import itertools

import numpy as np
import pytest

import gin_env
from agents.models.positions import POSITIONS, positions
from gin_env.moves import KNOCK
from gin_env.rules import as_rules


def views_of_simple(rules):
    player = gin_env.Scripted("simple")
    for seed in itertools.count():
        match = gin_env.Match(rules, seed=seed)
        for _ in range(240):
            if match.to_move is not None:
                yield (view := match.view(match.to_move))
                match.play(player.act(view))


@pytest.mark.parametrize("rules", ["five_deals", "classic(target=500)", "tiny"])
def test_the_positions_never_change(rules):
    """A checkpoint keeps some of them, and loading checks a user's encoding against those."""
    views = list(itertools.islice(views_of_simple(rules), 0, 3 * POSITIONS, 3))
    observations, masks = positions(gin_env.encoding("history"), as_rules(rules))
    assert np.array_equal(observations, [gin_env.encode(view, "history") for view in views])
    assert np.array_equal(masks[:, :KNOCK], [view.action_mask()[:KNOCK] for view in views])
