"""Plots of the tables of `mutation_effects` and `epistasis`."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter

from transnet.view import style
from transnet.view.plot.axes import RULE, add_legend, plot_axes, root, say_empty
from transnet.wording import percent

_EFFECTS = {"beneficial": style.BLUE, "neutral": RULE, "harmful": style.VERMILION, "lethal": style.INK}
_INTERACTIONS = {"none": RULE, "aggravating": style.VERMILION, "alleviating": style.BLUE, "sign": style.GREEN}
_BINS = 36
_SIZES = (1e-12, 1e12)  # what a logarithmic axis shows; a diverging loop has an effect far beyond


def _label(table: pd.DataFrame, kind: str) -> str:
    return f"{kind} ({percent((table.kind == kind).mean())})"


def plot_effects(table: pd.DataFrame, ax: Axes | None) -> Figure:
    ax = plot_axes(ax)
    sizes = {kind: table.effect[table.kind == kind].abs().clip(*_SIZES) for kind in ("harmful", "beneficial")}
    every = np.concatenate(list(sizes.values()))
    if len(every):
        bins = np.geomspace(every.min() / 1.01, max(1.01 * every.max(), 10 * every.min()), _BINS + 1)
        for kind, values in sizes.items():
            shares = np.histogram(values, bins)[0] / len(table)
            ax.stairs(shares, bins, fill=True, color=_EFFECTS[kind], alpha=0.75, label=_label(table, kind))
        ax.set_xscale("log")
    else:
        say_empty(ax, "No mutation is beneficial or harmful")
    for kind in ("neutral", "lethal") if len(table) else ():
        ax.plot([], [], " ", label=f"not shown: {_label(table, kind)}")
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.set(xlabel="Size of the change in loss (log scale)", ylabel="Share of all mutations")
    add_legend(ax, columns=2)
    return root(ax)


def plot_robustness(table: pd.DataFrame, ax: Axes | None) -> Figure:
    groups = {"all": table, **{str(kind): rows for kind, rows in table.groupby("mutation")}} if len(table) else {}
    ax = plot_axes(ax, height=1.4 + 0.32 * max(len(groups), 3))
    left = np.zeros(len(groups))
    for kind, colour in _EFFECTS.items():
        shares = [(rows.kind == kind).mean() for rows in groups.values()]
        ax.barh(range(len(groups)), shares, left=left, color=colour, height=0.72)
        left += shares
    if not groups:
        say_empty(ax, "No mutation can be made")
    ax.set_yticks(range(len(groups)), [f"{name} ({len(rows):,})" for name, rows in groups.items()])
    ax.invert_yaxis()
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.set(xlim=(0, 1), xlabel="Share of the mutations of each kind")
    add_legend(ax, [Patch(color=colour, label=kind) for kind, colour in _EFFECTS.items()], columns=4)
    return root(ax)


def plot_epistasis(table: pd.DataFrame, ax: Axes | None) -> Figure:
    ax = plot_axes(ax, 5.2, 5.0)
    viable = table[table.kind != "lethal"]
    points = np.clip([viable.effect_1 + viable.effect_2, viable.effect_both], -_SIZES[1], _SIZES[1])
    for kind, colour in _INTERACTIONS.items() if len(table) else ():
        apart, together = points[:, viable.kind == kind]
        ax.scatter(apart, together, s=9, color=colour, linewidths=0, label=_label(table, kind))
    if (table.kind == "lethal").any():
        ax.plot([], [], " ", label=f"not shown: {_label(table, 'lethal')}")
    if points.any():
        # Effects span many powers of ten, on either side of 0.
        linear = 10.0 ** np.floor(np.log10(max(np.quantile(np.abs(points), 0.2), np.abs(points).max() * 1e-4)))
        ends = min(1.5 * points.min(), -0.2 * linear), max(1.5 * points.max(), linear)
        ax.set_xscale("symlog", linthresh=linear)
        ax.set_yscale("symlog", linthresh=linear)
        ax.plot(ends, ends, color=style.GREY, linewidth=0.7, zorder=0)
        ax.set(xlim=ends, ylim=ends)
    else:
        say_empty(ax, "No viable pair of mutations changes the loss")
    ax.set(xlabel="Sum of the two changes in loss", ylabel="Change in loss with both mutations")
    add_legend(ax, columns=2)
    return root(ax)
