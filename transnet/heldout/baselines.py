"""The regressions that stand beside evolution. Each sees only a split's training samples."""

import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

from transnet.compiled.struct import Floats, Ints
from transnet.heldout.best_subset import best_subset
from transnet.heldout.splits import Split, Weights
from transnet.model.environment import Environment
from transnet.scenario.folds import USUAL_FOLDS, assign_folds

_PURSUIT_WORK = 5e9  # steps x cells
_LASSO_CELLS = 1_000_000
_LEAST_LASSO_FACTORS = 250
_PENALTIES = 20
_PENALTY_RANGE = 0.01  # the least, as a share of the penalty that leaves no regulator
_WARNINGS = threading.Lock()  # their filters are shared by all threads


@contextmanager
def _quietly() -> Iterator[None]:
    """scikit-learn warns when a fit ends early or late. The held-out score already says how good it is."""
    with _WARNINGS, warnings.catch_warnings(action="ignore"):
        yield


def _table(split: Split) -> tuple[Floats, int]:
    return split.regression.table, split.training.names.factor_count


def _size(split: Split) -> int:
    """As many factors as an evolved network can read."""
    (fan_in, depth, _), (table, factors) = split.training.limits, _table(split)
    return min(fan_in**depth, factors, table.shape[1] - 1)


def _weights(factors: Ints, weights: Floats) -> Weights:
    return {factor: weight for factor, weight in zip(factors.tolist(), weights.tolist(), strict=True) if weight}


def pursuit(split: Split, column: int) -> Weights | None:
    """Orthogonal matching pursuit: add the factor that best matches what is left, and refit."""
    from sklearn.linear_model import orthogonal_mp

    (table, factors), size = _table(split), _size(split)
    if size * table.size > _PURSUIT_WORK:
        return None
    unit = table[:factors].T / np.sqrt(table.shape[1])  # it expects columns of length 1
    with _quietly():
        weights = orthogonal_mp(unit, table[column], n_nonzero_coefs=size, precompute=False, copy_X=False)
    return _weights(np.arange(factors), np.atleast_1d(weights) / np.sqrt(table.shape[1]))


def lasso(split: Split, column: int) -> Weights | None:
    """The lasso, with the penalty that does best on folds of the training samples. It has no limit of fan-in."""
    from sklearn.linear_model import LassoCV
    from sklearn.model_selection import PredefinedSplit

    table, factors = _table(split)
    samples, target = table.shape[1], table[column]
    most = max(_LEAST_LASSO_FACTORS, _LASSO_CELLS // samples)
    kept = np.sort(np.argsort(-np.abs(table[:factors] @ target), kind="stable")[:most])
    groups = split.regression.groups if len(set(split.regression.groups or ())) > 1 else None
    folds = min(USUAL_FOLDS, len(set(groups)) if groups else samples)
    inner = PredefinedSplit(assign_folds(samples, groups, folds, split.training.seed))
    levels = table[kept].T
    largest = np.abs(target @ levels).max() / samples
    if not largest:
        return {}
    penalties = largest * np.geomspace(1, _PENALTY_RANGE, _PENALTIES)
    with _quietly():
        return _weights(kept, LassoCV(alphas=penalties, cv=inner, tol=1e-3).fit(levels, target).coef_)


def exhaustive(split: Split, column: int) -> Weights | None:
    """The subset with the least training error."""
    table, factors = _table(split)
    plain = Environment(factors, 0.0, table=table)
    fit = best_subset(plain, np.arange(factors), np.array([column]), np.ones(1), _size(split))
    return None if fit is None else _weights(fit.factors, fit.weights)


BASELINES: dict[str, Callable[[Split, int], Weights | None]] = {
    "pursuit regression": pursuit,
    "lasso": lasso,
    "best subset": exhaustive,
}
"""Each fits one column, or gives None where that would take too long."""
