"""Factors' levels as a user gives them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from transnet.compiled.struct import Floats
from transnet.errors import TransnetError, did_you_mean
from transnet.model.gates import LARGEST_LEVEL


def as_table(levels: Any) -> pd.DataFrame:
    if isinstance(levels, Mapping | pd.Series):
        columns = dict(levels.items())
        try:
            levels = pd.DataFrame(columns, index=[0] if all(map(np.isscalar, columns.values())) else None)
        except (TypeError, ValueError):
            raise TransnetError(
                "Each factor of levels needs a single level, or a list as long as the others."
            ) from None
    if not isinstance(levels, pd.DataFrame):
        raise TransnetError(
            f"levels should be a DataFrame or a dict with a column for each factor, not {type(levels).__name__}."
        )
    if not len(levels):
        raise TransnetError("levels has no rows.")
    return levels


def given_levels(levels: Any, factors: Sequence[str]) -> tuple[pd.DataFrame, Floats]:
    """`levels` as a table, and those of `factors` as factors x rows. True is on, +1, and False is off, -1."""
    table = as_table(levels)
    headings, values = np.array([str(heading) for heading in table.columns], object), []
    for factor in factors:
        (places,) = np.nonzero(headings == factor)
        if len(places) != 1:
            hint = "" if len(places) else did_you_mean(factor, headings.tolist())
            raise TransnetError(f"levels needs one column for the factor {factor!r}, and has {len(places)}.{hint}")
        column = table.iloc[:, places[0]]
        numbers = pd.to_numeric(column, errors="coerce").to_numpy(float, na_value=np.nan)
        if (is_bad := ~(np.abs(numbers) < LARGEST_LEVEL)).any():
            row = int(np.argmax(is_bad))
            raise TransnetError(
                f"The level of {factor!r} in row {table.index[row]} is {column.iloc[row]}, not a level."
            )
        values.append(2 * numbers - 1 if pd.api.types.infer_dtype(column) == "boolean" else numbers)
    return table, np.array(values).reshape(len(factors), len(table))
