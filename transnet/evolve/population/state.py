"""A population as plain arrays: how it is founded, saved, changed from outside, and moved to a larger pool."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from transnet.compiled.struct import Floats, Ints
from transnet.evolve.population.clones import Clones, hash_keys
from transnet.model.founder import FrozenClone
from transnet.model.genotype import Edges, empty_genotypes
from transnet.model.mutation import FOUNDER, INTRODUCED, NONE, SEVERAL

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
_COUNT, _PARENT, _IDENTITY, _MUTATION, _BORN, _CHILDREN, _, _, _BIRTH_LOSS = range(9)
SCALARS = ("alive", "shown", "next_identity", "anchor", "root", "standard")
_ALIVE, _NEXT_IDENTITY, _ROOT, _STANDARD = map(SCALARS.index, ("alive", "next_identity", "root", "standard"))
_PER_SLOT = (*COLUMNS, "estimate", "fingerprint", "wiring", "owner", "edges", "survivors")
COHORT = ("deme", "row", "count")


def bytes_per_clone(capacity: int) -> int:
    """Of a slot: its rows and their number, its facts, its place among the vacant, and a word of scratch."""
    return 8 * (3 * capacity + len(_PER_SLOT) + 3)


def saved_bytes_per_clone(edges: int) -> int:
    return 8 * (3 * edges + len(COLUMNS) + 1)


@dataclass(frozen=True, eq=False)
class Population:
    """A row for each living clone, in order, then for each dead ancestor. Rows stand in for slots."""

    scalars: Floats
    table: Floats  # COLUMNS, then the number of edges
    wiring: Floats  # the gene and regulator of each edge, of one clone after another; or of one, if all are wired alike
    weights: Floats
    # Where there are several demes, how the living clones' counts are shared out: rows of COHORT, sorted by deme.
    cohorts: Floats = field(default_factory=lambda: np.empty((0, len(COHORT))))

    @classmethod
    def founded(cls, genotypes: Sequence[Edges], counts: Sequence[int], demes: int = 1) -> "Population":
        """The first genotype is the ancestor of any others. Each deme has these counts."""
        table = np.zeros((len(counts), len(COLUMNS) + 1))
        table[:, _COUNT], table[:, _IDENTITY], table[:, _MUTATION] = counts, range(len(counts)), FOUNDER
        table[:, -1] = [len(edges) for edges in genotypes]
        table[0, _PARENT], table[0, _CHILDREN] = NONE, len(counts) - 1
        table[:, _COUNT] *= demes
        cohorts = [(deme, *clone) for deme in range(demes if demes > 1 else 0) for clone in enumerate(counts)]
        scalars = np.array([len(counts), NONE, len(counts), 0.0, 0, 0])
        return cls(scalars, table, *_parted(genotypes), np.array(cohorts, float).reshape(-1, len(COHORT)))

    @classmethod
    def from_floats(cls, floats: Floats) -> "Population":
        start = 1 + len(SCALARS)
        end = start + abs(int(floats[0])) * (len(COLUMNS) + 1)
        table = floats[start:end].reshape(-1, len(COLUMNS) + 1)
        first, edges = int(table[0, -1]), int(table[:, -1].sum())
        if floats[0] < 0:
            wiring, weights, cohorts = np.split(floats[end:], [2 * first, 2 * first + edges])
        else:
            (wiring, weights), cohorts = _parted([floats[end:][: 3 * edges].reshape(-1, 3)]), floats[end + 3 * edges :]
        return cls(floats[1:start], table, wiring.reshape(-1, 2), weights, cohorts.reshape(-1, len(COHORT)))

    def to_floats(self) -> Floats:
        """A negative number of rows says that they have one wiring, which is then kept once."""
        sign, edges = (-1, [self.wiring, self.weights]) if len(self.wiring) < len(self.weights) else (1, [self.edges])
        parts = self.scalars, self.table, *edges, self.cohorts
        return np.concatenate([[sign * len(self.table)], *(part.ravel() for part in parts)])

    @property
    def edges(self) -> Edges:
        return np.column_stack([np.resize(self.wiring, (len(self.weights), 2)), self.weights])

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

    def line(self) -> tuple[Floats, list[Edges]]:
        """From the common ancestor to the standard: rows of clone, generation, mutation and loss; and genotypes."""
        rows, genotypes = [int(self.scalars[_STANDARD])], self.genotypes()
        while self.table[rows[0], _PARENT] != NONE:
            rows.insert(0, int(self.table[rows[0], _PARENT]))
        facts = self.table[rows][:, [_IDENTITY, _BORN, _MUTATION, _BIRTH_LOSS]]
        facts[:, 2] = np.minimum(facts[:, 2], SEVERAL)
        return facts, [genotypes[row] for row in rows]


def _parted(genotypes: Sequence[Edges]) -> tuple[Floats, Floats]:
    edges = np.concatenate(genotypes)
    return edges[:, :2], edges[:, 2]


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
    wired = cells[: sizes[0]] if clones.has_one_wiring else cells
    wiring = np.array([genotypes.gene[wired], genotypes.regulator[wired]], float).T
    return Population(scalars, table, wiring, genotypes.weight[cells], _cohorts(clones, member))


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
        keys=hash_keys(capacity),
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


# Between two generations a population can be sampled, and take in newcomers.


def thawed(clones: list[FrozenClone], demes: int) -> Population:
    """Frozen clones keep their demes if there are as many as before. Otherwise each deme has them all."""
    rows = {key: row for row, key in enumerate(dict.fromkeys(clone.edges.tobytes() for clone in clones))}
    counts, keeps_demes = np.zeros((demes, len(rows)), np.int64), {clone.deme for clone in clones} == set(range(demes))
    for clone in clones:
        counts[clone.deme if keeps_demes else slice(None), rows[clone.edges.tobytes()]] += clone.copies
    genotypes = [np.frombuffer(key).reshape(-1, 3) for key in rows]
    return _recounted(Population.founded(genotypes, [1] * len(rows), demes), counts)


def resampled(population: Population, size: int, rng: np.random.Generator) -> Population:
    """`size` organisms of each deme, drawn uniformly with replacement."""
    counts = _counts(population)
    for deme in counts:
        present = np.flatnonzero(deme)
        if len(present):
            deme[present] = rng.multinomial(size, deme[present] / deme.sum())
    return _recounted(population, counts)


def invaded(
    population: Population, organism: Edges, count: int, generation: int, rng: np.random.Generator
) -> Population:
    """With `count` copies of an organism, in place of uniformly chosen ones.

    Unless it is already there, it is a new clone, which descends from the population's last common ancestor.
    """
    counts, living = _counts(population), population.genotypes()[: population.alive]
    row = next((row for row, genotype in enumerate(living) if np.array_equal(genotype, organism)), len(living))
    present = int(counts.sum())  # lethal births may have left places empty
    chosen = rng.choice(present, min(count, present), replace=False)
    cells = np.searchsorted(counts.cumsum(), chosen, side="right")
    lost = np.bincount(cells, minlength=counts.size).reshape(counts.shape)
    counts = np.column_stack([counts - lost, np.zeros(len(counts), np.int64)])
    counts[:, row] += lost.sum(axis=1)
    return _recounted(_with_clone(population, organism, generation), counts)


def sizes(population: Population) -> Ints:
    """Of each deme."""
    return _counts(population).sum(axis=1)


def _counts(population: Population) -> Ints:
    """Demes x living clones."""
    if not len(population.cohorts):
        return population.table[None, : population.alive, _COUNT].astype(np.int64)
    deme, row, count = population.cohorts.astype(np.int64).T
    counts = np.zeros((deme.max() + 1, population.alive), np.int64)
    counts[deme, row] = count
    return counts


def _with_clone(population: Population, organism: Edges, generation: int) -> Population:
    """With one more clone listed among the living, of which there are none yet."""
    place, scalars = population.alive, population.scalars.copy()
    facts = {
        "parent": scalars[_ROOT],
        "identity": scalars[_NEXT_IDENTITY],
        "mutation": INTRODUCED,
        "born": generation,
    }
    table = np.insert(population.table, place, [*(facts.get(name, 0) for name in COLUMNS), len(organism)], axis=0)
    table[:, _PARENT] += table[:, _PARENT] >= place
    scalars[_ROOT] += scalars[_ROOT] >= place
    scalars[[_ALIVE, _NEXT_IDENTITY]] += 1
    table[int(scalars[_ROOT]), _CHILDREN] += 1
    edges = np.insert(population.edges, int(table[:place, -1].sum()), organism, axis=0)
    return Population(scalars, table, *_parted([edges]), population.cohorts)


def _recounted(population: Population, counts: Ints) -> Population:
    """Give the living these counts. A clone that has died out stays only as the ancestor of others."""
    table, scalars = population.table.copy(), population.scalars.copy()
    table[: population.alive, _COUNT] = counts.sum(axis=0)
    count, children, parents = table[:, _COUNT], table[:, _CHILDREN], table[:, _PARENT].astype(np.int64)
    is_gone = np.zeros(len(table), bool)
    while (is_buried := (count + children == 0) & ~is_gone).any():
        np.subtract.at(children, parents[is_buried], 1)
        is_gone |= is_buried
    living = np.flatnonzero(count)
    rows = np.concatenate([living, np.flatnonzero((count == 0) & ~is_gone)])
    row_of = np.full(len(table) + 1, NONE)
    row_of[rows] = np.arange(len(rows))
    table[:, _PARENT] = row_of[parents]
    scalars[[_ALIVE, _ROOT, _STANDARD]] = len(living), row_of[int(scalars[_ROOT])], row_of[count.argmax()]
    genotypes = population.genotypes()
    deme, clone = np.nonzero(counts if len(population.cohorts) else counts[:0])
    cohorts = np.array([deme, row_of[clone], counts[deme, clone]], float).T
    return Population(scalars, table[rows], *_parted([genotypes[row] for row in rows]), cohorts)
