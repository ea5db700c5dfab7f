"""A population as plain arrays: how it is founded, saved, and moved to a larger pool."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from transnet.compiled.struct import Floats
from transnet.evolve.population.clones import Clones
from transnet.model.genotype import Edges, empty_genotypes
from transnet.model.mutation import FOUNDER, NONE

COLUMNS = (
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
SCALARS = ("alive", "shown", "next_identity", "anchor", "root", "commonest")
_ALIVE, _ROOT = SCALARS.index("alive"), SCALARS.index("root")
_PER_SLOT = (*COLUMNS, "estimate", "fingerprint", "wiring", "owner")
_SCRATCH_WORDS = 40  # for each clone, in the lists of the living and in the nursery
COHORT = ("deme", "row", "count")


def bytes_per_clone(capacity: int) -> int:
    return 8 * (3 * capacity + len(_PER_SLOT) + _SCRATCH_WORDS)


def saved_bytes_per_clone(edges: int) -> int:
    return 8 * (3 * edges + len(COLUMNS) + 1)


@dataclass(frozen=True, eq=False)
class Population:
    """A row for each living clone, in order, then for each dead ancestor. Rows stand in for slots."""

    scalars: Floats
    table: Floats  # COLUMNS, then the number of edges
    edges: Edges  # of one clone after another
    # Where there are several demes, how the living clones' counts are shared out: rows of COHORT, sorted by deme.
    cohorts: Floats = field(default_factory=lambda: np.empty((0, len(COHORT))))

    @classmethod
    def founded(cls, genotypes: Sequence[Edges], counts: Sequence[int], demes: int = 1) -> "Population":
        """The first genotype is the ancestor of any others. Each deme has these counts."""
        table = np.zeros((len(counts), len(COLUMNS) + 1))
        table[:, _COUNT], table[:, _IDENTITY], table[:, _MUTATION] = counts, range(len(counts)), FOUNDER
        table[:, -1] = [len(edges) for edges in genotypes]
        table[0, _PARENT], table[0, COLUMNS.index("children")] = NONE, len(counts) - 1
        table[:, _COUNT] *= demes
        cohorts = [(deme, *clone) for deme in range(demes if demes > 1 else 0) for clone in enumerate(counts)]
        scalars = np.array([len(counts), NONE, len(counts), 0.0, 0, 0])
        return cls(scalars, table, np.concatenate(genotypes), np.array(cohorts, float).reshape(-1, len(COHORT)))

    @classmethod
    def from_floats(cls, floats: Floats) -> "Population":
        start = 1 + len(SCALARS)
        end = start + int(floats[0]) * (len(COLUMNS) + 1)
        table = floats[start:end].reshape(-1, len(COLUMNS) + 1)
        edges, cohorts = np.split(floats[end:], [3 * int(table[:, -1].sum())])
        return cls(floats[1:start], table, edges.reshape(-1, 3), cohorts.reshape(-1, len(COHORT)))

    def to_floats(self) -> Floats:
        parts = self.scalars, self.table, self.edges, self.cohorts
        return np.concatenate([[len(self.table)], *(part.ravel() for part in parts)])

    @property
    def alive(self) -> int:
        return int(self.scalars[_ALIVE])

    @property
    def width(self) -> int:
        """The room that its lists of clones and of cohorts need."""
        return max(self.alive, len(self.cohorts))

    @property
    def most_edges(self) -> int:
        return int(self.table[:, -1].max())

    def genotypes(self) -> list[Edges]:
        return np.split(self.edges, np.cumsum(self.table[:-1, -1]).astype(np.int64))

    def clones(self, deme: int | None = None) -> list[tuple[Edges, int]]:
        """Every living genotype with its count, in one deme or in all, the commonest first."""
        genotypes = self.genotypes()
        counts = dict(enumerate(self.table[: self.alive, _COUNT].astype(np.int64).tolist()))
        if deme is not None and len(self.cohorts):
            counts = dict(self.cohorts[self.cohorts[:, 0] == deme, 1:].astype(np.int64).tolist())
        rows = sorted(counts, key=lambda row: (-counts[row], row != self.scalars[-1]))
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
    table = np.array([*(getattr(clones, name)[slots] for name in COLUMNS), sizes]).T
    table[:, _PARENT] = row_of[clones.parent[slots]]
    scalars = np.array([getattr(clones, name)[member] for name in SCALARS])
    scalars[_ROOT:] = row_of[scalars[_ROOT:].astype(np.int64)]
    cells = _cells(slots, sizes, genotypes.capacity)
    edges = np.empty((len(cells), 3))
    edges[:, 0], edges[:, 1], edges[:, 2] = genotypes.gene[cells], genotypes.regulator[cells], genotypes.weight[cells]
    return Population(scalars, table, edges, _cohorts(clones, member))


def _cohorts(clones: Clones, member: int) -> Floats:
    sizes = np.diff(clones.first_cohort.reshape(-1, clones.demes + 1)[member])
    listed = slice(member * clones.width, member * clones.width + sizes.sum())
    demes = np.repeat(np.arange(clones.demes), sizes)
    return np.array([demes, clones.cohort_clone[listed], clones.cohort_count[listed]], float).T


def pool(populations: Sequence[Population], slots: int, width: int, capacity: int, demes: int) -> Clones:
    """Hold `populations` in `slots` slots of `capacity` edges, with up to `width` living clones in each."""
    members, rows = len(populations), np.array([len(population.table) for population in populations])
    starts, used = np.cumsum(rows) - rows, int(rows.sum())
    clones = Clones(
        slots=slots,
        genotypes=empty_genotypes(slots, capacity),
        vacant=np.arange(slots)[::-1],
        vacancies=slots - used,
        width=width,
        living=(starts[:, None] + np.arange(width)).ravel(),
        demes=demes,
        first_cohort=members * (demes + 1),
        **dict.fromkeys(("cohort_clone", "cohort_count"), members * width if demes > 1 else 0),
        **dict.fromkeys(_PER_SLOT, slots),
        **dict.fromkeys(SCALARS, members),
    )
    table = np.concatenate([population.table for population in populations])
    table[:, _PARENT] += np.repeat(starts, rows) * (table[:, _PARENT] != NONE)
    for name, column in zip(COLUMNS, table.T, strict=False):
        getattr(clones, name)[:used] = column
    clones.owner[:used] = np.repeat(np.arange(members), rows)
    scalars = np.array([population.scalars for population in populations])
    scalars[:, _ROOT:] += starts[:, None]
    for name, column in zip(SCALARS, scalars.T, strict=True):
        getattr(clones, name)[:] = column
    genotypes = clones.genotypes
    genotypes.size[:used] = table[:, -1]
    cells = _cells(np.arange(used), genotypes.size[:used], capacity)
    edges = np.concatenate([population.edges for population in populations])
    genotypes.gene[cells], genotypes.regulator[cells], genotypes.weight[cells] = edges.T
    for member, population in enumerate(populations if demes > 1 else ()):
        listed, (deme, *cohorts) = slice(member * width, member * width + len(population.cohorts)), population.cohorts.T
        clones.first_cohort.reshape(members, -1)[member] = np.searchsorted(deme, np.arange(demes + 1))
        clones.cohort_clone[listed], clones.cohort_count[listed] = cohorts
    return clones


def share_wiring(clones: Clones) -> None:
    """For a new pool in which no mutation can rewire: if its clones are wired alike, wire every slot so."""
    genotypes, used = clones.genotypes, clones.slots - clones.vacancies
    genes, regulators = genotypes.gene.reshape(clones.slots, -1), genotypes.regulator.reshape(clones.slots, -1)
    if all((numbers[:used] == numbers[0]).all() for numbers in (genotypes.size, genes, regulators)):
        genotypes.size[used:], genes[used:], regulators[used:] = genotypes.size[0], genes[0], regulators[0]
        clones.has_one_wiring = True
