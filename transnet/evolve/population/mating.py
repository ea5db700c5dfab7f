"""The child of two parents. Each edge, present or absent, and each basal level comes from either with chance 1/2."""

from transnet.compiled.calls import entry_point
from transnet.compiled.jit import inline_kernel, kernel
from transnet.compiled.random import Stream, below, uniform
from transnet.compiled.struct import copy_words, prefetch, tail
from transnet.evolve.population.clones import Clones, living_of
from transnet.evolve.population.couples import Couples
from transnet.evolve.population.index import enter, look_up, refresh
from transnet.evolve.population.nursery import LETHAL, NEEDS_EDGES, Nursery, enlist, examine_traced, has_vacancy
from transnet.evolve.population.prints import BLOCK, blend_block, fingerprint_of, wiring_print
from transnet.model.genotype import BASAL, Genotypes, copy_genotype, sorts_after
from transnet.model.mutants import keeps_constraints
from transnet.model.mutation import NONE, RECOMBINATION
from transnet.model.sites import Mutator
from transnet.model.topology import drop_dangling_genes, has_cycle, trace, trace_weights

_COINS = 6 * BLOCK  # that one random number tosses
_AHEAD = 6


@inline_kernel
def _blend(clones: Clones, stream: Stream, first: int, second: int, couples: Couples, couple: int) -> None:
    """Of parents that are wired alike, only the weights need mixing."""
    genotypes, embryos, fingerprint = clones.genotypes, couples.embryos, clones.wiring[first]
    if couples.wiring[couple] != fingerprint:
        copy_genotype(genotypes, first, embryos, couple)
        couples.wiring[couple] = fingerprint
    tails, heads = (
        tail(genotypes.weight, first * genotypes.capacity),
        tail(genotypes.weight, second * genotypes.capacity),
    )
    weights, size, coins, start = tail(embryos.weight, couple * embryos.capacity), embryos.size[couple], 0, 0
    while start < size:
        if coins <= 1:
            coins = below(stream, 1 << _COINS) | 1 << _COINS  # the top bit marks the end
        fingerprint += blend_block(weights, heads, tails, coins, start, size)
        coins, start = coins >> BLOCK, start + BLOCK
    couples.fingerprint[couple] = fingerprint


@kernel
def _cross(genotypes: Genotypes, stream: Stream, first: int, second: int, embryos: Genotypes, row: int) -> bool:
    """Returns whether the child fits its row. A gene that only one parent has keeps that parent's basal level."""
    capacity, gene, regulator = genotypes.capacity, genotypes.gene, genotypes.regulator
    left, right, size = first * capacity, second * capacity, 0
    left_end, right_end = left + genotypes.size[first], right + genotypes.size[second]
    while left < left_end or right < right_end:
        in_left, in_right = left < left_end, right < right_end
        if in_left and in_right:
            in_left = not sorts_after(genotypes, left, gene[right], regulator[right])
            in_right = not sorts_after(genotypes, right, gene[left], regulator[left])
        is_heads = uniform(stream) < 0.5
        cell = left if in_left and (is_heads or not in_right) else right
        if (in_left if is_heads else in_right) or regulator[cell] == BASAL:
            if size == capacity:
                return False
            new = row * capacity + size
            embryos.gene[new], embryos.regulator[new] = gene[cell], regulator[cell]
            embryos.weight[new], size = genotypes.weight[cell], size + 1
        left, right = left + in_left, right + in_right
    embryos.size[row] = size
    return True


@kernel
def _conceive(nursery: Nursery, first: int, second: int, couple: int) -> None:
    """From parents that are wired differently."""
    couples, mutator, embryos = nursery.couples, nursery.mutator, nursery.couples.embryos
    if not _cross(nursery.clones.genotypes, nursery.stream, first, second, embryos, couple):
        nursery.shortage = NEEDS_EDGES
        return
    if mutator.max_depth > 1 or mutator.trial.has_feedback:
        drop_dangling_genes(embryos, couple, mutator.trial)
    couples.wiring[couple] = wiring_print(embryos, couple)
    couples.fingerprint[couple] = fingerprint_of(embryos, couple, couples.wiring[couple])


@kernel
def _is_viable(mutator: Mutator, embryos: Genotypes, row: int) -> bool:
    if mutator.max_depth > 1 and not mutator.trial.has_feedback and has_cycle(embryos, row, mutator.trial):
        return False
    trace(mutator.trial, embryos, row)
    return keeps_constraints(mutator, mutator.trial)


@inline_kernel
def _prefetch_weights(genotypes: Genotypes, slot: int) -> None:
    """The first few cache lines, after which the processor follows by itself."""
    for row in (0, BLOCK, 2 * BLOCK - 1):
        prefetch(genotypes.weight, slot * genotypes.capacity + row)


@inline_kernel
def _prefetch_vacancy(clones: Clones) -> None:
    """Scoring a child waits for every store before it, so a later child's slot is fetched early."""
    slot = clones.vacant[max(clones.vacancies - _AHEAD, 0)]
    _prefetch_weights(clones.genotypes, slot)
    for numbers in (clones.loss, clones.estimate, clones.cost, clones.score):
        prefetch(numbers, slot)
    for labels in (clones.parent, clones.mutation, clones.fingerprint, clones.wiring):
        prefetch(labels, slot)


@kernel
def _found_clone(nursery: Nursery, couple: int) -> int:
    """From an embryo that is like no listed clone. Returns its position, or LETHAL."""
    clones, couples, embryos = nursery.clones, nursery.couples, nursery.couples.embryos
    living, wiring = living_of(clones, nursery.member), couples.wiring[couple]
    parent = living[couples.first[couple]]
    if not has_vacancy(nursery) or not (
        wiring == clones.wiring[parent] or _is_viable(nursery.mutator, embryos, couple)
    ):
        return LETHAL
    slot, capacity = clones.vacant[clones.vacancies - 1], embryos.capacity
    _prefetch_vacancy(clones)
    if clones.wiring[slot] == wiring:  # of the slot's last holder
        weights = tail(clones.genotypes.weight, slot * capacity)
        copy_words(weights, tail(embryos.weight, couple * capacity), embryos.size[couple])
    else:
        copy_genotype(embryos, couple, clones.genotypes, slot)
    clones.wiring[slot], clones.fingerprint[slot] = wiring, couples.fingerprint[couple]
    if couples.traced == wiring:
        trace_weights(nursery.mutator.parent, embryos, couple)
    else:
        trace(nursery.mutator.parent, embryos, couple)
    couples.traced = wiring
    examine_traced(nursery, slot)
    refresh(nursery.index, clones, living, nursery.listed)
    enter(nursery.index, couples.fingerprint[couple], nursery.listed)
    return enlist(nursery, parent, RECOMBINATION)


@entry_point
def bear_recombinants(nursery: Nursery) -> None:
    clones, couples, index = nursery.clones, nursery.couples, nursery.index
    living, genotypes = living_of(clones, nursery.member), clones.genotypes
    refresh(index, clones, living, nursery.listed)
    couples.traced = 0
    for couple in range(couples.count):
        first, second = living[couples.first[couple]], living[couples.second[couple]]
        prefetch(clones.wiring, second)
        _prefetch_weights(genotypes, first)
        _prefetch_weights(genotypes, second)
    for couple in range(couples.count):
        first, second = living[couples.first[couple]], living[couples.second[couple]]
        if clones.wiring[first] == clones.wiring[second]:
            _blend(clones, nursery.stream, first, second, couples, couple)
        else:
            _conceive(nursery, first, second, couple)
        prefetch(index.cells, couples.fingerprint[couple] & index.mask)
    for couple in range(couples.count):
        position = look_up(index, couples.fingerprint[couple])
        couples.child[couple] = _found_clone(nursery, couple) if position == NONE else position
