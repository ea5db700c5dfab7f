"""The general path: lineages with plug-ins. It builds every offspring and scores it on the sample."""

import functools
import numbers
from collections.abc import Mapping

import numpy as np

from transnet.compiled.struct import Floats
from transnet.errors import TransnetError
from transnet.evaluate.scorer import Scorer
from transnet.evolve import journal as jn
from transnet.evolve.batch import Batch, BroodHandle
from transnet.evolve.breeding import Mutant, built_in_brood, plugged_brood
from transnet.evolve.workbench import check_memory
from transnet.model.experiment import Experiment
from transnet.model.genotype import Edges, pack
from transnet.model.mutation import FOUNDER
from transnet.model.topology import Topology, new_topology, trace
from transnet.scenario.schedule import World

MAX_OFFSPRING = 1_000_000
_SAMPLING, _MUTATION, _SELECTION = range(3)


class GeneralBatch(Batch):
    def __init__(self, experiment: Experiment, replicates: list[int], states: Mapping[int, jn.State]) -> None:
        super().__init__(experiment, replicates, states)
        self._organisms = self.starting_organisms(states)
        self._plugins = experiment.scenario.plugins or {}
        outputs = experiment.problem.outputs
        self._scorers = [Scorer(self._plugins, each, outputs, experiment.seed) for each in experiment.environments]
        self._member = 0
        self.journal.edits = jn.new_edit_log(0)

    @classmethod
    def check(cls, experiment: Experiment, workers: int) -> None:
        offspring, problem = experiment.scenario.mutation.offspring or 0, experiment.problem
        if offspring > MAX_OFFSPRING:
            raise TransnetError(
                f"Plug-ins build every offspring, so mutation.offspring may be at most {MAX_OFFSPRING:,}."
            )
        cells = (3 * experiment.samples + offspring * problem.outputs) * problem.factors
        check_memory(8.0 * cells * workers, "A run with plug-ins", "Use fewer samples, offspring or factors.")

    def organisms(self, members: list[int]) -> list[Edges]:
        return [self._organisms[member] for member in members]

    def select(self, brood: BroodHandle, quota: int) -> bool:
        generation, world = brood.sample
        for member in range(self._member, len(self.replicates)):
            if jn.is_due(self.journal, member, generation):
                if quota == 0:
                    self._member = member
                    return False
                quota -= 1
                self._advance(member, generation, world)
        self._member = 0
        return True

    def _rng(self, member: int, generation: int, purpose: int) -> np.random.Generator:
        key = (self.replicates[member], 2, generation, purpose)
        return np.random.default_rng(np.random.SeedSequence(self.experiment.seed, spawn_key=key))

    def _advance(self, member: int, generation: int, world: World) -> None:
        experiment, parent, scorer = self.experiment, self._organisms[member], self._scorers[world.environment]
        (target,) = experiment.target_edges(world.target, [self.replicates[member]])
        mutation, survivor = (
            (FOUNDER, parent) if generation == 0 else self._survivor(member, generation, scorer, target)
        )
        if survivor is None:
            jn.note_extinction(self.journal, member, generation, scorer.losses([parent], target)[0])
            return
        standing = self.standings[member]
        standing[jn.NEXT_GENE] = max(standing[jn.NEXT_GENE], survivor[:, 0].max(initial=0) + 1)
        self._organisms[member], shape = survivor, self._shape(survivor)
        if not jn.has_room(self.journal.edits, len(parent) + len(survivor)) or not jn.has_room(self.journal.history, 1):
            self.drain_logs()
            self.journal.edits = jn.new_edit_log(len(parent) + len(survivor))
        jn.note_edits(self.journal, member, generation, pack([parent if generation else parent[:0]]), 0, shape.genotype)
        jn.note_generation(self.journal, member, generation, scorer.losses([survivor], target)[0], mutation, shape)

    def _shape(self, organism: Edges) -> Topology:
        shape = new_topology(self.experiment.problem.outputs, len(organism), self.experiment.limits[1])
        trace(shape, pack([organism]), 0)
        return shape

    def _survivor(self, member: int, generation: int, scorer: Scorer, target: Edges) -> Mutant:
        experiment, selection, parent = self.experiment, self.experiment.scenario.selection, self._organisms[member]
        new_gene = int(self.standings[member, jn.NEXT_GENE])
        if "mutator" in self._plugins:
            brood = plugged_brood(experiment, parent, new_gene, self._rng(member, generation, _MUTATION))
        else:
            brood = built_in_brood(experiment, parent, new_gene, self.replicates[member], generation)
        viable = [(kind, edges) for kind, edges in brood if edges is not None]
        organisms = [parent, *(edges for _, edges in viable)]
        sample = functools.partial(scorer.draw, self._rng(member, generation, _SAMPLING), experiment.samples)
        seen = scorer.losses(organisms, target, sample if experiment.samples else None)
        seen += selection.edge_cost * np.array([len(edges) for edges in organisms])
        if selection.depth_cost:
            seen += selection.depth_cost * np.array([self._shape(edges).longest_path for edges in organisms])
        rule = self._plugins.get("selection", self._built_in_rule)
        chosen = rule(seen[1:], float(seen[0]), self._rng(member, generation, _SELECTION)) if viable else None
        if chosen is None:
            return FOUNDER, None
        if isinstance(chosen, bool) or not isinstance(chosen, numbers.Integral) or not 0 <= int(chosen) < len(viable):
            raise TransnetError(
                f"The selection plug-in returned {chosen!r}. It should return the survivor's index, "
                f"from 0 to {len(viable) - 1}, or None for extinction."
            )
        return viable[int(chosen)]

    def _built_in_rule(self, losses: Floats, parent_loss: float, rng: np.random.Generator) -> int | None:
        selection, change = self.experiment.scenario.selection, losses - parent_loss
        tolerance = selection.tolerance or 0.0
        if selection.rule == "optimizing":
            pool = (change <= change.min() + tolerance) & (change.min() <= tolerance)
        else:
            pool = change <= -tolerance if change.min() <= -tolerance else change < tolerance
        return int(rng.choice(np.flatnonzero(pool))) if pool.any() else None
