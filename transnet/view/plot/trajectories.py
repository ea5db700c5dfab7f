"""A bounded sample of a run's history, read in one pass, for figures and the report."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from transnet.analysis.run_data import RunData
from transnet.compiled.struct import Floats, Ints
from transnet.results.record import Rows

MOST_REPLICATES = 1000
MOST_CHANGES = 500
POINTS = 1000


def spread_out(last: int, count: int) -> Ints:
    """At most `count` whole numbers from 0 to `last`, with both ends, and denser early, when most happens."""
    if last < count:
        return np.arange(last + 1)
    if count < 4:
        return np.linspace(last, 0, count).astype(np.int64)[::-1]
    early, even = np.geomspace(1, last, count // 2), np.linspace(0, last, count - count // 2 + 1)
    return np.unique(np.concatenate([early, even]).round().astype(np.int64))


def change_times(run: RunData, last: int, replicate: int | None = None) -> list[int]:
    """The generations up to `last` in which anything changes, for one replicate or any.

    There are none if there would be more than MOST_CHANGES.
    """
    schedule = run.record.schedule if replicate is None else run.record.schedule_of(replicate)
    if any(change.every and last // change.every > MOST_CHANGES for change in schedule.changes):
        return []
    return sorted({*schedule.times(last), *(change.first for change in schedule.interventions(last))})


def first_replicates(run: RunData, most: int = MOST_REPLICATES) -> list[int]:
    """Replicates are independent, so the first few are a fair sample."""
    return list(range(min(most, len(run.record.latest))))


@dataclass(frozen=True)
class Trajectories:
    """For some replicates, the rows of history at a common choice of generations, and each one's last row."""

    rows: dict[int, Rows]
    last: int
    changes: list[int]
    loss_column: str

    @classmethod
    def of(cls, run: RunData, replicates: Sequence[int], points: int = POINTS) -> "Trajectories":
        record, chosen = run.record, sorted(set(replicates))
        last, step = max(map(record.last_generation, chosen)), record.scenario.record_every
        changes = change_times(run, last)
        at = np.array(changes, np.int64)
        grid = np.unique(np.concatenate([spread_out(last // step, points) * step, at, (at - 1) // step * step]))
        kept = [record.latest[chosen]]
        for block in record.history_blocks(chosen):
            generations = block["generation"].astype(np.int64)
            is_final = generations == record.latest["generation"][block["replicate"].astype(np.int64)]
            kept.append(block[np.isin(generations, grid) & ~is_final])
        rows = np.concatenate(kept)
        rows = rows[np.lexsort((rows["generation"], rows["replicate"]))]
        starts = [*np.searchsorted(rows["replicate"], chosen), len(rows)]
        parts = (rows[start:end] for start, end in itertools.pairwise(starts))
        return cls(dict(zip(chosen, parts, strict=True)), last, changes, run.loss_column)

    def curve(self, replicate: int) -> Floats:
        """Rows of generation and loss."""
        return np.column_stack([self.rows[replicate]["generation"], self.rows[replicate][self.loss_column]])

    def losses(self, replicates: Sequence[int]) -> tuple[Floats, Floats]:
        """Generations, and a row of losses for each replicate. One that has stopped keeps its last loss.

        Leaving it out instead would make the curve that of the slowest replicates alone.
        """
        chosen = [self.rows[replicate] for replicate in replicates]
        grid = max(chosen, key=lambda rows: rows["generation"][-1])["generation"]
        losses = [
            rows[self.loss_column][np.searchsorted(rows["generation"], grid, side="right") - 1] for rows in chosen
        ]
        return grid, np.array(losses)
