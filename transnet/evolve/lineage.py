"""Lineages: one parent, its brood, and one survivor. The evaluator builds as little of each offspring as it can."""

import math
import numbers
from collections.abc import Mapping
from typing import Any

import numpy as np

from transnet.compiled.calls import entry_point, method
from transnet.compiled.jit import inline_kernel, kernel
from transnet.compiled.random import SELECTION, restart, rewind
from transnet.compiled.struct import Floats, Ints, Struct
from transnet.errors import TransnetError
from transnet.evaluators.interface import (
    LARGEST_LOSS,
    LETHAL_LOSS,
    MOVES,
    OUT_OF_ROOM,
    WHOLE_ORGANISMS,
    Evaluator,
    begin_brood,
    change_of_loss,
    loss_of,
    moves_to_solve,
    renew,
    screen_site,
    solve_first,
    solve_near_best,
)
from transnet.evaluators.plugins import generator
from transnet.evaluators.workbench import Workbench
from transnet.evolve.batch import Batch, starting_capacity
from transnet.evolve.journal import (
    NEXT_GENE,
    Journal,
    State,
    has_room,
    is_due,
    new_edit_log,
    next_generation,
    note_extinction,
    note_generation,
    note_stretch,
    standing_of,
)
from transnet.model.experiment import Experiment
from transnet.model.genotype import Edges, Genotypes, gene_after, pack, retrace, trace, unpack
from transnet.model.mutants import (
    breed,
    cost_of,
    draw_site,
    draw_step,
    edited_gene,
    finish_move,
    largest_mutant,
    mutate,
    set_range,
)
from transnet.model.mutation import FOUNDER, NONE, Move, copy_move, set_move
from transnet.scenario.schedule import Change

MAX_SCANNED = 10_000_000
MAX_PLUGGED = 1_000_000
SCAN_EFFORT = 2.0
"""Offspring to scan for each move that solving would list. The law is the same for any value."""


class Selection(Struct):
    evaluator: Evaluator
    move: Move  # the offspring in hand
    chosen: Move  # its site is NONE if there is none
    litter_changes: Floats  # of a mutator plug-in's offspring, which are scored beforehand
    is_optimizing: int
    tolerance: float
    neutral_limit: float  # the largest number below the tolerance
    scan_effort: float
    # A plug-in picks one of the viable offspring, by their losses.
    pick: int
    viable: int
    parent_loss: float
    losses: Floats
    numbers: Ints
    positions: Ints  # in the stream, from which each can be drawn again


@method
def pick(selection: Selection) -> float:
    """The plug-in's choice among the viable offspring; negative or NaN for none."""
    raise NotImplementedError


@inline_kernel
def next_offspring(selection: Selection, number: int, horizon: float) -> float:
    """Draw an offspring into `selection.move`, and return its change of loss; beyond `horizon`, a lower bound."""
    evaluator = selection.evaluator
    mutator, stream = evaluator.mutator, evaluator.stream
    if mutator.breed:
        set_move(selection.move, 0, number, 0.0)
        return selection.litter_changes[number]
    site = draw_site(mutator, stream)
    if evaluator.screened_in[site] != evaluator.broods:
        set_range(mutator, site)
        screen_site(evaluator, site)
        evaluator.screened_in[site] = evaluator.broods
    step = draw_step(mutator, site, stream)
    # One predictable branch turns most offspring away, before an addition has even a regulator.
    if (step < evaluator.lowest_step[site]) | (step > evaluator.highest_step[site]):
        return math.inf
    is_in_range = finish_move(mutator, site, step, stream, selection.move)
    return change_of_loss(evaluator, selection.move, horizon) if is_in_range else LETHAL_LOSS


@kernel
def first_wanted(selection: Selection, count: int, wanted: float, horizon: float) -> float:
    """Draw up to `count` offspring, and stop at the first whose change of loss is at most `wanted`.

    Chooses that one, else the first within `horizon`, and returns the least change within `horizon`.
    Offspring are exchangeable, so the first of a class is a uniform choice from it.
    """
    least, selection.chosen.site = math.inf, NONE
    for number in range(count):
        change = next_offspring(selection, number, horizon)
        if change <= horizon:
            if change <= wanted or selection.chosen.site == NONE:
                copy_move(selection.move, selection.chosen)
            if change <= wanted:
                return change
            least = min(least, change)
    return least


# Each selection rule scans the brood or, if it can and that is less work, solves for its survivor.


@kernel
def _scan_limit(selection: Selection) -> float:
    evaluator = selection.evaluator
    return selection.scan_effort * moves_to_solve(evaluator) if evaluator.moves_to_solve else math.inf


@kernel
def _beneficial_or_neutral(selection: Selection, offspring: float) -> None:
    """A uniform beneficial offspring, else a uniform neutral one."""
    beneficial, chosen = -selection.tolerance, selection.chosen
    scanned = int(min(offspring, _scan_limit(selection)))
    if first_wanted(selection, scanned, beneficial, selection.neutral_limit) > beneficial and scanned < offspring:
        # With a neutral offspring in hand, only a beneficial one is of interest.
        horizon = selection.neutral_limit if chosen.site == NONE else beneficial
        solve_first(selection.evaluator, offspring - scanned, beneficial, horizon, selection.move)
        if selection.move.site != NONE:
            copy_move(selection.move, chosen)


@kernel
def _near_best(selection: Selection, offspring: float) -> None:
    """A uniform offspring within the tolerance of the best, unless even the best is harmful."""
    evaluator, tolerance = selection.evaluator, selection.tolerance
    if offspring > _scan_limit(selection):
        solve_near_best(evaluator, offspring, tolerance, selection.chosen)
        return
    start = evaluator.stream.position
    least = first_wanted(selection, int(offspring), -math.inf, evaluator.horizon)
    if least > tolerance:
        selection.chosen.site = NONE
    else:
        rewind(evaluator.stream, start)
        first_wanted(selection, int(offspring), least + tolerance, evaluator.horizon)


@kernel
def _picked(selection: Selection, offspring: float) -> None:
    stream, viable, selection.chosen.site = selection.evaluator.stream, 0, NONE
    for number in range(int(offspring)):
        selection.numbers[viable], selection.positions[viable] = number, stream.position
        selection.losses[viable] = selection.parent_loss + next_offspring(selection, number, math.inf)
        viable += selection.losses[viable] < LETHAL_LOSS
    selection.viable = viable
    index = pick(selection) if viable else -1.0
    if index >= 0.0:
        rewind(stream, selection.positions[int(index)])
        if selection.evaluator.mutator.breed:
            selection.chosen.site, selection.chosen.candidate = 0, selection.numbers[int(index)]
        else:
            first_wanted(selection, 1, math.inf, math.inf)


@kernel
def select(selection: Selection, offspring: float) -> None:
    """Choose the survivor of a brood that has begun."""
    if selection.pick:
        _picked(selection, offspring)
    elif selection.is_optimizing:
        _near_best(selection, offspring)
    else:
        _beneficial_or_neutral(selection, offspring)


# Why a kernel returned.
DONE, QUOTA_USED, LOGS_FULL, ORGANISM_FULL, SOLVER_FULL = range(5)


class Lineages(Struct):
    journal: Journal
    organisms: Genotypes  # a row for each member
    selection: Selection
    expected: Evaluator
    offspring: float
    member: int
    is_traced: int  # whether the mutator's parent is known to be that member's organism


@kernel
def _score(seen: Evaluator, genotypes: Genotypes, row: int) -> float:
    shape = seen.mutator.parent
    trace(shape, genotypes, row)
    return loss_of(seen) + cost_of(seen.costs, shape)


@kernel
def _choose_survivor(lineages: Lineages) -> int:
    """Returns DONE, or what there was no room for."""
    selection, offspring = lineages.selection, lineages.offspring
    seen, mutator = selection.evaluator, selection.evaluator.mutator
    renew(seen, lineages.member)
    if mutator.breed:
        selection.parent_loss = _score(seen, lineages.organisms, lineages.member)
        offspring = breed(mutator)
        if not offspring > 0.0:
            offspring = 0.0
        elif mutator.litter.capacity > lineages.organisms.capacity:
            return ORGANISM_FULL
        for row in range(int(offspring)):
            selection.litter_changes[row] = _score(seen, mutator.litter, row) - selection.parent_loss
    else:
        begin_brood(seen)
        selection.parent_loss = seen.parent_loss + cost_of(seen.costs, mutator.parent)
    select(selection, offspring)
    return SOLVER_FULL if selection.chosen.site == OUT_OF_ROOM else DONE


@kernel
def _live(lineages: Lineages, generation: int) -> int:
    """Put the member's survivor in its place, and record it."""
    journal, organisms, member = lineages.journal, lineages.organisms, lineages.member
    mutator, standing, mutation = lineages.expected.mutator, standing_of(journal, member), FOUNDER
    shape, mutator.next_gene = mutator.parent, int(standing[NEXT_GENE])
    restart(lineages.expected.stream, journal.replicate[member], generation)
    renew(lineages.expected, member)
    if not lineages.is_traced:
        trace(shape, organisms, member)
    start = member * organisms.capacity
    if generation == 0:
        note_stretch(journal, member, generation, organisms, (0, 0), organisms, (start, start + shape.rows))
    else:
        shortage, chosen = _choose_survivor(lineages), lineages.selection.chosen
        if shortage != DONE:
            return shortage
        if mutator.breed:  # the litter has been traced since
            trace(shape, organisms, member)
        if chosen.site == NONE:
            note_extinction(journal, member, generation, min(loss_of(lineages.expected), LARGEST_LOSS))
            return DONE
        gene, first, end = edited_gene(mutator, chosen), 0, shape.rows
        if gene != NONE:
            first, end = shape.first_row[gene], shape.first_row[gene + 1]
        mutation = mutate(mutator, chosen, mutator.next_gene, organisms, member)
        standing[NEXT_GENE] = max(mutator.next_gene, gene_after(organisms, member))
        edited = start + first, start + end + organisms.size[member] - shape.rows
        note_stretch(journal, member, generation, shape.genotype, (first, end), organisms, edited)
        retrace(shape, organisms, member, gene)
    lineages.is_traced = True
    note_generation(journal, member, generation, loss_of(lineages.expected), mutation, shape)
    return DONE


@entry_point
def advance(lineages: Lineages, until: int, quota: int) -> int:
    """Bring each member in turn to generation `until`, living at most `quota` generations in all."""
    journal, organisms, lineages.is_traced = lineages.journal, lineages.organisms, False
    while lineages.member < journal.members:
        if not is_due(journal, lineages.member, until):
            lineages.member, lineages.is_traced = lineages.member + 1, False
            continue
        if quota == 0:
            return QUOTA_USED
        if not (has_room(journal.history, 1) and has_room(journal.edits, 2 * organisms.capacity)):
            return LOGS_FULL
        if largest_mutant(lineages.expected.mutator, organisms.size[lineages.member]) > organisms.capacity:
            return ORGANISM_FULL
        quota -= 1
        shortage = _live(lineages, next_generation(journal, lineages.member))
        if shortage != DONE:
            return shortage
    lineages.member = 0
    return DONE


def _plug_in_selection(selection: Selection, bench: Workbench) -> None:
    rule: Any = (bench.task.scenario.plugins or {}).get("selection")
    stream = bench.stream

    def pick() -> int:
        viable = selection.viable
        chosen = rule(selection.losses[:viable].copy(), selection.parent_loss, generator(stream, SELECTION))
        if chosen is None:
            return -1
        if isinstance(chosen, bool) or not isinstance(chosen, numbers.Integral) or not 0 <= int(chosen) < viable:
            raise TransnetError(
                f"The selection plug-in returned {chosen!r}. It should return the survivor's index, "
                f"from 0 to {viable - 1}, or None for extinction."
            )
        return int(chosen)

    if rule:
        selection.pick = bench.callbacks.address(pick)


class LineageBatch(Batch):
    def __init__(self, experiment: Experiment, replicates: list[int], states: Mapping[int, State]) -> None:
        super().__init__(experiment, replicates, states)
        scenario = experiment.scenario
        tolerance, listed = scenario.selection.tolerance or 0.0, scenario.mutation.offspring if scenario.plugins else 0
        self._selection = Selection(
            move=Move(),
            chosen=Move(),
            is_optimizing=scenario.selection.rule == "optimizing",
            tolerance=tolerance,
            neutral_limit=math.nextafter(tolerance, 0.0),
            scan_effort=SCAN_EFFORT,
            **dict.fromkeys(("litter_changes", "losses", "numbers", "positions"), listed),
        )
        self._lineages = Lineages(
            journal=self.journal, selection=self._selection, offspring=scenario.mutation.offspring
        )
        self._house(self.starting_organisms(states), starting_capacity(experiment))

    @classmethod
    def check(cls, experiment: Experiment, workers: int) -> None:
        super().check(experiment, workers)
        scenario = experiment.scenario
        limit = MAX_PLUGGED if scenario.plugins else MAX_SCANNED
        if (scenario.mutation.offspring or 0) > limit and not experiment.features.can_be_solved:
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
        reason = advance(self._lineages, until, quota)
        bench.check()
        if reason == LOGS_FULL:
            self.drain_logs()
        elif reason == ORGANISM_FULL:
            self.drain_logs()
            self._house(self.organisms(list(range(len(self.replicates)))), 2 * self.capacity)
        elif reason == SOLVER_FULL:
            bench.widen_solver()
        return reason == DONE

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
        if bench.task.features.can_be_solved:
            seen.bind("moves_to_solve", "solve_near_best" if selection.is_optimizing else "solve_first")
        bench.mutator.wanted = int(min(scenario.mutation.offspring or 0, MAX_PLUGGED))

    def _take_up(self, bench: Workbench) -> None:
        self._selection.evaluator, self._lineages.expected = bench.seen, bench.expected
        _plug_in_selection(self._selection, bench)
