"""Users' functions and SimPy processes that watch a run."""

import inspect
import itertools
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
import simpy

from transnet.errors import TransnetError
from transnet.evolve.clock import Process

Watcher: TypeAlias = Callable[[simpy.Environment, Any], Process]
"""Makes a process, from the clock and the simulation."""


@dataclass(frozen=True)
class Observer:
    """Calls `function(snapshot)` for each replicate, `every` so many generations or `at` the listed ones.

    The function stops a replicate by returning True or by calling `snapshot.stop()`.
    """

    function: Callable[[Any], Any]
    every: int = 1
    at: tuple[int, ...] | list[int] | None = None

    def __call__(self, env: simpy.Environment, simulation: Any) -> Process:
        now = int(env.now)  # a resumed run does not start at 0
        regular = itertools.count(now + -now % self.every, self.every)
        for generation in regular if self.at is None else sorted({at for at in self.at if at >= now}):
            yield env.timeout(generation - env.now)
            for snapshot in simulation.snapshots():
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


def as_watchers(observers: Any) -> list[Watcher]:
    """From one observer, several, or None."""
    several = isinstance(observers, Iterable) and not isinstance(observers, str)
    return [] if observers is None else [as_watcher(each) for each in (observers if several else [observers])]


def as_watcher(observer: Any) -> Watcher:
    """From a function of a snapshot, an `Observer`, or a generator function of (env, simulation)."""
    if not callable(observer):
        raise TransnetError(f"An observer is a function, a SimPy process or a transnet.Observer, not {observer!r}.")
    if isinstance(observer, Observer):
        observer = _checked(observer)
    elif not inspect.isgeneratorfunction(observer):
        observer = Observer(observer)
    return observer
