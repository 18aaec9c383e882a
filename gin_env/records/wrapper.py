"""A Gymnasium wrapper that saves each episode as a record."""

import os
from typing import Any, SupportsFloat

import gymnasium as gym

from gin_env.game.results import score_match
from gin_env.records.format import Record, checked_names
from gin_env.records.writer import RecordWriter


class RecordEpisodes(gym.Wrapper[Any, Any, Any, Any], gym.utils.RecordConstructorArgs):
    """Write each episode of `GinRummy-v0` to a record file, with the learner in seat 0.

    A forfeited episode is saved as the opponent's win, unless its match was already over. An abandoned one is saved
    only if it had finished a deal.

    Args:
        env: A single environment.
        path: A file that does not exist yet.
        name: The learner's name in the records.
    """

    def __init__(self, env: gym.Env[Any, Any], path: str | os.PathLike[str], name: str = "learner") -> None:
        if not isinstance(env, gym.Env) or not hasattr(type(env.unwrapped), "deals"):
            raise TypeError(f"RecordEpisodes wraps a single GinRummy-v0 environment, not {type(env).__name__}")
        gym.utils.RecordConstructorArgs.__init__(self, path=path, name=name)
        gym.Wrapper.__init__(self, env)
        self._name, _ = checked_names((name, name))
        self._writer = RecordWriter(path)
        self._unsaved = False

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        """Start an episode, and save the one that this abandons."""
        # A refused reset leaves the episode running, so it is only saved once the reset has worked.
        abandoned = self._episode()
        start = self.env.reset(seed=seed, options=options)
        self._save(abandoned)
        self._unsaved = True
        return start

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        """Step, and save the episode if it ends."""
        observation, reward, terminated, truncated, info = self.env.step(action)
        if truncated and not self._unsaved:
            raise gym.error.ResetNeeded("the episode was truncated, and later moves cannot be recorded; call reset()")
        if terminated or truncated:
            self._save(self._episode(forfeited=info["illegal_action"]))
        else:
            self._unsaved = True  # A wrapper beneath, such as `Autoreset`, may have started this episode.
        return observation, reward, terminated, truncated, info

    def close(self) -> None:
        """Save the episode under way, and close the file."""
        with self._writer:
            self._save(self._episode())
        super().close()

    def _episode(self, forfeited: bool = False) -> Record | None:
        table: Any = self.env.unwrapped
        if not self._unsaved or not (forfeited or table.deals):
            return None
        # The opponent can finish a match before the learner's turn comes, and then nothing is left to forfeit.
        if forfeited and score_match(table.rules, [deal.points for deal in table.deals]).finished:
            forfeited = False
        players = (self._name, table.opponent_name)
        return Record.of(table.rules, players, table.deals, forfeit=0 if forfeited else None)

    def _save(self, episode: Record | None) -> None:
        self._unsaved = False
        if episode is not None:
            self._writer.write(episode)
