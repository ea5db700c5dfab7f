"""The shapes of `transnet.draw` as SVG, for pages that show many networks without matplotlib's cost.

`network_svg` is a picture by itself. The report's assets network.css and network.js fit it to a page, and show each
`data-tip` under the pointer or on a tap.
"""

from collections.abc import Collection, Hashable, Mapping
from typing import Any

import networkx as nx
from markupsafe import Markup, escape
from matplotlib.path import Path
from matplotlib.transforms import Bbox

from transnet.formats.gates import GATE_FORMS
from transnet.view.mutations import signed
from transnet.view.network.drawing import bounds_of
from transnet.view.network.key import (
    KEY,
    EdgeLook,
    GeneLook,
    edge_looks,
    gene_look,
    key_names,
    mark_regulators,
    widest_weight,
)
from transnet.view.network.layout import layout
from transnet.view.network.matrix import BORDER, SQUARES, Matrix, Square
from transnet.view.network.shapes import (
    BASAL_SIZE,
    FONT_SIZE,
    MOST_BOXES,
    Box,
    Edge,
    Point,
    arrow,
    gene_boxes,
    in_points,
    inscription,
    outline,
    routes,
    sketch,
    text_width,
)
from transnet.view.style import GREY, INK, printable

_COMMANDS = {Path.MOVETO: "M", Path.LINETO: "L", Path.CURVE3: "Q", Path.CURVE4: "C"}


def _path_data(path: Path) -> str:
    parts, previous = [], None
    codes: Any = path.codes
    vertices: Any = path.vertices
    for (x, y), code in zip(vertices.tolist(), codes.tolist(), strict=True):
        parts.append("Z" if code == 79 else f"{' ' if code == previous else _COMMANDS[code]}{x:.1f} {-y:.1f}")
        previous = code
    return "".join(parts).replace(".0", "")


def _stroke(colour: str, width: float, dashes: Any) -> str:
    pattern = "" if dashes == "solid" else f' stroke-dasharray="{dashes[1][0] * width:.1f} {dashes[1][1] * width:.1f}"'
    return f'stroke="{colour}" stroke-width="{width:.2g}"{pattern}'


def _text(content: object, at: complex, colour: str, size: float = FONT_SIZE, *, is_upright: bool = False) -> str:
    font = "" if size == FONT_SIZE else f' font-size="{size}"'
    turn = f' transform="rotate(-90 {at.real:.1f} {-at.imag:.1f})"' if is_upright else ""
    place = f'x="{at.real:.1f}" y="{0.345 * size - at.imag:.1f}"'
    return f'<text {place} fill="{colour}"{font}{turn}>{escape(printable(content))}</text>'


def _line(path: Path, colour: str) -> str:
    return f'<path d="{_path_data(path)}" {_stroke(colour, 0.9, "solid")}/>'


def _box(box: Box, look: GeneLook) -> str:
    return (
        f'<path d="{_path_data(outline(box, look.role))}" fill="{look.fill}" {_stroke(look.border, 0.9, look.dashes)}/>'
    )


def gene_svg(name: Hashable, attributes: Mapping[str, Any], box: Box, look: GeneLook, is_dot: bool) -> str:
    """Return a gene's box with its name, gate and basal level. A dot shows its name under the pointer."""
    if is_dot:
        return f'<g data-tip="{escape(printable(name))}">{_box(box, look)}</g>'
    written = inscription(attributes, box.centre)
    parts = [_box(box, look), _text(name, written.name_at, look.text)]
    if written.gate:
        parts.append(_line(written.gate, look.text))
    if written.basal:
        parts.append(_text(written.basal, written.basal_at, look.text, BASAL_SIZE))
    return "".join(parts)


def edge_svg(curve: list[complex], look: EdgeLook) -> str:
    """Return an edge's line and head."""
    shaft, head = map(_path_data, arrow(curve, look.effect, look.width))
    return f'<path d="{shaft}" {_stroke(look.colour, look.width, look.dashes)}/><path d="{head}" fill="{look.colour}"/>'


def _sample(sample: GeneLook | EdgeLook | str) -> str:
    if isinstance(sample, GeneLook):
        return _box(Box(12 + 0j, 22, 10), sample)
    if isinstance(sample, EdgeLook):
        return edge_svg([1, 8, 15, 23], sample)
    return _line(sketch(sample, 12), INK) if sample in GATE_FORMS else _text(sample, 12, INK)


def key_html(names: Collection[str]) -> Markup:
    """Return a legend of these names of KEY, such as the `key_names` of a marked graph."""
    item = Markup('<li><svg viewBox="0 -6 24 12" fill="none" aria-hidden="true">{}</svg>{}</li>')
    items = Markup().join(item.format(Markup(_sample(sample)), name) for name, sample in KEY.items() if name in names)
    return Markup('<ul class="key">{}</ul>').format(items)


def view_box(frame: Bbox) -> list[float]:
    """Return the left, top, width and height of a drawing."""
    return [round(float(side), 1) for side in (frame.x0, -frame.y1, frame.width, frame.height)]


_CELL, _WIDEST_MATRIX = 30.0, 560.0


def _square(square: Square, centre: complex, cell: float, is_written: bool) -> str:
    path = _path_data(outline(Box(centre, square.side * cell, square.side * cell), "output"))
    shape = f'<path d="{path}" fill="{square.fill}" {_stroke(BORDER, 0.4, "solid")}/>'
    return shape + _text(square.text, centre, square.ink, 7) if is_written else shape


def matrix_svg(graph: nx.DiGraph) -> tuple[Bbox, str, dict[Edge, str]]:
    """Return the bounds of a network's `Matrix`, its names with its key and basal levels, and each edge's square."""
    matrix = Matrix(graph)
    cell = min(_CELL, _WIDEST_MATRIX / matrix.across)
    width, height = cell * matrix.across, cell * matrix.down

    def centre(column: float, row: float) -> complex:  # from the middle of the top, which stays as genes come and go
        return complex((column + 0.5) * cell - width / 2, -(row + 0.5) * cell)

    squares = {
        edge: _square(matrix.square(weight, is_neutral), centre(column, row), cell, matrix.is_written)
        for edge, (column, row, weight, is_neutral) in matrix.cells.items()
    }
    parts = [squares.pop((None, gene), "") for gene in graph]
    is_upright, left, top = matrix.has_long_names or cell < _CELL, -width / 2, 0.0
    for row, name in enumerate(matrix.row_names):
        at = centre(-0.5, row) - 3 - text_width(name) / 2
        parts.append(_text(name, at, INK))
        left = min(left, at.real - text_width(name) / 2)
    for column, name in enumerate(matrix.column_names):
        room = text_width(name) if is_upright else FONT_SIZE
        parts.append(_text(name, centre(column, -0.5) + 1j * (3 + room / 2), INK, is_upright=is_upright))
        top = max(top, 3 + room)
    parts.append(_text("Regulator", 1j * (top + 10), GREY))
    parts.append(_text("Regulated gene", complex(left - 10, -height / 2), GREY, is_upright=True))

    key = -1j * (height + 24)
    for step in range(-2, 3):
        parts.append(_square(matrix.square(matrix.max_weight * step / 2), key + step * _CELL, _CELL, is_written=True))
    parts += [_text("represses", key - 3.5 * _CELL, GREY), _text("activates", key + 3.5 * _CELL, GREY)]
    parts.append(_text(SQUARES, key - 23j, GREY, 8))
    half = max(width, text_width(SQUARES) * 8 / FONT_SIZE) / 2
    return Bbox.from_extents(min(left - 14, -half), key.imag - 27, half, top + 14).padded(4), "".join(parts), squares


def network_svg(graph: nx.DiGraph, *, positions: Mapping[Any, Point] | None = None, legend: bool = False) -> Markup:
    """Return a network as an `svg` element, followed by its legend in HTML if asked. The rest is as for `draw`.

    Each gene is a group with `data-gene`, and each edge one with `data-regulator`, `data-target` and `data-tip`.

    Examples
    --------
    >>> graph = nx.DiGraph([("crp", "lacZ", {"weight": 0.8})])
    >>> 'data-tip="crp → lacZ: +0.8"' in network_svg(graph)
    True
    """
    marked = mark_regulators(graph)
    places = in_points(layout(graph) if positions is None else positions, marked)
    boxes, max_weight = gene_boxes(marked, places), widest_weight(marked)
    curves = routes(marked, places, boxes)
    parts = []
    for (u, v), look in edge_looks(marked, curves, max_weight).items():
        weight = marked.edges[u, v].get("weight")
        tip = f"{u} → {v}" if weight is None else f"{u} → {v}: {signed(weight)}"
        group = Markup('<g class="edge" data-regulator="{}" data-target="{}" data-tip="{}"{}>{}</g>')
        missed = "" if graph.has_edge(u, v) else " data-missed"
        parts.append(group.format(*map(printable, (u, v, tip)), missed, Markup(edge_svg(curves[u, v], look))))
    for gene, attributes in marked.nodes.items():
        shape = gene_svg(gene, attributes, boxes[gene], gene_look(marked, gene), len(places) > MOST_BOXES)
        parts.append(Markup('<g data-gene="{}">{}</g>').format(printable(gene), Markup(shape)))
    left, top, width, height = view_box(bounds_of(places, boxes))
    picture = Markup(
        f'<svg xmlns="http://www.w3.org/2000/svg" class="network" role="img" viewBox="{left} {top} {width} {height}" '
        f'aria-label="A network with {graph.number_of_edges()} edges" style="--width:{width};--height:{height}" '
        f'fill="none" font-family="DejaVu Sans, Verdana, sans-serif" font-size="9" text-anchor="middle">'
        f"{''.join(parts)}</svg>"
    )
    return picture + key_html(key_names(marked)) if legend else picture
