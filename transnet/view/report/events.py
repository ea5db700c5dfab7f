"""Which generations of a history are worth a frame: those in which something happened."""

import math
from typing import NamedTuple

import numpy as np

from transnet.compiled.struct import Floats, Ints
from transnet.evolve.journal import EDITS
from transnet.model.genotype import BASAL
from transnet.results.record import Record, named

_VISIBLE_CHANGE = 0.05  # of the loss, or of epsilon if that is more


class Edits(NamedTuple):
    rewired: Ints  # the generations in which an edge came or went
    arrivals: Ints  # those in which the last network's edges came, the strongest first
    latest: Ints  # for each point of the loss curve, the last edit since the point before, or 0


def read_edits(record: Record, replicate: int, points: Floats) -> Edits:
    """Read a replicate's edits a block at a time. `points` are the generations of its loss curve."""
    organism = named(np.empty((0, len(EDITS))), EDITS)  # each edge with the generation in which it came
    rewired, latest = [np.empty(0)], np.zeros(len(points))
    for block in record.store.blocks("edits", [replicate]):
        edits = named(block, EDITS)
        np.maximum.at(latest, np.searchsorted(points[:-1], edits["generation"]), edits["generation"])
        edits = np.concatenate([organism, edits[edits["regulator"] != BASAL]])
        edits = edits[np.lexsort((edits["regulator"], edits["gene"]))]
        is_first = (np.diff(edits["gene"], prepend=math.nan) != 0) | (
            np.diff(edits["regulator"], prepend=math.nan) != 0
        )
        is_present = ~np.isnan(edits["weight"])
        is_rewiring = is_present != (np.roll(is_present, 1) & ~is_first)
        rewired.append(edits["generation"][is_rewiring])
        edits["generation"] = edits["generation"][
            np.maximum.accumulate(np.where(is_rewiring, np.arange(len(edits)), 0))
        ]
        organism = edits[np.roll(is_first, -1) & is_present]
    arrivals = organism["generation"][np.argsort(-np.abs(organism["weight"]), kind="stable")]
    generations = np.unique(np.concatenate(rewired))
    return Edits(*(values.astype(np.int64) for values in (generations[generations > 0], arrivals, latest)))


def _visible_steps(losses: Floats, is_edited: Ints, epsilon: float) -> list[int]:
    """The points of the curve by which edits have moved the loss visibly; the largest moves first."""
    sizes, values = {}, losses.tolist()
    level = values[0]
    for point in np.flatnonzero(is_edited).tolist():
        if (size := abs(values[point] - level)) > _VISIBLE_CHANGE * max(level, epsilon):
            sizes[point], level = size, values[point]
    return sorted(sizes, key=lambda point: -sizes[point])


def chosen_generations(
    record: Record, edits: Edits, curve: Floats, changes: list[int], goals: list[int], most: int
) -> list[int]:
    """Return at most `most` generations, in order.

    First come the last and the founder's, changes of world, the `goals` in which epsilon was reached, and the arrival
    of each of the last network's edges. Then come the other gains and losses, and moves of weights, each by how far
    the loss moved.
    """
    points, losses = curve.T
    wanted = [int(points[-1]), 0, *changes[: most // 4], *goals[: most // 8], *edits.arrivals.tolist()]

    interval = np.searchsorted(points[:-1], edits.rewired)
    effect = np.abs(np.diff(losses, prepend=losses[0]))[interval] / np.bincount(interval, minlength=1)[interval]
    rewirings = edits.rewired[np.argsort(-effect, kind="stable")[:most]].tolist()
    if points[-1] < most:
        steps = np.flatnonzero(edits.latest).tolist()
    else:
        steps = _visible_steps(losses, edits.latest, record.scenario.epsilon or 0.0)
    # A thinned history has a loss only at the points of the curve.
    moves = (edits.latest if record.scenario.record_every == 1 else points.astype(np.int64))[steps].tolist()
    first = len(rewirings) if len({*wanted, *rewirings}) <= most else most // 2
    wanted += [*rewirings[:first], *moves, *rewirings[first:], *changes]
    return sorted(list(dict.fromkeys(wanted))[:most])
