"""Each gate as it is written down: in a paper, in a drawing and in SBML. `model/gates.py` works its level out."""

import math
from typing import NamedTuple

_ONE, ZERO, _MINUS_ONE = (f'<cn sbml:units="dimensionless">{value}</cn>' for value in (1, 0, -1))


class GateForm(NamedTuple):
    level: str  # follows "A gene's level was"
    sketch: list[list[tuple[float, float]]]  # lines, in points: the level against the input, or else a sign
    rate_law: str = "{}"  # MathML of the level, around that of the input
    joins: str = "plus"  # the MathML operator that makes the input of the weighted regulators
    is_bounded: bool = False  # whether the level lies between -1, off, and +1, on

    @property
    def is_logic(self) -> bool:
        """Whether it asks only which regulators are on, and has no use for weights."""
        return self.joins in ("and", "or")


def _negation(level: str, joins: str, half: list[tuple[float, float]]) -> GateForm:
    """It is drawn as engineers do: an outline, of which this is the upper half, and a ring for "not"."""
    ring = [(4.4 + 1.3 * math.cos(step * math.pi / 5), 1.3 * math.sin(step * math.pi / 5)) for step in range(11)]
    rate_law = f"<piecewise><piece>{_MINUS_ONE}{{}}</piece><otherwise>{_ONE}</otherwise></piecewise>"
    return GateForm(level, [half + [(x, -y) for x, y in reversed(half[:-1])], ring], rate_law, joins)


GATE_FORMS = {
    "linear": GateForm("the weighted sum of its regulators' levels", [[(-4, -3), (4, 3)]]),
    "sigmoid": GateForm(
        "the hyperbolic tangent of the weighted sum of its regulators' levels",
        [[(5 * step / 4, 3 * math.tanh(3.5 * step / 4)) for step in range(-4, 5)]],
        "<apply><tanh/>{}</apply>",
        is_bounded=True,
    ),
    "threshold": GateForm(
        "+1 if the weighted sum of its regulators' levels was above 0, and otherwise -1",
        [[(-5, -3), (0, -3), (0, 3), (5, 3)]],
        f"<piecewise><piece>{_ONE}<apply><gt/>{{}}{ZERO}</apply></piece>"
        f"<otherwise>{_MINUS_ONE}</otherwise></piecewise>",
        is_bounded=True,
    ),
    "product": GateForm(
        "the product of its regulators' weighted levels",
        [[(-2.6, -2.6), (2.6, 2.6)], [(-2.6, 2.6), (2.6, -2.6)]],
        joins="times",
    ),
    "nand": _negation(
        "-1 if it had regulators and the levels of all were above 0, and otherwise +1",
        "and",
        [(-5.5, 0), (-5.5, 3), (0, 3), (1.5, 2.6), (2.6, 1.5), (3, 0)],
    ),
    "nor": _negation(
        "-1 if the level of any of its regulators was above 0, and otherwise +1",
        "or",
        [(-4.2, 0), (-4.7, 1.6), (-6, 3), (-2, 2.9), (1, 1.8), (3, 0)],
    ),
}
