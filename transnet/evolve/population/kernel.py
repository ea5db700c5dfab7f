"""One generation of a batch of populations."""

from transnet.compiled.calls import entry_point
from transnet.compiled.jit import kernel
from transnet.compiled.random import restart
from transnet.compiled.struct import Struct
from transnet.evaluate.linear.shared_sample import renew
from transnet.evolve.journal import NEXT_GENE, is_due, note_extinction, standing_of
from transnet.evolve.population.chronicle import Chronicle, record, summarise
from transnet.evolve.population.clones import living_of
from transnet.evolve.population.models import moran, tournament, wright_fisher
from transnet.evolve.population.nursery import Nursery, abandon, examine, score_on_sample, settle
from transnet.model.mutation import NONE

# Why a kernel returned.
DONE, QUOTA_USED, LOGS_FULL, OUT_OF_ROOM = range(4)


class Populations(Struct):
    nursery: Nursery
    chronicle: Chronicle
    member: int
    quota: int
    is_unrecorded: int  # the member has lived the generation, and waits for room in the logs
    stop_reason: int


@kernel
def _begin(populations: Populations, generation: int) -> None:
    """Score the member's clones in this generation's world."""
    nursery, journal, member = populations.nursery, populations.chronicle.journal, populations.member
    clones = nursery.clones
    nursery.member, nursery.generation, nursery.listed = member, generation, clones.alive[member]
    nursery.next_gene = int(standing_of(journal, member)[NEXT_GENE])
    nursery.prepared, nursery.index_mask = NONE, 0
    restart(nursery.brood.stream, journal.replicate[member], generation)
    renew(nursery.shared, journal.replicate[member], generation)
    for position in range(nursery.listed if generation == 0 or generation == journal.changed_at else 0):
        slot = living_of(clones, member)[position]
        examine(nursery, slot)
        if generation == 0:
            clones.birth_loss[slot] = clones.loss[slot]
    if generation:
        score_on_sample(nursery, 0)


@kernel
def _next_population(populations: Populations, generation: int) -> bool:
    """Record the member that has just bred, then begin the next that is due, if there is one."""
    journal = populations.chronicle.journal
    while True:
        if populations.is_unrecorded and not record(populations.chronicle, populations.member, generation):
            populations.stop_reason = LOGS_FULL
            return False
        populations.is_unrecorded = False
        while populations.member < journal.members and not is_due(journal, populations.member, generation):
            populations.member += 1
        if populations.member == journal.members:
            populations.member, populations.stop_reason = 0, DONE
            return False
        if populations.quota == 0:
            populations.stop_reason = QUOTA_USED
            return False
        populations.quota -= 1
        _begin(populations, generation)
        if generation:
            return True
        populations.is_unrecorded = True


@kernel
def _conclude(populations: Populations, generation: int, is_alive: bool) -> bool:
    nursery, journal, member = populations.nursery, populations.chronicle.journal, populations.member
    if nursery.shortage:
        abandon(nursery)
        populations.stop_reason = OUT_OF_ROOM
        return False
    if is_alive:
        settle(nursery)
        standing_of(journal, member)[NEXT_GENE], populations.is_unrecorded = nursery.next_gene, True
    else:
        note_extinction(journal, member, generation, summarise(populations.chronicle, member))
    return True


# One entry point for each model, so that a run compiles only its own.


@entry_point
def advance_wright_fisher(populations: Populations, generation: int, quota: int) -> int:
    nursery, populations.quota = populations.nursery, quota
    is_rescored = generation in (1, populations.chronicle.journal.changed_at) or nursery.shared.sample.size > 0
    while _next_population(populations, generation):
        if not _conclude(populations, generation, wright_fisher(nursery, is_rescored)):
            break
    return populations.stop_reason


@entry_point
def advance_moran(populations: Populations, generation: int, quota: int) -> int:
    populations.quota = quota
    while _next_population(populations, generation):
        if not _conclude(populations, generation, moran(populations.nursery)):
            break
    return populations.stop_reason


@entry_point
def advance_tournament(populations: Populations, generation: int, quota: int) -> int:
    populations.quota = quota
    while _next_population(populations, generation):
        if not _conclude(populations, generation, tournament(populations.nursery)):
            break
    return populations.stop_reason
