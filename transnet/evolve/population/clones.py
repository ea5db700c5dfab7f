"""The clones of a batch of populations, in one pool of slots: their family trees, their demes and their fingerprints.

A clone keeps its slot while it has members or descendants, back to the last common ancestor of its population.
No result depends on which slot a clone has: only on the order in which its population lists the living.
"""

import functools

import numpy as np

from transnet.compiled.jit import inline_kernel, kernel
from transnet.compiled.struct import Floats, Ints, Struct, copy_words, tail
from transnet.evaluators.interface import LETHAL_LOSS
from transnet.model.genotype import BASAL, Genotypes
from transnet.model.mutation import NONE, RECOMBINATION


class Clones(Struct):
    slots: int
    keys: Ints  # of fingerprints

    # Of each slot.
    genotypes: Genotypes
    count: Ints
    loss: Floats  # expected
    birth_loss: Floats
    estimate: Floats  # where losses are estimated: the clone's own, on the large sample, or 0 until it is needed
    cost: Floats
    score: Floats  # what selection sees: the expected or sample loss, plus the cost
    fitness: Floats  # relative to a score of `anchor`
    edges: Ints  # their number plus 1, or 0 until it is needed
    survivors: Ints  # under truncation: the members that were not born in this generation
    parent: Ints  # a slot; NONE for the last common ancestor
    children: Ints  # those that still have a slot
    identity: Ints  # numbered in order of birth within the population
    born: Ints
    mutation: Ints  # its kind; for more than one, SEVERAL and 1 for each beyond two
    is_logged: Ints
    fingerprint: Ints  # equal for equal genotypes; 0 until it is needed
    wiring: Ints  # the same without the weights; it outlasts the clone, as the rows do
    owner: Ints
    vacant: Ints  # a stack of slots
    vacancies: int
    has_one_wiring: int  # every slot, vacant or not, has the same edges, and only their weights can change
    reused: int  # slots taken since the stack was sorted

    # Of each member of the batch.
    width: int
    living: Ints  # members x width slots
    alive: Ints
    root: Ints
    standard: Ints  # the clone that stands for the population: its commonest, or under truncation its best
    shown: Ints  # the identity of the clone that the edits have reached
    next_identity: Ints
    anchor: Floats

    # A cohort is the part of a clone that lives in one deme. Each member's are listed by deme; one deme needs no list.
    demes: int
    first_cohort: Ints  # members x (demes + 1)
    cohort_clone: Ints  # members x width positions in the list of the living
    cohort_count: Ints


@inline_kernel
def living_of(clones: Clones, member: int) -> Ints:
    return tail(clones.living, member * clones.width)


@inline_kernel
def vacate(clones: Clones, slot: int) -> None:
    clones.vacant[clones.vacancies] = slot
    clones.vacancies += 1


@kernel
def sort_vacancies(clones: Clones) -> None:
    """Between generations: hand out low slots first, in order, which keeps many short-lived clones in the cache."""
    if 8 * clones.reused < clones.slots:
        return
    vacant, count, children, vacancies = clones.vacant, clones.count, clones.children, 0
    for slot in range(clones.slots - 1, -1, -1):
        vacant[vacancies] = slot
        vacancies += (count[slot] | children[slot]) == 0
    clones.vacancies, clones.reused = vacancies, 0


@kernel
def bury(clones: Clones, dead: Ints, died: int) -> None:
    """Free the listed slots, which have no members and no children, and each ancestor that is then left so."""
    count, children, parent_of = clones.count, clones.children, clones.parent
    while died:
        buried, died = died, 0
        copy_words(tail(clones.vacant, clones.vacancies), dead, buried)
        clones.vacancies += buried
        for position in range(buried):
            parent = dead[died] = parent_of[dead[position]]
            children[parent] -= 1
            died += (count[parent] | children[parent]) == 0


@kernel
def skip_ancestors(clones: Clones, member: int, marks: Ints) -> None:
    """Free each dead ancestor that is in no genealogy, and whose only line goes through a child of two parents.

    With sex every birth is a clone, and most of the tree would be such. `marks` are all 0 before and after.
    """
    living, parent_of, children = living_of(clones, member), clones.parent, clones.children
    for mark in (1, 0):
        for position in range(clones.alive[member]):
            slot = living[position]
            while slot != NONE and marks[slot] != mark:
                marks[slot], parent = mark, parent_of[slot]
                while mark and clones.mutation[slot] == RECOMBINATION and parent != NONE:
                    if clones.count[parent] | clones.is_logged[parent] | (children[parent] - 1):
                        break
                    children[parent] = 0
                    vacate(clones, parent)
                    parent = parent_of[slot] = parent_of[parent]
                slot = parent


@kernel
def find_commonest(clones: Clones, member: int) -> int:
    """In a tie the standard stays. A lethal clone counts only if all are."""
    living, count, loss, commonest = living_of(clones, member), clones.count, clones.loss, clones.standard[member]
    most = min(count[commonest], 1) if loss[commonest] == LETHAL_LOSS else 2 * count[commonest]
    for position in range(clones.alive[member]):
        slot = living[position]
        if 2 * count[slot] > most and (loss[slot] < LETHAL_LOSS or not most):
            commonest, most = slot, 1 if loss[slot] == LETHAL_LOSS else 2 * count[slot]
    return commonest


@inline_kernel
def edges_of(clones: Clones, slot: int) -> int:
    if not clones.edges[slot]:
        regulators, edges = tail(clones.genotypes.regulator, slot * clones.genotypes.capacity), 1
        for row in range(clones.genotypes.size[slot]):
            edges += regulators[row] != BASAL
        clones.edges[slot] = edges
    return clones.edges[slot] - 1


@kernel
def heir_of_root(clones: Clones, member: int) -> int:
    """The only child of a common ancestor that has died out, whose mutation is therefore fixed; else NONE."""
    root, slot = clones.root[member], clones.standard[member]
    if clones.count[root] or clones.children[root] > 1:
        return NONE
    while clones.parent[slot] != root:
        slot = clones.parent[slot]
    return slot


# One generation's organisms, deme by deme.


class Cohorts(Struct):
    first: Ints  # deme d has the cohorts from first[d] up to first[d + 1]
    clone: Ints  # a position in the list of the living
    count: Ints
    # While they are being listed.
    start: int  # of the deme in hand
    end: int
    room: int
    is_full: int
    latest: Ints  # by position: the cohort last made of that clone, which may be out of date


def new_cohorts(demes: int, room: int) -> Cohorts:
    return Cohorts(first=demes + 1, room=room, **dict.fromkeys(("clone", "count", "latest"), room))


@kernel
def fetch_cohorts(cohorts: Cohorts, clones: Clones, member: int) -> None:
    if clones.demes > 1:
        copy_words(cohorts.first, tail(clones.first_cohort, member * (clones.demes + 1)), clones.demes + 1)
        copy_words(cohorts.clone, tail(clones.cohort_clone, member * clones.width), cohorts.first[clones.demes])
        copy_words(cohorts.count, tail(clones.cohort_count, member * clones.width), cohorts.first[clones.demes])
        return
    living, clone, count, counts = living_of(clones, member), cohorts.clone, cohorts.count, clones.count
    cohorts.first[1] = clones.alive[member]
    for position in range(cohorts.first[1]):
        clone[position], count[position] = position, counts[living[position]]


@kernel
def drop_empty(cohorts: Cohorts, demes: int) -> None:
    clone, count, start, kept = cohorts.clone, cohorts.count, 0, 0
    for deme in range(demes):
        for cohort in range(start, cohorts.first[deme + 1]):
            clone[kept], count[kept] = clone[cohort], count[cohort]
            kept += count[cohort] > 0
        start, cohorts.first[deme + 1] = cohorts.first[deme + 1], kept


@inline_kernel
def open_deme(cohorts: Cohorts, deme: int) -> None:
    """Go on to list this deme. They are listed in order."""
    if deme == 0:
        cohorts.end, cohorts.is_full = 0, False
    cohorts.first[deme] = cohorts.start = cohorts.end


@inline_kernel
def copy_deme(cohorts: Cohorts, source: Cohorts, deme: int, counts: Ints) -> None:
    """Begin the deme in hand with the clones that it has in `source`, and these counts."""
    size, start = source.first[deme + 1] - source.first[deme], cohorts.start
    if start + size > cohorts.room:
        cohorts.is_full = True
        return
    given, clone, count, latest = tail(source.clone, source.first[deme]), cohorts.clone, cohorts.count, cohorts.latest
    for cohort in range(size):
        clone[start + cohort], count[start + cohort] = given[cohort], counts[cohort]
        latest[given[cohort]] = start + cohort
    cohorts.end = start + size


@inline_kernel
def join(cohorts: Cohorts, position: int, count: int) -> None:
    """Add members of a clone to the deme in hand."""
    cohort = cohorts.latest[position]
    if cohorts.start <= cohort < cohorts.end and cohorts.clone[cohort] == position:
        cohorts.count[cohort] += count
    elif cohorts.end == cohorts.room:
        cohorts.is_full = True
    else:
        cohorts.clone[cohorts.end], cohorts.count[cohorts.end] = position, count
        cohorts.latest[position] = cohorts.end
        cohorts.end += 1


@kernel
def store_cohorts(cohorts: Cohorts, clones: Clones, member: int, listed: int, totals: Ints) -> None:
    """Add up the listed clones' `totals`, and keep the cohorts for when those with none have left the list."""
    clone, count = cohorts.clone, cohorts.count
    for position in range(listed):
        totals[position] = 0
    for cohort in range(cohorts.end):
        totals[clone[cohort]] += count[cohort]
    if clones.demes == 1:
        return
    new_position, alive = cohorts.latest, 0
    for position in range(listed):
        new_position[position] = alive
        alive += totals[position] > 0
    first, kept = tail(clones.first_cohort, member * (clones.demes + 1)), 0
    kept_clone = tail(clones.cohort_clone, member * clones.width)
    kept_count = tail(clones.cohort_count, member * clones.width)
    cohorts.first[clones.demes] = cohorts.end
    for deme in range(clones.demes):
        for cohort in range(cohorts.first[deme], cohorts.first[deme + 1]):
            kept_clone[kept], kept_count[kept] = new_position[clone[cohort]], count[cohort]
            kept += count[cohort] > 0
        first[deme + 1] = kept


# A fingerprint is two NH hashes (Black et al. 1999, "UMAC"), whose 32-bit products any processor vectorises. Each
# fails to tell two genotypes apart with a chance of 2^-32, so with its 64 bits the chance is about 1e-19.

_SPREAD, _STRIDE = 0x2545F4914F6CDD1D, 0x5851F42D4C957F2D


@functools.lru_cache(4)
def hash_keys(capacity: int) -> Ints:
    """Two for each row. No result depends on them."""
    return np.random.default_rng(0).integers(-(2**63), 2**63, 2 * capacity)


@inline_kernel
def _scramble(word: int | np.uint64) -> int:
    bits = np.uint64(word)
    for _ in range(2):
        bits = (bits ^ bits >> np.uint64(32)) * np.uint64(_SPREAD)
    return int(np.int64(bits ^ bits >> np.uint64(32)))


@inline_kernel
def _product_of_halves(word: int, key: int) -> np.uint64:
    bits = np.uint64(word) + np.uint64(key)
    return (bits & np.uint64(2**32 - 1)) * (bits >> np.uint64(32))


@inline_kernel
def _bits_of(weight: float) -> int:
    return int(np.float64(weight + 0.0).view(np.int64))  # -0 becomes 0


@inline_kernel
def edge_hash(genotypes: Genotypes, cell: int) -> int:
    return _scramble((genotypes.gene[cell] + 1) * _STRIDE + genotypes.regulator[cell])


@inline_kernel
def allele_hash(edge: int, weight: float) -> int:
    """Of the edge with this hash, when it has this weight."""
    return _scramble(edge + _bits_of(weight))


@kernel
def wiring_hash(clones: Clones, genotypes: Genotypes, row: int) -> int:
    """Of the edges without their weights."""
    genes, regulators = (
        tail(genotypes.gene, row * genotypes.capacity),
        tail(genotypes.regulator, row * genotypes.capacity),
    )
    keys, more_keys, one, other = clones.keys, tail(clones.keys, genotypes.capacity), np.uint64(0), np.uint64(0)
    for cell in range(genotypes.size[row]):
        edge = genes[cell] << 41 ^ regulators[cell] & (2**41 - 1)
        one, other = one + _product_of_halves(edge, keys[cell]), other + _product_of_halves(edge, more_keys[cell])
    return _scramble(genotypes.size[row] + 1 + _scramble(one) + int(np.int64(other)))


@inline_kernel
def fingerprint_of(clones: Clones, genotypes: Genotypes, row: int, wiring: int) -> int:
    """From the `wiring_hash` and the weights."""
    weights = tail(genotypes.weight, row * genotypes.capacity)
    keys, more_keys, one, other = clones.keys, tail(clones.keys, genotypes.capacity), np.uint64(0), np.uint64(0)
    for cell in range(genotypes.size[row]):
        bits = _bits_of(weights[cell])
        one, other = one + _product_of_halves(bits, keys[cell]), other + _product_of_halves(bits, more_keys[cell])
    return wiring + _scramble(one) + int(np.int64(other))


# Finding the clone that already has a newborn's genotype.


class Index(Struct):
    """A hash table of one population's listed clones."""

    cells: Ints  # 0, or the high bits of a fingerprint over a position plus 1
    mask: int  # 0 until it is built


def new_index(width: int) -> Index:
    return Index(cells=12 * width + 2)


@inline_kernel
def take_fingerprint(clones: Clones, slot: int) -> None:
    clones.wiring[slot] = wiring_hash(clones, clones.genotypes, slot)
    clones.fingerprint[slot] = fingerprint_of(clones, clones.genotypes, slot, clones.wiring[slot])


@inline_kernel
def _cell_for(index: Index, fingerprint: int) -> int:
    cells, mask = index.cells, index.mask
    cell = fingerprint & mask
    while ((cells[cell] ^ fingerprint) & ~mask != 0) & (cells[cell] != 0):
        cell = (cell + 1) & mask
    return cell


@inline_kernel
def look_up(index: Index, fingerprint: int) -> int:
    """The position of the clone, or -1."""
    return (index.cells[_cell_for(index, fingerprint)] & index.mask) - 1


@inline_kernel
def enter(index: Index, fingerprint: int, position: int) -> None:
    index.cells[_cell_for(index, fingerprint)] = fingerprint & ~index.mask | position + 1


@kernel
def _rebuild(index: Index, clones: Clones, living: Ints, listed: int) -> None:
    while 6 * listed > index.mask:
        index.mask = 2 * index.mask + 1
    cells = index.cells
    for cell in range(index.mask + 1):
        cells[cell] = 0
    for position in range(listed - 1, -1, -1):  # of two alike, the first is found
        if not clones.fingerprint[living[position]]:  # a saved state holds none
            take_fingerprint(clones, living[position])
        enter(index, clones.fingerprint[living[position]], position)


@inline_kernel
def refresh(index: Index, clones: Clones, living: Ints, listed: int) -> None:
    """See that the listed clones have fingerprints and cells, and that there is room for one more."""
    if 3 * listed > index.mask:
        _rebuild(index, clones, living, listed)
