"""Estimates over replicates with 95% confidence intervals, some of which may not have finished."""

import functools
import math
from typing import NamedTuple

import numpy as np
from scipy import special

from transnet.compiled.struct import Floats

_TAIL = 0.025


class Estimate(NamedTuple):
    value: float = math.nan
    low: float = math.nan
    high: float = math.nan


def proportion(successes: int, trials: int) -> Estimate:
    """A share, with Wilson's score interval."""
    z = float(special.ndtri(1 - _TAIL))
    centre = (successes + z * z / 2) / (trials + z * z)
    reach = z * math.sqrt(successes * (trials - successes) / trials + z * z / 4) / (trials + z * z)
    low, high = centre - reach if successes else 0.0, centre + reach if successes < trials else 1.0
    return Estimate(successes / trials, low, high)


def mean(values: Floats) -> Estimate:
    """A mean, with Student's interval, which stops at 0 if no value is negative."""
    if len(values) < 2:
        return Estimate(*values)
    centre = float(values.mean())
    reach = float(special.stdtrit(len(values) - 1, 1 - _TAIL) * values.std(ddof=1)) / math.sqrt(len(values))
    return Estimate(centre, max(centre - reach, 0.0 if values.min() >= 0 else -math.inf), centre + reach)


def middle(values: Floats) -> int:
    """The position of the median, or of the lower of the two middle values. NaN counts as the largest."""
    return int(np.argsort(values, kind="stable")[(len(values) - 1) // 2])


@functools.cache
def _outside(count: int) -> int:
    """The largest r for which the r-th least of `count` draws exceeds the median with chance at most 2.5%."""
    return int(np.count_nonzero(special.bdtr(np.arange(count), count, 0.5) <= _TAIL))


def median(values: Floats, limit: float = math.inf) -> Estimate:
    """A median, with the interval between two order statistics, which holds for any distribution.

    A value of infinity is a wait that had not ended by `limit`. All such waits are cut off at the same time,
    so this is also the Kaplan-Meier median. The median is NaN unless more than half ended, the upper bound is
    infinite unless enough did, and fewer than six values give no interval.
    """
    ordered, count = np.sort(values), len(values)
    if not count:
        return Estimate()
    centre = float(ordered[(count - 1) // 2] + ordered[count // 2]) / 2
    rank = _outside(count)
    low, high = (min(float(ordered[rank - 1]), limit), float(ordered[-rank])) if rank else (math.nan, math.nan)
    return Estimate(centre if math.isfinite(centre) else math.nan, low if math.isfinite(low) else math.nan, high)
