"""A parsed table: its header and cells, before anything is known about genes."""

import math
from array import array
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from transnet.errors import TransnetError
from transnet.formats.table.numbers import GAPS, NumberStyle, is_number
from transnet.formats.text import clean_name
from transnet.machine import free_memory

MAX_CELLS = 500_000_000
_MEMORY_PER_CELL = 24  # the grid, and the genes selected from it
_NAME_COLUMNS = 2  # kept letter for letter, since a gene may be called 007 or nan

Row = tuple[int, list[str]]  # a line number and that line's cells


@dataclass
class Grid:
    """The cells under a header. A cell is a number in `values`, a word in `words`, or both."""

    source: str
    header: list[str]
    row_numbers: list[int]
    values: np.ndarray
    word_at: np.ndarray  # each cell's index in `words`; 0 for a plain number
    words: list[str]
    notes: list[str] = field(default_factory=list)
    above: dict[str, list[str]] = field(default_factory=dict)  # labelled rows above the header
    # What the format itself declares:
    genes_in_rows: bool = False
    annotation_columns: int = 0
    annotation_rows: int = 0

    def cell(self, row: int, column: int) -> str:
        """Return a cell as text."""
        word, value = self.word_at[row, column], self.values[row, column]
        return clean_name(self.words[word]) if word or math.isnan(value) else spell(float(value))

    def place(self, row: int, column: int) -> str:
        """Say where a cell is, counting as a spreadsheet does."""
        label = self.words[self.word_at[row, 0]].strip()
        row_name, heading = (f" ({name})" if name else "" for name in (label, self.header[column]))
        return f"{self.source}, row {self.row_numbers[row]}{row_name}, column {column + 1}{heading}"

    def text_cells(self) -> tuple[np.ndarray, np.ndarray]:
        """Mark the cells that hold neither a number nor a gap, and those of them unlike any number."""
        is_text = np.array([word.strip().casefold() not in GAPS for word in self.words])
        like_number = np.array([is_number(word.strip("<>≤≥~=*% ")) for word in self.words])
        text = is_text[self.word_at] & np.isnan(self.values)
        return text, text & ~like_number[self.word_at]


class Vocabulary:
    """The distinct cells that are not plain numbers, each read once."""

    def __init__(self, style: NumberStyle) -> None:
        self.style = style
        self.entries = {"": (0, math.nan)}

    def look_up(self, cell: str) -> tuple[int, float]:
        """Return a cell's index among the words, and its value."""
        if cell not in self.entries:
            self.entries[cell] = len(self.entries), self.style.value(cell)
        return self.entries[cell]


def spell(cell: object) -> str:
    """Write a cell of a workbook or a DataFrame as a text file would hold it."""
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def check_size(source: str, rows: int, columns: int) -> None:
    """Refuse a table past the limit, or past the machine's memory."""
    cells = rows * columns
    if cells > MAX_CELLS:
        reason = f"the limit is {MAX_CELLS:,} cells"
    elif cells * _MEMORY_PER_CELL > free_memory():
        reason = f"they need {cells * _MEMORY_PER_CELL / 2**30:.3g} GiB, more than this machine's free memory"
    else:
        return
    raise TransnetError(f"{source} has {rows:,} rows and {columns:,} columns: {reason}. Keep fewer genes.")


def fill_grid(source: str, header: list[str], rows: Iterable[Row], most_rows: int, style: NumberStyle) -> Grid:
    """Read rows that are as long as the header, one at a time, so that only their numbers are kept."""
    check_size(source, most_rows, len(header))
    values = np.empty((most_rows, len(header)))
    word_at = np.zeros(values.shape, np.int32)
    vocabulary = Vocabulary(style)
    row_numbers: list[int] = []
    for row, (number, cells) in enumerate(rows):
        row_numbers.append(number)
        unread = iter(style.for_float(cells[_NAME_COLUMNS:]))
        numbers = array("d")
        while (column := len(numbers)) < len(cells):
            word_at[row, column], value = vocabulary.look_up(cells[column])
            numbers.append(value)
            if len(numbers) >= _NAME_COLUMNS:
                try:  # noqa: SIM105  (runs once for every gap)
                    numbers.extend(map(float, unread))  # in C, up to the next cell that is no plain number
                except ValueError:
                    pass
        values[row] = numbers
    count = len(row_numbers)
    return Grid(source, header, row_numbers, values[:count], word_at[:count], list(vocabulary.entries))
