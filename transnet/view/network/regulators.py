"""Which of a network's regulators are true, spurious or missed, when the target is known."""

from collections.abc import Collection, Hashable, Mapping

import networkx as nx

from transnet.errors import TransnetError, did_you_mean
from transnet.formats.network.edges import require_network

TrueRegulators = Mapping[str, Collection[str]]


def mark_regulators(graph: nx.DiGraph, true_regulators: TrueRegulators | None = None) -> nx.DiGraph:
    """Return a copy of `graph` whose factors, and the edges that leave them, have a `status`.

    An edge is "true" if it leads, directly or through other genes, to an output that its factor truly
    regulates, and "spurious" if it leads only to outputs that it does not. A true regulator with no path
    to its output gets an edge to it, "missed". A factor has the first of those three that any of its
    edges has. What is `neutral` is never spurious, and a true regulator that is neutral is missed.
    `true_regulators` defaults to the graph's attribute of that name. The edges of a `minor` gene become minor too.
    """
    require_network(graph)
    marked = nx.DiGraph(graph)
    minor = [node for node, is_minor in graph.nodes(data="minor") if is_minor]
    nx.set_edge_attributes(marked, dict.fromkeys([*graph.in_edges(minor), *graph.out_edges(minor)], True), "minor")
    truth = graph.graph.get("true_regulators") if true_regulators is None else true_regulators
    if truth is None:
        return marked
    if not isinstance(truth, Mapping) or any(isinstance(factors, str) for factors in truth.values()):
        raise TransnetError("true_regulators must list the factors of each output, as {'lacZ': ['crp']}.")

    for output, factors in truth.items():
        if output not in graph:
            if true_regulators is None:  # A subgraph inherits the attribute, outputs and all.
                continue
            raise TransnetError(
                f"true_regulators names the output {output!r}, which is not in the network."
                + did_you_mean(str(output), map(str, graph))
            )
        _mark_output(marked, graph, output, set(factors))

    for node in marked:
        statuses = {status for _, _, status in marked.out_edges(node, data="status")}
        for status in ("missed", "spurious", "true"):
            if status in statuses and marked.nodes[node].get("role") != "output":
                marked.nodes[node]["status"] = status
    return marked


def _mark_output(marked: nx.DiGraph, graph: nx.DiGraph, output: Hashable, factors: set[str]) -> None:
    upstream = nx.ancestors(graph, output)
    for regulator, gene in graph.in_edges(upstream | {output}):
        role = graph.nodes[regulator].get("role")
        edge = marked.edges[regulator, gene]
        if regulator in factors and graph.nodes[regulator].get("neutral"):
            marked.nodes[regulator]["status"] = "missed"
        elif regulator in factors:
            edge["status"] = "true"
        elif edge.get("neutral") or graph.nodes[regulator].get("neutral"):
            continue
        elif role == "factor" or (role is None and gene == output):
            edge.setdefault("status", "spurious")
    for factor in sorted(factors - upstream, key=str):
        if factor not in marked:
            marked.add_node(factor, role="factor")
        if not marked.has_edge(factor, output):
            marked.add_edge(factor, output, status="missed")
