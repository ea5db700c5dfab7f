"""Knockouts in a linear organism, all read off the moments of one prepared parent.

Without some of the edges from one regulator, each output loses that regulator's level times a gain. The change
of loss is then twice the level's moment with the errors, weighted by those gains, plus its power times their squares.
"""

import numpy as np

from transnet.compiled.struct import Floats, Ints
from transnet.evaluators.linear.evaluator import Parabolas, prepare


class LinearKnockouts:
    """Of the organism that the evaluator has last scored, until it is next used. Signals are as in `signals`."""

    def __init__(self, evaluator: Parabolas) -> None:
        prepare(evaluator)
        expectation, signals, shape = evaluator.brood.expectation, evaluator.brood.signals, evaluator.mutator.parent
        genes, columns = shape.genes, signals.columns
        self._signals, self._shape = signals, shape
        self._gains = signals.gains[: genes * shape.outputs].reshape(genes, -1)
        self._levels = signals.weights[: genes * columns].reshape(genes, columns)
        # The moments of each gene's level, and of each demand, with the columns.
        moments = expectation.projections[: 2 * genes * (columns + signals.modules)].reshape(2 * genes, -1)
        self._demands = moments[genes:, :columns]
        self._gene_powers, self._column_powers = (moments[:genes, :columns] * self._levels).sum(1), np.ones(columns)
        if signals.table_rows:
            read = signals.column[:columns]
            self._column_powers = expectation.cache[(expectation.cached_row[read] - 1) * expectation.width + read]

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
