"""The SimPy clock of a run. At time g, generation g is complete.

Evolution is no process of its own: before each event, the clock lets it catch up, in as few steps as it can.
"""

import math
from collections.abc import Callable, Generator, Iterator
from time import perf_counter
from typing import Any, TypeAlias

import simpy
from simpy.core import StopSimulation

Process: TypeAlias = Generator[simpy.Event, Any, None]

_PAUSE_SECONDS = 0.1
_GROWTH = 8


class Clock(simpy.Environment):
    def __init__(self, start: int, reach: Callable[[int, float], bool]) -> None:
        """`reach(generation, next_event)` evolves up to a generation, and says whether any replicate got that far."""
        super().__init__(start)
        self._reach = reach
        self.is_in_event = False

    def step(self) -> None:
        """Events that would come after the run's end never do."""
        if (time := self.peek()) < math.inf and not self._reach(math.floor(time), time):
            raise StopSimulation(None)
        self.is_in_event = True
        try:
            super().step()
        finally:
            self.is_in_event = False

    def catch_up(self) -> None:
        """Before the first event, not even the founders have been scored."""
        self._reach(math.floor(self.now), self.now)

    def run_through(self, time: float) -> None:
        """Unlike `run`, this includes the events at `time`."""
        try:
            while self.peek() <= time:
                self.step()
        except StopSimulation:
            pass
        self._reach(math.floor(time), self.peek())
        self._now = time

    def skip_to(self, time: float) -> None:
        self._now = max(self.now, min(time, self.peek()))


def paced(amount: int, seconds: float) -> int:
    """How much work to take on next, after `amount` took so long, to keep saving and Ctrl-C prompt.

    It affects no result.
    """
    if _GROWTH * seconds < _PAUSE_SECONDS:
        return _GROWTH * amount
    return max(1, int(amount * _PAUSE_SECONDS / seconds))


def strides(reached: int, goal: int) -> Iterator[int]:
    """Generations at which to pause on the way to `goal`, so that replicates progress evenly."""
    length = 1
    while reached < goal:
        reached, started = min(reached + length, goal), perf_counter()
        yield reached
        length = paced(length, perf_counter() - started)
