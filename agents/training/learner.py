"""The model, its tables and its league: all that a checkpoint must hold for training to go on."""

import contextlib
import copy
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import ConvertCallback
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import VecEnv

from agents.models.checkpoints import Checkpoint, checkpoint_file, prefixed, read_checkpoint
from agents.models.networks import CardNet, MlpNet, Network, check_widths
from agents.players.learned import Learned
from agents.players.loading import load
from agents.players.pretrained import weights_for
from agents.training.allocator import collector_paused
from agents.training.buffer import LeanBuffer
from agents.training.config import Config
from agents.training.overlap import OverlappedPPO
from agents.training.policy import CardPolicy
from agents.training.warm_start import copy_into, require_room
from agents.training.winning_chance import WinningChance
from gin_env.checks import brief, one_of
from gin_env.rules import PRESETS
from gin_env.sb3 import GinVecEnv

_LOGGED = ("value_loss", "entropy_loss", "approx_kl", "explained_variance")
_POLICY = ("observation", "widths", "attention", "knock_exploration", "critic_widths")


def _device(name: str) -> torch.device:
    try:
        torch.ones(1, device=name).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise ValueError(f"cannot use the device {brief(name)}: {str(error).splitlines()[0][:200]}") from None
    return torch.device(name)


def _has_bfloat16(device: torch.device) -> bool:
    """Whether the device computes in bfloat16 itself. Where Torch has to imitate it, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


class Learner:
    def __init__(self, config: Config) -> None:
        self.config, self.steps, self.snapshots = config, 0, 0
        device, self._rate = _device(config.device), config.learning_rate
        self._mixed = config.mixed_precision and _has_bfloat16(device)
        cards = config.policy == "cards"
        shape = (config.observation, config.widths)
        self.network: Network = CardNet(*shape, config.attention) if cards else MlpNet(*shape)
        self.league = [self.player("snapshot") for _ in range(config.league_size if config.self_play else 0)]
        self.env = self._make_env()
        settings = {key: getattr(config, key) for key in _POLICY}
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "You have specified a mini-batch size")  # LeanBuffer evens them out.
            self.model = (OverlappedPPO if config.overlap else MaskablePPO)(
                CardPolicy if cards else "MlpPolicy",
                self.env,
                learning_rate=lambda _: self._rate,
                n_steps=config.rollout,
                batch_size=config.batch,
                n_epochs=config.epochs,
                gamma=config.gamma,
                gae_lambda=config.gae_lambda,
                clip_range=config.clip,
                ent_coef=config.entropy,
                rollout_buffer_class=LeanBuffer,
                stats_window_size=10_000,
                policy_kwargs=settings if cards else {"net_arch": list(config.widths)},
                seed=config.seed,
                device=device,
            )
        # A callback holds the last rollout in a reference cycle, so a new one for each update would pile them up.
        self._callback = ConvertCallback(None)
        self.model.set_logger(Logger(None, []))
        policy: Any = self.model.policy
        if isinstance(self.network, MlpNet):  # The same layers, seen as a player.
            self.network.layers = torch.nn.Sequential(*policy.mlp_extractor.policy_net, policy.action_net)
        else:
            self.network = policy.actor
        acting = {id(weights) for weights in self.network.parameters()}
        self._critic = {name: each for name, each in policy.named_parameters() if id(each) not in acting}
        self._fill_league()

    def _make_env(self) -> VecEnv:
        config = self.config
        scale = (1 - config.self_play) / sum(config.opponent.values())
        pool = [(load(name, config.rules), weight * scale) for name, weight in config.opponent.items()]
        pool += [(player, config.self_play / len(self.league)) for player in self.league]
        by_chance = config.reward == "winning_chance"
        env = GinVecEnv(
            config.tables,
            rules=config.rules,
            opponent=pool,
            observation=config.observation,
            privileged=config.privileged,
            episode=config.episode,
            reward="win" if by_chance else config.reward,
            on_illegal="raise",
            threads=config.threads,
        )
        return WinningChance(env) if by_chance else env

    def player(self, name: str) -> Learned:
        """A frozen copy of the current policy."""
        return Learned(copy.deepcopy(self.network), name, sees_score=self.config.episode == "match")

    def _fill_league(self) -> None:
        for player in self.league:
            player.network = self.player("snapshot").network

    def take_snapshot(self) -> None:
        """Replace the league's oldest member."""
        if self.league:
            self.league[self.snapshots % len(self.league)].network = self.player("snapshot").network
        self.snapshots += 1

    def reseed(self) -> None:
        """Start new episodes from a seed that depends on the step count alone.

        Done at every checkpoint, this makes a resumed run repeat exactly what an unbroken one does.
        """
        seed = int(np.random.SeedSequence([self.config.seed, self.steps]).generate_state(1, np.uint64)[0] >> 2)
        torch.manual_seed(seed)
        self.env.seed(seed)
        self.model._last_obs = None

    def learn_once(self, remaining: float) -> None:
        """One rollout and one update, with the learning rate at this share of its start."""
        self._rate = self.config.learning_rate * remaining
        with self._learning():
            self.model.learn(1, self._callback, reset_num_timesteps=False, log_interval=None)  # type: ignore[arg-type]
        self.steps += self.config.tables * self.config.rollout

    def catch_up(self) -> None:
        """Make the update that `overlap` has put off, so that a checkpoint has no rollout to hold."""
        if isinstance(self.model, OverlappedPPO):
            with self._learning():
                self.model.catch_up()

    @contextlib.contextmanager
    def _learning(self) -> Iterator[None]:
        # Autocast's cache of converted weights would outlive the optimiser's steps.
        precision = torch.autocast(self.model.device.type, torch.bfloat16, self._mixed, cache_enabled=False)
        with precision, collector_paused():
            yield

    def statistics(self) -> dict[str, float]:
        logged, episodes = self.model.logger.name_to_value, self.model.ep_info_buffer
        reward = float(np.mean([episode["r"] for episode in episodes])) if episodes else 0.0
        if episodes:
            episodes.clear()
        losses = {name: float(logged[f"train/{name}"]) for name in _LOGGED}
        return {"episode_reward": reward, "learning_rate": self._rate, **losses}

    def state(self) -> dict[str, torch.Tensor]:
        """Everything but the actor's weights."""
        tensors = self.critic_state()
        for name, weights in self.model.policy.named_parameters():
            tensors |= prefixed(f"optimiser.{name}.", self.model.policy.optimizer.state.get(weights, {}))
        for place, player in enumerate(self.league):
            tensors |= prefixed(f"league.{place}.", player.network.state_dict())
        if isinstance(self.env, WinningChance):
            tensors["deal_counts"] = torch.from_numpy(self.env.counts)
        return tensors

    def restore(self, checkpoint: Checkpoint) -> None:
        self._load_weights(checkpoint)
        policy = self.model.policy
        moments = {
            place: checkpoint.under(f"optimiser.{name}.") for place, (name, _) in enumerate(policy.named_parameters())
        }
        policy.optimizer.load_state_dict(policy.optimizer.state_dict() | {"state": moments})
        for place, player in enumerate(self.league):
            player.network.load_state_dict(checkpoint.under(f"league.{place}."))
        if isinstance(self.env, WinningChance):
            self.env.counts[:] = checkpoint.tensors["deal_counts"].numpy()
        self.steps, self.snapshots = int(checkpoint.about["steps"]), int(checkpoint.about["snapshots"])

    def warm_start(self) -> None:
        """Take the actor, and the critic if it fits, from `pretrained`, a preset's shipped weights or a checkpoint."""
        source, _, preset = self.config.warm_start.partition("/")
        if source == "pretrained":
            path = weights_for(one_of("preset", preset or self.config.rules.nearest_preset, PRESETS))
        else:
            path = checkpoint_file(Path(self.config.warm_start).expanduser())
        self._load_weights(read_checkpoint(path))
        self._fill_league()

    def _load_weights(self, checkpoint: Checkpoint) -> None:
        theirs, ours = checkpoint.network(), self.network
        settings, trained = dict(theirs.settings), checkpoint.about.get("config")
        has_critic = isinstance(trained, dict) and trained.get("privileged") == self.config.privileged
        if has_critic and isinstance(theirs, CardNet):
            settings["critic_widths"] = check_widths(
                checkpoint.about["config"].get("critic_widths", Config.critic_widths)
            )
        require_room(checkpoint.path, settings, ours.settings | {"critic_widths": self.config.critic_widths})
        copy_into(theirs.state_dict(), dict(ours.named_parameters()))
        if has_critic:
            copy_into(checkpoint.under("critic."), self._critic)

    def critic_state(self) -> dict[str, torch.Tensor]:
        return prefixed("critic.", self._critic)
