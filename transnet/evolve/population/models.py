"""Wright-Fisher and tournament reproduction.

Each leaves the next generation's counts in the nursery's urn, as the nursery's `reproduce`.
"""

import math

from transnet.compiled.calls import entry_point
from transnet.compiled.jit import inline_kernel, kernel
from transnet.compiled.struct import Ints, copy_words, tail
from transnet.evolve.population.births import draw_parents, finish_births, open_lottery
from transnet.evolve.population.clones import living_of
from transnet.evolve.population.cohorts import copy_deme, fetch_cohorts, open_deme, store_cohorts
from transnet.evolve.population.draws import Urn, binomial, multinomial, thinned
from transnet.evolve.population.nursery import ALIVE, EXTINCT, Nursery, anchor_on, score_on_sample, weigh

_TIE = 1e-12  # scores this close, relatively, differ only by rounding
_FITNESS_RANGE = 1e50  # a deme's total fitness stays within this factor of 1, far from overflow and underflow


@inline_kernel
def _share_by_fitness(nursery: Nursery, deme: int) -> float:
    parents, fitness, share, total = nursery.parents, nursery.clones.fitness, nursery.lottery.share, 0.0
    living, clone, count = living_of(nursery.clones, nursery.member), parents.clone, parents.count
    for cohort in range(parents.first[deme], parents.first[deme + 1]):
        share[cohort] = count[cohort] * fitness[living[clone[cohort]]]
        total += share[cohort]
    return total


@kernel
def _weigh_parents(nursery: Nursery) -> None:
    clones, parents, is_stale = nursery.clones, nursery.parents, nursery.is_rescored != 0
    for deme in range(clones.demes):
        total, least = 0.0 if is_stale else _share_by_fitness(nursery, deme), math.inf
        if not 1.0 / _FITNESS_RANGE < total < _FITNESS_RANGE and parents.first[deme] < parents.first[deme + 1]:
            for cohort in range(parents.first[deme], parents.first[deme + 1]):
                least = min(least, clones.score[living_of(clones, nursery.member)[parents.clone[cohort]]])
            anchor_on(nursery, least)
            total, is_stale = _share_by_fitness(nursery, deme), False
        nursery.total_share[deme] = total


@entry_point
def wright_fisher(nursery: Nursery) -> int:
    """In each deme, N offspring choose parents in proportion to fitness. A lethal birth leaves its place empty."""
    clones, children, member, drawn = nursery.clones, nursery.children, nursery.member, nursery.urn.drawn
    fetch_cohorts(nursery.parents, clones, member)
    _weigh_parents(nursery)
    if nursery.migration + nursery.recombination > 0.0:
        open_lottery(nursery)
    for deme in range(clones.demes):
        migrants = binomial(nursery.stream, nursery.size, nursery.migration)
        draw_parents(nursery, deme, nursery.size - migrants)
        open_deme(children, deme)
        copy_deme(children, nursery.parents, deme, drawn)
        if not finish_births(nursery, deme, migrants):
            return ALIVE
    for position in range(clones.alive[member], nursery.listed):
        weigh(nursery, living_of(clones, member)[position])
    for cohort in range(children.end):
        if children.count[cohort]:
            store_cohorts(children, clones, member, nursery.listed, drawn)
            return ALIVE
    return EXTINCT


@kernel
def _rank(urn: Urn, order: Ints, count: int) -> None:
    """Heapsort the urn's categories into `order`, that with the largest `share` first."""
    key = urn.share
    for category in range(count):
        order[category] = category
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


@kernel
def _hold_tournaments(nursery: Nursery) -> None:
    """Turn the counts of the deme in hand from its entrants into its winners."""
    clones, children, urn, order = nursery.clones, nursery.children, nursery.urn, nursery.order
    living, cohorts, lethal = living_of(clones, nursery.member), children.end - children.start, 2 * nursery.size
    clone, count = tail(children.clone, children.start), tail(children.count, children.start)
    for cohort in range(cohorts):
        urn.share[cohort] = clones.score[living[clone[cohort]]]
        lethal -= count[cohort]
    _rank(urn, order, cohorts)
    first, total, worse = 0, 0.0, float(lethal)
    while first < cohorts:
        score = urn.share[order[first]]
        end, tied, limit = first, 0.0, score - _TIE * abs(score)
        while end < cohorts and urn.share[order[end]] >= limit:
            tied += count[order[end]]
            end += 1
        # A tied class wins when no entrant is better and not all are worse: (upto^4 - worse^4) / tied each.
        upto = worse + tied
        each = (upto * upto + worse * worse) * (upto + worse)
        for rank in range(first, end):
            urn.share[order[rank]] = each * count[order[rank]]
        first, worse, total = end, upto, total + each * tied
    multinomial(urn, cohorts, total, nursery.size, nursery.stream)
    copy_words(count, urn.drawn, cohorts)


@entry_point
def tournament(nursery: Nursery) -> int:
    """In each deme everyone has a child; then N times, the best of four drawn from the 2N, with replacement, lives on.

    All are equally fertile, so mates and migrants' parents are drawn uniformly. A lethal child always loses, and a
    tournament of four of them is held again.
    """
    clones, parents, children = nursery.clones, nursery.parents, nursery.children
    fetch_cohorts(parents, clones, nursery.member)
    if nursery.migration + nursery.recombination > 0.0:
        for cohort in range(parents.first[clones.demes]):
            nursery.lottery.share[cohort] = parents.count[cohort]
        for deme in range(clones.demes):
            nursery.total_share[deme] = nursery.size
        open_lottery(nursery)
    for deme in range(clones.demes):
        counts, scored, migrants = tail(parents.count, parents.first[deme]), nursery.listed, 0
        open_deme(children, deme)
        copy_deme(children, parents, deme, counts)
        born, cohorts = tail(children.count, children.start), children.end - children.start
        for cohort in range(cohorts if nursery.migration > 0.0 else 0):
            replaced = thinned(nursery.stream, counts[cohort], nursery.migration)
            born[cohort], migrants = born[cohort] - replaced, migrants + replaced
        if not finish_births(nursery, deme, migrants):
            return ALIVE
        for cohort in range(cohorts):
            born[cohort] += counts[cohort]
        score_on_sample(nursery, scored)
        _hold_tournaments(nursery)
    store_cohorts(children, clones, nursery.member, nursery.listed, nursery.urn.drawn)
    return ALIVE
