"""Moran reproduction: N times, a parent chosen by fitness replaces anyone, itself included.

A lethal birth replaces nobody. Parents are drawn uniformly, and accepted with their fitness relative to the best.
"""

import math

from transnet.compiled.calls import entry_point
from transnet.compiled.jit import inline_kernel, kernel
from transnet.compiled.random import below, uniform
from transnet.compiled.struct import tail
from transnet.evolve.population.clones import living_of
from transnet.evolve.population.cohorts import fetch_cohorts, join, open_deme, store_cohorts
from transnet.evolve.population.nursery import (
    ALIVE,
    LETHAL,
    NEEDS_WIDTH,
    UNFINISHED,
    Nursery,
    anchor_on,
    bear_mutant,
    bear_recombinants,
    births_before_mutant,
    other_deme,
    score_on_sample,
    weigh,
)

_BIRTHS_AT_ONCE = 2**19  # so that Ctrl-C is heard


@kernel
def _line_up(nursery: Nursery) -> None:
    """List the organisms one by one, a deme after another."""
    parents, organisms, placed = nursery.parents, nursery.organisms, 0
    fetch_cohorts(parents, nursery.clones, nursery.member)
    for cohort in range(parents.first[nursery.clones.demes]):
        for _ in range(parents.count[cohort]):
            organisms[placed] = parents.clone[cohort]
            placed += 1
    nursery.gap = births_before_mutant(nursery)


@kernel
def _anchor_on_best(nursery: Nursery) -> int:
    """Give the best clone with a count in the urn a fitness of 1, and return its position."""
    clones, drawn = nursery.clones, nursery.urn.drawn
    living, best, least = living_of(clones, nursery.member), 0, math.inf
    for position in range(nursery.listed):
        if drawn[position] and clones.score[living[position]] < least:
            best, least = position, clones.score[living[position]]
    anchor_on(nursery, least)
    return best


@entry_point
def clonal_moran(nursery: Nursery) -> int:
    """For one deme. The clones' counts are kept up, so the best is known, and fitness is looked up."""
    clones, stream, drawn, organisms = nursery.clones, nursery.stream, nursery.urn.drawn, nursery.organisms
    living, size = living_of(clones, nursery.member), nursery.size
    if nursery.births == 0:
        _line_up(nursery)
        for position in range(nursery.listed):
            drawn[position] = nursery.parents.count[position]
        nursery.best = _anchor_on_best(nursery)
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


@inline_kernel
def _score(nursery: Nursery, position: int) -> float:
    return nursery.clones.score[living_of(nursery.clones, nursery.member)[position]]


@kernel
def _find_least_score(nursery: Nursery, deme: int) -> None:
    least = math.inf
    for organism in range(deme * nursery.size, (deme + 1) * nursery.size):
        least = min(least, _score(nursery, nursery.organisms[organism]))
    nursery.least_score[deme], nursery.rejections[deme] = least, 0


@kernel
def _draw_parent(nursery: Nursery, deme: int) -> int:
    """Any bound on the deme's scores will do. It is tightened once rejections have cost as much as that does."""
    organisms, stream = tail(nursery.organisms, deme * nursery.size), nursery.stream
    while True:
        parent = organisms[below(stream, nursery.size)]
        point, exponent = uniform(stream), nursery.strength * (nursery.least_score[deme] - _score(nursery, parent))
        if point <= 1.0 + exponent or point <= math.exp(exponent):
            return parent
        nursery.rejections[deme] += 1
        if nursery.rejections[deme] > nursery.size:
            _find_least_score(nursery, deme)


@inline_kernel
def _bear(nursery: Nursery, deme: int) -> int:
    stream, couples = nursery.stream, nursery.couples
    source = other_deme(nursery, deme) if uniform(stream) < nursery.migration else deme
    child, first = _draw_parent(nursery, source), nursery.listed
    mate = _draw_parent(nursery, source) if uniform(stream) < nursery.recombination else child
    if mate != child:
        couples.first[0], couples.second[0], couples.count = child, mate, 1
        bear_recombinants(nursery)
        child, couples.count = couples.child[0], 0
    if child != LETHAL:
        nursery.gap -= 1
    if nursery.gap < 0:
        nursery.gap = births_before_mutant(nursery)
        child = bear_mutant(nursery, child)
    if nursery.listed > first:
        score_on_sample(nursery, first)
    return child


@entry_point
def moran(nursery: Nursery) -> int:
    """The demes take turns, a birth at a time."""
    clones, children, organisms, size = nursery.clones, nursery.children, nursery.organisms, nursery.size
    if nursery.births == 0:
        _line_up(nursery)
        for deme in range(clones.demes):
            _find_least_score(nursery, deme)
    turns = min(size - nursery.births, _BIRTHS_AT_ONCE // clones.demes)
    for _ in range(turns):
        for deme in range(clones.demes):
            child = _bear(nursery, deme)
            if nursery.shortage:
                return ALIVE
            if child != LETHAL:
                organisms[deme * size + below(nursery.stream, size)] = child
                nursery.least_score[deme] = min(nursery.least_score[deme], _score(nursery, child))
    nursery.births += turns
    if nursery.births < size:
        return UNFINISHED
    for deme in range(clones.demes):
        open_deme(children, deme)
        for organism in range(deme * size, (deme + 1) * size):
            join(children, organisms[organism], 1)
    if children.is_full:
        nursery.shortage = NEEDS_WIDTH
    else:
        store_cohorts(children, clones, nursery.member, nursery.listed, nursery.urn.drawn)
    return ALIVE
