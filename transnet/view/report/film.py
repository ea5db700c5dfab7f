"""A replicate's history as a few frames: what the report's player and the GIF show."""

from collections.abc import Hashable
from dataclasses import dataclass, field

import networkx as nx
import numpy as np

from transnet.analysis.run_data import RunData
from transnet.compiled.struct import Floats
from transnet.view.plot.trajectories import Trajectories, spread_out

_MOST_NAMED = 3


@dataclass(frozen=True)
class Frame:
    graph: nx.DiGraph
    generation: int | None = None
    loss: float | None = None
    mutation: str = ""
    story: str = ""  # what happened since the frame before


@dataclass(frozen=True)
class Film:
    """Networks to be shown one after another, with the loss curve on which they lie."""

    label: str
    frames: list[Frame]
    curve: Floats = field(default_factory=lambda: np.empty((0, 2)))  # rows of generation and loss
    epsilon: float | None = None
    changes: list[int] = field(default_factory=list)

    @classmethod
    def of(
        cls, run: RunData, replicate: int, frames: int, sample: Trajectories | None = None, name: str = ""
    ) -> "Film":
        """At most `frames` of a replicate's generations, ending with its last. `name` starts the label."""
        sample = sample or Trajectories.of(run, [replicate])
        rows = sample.rows[replicate]
        last = int(rows["generation"][-1])
        changes = [time for time in sample.changes if time <= last]
        marked = changes if len(changes) <= frames // 4 else []
        wanted = [*spread_out(last, frames - len(marked)), *marked]
        chosen = rows if len(rows) <= frames else rows[np.unique(np.searchsorted(rows["generation"], wanted))]
        generations = chosen["generation"].astype(int).tolist()
        made: list[Frame] = []
        for graph, generation, row in zip(run.networks(replicate, generations), generations, chosen, strict=True):
            code = int(row["mutation"])
            mutation = run.record.operators[code] if code >= 0 else ""
            story = _story(made[-1], graph, generation, mutation) if made else ""
            if generation in changes:
                story = f"The target or environment changes. {story}"
            made.append(Frame(graph, generation, float(row[run.loss_column]), mutation, story))
        label = f"{f'{name}; replicate ' if name else ''}{replicate}: {run.replicates.outcome[replicate]}"
        curve = sample.curve(replicate)
        return cls(f"{label}, loss {rows[run.loss_column][-1]:.3g}", made, curve, run.record.scenario.epsilon, changes)

    @property
    def max_weight(self) -> float:
        """The weight of the widest line, the same in every frame."""
        return max((abs(w) for frame in self.frames for w in weights_of(frame.graph).values() if w), default=1.0)


def network_size(run: RunData) -> int:
    """Return about how many edges a frame of this run has."""
    return max(3, int(run.record.latest["edges"].max()), run.record.problem.true_edges)


def weights_of(graph: nx.DiGraph) -> dict[tuple[Hashable, Hashable], float]:
    """Return each edge's weight, or 0 if it has none."""
    return {(u, v): data.get("weight", 0.0) for u, genes in graph.adjacency() for v, data in genes.items()}


def _story(before: Frame, graph: nx.DiGraph, generation: int, mutation: str) -> str:
    old, new = weights_of(before.graph), weights_of(graph)
    moved = [edge for edge in new if edge in old and old[edge] != new[edge]]
    parts = []
    for verb, edges in (("gained", [e for e in new if e not in old]), ("lost", [e for e in old if e not in new])):
        if edges:
            named = ", ".join(f"{u} → {v}" for u, v in edges)
            parts.append(f"{verb} {named if len(edges) <= _MOST_NAMED else f'{len(edges)} edges'}")
    if len(moved) == 1:
        change = f"from {old[moved[0]]:+.3g} to {new[moved[0]]:+.3g}".replace("-", "−")
        parts.append(f"moved {moved[0][0]} → {moved[0][1]} {change}")
    elif moved:
        parts.append(f"moved {len(moved)} weights")
    since = "It" if before.generation == generation - 1 else f"Since generation {before.generation:,} it"
    story = f"{since} {'; '.join(parts) or 'stayed the same'}."
    if mutation == "extinct":
        return f"No offspring survived; this is the last living network. {story if parts else ''}".strip()
    return story
