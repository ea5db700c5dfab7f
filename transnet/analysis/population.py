"""A population's genealogy: the line of descent of its commonest genotype, and its clones through time."""

import numpy as np
import pandas as pd

from transnet.errors import TransnetError
from transnet.evolve.population.chronicle import CENSUS, COMMONEST, GENEALOGY
from transnet.model.mutation import NONE
from transnet.model.network import to_graph
from transnet.results.record import Record


def require_population(record: Record, replicate: int) -> None:
    if not record.scenario.population:
        raise TransnetError("Only a population has clones. A lineage's line of descent is its `history`.")
    record.last_generation(replicate)


def _log(record: Record, name: str, columns: tuple[str, ...], replicate: int) -> pd.DataFrame:
    require_population(record, replicate)
    table = pd.DataFrame(record.store.rows(name, len(columns), [replicate]), columns=columns)
    return table.drop(columns="replicate").astype({column: np.int64 for column in columns[1:] if column != "loss"})


def genealogy(record: Record, replicate: int) -> pd.DataFrame:
    """The clones that came to matter and their ancestors, in order of birth. The founder's parent is -1."""
    table = _log(record, "genealogy", GENEALOGY, replicate).sort_values("clone", ignore_index=True)
    return table.assign(mutation=pd.Categorical.from_codes(table.mutation, pd.Index(record.operators)))


def census(record: Record, replicate: int) -> pd.DataFrame:
    """The counts of the genealogy's clones at intervals. Each includes its descendants outside the genealogy."""
    table = _log(record, "census", CENSUS, replicate)
    is_kept = (table.is_regular == 1) | (table.generation == record.last_generation(replicate))
    return table[is_kept].drop(columns="is_regular").reset_index(drop=True)


def descent(record: Record, replicate: int, networks: bool = False) -> pd.DataFrame:
    """The rows of the genealogy from the founder to the last commonest clone."""
    table = genealogy(record, replicate)
    parents = dict(zip(table.clone, table.parent, strict=True))
    line = [_log(record, "commonest", COMMONEST, replicate).clone.iloc[-1]]
    while parents[line[-1]] != NONE:
        line.append(parents[line[-1]])
    table = table[table.clone.isin(line)].drop(columns="parent").reset_index(drop=True)
    if networks:
        organisms = record.clone_organisms(replicate, table.clone.tolist())
        table["network"] = pd.Series([to_graph(organism, record.names) for organism in organisms], dtype=object)
    return table


def contenders(record: Record, replicate: int) -> tuple[int, int]:
    """How many clones with less loss than their parents reached 1% at a census, and how many of those died out.

    A clone has died out if neither it nor a descendant is in the last census. The world must not change, since
    losses are compared across generations.
    """
    clones, counts = genealogy(record, replicate), census(record, replicate)
    parents, loss = (dict(zip(clones.clone, clones[column], strict=True)) for column in ("parent", "loss"))
    living = set(counts.clone[counts.generation == counts.generation.max()])
    for clone in reversed(parents):  # descendants first
        if clone in living:
            living.add(parents[clone])
    is_large = 100 * counts["count"] >= counts.groupby("generation")["count"].transform("sum")
    better = [clone for clone in set(counts.clone[is_large]) - {0} if loss[clone] < loss[parents[clone]]]
    return len(better), sum(clone not in living for clone in better)
