"""Copy the result of `gin-rummy benchmark` into the package, as a reference result."""

import argparse
import json
from pathlib import Path

from agents.benchmark import Benchmark
from agents.benchmark.benchmark import RESULT
from agents.benchmark.scoring import REFERENCES
from agents.training import folder

_KEPT = ("format", "version", "track", "measure", "scores", "score", "score_ci", "also", "seeds", "steps")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", help="what the tables call it, such as PPO")
    parser.add_argument("config", type=Path, help="its config, from the root of the repository")
    parser.add_argument("out", type=Path, help="the benchmark's folder")
    parser.add_argument("--processor", required=True, help="the one that it was trained on")
    args = parser.parse_args()
    if not (args.out / RESULT).is_file():
        parser.error(f"{args.out} holds no finished benchmark")
    track = json.loads((args.out / RESULT).read_bytes())["track"]
    result = Benchmark(track, args.config).run(args.out, resume=True)  # This refuses a folder of other settings.
    if result["breaches"]:
        parser.error(result["breaches"][0])
    reference = {"name": args.name, "config": args.config.as_posix(), "processor": args.processor}
    folder.write_json(REFERENCES / f"{track}-{args.name.lower()}.json", reference | {key: result[key] for key in _KEPT})


if __name__ == "__main__":
    main()
