"""The options that every environment takes, checked once."""

import dataclasses
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import error, spaces

from gin_env.cards import parse_deck
from gin_env.checks import brief, flag, one_of, real_number
from gin_env.compiled.jit import Array, Struct, kernel
from gin_env.encodings import PRIVILEGED_V1, Encoding, visible_encoding
from gin_env.engine.scoring import most_points
from gin_env.moves import ACTIONS
from gin_env.rules import Rules, RulesLike, as_rules
from gin_env.runtime.episodes import COIN

RENDER_MODES = ("ansi", "human", "rgb_array")
METADATA: dict[str, Any] = {"render_modes": list(RENDER_MODES), "render_fps": 2}
REWARD_SCALE = 1 / 25
RESET_OPTIONS = ("deck", "first", "minari_autoseed")
"""The last is Minari's, whose wrapper acts on it and then passes it down."""
NOT_STARTED = "call reset() first"
_OWN, _OTHER, _WIN, _FORFEIT = range(4)
_ELSEWHERE = {
    "opponent": "both seats are agents here, so there is no opponent option; use GinRummy-v0 for one",
    "threads": "threads is an option only of the environments with many tables",
    "seed": "seed is not an option here; pass it to reset()",
}


class ResetNeeded(error.ResetNeeded, RuntimeError):
    """No episode is under way."""


class IllegalActionWarning(UserWarning):
    """An action outside the mask forfeited an episode."""


@kernel
def reward_for(table: Struct, seat: int, own: int, other: int, pay: Array) -> float:
    """The reward for a step in which the two sides made these points; `pay` is `Options.pay`."""
    if table.episode.forfeited:
        return pay[_FORFEIT]
    lead = table.totals[seat] - table.totals[1 - seat] if table.finished else 0
    return (own + pay[_OTHER] * other) * pay[_OWN] + pay[_WIN] * ((lead > 0) - (lead < 0))


@dataclasses.dataclass
class Options:
    """The options of an environment, which `GinRummyEnv` describes."""

    rules: Rules
    encoding: Encoding
    episode: str
    reward: str
    reward_scale: float
    mask_in_observation: bool
    privileged: bool
    on_illegal: str
    render_mode: str | None
    warned: bool = False
    fixed_info: bool = False

    @staticmethod
    def of(
        rules: RulesLike = "five_deals",
        observation: str | Encoding = "planes",
        episode: str = "deal",
        reward: str = "points",
        reward_scale: float = REWARD_SCALE,
        mask_in_observation: bool = False,
        privileged: bool = False,
        on_illegal: str = "forfeit",
        render_mode: str | None = None,
        fixed_info: bool = False,
        **unknown: Any,
    ) -> "Options":
        """Check the options. An unknown one raises ValueError, with the nearest name."""
        for name in unknown:
            if name in _ELSEWHERE:
                raise ValueError(_ELSEWHERE[name])
            one_of("option", name, ("opponent", *_OPTION_NAMES))
            raise ValueError(f"unknown option {name!r}")
        chosen = Options(
            as_rules(rules),
            visible_encoding(observation),
            one_of("episode", episode, ("deal", "match")),
            one_of("reward", reward, ("points", "score", "win")),
            real_number("reward_scale", reward_scale, 1e-9, 1e9),
            flag("mask_in_observation", mask_in_observation),
            flag("privileged", privileged),
            one_of("on_illegal", on_illegal, ("forfeit", "raise")),
            None if render_mode is None else one_of("render_mode", render_mode, RENDER_MODES),
            fixed_info=flag("fixed_info", fixed_info),
        )
        if chosen.reward == "win" and chosen.reward_scale not in (REWARD_SCALE, 1):
            warnings.warn("reward='win' always pays 1, 0 or -1, so reward_scale is ignored", stacklevel=4)
        return chosen

    @staticmethod
    def among(arguments: Mapping[str, Any]) -> "Options":
        """The options in the `locals()` of a constructor that spells them out and gathers the rest as `unknown`."""
        given = {name: arguments[name] for name in _OPTION_NAMES if name in arguments}
        return Options.of(**given, **arguments["unknown"])

    def pay(self) -> Array:
        """The reward as numbers for `reward_for`."""
        if self.reward == "win":
            return np.array([0.0, 0.0, 1.0, -1.0])
        forfeit = -(most_points(self.rules, self.episode == "match") + 1) * self.reward_scale
        return np.array([self.reward_scale, -1.0 if self.reward == "points" else 0.0, 0.0, forfeit])

    def observation_space(self) -> spaces.Space[Any]:
        parts: dict[str, spaces.Space[Any]] = {"observation": self.encoding.space()}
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

    @property
    def mask_in_info(self) -> bool:
        """With `fixed_info` the mask is in one place only, because TorchRL fails on two."""
        return not (self.fixed_info and self.mask_in_observation)

    def full_info(self, mask: Array, forfeited: bool = False, points: Any = (0, 0)) -> dict[str, Any]:
        """One table's info with `fixed_info`."""
        info = {"action_mask": mask} if self.mask_in_info else {}
        return {**info, "illegal_action": forfeited, "points": np.array(points, np.int64)}

    def reset_info(self, mask: Array) -> dict[str, Any]:
        """One table's info at the start of an episode."""
        return self.full_info(mask) if self.fixed_info else {"action_mask": mask}

    def warn_of_forfeit(self) -> None:
        """Warn, the first time only."""
        if not self.warned:
            self.warned = True
            warnings.warn(
                "an illegal action forfeited the episode. Choose among the actions that env.action_masks() or "
                "info['action_mask'] allows, for example with MaskablePPO, or pass on_illegal='raise'.",
                IllegalActionWarning,
                stacklevel=3,
            )


_OPTION_NAMES = Options.of.__code__.co_varnames[: Options.of.__code__.co_argcount]


def table_row(observations: Any, row: int | Array) -> Any:
    """One table's part of a batch of observations, or a copy of several tables' parts."""
    if isinstance(observations, dict):
        return {key: part[row] for key, part in observations.items()}
    return observations[row]


def reset_options(options: Mapping[str, Any] | None) -> tuple[list[int] | None, int]:
    """The deck, if one is given, and the seat that moves first, or `COIN`."""
    if options is None:
        return None, COIN
    if not isinstance(options, Mapping):
        raise TypeError(f"reset options must be a dict, not {brief(options)}")
    given = {one_of("reset option", key, RESET_OPTIONS): value for key, value in options.items()}
    if len(given) < len(options):
        raise ValueError(f"a reset option is given twice in {brief(list(options))}")
    deck, first = given.get("deck"), given.get("first")
    return None if deck is None else parse_deck(deck), COIN if first is None else int(not flag("first", first))
