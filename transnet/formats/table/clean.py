"""From an expression table, as read, to usable levels: counts, gaps, replicates and constant factors."""

from dataclasses import dataclass

import numpy as np

from transnet.errors import Doubt, TransnetError
from transnet.formats.names import name_finder
from transnet.formats.table.read import ExpressionTable
from transnet.wording import counted, listed

_LEAST_SAMPLES = 3
_LEAST_GENES = 4  # with fewer, depth cannot be told from regulation
_MANY_GENES = 200
_FEW_SWITCHES = 8


@dataclass(eq=False)
class CleanTable:
    """The usable part of a table."""

    factors: list[str]
    samples: list[str]
    groups: list[str] | None  # as the user gave them, or else a time course's series
    times: np.ndarray | None
    levels: np.ndarray  # (factors, then measured targets) x samples, not standardised: NaN marks a gap
    notes: list[str]
    series: list[str] | None = None


def clean(table: ExpressionTable, normalize: bool | None, log2: bool | None, needed: list[str]) -> CleanTable:
    """Leave out samples that lack a target, and constant factors unless they are `needed`. Average replicated times.

    The table's levels are used up.
    """
    notes, names = list(table.notes), [*table.factors, *table.targets]
    levels = _transformed(table, normalize, log2, notes)
    is_usable = ~np.isnan(levels[len(table.factors) :]).any(axis=0) & ~np.isnan(levels).all(axis=0)
    rows = np.flatnonzero(is_usable)
    if lost := [table.samples[row] for row in np.flatnonzero(~is_usable)]:
        notes.append(f"Left out {counted(len(lost), 'sample')} with no value for the target: {listed(lost, 12)}.")
        for at, row in enumerate(rows):  # in place, since a large table leaves no room for a copy
            levels[:, at] = levels[:, row]
        levels = levels[:, : len(rows)]
    if table.series and table.times is not None:
        moments: dict[tuple[str, float], list[int]] = {}
        for at, row in enumerate(rows):
            moments.setdefault((table.series[row], table.times[row]), []).append(at)
        if len(moments) < len(rows):
            example = listed(repr(table.samples[row]) for row in rows[max(moments.values(), key=len)])
            notes.append(f"Averaged the samples of each time, such as {example}. environment.groups keeps them apart.")
            means = [np.ma.masked_invalid(levels[:, same]).mean(axis=1).filled(np.nan) for same in moments.values()]
            levels, rows = np.column_stack(means), rows[[same[0] for same in moments.values()]]
    if len(rows) < _LEAST_SAMPLES:
        problem = f"The table has {counted(len(rows), 'usable sample')}; at least {_LEAST_SAMPLES} are needed."
        raise TransnetError(" ".join([problem, *notes]))
    varies = np.fmax.reduce(levels, axis=1) > np.fmin.reduce(levels, axis=1)
    if constant := [names[at] for at in np.flatnonzero(~varies)]:
        for name in (name for found in map(name_finder(names), [*table.targets, *needed]) for name in found):
            if name in constant:
                raise TransnetError(f"{name!r} has the same value, or none, in every sample, so it cannot be used.")
        notes.append(f"Left out {counted(len(constant), 'constant factor')}: {listed(constant, 12)}.")
        levels = levels[varies]
    if not (factors := [name for name, kept in zip(table.factors, varies, strict=False) if kept]):
        raise TransnetError("The table has no factor that varies between samples.")
    if gaps := int(np.count_nonzero(is_gap := np.isnan(levels))):
        gappy = [factors[at] for at in np.flatnonzero(is_gap.any(axis=1))]
        notes.append(f"Filled {counted(gaps, 'missing factor value')} with the factor's mean: {listed(gappy)}.")
    if (
        table.targets
        and 1 < len(factors) <= _FEW_SWITCHES
        and all(len(set(row)) == 2 for row in levels[: len(factors)])
    ):
        notes.append(
            "Every factor has two levels. For a circuit of logic, write the targets as 0 and 1: a truth table."
        )
    used = f"Used {counted(len(rows), 'sample')} and {counted(len(levels), 'gene')} of the table"
    parts = f": {counted(len(factors), 'factor')} and {counted(len(table.targets), 'target')}" if table.targets else ""
    groups, series = ([labels[row] for row in rows] if labels else None for labels in (table.groups, table.series))
    samples, times = [table.samples[row] for row in rows], None if table.times is None else table.times[rows]
    return CleanTable(factors, samples, groups or series, times, levels, [f"{used}{parts}.", *notes], series)


def _transformed(table: ExpressionTable, normalize: bool | None, log2: bool | None, notes: list[str]) -> np.ndarray:
    """The table's own levels, turned, and corrected for depth and logged if they are counts or the scenario asks."""
    is_counts = _are_counts(table) if normalize is None else normalize
    is_logged = is_counts if log2 is None else log2
    conditions = table.conditions if is_counts else []
    levels = table.all_levels.T
    is_negative = np.fmin.reduce(levels, axis=1) < 0
    is_negative[conditions] = False
    if (is_counts or is_logged) and is_negative.any():
        gene = int(is_negative.argmax())
        sample = np.argmax(levels[gene] < 0)
        raise TransnetError(
            f"{[*table.factors, *table.targets][gene]!r} is negative in sample {table.samples[sample]}, so it is no "
            f"count, and may be a log already. Leave it out, or set {'log2' if log2 else 'normalize'} = false."
        )
    steps, as_given = [], levels[conditions]
    if is_counts and table.background.shape[1] >= _LEAST_GENES:
        sizes, method = size_factors(table.background)
        levels /= sizes
        steps.append(f"corrected for sequencing depth ({method})")
    elif is_counts:
        steps.append("too few genes to correct for sequencing depth")
    if is_logged:
        levels[conditions] = 0
        np.log2(np.add(levels, 1, out=levels), out=levels)
        steps.append("taken as log2(x + 1)")
    levels[conditions] = as_given
    if is_counts:
        notes.insert(0, f"Read as raw counts: {', then '.join(steps)}. environment.normalize = false turns this off.")
    elif not is_logged and np.nanmin(levels) >= 0 and (largest := np.nanmax(levels)) >= 1000:
        name = [*table.factors, *table.targets][int(np.nanargmax(np.fmax.reduce(levels, axis=1)))]
        notes.append(
            f"{name} reaches {largest:,.0f}, so a few samples may dominate the fit. "
            "To take the log of every level, set environment.log2 = true."
        )
    return levels


def _are_counts(table: ExpressionTable) -> bool:
    """Whether the table is plainly one of counts. Of others whose genes move together, the user is asked."""
    stride, genes = table.background.size // 1_000_000 // 2 * 2 + 1, table.background.shape[1] + len(table.targets)
    background = table.background[::stride]
    if _look_like_counts(np.hstack([background, table.all_levels[::stride, len(table.factors) :]])):
        if genes >= _MANY_GENES:
            return True
        kind = "whole numbers"
    else:  # Salmon's estimates may all have fractions. TPM has one total, and logs are small.
        totals, kind = np.nansum(background, axis=1), "levels"
        is_large = genes >= _MANY_GENES and not (background < 0).any() and (background >= 1000).any()
        if not (is_large and totals.max() > 2 * totals.min()):
            return False
    if not _move_together(background):
        return False
    if table.says_counts:
        return True
    raise Doubt(
        f"The table's {genes:,} genes are {kind} that rise and fall together. That may be the depth at which each "
        "sample was sequenced, which would pass for regulation, or a true response. Are they raw counts?",
        {
            "keep the levels as they are": ("environment.normalize", False),
            "leave out the depth, as for raw counts": ("environment.normalize", True),
        },
    )


def _move_together(counts: np.ndarray) -> bool:
    """Tell whether the mean correlation of two genes is above 0.1, and beyond chance."""
    logs = np.ma.log(np.ma.masked_invalid(counts) + 1)
    logs = logs[:, (logs.std(axis=0) > 1e-9).filled(False)]
    samples, genes = logs.shape
    if genes < _LEAST_GENES:
        return False
    # This is 1 for independent genes, give or take sqrt(2 / samples).
    shared = ((logs - logs.mean(axis=0)) / logs.std(axis=0)).sum(axis=1).var() / genes
    return bool(shared - 1 > max(0.1 * (genes - 1), 4 * np.sqrt(2 / samples)))


def _look_like_counts(levels: np.ndarray) -> bool:
    """Tell whole numbers, samples x genes, from other levels and from small codes such as off and on."""
    positive = levels[levels > 0]
    if not positive.size or np.mean(levels < 0) > 0.01:
        return False
    # RSEM and Salmon share some reads among genes, which leaves fractions in a large table.
    whole = np.mean(positive == np.round(positive))
    is_whole = whole == 1 or (whole > 0.5 and levels.shape[1] >= _MANY_GENES)
    is_sparse = 2 * positive.size < levels.size  # as for single cells
    return bool(is_whole and positive.max() >= (3 if is_sparse else 20))


def size_factors(counts: np.ndarray) -> tuple[np.ndarray, str]:
    """Each sample's relative depth, and the method's name. It is NaN for a sample with no reads.

    The method is DESeq's (Anders and Huber 2010): the median, over the genes that are never 0, of the ratio to the
    gene's geometric mean. Where few genes are never 0, as in single cells, the sample's total serves.
    """
    totals = np.array([np.nansum(row) for row in counts])
    has_reads = totals > 0
    is_complete = (counts > 0)[has_reads].all(axis=0)
    sizes = np.full(len(counts), np.nan)
    if is_complete.sum() < max(_LEAST_GENES, counts.shape[1] / 10):
        sizes[has_reads] = totals[has_reads] / np.median(totals[has_reads])
        return sizes, "total counts"
    rows = np.flatnonzero(has_reads)  # one at a time, since a large table leaves no room for its logs
    means = sum(np.log(counts[row, is_complete]) for row in rows) / len(rows)
    sizes[rows] = np.exp([np.median(np.log(counts[row, is_complete]) - means) for row in rows])
    return sizes, "median of ratios"
