"""One generation in the making: scoring clones, and bringing mutants into the world.

Nothing here is final until `settle`, so a generation that runs out of room is dropped and lived again.
"""

import math

from transnet.compiled.jit import inline_kernel, kernel
from transnet.compiled.random import uniform
from transnet.compiled.struct import Ints, Struct
from transnet.evaluate.linear.brood import Brood, begin_brood, change_of_loss, score_site
from transnet.evaluate.linear.expectation import expected_loss
from transnet.evaluate.linear.shared_sample import SharedSample, sample_loss
from transnet.evaluate.linear.signals import express
from transnet.evolve.population.clones import Clones, are_identical, bury, living_of, take_fingerprint, vacate
from transnet.evolve.population.draws import Urn
from transnet.model.genotype import Genotypes
from transnet.model.mutation import (
    ADD,
    IDENTICAL,
    NONE,
    SPLIT,
    draw_candidate,
    draw_site,
    draw_step,
    is_lethal,
    is_out_of_range,
    make_mutant,
)
from transnet.model.topology import trace

LARGEST_LOSS = 1e290
"""A loss that overflows counts as this, which can still be summed over the largest population."""

LETHAL = NONE
ROOM_ENOUGH, NEEDS_SLOTS, NEEDS_WIDTH, NEEDS_EDGES = range(4)
_CANCELLED = 1e-6  # a mutant with less than this share of its parent's loss is scored afresh, for its digits


class Nursery(Struct):
    clones: Clones
    brood: Brood  # with the expected loss and no costs
    shared: SharedSample
    targets: Genotypes
    urn: Urn  # by position in the list of the living; `drawn` holds the next generation's counts
    size: int
    strength: float
    mutation_hazard: float  # -log(1 - mutation rate)
    edge_cost: float
    depth_cost: float
    can_recur: int  # whether mutation can make one genotype twice, as deleting an edge does
    order: Ints  # scratch, by position
    organisms: Ints  # for the Moran model, the position of each organism's clone
    index: Ints  # a hash table of positions plus 1, by fingerprint

    member: int
    generation: int
    next_gene: int
    listed: int  # the living and the newborn
    prepared: int  # the slot whose brood has begun, or NONE
    index_mask: int  # 0 until the index is built
    shortage: int


@inline_kernel
def _bounded(loss: float) -> float:
    return max(loss, 0.0) if loss < LARGEST_LOSS else LARGEST_LOSS


@kernel
def _express(nursery: Nursery, slot: int) -> None:
    trace(nursery.brood.mutator.parent, nursery.clones.genotypes, slot)
    express(nursery.brood.signals, nursery.targets, nursery.member)
    nursery.prepared = NONE


@kernel
def examine(nursery: Nursery, slot: int) -> None:
    """Work out a clone's loss and cost from its genotype, and its score on the expected loss."""
    clones, shape = nursery.clones, nursery.brood.mutator.parent
    _express(nursery, slot)
    clones.loss[slot] = _bounded(expected_loss(nursery.brood.expectation))
    clones.cost[slot] = nursery.edge_cost * shape.edges + nursery.depth_cost * shape.longest_path
    clones.score[slot] = clones.loss[slot] + clones.cost[slot]


@kernel
def score_on_sample(nursery: Nursery, first: int) -> None:
    """Where selection sees a sample, score the listed clones on it from position `first`."""
    clones = nursery.clones
    living = living_of(clones, nursery.member)
    for position in range(first, nursery.listed if nursery.shared.sample.size else 0):
        slot = living[position]
        _express(nursery, slot)
        clones.score[slot] = _bounded(sample_loss(nursery.shared)) + clones.cost[slot]


@inline_kernel
def weigh(nursery: Nursery, slot: int) -> None:
    clones = nursery.clones
    clones.fitness[slot] = math.exp(nursery.strength * (clones.anchor[nursery.member] - clones.score[slot]))


@inline_kernel
def births_before_mutant(nursery: Nursery) -> int:
    return int(min(-math.log(uniform(nursery.brood.stream)) / nursery.mutation_hazard, 2.0**60))


@kernel
def _find_or_index(nursery: Nursery, slot: int, position: int) -> int:
    clones = nursery.clones
    living, cell = living_of(clones, nursery.member), clones.fingerprint[slot] & nursery.index_mask
    while nursery.index[cell]:
        if are_identical(clones, slot, living[nursery.index[cell] - 1]):
            return nursery.index[cell] - 1
        cell = (cell + 1) & nursery.index_mask
    nursery.index[cell] = position + 1
    return position


@kernel
def _place_of(nursery: Nursery, slot: int) -> int:
    """The position of the listed clone with this newborn's genotype, else the next position."""
    clones = nursery.clones
    if 2 * nursery.listed > nursery.index_mask:
        while 3 * nursery.listed > nursery.index_mask:
            nursery.index_mask = 2 * nursery.index_mask + 1
        for cell in range(nursery.index_mask + 1):
            nursery.index[cell] = 0
        for position in range(nursery.listed):
            known = living_of(clones, nursery.member)[position]
            if not clones.fingerprint[known]:  # a saved state holds none
                take_fingerprint(clones, known)
            _find_or_index(nursery, known, position)
    take_fingerprint(clones, slot)
    return _find_or_index(nursery, slot, nursery.listed)


@kernel
def bear_mutant(nursery: Nursery, position: int) -> int:
    """Mutate a copy of the clone at `position`. Return the position of the mutant's clone, or LETHAL.

    A new clone is listed with a count of 0. The caller must look out for a `shortage`.
    """
    clones, brood, member = nursery.clones, nursery.brood, nursery.member
    mutator, living = brood.mutator, living_of(clones, member)
    parent = living[position]
    if clones.genotypes.size[parent] == clones.genotypes.capacity:
        nursery.shortage = NEEDS_EDGES
    elif nursery.listed == clones.width:
        nursery.shortage = NEEDS_WIDTH
    elif clones.vacancies == 0:
        nursery.shortage = NEEDS_SLOTS
    if nursery.shortage:
        return LETHAL
    if nursery.prepared != parent:
        _express(nursery, parent)
        begin_brood(brood)
        nursery.prepared = parent

    site = draw_site(mutator, brood.stream)
    if mutator.operator[site] == IDENTICAL:
        return position
    step = draw_step(mutator, site, brood.stream)
    candidate = draw_candidate(mutator, site, brood.stream) if mutator.operator[site] == ADD else NONE
    if is_out_of_range(mutator, site, step) or is_lethal(mutator, site, candidate):
        return LETHAL
    slot = clones.vacant[clones.vacancies - 1]
    mutation = make_mutant(mutator, site, candidate, step, nursery.next_gene, clones.genotypes, slot)
    place = _place_of(nursery, slot) if nursery.can_recur else nursery.listed
    if place < nursery.listed:
        return place

    clones.vacancies -= 1
    nursery.next_gene += mutation == SPLIT
    clones.parent[slot], clones.mutation[slot] = parent, mutation
    if not brood.is_scored[site]:
        score_site(brood, site)
    change = change_of_loss(brood, site, candidate, step, math.inf)
    loss = brood.parent_loss + change
    if _CANCELLED * brood.parent_loss <= loss < LARGEST_LOSS:
        clones.loss[slot] = loss if change != 0.0 else clones.loss[parent]  # so that a neutral mutant ties exactly
        clones.cost[slot] = nursery.edge_cost * clones.genotypes.size[slot]
        if nursery.depth_cost != 0.0:
            trace(brood.trial_topology, clones.genotypes, slot)
            clones.cost[slot] += nursery.depth_cost * brood.trial_topology.longest_path
        clones.score[slot] = clones.loss[slot] + clones.cost[slot]
    else:
        examine(nursery, slot)
    living[nursery.listed], nursery.urn.drawn[nursery.listed] = slot, 0
    nursery.listed += 1
    return nursery.listed - 1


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
    for position in range(clones.alive[member], nursery.listed):
        slot = living[position]
        clones.identity[slot], clones.born[slot] = clones.next_identity[member], nursery.generation
        clones.is_logged[slot], clones.owner[slot], clones.birth_loss[slot] = False, member, clones.loss[slot]
        clones.children[clones.parent[slot]] += 1
        clones.next_identity[member] += 1
    alive = died = 0
    for position in range(nursery.listed):
        slot, count = living[position], drawn[position]
        clones.count[slot] = max(count, 1)  # until its own burial, so that a child's does not free it too
        living[alive] = dead[died] = slot
        alive += count > 0
        died += count == 0
    clones.alive[member] = alive
    for position in range(died):
        clones.count[dead[position]] = 0
        bury(clones, dead[position])
