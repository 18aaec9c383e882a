"""Both seats as a PettingZoo environment."""

import functools
import warnings
from collections.abc import Mapping
from typing import Any, Never

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

from gin_env.checks import brief, one_of
from gin_env.compiled.jit import Array, kernel
from gin_env.compiled.pickling import OwnsArrays
from gin_env.encodings import PRIVILEGED_V1, Encoding
from gin_env.engine.legality import write_mask, write_masks
from gin_env.engine.play import next_deal
from gin_env.engine.state import OVER, copy_tables, new_tables
from gin_env.game.results import DealResult, by_seat, read_deal
from gin_env.game.view import ONLY_ROW, View, refusal
from gin_env.moves import ACTIONS, check_action
from gin_env.players.style import STYLE
from gin_env.render.modes import draw
from gin_env.rules import RulesLike
from gin_env.runtime.both_seats import seat_move
from gin_env.runtime.episodes import start_tables
from gin_env.runtime.options import (
    METADATA,
    NOT_STARTED,
    RESET_OPTIONS,
    REWARD_SCALE,
    Options,
    ResetNeeded,
    reset_options,
)
from gin_env.runtime.seeds import table_seed

AGENTS = ("player_0", "player_1")
"""By seat."""

_NO_OPPONENTS = np.zeros(2, STYLE)


@kernel
def _move(tables: Array, action: int, pay: Array) -> tuple[bool, bool, float, float]:
    """Play or forfeit. Say whether the action was legal and whether the deal is over, and give each seat's reward."""
    table = tables[0]
    first, second = seat_move(table, action, pay)
    return not table.episode.forfeited, table.board.phase == OVER, first, second


@kernel
def _go_on(tables: Array, masks: Array) -> int:
    """Deal again if a match needs it, and write both masks. The seat to move, or -1 at the end."""
    table = tables[0]
    if table.board.phase == OVER and not table.finished:
        next_deal(table, True)
    for seat in range(2):
        write_mask(table.board, table.seats[seat], masks[seat])
    return -1 if table.finished else table.board.to_move


class GinRummyAECEnv(OwnsArrays, AECEnv[str, Any, Any]):
    """Gin rummy for two agents, `player_0` and `player_1`: `gin_env.aec.env()`.

    It takes the options of `GinRummyEnv`, without `opponent`, and the mask is in the observation by default.
    It checks its own calls, so it needs none of PettingZoo's wrappers.
    """

    metadata = METADATA | {"name": "gin_rummy_aec_v0", "is_parallelizable": False}

    def __init__(
        self,
        rules: RulesLike = "five_deals",
        *,
        observation: str | Encoding = "planes",
        episode: str = "deal",
        reward: str = "points",
        reward_scale: float = REWARD_SCALE,
        mask_in_observation: bool = True,
        privileged: bool = False,
        on_illegal: str = "forfeit",
        render_mode: str | None = None,
        fixed_info: bool = False,
        **unknown: Never,
    ) -> None:
        self._options = chosen = Options.among(locals())
        self.rules, self.episode, self.encoding = chosen.rules, chosen.episode, chosen.encoding
        self.render_mode = chosen.render_mode
        self.possible_agents = list(AGENTS)
        self.observation_spaces = {agent: chosen.observation_space() for agent in AGENTS}
        self.action_spaces: dict[str, spaces.Space[Any]] = {agent: spaces.Discrete(ACTIONS) for agent in AGENTS}
        self.agents: list[str] = []

        self._tables, self._pay = new_tables(self.rules), chosen.pay()
        self._tables["episode"]["whole_match"] = self.episode == "match"
        self._finished_deals: list[Array] = []
        self._started = False

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        """The same for both agents."""
        return self.observation_spaces[AGENTS[_seat(agent)]]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        """`Discrete(108)` for both agents."""
        return self.action_spaces[AGENTS[_seat(agent)]]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """Start an episode. The options are `deck`, and `first`: whether `player_0` moves first."""
        deck, first = reset_options(_without_unknown(options))
        if seed is not None or not self._started:
            self._tables["seed"], self._tables["episode"]["number"] = table_seed(seed), 0
        if deck:
            self._tables["deck"] = deck
        start_tables(self._tables, ONLY_ROW, _NO_OPPONENTS, first, not deck)
        self._finished_deals, self._started, self.agents = [], True, list(AGENTS)
        self.rewards, self._cumulative_rewards = dict.fromkeys(AGENTS, 0.0), dict.fromkeys(AGENTS, 0.0)
        self.terminations, self.truncations = dict.fromkeys(AGENTS, False), dict.fromkeys(AGENTS, False)
        self._pass_turn(forfeiter=None)

    def step(self, action: Any) -> None:
        """Make the selected agent's move. Once the episode has ended, each agent steps with None."""
        if not self.agents:
            raise ResetNeeded("the episode has ended; call reset()" if self._started else NOT_STARTED)
        agent = self.agent_selection
        if self.terminations[agent] or self.truncations[agent]:
            self._was_dead_step(action)
            return
        seat, action = _seat(agent), check_action(action)
        if self._options.on_illegal == "raise" and not self._mask(seat)[action]:
            raise refusal(self.view(), action)
        legal, deal_over, *rewards = _move(self._tables, action, self._pay)
        if legal and deal_over:
            self._finished_deals.append(copy_tables(self._tables))
        self.rewards = dict(zip(AGENTS, rewards, strict=True))
        self._cumulative_rewards[agent] = 0.0
        self._accumulate_rewards()
        self._pass_turn(forfeiter=None if legal else agent)
        if not legal:
            self._options.warn_of_forfeit()

    def _pass_turn(self, forfeiter: str | None) -> None:
        masks = np.empty((2, ACTIONS), np.int8)
        to_move = _go_on(self._tables, masks)
        self.infos = {
            agent: {"action_mask": masks[seat], "illegal_action": agent == forfeiter}
            for seat, agent in enumerate(AGENTS)
        }
        if to_move >= 0:
            self.agent_selection = AGENTS[to_move]
        else:
            totals = by_seat(self._tables[0]["totals"])
            self.infos[AGENTS[0]]["points"], self.infos[AGENTS[1]]["points"] = totals, totals[::-1]
            self.terminations = dict.fromkeys(AGENTS, True)
        if self._options.fixed_info:
            self.infos = {
                agent: self._options.full_info(info["action_mask"], info["illegal_action"], info.get("points", (0, 0)))
                for agent, info in self.infos.items()
            }
        if self.render_mode == "human":
            self.render()

    def _require_start(self) -> None:
        if not self._started:
            raise ResetNeeded(NOT_STARTED)

    def agent_iter(self, max_iter: int = 2**63) -> Any:
        """Each agent in turn, until both have stepped out of the ended episode."""
        self._require_start()
        return super().agent_iter(max_iter)

    def last(self, observe: bool = True) -> Any:
        """The selected agent's observation, reward since its last move, terminated, truncated and info."""
        self._require_start()
        return super().last(observe)

    def _seat_at_table(self, agent: str | None) -> int:
        self._require_start()
        return _seat(self.agent_selection if agent is None else agent)

    def _mask(self, seat: int) -> Array:
        masks = np.empty((1, ACTIONS), np.int8)
        write_masks(self._tables, ONLY_ROW, seat, masks)
        return masks[0]

    def observe(self, agent: str) -> Any:
        """What this agent knows. Its mask is all zeros unless it is to move."""
        source = self._tables, ONLY_ROW, self._seat_at_table(agent)
        hidden = PRIVILEGED_V1.batch(*source)[0] if self._options.privileged else None
        return self._options.bundle(self.encoding.batch(*source)[0], self._mask(source[2]), hidden)

    def state(self) -> Array:
        """`player_0`'s encoding, then `player_1`'s: both hands, for a central critic. No agent may play from it."""
        self._require_start()
        return np.concatenate([self.encoding.batch(self._tables, ONLY_ROW, seat)[0] for seat in (0, 1)])

    @functools.cached_property
    def state_space(self) -> spaces.Box:
        """The space of `state()`."""
        one = self.encoding.space()
        return spaces.Box(np.tile(one.low, 2), np.tile(one.high, 2), dtype=np.float32)

    def action_masks(self) -> Array:
        """The legal actions of the agent to move, as 108 bools."""
        return self._mask(self._seat_at_table(None)).view(np.bool_)

    def view(self, agent: str | None = None) -> View:
        """What an agent knows; by default, the one to move."""
        return View(self.rules, self._tables, self._seat_at_table(agent))

    @property
    def deals(self) -> tuple[DealResult, ...]:
        """This episode's finished deals, with `player_0` in seat 0."""
        return tuple(map(read_deal, self._finished_deals))

    def render(self) -> Any:
        """The table as the agent to move sees it."""
        return draw(self.view(), self.render_mode)

    def close(self) -> None:
        """There is nothing to release."""

    def __repr__(self) -> str:
        position = f", {self.agent_selection}: {self.view()!r}" if self._started else ""
        return f"<GinRummyAECEnv {self.rules}, {self.encoding.name}{position}>"


def _seat(agent: str) -> int:
    return AGENTS.index(agent if agent in AGENTS else one_of("agent", agent, AGENTS))


def _without_unknown(options: Any) -> Any:
    """PettingZoo's convention is that `reset` accepts options meant for others, so a slip only gets a warning."""
    if not isinstance(options, Mapping):
        return options
    known = {key: value for key, value in options.items() if str(key).strip().lower() in RESET_OPTIONS}
    for key in options.keys() - known.keys():
        warnings.warn(f"ignoring the reset option {brief(key)}; the options are deck and first", stacklevel=3)
    return known


env = raw_env = GinRummyAECEnv
