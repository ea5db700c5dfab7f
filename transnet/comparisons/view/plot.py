"""The plot of a comparison: curves over a number, points over categories, or heat maps."""

import math
import textwrap
from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from transnet.comparisons.answer import BEYOND_REACH
from transnet.comparisons.data import ComparisonData
from transnet.comparisons.labels import is_numeric, short_name, title_of_measure
from transnet.comparisons.view.grid import Grid, cell_words
from transnet.comparisons.view.heat import heat_maps, is_logarithmic, tick_text
from transnet.compiled.struct import Floats, Ints
from transnet.errors import TransnetError
from transnet.scenario.cells import VARIANT
from transnet.view import style
from transnet.wording import clipped, rounded

_MOST_MEASURES = 4
_MOST_NAMED = 100
_MARKERS = "osD^vP*X"


def add_title(page: Figure, title: str) -> None:
    lines = textwrap.wrap(title, int(page.get_figwidth() * 10), max_lines=3, placeholder="…")
    page.suptitle(style.plain("\n".join(lines)), fontsize=11.5, color=style.INK)


def _numeric_axis(ax: Axes, places: Floats) -> None:
    """Logarithmic if the values are spaced that way, with room for a zero."""
    positive = np.sort(places[places > 0])
    is_spread = len(positive) > 1 and positive[-1] >= 8 * positive[0] and places.min() >= 0
    if is_spread and len(places) > 2:
        gaps, ratios = np.diff(np.sort(places)), np.diff(np.log(positive))
        if ratios.max() / ratios.min() < gaps.max() / gaps.min():
            zero: dict[str, Any] = {"linthresh": positive[0], "linscale": 0.7} if places.min() == 0 else {}
            ax.set_xscale("symlog" if zero else "log", **zero)
    if len(places) <= 8:
        ax.set_xticks(places, list(map(rounded, places)))
        ax.xaxis.set_minor_locator(ticker.NullLocator())


def _series(ax: Axes, places: Floats, estimates: Floats, is_curve: bool, **look: Any) -> None:
    """Points with their intervals. An interval that has no upper end runs off the plot."""
    value, low, high = estimates.T
    if is_curve:
        ax.plot(places, value, markersize=5, linewidth=1.4, **look)
    else:
        ax.plot(value, places, markersize=5, linestyle="none", **look)
    is_bounded = np.isfinite(value + low + high)
    lines = ax.vlines if is_curve else ax.hlines
    lines(places[is_bounded], low[is_bounded], high[is_bounded], colors=look["color"], linewidth=1.2, alpha=0.7)


def _open_intervals(ax: Axes, places: Floats, estimates: Floats, is_curve: bool, colour: str) -> None:
    value, low, high = estimates.T
    is_open = np.isfinite(value) & np.isinf(high)
    lines, end = (ax.vlines, ax.get_ylim()[1]) if is_curve else (ax.hlines, ax.get_xlim()[1])
    lines(places[is_open], low[is_open], end, colors=colour, linewidth=1.2, alpha=0.7, linestyles=":")


def _panel(ax: Axes, data: ComparisonData, key: str, series: Ints, names: list[str], measure: str) -> None:
    """`series` has a row of cells for each curve. Categories run down the page, where their names have room."""
    labels = data.axes[key]
    is_curve = is_numeric(labels)
    places = np.array(labels, float) if is_curve else np.arange(len(labels), dtype=float)
    order = np.argsort(places)
    places, series = places[order], series[:, order]
    estimates, words = np.array(data.estimates(measure)), cell_words(data, measure)
    across, along = (ax.xaxis, ax.yaxis) if is_curve else (ax.yaxis, ax.xaxis)
    set_scale, set_limits = (ax.set_yscale, ax.set_ylim) if is_curve else (ax.set_xscale, ax.set_xlim)
    shifts = np.zeros(len(series)) if is_curve else 0.6 * ((np.arange(len(series)) + 0.5) / len(series) - 0.5)
    colours = [style.PALETTE[row % len(style.PALETTE)] for row in range(len(series))]
    floors = data.summary["floor"].to_numpy() if measure == "loss" else np.zeros(len(words))
    for row, numbers in enumerate(series):
        look = {"color": colours[row], "marker": _MARKERS[row % len(_MARKERS)], "label": names[row] or " "}
        _series(ax, places + shifts[row], estimates[numbers], is_curve, **look)
        if (is_above := floors[numbers] > 0).any():
            points = (places[is_above] + shifts[row], floors[numbers][is_above])
            marker = "_" if is_curve else "|"
            ax.scatter(*(points if is_curve else points[::-1]), 220, style.INK, marker=marker, lw=1, gid="floor")
    if measure == "success_rate":
        set_limits(-0.04, 1.04)
        along.set_major_formatter(ticker.PercentFormatter(1))
    else:
        if is_logarithmic(estimates[:, 0]):
            set_scale("log")
        elif np.isfinite(estimates[:, 0]).any() and np.nanmin(estimates[:, 0]) >= 0:
            top = max(ax.dataLim.y1 if is_curve else ax.dataLim.x1, 0) or 1.0
            set_limits(-0.03 * top, 1.08 * top)
        along.set_major_formatter(ticker.FuncFormatter(lambda value, _: rounded(value)))
        along.set_minor_formatter(ticker.NullFormatter())
    if is_curve:
        _numeric_axis(ax, places)
        ax.update_datalim(np.column_stack([places, places]), updatey=False)
        ax.autoscale_view()
    else:
        step = math.ceil(len(labels) / _MOST_NAMED)
        ax.set_yticks(places[::step], list(map(tick_text, labels[::step])), fontsize=9)
        ax.set_ylim(len(labels) - 0.5, -0.5)
        ax.autoscale_view()
    ax.set_autoscale_on(False)
    for row, numbers in enumerate(series):
        _open_intervals(ax, places + shifts[row], estimates[numbers], is_curve, colours[row])
        _mark_missing(ax, places + shifts[row], [words[number] for number in numbers], is_curve, row, colours[row])
    across.set_label_text("" if key == VARIANT else style.plain(clipped(key, 40)))
    along.set_label_text(textwrap.fill(title_of_measure(measure), 34))
    along.grid(color="#E8E8E8")
    ax.set_axisbelow(True)
    ax.spines[["top", "right"]].set_visible(False)


def _mark_missing(
    ax: Axes, places: Floats, words: list[tuple[str, str]], is_curve: bool, row: int, colour: str
) -> None:
    """A cell with no value says why: in words among categories, and by a mark above a curve."""
    for place, (value, remark) in zip(places, words, strict=True):
        if value or len(places) > _MOST_NAMED:
            continue
        if is_curve:
            marker = "x" if remark == BEYOND_REACH else "^" if remark.startswith("did not") else "."
            look: dict[str, Any] = {"color": colour, "fillstyle": "none", "linestyle": "none", "clip_on": False}
            ax.plot(place, 1.03 + 0.045 * row, marker=marker, transform=ax.get_xaxis_transform(), gid=remark, **look)
        else:
            ax.text(
                0.99, place, remark, transform=ax.get_yaxis_transform(), ha="right", va="center", color=colour, size=8
            )


def _legend(page: Figure, names: list[str]) -> None:
    from matplotlib.lines import Line2D

    handles = page.axes[0].get_lines()[: len(names)] if len(names) > 1 else []
    labels = names if handles else []
    marks = {line.get_gid(): line.get_marker() for ax in page.axes for line in ax.get_lines() if line.get_gid()}
    if any(collection.get_gid() == "floor" for ax in page.axes for collection in ax.collections):
        marks["floor"] = "_" if page.axes[0].get_ylim()[0] < page.axes[0].get_ylim()[1] else "|"
    for remark, marker in marks.items():
        handles = [*handles, Line2D([], [], marker=marker, color=style.INK, fillstyle="none", linestyle="none")]
        labels = [*labels, str(remark)]
    if handles:
        columns = max(1, int(page.get_figwidth() / (0.8 + 0.075 * max(map(len, labels)))))
        page.legend(handles, labels, loc="outside lower center", ncols=columns, frameon=False, fontsize=9)


def _lines(data: ComparisonData, grid: Grid, measures: list[str]) -> Figure:
    """The numeric key with the most values runs along the axis, and each combination of the others is a series."""
    key = max(reversed(grid.keys), key=lambda key: (is_numeric(data.axes[key]), len(data.axes[key])))
    labels = data.axes[key]
    series = np.moveaxis(grid.numbers, grid.keys.index(key), -1).reshape(-1, len(labels))
    others = [other for other in grid.keys if other != key]
    names = [style.plain(clipped(short_name(data, numbers[0], others), 48)) for numbers in series]
    is_curve = is_numeric(labels)
    across = 2 if len(measures) == 4 and is_curve else len(measures)
    down = len(measures) // across
    height = 3.2 if is_curve else max(1.8, min(16, 0.9 + len(labels) * (0.1 + 0.12 * len(series))))
    margin = 0.6 if is_curve else 0.5 + 0.07 * max(len(tick_text(label)) for label in labels)
    page = style.new_figure(max(5.5, 3.7 * across + margin), height * down + 0.8)
    for ax, measure in zip(page.subplots(down, across, squeeze=False).flat, measures, strict=True):
        _panel(ax, data, key, series, names, measure)
        if not is_curve:
            ax.label_outer()
    _legend(page, names)
    return page


def plot_comparison(data: ComparisonData, measure: str | list[str] | None = None, kind: str | None = None) -> Figure:
    """See `Comparison.plot`."""
    grid = Grid.of(data)
    if kind not in (None, "lines", "heatmap"):
        raise TransnetError(f'kind should be "lines" or "heatmap", not {kind!r}.')
    if kind == "heatmap" and len(grid.keys) < 2:
        raise TransnetError('A heat map needs two varied keys. Use kind = "lines".')
    if not data.finished:
        raise TransnetError("Every cell failed, so there is nothing to plot.")
    has_curves = len(grid.keys) == 2 and grid.keys[0] == VARIANT and is_numeric(data.axes[grid.keys[1]])
    is_lines = kind == "lines" or len(grid.keys) == 1 or (not kind and has_curves and len(grid.numbers) <= 6)
    measures = [measure] if isinstance(measure, str) else list(measure or data.measures[:_MOST_MEASURES])
    if not measure and is_lines and not data.settings.get("measures") and data.has_epsilon:
        measures += ["success_rate", "loss"]
    page = _lines(data, grid, measures) if is_lines else heat_maps(data, grid, measures)
    add_title(page, data.title)
    return page
