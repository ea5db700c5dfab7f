"""The user's own measures. They are taken when a run ends, so that the result has their values without their code."""

import math
import numbers
from typing import Any

import networkx as nx
import numpy as np

from transnet.results.record import Record
from transnet.wording import counted


def take_own_measures(functions: list[tuple[str, Any]], record: Record) -> None:
    """A function that fails leaves NaN and a note: its fault must not cost the run."""
    from transnet.analysis.run_data import RunData  # pandas is slow to import

    run, count = RunData(record), len(record.latest)
    values = np.full((count, len(functions)), math.nan)
    failures: dict[str, list[str]] = {}
    for replicate in range(count):
        network = run.network(replicate)
        for column, (name, function) in enumerate(functions):
            try:
                values[replicate, column] = _number(function, network.copy())
            except Exception as error:
                failures.setdefault(name, []).append(f"replicate {replicate}: {type(error).__name__}: {error}")
    notes = [
        f"The measure {name!r} failed on {counted(len(errors), 'replicate')}, which its average leaves out "
        f"({errors[0]})."
        for name, errors in failures.items()
    ]
    record.store.put_rows("own-measures", np.column_stack([np.arange(count), values]))
    record.store.put("run", record.facts | {"notes": [*record.facts["notes"], *notes]})


def _number(function: Any, network: nx.DiGraph) -> float:
    value = function(network)
    if value is None:
        return math.nan
    if not isinstance(value, numbers.Real | np.bool_) or math.isinf(value):
        raise TypeError(f"it should return a finite number, not {value!r:.40}")
    return float(value)
