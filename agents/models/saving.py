"""`agents.save`. Torch is imported when it is called, so that `import agents` stays light."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from agents.models.checkpoints import save_checkpoint
from gin_env.checks import one_of
from gin_env.encodings import visible_encoding
from gin_env.rules import RulesLike, as_rules


def save(
    model: Any,
    path: str | os.PathLike[str],
    *,
    observation: str | None = None,
    options: Mapping[str, Any] | None = None,
    episode: str | None = None,
    rules: RulesLike | None = None,
) -> Path:
    """Write a checkpoint that `agents.load` opens as a player. An earlier file is replaced whole, or not at all.

    Your own network is made again as `Class(encoding, **options)`. That is tried before anything is written, and must
    give the same outputs. Its class is then named when loading: `agents.load(path, network=Class)`.

    Args:
        model: Your own Torch module, a `torch.nn.Sequential` of linear layers, one of our networks, a learned player,
            or a Stable-Baselines3 model or policy.
        path: The file, by custom `NAME.safetensors`. Its folder is made if need be.
        observation: The encoding, needed only where the model fits several.
        options: The keywords that your module was made with, as JSON values. They are needed only where they are not
            its defaults, and it does not keep them as attributes of the same names.
        episode: What it was trained on: "deal", so that it will be shown no score, or "match". The default is what a
            player or a model's environment says, and otherwise "deal".
        rules: The rules that it was trained under, where no player or environment says.

    Returns:
        The path.
    """
    from agents.models.capture import capture

    file = Path(path).expanduser()
    if file.suffix.lower() == ".zip" or file.is_dir():
        raise ValueError(f"a checkpoint is a file such as NAME.safetensors, not a zip or a folder: {file}")
    network, training = capture(model, None if observation is None else visible_encoding(observation).name, options)
    if episode is None:
        episode = "match" if training.sees_score else "deal"
    about: dict[str, Any] = {"episode": one_of("episode", episode, ("deal", "match"))}
    if (trained := training.rules if rules is None else as_rules(rules)) is not None:
        about["config"] = {"rules": trained.to_dict()}
    file.parent.mkdir(parents=True, exist_ok=True)
    save_checkpoint(file, network, about)
    return file
