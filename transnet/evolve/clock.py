"""The SimPy clock that drives a batch.

Generation g is complete at time g, when observers see it. Its changes of world come at g - 0.75, and its
sampling, mutation and selection, in that order, at g - 0.5. The processes hold no state of the run.
"""

from collections.abc import Callable, Generator, Iterable
from time import perf_counter
from typing import Any, TypeAlias

import simpy

from transnet.evolve import journal as jn
from transnet.evolve.batch import Batch
from transnet.scenario.schedule import Change

Process: TypeAlias = Generator[simpy.Event, Any, None]

_PAUSE_SECONDS = 0.1


class Clock:
    """Runs a batch to its end. About ten times a second it calls `on_pause`, to report and to save."""

    def __init__(self, batch: Batch, on_pause: Callable[[], None]) -> None:
        self.batch, self._on_pause = batch, on_pause
        self.first_generation = int(batch.latest[:, jn.GENERATION].min()) + 1
        self.env = simpy.Environment(self.first_generation - 1)
        self._sampled, self._mutated, self._paused = self.env.event(), self.env.event(), self.env.event()

    def run(self, watchers: Iterable[Callable[["Clock"], Process]] = ()) -> None:
        """`watchers` make further processes, which start once the first generation is complete."""
        env, schedule = self.env, self.batch.experiment.schedule
        self.batch.enter(schedule.world_at(self.first_generation), 0)
        for change in schedule.changes:
            env.process(self._change(change))
        for process in (self._mutation(), self._selection(), self._recording()):
            env.process(process)
        for watcher in watchers:
            env.process(self._after_first_generation(watcher))
        env.run(until=env.process(self._environment()))

    def _environment(self) -> Process:
        env, batch, journal = self.env, self.batch, self.batch.journal
        yield env.timeout(0.5)
        for generation in range(self.first_generation, batch.experiment.generations + 1):
            if not journal.running:
                break
            self._sampled.succeed(batch.sample(generation))
            yield env.timeout(1)

    def _mutation(self) -> Process:
        while True:
            sample = yield self._sampled
            self._sampled = self.env.event()
            self._mutated.succeed(self.batch.mutate(sample))

    def _selection(self) -> Process:
        # The quota keeps calls short, so that saving and Ctrl-C stay prompt. It does not affect results.
        select, quota, last_pause = self.batch.select, 1, perf_counter()
        while True:
            brood = yield self._mutated
            self._mutated = self.env.event()
            is_done = False
            while not is_done:
                # Pausing first means that what is saved has already been observed.
                if (started := perf_counter()) - last_pause > _PAUSE_SECONDS:
                    yield self._paused.succeed()
                    started = last_pause = perf_counter()
                is_done = select(brood, quota)
                seconds = perf_counter() - started
                if seconds > _PAUSE_SECONDS:
                    quota = (quota + 3) // 4
                elif not is_done and seconds < _PAUSE_SECONDS / 4:
                    quota = min(2 * quota, len(self.batch.replicates))

    def _recording(self) -> Process:
        while True:
            yield self._paused
            self._paused = self.env.event()
            self._on_pause()

    def _change(self, change: Change) -> Process:
        for generation in change.times(after=max(self.first_generation - 1, 0)):
            yield self.env.timeout(generation - 0.75 - self.env.now)
            self.batch.enter(self.batch.experiment.schedule.world_at(generation), generation)

    def _after_first_generation(self, watcher: Callable[["Clock"], Process]) -> Process:
        yield self.env.timeout(1)
        yield from watcher(self)
