"""Exact moments of an organism's signals, and so its expected loss."""

import math

import numpy as np

from transnet.compiled.inner import inner
from transnet.compiled.jit import inline_kernel, kernel
from transnet.compiled.struct import Floats, Ints, Struct, tail
from transnet.evaluators.linear.signals import (
    NO_MODULE,
    Signals,
    as_matrices,
    demand,
    first_column,
    first_module,
    table_share,
    weights_of,
)

_CACHE_CELLS = 2**24


class Expectation(Struct):
    signals: Signals
    projections: Floats  # of each level and demand: its moments with the columns and modules that are read
    # For a table, the rows of the covariance matrix that were needed most recently.
    width: int
    cache_rows: int
    next_row: int
    cache: Floats  # NaN until an entry is needed
    is_row_whole: Ints
    cached_column: Ints  # of each row of the cache: its column plus 1, or 0
    cached_row: Ints  # of every column: its row of the cache plus 1, or 0


def new_expectation(signals: Signals) -> Expectation:
    width = len(signals.column_position) if signals.table_rows else 0
    rows = min(width, max(len(signals.column) + 1, _CACHE_CELLS // max(width, 1)))
    return Expectation(
        signals=signals,
        projections=2 * len(signals.weights),
        width=width,
        cache_rows=rows,
        cache=rows * width,
        is_row_whole=rows,
        cached_column=rows,
        cached_row=width,
    )


def column_moments(expectation: Expectation) -> tuple[Floats, Floats]:
    """For Python, once all are projected: each level's and demand's moments with the columns, and their powers."""
    signals = expectation.signals
    (weights, _), read = as_matrices(signals), signals.column[: signals.columns]
    if not (signals.table_rows or signals.modules):
        return weights, np.ones(len(read))
    moments = expectation.projections[: len(weights) * (len(read) + signals.modules)].reshape(len(weights), -1)
    if not signals.table_rows:
        return moments[:, : len(read)], np.ones(len(read))
    return moments[:, : len(read)], expectation.cache[(expectation.cached_row[read] - 1) * expectation.width + read]


@kernel
def _claim_row(expectation: Expectation, column: int) -> None:
    while True:
        row = expectation.next_row
        expectation.next_row = (row + 1) % expectation.cache_rows
        evicted = expectation.cached_column[row] - 1
        if evicted < 0 or not expectation.signals.column_position[evicted]:
            break
    if evicted >= 0:
        expectation.cached_row[evicted] = 0
    expectation.cached_column[row], expectation.cached_row[column] = column + 1, row + 1
    expectation.is_row_whole[row] = False
    covariances = tail(expectation.cache, row * expectation.width)
    for other in range(expectation.width):
        covariances[other] = math.nan


@kernel
def _measure_covariance(signals: Signals, column: int, other: int) -> float:
    length = signals.table_rows
    product = inner(tail(signals.table, column * length), tail(signals.table, other * length), length)
    noise = signals.smoothness**2 if other == column and column < signals.factors else 0.0
    return table_share(signals, column) * table_share(signals, other) * product / length + noise


@kernel
def _covariance(expectation: Expectation, position: int, other: int) -> float:
    """Between a column that is read and any column of the table."""
    column = expectation.signals.column[position]
    cell = (expectation.cached_row[column] - 1) * expectation.width + other
    if math.isnan(expectation.cache[cell]):
        expectation.cache[cell] = _measure_covariance(expectation.signals, column, other)
    return expectation.cache[cell]


@kernel
def add_table_moments(expectation: Expectation, signal: int, scale: float, totals: Floats) -> None:
    """Add `scale` x the signal's `table_moment` with every factor to `totals`."""
    signals = expectation.signals
    for position in range(signals.columns):
        weight = 1.0 if signal - first_column(signals) == position else 0.0
        if signal < first_column(signals):
            weight = weights_of(signals, signal)[position]
        if weight != 0.0:
            row = expectation.cached_row[signals.column[position]] - 1
            if not expectation.is_row_whole[row]:
                for other in range(expectation.width):
                    _covariance(expectation, position, other)
                expectation.is_row_whole[row] = True
            covariances, share = tail(expectation.cache, row * expectation.width), scale * weight
            for factor in range(signals.factors):
                totals[factor] += share * covariances[factor]


@kernel
def table_moment(expectation: Expectation, signal: int, column: int) -> float:
    signals = expectation.signals
    if signal >= first_column(signals):
        return _covariance(expectation, signal - first_column(signals), column)
    weights, total = weights_of(signals, signal), 0.0
    for position in range(signals.columns):
        total += weights[position] * _covariance(expectation, position, column)
    return total


@inline_kernel
def _projection(expectation: Expectation, signal: int) -> Floats:
    signals = expectation.signals
    if not (signals.table_rows | signals.modules):  # independent columns of unit variance
        return weights_of(signals, signal)
    return tail(expectation.projections, signal * (signals.columns + signals.modules))


@kernel
def project(expectation: Expectation, first: int, end: int) -> None:
    """Prepare the moments of the levels and demands numbered `first` up to `end`."""
    signals = expectation.signals
    columns = signals.columns
    if signals.table_rows:
        for position in range(columns):
            if not expectation.cached_row[signals.column[position]]:
                _claim_row(expectation, signals.column[position])
    for signal in range(first, end if signals.table_rows | signals.modules else 0):
        weights, projection = weights_of(signals, signal), _projection(expectation, signal)
        if signals.table_rows:
            for position in range(columns):
                projection[position] = table_moment(expectation, signal, signals.column[position])
        else:
            for module in range(signals.modules):
                projection[columns + module] = 0.0
            for position in range(columns):
                projection[columns + signals.module_of[position]] += signals.shared * weights[position]
            for position in range(columns):
                common = signals.shared * projection[columns + signals.module_of[position]]
                projection[position] = common + signals.smoothness**2 * weights[position]


@kernel
def expected_moment(expectation: Expectation, low: int, high: int) -> float:
    """The expected product of two signals, low <= high, neither of them the visitor."""
    signals = expectation.signals
    start = first_column(signals)
    if high < start:
        return inner(_projection(expectation, low), weights_of(signals, high), signals.columns)
    if low < start:
        return _projection(expectation, low)[high - start]
    if signals.table_rows:
        return table_moment(expectation, low, signals.column[high - start])
    if low == high:
        return 1.0
    module = signals.module_of[low - start]
    if high >= first_module(signals):
        return signals.shared if module == high - first_module(signals) else 0.0
    return signals.shared**2 if module != NO_MODULE and module == signals.module_of[high - start] else 0.0


@kernel
def expected_loss(expectation: Expectation) -> float:
    """The squared error, summed over outputs, of the organism that was last expressed."""
    signals = expectation.signals
    first, end = demand(signals, 0), demand(signals, signals.topology.outputs)
    if signals.table_rows | signals.modules:
        project(expectation, first, end)
    total = 0.0
    for error in range(first, end):
        total += inner(_projection(expectation, error), weights_of(signals, error), signals.columns)
    return max(total, 0.0)
