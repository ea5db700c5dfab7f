"""What drives every run: a herd of replicates on a SimPy clock, with snapshots to watch and act through."""

import math
import numbers
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import simpy

from transnet.errors import TransnetError
from transnet.evolve import journal as jn
from transnet.evolve.batch import Batch
from transnet.evolve.clock import Clock
from transnet.evolve.observers import Watcher
from transnet.model.experiment import Experiment
from transnet.results.store import Store
from transnet.runs.acts import Acts
from transnet.runs.herd import Herd, Progress
from transnet.runs.snapshot import Snapshot
from transnet.scenario.source import Settings

_USERS = 4  # sets users' random numbers apart from a replicate's others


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
        self._experiment, self._store, self._acts = experiment, store, Acts(experiment)
        self._herd = Herd(experiment, store, workers, keeps_logs)
        self._herd.on_save = self._save_acts
        self._clock = Clock(min(self._herd.generation + 1, experiment.generations), self._reach)
        self._generators: dict[tuple[int, int], np.random.Generator] = {}
        self._recorded: list[tuple[list[float], Mapping[str, float]]] = []
        self._is_closed = False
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
        self.check_open()
        if clock.is_in_event:
            raise TransnetError("A process cannot run its own simulation. To wait, `yield env.timeout(generations)`.")
        if until is None:
            until = math.inf
        elif isinstance(until, bool) or not isinstance(until, int | numbers.Real) or not until >= clock.now:
            raise TransnetError(f"`until` should be a generation from {clock.now:g}, the present one, not {until!r}.")
        clock.run_through(max(min(until, budget), clock.now))

    def run_to_end(self, progress: Progress | None) -> None:
        self._herd.progress = progress
        self.run()
        self._herd.save()

    def snapshots(self) -> list[Snapshot]:
        """A snapshot of each replicate that lived through the present generation.

        Those that ended earlier, as by `stop_at_success`, have none.
        """
        generation, found = self.generation, []
        self._reach(generation)
        batches = self._herd.batches()
        for batch in batches:
            is_alive = (batch.latest[:, jn.GENERATION] == generation) & (batch.standings[:, jn.STATUS] != jn.DIED)
            found += [Snapshot(self, batch, member) for member in is_alive.nonzero()[0].tolist()]
        return sorted(found, key=lambda snapshot: snapshot.replicate) if len(batches) > 1 else found

    def stop(self) -> None:
        """End every replicate here."""
        self.check_open()
        self._reach(self.generation)
        for batch in self._herd.batches():
            for member in batch.running():
                batch.stop(member)

    def _reach(self, generation: int) -> bool:
        herd, budget = self._herd, self._experiment.generations
        if herd.generation < min(generation, budget):
            self.check_open()
            self._generators.clear()
            herd.advance(min(generation, budget), is_watched=self._clock.peek() < budget + 1)
        return herd.generation >= generation

    # What snapshots call.

    def check_open(self) -> None:
        if self._is_closed:
            raise TransnetError("This simulation is closed. Start a new one, or `transnet.resume` its folder.")

    def act(self, batch: Batch, member: int, act: Settings) -> None:
        if missing := [key for key, value in act.items() if value is None]:
            raise TransnetError(f"{missing[0]} should be a table of keys and values, not None.")
        self._herd.hear(batch, member, self._acts.make(batch.replicates[member], self.generation + 1, act))

    def keep(self, row: list[float], values: Mapping[str, Any]) -> None:
        self._recorded.append((row, {name: float(value) for name, value in values.items()}))

    def generator(self, replicate: int, generation: int) -> np.random.Generator:
        if (replicate, generation) not in self._generators:
            seeds = np.random.SeedSequence(self._experiment.seed, spawn_key=(replicate, _USERS, generation))
            self._generators[replicate, generation] = np.random.default_rng(seeds)
        return self._generators[replicate, generation]

    def _save_acts(self) -> None:
        self._acts.save(self._store)
        if self._recorded:
            names = [*self._store.get("recorded", []), *(name for _, values in self._recorded for name in values)]
            column = {name: number for number, name in enumerate(dict.fromkeys(names))}
            rows = [(*row, column[name], value) for row, values in self._recorded for name, value in values.items()]
            self._store.put("recorded", list(column))
            self._store.append_rows("recorded", np.array(rows))
            self._recorded.clear()
