"""The floor in any setting: a loss below which no network within the constraints can go. NaN where it is not known."""

import itertools
import math

import numpy as np

from transnet.analysis.floor import can_be_built, floor
from transnet.compiled.struct import Floats, Ints
from transnet.evaluators.expression import Levels, columns_read, conditions_of, ideal_levels
from transnet.heldout.best_subset import best_subset
from transnet.model.environment import Environment
from transnet.model.setting import Setting
from transnet.scenario.exactness import MOST_REPORTED_BITS, estimate_size, has_closed_form
from transnet.scenario.genes import Genes
from transnet.scenario.plugins import replaces_loss

Limits = tuple[int, int, float]

_LARGEST_WEIGHT = (0, 1, 1, 2, 3, 5)  # whole weights up to this make every threshold function of so many factors
_MOST_WORK = 5e7  # conditions x (factors, or sets of factors)
_ROUNDING = 1e-9


def floor_in(setting: Setting, limits: Limits) -> float:
    """For the setting's first target."""
    scenario, environment, target = setting.scenario, setting.environment, setting.targets[0]
    genes = Genes.of(scenario)
    if replaces_loss(scenario.plugins):
        return math.nan
    if setting.copied:
        return 0.0 if len(setting.copied) == len(setting.names.outputs) else math.nan
    if genes.response:
        return math.nan
    # A basal level is of no use to linear genes if factors and target have a mean of 0.
    if has_closed_form(scenario) or (genes.is_linear and not (setting.formulas or environment.chance_on)):
        return floor(environment, target, limits)
    columns = columns_read(target)
    if environment.chance_on and len(columns) <= MOST_REPORTED_BITS:
        count = 2 ** len(columns)
    elif genes.is_linear and environment.table is not None and not environment.smoothness:
        columns, count = np.union1d(columns, np.arange(environment.factors)), environment.table.shape[1]
    elif genes.is_linear and environment.table is None and not (environment.modules and environment.shared):
        count = estimate_size(scenario, environment.factors)  # the draws on which the loss is estimated
    else:
        return math.nan
    if count * len(columns) > _MOST_WORK:
        return math.nan
    levels, shares = conditions_of(setting, columns, count)
    total = 0.0
    for output, ideal in enumerate(ideal_levels(setting, levels)):
        own = columns if environment.table is not None else columns_read(target[target[:, 0] == output])
        factors = _factors(levels, own[own < environment.factors])
        total += (_of_linear_genes if genes.is_linear else _of_gates)(factors, ideal, shares, genes, limits)
    return 0.0 if total < _ROUNDING else total


def _factors(levels: Levels, columns: Ints) -> Floats:
    return levels.values[np.isin(levels.columns, columns)]


def _of_linear_genes(factors: Floats, ideal: Floats, shares: Floats, genes: Genes, limits: Limits) -> float:
    """The best regression on as many factors as can be read, if a network can have its weights."""
    (fan_in, depth, bound), count = limits, len(factors)
    columns = np.vstack([factors, ideal])
    means = columns @ shares if genes.basal else np.zeros(len(columns))
    table = (columns - means[:, None]) * np.sqrt(shares * len(shares))
    sizes = np.sqrt(np.mean(table**2, axis=1)).clip(_ROUNDING)
    plain = Environment(count, 0.0, table=table / sizes[:, None])
    fit = best_subset(plain, np.arange(count), np.array([count]), sizes[count:], min(fan_in**depth, count))
    if fit is None:
        return math.nan
    weights = fit.weights / sizes[fit.factors]
    is_possible = can_be_built(weights, limits) and abs(means[count] - weights @ means[fit.factors]) <= bound
    return float(sizes[count] ** 2 - fit.explained) if is_possible else math.nan


def _of_gates(factors: Floats, ideal: Floats, shares: Floats, genes: Genes, limits: Limits) -> float:
    """On independent binary factors, of which those outside the target are of no use."""
    fan_in, depth, _ = limits
    if genes.output_gate == "threshold" and genes.basal and depth == 1 and len(factors) < len(_LARGEST_WEIGHT):
        pulls = np.bincount(_cells(factors), shares * ideal).astype(float)
        return _of_one_threshold(pulls, len(factors), fan_in) + float(shares @ ideal**2) + 1
    reach = fan_in**depth
    if reach >= len(factors) or math.comb(len(factors), reach) * len(shares) > _MOST_WORK:
        return math.nan
    # No network does better than the best level for each combination of the factors that it reads.
    losses = []
    for read in itertools.combinations(range(len(factors)), reach):
        cells = _cells(factors[list(read)])
        best = np.bincount(cells, shares * ideal) / np.bincount(cells, shares)
        if genes.output_gate == "threshold":
            best = np.where(best > 0, 1.0, -1.0)
        elif genes.output_gate == "sigmoid":
            best = best.clip(-1, 1)
        losses.append(float(shares @ (ideal - best[cells]) ** 2))
    return min(losses) if min(losses) > _ROUNDING else math.nan


def _cells(factors: Floats) -> Ints:
    """The number of each condition's combination."""
    return 2 ** np.arange(len(factors)) @ (factors > 0)


def _of_one_threshold(pulls: Floats, count: int, fan_in: int) -> float:
    """The least -2 E[ideal x level] of any threshold gene. `pulls` is share x ideal, by `_cells`."""
    largest, is_on = _LARGEST_WEIGHT[count], np.arange(2**count) >> np.arange(count)[:, None] & 1
    # Every threshold function is one with ascending, positive weights, of the factors reordered and some negated.
    weights = np.array(list(itertools.combinations_with_replacement(range(largest + 1), count)))
    inputs = weights[np.count_nonzero(weights, axis=1) <= fan_in] @ is_on
    masks = np.unique((inputs[:, None] < np.arange(count * largest + 2)[:, None]) @ 2 ** np.arange(2**count))
    is_off = (masks[:, None] >> np.arange(2**count) & 1).astype(float)
    reordered = 2 ** np.array(list(itertools.permutations(range(count)))) @ is_on
    cells = (reordered[:, None] ^ np.arange(2**count)[:, None]).reshape(-1, 2**count)
    least_off = float((pulls[cells] @ is_off.T).min())
    return -2 * (float(pulls.sum()) - 2 * least_off)
