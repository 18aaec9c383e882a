"""What a Stable-Baselines3 model was trained on, read from its spaces and its last observations."""

import itertools
import re

import numpy as np

from agents import upgrade
from agents.formats.sb3_archive import Archive, Unplayable
from agents.models.stored import Training
from agents.models.unchanged import could_show, hides_cards
from gin_env.compiled.jit import Array
from gin_env.encodings import DEAL, ENCODINGS, MATCH, Encoding, visible_encoding
from gin_env.moves import ACTIONS
from gin_env.tables.spaces import ATTRIBUTE, Label, read_label

SEEN, MASK, HIDDEN = "observation", "action_mask", "privileged"
_PART = re.compile(r"'(\w+)': \w+\(.*?\((\d+),\), \w+\)", re.DOTALL)
"""The name and the size of a Box, in the `str` of a Dict space."""


def parts_of(archive: Archive) -> dict[str, int]:
    """The sizes of the observation's parts, in the order in which a stock policy joins them."""
    space = archive.described("observation_space")
    match space.get("_shape"):
        case [int(size)]:
            return {SEEN: size}
    return {name: int(size) for name, size in _PART.findall(str(space.get("spaces"))[:10_000])}


def label_in(archive: Archive) -> Label | None:
    """What the action space says of the environment, if anything."""
    try:
        return read_label(archive.described("action_space").get(ATTRIBUTE))
    except (TypeError, ValueError) as error:
        raise Unplayable(f"cannot be read: {error}") from None


def _name_in_space(archive: Archive) -> str | None:
    """A wrapper that replaces the observation space drops this name."""
    pairs = itertools.pairwise(archive.constants("observation_space"))
    return next((str(name) for key, name in pairs if key == "encoding_name"), None)


def _has_bounds_of(archive: Archive, encoding: Encoding) -> bool:
    """Whether the observation space has the encoding's bounds, and those say anything."""
    space, constants = encoding.space(), archive.constants("observation_space")
    return space.is_bounded() and all(each.tobytes() in constants for each in (space.low, space.high))


def encoding_in(archive: Archive, given: str | None) -> Encoding:
    """The encoding that the spaces name. Those of the first release name none, and are known by their bounds."""
    label = label_in(archive)
    # A model that was loaded into another environment has two names: its own space's, and that environment's.
    names = _name_in_space(archive), label and label.observation
    if named := [name for name in names if name]:
        try:  # This imports the user's encodings, where they have said how.
            fitting = sorted({visible_encoding(name).name for name in named})
        except ValueError as error:
            raise Unplayable(f"was made for an {error}") from None
    elif given is None:
        fitting = [name for name, each in ENCODINGS.items() if _has_bounds_of(archive, each)]
    else:
        fitting = [given]
    if given not in (None, *fitting):
        raise Unplayable(f"was made for the encoding {fitting[0]}, not {given}")
    if named and given is not None:  # It chooses between the two.
        return ENCODINGS[given]
    if len(fitting) != 1:
        like = f"could be {' or '.join(fitting)}" if fitting else "are of no known encoding"
        raise Unplayable(f"has observations that {like}; if they are an encoding's, name it with --observation")
    return ENCODINGS[fitting[0]]


def _last_floats(archive: Archive, size: int) -> Array | None:
    """The part of the last observations that has this many floats for each table."""
    tables = archive.settings.get("n_envs")
    for data in archive.constants("_last_obs"):
        if not isinstance(data, str) and len(data) / (4 * size) == tables:
            return np.frombuffer(data, np.float32).reshape(-1, size)
    return None


def change_to_observations(archive: Archive, encoding: Encoding, vouched: bool) -> str | None:
    """How the model's observations differed from the encoding's, if there is any sign that they did.

    Args:
        archive: The model.
        encoding: The encoding of its environment.
        vouched: Whether the user has named the encoding, and so answers for what the zip cannot tell.
    """
    if parts_of(archive).get(SEEN) != encoding.size:
        return f"that do not have the shape of {encoding.name}, as under VecFrameStack"
    last = _last_floats(archive, encoding.size)
    impossible = last is not None and (hides_cards(encoding, last) or not could_show(encoding, last))
    # A zip does not say whether VecNormalize changed the observations, or only the rewards.
    normalised = archive.settings.get("_last_original_obs") is not None
    # Masks are int8 until they are normalised. An encoding of their size could be taken for them.
    scaled_masks = encoding.size != ACTIONS and _last_floats(archive, ACTIONS) is not None
    if normalised and (impossible or scaled_masks or not encoding.space().is_bounded()):
        return "that VecNormalize had changed"
    if normalised and last is None and not vouched:  # `load(path, env)` drops them, and DQN always looks normalised.
        return "that VecNormalize may have changed; if it did not, name their encoding with --observation"
    if impossible:
        return "that a wrapper had changed"
    if not (vouched or _name_in_space(archive) or _has_bounds_of(archive, encoding)):
        return "whose space a wrapper had replaced"
    return None


def training_in(archive: Archive, encoding: Encoding) -> Training:
    """The rules and the kind of episode."""
    label = label_in(archive)
    if label is None:
        return Training(upgrade.zip_saw_score(_squared_gradients(archive, encoding), encoding), None)
    return Training(label.episode == "match" or _was_shown_a_score(archive, encoding), label.rules)


def _was_shown_a_score(archive: Archive, encoding: Encoding) -> bool:
    """A model that is loaded and trained on in another environment keeps its first spaces, and so their label."""
    last = _last_floats(archive, encoding.size)
    if last is None or (encoding.fields.get("deal"), encoding.fields.get("match")) != (DEAL, MATCH):
        return False
    to_move = encoding.get(last, "deal", "to_move") == 1
    return could_show(encoding, last) and bool(encoding.get(last, "match")[to_move].any())


def _squared_gradients(archive: Archive, encoding: Encoding) -> Array | None:
    """Those of the first layer, summed for each value of the observation, if that layer reads them all."""
    parts = parts_of(archive)
    for inputs in (sum(parts.values()), encoding.size):
        first = next((each for each in archive.moments if each.shape[1:] == (inputs,)), None)
        if first is not None and parts.get(SEEN) == encoding.size:
            start = ACTIONS if inputs > encoding.size and next(iter(parts)) == MASK else 0
            return first.double().sum(0).cpu().numpy()[start : start + encoding.size]
    return None
