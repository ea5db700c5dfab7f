"""What the views of a comparison share: the cells laid out along their axes, and the words for them."""

import math
from dataclasses import dataclass

import numpy as np

from transnet.comparisons.answer import (
    BEYOND_REACH,
    EVOLVED,
    EXTINCT,
    FAILED,
    UNFINISHED,
    UNRECOVERED,
    UNSOLVED,
    verdicts,
)
from transnet.comparisons.data import ComparisonData
from transnet.compiled.struct import Ints
from transnet.wording import percent, rounded

HALF_OR_MORE = "half or more "


@dataclass(frozen=True, eq=False)
class Grid:
    """`numbers` holds the cells' numbers, with a dimension for each of `keys`: those that have several values."""

    keys: list[str]
    numbers: Ints

    @classmethod
    def of(cls, data: ComparisonData) -> "Grid":
        keys = [key for key in data.keys if len(data.axes[key]) > 1] or data.keys[:1]
        return cls(keys, np.arange(len(data.cells)).reshape([len(data.axes[key]) for key in keys]))


def cell_words(data: ComparisonData, measure: str) -> list[tuple[str, str]]:
    """For each cell, its value (or "" if it has none) and what went wrong in it (or "").

    Beside a value, a remark brings its own share, so that the two do not read as one phrase.
    """
    words = []
    is_time_to_success = measure in ("generations", "total_offspring")
    # A run that is meant to go on past success is not faulted for missing it.
    is_judged = data.aims_at_success or is_time_to_success or measure == "success_rate"
    rows = data.summary.to_dict("records")
    for (value, _, _), verdict, is_unended, row in zip(
        data.estimates(measure), verdicts(data), data.unended(measure), rows, strict=True
    ):
        if math.isnan(value):
            why = _why_missing(measure, verdict, is_unended)
            is_partial = why in (UNSOLVED, UNRECOVERED, EXTINCT) and row["success_rate"] > 0
            words.append(("", HALF_OR_MORE + why if is_partial else why))
            continue
        remark, success = "", row["success_rate"]
        if verdict == EXTINCT:
            remark = f"{percent(row['extinction_rate'])} {EXTINCT}"
        elif is_judged and verdict == BEYOND_REACH:
            remark = "the floor is above ε"
        elif is_judged and verdict in (UNSOLVED, UNRECOVERED):
            remark = f"{percent(1 - success)} {verdict}"
        elif is_time_to_success and verdict == EVOLVED and success < 1:
            remark = f"{percent(success)} succeed"
        words.append((percent(value) if measure == "success_rate" else rounded(value), remark))
    return words


def _why_missing(measure: str, verdict: str, is_unended: bool) -> str:
    if verdict in (FAILED, UNFINISHED) or (is_unended and verdict in (BEYOND_REACH, EXTINCT)):
        return verdict
    if is_unended:
        return UNRECOVERED if measure == "recovery_time" else UNSOLVED
    return "no value"
