"""A batch of populations."""

import math
from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from transnet.compiled.struct import Floats
from transnet.errors import TransnetError
from transnet.evaluators.interface import MOVES, WHOLE_ORGANISMS
from transnet.evaluators.workbench import Workbench
from transnet.evolve.batch import Batch, starting_capacity
from transnet.evolve.journal import Journal, Log, State, new_edit_log, new_log
from transnet.evolve.population import kernel as pk
from transnet.evolve.population import mating, models, moran
from transnet.evolve.population.chronicle import (
    CENSUS,
    COMMONEST,
    DEME_HISTORY,
    GENEALOGY,
    POPULATION_HISTORY,
    Chronicle,
)
from transnet.evolve.population.cohorts import new_cohorts
from transnet.evolve.population.couples import new_couples
from transnet.evolve.population.differentiation import new_tally
from transnet.evolve.population.draws import new_urn
from transnet.evolve.population.edits import invaded, resampled, sizes, thawed
from transnet.evolve.population.index import new_index
from transnet.evolve.population.nursery import NEEDS_EDGES, NEEDS_SLOTS, NEEDS_WIDTH, ROOM_ENOUGH, Nursery
from transnet.evolve.population.state import (
    Population,
    bytes_per_clone,
    pool,
    saved_bytes_per_clone,
    share_wiring,
    take_out,
)
from transnet.machine import check_memory
from transnet.model.costs import Costs
from transnet.model.experiment import Experiment
from transnet.model.genotype import Edges, pack, unpack
from transnet.model.mutation import OPERATORS, Move
from transnet.scenario.exactness import is_estimated
from transnet.scenario.schedule import Change
from transnet.scenario.schema import PopulationSection

MAX_MORAN_SIZE = 10**8
MAX_MATINGS = 10**7

_MODELS = {"wright-fisher": models.wright_fisher, "moran": moran.moran, "tournament": models.tournament}
_CLONES_PER_MUTANT = 8  # the room to start with, for each mutant of a generation
_FORESEEN_MATINGS = 2**14  # beyond so many, room is made only once they prove to bring new clones
_BATCH_BYTES = 2**22  # a batch that fits the processor's cache runs faster
_INTERVENING = 3  # sets these random numbers apart from a replicate's others
_LOG_ROWS = 4096
_LARGEST_STATE = 10**9  # bytes, which is the most that SQLite keeps in one value
_FEWER_MUTANTS = "Lower population.size, or its rates of mutation and recombination: memory follows the new genotypes."


def _section(experiment: Experiment) -> PopulationSection:
    assert experiment.scenario.population
    return experiment.scenario.population


def _sections(experiment: Experiment) -> list[PopulationSection]:
    """The first, and as each change would leave it."""
    first = _section(experiment)
    changes = (change.population for change in experiment.scenario.changes if change.population)
    return [first, *(first.model_copy(update=change.model_dump(exclude_none=True)) for change in changes)]


def _changes_only_weights(experiment: Experiment) -> bool:
    used = {name for name, rate in (experiment.scenario.mutation.rates or {}).items() if rate}
    return used <= {"scale", "adjust", "nudge", "multiply"} and "mutator" not in (experiment.scenario.plugins or ())


def _starting_room(experiment: Experiment, section: PopulationSection | None = None) -> tuple[int, int]:
    """The clones of one population, and the edges of one clone."""
    section = section or _section(experiment)
    rates: dict = experiment.scenario.mutation.rates or {}
    mutants = section.organisms * section.mutation_rate
    width = min(math.ceil(_CLONES_PER_MUTANT * mutants) + 16 * section.demes, 2 * section.organisms + 1)
    can_grow = any(rates.get(each.name) for each in OPERATORS if each.new_rows or each.copies_rows)
    return width, starting_capacity(experiment) if can_grow else len(experiment.founder.edges) + 1


class PopulationBatch(Batch):
    history_columns: ClassVar[tuple[str, ...]] = POPULATION_HISTORY
    judged_column = "commonest_loss"  # the mean carries a load of fresh mutants, which no adaptation removes

    def __init__(self, experiment: Experiment, replicates: list[int], states: Mapping[int, State]) -> None:
        super().__init__(experiment, replicates, states)
        section, selection = _section(experiment), experiment.scenario.selection
        scenario, plugins = experiment.brief, experiment.scenario.plugins or {}
        self._nursery = Nursery(
            move=Move(),
            is_sampled=bool(experiment.samples),
            estimates=is_estimated(scenario, experiment.problem),
            may_be_negative="fitness" in plugins,
            costs=Costs(of_edge=selection.edge_cost, of_layer=selection.depth_cost),
            can_recur=bool(
                (scenario.mutation.rates or {}).get("delete") or scenario.network.feedback or "mutator" in plugins
            ),
            **dict.fromkeys(("total_share", "least_score", "rejections"), section.demes),
        )
        self._chronicle = Chronicle(
            journal=self.journal,
            budget=experiment.generations,
            genealogy=new_log(len(GENEALOGY), _LOG_ROWS),
            commonest=new_log(len(COMMONEST), _LOG_ROWS),
            mutations=Journal(replicate=self.journal.replicate),
        )
        self._populations = pk.Populations(nursery=self._nursery, chronicle=self._chronicle)
        self._follow(self.schedule.population_at(self.generation, section))
        populations = [
            Population.from_floats(states[replicate].rest) if replicate in states else self.found(replicate)
            for replicate in replicates
        ]
        shown = [states[replicate].organism if replicate in states else np.empty((0, 3)) for replicate in replicates]
        width, capacity = _starting_room(experiment)
        matings = min(int(section.organisms * section.recombination), _FORESEEN_MATINGS)
        width = max(width + 2 * matings, *(population.width for population in populations))
        slots = sum(max(width + width // 2 + 4 * matings, len(population.table)) for population in populations)
        capacity = max(capacity, *(population.most_edges for population in populations))
        self._house(populations, shown, slots, width, capacity)

    @classmethod
    def check(cls, experiment: Experiment, workers: int) -> None:
        super().check(experiment, workers)
        for section in _sections(experiment):
            cls._check_section(experiment, section, min(workers, experiment.scenario.replicates))

    @staticmethod
    def _check_section(experiment: Experiment, section: PopulationSection, copies: int) -> None:
        if section.model == "moran":
            if section.organisms > MAX_MORAN_SIZE:
                raise TransnetError(
                    f"A Moran generation is {section.organisms:,} births, one after another; the limit is "
                    f'{MAX_MORAN_SIZE:,}. Use model = "wright-fisher", whose cost follows the mutants, not the size.'
                )
            check_memory(8.0 * copies * section.organisms, "A Moran population of this size", "Use fewer workers.")
        elif (matings := section.organisms * section.recombination) > MAX_MATINGS:
            raise TransnetError(
                f"A generation would have {matings:,.0f} births with two parents, which are made one by one; the "
                f"limit is {MAX_MATINGS:,}. Lower population.size or population.recombination."
            )
        width, capacity = _starting_room(experiment, section)
        mutants = section.organisms * section.mutation_rate
        what = f"A population with {mutants:,.0f} mutants a generation"
        saved = width * saved_bytes_per_clone(max(len(experiment.founder.edges), experiment.problem.true_edges))
        if saved > _LARGEST_STATE:
            raise TransnetError(f"{what} needs {saved / 1e9:,.1f} GB to save, and the limit is 1 GB. {_FEWER_MUTANTS}")
        # Each replicate's last population is kept, and fills about half of the room that it started with.
        needed = copies * (width * bytes_per_clone(capacity) + saved) + experiment.scenario.replicates * saved / 2
        check_memory(needed, f"{what}, in every replicate,", f"{_FEWER_MUTANTS} Or use fewer replicates.")

    @classmethod
    def largest_size(cls, experiment: Experiment) -> int:
        width, capacity = _starting_room(experiment)
        width += int(_section(experiment).organisms * _section(experiment).recombination)
        return min(max(1, _BATCH_BYTES // (width * bytes_per_clone(capacity))), 256)

    def found(self, replicate: int) -> Population:
        """The population of generation 0."""
        experiment, section = self.experiment, _section(self.experiment)
        founder = experiment.founder
        if not founder.frozen:
            return Population.founded([founder.draw(experiment.seed, replicate)], [section.size], section.demes)
        population = thawed(founder.thaw(replicate), section.demes)
        # Only Wright-Fisher parents may number more or fewer than their offspring.
        if population.alive > 1 and (section.model == "wright-fisher" or (sizes(population) == section.size).all()):
            return population
        return resampled(population, section.size, self._generator(replicate, 0))

    def _generator(self, replicate: int, generation: int) -> np.random.Generator:
        key = replicate, _INTERVENING, generation
        return np.random.default_rng(np.random.SeedSequence(self.experiment.seed, spawn_key=key))

    def _follow(self, section: PopulationSection) -> None:
        """Give the kernels this size and these rates."""
        nursery, is_moran = self._nursery, section.model == "moran"
        nursery.size = self._chronicle.size = section.size
        nursery.strength = section.strength or 0.0
        nursery.mutation_hazard = -math.log1p(-section.mutation_rate) if section.mutation_rate < 1 else math.inf
        nursery.recombination, nursery.migration = section.recombination, section.migration
        self._chronicle.has_sex = section.recombination > 0
        nursery.organisms = np.zeros(section.organisms if is_moran else 0, np.int64)
        is_simple = section.demes == 1 and not section.recombination
        nursery.reproduce = (moran.clonal_moran if is_moran and is_simple else _MODELS[section.model]).address
        if section.recombination:
            nursery.bear_recombinants = mating.bear_recombinants.address

    def intervene(self, changes: list[Change], generation: int, members: list[int]) -> None:
        clones, everyone = self._nursery.clones, list(range(len(self.replicates)))
        populations = [take_out(clones, member) for member in everyone]
        for member in members:
            rng = self._generator(self.replicates[member], generation)
            for section in (change.section for change in changes):
                if section.population and section.population.size:
                    populations[member] = resampled(populations[member], section.population.size, rng)
                if section.introduce:
                    organism, count = self.newcomer(section.introduce, member), section.introduce.count
                    populations[member] = invaded(populations[member], organism, count, generation, rng)
        self._follow(self.schedule.population_at(generation, _section(self.experiment)))
        self._populations.disturbed_at = generation
        self.drain_logs()
        self._house(
            populations,
            self.organisms(everyone),
            max(len(clones.count), sum(len(population.table) for population in populations)),
            max(clones.width, *(population.width for population in populations)),
            max(self.capacity, *(population.most_edges for population in populations)),
        )

    def live(self, bench: Workbench, until: int, quota: int) -> bool:
        reason = pk.advance(self._populations, until, quota)
        bench.check()
        while reason == pk.LOGS_FULL:  # a member is half recorded, so it cannot be left
            self.drain_logs()
            reason = pk.advance(self._populations, until, 0)
        if reason == pk.OUT_OF_ROOM:
            self._grow()
        return reason == pk.DONE

    def organisms(self, members: list[int]) -> list[Edges]:
        return unpack(self._chronicle.shown, members)

    def clones(self, member: int) -> list[tuple[Edges, int]]:
        return take_out(self._nursery.clones, member).clones()

    def demes(self, member: int) -> list[list[tuple[Edges, int]]]:
        population = take_out(self._nursery.clones, member)
        return [population.clones(deme) for deme in range(self._nursery.clones.demes)]

    def rest_of_state(self, member: int) -> Floats:
        state = take_out(self._nursery.clones, member).to_floats()
        if state.nbytes > _LARGEST_STATE:  # how many clones recombination makes cannot be known beforehand
            raise TransnetError(
                f"A population has grown to need {state.nbytes / 1e9:,.1f} GB to save, and the limit is 1 GB. "
                f"{_FEWER_MUTANTS}"
            )
        return state

    def logs(self) -> dict[str, Log]:
        chronicle = self._chronicle
        return super().logs() | {
            "genealogy": chronicle.genealogy,
            "clone-edits": chronicle.mutations.edits,
            "census": chronicle.census,
            "commonest": chronicle.commonest,
        }

    def _house(self, populations: list[Population], shown: list[Edges], slots: int, width: int, capacity: int) -> None:
        what = f"Keeping {slots:,} clones of up to {capacity:,} edges"
        check_memory(float(slots) * bytes_per_clone(capacity), what, _FEWER_MUTANTS)
        nursery, chronicle, demes = self._nursery, self._chronicle, _section(self.experiment).demes
        nursery.clones = chronicle.clones = pool(populations, slots, width, capacity, demes)
        if _changes_only_weights(self.experiment):
            share_wiring(nursery.clones)
        nursery.urn, nursery.order, nursery.shortage = new_urn(width), np.zeros(width, np.int64), ROOM_ENOUGH
        nursery.index, nursery.lottery, nursery.couples = new_index(width), new_urn(width), new_couples(capacity)
        nursery.parents, nursery.children = new_cohorts(demes, width), new_cohorts(demes, width)
        chronicle.shown, chronicle.scratch = pack(shown, capacity), np.zeros(slots, np.int64)
        chronicle.climbers = np.zeros(width, np.int64)
        chronicle.tally = new_tally(width * capacity if demes > 1 and chronicle.has_sex else 0)
        chronicle.census = new_log(len(CENSUS), _LOG_ROWS + width)
        self.journal.edits, chronicle.mutations.edits = new_edit_log(capacity), new_edit_log(capacity)
        self.resize_benches(capacity)

    def _grow(self) -> None:
        clones, shortage, members = self._nursery.clones, self._nursery.shortage, list(range(len(self.replicates)))
        self.drain_logs()
        self._house(
            [take_out(clones, member) for member in members],
            self.organisms(members),
            len(clones.count) * (2 if shortage == NEEDS_SLOTS else 1),
            clones.width * (2 if shortage == NEEDS_WIDTH else 1),
            clones.genotypes.capacity * (2 if shortage == NEEDS_EDGES else 1),
        )

    def _fit_out(self, bench: Workbench) -> None:
        bench.seen.bind(*WHOLE_ORGANISMS)
        if bench.expected.moves_are_cheap and not bench.mutator.breed:
            bench.expected.bind(*MOVES)
        bench.mutator.wanted = 1
        bench.expect_relatives()

    def _take_up(self, bench: Workbench) -> None:
        nursery = self._nursery
        nursery.mutator, nursery.stream, nursery.expected, nursery.seen = (
            bench.mutator,
            bench.stream,
            bench.expected,
            bench.seen,
        )
        self._chronicle.shape = bench.mutator.trial


class DemesBatch(PopulationBatch):
    history_columns = DEME_HISTORY
