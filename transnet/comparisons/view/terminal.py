"""A comparison's summary, for the terminal."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, Group, RenderableType
from rich.text import Text

from transnet.comparisons.answer import findings
from transnet.comparisons.data import ComparisonData
from transnet.comparisons.labels import label_of_measure, short_keys, title_of_measure, with_interval
from transnet.comparisons.many_genes import ManyGenes
from transnet.comparisons.view.grid import Grid, cell_words
from transnet.comparisons.view.many_genes import FAN_IN_QUESTION, fan_in_sentences, fan_in_table
from transnet.results.estimates import Estimate
from transnet.scenario.cells import VARIANT, shown
from transnet.view.terminal import plain, text_table
from transnet.wording import GAP, clipped, counted, percent, rounded

_MOST_ROWS = 70
_MOST_GRID_COLUMNS = 8
_MOST_LISTED = 8
_LONGEST_LABEL = 32
_COLUMN_GAP = 2


def _success(estimate: Estimate) -> str:
    value, low, high = estimate
    return GAP if math.isnan(value) else f"{percent(value)} ({100 * low:.0f}–{100 * high:.0f})"


def summary_columns(data: ComparisonData) -> dict[str, list[str]]:
    """The figures of each cell as text, by heading, the most telling first."""
    summary, columns = data.summary, {}
    named = data.named_measures
    wait = "recovery_time" if data.measures == ["recovery_time"] and not named else "generations"
    for measure in dict.fromkeys(
        [
            *named,
            *(["success_rate", wait] if data.has_epsilon and (data.aims_at_success or not named) else []),
            *data.measures,
        ]
    ):
        if measure == "success_rate":
            columns["success"] = list(map(_success, data.estimates(measure)))
        else:
            heading = measure if measure == "generations" else label_of_measure(measure)
            columns[heading] = [with_interval(estimate, compact=True) for estimate in data.estimates(measure)]
    for name in (name for name in ("r2", "known", "known_by_chance") if name in summary):
        columns.setdefault(label_of_measure(name), list(map(rounded, summary[name])))
    for name in (
        name for name in ("loss", "commonest_loss", "floor", "edges", "depth", "offspring") if name in summary
    ):
        is_dull = name in ("floor", "depth", "offspring") and summary[name].nunique() < 2
        is_dull |= name in short_keys(data).values() or f"mutation.{name}" in data.derived
        if name not in named and (not is_dull or (name == "floor" and summary[name].max() > 0)):
            columns.setdefault(name.replace("_", " "), list(map(rounded, summary[name])))
    return columns


@dataclass
class _CellTable:
    """A row for each cell. Columns that do not fit the terminal's width go on in a further table."""

    keys: dict[str, list[str]]
    figures: dict[str, list[str]]

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[RenderableType]:
        def width(columns: dict[str, list[str]]) -> int:
            """Headings wrap at their spaces."""
            texts = ([*heading.split(), *cells] for heading, cells in columns.items())
            return sum(max(map(cell_len, column)) + _COLUMN_GAP for column in texts) - _COLUMN_GAP

        tables: list[dict[str, list[str]]] = [{}]
        for heading, cells in self.figures.items():
            if tables[-1] and width(self.keys | tables[-1] | {heading: cells}) > options.max_width:
                tables.append({})
            tables[-1][heading] = cells
        for figures in tables:
            columns = [*self.keys.items(), *figures.items()]
            rows = zip(*(cells[:_MOST_ROWS] for _, cells in columns), strict=True)
            table = text_table([heading for heading, _ in columns], rows, left=len(self.keys))
            table.padding = (0, 0, 0, 1)
            for column, (heading, cells) in zip(table.columns, columns, strict=True):
                column.width = width({heading: cells}) if width(self.keys | figures) <= options.max_width else None
            yield from (Text(), table)


def _grid(data: ComparisonData, grid: Grid) -> list[RenderableType]:
    keys, numbers = grid.keys, grid.numbers
    if numbers.shape[1] > _MOST_GRID_COLUMNS:
        keys, numbers = keys[::-1], numbers.T
    if numbers.shape[1] > _MOST_GRID_COLUMNS or numbers.shape[0] > _MOST_ROWS:
        return []
    measure, short = data.measures[0], short_keys(data)
    words = cell_words(data, measure)
    texts = [f"{value} ({remark})" if value and remark else value or remark for value, remark in words]
    headings = [short[keys[0]], *(clipped(shown(label), _LONGEST_LABEL) for label in data.axes[keys[1]])]
    caption = f"{title_of_measure(measure)}, by {short[keys[0]]} (rows) and {short[keys[1]]} (columns)"
    rows = (
        [clipped(shown(data.cells[row[0]][keys[0]]), _LONGEST_LABEL), *(texts[number] for number in row)]
        for row in numbers
    )
    return [Text(), plain(caption, "cyan"), text_table(headings, rows)]


def derived_lines(data: ComparisonData) -> dict[str, str]:
    """For each derived default that differs: its values, and where they hold if one axis decides that."""
    lines, finished = {}, data.finished
    for key, values in data.derived.items():
        distinct = list(dict.fromkeys(value for value in values if value is not None))
        deciding = [
            axis
            for axis in data.keys
            if len({(data.cells[n][axis], values[n]) for n in finished}) == len({data.cells[n][axis] for n in finished})
        ]
        if len(distinct) > _MOST_LISTED or not deciding:
            is_range = len(distinct) > 2 and all(isinstance(value, int | float) for value in distinct)
            listed = "; ".join(map(shown, distinct[:_MOST_LISTED])) + ("; ..." if len(distinct) > _MOST_LISTED else "")
            lines[key] = f"{rounded(min(distinct))} to {rounded(max(distinct))}" if is_range else listed
            continue
        axis, where = deciding[0], defaultdict(dict)  # type: ignore[var-annotated]
        for number in (number for number in finished if values[number] is not None):
            where[values[number]][clipped(shown(data.cells[number][axis]), _LONGEST_LABEL)] = None
        prefix = "" if axis == VARIANT else f"{short_keys(data)[axis]} = "
        lines[key] = "; ".join(f"{shown(value)} for {prefix}{', '.join(labels)}" for value, labels in where.items())
    return lines


def _about(data: ComparisonData) -> str:
    about, summary = counted(len(data.cells), "cell"), data.summary.iloc[data.finished]
    if summary["replicates"].nunique() == 1:
        about += f" of {counted(summary['replicates'].iloc[0], 'replicate')}"
    if len(summary) and summary["offspring"].nunique() == 1:
        about += f", {rounded(summary['offspring'].iloc[0])} offspring a generation"
    return about if "seed" in data.keys else f"{about}, seed {data.settings['seed']}"


def comparison_summary(data: ManyGenes) -> RenderableType:
    parts: list[RenderableType] = [plain(data.title, "bold"), plain(_about(data), "dim")]
    if data.finished:
        grid, short = Grid.of(data), short_keys(data)
        parts += _grid(data, grid) if len(grid.keys) == 2 else []
        keys = {short[key]: [clipped(shown(cell[key]), _LONGEST_LABEL) for cell in data.cells] for key in data.keys}
        parts.append(_CellTable(keys, summary_columns(data)))
        if len(data.cells) > _MOST_ROWS:
            parts.append(plain(f"and {len(data.cells) - _MOST_ROWS:,} more cells, in the summary table", "dim"))
        parts.append(plain("In brackets: 95% intervals. Times and last losses are medians, the rest means.", "dim"))
        parts += [part for paragraph in findings(data) for part in (Text(), plain(paragraph))]
    elif data.unfinished:
        parts.append(plain(data.unfinished))
    if len(data.fan_in_needed):
        needed = fan_in_table(data)
        rows = needed.head(_MOST_ROWS).itertuples(index=False)
        parts += [Text(), plain(FAN_IN_QUESTION, "cyan"), text_table(list(needed), rows)]
        parts += [Text(), *map(plain, fan_in_sentences(data))]
    if data.cautions:
        parts += [Text(), *map(plain, data.cautions)]
    if data.derived:
        parts += [Text(), plain("These derived defaults differ between cells, and may add to the effect:", "yellow")]
        parts += [plain(f"  {key}: {line}") for key, line in derived_lines(data).items()]
    if data.notes:
        parts += [Text(), *map(plain, data.notes[:_MOST_LISTED])]
    if data.failures:
        parts += [Text(), plain(f"{len(data.failures):,} of {len(data.cells):,} cells failed:", "bold red")]
        parts += [plain(f"  {data.name(n)}: {why}", "red") for n, why in list(data.failures.items())[:_MOST_LISTED]]
        parts.append(plain("`transnet resume` on the results folder tries them again.", "red"))
    return Group(*parts)
