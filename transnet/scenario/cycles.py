"""Where a network with cycles begins and ends, and which edges to cut. Nothing depends on the order of its edges."""

import networkx as nx

Edge = tuple[str, str]


def _masters_first(graph: nx.DiGraph, genes: set[str]) -> list[str]:
    return sorted(genes, key=lambda gene: (graph.in_degree(gene) - graph.out_degree(gene), gene))


def closing_edges(graph: nx.DiGraph) -> list[Edge]:
    """Edges without which there is no cycle, each of which is needed. They lead back to genes with more targets."""
    cut = list(nx.selfloop_edges(graph))
    for genes in nx.strongly_connected_components(graph):
        if len(genes) == 1:
            continue
        rank = {gene: place for place, gene in enumerate(_masters_first(graph, genes))}
        edges = [(u, v) for u in rank for v in sorted(graph[u]) if v in rank and u != v]
        kept = nx.DiGraph([(u, v) for u, v in edges if rank[u] < rank[v]])
        kept.add_nodes_from(rank)
        for regulator, gene in edges:
            if rank[regulator] > rank[gene] and nx.has_path(kept, gene, regulator):
                cut.append((regulator, gene))
            else:
                kept.add_edge(regulator, gene)
    return sorted(cut)


def edges_into_sources(graph: nx.DiGraph) -> list[Edge]:
    """Of each set of genes that only regulate one another, one becomes a factor. These edges regulate it."""
    parts = nx.condensation(graph)
    sources = [_masters_first(graph, parts.nodes[part]["members"])[0] for part in parts if not parts.pred[part]]
    return sorted(graph.in_edges(sources))


def sinks(graph: nx.DiGraph) -> list[str]:
    """The regulated genes that regulate nothing, or nothing but one another."""
    parts = nx.condensation(graph)
    genes = (gene for part in parts if not parts.succ[part] for gene in parts.nodes[part]["members"])
    return sorted(gene for gene in genes if graph.pred[gene])
