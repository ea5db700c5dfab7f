"""Going through a brood one offspring at a time, without building any."""

import math

from transnet.compiled.jit import kernel
from transnet.evaluate.linear.brood import Brood, at_step, change_of_loss, score_site, site_parabola
from transnet.model.mutation import ADD, NOBODY, NONE, Offspring, draw_candidate, draw_site, draw_step, is_out_of_range


@kernel
def scan(brood: Brood, count: int, wanted: float, horizon: float) -> tuple[Offspring, float]:
    """Draw up to `count` offspring, and stop at the first whose change of loss is at most `wanted`.

    Returns that one, else the first within `horizon`, else NOBODY; and the least change within `horizon`.
    Offspring are exchangeable, so the first of a class is a uniform choice from it.
    """
    mutator, stream = brood.mutator, brood.stream
    first, least = NOBODY, math.inf
    for _ in range(count):
        site, candidate = draw_site(mutator, stream), NONE
        step = draw_step(mutator, site, stream)
        if not brood.is_scored[site]:
            score_site(brood, site)
        # One predictable branch turns most offspring away, before an addition has even a regulator.
        adds = mutator.operator[site] == ADD
        is_too_strong, is_harmful = abs(step) > brood.widest[site], at_step(site_parabola(brood, site), step) > horizon
        if (adds & is_too_strong) | ((not adds) & is_harmful):
            continue
        if adds:
            candidate = draw_candidate(mutator, site, stream)
        change = change_of_loss(brood, site, candidate, step, horizon)
        if change <= horizon and not is_out_of_range(mutator, site, step):
            least = min(least, change)
            if change <= wanted:
                return (site, candidate, step), least
            if first[0] == NONE:
                first = (site, candidate, step)
    return first, least
