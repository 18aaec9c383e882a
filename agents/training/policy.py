"""Any of our networks, or a user's, as a policy for `MaskablePPO`, with a critic that may see the hidden cards."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any, TypedDict, Unpack

import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.distributions import MaskableDistribution
from stable_baselines3.common.torch_layers import CombinedExtractor, FlattenExtractor
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor
from torch.nn.functional import logsigmoid

from agents.models.fused_layers import fused_values
from agents.models.interface import Choices, Judgement, class_name
from agents.models.networks import build_network, network_class, stack
from agents.training.sb3_private import PolicyHooks
from gin_env.encodings import PRIVILEGED_V1, Encoding, visible_encoding
from gin_env.moves import ACTIONS

_HIDDEN = slice(PRIVILEGED_V1.slices["summary"].start, None)


def _knock_barrier(log_chances: Tensor) -> Tensor:
    """log p + log(1 - p) for the chance p of knocking, where there is a choice; a bonus beside the entropy.

    The entropy's pull fades as p nears 0, so a policy that has learned patience would never find the few
    positions where a knock is right. This pull does not fade.
    """
    discard, knock = log_chances[:, :-4].unflatten(1, (2, -1)).amax(2).T
    odds = knock - discard
    choice = (odds.abs() < 50) & (discard > -50)
    odds = odds * choice  # Far from 0, the logarithms are slow.
    return (logsigmoid(odds) + logsigmoid(-odds)) * choice


def encoding_of(space: Any, given: str | None) -> Encoding:
    """The encoding that an environment's space names. A space from the first release names none."""
    space = space["observation"] if isinstance(space, spaces.Dict) else space
    shown = getattr(space, "encoding_name", None)
    by_size = (name for name in ("planes", "history") if space.shape == (visible_encoding(name).size,))
    encoding = visible_encoding(given or shown or next(by_size, "features-v1"))
    if shown not in (None, encoding.name) or len(space.shape) != 1 or space.shape[0] < encoding.size:
        raise ValueError(f"the policy reads {encoding.name}, but the environment shows {shown or space}")
    return encoding


class _StockKeywords(TypedDict, total=False):
    net_arch: Any
    activation_fn: Any
    ortho_init: bool
    features_extractor_kwargs: Any
    share_features_extractor: bool
    normalize_images: bool


class CardPolicy(PolicyHooks):
    """Pass it to `MaskablePPO`. It takes its encoding from the environment, which may be `privileged`.

    The keywords are given as `policy_kwargs`.

    Args:
        observation_space: From Stable-Baselines3.
        action_space: From Stable-Baselines3.
        lr_schedule: From Stable-Baselines3.
        observation: The encoding's name, needed only if a wrapper has replaced the observation space.
        widths: The hidden layers of the `cards` network.
        attention: Let the candidates attend to each other, on a `features` encoding.
        knock_exploration: The weight, within the entropy bonus, of a pull towards trying both sides of a knock.
        critic_widths: The critic's hidden layers.
        network: Your own network's class, or `module:Class`, in place of the `cards` network.
        network_options: Keywords for that class.
        optimizer_class: Adam by default.
        optimizer_kwargs: Keywords for the optimiser.
        unused: Stable-Baselines3's other policy keywords describe its own networks, so they only get a warning.
    """

    def __init__(
        self,
        observation_space: spaces.Space[Any],
        action_space: spaces.Space[Any],
        lr_schedule: Schedule,
        observation: str | None = None,
        widths: Sequence[int] = (48, 24),
        attention: bool = False,
        knock_exploration: float = 0.0,
        critic_widths: Sequence[int] = (96, 48),
        network: type | str | None = None,
        network_options: Mapping[str, Any] | None = None,
        optimizer_class: type[torch.optim.Optimizer] | None = None,
        optimizer_kwargs: dict[str, Any] | None = None,
        **unused: Unpack[_StockKeywords],
    ) -> None:
        if network is None and network_options:
            raise ValueError("network_options are for a network of your own, and no network is named")
        if network is not None and (attention or tuple(widths) != (48, 24)):
            raise ValueError("widths and attention are the cards network's; give yours its network_options")
        if optimizer_class is None:
            optimizer_class, optimizer_kwargs = (
                torch.optim.Adam,
                {"eps": 1e-6, "fused": True} | (optimizer_kwargs or {}),
            )
        self._arguments: dict[str, Any] = {
            "observation": encoding_of(observation_space, observation).name,
            **{"widths": widths, "attention": attention, "network": network, "network_options": network_options},
            **{"knock_exploration": knock_exploration, "critic_widths": critic_widths},
            **{"optimizer_class": optimizer_class, "optimizer_kwargs": optimizer_kwargs},
        }
        self._privileged = isinstance(observation_space, spaces.Dict) and "privileged" in observation_space.spaces
        super().__init__(
            observation_space,
            action_space,
            lr_schedule,
            features_extractor_class=CombinedExtractor
            if isinstance(observation_space, spaces.Dict)
            else FlattenExtractor,
            optimizer_class=optimizer_class,
            optimizer_kwargs=optimizer_kwargs,
            **unused,
        )
        if unused:
            warnings.warn(f"CardPolicy has no use for {', '.join(unused)}; its layers are set by widths", stacklevel=2)

    def build(self, lr_schedule: Schedule) -> None:
        given = self._arguments
        if given["network"] is None:
            self.actor = build_network(
                {"policy": "cards"} | {k: given[k] for k in ("observation", "widths", "attention")}
            )
        else:
            kind, options = network_class(given["network"]), given["network_options"] or {}
            settings = {"policy": class_name(kind), "observation": given["observation"], "options": options}
            self.actor = build_network(settings, kind)
        # One pass tells what the critic will be shown, and finds a network of the wrong shape before any training.
        blank = {
            "observation": torch.zeros(2, self.actor.encoding.size),
            "privileged": torch.zeros(2, PRIVILEGED_V1.size),
        }
        with torch.no_grad():
            judged = self.actor.eval().judge(blank["observation"], torch.ones(2, ACTIONS, dtype=torch.bool), True)
        self.actor.train()
        size = self._critic_inputs(blank, judged).shape[1]
        needed = judged.values is None or self._privileged
        self.critic = stack((size, *given["critic_widths"], 1)) if needed else None
        self.optimizer = self.optimizer_class(self.parameters(), lr_schedule(1), **self.optimizer_kwargs)  # type: ignore[arg-type]

    def own_arguments(self) -> dict[str, Any]:
        return dict(self._arguments)

    def _critic_inputs(self, obs: Any, judged: Judgement) -> Tensor:
        hidden = [obs["privileged"][:, _HIDDEN]] if self._privileged else []
        return torch.cat([_seen(obs)[:, self.actor.for_critic], *hidden, judged.summary], 1)

    def judge(self, obs: Any, masks: Any) -> tuple[Choices, Tensor]:
        """The choices and the values. The critic corrects a network's own values, where it makes any."""
        seen = _seen(obs)
        masks = torch.ones(len(seen), ACTIONS) if masks is None else torch.as_tensor(masks).reshape(-1, ACTIONS)
        judged = self.actor.judge(seen, masks.to(seen.device, torch.bool), True)
        if self.critic is None:
            return judged.choices, judged.values  # type: ignore[return-value]
        inputs = self._critic_inputs(obs, judged)
        values = fused_values(self.critic, inputs) if getattr(self.actor, "fused", False) else self.critic(inputs)
        return judged.choices, values.float() if judged.values is None else values.float() + judged.values

    def judge_to_play(self, obs: Any, masks: Any) -> tuple[Choices, Tensor]:
        """`judge`, refusing to play on from nonsense."""
        cards = _seen(obs)[:8, :11]  # In each built-in encoding, these are card numbers or yes-or-no.
        if self._arguments["network"] is None and not torch.equal(cards, cards.round()):
            raise ValueError("CardPolicy reads the cards from unchanged observations; give VecNormalize norm_obs=False")
        choices, values = self.judge(obs, masks)
        if (choices.log_chances.amax() + values.sum()).isnan():
            raise ValueError(f"the network {self.actor.settings['policy']} returned NaN; try a lower learning_rate")
        return choices, values

    def forward(self, obs: Any, deterministic: bool = False, action_masks: Any = None) -> tuple[Tensor, Tensor, Tensor]:
        (actions, log_chances), values = self.judge_to_play(obs, action_masks)
        if deterministic:
            picks = log_chances.argmax(1, keepdim=True)
        else:
            running = log_chances.softmax(1).cumsum(1)
            roll = (1 - torch.rand_like(values)) * running[:, -1:]
            picks = (running < roll).sum(1, keepdim=True)
        return actions.gather(1, picks)[:, 0], values, log_chances.gather(1, picks)[:, 0]

    def evaluate_actions(self, obs: Any, actions: Tensor, action_masks: Any = None) -> tuple[Tensor, Tensor, Tensor]:
        (options, log_chances), values = self.judge(obs, action_masks)
        log_chance = (log_chances * (options == actions[:, None])).sum(1)
        entropy = -(log_chances.softmax(1) * log_chances).sum(1)
        weight = self._arguments["knock_exploration"]
        return values, log_chance, entropy + weight * _knock_barrier(log_chances) if weight else entropy

    def predict_values(self, obs: Any) -> Tensor:
        return self.judge(obs, None)[1]

    def get_distribution(self, obs: Any, action_masks: Any = None) -> MaskableDistribution:
        return self.action_dist.proba_distribution(self.judge(obs, action_masks)[0].spread().clamp(min=-1e8))


def _seen(obs: Any) -> Tensor:
    return obs["observation"] if isinstance(obs, dict) else obs
