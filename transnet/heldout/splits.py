"""A table split into the samples that a method learns from and the samples that it is scored on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from transnet.compiled.struct import Floats, Ints
from transnet.model.experiment import Experiment

Weights = dict[int, float]
"""A linear prediction of one output: the weight of each standardised factor."""


@dataclass(frozen=True, eq=False)
class Split:
    """Both sides are imputed and standardised from the training samples alone."""

    training: Experiment
    groups: list[str] | None  # of the training samples
    tested: Floats  # columns x samples, standardised
    outputs: dict[int, int]  # the column of each measured output
    truth: Floats  # columns after the factors x tested samples: as measured, less the training mean
    deviation: Floats  # of those columns in training
    total: Floats  # their sums of squares about the mean, over the whole table

    def error(self, fits: Sequence[Weights]) -> float:
        """This split's part of 1 - R², averaged over the measured outputs. `fits` has an entry for each."""
        shares = []
        for column, fit in zip(self.outputs.values(), fits, strict=True):
            at = column - self.training.names.factor_count
            predicted = np.zeros(self.tested.shape[1])
            for factor, weight in fit.items():
                predicted += weight * self.tested[factor]
            shares.append(np.sum((self.truth[at] - self.deviation[at] * predicted) ** 2) / self.total[at])
        return float(np.mean(shares))


def whole_table(experiment: Experiment) -> Split:
    """Learn from every sample, and test on the same ones."""
    table, factors = experiment.environments[0].table, experiment.names.factor_count
    assert table is not None and experiment.measurements
    truth = table[factors:]
    groups, total = experiment.measurements.together, np.sum(truth**2, axis=1)
    return Split(experiment, groups, table, _measured_outputs(experiment), truth, np.ones(len(truth)), total)


def hold_out(experiment: Experiment, fold: int) -> Split:
    """Learn from the other folds, and test on this one."""
    measurements, factors = experiment.measurements, experiment.names.factor_count
    assert measurements
    is_held = np.array(experiment.fold_of) == fold
    rows: Ints = np.flatnonzero(~is_held)
    environment, scaling = measurements.environment(experiment.environments[0].smoothness, rows)
    held, targets = measurements.levels[:, is_held], measurements.levels[factors:]
    return Split(
        replace(experiment, environments=[environment], measurements=None),
        [measurements.together[row] for row in rows] if measurements.together else None,
        scaling.apply(held),
        _measured_outputs(experiment),
        held[factors:] - scaling.mean[factors:, None],
        scaling.deviation[factors:],
        targets.var(axis=1) * targets.shape[1],
    )


def _measured_outputs(experiment: Experiment) -> dict[int, int]:
    names = experiment.names
    return {
        part.output: names.factor_count + names.measured.index(part.section.column)
        for part in experiment.targets[0].parts
        if part.section.column
    }
