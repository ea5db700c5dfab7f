"""Where each gene of a network goes."""

import re
from collections.abc import Container, Hashable

import networkx as nx

from transnet.view.network.forces import force_layout
from transnet.view.network.geometry import MOST_BOXES, Edge, Layout
from transnet.view.network.layers import has_feedback, layered_layout
from transnet.view.network.regulators import TrueRegulators, mark_regulators


def layout(
    graph: nx.DiGraph,
    true_regulators: TrueRegulators | None = None,
    favoured: Container[Edge] = (),
    *,
    feedback: bool | None = None,
) -> Layout:
    """Place the genes of a network, cyclic or not.

    Up to 150 genes stand in columns, with regulation running from left to right. Larger or very deep
    networks are spread by forces. The result depends on names, roles and edges, and not on weights or
    on the order in which the graph was built.

    Parameters
    ----------
    graph
        A network, or the union of several that are to be drawn with their genes in the same places.
    true_regulators
        As for `draw`. True regulators that the network lacks get a place too.
    favoured
        Edges that should cross each other least, such as those of the last of several networks.
    feedback
        Whether a gene's column is its shortest path from the factors, so that edges may also run backwards or
        within a column. By default it is if there are factors, and a cycle or an output that regulates.

    Returns
    -------
    dict
        Each node's centre (x, y), in points, with y upwards. Its attribute `lanes` gives the points through
        which each edge passes the columns between its ends, or is None if there are no columns.

    Raises
    ------
    TransnetError
        If `graph` is not a directed graph, or `true_regulators` names an output that it lacks.

    Examples
    --------
    >>> places = layout(nx.DiGraph([("crp", "lacZ"), ("lacI", "lacZ")]))
    >>> places["crp"][0] == places["lacI"][0] < places["lacZ"][0]
    True
    """
    marked = mark_regulators(graph, true_regulators)
    rank = {node: index for index, node in enumerate(sorted(marked, key=_natural_order))}
    ordered = nx.DiGraph()
    ordered.add_nodes_from((node, marked.nodes[node]) for node in rank)
    ordered.add_edges_from(sorted(marked.edges(data=True), key=lambda edge: (rank[edge[0]], rank[edge[1]])))
    if not ordered:
        return Layout()
    feedback = has_feedback(ordered) if feedback is None else feedback
    return (len(ordered) <= MOST_BOXES and layered_layout(ordered, favoured, feedback)) or force_layout(ordered)


def _natural_order(node: Hashable) -> tuple[str, str]:
    """Sort TF2 before TF10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), str(node)), repr(node)
