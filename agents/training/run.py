"""A training run from start to finish: learn, judge, checkpoint, and evaluate the best."""

import contextlib
import math
import statistics
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from numba.core.event import install_timer
from tqdm import tqdm

from agents import upgrade
from agents.evaluation.arena import evaluate
from agents.evaluation.exact import exact_exploitability
from agents.generators import generators_kept
from agents.models.checkpoints import BEST, LAST, read_checkpoint, save_checkpoint
from agents.models.own_classes import NetworkClasses
from agents.models.running import torch_threads
from agents.players.loading import Contestant, load
from agents.training import code_versions, folder, resuming
from agents.training.allocator import keep_freed_memory, release_freed_memory
from agents.training.config import SEEDS, Config
from agents.training.config_file import config_of
from agents.training.devices import is_out_of_memory
from agents.training.kept_weights import KeptWeights, names_in
from agents.training.learner import Learner, Snapshot
from agents.training.metrics import MetricFiles, Row
from agents.training.own_code import OwnCode
from agents.training.warm_start import with_starts_settings
from gin_env import stopping
from gin_env.files import fixed_path, short_path
from gin_env.players import Player
from gin_env.seats.pools import rules_for
from gin_env.seats.registry import Loading, as_player

_SNAPSHOT_SHARE = 0.01
"""The share of the time that goes on copies of the state, so that an error loses only the last moments of work."""


class _Run:
    def __init__(
        self,
        began: folder.StoredRun,
        out: Path,
        weights: KeptWeights,
        players: Mapping[str, Player],
        networks: list[type | str],
        code: OwnCode | None,
    ) -> None:
        config = began.config
        self.config, self.fingerprints, self.out = config, began.weights, out
        self._weights, self._networks = weights, networks
        self.judges = [players.get(name) or self._load(name, seed=1) for name in config.judged_against]
        opponents = {name: self._load(name).player for name in config.opponent if name in weights.sources}
        start = {"warm_start": weights.sources.get(config.warm_start, config.warm_start)}
        saved = read_checkpoint(out / LAST) if (out / LAST).exists() else None
        self.learner = Learner(config.changed(start), opponents | dict(players), saved)
        # This follows the loading of the players, which adds the working folder to the import path.
        self._code = (code or OwnCode.of([config])).fingerprints_for(config)
        if code is None:  # Otherwise the sweep has warned.
            code_versions.warn_of_edits([out], self._code, out)
        given_earlier = saved.about.get("given_players", ()) if saved else ()
        self._given_players = sorted({*players, *given_earlier})
        """The names that have stood for player objects at any time in the run."""
        self.rows: list[Row] = saved.about["metrics"] if saved else []
        self.seconds: float = saved.about["seconds"] if saved else 0.0
        self.saved_steps = self.learner.steps
        self.highest = -math.inf
        """The highest win rate that any checkpoint has had against the judges."""
        self.files = MetricFiles(out, f"{config.rules}, against {', '.join(config.judged_against)}")
        self._whole: tuple[Snapshot, float] | None = None
        """The latest copy of the learner's state, and the seconds of training until then."""
        self._next_snapshot = 0.0

    def _load(self, name: str, seed: int = 0) -> Contestant:
        source = self._weights.sources.get(name)
        if source is None:
            return Contestant(name, Loading(self.config.rules, seed))
        loading = Loading(self.config.rules, seed, network=self._networks)
        player: Any = as_player(source, loading)
        player.name = str(Path(name).expanduser())
        return Contestant(player, loading)

    def _best_player(self) -> Player:
        return load(short_path(self.out), self.config.rules, network=self.config.network)

    def mend_folder(self) -> None:
        """Write again whatever the last checkpoint can replace."""
        self.files.write(self.rows)
        resuming.set_damage_aside(self.out)
        if (self.out / BEST).exists():
            self.highest = upgrade.highest_win_rate(read_checkpoint(self.out / BEST).about)
            if self.fingerprints is None:  # The first release also judged against opponents of no weight.
                self.highest = self._play_judges(self._best_player())["win_rate"]
        elif self.rows and not self._checkpoint_due:
            self._keep_if_best(self._play_judges(self.learner.player("learner")))

    @property
    def progress(self) -> float:
        config = self.config
        return min(self.seconds / 60 / config.minutes if config.minutes else self.learner.steps / config.steps, 1)

    @property
    def _checkpoint_due(self) -> bool:
        steps, every = self.learner.steps, self.config.checkpoint_every
        judged = self.rows[-1]["steps"] if self.rows else 0
        return steps > judged and (self.progress == 1 or steps // every > judged // every)

    def learn(self, quiet: bool, on_checkpoint: Callable[[Path], object], on_metrics: Callable[[Row], object]) -> None:
        """Whatever ends this, the finished updates are saved."""
        with tqdm(
            total=self.config.steps, initial=self.learner.steps, unit=" steps", unit_scale=True, disable=quiet
        ) as bar:
            bar.mininterval = 0.2 if sys.stderr.isatty() else 10
            try:
                while self._checkpoint_due or self.progress < 1:
                    if stopping.requested():
                        self._take_snapshot()
                        stopping.check()
                    if self._checkpoint_due:
                        with generators_kept():
                            on_metrics(self._checkpoint())
                            on_checkpoint(self.out)
                        bar.set_postfix_str(f"wins {self.rows[-1]['win_rate']:.1%}", refresh=False)
                    else:
                        self._update()
                        bar.update(min(self.learner.steps, bar.total or self.learner.steps) - bar.n)
            except BaseException:
                if self._whole is not None and self._whole[0].steps > self.saved_steps:
                    self.learner.network.load_state_dict(self._whole[0].weights)
                    self._save()
                    on_checkpoint(self.out)
                raise

    def _update(self) -> None:
        started, compiling = time.monotonic(), [0.0]
        with install_timer("numba:compiler_lock", compiling.append):
            self.learner.update(self.progress)
        self.seconds += max(time.monotonic() - started - sum(compiling), 1e-9)
        if self.progress == 1:
            self.learner.finish()
        if self.seconds >= self._next_snapshot:
            self._take_snapshot()

    def _take_snapshot(self) -> None:
        if self.learner.steps > (self._whole[0].steps if self._whole else 0):
            started = time.monotonic()
            self._whole = self.learner.snapshot(), self.seconds
            self._next_snapshot = self.seconds + (time.monotonic() - started) / _SNAPSHOT_SHARE

    def _checkpoint(self) -> Row:
        """Save, play the judges, and save their figures."""
        self._take_snapshot()
        self._save()
        steps = self.learner.steps
        earlier = self.rows[-1] if self.rows else {"steps": 0, "seconds": 0}
        row = {"steps": steps, "seconds": self.seconds, "time": time.time()}
        row["steps_per_second"] = (steps - earlier["steps"]) / (self.seconds - earlier["seconds"])
        player = self.learner.player("learner")
        row |= self._play_judges(player)
        if self.config.exploitability:
            row["exploitability"] = exact_exploitability(player, self.config.rules)["exploitability"]
        row |= self.learner.metrics
        self._keep_if_best(row)
        self.rows.append(row)
        self._save()
        self.files.write(self.rows)
        release_freed_memory()
        return dict(row)

    def _play_judges(self, player: Player) -> Row:
        """The mean figures against the judges, on the selection seed."""
        config = self.config
        results = [
            evaluate(player, judge, config.rules, config.selection_matches, 2 * SEEDS + config.seed, config.threads)
            for judge in self.judges
        ]
        row = {name: statistics.fmean(each[name] for each in results) for name in ("win_rate", "points_per_deal")}
        for side, name in enumerate(("win_rate_low", "win_rate_high")):
            row[name] = statistics.fmean(each["win_rate_ci"][side] for each in results)
        return row

    def _keep_if_best(self, figures: Row) -> None:
        """Later weights are kept unless they are clearly worse, as the highest of a few noisy rates is often luck."""
        if figures["win_rate_high"] >= self.highest:
            self.highest = max(self.highest, figures["win_rate"])
            about = self._about(self.learner.steps)
            about |= {"selection_win_rate": figures["win_rate"], "highest_win_rate": self.highest}
            save_checkpoint(self.out / BEST, self.learner.network, about, self.learner.stored_critic())

    def _about(self, steps: int) -> dict[str, Any]:
        return {"episode": self.config.episode, "config": self.config.to_dict(), "steps": steps}

    def _save(self) -> None:
        """Write the latest snapshot, whose weights the network must have."""
        assert self._whole is not None
        snapshot, seconds = self._whole
        about = self._about(snapshot.steps) | snapshot.about
        about |= {"seconds": seconds, "weights": self.fingerprints, "metrics": self.rows}
        # Code that has trained nothing leaves no trace.
        code = code_versions.note(self.out, self._code if snapshot.steps > self.saved_steps else {})
        about |= {"code": code, "given_players": self._given_players}  # The benchmark checks these.
        save_checkpoint(self.out / LAST, self.learner.network, about, snapshot.tensors)
        self.saved_steps = snapshot.steps

    def finish(self) -> dict[str, Any]:
        """Evaluate the best weights on a seed that neither training nor selection has used."""
        stopping.check()
        config = self.config
        best, seed = self._best_player(), SEEDS + config.seed
        figures = evaluate(best, self.judges[0], config.rules, config.final_matches, seed, config.threads)
        folder.write_json(self.out / folder.EVALUATION, figures)
        return figures

    def close(self) -> None:
        self.files.close()
        self.learner.envs.close()


def train(
    config: Config,
    out: Path | str,
    resume: bool = False,
    quiet: bool = False,
    on_checkpoint: Callable[[Path], object] | None = None,
    *,
    on_metrics: Callable[[Row], object] | None = None,
    players: Mapping[str, Player] | None = None,
    network: NetworkClasses = None,
    code: OwnCode | None = None,
) -> dict[str, Any]:
    """Train an agent into a run folder, and evaluate its best checkpoint.

    Args:
        config: The run's settings, from `Config(...)` or `load_config`.
        out: The run folder. Unless `resume` is true, it must be new or empty.
        resume: Go on with the run in `out`, if there is one. A finished run is not trained or evaluated again.
        quiet: Show no progress bar.
        on_checkpoint: Called with the run folder after each checkpoint.
        on_metrics: Called with each new row of `metrics.csv`, as a dict of numbers, once the row is saved.
        players: Player objects, by the names that the config's `opponent` and `judges` give them.
        network: The classes of opponents' or judges' own networks, other than the config's `policy`.
        code: Your modules as a sweep read them when it began. By default they are read now.

    Returns:
        The final evaluation, as `agents.evaluate` gives it.

    Raises:
        Interrupted: A signal stopped the run. It is saved, and can be resumed.
        ValueError: The settings are not those of the run in `out`, the weights became NaN, or your own algorithm
            failed.
        MemoryError: The settings need more memory than there is.
        OSError: The folder is in use, or cannot be written.
    """
    out, players = fixed_path(out), players or {}
    if unused := players.keys() - {*config.opponent, *config.judges}:
        raise ValueError(f"players has {unused.pop()!r}, which the config names as neither an opponent nor a judge")
    config = config_of(config.given)  # This imports an own algorithm, and so finds which settings it takes.
    goes_on = resume and not folder.is_unused(out)
    if goes_on:
        began = resuming.same_run(config, folder.read_run(out), out)
        if (figures := resuming.final_figures(out)) is not None:
            resuming.mend_finished(out)
            return figures
        resuming.require_no_loss(out, config)
    else:
        folder.require_unused(out)
        began = folder.StoredRun(with_players_settings(config, players, network), {})
    needed = [*config.opponent, *config.judges] if (out / LAST).exists() else names_in(config)
    weights = KeptWeights((name for name in needed if name not in players), out, began.weights)
    if not goes_on:
        began = began._replace(weights=weights.fingerprints)
    keep_freed_memory()
    with torch_threads(config.threads), _explaining_memory(), contextlib.ExitStack() as stack:
        if goes_on:  # Before its state is read. A new run leaves no folder until its settings have proved good.
            stack.enter_context(folder.claimed(out))
        run = _Run(began, out, weights, players, _networks(config, network), code)
        stack.callback(run.close)
        if not goes_on:
            stack.enter_context(folder.claimed(out))
            folder.require_unused(out)  # Again, now that no other run can slip in.
        try:
            with stopping.deferred():
                _record(out, began, weights)
                with generators_kept():
                    run.mend_folder()
                run.learn(quiet, on_checkpoint or _ignore, on_metrics or _ignore)
                return run.finish()
        except stopping.Interrupted as stop:
            stop.steps, stop.figures = run.saved_steps, None
            raise


def with_players_settings(
    config: Config, players: Mapping[str, Player] | None = None, network: NetworkClasses = None
) -> Config:
    """Fill in what the config leaves out from its saved players.

    The rules are those that its opponents, judges and warm start were trained for, with any changes that it
    lists. The episode, the reward and the sizes come from the warm start.
    """
    if not config.fixes_rules:
        players = players or {}
        files = KeptWeights(name for name in names_in(config) if name not in players).sources.values()
        loaded = [as_player(file, Loading(network=_networks(config, network))) for file in files]
        config = config.over_rules(rules_for([*players.values(), *loaded]))
    return with_starts_settings(config)


def _networks(config: Config, network: NetworkClasses) -> list[type | str]:
    given = [network] if isinstance(network, type | str) else list(network or ())
    return [*given, config.network] if config.network else given


def _record(out: Path, began: folder.StoredRun, weights: KeptWeights) -> None:
    """Write what the run began with, unless the folder has it."""
    if folder.read_object(out / folder.CONFIG) is None:
        resuming.record_config(out, began)
    weights.write(out, began.weights or ())


@contextlib.contextmanager
def _explaining_memory() -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if not is_out_of_memory(error):
            raise
        raise MemoryError(
            f"the run needs more memory than there is ({error}); lower tables, rollout, batch or replay_size"
        ) from error


def _ignore(_: object) -> None:
    pass
