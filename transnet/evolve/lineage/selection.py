"""The two selection rules. Each scans the brood or solves for its survivor, whichever is less work."""

import math

from transnet.compiled.jit import kernel
from transnet.compiled.random import rewind
from transnet.compiled.struct import Struct
from transnet.evaluate.linear.brood import Brood
from transnet.evaluate.linear.solve import solve_first, solve_near_best
from transnet.evaluate.linear.spectrum import Spectrum, new_spectrum
from transnet.evolve.lineage.scan import scan
from transnet.model.mutation import ADD, NOBODY, NONE, Offspring, candidates

SCAN_EFFORT = 2.0
"""Offspring to scan for each move that solving would list. The law is the same for any value."""
_SCREENED_PER_MOVE = 64  # factors of a table that are screened in the time of listing one move


class Selection(Struct):
    brood: Brood
    spectrum: Spectrum
    offspring: float
    tolerance: float
    neutral_limit: float  # the largest number below the tolerance
    scan_effort: float


def new_selection(brood: Brood, offspring: float, tolerance: float) -> Selection:
    brood.horizon = 2.0 * tolerance
    return Selection(
        brood=brood,
        spectrum=new_spectrum(256),
        offspring=offspring,
        tolerance=tolerance,
        neutral_limit=math.nextafter(tolerance, 0.0),
        scan_effort=SCAN_EFFORT,
    )


@kernel
def _scan_limit(selection: Selection) -> float:
    mutator, signals = selection.brood.mutator, selection.brood.signals
    listed = candidates(mutator)
    if not signals.table_rows:
        listed += signals.columns + 2 * (signals.modules + 1) - signals.factors
    elif not selection.brood.sample.size:
        listed -= signals.factors - signals.factors // _SCREENED_PER_MOVE - signals.columns
    moves = 0
    for site in range(mutator.sites):
        moves += listed if mutator.operator[site] == ADD else 1
    return selection.scan_effort * moves


@kernel
def beneficial_or_neutral(selection: Selection) -> Offspring:
    """A uniform beneficial offspring, else a uniform neutral one, else NOBODY."""
    brood, beneficial = selection.brood, -selection.tolerance
    scanned = int(min(selection.offspring, _scan_limit(selection)))
    found, least = scan(brood, scanned, beneficial, selection.neutral_limit)
    if least <= beneficial or scanned == selection.offspring:
        return found
    # With a neutral offspring in hand, only a beneficial one is of interest.
    horizon = selection.neutral_limit if found[0] == NONE else beneficial
    solved = solve_first(brood, selection.spectrum, selection.offspring - scanned, beneficial, horizon)
    return found if solved[0] == NONE else solved


@kernel
def optimizing(selection: Selection) -> Offspring:
    """A uniform offspring within the tolerance of the best, or NOBODY if even the best is harmful."""
    brood, tolerance = selection.brood, selection.tolerance
    if selection.offspring > _scan_limit(selection):
        return solve_near_best(brood, selection.spectrum, selection.offspring, tolerance)
    count, start = int(selection.offspring), brood.stream.position
    least = scan(brood, count, -math.inf, brood.horizon)[1]
    if least > tolerance:
        return NOBODY
    rewind(brood.stream, start)
    return scan(brood, count, least + tolerance, brood.horizon)[0]
