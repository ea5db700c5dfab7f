"""A search as tables and graphs, and how it is kept in a store.

The fact "search" lists the entries. Each replicate adds its steps and networks to two logs, and the part
"lineage" is an ordinary run.
"""

import functools
import math
from collections.abc import Sequence
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from transnet.analysis.run_data import RunData
from transnet.compiled.struct import Floats
from transnet.errors import TransnetError, did_you_mean
from transnet.model.genotype import BASAL
from transnet.model.network import to_graph
from transnet.results import estimates
from transnet.results.store import Store
from transnet.searches.race import Runner

LINEAGE = "lineage"
_ROUNDING = 1e-12  # the lineage's losses come from other code
_LEAST_LEAD = 0.01  # losses that differ by less than this share tie
_KEYS = ["method", "encoding"]


def keep_race(store: Store, replicate: int, runners: Sequence[Runner]) -> None:
    with store.writing():
        for number, runner in enumerate(runners):
            for name, rows in (("steps", np.array(runner.steps)), ("networks", runner.held)):
                store.append_rows(name, np.column_stack([np.tile([replicate, number], (len(rows), 1)), rows]))
        store.put("searched", replicate + 1)


def quantile(values: Floats | pd.Series, share: float = 0.5, axis: int | None = None) -> Any:
    """The least value that this share of replicates reach. It never interpolates, so infinity may be among them."""
    return np.quantile(values, share, axis=axis, method="inverted_cdf")


def _interval(values: pd.Series) -> estimates.Estimate:
    estimate = estimates.median(values.to_numpy())
    # So many were infinite that even the lower end is.
    return estimate._replace(low=math.inf) if math.isnan(estimate.low) and estimate.high == math.inf else estimate


class SearchData:
    """The tables and networks of one search. Every loss is an expected loss, without costs."""

    def __init__(self, store: Store, lineage: RunData) -> None:
        self.store, self.lineage = store, lineage
        facts = store.get("search")
        self.budget: int = facts["budget"]
        self.notes: list[str] = lineage.notes + facts["notes"]
        self.entries: list[tuple[str, str]] = [(entry["name"], entry["encoding"]) for entry in facts["entries"]]
        self.methods = [*dict.fromkeys(name for name, _ in self.entries), LINEAGE]
        self.encodings = list(dict.fromkeys(encoding for _, encoding in self.entries))
        scenario = lineage.record.scenario
        self.epsilon, self.offspring = scenario.epsilon, float(scenario.mutation.offspring or 0)

    @functools.cached_property
    def history(self) -> pd.DataFrame:
        """The loss of the network held after so many evaluations. It lasts until the replicate's next row.

        A learner pays for a whole round and the lineage for a whole brood. The lineage's `encoding` is "".
        """
        steps, generations = self.store.rows("steps", 4), self.lineage.record.history()
        evolved = np.column_stack(
            [
                generations["replicate"],
                np.full(len(generations), len(self.entries)),
                generations["generation"] * self.offspring,
                generations["loss"],
            ]
        )
        replicate, entry, evaluations, loss = np.concatenate([steps[steps[:, 1].argsort(kind="stable")], evolved]).T
        labels = pd.DataFrame([*self.entries, (LINEAGE, "")], columns=_KEYS).iloc[entry.astype(int)]
        table = labels.reset_index(drop=True)
        return table.assign(replicate=replicate.astype(np.int64), evaluations=evaluations, loss=loss)

    @functools.cached_property
    def replicates(self) -> pd.DataFrame:
        """A row for each replicate of each method and encoding.

        `evaluations`, `loss` and `edges` are those at its end, and `loss_in_budget` is the loss after at most
        `budget` evaluations. `to_epsilon` counts the evaluations until the loss was first at most epsilon: it is
        infinite if that never happened, and NaN if the scenario has no epsilon. `lineage_needs` counts those that
        the same replicate's lineage took to reach this `loss`, and is infinite if it ended before that.
        """
        history = self.history
        table = (
            history.assign(
                loss_in_budget=history.loss.where(history.evaluations <= self.budget),
                to_epsilon=math.nan
                if self.epsilon is None
                else history.evaluations.where(history.loss <= self.epsilon, math.inf),
            )
            .groupby([*_KEYS, "replicate"], sort=False, as_index=False)
            .agg({"evaluations": "last", "loss": "last", "loss_in_budget": "last", "to_epsilon": "min"})
        )
        evolved = self.lineage.replicates
        replicate, entry = self._networks[self._networks[:, 3] != BASAL, :2].astype(np.int64).T
        edges = np.bincount(entry * len(evolved) + replicate, minlength=len(self.entries) * len(evolved))
        needs = np.empty(len(table))
        for number, steps in history[history.method == LINEAGE].groupby("replicate"):
            rows = (table.replicate == number).to_numpy()
            first = np.searchsorted(-steps.loss.cummin(), -table.loss[rows] * (1 + _ROUNDING))
            needs[rows] = np.append(steps.evaluations, math.inf)[first]
        return table.assign(
            lineage_needs=needs,
            floor=evolved.floor.to_numpy()[table.replicate],
            edges=np.concatenate([edges, evolved.edges]),
        )

    @functools.cached_property
    def summary(self) -> pd.DataFrame:
        """A row for each method and encoding, by `rank`, speed to epsilon, and loss in budget.

        It has the medians of `replicates` (of an even number, the lower middle one), the `best_loss` and
        `worst_loss`, and how many `reached` epsilon. A replicate that missed epsilon counts as slower than all
        others, so `to_epsilon` is infinite if more than half did. `NAME_low` and `NAME_high` bound a 95% interval
        of the median `NAME`, given six replicates. Rows share a `rank` if none of them is clearly `ahead`.
        """
        table = self.replicates.groupby(_KEYS, sort=False, as_index=False).agg(
            replicates=("loss", "size"),
            reached=("to_epsilon", lambda times: int(np.isfinite(times).sum())),
            to_epsilon=("to_epsilon", quantile),
            loss_in_budget=("loss_in_budget", quantile),
            lineage_needs=("lineage_needs", quantile),
            evaluations=("evaluations", quantile),
            loss=("loss", quantile),
            best_loss=("loss", "min"),
            worst_loss=("loss", "max"),
            to_epsilon_low=("to_epsilon", lambda times: _interval(times).low),
            to_epsilon_high=("to_epsilon", lambda times: _interval(times).high),
            loss_in_budget_low=("loss_in_budget", lambda losses: _interval(losses).low),
            loss_in_budget_high=("loss_in_budget", lambda losses: _interval(losses).high),
        )
        ahead, ranks = self.ahead(table), np.zeros(len(table), np.int64)
        while (is_left := ranks == 0).any():
            ranks[is_left & ~ahead[is_left].any(axis=0)] = 1 + np.count_nonzero(ranks)
        table["rank"] = ranks
        order = np.lexsort((table.loss_in_budget, self._in_budget(table.to_epsilon), table["rank"]))
        return table.iloc[order].reset_index(drop=True)

    def _in_budget(self, times: pd.Series) -> Floats:
        # Past the budget a learner's time is unknown, so the lineage's cannot be ranked against it.
        return times.mask(times > self.budget, math.inf).to_numpy()

    def ahead(self, rows: pd.DataFrame) -> np.ndarray:
        """Whether row i of a `summary` is clearly ahead of row j: their 95% intervals part.

        It is quicker to epsilon or, where j mostly misses epsilon, has over 1% less loss in budget.
        """
        time, low, high = (self._in_budget(rows[f"to_epsilon{end}"]) for end in ("", "_low", "_high"))
        loss, least, most = (rows[f"loss_in_budget{end}"].to_numpy() for end in ("", "_low", "_high"))
        is_closer = (most[:, None] < least) & (loss[:, None] < (1 - _LEAST_LEAD) * loss)
        return (high[:, None] < low) | (is_closer & ~np.isfinite(time))

    @functools.cached_property
    def _networks(self) -> Floats:
        return self.store.rows("networks", 5)

    def network(
        self, method: str | None = None, encoding: str | None = None, replicate: int | None = None
    ) -> nx.DiGraph:
        """The final network with the least loss, among those of a method, an encoding and a replicate if given.

        Its `graph` attributes say its `method`, `encoding`, `replicate` and `loss`.

        Raises
        ------
        TransnetError
            If the search had no such method, encoding or replicate.
        """
        rows = self.replicates
        if replicate is not None:
            self.lineage.record.last_generation(replicate)
            rows = rows[rows.replicate == replicate]
        for column, wanted in (("method", method), ("encoding", encoding)):
            choices = rows[column].unique().tolist()
            if wanted is not None and wanted not in choices:
                raise TransnetError(
                    f"This search has no {column} {wanted!r}.{did_you_mean(str(wanted), choices)} "
                    f"It has {', '.join(map(repr, choices))}."
                )
            rows = rows if wanted is None else rows[rows[column] == wanted]
        best = rows.loc[rows.loss.idxmin()]
        number = int(best.replicate)
        graph = self.lineage.network(number)
        if best.method != LINEAGE:
            is_held = (self._networks[:, :2] == (number, self.entries.index((best.method, best.encoding)))).all(axis=1)
            about, graph = graph.graph, to_graph(self._networks[is_held, 2:], self.lineage.record.names)
            graph.graph.update(about)
        graph.graph.update(method=best.method, encoding=best.encoding, replicate=number, loss=float(best.loss))
        return graph

    @property
    def networks(self) -> dict[str, nx.DiGraph]:
        """The best `network` of each method, the lineage among them."""
        return {method: self.network(method) for method in self.methods}

    def losses_at(self, method: str, encoding: str, evaluations: Floats) -> Floats:
        """Replicates x `evaluations`: the loss of the network held then. One that has ended keeps its last."""
        history = self.history
        rows = history[(history.method == method) & (history.encoding == encoding)]
        return np.array(
            [
                steps.loss.to_numpy()[np.searchsorted(steps.evaluations, evaluations, side="right") - 1]
                for _, steps in rows.groupby("replicate")
            ]
        )
