"""What drives every run: a herd of replicates on a SimPy clock, with snapshots to watch and act through."""

import math
import numbers
import warnings
from collections.abc import Sequence

import simpy

from transnet.errors import TransnetError
from transnet.evolve import journal as jn
from transnet.evolve.clock import Clock
from transnet.evolve.observers import Watcher
from transnet.model.experiment import Experiment
from transnet.results.store import Store
from transnet.runs.herd import Herd, Progress
from transnet.runs.snapshot import Snapshot


class Driver:
    """A `Simulation` without its folder and its result, as the folds of a run and the cells of a comparison need."""

    def __init__(
        self,
        experiment: Experiment,
        store: Store,
        workers: int = 1,
        watchers: Sequence[Watcher] = (),
        keeps_logs: bool = True,
    ) -> None:
        self._experiment, self._store = experiment, store
        self._herd = Herd(experiment, store, workers, keeps_logs)
        self._clock = Clock(min(self._herd.generation + 1, experiment.generations), self._herd.reach)
        for watcher in () if self._herd.is_over else watchers:
            self._clock.process(watcher(self._clock, self))

    @property
    def env(self) -> simpy.Environment:
        """The run's clock, for your own processes. At time g, generation g is complete."""
        return self._clock

    @property
    def generation(self) -> int:
        """The generation that the clock has reached."""
        return math.floor(self._clock.now)

    @property
    def is_over(self) -> bool:
        """Whether every replicate has ended, or has used its generations."""
        return self._herd.is_over

    def run(self, until: float | None = None) -> None:
        """Evolve until a generation is complete and its events have happened; by default, to the end.

        It goes no further than the scenario's `generations`. Call it again to go on.
        """
        budget, clock = self._experiment.generations, self._clock
        self._herd.check_open()
        if clock.is_in_event:
            raise TransnetError("A process cannot run its own simulation. To wait, `yield env.timeout(generations)`.")
        if until is None:
            until = math.inf
        elif isinstance(until, bool) or not isinstance(until, int | numbers.Real) or not until >= clock.now:
            raise TransnetError(f"`until` should be a generation from {clock.now:g}, the present one, not {until!r}.")
        try:
            clock.run_through(max(min(until, budget), clock.now))
        except KeyboardInterrupt:
            clock.skip_to(self._herd.furthest)  # where the other replicates can join the foremost
            raise

    def run_to_end(self, progress: Progress | None) -> None:
        self._herd.progress = progress
        self.run()
        self._herd.save()

    def snapshots(self) -> list[Snapshot]:
        """A snapshot of each replicate that lived through the present generation.

        Those that ended earlier, as by `stop_at_success`, have none.
        """
        generation, found = self.generation, []
        self._clock.catch_up()
        batches = self._herd.batches()
        for batch in batches:
            is_alive = (batch.latest[:, jn.GENERATION] == generation) & (batch.standings[:, jn.STATUS] != jn.DIED)
            found += [Snapshot(self._herd, batch, member) for member in is_alive.nonzero()[0].tolist()]
        if not (found or self._clock.is_in_event) and self._has_ended_at_success():
            warnings.warn(
                "No replicate is running, so nothing can be acted on: they ended when they succeeded. "
                "Set stop_at_success = false in the scenario to keep them going.",
                stacklevel=2,
            )
        return sorted(found, key=lambda snapshot: snapshot.replicate) if len(batches) > 1 else found

    def _has_ended_at_success(self) -> bool:
        return any((batch.standings[:, jn.STATUS] == jn.SUCCEEDED).any() for batch in self._herd.batches())

    def stop(self) -> None:
        """End every replicate here."""
        self._herd.check_open()
        self._clock.catch_up()
        for batch in self._herd.batches():
            for member in batch.running():
                batch.stop(member)
