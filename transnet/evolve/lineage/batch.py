"""A batch of lineages on the compiled path."""

from collections.abc import Mapping

from transnet.evaluate.linear.spectrum import BYTES_PER_MOVE, new_spectrum
from transnet.evolve.batch import Batch, BroodHandle
from transnet.evolve.journal import State, new_edit_log
from transnet.evolve.lineage import kernel as lk
from transnet.evolve.lineage.selection import Selection, new_selection
from transnet.evolve.workbench import check_memory, new_workbench, starting_capacity
from transnet.model.experiment import Experiment
from transnet.model.genotype import Edges, Genotypes, pack, unpack
from transnet.scenario.schedule import World

_RULES = {"beneficial-neutral": lk.advance_beneficial_neutral, "optimizing": lk.advance_optimizing}


class LineageBatch(Batch):
    def __init__(self, experiment: Experiment, replicates: list[int], states: Mapping[int, State]) -> None:
        super().__init__(experiment, replicates, states)
        self._advance = _RULES[str(experiment.scenario.selection.rule)]
        self._lineages = lk.Lineages(journal=self.journal)
        self._targets: dict[int, Genotypes] = {}
        self._selections: dict[int, Selection] = {}  # for each environment
        self._fitted_to: World | None = None
        self._lineages.organisms = pack(self.starting_organisms(states), starting_capacity(experiment))
        self.journal.edits = new_edit_log(self._lineages.organisms.capacity)

    def select(self, brood: BroodHandle, quota: int) -> bool:
        generation, world = brood.sample
        if world is not self._fitted_to:
            self._fit_to(world)
        reason = self._advance(self._lineages, generation, quota)
        if reason == lk.LOGS_FULL:
            self.drain_logs()
        elif reason == lk.ORGANISM_FULL:
            self._grow_organisms()
        elif reason == lk.SPECTRUM_FULL:
            moves = 2 * self._lineages.selection.spectrum.moves
            check_memory(moves * BYTES_PER_MOVE, "Selecting from this brood", "Use fewer offspring or more samples.")
            self._lineages.selection.spectrum = new_spectrum(moves)
        return reason == lk.DONE

    def organisms(self, members: list[int]) -> list[Edges]:
        return unpack(self._lineages.organisms, members)

    def _fit_to(self, world: World) -> None:
        experiment, lineages = self.experiment, self._lineages
        if world.target not in self._targets:
            self._targets[world.target] = pack(experiment.target_edges(world.target, self.replicates))
        if world.environment not in self._selections:
            offspring, tolerance = (
                experiment.scenario.mutation.offspring,
                experiment.scenario.selection.tolerance,
            )
            assert offspring and tolerance
            workbench = new_workbench(experiment, world, lineages.organisms.capacity)
            self._selections[world.environment] = new_selection(workbench, offspring, tolerance)
        lineages.targets, lineages.selection = (
            self._targets[world.target],
            self._selections[world.environment],
        )
        self._fitted_to = world

    def _grow_organisms(self) -> None:
        capacity = 2 * self._lineages.organisms.capacity
        self._lineages.organisms = pack(self.organisms(list(range(len(self.replicates)))), capacity)
        self.drain_logs()
        self.journal.edits = new_edit_log(capacity)
        self._selections, self._fitted_to = {}, None
