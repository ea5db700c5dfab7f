"""The generations of a batch of lineages."""

from transnet.compiled.calls import entry_point
from transnet.compiled.jit import kernel
from transnet.compiled.random import restart
from transnet.compiled.struct import Struct
from transnet.evaluators.interface import OUT_OF_ROOM, Evaluator, begin_brood, loss_of, renew
from transnet.evolve.journal import (
    NEXT_GENE,
    Journal,
    has_room,
    is_due,
    next_generation,
    note_extinction,
    note_generation,
    note_stretch,
    standing_of,
)
from transnet.evolve.lineage.selection import Selection, select
from transnet.model.costs import cost_of
from transnet.model.genotype import Genotypes, gene_after
from transnet.model.mutants import edited_gene, mutate
from transnet.model.mutation import FOUNDER, NONE
from transnet.model.sites import breed, largest_mutant
from transnet.model.topology import retrace, trace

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
    return loss_of(seen) + cost_of(seen.costs, shape.edges, shape.longest_path)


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
        selection.parent_loss = seen.parent_loss + cost_of(
            seen.costs, mutator.parent.edges, mutator.parent.longest_path
        )
    select(selection, offspring)
    return SOLVER_FULL if selection.chosen.site == OUT_OF_ROOM else DONE


@kernel
def _live(lineages: Lineages, generation: int) -> int:
    """Put the member's survivor in its place, and record it."""
    journal, organisms, member, chosen = (
        lineages.journal,
        lineages.organisms,
        lineages.member,
        lineages.selection.chosen,
    )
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
        shortage = _choose_survivor(lineages)
        if shortage != DONE:
            return shortage
        if mutator.breed:  # the litter has been traced since
            trace(shape, organisms, member)
        if chosen.site == NONE:
            note_extinction(journal, member, generation, loss_of(lineages.expected))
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
