"""A run's nested state as the named tensors and the JSON that a checkpoint holds, so that reading it runs no code."""

import collections
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

_SEQUENCES = {"list": list, "tuple": tuple, "set": set}


def flatten(value: Any, name: str, tensors: dict[str, Tensor]) -> Any:
    """An outline of `value` as JSON. Copies of its tensors and arrays go into `tensors`, named by their paths."""
    if isinstance(value, np.generic) and value.dtype.kind in "biuf":
        return {"number": [value.item(), value.dtype.str]}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, Tensor):
        kind = "bfloat16" if value.dtype is torch.bfloat16 else "tensor"  # A checkpoint gives those back as float32.
        return {kind: _keep(value.detach().to_dense().to("cpu", copy=True), name, tensors)}
    if isinstance(value, np.ndarray) and value.dtype.kind in "biufSU":  # As bytes, since Torch lacks some types.
        data = torch.from_numpy(value.flatten().view(np.uint8))
        return {"array": [_keep(data, name, tensors), value.dtype.str, value.shape]}
    if isinstance(value, Mapping):
        pairs = ((flatten(key, name, tensors), flatten(each, f"{name}.{key}", tensors)) for key, each in value.items())
        return {"dict": list(pairs)}
    if isinstance(value, list | tuple | set | collections.deque):
        items = [flatten(each, f"{name}.{place}", tensors) for place, each in enumerate(value)]
        if isinstance(value, collections.deque):
            return {"deque": [items, value.maxlen]}
        if hasattr(value, "_fields"):  # Such as a `Step`.
            return {"named": [items, value._fields]}
        return {next(kind for kind, made in _SEQUENCES.items() if isinstance(value, made)): items}
    kind = f"an array of {value.dtype}" if isinstance(value, np.ndarray) else f"a {type(value).__name__}"
    raise TypeError(f"{name} is {kind}, and a checkpoint holds only tensors, arrays and plain values")


def _keep(tensor: Tensor, name: str, tensors: dict[str, Tensor]) -> str:
    while name in tensors:  # Keys such as 1 and "1" have one path.
        name += "'"
    tensors[name] = tensor
    return name


def unflatten(outline: Any, tensors: Mapping[str, Tensor]) -> Any:
    """The inverse of `flatten`."""
    match outline:
        case {"number": [value, dtype]}:
            return np.dtype(dtype).type(value)
        case {"tensor": name}:
            return tensors[name]
        case {"bfloat16": name}:
            return tensors[name].bfloat16()
        case {"array": [name, dtype, shape]}:
            return np.frombuffer(tensors[name].numpy().tobytes(), dtype).reshape(shape).copy()
        case {"dict": pairs}:
            return {unflatten(key, tensors): unflatten(each, tensors) for key, each in pairs}
        case {"deque": [items, most]}:
            return collections.deque((unflatten(each, tensors) for each in items), most)
        case {"named": [items, fields]}:
            return collections.namedtuple("Named", fields)(*(unflatten(each, tensors) for each in items))
        case dict():
            ((kind, items),) = outline.items()
            return _SEQUENCES[kind](unflatten(each, tensors) for each in items)
    return outline
