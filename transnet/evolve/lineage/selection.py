"""The selection rules. Each scans the brood or, if it can and that is less work, solves for its survivor."""

import math

from transnet.compiled.calls import method
from transnet.compiled.jit import kernel
from transnet.compiled.random import rewind
from transnet.compiled.struct import Floats, Ints
from transnet.evaluators.interface import moves_to_solve, solve_first, solve_near_best
from transnet.evolve.lineage.scan import Scan, first_wanted, next_offspring
from transnet.model.mutation import NONE, copy_move

SCAN_EFFORT = 2.0
"""Offspring to scan for each move that solving would list. The law is the same for any value."""


class Selection(Scan):
    is_optimizing: int
    tolerance: float
    neutral_limit: float  # the largest number below the tolerance
    scan_effort: float
    # A plug-in picks one of the viable offspring, by their losses.
    pick: int
    viable: int
    parent_loss: float
    losses: Floats
    numbers: Ints
    positions: Ints  # in the stream, from which each can be drawn again


@method
def pick(selection: Selection) -> float:
    """The plug-in's choice among the viable offspring; negative or NaN for none."""
    raise NotImplementedError


@kernel
def _scan_limit(selection: Selection) -> float:
    evaluator = selection.evaluator
    return selection.scan_effort * moves_to_solve(evaluator) if evaluator.moves_to_solve else math.inf


@kernel
def _beneficial_or_neutral(selection: Selection, offspring: float) -> None:
    """A uniform beneficial offspring, else a uniform neutral one."""
    beneficial, chosen = -selection.tolerance, selection.chosen
    scanned = int(min(offspring, _scan_limit(selection)))
    if first_wanted(selection, scanned, beneficial, selection.neutral_limit) > beneficial and scanned < offspring:
        # With a neutral offspring in hand, only a beneficial one is of interest.
        horizon = selection.neutral_limit if chosen.site == NONE else beneficial
        solve_first(selection.evaluator, offspring - scanned, beneficial, horizon, selection.move)
        if selection.move.site != NONE:
            copy_move(selection.move, chosen)


@kernel
def _near_best(selection: Selection, offspring: float) -> None:
    """A uniform offspring within the tolerance of the best, unless even the best is harmful."""
    evaluator, tolerance = selection.evaluator, selection.tolerance
    if offspring > _scan_limit(selection):
        solve_near_best(evaluator, offspring, tolerance, selection.chosen)
        return
    start = evaluator.stream.position
    least = first_wanted(selection, int(offspring), -math.inf, evaluator.horizon)
    if least > tolerance:
        selection.chosen.site = NONE
    else:
        rewind(evaluator.stream, start)
        first_wanted(selection, int(offspring), least + tolerance, evaluator.horizon)


@kernel
def _picked(selection: Selection, offspring: float) -> None:
    stream, viable, selection.chosen.site = selection.evaluator.stream, 0, NONE
    for number in range(int(offspring)):
        selection.numbers[viable], selection.positions[viable] = number, stream.position
        selection.losses[viable] = selection.parent_loss + next_offspring(selection, number, math.inf)
        viable += selection.losses[viable] < math.inf
    selection.viable = viable
    index = pick(selection) if viable else -1.0
    if index >= 0.0:
        rewind(stream, selection.positions[int(index)])
        if selection.evaluator.mutator.breed:
            selection.chosen.site, selection.chosen.candidate = 0, selection.numbers[int(index)]
        else:
            first_wanted(selection, 1, math.inf, math.inf)


@kernel
def select(selection: Selection, offspring: float) -> None:
    """Choose the survivor of a brood that has begun."""
    if selection.pick:
        _picked(selection, offspring)
    elif selection.is_optimizing:
        _near_best(selection, offspring)
    else:
        _beneficial_or_neutral(selection, offspring)
