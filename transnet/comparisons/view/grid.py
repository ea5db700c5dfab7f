"""What the views of a comparison share: the cells laid out along their axes, and the words for them."""

import math
from dataclasses import dataclass

import numpy as np

from transnet.analysis.measures import MEASURES
from transnet.comparisons.answer import EVOLVED, FAILED, FINISHED, UNFINISHED, verdicts
from transnet.comparisons.data import ComparisonData
from transnet.compiled.struct import Ints
from transnet.wording import rounded


@dataclass(frozen=True, eq=False)
class Grid:
    """`numbers` holds the cells' numbers, with a dimension for each of `keys`: those that have several values."""

    keys: list[str]
    numbers: Ints

    @classmethod
    def of(cls, data: ComparisonData) -> "Grid":
        keys = [key for key in data.keys if len(data.axes[key]) > 1] or data.keys[:1]
        return cls(keys, np.arange(len(data.cells)).reshape([len(data.axes[key]) for key in keys]))


def needs_success(measure: str) -> bool:
    return measure in ("generations", "total_offspring")


def cell_words(data: ComparisonData, measure: str) -> list[tuple[str, str]]:
    """For each cell, its value (or "" if it has none) and what went wrong in it (or "")."""
    words = []
    is_wait = measure in MEASURES and MEASURES[measure].average == "wait"
    can_recover = is_wait and not needs_success(measure) and data.has_epsilon and "changes" in data.settings
    for (value, _, _), verdict in zip(data.estimates(measure), verdicts(data), strict=True):
        # A run that is meant to go on past success is not faulted for missing it.
        is_fine = verdict in (EVOLVED, FINISHED) or not (
            is_wait or verdict in (FAILED, UNFINISHED) or data.aims_at_success
        )
        if math.isnan(value):
            words.append(("", ("did not recover" if can_recover else "no value") if is_fine else verdict))
        else:
            words.append((f"{value:.0%}" if measure == "success_rate" else rounded(value), "" if is_fine else verdict))
    return words
