"""What is known of each sample besides its levels: its group, and its time."""

import os
from pathlib import Path

import numpy as np

from transnet.errors import TransnetError, did_you_mean
from transnet.formats.names import name_finder, place_finder
from transnet.formats.table.genes import Axis
from transnet.formats.table.grid import Grid
from transnet.formats.table.layout import is_comment
from transnet.formats.table.numbers import find_style
from transnet.formats.table.sources import WORKBOOKS, separator_of, workbook_rows
from transnet.formats.text import clean_name, read_text, split_rows
from transnet.wording import listed

_NO_GROUP = {"", "na", "n/a", "#n/a", "nan"}  # "none" is a treatment


def _annotation(grid: Grid, genes: Axis, key: str, name: str, kept: list[int]) -> list[str]:
    """Return the cells of the `kept` samples in the row or column that the scenario's `key` names."""
    places = genes.find(name)
    above = grid.above if genes.kind == "rows" else {}
    if len(places) == 1:
        return [grid.cell(places[0], at) if genes.kind == "rows" else grid.cell(at, places[0]) for at in kept]
    if found := name_finder(list(above))(name.lstrip("!")):
        return [above[found[0]][at] for at in kept]
    choices = [other for other, label in zip(genes.names, genes.labels, strict=True) if label and other]
    choices += reversed(above)
    what = f"file, and no single {genes.kind[:-1]}" if key == "groups" else f"single {genes.kind[:-1]}"
    raise TransnetError(
        f"{key} is {name!r}, which names no {what} of {grid.source}.{did_you_mean(name, choices)}"
        + (f" Its {genes.kind} of labels are {listed(choices, 10)}." if choices else "")
    )


def read_times(grid: Grid, genes: Axis, time: str, kept: list[int], samples: list[str]) -> np.ndarray:
    """Return a number for each of the `kept` samples, whose names are `samples`."""
    cells = _annotation(grid, genes, "time", time, kept)
    times = np.array(list(map(find_style(cells, "", grid.source).value, cells)))
    if without := [f"{samples[at]} ({cells[at]!r})" for at in np.flatnonzero(~np.isfinite(times))]:
        raise TransnetError(f"{grid.source}: {time!r} is not a number for the samples {listed(without)}.")
    return times


def read_groups(
    grid: Grid, genes: Axis, groups: str | Path, kept: list[int], samples: list[str], notes: list[str]
) -> tuple[str, ...]:
    """Return a label for each of the `kept` samples, whose names are `samples`."""
    if isinstance(groups, Path) or (not genes.find(groups) and os.path.isfile(groups)):
        source, labels = str(groups), _from_file(Path(groups), samples, notes)
    else:
        source, labels = grid.source, _annotation(grid, genes, "groups", groups, kept)
    if without := [name for name, label in zip(samples, labels, strict=True) if label.casefold() in _NO_GROUP]:
        raise TransnetError(f"{source} gives no group for the samples {listed(without)}. Give each sample one.")
    # Two spellings of one group would put its samples on both sides of a fold.
    spelling: dict[str, str] = {}
    return tuple(spelling.setdefault(label.casefold(), label) for label in labels)


def _from_file(path: Path, samples: list[str], notes: list[str]) -> list[str]:
    if path.suffix.lower() in WORKBOOKS:
        numbered = workbook_rows(path, None)[1]
    else:
        lines = read_text(path).split("\n")
        numbered = list(split_rows(lines, separator_of(lines), path))
    rows = [[clean_name(cell) for cell in cells] for _, cells in numbered]
    rows = [row for row in rows if sum(map(bool, row)) > 1 and not is_comment(row[0])]
    if not rows:
        raise TransnetError(f"{path} needs two columns: each sample's name, then its group.")
    width = max(map(len, rows))
    if len(rows[0]) == width - 1:
        rows[0].insert(0, "")  # R's short header
    columns = list(zip(*(row + [""] * (width - len(row)) for row in rows), strict=True))
    folded = {sample.casefold() for sample in samples}
    names = max(columns, key=lambda column: len(folded.intersection(map(str.casefold, column))))
    after = columns.index(names) + 1
    others = [column for column in columns[after:] + columns[: after - 1] if any(column)]
    headed = [column for column in others if column[0].casefold() in ("group", "groups")]
    labels, find = (headed or others)[0], place_finder(names)
    if len(others) > 1 and not headed:
        notes.append(f"Groups come from the column {labels[0]!r} of {path.name}. Head another 'group' to use that.")
    found = [{labels[at] for at in find(sample)} or {""} for sample in samples]
    for sample, given in zip(samples, found, strict=True):
        if len(given) > 1:
            raise TransnetError(f"{path} puts {sample!r} in several groups: {listed(sorted(given))}. Keep one.")
    return [min(given) for given in found]
