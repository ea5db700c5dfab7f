"""A run as tables and graphs."""

import functools
import statistics
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import networkx as nx
import numpy as np
import pandas as pd

from transnet.analysis.advice import advice
from transnet.analysis.knockouts import knockout_losses
from transnet.analysis.known_edges import known_edges
from transnet.analysis.measures import MEASURES
from transnet.errors import TransnetError
from transnet.heldout.tables import replicate_scores, scores
from transnet.model.genotype import Edges
from transnet.model.network import to_graph
from transnet.model.response import responses
from transnet.results.record import Record, Rows
from transnet.scenario.plugins import is_estimated

_FRACTIONAL = ("loss", "diversity")  # endings of the history's columns that are not counts


class RunData:
    """The tables and networks of one run. Each table is built when it is first asked for."""

    def __init__(self, record: Record) -> None:
        self.record = record

    @functools.cached_property
    def replicates(self) -> pd.DataFrame:
        """A row for each replicate: its outcome, and its last generation's loss, floor and network.

        `solved_at` is the first generation with a loss of at most epsilon, or NaN. A measured target adds
        `r2`, in sample, and `held_out_r2`. The scenario's `measures` come last.
        """
        record = self.record
        latest = record.latest
        return pd.DataFrame(
            {
                "replicate": latest["replicate"].astype(np.int64),
                "outcome": record.outcomes(),
                "generations": latest["generation"].astype(np.int64),
                "loss": latest["loss"],
                "floor": record.floors(),
                "edges": latest["edges"].astype(np.int64),
                "depth": latest["depth"].astype(np.int64),
                "fan_in": record.standings["fan_in"].astype(np.int64),
                "solved_at": record.standings["solved_at"],
                **replicate_scores(record),
                **{str(name): MEASURES[name].values(self) for name in record.scenario.measures or ()},
            }
        )

    @functools.cached_property
    def scores(self) -> pd.DataFrame:
        """For a measured target, a row for evolution (the mean over replicates) and for each regression beside it.

        `r2` is in sample; `held_out_r2` and its `standard_error` come from the folds; `regulators` counts those
        of the fit to the whole table. A method that would take too long has NaN.
        """
        return scores(self.record)

    @functools.cached_property
    def known(self) -> pd.DataFrame:
        """For each replicate and each gene with `target.known`: how many of its `regulators` are `known`.

        As many factors picked at random would include `expected` of the `known_factors`, and at least as many
        as evolution found with probability `p_value`.
        """
        return known_edges(self.record)

    @functools.cached_property
    def history(self) -> pd.DataFrame:
        """A row for each recorded generation of each replicate, the first and last among them."""
        return self._history_table(self.record.history())

    def history_of(self, replicates: Sequence[int]) -> pd.DataFrame:
        """The `history` of some replicates, without reading the rest into memory."""
        for replicate in replicates:
            self.record.last_generation(replicate)
        return self._history_table(self.record.history(replicates))

    def _history_table(self, rows: Rows) -> pd.DataFrame:
        columns = {
            name: rows[name] if name.endswith(_FRACTIONAL) else rows[name].astype(np.int64)
            for name in self.record.facts["history_columns"]
        }
        return pd.DataFrame(
            columns | {"mutation": pd.Categorical.from_codes(columns["mutation"], pd.Index(self.record.operators))}
        )

    def network(self, replicate: int = 0, generation: int | None = None) -> nx.DiGraph:
        """The organism of a generation, by default the last. For a population it is the commonest genotype.

        Edges run from regulator to gene and carry `weight`; nodes carry `role`.
        """
        last = self.record.last_generation(replicate)
        if generation is None:
            return self._graph(self.record.final_organism(replicate), replicate, last)
        return next(self.networks(replicate, [generation]))

    def networks(self, replicate: int, generations: Iterable[int]) -> Iterator[nx.DiGraph]:
        """The organisms of ascending `generations`, in one pass over the replicate's history."""
        last, wanted = self.record.last_generation(replicate), list(generations)
        for generation in wanted:
            if not isinstance(generation, int | np.integer) or not 0 <= generation <= last:
                raise TransnetError(f"Replicate {replicate} has generations 0 to {last}, not {generation!r}.")
        if wanted != sorted(wanted):
            raise TransnetError("The generations must be in ascending order.")
        for generation, organism in zip(wanted, self.record.organisms(replicate, wanted), strict=True):
            yield self._graph(organism, replicate, generation)

    def _graph(self, organism: Edges, replicate: int, generation: int) -> nx.DiGraph:
        graph = to_graph(organism, self.record.names)
        if true := {gene: list(weights) for gene, weights in self.target(replicate, generation).items() if weights}:
            graph.graph["true_regulators"] = true
        return graph

    def _true_weights(self, replicate: int, generation: int | None = None) -> list[dict[int, float]]:
        record = self.record
        edges = record.target(replicate, record.world(replicate, generation).target)
        return responses(edges[edges[:, 1] < record.names.factor_count], len(record.names.outputs))

    def target(self, replicate: int = 0, generation: int | None = None) -> dict[str, dict[str, float]]:
        """Each output's true weights, as the replicate met them. Those of a measured target are empty."""
        names = self.record.names
        return {
            gene: {names.column(factor): weight for factor, weight in weights.items()}
            for gene, weights in zip(names.outputs, self._true_weights(replicate, generation), strict=True)
        }

    @functools.cached_property
    def _responses(self) -> list[list[dict[int, float]]]:
        return [responses(organism, len(self.record.names.outputs)) for organism in self.record.final_organisms()]

    @functools.cached_property
    def regulators(self) -> pd.DataFrame:
        """How often each factor came to regulate each output, directly or not; the commonest first.

        `weight` is its median net weight, and `true` counts the replicates in which it is also in the target.
        """
        names = self.record.names
        weights: dict[tuple[int, int], list[float]] = defaultdict(list)
        true: dict[tuple[int, int], int] = defaultdict(int)
        for replicate, evolved in enumerate(self._responses):
            for output, (response, ideal) in enumerate(zip(evolved, self._true_weights(replicate), strict=True)):
                for factor, weight in response.items():
                    weights[output, factor].append(weight)
                    true[output, factor] += factor in ideal
        count = len(self._responses)
        rows = [
            (
                names.outputs[key[0]],
                names.column(key[1]),
                len(seen),
                len(seen) / count,
                statistics.median(seen),
                true[key],
            )
            for key, seen in sorted(weights.items(), key=lambda item: (-len(item[1]), item[0]))
        ]
        return pd.DataFrame(rows, columns=["gene", "regulator", "replicates", "share", "weight", "true"])

    @functools.cached_property
    def recovery(self) -> pd.DataFrame:
        """For each replicate, how many true regulators it found and missed, and how many are spurious.

        They are summed over the outputs with a known target, and NaN if there is none.
        """
        rows = []
        for replicate, evolved in enumerate(self._responses):
            counts = [
                (len(ideal.keys() & response), len(ideal.keys() - response), len(response.keys() - ideal))
                for response, ideal in zip(evolved, self._true_weights(replicate), strict=True)
                if ideal
            ]
            rows.append((replicate, *(map(sum, zip(*counts, strict=True)) if counts else [np.nan] * 3)))
        return pd.DataFrame(rows, columns=["replicate", "found", "missed", "spurious"])

    def knockouts(self, replicate: int = 0, *, edges: bool = True) -> pd.DataFrame:
        """The loss of a replicate's last network without each regulator (`gene` is then missing) and each edge.

        `effect` is the rise in loss. The largest effects come first.
        """
        record, names = self.record, self.record.names
        if is_estimated(record.scenario.plugins):
            raise TransnetError("Knockouts need the expected loss in closed form, which this run's plug-ins lack.")
        world, organism = record.world(replicate), record.final_organism(replicate)
        gene, regulator = organism[:, :2].astype(np.int64).T.tolist()
        labels: list[tuple[str, str, str | None]] = [
            ("factor" if code >= 0 else "gene", names.regulator(code), None) for code in sorted(set(regulator))
        ]
        cuts = [np.flatnonzero(organism[:, 1] == code) for code in sorted(set(regulator))]
        if edges:
            labels += [
                ("edge", names.regulator(code), names.gene(head)) for head, code in zip(gene, regulator, strict=True)
            ]
            cuts += list(np.arange(len(organism))[:, None])
        target, environment = record.target(replicate, world.target), record.environment(world.environment)
        losses = knockout_losses(organism, target, environment, len(names.outputs), [np.empty(0, np.int64), *cuts])
        table = pd.DataFrame(labels, columns=["kind", "regulator", "gene"])
        table = table.assign(loss=losses[1:], effect=losses[1:] - losses[0])
        return table.sort_values("effect", ascending=False, kind="stable", ignore_index=True)

    @functools.cached_property
    def changes(self) -> pd.DataFrame:
        """For each change that a replicate lived through: the loss just after it, and the time to recover.

        `recovery_time` counts the generations of selection in the new world until the loss is at most
        epsilon. It is NaN if the next change or the end of the run came first.
        """
        record = self.record
        times = np.array(record.schedule.times(int(record.latest["generation"].max())), np.int64)
        epsilon = -1.0 if record.scenario.epsilon is None else record.scenario.epsilon
        kept = [record.latest[:0]]
        for rows in record.history_blocks() if len(times) else ():
            rows = rows[rows["generation"] >= times[0]]
            kept.append(rows[np.isin(rows["generation"], times) | (rows["loss"] <= epsilon)])
        table = pd.DataFrame(np.concatenate(kept)).astype({"replicate": int, "generation": int})
        table["at"] = times[np.searchsorted(times, table.generation, side="right") - 1]
        table["recovery_time"] = (table.generation - table["at"] + 1).where(table.loss <= epsilon)
        return table.groupby(["replicate", "at"], as_index=False).agg({"loss": "first", "recovery_time": "min"})

    @property
    def targets_differ(self) -> bool:
        """Whether replicates drew targets of their own, so that counting a factor over them means nothing."""
        targets = (target for targets in self.record.scenario.all_targets() for target in targets)
        return len(self.record.latest) > 1 and any(target.sparsity or target.rank for target in targets)

    @property
    def typical_replicate(self) -> int:
        """The replicate with the median loss."""
        losses = self.record.latest["loss"]
        return int(np.argsort(losses, kind="stable")[(len(losses) - 1) // 2])

    @property
    def best_replicate(self) -> int:
        """The replicate with the least loss."""
        return int(np.argmin(self.record.latest["loss"]))

    @property
    def derived(self) -> dict[str, object]:
        """The dotted keys that the scenario left to their derived defaults, with the values used."""
        facts = self.record.facts
        return {key: functools.reduce(dict.__getitem__, key.split("."), facts["scenario"]) for key in facts["derived"]}

    @property
    def notes(self) -> list[str]:
        """What was done to the input, such as gaps filled and constant factors left out."""
        return list(self.record.facts["notes"])

    @property
    def advice(self) -> list[str]:
        """What to change, if replicates went extinct or ran out of generations."""
        return advice(self.record)
