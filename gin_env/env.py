"""`GinRummy-v0`: one table, with the opponent inside the environment."""

from typing import Any, Never

import gymnasium as gym
import numpy as np

from gin_env.compiled.jit import Array, kernel
from gin_env.compiled.pickling import OwnsArrays
from gin_env.encodings import PRIVILEGED_V1, Encoding
from gin_env.game.results import DealResult, read_deal
from gin_env.game.view import ONLY_ROW, View, refusal
from gin_env.moves import ACTIONS, check_action
from gin_env.players.pools import as_pool
from gin_env.render.modes import draw
from gin_env.rules import RulesLike
from gin_env.runtime.batch import opponent_name
from gin_env.runtime.episodes import LEARNER, collect, learner_mask, learner_move, run_on, start_episode
from gin_env.runtime.options import METADATA, NOT_STARTED, REWARD_SCALE, Options, ResetNeeded, reset_options, reward_for
from gin_env.runtime.seeds import implied_seed, table_seed
from gin_env.runtime.table_group import TableGroup

# In place of an action: start an episode (from a shuffle, or from the deck in place), or only go on.
_SHUFFLE, _DEAL_AS_IS, _STARTED, _MOVED = -1, -2, -3, -4
_PLAYING, _ENDED, _FORFEITED, _NEEDS_PYTHON = range(4)


@kernel
def _step(
    tables: Array, roster: Array, pay: Array, mask: Array, action: int, first: int
) -> tuple[int, float, int, int]:
    """A whole step in one call, since each call from Python costs about as much as the work."""
    table = tables[0]
    if action >= 0:
        learner_move(table, action)
    elif action in (_SHUFFLE, _DEAL_AS_IS):
        start_episode(table, roster, first, action == _SHUFFLE)
    run_on(table, roster)
    if table.episode.held or not (table.finished or table.board.to_move == LEARNER):
        return _NEEDS_PYTHON, 0.0, 0, 0
    learner_mask(table, mask)
    if action < 0 and action != _MOVED:
        return _PLAYING, 0.0, 0, 0
    own, other = collect(table)
    status = _FORFEITED if table.episode.forfeited else _ENDED if table.finished else _PLAYING
    return status, reward_for(table, LEARNER, own, other, pay), table.totals[0], table.totals[1]


class GinRummyEnv(OwnsArrays, gym.Env[Any, Any]):
    """Gin rummy at one table, against a fixed opponent or a pool: `gym.make("gin_env:GinRummy-v0")`.

    Args:
        rules: A preset's name, a text such as `"eaai(gin_bonus=20)"`, a dict of fields or a `Rules`.
        opponent: A scripted player's name, a player, or a pool: a list, (player, weight) pairs or a dict of
            weights. Each episode draws one opponent from a pool.
        observation: An encoding or its name, such as `"planes"`, `"history"` or `"features-v4"`.
        episode: `"deal"` or `"match"`.
        reward: `"points"` (own less the opponent's), `"score"` (own points) or `"win"` (1, 0 or -1).
        reward_scale: Multiplies `"points"` and `"score"`.
        mask_in_observation: Make the observation a Dict of `observation` and `action_mask`.
        privileged: Make it a Dict of `observation` and `privileged`, the hidden cards for a critic.
        on_illegal: `"forfeit"` ends the episode at an illegal action; `"raise"` raises `IllegalMove`.
        render_mode: `"ansi"` returns text, `"human"` prints it, and `"rgb_array"` returns a picture.
        fixed_info: Give `info` the same keys at every reset and step, with `points` as an array, and leave the
            mask out of it if the observation has one. TorchRL and Minari need this.
        **unknown: Refused, with the nearest option's name.
    """

    metadata = METADATA

    def __init__(
        self,
        rules: RulesLike = "five_deals",
        opponent: Any = "heuristic",
        *,
        observation: str | Encoding = "planes",
        episode: str = "deal",
        reward: str = "points",
        reward_scale: float = REWARD_SCALE,
        mask_in_observation: bool = False,
        privileged: bool = False,
        on_illegal: str = "forfeit",
        render_mode: str | None = None,
        fixed_info: bool = False,
        **unknown: Never,
    ) -> None:
        self._options = chosen = Options.among(locals())
        self.rules, self.episode, self.encoding = chosen.rules, chosen.episode, chosen.encoding
        self.render_mode = chosen.render_mode
        self.metadata = dict(self.metadata)  # Gymnasium 1.2's SyncVectorEnv writes its autoreset mode there.
        self.observation_space = chosen.observation_space()
        self.action_space = gym.spaces.Discrete(ACTIONS)

        self._room = TableGroup(self.rules, 1, None, as_pool(opponent), self.episode == "match")
        self._pay = chosen.pay()
        self._make_shortcuts()
        self._tables["episode"]["keep_deals"] = self.episode == "match"
        self._mask = np.zeros(ACTIONS, np.int8)
        self._finished_deals: list[Array] = []
        self._bare = not (chosen.mask_in_observation or chosen.privileged)
        self._started = self._playing = False

    def _make_shortcuts(self) -> None:
        """What every step needs, with a row to encode into: copying that is quicker than making a batch of one."""
        self._tables, self._roster = self._room.tables, self._room.roster
        self._batch = np.zeros((1, self.encoding.size), np.float32)
        self._row = self._batch[0]

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        """Start an episode, and return its first observation and info.

        Args:
            seed: Fixes the decks, coins and opponents of this episode and all later ones. Without it they go on
                from the last seed, or come from `np_random` if that has been assigned.
            options: `deck`, the first deal's 52 cards; and `first`, whether the learner moves first.
        """
        deck, first = reset_options(options)
        start = implied_seed(self, self._started) if seed is None else seed
        if start is not None:
            self._tables["seed"], self._tables["episode"]["number"] = table_seed(start), 0
            super().reset(seed=None if seed is None else int(seed))
        if deck:
            self._tables["deck"] = deck
        self._finished_deals, self._started, self._playing = [], True, False
        if _step(self._tables, self._roster, self._pay, self._mask, _DEAL_AS_IS if deck else _SHUFFLE, first)[0]:
            self._resume(_STARTED)
        self._playing = True
        return self._observe(), self._options.reset_info(self._mask.copy())

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Make a move and let the opponent answer. Return observation, reward, terminated, truncated and info."""
        if not self._playing:
            raise ResetNeeded("the episode has ended; call reset()" if self._started else NOT_STARTED)
        if type(action) is not int or not 0 <= action < ACTIONS:
            action = check_action(action)
        if self._options.on_illegal == "raise" and not self._mask[action]:
            raise refusal(self.view(), action)
        status, reward, own, other = _step(self._tables, self._roster, self._pay, self._mask, action, 0)
        if status == _NEEDS_PYTHON:
            status, reward, own, other = self._resume(_MOVED)
        info = {"action_mask": self._mask.copy(), "illegal_action": status == _FORFEITED}
        if status:
            self._playing, info["points"] = False, (own, other)
            if status == _FORFEITED:
                self._options.warn_of_forfeit()
        if self._options.fixed_info:
            info = self._options.full_info(self._mask.copy(), status == _FORFEITED, info.get("points", (0, 0)))
        return self._observe(), reward, status != _PLAYING, False, info

    def _resume(self, after: int) -> tuple[int, float, int, int]:
        """Let a Python opponent move, and keep any finished deal."""
        self._playing = False  # If the opponent raises, the episode cannot go on.
        self._room.run(ONLY_ROW, lambda row, table: self._finished_deals.append(table))
        self._playing = True
        return _step(self._tables, self._roster, self._pay, self._mask, after, 0)

    def _observe(self) -> Any:
        self.encoding.write(self._tables, ONLY_ROW, LEARNER, self._batch)
        if self.render_mode == "human":
            self.render()
        if self._bare:
            return self._row.copy()
        hidden = PRIVILEGED_V1.batch(self._tables, ONLY_ROW, LEARNER)[0] if self._options.privileged else None
        return self._options.bundle(self._row.copy(), self._mask, hidden)

    def action_masks(self) -> Array:
        """The legal actions, as 108 bools."""
        if not self._started:
            raise ResetNeeded(NOT_STARTED)
        return self._mask.astype(np.bool_)

    def view(self) -> View:
        """What the learner knows."""
        if not self._started:
            raise ResetNeeded(NOT_STARTED)
        return self._room.view(0)

    @property
    def deals(self) -> tuple[DealResult, ...]:
        """This episode's finished deals, with the learner in seat 0."""
        if self.episode == "deal" and self._tables["episode"]["outcomes"].any():
            return (read_deal(self._tables),)
        return tuple(map(read_deal, self._finished_deals))

    @property
    def opponent_name(self) -> str:
        """Who has the other seat in this episode."""
        return opponent_name(self._room, 0)

    def render(self) -> Any:
        """The table as the learner sees it, in the form that `render_mode` names."""
        return draw(self.view(), self.render_mode)

    def close(self) -> None:
        """End the opponents' programs, and let go of those with memory."""
        self._room.close()

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._make_shortcuts()

    def __repr__(self) -> str:
        position = f": {self.view()!r}" if self._started else ""
        return f"<GinRummyEnv {self.rules} against {self.opponent_name}, {self.encoding.name}{position}>"

    __str__ = __repr__
