"""A batch of populations, and the loop of their generations."""

import math
import weakref
from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from transnet.compiled.calls import entry_point, link
from transnet.compiled.inner import QUAD
from transnet.compiled.jit import kernel
from transnet.compiled.random import INTERVENTIONS, restart, uniform
from transnet.compiled.struct import Floats, Struct
from transnet.errors import TransnetError
from transnet.evaluators.interface import MOVES, WHOLE_ORGANISMS, renew
from transnet.evaluators.switches import Switches, new_switches
from transnet.evaluators.workbench import Workbench
from transnet.evolve.batch import Batch, starting_capacity
from transnet.evolve.journal import (
    NEXT_GENE,
    Journal,
    Log,
    State,
    is_due,
    latest_row,
    new_edit_log,
    new_log,
    next_generation,
    note_extinction,
    standing_of,
)
from transnet.evolve.population.breeding import (
    ALIVE,
    NEEDS_EDGES,
    NEEDS_SLOTS,
    NEEDS_WIDTH,
    ROOM_ENOUGH,
    UNFINISHED,
    Breeding,
    abandon,
    bear_child,
    bear_recombinants,
    choose_standard,
    estimate_losses,
    examine,
    find_best,
    new_couples,
    reproduce,
    score_on_sample,
    settle,
)
from transnet.evolve.population.chronicle import (
    CENSUS,
    COMMONEST,
    DEME_HISTORY,
    FIXATIONS,
    GENEALOGY,
    POPULATION_HISTORY,
    TALLY_BYTES,
    Chronicle,
    new_tally,
    record,
    summarise,
)
from transnet.evolve.population.clones import living_of, new_cohorts, new_index, sort_vacancies
from transnet.evolve.population.draws import new_urn
from transnet.evolve.population.models import reproduction_of
from transnet.evolve.population.state import (
    Population,
    bytes_per_clone,
    invaded,
    pool,
    resampled,
    saved_bytes_per_clone,
    share_wiring,
    sizes,
    take_out,
    thawed,
)
from transnet.machine import check_memory
from transnet.model.experiment import Experiment
from transnet.model.genotype import Edges, pack, unpack
from transnet.model.mutants import Costs, can_grow, can_recur, keeps_wiring, mutate_in_place
from transnet.model.mutation import NONE, Move
from transnet.scenario.features import Genes
from transnet.scenario.schedule import Change
from transnet.scenario.schema import PopulationSection, Scenario

# Why a kernel returned.
DONE, QUOTA_USED, LOGS_FULL, OUT_OF_ROOM = range(4)
# Where the member in hand is in its generation.
_WAITING, _BREEDING, _UNRECORDED = range(3)


class Populations(Struct):
    breeding: Breeding
    chronicle: Chronicle
    member: int
    stage: int
    disturbed_at: int  # the latest generation before which the populations were changed from outside


@kernel
def _begin(populations: Populations, generation: int) -> None:
    """Score the member's clones in this generation's world."""
    breeding, journal, member = populations.breeding, populations.chronicle.journal, populations.member
    clones = breeding.clones
    is_new_world = generation == 0 or generation == journal.changed_at or generation == populations.disturbed_at
    breeding.member, breeding.generation, breeding.listed = member, generation, clones.alive[member]
    breeding.mutator.next_gene = int(standing_of(journal, member)[NEXT_GENE])
    breeding.prepared, breeding.index.mask, breeding.births = NONE, 0, 0
    breeding.is_rescored = generation == 1 or is_new_world or breeding.is_sampled
    if breeding.recombination > 0.0:
        latest_row(journal, member)[FIXATIONS] = math.nan  # they cannot be read off the tree of first parents
        sort_vacancies(clones)
    restart(breeding.stream, journal.replicate[member], generation)
    if breeding.survivors:
        breeding.luck = uniform(breeding.stream)
    renew(breeding.expected, member)
    if breeding.is_sampled:
        renew(breeding.seen, member)
    for position in range(breeding.listed if is_new_world else 0):
        slot = living_of(clones, member)[position]
        examine(breeding, slot)
        if clones.born[slot] == generation:
            clones.birth_loss[slot] = clones.loss[slot]
    if generation and (is_new_world or not breeding.estimates):
        score_on_sample(breeding, 0)


@entry_point
def advance(populations: Populations, until: int, quota: int) -> int:
    """Bring each member in turn to generation `until`, living at most `quota` generations in all."""
    breeding, journal = populations.breeding, populations.chronicle.journal
    while populations.member < journal.members:
        member = populations.member
        generation = next_generation(journal, member)
        if not is_due(journal, member, until):
            populations.member += 1
            continue
        if populations.stage == _WAITING:
            if quota == 0:
                return QUOTA_USED
            quota -= 1
            _begin(populations, generation)
            populations.stage = _BREEDING
        if populations.stage == _BREEDING:
            fate = reproduce(breeding) if generation else ALIVE
            if fate == UNFINISHED:
                return QUOTA_USED
            populations.stage = _WAITING
            if breeding.shortage:
                abandon(breeding)
                return OUT_OF_ROOM
            if fate != ALIVE:
                abandon(breeding)
            elif generation:
                settle(breeding)
            if breeding.estimates:
                estimate_losses(breeding)
            elif fate == ALIVE:
                choose_standard(breeding)
            if fate != ALIVE:
                note_extinction(journal, member, generation, summarise(populations.chronicle, member))
                continue
            standing_of(journal, member)[NEXT_GENE], populations.stage = breeding.mutator.next_gene, _UNRECORDED
        if not record(populations.chronicle, member, generation):
            return LOGS_FULL
        populations.stage = _WAITING
    populations.member = 0
    return DONE


MAX_MORAN_SIZE = 10**8
MAX_MATINGS = 10**7

_CLONES_PER_MUTANT = 8  # the room to start with, for each mutant of a generation
_FORESEEN_MATINGS = 2**14  # beyond so many, room is made only once they prove to bring new clones
_BATCH_BYTES = 2**22  # a batch that fits the processor's cache runs faster
_LOG_ROWS = 4096
_SCRATCH_BYTES = 8 * 42  # for each clone that a population may list: in the urns, the index, the cohorts and the census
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


def _bears_whole(scenario: Scenario) -> bool:
    """Whether a child is scored only once it is finished. Otherwise a recombinant and its mutant are two clones."""
    section = scenario.population
    assert section
    is_plain = section.mutations is None and section.linkage != "gene" and not section.is_truncated
    return not is_plain or Genes.of(scenario).fixed is not None or bool(getattr(scenario, "development", None))


def _starting_room(experiment: Experiment, section: PopulationSection | None = None) -> tuple[int, int]:
    """The clones of one population, and the edges of one clone."""
    section = section or _section(experiment)
    mutants = section.organisms * section.mutant_share
    width = min(math.ceil(_CLONES_PER_MUTANT * mutants) + 16 * section.demes, 2 * section.organisms + 1)
    if not can_grow(experiment.scenario):
        return width, len(experiment.founder.edges) + 1
    genes, capacity = Genes.of(experiment.scenario), starting_capacity(experiment)
    if genes.fixed is None:
        return width, capacity
    fullest = (experiment.problem.outputs + genes.fixed) * ((experiment.scenario.network.max_fan_in or 0) + genes.basal)
    return width, min(fullest + 1, 2 * capacity)


def _first_pool(section: PopulationSection, width: int, listed: int = 0) -> tuple[int, int]:
    """The slots and the width of one population, with room for its matings, and for the clones that it has `listed`."""
    matings = min(int(section.organisms * section.recombination), _FORESEEN_MATINGS)
    if matings and section.linkage == "gene":  # a birth is then at most one clone, and few ancestors are kept
        width = max(min(width + matings, 2 * section.organisms + 1), width, listed)
        return 3 * width, width
    width = max(width + 2 * matings, listed)
    return width + width // 2 + 4 * matings, width


def _tallied_rows(section: PopulationSection, width: int, capacity: int) -> int:
    return width * capacity if section.demes > 1 and section.recombination else 0


def _lined_up(section: PopulationSection) -> int:
    return section.organisms if section.model == "moran" else 0


def _bytes_held(section: PopulationSection, members: int, slots: int, width: int, capacity: int) -> int:
    """What `_house` allocates."""
    lists = 8 * members * width * (3 if section.demes > 1 else 1)
    scratch = width * _SCRATCH_BYTES + TALLY_BYTES * _tallied_rows(section, width, capacity) + 8 * _lined_up(section)
    return slots * bytes_per_clone(capacity) + lists + scratch


class PopulationBatch(Batch):
    history_columns: ClassVar[tuple[str, ...]] = POPULATION_HISTORY

    @classmethod
    def judged_column(cls, scenario: Scenario) -> str:
        """The mean carries a load of fresh mutants, which no adaptation removes."""
        return "best_loss" if scenario.population and scenario.population.is_truncated else "commonest_loss"

    def __init__(self, experiment: Experiment, replicates: list[int], states: Mapping[int, State]) -> None:
        super().__init__(experiment, replicates, states)
        section, scenario, plugins = _section(experiment), experiment.brief, experiment.scenario.plugins or {}
        self._breeding = Breeding(
            move=Move(),
            is_sampled=bool(experiment.samples),
            estimates=experiment.is_estimated,
            may_be_negative="fitness" in plugins,
            costs=Costs.of(scenario),
            can_recur=can_recur(scenario),
            counts_edges=section.model == "pareto",
            is_linked=section.linkage == "gene",
            **dict.fromkeys(("total_share", "least_score", "rejections"), section.demes),
        )
        if _bears_whole(scenario):
            link(self._breeding, bear_child)
        if section.is_truncated:
            link(self._breeding, find_best)
        self._chronicle = Chronicle(
            is_lean=_bears_whole(scenario),
            shows_best=section.is_truncated,
            journal=self.journal,
            budget=experiment.generations,
            genealogy=new_log(len(GENEALOGY), _LOG_ROWS),
            commonest=new_log(len(COMMONEST), _LOG_ROWS),
            mutations=Journal(replicate=self.journal.replicate),
        )
        self._switches: weakref.WeakKeyDictionary[Workbench, Switches] = weakref.WeakKeyDictionary()
        self._populations = Populations(breeding=self._breeding, chronicle=self._chronicle)
        self._follow(self.schedule.population_at(self.generation, section))
        populations = [
            Population.from_floats(states[replicate].rest) if replicate in states else self.found(replicate)
            for replicate in replicates
        ]
        shown = [states[replicate].organism if replicate in states else np.empty((0, 3)) for replicate in replicates]
        width, capacity = _starting_room(experiment)
        each, width = _first_pool(section, width, max(population.width for population in populations))
        slots = sum(max(each, len(population.table)) for population in populations)
        capacity = max(capacity, *(population.most_edges + 1 for population in populations))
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
        elif (matings := section.organisms * section.recombination) > MAX_MATINGS:
            raise TransnetError(
                f"A generation would have {matings:,.0f} births with two parents, which are made one by one; the "
                f"limit is {MAX_MATINGS:,}. Lower population.size or population.recombination."
            )
        width, capacity = _starting_room(experiment, section)
        mutants = section.organisms * section.mutant_share
        what = f"A population with {mutants:,.0f} mutants a generation"
        saved = width * saved_bytes_per_clone(max(len(experiment.founder.edges), experiment.problem.true_edges))
        if saved > _LARGEST_STATE:
            raise TransnetError(f"{what} needs {saved / 1e9:,.1f} GB to save, and the limit is 1 GB. {_FEWER_MUTANTS}")
        # Each replicate's last population is kept, and fills about half of the room that it started with.
        held = _bytes_held(section, 1, *_first_pool(section, width), capacity)
        needed = copies * (held + saved) + experiment.scenario.replicates * saved / 2
        check_memory(needed, f"{what}, in every replicate,", f"{_FEWER_MUTANTS} Or use fewer replicates or workers.")

    @classmethod
    def largest_size(cls, experiment: Experiment) -> int:
        width, capacity = _starting_room(experiment)
        width += int(_section(experiment).organisms * _section(experiment).recombination)
        return min(max(1, _BATCH_BYTES // (width * (bytes_per_clone(capacity) + _SCRATCH_BYTES))), 256)

    def found(self, replicate: int) -> Population:
        """The population of generation 0."""
        experiment, section = self.experiment, _section(self.experiment)
        founder = experiment.founder
        if not founder.frozen:
            return Population.founded([founder.draw(experiment.seed, replicate)], [section.size], section.demes)
        population = thawed(founder.thaw(replicate), section.demes)
        is_any_size = section.model == "wright-fisher" or section.is_truncated  # these may have empty places
        if population.alive > 1 and (is_any_size or (sizes(population) == section.size).all()):
            return population
        return resampled(population, section.size, self._generator(replicate, 0))

    def _generator(self, replicate: int, generation: int) -> np.random.Generator:
        key = replicate, INTERVENTIONS, generation
        return np.random.default_rng(np.random.SeedSequence(self.experiment.seed, spawn_key=key))

    def _follow(self, section: PopulationSection) -> None:
        """Give the kernels this size and these rates."""
        breeding, self._section = self._breeding, section
        breeding.size = self._chronicle.size = section.size
        breeding.strength = section.strength or 0.0
        breeding.mutant_share = breeding.one_mutation = share = section.mutant_share
        if section.mutations is None:
            breeding.mutation_hazard = -math.log1p(-share) if share < 1 else math.inf
        else:
            breeding.mutation_hazard = section.mutations
            breeding.one_mutation = section.mutations * math.exp(-section.mutations)
        breeding.survivors = max(1, round(section.survivors * section.size)) if section.survivors else 0
        breeding.cost_chance = section.cost_chance or 0.0
        breeding.recombination, breeding.migration = section.recombination, section.migration
        self._chronicle.has_sex = section.recombination > 0
        breeding.reproduce = reproduction_of(section).address
        if section.recombination and not breeding.bear_child:
            link(breeding, bear_recombinants)

    def intervene(self, changes: list[Change], generation: int, members: list[int]) -> None:
        clones, everyone = self._breeding.clones, list(range(len(self.replicates)))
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
        reason = advance(self._populations, until, quota)
        bench.check()
        while reason == LOGS_FULL:  # a member is half recorded, so it cannot be left
            self.drain_logs()
            reason = advance(self._populations, until, 0)
        if reason == OUT_OF_ROOM:
            self._grow()
        return reason == DONE

    def organisms(self, members: list[int]) -> list[Edges]:
        return unpack(self._chronicle.shown, members)

    def clones(self, member: int) -> list[tuple[Edges, int]]:
        return take_out(self._breeding.clones, member).clones()

    def demes(self, member: int) -> list[list[tuple[Edges, int]]]:
        population = take_out(self._breeding.clones, member)
        return [population.clones(deme) for deme in range(self._breeding.clones.demes)]

    def rest_of_state(self, member: int) -> Floats:
        state = take_out(self._breeding.clones, member).to_floats()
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
        capacity += -capacity % QUAD  # rows are blended so many at a time
        what = f"Keeping {slots:,} clones of up to {capacity:,} edges"
        check_memory(_bytes_held(self._section, len(populations), slots, width, capacity), what, _FEWER_MUTANTS)
        breeding, chronicle, demes = self._breeding, self._chronicle, self._section.demes
        breeding.organisms = np.zeros(_lined_up(self._section), np.int64)
        breeding.clones = chronicle.clones = pool(populations, slots, width, capacity, demes)
        if keeps_wiring(self.experiment.scenario):
            share_wiring(breeding.clones)
        breeding.urn, breeding.order, breeding.shortage = new_urn(width), np.zeros(width, np.int64), ROOM_ENOUGH
        breeding.index, breeding.lottery, breeding.couples = new_index(width), new_urn(width), new_couples(capacity)
        breeding.parents, breeding.children, breeding.crossed = (new_cohorts(demes, width) for _ in range(3))
        chronicle.shown, chronicle.scratch = pack(shown, capacity), np.zeros(slots, np.int64)
        chronicle.climbers = np.zeros(width, np.int64)
        chronicle.tally = new_tally(_tallied_rows(self._section, width, capacity))
        chronicle.census = new_log(len(CENSUS), _LOG_ROWS + width)
        self.journal.edits, chronicle.mutations.edits = new_edit_log(capacity), new_edit_log(capacity)
        self.resize_benches(capacity)

    def _grow(self) -> None:
        clones, shortage, members = self._breeding.clones, self._breeding.shortage, list(range(len(self.replicates)))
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
        if bench.expected.moves_are_cheap and not (bench.mutator.breed or self._breeding.bear_child):
            bench.expected.bind(*MOVES)
        scenario = bench.task.scenario
        only_reweighs = keeps_wiring(scenario) and not (scenario.mutation.rates or {}).get("scale")
        if (bench.mutator.parent.fixed or (only_reweighs and self._breeding.bear_child)) and not bench.mutator.breed:
            link(bench.mutator, mutate_in_place)
        bench.mutator.wanted = 1
        self._switches[bench] = new_switches(bench.task, bench.mutator)
        bench.expect_relatives()

    def _take_up(self, bench: Workbench) -> None:
        breeding = self._breeding
        breeding.mutator, breeding.stream = bench.mutator, bench.stream
        breeding.expected, breeding.seen = bench.expected, bench.seen
        is_plain = not (breeding.estimates or self._switches[bench].loss_of_row or bench.mutator.rules.by_regulator)
        breeding.bears_in_cache = is_plain and bool(bench.mutator.mutate_in_place)
        breeding.switches = self._switches[bench]
        self._chronicle.shape = bench.mutator.trial


class DemesBatch(PopulationBatch):
    history_columns = DEME_HISTORY
