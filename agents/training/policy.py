"""The per-card network as a policy for `MaskablePPO`, with a critic that may see the hidden cards."""

from collections.abc import Sequence
from typing import Any

import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.distributions import MaskableDistribution
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.torch_layers import CombinedExtractor, FlattenExtractor
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor
from torch.nn.functional import logsigmoid

from agents.models.networks import CardNet, Choices, stack
from gin_env.analysis.next_draw import CANDIDATES
from gin_env.encodings import PRIVILEGED_V1
from gin_env.moves import ACTIONS

_HIDDEN = slice(PRIVILEGED_V1.slices["summary"].start, None)


def _knock_barrier(log_chances: Tensor) -> Tensor:
    """log p + log(1 - p) for the chance p of knocking, where there is a choice; a bonus beside the entropy.

    The entropy's pull fades as p nears 0, so a policy that has learned patience would never find the few
    positions where a knock is right. This pull does not fade.
    """
    odds = log_chances[:, CANDIDATES : 2 * CANDIDATES].amax(1) - log_chances[:, :CANDIDATES].amax(1)
    choice = (odds.abs() < 50) & (log_chances[:, :CANDIDATES].amax(1) > -50)
    return (logsigmoid(odds) + logsigmoid(-odds)) * choice


class CardPolicy(MaskableActorCriticPolicy):
    """Pass it to `MaskablePPO` for an environment with a features encoding, with or without `privileged`."""

    def __init__(
        self,
        observation_space: spaces.Space[Any],
        action_space: spaces.Space[Any],
        lr_schedule: Schedule,
        observation: str = "features-v1",
        widths: Sequence[int] = (48, 24),
        attention: bool = False,
        knock_exploration: float = 0.0,
        critic_widths: Sequence[int] = (96, 48),
        **options: Any,
    ) -> None:
        self._settings = {"observation": observation, "widths": widths, "attention": attention}
        self._knock_exploration, self._critic_widths = knock_exploration, critic_widths
        self._privileged = isinstance(observation_space, spaces.Dict) and "privileged" in observation_space.spaces
        unused = CombinedExtractor if isinstance(observation_space, spaces.Dict) else FlattenExtractor
        super().__init__(observation_space, action_space, lr_schedule, features_extractor_class=unused, **options)

    def _build(self, lr_schedule: Schedule) -> None:
        self.actor = actor = CardNet(**self._settings)  # type: ignore[arg-type]
        # The critic has no use for the guesses about the opponent that a later encoding adds after the match.
        self._table = slice(actor.shared.start, actor.encoding.slices["match"].stop)
        size = 2 * actor.card.in_features + self._table.stop - self._table.start
        size += self._privileged * (PRIVILEGED_V1.size - _HIDDEN.start)
        self.critic = stack((size, *self._critic_widths, 1))
        self.optimizer = torch.optim.Adam(self.parameters(), lr_schedule(1), eps=1e-6, fused=True)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        spaces = {"observation_space": self.observation_space, "action_space": self.action_space}
        training = {"knock_exploration": self._knock_exploration, "critic_widths": self._critic_widths}
        return spaces | {"lr_schedule": self._dummy_schedule} | training | self._settings

    def _judge(self, obs: Any, masks: Any) -> tuple[Choices, Tensor]:
        seen, actor = obs["observation"] if isinstance(obs, dict) else obs, self.actor
        masks = torch.ones(len(seen), ACTIONS) if masks is None else torch.as_tensor(masks).reshape(-1, ACTIONS)
        cards = actor.cards(seen)
        scores = actor.scores(seen, cards)
        # The critic is shown two hands: the one that the actor leans to, and the one without the new card.
        weights = torch.stack([scores[0].detach().softmax(1), cards[:, :, actor.new]], 1)
        inputs = [seen[:, self._table], *([obs["privileged"][:, _HIDDEN]] if self._privileged else [])]
        inputs.append((weights @ cards).mT.flatten(1))  # Last and by column, so that a later encoding only appends.
        values = self.critic(torch.cat(inputs, 1)).float()
        return actor.choices(seen, cards, scores, masks.to(seen.device, torch.bool)), values

    def forward(self, obs: Any, deterministic: bool = False, action_masks: Any = None) -> tuple[Tensor, Tensor, Tensor]:
        (actions, log_chances), values = self._judge(obs, action_masks)
        if deterministic:
            picks = log_chances.argmax(1, keepdim=True)
        else:
            running = log_chances.softmax(1).cumsum(1)
            roll = (1 - torch.rand_like(values)) * running[:, -1:]
            picks = (running < roll).sum(1, keepdim=True)
        return actions.gather(1, picks)[:, 0], values, log_chances.gather(1, picks)[:, 0]

    def evaluate_actions(self, obs: Any, actions: Tensor, action_masks: Any = None) -> tuple[Tensor, Tensor, Tensor]:
        (options, log_chances), values = self._judge(obs, action_masks)
        log_chance = (log_chances * (options == actions[:, None])).sum(1)
        entropy = -(log_chances.softmax(1) * log_chances).sum(1)
        return values, log_chance, entropy + self._knock_exploration * _knock_barrier(log_chances)

    def predict_values(self, obs: Any) -> Tensor:
        return self._judge(obs, None)[1]

    def get_distribution(self, obs: Any, action_masks: Any = None) -> MaskableDistribution:
        (actions, log_chances), _ = self._judge(obs, action_masks)
        logits = log_chances.new_full((len(actions), ACTIONS), -1e8).scatter_reduce(1, actions, log_chances, "amax")
        return self.action_dist.proba_distribution(logits)
