"""The losses of a batch of flat networks: expected, or on one sample."""

import functools
from collections.abc import Iterator

import numpy as np
import scipy.sparse

from transnet.compiled.struct import Floats, Ints
from transnet.model.environment import Environment
from transnet.searches.space import Networks

_FEW_COLUMNS = 256  # up to here a sample is drawn whole, once for all learners
_BLOCK_CELLS = 2**18


def _errors(networks: Networks, target: Networks) -> tuple[Ints, Floats]:
    """Each output's level less its target, as columns and weights: a row for each output of each network."""
    count, outputs, width = networks.weights.shape
    shape = count, outputs, width + target.weights.shape[2]
    columns, weights = np.empty(shape, np.int64), np.empty(shape)
    columns[..., :width], columns[..., width:] = networks.regulators, target.regulators
    weights[..., :width], weights[..., width:] = networks.weights, -target.weights
    return columns.reshape(count * outputs, -1), weights.reshape(count * outputs, -1)


def expected_losses(environment: Environment, networks: Networks, target: Networks) -> Floats:
    columns, weights = _errors(networks, target)
    depth = 1 if environment.table is None else environment.table.shape[1]
    step = max(1, _BLOCK_CELLS // (columns.shape[1] * depth))
    parts = [environment.variances(columns[i : i + step], weights[i : i + step]) for i in range(0, len(columns), step)]
    return np.concatenate(parts).reshape(len(networks.weights), -1).sum(axis=1)


class RoundSample:
    """One round's sample. Of a large environment, only the columns that a batch reads are drawn."""

    def __init__(self, environment: Environment, size: int, seed: np.random.SeedSequence) -> None:
        self.environment, self.size, self.seed = environment, size, seed

    def losses(self, networks: Networks, target: Networks) -> Floats:
        columns, weights = _errors(networks, target)
        rows, width = len(columns), self.environment.columns
        if width <= _FEW_COLUMNS:
            cells = columns + width * np.arange(rows)[:, None]
            errors = np.bincount(cells.ravel(), weights.ravel(), rows * width).reshape(rows, width)
            squares = np.vecdot(errors @ self._products, errors)
        else:
            read, position = np.unique(columns.ravel(), return_inverse=True)
            starts = columns.shape[1] * np.arange(rows + 1)
            sparse = scipy.sparse.csr_array((weights.ravel(), position, starts), (rows, len(read)))
            squares = sum(np.square(sparse @ levels.T).sum(axis=1) for levels in self._blocks(read, rows))
        return squares.reshape(len(networks.weights), -1).sum(axis=1) / self.size

    @functools.cached_property
    def _products(self) -> Floats:
        width = self.environment.columns
        return sum((levels.T @ levels for levels in self._blocks(np.arange(width))), np.zeros((width, width)))

    def _blocks(self, columns: Ints, rows: int = 0) -> Iterator[Floats]:
        rng, step = np.random.default_rng(self.seed), max(1, _BLOCK_CELLS // (len(columns) + rows))
        for start in range(0, self.size, step):
            yield self.environment.draw(rng, min(step, self.size - start), columns)
