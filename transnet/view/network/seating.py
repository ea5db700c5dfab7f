"""Places for the genes of a changing network, so that none ever moves.

Hundreds of genes may come and go while few are present at once. Genes that never meet therefore share a seat,
and it is the network of seats that is laid out.
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence

import networkx as nx

from transnet.view.network.geometry import MOST_EDGES, Layout, box_width
from transnet.view.network.layers import gene_columns, has_feedback
from transnet.view.network.layout import layout


class Seating:
    """A seat for every gene of `graphs`, which have been through `mark_regulators`."""

    def __init__(self, graphs: Sequence[nx.DiGraph]) -> None:
        union = nx.DiGraph()
        presence: dict[Hashable, int] = defaultdict(int)  # a bit for each graph
        for index, graph in enumerate(graphs):
            union.add_nodes_from(graph.nodes(data=True))
            union.add_edges_from(graph.edges)
            for gene in graph:
                presence[gene] |= 1 << index

        # Networks without a cycle may have one between them.
        feedback = has_feedback(union) and any(map(has_feedback, graphs))
        columns = gene_columns(union, feedback) if union else {}
        taken: dict[Hashable, int] = {}
        sharers: dict[Hashable, list[Hashable]] = defaultdict(list)
        for gene in sorted(union, key=lambda gene: -presence[gene]):  # those of the last graph choose first
            free = [seat for seat in taken if columns[seat] == columns[gene] and not taken[seat] & presence[gene]]
            # A seat whose holder has the same targets adds no edge to the layout.
            seat = max(free, key=lambda seat: len(union.succ[seat].keys() & union.succ[gene].keys()), default=gene)
            taken[seat] = taken.get(seat, 0) | presence[gene]
            sharers[seat].append(gene)
        # A seat goes by its widest name, which makes the layout leave room for all of them.
        self._seat = {gene: max(genes, key=box_width) for genes in sharers.values() for gene in genes}
        last = {(self._seat[u], self._seat[v]) for u, v in graphs[-1].edges}
        seats = nx.relabel_nodes(union, self._seat)
        favoured = last if len(last) < seats.number_of_edges() else ()
        # A seat needs room only for the edges that it has at one time.
        for graph in graphs:
            for gene, degree in graph.degree:
                attributes = seats.nodes[self._seat[gene]]
                attributes[MOST_EDGES] = max(degree, attributes.get(MOST_EDGES, 0))
        self._places = layout(seats, favoured=favoured, feedback=feedback)

    def positions(self, graph: nx.DiGraph) -> Layout:
        """Return the `positions` with which to draw one of the graphs. All get the same frame."""
        seat, seats = self._seat, self._places
        places = Layout(seats | {gene: seats[seat[gene]] for gene in graph})
        places.heights = {**seats.heights, **{g: seats.heights[seat[g]] for g in graph if seat[g] in seats.heights}}
        if seats.lanes is not None:
            places.lanes = seats.lanes | {(u, v): seats.lanes.get((seat[u], seat[v]), []) for u, v in graph.edges}
        return places
