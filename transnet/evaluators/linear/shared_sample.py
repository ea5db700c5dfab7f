"""The losses of many organisms on one sample, from products of columns that are measured once for all."""

from transnet.compiled.jit import kernel
from transnet.compiled.struct import Floats, Ints, Struct
from transnet.evaluators.linear.sample import Sample, draw_sample, measure_moment
from transnet.evaluators.linear.signals import demand, first_column, weights_of

_MOST_COLUMNS = 64  # beyond this, the pairs outnumber the work of passing over the sample for each organism
_CELLS = 2**14


class SharedSample(Struct):
    sample: Sample
    replicate: int
    generation: int
    is_drawn: int  # for the organism that is being scored
    # A hash table of the mean products of pairs of columns. Cells with another stamp are empty.
    stamp: int
    filled: int
    stamps: Ints
    pairs: Ints
    products: Floats


def new_shared_sample(sample: Sample) -> SharedSample:
    return SharedSample(sample=sample, **dict.fromkeys(("stamps", "pairs", "products"), _CELLS if sample.size else 0))


@kernel
def restart_products(shared: SharedSample, replicate: int, generation: int) -> None:
    shared.replicate, shared.generation, shared.filled = replicate, generation, 0
    shared.stamp += 1


@kernel
def _measure(shared: SharedSample, low: int, high: int) -> float:
    if not shared.is_drawn:
        draw_sample(shared.sample, shared.replicate, shared.generation)
        shared.is_drawn = True
    return measure_moment(shared.sample, low, high)


@kernel
def _product(shared: SharedSample, left: int, right: int) -> float:
    signals = shared.sample.signals
    one, other = signals.column[left], signals.column[right]
    pair = min(one, other) << 32 | max(one, other)
    cell = (pair * 0x2545F4914F6CDD1D >> 40) & (_CELLS - 1)
    while shared.stamps[cell] == shared.stamp:
        if shared.pairs[cell] == pair:
            return shared.products[cell]
        cell = (cell + 1) & (_CELLS - 1)
    shared.filled += 1
    shared.stamps[cell], shared.pairs[cell] = shared.stamp, pair
    shared.products[cell] = _measure(shared, first_column(signals) + left, first_column(signals) + right)
    return shared.products[cell]


@kernel
def sample_loss(shared: SharedSample) -> float:
    """Of the organism that was last expressed."""
    signals, total = shared.sample.signals, 0.0
    shared.is_drawn = False
    if shared.filled > _CELLS // 2:
        restart_products(shared, shared.replicate, shared.generation)
    for error in range(demand(signals, 0), demand(signals, signals.topology.outputs)):
        if signals.columns > _MOST_COLUMNS:
            total += _measure(shared, error, error)
            continue
        weights = weights_of(signals, error)
        for right in range(signals.columns):
            for left in range(right + 1 if weights[right] != 0.0 else 0):
                total += (2 - (left == right)) * weights[left] * weights[right] * _product(shared, left, right)
    return total
