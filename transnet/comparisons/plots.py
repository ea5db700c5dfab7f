"""The figures of a comparison: heat maps, curves and points, each cell's loss over time, and its typical network."""

import functools
import itertools
import math
import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.collections import PatchCollection
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Ellipse, Patch, Rectangle
from matplotlib.transforms import ScaledTranslation

from transnet.analysis.findings import EXTINCT, UNRECOVERED
from transnet.analysis.floor import FAILURES
from transnet.analysis.measures import measure_named, replicate_values
from transnet.analysis.run_data import RunData
from transnet.analysis.structure import modules
from transnet.comparisons.answer import FAILED, UNFINISHED, CellWords, cell_words, label, short_name, title_of_measure
from transnet.comparisons.data import ComparisonData
from transnet.compiled.struct import Floats, Ints
from transnet.errors import TransnetError
from transnet.model.network import without_silent
from transnet.scenario.cells import VARIANT, shown
from transnet.scenario.words import key_words
from transnet.view import answer as say
from transnet.view import style
from transnet.view.network.drawing import draw_grid
from transnet.view.network.key import widest_weight
from transnet.view.plot.axes import add_legend, generation_axis, mark_changes, plot_axes
from transnet.view.plot.history import (
    Trajectories,
    add_epsilon,
    first_replicates,
    loss_axis,
    say_if_thin,
    settles_early,
)
from transnet.wording import capital, clipped, rounded

MOST_PANELS = 24
_MOST_TICKS = 24
_LONGEST_TICK = 22
_LARGEST_WORDED = (12, 8)  # rows and columns
_EMPTY: dict[str, dict[str, Any]] = {
    FAILURES["no"]: {"facecolor": "#E6E6E6", "hatch": "///", "edgecolor": "#C8C8C8"},
    FAILURES["yes"]: {"facecolor": "#FBDDBF"},
    FAILURES["unknown"]: {"facecolor": "#FDF3C4"},
    UNRECOVERED: {"facecolor": "#FBDDBF"},
    EXTINCT: {"facecolor": "#E9C6DA"},
    UNFINISHED: {"facecolor": style.PAPER, "hatch": "--", "edgecolor": "#D5DADE"},
    FAILED: {"facecolor": style.PAPER, "hatch": "xx", "edgecolor": "#EDB795"},
}
_NO_VALUE: dict[str, Any] = {"facecolor": "#F4F0E6"}


def legend_name(words: CellWords) -> str:
    """A legend has no room for each cell's counts."""
    return words.kind if words.kind == words.remark else f"no median: some {words.kind}"


def is_logarithmic(values: Floats) -> bool:
    known = values[np.isfinite(values)]
    return bool(len(known) and known.min() > 0 and known.max() > 20 * known.min())


def tick_text(label: object) -> str:
    return style.plain(clipped(shown(label), _LONGEST_TICK))


def colour_scale(measure: str, values: Floats) -> Normalize:
    known = values[np.isfinite(values)]
    if measure == "success_rate" or not len(known):
        return Normalize(0, 1)
    if is_logarithmic(known):
        return LogNorm(known.min(), known.max())
    # From zero, so that a small difference does not take the whole range of colours.
    return Normalize(min(0, known.min()), known.max() or 1)


def _is_worded(data: ComparisonData) -> bool:
    """Whether a heat map's cells have room for words."""
    return bool(np.less_equal(data.grid.shape[-2:], _LARGEST_WORDED).all())


def _label_axes(ax: Axes, data: ComparisonData, keys: list[str]) -> None:
    for axis, key in zip((ax.yaxis, ax.xaxis), keys, strict=True):
        labels = data.axes[key]
        step = math.ceil(len(labels) / _MOST_TICKS)
        axis.set_ticks(np.arange(len(labels))[::step] + 0.5, list(map(tick_text, labels[::step])), fontsize=9)
        axis.set_label_text(style.plain(clipped(key_words(key), 40)))
    if max(len(tick_text(label)) for label in data.axes[keys[1]]) > (10 if len(data.axes[keys[1]]) <= 8 else 2):
        for text in ax.get_xticklabels():
            text.set(rotation=40, ha="right", rotation_mode="anchor")
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)


def _map(ax: Axes, data: ComparisonData, numbers: Ints, measure: str, has_bar: bool) -> None:
    """`numbers` are the cells of one heat map. Without words it has a colour bar in any case."""
    values, words, is_worded = data.values(measure), cell_words(data, measure), _is_worded(data)
    norm = colour_scale(measure, values)
    mesh = ax.pcolormesh(np.ma.masked_invalid(values[numbers]), norm=norm, cmap="viridis_r")
    empty: dict[str, list[Rectangle]] = {}
    for (row, column), number in np.ndenumerate(numbers):
        value, remark, kind = words[number]
        ink = style.PAPER if value and norm(values[number]) > 0.45 else style.INK
        write = functools.partial(ax.text, column + 0.5, ha="center", va="center", color=ink)
        if not value:
            empty.setdefault(kind, []).append(Rectangle((column, row), 1, 1))
        if is_worded and value:
            write(row + (0.3 if remark else 0.5), value, fontsize=10)
            write(row + 0.7, textwrap.fill(remark, 24), fontsize=6 if len(remark) < 45 else 5)
        elif is_worded:
            width, size = (14, 8.5) if len(remark) < 30 else (22, 6)
            write(row + 0.5, textwrap.fill(remark, width), fontsize=size)
    for kind, boxes in empty.items():
        ax.add_collection(PatchCollection(boxes, linewidth=0, **_EMPTY.get(kind, _NO_VALUE)))
    rows, columns = numbers.shape
    if max(rows, columns) <= 40:
        ax.hlines(range(1, rows), 0, columns, colors=style.PAPER, linewidth=1.5)
        ax.vlines(range(1, columns), 0, rows, colors=style.PAPER, linewidth=1.5)
    ax.set(xlim=(0, columns), ylim=(rows, 0))
    _label_axes(ax, data, data.varied[-2:])
    where = clipped(short_name(data, numbers[0, 0], data.varied[:-2]), 48)
    ax.set_title(style.plain(f"{where}\n{title_of_measure(data, measure)}".strip()), fontsize=10)
    if np.isfinite(values).any() and (has_bar or not is_worded):
        bar = ax.figure.colorbar(mesh, ax=ax, format=ticker.FuncFormatter(lambda value, _: rounded(value)), aspect=18)
        bar.ax.yaxis.set_minor_formatter(ticker.NullFormatter())
        bar.outline.set_visible(False)


def heat_maps(data: ComparisonData, measures: list[str]) -> Figure:
    """The last two keys span each map. There is a map for each measure and each combination of the other keys."""
    rows, columns = data.grid.shape[-2:]
    facets, is_worded = data.grid.reshape(-1, rows, columns), _is_worded(data)
    shown_facets = facets[:MOST_PANELS]
    measures = measures[: max(1, 12 // len(facets))]
    count = len(shown_facets) * len(measures)
    most_across = max(1, min(4, 14 // columns)) if is_worded else 2
    across = min(len(shown_facets) if len(facets) > 1 else len(measures), most_across)
    across = 2 if count == 4 and across == 3 else across
    down = math.ceil(count / across)
    width, height = (1.15 * columns, 0.58 * rows) if is_worded else (min(7, 2 + columns / 4), min(8, 2 + rows / 5))
    margin = 1.7 + 0.07 * max(len(tick_text(label)) for label in data.axes[data.varied[-2]])
    page = style.new_figure(max(5.5, across * (width + margin)), down * (max(height, 1.5) + 1.1) + 0.6)
    for position, (measure, numbers) in enumerate(itertools.product(measures, shown_facets), 1):
        _map(page.add_subplot(down, across, position), data, numbers, measure, position % len(shown_facets) == 0)
    remarks = {legend_name(each): each.kind for name in measures for each in cell_words(data, name) if not each.value}
    if remarks and not is_worded:
        handles = [Patch(label=remark, linewidth=0, **_EMPTY.get(kind, _NO_VALUE)) for remark, kind in remarks.items()]
        page.legend(handles=handles, loc="outside lower center", ncols=3, frameon=False)
    elif len(facets) > MOST_PANELS:
        page.supxlabel(f"The first {MOST_PANELS} of {len(facets):,} maps", fontsize=9, color=style.GREY)
    return page


_MOST_MEASURES = 4
_MOST_NAMED = 100
_MOST_SERIES = 8  # in each of several panels
_MARK_STEP = 0.045  # of the height, between the rows of marks above a panel
_MARKERS = "osD^vP*X"
_MISSING = {FAILURES["no"]: "x", FAILURES["yes"]: "^", UNRECOVERED: "^", FAILURES["unknown"]: "d", EXTINCT: "v"}


def _numeric_axis(ax: Axes, places: Floats) -> None:
    """Logarithmic if the ascending values are spaced that way, with room for a zero."""
    positive = places[places > 0]
    is_spread = len(positive) > 1 and positive[-1] >= 8 * positive[0] and places.min() >= 0
    if is_spread and len(places) > 2:
        gaps, ratios = np.diff(places), np.diff(np.log(positive))
        if ratios.max() / ratios.min() < gaps.max() / gaps.min():
            zero: dict[str, Any] = {"linthresh": positive[0], "linscale": 0.7} if places.min() == 0 else {}
            ax.set_xscale("symlog" if zero else "log", **zero)
    ax.update_datalim(np.column_stack([places, places]), updatey=False)
    if len(places) <= 8:
        ax.set_xticks(places, list(map(rounded, places)))
        ax.xaxis.set_minor_locator(ticker.NullLocator())


def _measure_axis(ax: Axes, name: str, measure: str, estimates: Floats, floors: Floats) -> None:
    """Scale the axis "x" or "y". Every cell counts towards its limits, so that panels share a scale."""
    axis, values = getattr(ax, f"{name}axis"), estimates[:, 0]
    levels = np.append(estimates[np.isfinite(estimates)], floors[floors > 0])
    ax.update_datalim(np.column_stack([levels, levels]), updatex=name == "x", updatey=name == "y")
    if measure == "success_rate":
        ax.set(**{f"{name}lim": (-0.04, 1.04)})
    elif is_logarithmic(values):
        ax.set(**{f"{name}scale": "log"})
        if levels.max() < (300 if name == "y" else 100) * np.nanmin(values):  # or the ticks would collide
            axis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))
    elif np.isfinite(values).any() and np.nanmin(values) >= 0:
        top = levels.max() or 1.0
        ax.set(**{f"{name}lim": (-0.03 * top, 1.08 * top)})
    axis.set_major_formatter(lambda value, _: say.number(value, measure))
    axis.set_minor_formatter(ticker.NullFormatter())
    axis.grid(color="#E8E8E8")


def _panel(ax: Axes, data: ComparisonData, key: str, series: Ints, names: list[str], measure: str) -> None:
    """`series` has a row of cells for each curve. Categories run down the page, where their names have room."""
    labels, is_curve = data.axes[key], data.is_numeric(key)
    places = np.sort(np.array(labels, float)) if is_curve else np.arange(len(labels), dtype=float)
    estimates, words = np.array(list(map(tuple, data.estimates(measure)))), cell_words(data, measure)
    floors = data.summary["floor"].to_numpy() * (measure in ("loss", "commonest_loss", "best_loss"))
    across, along = (ax.xaxis, ax.yaxis) if is_curve else (ax.yaxis, ax.xaxis)
    _measure_axis(ax, "y" if is_curve else "x", measure, estimates, floors)
    if is_curve:
        _numeric_axis(ax, places)
    else:
        step = math.ceil(len(labels) / _MOST_NAMED)
        ax.set_yticks(places[::step], list(map(tick_text, labels[::step])), fontsize=9)
        ax.set_ylim(len(labels) - 0.5, -0.5)
    ax.autoscale_view()
    ax.set_autoscale_on(False)
    # Series stand a little apart, or one's intervals would hide another's.
    inches = 3 / 72 if is_curve and len(series) <= _MOST_SERIES else 0.0
    bars, order = (ax.vlines, 1) if is_curve else (ax.hlines, -1)
    for row, numbers in enumerate(series):
        offset, colour = row - (len(series) - 1) / 2, style.PALETTE[row % len(style.PALETTE)]
        at = places if is_curve else places + 0.6 * offset / len(series)
        aside = ax.transData + ScaledTranslation(inches * offset, 0, ax.figure.dpi_scale_trans)
        look: dict[str, Any] = {"color": colour, "transform": aside}
        (value, low, high), marker = estimates[numbers].T, _MARKERS[row % len(_MARKERS)]
        ax.plot(*(at, value)[::order], marker + "-" * is_curve, ms=5, lw=1.4, label=names[row] or " ", **look)
        # An interval that has no upper end is dotted, and runs off the plot.
        has_bar, top = np.isfinite(value + low), np.minimum(high, along.get_view_interval()[1])
        dashes: Any = np.where(np.isinf(high[has_bar]), ":", "-").tolist() or "-"
        bars(at[has_bar], low[has_bar], top[has_bar], lw=1.2, alpha=0.7, linestyles=dashes, **look)
        if (is_above := floors[numbers] > 0).any():
            x, y = (at[is_above], floors[numbers][is_above])[::order]
            ax.scatter(x, y, s=220, c=style.INK, marker="_" if is_curve else "|", lw=1, gid="floor")
        _mark_missing(ax, at, [words[number] for number in numbers], is_curve, row, colour)
    across.set_label_text("" if key == VARIANT else style.plain(clipped(key_words(key), 40)))
    along.set_label_text(textwrap.fill(title_of_measure(data, measure), 34))
    ax.set_axisbelow(True)
    ax.spines[["top", "right"]].set_visible(False)


def _mark_missing(ax: Axes, places: Floats, words: list[CellWords], is_curve: bool, row: int, colour: str) -> None:
    """A cell with no value says why: in words among categories, and by a mark above a curve."""
    look: dict[str, Any] = {"color": colour, "clip_on": False}
    for place, each in zip(places, words, strict=True):
        if each.value or len(places) > _MOST_NAMED:
            continue
        if is_curve:
            look |= {"marker": _MISSING.get(each.kind, "."), "gid": legend_name(each), "fillstyle": "none", "ls": ""}
            ax.plot(place, 1.03 + _MARK_STEP * row, transform=ax.get_xaxis_transform(), **look)
        else:
            ax.text(
                0.99, place, each.remark, transform=ax.get_yaxis_transform(), ha="right", va="center", size=8, **look
            )


def _legend(holder: Axes | Figure, names: list[str]) -> None:
    """Of the series and the marks: within the user's axes, or below all the panels of a page."""
    axes = holder.axes if isinstance(holder, Figure) else [holder]
    handles = [line for line in axes[0].get_lines() if not line.get_gid()][: len(names)] if len(names) > 1 else []
    marks = {str(line.get_gid()): line.get_marker() for ax in axes for line in ax.get_lines() if line.get_gid()}
    if any(collection.get_gid() == "floor" for ax in axes for collection in ax.collections):
        marks["floor"] = "_" if axes[0].get_ylim()[0] < axes[0].get_ylim()[1] else "|"
    labels = [*names[: len(handles)], *marks]
    handles += [Line2D([], [], marker=mark, color=style.INK, fillstyle="none", ls="none") for mark in marks.values()]
    if handles and isinstance(holder, Figure):
        columns = max(1, int(holder.get_figwidth() / (0.8 + 0.075 * max(map(len, labels)))))
        holder.legend(handles, labels, loc="outside lower center", ncols=columns, frameon=False, fontsize=9)
    elif handles:
        holder.legend(handles, labels, frameon=False, fontsize=8)


def _along(data: ComparisonData) -> str:
    """The numeric key with the most values runs along the axis."""
    return max(reversed(data.varied), key=lambda key: (data.is_numeric(key), len(data.axes[key])))


def _panels(data: ComparisonData, coloured: list[str]) -> tuple[Ints, list[str]]:
    """The cells by panel, series and place, and the series' names. Each combination of the `coloured` keys is one."""
    key = _along(data)
    others = [other for other in data.varied if other != key]
    cells = np.moveaxis(data.along(key), list(map(others.index, coloured)), range(-1 - len(coloured), -1))
    panels = cells.reshape(-1, math.prod(len(data.axes[each]) for each in coloured), len(data.axes[key]))
    return panels, [style.plain(clipped(short_name(data, number, coloured), 60)) for number in panels[0, :, 0]]


def _lines(data: ComparisonData, coloured: list[str], measures: list[str]) -> Figure:
    """A panel for each measure and, on one scale, for each combination of the keys that are not in colour or along."""
    key, (panels, names) = _along(data), _panels(data, coloured)
    rest, is_curve = [other for other in data.varied if other not in (key, *coloured)], data.is_numeric(key)
    drawn, labels = panels[:MOST_PANELS], data.axes[key]
    if rest:
        count = len(data.axes[rest[-1]])
        across = count if count <= 4 else 3 if count % 3 == 0 else 4
    else:
        across = 2 if len(measures) == 4 and is_curve else len(measures)
    slots = math.ceil(len(drawn) / across) * across if rest else 1  # of each measure
    down = slots * len(measures) // across
    height = 3.2 if is_curve else max(1.8, min(16, 0.9 + len(labels) * (0.1 + 0.12 * len(names))))
    margin = 0.6 if is_curve else 0.5 + 0.07 * max(len(tick_text(label)) for label in labels)
    page = style.new_figure(max(5.5, (2.9 if rest else 3.7) * across + margin), height * down + 0.8)
    for (block, measure), (position, series) in itertools.product(enumerate(measures), enumerate(drawn)):
        ax = page.add_subplot(down, across, (slot := block * slots + position) + 1)
        _panel(ax, data, key, series, names, measure)
        has_marks = is_curve and np.isnan(data.values(measure)).any()
        if title := "\n".join(clipped(short_name(data, series[0, 0], [other]), 36) for other in rest):
            ax.set_title(style.plain(title), fontsize=9.5, y=1 + _MARK_STEP * len(names) if has_marks else 1)
        if slot % across and (rest or not is_curve):
            ax.set_ylabel("")
            ax.tick_params(labelleft=False)
    _legend(page, names)
    if len(panels) > len(drawn):
        page.text(0.01, 0.005, f"The first {len(drawn)} of {len(panels):,} panels", fontsize=9, color=style.GREY)
    return page


def plot_comparison(
    data: ComparisonData, measure: str | list[str] | None = None, kind: str | None = None, ax: Axes | None = None
) -> Figure:
    """See `Comparison.plot`."""
    if kind not in (None, "lines", "heatmap"):
        raise TransnetError(f'kind should be "lines" or "heatmap", not {kind!r}.')
    if kind == "heatmap" and len(data.varied) < 2:
        raise TransnetError('A heat map needs two varied keys. Use kind = "lines".')
    if not data.finished:
        raise TransnetError("Every cell failed, so there is nothing to plot.")
    measures = [measure] if isinstance(measure, str) else list(measure or data.measures[:_MOST_MEASURES])
    others = [key for key in data.varied if key != _along(data)]
    if ax is not None:
        if measure and len(measures) > 1:
            raise TransnetError("One ax holds one measure. Call plot once for each, with an ax of its own.")
        if kind != "heatmap":
            (series,), names = _panels(data, others)
            _panel(ax, data, _along(data), series, names, measures[0])
            _legend(ax, names)
        elif len(data.varied) > 2:
            raise TransnetError("A heat map over more than two keys has several panels, so it cannot take ax.")
        else:
            _map(ax, data, data.grid, measures[0], has_bar=False)
        return style.figure_of(ax)

    few = [key for key in others if len(data.axes[key]) <= _MOST_SERIES]
    has_curves = len(data.varied) == 2 and data.varied[0] == VARIANT and data.is_numeric(data.varied[1])
    if len(data.varied) > 2 and kind != "heatmap" and few:
        page = _lines(data, [max(few, key=lambda key: (key == VARIANT, len(data.axes[key])))], measures)
    elif kind == "lines" or len(data.varied) == 1 or (not kind and has_curves and len(data.grid) <= 6):
        if not measure and not data.settings.get("measures") and data.has_epsilon:
            measures += ["success_rate", data.loss_measure]
        page = _lines(data, others, measures)
    else:
        page = heat_maps(data, measures)
    lines = textwrap.wrap(data.title, int(page.get_figwidth() * 10), max_lines=3, placeholder="…")
    page.suptitle(style.plain("\n".join(lines)), fontsize=11.5, color=style.INK)
    return page


MOST_CELLS = 24


def plot_cell_losses(data: ComparisonData, numbers: Sequence[int], ax: Axes | None = None) -> Figure:
    """Plot the median loss of each of a few cells, with the middle half of its replicates."""
    if not 1 <= len(numbers) <= MOST_CELLS:
        raise TransnetError(f"Choose 1 to {MOST_CELLS} cells, not {len(numbers):,}, as in plot_loss(cells=[0, 1]).")
    runs = {short_name(data, number, data.keys): data.run(number) for number in numbers}
    ax, curves = plot_axes(ax), {}
    for name, run in runs.items():
        replicates = first_replicates(run, 200)
        generations, losses = Trajectories.of(run, replicates, 400).losses(replicates)
        curves[name] = generations, np.quantile(losses, [0.25, 0.5, 0.75], axis=0)
    epsilons = {run.record.scenario.epsilon for run in runs.values()}
    levels = [epsilon for epsilon in epsilons if epsilon and len(epsilons) == 1]
    least = loss_axis(ax, np.concatenate([levels, *(bands.ravel() for _, bands in curves.values())]))
    handles, colours = [], style.PALETTE[:6]
    for index, (name, (generations, bands)) in enumerate(curves.items()):
        low, median, high = bands.clip(least)
        colour, dashes = colours[index % len(colours)], ("-", "--", ":", "-.")[index // len(colours) % 4]
        handles += ax.plot(generations, median, color=colour, ls=dashes, lw=1.7, label=clipped(name, 70))
        ax.scatter(generations[-1], median[-1], 16, color=colour)  # apart, or it would hide the legend's dashes
        ax.fill_between(generations, low, high, color=colour, alpha=0.13, lw=0)
    for epsilon in levels:
        add_epsilon(ax, epsilon)
    lasts = [int(g[-1]) for g, _ in curves.values()]
    schedules = {tuple((each.at, each.every) for each in run.record.scenario.changes) for run in runs.values()}
    is_early = max(lasts) > 20 * max(min(lasts), 2) or all(settles_early(g, b[1]) for g, b in curves.values())
    generation_axis(ax, max(lasts), log=is_early and not any(schedules))
    if len(schedules) == 1:
        mark_changes(ax, next(iter(runs.values())), max(lasts))
    say_if_thin(ax, *runs.values())
    ax.set_ylabel("Loss (median and middle half)")
    add_legend(ax, handles, columns=max(1, min(4, 75 // (6 + max(map(len, runs))))))
    return style.figure_of(ax)


MOST_NETWORKS = 16


def leading_value(data: ComparisonData, run: RunData, replicate: int) -> str:
    """One replicate's value of the leading measure; nothing if that is the loss, which is always given."""
    if (measure := data.measures[0]) in (data.loss_measure, "success_rate"):
        return ""
    value = replicate_values(run, measure)[replicate]
    name = capital(label(data, measure))
    return f"{name}: {'never reached' if value == math.inf else rounded(value)}"


def typical_words(data: ComparisonData) -> str:
    """What a cell's typical replicate has, such as "the median loss". A single replicate has no rate."""
    if data.measures[0] == "success_rate":
        return "the commoner outcome"
    has_no_median = measure_named(data.measures[0]).average == "wait" and np.isnan(data.values(data.measures[0])).any()
    return f"the median {label(data, data.measures[0])}" + " (if most failed, their median loss)" * bool(has_no_median)


def draw_comparison(data: ComparisonData, numbers: Sequence[int] | None = None) -> Figure:
    """See `Comparison.draw`."""
    note = f"Each is the replicate with {typical_words(data)}, and has its own scale of widths."
    across = data.grid.shape[-1] if numbers is None and len(data.varied) > 1 else 0
    if numbers is None:
        numbers = range(len(data.cells))
        if len(numbers) > MOST_NETWORKS:
            numbers, across = np.linspace(0, len(numbers) - 1, 9).round().astype(int).tolist(), 0
            note = f"{len(numbers)} of {len(data.cells):,} cells. {note}"
    if not len(numbers):
        raise TransnetError("Name at least one cell to draw.")
    graphs, titles, shows_modules = [], [], data.measures[0] == "modularity"
    for cell in numbers:
        graph, lines = None, [FAILED if cell in data.failures else UNFINISHED]
        if cell not in data.missing:
            replicate = data.typical_replicate(run := data.run(cell))
            graph = without_silent(run.network(replicate)) if shows_modules else run.network(replicate)
            widest = f"; widest line {rounded(widest_weight(graph))}" * bool(widest_weight(graph))
            lines = [leading_value(data, run, replicate), f"loss {rounded(run.network_losses[replicate])}{widest}"]
        graphs.append(graph)
        titles.append("\n".join(filter(None, [clipped(short_name(data, cell, data.varied), 80), *lines])))
    note += " Shades mark the modules. Silent genes are left out." * shows_modules
    page, places = draw_grid(graphs, titles, across if across <= 5 else 0, heading=data.title, note=note)
    for ax, graph, place in zip(page.axes, graphs, places, strict=False):
        for module, colour in zip(modules(graph) if graph and shows_modules else (), itertools.cycle(style.PALETTE)):
            for gene in sorted(module):
                ax.add_patch(Ellipse(place[gene], 66, 40, color=colour, alpha=0.3, lw=0, zorder=0, clip_on=False))
    return page
