"""A batch: replicates that advance together, one clock event serving them all."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from transnet.compiled.struct import Floats
from transnet.evaluators.interface import WHOLE_ORGANISMS
from transnet.evaluators.workbench import Workbench, check_sample_memory
from transnet.evolve import journal as jn
from transnet.evolve.journal import Journal, Log, State
from transnet.evolve.plugins import plug_in_mutator
from transnet.model.experiment import Experiment
from transnet.model.genotype import Edges
from transnet.scenario.schedule import World

_KEPT_BENCHES = 3  # each holds a sample, so only the latest worlds keep theirs


def starting_capacity(experiment: Experiment) -> int:
    """Room for the edges that organisms are likely to reach. It grows when they pass it."""
    return len(experiment.founder.edges) + 2 * experiment.problem.true_edges + 16


class SampleHandle(NamedTuple):
    """Names a generation's sample. Kernels draw from it only the columns that they come to need."""

    generation: int
    world: World


class BroodHandle(NamedTuple):
    """Names the offspring that face a sample. Only survivors are ever built."""

    sample: SampleHandle


@dataclass(frozen=True, eq=False)
class Checkpoint:
    """The rows logged since the last checkpoint, and the states that they led to."""

    states: dict[int, State]
    logs: dict[str, list[Floats]]


class Batch(ABC):
    """What the clock drives. Each kind of run (lineages, populations) is a subclass."""

    history_columns: ClassVar[tuple[str, ...]] = jn.HISTORY
    judged_column: ClassVar[str] = "loss"  # the loss of the organism that stands for a member

    def __init__(self, experiment: Experiment, replicates: list[int], states: Mapping[int, State]) -> None:
        """`states` holds those of the replicates that have already begun."""
        self.experiment, self.replicates = experiment, replicates
        scenario, columns = experiment.scenario, len(self.history_columns)
        self.standings = np.tile(jn.fresh_standing(experiment.founder.genes, columns), (len(replicates), 1))
        self.latest = self.standings[:, len(jn.STANDING) :]
        self.latest[:, jn.REPLICATE] = replicates
        for member, replicate in enumerate(replicates if states else ()):
            if replicate in states:
                self.standings[member] = states[replicate].standing
        self.journal = Journal(
            members=len(replicates),
            replicate=np.array(replicates),
            standings=self.standings.reshape(-1),
            running=np.count_nonzero(self.standings[:, jn.STATUS] == jn.RUNNING),
            epsilon=-np.inf if scenario.epsilon is None else scenario.epsilon,
            judged=self.history_columns.index(self.judged_column),
            stops_at_success=scenario.stop_at_success,
            record_every=scenario.record_every,
            history=jn.new_history_log(columns),
        )
        self.world = World()
        self._logged: dict[str, list[Floats]] = defaultdict(list)
        self._saved = self.standings.copy()

    @classmethod
    def check(cls, experiment: Experiment, workers: int) -> None:
        """Refuse, before any work, an experiment that cannot run or would not fit in memory."""
        scenario = experiment.scenario
        check_sample_memory(
            scenario, experiment.problem, starting_capacity(experiment), min(workers, scenario.replicates)
        )

    @classmethod
    def largest_size(cls, experiment: Experiment) -> int:
        """The most replicates that one batch should hold."""
        return max(1, 2**15 // starting_capacity(experiment))

    def starting_organisms(self, states: Mapping[int, State]) -> list[Edges]:
        """Each member's saved organism, or its founder."""
        founder, seed = self.experiment.founder, self.experiment.seed
        return [states[i].organism if i in states else founder.draw(seed, i) for i in self.replicates]

    def resize_benches(self, capacity: int) -> None:
        """From now on, organisms have up to so many rows."""
        check_sample_memory(self.experiment.scenario, self.experiment.problem, capacity)
        self.capacity = capacity
        self._benches: dict[World, Workbench] = {}  # the one in use comes last

    def bench_for(self, world: World) -> Workbench:
        """Make the kernels work in this world."""
        if world == next(reversed(self._benches), None):
            return self._benches[world]
        bench = self._benches.pop(world, None)
        if bench is None:
            while len(self._benches) >= _KEPT_BENCHES:
                del self._benches[next(iter(self._benches))]
            bench = Workbench(self.experiment.setting(world, self.replicates), self.capacity)
            bench.expected.bind(*WHOLE_ORGANISMS)
            plug_in_mutator(bench)
            self._fit_out(bench)
        self._benches[world] = bench
        self._take_up(bench)
        return bench

    @abstractmethod
    def _fit_out(self, bench: Workbench) -> None:
        """Bind what this kind of batch calls, in a new bench."""

    @abstractmethod
    def _take_up(self, bench: Workbench) -> None:
        """Hand a bench's evaluators to the kernels."""

    def enter(self, world: World, generation: int) -> None:
        """Make `world` the one in force from `generation`."""
        self.world, self.journal.changed_at = world, generation

    def sample(self, generation: int) -> Any:
        return SampleHandle(generation, self.world)

    def mutate(self, sample: Any) -> Any:
        return BroodHandle(sample)

    @abstractmethod
    def select(self, brood: Any, quota: int) -> bool:
        """Finish the generation for up to `quota` more members; return whether none is left.

        In generation 0 that means scoring the founders. Between calls every member's state is whole.
        """

    @abstractmethod
    def organisms(self, members: list[int]) -> list[Edges]:
        """The organism that stands for each member: a lineage's own, or a population's commonest."""

    def clones(self, member: int) -> list[tuple[Edges, int]]:
        """Every genotype of a member with its count, the commonest first."""
        return [(self.organisms([member])[0], 1)]

    def rest_of_state(self, member: int) -> Floats:
        return _NOTHING

    def logs(self) -> dict[str, Log]:
        return {"history": self.journal.history, "edits": self.journal.edits}

    def drain_logs(self) -> None:
        """Empty the kernels' buffers, keeping their rows for the next checkpoint."""
        for name, log in self.logs().items():
            if log.rows:
                self._logged[name].append(jn.drain(log))

    def stop(self, member: int) -> None:
        if self.standings[member, jn.STATUS] == jn.RUNNING:
            jn.retire(self.journal, member, jn.STOPPED)

    def progress(self) -> float:
        """How many members have finished, counting the others by their share of the budget."""
        shares = (self.latest[:, jn.GENERATION] + 1) / (self.experiment.generations + 1)
        return float(np.where(self.standings[:, jn.STATUS] == jn.RUNNING, shares, 1.0).sum())

    def checkpoint(self) -> Checkpoint:
        self.drain_logs()
        watched = [jn.STATUS, len(jn.STANDING) + jn.GENERATION]
        moved = np.flatnonzero((self.standings[:, watched] != self._saved[:, watched]).any(axis=1)).tolist()
        self._saved = self.standings.copy()
        states = {
            self.replicates[member]: State(self._saved[member], organism, self.rest_of_state(member))
            for member, organism in zip(moved, self.organisms(moved), strict=True)
        }
        logs, self._logged = self._logged, defaultdict(list)
        return Checkpoint(states, logs)


_NOTHING = np.empty(0)
