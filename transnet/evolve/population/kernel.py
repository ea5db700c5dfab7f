"""The generations of a batch of populations."""

import math

from transnet.compiled.calls import entry_point
from transnet.compiled.jit import kernel
from transnet.compiled.random import restart
from transnet.compiled.struct import Struct
from transnet.evaluators.interface import renew
from transnet.evolve.journal import NEXT_GENE, is_due, latest_row, next_generation, note_extinction, standing_of
from transnet.evolve.population.chronicle import FIXATIONS, Chronicle, record, summarise
from transnet.evolve.population.clones import living_of, sort_vacancies
from transnet.evolve.population.nursery import (
    ALIVE,
    UNFINISHED,
    Nursery,
    abandon,
    estimate_losses,
    examine,
    reproduce,
    score_on_sample,
    settle,
)
from transnet.model.mutation import NONE

# Why a kernel returned.
DONE, QUOTA_USED, LOGS_FULL, OUT_OF_ROOM = range(4)
# Where the member in hand is in its generation.
_WAITING, _BREEDING, _UNRECORDED = range(3)


class Populations(Struct):
    nursery: Nursery
    chronicle: Chronicle
    member: int
    stage: int
    disturbed_at: int  # the latest generation before which the populations were changed from outside


@kernel
def _begin(populations: Populations, generation: int) -> None:
    """Score the member's clones in this generation's world."""
    nursery, journal, member = populations.nursery, populations.chronicle.journal, populations.member
    clones = nursery.clones
    is_new_world = generation == 0 or generation == journal.changed_at or generation == populations.disturbed_at
    nursery.member, nursery.generation, nursery.listed = member, generation, clones.alive[member]
    nursery.mutator.next_gene = int(standing_of(journal, member)[NEXT_GENE])
    nursery.prepared, nursery.index.mask, nursery.births = NONE, 0, 0
    nursery.is_rescored = generation == 1 or is_new_world or nursery.is_sampled
    if nursery.recombination > 0.0:
        latest_row(journal, member)[FIXATIONS] = math.nan  # they cannot be read off the tree of first parents
        sort_vacancies(clones)
    restart(nursery.stream, journal.replicate[member], generation)
    renew(nursery.expected, member)
    if nursery.is_sampled:
        renew(nursery.seen, member)
    for position in range(nursery.listed if is_new_world else 0):
        slot = living_of(clones, member)[position]
        examine(nursery, slot)
        if clones.born[slot] == generation:
            clones.birth_loss[slot] = clones.loss[slot]
    if generation and (is_new_world or not nursery.estimates):
        score_on_sample(nursery, 0)


@entry_point
def advance(populations: Populations, until: int, quota: int) -> int:
    """Bring each member in turn to generation `until`, living at most `quota` generations in all."""
    nursery, journal = populations.nursery, populations.chronicle.journal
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
            fate = reproduce(nursery) if generation else ALIVE
            if fate == UNFINISHED:
                return QUOTA_USED
            populations.stage = _WAITING
            if nursery.shortage:
                abandon(nursery)
                return OUT_OF_ROOM
            if fate != ALIVE:
                if nursery.estimates:
                    estimate_losses(nursery)
                note_extinction(journal, member, generation, summarise(populations.chronicle, member))
                continue
            if generation:
                settle(nursery)
            if nursery.estimates:
                estimate_losses(nursery)
            standing_of(journal, member)[NEXT_GENE], populations.stage = nursery.mutator.next_gene, _UNRECORDED
        if not record(populations.chronicle, member, generation):
            return LOGS_FULL
        populations.stage = _WAITING
    populations.member = 0
    return DONE
