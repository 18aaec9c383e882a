"""The options that every environment takes, written and checked once."""

import dataclasses
from collections.abc import Mapping
from typing import Any, TypedDict

import numpy as np
from gymnasium import spaces

from gin_env.cards import parse_deck
from gin_env.checks import brief, flag, one_of, real_number
from gin_env.compiled.jit import Array
from gin_env.encodings import PRIVILEGED_V1, Encoding, visible_encoding
from gin_env.engine.scoring import most_points
from gin_env.moves import ACTIONS
from gin_env.seats.pools import RulePool
from gin_env.tables.episodes import COIN
from gin_env.tables.spaces import labelled_actions

RENDER_MODES = ("ansi", "human", "rgb_array")
METADATA: dict[str, Any] = {"render_modes": list(RENDER_MODES), "render_fps": 2}
REWARD_SCALE = 1 / 25
RESET_OPTIONS = ("deck", "first", "minari_autoseed")
"""The last is Minari's, whose wrapper acts on it and then passes it down."""
_ELSEWHERE = {
    "opponent": "both seats are agents here, so there is no opponent option; use GinRummy-v0 for one",
    "threads": "threads is an option only of the environments with many tables",
    "seed": "seed is not an option here; pass it to reset()",
    "fixed_info": "there is no fixed_info option, since every info has the same keys; leave it out",
}


class EnvOptions(TypedDict, total=False):
    """The keywords that all five environments take.

    Attributes:
        observation: An encoding or its name, such as `"planes"` (the default), `"history"` or `"features-v4"`.
        episode: `"deal"` (the default) or `"match"`.
        reward: `"points"` (own less the opponent's, the default), `"score"` (own points) or `"win"` (1, 0 or -1).
        reward_scale: Multiplies `"points"` and `"score"`; 1/25 by default.
        mask_in_observation: Make the observation a Dict of `observation` and `action_mask`.
        privileged: Add `privileged`, the hidden cards for a critic.
        showdowns: Report the `Showdown` of each deal that ends.
        on_illegal: `"forfeit"` (the default) ends the episode at an illegal action; `"raise"` raises `IllegalMove`.
        render_mode: `"ansi"` returns text, `"human"` prints it, and `"rgb_array"` returns a picture.
    """

    observation: str | Encoding
    episode: str
    reward: str
    reward_scale: float
    mask_in_observation: bool
    privileged: bool
    showdowns: bool
    on_illegal: str
    render_mode: str | None


@dataclasses.dataclass(frozen=True)
class Options:
    """An environment's rules and `EnvOptions`, checked."""

    rules: RulePool
    observation: Encoding
    episode: str
    reward: str
    reward_scale: float
    mask_in_observation: bool
    privileged: bool
    showdowns: bool
    on_illegal: str
    render_mode: str | None

    @staticmethod
    def checked(rules: RulePool, given: Mapping[str, Any]) -> "Options":
        """An unknown option raises ValueError, with the nearest name."""
        for name in given.keys() - EnvOptions.__annotations__.keys():
            if name == "frameskip":  # TorchRL's `GymEnv` offers it, and tries without it only after these words.
                raise TypeError("unexpected keyword argument 'frameskip'")
            if name in _ELSEWHERE:
                raise ValueError(_ELSEWHERE[name])
            one_of("option", name, ("rules", "opponent", *EnvOptions.__annotations__))
            raise ValueError(f"unknown option {name!r}")  # It differs only in letter case.
        render_mode = given.get("render_mode")
        options = Options(
            rules=rules,
            observation=visible_encoding(given.get("observation", "planes")),
            episode=one_of("episode", given.get("episode", "deal"), ("deal", "match")),
            reward=one_of("reward", given.get("reward", "points"), ("points", "score", "win")),
            reward_scale=real_number("reward_scale", given.get("reward_scale", REWARD_SCALE), 1e-9, 1e9),
            mask_in_observation=flag("mask_in_observation", given.get("mask_in_observation", False)),
            privileged=flag("privileged", given.get("privileged", False)),
            showdowns=flag("showdowns", given.get("showdowns", False)),
            on_illegal=one_of("on_illegal", given.get("on_illegal", "forfeit"), ("forfeit", "raise")),
            render_mode=None if render_mode is None else one_of("render_mode", render_mode, RENDER_MODES),
        )
        for each, _ in rules:
            options.observation.check_rules(each)
        if options.reward == "win" and options.reward_scale not in (REWARD_SCALE, 1):
            raise ValueError("reward='win' always pays 1, 0 or -1, so it takes no reward_scale")
        return options

    @property
    def rules_text(self) -> str:
        return " or ".join(str(rules) for rules, _ in self.rules)

    def keywords(self) -> dict[str, Any]:
        """What `checked` takes beside the rules."""
        return {name: getattr(self, name) for name in EnvOptions.__annotations__}

    @property
    def most_points(self) -> int:
        """An upper bound on what a seat can score in an episode."""
        return max(most_points(rules, self.episode == "match") for rules, _ in self.rules)

    def pay(self) -> Array:
        """The reward as numbers, for the kernels in `stepping`."""
        if self.reward == "win":
            return np.array([0.0, 0.0, 1.0, -1.0])
        forfeit = -(self.most_points + 1) * self.reward_scale
        return np.array([self.reward_scale, -1.0 if self.reward == "points" else 0.0, 0.0, forfeit])

    def action_space(self) -> spaces.Discrete[Any]:
        rules = self.rules[0][0] if len(self.rules) == 1 else None
        return labelled_actions(self.observation.name, self.episode, rules)

    def observation_space(self) -> spaces.Space[Any]:
        parts: dict[str, spaces.Space[Any]] = {"observation": self.observation.space()}
        if self.mask_in_observation:
            parts["action_mask"] = spaces.Box(0, 1, (ACTIONS,), np.int8)
        if self.privileged:
            parts["privileged"] = PRIVILEGED_V1.space()
        return spaces.Dict(parts) if len(parts) > 1 else parts["observation"]

    def bundle(self, observation: Array, mask: Array, hidden: Array | None) -> Any:
        """The observation as `observation_space` describes it."""
        parts = {"observation": observation}
        if self.mask_in_observation:
            parts["action_mask"] = mask.copy()
        if hidden is not None:
            parts["privileged"] = hidden
        return parts if len(parts) > 1 else observation

    def info(self, mask: Any, illegal_action: Any, deal_ended: Any, points: Any, showdowns: Any) -> dict[str, Any]:
        """The info of one table or of many. It has the same keys at every reset and step, so that it can be stacked."""
        info = {"action_mask": mask, "illegal_action": illegal_action, "deal_ended": deal_ended, "points": points}
        if self.mask_in_observation:  # TorchRL fails on two masks.
            del info["action_mask"]
        if self.showdowns:
            info["showdowns"] = showdowns
        return info

    def first_info(self, mask: Array) -> dict[str, Any]:
        """One table's info at the start of an episode."""
        return self.info(mask, False, False, np.zeros(2, np.int64), ())

    def start(self, given: Mapping[str, Any] | None) -> tuple[int, list[int] | None]:
        """From the options of `reset`: the seat that moves first, or `COIN`, and the deck, if there is one."""
        if given is None:
            return COIN, None
        if not isinstance(given, Mapping):
            raise TypeError(f"reset options must be a dict, not {brief(given)}")
        known = {one_of("reset option", key, RESET_OPTIONS): value for key, value in given.items()}
        if len(known) < len(given):
            raise ValueError(f"a reset option is given twice in {brief(list(given))}")
        deck = None
        if known.get("deck") is not None:
            for rules, _ in self.rules:  # It must suit whichever are drawn.
                deck = parse_deck(known["deck"], rules.cards)
        first = COIN if known.get("first") is None else int(not flag("first", known["first"]))
        return first, deck


def by_table(observations: Any, rows: Any) -> list[Any]:
    """A copy of each of these tables' parts of a batch of observations."""
    if not isinstance(observations, dict):
        return list(observations[rows])
    each: list[dict[str, Array]] = [{} for _ in rows]
    for key, part in observations.items():
        for own, values in zip(each, part[rows], strict=True):
            own[key] = values
    return each
