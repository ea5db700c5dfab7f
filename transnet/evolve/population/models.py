"""Wright-Fisher, Moran and tournament reproduction.

Each leaves the next generation's counts in the nursery's urn, as the nursery's `reproduce`.
"""

import math

from transnet.compiled.calls import entry_point
from transnet.compiled.jit import kernel
from transnet.compiled.random import below, uniform
from transnet.evolve.population.clones import living_of
from transnet.evolve.population.draws import multinomial
from transnet.evolve.population.nursery import (
    ALIVE,
    EXTINCT,
    LETHAL,
    UNFINISHED,
    Nursery,
    bear_mutant,
    births_before_mutant,
    score_on_sample,
    weigh,
)

_TIE = 1e-12  # scores this close, relatively, differ only by rounding
_BIRTHS_AT_ONCE = 2**19  # of a Moran generation, so that Ctrl-C is heard
_FITNESS_RANGE = 1e50  # total fitness stays within this factor of 1, far from overflow and underflow


@kernel
def _anchor_on_best(nursery: Nursery) -> int:
    """Give the best clone with a count in the urn a fitness of 1, and return its position."""
    clones, drawn = nursery.clones, nursery.urn.drawn
    living, best, least = living_of(clones, nursery.member), 0, math.inf
    for position in range(nursery.listed):
        if drawn[position] and clones.score[living[position]] < least:
            best, least = position, clones.score[living[position]]
    clones.anchor[nursery.member] = least
    for position in range(nursery.listed):
        weigh(nursery, living[position])
    return best


@kernel
def _count_parents(nursery: Nursery) -> None:
    living = living_of(nursery.clones, nursery.member)
    for position in range(nursery.listed):
        nursery.urn.drawn[position] = nursery.clones.count[living[position]]


@kernel
def _mutate_births(nursery: Nursery) -> int:
    """Mutate the births that the urn counts, a parent at a time, and return how many were lethal."""
    drawn, births = nursery.urn.drawn, nursery.order
    parents, gap, lethal = nursery.listed, births_before_mutant(nursery), 0
    for position in range(parents):
        births[position] = drawn[position]  # a mutant may join a later clone, and must not mutate again
    for position in range(parents):
        while gap < births[position]:
            gap += 1 + births_before_mutant(nursery)
            drawn[position] -= 1
            place = bear_mutant(nursery, position)
            if place != LETHAL:
                drawn[place] += 1
            elif nursery.shortage:
                return 0
            else:
                lethal += 1
        gap -= births[position]
    return lethal


@kernel
def _share_by_fitness(nursery: Nursery) -> float:
    clones, share, total = nursery.clones, nursery.urn.share, 0.0
    living = living_of(clones, nursery.member)
    for position in range(nursery.listed):
        share[position] = clones.count[living[position]] * clones.fitness[living[position]]
        total += share[position]
    return total


@entry_point
def wright_fisher(nursery: Nursery) -> int:
    """N offspring choose parents in proportion to fitness. A lethal birth leaves its place empty."""
    parents = nursery.listed
    total = 0.0 if nursery.is_rescored else _share_by_fitness(nursery)
    if not 1.0 / _FITNESS_RANGE < total < _FITNESS_RANGE:
        _count_parents(nursery)
        _anchor_on_best(nursery)
        total = _share_by_fitness(nursery)
    multinomial(nursery.urn, parents, total, nursery.size, nursery.stream)
    lethal = _mutate_births(nursery)
    living = living_of(nursery.clones, nursery.member)
    for position in range(parents, nursery.listed):
        weigh(nursery, living[position])
    return ALIVE if lethal < nursery.size else EXTINCT


@entry_point
def moran(nursery: Nursery) -> int:
    """N times, a parent chosen by fitness replaces anyone, itself included. A lethal birth replaces nobody."""
    clones, stream, drawn, organisms = nursery.clones, nursery.stream, nursery.urn.drawn, nursery.organisms
    living, size, placed = living_of(clones, nursery.member), nursery.size, 0
    if nursery.births == 0:
        _count_parents(nursery)
        for position in range(nursery.listed):
            for _ in range(drawn[position]):
                organisms[placed] = position
                placed += 1
        nursery.best, nursery.gap = _anchor_on_best(nursery), births_before_mutant(nursery)
    best, gap, births = nursery.best, nursery.gap, min(size - nursery.births, _BIRTHS_AT_ONCE)
    for _ in range(births):
        child = organisms[below(stream, size)]
        while uniform(stream) > clones.fitness[living[child]]:
            child = organisms[below(stream, size)]
        gap -= 1
        if gap < 0:
            gap, first = births_before_mutant(nursery), nursery.listed
            child = bear_mutant(nursery, child)
            if nursery.shortage:
                break
            if child == LETHAL:
                continue
            score_on_sample(nursery, first)
            weigh(nursery, living[child])
        victim = below(stream, size)
        drawn[organisms[victim]] -= 1
        drawn[child] += 1
        organisms[victim] = child
        if drawn[best] == 0 or clones.fitness[living[child]] > 1.0:
            best = _anchor_on_best(nursery)
    nursery.best, nursery.gap, nursery.births = best, gap, nursery.births + births
    return ALIVE if nursery.births == size or nursery.shortage else UNFINISHED


@kernel
def _rank(nursery: Nursery) -> None:
    """Heapsort the positions into `order`, the worst first. The urn's shares serve as their keys."""
    order, key, count = nursery.order, nursery.urn.share, nursery.listed
    living = living_of(nursery.clones, nursery.member)
    for position in range(count):
        order[position], key[position] = position, nursery.clones.score[living[position]]
    for turn in range(count + count // 2 - 1, 0, -1):
        node, end = max(turn - count, 0), min(turn, count)
        if turn < count:
            order[0], order[end] = order[end], order[0]
        sinking, child = order[node], 2 * node + 1
        while child < end:
            child += key[order[min(child + 1, end - 1)]] < key[order[child]]
            if key[order[child]] >= key[sinking]:
                break
            order[node], node, child = order[child], child, 2 * child + 1
        order[node] = sinking


@entry_point
def tournament(nursery: Nursery) -> int:
    """Everyone makes a copy; then N times, the best of four drawn from the 2N, with replacement, lives on.

    A lethal copy always loses, and a tournament of four of them is held again.
    """
    clones, urn, order, parents = nursery.clones, nursery.urn, nursery.order, nursery.listed
    living = living_of(clones, nursery.member)
    _count_parents(nursery)
    worse = float(_mutate_births(nursery))
    if nursery.shortage:
        return ALIVE
    for position in range(parents):
        urn.drawn[position] += clones.count[living[position]]
    score_on_sample(nursery, parents)
    _rank(nursery)
    first, total = 0, 0.0
    while first < nursery.listed:
        score = clones.score[living[order[first]]]
        end, tied, limit = first, 0.0, score - _TIE * abs(score)
        while end < nursery.listed and clones.score[living[order[end]]] >= limit:
            tied += urn.drawn[order[end]]
            end += 1
        # A tied class wins when no entrant is better and not all are worse: (upto^4 - worse^4) / tied each.
        upto = worse + tied
        each = (upto * upto + worse * worse) * (upto + worse)
        for rank in range(first, end):
            urn.share[order[rank]] = each * urn.drawn[order[rank]]
        first, worse, total = end, upto, total + each * tied
    multinomial(urn, nursery.listed, total, nursery.size, nursery.stream)
    return ALIVE
