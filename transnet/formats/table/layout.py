"""Finding the header and the body of a table among titles, comments, blank rows and footnotes."""

import itertools
import re
import statistics
from collections.abc import Iterable, Iterator

from transnet.errors import TransnetError
from transnet.formats.table.grid import Grid, Row, fill_grid
from transnet.formats.table.numbers import GAPS, NumberStyle, find_style, is_number
from transnet.formats.text import clean_name

_HEAD_ROWS, _HEAD_CELLS = 30, 50_000  # the layout is told from at least this much of the table
_COMMENT = re.compile(r"\s*#(?!\d)")  # "#1" is a sample
NAMES_HEADING = re.compile(
    r"(.*[ _./])?(gene|sample|probe|id|name|symbol|orf|locus|time|condition|feature)s?"
    r"(id|name)?([ _./(]\D*)?",
    re.IGNORECASE,
)


def is_comment(line: str) -> bool:
    """Tell whether a line, or its first cell, is a comment."""
    return bool(_COMMENT.match(line))


def lay_out(source: str, rows: Iterable[Row], most_rows: int, separator: str, header_first: bool = False) -> Grid:
    """Turn rows of text into a grid. `header_first` is for formats that say where their header is."""
    filled = (row for row in rows if any(map(str.strip, row[1])))
    head = list(itertools.islice(filled, _HEAD_ROWS))
    if not head:
        raise TransnetError(f"{source} is empty. A table needs a header and rows of numbers.")
    head += itertools.islice(filled, _HEAD_CELLS // len(head[-1][1]))
    at = 0 if header_first else _find_header(head)
    number, written = head[at]
    body = [cells for _, cells in head[at + 1 :] if not is_comment(cells[0]) and extent(cells) > 1]
    header = _full_header(f"{source}, row {number}", written, body)
    stride = max(1, len(body) * len(header) // 5000) | 1
    sample = (cell for row, cells in enumerate(body) for cell in cells[1 + row % stride :: stride])
    style = find_style(sample, separator, source)
    if not header_first:
        _check_is_header(f"{source}, row {number}", header, style)

    skipped: list[int] = []
    under_header = _body(source, itertools.chain(head[at + 1 :], filled), written, len(header), skipped)
    grid = fill_grid(source, header, under_header, most_rows, style)
    grid.above = labelled_rows(head[:at], len(header))
    if skipped:
        grid.notes.append(f"Left out {len(skipped)} rows that start with #, the first at row {skipped[0]}.")
    return grid


def labelled_rows(rows: Iterable[Row], width: int) -> dict[str, list[str]]:
    """Return the rows that have a cell for every column, by their first cell unless that repeats."""
    full = [[clean_name(cell).lstrip("!") for cell in cells[:width]] for _, cells in rows if len(cells) >= width]
    labels = [cells[0] for cells in full]
    return {cells[0]: cells for cells in full if labels.count(cells[0]) == 1}


def extent(cells: list[str]) -> int:
    """Count the cells up to the last that holds something."""
    return next((at + 1 for at in reversed(range(len(cells))) if cells[at].strip()), 0)


def _holds_levels(cells: list[str]) -> bool:
    """Tell a row of measurements from a row of names, some of which may be numbers."""
    last = [cell for cell in cells[1 : extent(cells)][-40:] if cell.strip().casefold() not in GAPS]
    numbers = [cell for cell in last if is_number(cell)]
    return 2 * len(numbers) > len(last) or not all(cell.strip().isdigit() for cell in numbers)


def _find_header(head: list[Row]) -> int:
    """Pick the row with the most distinct names above the first row of numbers."""
    rows = [at for at, (_, cells) in enumerate(head) if not is_comment(cells[0])] or [0]
    width = statistics.median_high(extent(head[at][1]) for at in rows[len(rows) // 2 :][:40])
    wide = (at for at in rows if 2 * extent(head[at][1]) > width)
    candidates = []
    for at in wide:
        if _holds_levels(head[at][1]):
            break
        candidates.append(at)
    else:
        at = len(head)
    candidates = [above for above in candidates if extent(head[above][1]) >= width - 1] or candidates
    if not candidates:
        commented = 0 < at < len(head) and is_comment(head[at - 1][1][0]) and extent(head[at - 1][1]) >= width
        return at - 1 if commented else min(at, rows[-1])

    def merit(at: int) -> tuple[int, bool]:
        number, cells = head[at]
        touches_next = at + 1 < len(head) and head[at + 1][0] == number + 1
        return len({cell.strip() for cell in cells[1:width]} - {""}), touches_next

    return max(candidates, key=merit)


def _full_header(place: str, written: list[str], body: list[list[str]]) -> list[str]:
    """Return a name for every column, restoring the corner that R leaves out."""
    header = [clean_name(cell) for cell in written]
    header[0] = header[0].lstrip("# ") or header[0]
    if not body:
        return header
    lengths = [len(cells) for cells in body]
    if statistics.median_low(lengths) > len(header) and max(map(extent, body)) == len(header) + 1:
        first, second = body[-1][:2]
        if not header[0] or (NAMES_HEADING.fullmatch(header[0]) and is_number(second) and not is_number(first)):
            raise TransnetError(f"{place}: the header is one name shorter than the rows. Name every column.")
        return ["", *header]
    return header


def _check_is_header(place: str, header: list[str], style: NumberStyle) -> None:
    """Refuse a first row of measurements. Numbers can head columns too, as times or as identifiers."""
    names = [name for name in header[1:] if name]
    if not names or not all(is_number(name) or name.casefold() in GAPS for name in names):
        return
    numbers = [style.value(name) for name in names]
    in_order = len(numbers) > 3 and numbers == sorted(numbers) and numbers[0] < numbers[-1]
    if header[0] and not NAMES_HEADING.fullmatch(header[0]) and not in_order:
        raise TransnetError(
            f"{place} holds numbers, so the table seems to have no header. Add a row of names above it or, "
            "if this is the header, write 'gene' or 'sample' in its first cell."
        )


def _body(source: str, rows: Iterable[Row], header: list[str], width: int, skipped: list[int]) -> Iterator[Row]:
    """Yield the rows of the table proper, each of `width` cells, and list commented ones in `skipped`."""
    named = width - (len(header) - extent(header))
    for number, cells in rows:
        if cells == header:
            continue
        if is_comment(cells[0]):
            if extent(cells) >= named and _holds_levels(cells):
                skipped.append(number)
            continue
        if len(cells) < named and not any(map(is_number, cells[1:])):
            continue  # a footnote or a section's title
        if len(cells) < named or extent(cells) > width:
            raise TransnetError(
                f"{source}, row {number} ({cells[0].strip()[:40]}) has {len(cells)} cells, but the header "
                f"has {width}. Give every row a cell for each column, with NA for a gap, and put quotes "
                "around a cell that holds the separator."
            )
        yield number, cells if len(cells) == width else (cells + [""] * width)[:width]
