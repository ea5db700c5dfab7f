"""A population as plain arrays: how it is founded, saved, and moved to a larger pool."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from transnet.compiled.struct import Floats
from transnet.evolve.population.clones import Clones
from transnet.model.genotype import Edges, empty_genotypes
from transnet.model.mutation import FOUNDER, NONE

_COLUMNS = (
    "count",
    "parent",
    "identity",
    "mutation",
    "born",
    "children",
    "is_logged",
    "loss",
    "birth_loss",
    "cost",
    "score",
    "fitness",
)
_COUNT, _PARENT, _IDENTITY, _MUTATION = range(4)
_SCALARS = ("alive", "shown", "next_identity", "anchor", "root", "commonest")
_ALIVE, _ROOT = _SCALARS.index("alive"), _SCALARS.index("root")
_PER_SLOT = (*_COLUMNS, "estimate", "fingerprint", "owner")
_SCRATCH_WORDS = 16  # for each clone, in the lists of the living and in the nursery


def bytes_per_clone(capacity: int) -> int:
    return 8 * (3 * capacity + len(_PER_SLOT) + _SCRATCH_WORDS)


def saved_bytes_per_clone(edges: int) -> int:
    return 8 * (3 * edges + len(_COLUMNS) + 1)


@dataclass(frozen=True, eq=False)
class Population:
    """A row for each living clone, in order, then for each dead ancestor. Rows stand in for slots."""

    scalars: Floats
    table: Floats  # _COLUMNS, then the number of edges
    edges: Edges  # of one clone after another

    @classmethod
    def founded(cls, genotypes: Sequence[Edges], counts: Sequence[int]) -> "Population":
        """The first genotype is the ancestor of any others."""
        table = np.zeros((len(counts), len(_COLUMNS) + 1))
        table[:, _COUNT], table[:, _IDENTITY], table[:, _MUTATION] = counts, range(len(counts)), FOUNDER
        table[:, -1] = [len(edges) for edges in genotypes]
        table[0, _PARENT], table[0, _COLUMNS.index("children")] = NONE, len(counts) - 1
        return cls(np.array([len(counts), NONE, len(counts), 0.0, 0, 0]), table, np.concatenate(genotypes))

    @classmethod
    def from_floats(cls, floats: Floats) -> "Population":
        start = 1 + len(_SCALARS)
        end = start + int(floats[0]) * (len(_COLUMNS) + 1)
        return cls(floats[1:start], floats[start:end].reshape(-1, len(_COLUMNS) + 1), floats[end:].reshape(-1, 3))

    def to_floats(self) -> Floats:
        return np.concatenate([[len(self.table)], self.scalars, self.table.ravel(), self.edges.ravel()])

    @property
    def alive(self) -> int:
        return int(self.scalars[_ALIVE])

    @property
    def most_edges(self) -> int:
        return int(self.table[:, -1].max())

    def clones(self) -> list[tuple[Edges, int]]:
        """Every living genotype with its count, the commonest first."""
        genotypes = np.split(self.edges, np.cumsum(self.table[:-1, -1]).astype(np.int64))
        counts = self.table[: self.alive, _COUNT].astype(np.int64).tolist()
        rows = sorted(range(self.alive), key=lambda row: (-counts[row], row != self.scalars[-1]))
        return [(genotypes[row], counts[row]) for row in rows]


def _cells(slots: np.ndarray, sizes: np.ndarray, capacity: int) -> np.ndarray:
    return np.repeat(slots * capacity - (np.cumsum(sizes) - sizes), sizes) + np.arange(sizes.sum())


def take_out(clones: Clones, member: int) -> Population:
    living = clones.living[member * clones.width :][: clones.alive[member]]
    ancestors = np.flatnonzero((clones.owner == member) & (clones.count == 0) & (clones.children > 0))
    slots = np.concatenate([living, ancestors[np.argsort(clones.identity[ancestors])]])
    row_of = np.empty(len(clones.owner) + 1, np.int64)
    row_of[slots], row_of[NONE] = np.arange(len(slots)), NONE
    genotypes = clones.genotypes
    sizes = genotypes.size[slots]
    table = np.array([*(getattr(clones, name)[slots] for name in _COLUMNS), sizes]).T
    table[:, _PARENT] = row_of[clones.parent[slots]]
    scalars = np.array([getattr(clones, name)[member] for name in _SCALARS])
    scalars[_ROOT:] = row_of[scalars[_ROOT:].astype(np.int64)]
    cells = _cells(slots, sizes, genotypes.capacity)
    edges = np.array([genotypes.gene[cells], genotypes.regulator[cells], genotypes.weight[cells]]).T
    return Population(scalars, table, edges)


def pool(populations: Sequence[Population], slots: int, width: int, capacity: int) -> Clones:
    """Hold `populations` in `slots` slots of `capacity` edges, with up to `width` living clones in each."""
    members, rows = len(populations), np.array([len(population.table) for population in populations])
    starts, used = np.cumsum(rows) - rows, int(rows.sum())
    clones = Clones(
        genotypes=empty_genotypes(slots, capacity),
        vacant=np.arange(slots)[::-1],
        vacancies=slots - used,
        width=width,
        living=(starts[:, None] + np.arange(width)).ravel(),
        **dict.fromkeys(_PER_SLOT, slots),
        **dict.fromkeys(_SCALARS, members),
    )
    table = np.concatenate([population.table for population in populations])
    table[:, _PARENT] += np.repeat(starts, rows) * (table[:, _PARENT] != NONE)
    for name, column in zip(_COLUMNS, table.T, strict=False):
        getattr(clones, name)[:used] = column
    clones.owner[:used] = np.repeat(np.arange(members), rows)
    scalars = np.array([population.scalars for population in populations])
    scalars[:, _ROOT:] += starts[:, None]
    for name, column in zip(_SCALARS, scalars.T, strict=True):
        getattr(clones, name)[:] = column
    genotypes = clones.genotypes
    genotypes.size[:used] = table[:, -1]
    cells = _cells(np.arange(used), genotypes.size[:used], capacity)
    edges = np.concatenate([population.edges for population in populations])
    genotypes.gene[cells], genotypes.regulator[cells], genotypes.weight[cells] = edges.T
    return clones
