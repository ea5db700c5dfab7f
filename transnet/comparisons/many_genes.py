"""A comparison over measured genes: the fan-in that each needs, and all of them as one network."""

import functools
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import networkx as nx
import pandas as pd

from transnet.comparisons.data import ComparisonData
from transnet.errors import TransnetError
from transnet.formats.names import name_finder

GENE, FAN_IN = "target.column", "network.max_fan_in"
_FIGURES = ("fan_in", "held_out_r2", "standard_error")


class ManyGenes(ComparisonData):
    """A comparison's tables, with what a varied `target.column` adds to them."""

    @functools.cached_property
    def fan_in_needed(self) -> pd.DataFrame:
        """For each measured gene, the smallest `fan_in` within one standard error of its best held-out R².

        `cell` is its row of `summary`. The table is empty unless `network.max_fan_in` is varied, with folds.
        """
        return fan_in_needed(self)

    def network(self, where: Mapping[str, Any] | None = None) -> nx.DiGraph:
        """The genes of a varied `target.column` as one network, which may have cycles.

        Each gene brings its replicate with the least loss, at the fan-in that it needs if that is varied.
        `where` gives the value of any other varied key, and may fix the fan-in.

        Raises
        ------
        TransnetError
            If `target.column` is not varied, or `where` leaves several cells for a gene.
        """
        return merged_network(self, where or {})


def other_keys(data: ComparisonData) -> list[str]:
    """The keys, besides the gene and the fan-in, that have several values."""
    return [key for key in data.keys if key not in (GENE, FAN_IN) and len(data.axes[key]) > 1]


def within_one_standard_error(cells: pd.DataFrame) -> tuple[Any, Any]:
    """The index of the smallest `fan_in` within one standard error of the best `held_out_r2`, and that of the best."""
    best = cells.held_out_r2.idxmax()
    return cells.fan_in[cells.held_out_r2 >= cells.held_out_r2[best] - cells.standard_error[best]].idxmin(), best


def fan_in_needed(data: ComparisonData) -> pd.DataFrame:
    """See `Comparison.fan_in_needed`."""
    others, sweeps = other_keys(data), defaultdict(dict)  # type: ignore[var-annotated]
    for number in data.finished if len(data.axes.get(FAN_IN, ())) > 1 else ():
        run = data.run(number)
        if run.record.scenario.folds:
            key = (", ".join(run.record.names.measured), *(data.cells[number][key] for key in others))
            sweeps[key][number] = {"fan_in": run.record.scenario.network.max_fan_in, **run.scores.iloc[0]}
    rows = []
    for key, sweep in sweeps.items():
        cells = pd.DataFrame.from_dict(sweep, orient="index")
        needed, best = within_one_standard_error(cells)
        rows.append((*key, *(sweep[number][name] for number in (needed, best) for name in _FIGURES), needed))
    return pd.DataFrame(rows, columns=["gene", *others, *_FIGURES, *(f"best_{name}" for name in _FIGURES), "cell"])


def can_merge(data: ManyGenes) -> bool:
    """Whether there is one cell to take for each gene, with no further choice to make."""
    is_settled = len(data.axes.get(FAN_IN, ())) < 2 or not data.fan_in_needed.empty
    return GENE in data.axes and bool(data.finished) and not other_keys(data) and is_settled


def chosen_cells(data: ManyGenes, where: Mapping[str, Any]) -> list[int]:
    """A finished cell for each gene: with the values in `where`, and else at the fan-in that the gene needs."""
    if GENE not in data.axes:
        raise TransnetError(f"Only a comparison that varies {GENE} merges. For one cell, use result(...).network().")
    if FAN_IN in where or data.fan_in_needed.empty:
        numbers = [data.number({**where, GENE: gene}) for gene in data.axes[GENE]]
        return [number for number in numbers if number not in data.missing]
    sweeps = {
        data.number({**where, GENE: gene, FAN_IN: size}) for gene in data.axes[GENE] for size in data.axes[FAN_IN]
    }
    return [number for number in data.fan_in_needed.cell.tolist() if number in sweeps]


def merged_network(data: ManyGenes, where: Mapping[str, Any]) -> nx.DiGraph:
    """See `Comparison.network`."""
    runs = [data.run(number) for number in chosen_cells(data, where)]
    genes = [run.record.names.measured[0] for run in runs]
    find_gene, merged = name_finder(genes), nx.DiGraph()
    merged.add_nodes_from(genes, role="output")
    for gene, run in zip(genes, runs, strict=True):
        network, names = run.network(run.best_replicate), {}
        for node, role in network.nodes(data="role"):
            if role == "factor":
                # A gene may be typed in another letter case than the table has, unless both spellings are genes.
                alike = (name for name in find_gene(node) if name != gene and _is_only(name, node, run))
                names[node] = next(alike, node)
            else:
                names[node] = gene if role == "output" else f"{gene}:{node}"
            if names[node] not in merged:
                merged.add_node(names[node], role=role)
        merged.add_edges_from((names[tail], names[head], keys) for tail, head, keys in network.edges(data=True))
    return merged


def _is_only(spelling: str, factor: str, run: Any) -> bool:
    return spelling == factor or run.record.names.find_factor(spelling) is None
