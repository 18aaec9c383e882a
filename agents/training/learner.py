"""The model, its tables and its league, as a run drives them: learn, snapshot, save and restore."""

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.callbacks import ConvertCallback

from agents.models.candidates import CandidateNet
from agents.models.checkpoints import Checkpoint, prefixed, read_checkpoint
from agents.models.compiled_cards import CompiledCards
from agents.models.networks import CardNet, MlpNet, Network
from agents.models.running import Follower
from agents.players.learned import Learned
from agents.training import saved_state
from agents.training.allocator import collector_paused
from agents.training.assembly import make_env, make_model
from agents.training.config import Config
from agents.training.devices import denormals_flushed, has_bfloat16, usable_device
from agents.training.league import League, frozen
from agents.training.overlap import OverlappedPPO
from agents.training.warm_start import start_file, take_weights
from agents.training.winning_chance import WinningChance
from gin_env.players import Player

_LOGGED = ("value_loss", "entropy_loss", "approx_kl", "explained_variance")


class Learner:
    def __init__(self, config: Config, players: Mapping[str, Player] | None = None) -> None:
        """An opponent whose name is in `players` is that object, and is not loaded."""
        self.config, self.steps, self.snapshots = config, 0, 0
        device, self._rate = usable_device(config.device), config.learning_rate
        self._mixed = config.mixed_precision and has_bfloat16(device)
        # The tables need the league before the model exists, so its members begin with a stand-in.
        self.network: Network = MlpNet(config.observation, (64, 64))
        self.league = League(self.player("snapshot") for _ in range(config.league_size if config.self_play else 0))
        self.env = make_env(config, self.league, players or {})
        self.model: Any = make_model(config, self.env, lambda _: self._rate, device)
        # A callback holds the last rollout in a reference cycle, so a new one for each update would pile them up.
        self._callback = ConvertCallback(None)
        self._policy: Any = self.model.q_net if config.algorithm == "dqn" else self.model.policy
        policy = self._policy
        if config.policy == "mlp":  # The same layers, seen as a player.
            self.network = stock = MlpNet(config.observation, config.widths)
            stock.layers = torch.nn.Sequential(*policy.mlp_extractor.policy_net, policy.action_net)
        else:
            self.network = policy.actor
        if isinstance(self.network, CardNet):
            self.network.fused = device.type == "cpu" and isinstance(Follower().runner(self.network), CompiledCards)
        self._critic = saved_state.critic_of(policy, self.network)
        self.league.fill(self.network)

    def player(self, name: str) -> Learned:
        """A frozen copy of the current policy."""
        return Learned(frozen(self.network), name, sees_score=self.config.episode == "match")

    def take_snapshot(self) -> None:
        self.league.replace_oldest(self.network, self.snapshots)
        self.snapshots += 1

    def reseed(self) -> None:
        """Start new episodes from a seed that depends on the step count alone, and forget DQN's replay.

        Done at every checkpoint, this makes a resumed run repeat exactly what an unbroken one does.
        """
        seed = int(np.random.SeedSequence([self.config.seed, self.steps]).generate_state(1, np.uint64)[0] >> 2)
        torch.manual_seed(seed)
        self.env.seed(seed)
        self.model.set_env(self.env, force_reset=True)
        if self.config.algorithm == "dqn":
            np.random.seed(seed % 2**32)  # The replay is sampled with NumPy's global generator.
            self.model.replay_buffer.reset()
            self.model.exploration_rate = self.config.epsilon

    def learn_once(self, remaining: float) -> None:
        """One rollout and one update, with the learning rate, and MMD's magnet, at this share of its start."""
        self._rate = self.config.learning_rate * remaining
        if self.config.algorithm == "mmd":
            self.model.ent_coef = self.config.entropy * remaining
        if isinstance(self.network, CandidateNet):
            self.network.patient = self.steps < self.config.patient_steps
        with self._learning():
            self.model.learn(1, self._callback, reset_num_timesteps=False, log_interval=None)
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
        with precision, collector_paused(), denormals_flushed():
            yield

    def statistics(self) -> dict[str, float]:
        logged, episodes = self.model.logger.name_to_value, self.model.ep_info_buffer
        reward = float(np.mean([episode["r"] for episode in episodes])) if episodes else 0.0
        if episodes:
            episodes.clear()
        names = {"value_loss": "loss"} if self.config.algorithm == "dqn" else {name: name for name in _LOGGED}
        losses = {name: float(logged[f"train/{source}"]) for name, source in names.items()}
        return {"episode_reward": reward, "learning_rate": self._rate, **losses}

    def critic_state(self) -> dict[str, torch.Tensor]:
        return prefixed("critic.", self._critic)

    def state(self) -> dict[str, torch.Tensor]:
        """Everything but the actor's weights."""
        tensors = self.critic_state() | saved_state.optimiser_state(self._policy, self.model.policy.optimizer)
        if isinstance(self.env, WinningChance):
            tensors["deal_counts"] = torch.from_numpy(self.env.counts)
        return tensors | dict(self.league.state())

    def restore(self, checkpoint: Checkpoint) -> None:
        take_weights(checkpoint, self.config, self.network, self._critic)
        saved_state.restore_optimiser(self._policy, self.model.policy.optimizer, checkpoint)
        self.league.restore(checkpoint)
        if isinstance(self.env, WinningChance):
            self.env.counts[:] = checkpoint.tensors["deal_counts"].numpy()
        self.steps, self.snapshots = int(checkpoint.about["steps"]), int(checkpoint.about["snapshots"])

    def warm_start(self) -> None:
        """Take the actor, and the critic if it fits, from `pretrained`, a preset's shipped weights or a checkpoint."""
        take_weights(read_checkpoint(start_file(self.config)), self.config, self.network, self._critic)
        self.league.fill(self.network)
