"""Draw a network in biologists' conventions."""

import math
import textwrap
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import networkx as nx
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.transforms import Bbox

from transnet.errors import TransnetError
from transnet.model.network import without_silent
from transnet.view import style
from transnet.view.network.key import (
    KEY_ROWS,
    TrueRegulators,
    add_key,
    edge_looks,
    gene_look,
    key_columns,
    key_height,
    key_width,
    mark_regulators,
    widest_weight,
)
from transnet.view.network.layout import layout
from transnet.view.network.matrix import draw_matrix, is_tangled
from transnet.view.network.shapes import (
    BASAL_SIZE,
    BOX_HEIGHT,
    FONT_SIZE,
    LOOP_HEIGHT,
    MOST_BOXES,
    Box,
    Layout,
    Point,
    arrow,
    gene_boxes,
    in_points,
    inscription,
    outline,
    routes,
    text_width,
)

MARGIN = 8.0
MOST_HUB_NAMES = 40
MOST_SILENT = 6  # More genes that reach no output would crowd out those that do.
LARGEST_PAGE = 1400.0  # Points; a larger drawing is scaled down to this.
_LEAST_PANEL, _LEAST_PAGE = 175.0, 415.0


def draw(
    graph: nx.DiGraph,
    *,
    ax: Axes | None = None,
    true_regulators: TrueRegulators | None = None,
    positions: Mapping[Hashable, Point] | None = None,
    title: str | None = None,
    legend: bool = True,
    max_weight: float | None = None,
    enlarge: float = 1.25,
    matrix: bool | None = None,
) -> Figure:
    """Draw a network: arrowheads activate, bars repress, and width is strength.

    Parameters
    ----------
    graph
        Edges run from regulator to gene, and may carry a `weight` or an `effect`. Nodes may carry a `role`,
        a `gate` and a `basal` level. Nodes and edges whose `neutral` is true are drawn faintly, as are
        `silent` ones, and `minor` genes with their edges. More than six silent genes are left out.
    ax
        Axes to draw in, with everything scaled to fit. By default, a new figure of the size needed.
    true_regulators
        The factors that truly regulate each output, to mark true, spurious and missed regulators.
        By default ``graph.graph["true_regulators"]``, if there is one; ``{}`` marks none.
    positions
        A place for each gene: the result of `transnet.view.network.layout.layout`, or (x, y) in any units.
        Networks drawn with the same positions get the same frame.
    title
        Printed above the network as typed.
    legend
        Whether to explain the symbols below the network.
    max_weight
        The absolute weight that gets the widest line. By default the largest of an edge that is not neutral.
        Each threshold gene has a scale of its own.
    enlarge
        The most that a small network is magnified to fill `ax`.
    matrix
        Whether to draw a matrix of weights in place of arrows. By default, where five genes or more regulate one
        another densely, and no `positions` are given.

    Returns
    -------
    matplotlib.figure.Figure
        Save it with ``savefig``, as SVG, PNG or PDF.

    Raises
    ------
    TransnetError
        If a weight is not a finite number, or an argument does not fit the network.

    Examples
    --------
    >>> graph = nx.DiGraph()
    >>> graph.add_weighted_edges_from([("crp", "lacZ", 1.0), ("lacI", "lacZ", -2.0)])
    >>> figure = draw(graph, true_regulators={"lacZ": ["crp", "lacI", "hns"]})
    """
    marked = mark_regulators(graph, true_regulators)
    if max_weight is not None and not 0 < max_weight < math.inf:
        raise TransnetError(f"max_weight must be a positive number, not {max_weight!r}.")
    max_weight = max_weight or widest_weight(marked)
    if matrix or (matrix is None and positions is None and is_tangled(graph)):
        return draw_matrix(graph, ax, title, legend, max_weight)
    hidden = sum(bool(node.get("silent")) and node.get("role") != "factor" for node in graph.nodes.values())
    if hidden := hidden * (hidden > MOST_SILENT and positions is None):
        graph = without_silent(graph)
        marked = mark_regulators(graph, true_regulators)
    places = in_points(layout(graph, true_regulators) if positions is None else positions, marked)
    boxes = gene_boxes(marked, places)
    frame = bounds_of(places, boxes)

    # A large drawing is printed reduced, so its legend and title start larger.
    key_scale = max(1.0, frame.width / 520)
    width = max(frame.width, key_width(marked) * key_scale if legend else 0)
    middle = (frame.x0 + frame.x1) / 2
    key = key_columns(marked, max_weight) if legend else []
    if hidden and key:
        key[0].append((f"{hidden:,} silent, not shown", None))
    # Networks that share positions share a frame, whatever their legends hold.
    rows = KEY_ROWS if legend and positions is not None else 0
    bottom = frame.y0 - key_height(max([rows, *map(len, key)])) * key_scale
    heading = _wrapped(title or "", width / key_scale) if ax is None else title or ""
    if ax is None:
        headroom = (heading.count("\n") * 13 + 24) * key_scale if heading else 0
        height = frame.y1 - bottom + headroom
        inches = min(1.0, LARGEST_PAGE / max(width, height)) / 72
        figure = style.new_figure(width * inches, height * inches, layout="none")
        ax = figure.add_axes((0, 0, 1, 1 - headroom / height))
    scale = _fit(ax, Bbox.from_extents(middle - width / 2, bottom, middle + width / 2, frame.y1), enlarge)

    sizes = _Sizes(ax)
    _draw_edges(sizes, marked, places, boxes, max_weight)
    _draw_genes(sizes, marked, boxes, frame)
    sizes.update_to(scale)
    if heading:
        size = max(7.0, 10.5 * min(1.0, scale * key_scale)) * max(1.0, scale * key_scale)
        ax.set_title(style.printable(heading), fontsize=size, color=style.INK, parse_math=False, y=1, pad=4)
    if key:
        add_key(ax, key, (middle, frame.y0 - 5), scale * key_scale)
    return style.figure_of(ax)


def draw_grid(
    graphs: Sequence[nx.DiGraph | None],
    titles: Sequence[str],
    columns: int = 0,
    heading: str = "",
    note: str = "",
    key_weight: float = 0,
    **options: Any,
) -> tuple[Figure, list[Layout]]:
    """Return networks side by side above one key, with an axes for each in order, and their genes' places.

    None leaves a gap. The key shows the widest line as `key_weight`, if that is given. `options` go to `draw`.
    """
    marked = [mark_regulators(graph or nx.DiGraph()) for graph in graphs]
    places = [layout(graph or nx.DiGraph()) for graph in graphs]
    frames = [bounds_of(each, gene_boxes(graph, each)) for graph, each in zip(marked, places, strict=True)]
    panel = max(_LEAST_PANEL, *(frame.width for frame in frames)) + 2 * MARGIN
    if not columns:  # a square of panels if it fits the page, and else a square page
        square = len(graphs) if len(graphs) <= 3 else math.ceil(math.sqrt(len(graphs)))
        fitting = max(1, LARGEST_PAGE // panel, math.sqrt(sum(frame.height for frame in frames) / panel))
        columns = min(square, round(fitting))
    heights = [max(frame.height for frame in frames[first:][:columns]) for first in range(0, len(frames), columns)]
    fit = min(1.0, LARGEST_PAGE / max(columns * panel, sum(heights)))
    width = max(columns * panel * fit, _LEAST_PAGE)
    scale = max(1.0, width / 750)  # a wide page is printed reduced
    titles = [_wrapped(title, width / columns / scale * 1.15) for title in titles]
    heading, note = _wrapped(heading, width / scale * 0.9), _wrapped(note, width / scale * 1.25)
    key = key_columns(nx.disjoint_union_all(marked), key_weight)

    def room(text: str) -> float:
        return (13 * len(text.splitlines()) + MARGIN) * scale * bool(text)

    head, foot = max(map(room, titles)), key_height(max(map(len, key), default=0)) * scale + room(note) + MARGIN
    tops = room(heading) + np.cumsum([0, *(head + fit * each for each in heights)])
    height = tops[-1] + foot
    figure = style.new_figure(width / 72, height / 72, layout="none")
    words: dict[str, Any] = {"color": style.INK, "parse_math": False}
    for number, (graph, title) in enumerate(zip(graphs, titles, strict=True)):
        row, column = divmod(number, columns)
        ax = figure.add_axes((column / columns, 1 - tops[row + 1] / height, 1 / columns, fit * heights[row] / height))
        ax.set_axis_off()
        ax.set_title(style.printable(title), fontsize=9 * scale, y=1, pad=2, **words)
        if graph is not None:
            usual: dict[str, Any] = {"positions": places[number], "legend": False, "enlarge": 1.0}
            draw(graph, ax=ax, **usual | options)
    figure.text(0.5, 1 - 5 / height, style.printable(heading), size=11.5 * scale, ha="center", va="top", **words)
    figure.text(0.5, 5 / height, style.printable(note), size=8 * scale, ha="center", va="bottom", **words)
    if key:
        figure.add_axes((0, 0, 1, foot / height)).set_axis_off()
        add_key(figure.axes[-1], key, (0.5, 1 - MARGIN / foot), scale)
    return style.fit_fonts(figure), places


def bounds_of(places: Layout, boxes: dict[Hashable, Box]) -> Bbox:
    """Bound everything that a network with these places could show, whichever edges it has."""
    if len(places) > MOST_BOXES:
        return Bbox([np.min(list(places.values()), axis=0), np.max(list(places.values()), axis=0)]).padded(22)
    points = [point for lane in (places.lanes or {}).values() for point in lane]
    for node, box in boxes.items():
        x, y = places[node]
        half = places.heights.get(node, BOX_HEIGHT + 2 * LOOP_HEIGHT) / 2
        points += [(x - box.width / 2, y - half), (x + box.width / 2, y + max(half, box.height / 2))]
    points = points or [(0, 0)]
    return Bbox([np.min(points, axis=0), np.max(points, axis=0)]).padded(MARGIN)


def _wrapped(title: str, width: float) -> str:
    lines = []
    for line in title.splitlines():
        overflow = text_width(line) * 10.5 / FONT_SIZE / (width - MARGIN)
        lines.append(textwrap.fill(line, max(8, int(0.95 * len(line) / overflow))) if overflow > 1 else line)
    return "\n".join(lines)


def _fit(ax: Axes, page: Bbox, enlarge: float) -> float:
    """Hang `page` from the top of the axes, magnified by `enlarge` at most, and return its scale."""
    room = ax.get_position(original=True).transformed(ax.figure.transSubfigure)
    across, down = (np.array(room.size) / page.size * 72 / ax.figure.dpi).tolist()
    scale = min(across, down, enlarge)
    view = page.expanded(across / scale, down / scale)
    ax.set(xlim=(view.x0, view.x1), ylim=(page.y1 - view.height, page.y1), aspect="equal", anchor="N")
    ax.set_axis_off()
    return scale


class _Sizes(Artist):
    """Keeps text and lines in proportion to the boxes when a layout engine or a user resizes the axes."""

    zorder = -1

    def __init__(self, ax: Axes) -> None:
        super().__init__()
        self.ax = ax
        self.texts: list[tuple[Text, float]] = []
        self.lines: list[tuple[PathCollection, np.ndarray]] = []
        self.set_in_layout(False)
        ax.add_artist(self)

    def add_paths(self, paths: Any, widths: Any, **look: Any) -> None:
        collection = PathCollection(paths, transform=self.ax.transData, **look)
        self.ax.add_collection(collection, autolim=False)
        self.lines.append((collection, np.asarray(widths)))

    def add_text(self, at: complex, text: object, size: float, **look: Any) -> None:
        label = style.printable(text)
        look.update(ha="center", va="center_baseline", parse_math=False, usetex=False, zorder=4)
        self.texts.append((self.ax.text(at.real, at.imag, label, **look), size))

    def update_to(self, scale: float) -> None:
        for text, size in self.texts:
            text.set_fontsize(max(1.0, size * scale))
        for collection, widths in self.lines:
            collection.set_linewidth(widths * scale)

    def draw(self, renderer: Any) -> None:
        self.update_to(self.ax.bbox.width / abs(self.ax.viewLim.width) / renderer.points_to_pixels(1))


def _draw_edges(
    sizes: _Sizes, graph: nx.DiGraph, places: Layout, boxes: dict[Hashable, Box], max_weight: float
) -> None:
    curves = routes(graph, places, boxes)
    if not curves:
        return
    size = 1.0 if len(places) <= MOST_BOXES else 0.6
    opacity = float(np.clip(1.3 * (400 / len(curves)) ** 0.6, 0.15, 1))
    looks = edge_looks(graph, curves, max_weight)
    shafts, heads = zip(*(arrow(curves[e], look.effect, look.width, size) for e, look in looks.items()), strict=True)
    colours = [look.colour for look in looks.values()]
    widths = [look.width * size for look in looks.values()]
    dashes = [look.dashes for look in looks.values()]
    sizes.add_paths(
        shafts, widths, facecolors="none", edgecolors=colours, linestyles=dashes, alpha=opacity, gid="edges"
    )
    sizes.add_paths(heads, [0], facecolors=colours, alpha=opacity**0.5, zorder=2, gid="heads")


def _draw_genes(sizes: _Sizes, graph: nx.DiGraph, boxes: dict[Hashable, Box], frame: Bbox) -> None:
    if not graph:
        sizes.add_text(0j, "no genes", FONT_SIZE, color=style.GREY)
        return
    dots = len(boxes) > MOST_BOXES
    looks = {node: gene_look(graph, node) for node in graph}
    sizes.add_paths(
        [outline(boxes[node], look.role) for node, look in looks.items()],
        [0.5 if dots else 0.9],
        facecolors=[look.fill for look in looks.values()],
        edgecolors=[look.border for look in looks.values()],
        linestyles=[look.dashes for look in looks.values()],
        zorder=3,
        gid="genes",
    )
    if dots:
        _name_hubs(sizes, graph, boxes, frame)
        return
    gates = {}
    for node, look in looks.items():
        written = inscription(graph.nodes[node], boxes[node].centre)
        sizes.add_text(written.name_at, node, FONT_SIZE, color=look.text)
        if written.basal:
            sizes.add_text(written.basal_at, written.basal, BASAL_SIZE, color=look.text)
        if written.gate:
            gates[node] = written.gate
    if gates:
        inks = [looks[node].text for node in gates]
        sizes.add_paths(list(gates.values()), [0.9], facecolors="none", edgecolors=inks, zorder=4, gid="gates")


def _name_hubs(sizes: _Sizes, graph: nx.DiGraph, boxes: dict[Hashable, Box], frame: Bbox) -> None:
    """Name the best connected genes, each beside its dot where it covers no other name or hub."""
    hubs = sorted(graph, key=lambda node: (-graph.degree(node), str(node)))[:MOST_HUB_NAMES]
    size = FONT_SIZE * max(1.0, frame.width / 750)
    backing = {"boxstyle": "round,pad=0.1", "facecolor": style.PAPER, "linewidth": 0, "alpha": 0.85}

    def bounds(centre: complex, width: float, height: float) -> Bbox:
        return Bbox.from_bounds(centre.real - width / 2, centre.imag - height / 2, width, height)

    taken = [bounds(boxes[hub].centre, boxes[hub].width, boxes[hub].height) for hub in hubs]
    for hub in hubs:
        box, width, height = boxes[hub], text_width(str(hub)) * size / FONT_SIZE + 3, size + 3
        up, right = 0.5j * (box.height + height + 1), 0.5 * (box.width + width + 1)
        for centre in (box.centre + up, box.centre - up, box.centre + right, box.centre - right):
            label = bounds(centre, width, height)
            if frame.x0 < label.x0 and label.x1 < frame.x1 and not label.count_overlaps(taken):
                taken.append(label)
                sizes.add_text(centre, hub, size, color=style.INK, bbox=backing)
                break
