"""The regressions that stand beside evolution. Each sees only a split's training samples."""

import math
import threading
import warnings
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from transnet.compiled.struct import Floats, Ints
from transnet.heldout.splits import Split, Weights
from transnet.model.constraints import Constraints
from transnet.model.environment import Environment
from transnet.scenario.defaults import USUAL_FOLDS, assign_folds

_MOST_SUBSETS = 2e7
_MOST_BRANCHES = 5e3
_MOST_CANDIDATES = 2500  # beyond one regulator their covariance matrix is needed
_COLLINEAR = 1e-10
_PURSUIT_WORK = 5e9  # steps x cells
_LASSO_CELLS = 1_000_000
_LEAST_LASSO_FACTORS = 250
_PENALTIES = 20
_PENALTY_RANGE = 0.01  # the least, as a share of the penalty that leaves no regulator
_WARNINGS = threading.Lock()  # their filters are shared by all threads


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


def readable_factors(constraints: Constraints, gene: int) -> tuple[int, ...] | None:
    """Those from which `allowed` leaves a path to a gene, or None if it is free."""
    reached = [~gene]
    for code in reached:
        if code < 0:
            if (regulators := constraints.regulators(~code)) is None:
                return None
            reached += set(regulators).difference(reached)
    return tuple(sorted(code for code in reached if code >= 0))


def _candidates(split: Split, column: int) -> Ints:
    """The factors that evolution may read for this column."""
    training = split.training
    constraints = Constraints.of(training.scenario, training.names)
    output = next(output for output, each in split.outputs.items() if each == column)
    readable = readable_factors(constraints, output) if constraints.allowed else None
    return np.arange(training.names.factor_count) if readable is None else np.array(readable, np.int64)


def _size(split: Split, candidates: Ints) -> int:
    """As many factors as an evolved network can read."""
    (fan_in, depth, _), edges = split.training.limits, split.training.scenario.network.max_edges
    return min(fan_in**depth, edges or len(candidates), len(candidates), split.regression.table.shape[1] - 1)


def _weights(factors: Ints, weights: Floats) -> Weights:
    return {factor: weight for factor, weight in zip(factors.tolist(), weights.tolist(), strict=True) if weight}


def pursuit(split: Split, column: int) -> Weights | None:
    """Orthogonal matching pursuit: add the factor that best matches what is left, and refit."""
    table, candidates = split.regression.table, _candidates(split, column)
    if (size := _size(split, candidates)) * table.size > _PURSUIT_WORK:
        return None
    # scikit-learn's would need a copy of the whole table.
    chosen, basis, left = list[int](), np.zeros((size, table.shape[1])), table[column].copy()
    for step in range(size):
        matches = np.abs(table @ left)[candidates] / len(left)
        levels = table[best := candidates[matches.argmax()]]
        new = levels - basis[:step] @ levels @ basis[:step]
        if min(matches.max() ** 2, np.mean(new**2)) <= np.finfo(float).eps:
            break
        basis[step] = new / np.linalg.norm(new)
        left -= basis[step] * (basis[step] @ left)
        chosen.append(best)
    return _weights(np.array(chosen), np.linalg.lstsq(table[chosen].T, table[column])[0])


def lasso(split: Split, column: int) -> Weights | None:
    """The lasso, with the penalty that does best on folds of the training samples. It has no limit of fan-in."""
    from sklearn.linear_model import LassoCV
    from sklearn.model_selection import PredefinedSplit

    table, candidates = split.regression.table, _candidates(split, column)
    factors, samples, target = split.training.names.factor_count, table.shape[1], table[column]
    most = max(_LEAST_LASSO_FACTORS, _LASSO_CELLS // samples)
    kept = np.sort(candidates[np.argsort(-np.abs(table[:factors] @ target)[candidates], kind="stable")[:most]])
    groups = split.regression.groups if len(set(split.regression.groups or ())) > 1 else None
    folds = min(USUAL_FOLDS, len(set(groups)) if groups else samples)
    inner = PredefinedSplit(assign_folds(samples, groups, folds, split.training.seed))
    levels = table[kept].T
    largest = np.abs(target @ levels).max(initial=0.0) / samples
    if not largest:
        return {}
    penalties = largest * np.geomspace(1, _PENALTY_RANGE, _PENALTIES)
    # scikit-learn warns when a fit ends early or late. The held-out score already says how good it is.
    with _WARNINGS, warnings.catch_warnings(action="ignore"):
        return _weights(kept, LassoCV(alphas=penalties, cv=inner, tol=1e-3).fit(levels, target).coef_)


def exhaustive(split: Split, column: int) -> Weights | None:
    """The subset with the least training error."""
    candidates = _candidates(split, column)
    plain = Environment(split.training.names.factor_count, 0.0, table=split.regression.table)
    fit = best_subset(plain, candidates, np.array([column]), np.ones(1), _size(split, candidates))
    return None if fit is None else _weights(fit.factors, fit.weights)


BASELINES: dict[str, Callable[[Split, int], Weights | None]] = {
    "pursuit regression": pursuit,
    "lasso": lasso,
    "best subset": exhaustive,
}
"""Each fits one column, or gives None where that would take too long."""
