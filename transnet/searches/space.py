"""Flat networks of bounded fan-in and weight, written as points of a box that a learner can search.

Every point stands for a network within the bounds, and every such network has a point.
"""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from transnet.compiled.struct import Floats, Ints
from transnet.model.genotype import Edges, as_edges

SILENT = 0.1
"""A strength of at most this size is no edge, so that networks with fewer edges than allowed can be found."""


class Networks(NamedTuple):
    """Both arrays are networks x outputs x fan-in. A weight of 0 is no edge."""

    regulators: Ints
    weights: Floats

    def edges(self, number: int) -> Edges:
        genes, slots = self.weights[number].nonzero()
        rows = np.column_stack([genes, self.regulators[number, genes, slots], self.weights[number, genes, slots]])
        return as_edges(rows.tolist())

    @classmethod
    def of(cls, edges: Edges, outputs: int, width: int | None = None) -> "Networks":
        """One flat network, by default as wide as its largest fan-in."""
        edges = edges[np.argsort(edges[:, 0], kind="stable")]
        genes = edges[:, 0].astype(np.int64)
        slots = np.arange(len(genes)) - np.searchsorted(genes, genes)
        shape = 1, outputs, width or slots.max() + 1
        network = cls(np.zeros(shape, np.int64), np.zeros(shape))
        network.regulators[0, genes, slots], network.weights[0, genes, slots] = edges[:, 1], edges[:, 2]
        return network


class Encoding(ABC):
    """A *strength* in [-1, 1] stands for a weight: none up to SILENT, then rising evenly to the bound."""

    def __init__(self, factors: int, outputs: int, max_fan_in: int, max_weight: float) -> None:
        self.factors, self.outputs, self.max_weight = factors, outputs, max_weight
        self.fan_in = min(max_fan_in, factors)

    @property
    @abstractmethod
    def variables(self) -> int: ...

    @abstractmethod
    def box(self) -> tuple[Floats, Ints]:
        """The bounds of the variables, and which of them are whole numbers."""

    @abstractmethod
    def decode(self, points: Floats) -> Networks: ...

    @abstractmethod
    def encode(self, edges: Edges) -> Floats: ...

    def _weights(self, strengths: Floats) -> Floats:
        sizes = np.clip((np.abs(strengths) - SILENT) / (1 - SILENT), 0.0, 1.0)
        return np.copysign(sizes * self.max_weight, strengths)

    def _strengths(self, weights: Floats) -> Floats:
        return np.sign(weights) * np.minimum(SILENT + (1 - SILENT) * np.abs(weights) / self.max_weight, 1.0)


class Slots(Encoding):
    """Each output has a slot for each edge allowed: a factor's number and a strength.

    Where slots name the same factor the first with an edge counts, for their sum could break the bound.
    """

    @property
    def variables(self) -> int:
        return 2 * self.outputs * self.fan_in

    def box(self) -> tuple[Floats, Ints]:
        slots = self.variables // 2
        return np.tile([[0.0, self.factors - 1], [-1.0, 1.0]], (slots, 1)), np.tile([1, 0], slots)

    def decode(self, points: Floats) -> Networks:
        slots = points.reshape(-1, self.fan_in, 2)
        regulators, weights = slots[..., 0].astype(np.int64), self._weights(slots[..., 1])
        rows, named = np.arange(len(slots))[:, None], np.where(weights == 0, -1, regulators)
        order = named.argsort(axis=1, kind="stable")
        named = named[rows, order]
        weights[rows, order[:, 1:]] *= named[:, 1:] != named[:, :-1]
        shape = len(points), self.outputs, self.fan_in
        return Networks(regulators.reshape(shape), weights.reshape(shape))

    def encode(self, edges: Edges) -> Floats:
        regulators, weights = Networks.of(edges, self.outputs, self.fan_in)
        return np.stack([regulators, self._strengths(weights)], axis=-1).ravel()


class Bids(Encoding):
    """Each factor bids a strength for each output, and the largest in size get the edges.

    A winner's weight is its own less that of the best loser, in size. So an edge fades out before another
    takes its place, and the factors' order means nothing.
    """

    @property
    def variables(self) -> int:
        return self.outputs * self.factors

    def box(self) -> tuple[Floats, Ints]:
        return np.tile([-1.0, 1.0], (self.variables, 1)), np.zeros(self.variables, np.int64)

    def decode(self, points: Floats) -> Networks:
        # A bid of 0 is the best loser where the fan-in admits every factor.
        bids = np.zeros((len(points) * self.outputs, self.factors + 1))
        bids[:, :-1] = points.reshape(-1, self.factors)
        leaders = np.argpartition(-np.abs(bids), self.fan_in, axis=1)[:, : self.fan_in + 1]
        leading = self._weights(bids[np.arange(len(bids))[:, None], leaders])
        winning, losing = leading[:, :-1], leading[:, -1:]
        weights = np.copysign(np.abs(winning) - np.abs(losing), winning)
        shape = len(points), self.outputs, self.fan_in
        return Networks(np.minimum(leaders[:, :-1], self.factors - 1).reshape(shape), weights.reshape(shape))

    def encode(self, edges: Edges) -> Floats:
        bids = np.zeros((self.outputs, self.factors))
        bids[edges[:, 0].astype(np.int64), edges[:, 1].astype(np.int64)] = self._strengths(edges[:, 2])
        return bids.ravel()


ENCODINGS: dict[str, type[Slots] | type[Bids]] = {"slots": Slots, "bids": Bids}
