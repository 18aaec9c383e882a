"""Any of our networks, or a user's, as a policy for `MaskablePPO`, with a critic that may see the hidden cards."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.distributions import MaskableDistribution
from stable_baselines3.common.torch_layers import CombinedExtractor, FlattenExtractor
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor, nn

from agents import upgrade
from agents.models._kernels.dense_gradients import fused_values
from agents.models.checkpoints import SAMPLE
from agents.models.interface import ForwardPass, Network
from agents.models.layers import check_widths, stack
from agents.models.networks import as_network, build_network, cards_network
from agents.models.own_classes import class_name, network_class
from agents.models.stored import plain
from agents.models.unchanged import could_show
from agents.models.verify import evaluating, is_precise, sample_of
from agents.nn.choices import Choices, knock_bonus
from agents.training.sb3_private import PolicyHooks
from agents.training.soap import Soap
from gin_env.checks import real_number
from gin_env.encodings import PRIVILEGED_V1, Encoding, visible_encoding
from gin_env.moves import ACTIONS
from gin_env.tables.spaces import label_of

KNOCK_EXPLORATION = 0.5
_WIDTHS = (48, 24)
_HIDDEN = slice(PRIVILEGED_V1.slices["summary"].start, None)
_ROWS_CHECKED = 8
"""A wrapper changes every table's observations alike, so a few of them tell."""


def encoding_of(observation_space: Any, action_space: Any, given: str | None) -> Encoding:
    """The encoding that an environment's spaces name, if its observations still have that encoding's shape."""
    space: Any = observation_space["observation"] if isinstance(observation_space, spaces.Dict) else observation_space
    label = label_of(action_space)
    named = getattr(space, "encoding_name", label and label.observation)
    encoding = visible_encoding(given or named or upgrade.encoding_of_shape(space.shape))
    if named not in (None, encoding.name):
        raise ValueError(f"the policy reads {encoding.name}, but the environment shows {named}")
    if space.shape != (encoding.size,):
        raise ValueError(
            f"CardPolicy reads one observation of {encoding.name}, with {encoding.size} values, but the environment "
            f"shows the shape {space.shape}; it cannot read a stack of frames, or other changed observations"
        )
    return encoding


class CardPolicy(PolicyHooks):
    """Pass it to `MaskablePPO`. It takes its encoding from the environment, which may be `privileged`.

    The keywords are given as `policy_kwargs`.

    Attributes:
        generator: What moves are sampled with. It is None for Torch's global generator.

    Args:
        observation_space: From Stable-Baselines3.
        action_space: From Stable-Baselines3.
        lr_schedule: From Stable-Baselines3.
        observation: The encoding's name, needed only if the environment's spaces do not name it.
        widths: The hidden layers of the `cards` network.
        attention: Let the candidates attend to each other, on a `features` encoding.
        knock_exploration: The weight, within the entropy bonus, of a pull towards trying both sides of a knock. The
            default is 0.5. It has no effect unless `MaskablePPO` has an `ent_coef` above 0.
        critic_widths: The critic's hidden layers.
        network: Your own network in place of the `cards` network: its class, `module:Class`, or the module itself.
        network_options: The keywords of that class, as plain JSON values.
        optimizer_class: SOAP by default, as in the trainer. Adam if only `optimizer_kwargs` are given.
        optimizer_kwargs: Keywords for the optimiser.
        unknown: Refused. Stable-Baselines3's other policy keywords, such as `net_arch`, describe its own networks.
    """

    generator: torch.Generator | None = None

    def __init__(
        self,
        observation_space: spaces.Space[Any],
        action_space: spaces.Space[Any],
        lr_schedule: Schedule,
        observation: str | None = None,
        widths: Sequence[int] = _WIDTHS,
        attention: bool = False,
        knock_exploration: float | None = None,
        critic_widths: Sequence[int] = (96, 48),
        network: type | str | nn.Module | None = None,
        network_options: Mapping[str, Any] | None = None,
        optimizer_class: type[torch.optim.Optimizer] | None = None,
        optimizer_kwargs: dict[str, Any] | None = None,
        **unknown: Any,
    ) -> None:
        # Stable-Baselines3 loads a zip by calling this again, and an earlier release's spaces have no label.
        from_earlier_release = label_of(action_space) is None
        if from_earlier_release:
            knock_exploration, unknown = upgrade.card_policy_keywords(knock_exploration, unknown)
        elif network_options:
            network_options = plain(network_options)
        if unknown:
            raise ValueError(f"CardPolicy has no use for {', '.join(unknown)}; its layers are set by widths")
        if network is None and network_options:
            raise ValueError("network_options are for a network of your own, and no network is named")
        if network is not None and (attention or tuple(widths) != _WIDTHS):
            raise ValueError("widths and attention are the cards network's; give yours its network_options")
        if knock_exploration is None:
            knock_exploration = KNOCK_EXPLORATION
        if optimizer_class is None and (optimizer_kwargs or from_earlier_release):
            optimizer_class = torch.optim.Adam
            optimizer_kwargs = {"eps": 1e-6, "fused": True} | (optimizer_kwargs or {})
        optimizer_class = optimizer_class or Soap
        self._arguments: dict[str, Any] = {
            "observation": encoding_of(observation_space, action_space, observation).name,
            "widths": widths,
            "attention": attention,
            "knock_exploration": real_number("knock_exploration", knock_exploration, 0, 1e6),
            "critic_widths": check_widths(critic_widths),
            "network": network,
            "network_options": network_options,
            "optimizer_class": optimizer_class,
            "optimizer_kwargs": optimizer_kwargs,
        }
        has_parts = isinstance(observation_space, spaces.Dict)
        self._privileged = has_parts and "privileged" in observation_space.spaces  # type: ignore[attr-defined]
        super().__init__(
            observation_space,
            action_space,
            lr_schedule,
            features_extractor_class=CombinedExtractor if has_parts else FlattenExtractor,
            optimizer_class=optimizer_class,
            optimizer_kwargs=optimizer_kwargs,
        )
        self.register_load_state_dict_pre_hook(_drop_sample)
        if isinstance(network, type | str):
            self.register_state_dict_post_hook(_add_sample)

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        upgrade.refuse_renamed(cls, judge="choices_and_values", judge_to_play="checked_choices_and_values")

    def _make_actor(self) -> Network:
        given = self._arguments
        encoding, network = visible_encoding(given["observation"]), given["network"]
        options = given["network_options"] or {}
        if network is None:
            return cards_network(encoding, given["widths"], given["attention"])
        if isinstance(network, Network):
            if network.encoding is not encoding:
                raise ValueError(
                    f"the network reads {network.encoding.name}, but the environment shows {encoding.name}"
                )
            return network
        if isinstance(network, nn.Module):
            return as_network(network, encoding, options)
        kind = network_class(network)
        return build_network({"policy": class_name(kind), "observation": encoding.name, "options": options}, kind)

    def build(self, lr_schedule: Schedule) -> None:
        self.actor = self._make_actor()
        if hasattr(self.actor, "initial_state"):
            raise ValueError(
                f"{self.actor.settings['policy']} is recurrent, but MaskablePPO keeps no state between moves; "
                "train it with an algorithm of your own, as examples/recurrent.py does"
            )
        self._reads_cards = bool(self.actor.heads)
        # One pass tells what the critic will be shown, and finds a network of the wrong shape before any training.
        device = next(self.actor.parameters(), torch.empty(0)).device
        blank = {
            "observation": torch.zeros(2, self.actor.encoding.size, device=device),
            "privileged": torch.zeros(2, PRIVILEGED_V1.size, device=device),
        }
        masks = torch.ones(2, ACTIONS, dtype=torch.bool, device=device)
        with torch.no_grad(), evaluating(self.actor):
            outputs = self.actor.forward_pass(blank["observation"], masks, True)
        size = self._critic_inputs(blank, outputs).shape[1]
        needed = outputs.values is None or self._privileged
        self.critic = stack((size, *self._arguments["critic_widths"], 1)) if needed else None
        self.optimizer = self.optimizer_class(self.parameters(), lr_schedule(1), **self.optimizer_kwargs)  # type: ignore[arg-type]

    def own_arguments(self) -> dict[str, Any]:
        return dict(self._arguments)

    def _critic_inputs(self, obs: Any, outputs: ForwardPass) -> Tensor:
        hidden = [obs["privileged"][:, _HIDDEN]] if self._privileged else []
        return torch.cat([_seen(obs)[:, self.actor.for_critic], *hidden, outputs.summary], 1)

    def choices_and_values(self, obs: Any, masks: Any) -> tuple[Choices, Tensor]:
        """The choices and the values. The critic corrects a network's own values, where it makes any."""
        seen = _seen(obs)
        masks = torch.ones(len(seen), ACTIONS) if masks is None else torch.as_tensor(masks).reshape(-1, ACTIONS)
        outputs = self.actor.forward_pass(seen, masks.to(seen.device, torch.bool), True)
        if self.critic is None:
            return outputs.choices, outputs.values  # type: ignore[return-value]
        inputs, threads = self._critic_inputs(obs, outputs), self.actor.kernel_threads
        values = fused_values(self.critic, inputs, threads) if threads else self.critic(inputs)
        return outputs.choices, values.float() if outputs.values is None else values.float() + outputs.values

    def _require_unchanged(self, obs: Any) -> None:
        """A `CardHead` finds the cards in the observations. In changed ones it would find others, and forfeit."""
        if self._reads_cards and not could_show(self.actor.encoding, _seen(obs)[:_ROWS_CHECKED].numpy(force=True)):
            raise ValueError(
                "CardPolicy reads the cards from unchanged observations; remove the wrapper that changes them, or "
                "give VecNormalize norm_obs=False"
            )

    def checked_choices_and_values(self, obs: Any, masks: Any) -> tuple[Choices, Tensor]:
        """`choices_and_values`, refusing to play on from nonsense."""
        self._require_unchanged(obs)
        choices, values = self.choices_and_values(obs, masks)
        if (choices.log_probs.amax() + values.sum()).isnan():
            raise ValueError(f"the network {self.actor.settings['policy']} returned NaN; try a lower learning_rate")
        return choices, values

    def forward(self, obs: Any, deterministic: bool = False, action_masks: Any = None) -> tuple[Tensor, Tensor, Tensor]:
        (options, log_probs), values = self.checked_choices_and_values(obs, action_masks)
        if deterministic:
            picks = log_probs.argmax(1, keepdim=True)
        else:
            running = log_probs.softmax(1).cumsum(1)
            uniform = torch.rand(values.shape, generator=self.generator, dtype=values.dtype, device=values.device)
            roll = (1 - uniform) * running[:, -1:]
            picks = (running < roll).sum(1, keepdim=True)
        actions = options.gather(1, picks)
        if self._reads_cards and action_masks is not None:
            masks = torch.as_tensor(action_masks, device=actions.device).reshape(-1, ACTIONS)
            if not masks.gather(1, actions).all():
                raise ValueError(
                    "the observations do not show the cards that the masks allow; has a wrapper changed them?"
                )
        return actions[:, 0], values, log_probs.gather(1, picks)[:, 0]

    def evaluate_actions(self, obs: Any, actions: Tensor, action_masks: Any = None) -> tuple[Tensor, Tensor, Tensor]:
        choices, values = self.choices_and_values(obs, action_masks)
        bonus, weight = choices.entropy(), self._arguments["knock_exploration"]
        if weight:
            bonus = bonus + weight * knock_bonus(choices.log_probs)
        return values, choices.log_prob(actions), bonus

    def predict_values(self, obs: Any) -> Tensor:
        return self.choices_and_values(obs, None)[1]

    def get_distribution(self, obs: Any, action_masks: Any = None) -> MaskableDistribution:
        self._require_unchanged(obs)
        choices, _ = self.choices_and_values(obs, action_masks)
        return self.action_dist.proba_distribution(choices.spread().clamp(min=-1e8))


def _add_sample(policy: CardPolicy, state: dict[str, Any], prefix: str, _: object) -> None:
    """A zip only names a user's class. With a sample of its outputs, loading can tell that the code is the same."""
    if is_precise(policy.actor):
        label = label_of(policy.action_space)
        for name, array in sample_of(policy.actor, label and label.rules)._asdict().items():
            state[prefix + SAMPLE + name] = torch.tensor(array)


def _drop_sample(policy: CardPolicy, state: dict[str, Any], prefix: str, *_: object) -> None:
    for name in [name for name in state if name.startswith(prefix + SAMPLE)]:
        del state[name]


def _seen(obs: Any) -> Tensor:
    return (obs["observation"] if isinstance(obs, dict) else obs).float()
