"""Users' functions and SimPy processes that watch a run."""

import inspect
import itertools
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import networkx as nx
import numpy as np

from transnet.errors import TransnetError
from transnet.evolve import journal as jn
from transnet.evolve.batch import Batch
from transnet.evolve.clock import Clock, Process
from transnet.model.network import to_graph


class Snapshot:
    """One replicate at the end of a generation. Its graphs are copies, made only when asked for."""

    def __init__(self, batch: Batch, member: int) -> None:
        self._batch, self._member = batch, member
        self.replicate = batch.replicates[member]
        self.generation = int(batch.latest[member, jn.GENERATION])
        self.loss = float(batch.latest[member, jn.LOSS])

    @property
    def network(self) -> nx.DiGraph:
        """The lineage's organism, or the population's commonest."""
        return to_graph(self._current().organisms([self._member])[0], self._batch.experiment.names)

    @property
    def organisms(self) -> list[tuple[nx.DiGraph, int]]:
        """Each distinct organism with its count, the commonest first."""
        names = self._batch.experiment.names
        return [(to_graph(edges, names), count) for edges, count in self._current().clones(self._member)]

    def stop(self) -> None:
        """End this replicate here, with the outcome `stopped`."""
        self._batch.stop(self._member)

    def _current(self) -> Batch:
        if self._batch.latest[self._member, jn.GENERATION] != self.generation:
            raise TransnetError("The run has moved on from this snapshot. Keep `snapshot.network`, not the snapshot.")
        return self._batch


class Watch:
    """What an observing SimPy process is given, beside the SimPy environment."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock

    def snapshots(self) -> list[Snapshot]:
        """Of the replicates that lived through the latest generation."""
        batch = self._clock.batch
        newest = math.ceil(self._clock.env.now - 0.5)
        is_alive = (batch.latest[:, jn.GENERATION] == newest) & (batch.standings[:, jn.STATUS] != jn.DIED)
        return [Snapshot(batch, member) for member in is_alive.nonzero()[0].tolist()]

    def stop(self) -> None:
        """End every replicate here."""
        for member in range(len(self._clock.batch.replicates)):
            self._clock.batch.stop(member)


@dataclass(frozen=True)
class Observer:
    """Calls `function(snapshot)` for each replicate, `every` so many generations or `at` the listed ones.

    The function stops a replicate by returning True or by calling `snapshot.stop()`.
    """

    function: Callable[[Snapshot], Any]
    every: int = 1
    at: tuple[int, ...] | list[int] | None = None

    def __call__(self, env: Any, watch: Watch) -> Process:
        now = int(env.now)  # a resumed run does not start at 0
        regular = itertools.count(now + -now % self.every, self.every)
        for generation in regular if self.at is None else sorted({at for at in self.at if at >= now}):
            yield env.timeout(generation - env.now)
            for snapshot in watch.snapshots():
                answer = self.function(snapshot)
                if isinstance(answer, bool | np.bool_) and answer:  # not, say, the count that `file.write` returns
                    snapshot.stop()


def _checked(observer: Observer) -> Observer:
    if not callable(observer.function):
        raise TransnetError(f"An Observer takes a function of a snapshot first, not {observer.function!r}.")
    at: Any = observer.at
    at = None if at is None else list(at) if isinstance(at, Iterable) else [at]
    for generation, least in [(observer.every, 1), *((generation, 0) for generation in at or ())]:
        if not (isinstance(generation, int | float | np.integer) and generation >= least and generation % 1 == 0):
            raise TransnetError("An observer's `every` is a whole number from 1, and `at` lists whole numbers from 0.")
    return replace(observer, at=at)


def as_watchers(observers: Any) -> list[Callable[[Clock], Process]]:
    """From one observer, several, or None."""
    several = isinstance(observers, Iterable) and not isinstance(observers, str)
    return [] if observers is None else [as_watcher(each) for each in (observers if several else [observers])]


def as_watcher(observer: Any) -> Callable[[Clock], Process]:
    """From a function of a snapshot, an `Observer`, or a generator function of (env, watch)."""
    if not callable(observer):
        raise TransnetError(f"An observer is a function, a SimPy process or a transnet.Observer, not {observer!r}.")
    if isinstance(observer, Observer):
        observer = _checked(observer)
    elif not inspect.isgeneratorfunction(observer):
        observer = Observer(observer)
    return lambda clock: observer(clock.env, Watch(clock))
