"""Opening what earlier releases stored. Each function takes what was read, and gives it in today's form."""

import warnings
from collections.abc import Mapping
from typing import Any

from gin_env.compiled.jit import Array
from gin_env.encodings import ENCODINGS, Encoding

STORED_NAMES = {
    "agents.guided": {"Guided": "agents.players.guided:Guided"},
    "agents.learned": {"Learned": "agents.players.learned:Learned"},
    "agents.models.compiled_cards": {"CompiledCards": "agents.models._kernels.cards:CompiledCards"},
    "agents.networks": {
        "CardNet": "agents.models.card_net:CardNet",
        "_Attention": "agents.models.card_net:_Attention",
        "MlpNet": "agents.models.networks:MlpNet",
    },
    "agents.players.sampling": dict.fromkeys(
        ("Sampling", "SamplingWithMemory", "_SamplingInMatch"), "gin_env.seats.sampling:Sampling"
    ),
    "agents.pretrained": {"Pretrained": "agents.players.pretrained:Pretrained"},
    "agents.search": {"Search": "agents.players.search:Search"},
}
"""For `gin_env.upgrade.keep_stored_names`: where the classes that stored pickles and zips name are now."""

_ONCE_IGNORED = (
    *("net_arch", "activation_fn", "ortho_init"),
    *("features_extractor_kwargs", "share_features_extractor", "normalize_images"),
)
_UNUSED = 0.01
"""The score's squared gradients as a share of the deal's: about 0.5 in matches, and under 0.001 in lone deals."""


def checkpoint_header(about: dict[str, Any]) -> dict[str, Any]:
    """Format 1 kept no sample of the network's outputs, and a fit to pairs of moves did not name its reward."""
    if "pairs" in about:
        about = {"reward": "winning_chance"} | about
    return about | {"format": 2, "sample": False} if about["format"] == 1 else about


def highest_win_rate(about: Mapping[str, Any]) -> float:
    """The highest of a run, from its best checkpoint's header. In version 0.1.0, that was the checkpoint's own."""
    return float(about.get("highest_win_rate", about["selection_win_rate"]))


def zip_saw_score(squared_gradients: Array | None, encoding: Encoding) -> bool:
    """Whether a model whose spaces have no label was trained on whole matches.

    Its optimiser remembers the squared gradients of the weights on each input. In lone deals those on the score are
    next to 0, and not quite 0, as a deal that ends before the learner's first move shows it the result.
    """
    if squared_gradients is None or not {"deal", "match"} <= encoding.fields.keys():
        return True
    score, deal = (encoding.get(squared_gradients, field).max() for field in ("match", "deal"))
    return not score < _UNUSED * deal


def encoding_of_shape(shape: tuple[int, ...]) -> str:
    """The encoding that `CardPolicy` took for an observation space of the first release, which names none."""
    return next((name for name in ("planes-v1", "history-v1") if shape == (ENCODINGS[name].size,)), "features-v1")


def card_policy_keywords(knock_exploration: float | None, others: Mapping[str, Any]) -> tuple[float, dict[str, Any]]:
    """A `CardPolicy` whose spaces have no label had no knock exploration by default, and ignored some keywords."""
    return knock_exploration or 0.0, {key: value for key, value in others.items() if key not in _ONCE_IGNORED}


def refuse_renamed(kind: type, **renamed: str) -> None:
    """Nothing would call a subclass's method of version 0.1.0, so its stored weights would play other moves."""
    for old, new in renamed.items():
        if hasattr(kind, old):
            raise TypeError(f"{kind.__name__} writes {old}, which is now {new}; rename it")


def cards_network(state: dict[str, Any]) -> dict[str, Any]:
    """The attributes of a pickled `cards` network, whose head was once a plain linear layer."""
    import torch

    from agents.nn import CardHead, CardTokens

    layers, encoding = state["_modules"], state["encoding"]
    if not isinstance(linear := layers["head"], CardHead):
        with torch.random.fork_rng(devices=[]):
            head = layers["head"] = CardHead(encoding, linear.in_features)
        head.weight, head.bias, head.patient = linear.weight, linear.bias, state.pop("patient", False)
        if encoding.name == "planes-v1":
            layers["tokens"] = CardTokens(encoding)
    return state


def learned_player(state: dict[str, Any]) -> dict[str, Any]:
    """The state of a pickled learned player. Before it had a format, it was the object's own attributes."""
    if "format" in state:
        return state
    attributes = {name: value for name, value in state.items() if not name.startswith("_")}
    rules, stored = attributes.pop("trained_rules", None), state.get("_stored")
    return {
        "format": 1,
        "trained_rules": None if rules is None else rules.to_dict(),
        "actor": None if stored is None else {"settings": stored.settings, "weights": stored.weights, "kind": None},
        "attributes": attributes,
    }


def review_summary(state: dict[str, Any]) -> dict[str, Any]:
    """The attributes of a pickled `Summary`. Version 0.1.0 had one set of thresholds, and no winning chances."""
    if "_with_chances" in state:
        return state
    for account in state["_accounts"].values():
        account.counts = vars(account).pop("_counts")
        account._chance_lost = 0.0
    return state | {"_with_chances": False, "_thresholds": {"draw": 5.0, "discard": 5.0, "knock": 10.0}}


_EARLIER_DEFAULTS: dict[str, Any] = {
    "observation": "features-v1",
    "steps": 4_000_000,
    "rollout": 32,
    "batch": 2048,
    "optimizer": "adam",
    "learning_rate": 3e-3,
    "gae_lambda": 0.85,
    "entropy": 0.01,
    "knock_exploration": 0.0,
}


def is_stored_config(settings: object) -> bool:
    """Whether these are all of a run's settings, as version 0.1.0 stored them."""
    always_there = {"league_size", "steps", "minutes", "clip", "final_matches", "device"}
    return isinstance(settings, Mapping) and always_there <= settings.keys() and "algorithm_options" not in settings


def stored_config(settings: Mapping[str, Any]) -> dict[str, Any]:
    """What these settings meant in version 0.1.0. Some of the result may not apply."""
    full = _EARLIER_DEFAULTS | {"league_every": settings["checkpoint_every"]} | dict(settings)
    if isinstance(full.get("rules"), Mapping):  # They are whole, though they lack the rules that came later.
        full["rules"] = {"preset": "five_deals", **full["rules"]}
    if full.get("algorithm") != "dqn":  # A larger minibatch was the whole rollout.
        full["batch"] = min(full["batch"], full["tables"] * full["rollout"])
    return full


def as_first_read(settings: Mapping[str, Any], stored: Mapping[str, Any], run: str) -> dict[str, Any]:
    """The first release let `minutes` beat a later `steps`, and counted a listed opponent once. Its runs go on so."""
    kept = {}
    if stored["minutes"] and not settings["minutes"]:
        kept["minutes"] = stored["minutes"]
    if stored["opponent"] == dict.fromkeys(settings["opponent"], 1.0) != settings["opponent"]:
        kept["opponent"] = stored["opponent"]
    for key, value in kept.items():
        warnings.warn(f"{run} began with {key} = {value}, and goes on with that", stacklevel=3)
    return kept


def run_state(about: Mapping[str, Any], tensors: Mapping[str, Any]) -> dict[str, Any]:
    """The training state in a last checkpoint of version 0.1.0. It kept no games, and resumed with new ones."""
    state: dict[str, dict[str, Any]] = {"critic": {}, "optimiser": {}, "league": {}}
    for path, tensor in tensors.items():
        part, _, name = path.partition(".")
        if part == "critic":
            state[part][name] = tensor
        elif part == "optimiser":
            weights, _, moment = name.rpartition(".")
            state[part].setdefault(weights, {})[moment] = tensor
        elif part == "league":
            place, _, weights = name.partition(".")
            state[part].setdefault(place, {})[weights] = tensor.numpy()
    members = [state["league"][str(place)] for place in range(len(state["league"]))]
    unjudged = about.get("unjudged") or {}
    return {
        "algorithm": {"critic": state["critic"], "optimizer": state["optimiser"], "returns": {}},
        "league": {"snapshots": about["snapshots"], "members": members},
        # Its first row stood for the learner's own seat.
        "deal_counts": tensors["deal_counts"].numpy()[1:] if "deal_counts" in tensors else None,
        "metrics": {
            name: unjudged[name] for name in unjudged.keys() - {"steps", "seconds", "time", "steps_per_second"}
        },
    }
