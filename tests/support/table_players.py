"""Players that the tests of the table name on its command line."""

import threading

import numba
import numpy as np
from numba.extending import overload
from table_support import greedy


class Raises:
    """Fails on its second turn of a deal, and quotes its hand."""

    def act(self, view):
        if len(view.moves) > 4:
            raise RuntimeError(f"lost count of {' '.join(view.hand)}")
        return greedy(view)


class NotANumber:
    def act(self, view):
        return greedy(view)

    def probabilities(self, view):
        return np.full(108, np.nan)


class Compiles:
    """Its first move stays in Numba's compiler until `may_finish` is set."""

    may_finish = threading.Event()

    def act(self, view):
        def held(): ...

        @overload(held)
        def _held():
            self.may_finish.wait(60)
            return lambda: 0

        if not self.may_finish.is_set():
            numba.njit(lambda: held())()
        return greedy(view)


class Diarist:
    """Has memory. Each match's copy writes down what it is asked and told."""

    diaries = []  # noqa: RUF012

    def for_match(self):
        self.diaries.append([])
        return _Diary(self.diaries[-1])


class _Diary:
    def __init__(self, entries):
        self.entries = entries

    def act(self, view):
        self.entries.append(view)
        return greedy(view)

    def on_showdown(self, showdown):
        self.entries.append(showdown.points)

    def end_match(self):
        self.entries.append("end")


class Recurrent:
    """Batched, with a state that counts its turns."""

    observation = "planes"
    counts = []  # noqa: RUF012

    def initial_state(self, size):
        return np.zeros(size, np.int64)

    def act_batch(self, observations, masks, state):
        self.counts.append(int(state[0]))
        return masks.argmax(1), state + 1
