"""A network as a matrix of weights, for those whose genes regulate one another too densely for arrows."""

from collections.abc import Hashable
from typing import NamedTuple

import networkx as nx
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PatchCollection
from matplotlib.colors import LinearSegmentedColormap, Normalize, to_hex
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from transnet.formats.network.edges import edge_sign
from transnet.view import style
from transnet.wording import clipped

BORDER = "#D5D8DC"
SQUARES = "Small square: its knockout alone is neutral. Blank: no edge."
_COLOURS = LinearSegmentedColormap.from_list("weights", [style.REPRESSION, "#F4F4F4", style.ACTIVATION])
_CELL, _LARGEST = 0.42, 11.0  # inches
_MOST_WRITTEN, _MOST_NAMED = 20, 60  # columns
_LEAST_GENES, _TANGLED = 5, 2.5  # of a loop that is unreadable as arrows, and its edges for each gene


def is_tangled(graph: nx.DiGraph) -> bool:
    loops = (genes for genes in nx.strongly_connected_components(graph) if _LEAST_GENES <= len(genes) <= _MOST_NAMED)
    return len(graph) <= _MOST_NAMED and any(graph.subgraph(genes).size() > _TANGLED * len(genes) for genes in loops)


def _in_order(graph: nx.DiGraph, nodes: list[Hashable]) -> list[Hashable]:
    roles = {"factor": 0, "intermediate": 1, "output": 2}
    return sorted(nodes, key=lambda node: (roles.get(graph.nodes[node].get("role"), 1), len(str(node)), str(node)))


class Square(NamedTuple):
    side: float  # as a share of its cell
    fill: str
    text: str
    ink: str


class Matrix:
    """A row for each gene, a column for each regulator, and a last column for any basal levels."""

    def __init__(self, graph: nx.DiGraph, max_weight: float = 0) -> None:
        roles = graph.nodes(data="role")
        genes = _in_order(graph, [node for node, role in roles if graph.pred[node] or role not in (None, "factor")])
        regulators = _in_order(graph, [node for node in graph if node not in genes]) + genes
        row, column = ({node: place for place, node in enumerate(nodes)} for nodes in (genes, regulators))
        # By regulator, which for a basal level is None, and gene: the column, row and weight, and if it is neutral.
        self.cells: dict[tuple[Hashable, Hashable], tuple[int, int, float, bool]] = {
            (u, v): (column[u], row[v], edge.get("weight", edge_sign(edge)), bool(edge.get("neutral")))
            for u, v, edge in graph.edges(data=True)
        }
        basal = {gene: level for gene, level in graph.nodes(data="basal") if level and gene in row}
        self.cells |= {(None, gene): (len(column), row[gene], level, False) for gene, level in basal.items()}
        self.max_weight = max([max_weight, *(abs(weight) for *_, weight, _ in self.cells.values())]) or 1.0
        self.across, self.down = max(len(regulators) + bool(basal), 1), max(len(genes), 1)
        self.is_written = self.across <= _MOST_WRITTEN
        self.has_long_names = any(len(str(name)) > 4 for name in regulators)
        self.column_names, self.row_names = (
            [clipped(name, 18) for name in names] if len(names) <= _MOST_NAMED else []
            for names in ([*regulators, *["basal"] * bool(basal)], genes)
        )

    def square(self, weight: float, is_neutral: bool = False) -> Square:
        largest = self.max_weight
        text = f"{weight:z.{1 if largest < 10 else 0}f}" if 0.5 < largest < 1000 else f"{weight:.1g}"
        fill = to_hex(_COLOURS((weight + largest) / (2 * largest)))
        ink = style.PAPER if abs(weight) > 0.7 * largest else style.INK
        return Square(0.62 if is_neutral else 0.94, fill, text.replace("-", "−"), ink)


def draw_matrix(graph: nx.DiGraph, ax: Axes | None, title: str | None, legend: bool, max_weight: float) -> Figure:
    matrix = Matrix(graph, max_weight)
    across, down = matrix.across, matrix.down
    cell = min(_CELL, _LARGEST / max(across, down))
    if ax is None:
        ax = style.new_figure(max(cell * across + 2.0, 4.2), cell * down + 1.6 + 0.3 * bool(title)).add_subplot()
    squares, fills = [], []
    for x, y, weight, is_neutral in matrix.cells.values():
        side, fill, text, ink = matrix.square(weight, is_neutral)
        squares.append(Rectangle((x - side / 2, y - side / 2), side, side))
        fills.append(fill)
        if matrix.is_written:
            ax.text(x, y, text, ha="center", va="center", fontsize=7, color=ink)
    ax.add_collection(PatchCollection(squares, facecolors=fills, edgecolors=BORDER, linewidths=0.4, gid="edges"))
    ax.set(xlim=(-0.5, across - 0.5), ylim=(down - 0.5, -0.5), aspect="equal", ylabel="Regulated gene")
    for axis, names in ((ax.xaxis, matrix.column_names), (ax.yaxis, matrix.row_names)):
        axis.set_ticks(range(len(names)), list(map(style.plain, names)))
    ax.tick_params(length=0, labelsize=8, labeltop=True, labelbottom=False)
    ax.tick_params(axis="x", labelrotation=90 * (matrix.has_long_names or cell < _CELL))
    ax.xaxis.set_label_position("top")
    ax.set_xlabel("Regulator")
    ax.spines[:].set_color(BORDER)
    if title:
        ax.set_title(style.printable(title), fontsize=10.5, color=style.INK, parse_math=False, wrap=True)
    if legend:
        scale = Normalize(-matrix.max_weight, matrix.max_weight)
        bar = ax.figure.colorbar(ScalarMappable(scale, _COLOURS), cax=ax.inset_axes((1.04, 0.15, 0.35 / across, 0.7)))
        bar.set_label("Weight: represses ↔ activates", fontsize=8)
        bar.ax.tick_params(labelsize=8)
        if any(is_neutral for *_, is_neutral in matrix.cells.values()):
            below = (0.5, 0), (0, -12), "axes fraction", "offset points"
            ax.annotate(SQUARES, *below, ha="center", fontsize=7.5, color=style.GREY)
    return style.figure_of(ax)
