"""Both seats as a PettingZoo environment."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

from gin_env.checks import brief, one_of, seed_or_random
from gin_env.compiled.jit import Array, kernel
from gin_env.compiled.pickling import OwnsArrays
from gin_env.encodings import PRIVILEGED_V1
from gin_env.engine.legality import is_legal, write_mask, write_masks
from gin_env.engine.play import next_deal
from gin_env.engine.state import OVER, copy_tables, new_tables
from gin_env.game.results import DealResult, by_seat, read_deal
from gin_env.game.view import ONLY_ROW, View, refusal
from gin_env.moves import ACTIONS, check_action
from gin_env.players.style import STYLE
from gin_env.render.modes import draw
from gin_env.rules import Rules
from gin_env.runtime.episodes import collect, make_move, start_tables
from gin_env.runtime.options import NOT_STARTED, RENDER_MODES, Options, ResetNeeded, reset_options, reward_for

AGENTS = ("player_0", "player_1")
"""By seat."""

_NO_OPPONENTS = np.zeros(2, STYLE)
_RESET_OPTIONS = ("deck", "first")


@kernel
def _move(tables: Array, seat: int, action: int, pay: Array) -> tuple[bool, bool, float, float]:
    """Play or forfeit. Say whether the action was legal and whether the deal is over, and give each seat's reward."""
    table = tables[0]
    if not is_legal(table.board, table.seats[seat], action):
        table.finished = table.episode.forfeited = True
        table.board.phase = OVER
        forfeit = reward_for(table, seat, 0, 0, pay)
        return False, True, 0.0 if seat else forfeit, forfeit if seat else 0.0
    make_move(table, action)
    first, second = collect(table)
    rewards = reward_for(table, 0, first, second, pay), reward_for(table, 1, second, first, pay)
    return True, table.board.phase == OVER, rewards[0], rewards[1]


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
    """Gin rummy for two agents. docs/environment.md describes the options."""

    metadata = {  # noqa: RUF012
        "name": "gin_rummy_aec_v0",
        "render_modes": list(RENDER_MODES),
        "render_fps": 2,
        "is_parallelizable": False,
    }

    def __init__(self, rules: Rules | str = "five_deals", **options: Any) -> None:
        if "opponent" in options:
            raise ValueError("both seats are agents here, so there is no opponent option; use GinRummy-v0 for one")
        options.setdefault("mask_in_observation", True)
        self._options = chosen = Options.of(rules, **options)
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
        return self.observation_spaces[AGENTS[_seat(agent)]]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[AGENTS[_seat(agent)]]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """The options are `deck`, and `first`: whether `player_0` moves first."""
        deck, first = reset_options(_without_unknown(options))
        if seed is not None or not self._started:
            self._tables["seed"], self._tables["episode"]["number"] = seed_or_random(seed), 0
        if deck:
            self._tables["deck"] = deck
        start_tables(self._tables, ONLY_ROW, _NO_OPPONENTS, first, not deck)
        self._finished_deals, self._started, self.agents = [], True, list(AGENTS)
        self.rewards, self._cumulative_rewards = dict.fromkeys(AGENTS, 0.0), dict.fromkeys(AGENTS, 0.0)
        self.terminations, self.truncations = dict.fromkeys(AGENTS, False), dict.fromkeys(AGENTS, False)
        self._pass_turn(forfeiter=None)

    def step(self, action: Any) -> None:
        if not self.agents:
            raise ResetNeeded("the episode has ended; call reset()" if self._started else NOT_STARTED)
        agent = self.agent_selection
        if self.terminations[agent] or self.truncations[agent]:
            self._was_dead_step(action)
            return
        seat, action = _seat(agent), check_action(action)
        if self._options.on_illegal == "raise" and not self._mask(seat)[action]:
            raise refusal(self.view(), action)
        legal, deal_over, *rewards = _move(self._tables, seat, action, self._pay)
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
        if self.render_mode == "human":
            self.render()

    def _require_start(self) -> None:
        if not self._started:
            raise ResetNeeded(NOT_STARTED)

    def agent_iter(self, max_iter: int = 2**63) -> Any:
        self._require_start()
        return super().agent_iter(max_iter)

    def last(self, observe: bool = True) -> Any:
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
    known = {key: value for key, value in options.items() if str(key).strip().lower() in _RESET_OPTIONS}
    for key in options.keys() - known.keys():
        warnings.warn(f"ignoring the reset option {brief(key)}; the options are deck and first", stacklevel=3)
    return known


def env(rules: Rules | str = "five_deals", **options: Any) -> GinRummyAECEnv:
    """The environment checks its own calls, so it needs none of PettingZoo's wrappers."""
    return GinRummyAECEnv(rules, **options)


raw_env = GinRummyAECEnv
