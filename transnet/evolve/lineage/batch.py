"""A batch of lineages."""

import math
from collections.abc import Mapping

import numpy as np

from transnet.errors import TransnetError
from transnet.evaluators.interface import MOVES, WHOLE_ORGANISMS
from transnet.evaluators.workbench import Workbench
from transnet.evolve.batch import Batch, starting_capacity
from transnet.evolve.journal import State, new_edit_log
from transnet.evolve.lineage import kernel as lk
from transnet.evolve.lineage import selection as rules
from transnet.evolve.plugins import plug_in_selection
from transnet.model.experiment import Experiment
from transnet.model.genotype import Edges, pack, unpack
from transnet.model.mutation import Move
from transnet.scenario.exactness import can_be_solved
from transnet.scenario.schedule import Change

MAX_SCANNED = 10_000_000
MAX_PLUGGED = 1_000_000


class LineageBatch(Batch):
    def __init__(self, experiment: Experiment, replicates: list[int], states: Mapping[int, State]) -> None:
        super().__init__(experiment, replicates, states)
        scenario = experiment.scenario
        tolerance, listed = scenario.selection.tolerance or 0.0, scenario.mutation.offspring if scenario.plugins else 0
        self._selection = rules.Selection(
            move=Move(),
            chosen=Move(),
            is_optimizing=scenario.selection.rule == "optimizing",
            tolerance=tolerance,
            neutral_limit=math.nextafter(tolerance, 0.0),
            scan_effort=rules.SCAN_EFFORT,
            **dict.fromkeys(("litter_changes", "losses", "numbers", "positions"), listed),
        )
        self._lineages = lk.Lineages(
            journal=self.journal, selection=self._selection, offspring=scenario.mutation.offspring
        )
        self._house(self.starting_organisms(states), starting_capacity(experiment))

    @classmethod
    def check(cls, experiment: Experiment, workers: int) -> None:
        super().check(experiment, workers)
        scenario = experiment.scenario
        limit = MAX_PLUGGED if scenario.plugins else MAX_SCANNED
        if not can_be_solved(scenario) and (scenario.mutation.offspring or 0) > limit:
            raise TransnetError(
                f"Here every offspring is scored, so mutation.offspring may be at most {limit:,}. Only linear genes "
                "and targets, with no basal levels, time, plug-ins or `recruit`, can have a brood of any size."
            )

    def intervene(self, changes: list[Change], generation: int, members: list[int]) -> None:
        organisms, section = self.organisms(list(range(len(self.replicates)))), changes[-1].section.introduce
        assert section
        self.drain_logs()
        for member in members:
            removed, organisms[member] = organisms[member] * [1, 1, math.nan], self.newcomer(section, member)
            edits = np.concatenate([removed, organisms[member]])
            when = np.tile([self.replicates[member], generation], (len(edits), 1))
            self._logged["edits"].append(np.column_stack([when, edits]))
        self._house(organisms, self.capacity)

    def live(self, bench: Workbench, until: int, quota: int) -> bool:
        reason = lk.advance(self._lineages, until, quota)
        bench.check()
        if reason == lk.LOGS_FULL:
            self.drain_logs()
        elif reason == lk.ORGANISM_FULL:
            self.drain_logs()
            self._house(self.organisms(list(range(len(self.replicates)))), 2 * self.capacity)
        elif reason == lk.SOLVER_FULL:
            bench.widen_solver()
        return reason == lk.DONE

    def organisms(self, members: list[int]) -> list[Edges]:
        return unpack(self._lineages.organisms, members)

    def _house(self, organisms: list[Edges], capacity: int) -> None:
        self._lineages.organisms = pack(organisms, capacity)
        self.resize_benches(self._lineages.organisms.capacity)
        self.journal.edits = new_edit_log(self.capacity)

    def _fit_out(self, bench: Workbench) -> None:
        scenario, seen, selection = self.experiment.brief, bench.seen, self._selection
        seen.costs.of_edge, seen.costs.of_layer = scenario.selection.edge_cost, scenario.selection.depth_cost
        seen.horizon = math.inf if "selection" in (scenario.plugins or ()) else 2.0 * selection.tolerance
        seen.bind(*(WHOLE_ORGANISMS if bench.mutator.breed else MOVES))
        if can_be_solved(scenario):
            seen.bind("moves_to_solve", "solve_near_best" if selection.is_optimizing else "solve_first")
        bench.mutator.wanted = int(min(scenario.mutation.offspring or 0, MAX_PLUGGED))

    def _take_up(self, bench: Workbench) -> None:
        self._selection.evaluator, self._lineages.expected = bench.seen, bench.expected
        plug_in_selection(self._selection, bench)
