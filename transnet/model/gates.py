"""Gates: how a gene's level follows from its input, the basal level plus the weighted sum of its regulators."""

from transnet.compiled.jit import inline_kernel
from transnet.compiled.lanes import Lanes, if_above, multiply_add
from transnet.scenario.schema import GATES

LINEAR, SIGMOID, THRESHOLD, PRODUCT = map(GATES.index, ("linear", "sigmoid", "threshold", "product"))

LARGEST_LEVEL = 1e15
"""A level that diverges stays here, so that its loss is huge and still a number."""


@inline_kernel
def _within(value: Lanes, limit: float) -> Lanes:
    """NaN becomes the limit."""
    value = if_above(limit, value, value, limit)
    return if_above(value, -limit, value, -limit)


@inline_kernel
def tanh(value: Lanes) -> Lanes:
    """A ratio of polynomials, fitted for the least largest error: within 5e-7 everywhere."""
    x = _within(value, 8.0)
    z = x * x
    above = multiply_add(multiply_add(multiply_add(z, 1.147514786e-5, 0.002955810892), z, 0.1293035774), z, 1.0)
    below = multiply_add(multiply_add(z, 2.473243507e-7, 2.393153755e-4), z, 0.02383579844)
    return x * above / multiply_add(multiply_add(below, z, 0.4626361194), z, 1.0)


@inline_kernel
def level_of(gate: int, given: Lanes) -> Lanes:
    """A product gene is `given` the product of its weighted regulators, and any other gene its input."""
    if gate == SIGMOID:
        return tanh(given)
    if gate == THRESHOLD:
        return if_above(given, 0.0, 1.0, -1.0)
    return _within(given, LARGEST_LEVEL)
