"""What can be done to a population between two generations: taking a sample of it, and bringing in newcomers."""

from dataclasses import replace

import numpy as np

from transnet.compiled.struct import Ints
from transnet.evolve.population.state import COLUMNS, SCALARS, Population
from transnet.model.founder import FrozenClone
from transnet.model.genotype import Edges
from transnet.model.mutation import INTRODUCED, NONE

_COUNT, _PARENT, _CHILDREN = map(COLUMNS.index, ("count", "parent", "children"))
_ALIVE, _NEXT_IDENTITY, _ROOT, _COMMONEST = map(SCALARS.index, ("alive", "next_identity", "root", "commonest"))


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
    lost = np.bincount(np.searchsorted(counts.cumsum(), chosen, side="right"), minlength=counts.size)
    lost = lost.reshape(counts.shape)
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
    return replace(population, scalars=scalars, table=table, edges=edges)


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
    scalars[[_ALIVE, _ROOT, _COMMONEST]] = len(living), row_of[int(scalars[_ROOT])], row_of[count.argmax()]
    genotypes = population.genotypes()
    deme, clone = np.nonzero(counts if len(population.cohorts) else counts[:0])
    cohorts = np.array([deme, row_of[clone], counts[deme, clone]], float).T
    return Population(scalars, table[rows], np.concatenate([genotypes[row] for row in rows]), cohorts)
