"""Flat networks of bounded fan-in and weight, written as points of a box that a learner can search.

Every point stands for a network within the bounds, and every such network has a point.
"""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from transnet.compiled.struct import Floats, Ints
from transnet.model.genotype import BASAL, Edges, Genotypes, as_edges, without_basal

SILENT = 0.1
"""A strength of at most this size is no edge, so that networks with fewer edges than allowed can be found."""


class Networks(NamedTuple):
    """Both arrays are networks x outputs x slots. A weight of 0 is no edge, but may be a basal level."""

    regulators: Ints
    weights: Floats

    @property
    def _is_used(self) -> np.ndarray:
        return (self.weights != 0) | (self.regulators == BASAL)

    def genotypes(self) -> Genotypes:
        count, outputs, width = self.weights.shape
        is_used = self._is_used
        ranks = np.where(is_used, self.regulators - 2 * BASAL * np.arange(outputs)[:, None], np.iinfo(np.int64).max)
        order = ranks.reshape(count, -1).argsort(axis=1)
        cells = (order + outputs * width * np.arange(count)[:, None]).ravel()
        return Genotypes(
            capacity=outputs * width,
            size=is_used.sum(axis=(1, 2)),
            gene=order.ravel() // width,
            regulator=self.regulators.ravel()[cells],
            weight=self.weights.ravel()[cells],
        )

    def edges(self, number: int) -> Edges:
        genes, slots = self._is_used[number].nonzero()
        rows = np.column_stack([genes, self.regulators[number, genes, slots], self.weights[number, genes, slots]])
        return as_edges(rows.tolist())

    @classmethod
    def of(cls, edges: Edges, outputs: int, width: int) -> "Networks":
        """One flat network."""
        edges = edges[np.argsort(edges[:, 0], kind="stable")]
        genes = edges[:, 0].astype(np.int64)
        slots = np.arange(len(genes)) - np.searchsorted(genes, genes)
        shape = 1, outputs, width
        network = cls(np.zeros(shape, np.int64), np.zeros(shape))
        network.regulators[0, genes, slots], network.weights[0, genes, slots] = edges[:, 1], edges[:, 2]
        return network


class Encoding(ABC):
    """A *strength* in [-1, 1] stands for a weight: none up to SILENT, then rising evenly to the bound.

    Subclasses write the edges. Any basal levels follow them, each as a share of the bound.
    """

    def __init__(self, factors: int, outputs: int, max_fan_in: int, max_weight: float, has_basal: bool = False) -> None:
        self.factors, self.outputs, self.max_weight = factors, outputs, max_weight
        self.fan_in, self.basal_levels = min(max_fan_in, factors), outputs if has_basal else 0

    @property
    def variables(self) -> int:
        return self._edge_variables + self.basal_levels

    def box(self) -> tuple[Floats, Ints]:
        """The bounds of the variables, and which of them are whole numbers."""
        (bounds, is_whole), more = self._box(), self.basal_levels
        return np.concatenate([bounds, np.tile([-1.0, 1.0], (more, 1))]), np.pad(is_whole, (0, more))

    def decode(self, points: Floats) -> Networks:
        networks = self._decode(points[:, : self._edge_variables])
        if not self.basal_levels:
            return networks
        levels = self.max_weight * points[:, self._edge_variables :, None]
        return Networks(
            np.dstack([networks.regulators, np.full(levels.shape, BASAL)]), np.dstack([networks.weights, levels])
        )

    def encode(self, edges: Edges) -> Floats:
        return np.append(self._encode(without_basal(edges)), edges[edges[:, 1] == BASAL, 2] / self.max_weight)

    @property
    @abstractmethod
    def _edge_variables(self) -> int: ...

    @abstractmethod
    def _box(self) -> tuple[Floats, Ints]: ...

    @abstractmethod
    def _decode(self, points: Floats) -> Networks: ...

    @abstractmethod
    def _encode(self, edges: Edges) -> Floats: ...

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
    def _edge_variables(self) -> int:
        return 2 * self.outputs * self.fan_in

    def _box(self) -> tuple[Floats, Ints]:
        slots = self._edge_variables // 2
        return np.tile([[0.0, self.factors - 1], [-1.0, 1.0]], (slots, 1)), np.tile([1, 0], slots)

    def _decode(self, points: Floats) -> Networks:
        slots = points.reshape(-1, self.fan_in, 2)
        regulators, weights = slots[..., 0].astype(np.int64), self._weights(slots[..., 1])
        rows, named = np.arange(len(slots))[:, None], np.where(weights == 0, -1, regulators)
        order = named.argsort(axis=1, kind="stable")
        named = named[rows, order]
        weights[rows, order[:, 1:]] *= named[:, 1:] != named[:, :-1]
        shape = len(points), self.outputs, self.fan_in
        return Networks(regulators.reshape(shape), weights.reshape(shape))

    def _encode(self, edges: Edges) -> Floats:
        regulators, weights = Networks.of(edges, self.outputs, self.fan_in)
        return np.stack([regulators, self._strengths(weights)], axis=-1).ravel()


class Bids(Encoding):
    """Each factor bids a strength for each output, and the largest in size get the edges.

    A winner's weight is its own less that of the best loser, in size. So an edge fades out before another
    takes its place, and the factors' order means nothing.
    """

    @property
    def _edge_variables(self) -> int:
        return self.outputs * self.factors

    def _box(self) -> tuple[Floats, Ints]:
        return np.tile([-1.0, 1.0], (self._edge_variables, 1)), np.zeros(self._edge_variables, np.int64)

    def _decode(self, points: Floats) -> Networks:
        # A bid of 0 is the best loser where the fan-in admits every factor.
        bids = np.zeros((len(points) * self.outputs, self.factors + 1))
        bids[:, :-1] = points.reshape(-1, self.factors)
        leaders = np.argpartition(-np.abs(bids), self.fan_in, axis=1)[:, : self.fan_in + 1]
        leading = self._weights(bids[np.arange(len(bids))[:, None], leaders])
        winning, losing = leading[:, :-1], leading[:, -1:]
        weights = np.copysign(np.abs(winning) - np.abs(losing), winning)
        shape = len(points), self.outputs, self.fan_in
        return Networks(np.minimum(leaders[:, :-1], self.factors - 1).reshape(shape), weights.reshape(shape))

    def _encode(self, edges: Edges) -> Floats:
        bids = np.zeros((self.outputs, self.factors))
        bids[edges[:, 0].astype(np.int64), edges[:, 1].astype(np.int64)] = self._strengths(edges[:, 2])
        return bids.ravel()


ENCODINGS: dict[str, type[Slots] | type[Bids]] = {"slots": Slots, "bids": Bids}
