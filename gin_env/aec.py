"""Both seats as a PettingZoo environment."""

import functools
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, Unpack

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

from gin_env.checks import brief, one_of
from gin_env.compiled.jit import Array
from gin_env.encodings import PRIVILEGED_V1
from gin_env.game.results import DealResult
from gin_env.game.view import ONLY_ROW, View, refusal
from gin_env.moves import check_action
from gin_env.render.modes import draw
from gin_env.seats.pools import RulesOrPool
from gin_env.tables.env_tables import NOT_STARTED, ResetNeeded
from gin_env.tables.environment import Environment, for_both_seats
from gin_env.tables.options import METADATA, RESET_OPTIONS, EnvOptions
from gin_env.tables.seeds import table_seed
from gin_env.tables.stepping import DEAL_ENDED, ENDED, FORFEITED, NEEDS_PYTHON, PLAYING

AGENTS = ("player_0", "player_1")
"""By seat."""
_News = tuple[bool, tuple[Any, ...]]
"""Whether a deal has ended, and the showdowns."""
_NO_NEWS: _News = False, ()


class GinRummyAECEnv(Environment, AECEnv[str, Any, Any]):
    """Gin rummy for two agents, `player_0` and `player_1`: `gin_env.aec.env()`.

    It checks its own calls, so it needs none of PettingZoo's wrappers.

    Args:
        rules: A preset's name, house rules, a `Rules`, or a list to draw from; `five_deals` by default.
        **options: See `EnvOptions`. Here `mask_in_observation` is true by default.
    """

    metadata = METADATA | {"name": "gin_rummy_aec_v0", "is_parallelizable": False}
    _waiting: Sequence[_News] = _NO_NEWS, _NO_NEWS
    """By seat, what its agent has yet to be told."""

    def __init__(self, rules: RulesOrPool | None = None, **options: Unpack[EnvOptions]) -> None:
        self._attach(for_both_seats(rules, 1, {"mask_in_observation": True, **options}, alone=True))
        chosen = self._tables.options
        self.possible_agents = list(AGENTS)
        self.observation_spaces = {agent: chosen.observation_space() for agent in AGENTS}
        self.action_spaces: dict[str, spaces.Space[Any]] = {agent: chosen.action_space() for agent in AGENTS}
        self.agents: list[str] = []

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        """The same for both agents."""
        return self.observation_spaces[AGENTS[_seat(agent)]]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        """`Discrete(108)` for both agents."""
        return self.action_spaces[AGENTS[_seat(agent)]]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """Start an episode. The options are `deck`, and `first`: whether `player_0` moves first."""
        start = None if seed is None and self._tables.started else table_seed(seed)
        self._tables.reset_alone(start, _without_unknown(options))
        self.agents = list(AGENTS)
        self.rewards = dict.fromkeys(AGENTS, 0.0)
        self._cumulative_rewards = dict.fromkeys(AGENTS, 0.0)
        self.terminations = dict.fromkeys(AGENTS, False)
        self.truncations = dict.fromkeys(AGENTS, False)
        self._waiting = _NO_NEWS, _NO_NEWS
        self._pass_turn(PLAYING, mover=None)

    def step(self, action: Any) -> None:
        """Make the selected agent's move. Once the episode has ended, each agent steps with None."""
        tables = self._tables
        if not self.agents:
            raise ResetNeeded("the episode has ended; call reset()" if tables.started else NOT_STARTED)
        agent = self.agent_selection
        if self.terminations[agent] or self.truncations[agent]:
            self._was_dead_step(action)
            return
        action = check_action(action)
        if tables.options.on_illegal == "raise" and not tables.masks[0, action]:
            raise refusal(self.view(), action)
        status, *rewards = tables.step_alone(action, 0)
        if status == NEEDS_PYTHON:
            status, *rewards = tables.resume_alone()
        self.rewards = dict(zip(AGENTS, rewards, strict=True))
        self._cumulative_rewards[agent] = 0.0
        self._accumulate_rewards()
        self._pass_turn(status, mover=agent)
        if status & FORFEITED:
            tables.warn_of_forfeit()

    def _pass_turn(self, status: int, mover: str | None) -> None:
        tables = self._tables
        points = np.zeros(2, np.int64)
        if status & ENDED:
            points[:] = tables.array["totals"][0]
            self.terminations = dict.fromkeys(AGENTS, True)
        else:
            self.agent_selection = AGENTS[tables.array["board"]["to_move"][0]]
        deals_ended, showdowns = zip(*self._news(status), strict=True)
        self.infos = {
            agent: tables.options.info(
                mask=None if tables.options.mask_in_observation else self._mask(seat),
                illegal_action=bool(status & FORFEITED) and agent == mover,
                deal_ended=deals_ended[seat],
                points=points[::-1].copy() if seat else points,
                showdowns=showdowns[seat],
            )
            for seat, agent in enumerate(AGENTS)
        }
        if self.render_mode == "human":
            self.render()

    def _news(self, status: int) -> list[_News]:
        """What each seat is told now. `last()` reads only the selected agent's info, so the other's news waits."""
        showdowns = self._tables.take_showdowns()[0] if self._tables.options.showdowns else ((), ())
        told, waiting = [], []
        for agent, (ended, earlier), latest in zip(AGENTS, self._waiting, showdowns, strict=True):
            news = ended or bool(status & DEAL_ENDED), earlier + latest
            listens = agent == self.agent_selection or status & ENDED
            told.append(news if listens else _NO_NEWS)
            waiting.append(_NO_NEWS if listens else news)
        self._waiting = waiting
        return told

    def _require_start(self) -> None:
        if not self._tables.started:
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
        mask = self._tables.masks[0]
        return mask.copy() if AGENTS[seat] == self.agent_selection else np.zeros_like(mask)

    def observe(self, agent: str) -> Any:
        """What this agent knows. Its mask is all zeros unless it is to move."""
        source = self._tables.array, ONLY_ROW, self._seat_at_table(agent)
        hidden = PRIVILEGED_V1.batch(*source)[0] if self._tables.options.privileged else None
        return self._tables.options.bundle(self.encoding.batch(*source)[0], self._mask(source[2]), hidden)

    def state(self) -> Array:
        """`player_0`'s encoding, then `player_1`'s: both hands, for a central critic. No agent may play from it."""
        self._require_start()
        return np.concatenate([self.encoding.batch(self._tables.array, ONLY_ROW, seat)[0] for seat in (0, 1)])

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
        return self._tables.view(0, self._seat_at_table(agent))

    @property
    def deals(self) -> tuple[DealResult, ...]:
        """This episode's finished deals, with `player_0` in seat 0."""
        return self._tables.deals(0)

    def render(self) -> Any:
        """The table as the agent to move sees it."""
        return draw(self.view(), self.render_mode)

    def close(self) -> None:
        """There is nothing to release."""

    def __repr__(self) -> str:
        position = f", {self.agent_selection}: {self.view()!r}" if self._tables.started else ""
        return f"<GinRummyAECEnv {self.options.rules_text}, {self.encoding.name}{position}>"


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
