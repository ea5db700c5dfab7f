"""The births of one deme in a generation that does not overlap the last: from home and abroad, mated and mutated."""

from transnet.compiled.jit import inline_kernel, kernel
from transnet.compiled.random import uniform
from transnet.compiled.struct import copy_words, prefetch, tail
from transnet.evolve.population.clones import living_of
from transnet.evolve.population.cohorts import join
from transnet.evolve.population.couples import MOST_COUPLES
from transnet.evolve.population.draws import binomial, category_at, lay_guide, multinomial
from transnet.evolve.population.nursery import (
    LETHAL,
    NEEDS_WIDTH,
    Nursery,
    bear_mutant,
    bear_recombinants,
    births_before_mutant,
    other_deme,
)

_LARGE = 48  # rows of a genotype
_SINGLY = 4  # draws that are made one by one in the time that a binomial one takes


@kernel
def open_lottery(nursery: Nursery) -> None:
    """Lay the parents' shares end to end, those of deme d from d to d + 1, so that single ones can be drawn."""
    lottery, first, demes = nursery.lottery, nursery.parents.first, nursery.clones.demes
    share, running = lottery.share, lottery.running
    for deme in range(demes):
        total, scale = 0.0, 1.0 / nursery.total_share[deme]
        for cohort in range(first[deme], first[deme + 1]):
            total += share[cohort]
            running[cohort] = deme + min(total * scale, 1.0)
        if first[deme] < first[deme + 1]:
            running[first[deme + 1] - 1] = deme + 1.0
    lay_guide(lottery, first[demes], 1 + int(demes * nursery.size * (nursery.migration + nursery.recombination)))


@inline_kernel
def _ticket(deme: int, point: float) -> float:
    """Rounding must not lead out of the deme."""
    return min(max(point, deme * (1.0 + 2.0**-52)), deme + 1.0)


@kernel
def draw_parents(nursery: Nursery, deme: int, births: int) -> None:
    """Leave in the urn how many of so many births each of the deme's cohorts has."""
    first, end = nursery.parents.first[deme], nursery.parents.first[deme + 1]
    if first < end:
        copy_words(nursery.urn.share, tail(nursery.lottery.share, first), end - first)
        multinomial(nursery.urn, end - first, nursery.total_share[deme], births, nursery.stream)


@kernel
def _cross_couples(nursery: Nursery) -> None:
    couples = nursery.couples
    if couples.count and not nursery.shortage:
        lottery, clone, second, ticket = nursery.lottery, nursery.parents.clone, couples.second, couples.ticket
        for couple in range(couples.count):
            second[couple] = clone[category_at(lottery, ticket[couple])]
        bear_recombinants(nursery)
        children, child = nursery.children, couples.child
        known = children.end if nursery.clones.demes == 1 else 0  # one deme lists its clones in their own order
        for couple in range(couples.count):
            if 0 <= child[couple] < known:
                children.count[child[couple]] += 1
            elif child[couple] != LETHAL:
                join(children, child[couple], 1)
    couples.count = 0


@inline_kernel
def _outcross(nursery: Nursery, source: int, cohort: int, births: int) -> int:
    """Of a cohort's births, pair off those with a second parent of another clone, and return their number."""
    parents, couples, running, stream = nursery.parents, nursery.couples, nursery.lottery.running, nursery.stream
    start = running[cohort - 1] if cohort > parents.first[source] else float(source)
    own = running[cohort] - start
    chance, matings, first = nursery.recombination * (1.0 - own), 0, parents.clone[cohort]
    trials, odds, reach = births, chance, 1.0 / nursery.recombination
    if births > _SINGLY * _SINGLY:
        trials, odds, reach = binomial(stream, births, chance), 1.0, 1.0 - own
    firsts, tickets, waiting = couples.first, couples.ticket, couples.count
    for _ in range(trials):  # one number says whether there is a mate, and then which
        draw = uniform(stream)
        point = source + draw * reach
        firsts[waiting], tickets[waiting] = first, _ticket(source, point + own * (point > start))
        waiting, matings = waiting + (draw < odds), matings + (draw < odds)
        if waiting == MOST_COUPLES:
            couples.count, waiting = waiting, 0
            _cross_couples(nursery)
    couples.count = waiting
    return matings


@inline_kernel
def _immigrate(nursery: Nursery, source: int, cohort: int, births: int) -> None:
    if nursery.recombination > 0.0:
        births -= _outcross(nursery, source, cohort, births)
    join(nursery.children, nursery.parents.clone[cohort], births)


@kernel
def _immigrate_from(nursery: Nursery, source: int, births: int) -> None:
    first, end = nursery.parents.first[source], nursery.parents.first[source + 1]
    if first == end:  # nobody lives there, so these places stay empty
        return
    if births <= end - first:
        for _ in range(births):
            ticket = _ticket(source, source + uniform(nursery.stream))
            _immigrate(nursery, source, category_at(nursery.lottery, ticket), 1)
        return
    draw_parents(nursery, source, births)
    for cohort in range(first, end):
        if nursery.urn.drawn[cohort - first]:
            _immigrate(nursery, source, cohort, nursery.urn.drawn[cohort - first])


@kernel
def _receive_migrants(nursery: Nursery, deme: int, migrants: int) -> None:
    others = nursery.clones.demes - 1
    if migrants <= _SINGLY * others:
        for _ in range(migrants):
            _immigrate_from(nursery, other_deme(nursery, deme), 1)
        return
    for other in range(others):
        births = binomial(nursery.stream, migrants, 1.0 / (others - other))
        _immigrate_from(nursery, other + (other >= deme), births)
        migrants -= births


@kernel
def _fetch_next_parent(nursery: Nursery, cohort: int, cohorts: int, gap: int) -> None:
    """So that its genotype arrives from memory while the present mutant is scored."""
    clones, births, genotypes = nursery.clones, nursery.order, nursery.clones.genotypes
    while cohort < cohorts - 1 and gap >= births[cohort]:
        gap, cohort = gap - births[cohort], cohort + 1
    slot = living_of(clones, nursery.member)[nursery.children.clone[nursery.children.start + cohort]]
    for line in range((genotypes.size[slot] + 7) >> 3):
        cell = slot * genotypes.capacity + 8 * line
        prefetch(genotypes.weight, cell)
        if not clones.has_one_wiring:
            prefetch(genotypes.gene, cell)
            prefetch(genotypes.regulator, cell)


@kernel
def _mutate(nursery: Nursery) -> None:
    children, births = nursery.children, nursery.order
    start, cohorts, gap = children.start, children.end - children.start, births_before_mutant(nursery)
    copy_words(
        births, tail(children.count, start), cohorts
    )  # a mutant may join a later cohort, and must not mutate again
    for cohort in range(cohorts):
        while gap < births[cohort]:
            gap += 1 + births_before_mutant(nursery)
            children.count[start + cohort] -= 1
            if nursery.clones.genotypes.capacity > _LARGE:
                _fetch_next_parent(nursery, cohort, cohorts, gap)
            place = bear_mutant(nursery, children.clone[start + cohort])
            if place != LETHAL:
                join(children, place, 1)
            elif nursery.shortage:
                return
        gap -= births[cohort]


@kernel
def finish_births(nursery: Nursery, deme: int, migrants: int) -> bool:
    """The children so far are copies of the deme's own parents. Returns False if there is a shortage."""
    children, first = nursery.children, nursery.parents.first[deme]
    if nursery.recombination > 0.0:
        cohorts, births = children.end - children.start, nursery.order
        copy_words(births, tail(children.count, children.start), cohorts)
        for cohort in range(cohorts):
            if births[cohort]:
                matings = _outcross(nursery, deme, first + cohort, births[cohort])
                children.count[children.start + cohort] -= matings
    if migrants:
        _receive_migrants(nursery, deme, migrants)
    _cross_couples(nursery)
    _mutate(nursery)
    if children.is_full:
        nursery.shortage = NEEDS_WIDTH
    return not nursery.shortage
