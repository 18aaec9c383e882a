"""OpenSpiel's policies, bots and agents as our players, and our players as its policies."""

import contextlib
import inspect
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyspiel
from open_spiel.python import policy, rl_agent, rl_environment

from gin_env.checks import MAX_SEED, brief, flag, whole_number
from gin_env.compiled.jit import Array
from gin_env.game.view import View, require_turn
from gin_env.moves import ACTIONS
from gin_env.openspiel.game import GinGame, GinState
from gin_env.openspiel.node import Node, sample_history
from gin_env.players import Player, Scripted
from gin_env.rules import MATCH_FIELDS, Rules
from gin_env.seats import MatchPlayer, registry, take_seat
from gin_env.seats.sampling import sampling


def as_player(policy_or_bot: Any, game: GinGame, seed: int = 0) -> Player:
    """One of our players, from something that plays `game` in OpenSpiel.

    It is handed a state whose hidden cards are sampled from its view, never the true one. It plays each deal by
    itself, without the match's score.

    Args:
        policy_or_bot: A policy, whose moves are drawn from its probabilities; a bot, which is asked with `step` alone;
            or a learning agent, such as NFSP's. A pair gives one for the first mover and one for the second.
        game: The game that it was made for.
        seed: Fixes the sampled cards and the draws from the probabilities.
    """
    is_pair = isinstance(policy_or_bot, list | tuple)
    pair = tuple(policy_or_bot) if is_pair else (policy_or_bot,) * 2
    if len(pair) != 2:
        raise ValueError(f"give one policy or bot, or a pair with one for each seat, not {len(pair)}")
    for seat, each in enumerate(pair):
        if isinstance(each, pyspiel.ISMCTSBot | pyspiel.MCTSBot):
            raise TypeError(
                f"pyspiel.{type(each).__name__} crashes on any game that is written in Python; "
                "use the bot of the same name in open_spiel.python.algorithms"
            )
        if isinstance(each, rl_agent.AbstractAgent) and not (is_pair and getattr(each, "player_id", seat) == seat):
            raise ValueError("a learning agent plays one seat only, so give the pair: [player 0's, player 1's]")
    seed = whole_number("seed", seed, 0, MAX_SEED)
    if all(isinstance(each, rl_agent.AbstractAgent) or hasattr(each, "action_probabilities") for each in pair):
        return sampling(_PolicyPlayer(pair, _checked(game), seed), seed)
    if all(hasattr(each, "step") and not isinstance(each, rl_agent.AbstractAgent) for each in pair):
        return _BotPlayer(pair, _checked(game), seed)
    raise TypeError(f"expected an OpenSpiel policy, bot or agent, or a pair of one kind, not {brief(policy_or_bot)}")


def as_policy(player: registry.PlayerLike, game: GinGame, sample: bool | None = None) -> policy.Policy:
    """An OpenSpiel policy for both seats, from any of our players or its name. It sees the first deal of a match.

    Args:
        player: The player. One with memory is led through its earlier turns of the deal first.
        game: The game to play.
        sample: Whether to give the player's probabilities, or else its one move. By default a network gives its
            likeliest move unless it was loaded to sample, and any other player gives its probabilities, if it has any.
    """
    loaded = registry.as_player(player, registry.Loading(rules=_checked(game).rules))
    if sample is None:
        sample = isinstance(loaded, Scripted) or getattr(loaded, "sample", True)
    return _PlayerPolicy(loaded, game, flag("sample", sample))


def _checked(game: object) -> GinGame:
    if not isinstance(game, GinGame):
        raise TypeError(f'expected a game from pyspiel.load_game("gin_env"), not {brief(game)}')
    return game


class _FromOpenSpiel:
    """What the two kinds of player share: the state that a view stands for."""

    def __init__(self, pair: Sequence[Any], game: GinGame, seed: int) -> None:
        self.name = type(pair[0]).__name__
        self.trained_rules = game.rules
        self._pair = pair
        self._game = game
        self._seed = seed

    def check_rules(self, rules: Rules) -> None:
        if not rules.differences(self._game.rules).keys() <= MATCH_FIELDS:
            raise ValueError(f"{self.name} was made for OpenSpiel's game of {self._game.rules}, not {rules}")

    def _state(self, view: View) -> GinState:
        require_turn(view)
        self.check_rules(view.rules)
        return self._game.state_after(sample_history(view, self._seed))


class _BotPlayer(_FromOpenSpiel):
    tables_at_once = 1  # A search is slow, so results should come after each match.

    def act(self, view: View) -> int:
        state = self._state(view)
        return int(self._pair[state.current_player()].step(state))


class _PolicyPlayer(_FromOpenSpiel):
    def act(self, view: View) -> int:
        return int(self.probabilities(view).argmax())

    def probabilities(self, view: View) -> Array:
        state = self._state(view)
        source = self._pair[state.current_player()]
        if isinstance(source, rl_agent.AbstractAgent):
            return _agent_probabilities(source, state)
        probabilities = np.zeros(ACTIONS)
        for action, probability in source.action_probabilities(state).items():
            probabilities[action] = probability
        return probabilities


def _agent_probabilities(agent: Any, state: GinState) -> Array:
    observations = {
        "info_state": [state.information_state_tensor(player) for player in (0, 1)],
        "legal_actions": [state.legal_actions(player) for player in (0, 1)],
        "current_player": state.current_player(),
    }
    step = rl_environment.TimeStep(observations, None, None, rl_environment.StepType.MID)
    with contextlib.ExitStack() as stack:
        if hasattr(agent, "temp_mode_as"):  # NFSP's result is its average policy, and not its best response.
            modes = inspect.getmodule(agent.temp_mode_as).MODE  # type: ignore[union-attr]
            stack.enter_context(agent.temp_mode_as(modes.AVERAGE_POLICY))
        return np.asarray(agent.step(step, is_evaluation=True).probs, np.float64).reshape(ACTIONS)


class _PlayerPolicy(policy.Policy):
    def __init__(self, player: Player, game: GinGame, sample: bool) -> None:
        super().__init__(game, [0, 1])
        self._player = player
        self._sample = sample
        self._remembers = take_seat(player).remembers

    def action_probabilities(self, state: GinState, player_id: int | None = None) -> dict[int, float]:
        view = state.view(state.current_player() if player_id is None else player_id)
        legal = require_turn(view).nonzero()[0].tolist()
        seated = MatchPlayer(self._player)
        try:
            if self._remembers:
                for earlier in _earlier_turns(state):
                    seated.act(earlier)
            weights = seated.probabilities(view) if self._sample else np.arange(ACTIONS) == seated.act(view)
        finally:
            seated.end_match()
        total = float(weights[legal].sum(dtype=np.float64))
        if not total > 0:
            raise ValueError(f"the player {seated.name} gave no legal move in {view!r}")
        return {action: float(weights[action]) / total for action in legal}


def _earlier_turns(state: GinState) -> Iterator[View]:
    """The views in which the player to move has already moved."""
    node = Node(state.node.rules)
    for action in state.node.history:
        if node.mover == state.node.mover and node.mover is not None and (view := node.view(node.mover)):
            yield view
        node = node.after(action)
