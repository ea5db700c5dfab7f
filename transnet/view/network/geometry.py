"""Sizes, in points, on which the layout and the drawing of a network agree."""

from collections.abc import Hashable, Mapping
from functools import lru_cache
from types import MappingProxyType
from typing import Any

import networkx as nx
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from transnet.view.style import any_glyphs, printable, with_letters

Point = tuple[float, float]
Edge = tuple[Hashable, Hashable]

MOST_BOXES = 150  # Beyond this, genes are dots and only the hubs are named.
FONT_SIZE = 9.0
BOX_HEIGHT = 14.0
PORT_PITCH = 10.0  # Between the heads of edges that reach one box.
LOOP_HEIGHT = 15.0
GATE_WIDTH, GATE_HEIGHT = 46.0, 10.0  # Of the line, below a gene's name, that shows its gate and basal level.
MOST_EDGES = "most_edges"  # The attribute of a node whose edges are not all there at once.


class Layout(dict[Hashable, Point]):
    """The centres of nodes. Nodes in columns also have `heights` kept free, and long edges have `lanes`."""

    lanes: dict[Edge, list[Point]] | None = None
    heights: Mapping[Hashable, float] = MappingProxyType({})


@lru_cache(maxsize=4096)
def text_width(text: str) -> float:
    """Return the width of the longest line of `text` at FONT_SIZE."""
    font = with_letters(FontProperties(size=FONT_SIZE), text)
    lines = printable(text).split("\n")
    with any_glyphs():
        return max(text_to_path.get_text_width_height_descent(line, font, ismath=False)[0] for line in lines)


def shows_gate(attributes: Mapping[str, Any]) -> bool:
    """Whether a gene's box has a second line."""
    return "gate" in attributes or "basal" in attributes


def box_width(node: Hashable) -> float:
    """Return the width of a box that holds the node's name."""
    return max(24.0, float(text_width(str(node))) + 11)


def least_width(graph: nx.DiGraph) -> float:
    """Return the width that every box needs, so that a column stays as wide whichever genes stand in it."""
    return GATE_WIDTH if any(map(shows_gate, graph.nodes.values())) else 0.0


def least_height(attributes: Mapping[str, Any]) -> float:
    """Return the height of what is written in a gene's box."""
    return BOX_HEIGHT + GATE_HEIGHT if shows_gate(attributes) else BOX_HEIGHT


def box_height(graph: nx.DiGraph, node: Hashable, column: Mapping[Hashable, float]) -> float:
    """Return the height of a box with room for the ends of the node's edges. Those within a column use its right."""
    height = least_height(graph.nodes[node])
    for is_left in (True, False):
        heads, tails = (
            sum((column[other] < column[node]) == is_left for other in others if other != node)
            for others in (graph.pred[node], graph.succ[node])
        )
        ports = min(heads + tails, graph.nodes[node].get(MOST_EDGES, heads + tails))
        height = max(height, 2 + (ports * PORT_PITCH if heads else min(ports, 8) * 4))
    return height


def arc_reach(climb: float) -> float:
    """Return how far to the right an edge between two genes of one column swings. Longer ones pass outside."""
    return 16 + 0.25 * abs(climb)
