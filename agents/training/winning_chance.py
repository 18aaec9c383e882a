"""The change in the chance of winning the match, as each deal's reward."""

import numpy as np
from stable_baselines3.common.vec_env import VecEnvWrapper
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn

from agents.training.lean_env import LeanVecEnv
from gin_env.compiled.jit import Array, kernel
from gin_env.rules import Rules
from gin_env.sb3 import GinVecEnv

_SPAN = 150
"""A deal's net points are counted from minus this to plus this."""
_LEADS = 1000
_SCALE = 5.0
"""Brings a deal's reward to about the size of points / 25."""


@kernel
def _race(shares: Array, chances: Array) -> None:
    """Fill `chances[own, other]`: the chance of reaching the target first."""
    target = len(chances)
    for own in range(target - 1, -1, -1):
        for other in range(target - 1, -1, -1):
            total = 0.0
            for gain in range(1, _SPAN + 1):
                total += shares[_SPAN + gain] * (chances[own + gain, other] if own + gain < target else 1.0)
                total += shares[_SPAN - gain] * (chances[own, other + gain] if other + gain < target else 0.0)
            chances[own, other] = total / (1 - shares[_SPAN])


def chance_table(rules: Rules, counts: Array) -> Array:
    """The chance of winning if deals' net points go on as in `counts`, leaving match bonuses aside.

    It is indexed by the two scores in a match to a target, and otherwise by deals played and lead.
    """
    shares = counts / counts.sum()
    if rules.target is not None:
        table = np.empty((rules.target, rules.target))
        _race(shares, table)
        return table
    rows = [(np.sign(np.arange(-_LEADS, _LEADS + 1)) + 1) / 2]
    for _ in range(rules.deals or 0):
        rows.insert(0, np.correlate(np.pad(rows[0], _SPAN, "edge"), shares))
    return np.array(rows)


class Chances:
    """Seat 0's chance of winning each match, from the deals played so far against each place in the roster."""

    def __init__(self, rules: Rules, players: int) -> None:
        self._rules, self.counts = rules, np.zeros((players, 2 * _SPAN + 1))
        self.renew()

    def renew(self, fade: float = 0.5) -> None:
        """Bring the chances up to date with the counts, and let older deals fade."""
        even = np.exp(-np.abs(np.arange(-_SPAN, _SPAN + 1)) / 25)
        self._chances = np.array([chance_table(self._rules, row + even) for row in self.counts])
        self.counts *= fade

    def count(self, tables: Array, ended: Array, opponents: Array) -> None:
        """Note the last deal of the tables at which one has `ended`."""
        own, other = tables["result"]["points"][ended].T
        np.add.at(self.counts, (opponents[ended], (own - other).clip(-_SPAN, _SPAN) + _SPAN), 1)

    def of(self, tables: Array) -> Array:
        """The chance at each table as its deal began, or the result where the match is over."""
        board, opponent = tables["board"], tables["episode"]["players"][:, 1]
        own, other = board["scores"].T
        if self._rules.target is None:
            chances = self._chances[opponent, board["deal_index"], (own - other).clip(-_LEADS, _LEADS) + _LEADS]
        else:
            last = self._rules.target - 1
            chances = self._chances[opponent, own.clip(max=last), other.clip(max=last)]
        return np.where(tables["finished"], (np.sign(np.subtract(*tables["totals"].T)) + 1) / 2, chances)


class WinningChance(VecEnvWrapper):
    """Wraps whole matches with the `win` reward, and tells the learner that each deal is an episode.

    Over a match the rewards add up to its true result less the chance at the start.
    """

    def __init__(self, venv: GinVecEnv | LeanVecEnv) -> None:
        super().__init__(venv)
        if isinstance(venv, LeanVecEnv):
            self._tables, players = venv.tables, venv.players
        else:
            self._tables, players = venv.batch.room.tables, len(venv.batch.room.players)
        self._chances = Chances(venv.rules, players)
        self.counts = self._chances.counts

    def reset(self) -> Array:
        """Also renews the chances."""
        self._chances.renew()
        observations = self.venv.reset()
        self._deal, self._opponent, self._chance = self._standing()
        return observations  # type: ignore[return-value]

    def _standing(self) -> tuple[Array, Array, Array]:
        tables = self._tables
        return tables["board"]["deal_index"].copy(), tables["episode"]["players"][:, 1].copy(), self._chances.of(tables)

    def step_wait(self) -> VecEnvStepReturn:
        observations, wins, ended, infos = self.venv.step_wait()
        deal, opponent, chance = self._standing()
        rewards = (np.where(ended, (wins + 1) / 2, chance) - self._chance) * _SCALE
        deal_ended = ended | (deal != self._deal)
        self._chances.count(self._tables, deal_ended, self._opponent)
        self._deal, self._opponent, self._chance = deal, opponent, chance
        return observations, rewards.astype(np.float32), deal_ended, infos
