"""A replicate's history as a few frames, chosen by what happened: what the report's player and the GIF show."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import networkx as nx
import numpy as np

from transnet.analysis.findings import endings
from transnet.analysis.measures import standard_of
from transnet.analysis.population import Ancestry
from transnet.analysis.run_data import RunData
from transnet.compiled.struct import Floats, Ints
from transnet.evolve.journal import EDITS
from transnet.model.genotype import BASAL
from transnet.model.network import to_graph
from transnet.results.record import Record, Rows, named
from transnet.scenario.features import Features
from transnet.view.answer import what_changed
from transnet.view.mutations import OF_WEIGHTS, cause, differences, new_target
from transnet.view.network.key import widest_weight
from transnet.view.plot.axes import change_times
from transnet.view.plot.history import Trajectories
from transnet.view.plot.muller import Bands
from transnet.view.report.behaviour import behaviour_data
from transnet.wording import capital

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


@dataclass(frozen=True)
class Frame:
    graph: nx.DiGraph
    generation: int | None = None
    loss: float | None = None
    mutation: str = ""  # of this very generation: as the history's table calls it, or why no single one is named
    story: str = ""  # what happened since the frame before
    is_event: bool = False  # a gain, a loss, a change of world, success or extinction
    aside: str = ""  # what happened between the frame before and an event


@dataclass(frozen=True)
class Film:
    """Networks to be shown one after another, with the loss curve on which they lie."""

    label: str
    frames: list[Frame]
    curve: Floats = field(default_factory=lambda: np.empty((0, 2)))  # rows of generation and loss
    epsilon: float | None = None
    changes: list[int] = field(default_factory=list)
    floor: float | None = None  # in the last world
    left_out: int = 0  # events that have no frame
    key: str = ""  # what a page's address calls it
    result: str = ""  # a few words on how it ended, for where it stands beside others
    behaviour: dict[str, Any] | None = None  # of the last frame
    bands: Bands | None = None
    name: str = ""  # the label without how it ended, which is not true of earlier frames

    @classmethod
    def of(
        cls, run: RunData, replicate: int, frames: int, sample: Trajectories | None = None, name: str = ""
    ) -> "Film":
        """At most `frames` of a replicate's generations, chosen by what happened in them. `name` starts the label."""
        record, sample = run.record, sample or Trajectories.of(run, [replicate])
        rows, curve, loss = sample.rows[replicate], sample.curve(replicate), run.loss_column
        changes = change_times(run, int(curve[-1, 0]), replicate)
        edits = read_edits(record, replicate, curve[:, 0])
        goals = _goals(run, replicate)
        generations = chosen_generations(record, edits, curve, changes, goals, frames)
        # A generation's own mutation is told apart from whatever else happened since the frame before.
        with_eves = sorted({*generations, *(generation - 1 for generation in generations[1:])})
        graphs = {
            at: run._graph(organism, replicate, at) if at in generations else to_graph(organism, record.names)
            for at, organism in zip(with_eves, record.organisms(replicate, with_eves), strict=True)
        }
        recorded = _rows_at(record, replicate, rows, generations)
        teller, made = _Teller(record, replicate, graphs, goals), []
        for before, generation in zip([None, *generations], generations, strict=False):
            row = recorded.get(generation)
            mutation = record.operators[int(row["mutation"])] if row is not None and row["mutation"] >= 0 else ""
            made.append(teller.frame(before, generation, None if row is None else float(row[loss]), mutation))

        epsilon, floor = record.scenario.epsilon, float(run.replicates.floor[replicate])
        result = f"{endings(run)[replicate]}, loss {curve[-1, 1]:.3g}"
        # In the paper's model the weights say what a network does.
        organism, is_circuit = record.final_organism(replicate), Features.of(record.scenario).is_circuit
        return cls(
            f"{name}; replicate {replicate}: {result}" if name else f"{replicate}: {result}",
            made,
            curve,
            epsilon,
            changes,
            None if math.isnan(floor) else floor,
            len(np.setdiff1d(np.append(edits.rewired, changes), generations)),
            str(replicate),
            result,
            behaviour_data(record, replicate, organism, record.world(replicate), has_chart=is_circuit),
            name=f"{name}; replicate {replicate}" if name else f"Replicate {replicate}",
        )

    @property
    def max_weight(self) -> float:
        """The weight of the widest line, the same in every frame."""
        return max(widest_weight(frame.graph) for frame in self.frames)


def network_size(run: RunData) -> int:
    """Return about how many edges a frame of this run has."""
    return max(3, int(run.record.latest["edges"].max()), run.record.problem.true_edges)


def weights_of(graph: nx.DiGraph) -> dict[tuple[Hashable, Hashable], float]:
    """Return each edge's weight, or 0 if it has none, and each basal level as a weight without a regulator."""
    weights = {(u, v): data.get("weight", 0.0) for u, genes in graph.adjacency() for v, data in genes.items()}
    return weights | {(None, gene): basal for gene, basal in graph.nodes(data="basal") if basal is not None}


def _goals(run: RunData, replicate: int) -> list[int]:
    """The generations in which the loss came down to epsilon: at first, and after each change."""
    times = [run.record.standings["solved_at"][replicate]]
    if run.record.scenario.changes:
        changes = run.changes[(run.changes.replicate == replicate) & (run.changes.recovery_time > 1)]
        times += (changes["at"] + changes.recovery_time - 1).tolist()
    return [int(time) for time in times if not math.isnan(time)]


def _rows_at(record: Record, replicate: int, sampled: Rows, generations: list[int]) -> dict[int, np.void]:
    """The rows of history at those of `generations` that were recorded."""
    blocks = [sampled] if np.isin(generations, sampled["generation"]).all() else record.history_blocks([replicate])
    rows = np.concatenate([sampled[-1:], *(block[np.isin(block["generation"], generations)] for block in blocks)])
    return {int(row["generation"]): row for row in rows}


def _changes(old: nx.DiGraph, new: nx.DiGraph, shown: nx.DiGraph) -> str:
    neutral = {(u, v) for u, v, is_neutral in shown.edges(data="neutral") if is_neutral}
    return "; ".join(differences(weights_of(old), weights_of(new), neutral))


class _Teller:
    """Puts what happened to one replicate into words."""

    def __init__(self, record: Record, replicate: int, graphs: dict[int, nx.DiGraph], goals: list[int]) -> None:
        self.schedule, self.graphs, self.goals = record.schedule_of(replicate), graphs, goals
        self.record, self.replicate = record, replicate
        self.standard = standard_of(record.facts["judged_column"])
        self.ancestry = Ancestry(record, replicate) if record.scenario.population and len(graphs) > 1 else None

    def frame(self, before: int | None, generation: int, loss: float | None, mutation: str) -> Frame:
        graph = self.graphs[generation]
        if before is None:
            return Frame(graph, generation, loss, mutation, "" if generation else "The founder.")
        opening, closing = self._change(generation), ""
        if mutation == "extinct":
            closing = "No offspring survived; this is the last living network."
        elif generation in self.goals:
            closing = "The loss reached the goal."

        eve, aside = self.graphs[generation - 1], ""
        if own := _changes(eve, graph, graph):
            is_rewired = eve.edges != graph.edges
            mutation, why = self._cause(generation, mutation, is_rewired)
            own = f"{capital(own)}. {why}".strip()
        else:
            is_rewired, mutation = False, mutation if mutation == "extinct" else ""
        if before < generation - 1 and (earlier := _changes(self.graphs[before], eve, graph)):
            aside = f"Since generation {before:,} it {'had also ' if own else ''}{earlier}."
        story = " ".join(filter(None, [opening, own, closing]))
        if not (story or aside):
            story = f"The network is as in generation {before:,}."
        return Frame(graph, generation, loss, mutation, story, bool(opening or closing or is_rewired), aside)

    def _change(self, generation: int) -> str:
        sentences = [f"{capital(clause)}." for clause in what_changed(self.record, self.schedule, generation)]
        if target := new_target(self.record, self.replicate, generation):
            sentences.insert(1, f"The new target is {target}.")
        return " ".join(sentences)

    def _cause(self, generation: int, mutation: str, is_rewired: bool) -> tuple[str, str]:
        """The mutation that made a generation's difference, and the same in sentences."""
        if self.ancestry is None:
            if any(change.section.introduce for change in self.schedule.at(generation)):
                return "introduced", ""
            return mutation or "not recorded", cause([mutation])
        if not (takeover := self.ancestry.takeover(generation)):
            return "another clone", f"Another clone became the {self.standard}."
        mutations, descends = takeover
        if is_rewired:  # a clone's latest mutation need not be the one that rewired it
            mutations = [kind for kind in mutations if kind not in OF_WEIGHTS]
        mutation = mutations[0] if len(set(mutations)) == 1 else "several"
        if descends:
            return mutation, f"{cause(mutations)} That clone became the {self.standard}."
        return "rival clone", f"A rival clone became the {self.standard}. {cause(mutations)}"
