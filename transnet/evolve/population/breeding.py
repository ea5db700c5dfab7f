"""One generation in the making: scoring clones, and bringing mutants and the children of two parents into the world.

Nothing here is final until `settle`, so a generation that runs out of room is dropped and lived again.
"""

import math

from transnet.compiled.calls import method, optional_kernel
from transnet.compiled.inner import blend
from transnet.compiled.jit import inline_kernel, kernel
from transnet.compiled.random import Stream, below, uniform
from transnet.compiled.struct import Floats, Ints, Struct, copy_words, prefetch, tail
from transnet.evaluators.interface import (
    LARGEST_LOSS,
    LETHAL_LOSS,
    Evaluator,
    change_of_loss,
    loss_of,
    prepare,
    renew,
    screen_site,
)
from transnet.evaluators.switches import Switches, loss_of_row
from transnet.evolve.population.clones import (
    Clones,
    Cohorts,
    Index,
    bury,
    drop_empty,
    edges_of,
    enter,
    fetch_cohorts,
    find_commonest,
    fingerprint_of,
    living_of,
    look_up,
    refresh,
    take_fingerprint,
    vacate,
    wiring_hash,
)
from transnet.evolve.population.draws import Urn
from transnet.model.genotype import (
    BASAL,
    Genotypes,
    copy_genotype,
    drop_dangling_genes,
    empty_genotypes,
    gene_after,
    rows_differ,
    sorts_after,
    trace,
    trace_weights,
)
from transnet.model.mutants import (
    LETHAL,
    Costs,
    Mutator,
    breed,
    cost_of,
    draw_move,
    is_viable,
    largest_mutant,
    list_sites,
    make_mutant,
    mutate,
    mutate_in_place,
)
from transnet.model.mutation import (
    CUSTOM,
    IDENTICAL,
    MULTIPLY,
    NONE,
    RECOMBINATION,
    SCALE,
    SEVERAL,
    Move,
    changes_a_weight,
    set_move,
)

MOST_COUPLES = 32
_COINS = 48  # that one random number tosses


class Couples(Struct):
    """Parents that wait to be crossed. A few dozen are done at once, so that their reads of memory overlap."""

    count: int
    first: Ints  # positions in the list of the living
    second: Ints
    ticket: Floats  # where a lottery is yet to name the second
    child: Ints  # likewise, once they are crossed; or LETHAL
    embryos: Genotypes
    wiring: Ints  # of each embryo
    fingerprint: Ints
    own_coin: Ints  # of each row, without linkage
    traced: int  # the wiring of the embryo that is traced in the mutator, or 0


def new_couples(capacity: int) -> Couples:
    lists = dict.fromkeys(("first", "second", "ticket", "child", "wiring", "fingerprint"), MOST_COUPLES)
    return Couples(embryos=empty_genotypes(MOST_COUPLES, capacity), own_coin=range(_COINS), **lists)


ALIVE, EXTINCT, UNFINISHED = range(3)
ROOM_ENOUGH, NEEDS_SLOTS, NEEDS_WIDTH, NEEDS_EDGES = range(4)
_TIE = 1e-12
_CANCELLED = 1e-6  # a mutant with less than this share of its parent's loss is scored afresh, for its digits


class Breeding(Struct):
    clones: Clones
    reproduce: int
    find_best: int
    bear_recombinants: int
    bear_child: int  # if it is linked, it makes every new genotype
    mutator: Mutator
    stream: Stream
    move: Move
    expected: Evaluator
    seen: Evaluator
    switches: Switches
    is_sampled: int  # whether selection sees another loss than the expected one
    estimates: int  # whether the expected loss is too dear to work out for every mutant
    may_be_negative: int  # as a loss that stands for a fitness may
    costs: Costs
    urn: Urn  # by position in the list of the living; `drawn` holds the next generation's counts
    size: int  # of a deme
    strength: float
    survivors: int  # of a deme, under truncation and Pareto selection; else 0
    cost_chance: float
    counts_edges: int  # whether selection is Pareto's
    mutation_hazard: float  # -log(1 - mutant share)
    mutant_share: float
    one_mutation: float  # the share of births with just one. If that is less, their number is Poisson
    is_linked: int
    recombination: float
    migration: float
    bears_in_cache: int  # whether a child that only differs in weights can be made where it is scored
    can_recur: int  # whether mutation can make one genotype twice, as deleting an edge does
    order: Ints  # scratch, by position
    index: Index
    couples: Couples
    parents: Cohorts
    children: Cohorts
    crossed: Cohorts  # the deme's children of two parents, where those have had their mutations
    lottery: Urn  # by cohort of parents; a `share` is in proportion to its chance of a birth
    total_share: Floats  # of each deme

    member: int
    generation: int
    is_rescored: int  # whether the scores may differ from the last generation's
    luck: float  # a uniform number, which chooses among the best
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
def reproduce(breeding: Breeding) -> int:
    """Leave the next generation's counts in the urn. Returns ALIVE, EXTINCT, or UNFINISHED to be called again."""
    raise NotImplementedError


@inline_kernel
def _trace_clone(breeding: Breeding, slot: int) -> None:
    shape, genotypes = breeding.mutator.parent, breeding.clones.genotypes
    if breeding.clones.has_one_wiring and shape.rows == genotypes.size[slot]:
        trace_weights(shape, genotypes, slot)
    else:
        trace(shape, genotypes, slot)


@kernel
def _loss(breeding: Breeding, evaluator: Evaluator, slot: int) -> float:
    _trace_clone(breeding, slot)
    breeding.prepared = NONE
    return loss_of(evaluator)


@kernel
def _set_loss(breeding: Breeding, slot: int, loss: float) -> None:
    """With the clone's cost, and its score on the expected loss."""
    clones, shape = breeding.clones, breeding.mutator.trial
    clones.loss[slot], clones.estimate[slot], clones.cost[slot] = loss, 0.0, 0.0
    if breeding.costs.of_edge != 0.0 or breeding.costs.of_layer != 0.0:
        trace(shape, clones.genotypes, slot)
        clones.cost[slot] = cost_of(breeding.costs, shape)
    clones.score[slot] = loss + clones.cost[slot]


@kernel
def examine(breeding: Breeding, slot: int) -> None:
    """Work out a clone's loss from its genotype, unless that waits for `estimate_losses`."""
    if breeding.switches.loss_of_row:
        loss = loss_of_row(breeding.switches, breeding.clones.genotypes, slot, breeding.mutator.parent)
    else:
        loss = 0.0 if breeding.estimates else _loss(breeding, breeding.expected, slot)
    _set_loss(breeding, slot, loss)


@kernel
def score_on_sample(breeding: Breeding, first: int) -> None:
    """Where selection sees a sample, score the listed clones on it from position `first`."""
    clones = breeding.clones
    living = living_of(clones, breeding.member)
    for position in range(first, breeding.listed if breeding.is_sampled else 0):
        slot = living[position]
        if clones.loss[slot] < LETHAL_LOSS:
            clones.score[slot] = _loss(breeding, breeding.seen, slot) + clones.cost[slot]


@inline_kernel
def score_at(breeding: Breeding, position: int) -> float:
    return breeding.clones.score[living_of(breeding.clones, breeding.member)[position]]


@kernel
def gather_parents(breeding: Breeding) -> bool:
    """List the living, but for those that this generation's world or sample kills. Returns whether any are left."""
    parents, demes, deaths = breeding.parents, breeding.clones.demes, 0
    fetch_cohorts(parents, breeding.clones, breeding.member)
    for cohort in range(parents.first[demes] if breeding.is_rescored else 0):
        if score_at(breeding, parents.clone[cohort]) == LETHAL_LOSS:
            parents.count[cohort], deaths = 0, deaths + 1
    if deaths:
        drop_empty(parents, demes)
    return parents.first[demes] > 0


@inline_kernel
def tie_with(score: float) -> float:
    """How far from a score another may be, and differ only by rounding."""
    return _TIE * abs(score)


@optional_kernel
def find_best(breeding: Breeding) -> int:
    """A clone of the least loss. Under truncation it is that of a random survivor, if one has so little.

    Under Pareto selection it has the fewest edges, and in a tie the standard stays.
    """
    clones, member, tied, least = breeding.clones, breeding.member, breeding.order, LETHAL_LOSS
    living, loss, best = living_of(clones, member), clones.loss, clones.standard[member]
    for position in range(clones.alive[member]):
        least = min(least, loss[living[position]])
    if least == LETHAL_LOSS:
        return best
    limit, ties = least + tie_with(least), 0
    for position in range(clones.alive[member]):
        tied[ties] = living[position]
        ties += loss[living[position]] <= limit
    if breeding.counts_edges:
        if not (clones.count[best] and loss[best] <= limit):
            best = tied[int(breeding.luck * ties)]
        for tie in range(ties):
            if edges_of(clones, tied[tie]) < edges_of(clones, best):
                best = tied[tie]
        return best
    survivors = organisms = 0
    for tie in range(ties):
        survivors, organisms = survivors + clones.survivors[tied[tie]], organisms + clones.count[tied[tie]]
    counts, chosen = clones.survivors if survivors else clones.count, int(breeding.luck * (survivors or organisms))
    for tie in range(ties):
        best, chosen = tied[tie], chosen - counts[tied[tie]]
        if chosen < 0:
            break
    return best


@kernel
def choose_standard(breeding: Breeding) -> int:
    clones, member = breeding.clones, breeding.member
    clones.standard[member] = find_best(breeding) if breeding.survivors else find_commonest(clones, member)
    return clones.standard[member]


@kernel
def estimate_losses(breeding: Breeding) -> None:
    """Score the settled clones on the next generation's sample, which selection has yet to see.

    The standard gets the expected loss's own estimate, and the others differ from it as on that sample.
    """
    clones, member = breeding.clones, breeding.member
    breeding.stream.generation, breeding.listed = breeding.generation + 1, clones.alive[member]
    renew(breeding.seen, member)
    score_on_sample(breeding, 0)
    living = living_of(clones, member)
    for position in range(breeding.listed):
        clones.loss[living[position]] = clones.score[living[position]] - clones.cost[living[position]]
    standard = choose_standard(breeding)
    if clones.estimate[standard] == 0.0:
        clones.estimate[standard] = _loss(breeding, breeding.expected, standard)
    known, seen = clones.estimate[standard], clones.loss[standard]
    if max(known, seen) == LETHAL_LOSS:  # only a generation's own sample kills
        known = seen = 0.0
    for position in range(breeding.listed):
        slot = living[position]
        loss = known + (clones.loss[slot] - seen)
        clones.loss[slot] = loss if breeding.may_be_negative else max(loss, 0.0)
        if clones.born[slot] == breeding.generation:
            clones.birth_loss[slot] = clones.loss[slot]


@inline_kernel
def weigh(breeding: Breeding, slot: int) -> None:
    clones = breeding.clones
    clones.fitness[slot] = math.exp(breeding.strength * (clones.anchor[breeding.member] - clones.score[slot]))


@kernel
def anchor_on(breeding: Breeding, score: float) -> None:
    """Give this score a fitness of 1."""
    breeding.clones.anchor[breeding.member] = score
    for position in range(breeding.listed):
        weigh(breeding, living_of(breeding.clones, breeding.member)[position])


@inline_kernel
def births_before_mutant(breeding: Breeding) -> int:
    return int(min(-math.log(uniform(breeding.stream)) / breeding.mutation_hazard, 2.0**60))


@inline_kernel
def other_deme(breeding: Breeding, deme: int) -> int:
    other = below(breeding.stream, breeding.clones.demes - 1)
    return other + (other >= deme)


@inline_kernel
def has_vacancy(breeding: Breeding) -> bool:
    """Whether one more clone can be listed. Its slot would be the top vacant one."""
    if breeding.listed == breeding.clones.width:
        breeding.shortage = NEEDS_WIDTH
    elif breeding.clones.vacancies == 0:
        breeding.shortage = NEEDS_SLOTS
    return not breeding.shortage


@inline_kernel
def enlist(breeding: Breeding, parent: int, mutation: int) -> int:
    """List the genotype in the top vacant slot as a new clone with a count of 0, and return its position."""
    clones, position = breeding.clones, breeding.listed
    clones.vacancies, clones.reused = clones.vacancies - 1, clones.reused + 1
    slot = clones.vacant[clones.vacancies]
    clones.parent[slot], clones.mutation[slot] = parent, mutation
    living_of(clones, breeding.member)[position], breeding.urn.drawn[position] = slot, 0
    breeding.listed += 1
    return position


@inline_kernel
def _known(breeding: Breeding, position: int) -> int:
    """A newborn is like the clone at this position, which the world may have killed."""
    return LETHAL if breeding.is_rescored and score_at(breeding, position) == LETHAL_LOSS else position


@kernel
def _draw_move(breeding: Breeding, parent: int) -> int:
    """Draw `breeding.move` for the clone in a slot. Returns the kind of mutation, or LETHAL."""
    mutator, stream, move = breeding.mutator, breeding.stream, breeding.move
    if breeding.prepared != parent:
        _trace_clone(breeding, parent)
        list_sites(mutator, stream)
        if breeding.expected.change_of_loss:
            prepare(breeding.expected)
        breeding.prepared = parent
    if mutator.breed:
        uniform(stream)  # the plug-in's generator follows the stream's position
        set_move(move, 0, 0, 0.0)
        if not breed(mutator) > 0.0:
            return LETHAL
        if mutator.litter.capacity > breeding.clones.genotypes.capacity:
            breeding.shortage = NEEDS_EDGES
        return LETHAL if breeding.shortage else CUSTOM
    return draw_move(mutator, stream, move)


@kernel
def _examine_mutant(breeding: Breeding, parent: int, slot: int) -> None:
    expected, loss, change = breeding.expected, math.nan, 0.0
    if expected.change_of_loss:
        screen_site(expected, breeding.move.site)
        change = change_of_loss(expected, breeding.move, math.inf)
        loss = expected.parent_loss + change
    if _CANCELLED * expected.parent_loss <= loss < LARGEST_LOSS:
        _set_loss(breeding, slot, loss if change != 0.0 else breeding.clones.loss[parent])  # a neutral one ties exactly
    else:
        examine(breeding, slot)


@kernel
def bear_mutant(breeding: Breeding, position: int) -> int:
    """Mutate a copy of the clone at `position`. Return the position of the mutant's clone, or LETHAL.

    The caller must look out for a `shortage`.
    """
    if breeding.bear_child:
        return bear_child(breeding, position, position, uniform(breeding.stream) * breeding.mutant_share)
    clones, mutator, index = breeding.clones, breeding.mutator, breeding.index
    living = living_of(clones, breeding.member)
    parent = living[position]
    if largest_mutant(mutator, clones.genotypes.size[parent]) > clones.genotypes.capacity:
        breeding.shortage = NEEDS_EDGES
    fate = _draw_move(breeding, parent) if has_vacancy(breeding) else LETHAL
    if fate == IDENTICAL or fate == LETHAL:
        return position if fate == IDENTICAL else LETHAL
    slot = clones.vacant[clones.vacancies - 1]
    if clones.has_one_wiring:
        held = mutator.parent.genotype
        copy_words(tail(clones.genotypes.weight, slot * clones.genotypes.capacity), held.weight, held.size[0])
        mutation = mutate(mutator, breeding.move, mutator.next_gene, clones.genotypes, slot)
    else:
        mutation = make_mutant(mutator, breeding.move, mutator.next_gene, clones.genotypes, slot)
    clones.fingerprint[slot] = clones.wiring[slot] = 0
    is_indexed = breeding.can_recur or breeding.recombination > 0.0
    if is_indexed:
        refresh(index, clones, living, breeding.listed)
        take_fingerprint(clones, slot)
        known = look_up(index, clones.fingerprint[slot])
        if known != NONE:
            return _known(breeding, known)
    elif mutation == SCALE or mutation == MULTIPLY:
        genotypes, capacity = clones.genotypes, clones.genotypes.capacity
        if not rows_differ(genotypes, parent * capacity, genotypes, slot * capacity, genotypes.size[slot]):
            return position  # it met only weights of 0
    _examine_mutant(breeding, parent, slot)
    if clones.loss[slot] == LETHAL_LOSS:
        return LETHAL
    if is_indexed:
        enter(index, clones.fingerprint[slot], breeding.listed)
    if not clones.has_one_wiring:
        mutator.next_gene = max(mutator.next_gene, gene_after(clones.genotypes, slot))
    return enlist(breeding, parent, mutation)


@kernel
def abandon(breeding: Breeding) -> None:
    """Forget the generation's newborn clones."""
    clones = breeding.clones
    for position in range(clones.alive[breeding.member], breeding.listed):
        vacate(clones, living_of(clones, breeding.member)[position])


@kernel
def settle(breeding: Breeding) -> None:
    """Make the counts in the urn those of the population, and bury the clones that have none."""
    clones, member, drawn, dead = breeding.clones, breeding.member, breeding.urn.drawn, breeding.order
    living = living_of(clones, member)
    first, generation, counts, children = clones.alive[member], breeding.generation, clones.count, clones.children
    for position in range(first, breeding.listed):
        slot = living[position]
        clones.identity[slot], clones.born[slot] = clones.next_identity[member] + position - first, generation
        clones.is_logged[slot], clones.owner[slot], clones.birth_loss[slot] = False, member, clones.loss[slot]
        children[clones.parent[slot]] += 1
    clones.next_identity[member] += breeding.listed - first
    alive = died = 0
    for position in range(breeding.listed):
        slot, count = living[position], drawn[position]
        living[alive], dead[died], counts[slot] = slot, slot, count
        alive += count > 0
        died += (count | children[slot]) == 0
    clones.alive[member] = alive
    bury(clones, dead, died)


# In the child of two parents each edge, present or absent, and each basal level comes from either with chance 1/2.
# With linkage, a gene's come together.

_AHEAD = 6


@inline_kernel
def _blend(clones: Clones, stream: Stream, first: int, second: int, couples: Couples, couple: int) -> None:
    """Of parents that are wired alike, only the weights need mixing."""
    genotypes, embryos = clones.genotypes, couples.embryos
    if couples.wiring[couple] != clones.wiring[first]:
        copy_genotype(genotypes, first, embryos, couple)
        couples.wiring[couple] = clones.wiring[first]
    weights, size = tail(embryos.weight, couple * embryos.capacity), embryos.size[couple]
    for start in range(0, size, _COINS):
        tails = tail(genotypes.weight, first * genotypes.capacity + start)
        heads = tail(genotypes.weight, second * genotypes.capacity + start)
        coins = below(stream, 1 << _COINS)
        blend(tail(weights, start), heads, tails, min(size - start, _COINS), coins, couples.own_coin)


@kernel
def _cross(breeding: Breeding, first: int, second: int, embryos: Genotypes, row: int) -> bool:
    """Returns whether the child fits its row. Unlinked, a gene that only one parent has keeps its basal level."""
    genotypes, stream, is_linked = breeding.clones.genotypes, breeding.stream, breeding.is_linked
    tossed, is_heads = NONE, False
    capacity, gene, regulator = genotypes.capacity, genotypes.gene, genotypes.regulator
    left, right, size = first * capacity, second * capacity, 0
    left_end, right_end = left + genotypes.size[first], right + genotypes.size[second]
    while left < left_end or right < right_end:
        in_left, in_right = left < left_end, right < right_end
        if in_left and in_right:
            in_left = not sorts_after(genotypes, left, gene[right], regulator[right])
            in_right = not sorts_after(genotypes, right, gene[left], regulator[left])
        if not is_linked or gene[left if in_left else right] != tossed:
            tossed, is_heads = gene[left if in_left else right], uniform(stream) < 0.5
        cell = left if in_left and (is_heads or not in_right) else right
        if (in_left if is_heads else in_right) or (regulator[cell] == BASAL and not is_linked):
            if size == capacity:
                return False
            new = row * capacity + size
            embryos.gene[new], embryos.regulator[new] = gene[cell], regulator[cell]
            embryos.weight[new], size = genotypes.weight[cell], size + 1
        left, right = left + in_left, right + in_right
    embryos.size[row] = size
    if breeding.mutator.max_depth > 1 or breeding.mutator.trial.has_feedback:
        drop_dangling_genes(embryos, row, breeding.mutator.trial)
    return True


@kernel
def _conceive(breeding: Breeding, first: int, second: int, couple: int) -> None:
    """From parents that are wired differently."""
    couples, embryos = breeding.couples, breeding.couples.embryos
    if _cross(breeding, first, second, embryos, couple):
        couples.wiring[couple] = wiring_hash(breeding.clones, embryos, couple)
    else:
        breeding.shortage = NEEDS_EDGES


@inline_kernel
def _prefetch_weights(genotypes: Genotypes, slot: int) -> None:
    """The first few cache lines, after which the processor follows by itself."""
    for row in (0, 8, 15):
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
def _found_clone(breeding: Breeding, couple: int) -> int:
    """From an embryo that is like no listed clone. Returns its position, or LETHAL."""
    clones, couples, embryos = breeding.clones, breeding.couples, breeding.couples.embryos
    living, wiring = living_of(clones, breeding.member), couples.wiring[couple]
    parent = living[couples.first[couple]]
    if not has_vacancy(breeding) or not (
        (wiring == clones.wiring[parent] and not breeding.mutator.rules.by_regulator)
        or is_viable(breeding.mutator, embryos, couple)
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
        trace_weights(breeding.mutator.parent, embryos, couple)
    else:
        trace(breeding.mutator.parent, embryos, couple)
    couples.traced = wiring
    breeding.prepared = NONE
    _set_loss(breeding, slot, 0.0 if breeding.estimates else loss_of(breeding.expected))
    if clones.loss[slot] == LETHAL_LOSS:
        return LETHAL
    refresh(breeding.index, clones, living, breeding.listed)
    enter(breeding.index, couples.fingerprint[couple], breeding.listed)
    return enlist(breeding, parent, RECOMBINATION)


@optional_kernel
def bear_recombinants(breeding: Breeding) -> None:
    """Give each of the couples its child. The caller must look out for a `shortage`."""
    clones, couples, index = breeding.clones, breeding.couples, breeding.index
    living, genotypes = living_of(clones, breeding.member), clones.genotypes
    refresh(index, clones, living, breeding.listed)
    couples.traced = 0
    for couple in range(couples.count):
        first, second = living[couples.first[couple]], living[couples.second[couple]]
        prefetch(clones.wiring, second)
        _prefetch_weights(genotypes, first)
        _prefetch_weights(genotypes, second)
    for couple in range(couples.count):
        first, second = living[couples.first[couple]], living[couples.second[couple]]
        if clones.wiring[first] == clones.wiring[second]:
            _blend(clones, breeding.stream, first, second, couples, couple)
        else:
            _conceive(breeding, first, second, couple)
    for couple in range(couples.count):
        couples.fingerprint[couple] = fingerprint_of(clones, couples.embryos, couple, couples.wiring[couple])
        prefetch(index.cells, couples.fingerprint[couple] & index.mask)
    for couple in range(couples.count):
        position = look_up(index, couples.fingerprint[couple])
        couples.child[couple] = _found_clone(breeding, couple) if position == NONE else _known(breeding, position)


# A child that is made whole in its slot, crossed and then mutated, and is only then scored.


@inline_kernel
def _mutations(breeding: Breeding, point: float) -> int:
    """The number of a birth's mutations, from a uniform number. Those below `mutant_share` give some."""
    if point >= breeding.mutant_share:
        return 0
    count, mass = 1, breeding.one_mutation
    while point > mass > 0.0:
        point, count = point - mass, count + 1
        mass *= breeding.mutation_hazard / count
    return count


@inline_kernel
def _take_genes(breeding: Breeding, first: int, second: int, child: Genotypes, row: int) -> None:
    """Linked genes, from parents that are wired like the child's row. The bits of one number are the genes' coins."""
    genotypes, coins, size = breeding.clones.genotypes, below(breeding.stream, 1 << _COINS), child.size[row]
    weights, genes = tail(child.weight, row * child.capacity), tail(child.gene, row * child.capacity)
    heads = tail(genotypes.weight, first * genotypes.capacity)
    blend(weights, heads, tail(genotypes.weight, second * genotypes.capacity), size, coins, genes)


@kernel
def _inherit(breeding: Breeding, first: int, second: int, slot: int) -> bool:
    """Returns whether the child keeps to the constraints. Its `wiring` is then right, or 0."""
    clones, genotypes = breeding.clones, breeding.clones.genotypes
    wiring = clones.wiring[first]
    is_alike = breeding.is_linked and wiring == clones.wiring[second] and gene_after(genotypes, first) <= _COINS
    is_alike &= not breeding.mutator.rules.by_regulator  # parents that are wired alike can give a regulator two signs
    if first != second and not is_alike:
        clones.wiring[slot] = 0
        if not _cross(breeding, first, second, genotypes, slot):
            breeding.shortage = NEEDS_EDGES
        return not breeding.shortage and is_viable(breeding.mutator, genotypes, slot)
    if clones.wiring[slot] != wiring:  # of the slot's last holder
        copy_genotype(genotypes, first, genotypes, slot)
        clones.wiring[slot] = wiring
    elif first == second:
        weights = tail(genotypes.weight, first * genotypes.capacity)
        copy_words(tail(genotypes.weight, slot * genotypes.capacity), weights, genotypes.size[slot])
    if first != second:
        _take_genes(breeding, first, second, genotypes, slot)
    return True


@kernel
def _mutate_child(breeding: Breeding, slot: int, is_last: bool) -> int:
    """Returns the kind of mutation, or LETHAL."""
    clones, mutator = breeding.clones, breeding.mutator
    if largest_mutant(mutator, clones.genotypes.size[slot]) > clones.genotypes.capacity:
        breeding.shortage = NEEDS_EDGES
        return LETHAL
    breeding.prepared = NONE
    if mutator.mutate_in_place:
        # The paths that a birth's last mutation leaves may be checked as it is scored.
        checks_paths = mutator.checks_paths
        mutator.checks_paths = checks_paths and not (is_last and breeding.switches.checks_paths)
        fate = mutate_in_place(mutator, breeding.stream, clones.genotypes, slot)
        mutator.checks_paths = checks_paths
        clones.wiring[slot] *= changes_a_weight(fate) | (fate == IDENTICAL)
        return fate
    fate = _draw_move(breeding, slot)
    if fate == IDENTICAL or fate == LETHAL:
        return fate
    if not clones.has_one_wiring:
        clones.wiring[slot] = 0
    fate = mutate(mutator, breeding.move, mutator.next_gene, clones.genotypes, slot)
    mutator.next_gene = max(mutator.next_gene, gene_after(clones.genotypes, slot))
    return fate


@inline_kernel
def _bear_in_cache(breeding: Breeding, first: int, second: int, point: float) -> int:
    """As `bear_child`, where all are wired like the traced organism. The child is made there, not in a cold slot."""
    clones, mutator, living = breeding.clones, breeding.mutator, living_of(breeding.clones, breeding.member)
    shape, parent, kind, made = mutator.parent, living[first], IDENTICAL, 0
    if first == second:
        trace_weights(shape, clones.genotypes, parent)
    else:
        _take_genes(breeding, parent, living[second], shape.genotype, 0)
    for _ in range(_mutations(breeding, point)):
        fate = mutate_in_place(mutator, breeding.stream, shape.genotype, 0)
        if fate == LETHAL:
            return LETHAL
        if fate != IDENTICAL:
            kind, made = SEVERAL + made - 1 if made else fate, made + 1
    if first == second and not made:
        return first
    shape.version, shape.edited, breeding.prepared = shape.version + 1, NONE, NONE
    fingerprint = fingerprint_of(clones, shape.genotype, 0, clones.wiring[parent])
    known = look_up(breeding.index, fingerprint)
    if known != NONE:
        return _known(breeding, known)
    loss, slot = loss_of(breeding.expected), clones.vacant[clones.vacancies - 1]
    if loss == LETHAL_LOSS:
        return LETHAL
    copy_words(tail(clones.genotypes.weight, slot * clones.genotypes.capacity), shape.genotype.weight, shape.rows)
    clones.wiring[slot], clones.fingerprint[slot] = clones.wiring[parent], fingerprint
    _set_loss(breeding, slot, loss)
    enter(breeding.index, fingerprint, breeding.listed)
    clones.edges[slot] = clones.survivors[slot] = 0
    return enlist(breeding, parent, kind if first == second else RECOMBINATION)


@optional_kernel
def bear_child(breeding: Breeding, first: int, second: int, point: float) -> int:
    """As `bear_mutant`, for the clones at two positions, which may be the same. The `point` is for `_mutations`."""
    clones, index, living = breeding.clones, breeding.index, living_of(breeding.clones, breeding.member)
    if not has_vacancy(breeding):
        return LETHAL
    refresh(index, clones, living, breeding.listed)
    shape = breeding.mutator.parent
    is_traced = breeding.bears_in_cache and clones.has_one_wiring and shape.rows == clones.genotypes.size[0]
    if is_traced and (first == second or (breeding.is_linked and gene_after(shape.genotype, 0) <= _COINS)):
        return _bear_in_cache(breeding, first, second, point)
    slot, kind, made = clones.vacant[clones.vacancies - 1], IDENTICAL, 0
    if not _inherit(breeding, living[first], living[second], slot):
        return LETHAL
    for left in range(_mutations(breeding, point), 0, -1):
        fate = _mutate_child(breeding, slot, left == 1)
        if fate == LETHAL:
            return LETHAL
        if fate != IDENTICAL:
            kind, made = SEVERAL + made - 1 if made else fate, made + 1
    if first == second and not made:
        return first
    clones.wiring[slot] = clones.wiring[slot] or wiring_hash(clones, clones.genotypes, slot)
    clones.fingerprint[slot] = fingerprint_of(clones, clones.genotypes, slot, clones.wiring[slot])
    known = look_up(index, clones.fingerprint[slot])
    if known != NONE:
        return _known(breeding, known)
    examine(breeding, slot)
    if clones.loss[slot] == LETHAL_LOSS:
        return LETHAL
    enter(index, clones.fingerprint[slot], breeding.listed)
    clones.edges[slot] = clones.survivors[slot] = 0
    return enlist(breeding, living[first], kind if first == second else RECOMBINATION)
