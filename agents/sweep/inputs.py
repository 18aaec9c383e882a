"""What trials need of the user's weights and code, in a form that can be sent to any worker."""

import contextlib
import pickle
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from agents.models.checkpoints import read_checkpoint
from agents.models.own_classes import network_class
from agents.training import Config, folder, train
from agents.training.kept_weights import KeptWeights, names_in
from agents.training.own_code import OwnCode
from agents.training.warm_start import start_file
from gin_env.encodings import own_encodings
from gin_env.seats.registry import Loading, as_player


class Inputs:
    """The user's weights, code and encodings that these configs need. A wrong name shows here, before any training.

    Weights that have an `earlier` fingerprint come from their copies in `out`.
    """

    def __init__(self, configs: Sequence[Config], out: Path = Path(), earlier: Mapping[str, str] | None = None) -> None:
        self.weights = KeptWeights((name for config in configs for name in names_in(config)), out, earlier)
        sources = self.weights.sources
        for config in {(each.rules, each.network, *each.opponent, each.judges): each for each in configs}.values():
            for name in dict.fromkeys([*(() if config.both_seats else config.opponent), *config.judges]):
                as_player(sources.get(name, name), Loading(config.rules, network=config.network))
        for config in {(each.warm_start, each.network): each for each in configs}.values():
            if config.network:
                network_class(config.network)
            if config.warm_start:
                file = sources.get(config.warm_start) or start_file(config)
                if not file.is_file():
                    raise FileNotFoundError(f"no run folder or checkpoint at {config.warm_start[:200]}")
                read_checkpoint(file).network(config.network)
        self._encodings = pickle.dumps(own_encodings())
        self.code = OwnCode.of(configs)

    @contextlib.contextmanager
    def installed(self) -> Iterator[None]:
        """On a worker: import the user's modules, which may register encodings, and then register the others."""
        with self.code.installed():
            pickle.loads(self._encodings)
            yield

    def train(self, config: Config, run: Path, on_checkpoint: Callable[[Path], object]) -> None:
        """Train one trial, going on from what `run` holds. `on_checkpoint` is also called at the end."""
        names = names_in(config)
        fingerprints = {name: each for name, each in self.weights.fingerprints.items() if name in names}
        with folder.claimed(run):
            folder.write_config(run, config, fingerprints)
            self.weights.write(run, names)
        train(config, run, resume=True, quiet=True, on_checkpoint=on_checkpoint, code=self.code)
        on_checkpoint(run)
