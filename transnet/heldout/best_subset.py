"""Best-subset regression by exhaustive search, where that is cheap."""

import math
from typing import NamedTuple

import numpy as np

from transnet.compiled.struct import Floats, Ints
from transnet.model.environment import Environment

_MOST_SUBSETS = 2e7
_MOST_BRANCHES = 5e3
_MOST_CANDIDATES = 2500  # beyond one regulator their covariance matrix is needed
_COLLINEAR = 1e-10


class Fit(NamedTuple):
    explained: float  # the part of the target's variance that the fit accounts for
    factors: Ints
    weights: Floats


def best_subset(environment: Environment, candidates: Ints, columns: Ints, weights: Floats, size: int) -> Fit | None:
    """The best fit to the weighted sum of `columns` by at most `size` candidates; None if the search is too long."""
    count = len(candidates)
    size = min(size, count)
    if size > 1 and count > _MOST_CANDIDATES:
        return None
    if 1 < size < count and (
        math.comb(count, size) > _MOST_SUBSETS or math.comb(count - 1, size - 2) > _MOST_BRANCHES or size > 100
    ):
        return None
    cross = environment.covariance(candidates, columns) @ weights
    if size == count:
        chosen = list(range(count))
    elif size <= 1:
        chosen = [int(np.argmax(np.abs(cross)))][:size]
    else:
        chosen = _search(environment.covariance(candidates, candidates), cross, size)[1]
    factors = candidates[chosen]
    fitted = np.linalg.lstsq(environment.covariance(factors, factors), cross[chosen], rcond=_COLLINEAR)[0]
    return Fit(float(fitted @ cross[chosen]), factors, fitted.astype(float))


def _search(covariance: Floats, cross: Floats, size: int) -> tuple[float, list[int]]:
    power = np.diagonal(covariance)
    inverse = 1 / np.where(power > _COLLINEAR, power, np.inf)
    alone = cross**2 * inverse
    if size == 2:
        slopes = covariance * inverse[:, None]
        left = power - slopes * covariance
        pairs = alone[:, None] + (cross - slopes * cross[:, None]) ** 2 / np.where(left > _COLLINEAR, left, np.inf)
        best = int(np.argmax(pairs))
        return float(pairs.flat[best]), sorted(set(divmod(best, len(cross))))
    explained, chosen = -1.0, []
    for first in range(len(cross) - size + 1):
        # Take this one, and regress it out of the later ones.
        rest = slice(first + 1, None)
        slope = covariance[rest, first] * inverse[first]
        more, others = _search(
            covariance[rest, rest] - np.outer(slope, covariance[first, rest]),
            cross[rest] - slope * cross[first],
            size - 1,
        )
        if alone[first] + more > explained:
            explained, chosen = alone[first] + more, [first, *(first + 1 + other for other in others)]
    return explained, chosen
