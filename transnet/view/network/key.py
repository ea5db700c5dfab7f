"""Which regulators are true, spurious or missed, how each kind of gene and edge looks, and the legend that says so."""

from collections.abc import Collection, Hashable, Iterable, Mapping
from typing import Any, NamedTuple

import networkx as nx
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.legend_handler import HandlerBase
from matplotlib.lines import Line2D
from matplotlib.patches import PathPatch
from matplotlib.text import Text
from matplotlib.transforms import Affine2D

from transnet.errors import TransnetError, did_you_mean
from transnet.formats.gates import GATE_FORMS
from transnet.formats.network.edges import edge_effect, require_network
from transnet.view import style
from transnet.view.network.shapes import Box, Edge, arrow, least_width, outline, sketch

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


_LOGIC = [gate for gate, form in GATE_FORMS.items() if form.is_logic]
KEY_WIDTH, KEY_ROWS = 320.0, 4  # The most that the legend of an evolved network needs; the width in points.
WIDEST_EDGE = 3.6
DASHES = {"spurious": (0, (2.6, 1.3)), "missed": (0, (1, 1.8))}


class GeneLook(NamedTuple):
    role: str | None
    fill: str
    border: str
    dashes: Any = "solid"
    text: str = style.INK


class EdgeLook(NamedTuple):
    effect: str | None
    colour: str
    width: float = 1.3
    dashes: Any = "solid"
    is_faint: bool = False


GENES = {
    "factor": GeneLook("factor", "#DCEEF9", "#44606F"),
    "intermediate": GeneLook("intermediate", "#E8E8E8", "#555555"),
    "output": GeneLook("output", "#33393F", "#33393F", text=style.PAPER),
    "regulator": GeneLook("factor", "#FBE7A1", "#6B5A1E"),
    "target gene": GeneLook(None, "#F2F2F2", style.GREY),
    "true regulator": GeneLook("factor", "#9ADBC5", "#006B4E"),
    "spurious regulator": GeneLook("factor", "#FDEBC4", "#9A6A00", DASHES["spurious"]),
    "missed regulator": GeneLook("factor", style.PAPER, style.MISSED, DASHES["missed"], "#666666"),
    "neutral gene": GeneLook("factor", "#FAFAFA", "#CCCCCC", text="#767676"),
    "minor gene": GeneLook("intermediate", "#F6F6F6", "#AAAAAA", text="#767676"),
    "silent gene": GeneLook("intermediate", style.PAPER, "#CCCCCC", DASHES["missed"], "#767676"),
}
EDGES = {
    "activates": EdgeLook("+", style.ACTIVATION),
    "represses": EdgeLook("-", style.REPRESSION),
    "does both": EdgeLook("+-", style.PURPLE),
    "sign unknown": EdgeLook("?", style.UNSIGNED),
}
_EDGE_NAMES = {look.effect: name for name, look in EDGES.items()}
BASAL = "basal level"
_GATE_NAMES = {gate: f"{gate.upper() if gate in _LOGIC else gate} gate" for gate in GATE_FORMS}
KEY: dict[str, GeneLook | EdgeLook | str] = {
    **GENES,
    **EDGES,
    "neutral edge": EdgeLook("+", style.faded(style.ACTIVATION)),
    **{name: gate for gate, name in _GATE_NAMES.items()},
    BASAL: "±b",
}
"""All that a legend can name, with its sample: a look, a gate, or a text."""


def gene_kind(graph: nx.DiGraph, node: Any) -> str:
    """Return the node's key in GENES."""
    attributes = graph.nodes[node]
    if (marked := f"{attributes.get('status')} regulator") in GENES:
        return marked
    if attributes.get("silent") and attributes.get("role") != "factor":
        return "silent gene"
    if (attributes.get("neutral") or attributes.get("silent")) and attributes.get("role") != "output":
        return "neutral gene"
    if attributes.get("minor"):
        return "minor gene"
    if attributes.get("role") in ("factor", "intermediate", "output"):
        return attributes["role"]
    return "regulator" if graph.out_degree(node) else "target gene"


def gene_look(graph: nx.DiGraph, node: Any) -> GeneLook:
    """Return a gene's shape and colours. A neutral one keeps the shape of its role."""
    kind = gene_kind(graph, node)
    return GENES[kind]._replace(role=graph.nodes[node].get("role")) if kind == "neutral gene" else GENES[kind]


def key_names(graph: nx.DiGraph) -> set[str]:
    """Return the names in KEY of all that a marked graph shows."""
    names = {gene_kind(graph, node) for node in graph}
    for attributes in graph.nodes.values():
        if "gate" in attributes:
            names.add(_GATE_NAMES.get(attributes["gate"], ""))
        if "basal" in attributes:
            names.add(BASAL)
    for _, _, attributes in graph.edges(data=True):
        if attributes.get("status") != "missed":
            names.add(_EDGE_NAMES[edge_effect(attributes)])
        if attributes.get("neutral") or attributes.get("silent"):
            names.add("neutral edge")
    return names


def _is_faint(edge: Mapping[str, Any]) -> bool:
    return any(edge.get(mark) for mark in ("neutral", "minor", "silent"))


def widest_weight(graph: nx.DiGraph) -> float:
    """Return the weight that gets the widest line: the largest in size of the edges that matter, if any do."""
    weighed = (node for node, gate in graph.nodes(data="gate") if gate not in (*_LOGIC, "threshold"))
    return _strongest(graph, weighed)


def full_weight(graph: nx.DiGraph, gene: Any, max_weight: float) -> float:
    """Return the weight that gets the widest line into a gene.

    A threshold ignores the scale of its weights, which therefore drifts by many powers of ten. Each has its own.
    """
    return _strongest(graph, [gene]) if graph.nodes.get(gene, {}).get("gate") == "threshold" else max_weight


def _strongest(graph: nx.DiGraph, genes: Iterable[Any]) -> float:
    edges = [(u, v, data) for u, v, data in graph.in_edges(genes, data=True) if "weight" in data]
    is_minor = graph.nodes(data="minor")
    live = [(u, v, data) for u, v, data in edges if not (_is_faint(data) or is_minor[u] or is_minor[v])]
    return float(max((abs(data["weight"]) for _, _, data in live or edges), default=0))


def edge_look(attributes: Mapping[str, Any], max_weight: float) -> EdgeLook:
    """Return an edge's head, colour, width and dashes."""
    status = attributes.get("status", "")
    if status == "missed":
        return EdgeLook(None, style.MISSED, 1.0, DASHES[status])
    look = EDGES[_EDGE_NAMES[edge_effect(attributes)]]
    width = 1.1
    if max_weight and "weight" in attributes:
        width = 0.5 + (WIDEST_EDGE - 0.5) * min(1.0, abs(attributes["weight"]) / max_weight)
    if _is_faint(attributes):
        return look._replace(colour=style.faded(look.colour), width=min(width, 1.3), is_faint=True)
    return look._replace(width=width, dashes=DASHES.get(status, "solid"))


def drawing_order(look: EdgeLook) -> tuple[bool, bool, float]:
    """Faint lines lie lowest. Thin ones go over thick ones, and signed over unsigned, or they would be lost."""
    return not look.is_faint, look.effect not in ("?", None), -look.width


def edge_looks(graph: nx.DiGraph, edges: Iterable[Edge], max_weight: float) -> dict[Edge, EdgeLook]:
    """Return the looks of some edges of a marked graph, in their `drawing_order`."""
    looks = {(u, v): edge_look(graph.edges[u, v], full_weight(graph, v, max_weight)) for u, v in edges}
    return dict(sorted(looks.items(), key=lambda pair: drawing_order(pair[1])))


class _Sample(HandlerBase):
    """Draws a legend's sample with the shapes of the network itself."""

    def __init__(self, look: GeneLook | EdgeLook | str) -> None:
        super().__init__()
        self.look = look

    def create_artists(self, *arguments: Any, **_: Any) -> list[Artist]:
        width, height, font_size, to_canvas = arguments[-4:]
        scale, look = font_size / 8, self.look
        width, middle = width / scale, 0.5j * height / scale
        common: dict[str, Any] = {"transform": Affine2D().scale(scale) + to_canvas}
        if isinstance(look, str):
            if look in GATE_FORMS:
                return [PathPatch(sketch(look, width / 2 + middle), fill=False, ec=style.INK, lw=scale, **common)]
            return [Text(width / 2, middle.imag, look, size=font_size, ha="center", va="center", **common)]
        common["linestyle"] = look.dashes
        if isinstance(look, GeneLook):
            path = outline(Box(width / 2 + middle, width, 8.5), look.role)
            return [PathPatch(path, fc=look.fill, ec=look.border, lw=0.8 * scale, **common)]
        shaft, head = arrow([middle + width * step / 3 for step in range(4)], look.effect, look.width)
        return [
            PathPatch(shaft, fill=False, ec=look.colour, lw=look.width * scale, **common),
            PathPatch(head, fc=look.colour, lw=0, transform=common["transform"]),
        ]


def key_columns(graph: nx.DiGraph, max_weight: float) -> list[list[Any]]:
    """Return the (name, sample) of all that `graph` shows: genes, edges, marks and gates, a column each."""
    names = key_names(graph)
    genes, lines, marks, gates = groups = [list[Any]() for _ in range(4)]
    for name, sample in KEY.items():
        if name in names:
            is_mark = name.endswith(" regulator") or name in ("neutral gene", "minor gene", "silent gene")
            group = gates if isinstance(sample, str) else marks if is_mark else genes if name in GENES else lines
            group.append((name, sample))
    if graph and not lines:
        lines.append(("no edges", None))
    gates_weighed = {graph.nodes[v].get("gate") for _, v in nx.get_edge_attributes(graph, "weight")}
    if max_weight and gates_weighed - {"threshold"}:
        lines.append((f"|weight| = {max_weight:.3g}", EdgeLook(None, style.INK, WIDEST_EDGE)))
    if "threshold" in gates_weighed:
        lines.append(("a threshold's largest", EdgeLook(None, style.INK, WIDEST_EDGE)))
    return [group for group in groups if group]


def key_width(graph: nx.DiGraph) -> float:
    """Return the width in points that the legend may need."""
    return KEY_WIDTH + 95 if least_width(graph) else KEY_WIDTH


def key_height(rows: int) -> float:
    """Return the height in points of a legend with so many rows."""
    return 12.0 * rows + 9 * bool(rows)


def add_key(ax: Axes, groups: list[list[Any]], top: tuple[float, float], scale: float) -> None:
    """Hang a legend with these columns from the point `top`."""
    rows = max(map(len, groups))
    entries = [entry for group in groups for entry in group + [("", None)] * (rows - len(group))]
    handles = [Line2D([], [], linestyle="none") for _ in entries]
    ax.legend(
        handles,
        [name for name, _ in entries],
        handler_map={handle: _Sample(look) for handle, (_, look) in zip(handles, entries, strict=True) if look},
        ncols=len(groups),
        loc="upper center",
        bbox_to_anchor=top,
        bbox_transform=ax.transData,
        fontsize=8 * scale,
        labelcolor=style.INK,
        frameon=False,
        handlelength=2.4,
        labelspacing=0.4,
        borderpad=0,
        borderaxespad=0,
    )
