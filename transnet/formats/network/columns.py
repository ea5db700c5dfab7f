"""Where a table of edges has its header, and what each of its columns holds."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from transnet.errors import TransnetError
from transnet.formats.network.effects import effect_named, has_signs
from transnet.formats.table.numbers import is_number

ADVICE = "Give each edge a row, under a header such as regulator,target,weight."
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


def heading_meaning(heading: str) -> str | None:
    """Return what a column with this heading holds, if the heading is a known one."""
    word = re.sub(r"^\d+\W|\(.*\)|\[.*\]|[\W_]", "", heading.casefold())
    return next((meaning for meaning, pattern in _HEADINGS.items() if re.fullmatch(pattern, word)), None)


def _names_both_ends(cells: list[str]) -> bool:
    """Tell whether these cells head a column of regulators and one of targets."""
    return len(set(map(heading_meaning, cells)) & {*_ENDS, "gene"}) > 1


def _has_heading_words(text: str) -> bool:
    words = re.findall(r"[A-Z]?[a-z]+\d*|[A-Z]+\d*", text)
    return any(len(word) > 2 and word not in ("output", "beta") and heading_meaning(word) for word in words)


def is_commented_header(comment: str, below: str, separator: str) -> bool:
    """Tell a header that starts with # from a remark."""
    words = comment.split(separator)
    is_known = all(map(heading_meaning, words[:2])) and _names_both_ends(words)
    return is_known or (
        separator != " " and len(words) == below.count(separator) + 1 > 1 and _has_heading_words(comment)
    )


def _is_value(cell: str) -> bool:
    return is_number(cell) or bool(effect_named(cell) and not heading_meaning(cell))


def split_header(rows: list[Row], where: str, named: Named) -> tuple[list[str], list[Row]]:
    """Return the header, if there is one, and the rows of edges: without titles or repeats of the header."""
    headings = {name.casefold() for name in named.values() if isinstance(name, str)}
    for index, row in enumerate(rows[:_MOST_TITLE_ROWS]):
        is_named = bool(headings.intersection(map(str.casefold, row.cells)))
        if is_named or (_names_both_ends(row.cells) and not any(map(_is_value, row.cells))):
            below = [other for other in rows[index + 1 :] if other.cells != row.cells]
            # Genes can be called TF, output or gene1, but they tend to recur.
            names = {cell for other in below for cell in other.cells}
            recurs = [cell in names for cell in row.cells if heading_meaning(cell)]
            if is_named or len(recurs) > 2 or not (any if row.cells[0][-1:].isdigit() else all)(recurs):
                is_from_r = below and all(len(o.cells) == len(row.cells) + 1 for o in below) and below[0].cell(0) == "1"
                return [""] * bool(is_from_r) + row.cells, below  # R gives its row numbers no heading
    if not rows:
        raise TransnetError(f"{where} is empty. {ADVICE}")
    top, *below = rows[:_MOST_TITLE_ROWS]
    is_square = len(top.cells) > 2 and any(row.cells[0] in top.cells[1:] for row in below)
    if is_square and not all(map(is_number, top.cells)) and all(is_number(c) for row in below for c in row.cells[1:]):
        raise TransnetError(f"{where} looks like a matrix, which could be read either way round. {ADVICE}")
    if _is_unlike(top, rows[1:]):
        raise TransnetError(f"{where}, line {top.line}: the headings {top} do not say which column is which. {_NAMING}")
    return [], rows


def _is_unlike(top: Row, below: list[Row]) -> bool:
    """Tell a header from an edge: its names do not recur, and it has a heading's words or lacks what all edges have."""
    if any(map(_is_value, top.cells)) or any(cell in top.cells[:2] for row in below for cell in row.cells[:2]):
        return False
    columns = [(cell, [row.cell(at) for row in below[:50]]) for at, cell in enumerate(top.cells)]
    if (
        _has_heading_words(" ".join(top.cells))
        or below
        and any(cell and all(map(_is_value, cells)) for cell, cells in columns)
    ):
        return True
    traits = (str.isupper, re.compile(r"\d").search)
    return len(below) > 2 and any(all(all(map(has, c)) and not has(h) for h, c in columns[:2]) for has in traits)


def find_columns(header: list[str], rows: list[Row], where: str, named: Named, swap: bool) -> dict[str, list[int]]:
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
        if (found := heading_meaning(header[at])) and [at] not in given.values():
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
    effects = {cell for at in columns.get("effect", ()) for cell in cells[at]} - {"1", "+1", "-1", "0"}
    if "weight" not in columns and any(map(is_number, effects)):
        columns["weight"] = columns.pop("effect")
    return columns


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
        elif has_signs(values) and not is_told:
            if at == third:
                columns["weight"] = [at]
            elif not is_named:
                raise TransnetError(f"{where}: column {at + 1} {heading} has signs, but is it the weight? {_NAMING}")
