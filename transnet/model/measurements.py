"""From an expression table, as read, to an environment: counts, gaps, unusable factors and standardisation."""

import re
from dataclasses import dataclass

import numpy as np

from transnet.compiled.struct import Floats, Ints
from transnet.errors import TransnetError
from transnet.formats.names import name_finder
from transnet.formats.table.read import ExpressionTable
from transnet.model import counts
from transnet.model.environment import Environment, Scaling
from transnet.model.episodes import arranged, step_length
from transnet.model.similar import similar_sets
from transnet.scenario.schema import EnvironmentSection
from transnet.wording import counted, listed

_LEAST_ROWS = 3
_MOST_NAMED = 12


@dataclass(eq=False)
class Measurements:
    """The usable part of a table."""

    factors: list[str]
    samples: list[str]
    groups: list[str] | None  # as the user gave them
    times: Floats | None
    levels: Floats  # (factors, then measured targets) x samples, not standardised: NaN marks a gap
    notes: list[str]
    together: list[str] | None = None  # what folds keep whole: the groups, or else sets of similar samples
    has_bounded_targets: bool = False  # whether the outputs are sigmoid or threshold genes

    @property
    def is_truth_table(self) -> bool:
        """Whether every gene has two levels, and each combination of the factors has one sample."""
        factors, samples = len(self.factors), len(self.samples)
        if samples != 2**factors or self.times is not None or any(len(np.unique(row)) != 2 for row in self.levels):
            return False
        return np.unique(self.levels[:factors], axis=1).shape[1] == samples

    def similar(self, least: int) -> list[str]:
        """Label the sets of samples whose factors are alike. The targets have no say."""
        factors = self.levels[: len(self.factors)]
        return similar_sets(Scaling.of(factors).apply(factors), least)

    def _rows(self, rows: Ints | None) -> Floats:
        return self.levels if rows is None else self.levels[:, rows]

    def scaling(self, rows: Ints | None = None) -> Scaling:
        """From all samples, or from some `rows` alone. A bounded gene's target spans -1 to 1."""
        levels, factors = self._rows(rows), len(self.factors)
        scaling = Scaling.of(levels)
        if self.has_bounded_targets:
            low, high = levels[factors:].min(axis=1), levels[factors:].max(axis=1)
            scaling.mean[factors:], scaling.deviation[factors:] = (high + low) / 2, (high - low) / 2
        return scaling

    def episodes(self, rows: Ints | None = None) -> Ints | None:
        """Of a time course, or of `rows` that are whole episodes of it."""
        if self.times is None:
            return None
        rows = np.arange(len(self.samples)) if rows is None else rows
        return arranged([self.groups[row] if self.groups else "" for row in rows], self.times[rows])

    def environment(self, smoothness: float, scaling: Scaling, rows: Ints | None = None) -> Environment:
        """The environment of all samples, or of some `rows`."""
        table = scaling.apply(self._rows(rows))
        return Environment(len(self.factors), smoothness, table=table, episodes=self.episodes(rows))


def usable_measurements(table: ExpressionTable, section: EnvironmentSection, needed: list[str]) -> Measurements:
    """Leave out samples that lack a target, and factors that are constant or copy one unless they are `needed`."""
    notes = list(table.notes)
    names = [*table.factors, *table.targets]
    levels = _transformed(table, section, notes)
    is_usable = ~np.isnan(levels[len(table.factors) :]).any(axis=0) & ~np.isnan(levels).all(axis=0)
    rows = np.flatnonzero(is_usable)
    if lost := [table.samples[row] for row in np.flatnonzero(~is_usable)]:
        notes.append(f"Left out {counted(len(lost), 'sample')} with no value for the target: {_named(lost)}.")
        levels = levels[:, rows]
    if len(rows) < _LEAST_ROWS:
        problem = f"The table has {counted(len(rows), 'usable sample')}; at least {_LEAST_ROWS} are needed."
        raise TransnetError(" ".join([problem, *notes]))
    find = name_finder(names)
    required = {*table.targets, *(name for wanted in needed for name in find(wanted))}
    is_kept = np.fmax.reduce(levels, axis=1) > np.fmin.reduce(levels, axis=1)
    if constant := [names[at] for at in np.flatnonzero(~is_kept)]:
        for name in required.intersection(constant):
            raise TransnetError(f"{name!r} has the same value, or none, in every sample, so it cannot be standardised.")
        notes.append(f"Left out {counted(len(constant), 'constant factor')}: {_named(constant)}.")
    for row, target in enumerate(table.targets if section.factors is None else (), len(table.factors)):
        copies = [at for at in _copies(target, levels[row], names, levels) if is_kept[at] and names[at] not in required]
        if copies:
            notes.append(f"Left out copies of the target {target}: {_named([names[at] for at in copies])}.")
            is_kept[copies] = False
    factors = [name for name, kept in zip(table.factors, is_kept, strict=False) if kept]
    if not factors:
        raise TransnetError("The table has no factor that varies between samples and is not a copy of the target.")
    if not is_kept.all():
        levels = levels[is_kept]
    if gaps := int(np.isnan(levels).sum()):
        notes.append(f"Filled {counted(gaps, 'missing factor value')} with the factor's mean.")
    used = f"Used {counted(len(rows), 'sample')} and {counted(len(levels), 'gene')} of the table"
    parts = f": {counted(len(factors), 'factor')} and {counted(len(table.targets), 'target')}" if table.targets else ""
    groups = [table.groups[row] for row in rows] if table.groups else None
    times = None if table.times is None else table.times[rows]
    if times is not None:
        groups = groups or [""] * len(rows)
        notes.insert(0, _course_note(groups, times, lost))
    samples = [table.samples[row] for row in rows]
    return Measurements(factors, samples, groups, times, levels, [f"{used}{parts}.", *notes])


def _course_note(groups: list[str], times: Floats, lost: list[str]) -> str:
    try:
        step = step_length(groups, times)
    except TransnetError as error:
        cause = f" The target has no value in {_named(lost)}." if lost else ""
        raise TransnetError(f"{error}{cause}") from None
    return f"Read as a time course of {counted(len(set(groups)), 'episode')}, with times {step:.3g} apart."


def _named(names: list[str]) -> str:
    return listed(names, _MOST_NAMED)


def _transformed(table: ExpressionTable, section: EnvironmentSection, notes: list[str]) -> Floats:
    """Factors, then targets, x samples: corrected for depth and logged, if they are counts or the scenario asks."""
    levels = np.concatenate([table.levels.T, table.target_levels.T])
    is_counts = section.normalize
    if is_counts is None:
        stride = max(1, table.background.size // 1_000_000 // 2 * 2 + 1)
        is_counts = counts.are_counts(np.hstack([table.background[::stride], table.target_levels[::stride]]))
    is_logged = is_counts if section.log2 is None else section.log2
    if (is_counts or is_logged) and (levels < 0).any():
        gene, sample = np.argwhere(levels < 0)[0]
        raise TransnetError(
            f"{[*table.factors, *table.targets][gene]!r} is negative in sample {table.samples[sample]}, so the table "
            f"seems to hold logs already. Leave out {'log2' if section.log2 else 'normalize'} = true."
        )
    steps = []
    if is_counts and table.background.shape[1] >= counts.LEAST_GENES:
        sizes, method = counts.size_factors(table.background)
        levels /= sizes
        steps.append(f"corrected for sequencing depth ({method})")
    elif is_counts:
        steps.append("too few genes to correct for sequencing depth")
    if is_logged:
        np.log2(np.add(levels, 1, out=levels), out=levels)
        steps.append("taken as log2(x + 1)")
    if is_counts:
        notes.insert(0, f"Read as raw counts: {', then '.join(steps)}. environment.normalize = false turns this off.")
    elif not is_logged and np.nanmin(levels) >= 0 and (largest := np.nanmax(levels)) >= 1000:
        notes.append(f"Levels reach {largest:,.0f}, so a few samples may dominate the fit. log2 = true takes logs.")
    return levels


def _copies(target: str, own: Floats, names: list[str], levels: Floats) -> list[int]:
    """The rows with the target's own values, or R's name for a repeat, or its name with more and nearly its values."""
    close = 0.01 * own.std()
    near = np.flatnonzero(~(np.abs(levels[:, :3] - own[:3]) > close).any(axis=1))
    found = {int(at) for at in near if not (np.abs(levels[at] - own) > close).any()}
    repeat = re.compile(rf"{re.escape(target)}\.(\.\.)?\d{{1,3}}", re.IGNORECASE)
    within = re.compile(rf"(?<![^\W_]){re.escape(target)}(?![^\W_])", re.IGNORECASE)
    for at, name in enumerate(names):
        if within.search(name):
            known = ~np.isnan(levels[at])
            varies = known.any() and np.ptp(levels[at, known]) > 0 and np.ptp(own[known]) > 0
            if repeat.fullmatch(name) or (varies and np.corrcoef(levels[at, known], own[known])[0, 1] > 0.8):
                found.add(at)
    return sorted(found)
