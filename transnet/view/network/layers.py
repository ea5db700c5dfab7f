"""Genes in columns, by the steps of Sugiyama, Tagawa and Toda (1981): layers, order, coordinates."""

from bisect import bisect_right, insort
from collections.abc import Container, Hashable
from dataclasses import dataclass, field
from itertools import accumulate, pairwise

import networkx as nx

from transnet.view.network.geometry import LOOP_HEIGHT, Edge, Layout, arc_reach, box_height, box_width, least_width

MOST_COLUMNS = 14
MOST_LANES = 2500
LONGEST_FAN = 30  # More regulators of a single gene than this stand on both sides of it.
LANE_HEIGHT = 4.0
FAVOURED_PULL = 4  # A favoured edge counts as so many.


@dataclass(eq=False)
class _Slot:
    """A place in a column: a gene, or (with no width) the lane of an edge that passes."""

    width: float = 0.0
    height: float = LANE_HEIGHT
    left: list["_Slot"] = field(default_factory=list, repr=False)
    right: list["_Slot"] = field(default_factory=list, repr=False)
    rank: int = 0
    x: float = 0.0
    y: float = 0.0


def layered_layout(graph: nx.DiGraph, favoured: Container[Edge], feedback: bool) -> Layout | None:
    """Return the genes' places in columns, or None if the network is too deep or dense for that."""
    layer = gene_columns(graph, feedback)
    edges = [(u, v) for u, v in graph.edges if layer[u] != layer[v]]
    arcs = [(u, v) for u, v in graph.edges if layer[u] == layer[v] and u != v]
    passes = sum(abs(layer[u] - layer[v]) - 1 for u, v in edges)
    if max(layer.values()) >= MOST_COLUMNS or passes > MOST_LANES:
        return None

    slots, narrowest = {}, least_width(graph)
    for node in graph:
        loop = 2 * LOOP_HEIGHT * graph.has_edge(node, node)
        slots[node] = _Slot(max(narrowest, box_width(node)), box_height(graph, node, layer) + loop)
    column_of = {slots[node]: layer[node] for node in graph}
    lanes: dict[Edge, list[_Slot]] = {}
    for u, v in edges:
        first, last = sorted((u, v), key=layer.__getitem__)
        between = {_Slot(): index for index in range(layer[first] + 1, layer[last])}
        column_of |= between
        pull = FAVOURED_PULL if (u, v) in favoured else 1
        for left, right in pairwise([slots[first], *between, slots[last]]):
            left.right += [right] * pull
            right.left += [left] * pull
        lanes[u, v] = list(between)[:: 1 if first == u else -1]

    columns = _ordered(column_of)
    _set_heights(columns)
    reaches = {
        (u, v): arc_reach(abs(slots[u].y - slots[v].y) + (slots[u].height + slots[v].height) / 2) for u, v in arcs
    }
    _set_widths(columns, {layer[u]: reaches[u, v] for u, v in sorted(arcs, key=reaches.__getitem__)})
    places = Layout({node: (slot.x, -slot.y) for node, slot in slots.items()})
    places.lanes = {edge: [(slot.x, -slot.y) for slot in lane] for edge, lane in lanes.items() if lane}
    for u, v in arcs:  # Their outermost points, for which the frame must have room.
        side = slots[u].x + max(slot.width for slot in columns[layer[u]]) / 2
        places.lanes[u, v] = [(side + reaches[u, v], -(slots[u].y + slots[v].y) / 2)]
    places.heights = {node: slot.height for node, slot in slots.items()}
    return places


def has_feedback(graph: nx.DiGraph) -> bool:
    """Whether a network with factors has an output that regulates another gene, or a cycle of several genes."""
    role = dict(graph.nodes(data="role"))
    if "factor" not in role.values():
        return False
    if any(role[u] == "output" and u != v for u, v in graph.edges):
        return True
    return nx.number_strongly_connected_components(graph) < len(graph)


def gene_columns(graph: nx.DiGraph, feedback: bool) -> dict[Hashable, int]:
    """Give each gene a column."""
    return _by_shortest_path(graph) if feedback else _by_longest_path(graph)


def _by_shortest_path(graph: nx.DiGraph) -> dict[Hashable, int]:
    """Count the steps from the factors, as depth does under feedback. Outputs that regulate no other come last."""
    role = dict(graph.nodes(data="role"))
    real = nx.subgraph_view(graph, filter_edge=lambda u, v: graph.edges[u, v].get("status") != "missed")
    steps = nx.bfs_layers(real, [node for node in graph if role[node] == "factor"])
    layer = dict.fromkeys(graph, 1) | {node: step for step, nodes in enumerate(steps) for node in nodes}
    ends = [node for node in graph if role[node] == "output" and graph.succ[node].keys() <= {node}]
    layer |= dict.fromkeys(ends, len(graph))
    level_of = {level: index for index, level in enumerate(sorted(set(layer.values())))}
    return {node: level_of[layer[node]] for node in graph}


def _by_longest_path(graph: nx.DiGraph) -> dict[Hashable, int]:
    """Edges run rightwards, except a few that close cycles."""
    role = dict(graph.nodes(data="role"))
    search = nx.DiGraph()
    search.add_nodes_from(sorted(graph, key=lambda node: graph.in_degree(node) - graph.out_degree(node)))
    search.add_edges_from(graph.edges)
    order = list(nx.dfs_postorder_nodes(search))[::-1]
    rank = {node: index for index, node in enumerate(order)}
    neighbours = {node: [*graph.pred[node], *graph.succ[node]] for node in graph}
    before = {node: [other for other in neighbours[node] if rank[other] < rank[node]] for node in graph}
    after = {node: [other for other in neighbours[node] if rank[other] > rank[node]] for node in graph}

    has_factors = "factor" in role.values()
    layer: dict[Hashable, int] = {}
    for node in order:
        least = int(has_factors and role[node] in ("intermediate", "output"))
        layer[node] = max((layer[other] + 1 for other in before[node]), default=least)
    last = max(level + (role[node] == "intermediate") for node, level in layer.items())
    for node in reversed(order):
        if role[node] == "output" and not after[node]:
            layer[node] = last
        elif role[node] != "factor" and len(after[node]) > len(before[node]):
            layer[node] = min(layer[other] for other in after[node]) - 1

    level_of = {level: index for index, level in enumerate(sorted(set(layer.values())))}
    layer = {node: level_of[layer[node]] for node in graph}
    regulators = [node for node in graph if layer[node] == 0]
    if len(level_of) == 2 and len(regulators) == len(graph) - 1 > LONGEST_FAN:
        layer |= dict.fromkeys(regulators[(len(regulators) + 1) // 2 :], 2)
    return layer


def _ordered(column_of: dict[_Slot, int]) -> list[list[_Slot]]:
    """Order the columns for few crossings: the best of sweeps from two depth-first orders."""
    best: list[list[_Slot]] = []
    fewest = float("inf")
    sweeps = 8 if len(column_of) < 600 else 2
    for direction in (-1, 1):
        columns: list[list[_Slot]] = [[] for _ in range(max(column_of.values()) + 1)]
        stack = sorted(column_of, key=lambda slot: direction * column_of[slot])[::-1]
        seen = set()
        while stack:
            slot = stack.pop()
            if slot not in seen:
                seen.add(slot)
                slot.rank = len(columns[column_of[slot]])
                columns[column_of[slot]].append(slot)
                stack += (slot.left + slot.right if direction > 0 else slot.right + slot.left)[::-1]
        for sweep in range(sweeps + 1):
            crossings = _crossings(columns)
            if crossings < fewest:
                fewest, best = crossings, [list(column) for column in columns]
            if fewest == 0:
                return best
            if sweep < sweeps:
                _sweep(columns, rightwards=sweep % 2 == 0)
    return best


def _sweep(columns: list[list[_Slot]], rightwards: bool) -> None:
    """Sort each column by its neighbours' mean rank, then swap adjacent slots while that helps."""
    for column in columns[1:] if rightwards else columns[-2::-1]:
        pulls = {slot: slot.left if rightwards else slot.right for slot in column}
        means = {slot: sum(n.rank for n in pull) / len(pull) for slot, pull in pulls.items() if pull}
        moved = iter(sorted(means, key=means.__getitem__))
        column[:] = [next(moved) if slot in means else slot for slot in column]
        for rank, slot in enumerate(column):
            slot.rank = rank
    for column in columns * 2:
        for start in range(1, len(column)):
            for index in range(start, 0, -1):
                upper, lower = column[index - 1], column[index]
                if _gain_of_swap(upper, lower) <= 0:
                    break
                column[index - 1], column[index] = lower, upper
                lower.rank, upper.rank = index - 1, index


def _gain_of_swap(upper: _Slot, lower: _Slot) -> int:
    sides = ((upper.left, lower.left), (upper.right, lower.right))
    return sum((a.rank > b.rank) - (a.rank < b.rank) for ups, lows in sides for a in ups for b in lows)


def _crossings(columns: list[list[_Slot]]) -> int:
    count = 0
    for column in columns:
        reached: list[int] = []
        for slot in column:
            for rank in sorted(other.rank for other in slot.right):
                count += len(reached) - bisect_right(reached, rank)
                insort(reached, rank)
    return count


def _set_heights(columns: list[list[_Slot]]) -> None:
    """Move each slot towards its neighbours, keeping the order and the room that each needs."""
    gap = max(2.5, min(12.0, 150 / max(map(len, columns))))
    offsets = []
    for column in columns:
        rooms = [slot.height + (gap if slot.width else gap / 4) for slot in column]
        offsets.append(list(accumulate(((a + b) / 2 for a, b in pairwise(rooms)), initial=0.0)))
        for slot, offset in zip(column, offsets[-1], strict=True):
            slot.y = offset - offsets[-1][-1] / 2
    # Without this bound, long lanes shear the drawing into a tall diagonal band.
    half = max(column[-1].y + column[-1].height / 2 for column in columns) * 1.05
    passes = list(zip(columns, offsets, strict=True))
    for column, steps in (passes + passes[::-1]) * 4:
        wishes = []
        for slot, step in zip(column, steps, strict=True):
            others = slot.left + slot.right or [slot]
            wishes.append(sum(other.y for other in others) / len(others) - step)
        lowest, highest = column[0].height / 2 - half, half - column[-1].height / 2 - steps[-1]
        for slot, step, shift in zip(column, steps, _nearest_rising(wishes), strict=True):
            slot.y = round(min(max(shift, lowest), highest) + step, 2)


def _nearest_rising(values: list[float]) -> list[float]:
    """Pool adjacent violators. SciPy has this too, but takes longer to import than a drawing takes."""
    pools: list[tuple[float, int]] = []
    for total in values:
        count = 1
        while pools and pools[-1][0] / pools[-1][1] > total / count:
            earlier = pools.pop()
            total, count = total + earlier[0], count + earlier[1]
        pools.append((total, count))
    return [total / count for total, count in pools for _ in range(count)]


def _set_widths(columns: list[list[_Slot]], reaches: dict[int, float]) -> None:
    """Leave more room between columns where edges climb steeply, or where a column's own edges reach far."""
    least = max(52.0, 130 / max(1, len(columns) - 1))
    for index, (left, right) in enumerate(pairwise(columns)):
        climb = max((abs(slot.y - other.y) for slot in left for other in slot.right), default=0.0)
        boxes = sum(max(slot.width for slot in column) for column in (left, right)) / 2
        boxes += max(0.0, reaches.get(index, 0.0) - least / 2)
        x = round(left[0].x + boxes + max(least, min(0.45 * climb, max(2 * least, 300 / len(columns)))), 2)
        for slot in right:
            slot.x = x
