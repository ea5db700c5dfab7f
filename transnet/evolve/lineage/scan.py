"""Going through a brood one offspring at a time. The evaluator builds as little of each as it can."""

import math

from transnet.compiled.jit import inline_kernel, kernel
from transnet.compiled.struct import Floats, Struct
from transnet.evaluators.interface import Evaluator, change_of_loss, screen_site
from transnet.model.mutation import NONE, Move, copy_move, set_move
from transnet.model.sites import draw_site, draw_step, finish_move, set_range


class Scan(Struct):
    evaluator: Evaluator
    move: Move  # the offspring in hand
    chosen: Move  # its site is NONE if there is none
    litter_changes: Floats  # of a mutator plug-in's offspring, which are scored beforehand


@inline_kernel
def next_offspring(scan: Scan, number: int, horizon: float) -> float:
    """Draw an offspring into `scan.move`, and return its change of loss; beyond `horizon`, a lower bound."""
    evaluator = scan.evaluator
    mutator, stream = evaluator.mutator, evaluator.stream
    if mutator.breed:
        set_move(scan.move, 0, number, 0.0)
        return scan.litter_changes[number]
    site = draw_site(mutator, stream)
    if evaluator.screened_in[site] != evaluator.broods:
        set_range(mutator, site)
        screen_site(evaluator, site)
        evaluator.screened_in[site] = evaluator.broods
    step = draw_step(mutator, site, stream)
    # One predictable branch turns most offspring away, before an addition has even a regulator.
    if (step < evaluator.lowest_step[site]) | (step > evaluator.highest_step[site]):
        return math.inf
    return (
        change_of_loss(evaluator, scan.move, horizon)
        if finish_move(mutator, site, step, stream, scan.move)
        else math.inf
    )


@kernel
def first_wanted(scan: Scan, count: int, wanted: float, horizon: float) -> float:
    """Draw up to `count` offspring, and stop at the first whose change of loss is at most `wanted`.

    Chooses that one, else the first within `horizon`, and returns the least change within `horizon`.
    Offspring are exchangeable, so the first of a class is a uniform choice from it.
    """
    least, scan.chosen.site = math.inf, NONE
    for number in range(count):
        change = next_offspring(scan, number, horizon)
        if change <= horizon:
            if change <= wanted or scan.chosen.site == NONE:
                copy_move(scan.move, scan.chosen)
            if change <= wanted:
                return change
            least = min(least, change)
    return least
