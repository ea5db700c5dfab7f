"""One generation of a batch of lineages."""

from transnet.compiled.calls import entry_point
from transnet.compiled.jit import kernel
from transnet.compiled.random import restart
from transnet.compiled.struct import Struct
from transnet.evaluate.linear.brood import begin_brood
from transnet.evaluate.linear.expectation import expected_loss
from transnet.evaluate.linear.signals import express
from transnet.evaluate.linear.solve import OUT_OF_ROOM
from transnet.evolve.journal import (
    NEXT_GENE,
    Journal,
    has_room,
    is_due,
    note_edits,
    note_extinction,
    note_generation,
    standing_of,
)
from transnet.evolve.lineage.selection import Selection, beneficial_or_neutral, optimizing
from transnet.model.genotype import Genotypes, copy_genotype
from transnet.model.mutation import FOUNDER, NOBODY, NONE, SPLIT, Offspring, make_mutant
from transnet.model.topology import trace

# Why a kernel returned.
DONE, QUOTA_USED, LOGS_FULL, ORGANISM_FULL, SPECTRUM_FULL = range(5)


class Lineages(Struct):
    journal: Journal
    organisms: Genotypes  # a row for each member
    targets: Genotypes
    selection: Selection
    member: int
    stop_reason: int


@kernel
def _next_parent(lineages: Lineages, generation: int, quota: int) -> bool:
    """Begin the brood of the next member that is due, if there is one and there is room for it."""
    journal, brood, organisms = lineages.journal, lineages.selection.brood, lineages.organisms
    member = lineages.member
    while member < journal.members and not is_due(journal, member, generation):
        member += 1
    lineages.member = member
    if member == journal.members:
        lineages.member, lineages.stop_reason = 0, DONE
    elif quota == 0:
        lineages.stop_reason = QUOTA_USED
    elif not (has_room(journal.history, 1) and has_room(journal.edits, 2 * organisms.capacity)):
        lineages.stop_reason = LOGS_FULL
    elif organisms.size[member] == organisms.capacity:
        lineages.stop_reason = ORGANISM_FULL
    else:
        trace(brood.mutator.parent, organisms, member)
        express(brood.signals, lineages.targets, member)
        if generation:
            restart(brood.stream, journal.replicate[member], generation)
            begin_brood(brood)
        return True
    return False


@kernel
def _settle(lineages: Lineages, generation: int, survivor: Offspring) -> bool:
    """Put the survivor in its parent's place and record it."""
    journal, brood, organisms = lineages.journal, lineages.selection.brood, lineages.organisms
    member, shape, (site, candidate, step) = lineages.member, brood.mutator.parent, survivor
    if site == OUT_OF_ROOM[0]:
        lineages.stop_reason = SPECTRUM_FULL
        return False
    mutation = FOUNDER
    if generation == 0:
        organisms.size[member] = 0  # so that every edge is logged
    elif site == NONE:
        express(brood.signals, lineages.targets, member)
        note_extinction(journal, member, generation, expected_loss(brood.expectation))
        return True
    else:
        standing = standing_of(journal, member)
        mutation = make_mutant(brood.mutator, site, candidate, step, int(standing[NEXT_GENE]), brood.trial, 0)
        standing[NEXT_GENE] += mutation == SPLIT
        trace(shape, brood.trial, 0)
        express(brood.signals, lineages.targets, member)
    note_edits(journal, member, generation, organisms, member, shape.genotype)
    copy_genotype(shape.genotype, 0, organisms, member)
    note_generation(journal, member, generation, expected_loss(brood.expectation), mutation, shape)
    return True


# One entry point for each rule, so that a run compiles only its own.


@entry_point
def advance_beneficial_neutral(lineages: Lineages, generation: int, quota: int) -> int:
    while _next_parent(lineages, generation, quota):
        quota -= 1
        if not _settle(lineages, generation, beneficial_or_neutral(lineages.selection) if generation else NOBODY):
            break
    return lineages.stop_reason


@entry_point
def advance_optimizing(lineages: Lineages, generation: int, quota: int) -> int:
    while _next_parent(lineages, generation, quota):
        quota -= 1
        if not _settle(lineages, generation, optimizing(lineages.selection) if generation else NOBODY):
            break
    return lineages.stop_reason
