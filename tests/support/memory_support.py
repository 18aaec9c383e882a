"""Players with memory, each of which checks what it remembers against what it is shown."""

import numpy as np

from gin_env import Scripted, encoding


class Diarist:
    """Plays as `simple`. Each match's copy fails if it is shown a position that does not follow its last."""

    def __init__(self):
        self.diaries, self.moves, self.showdowns, self.ended = [], (), [], False

    def for_match(self):
        self.diaries.append(Diarist())
        return self.diaries[-1]

    def _follow(self, view):
        assert not self.ended and view.deal_index == len(self.showdowns)
        assert view.moves[: len(self.moves)] == self.moves
        self.moves = view.moves

    def act(self, view):
        self._follow(view)
        return Scripted("simple").act(view)

    def on_showdown(self, showdown):
        self._follow(showdown.view)
        self.showdowns.append(showdown)
        self.moves = ()

    def end_match(self):
        assert not self.ended
        self.ended = True


class Recurrent:
    """Its state is its last hand, which cannot change by more than a card between two of its moves."""

    observation = "planes"

    def __init__(self):
        self.rows, self.final_counts = 0, []

    def initial_state(self, size):
        return {"hand": np.zeros((size, 52), np.float32), "counts": (np.zeros(size, int), [0] * size)}

    def act_batch(self, observations, masks, state):
        hands, last = encoding("planes").get(observations, "hand"), state["hand"]
        assert ((np.abs(hands - last).sum(1) <= 1) | ~last.any(1)).all()
        self.rows += len(masks)
        moves, deals = state["counts"]
        return masks.argmax(1), {"hand": hands, "counts": (moves + 1, deals)}

    def showdown_batch(self, showdowns, state):
        moves, deals = state["counts"]
        assert deals == [showdown.view.deal_index for showdown in showdowns]
        self.final_counts += [count for count, showdown in zip(moves, showdowns, strict=True) if showdown.totals]
        return {"hand": 0 * state["hand"], "counts": (moves, [count + 1 for count in deals])}
