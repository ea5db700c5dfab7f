"""Tables with a row for each edge, with or without a header."""

import csv
import io
import math
import re
from typing import Any

import networkx as nx

from transnet.errors import TransnetError
from transnet.formats.network.columns import ADVICE, Named, Row, find_columns, is_commented_header, split_header
from transnet.formats.network.edges import add_edges
from transnet.formats.network.effects import edge_effect, effect_named
from transnet.formats.table.layout import extent
from transnet.formats.table.numbers import GAPS, NumberStyle, find_style
from transnet.formats.text import as_text_cell, find_separator, from_text_cell, split_rows

_NUMBERS = ("weight", "basal", "response")
_TRUE, _FALSE = ("true", "1", "yes"), ("false", "0", "no")


def table_text(graph: nx.DiGraph, separator: str) -> str:
    """Return a table of the edges, then of the genes that have none."""
    roles = nx.get_node_attributes(graph, "role")
    edges: list[Any] = [*graph.edges(data=True), *(("", gene, {}) for gene in nx.isolates(graph))]
    # The role columns also tell the reader that a row may hold a lone gene.
    width = 6 if roles or len(edges) > graph.number_of_edges() else 4
    kept = [key for key in ("gate", "basal") if nx.get_node_attributes(graph, key)]
    response = [graph.graph["response"]] if "response" in graph.graph else []
    headings = ["regulator", "target", "weight", "interaction", "regulator_role", "target_role"][:width]
    rows = [[*headings, *(f"target_{key}" for key in kept), *("response_time" for _ in response)]]
    for u, v, data in edges:
        cells = [u, v, data.get("weight", ""), data.get("interaction", ""), roles.get(u, ""), roles.get(v, "")]
        rows.append([*cells[:width], *(graph.nodes[v].get(key, "") for key in kept), *response])
    # Quotes keep a name from passing for a comment or, in another locale, for several cells.
    is_plain = not any(re.search(r"^#|[;,|]", node) for node in graph)
    text = io.StringIO()
    quoting: Any = csv.QUOTE_MINIMAL if is_plain else csv.QUOTE_NONNUMERIC
    csv.writer(text, delimiter=separator, lineterminator="\n", quoting=quoting).writerows(
        [as_text_cell(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
    )
    # Excel takes a file for UTF-8 only if it starts with this mark.
    return text.getvalue() if text.getvalue().isascii() else "\ufeff" + text.getvalue()


def parse_table(text: str, where: str, named: Named, target_first: bool) -> nx.DiGraph:
    """Return the network in a table of edges."""
    rows, separator = _rows(text, where)
    header, rows = split_header(rows, where, named)
    columns = find_columns(header, rows, where, named, target_first)
    styles = {key: find_style((row.cell(*columns.get(key, ())) for row in rows), separator, where) for key in _NUMBERS}
    top = Row(0, header or rows[0].cells)

    graph, edges = nx.DiGraph(), []
    for row in rows:
        place = f"{where}, line {row.line}"
        # Without a header, only columns that are never read may be ragged.
        if len(row.cells) > len(header) if header else min(len(row.cells), 4) != min(len(top.cells), 4):
            raise TransnetError(
                f"{place}: {row} has {len(row.cells)} cells, but {top} has {len(top.cells)}. "
                f"Quote any cell that holds the separator, and start remarks with #. {ADVICE}"
            )
        cell = {meaning: from_text_cell(row.cell(*found)) for meaning, found in columns.items()}
        weight, level, time = (_weight(cell.get(key, ""), styles[key], place) for key in _NUMBERS)
        ends = [end for end in ("regulator", "target") if cell[end]]
        if len(ends) < 2 and not (ends == ["target"] and "target_role" in cell and weight is None):
            raise TransnetError(f"{place}: {row} lacks a regulator or a target. {ADVICE}")
        if not header and any(re.fullmatch(r"-?\d+[.,]\d+", cell[end]) for end in ends):
            raise TransnetError(f"{place}: {row} holds measurements where a name belongs. {ADVICE}")
        if len(row.cells) == 2 and re.search(r"^!|&|\|", row.cells[1]):
            raise TransnetError(f"{place}: {row} is a Boolean rule, as in BoolNet's files. {ADVICE}")
        if cell.get("directed", "").casefold() in _FALSE or "undirected" in map(str.casefold, row.cells[2:]):
            raise TransnetError(f"{place}: {row} is undirected, so it does not say which gene regulates which.")
        for end in ends:
            graph.add_node(cell[end], **({"role": role} if (role := cell.get(f"{end}_role")) else {}))
        for holder, key, value in (
            (graph.nodes[cell["target"]], "gate", cell.get("gate") or None),
            (graph.nodes[cell["target"]], "basal", level),
            (graph.graph, "response", time),
        ):
            if value is not None and holder.setdefault(key, value) != value:
                raise TransnetError(f"{place}: {row} has the {key} {value}, but an earlier row has {holder[key]}.")
        if cell.get("present", "1") not in ("0", "1"):
            raise TransnetError(f"{place}: {cell['present']!r} should be 1 for an edge, or 0 for none.")
        if len(ends) == 2 and cell.get("present") != "0":
            flags = ",".join(key for key in ("activates", "represses") if cell.get(key, "").casefold() in _TRUE)
            effect = _effect(cell.get("effect", flags), place)
            attributes = {"weight": weight, "effect": effect, "interaction": cell.get("interaction")}
            edges.append((cell["regulator"], cell["target"], attributes, place))
    # GENIE3 and BEELINE call their importances weights.
    return add_edges(graph, edges, are_scores=bool({"regulatoryGene", "EdgeWeight"}.intersection(header)))


def _rows(text: str, where: str) -> tuple[list[Row], str]:
    lines = ["" if line.lstrip().startswith("#") else line for line in text.split("\n")]
    separator = find_separator(line for line in lines if line.strip())
    for index, line in enumerate(text.split("\n")):
        if lines[index].strip():
            break
        if is_commented_header(line.lstrip("# \t"), "".join(lines[index + 1 : index + 2]), separator):
            lines[index] = line.lstrip("# \t")
    rows = [Row(n, [c.strip() for c in cells[: extent(cells)]]) for n, cells in split_rows(lines, separator, where)]
    margin = min((next(i for i, cell in enumerate(row.cells) if cell) for row in rows if row.cells), default=0)
    return [Row(row.line, row.cells[margin:]) for row in rows if row.cells], separator


def _weight(cell: str, style: NumberStyle, place: str) -> float | None:
    if math.isfinite(weight := style.value(cell)):
        return weight
    if cell.casefold() not in GAPS or effect_named(cell):  # a bare minus is more likely a repression than a gap
        raise TransnetError(
            f"{place}: the weight {cell!r} is not a finite number written like the others. "
            "Write it as -0.8, or give signs a column called effect."
        )
    return None


def _effect(cell: str, place: str) -> str | None:
    if not math.isnan(sign := NumberStyle().value(cell)):
        return edge_effect({"weight": sign})
    if cell.casefold() not in GAPS and not effect_named(cell):
        raise TransnetError(f"{place}: {cell!r} is not an effect. Write +, -, +- or ?, activates or represses.")
    return effect_named(cell)
