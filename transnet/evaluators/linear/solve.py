"""Finding a brood's survivor from the distribution of its offspring, at a cost that ignores their number.

Pooled factors enter as one move for each module and sign. On a sample that move is only a lower bound:
an offspring drawn from it is checked against its own column, or else the pool is *opened* into its factors.
"""

import math
from typing import TypeAlias

from transnet.compiled.jit import inline_kernel, kernel
from transnet.compiled.random import below, trials_to_success, uniform
from transnet.evaluators import interface
from transnet.evaluators.linear.brood import (
    Brood,
    add_parabola,
    at_step,
    best_step,
    change_at,
    focus_on,
    is_pooled,
    is_scored,
    pool_parabola,
    score_site,
    screen_table,
    site_parabola,
)
from transnet.evaluators.linear.signals import NO_MODULE, module_of_factor
from transnet.evaluators.linear.spectrum import Spectrum, add_move, bracket_quantile, draw_between, rebase, weigh
from transnet.model.mutation import ADD, NONE
from transnet.model.sites import candidates, free_candidates, is_free

Offspring: TypeAlias = tuple[int, int, float]
"""A site, a candidate and a step."""

NOBODY = (NONE, NONE, 0.0)
OUT_OF_ROOM = (interface.OUT_OF_ROOM, NONE, 0.0)
"""The spectrum was too small. The generation is repeated with a larger one."""

_POOL = -3  # the candidate of module m's pool is _POOL - m, which leaves NONE free when m is NO_MODULE
# What to do with pools.
_BOUND, _OMIT, _OPEN = range(3)


@inline_kernel
def _module_size(brood: Brood, module: int) -> int:
    signals = brood.signals
    return (signals.factors - 1 - signals.module[module]) // signals.module_count + 1


@inline_kernel
def _add_density(brood: Brood, site: int) -> float:
    mutator = brood.mutator
    return mutator.chance[site] / (2.0 * mutator.max_weight * free_candidates(mutator, mutator.gene[site]))


@kernel
def _list_pools(brood: Brood, spectrum: Spectrum, first_site: int, end_site: int) -> None:
    signals, bound = brood.signals, brood.mutator.max_weight
    remaining = signals.factors - signals.columns
    for module in range(signals.modules - 1, NO_MODULE - 1, -1):
        members = remaining
        if module != NO_MODULE:
            members = _module_size(brood, module)
            for position in range(signals.columns):
                members -= signals.module_of[position] == module
            remaining -= members
        for half in range(2 * first_site, 2 * end_site if members else 0):
            site, edge = half >> 1, bound if half & 1 else -bound
            parabola = pool_parabola(brood, site, module, math.copysign(1.0, edge))
            steps = (min(edge, 0.0), max(edge, 0.0), 0.0)
            add_move(spectrum, site, _POOL - module, parabola, steps, members * _add_density(brood, site))


@kernel
def _bound_reaches(brood: Brood, site: int, factor: int, horizon: float) -> bool:
    module, bound, reaches = module_of_factor(brood.signals, factor), brood.mutator.max_weight, False
    for sign in (-1.0, 1.0):
        parabola = pool_parabola(brood, site, module, sign)
        reaches |= at_step(parabola, best_step(parabola, -bound, bound)) <= horizon
    return reaches


@kernel
def _list_candidate(brood: Brood, spectrum: Spectrum, candidate: int, first_site: int, end_site: int) -> None:
    mutator, gene, free = brood.mutator, NONE, False
    steps = (-mutator.max_weight, mutator.max_weight, 0.0)
    for site in range(first_site, end_site):
        if mutator.gene[site] != gene:
            gene = mutator.gene[site]
            free = is_free(mutator, gene, candidate)
        if free and (not is_pooled(brood, candidate) or _bound_reaches(brood, site, candidate, spectrum.horizon)):
            add_move(
                spectrum,
                site,
                candidate,
                add_parabola(brood, site, candidate),
                steps,
                _add_density(brood, site),
            )


@kernel
def _list_additions(brood: Brood, spectrum: Spectrum, first_site: int, end_site: int, pools: int) -> None:
    signals = brood.signals
    singly = signals.table_rows > 0 or pools == _OPEN
    listed = signals.factors if singly else signals.columns
    if signals.table_rows and not brood.sample.size:
        listed = 0
        for site in range(first_site, end_site):
            least_pull, pulls = screen_table(brood, site, spectrum.horizon), brood.table_pulls
            for factor in range(signals.factors):
                if abs(pulls[factor]) >= least_pull:
                    _list_candidate(brood, spectrum, factor, site, site + 1)
    for position in range(listed + candidates(brood.mutator) - signals.factors):
        candidate = position - listed + signals.factors
        if position < listed:
            candidate = position if singly else signals.column[position]
        _list_candidate(brood, spectrum, candidate, first_site, end_site)
    if pools == _BOUND and not singly:
        _list_pools(brood, spectrum, first_site, end_site)


@kernel
def _list_moves(brood: Brood, spectrum: Spectrum, horizon: float, pools: int) -> bool:
    """Fill the spectrum, and return whether it had room."""
    mutator = brood.mutator
    spectrum.moves, spectrum.horizon = 0, horizon
    first_add, end_add = mutator.sites, 0
    for site in range(mutator.sites):
        if not is_scored(brood, site):
            score_site(brood, site)
        if mutator.operator[site] == ADD:
            first_add, end_add = min(first_add, site), site + 1
            continue
        lowest, highest, spread = mutator.lowest[site], mutator.highest[site], mutator.spread[site]
        density = mutator.chance[site] / (1.0 if spread else highest - lowest)
        add_move(spectrum, site, NONE, site_parabola(brood, site), (lowest, highest, spread), density)
    while first_add < end_add:
        end = first_add + 1 if brood.is_focused else end_add
        while end < end_add and mutator.gene[end] == mutator.gene[first_add]:
            end += 1
        focus_on(brood, first_add)
        _list_additions(brood, spectrum, first_add, end, pools)
        first_add = end
    return spectrum.moves <= spectrum.capacity


@kernel
def _draw_offspring(brood: Brood, spectrum: Spectrum, above: float, level: float) -> tuple[Offspring, bool]:
    """Draw from what was last weighed. Also returns whether the offspring came from a mere bound."""
    signals = brood.signals
    move, step = draw_between(spectrum, above, level, brood.stream)
    site, candidate = spectrum.site[move], spectrum.candidate[move]
    if candidate >= NONE:
        return (site, candidate, step), False
    module = _POOL - candidate
    focus_on(brood, site)
    while True:
        if module == NO_MODULE:
            candidate = below(brood.stream, signals.factors)
        else:
            candidate = signals.module[module] + signals.module_count * below(brood.stream, _module_size(brood, module))
        if is_pooled(brood, candidate) and module_of_factor(signals, candidate) == module:
            return (site, candidate, step), brood.sample.size > 0


@kernel
def solve_first(brood: Brood, spectrum: Spectrum, count: float, wanted: float, horizon: float) -> Offspring:
    """What `scan` would return for `count` offspring. It skips the runs of those that cannot qualify."""
    pools, misses, is_listed = _BOUND, 0, False
    for attempt in range(2 if horizon > wanted else 1):
        # The second attempt knows that no offspring is wanted: a wanted draw is no member of this brood.
        level, remaining, mass = horizon if attempt else wanted, count, -1.0
        while True:
            if not is_listed:
                if not _list_moves(brood, spectrum, horizon, pools):
                    return OUT_OF_ROOM
                is_listed, mass = True, -1.0
            if mass < 0.0:
                mass = weigh(spectrum, -math.inf, level)
            remaining -= trials_to_success(brood.stream, mass)
            if remaining < 0.0:
                break
            offspring, is_bound = _draw_offspring(brood, spectrum, -math.inf, level)
            site, candidate, step = offspring
            if not (is_bound or attempt):
                return offspring
            change = change_at(brood, site, candidate, step, horizon)
            if attempt and change <= wanted:
                remaining += 1.0
            elif change <= level or not is_bound:
                return offspring
            misses += is_bound
            if pools == _BOUND and misses > brood.signals.factors:
                pools, is_listed = _OPEN, False
    return NOBODY


@kernel
def solve_near_best(brood: Brood, spectrum: Spectrum, count: float, tolerance: float) -> Offspring:
    """A uniform choice among the offspring within `tolerance` of the best, if that is within `tolerance`."""
    stream = brood.stream
    first = -math.expm1(math.log(uniform(stream)) / count)  # the best offspring's quantile
    horizon, pools = brood.horizon, _BOUND
    if brood.sample.size and not brood.signals.table_rows:
        pools = _OMIT
    while True:
        if not _list_moves(brood, spectrum, horizon, pools):
            return OUT_OF_ROOM
        base = rebase(spectrum)
        ceiling = min(tolerance, horizon) - base
        survives = spectrum.moves > 0 and weigh(spectrum, -math.inf, ceiling) >= first
        above, least = bracket_quantile(spectrum, first, ceiling) if survives else (0.0, 0.0)
        if pools != _OMIT:
            break
        # Pools can only improve on the best so far. They are opened if their bounds come near it.
        if survives:
            horizon = base + least + tolerance + 1e-9 * abs(base)
        listed, spectrum.horizon = spectrum.moves, horizon
        for site in range(brood.mutator.sites):
            if brood.mutator.operator[site] == ADD:
                _list_pools(brood, spectrum, site, site + 1)
        if spectrum.moves == listed:
            break
        pools = _OPEN
    if not survives:
        return NOBODY
    level = least + tolerance
    near = weigh(spectrum, -math.inf, level) - first
    share = min(near / (1.0 - first), 1.0)
    if share > 0.0 and uniform(stream) * count * share > -math.expm1(count * math.log1p(-share)):
        above, least = bracket_quantile(spectrum, first + uniform(stream) * near, level)
    if weigh(spectrum, above, least) == 0.0:  # the bracket was narrower than the rounding of the steps
        above = -math.inf
        weigh(spectrum, above, least)
    return _draw_offspring(brood, spectrum, above, least)[0]
