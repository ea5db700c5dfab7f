"""Finding named genes in a table, and with them the way that it lies."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from transnet.errors import TransnetError, did_you_mean
from transnet.formats.names import place_finder
from transnet.formats.table.roles import Roles
from transnet.wording import listed

Orientation = Literal["rows", "columns"]

_DATE = re.compile(r"(\d\d?-(mar|sep|oct|nov|dec)|(mar|sep|oct|nov|dec)-\d\d|\d{4}-\d\d-\d\d.*)", re.IGNORECASE)
_GENE_HEADING = re.compile(r"(gene|probe|orf|locus|symbol|transcript|feature|ensembl|entrez|id_ref)", re.IGNORECASE)
_SAMPLE_HEADING = re.compile(r"(sample|condition|experiment|array|time|patient|subject)", re.IGNORECASE)


@dataclass(frozen=True)
class Axis:
    """The rows or the columns of a table."""

    kind: Orientation
    names: list[str]
    numbers: Sequence[int]  # as a spreadsheet counts them
    labels: np.ndarray  # which hold labels, not measurements
    filled: np.ndarray  # which hold a number, or text where one belongs

    @cached_property
    def find(self) -> Callable[[str], list[int]]:
        return place_finder(self.names)


def orient(roles: Roles, wanted: Sequence[str], genes_in: Orientation | None) -> tuple[Axis, Axis]:
    """Return the axis of genes and the axis of samples."""
    grid = roles.grid
    columns = Axis("columns", grid.header, range(1, len(grid.header) + 1), roles.label_columns, roles.filled_columns)
    namings = [
        Axis("rows", names, grid.row_numbers, roles.label_rows, roles.filled_rows)
        for names in list(roles.names.values()) or [[""] * len(grid.row_numbers)]
    ]

    def found(axis: Axis) -> tuple[int, int]:
        places = [axis.find(name) for name in wanted]
        return sum(map(bool, places)), sum(len(at) == 1 for at in places)

    rows = max(namings, key=found)
    in_rows, in_columns = found(rows), found(columns)
    if genes_in is None:
        genes_in = "rows" if in_rows > in_columns else "columns"
        if in_rows == in_columns:
            genes_in = _settle(roles, rows, wanted, on_both=in_rows[0] > 0)
    elif bool(in_rows[0]) != bool(in_columns[0]) and (genes_in == "rows") != bool(in_rows[0]):
        other = "rows" if in_rows[0] else "columns"
        raise TransnetError(f'{grid.source} has the named genes in its {other}. Set genes_in = "{other}", or omit it.')
    if genes_in == "rows":
        return rows, columns
    return columns, max(namings, key=lambda axis: len(set(axis.names) - {""}) == len(axis.names))


def _settle(roles: Roles, rows: Axis, wanted: Sequence[str], on_both: bool) -> Orientation:
    """Tell the orientation from the format or the first headings, where the named genes do not."""
    grid = roles.grid
    if grid.genes_in_rows:
        return "rows"
    if not on_both:
        headings = [grid.header[column] for column in roles.names if grid.header[column]][:1]
        of_genes, of_samples = (any(map(kind.search, headings)) for kind in (_GENE_HEADING, _SAMPLE_HEADING))
        if of_genes != of_samples:
            return "rows" if of_genes else "columns"
        counts = ([str(at + start) for at in range(len(rows.names))] for start in (0, 1))
        if not any(rows.names) or rows.names in counts:
            return "columns"
    if on_both:
        cause = f"{listed(name for name in wanted if rows.find(name))} is in both its rows and its columns"
    elif wanted:
        nearest = did_you_mean(wanted[0], [*grid.header, *rows.names])
        raise TransnetError(
            f"{grid.source} has no gene {listed(map(repr, wanted))}.{nearest} Its columns are "
            f"{listed(filter(None, grid.header))}; its rows are {listed(filter(None, rows.names))}."
        )
    else:
        cause = "no gene is named that would show which way it lies"
    raise TransnetError(f'{grid.source}: {cause}. Set genes_in = "rows" or "columns".')


def locate(source: str, genes: Axis, names: Sequence[str]) -> list[int]:
    """Return the one place of each name, or say which are missing or repeated."""
    places = [genes.find(name) for name in names]
    if missing := [name for name, at in zip(names, places, strict=True) if not at]:
        known = [name for name, label in zip(genes.names, genes.labels, strict=True) if name and not label]
        raise TransnetError(
            f"{source} has no gene {listed(map(repr, missing))}.{did_you_mean(missing[0], known)} "
            f"Its genes, in {genes.kind}, are {listed(known) or 'unnamed'}. {date_note(known)}".strip()
        )
    if repeated := {name: at for name, at in zip(names, places, strict=True) if len(at) > 1}:
        where = (f"{name!r} ({genes.kind} {listed(genes.numbers[i] for i in at)})" for name, at in repeated.items())
        advice = f"Rename, merge or remove the duplicates. {date_note(repeated)}".strip()
        if 3 * len(set(genes.names)) <= len(genes.names):
            advice = "It seems to be in long format, with a row for each gene in each sample. Pivot it to a wide table."
        raise TransnetError(f"{source} has duplicate gene names: {listed(where)}. {advice}")
    return [at[0] for at in places]


def date_note(names: Iterable[str]) -> str:
    """Name the genes that have become dates, if any have."""
    dates = [name for name in names if _DATE.fullmatch(name)]
    return f"A spreadsheet seems to have turned gene names into dates: {listed(dates)}." if dates else ""
