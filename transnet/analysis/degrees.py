"""How many regulators each output has, and how many outputs each factor regulates."""

import numpy as np
import pandas as pd

from transnet.results.record import Record


def degrees(record: Record, links: pd.DataFrame, replicate: int) -> pd.DataFrame:
    """See `RunData.degrees`."""
    names, target = record.names, record.target(replicate, record.world(replicate).target)
    true = target[target[:, 1] < names.factor_count, :2].astype(np.int64)
    evolved = links.loc[(links.replicate == replicate) & ~links.neutral, ["output", "factor"]].to_numpy(np.int64)
    outputs, factors = len(names.outputs), np.union1d(true[:, 1], evolved[:, 1])

    def counts(pairs: np.ndarray) -> np.ndarray:
        ends = np.concatenate([pairs[:, 0], outputs + np.searchsorted(factors, pairs[:, 1])])
        return np.bincount(ends, minlength=outputs + len(factors))

    is_known = np.bincount(true[:, 0], minlength=outputs) > 0
    return pd.DataFrame(
        {
            "name": [*names.outputs, *map(names.column, factors.tolist())],
            "role": ["output"] * outputs + ["factor"] * len(factors),
            "degree": counts(evolved),
            "true_degree": np.where([*is_known, *[is_known.all()] * len(factors)], counts(true), np.nan),
        }
    )
