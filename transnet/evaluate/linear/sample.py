"""One generation's sample, drawn a column at a time as the moments of its signals are asked for."""

import math

import numpy as np

from transnet.compiled.inner import WIDTH, inner_singles
from transnet.compiled.jit import inline_kernel, kernel
from transnet.compiled.random import (
    FACTOR_NOISE,
    MODULE_LEVEL,
    SHORTS_PER_BLOCK,
    TABLE_ROWS,
    Stream,
    below,
    fill_column,
    new_stream,
    restart,
)
from transnet.compiled.struct import Floats, Ints, Shorts, Singles, Struct, aligned, tail
from transnet.evaluate.linear.signals import (
    NO_MODULE,
    Signals,
    first_column,
    first_module,
    module_of_factor,
    table_share,
    visitor,
    weights_of,
)

_SUM_BLOCK = 4096  # single-precision sums stay accurate over this many rows
_MEMO_SIZE = 4096
_UNIT_VARIANCE = math.sqrt(12 / (2**32 - 1))  # for the midpoints of 2^16 equal bins


class Sample(Struct):
    signals: Signals
    stream: Stream
    size: int
    stride: int
    bits: Shorts
    rows: Ints  # of the table
    values: Singles  # signals x stride, each in its own unit so that none overflows
    unit: Floats  # of each signal; 0 until it is drawn
    visiting: int  # the factor that the visitor holds
    stamp: int
    memo_key: Ints  # pairs of stamp and signals
    memo: Floats


def new_sample(signals: Signals, seed: int, size: int) -> Sample:
    stride = -(-size // WIDTH) * WIDTH  # the padding holds zeros
    count = 2 * len(signals.leverage) + len(signals.column) + min(len(signals.column), signals.module_count) + 2
    return Sample(
        signals=signals,
        stream=new_stream(seed, TABLE_ROWS),
        size=size,
        stride=stride,
        bits=aligned(stride + SHORTS_PER_BLOCK, np.int16),
        rows=size if signals.table_rows else 0,
        values=aligned(count * stride, np.float32),
        unit=count,
        memo_key=2 * _MEMO_SIZE,
        memo=_MEMO_SIZE,
    )


@inline_kernel
def _values(sample: Sample, signal: int) -> Singles:
    return tail(sample.values, signal * sample.stride)


@kernel
def _set_noise(out: Singles, bits: Shorts, deviation: float, length: int) -> None:
    step = np.float32(deviation * _UNIT_VARIANCE)
    for i in range(length):
        out[i] = (np.float32(bits[i]) + np.float32(0.5)) * step


@kernel
def _add_noise(out: Singles, share: float, common: Singles, bits: Shorts, deviation: float, length: int) -> None:
    step, scale = np.float32(deviation * _UNIT_VARIANCE), np.float32(share)
    for i in range(length):
        out[i] = (np.float32(bits[i]) + np.float32(0.5)) * step + scale * common[i]


@kernel
def _add_scaled(total: Singles, weight: float, addend: Singles, length: int) -> None:
    scale = np.float32(weight)
    for i in range(length):
        total[i] += scale * addend[i]


@inline_kernel
def _clear(values: Singles, start: int, end: int) -> None:
    for i in range(start, end):
        values[i] = 0.0


@kernel
def _draw_module(sample: Sample, module: int, out: Singles) -> None:
    fill_column(sample.stream, MODULE_LEVEL, module, sample.bits, sample.size)
    _set_noise(out, sample.bits, 1.0, sample.stride)
    _clear(out, sample.size, sample.stride)


@kernel
def _draw_column(sample: Sample, column: int, signal: int) -> None:
    signals, out = sample.signals, _values(sample, signal)
    sample.unit[signal] = 1.0
    if signals.table_rows:
        levels, rows, share = (
            tail(signals.table, column * signals.table_rows),
            sample.rows,
            table_share(signals, column),
        )
        for i in range(sample.size):
            out[i] = share * levels[rows[i]]
        _clear(out, sample.size, sample.stride)
        if signals.smoothness == 0.0 or column >= signals.factors:
            return
    module = module_of_factor(signals, column)
    common, share = out, 1.0
    if signals.table_rows or (signals.module_count and module == NO_MODULE):
        # What is shared goes to a spare signal: a loop that reads what it writes is not vectorised.
        common = _values(sample, visitor(signals) + 1)
        if signals.table_rows:
            for i in range(sample.stride):
                common[i] = out[i]
        else:
            _draw_module(sample, column % signals.module_count, common)
            share = signals.shared
    elif signals.module_count:
        common, share = _values(sample, first_module(signals) + module), signals.shared
    fill_column(sample.stream, FACTOR_NOISE, column, sample.bits, sample.size)
    if signals.table_rows or signals.module_count:
        _add_noise(out, share, common, sample.bits, signals.smoothness, sample.stride)
    else:
        _set_noise(out, sample.bits, 1.0, sample.stride)
    _clear(out, sample.size, sample.stride)


@kernel
def draw_sample(sample: Sample, replicate: int, generation: int) -> None:
    """Draw the columns that the expressed organism and its target read."""
    signals = sample.signals
    restart(sample.stream, replicate, generation)
    sample.stamp += 1
    sample.visiting = -1
    if signals.table_rows:
        for i in range(sample.size):
            sample.rows[i] = below(sample.stream, signals.table_rows)
    for signal in range(first_column(signals)):
        sample.unit[signal] = 0.0
    for position in range(signals.modules):
        signal = first_module(signals) + position
        _draw_module(sample, signals.module[position], _values(sample, signal))
        sample.unit[signal] = 1.0
    for position in range(signals.columns):
        _draw_column(sample, signals.column[position], first_column(signals) + position)


@kernel
def visit(sample: Sample, factor: int) -> None:
    if sample.visiting != factor:
        sample.visiting = factor
        _draw_column(sample, factor, visitor(sample.signals))


@kernel
def _combine(sample: Sample, signal: int) -> None:
    signals, out = sample.signals, _values(sample, signal)
    weights, unit = weights_of(signals, signal), 1e-300
    for position in range(signals.columns):
        unit = max(unit, abs(weights[position]))
    sample.unit[signal] = unit
    _clear(out, 0, sample.stride)
    for position in range(signals.columns):
        # Smaller terms are lost in rounding anyway, and subnormal numbers are slow.
        if abs(weights[position]) > 1e-15 * unit:
            _add_scaled(
                out,
                weights[position] / unit,
                _values(sample, first_column(signals) + position),
                sample.stride,
            )


@kernel
def measure_moment(sample: Sample, low: int, high: int) -> float:
    """The mean product of two signals."""
    if sample.unit[low] == 0.0:
        _combine(sample, low)
    if sample.unit[high] == 0.0:
        _combine(sample, high)
    left, right, total = _values(sample, low), _values(sample, high), 0.0
    start = 0
    while start < sample.stride:
        total += inner_singles(tail(left, start), tail(right, start), min(_SUM_BLOCK, sample.stride - start))
        start += _SUM_BLOCK
    return total * sample.unit[low] * sample.unit[high] / sample.size


@kernel
def sample_moment(sample: Sample, low: int, high: int) -> float:
    """`measure_moment`, remembered. The visitor, if it takes part, is `high`."""
    partner = high + sample.visiting if high == visitor(sample.signals) else high
    key, cell = low << 32 | partner, (low * 67 + partner) & (_MEMO_SIZE - 1)
    if sample.memo_key[2 * cell] != sample.stamp or sample.memo_key[2 * cell + 1] != key:
        sample.memo_key[2 * cell], sample.memo_key[2 * cell + 1] = sample.stamp, key
        sample.memo[cell] = measure_moment(sample, low, high)
    return sample.memo[cell]
