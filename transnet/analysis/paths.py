"""Motifs of any size: pairs of paths from a factor to an output, and feedback loops."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from typing import TypeAlias

import networkx as nx

MOST_PATHS = 300_000
"""Among genes on common cycles. Their number grows exponentially, and past this the counts are NaN."""
COUNTS = ("coherent_paths", "incoherent_paths", "positive_feedback", "negative_feedback", "unsigned_feedback")

_Arrivals: TypeAlias = dict[tuple[int, int], int]
"""For each length and sign of path to a gene, the factors at which one starts, as bits."""


def path_counts(signed: nx.DiGraph) -> dict[str, float]:
    """Of a network with no self-loop, whose edges have a `sign`. No path passes a gene twice.

    Without `role`s, the factors are the genes that nothing regulates, and the outputs those that regulate nothing.
    """
    arrivals: dict[Hashable, _Arrivals] = {node: defaultdict(int) for node in signed}
    for bit, factor in enumerate(_with_role(signed, "factor", signed.pred)):
        arrivals[factor][0, 1] = 1 << bit
    parts, cycles, walked = nx.condensation(signed), Counter[int](), 0
    for part in nx.topological_sort(parts):
        members = parts.nodes[part]["members"]
        if len(members) > 1:
            inner, routes = nx.DiGraph(signed.subgraph(members)), set()
            for path, sign in _simple_paths(inner):
                if (walked := walked + 1) > MOST_PATHS:
                    return dict.fromkeys(COUNTS, math.nan)
                routes.add((path[0], path[-1], len(path) - 1, sign))
                if inner.has_edge(path[-1], path[0]) and path[0] == min(path):
                    cycles[sign * inner[path[-1]][path[0]]["sign"]] += 1
            entering = {node: dict(arrivals[node]) for node in members}
            for first, last, length, sign in routes:
                _extend(entering[first], length, sign, arrivals[last])
        for regulator, gene, sign in signed.out_edges(members, data="sign"):
            if gene not in members:
                _extend(arrivals[regulator], 1, sign, arrivals[gene])
    pairs = [_pairs(arrivals[output]) for output in _with_role(signed, "output", signed.succ)]
    counts = sum(pair[0] for pair in pairs), sum(pair[1] for pair in pairs), cycles[1], cycles[-1], cycles[0]
    return dict(zip(COUNTS, counts, strict=True))


def _with_role(graph: nx.DiGraph, role: str, neighbours: nx.classes.coreviews.AdjacencyView) -> list[Hashable]:
    roles = nx.get_node_attributes(graph, "role")
    if {"factor", "output"} & set(roles.values()):
        return [node for node in roles if roles[node] == role]
    return [node for node in graph if not neighbours[node]]


def _simple_paths(graph: nx.DiGraph) -> Iterator[tuple[tuple[int, ...], int]]:
    """Every path of one edge or more, with its sign. The shortest come first."""
    successors = {node: [(gene, edge["sign"]) for gene, edge in genes.items()] for node, genes in graph.adjacency()}
    paths: list[tuple[tuple[int, ...], int]] = [((node,), 1) for node in graph]
    for path, sign in paths:
        for gene, step in successors[path[-1]]:
            if gene not in path:
                paths.append(((*path, gene), sign * step))
                yield paths[-1]


def _extend(source: _Arrivals, length: int, sign: int, target: _Arrivals) -> None:
    if sign:
        for (before, its_sign), factors in source.items():
            target[before + length, its_sign * sign] |= factors


def _pairs(arrivals: _Arrivals) -> tuple[int, int]:
    """How many factors arrive by two lengths of one sign, and how many with both signs."""
    once, twice = {1: 0, -1: 0}, 0
    for (_, sign), factors in arrivals.items():
        twice |= once[sign] & factors
        once[sign] |= factors
    return twice.bit_count(), (once[1] & once[-1]).bit_count()
