"""Runs that stop halfway."""

import pytest

from agents.models.checkpoints import LAST, read_checkpoint
from agents.training import train


class Killed(BaseException):
    pass


def stopped(config, out, checkpoints=1, **options):
    """Train until this many checkpoints are written."""
    left = iter(range(checkpoints - 1))

    def count(_):
        if next(left, None) is None:
            raise Killed

    with pytest.raises(Killed):
        train(config, out, quiet=True, on_checkpoint=count, **options)
    return out


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def same_state(run, other):
    ours, theirs = read_checkpoint(run / LAST).tensors, read_checkpoint(other / LAST).tensors
    return ours.keys() == theirs.keys() and all(ours[name].equal(theirs[name]) for name in ours)
