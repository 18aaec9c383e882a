"""Views as arrays. A released encoding never changes; a better one gets the next version."""

from gin_env.checks import one_of
from gin_env.compiled.jit import Array
from gin_env.encodings.features_v1 import FEATURES_V1
from gin_env.encodings.features_v2_v3 import FEATURES_V2, FEATURES_V3
from gin_env.encodings.features_v4 import FEATURES_V4
from gin_env.encodings.history import HISTORY_V1
from gin_env.encodings.layout import Encoding
from gin_env.encodings.planes import PLANES_V1
from gin_env.encodings.privileged import PRIVILEGED_V1
from gin_env.game.view import View, kernel_input
from gin_env.moved import keep_old_names

__all__ = ["ENCODINGS", "PRIVILEGED_V1", "Encoding", "encode", "encoding", "visible_encoding"]

ENCODINGS = {each.name: each for each in (PLANES_V1, HISTORY_V1, FEATURES_V1, FEATURES_V2, FEATURES_V3, FEATURES_V4)}
"""What a seat may observe."""


def visible_encoding(name: str) -> Encoding:
    """An encoding that shows no hidden card. A bare name means version 1."""
    names = {key.removesuffix("-v1"): each for key, each in ENCODINGS.items()} | ENCODINGS
    return names[one_of("encoding", name, names)]


def encoding(name: str) -> Encoding:
    """The layout of an observation, or of its "privileged" part."""
    return PRIVILEGED_V1 if name in ("privileged", PRIVILEGED_V1.name) else visible_encoding(name)


def encode(view: View, observation: str = "planes") -> Array:
    """What an environment would show in this position."""
    return visible_encoding(observation).batch(*kernel_input(view))[0]


keep_old_names(__name__)
