"""The clones of a population: which mutations made each, and how large their families grew."""

import functools
import math
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from transnet.analysis.population import require_population
from transnet.compiled.struct import Floats
from transnet.evolve.journal import EDITS
from transnet.evolve.population.chronicle import CENSUS, COMMONEST, GENEALOGY
from transnet.model.genotype import BASAL
from transnet.model.mutation import NONE
from transnet.results.record import Record, Rows, named

Weights = dict[tuple[str | None, str], float]
"""By regulator and gene. A basal level has no regulator."""


class Families(NamedTuple):
    """Some clones in order of birth, each with the descendants that are not among them."""

    clones: list[int]
    parents: list[int]  # places in `clones`; the founder's is -1
    generations: Floats  # of the censuses
    shares: Floats  # of the population: clones x generations


class Ancestry:
    """The genealogy of one population. A clone's number is greater than its parent's."""

    def __init__(self, record: Record, replicate: int) -> None:
        require_population(record, replicate)
        self._record, self._replicate = record, replicate
        clones = self._log("genealogy", GENEALOGY)
        numbers = clones["clone"].astype(np.int64).tolist()
        self._parent = dict(zip(numbers, clones["parent"].astype(np.int64).tolist(), strict=True))
        self.mutation = {n: record.operators[int(code)] for n, code in zip(numbers, clones["mutation"], strict=True)}
        self.born = dict(zip(numbers, clones["generation"].astype(np.int64).tolist(), strict=True))

    def _log(self, name: str, columns: tuple[str, ...]) -> Rows:
        return named(self._record.store.rows(name, len(columns), [self._replicate]), columns)

    def largest_families(self, most: int) -> Families:
        """The founder and the clones that reached the largest shares. The others count with their ancestors."""
        rows = self._log("census", CENSUS)
        rows = rows[(rows["is_regular"] == 1) | (rows["generation"] == self._record.last_generation(self._replicate))]
        generations, times = np.unique(rows["generation"], return_inverse=True)
        counted, places = np.unique(rows["clone"].astype(np.int64), return_inverse=True)
        share, peaks = rows["count"] / np.bincount(times, rows["count"])[times], np.zeros(len(counted))
        np.maximum.at(peaks, places, share)
        largest = counted[np.argsort(-peaks, kind="stable")]
        clones = sorted([0, *largest[largest != 0][: most - 1].tolist()])
        family = {clone: place for place, clone in enumerate(clones)} | {NONE: NONE}
        for clone in sorted(self._parent):
            family.setdefault(clone, family[self._parent[clone]])
        shares = np.zeros((len(clones), len(generations)))
        np.add.at(shares, (np.array([family[clone] for clone in counted.tolist()])[places], times), share)
        return Families(clones, [family[self._parent[clone]] for clone in clones], generations, shares)

    @functools.cached_property
    def _commonest(self) -> Rows:
        return self._log("commonest", COMMONEST)

    def takeover(self, generation: int) -> tuple[list[str], bool]:
        """The mutations that a generation's commonest clone has, and that of the generation before lacked.

        Also returns whether it descends from that one. If not, the other's own mutations are lost with it.
        """
        rows = np.searchsorted(self._commonest["generation"], [generation - 1, generation], side="right") - 1
        old, new = self._commonest["clone"][rows].astype(np.int64).tolist()
        mutations, descends = [], True
        while old != new:
            if new > old:
                mutations.append(self.mutation[new])
                new = self._parent[new]
            else:
                old, descends = self._parent[old], False
        return mutations[::-1], descends

    @functools.cached_property
    def _edits(self) -> dict[int, dict[tuple[int, int], float]]:
        edits: dict[int, dict[tuple[int, int], float]] = defaultdict(dict)
        rows = self._log("clone-edits", EDITS)  # which holds a clone's number in place of a generation
        for clone, regulator, gene, weight in rows[["generation", "regulator", "gene", "weight"]].tolist():
            edits[int(clone)][int(regulator), int(gene)] = weight
        return edits

    def edited(self, clone: int) -> tuple[Weights, Weights]:
        """The edges that a clone's own mutation touched, as its parent had them and as it has them."""
        names, before, after = self._record.names, {}, {}
        for (regulator, gene), weight in self._edits[clone].items():
            holder = self._parent[clone]
            while holder != NONE and (regulator, gene) not in self._edits[holder]:
                holder = self._parent[holder]
            edge = None if regulator == BASAL else names.regulator(regulator), names.gene(gene)
            if holder != NONE and not math.isnan(old := self._edits[holder][regulator, gene]):
                before[edge] = old
            if not math.isnan(weight):
                after[edge] = weight
        return before, after
