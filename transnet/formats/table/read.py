"""Expression tables: the levels of chosen genes, and the samples' groups and times, whichever way the table lies."""

import functools
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np

from transnet.errors import Doubt, TransnetError, did_you_mean
from transnet.formats.names import Patterns, matching, name_finder, place_finder
from transnet.formats.table.doubts import (
    OF_A_SAMPLE,
    UNCOUNTED,
    Sieve,
    note_named_treatments,
    sift_genes,
    sift_labels,
    sift_samples,
)
from transnet.formats.table.grid import NAMES_HEADING, Grid, Orientation, find_style, is_comment, is_gap, is_number
from transnet.formats.table.sources import WORKBOOKS, parse_file, read_grid, separator_of, workbook_rows
from transnet.formats.table.times import REPLICATE, check_not_renamed, find_series, named_series, parse_times
from transnet.formats.table.treatments import as_groups, as_levels, is_control, may_be_level
from transnet.formats.text import clean_name, read_text, split_rows
from transnet.wording import listed

_LARGEST_LEVEL = 1e100  # sums of squares stay finite
_MOST_KEPT_TWICE = 2**26  # bytes
_FEW_LINES = 30  # among more, some gene's count is 0 at every time by chance
_AROUND_A_NUMBER = r"^[<>≤≥~=*% ]+|([<>≤≥~=*% ]+| ?(±|\+/-).*)$"
_TIME = re.compile(r"(time( ?point)?|hours?|minutes|days?)([\W_]+[^\W\d]+\W?)?", re.IGNORECASE)
_NO_GROUP = {"", "na", "n/a", "#n/a", "nan"}  # "none" is a treatment
_IDENTIFIER = re.compile(
    r"#|id_ref|unnamed: \d+|\.\.\.\d+|.*[ _.-]id|(gene|probe|entrez([ _.]?gene)?)[ _.-]?(id|no\.?|number|index)?"
    r"|(sample|patient|subject|tax)[ _.-]?(id|no\.?|number|index)",
    re.IGNORECASE,
)
_LEADING = re.compile(r"id|name|index|idx|code|sample|patient|subject", re.IGNORECASE)  # after names, these may be data
_ROW_NUMBER = re.compile(r"|[Nn]o\.?|(?i:id|index|idx|nr\.?|num|number|order|row([ _.]?(no|number))?)")
_CONDITION = re.compile(
    r"(temp(erature)?|dose|conc(entration)?|age|sex|treat(ment|ed)|time|hours?|minutes|days?|od.?600|batch|replicate)"
    r"([\W_]+[^\W\d]+\W?)?",
    re.IGNORECASE,
)
_CYCLES = re.compile(r"^(?!.*(Δ|∆|delta)).*(?<![^\W_])C[tq](?![^\W_])", re.IGNORECASE)
_SYMBOL_HEADING = re.compile(r".*symbols?|(.*gene|feature)[ _.]?(short_)?names?|genes?|common", re.IGNORECASE)
_DATE = re.compile(r"(\d\d?-(mar|sep|oct|nov|dec)|(mar|sep|oct|nov|dec)-\d\d|\d{4}-\d\d-\d\d.*)", re.IGNORECASE)
_GENE_HEADING = re.compile(r"(gene|probe|orf|locus|symbol|transcript|feature|ensembl|entrez|id_ref)", re.IGNORECASE)
_SAMPLE_HEADING = re.compile(r"(sample|condition|experiment|array|time|patient|subject)", re.IGNORECASE)


class Roles:
    """A grid, with the rows and columns that hold numbers told from those that hold labels, once for a file."""

    def __init__(self, grid: Grid) -> None:
        if not grid.row_numbers:
            raise TransnetError(f"{grid.source} has a header but no rows. Check that it was saved in full.")
        self.grid = grid
        self.text = grid.where(lambda word: not is_gap(word))
        wordy = grid.where(lambda word: not (is_gap(word) or is_number(re.sub(_AROUND_A_NUMBER, "", word))))
        number = ~np.isnan(grid.values)
        number[: grid.annotation_rows] = number[:, : grid.annotation_columns] = False
        self.filled_columns = number.any(axis=0)
        with_numbers = number[:, 1:].any(axis=1) if number[:, 1:].any() else number[:, 0]
        if not with_numbers.any():
            raise TransnetError(
                f"{grid.source} has no numbers under its header, which starts with {grid.header[0][:60]!r}. "
                "A table needs a row of names, then rows of numbers with one kind of separator."
            )

        texts, numbers = wordy[with_numbers].sum(axis=0), number[with_numbers].sum(axis=0)
        self.label_columns = np.arange(len(grid.header)) < grid.annotation_columns
        for column in np.flatnonzero(texts).tolist():
            self.label_columns[column] |= _is_labels(texts[column], numbers[column], grid.values[:, column])
        self._mark_identifiers(with_numbers)

        levels = ~self.label_columns
        self.filled_columns |= levels & self.text[with_numbers].any(axis=0)
        if bare := [at + 1 for at in np.flatnonzero(levels & self.filled_columns).tolist() if not grid.header[at]]:
            raise TransnetError(
                f"{grid.source}, column {bare[0]} has numbers but no name. Name it, or shift the header."
            )
        texts, numbers = wordy.sum(axis=1, where=levels), number.sum(axis=1, where=levels)
        self.filled_rows = (numbers > 0) | self.text.any(axis=1, where=levels)
        self.label_rows = np.arange(len(texts)) < grid.annotation_rows
        # Rows of labels stand above or below the numbers. Text among them is a mistake, reported later.
        for rows in (range(len(texts)), reversed(range(len(texts)))):
            for row in rows:
                if numbers[row] and not _is_labels(texts[row], numbers[row], grid.values[row, levels]):
                    break
                self.label_rows[row] |= bool(texts[row])

    def _mark_identifiers(self, rows: np.ndarray) -> None:
        """Count row numbers and numeric identifiers, if they are headed as such, among the columns of labels."""
        grid = self.grid
        for column, heading in enumerate(grid.header):
            if _IDENTIFIER.fullmatch(heading) or (_LEADING.fullmatch(heading) and not self.text[:, :column].any()):
                self.label_columns[column] |= _is_whole(grid.values[rows, column])
            elif _ROW_NUMBER.fullmatch(heading) or (heading == "X" and grid.values[0, column] == 1):  # R's
                self.label_columns[column] |= np.all(np.diff(grid.values[rows, column]) == 1)
        first = 0 if 0 in grid.worded % len(grid.header) else int(np.argmax(self.filled_columns | self.label_columns))
        heading, values = grid.header[first], grid.values[rows, first]
        self.label_columns[first] |= not heading or bool(_IDENTIFIER.fullmatch(heading))
        # Other numbers in the first column may name the rows too. Beside genes, as times or doses, they are still data.
        rest = grid.values[np.flatnonzero(rows)[:10], first + 1 :][:, ~self.label_columns[first + 1 :]]
        is_rising = len(values) >= 10 and np.all(values[1:] > values[:-1])
        is_distinct = _is_whole(values) and len(np.unique(values)) == len(values)
        self.naming_columns = self.label_columns.copy()
        if NAMES_HEADING.fullmatch(heading) or (is_distinct and (is_rising or not _is_whole(rest))):
            self.naming_columns[first] = True

    @cached_property
    def names(self) -> dict[int, list[str]]:
        """The columns that could name the rows, the likeliest first: text before numbers."""
        columns = np.flatnonzero(self.naming_columns).tolist()
        columns.sort(key=lambda column: self.grid.genes_in != "rows" and not self.text[:, column].any())
        return {column: [self.grid.cell(row, column) for row in range(len(self.text))] for column in columns}


def _is_whole(values: np.ndarray) -> bool:
    return bool(np.all((values == np.round(values)) | np.isnan(values)))


def _is_labels(texts: int, numbers: int, values: np.ndarray) -> bool:
    """Tell labels, of which a few may be numbers, from measurements, of which some may be mistyped."""
    fractions = np.count_nonzero(~np.isnan(values) & (values != np.round(values)))
    return bool(texts > numbers and 20 * fractions <= texts)


_roles_of_file = functools.lru_cache(maxsize=1)(Roles)


@dataclass(frozen=True)
class Axis:
    """The rows or the columns of a table."""

    grid: Grid
    kind: Orientation
    names: list[str]
    numbers: Sequence[int]  # as a spreadsheet counts them
    labels: np.ndarray  # which hold labels, not measurements
    filled: np.ndarray  # which hold a number, or text where one belongs
    symbols: Sequence[list[str]] = ()  # of genes that have other names too, such as probes

    @cached_property
    def called(self) -> list[str]:
        """The names, with those that repeat numbered: Y_RNA#1, Y_RNA#2."""
        counts, seen, called = Counter(self.names), Counter[str](), []
        for name in self.names:
            seen[name] += 1
            called.append(f"{name}#{seen[name]}" if name and counts[name] > 1 else name)
        return called

    @cached_property
    def _find(self) -> Callable[[str], list[int]]:
        return place_finder(self.names)

    def find(self, name: str) -> list[int]:
        return self._find(name) or [at for at in self._find(name.rpartition("#")[0]) if self.called[at] == name]

    def cells(self, place: int, across: list[int]) -> list[str]:
        return [self.grid.cell(place, at) if self.kind == "rows" else self.grid.cell(at, place) for at in across]


@dataclass(frozen=True, eq=False)
class ExpressionTable:
    """The levels of factors and targets in each sample, as measured, with NaN for a gap."""

    factors: tuple[str, ...]  # spelt as they were asked for; no target is one
    targets: tuple[str, ...]
    samples: tuple[str, ...]  # names, which may repeat, or numbers from 1
    all_levels: np.ndarray  # samples x (factors, then targets)
    background: np.ndarray  # samples x all genes but the targets, factors or not
    groups: tuple[str, ...] | None
    times: np.ndarray | None
    series: list[str] | None  # of a time course
    conditions: list[int]  # the factors that are not counted, even beside counts
    says_counts: bool  # by the rows that a tool for counting reads adds
    notes: tuple[str, ...]  # for the user: what was left out, and what looks wrong


def read_table(
    source: Any,
    *,
    targets: Sequence[str] = (),
    factors: Sequence[str] | None = None,
    mentioned: Sequence[str] = (),
    sheet: str | None = None,
    layer: str | None = None,
    genes_in: Orientation | None = None,
    samples: Patterns = None,
    keep: Patterns = None,
    leave_out: Patterns = None,
    groups: str | Path | None = None,
    time: str | None = None,
    shares_keys: bool = False,
) -> ExpressionTable:
    """Read the levels of some genes from a file, a DataFrame or an AnnData.

    The options are a scenario's keys. `factors` are by default all genes but the targets. `mentioned` genes are kept,
    and help to tell which way the table lies. If it `shares_keys` with other tables, they may name what it lacks.
    """
    grid = read_grid(source, sheet, layer)
    roles = _roles_of_file(grid) if isinstance(source, str | Path) else Roles(grid)
    genes, across = _orient(roles, [*targets, *(factors or ()), *mentioned], genes_in)
    if 3 * len(set(genes.names)) <= sum(map(bool, genes.names)) and genes.kind == "rows":
        raise TransnetError(
            f"{grid.source} seems to be in long format, with each gene in many rows. Pivot it, as a spreadsheet's "
            "pivot table does, so that each gene has one row and each sample one column."
        )
    own = _locate(genes, targets)
    keyed = {at for name in (groups, time) if isinstance(name, str) for at in genes.find(name)}
    taken = {*own, *keyed}
    kept, names = np.flatnonzero(across.filled & ~across.labels).tolist(), list(across.names)
    unnamed = [at for at in kept if not names[at]]
    values, text = (grid.values, roles.text) if genes.kind == "columns" else (grid.values.T, roles.text.T)
    for count, at in enumerate(kept, 1):
        names[at] = names[at] or str(count)
    sieve = Sieve(grid.source, [*names, *genes.called, *grid.above], keep, leave_out, not shares_keys)
    sieve.kept |= {genes.called[at] for name in mentioned for at in genes.find(name)} - sieve.unwanted
    sieve.notes += grid.notes
    worded, meanings = _worded(genes, text, kept, keyed)
    asked_for = {*own, *(at for name in [*sieve.kept, *(factors or ())] for at in genes.find(name))}
    plain = {
        at
        for at, words in meanings.items()
        if len(words) == 2 and (at in asked_for or sum(map(is_control, words)) == 1)
    }
    unread = {at: worded.pop(at) for at in meanings if at not in plain}
    if worded:
        values, text, is_worded = values.copy(), text.copy(), np.isin(range(len(genes.names)), list(worded))
        values[np.ix_(kept, list(worded))], text[:, is_worded] = np.transpose(list(worded.values())), False
        genes = replace(genes, labels=genes.labels & ~is_worded, filled=genes.filled | is_worded)
    if factors is None and time is None:
        for at, places in unread.items():
            sift_labels(sieve, genes.called[at], meanings[at], np.array(places), values[np.ix_(kept, own)].T)
    _note_unfilled(sieve, across, set(), with_text=False)
    unusable = set(np.flatnonzero(genes.labels & ~genes.filled).tolist()) - taken
    if texts := [name for name in sieve.kept for at in genes.find(name) if at in unusable]:
        advice = "Write 0 and 1, with a column for each label if there are over two"
        raise TransnetError(f"{grid.source}: {listed(sorted(texts))} cannot be used without numbers. {advice}.")
    found = [at for at in genes.filled.nonzero()[0].tolist() if not genes.labels[at] or genes.names[at] in sieve.kept]
    measured = sieve.wanted(genes.kind, genes.called, [at for at in found if at not in taken])

    if samples is not None:
        chosen = matching(grid.source, "samples", samples, dict.fromkeys(names[at] for at in kept))
        sieve.note("what environment.samples does not name", [names[at] for at in kept if names[at] not in chosen])
        kept = [at for at in kept if names[at] in chosen]
    kept = sieve.wanted(across.kind, names, kept)
    judged = [at for at in kept if names[at] not in sieve.kept]
    if judged and samples is None and not grid.genes_in:  # a format that says where its genes are says what samples are
        out = set(judged).difference(sift_samples(sieve, across.kind, names, judged, values, sorted(measured + own)))
        kept = [at for at in kept if at not in out]
        if len(unnamed) == 1 < len(kept):
            kept = sieve.without("is the one sample with no name, so it may be a summary", names, kept, unnamed, True)
    if not kept:
        raise TransnetError(" ".join([f"{grid.source} leaves no samples.", *sieve.notes]))
    names = [names[at] for at in kept]
    if factors is None:
        naming = [at for at in np.flatnonzero(genes.labels)[:1] if genes.cells(at, kept) == names]
        _note_unfilled(sieve, genes, {*taken, *found, *naming}, with_text=True)
        measured = _all_factors(sieve, genes, measured, values.T, kept, own)
        named = {at: genes.called[at] for at in measured}
    else:
        measured = [at for at in measured if not OF_A_SAMPLE.fullmatch(genes.names[at])]
        present, named = [name for name in factors if genes.find(name)] or factors, {}
        sieve.note("listed factors that are not in the table", [name for name in factors if not genes.find(name)])
        for name, at in zip(present, _locate(genes, present), strict=True):
            if at not in taken and genes.called[at] not in sieve.unwanted - sieve.kept:
                named.setdefault(at, name)
    sieve.stop_if_in_doubt()
    if not named:
        raise TransnetError(" ".join([f"{grid.source} leaves no factor: no other gene has numbers.", *sieve.notes]))

    if read := [genes.names[at] for at in [*named, *own] if at in worded and at not in plain]:
        sieve.notes.append(f"Read as numbers, with 0 for off and doses in their smallest unit: {listed(read, 12)}.")
    for at in plain.intersection([*named, *own]):
        sieve.notes.append("Read {} as 0 for {} and 1 for {}.".format(genes.names[at], *meanings[at]))
    if any(_CYCLES.search(name) for name in targets):
        sieve.notes.append(
            "If these are raw Ct values, the amount of each sample passes for regulation. Give −ΔCt: the reference "
            "gene's Ct less each gene's."
        )
    conditions = [place for place, at in enumerate(named) if at in worded or _CONDITION.fullmatch(genes.names[at])]
    if not conditions and factors is None and genes.kind == "rows":
        note_named_treatments(sieve, names, values[np.ix_(kept, own)].T)
    levels = _levels(genes, values, text, kept, [*named, *own])
    if levels.nbytes > _MOST_KEPT_TWICE:  # to parse it again takes little beside a run on so many genes
        parse_file.cache_clear()
        _roles_of_file.cache_clear()
    for name, column in zip(targets, levels.T[len(named) :], strict=True):
        if np.isnan(column).all():
            raise TransnetError(f"{grid.source} has no value for the target {name!r}. Choose a measured gene.")
    labels = None if groups is None else _groups(genes, groups, kept, names, sieve.notes)
    times = series = None
    if time is not None:
        times, series, in_names = _times(genes, time, kept, names)
        may_sort = bool(labels) or (in_names and ":" not in names[0])  # names are often in the alphabet's order
        series = find_series(grid.source, labels or series, times, may_sort)
        if not labels and len(set(moments := list(zip(series, times.tolist(), strict=True)))) < len(kept):
            _check_replicates(sieve, genes, kept, moments)
    elif clock := next((name for name in genes.names if _TIME.fullmatch(name) and name not in sieve.unwanted), None):
        sieve.notes.append(f'Samples were taken as unrelated. For a time course, set environment.time = "{clock}".')
    return ExpressionTable(
        tuple(named.values()),
        tuple(targets),
        tuple(names),
        levels,
        levels[:, : len(named)] if list(named) == measured else values[np.ix_(kept, measured)],
        labels,
        times,
        series,
        conditions,
        any(map(UNCOUNTED.fullmatch, genes.names)),
        tuple(filter(None, [*sieve.notes, _date_note(genes.names[at] for at in measured)])),
    )


def _worded(
    genes: Axis, text: np.ndarray, kept: list[int], keyed: set[int]
) -> tuple[dict[int, list[float]], dict[int, list[str]]]:
    """Return the levels of what may be treatments in words and, where those only number them, their labels."""
    declared = genes.grid.annotation_columns if genes.kind == "columns" else genes.grid.annotation_rows
    text, levels, labels = text[kept], {}, {}
    for at in np.flatnonzero(text.any(axis=0)).tolist():
        if at < declared or at in keyed or not genes.names[at]:
            continue
        first = genes.cells(at, [kept[text[:, at].argmax()]])[0]  # which rules out most
        if may_be_level(first) and (found := as_levels(genes.cells(at, kept))):
            levels[at] = found
        elif genes.labels[at] and (groups := as_groups(genes.cells(at, kept)))[0]:
            labels[at], levels[at] = groups
    return levels, labels


def _note_unfilled(sieve: Sieve, axis: Axis, taken: set[int], with_text: bool) -> None:
    rest = [at for at in np.flatnonzero(axis.labels | ~axis.filled).tolist() if axis.names[at] and at not in taken]
    labels = [at for at in rest if axis.labels[at] and (with_text or axis.filled[at])]
    sieve.note(f"{axis.kind} of labels", [axis.names[at] for at in labels])
    sieve.note(f"{axis.kind} with no values", [axis.names[at] for at in rest if not axis.labels[at]])


def _all_factors(
    sieve: Sieve, genes: Axis, places: list[int], values: np.ndarray, samples: list[int], own: list[int]
) -> list[int]:
    """Return those of `places` that are factors where the user lists none."""
    sieve.note(f"{genes.kind} with no gene name", [genes.numbers[at] for at in places if not genes.names[at]])
    places = [at for at in places if genes.names[at]]
    for names in (genes.names, *genes.symbols):
        symbols = {names[at] for at in own if not is_gap(names[at].strip("-"))}
        symbols = {name for name in symbols if not re.search(r"\w [a-z]{3}", name)}  # such as "hypothetical protein"
        probes = [at for at in places if names[at] in symbols]
        places = sieve.without("other probes of the target", genes.called, places, probes, ask=False)
    places = sift_genes(sieve, genes.kind, genes.called, places, values, samples, own)
    if repeats := [genes.called[at] for at in places if genes.called[at] != genes.names[at]]:
        sieve.notes.append(f"Numbered the genes that appear more than once: {listed(repeats, 6)}.")
    return places


def _levels(genes: Axis, values: np.ndarray, text: np.ndarray, samples: list[int], places: list[int]) -> np.ndarray:
    """Copy out samples by genes, refusing any cell that is not a usable number or a gap."""
    grid, in_rows, levels = genes.grid, genes.kind == "rows", np.empty((len(samples), len(places)))
    for start in range(0, len(places), 256):  # in blocks, which a table with genes in rows turns quickly
        levels[:, start : start + 256] = values[:, places[start : start + 256]][samples]

    def refuse(wrong: np.ndarray, problem: str) -> None:
        if wrong.any():
            cells = (divmod(int(at), len(places)) for at in np.flatnonzero(wrong)[:4])
            (row, column), *later = ((samples[at], places[gene])[:: -1 if in_rows else 1] for at, gene in cells)
            where = "; ".join(grid.place(*cell).removeprefix(f"{grid.source}, ") for cell in later)
            others = f" There are {wrong.sum():,} such cells. Next: {where}." if later else ""
            raise TransnetError(f"{grid.place(row, column)}: {grid.cell(row, column)[:60]!r} {problem}.{others}")

    if text[samples].any(axis=0).take(places).any():
        advice = "Write a number like the others, or leave the cell empty or NA for a gap"
        wrong, marked = text[np.ix_(samples, places)], grid.where(is_number)
        problem = "has a thousands separator, or another decimal mark than the rest. Write all numbers alike"
        refuse(wrong & (marked.T if in_rows else marked)[np.ix_(samples, places)], problem)
        refuse(wrong, f"is not a number. {advice}")
    nothing = grid.where(lambda word: word.strip().casefold() in ("none", "-", "–", "—"))
    if nothing.any():
        may_be_0 = (nothing.T if in_rows else nothing)[np.ix_(samples, places)] & np.isnan(levels)
        for gene in np.flatnonzero(may_be_0.any(axis=0)):
            doses = levels[~np.isnan(levels[:, gene]), gene]
            may_be_0[:, gene] &= len(doses) >= 2 * len(set(doses)) > 0 and doses.min() > 0
        refuse(may_be_0, "may be a dose of 0, or a gap. Write 0 or NA")
    if max(np.fmax.reduce(levels, None), -np.fmin.reduce(levels, None)) > _LARGEST_LEVEL:
        advice = "For the log of 0, give the counts themselves; for a gap, write NA"
        refuse(np.abs(levels) > _LARGEST_LEVEL, f"is infinite or too large. {advice}")
    return levels


def _orient(roles: Roles, wanted: Sequence[str], genes_in: Orientation | None) -> tuple[Axis, Axis]:
    """Return the axis of genes and the axis of samples."""
    grid = roles.grid
    blank = [""] * len(grid.row_numbers)
    headed = [(grid.header[column], names) for column, names in roles.names.items()] or [("", blank)]
    namings = {"rows": headed, "columns": [("", grid.header), *grid.other_headers.items()]}
    downs = [Axis(grid, "rows", names, grid.row_numbers, roles.label_rows, roles.filled_rows) for _, names in headed]
    numbers, labels = range(1, len(grid.header) + 1), roles.label_columns
    alongs = [Axis(grid, "columns", names, numbers, labels, roles.filled_columns) for _, names in namings["columns"]]

    def found(axis: Axis) -> tuple[int, int]:
        places = [axis.find(name) for name in wanted]
        return sum(map(bool, places)), sum(len(at) == 1 for at in places)

    rows, columns = max(downs, key=found), max(alongs, key=found)
    in_rows, in_columns = found(rows), found(columns)
    if genes_in and bool(in_rows[0]) != bool(in_columns[0]) and (genes_in == "rows") != bool(in_rows[0]):
        other = "rows" if in_rows[0] else "columns"
        raise TransnetError(f'{grid.source} has the named genes in its {other}. Set genes_in = "{other}", or omit it.')
    genes_in = genes_in or grid.genes_in
    if genes_in is None and in_rows == in_columns:
        genes_in = _settle(roles, rows, wanted, on_both=in_rows[0] > 0)
    if genes_in == "rows" or (genes_in is None and in_rows > in_columns):
        genes, samples = rows, replace(columns, labels=roles.naming_columns)
    else:
        genes, samples = columns, max(downs, key=lambda axis: len(set(axis.names) - {""}) == len(axis.names))
    if len(namings[genes.kind]) > 1:  # a gene with no symbol goes by its identifier
        names = [name or other for name, other in zip(genes.names, namings[genes.kind][0][1], strict=True)]
        symbols = [cells for heading, cells in namings[genes.kind] if _SYMBOL_HEADING.fullmatch(heading)]
        is_gct = grid.genes_in == "rows" and grid.header[1].lower() == "description"
        genes = replace(genes, names=names, symbols=[*symbols, roles.names[1]] if is_gct else symbols)
    return genes, samples


def _settle(roles: Roles, rows: Axis, wanted: Sequence[str], on_both: bool) -> Orientation:
    """Tell the orientation from the first headings, where the named genes do not."""
    grid = roles.grid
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


def _locate(genes: Axis, names: Sequence[str]) -> list[int]:
    """Return the one place of each name, or say which are missing or repeated."""
    source, places = genes.grid.source, [genes.find(name) for name in names]
    if missing := [name for name, at in zip(names, places, strict=True) if not at]:
        known = [name for name, label in zip(genes.names, genes.labels, strict=True) if name and not label]
        raise TransnetError(
            f"{source} has no gene {listed(map(repr, missing))}.{did_you_mean(missing[0], known)} "
            f"Its genes, in {genes.kind}, are {listed(known) or 'unnamed'}. {_date_note(known)}".strip()
        )
    if repeated := {name: at for name, at in zip(names, places, strict=True) if len(at) > 1}:
        where = (f"{name!r} ({genes.kind} {listed(genes.numbers[i] for i in at)})" for name, at in repeated.items())
        first = genes.called[next(iter(repeated.values()))[0]]
        advice = f"Name one by its number, as in {first}, or merge them. {_date_note(repeated)}".strip()
        raise TransnetError(f"{source} has duplicate gene names: {listed(where)}. {advice}")
    return [at[0] for at in places]


def _date_note(names: Iterable[str]) -> str:
    """Name the genes that have become dates, if any have."""
    dates = [name for name in names if _DATE.fullmatch(name)]
    return f"A spreadsheet seems to have turned gene names into dates: {listed(dates)}." if dates else ""


def _annotation(genes: Axis, key: str, name: str, kept: list[int]) -> list[str]:
    """Return the cells of the `kept` samples in the row or column that the scenario's `key` names."""
    places = genes.find(name)
    above = genes.grid.above if genes.kind == "rows" else {}
    if len(places) == 1:
        return genes.cells(places[0], kept)
    if found := name_finder(list(above))(name.lstrip("!")):
        return [above[found[0]][at] for at in kept]
    choices = [other for other, label in zip(genes.names, genes.labels, strict=True) if label and other]
    choices += reversed(above)
    what = f"file, and no single {genes.kind[:-1]}" if key == "groups" else f"single {genes.kind[:-1]}"
    raise TransnetError(
        f"{key} is {name!r}, which names no {what} of {genes.grid.source}.{did_you_mean(name, choices)}"
        + (f" Its {genes.kind} of labels are {listed(choices, 10)}." if choices else "")
        + (' For times in the samples\' names, set it to "header".' if key == "time" else "")
    )


def _times(genes: Axis, time: str, kept: list[int], samples: list[str]) -> tuple[np.ndarray, list[str], bool]:
    """Return the `kept` samples' times, the series that their names show, and whether the names gave the times."""
    grid = genes.grid
    is_named = genes.find(time) or name_finder(list(grid.above))(time)
    words = ["header", "time", grid.header[0].casefold()] if genes.kind == "rows" else ["header"]
    in_names = not is_named and time.casefold() in words
    cells = samples if in_names else _annotation(genes, "time", time, kept)
    numbers = list(map(find_style(cells, "", grid.source).value, cells))
    times, rest = parse_times(grid.source, cells, numbers, loosely=time == "header")
    if without := [f"{samples[at]} ({cells[at]!r})" for at in np.flatnonzero(~np.isfinite(times))]:
        raise TransnetError(f"{grid.source} has no time, such as 30 or 2 h, for the samples {listed(without)}.")
    if in_names:
        check_not_renamed(grid.source, cells, times)
    return times, rest if in_names and 1 < len(set(rest)) < len(rest) else named_series(samples, times), in_names


def _check_replicates(sieve: Sieve, genes: Axis, kept: list[int], moments: list[tuple[str, float]]) -> None:
    """Ask before samples are averaged, if a strain or a dose tells them apart at each of these `moments`."""
    grid, count = genes.grid, len(genes.names)
    places = [at for at in range(count) if genes.labels[at] or (not grid.genes_in and min(at, count - at) <= 10)]
    lines = {genes.called[at]: genes.cells(at, kept) for at in places}
    lines |= {name: [cells[at] for at in kept] for name, cells in grid.above.items() if genes.kind == "rows"}
    for name, cells in lines.items():
        seen: dict[tuple[str, float], set[str]] = {}
        for moment, cell in zip(moments, cells, strict=True):
            seen.setdefault(moment, set()).add(cell)
        parted = [labels for labels in seen.values() if len(labels) > 1]
        kinds = {(series, frozenset(labels)) for (series, _), labels in seen.items() if len(labels) > 1}
        is_series = len(parted) > max(1, len(seen) - 2) and (
            len(kinds) == len(dict(kinds)) < len(parted) or (count <= _FEW_LINES and set.intersection(*parted))
        )  # the same labels at each time of a series or, as for a control, one
        if is_series and name and name not in sieve.unwanted and not REPLICATE.fullmatch(name):
            choices = {"keep them apart": ("environment.groups", name)}
            choices[f"leave {name} out, and average them"] = sieve.adding("leave_out", [name])
            raise Doubt(f"{grid.source} has samples of one time that differ in {name}. Are they replicates?", choices)


def _groups(genes: Axis, groups: str | Path, kept: list[int], samples: list[str], notes: list[str]) -> tuple[str, ...]:
    """Return a label for each of the `kept` samples, whose names are `samples`."""
    if isinstance(groups, Path) or (not genes.find(groups) and os.path.isfile(groups)):
        source, labels = str(groups), _from_file(Path(groups), samples, notes)
    else:
        source, labels = genes.grid.source, _annotation(genes, "groups", groups, kept)
    if without := [name for name, label in zip(samples, labels, strict=True) if label.casefold() in _NO_GROUP]:
        raise TransnetError(f"{source} gives no group for the samples {listed(without)}. Give each sample one.")
    # Two spellings of one group would put its samples on both sides of a fold.
    spelling: dict[str, str] = {}
    return tuple(spelling.setdefault(label.casefold(), label) for label in labels)


def _from_file(path: Path, samples: list[str], notes: list[str]) -> list[str]:
    if path.suffix.lower() in WORKBOOKS:
        try:
            numbered = workbook_rows(path, None)[1]
        except Doubt as doubt:  # environment.sheet is the table's
            raise TransnetError(f"{doubt.question} Save the groups in a file of their own.") from None
    else:
        lines = read_text(path).split("\n")
        numbered = list(split_rows(lines, separator_of(lines), path))
    rows = [[clean_name(cell) for cell in cells] for _, cells in numbered]
    rows = [row for row in rows if sum(map(bool, row)) > 1 and not is_comment(row[0])]
    if not rows:
        raise TransnetError(f"{path} needs two columns: each sample's name, then its group.")
    if len(rows[0]) == max(map(len, rows)) - 1:
        rows[0].insert(0, "")  # R's short header
    columns = list(zip_longest(*rows, fillvalue=""))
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
