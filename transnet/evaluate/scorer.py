"""Scoring organisms on a whole sample in NumPy, where the environment, target and loss may be plug-ins."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from transnet.compiled.struct import Floats, Ints
from transnet.errors import TransnetError
from transnet.model.environment import Environment
from transnet.model.genotype import Edges
from transnet.model.response import responses
from transnet.scenario.plugins import estimate_size, is_estimated
from transnet.scenario.problem import Problem

_PILOT_SIZE = 10_000


def _checked(returned: Any, shapes: Sequence[tuple[int, ...]], plugin: str, meaning: str) -> Floats:
    try:
        values = np.asarray(returned, dtype=np.float64)
    except (TypeError, ValueError):
        values = None
    if values is None or returned is None:
        raise TransnetError(f"The {plugin} plug-in should return {meaning}, not {type(returned).__name__}.")
    if values.shape not in shapes:
        raise TransnetError(f"The {plugin} plug-in returned the shape {values.shape}, not {shapes[0]}: {meaning}.")
    if not np.isfinite(values).all():
        raise TransnetError(f"The {plugin} plug-in returned NaN or an infinity.")
    return values


def _read_only(values: Floats) -> Floats:
    view = values.view()
    view.flags.writeable = False
    return view


@dataclass(frozen=True, eq=False)
class Draws:
    columns: Ints  # ascending
    levels: Floats  # draws x columns
    ideal: Floats | None  # draws x outputs, from a target plug-in


@dataclass(frozen=True, eq=False)
class Scorer:
    plugins: Mapping[Any, Any]
    environment: Environment
    outputs: int
    seed: int = 0

    def draw(self, rng: np.random.Generator, size: int, columns: Ints | None = None) -> Draws:
        """A sample that holds at least `columns`; by default every column."""
        factors, outputs = self.environment.factors, self.outputs
        if columns is None or "environment" in self.plugins or "target" in self.plugins:
            columns = np.arange(self.environment.columns)
        if "environment" in self.plugins:
            meaning = "an array with a row for each draw and a column for each factor"
            levels = _checked(self.plugins["environment"](rng, size), [(size, factors)], "environment", meaning)
        else:
            levels = self.environment.draw(rng, size, columns)
        if "target" not in self.plugins:
            return Draws(columns, levels, None)
        shapes = [(size,), (size, 1)] if outputs == 1 else [(size, outputs)]
        ideal = _checked(
            self.plugins["target"](_read_only(levels)), shapes, "target", "a level for each draw and output"
        )
        return Draws(columns, levels, ideal.reshape(size, outputs))

    def losses(self, organisms: Sequence[Edges], target: Edges, sample: Any = None) -> Floats:
        """Each organism's loss on `sample(columns)`, or its expected loss."""
        nets = [responses(edges, self.outputs) for edges in (target, *organisms)]
        cells = [
            (i, o, j, w) for i, net in enumerate(nets) for o, weights in enumerate(net) for j, w in weights.items()
        ]
        which, output, column, weight = np.array(cells).reshape(-1, 4).T
        columns, position = np.unique(column.astype(np.int64), return_inverse=True)
        weights = np.zeros((len(nets), self.outputs, len(columns)))
        weights[which.astype(np.int64), output.astype(np.int64), position] = weight
        if sample is None and not is_estimated(self.plugins):
            errors = weights[0] - weights[1:]
            return np.maximum(np.sum(errors @ self.environment.covariance(columns, columns) * errors, axis=(1, 2)), 0)
        draws = self._separate_sample if sample is None else sample(columns)
        levels = np.ascontiguousarray(draws.levels.T[np.searchsorted(draws.columns, columns)])
        ideal = _read_only((weights[0] @ levels).T if draws.ideal is None else draws.ideal)
        reads: Any = weights.any(axis=1)
        return np.array(
            [self._loss((weights[i][:, reads[i]] @ levels[reads[i]]).T, ideal) for i in range(1, len(nets))]
        )

    def _loss(self, predicted: Floats, ideal: Floats) -> float:
        if "loss" not in self.plugins:
            errors = (predicted - ideal).ravel("K")
            return float(errors @ errors) / len(ideal)
        if self.outputs == 1:
            predicted, ideal = predicted[:, 0], ideal[:, 0]
        shapes = [ideal.shape, (len(ideal),), ()]
        values = _checked(
            self.plugins["loss"](predicted, ideal), shapes, "loss", "the loss of each draw, or their mean"
        )
        return float(values.sum() / len(ideal) if values.ndim else values)

    @functools.cached_property
    def _separate_sample(self) -> Draws:
        rng = np.random.default_rng(np.random.SeedSequence(self.seed))
        return self.draw(rng, estimate_size(self.environment.factors))

    def sized(self, problem: Problem, target: Edges) -> Problem:
        """The problem with its scales measured on a fixed pilot sample, which also tries the plug-ins out."""
        pilot = self.draw(np.random.default_rng(0), min(_PILOT_SIZE, estimate_size(problem.factors)))
        (variance,) = self.losses([target[:0]], target, lambda _: pilot)
        if not (variance > 0 and pilot.levels.any()):
            raise TransnetError(
                f"With these plug-ins a network with no edges has the loss {variance:g}, or every factor is 0. "
                "A loss should be positive, and fall as a network improves."
            )
        if pilot.ideal is not None:
            scale = float(np.sqrt(np.max(np.mean(pilot.ideal**2, axis=0)) / np.mean(pilot.levels**2)))
            problem = replace(problem, min_weight=scale, max_weight=scale, true_edges=problem.sparsity * self.outputs)
        return replace(problem, variance=float(variance))
