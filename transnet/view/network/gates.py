"""What is written in a gene's box: its name, a sketch of its gate, and its basal level."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from matplotlib.path import Path

from transnet.errors import TransnetError
from transnet.view.network.geometry import GATE_HEIGHT, shows_gate

BASAL_SIZE = 7.5
_STEPS = np.linspace(-1, 1, 9)
GATES = {
    "linear": Path([(-4, -3), (4, 3)], [1, 2]),
    "sigmoid": Path(np.column_stack([5 * _STEPS, 3 * np.tanh(3.5 * _STEPS)]), [1] + [2] * 8),
    "threshold": Path([(-5, -3), (0, -3), (0, 3), (5, 3)], [1, 2, 2, 2]),
    "product": Path([(-2.6, -2.6), (2.6, 2.6), (-2.6, 2.6), (2.6, -2.6)], [1, 2, 1, 2]),
}
"""A gene's level against its input, in points; for a product, the sign of multiplication."""


class Inscription(NamedTuple):
    name_at: complex
    gate: Path | None = None
    basal: str = ""
    basal_at: complex = 0j


def sketch(gate: str, at: complex) -> Path:
    """Return the sketch of a gate, centred on a point."""
    if gate not in GATES:
        raise TransnetError(f"A gene's gate must be one of {', '.join(GATES)}, not {gate!r}.")
    return Path(np.add(GATES[gate].vertices, (at.real, at.imag)), GATES[gate].codes)


def inscription(attributes: Mapping[str, Any], centre: complex) -> Inscription:
    """Return where a gene's name goes, and what stands below it."""
    if not shows_gate(attributes):
        return Inscription(centre)
    below, gate, basal = centre - 6j, attributes.get("gate"), attributes.get("basal")
    name_at = centre + 0.5j * GATE_HEIGHT
    if basal is None:
        return Inscription(name_at, None if gate is None else sketch(gate, below))
    if not isinstance(basal, Real) or not math.isfinite(basal):
        raise TransnetError(f"A gene's basal level must be a finite number, not {basal!r}.")
    basal = float(basal)
    decimals = 2 if abs(basal) < 10 else 0
    level = (f"{basal:+.{decimals}f}" if abs(basal) < 1e4 else f"{basal:+.0e}").replace("-", "−") if basal else "0"
    if gate is None:
        return Inscription(name_at, None, level, below)
    return Inscription(name_at, sketch(gate, below - 13), level, below + 6.5)
