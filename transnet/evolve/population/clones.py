"""The clones of a batch of populations, in one pool of slots, with their family trees.

A clone keeps its slot while it has members or descendants, back to the last common ancestor of its population.
No result depends on which slot a clone has: only on the order in which its population lists the living.
"""

from transnet.compiled.jit import inline_kernel, kernel
from transnet.compiled.struct import Floats, Ints, Struct, copy_words, tail
from transnet.model.genotype import Genotypes
from transnet.model.mutation import NONE


class Clones(Struct):
    slots: int

    # Of each slot.
    genotypes: Genotypes
    count: Ints
    loss: Floats  # expected
    birth_loss: Floats
    estimate: Floats  # where losses are estimated: the clone's own, on the large sample, or 0 until it is needed
    cost: Floats
    score: Floats  # what selection sees: the expected or sample loss, plus the cost
    fitness: Floats  # relative to a score of `anchor`
    parent: Ints  # a slot; NONE for the last common ancestor
    children: Ints  # those that still have a slot
    identity: Ints  # numbered in order of birth within the population
    born: Ints
    mutation: Ints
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
    commonest: Ints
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
def find_commonest(clones: Clones, member: int) -> int:
    living, commonest = living_of(clones, member), clones.commonest[member]
    for position in range(clones.alive[member]):
        if clones.count[living[position]] > clones.count[commonest]:  # in a tie the incumbent stays
            commonest = living[position]
    clones.commonest[member] = commonest
    return commonest


@kernel
def heir_of_root(clones: Clones, member: int) -> int:
    """The only child of a common ancestor that has died out, whose mutation is therefore fixed; else NONE."""
    root, slot = clones.root[member], clones.commonest[member]
    if clones.count[root] or clones.children[root] > 1:
        return NONE
    while clones.parent[slot] != root:
        slot = clones.parent[slot]
    return slot
