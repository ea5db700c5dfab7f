"""DataFrames, and their saved form: CSV under a comment that says which columns are the index and which are text."""

import csv
import re
from pathlib import Path

import numpy as np
import pandas as pd

from transnet.errors import TransnetError
from transnet.formats.table.grid import Grid, Vocabulary, check_size, spell
from transnet.formats.table.numbers import NumberStyle
from transnet.formats.text import as_text_cell, clean_name, from_text_cell

_COMMENT = re.compile(r"# A DataFrame saved by transnet\. Index columns: (\d+)\. Text columns: ([\d ]+)\.")


def _headings(frame: pd.DataFrame) -> list[str]:
    return ["" if name is None else spell(name) for name in [*frame.index.names, *frame.columns]]


def _split(frame: pd.DataFrame) -> tuple[pd.DataFrame, dict[int, list[str]]]:
    """Return the columns of numbers, and the index and other columns as text, by their places in a saved table."""
    levels, is_number = frame.index.nlevels, np.array([dtype.kind in "fiu" for dtype in frame.dtypes], bool)
    others = {level: frame.index.get_level_values(level) for level in range(levels)}
    others |= {levels + at: frame.iloc[:, at] for at in np.flatnonzero(~is_number).tolist()}
    texts = {at: ["" if gap else spell(c) for c, gap in zip(cs, cs.isna(), strict=True)] for at, cs in others.items()}
    numbers = frame.iloc[:, is_number].to_numpy(float, na_value=np.nan)
    return pd.DataFrame(numbers, columns=levels + np.flatnonzero(is_number), copy=False), texts


def parse_frame(frame: pd.DataFrame, source: str = "The DataFrame") -> Grid:
    """Take a DataFrame as the table that it would save: its index, then its columns."""
    if frame.columns.nlevels > 1:
        raise TransnetError(f"{source} has several levels of column names. Keep one.")
    header = [clean_name(name) for name in _headings(frame)]
    check_size(source, len(frame), len(header))
    numbers, texts = _split(frame)
    values = np.empty((len(frame), len(header)))
    values[:, numbers.columns] = numbers
    word_at, vocabulary = np.zeros(values.shape, np.int32), Vocabulary(NumberStyle())
    for column, cells in texts.items():
        for row, cell in enumerate(cells):
            word_at[row, column], values[row, column] = vocabulary.look_up(cell)
    row_numbers, words = list(range(1, len(frame) + 1)), list(vocabulary.entries)
    return Grid(source, header, row_numbers, values, word_at, words, annotation_columns=frame.index.nlevels)


def write_frame(frame: pd.DataFrame, path: Path) -> None:
    """Save `frame` as a file that `read_table` reads as it reads the frame, whatever its names look like."""
    (numbers, texts), levels = _split(frame), frame.index.nlevels
    with open(path, "w", encoding="utf-8", newline="") as file:
        listed = " ".join(str(at + 1) for at in texts)
        file.write(f"# A DataFrame saved by transnet. Index columns: {levels}. Text columns: {listed}.\n")
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(as_text_cell(re.sub(r"\s", " ", name)) for name in _headings(frame))
        for row, cells in enumerate(map(np.ndarray.tolist, numbers.to_numpy())):
            for at, column in texts.items():
                cells.insert(at, as_text_cell(re.sub(r"\s", " ", column[row])))
            writer.writerow(cells)


def saved_frame(path: Path, lines: list[str]) -> pd.DataFrame | None:
    """The DataFrame that `write_frame` saved as these lines; None if they are any other table."""
    if not (match := _COMMENT.fullmatch(lines[0])):
        return None
    levels, texts = int(match[1]), {int(at) - 1 for at in match[2].split()}
    try:
        rows = csv.reader(filter(None, lines[1:]))
        header = [from_text_cell(name) for name in next(rows)]
        check_size(str(path), len(lines), len(header))
        numbered = sorted(set(range(len(header))) - texts)
        words, numbers = [], np.empty((len(lines), len(numbered)))
        for row, cells in enumerate(rows):
            words.append({at: from_text_cell(cells.pop(at)) for at in sorted(texts, reverse=True)})
            numbers[row] = list(map(float, cells))
        parts = pd.DataFrame(words), pd.DataFrame(numbers[: len(words)], columns=numbered, copy=False)
        frame = pd.concat(parts, axis=1).sort_index(axis=1).set_index(list(range(levels)))
        frame.index.names, frame.columns = header[:levels], header[levels:]
    except (ValueError, LookupError, StopIteration, csv.Error) as error:
        raise TransnetError(f"{path} has changed since it was saved ({error}). Remove its first line.") from None
    return frame
