"""Environments: distributions over the levels of the factors, each with a mean square of 1.

A *column* is a factor or, numbered after the factors, a measured target.
"""

import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from transnet.compiled.struct import Floats, Ints
from transnet.scenario.schema import EnvironmentSection


@dataclass(frozen=True, eq=False)
class Environment:
    """Factor i is `shared` x (its module's level, or its value in a table's row) + `smoothness` x noise.

    A binary factor is +1 with `chance_on`, else -1. Its moments are those of one module whose level is constant.
    """

    factors: int
    smoothness: float = 1.0
    modules: int = 0
    table: Floats | None = None  # columns x rows, standardised
    chance_on: float = 0.0
    episodes: Ints | None = None  # of a time course: the table's row at each step and episode, or -1 after its end

    @classmethod
    def of(cls, section: EnvironmentSection, factors: int) -> "Environment":
        """A generated environment."""
        if chance := section.chance_on:
            return cls(factors, 2 * math.sqrt(chance * (1 - chance)), 1, chance_on=chance)
        return cls(factors, section.smoothness or 0.0, section.modules or 0)

    @property
    def kind(self) -> str:
        return "table" if self.table is not None else "binary" if self.chance_on else "modules"

    @property
    def shared(self) -> float:
        return math.sqrt(1.0 - self.smoothness**2)

    @property
    def columns(self) -> int:
        return self.factors if self.table is None else len(self.table)

    def covariance(self, left: Sequence[int] | Ints, right: Sequence[int] | Ints) -> Floats:
        """The block of the covariance matrix between two lists of columns."""
        i, j = np.asarray(left, np.int64), np.asarray(right, np.int64)
        if self.table is not None:
            block = self.table[i] @ self.table[j].T / self.table.shape[1]
            block *= np.outer(self._table_share(i), self._table_share(j))
        elif self.modules:
            block = self.shared**2 * (i[:, None] % self.modules == j % self.modules)
        else:
            block = np.zeros((len(i), len(j)))
        return np.where(i[:, None] == j, 1.0, block)

    def variance(self, columns: Ints, weights: Floats) -> float:
        """The mean square of a weighted sum of columns, which may repeat."""
        columns, weights, common = np.asarray(columns, np.int64), np.asarray(weights, float), 0.0
        if self.table is not None:
            common = float(np.mean(((weights * self._table_share(columns)) @ self.table[columns]) ** 2))
        elif self.modules:
            common = self.shared**2 * _squared_totals(columns % self.modules, weights)
        return common + self.smoothness**2 * _squared_totals(columns, weights * (columns < self.factors))

    def fingerprint(self) -> int:
        """A checksum of the table, by which a resumed run notices that its input has changed."""
        return 0 if self.table is None else zlib.crc32(self.table.data)

    def norm_bound(self) -> float:
        """The largest sum of squared factor levels in any draw."""
        if self.chance_on:
            return self.factors
        noise = math.sqrt(3) * self.smoothness
        if self.table is None:
            return self.factors * (noise + math.sqrt(3) * self.shared) ** 2
        return float(np.max(np.sum((self.shared * np.abs(self.table[: self.factors]) + noise) ** 2, axis=0)))

    def _table_share(self, columns: Ints) -> Floats:
        return np.where(columns < self.factors, self.shared, 1.0)


def _squared_totals(labels: Ints, weights: Floats) -> float:
    """Total the weights of each label, and sum the squares of the totals."""
    return float(np.sum(np.bincount(np.unique(labels, return_inverse=True)[1], weights) ** 2))


@dataclass(frozen=True, eq=False)
class Scaling:
    """The means and deviations (divisor N) that standardise the columns of a table."""

    mean: Floats
    deviation: Floats

    @classmethod
    def of(cls, levels: Floats) -> "Scaling":
        """Fit to `levels`, columns x rows. A gap counts as its column's mean."""
        mean, deviation = np.empty(len(levels)), np.empty(len(levels))
        for start in range(0, len(levels), 256):  # in blocks, to keep temporaries small
            block, part = levels[start : start + 256], slice(start, start + 256)
            mean[part] = np.nansum(block, axis=1) / np.maximum(np.sum(~np.isnan(block), axis=1), 1)
            squares = np.nansum((block - mean[part, None]) ** 2, axis=1)
            varies = np.fmax.reduce(block, axis=1) > np.fmin.reduce(block, axis=1)
            deviation[part] = np.sqrt(squares / block.shape[1]) * varies
        return cls(mean, deviation)

    def apply(self, levels: Floats) -> Floats:
        """Standardise `levels`. Gaps become 0, and so do columns that were constant."""
        scaled = np.subtract(levels, self.mean[:, None], order="C")
        scaled /= np.where(self.deviation > 0, self.deviation, np.inf)[:, None]
        np.copyto(scaled, 0.0, where=np.isnan(scaled))
        return scaled
