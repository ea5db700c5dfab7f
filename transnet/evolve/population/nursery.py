"""One generation in the making: scoring clones, and bringing mutants into the world.

Nothing here is final until `settle`, so a generation that runs out of room is dropped and lived again.
"""

import math

from transnet.compiled.calls import method
from transnet.compiled.jit import inline_kernel, kernel
from transnet.compiled.random import Stream, below, uniform
from transnet.compiled.struct import Floats, Ints, Struct, copy_words, tail
from transnet.evaluators.interface import LARGEST_LOSS, Evaluator, change_of_loss, loss_of, prepare, renew, screen_site
from transnet.evolve.population.clones import Clones, bury, find_commonest, living_of, vacate
from transnet.evolve.population.cohorts import Cohorts
from transnet.evolve.population.couples import Couples
from transnet.evolve.population.draws import Urn
from transnet.evolve.population.index import Index, enter, look_up, refresh, take_fingerprint
from transnet.model.costs import Costs, cost_of
from transnet.model.genotype import gene_after
from transnet.model.mutants import is_lethal, make_mutant, mutate
from transnet.model.mutation import IDENTICAL, NONE, Move, set_move
from transnet.model.sites import (
    Mutator,
    breed,
    draw_site,
    draw_step,
    finish_move,
    largest_mutant,
    list_sites,
    set_range,
)
from transnet.model.topology import trace, trace_weights

ALIVE, EXTINCT, UNFINISHED = range(3)
LETHAL = NONE
ROOM_ENOUGH, NEEDS_SLOTS, NEEDS_WIDTH, NEEDS_EDGES = range(4)
_CANCELLED = 1e-6  # a mutant with less than this share of its parent's loss is scored afresh, for its digits


class Nursery(Struct):
    clones: Clones
    reproduce: int
    bear_recombinants: int
    mutator: Mutator
    stream: Stream
    move: Move
    expected: Evaluator
    seen: Evaluator
    is_sampled: int  # whether selection sees another loss than the expected one
    estimates: int  # whether the expected loss is too dear to work out for every mutant
    may_be_negative: int  # as a loss that stands for a fitness may
    costs: Costs
    urn: Urn  # by position in the list of the living; `drawn` holds the next generation's counts
    size: int  # of a deme
    strength: float
    mutation_hazard: float  # -log(1 - mutation rate)
    recombination: float
    migration: float
    can_recur: int  # whether mutation can make one genotype twice, as deleting an edge does
    order: Ints  # scratch, by position
    index: Index
    couples: Couples
    parents: Cohorts
    children: Cohorts
    lottery: Urn  # by cohort of parents; a `share` is in proportion to its chance of a birth
    total_share: Floats  # of each deme

    member: int
    generation: int
    is_rescored: int  # whether the scores may differ from the last generation's
    listed: int  # the living and the newborn
    prepared: int  # the slot whose brood has begun, or NONE
    shortage: int
    # Of a Moran generation, which may take several calls.
    organisms: Ints  # the position of each one's clone
    least_score: Floats  # of each deme: a lower bound
    rejections: Ints  # of each deme, since its bound was tight
    births: int  # in each deme
    gap: int
    best: int


@method
def reproduce(nursery: Nursery) -> int:
    """Leave the next generation's counts in the urn. Returns ALIVE, EXTINCT, or UNFINISHED to be called again."""
    raise NotImplementedError


@method
def bear_recombinants(nursery: Nursery) -> None:
    """Give each of the couples its child. The caller must look out for a `shortage`."""


@inline_kernel
def _trace_clone(nursery: Nursery, slot: int) -> None:
    shape, genotypes = nursery.mutator.parent, nursery.clones.genotypes
    if nursery.clones.has_one_wiring and shape.rows == genotypes.size[slot]:
        trace_weights(shape, genotypes, slot)
    else:
        trace(shape, genotypes, slot)


@kernel
def _loss(nursery: Nursery, evaluator: Evaluator, slot: int) -> float:
    _trace_clone(nursery, slot)
    nursery.prepared = NONE
    return loss_of(evaluator)


@kernel
def _set_loss(nursery: Nursery, slot: int, loss: float) -> None:
    """With the clone's cost, and its score on the expected loss."""
    clones, shape = nursery.clones, nursery.mutator.trial
    clones.loss[slot], clones.estimate[slot], clones.cost[slot] = loss, 0.0, 0.0
    if nursery.costs.of_edge != 0.0 or nursery.costs.of_layer != 0.0:
        trace(shape, clones.genotypes, slot)
        clones.cost[slot] = cost_of(nursery.costs, shape.edges, shape.longest_path)
    clones.score[slot] = loss + clones.cost[slot]


@inline_kernel
def examine_traced(nursery: Nursery, slot: int) -> None:
    """As `examine`, for a clone that is traced in the mutator."""
    nursery.prepared = NONE
    _set_loss(nursery, slot, 0.0 if nursery.estimates else loss_of(nursery.expected))


@kernel
def examine(nursery: Nursery, slot: int) -> None:
    """Work out a clone's loss from its genotype, unless that waits for `estimate_losses`."""
    _set_loss(nursery, slot, 0.0 if nursery.estimates else _loss(nursery, nursery.expected, slot))


@kernel
def score_on_sample(nursery: Nursery, first: int) -> None:
    """Where selection sees a sample, score the listed clones on it from position `first`."""
    clones = nursery.clones
    living = living_of(clones, nursery.member)
    for position in range(first, nursery.listed if nursery.is_sampled else 0):
        slot = living[position]
        clones.score[slot] = _loss(nursery, nursery.seen, slot) + clones.cost[slot]


@kernel
def estimate_losses(nursery: Nursery) -> None:
    """Score the settled clones on the next generation's sample, which selection has yet to see.

    The commonest clone gets the expected loss's own estimate, and the others differ from it as on that sample.
    """
    clones, member = nursery.clones, nursery.member
    nursery.stream.generation, nursery.listed = nursery.generation + 1, clones.alive[member]
    renew(nursery.seen, member)
    score_on_sample(nursery, 0)
    living, commonest = living_of(clones, member), find_commonest(clones, member)
    if clones.estimate[commonest] == 0.0:
        clones.estimate[commonest] = _loss(nursery, nursery.expected, commonest)
    known, seen = clones.estimate[commonest], clones.score[commonest] - clones.cost[commonest]
    for position in range(nursery.listed):
        slot = living[position]
        loss = known + (clones.score[slot] - clones.cost[slot] - seen)
        clones.loss[slot] = loss if nursery.may_be_negative else max(loss, 0.0)
        if clones.born[slot] == nursery.generation:
            clones.birth_loss[slot] = clones.loss[slot]


@inline_kernel
def weigh(nursery: Nursery, slot: int) -> None:
    clones = nursery.clones
    clones.fitness[slot] = math.exp(nursery.strength * (clones.anchor[nursery.member] - clones.score[slot]))


@kernel
def anchor_on(nursery: Nursery, score: float) -> None:
    """Give this score a fitness of 1."""
    nursery.clones.anchor[nursery.member] = score
    for position in range(nursery.listed):
        weigh(nursery, living_of(nursery.clones, nursery.member)[position])


@inline_kernel
def births_before_mutant(nursery: Nursery) -> int:
    return int(min(-math.log(uniform(nursery.stream)) / nursery.mutation_hazard, 2.0**60))


@inline_kernel
def other_deme(nursery: Nursery, deme: int) -> int:
    other = below(nursery.stream, nursery.clones.demes - 1)
    return other + (other >= deme)


@inline_kernel
def has_vacancy(nursery: Nursery) -> bool:
    """Whether one more clone can be listed. Its slot would be the top vacant one."""
    if nursery.listed == nursery.clones.width:
        nursery.shortage = NEEDS_WIDTH
    elif nursery.clones.vacancies == 0:
        nursery.shortage = NEEDS_SLOTS
    return not nursery.shortage


@inline_kernel
def enlist(nursery: Nursery, parent: int, mutation: int) -> int:
    """List the genotype in the top vacant slot as a new clone with a count of 0, and return its position."""
    clones, position = nursery.clones, nursery.listed
    clones.vacancies, clones.reused = clones.vacancies - 1, clones.reused + 1
    slot = clones.vacant[clones.vacancies]
    clones.parent[slot], clones.mutation[slot] = parent, mutation
    living_of(clones, nursery.member)[position], nursery.urn.drawn[position] = slot, 0
    nursery.listed += 1
    return position


@kernel
def _draw_move(nursery: Nursery, parent: int) -> int:
    """Draw `nursery.move` for the clone in a slot. Returns ALIVE, LETHAL or IDENTICAL."""
    mutator, stream, move = nursery.mutator, nursery.stream, nursery.move
    if nursery.prepared != parent:
        _trace_clone(nursery, parent)
        list_sites(mutator, stream)
        if nursery.expected.change_of_loss:
            prepare(nursery.expected)
        nursery.prepared = parent
    if mutator.breed:
        uniform(stream)  # the plug-in's generator follows the stream's position
        set_move(move, 0, 0, 0.0)
        if not breed(mutator) > 0.0:
            return LETHAL
        if mutator.litter.capacity > nursery.clones.genotypes.capacity:
            nursery.shortage = NEEDS_EDGES
        return LETHAL if nursery.shortage else ALIVE
    site = draw_site(mutator, stream)
    if mutator.operator[site] == IDENTICAL:
        return IDENTICAL
    set_range(mutator, site)
    is_in_range = finish_move(mutator, site, draw_step(mutator, site, stream), stream, move)
    return ALIVE if is_in_range and not is_lethal(mutator, move) else LETHAL


@kernel
def _examine_mutant(nursery: Nursery, parent: int, slot: int) -> None:
    expected, loss, change = nursery.expected, math.nan, 0.0
    if expected.change_of_loss:
        screen_site(expected, nursery.move.site)
        change = change_of_loss(expected, nursery.move, math.inf)
        loss = expected.parent_loss + change
    if _CANCELLED * expected.parent_loss <= loss < LARGEST_LOSS:
        _set_loss(nursery, slot, loss if change != 0.0 else nursery.clones.loss[parent])  # a neutral one ties exactly
    else:
        examine(nursery, slot)


@kernel
def bear_mutant(nursery: Nursery, position: int) -> int:
    """Mutate a copy of the clone at `position`. Return the position of the mutant's clone, or LETHAL.

    The caller must look out for a `shortage`.
    """
    clones, mutator, index = nursery.clones, nursery.mutator, nursery.index
    living = living_of(clones, nursery.member)
    parent = living[position]
    if largest_mutant(mutator, clones.genotypes.size[parent]) > clones.genotypes.capacity:
        nursery.shortage = NEEDS_EDGES
    fate = _draw_move(nursery, parent) if has_vacancy(nursery) else LETHAL
    if fate != ALIVE:
        return position if fate == IDENTICAL else LETHAL
    slot = clones.vacant[clones.vacancies - 1]
    if clones.has_one_wiring:
        held = mutator.parent.genotype
        copy_words(tail(clones.genotypes.weight, slot * clones.genotypes.capacity), held.weight, held.size[0])
        mutation = mutate(mutator, nursery.move, mutator.next_gene, clones.genotypes, slot)
    else:
        mutation = make_mutant(mutator, nursery.move, mutator.next_gene, clones.genotypes, slot)
    clones.fingerprint[slot] = clones.wiring[slot] = 0
    if nursery.can_recur or nursery.recombination > 0.0:
        refresh(index, clones, living, nursery.listed)
        take_fingerprint(clones, slot)
        known = look_up(index, clones.fingerprint[slot])
        if known != NONE:
            return known
        enter(index, clones.fingerprint[slot], nursery.listed)
    mutator.next_gene = max(mutator.next_gene, gene_after(clones.genotypes, slot))
    _examine_mutant(nursery, parent, slot)
    return enlist(nursery, parent, mutation)


@kernel
def abandon(nursery: Nursery) -> None:
    """Forget the generation's newborn clones."""
    clones = nursery.clones
    for position in range(clones.alive[nursery.member], nursery.listed):
        vacate(clones, living_of(clones, nursery.member)[position])


@kernel
def settle(nursery: Nursery) -> None:
    """Make the counts in the urn those of the population, and bury the clones that have none."""
    clones, member, drawn, dead = nursery.clones, nursery.member, nursery.urn.drawn, nursery.order
    living = living_of(clones, member)
    first, generation, counts, children = clones.alive[member], nursery.generation, clones.count, clones.children
    for position in range(first, nursery.listed):
        slot = living[position]
        clones.identity[slot], clones.born[slot] = clones.next_identity[member] + position - first, generation
        clones.is_logged[slot], clones.owner[slot], clones.birth_loss[slot] = False, member, clones.loss[slot]
        children[clones.parent[slot]] += 1
    clones.next_identity[member] += nursery.listed - first
    alive = died = 0
    for position in range(nursery.listed):
        slot, count = living[position], drawn[position]
        living[alive], dead[died], counts[slot] = slot, slot, count
        alive += count > 0
        died += (count | children[slot]) == 0
    clones.alive[member] = alive
    bury(clones, dead, died)
