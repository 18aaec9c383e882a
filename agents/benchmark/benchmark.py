"""Training a config's five seeds on a track, and scoring their last weights."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from agents.benchmark.entries import code_breach, run_behind
from agents.benchmark.scoring import FORMAT, OnScore, measure, result_of
from agents.benchmark.terms import budget_breach, configs_for
from agents.benchmark.tracks import SEEDS, track_named
from agents.models.checkpoints import LAST
from agents.players.loading import Contestant
from agents.sweep.trials import Trials
from agents.sweep.workers import OnCheckpoint, Trial, reason
from agents.training import folder
from agents.training.config_file import read_layers
from agents.training.kept_weights import fingerprint
from gin_env.files import fixed_path, short_path
from gin_env.seats.registry import Loading

PLAN, RESULT = "benchmark.json", "result.json"
SCORE = "score.json"
"""In a seed's run folder, so that resuming need not measure it again."""


class Benchmark(Trials):
    """A config on a track. One that breaks the track's terms is refused at once.

    Args:
        track: The track's name.
        config: A training config file. The rules, opponent and steps that it leaves out are the track's.
        settings: Training settings that override the file's.
    """

    def __init__(self, track: str, config: Path | str, settings: Mapping[str, Any] | None = None) -> None:
        self.track = track_named(track)
        configs = configs_for(self.track, [*read_layers(Path(config)), dict(settings or {})])
        super().__init__([Trial(f"seed{each.seed}", 1, {}, each) for each in configs], PLAN)

    def run(
        self,
        out: Path | str,
        address: str | None = None,
        resume: bool = False,
        on_checkpoint: OnCheckpoint | None = None,
        *,
        jobs: int | None = None,
        ray: bool | None = None,
        on_score: OnScore | None = None,
    ) -> dict[str, Any]:
        """Train and score the seeds that `out` lacks. `agents.sweep.Sweep.run` explains the arguments.

        `on_score` is called with each seed's file of weights and its score, as soon as that is known.

        Returns:
            What `gin-rummy benchmark --json` prints.

        Raises:
            ValueError: A seed failed. A result has all five, so there is none, but the other seeds' work is kept.
        """
        out = fixed_path(out)
        with self.claiming(out, resume):
            failures = self.train(out, on_checkpoint, jobs, ray, address)
            scored = {}
            for place, trial in enumerate(self.trials):
                if trial.name in failures:
                    continue
                weights = str(short_path(out / trial.name / LAST))
                try:
                    scored[weights] = self._score(trial, out / trial.name, place)
                except ValueError as error:
                    failures[trial.name] = reason(error)
                    continue
                if on_score is not None:
                    on_score(weights, scored[weights]["measured"][0])
            if failures:
                name, failure = min(failures.items())
                raise ValueError(f"{len(failures)} of {len(SEEDS)} seeds failed; {name}: {failure}")
            result = result_of(self.track, [(name, each["measured"]) for name, each in scored.items()])
            result |= {"seeds": list(SEEDS), "steps": max(each["steps"] for each in scored.values())}
            if breach := code_breach(self._folders(out)):
                result["breaches"] = [f"the track {breach}"]
            folder.write_json(out / RESULT, result)
        return result

    def _score(self, trial: Trial, run: Path, place: int) -> dict[str, Any]:
        weights = fingerprint(str(run / LAST))
        if score := _stored_score(run, weights):
            return score
        trained = run_behind(str(run / LAST))
        if trained is None or trained.config.seed != trial.config.seed:
            raise ValueError(f"{run / LAST} is missing, or is of another run")
        steps = trained.steps
        if breach := budget_breach(self.track, steps):  # An own algorithm can take more than its config says.
            raise ValueError(f"the track {self.track.name} {breach}")
        player = Contestant(short_path(run / LAST), Loading(trial.config.rules, network=trial.config.network))
        measured = measure(self.track, player, place)
        score = {"format": FORMAT, "track": self.track.name, "steps": steps, "weights": weights, "measured": measured}
        folder.write_json(run / SCORE, score)
        return score


def _stored_score(run: Path, weights: str | None) -> dict[str, Any] | None:
    """A seed's score, unless it is damaged or its weights have been replaced. It outlasts weights that are deleted."""
    score = folder.read_object(run / SCORE)
    if score is None or not score.keys() >= {"track", "steps", "measured"}:
        return None
    replaced = weights is not None and "weights" in score and score["weights"] != weights
    return None if replaced else score
