"""From a config to the Stable-Baselines3 environment and model that it describes."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.type_aliases import Schedule
from stable_baselines3.common.vec_env import VecEnv

from agents.players.loading import load
from agents.training.algorithms.dqn import MaskedDQN, QPolicy
from agents.training.algorithms.mmd import MMD
from agents.training.algorithms.self_play import BothSeats, SeatBuffer
from agents.training.buffer import LeanBuffer
from agents.training.config import Config
from agents.training.lean_env import OneSeat
from agents.training.overlap import OverlappedPPO
from agents.training.policy import CardPolicy
from agents.training.winning_chance import WinningChance
from gin_env.players import Player
from gin_env.runtime.options import Options
from gin_env.two_seat import TwoSeatEnv


def make_env(config: Config, league: Sequence[Player], players: Mapping[str, Player]) -> VecEnv:
    by_chance = config.reward == "winning_chance"
    options: dict[str, Any] = {key: getattr(config, key) for key in ("rules", "observation", "privileged", "episode")}
    options |= {"reward": "win" if by_chance else config.reward, "on_illegal": "raise"}
    options["mask_in_observation"] = config.algorithm == "dqn"
    env: BothSeats | OneSeat
    if config.both_seats:
        env = BothSeats(TwoSeatEnv(config.tables, threads=config.threads, **options))
    else:
        scale = (1 - config.self_play) / sum(config.opponent.values())
        pool = [
            (players[name] if name in players else load(name, config.rules), weight * scale)
            for name, weight in config.opponent.items()
        ]
        pool += [(player, config.self_play / len(league)) for player in league]
        env = OneSeat(config.tables, pool, config.threads, Options.of(**options))
    return WinningChance(env) if by_chance else env


def _policy_keywords(config: Config) -> dict[str, Any]:
    if config.policy == "mlp":
        return {"net_arch": list(config.widths)}
    shared = {key: getattr(config, key) for key in ("observation", "knock_exploration", "critic_widths")}
    if config.network:
        return shared | {"network": config.network, "network_options": config.policy_options}
    return shared | {"widths": config.widths, "attention": config.attention}


def make_model(config: Config, env: VecEnv, rate: Schedule, device: torch.device) -> Any:
    shared: dict[str, Any] = {"learning_rate": rate, "batch_size": config.batch, "gamma": config.gamma}
    shared |= {"policy_kwargs": _policy_keywords(config), "stats_window_size": 10_000}
    shared |= {"seed": config.seed, "device": device}
    model = _dqn(config, env, shared) if config.algorithm == "dqn" else _on_policy(config, env, shared)
    model.set_logger(Logger(None, []))
    return model


def _on_policy(config: Config, env: VecEnv, shared: dict[str, Any]) -> BaseAlgorithm:
    kind: Any = MMD if config.algorithm == "mmd" else OverlappedPPO if config.overlap else MaskablePPO
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "You have specified a mini-batch size")  # LeanBuffer evens them out.
        return kind(
            "MlpPolicy" if config.policy == "mlp" else CardPolicy,
            env,
            n_steps=config.rollout,
            n_epochs=config.epochs,
            gae_lambda=config.gae_lambda,
            clip_range=config.clip,
            ent_coef=config.entropy,
            rollout_buffer_class=SeatBuffer if config.both_seats else LeanBuffer,
            rollout_buffer_kwargs={"env": env.unwrapped} if config.both_seats else {},
            **shared | ({"kl_coef": config.kl} if kind is MMD else {}),
        )


def _dqn(config: Config, env: VecEnv, shared: dict[str, Any]) -> BaseAlgorithm:
    """A rollout is followed by as many updates as PPO would make, against a target that is renewed in between."""
    return MaskedDQN(
        QPolicy,
        env,
        buffer_size=config.replay_size,
        learning_starts=0,
        train_freq=config.rollout,
        gradient_steps=max(config.epochs * config.tables * config.rollout // config.batch, 1),
        target_update_interval=config.tables * config.rollout,
        exploration_initial_eps=config.epsilon,
        exploration_final_eps=config.epsilon,
        replay_buffer_kwargs={"handle_timeout_termination": False},
        **shared,
    )
