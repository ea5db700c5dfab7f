"""Which mutations made each clone of a population."""

import functools
import math
from collections import defaultdict

import numpy as np

from transnet.evolve.journal import EDITS
from transnet.evolve.population.chronicle import COMMONEST, GENEALOGY
from transnet.model.genotype import BASAL
from transnet.model.mutation import NONE
from transnet.results.record import Record, Rows, named

Weights = dict[tuple[str | None, str], float]
"""By regulator and gene. A basal level has no regulator."""


class Ancestry:
    """The genealogy of one population. A clone's number is greater than its parent's."""

    def __init__(self, record: Record, replicate: int) -> None:
        self._record, self._replicate = record, replicate
        clones = self._log("genealogy", GENEALOGY)
        numbers = clones["clone"].astype(np.int64).tolist()
        self._parent = dict(zip(numbers, clones["parent"].astype(np.int64).tolist(), strict=True))
        self.mutation = {n: record.operators[int(code)] for n, code in zip(numbers, clones["mutation"], strict=True)}
        self._commonest = self._log("commonest", COMMONEST)

    def _log(self, name: str, columns: tuple[str, ...]) -> Rows:
        return named(self._record.store.rows(name, len(columns), [self._replicate]), columns)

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
