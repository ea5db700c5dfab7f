"""Expression tables: the levels of chosen genes, however the table was saved."""

import contextlib
import functools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from transnet.errors import TransnetError
from transnet.formats.table.frames import parse_frame
from transnet.formats.table.genes import Axis, Orientation, date_note, locate, orient
from transnet.formats.table.groups import read_groups, read_times
from transnet.formats.table.roles import Roles, is_bookkeeping, likely_genes
from transnet.formats.table.samples import likely_samples, named_samples
from transnet.formats.table.sources import parse_file
from transnet.wording import listed

_LARGEST_LEVEL = 1e100  # sums of squares stay finite


@dataclass(frozen=True, eq=False)
class ExpressionTable:
    """The levels of factors and targets in each sample, as measured, with NaN for a gap."""

    factors: tuple[str, ...]  # spelt as they were asked for; no target is one
    targets: tuple[str, ...]
    samples: tuple[str, ...]  # names, which may repeat, or numbers from 1
    levels: np.ndarray  # samples x factors
    target_levels: np.ndarray  # samples x targets
    background: np.ndarray  # samples x all genes but the targets, factors or not
    groups: tuple[str, ...] | None
    times: np.ndarray | None
    genes_in: Orientation
    notes: tuple[str, ...]  # for the user: what was left out, and what looks wrong


def read_table(
    source: str | Path | pd.DataFrame,
    *,
    targets: Sequence[str] = (),
    factors: Sequence[str] | None = None,
    mentioned: Sequence[str] = (),
    sheet: str | None = None,
    genes_in: Orientation | None = None,
    samples: str | Sequence[str] | None = None,
    groups: str | Path | None = None,
    time: str | None = None,
) -> ExpressionTable:
    """Read the levels of some genes. The last file read stays parsed until it changes.

    The options are a scenario's keys. `factors` are by default all genes but the targets. `mentioned` genes only
    help to tell which way the table lies. `time` names a number that each sample has, which is then no factor.
    """
    roles = _parse(source, sheet)
    grid, notes = roles.grid, list(roles.grid.notes)
    genes, across = orient(roles, [*targets, *(factors or ()), *mentioned], genes_in)
    values = grid.values if genes.kind == "columns" else grid.values.T

    def note(reason: str, left_out: Sequence[object]) -> None:
        if left_out:
            notes.append(f"Left out {reason}: {listed(left_out, 12)}.")

    def note_rest(axis: Axis, reason: str, used: set[int]) -> None:
        rest = [(at, name) for at, name in enumerate(axis.names) if name and at not in used]
        note(f"{axis.kind} {reason}", [name for at, name in rest if axis.filled[at]])
        note(f"{axis.kind} with no values", [name for at, name in rest if not axis.filled[at] and not axis.labels[at]])

    target_places = locate(grid.source, genes, targets)
    taken = {*target_places, *(at for name in (groups, time) if isinstance(name, str) for at in genes.find(name))}
    filled = [at for at in np.flatnonzero(genes.filled & ~genes.labels).tolist() if at not in taken]
    kept = np.flatnonzero(across.filled & ~across.labels).tolist()
    if samples is not None:
        names = [across.names[at] or str(count) for count, at in enumerate(kept, 1)]
        kept = [kept[at] for at in named_samples(grid.source, names, samples)]
    elif not grid.genes_in_rows:  # a format that says where its genes are also says which columns are samples
        kept = [at for at in kept if not is_bookkeeping(across.names[at], values[at], False)]
    if not kept:
        raise TransnetError(f"{grid.source} has no samples: none of its {across.kind} holds expression levels.")
    measured = likely_genes(genes.names, values.T, filled, kept)
    if samples is None and not grid.genes_in_rows:
        kept = likely_samples(grid.source, across.names, values, measured + target_places, kept)
        measured = likely_genes(genes.names, values.T, filled, kept)
    note_rest(across, "that are not among the samples (environment.samples chooses them)", set(kept))

    if factors is None:
        copies = Counter(genes.names[at] for at in [*measured, *target_places])
        chosen = {at: genes.names[at] for at in measured if genes.names[at] and copies[genes.names[at]] == 1}
        note_rest(genes, "that do not hold expression levels", {*measured, *taken})
        note(f"{genes.kind} with no gene name", [genes.numbers[at] for at in measured if not genes.names[at]])
        note("genes that appear more than once", [name for name, count in copies.items() if name and count > 1])
    else:
        present, chosen = [name for name in factors if genes.find(name)] or factors, {}
        note("listed factors that are not in the table", [name for name in factors if not genes.find(name)])
        for name, at in zip(present, locate(grid.source, genes, present), strict=True):
            if at not in taken:
                chosen.setdefault(at, name)
    if not chosen:
        raise TransnetError(" ".join([f"{grid.source} leaves no factor: no other gene has usable numbers.", *notes]))

    names = [across.names[at] or str(count) for count, at in enumerate(kept, 1)]
    levels, target_levels = (_levels(roles, genes, kept, places) for places in (list(chosen), target_places))
    for name, column in zip(targets, target_levels.T, strict=True):
        if np.isnan(column).all():
            raise TransnetError(f"{grid.source} has no value for the target {name!r}. Choose a measured gene.")
    return ExpressionTable(
        tuple(chosen.values()),
        tuple(targets),
        tuple(names),
        levels,
        target_levels,
        levels if list(chosen) == measured else values[np.ix_(kept, measured)],
        None if groups is None else read_groups(grid, genes, groups, kept, names, notes),
        None if time is None else read_times(grid, genes, time, kept, names),
        genes.kind,
        tuple(filter(None, [*notes, date_note(genes.names[at] for at in measured)])),
    )


def _parse(source: str | Path | pd.DataFrame, sheet: str | None) -> Roles:
    if not isinstance(source, str | Path):
        return Roles(parse_frame(source))
    path, version = Path(source), None
    with contextlib.suppress(OSError):  # reading the file says what is wrong with it
        status = path.stat()
        version = path.resolve(), status.st_mtime_ns, status.st_size
    return _parse_once(path, sheet, version)


@functools.lru_cache(maxsize=1)
def _parse_once(path: Path, sheet: str | None, version: object) -> Roles:
    return Roles(parse_file(path, sheet))


def _levels(roles: Roles, genes: Axis, samples: list[int], places: list[int]) -> np.ndarray:
    """Copy out samples by genes, refusing any cell that is not a usable number or a gap."""
    grid, in_rows = roles.grid, genes.kind == "rows"
    block = np.ix_(np.array(samples), np.array(places, int))
    levels = np.ascontiguousarray((grid.values.T if in_rows else grid.values)[block])

    def refuse(wrong: np.ndarray, problem: str) -> None:
        if wrong.any():
            sample, gene = divmod(int(wrong.argmax()), len(places))
            row, column = (places[gene], samples[sample]) if in_rows else (samples[sample], places[gene])
            others = f" {wrong.sum() - 1:,} more cells are like it." if wrong.sum() > 1 else ""
            raise TransnetError(f"{grid.place(row, column)}: {grid.cell(row, column)[:60]!r} {problem}.{others}")

    text = (roles.text.T if in_rows else roles.text)[block]
    refuse(text, "is not a number. Write a number like the others, or leave the cell empty or NA for a gap")
    too_large = (levels > _LARGEST_LEVEL) | (levels < -_LARGEST_LEVEL)
    refuse(too_large, "is infinite or too large. For the log of 0, give the counts themselves; for a gap, write NA")
    return levels
