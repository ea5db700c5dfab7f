"""The distribution of a mutant's change of loss, in closed form.

Each move is held about its best step, as `least + slope x |offset| + curvature x offset^2`. Intervals of
steps then keep their width even when it is far below the rounding error of the step itself.
"""

import math

from transnet.compiled.jit import inline_kernel, kernel
from transnet.compiled.random import Stream, uniform
from transnet.compiled.struct import Floats, Ints, Struct
from transnet.evaluators.linear.brood import Parabola, at_step, best_step

BYTES_PER_MOVE = 88
_ROOT2 = math.sqrt(2.0)
_TAIL = 38.0  # no double is as small as the normal density beyond this


class Spectrum(Struct):
    """The moves that can bring the change of loss down to `horizon`."""

    capacity: int
    moves: int  # above `capacity` when some did not fit
    horizon: float
    site: Ints
    candidate: Ints
    least: Floats
    slope: Floats
    curvature: Floats
    best: Floats
    left: Floats  # the range of the step, as offsets from `best`
    right: Floats
    density: Floats  # the move's chance, over the range of its step if that is uniform
    spread: Floats
    cumulative: Floats


def new_spectrum(capacity: int) -> Spectrum:
    columns = (
        "site",
        "candidate",
        "least",
        "slope",
        "curvature",
        "best",
        "left",
        "right",
        "density",
        "spread",
    )
    return Spectrum(capacity=capacity, cumulative=capacity, **dict.fromkeys(columns, capacity))


@inline_kernel
def add_move(
    spectrum: Spectrum,
    site: int,
    candidate: int,
    parabola: Parabola,
    steps: tuple[float, float, float],
    density: float,
) -> None:
    """`steps` holds the lowest step, the highest, and the spread."""
    curvature, pull, _ = parabola
    lowest, highest, spread = steps
    best = best_step(parabola, lowest, highest)
    least = at_step(parabola, best)
    if not least <= spectrum.horizon:
        return
    move = spectrum.moves
    spectrum.moves += 1
    if move < spectrum.capacity:
        spectrum.site[move], spectrum.candidate[move] = site, candidate
        spectrum.least[move], spectrum.curvature[move], spectrum.best[move] = least, curvature, best
        spectrum.slope[move] = 0.0 if lowest < best < highest else 2.0 * abs(curvature * best - pull)
        spectrum.left[move], spectrum.right[move] = lowest - best, highest - best
        spectrum.density[move], spectrum.spread[move] = density, spread


@inline_kernel
def _reach(spectrum: Spectrum, move: int, level: float) -> float:
    """How far from its best step the move stays at or below `level`."""
    room, slope = level - spectrum.least[move], spectrum.slope[move]
    if room < 0.0:
        return 0.0
    if slope == 0.0:
        return math.sqrt(room / spectrum.curvature[move]) if spectrum.curvature[move] > 0.0 else math.inf
    return 2.0 * room / (slope + math.sqrt(slope * slope + 4.0 * spectrum.curvature[move] * room))


@kernel
def _normal_mass(start: float, width: float) -> float:
    if width < 1e-5:
        return width * math.exp(-0.5 * (start + 0.5 * width) ** 2) / math.sqrt(2.0 * math.pi)
    near = start if start + 0.5 * width > 0.0 else -start - width  # in the upper tail, erfc loses nothing
    return 0.5 * (math.erfc(near / _ROOT2) - math.erfc((near + width) / _ROOT2))


@inline_kernel
def _mass(spectrum: Spectrum, move: int, start: float, end: float) -> float:
    """The chance of the move with an offset from `start` to `end`."""
    start, end, spread = (
        max(start, spectrum.left[move]),
        min(end, spectrum.right[move]),
        spectrum.spread[move],
    )
    if end <= start:
        return 0.0
    if spread == 0.0:
        return spectrum.density[move] * (end - start)
    low, high = (spectrum.best[move] + start) / spread, (spectrum.best[move] + end) / spread
    width = (end - start) / spread
    if low < -_TAIL or high > _TAIL:
        low = max(low, -_TAIL)
        width = min(high, _TAIL) - low
    return spectrum.density[move] * _normal_mass(low, width) if width > 0.0 else 0.0


@kernel
def weigh(spectrum: Spectrum, above: float, level: float) -> float:
    """The chance of a change above `above` and at most `level`. Prepares `draw_between`."""
    total = 0.0
    for move in range(spectrum.moves):
        if spectrum.least[move] <= level:
            outer = _reach(spectrum, move, level)
            if above < spectrum.least[move]:
                total += _mass(spectrum, move, -outer, outer)
            else:
                inner = _reach(spectrum, move, above)
                total += _mass(spectrum, move, -outer, -inner) + _mass(spectrum, move, inner, outer)
        spectrum.cumulative[move] = total
    return total


@kernel
def draw_between(spectrum: Spectrum, above: float, level: float, stream: Stream) -> tuple[int, float]:
    """Draw a move and its step from what was last weighed, which must have some mass."""
    point, move = uniform(stream) * spectrum.cumulative[spectrum.moves - 1], 0
    for earlier in range(spectrum.moves - 1):
        move += spectrum.cumulative[earlier] < point
    inner, outer = _reach(spectrum, move, above), _reach(spectrum, move, level)
    on_left, on_right = _mass(spectrum, move, -outer, -inner), _mass(spectrum, move, inner, outer)
    start, end = (-outer, -inner) if uniform(stream) * (on_left + on_right) < on_left else (inner, outer)
    start = spectrum.best[move] + max(start, spectrum.left[move])
    end = spectrum.best[move] + min(end, spectrum.right[move])
    spread = spectrum.spread[move]
    if spread == 0.0:
        return move, start + uniform(stream) * (end - start)
    start, end = max(start / spread, -_TAIL), min(end / spread, _TAIL)
    peak = min(max(0.0, start), end)
    while True:
        score = start + uniform(stream) * (end - start)
        if not uniform(stream) > math.exp(0.5 * (peak - score) * (peak + score)):
            return move, score * spread


@kernel
def rebase(spectrum: Spectrum) -> float:
    """Measure levels from the least that any move reaches, which is returned."""
    base = math.inf
    for move in range(spectrum.moves):
        base = min(base, spectrum.least[move])
    for move in range(spectrum.moves):
        spectrum.least[move] -= base
    return base


@kernel
def bracket_quantile(spectrum: Spectrum, quantile: float, ceiling: float) -> tuple[float, float]:
    """Two close levels of a rebased spectrum between which the distribution function passes `quantile`."""
    low, high = 1e-300, ceiling
    low_mass, high_mass = weigh(spectrum, -math.inf, low), math.inf
    if low_mass >= quantile:
        return -math.inf, low
    while high_mass - low_mass > 1e-9 * quantile:
        middle = math.sqrt(low) * math.sqrt(high) if high > 2.0 * low else 0.5 * (low + high)
        if not low < middle < high:
            break
        mass = weigh(spectrum, -math.inf, middle)
        if mass >= quantile:
            high, high_mass = middle, mass
        else:
            low, low_mass = middle, mass
    return low, high
