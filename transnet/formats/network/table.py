"""Tables with a row for each edge: where the header is, what each column holds, and the network."""

import csv
import io
import math
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import networkx as nx

from transnet.errors import TransnetError
from transnet.formats.network.edges import CODES, add_edges, edge_effect, effect_named, has_signs
from transnet.formats.table.grid import GAPS, NumberStyle, extent, find_style, is_number
from transnet.formats.text import as_text_cell, find_separator, from_text_cell, split_rows
from transnet.wording import listed

_OF_A_GENE = ("gate", "basal", "start_level")
_NUMBERS = ("weight", "basal", "start_level", "response", "development_steps")
_TRUE, _FALSE = ("true", "1", "yes"), ("false", "0", "no")
_ADVICE = "Give each edge a row, under a header such as regulator,target,weight."
_NAMING = "Head them regulator, target and weight or effect, or name them with --columns (in Python, columns=)."
_MOST_TITLE_ROWS = 50

_NAME = "(gene|node|operon)?(name|symbol|id)?s?"
# Matched against headings in lower case, without a number in front, punctuation, spaces or a remark in brackets.
_HEADINGS = {
    "regulator": f"(regulator|regulatory|tf|(transcription)?factor|source|from|(gene|node)[1a]){_NAME}",
    "target": f"(target|regulated|tg|to|(gene|node)[2b]){_NAME}",
    "gene": f"gene{_NAME}|output|operon",
    "weight": "(edge|signed)?weights?|w|strength|coef(ficient)?|beta|effectsize",
    "effect": "effect|sign|mor",
    "interaction": "(interaction|regulation|relation(ship)?|mode(ofregulation)?)(type)?|type|function",
    "activates": "is(stimulation|activation)",
    "represses": "is(inhibition|repression)",
    "directed": "(is)?directed",
    "present": "edge|present|exists",
    "regulator_role": "regulatorrole",
    "target_role": "targetrole",
    "gate": "targetgate",
    "basal": "targetbasal",
    "response": "responsetime",
    "start_level": "targetstartlevel",
    "development_steps": "developmentsteps",
}
_ENDS = ("regulator", "target")
Named = Mapping[str, str | int]  # what the user says a column holds, and its heading or its number from 1


class Row(NamedTuple):
    """A line of the file, without the empty cells at its end."""

    line: int
    cells: list[str]

    def cell(self, *columns: int) -> str:
        """Return the first of these cells that is not empty."""
        return next((self.cells[at] for at in columns if at < len(self.cells) and self.cells[at]), "")

    def __str__(self) -> str:
        return repr(" | ".join(self.cells)[:200])


def table_text(graph: nx.DiGraph, separator: str) -> str:
    """Return a table of the edges, then of the genes that no edge would describe."""
    roles = nx.get_node_attributes(graph, "role")
    unregulated = (gene for gene in graph if not graph.pred[gene])
    lone = (gene for gene in unregulated if not graph.succ[gene] or graph.nodes[gene].keys() & _OF_A_GENE)
    edges: list[Any] = [*graph.edges(data=True), *(("", gene, {}) for gene in lone)]
    # The role columns also tell the reader that a row may hold a lone gene.
    width = 6 if roles or len(edges) > graph.number_of_edges() else 4
    kept = [key for key in _OF_A_GENE if nx.get_node_attributes(graph, key)]
    titles = {"response": "response_time", "development_steps": "development_steps"}
    shared = {title: graph.graph[key] for key, title in titles.items() if key in graph.graph}
    headings = ["regulator", "target", "weight", "interaction", "regulator_role", "target_role"][:width]
    rows = [[*headings, *(f"target_{key}" for key in kept), *shared]]
    for u, v, data in edges:
        cells = [u, v, data.get("weight", ""), data.get("interaction", ""), roles.get(u, ""), roles.get(v, "")]
        rows.append([*cells[:width], *(graph.nodes[v].get(key, "") for key in kept), *shared.values()])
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
    header, rows = _split_header(rows, where, named)
    columns = _find_columns(header, rows, where, named, target_first)
    styles = {key: find_style((row.cell(*columns.get(key, ())) for row in rows), separator, where) for key in _NUMBERS}
    top = Row(0, header or rows[0].cells)

    graph, edges = nx.DiGraph(), []
    for row in rows:
        place = f"{where}, line {row.line}"
        # Without a header, only columns that are never read may be ragged.
        if len(row.cells) > len(header) if header else min(len(row.cells), 4) != min(len(top.cells), 4):
            raise TransnetError(
                f"{place}: {row} has {len(row.cells)} cells, but {top} has {len(top.cells)}. "
                f"Quote any cell that holds the separator, and start remarks with #. {_ADVICE}"
            )
        cell = {meaning: from_text_cell(row.cell(*found)) for meaning, found in columns.items()}
        numbers = {key: _weight(cell.get(key, ""), style, place) for key, style in styles.items()}
        weight = numbers.pop("weight")
        ends = [end for end in ("regulator", "target") if cell[end]]
        if len(ends) < 2 and not (ends == ["target"] and "target_role" in cell and weight is None):
            raise TransnetError(f"{place}: {row} lacks a regulator or a target. {_ADVICE}")
        if not header and any(re.fullmatch(r"-?\d+[.,]\d+", cell[end]) for end in ends):
            raise TransnetError(f"{place}: {row} holds measurements where a name belongs. {_ADVICE}")
        if len(row.cells) == 2 and re.search(r"^!|&|\|", row.cells[1]):
            raise TransnetError(f"{place}: {row} is a Boolean rule. To read a file of rules, name it .bnet.")
        if cell.get("directed", "").casefold() in _FALSE or "undirected" in map(str.casefold, row.cells[2:]):
            raise TransnetError(f"{place}: {row} is undirected, so it does not say which gene regulates which.")
        for end in ends:
            graph.add_node(cell[end], **({"role": role} if (role := cell.get(f"{end}_role")) else {}))
        for key, value in {"gate": cell.get("gate") or None, **numbers}.items():
            holder = graph.nodes[cell["target"]] if key in _OF_A_GENE else graph.graph
            if value is not None and holder.setdefault(key, value) != value:
                raise TransnetError(f"{place}: {row} has the {key} {value}, but an earlier row has {holder[key]}.")
        if cell.get("present", "1") not in ("0", "1"):
            raise TransnetError(f"{place}: {cell['present']!r} should be 1 for an edge, or 0 for none.")
        if len(ends) == 2 and cell.get("present") != "0":
            flags = ",".join(key for key in ("activates", "represses") if cell.get(key, "").casefold() in _TRUE)
            code = CODES.get(f"{NumberStyle().value(cell.get('code', '').replace(',', '.')):g}")
            effect = code or _effect(cell.get("effect", flags), place)
            interaction = None if code and columns["code"] == columns.get("interaction") else cell.get("interaction")
            attributes = {"weight": weight, "effect": effect, "interaction": interaction}
            edges.append((cell["regulator"], cell["target"], attributes, place))
    # GENIE3 and BEELINE call their importances weights.
    return add_edges(graph, edges, are_scores=bool({"regulatoryGene", "EdgeWeight"}.intersection(header)))


def _rows(text: str, where: str) -> tuple[list[Row], str]:
    lines = ["" if line.lstrip().startswith("#") else line for line in text.split("\n")]
    separator = find_separator(line for line in lines if line.strip())
    for index, line in enumerate(text.split("\n")):
        if lines[index].strip():
            break
        if _is_commented_header(line.lstrip("# \t"), "".join(lines[index + 1 : index + 2]), separator):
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


def _heading_meaning(heading: str) -> str | None:
    """Return what a column with this heading holds, if the heading is a known one."""
    word = re.sub(r"^\d+\W|\(.*\)|\[.*\]|[\W_]", "", heading.casefold())
    return next((meaning for meaning, pattern in _HEADINGS.items() if re.fullmatch(pattern, word)), None)


def _names_both_ends(cells: list[str]) -> bool:
    """Tell whether these cells head a column of regulators and one of targets."""
    return len(set(map(_heading_meaning, cells)) & {*_ENDS, "gene"}) > 1


def _has_heading_words(text: str) -> bool:
    words = re.findall(r"[A-Z]?[a-z]+\d*|[A-Z]+\d*", text)
    return any(len(word) > 2 and word not in ("output", "beta") and _heading_meaning(word) for word in words)


def _is_commented_header(comment: str, below: str, separator: str) -> bool:
    """Tell a header that starts with # from a remark."""
    words = comment.split(separator)
    is_known = all(map(_heading_meaning, words[:2])) and _names_both_ends(words)
    return is_known or (
        separator != " " and len(words) == below.count(separator) + 1 > 1 and _has_heading_words(comment)
    )


def _is_value(cell: str) -> bool:
    return is_number(cell) or bool(effect_named(cell) and not _heading_meaning(cell))


def _split_header(rows: list[Row], where: str, named: Named) -> tuple[list[str], list[Row]]:
    """Return the header, if there is one, and the rows of edges: without titles or repeats of the header."""
    headings = {name.casefold() for name in named.values() if isinstance(name, str)}
    for index, row in enumerate(rows[:_MOST_TITLE_ROWS]):
        is_named = bool(headings.intersection(map(str.casefold, row.cells)))
        if is_named or (_names_both_ends(row.cells) and not any(map(_is_value, row.cells))):
            below = [other for other in rows[index + 1 :] if other.cells != row.cells]
            # Genes can be called TF, output or gene1, but they tend to recur.
            names = {cell for other in below for cell in other.cells}
            recurs = [cell in names for cell in row.cells if _heading_meaning(cell)]
            if is_named or len(recurs) > 2 or not (any if row.cells[0][-1:].isdigit() else all)(recurs):
                is_from_r = below and all(len(o.cells) == len(row.cells) + 1 for o in below) and below[0].cell(0) == "1"
                return [""] * bool(is_from_r) + row.cells, below  # R gives its row numbers no heading
    if not rows:
        raise TransnetError(f"{where} is empty. {_ADVICE}")
    top, *below = rows[:_MOST_TITLE_ROWS]
    is_square = len(top.cells) > 2 and any(row.cells[0] in top.cells[1:] for row in below)
    if is_square and not all(map(is_number, top.cells)) and all(is_number(c) for row in below for c in row.cells[1:]):
        raise TransnetError(f"{where} looks like a matrix, which could be read either way round. {_ADVICE}")
    if _is_unlike(top, rows[1:]):
        raise TransnetError(f"{where}, line {top.line}: the headings {top} do not say which column is which. {_NAMING}")
    return [], rows


def _is_unlike(top: Row, below: list[Row]) -> bool:
    """Tell a header from an edge: its names do not recur, and it has a heading's words or lacks what all edges have."""
    if any(map(_is_value, top.cells)) or any(cell in top.cells[:2] for row in below for cell in row.cells[:2]):
        return False
    columns = [(cell, [row.cell(at) for row in below[:50]]) for at, cell in enumerate(top.cells)]
    heads_values = below and any(cell and all(map(_is_value, cells)) for cell, cells in columns)
    if heads_values or _has_heading_words(" ".join(top.cells)):
        return True
    traits = (str.isupper, re.compile(r"\d").search)
    return len(below) > 2 and any(all(all(map(has, c)) and not has(h) for h, c in columns[:2]) for has in traits)


def _find_columns(header: list[str], rows: list[Row], where: str, named: Named, swap: bool) -> dict[str, list[int]]:
    """Return the columns of each thing that the table tells, the best first. `swap` is the target-first option."""
    cells = [[row.cell(at) for row in rows] for at in range(len(header or rows[0].cells))]
    top, given = Row(0, header or rows[0].cells), {}
    for meaning, name in named.items():
        places = [at for at, heading in enumerate(header) if heading.casefold() == str(name).casefold()]
        given[meaning] = places or [at for at in range(len(cells)) if at + 1 == name]
        if meaning not in _HEADINGS or len(given[meaning]) != 1:
            raise TransnetError(f"{where}: cannot take {name!r} as the {meaning}. Its columns are {top}. {_NAMING}")
    columns: dict[str, list[int]] = {}
    for at in sorted(range(len(header)), key=lambda at: (-_merit(header[at]), not any(map(effect_named, cells[at])))):
        if (found := _heading_meaning(header[at])) and [at] not in given.values():
            columns.setdefault(found, []).append(at)
    columns |= given
    if "gene" in columns and columns.keys() & _ENDS:
        columns.setdefault("regulator" if "target" in columns else "target", columns.pop("gene"))
    if not header and not named:
        if len(cells) == 3 and all(effect_named(cell) or cell in ("pp", "pd") for cell in cells[1]):
            columns["interaction"] = [1]  # SIF under another name
        if len(cells) < 3 or columns or any(map(_is_value, cells[2])) or not any(cells[2]):
            columns |= zip(_ENDS[::-1] if swap else _ENDS, ([0], [2 if columns else 1]), strict=True)
    if not columns.keys() >= set(_ENDS):
        raise TransnetError(f"{where}: cannot tell the regulators and targets among the columns {top}. {_NAMING}")
    for meaning in columns.keys() & {*_ENDS, "weight"}:
        if len(tied := [header[at] for at in columns[meaning][:2] if header]) > 1 and len(set(map(_merit, tied))) == 1:
            raise TransnetError(f"{where}: {tied[0]!r} and {tied[1]!r} could each be the {meaning}. {_NAMING}")
    if swap and columns["regulator"][0] < columns["target"][0]:
        raise TransnetError(f"{where}: the header {top} puts the regulator first. Leave out the target-first option.")
    _add_unheaded(columns, Row(0, header), cells, where, bool(named))
    _sort_out_numbers(columns, top, cells, where, named)
    return columns


def _sort_out_numbers(
    columns: dict[str, list[int]], top: Row, cells: list[list[str]], where: str, named: Named
) -> None:
    """In a column of signs, whole numbers are codes. Only fractions, which no code is, are weights."""
    has_signed_weights = any(has_signs(cells[at]) for at in columns.get("weight", ()))
    for meaning in ("effect", "interaction"):
        is_told = has_signed_weights or "effect" in columns or (named and meaning not in named)
        if meaning not in columns or (meaning == "interaction" and is_told):
            continue
        at = columns[meaning][0]
        numbers = {NumberStyle().value(cell.replace(",", ".")) for cell in cells[at] if is_number(cell)}
        if not all(number.is_integer() for number in numbers):
            if meaning == "effect" and "weight" not in columns:
                columns["weight"] = columns.pop("effect")
        elif numbers <= {1, 2} or numbers <= {-1, 0, 1} and (meaning == "effect" or -1 in numbers):
            columns |= {"code": [at]} if numbers else {}
        else:
            codes = listed(f"{number:g}" for number in sorted(numbers))
            raise TransnetError(
                f"{where}: column {at + 1} ({top.cell(at)}) holds the codes {codes}, and does not say what they mean. "
                "Write + for activation, - for repression, +- for both and ? for unknown. If they are weights, head "
                "the column weight; if they are neither, head it note."
            )


def _merit(heading: str) -> int:
    """Of several columns for one end, prefer a gene's name to a protein's, and either to an identifier."""
    word = heading.casefold()
    return -1 if word.endswith("id") else 2 * bool(re.search("name|symbol", word)) + ("gene" in word)


def _add_unheaded(
    columns: dict[str, list[int]], header: Row, cells: list[list[str]], where: str, is_named: bool
) -> None:
    """Find signs in columns that no known heading names. Numbers without a sign are scores, and are not read."""
    third = max(columns[end][0] for end in _ENDS) + 1
    free = [at for at in range(len(cells)) if not any(at in used for used in columns.values())]
    for at in free:
        values, heading = set(cells[at]), header.cell(at)
        is_worded = 2 * sum(bool(effect_named(cell)) for cell in cells[at]) >= len(cells[at]) > 0
        is_told = columns.keys() & {"weight", "effect", "activates"}
        if is_worded and "strand" not in heading.casefold() and (at == third or values != {"-"}):
            known = columns.setdefault("interaction", [])
            known.insert(len(known) if any(effect_named(c) for other in known for c in cells[other]) else 0, at)
        elif at == third and values <= {"0", "1"} and not is_told and "present" not in columns:
            if heading and "0" in values and not is_named:
                raise TransnetError(f"{where}: {heading!r} holds only 0 and 1. Head it 'present' if 0 means no edge.")
            columns |= {} if heading else {"present": [at]}
        elif at == third and values == {"1", "2"} and not (is_told or is_named or "interaction" in columns):
            raise TransnetError(
                f"{where}: column {at + 1} holds only 1 and 2. If they mean activation and repression, head it effect; "
                f"if not, name the other columns. {_NAMING}"
            )
        elif has_signs(values) and not is_told:
            if at == third:
                columns["weight"] = [at]
            elif not is_named:
                raise TransnetError(f"{where}: column {at + 1} {heading} has signs, but is it the weight? {_NAMING}")
