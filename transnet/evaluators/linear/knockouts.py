"""Knockouts in a linear organism, all read off the moments of one prepared parent.

Without some of the edges from one regulator, each output loses that regulator's level times a gain. The change
of loss is then twice the level's moment with the errors, weighted by those gains, plus its power times their squares.
"""

from transnet.compiled.struct import Floats, Ints
from transnet.evaluators.linear.evaluator import Parabolas, prepare
from transnet.evaluators.linear.expectation import column_moments
from transnet.evaluators.linear.signals import as_matrices


class LinearKnockouts:
    """Of the organism that the evaluator has last scored, until it is next used. Signals are as in `signals`."""

    def __init__(self, evaluator: Parabolas) -> None:
        prepare(evaluator)
        self._signals, self._shape = evaluator.brood.signals, evaluator.mutator.parent
        genes, (weights, self._gains) = self._shape.genes, as_matrices(self._signals)
        moments, self._column_powers = column_moments(evaluator.brood.expectation)
        self._levels, self._demands = weights[:genes], moments[genes:]
        self._gene_powers = (moments[:genes] * self._levels).sum(axis=1)

    def change_without(self, cut: Ints) -> float:
        """`cut` lists the positions of edges from one regulator."""
        if not len(cut):
            return 0.0
        signal, heads, weights = (
            self._signals.edge_signal[cut[0]],
            self._shape.head[cut],
            self._shape.genotype.weight[cut],
        )
        if (position := signal - 2 * len(self._levels)) >= 0:
            pulls, power = self._demands[heads, position], self._column_powers[position]
        else:
            pulls, power = self._demands[heads] @ self._levels[signal], self._gene_powers[signal]
        gains = weights @ self._gains[heads]
        return float(2 * weights @ pulls + gains @ gains * power)

    def changes_by_link(self, outputs: Ints, factors: Ints) -> Floats:
        """Of each output's own loss, without the factor beside it."""
        positions = self._signals.column_position[factors] - 1
        net = self._levels[outputs, positions]
        return 2 * net * self._demands[outputs, positions] + net**2 * self._column_powers[positions]
