"""The figures of a search."""

import itertools
import math
from typing import Any

import networkx as nx
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from transnet.searches.data import LINEAGE, SearchData, quantile
from transnet.searches.view.summary import levels
from transnet.view import style
from transnet.view.network.drawing import draw
from transnet.view.plot.axes import plot_axes
from transnet.wording import clipped

_MOMENTS = 300
_LEAST_SHARE = 1e-12  # of the target's variance; below it lies rounding
_COLOURS = (style.BLUE, style.VERMILION, style.GREEN, style.ORANGE, style.PURPLE, style.SKY, "#7B4F2A")


def _looks(methods: list[str]) -> dict[str, dict[str, Any]]:
    looks = ({"color": colour, "linestyle": dashes} for dashes in ("-", "--", "-.") for colour in _COLOURS)
    fixed: dict[str, Any] = {"uniform": {"color": style.GREY}, LINEAGE: {"color": "black", "linewidth": 2.4}}
    others = itertools.cycle(looks)
    return {method: fixed.get(method) or next(others) for method in methods}


def _curve(ax: Axes, search: SearchData, method: str, encoding: str, look: dict[str, Any]) -> Line2D:
    """The median with its quartiles, until the last replicate ends. A dot marks that end."""
    rows = search.replicates
    end = max(rows.evaluations[(rows.method == method) & (rows.encoding == encoding)].max(), 1)
    moments = np.geomspace(1, end, _MOMENTS)
    losses = np.maximum(
        search.losses_at(method, encoding, moments), _LEAST_SHARE * search.lineage.record.problem.variance
    )
    low, middle, high = (quantile(losses, share, axis=0) for share in (0.25, 0.5, 0.75))
    ax.fill_between(moments, low, high, step="post", color=look["color"], alpha=0.12, linewidth=0)
    return ax.step(moments, middle, where="post", marker="o", markersize=4, markevery=[-1], **look)[0]


def plot_search(search: SearchData) -> Figure:
    figure = style.new_figure(2.0 + 4.2 * len(search.encodings), 4.4)
    panels = figure.subplots(1, len(search.encodings), sharex=True, sharey=True, squeeze=False)[0]
    key: list[tuple[Line2D, str]] = []
    for ax, encoding in zip(panels, search.encodings, strict=True):
        key = [
            (_curve(ax, search, method, "" if method == LINEAGE else encoding, look), style.plain(clipped(method)))
            for method, look in _looks(search.methods).items()
        ]
        for name, level in levels(search).items():
            dashes = "--" if name == "Epsilon" else ":"
            key.append((ax.axhline(level, color=style.INK, linestyle=dashes, linewidth=1), name.lower()))
        plot_axes(ax).set(xscale="log", yscale="log", xlabel="Networks evaluated")
        ax.set_title(f"Networks as {encoding}", fontsize=11)
    learners = search.history[(search.history.method != LINEAGE) & (search.history.evaluations > 0)]
    if len(learners):
        panels[0].set_xlim(left=min(learners.evaluations.min(), search.offspring) / 2)
    panels[0].set_ylabel(f"Expected loss (median and quartiles of {len(search.lineage.replicates):,})")
    figure.legend(*zip(*key, strict=True), loc="outside right center", frameon=False)
    return figure


def _caption(graph: nx.DiGraph) -> str:
    about = graph.graph
    return (
        clipped(about["method"])
        + (f" on {about['encoding']}" if about["encoding"] else "")
        + f": loss {about['loss']:.3g}"
    )


def draw_networks(search: SearchData, **options: Any) -> Figure:
    """Each method's best network, the least loss first, with one scale for the weights."""
    graphs = sorted(search.networks.values(), key=lambda graph: graph.graph["loss"])
    columns = min(3, len(graphs))
    rows = math.ceil(len(graphs) / columns)
    height = min(max(1.0 + 0.3 * max(map(len, graphs)), 2.2), 6.0)
    figure = style.new_figure(3.8 * columns, height * rows, layout="none")
    panels = figure.subplots(rows, columns, squeeze=False).ravel()
    figure.subplots_adjust(0.01, 0.01, 0.99, 1 - 0.4 / (height * rows), 0.05, 0.5 / height)
    strongest = max((abs(weight) for graph in graphs for *_, weight in graph.edges(data="weight")), default=None)
    for ax, graph in zip(panels, graphs, strict=False):
        defaults: dict[str, Any] = {"title": _caption(graph), "max_weight": strongest, "legend": False}
        draw(graph, ax=ax, **defaults | options)
    for ax in panels[len(graphs) :]:
        ax.remove()
    return figure
