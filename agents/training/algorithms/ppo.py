"""PPO with masks, on sb3-contrib's `MaskablePPO`. Its loss is a table of terms, to which a subclass can add."""

import collections
import copy
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any, NamedTuple

import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.utils import explained_variance
from torch import Tensor, nn

from agents.models.networks import CardNet, MlpNet
from agents.models.running import torch_threads
from agents.training.algorithms.adapter import OneSeat, seen_in
from agents.training.algorithms.base import MAX_SAVED_REPLAY_BYTES, SB3Algorithm, parameters_of, require_memory
from agents.training.algorithms.buffer import LeanBuffer
from agents.training.algorithms.self_play import BothSeats, SeatBuffer
from agents.training.policy import CardPolicy
from agents.training.sb3_private import UnmonitoredPPO, apply_schedules
from gin_env.two_seat import TwoSeatEnv

if TYPE_CHECKING:
    from agents.training.config import Config

_STEPS_IN_A_TURN = 2


class Minibatch(NamedTuple):
    """Some steps of a rollout, and what the policy makes of them now.

    Attributes:
        observations: What the mover saw.
        privileged: The `privileged` encoding of the hidden cards, or None if the config turns that off.
        action_masks: The legal actions.
        actions: The actions taken.
        advantages: Normalised within the minibatch.
        returns: The critic's targets.
        values: The critic's values, with their gradient.
        log_ratio: log(new probability / old probability) of each action, with its gradient.
        entropy: The policy's, with its gradient. It includes the knock exploration.
        clip: The clip range.
    """

    observations: Tensor
    privileged: Tensor | None
    action_masks: Tensor
    actions: Tensor
    advantages: Tensor
    returns: Tensor
    values: Tensor
    log_ratio: Tensor
    entropy: Tensor
    clip: float


class Loss(NamedTuple):
    """One term of the loss. The metrics show its value, and the optimiser lowers `weight` times that."""

    value: Tensor
    weight: float = 1.0


def ppo_losses(model: MaskablePPO, batch: Minibatch) -> dict[str, Loss]:
    ratio = batch.log_ratio.exp()
    clipped = ratio.clamp(1 - batch.clip, 1 + batch.clip)
    return {
        "policy_gradient_loss": Loss(-torch.min(batch.advantages * ratio, batch.advantages * clipped).mean()),
        "value_loss": Loss((batch.values - batch.returns).square().mean(), model.vf_coef),
        "entropy_loss": Loss(-batch.entropy.mean(), model.ent_coef),
        "approx_kl": Loss((ratio - 1 - batch.log_ratio).detach().mean(), 0),
    }


def minimise(model: MaskablePPO, losses: Callable[[Minibatch], dict[str, Loss]]) -> dict[str, float]:
    """`MaskablePPO.train` with these losses. Return their means."""
    policy, buffer = model.policy, model.rollout_buffer
    policy.set_training_mode(True)
    clip = apply_schedules(model)
    trained = parameters_of(policy.optimizer)
    logged = collections.defaultdict(list)
    for _ in range(model.n_epochs):
        for sample in buffer.get(model.batch_size):
            terms = losses(_evaluated(policy, sample, clip))
            policy.optimizer.zero_grad()
            _total(terms).backward()
            nn.utils.clip_grad_norm_(trained, model.max_grad_norm)
            policy.optimizer.step()
            for name, term in terms.items():
                logged[name].append(term.value.item())
    means = {name: sum(values) / len(values) for name, values in logged.items()}
    return means | {"explained_variance": explained_variance(buffer.values.ravel(), buffer.returns.ravel())}


def _total(terms: dict[str, Loss]) -> Tensor:
    for name, term in terms.items():
        if not isinstance(term, Loss):
            raise TypeError(f"losses must return a Loss(value, weight) for {name!r}, not a {type(term).__name__}")
    return torch.stack([weight * value for value, weight in terms.values()]).sum()


def _evaluated(policy: Any, sample: Any, clip: float) -> Minibatch:
    actions = sample.actions.long().flatten()
    values, log_prob, entropy = policy.evaluate_actions(sample.observations, actions, sample.action_masks)
    return Minibatch(
        observations=seen_in(sample.observations),
        privileged=sample.observations.get("privileged") if isinstance(sample.observations, dict) else None,
        action_masks=sample.action_masks,
        actions=actions,
        advantages=(sample.advantages - sample.advantages.mean()) / (sample.advantages.std() + 1e-8),
        returns=sample.returns,
        values=values.flatten(),
        log_ratio=log_prob - sample.old_log_prob,
        entropy=entropy,
        clip=clip,
    )


class PPO(SB3Algorithm):
    """`algorithm = "ppo"`. The training page explains its settings. Override `losses` or `shape_rewards`."""

    def __init__(
        self,
        envs: Any,
        network: nn.Module,
        *,
        rollout: int = 16,
        batch: int = 1024,
        epochs: int = 1,
        optimizer: str = "soap",
        learning_rate: float = 6e-3,
        gamma: float = 1.0,
        gae_lambda: float = 0.5,
        entropy: float = 0.04,
        knock_exploration: float = 0.5,
        clip: float = 0.2,
        critic_widths: Sequence[int] = (96, 48),
        mixed_precision: bool = False,
        overlap: bool = False,
    ) -> None:
        both_seats = isinstance(envs, TwoSeatEnv)
        # Not in `check`, which would also refuse the stored config of such a run.
        if both_seats and rollout <= _STEPS_IN_A_TURN:
            raise ValueError(
                f'opponent = "self" needs a rollout of at least {_STEPS_IN_A_TURN + 1}, since nothing is learned '
                "from a discard until the rollout holds the reply to it"
            )
        env = (BothSeats if both_seats else OneSeat)(envs, self._shaping)
        require_memory(envs.num_envs * rollout * (1 + overlap), env.observation_space)
        stock = isinstance(network, MlpNet) and network.settings["policy"] == "mlp"
        ours = {"network": network, "knock_exploration": knock_exploration, "critic_widths": critic_widths}
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "You have specified a mini-batch size")  # LeanBuffer evens them out.
            model = UnmonitoredPPO(
                "MlpPolicy" if stock else CardPolicy,
                env,
                n_steps=rollout,
                batch_size=batch,
                n_epochs=epochs,
                gamma=gamma,
                gae_lambda=gae_lambda,
                clip_range=clip,
                ent_coef=entropy,
                rollout_buffer_class=SeatBuffer if both_seats else LeanBuffer,
                rollout_buffer_kwargs={"env": env} if both_seats else {},
                policy_kwargs={"net_arch": list(network.settings["widths"])} if stock else ours,  # type: ignore[index]
                device=next(network.parameters()).device,
            )
        if stock:
            layers: Any = network.layers
            model.policy.mlp_extractor.policy_net, model.policy.action_net = layers[:-1], layers[-1]
        super().__init__(network, model, model.policy, optimizer, learning_rate, mixed_precision)
        self._ahead = _PlayingAhead(model) if overlap else None

    @classmethod
    def idle_settings(cls, config: "Config") -> Iterator[tuple[str, ...]]:
        """The knock exploration is part of the entropy bonus, and a minibatch is part of a rollout."""
        yield from super().idle_settings(config)
        if config.entropy == 0:
            yield "knock_exploration", "entropy"
        if config.batch and config.rollout and config.batch > config.tables * config.rollout:
            yield "batch", "tables", "rollout"

    def losses(self, batch: Minibatch) -> dict[str, Loss]:
        """The terms of the loss, by their names in the metrics."""
        return ppo_losses(self.model, batch)

    def update(self, progress: float) -> dict[str, float]:
        """Beside the kernels Torch has one thread, as its idle ones would spin on the cores that the kernels need."""
        in_kernels = isinstance(self.network, CardNet) and self.network.kernel_threads > 0
        with torch_threads(1 if in_kernels else torch.get_num_threads()):
            return super().update(progress)

    def learn(self, progress: float) -> dict[str, float]:
        """Play a rollout and learn from it. With `overlap`, play the next one meanwhile."""
        model, ahead = self.model, self._ahead
        steps = {"steps": model.n_envs * model.n_steps}
        if ahead is None:
            self._play(model)
            return steps | minimise(model, self.losses)
        if not ahead.has_played:
            self._play(ahead.follow(model))
        player = ahead.follow(model)
        with ThreadPoolExecutor(1, "gin-rollout") as pool:
            playing = pool.submit(self._play, player)
            losses = minimise(model, self.losses)
        playing.result()
        return steps | losses

    def _play(self, model: MaskablePPO) -> None:
        with self._computing():  # It holds for one thread only.
            model.collect_rollouts(self.model.env, self._callback, model.rollout_buffer, model.n_steps)

    def state_dict(self) -> dict[str, Any]:
        """With `overlap`, this includes the rollout that has yet to be learned from, if that fits."""
        if self._ahead is None or not self._ahead.has_played:
            return super().state_dict()
        rollout = self._ahead.model.rollout_buffer.state_dict()
        fits = sum(rows.nbytes for rows in rollout["columns"].values()) <= MAX_SAVED_REPLAY_BYTES
        return super().state_dict() | {"rollout": rollout if fits else None}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Go on from what `state_dict` gave."""
        super().load_state_dict(state)
        if self._ahead is None or "rollout" not in state:
            return
        if state["rollout"] is None:
            warnings.warn("the rollout that was played ahead was too large to save, so another is played", stacklevel=2)
        else:
            self._ahead.model.rollout_buffer.load_state_dict(state["rollout"])
            self._ahead.has_played = True

    def forget_experience(self) -> None:
        """With `overlap`, drop the rollout that was played ahead."""
        if self._ahead is not None:
            self._ahead.has_played = False


class _PlayingAhead:
    """A second model that plays while the first learns.

    The two share no weights and no random stream, so the timing of their threads does not change the result.
    """

    def __init__(self, learner: Any) -> None:
        self.model, self.has_played = copy.copy(learner), False
        self.model.policy = copy.deepcopy(learner.policy)
        self.model.rollout_buffer = learner.rollout_buffer.twin()

    def follow(self, learner: Any) -> MaskablePPO:
        """Take the learner's weights, and hand it the last rollout."""
        self.model.policy.load_state_dict(learner.policy.state_dict())
        learner.rollout_buffer, self.model.rollout_buffer = self.model.rollout_buffer, learner.rollout_buffer
        learner.rollout_buffer.shuffler = _new_generator("cpu")
        # Dropout draws from the global generator. The stock policy has no dropout, so it may sample from that one.
        self.model.policy.generator = _new_generator(learner.device)
        self.has_played = True
        return self.model


def _new_generator(device: torch.device | str) -> torch.Generator:
    return torch.Generator(device).manual_seed(int(torch.randint(1 << 62, ())))
