"""Runs small enough for tests."""

from agents.training import Config

STAGE = 256
TINY = {
    "steps": 3 * STAGE,
    "checkpoint_every": STAGE,
    "tables": 32,
    "rollout": 4,
    "batch": 64,
    "widths": [8],
    "selection_matches": 4,
    "final_matches": 4,
    "threads": 1,
}
LEAGUE = {"rules": "eaai", "self_play": 0.5, "league_size": 2, "episode": "match", "reward": "winning_chance"}


def tiny(**changes):
    return Config.from_dict(TINY | changes)


def tiny_file(folder, **changes):
    path = folder / "tiny.toml"
    path.write_text("".join(f"{key} = {value!r}\n" for key, value in (TINY | changes).items()))
    return str(path)
