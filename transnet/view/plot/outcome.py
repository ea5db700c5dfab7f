"""What evolved in the end: which regulators and circuits, their degrees, predictions, and what mutations do to them."""

from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullFormatter, PercentFormatter

from transnet.analysis.run_data import RunData
from transnet.compiled.struct import Floats
from transnet.errors import TransnetError, did_you_mean, whole
from transnet.evaluators.levels import Levels, express
from transnet.model.environment import pairs
from transnet.model.genotype import columns_read
from transnet.scenario.features import BOUNDED, Genes
from transnet.view import style
from transnet.view.answer import strength_name, strengths
from transnet.view.network.drawing import draw_grid
from transnet.view.network.key import widest_weight
from transnet.view.plot.axes import RULE, add_legend, plot_axes, say_empty
from transnet.wording import clipped, counted, percent

_MOST_GENES = 6


def plot_regulators(run: RunData, most: int = 15, ax: Axes | None = None) -> Figure:
    most = whole("most", most)
    table, total = run.regulators.head(most), len(run.record.latest)
    ax = plot_axes(ax, height=1.2 + 0.24 * max(4, len(table)))
    rows, has_truth = np.arange(len(table)), table.gene.isin([gene for gene, true in run.target().items() if true])
    found = table.true.fillna(0).astype(int)
    others = table.replicates - found
    bars: tuple[Any, ...] = (
        ("true regulator", 0, found, {"color": style.TRUE}),
        ("spurious", found, others * has_truth, {"color": style.SPURIOUS, "hatch": "////", "ec": style.PAPER}),
        ("truth unknown" if has_truth.any() else None, 0, others * ~has_truth, {"color": style.BLUE}),
    )
    for label, left, width, look in bars:
        if width.any():
            ax.barh(rows, width, 0.72, left, label=label, linewidth=0, **look)
    genes = table.gene if len(run.record.names.outputs) > 1 else [None] * len(table)
    names = [clipped(a) + (f" → {clipped(b)}" if b else "") for a, b in zip(table.regulator, genes, strict=True)]
    ax.set_yticks(rows, map(style.plain, names))
    ax.tick_params(axis="y", length=0)
    left_out = f" (the commonest {most} of {len(run.regulators):,})" * (len(run.regulators) > most)
    ax.set(xlim=(0, total), ylim=(max(len(table), 4) - 0.4, -0.6))
    ax.set_xlabel(f"Replicates with the regulator{left_out}")
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
    if table.empty:
        say_empty(ax, "No regulator matters")
    else:
        weights = ax.secondary_yaxis("right")
        weights.set_yticks(rows, [text.replace("-", "−") for text in strengths(table, 2)])
        weights.tick_params(length=0, labelsize=9)
        weights.spines["right"].set_visible(False)
        weights.set_ylabel(strength_name(table))
    add_legend(ax)
    return style.figure_of(ax)


MOST_CIRCUITS = 6


def shown_circuits(table: pd.DataFrame, most: int) -> pd.DataFrame:
    """The commonest, of which the last makes way for the smallest if that is rarer."""
    smallest = table.sort_values(["genes", "edges"], kind="stable").index[0]
    return table.head(most) if smallest < most or most == 1 else table.loc[[*range(most - 1), smallest]]


def plot_circuits(run: RunData, most: int = MOST_CIRCUITS) -> Figure:
    most = whole("most", most)
    if run.circuits.empty:
        ax = style.new_figure(6, 1).add_subplot()
        ax.set_axis_off()
        say_empty(ax, "No network ended with a loss of at most epsilon.")
        return style.figure_of(ax)
    table, total = shown_circuits(run.circuits, most), run.circuits.replicates.sum()
    titles = [
        f"Circuit {row.Index + 1:,}: in {row.replicates:,} of {total:,}\n"
        f"{counted(row.genes, 'gene')}, {counted(row.edges, 'edge')}"
        for row in table.itertuples()
    ]
    note = f"{len(table)} of the {len(run.circuits):,} circuits." * (len(table) < len(run.circuits))
    together = nx.disjoint_union_all(table.network)
    widest = widest_weight(together)
    if len({abs(weight) for *_, weight in together.edges(data="weight")}) == 1:  # width would say nothing
        return draw_grid(list(table.network), titles, note=note, max_weight=4 * (widest or 1))[0]
    return draw_grid(list(table.network), titles, note=note, key_weight=widest, max_weight=widest or None)[0]


def predictions(run: RunData, replicate: int) -> dict[str, tuple[Floats, Floats]]:
    """Return each measured gene's scaled levels in the scored samples: as measured, and in the last network."""
    record, names = run.record, run.record.names
    if not record.problem.is_measured:
        return {}
    task, organism = record.task(record.world(replicate), [replicate]), record.final_organism(replicate)
    measured = task.targets[0][task.targets[0][:, 1] >= names.factor_count]
    levels = Levels.of_table(task.environment, columns_read(organism, measured))
    genes, time = express(task, organism, levels), record.scenario.time
    scored = pairs(levels.episodes, time.settle or 0)[1] if time and levels.episodes is not None else slice(None)
    return {
        names.outputs[output]: (levels.of(column)[scored], genes[output][scored])
        for output, column in measured[:, :2].astype(np.int64).tolist()
    }


def plot_predictions(run: RunData, replicate: int, gene: str | None = None, ax: Axes | None = None) -> Figure:
    found = predictions(run, replicate)
    if not found:
        raise TransnetError(
            "Predictions need a measured target (target.column). For other targets, see plot.response()."
        )
    if gene is not None and gene not in found:
        hint = did_you_mean(str(gene), found) or f" Choose from: {', '.join(list(found)[:10])}."
        raise TransnetError(f"{gene!r} is not a measured target of this run.{hint}")
    ax, genes, handles = plot_axes(ax, 4.4, 4.5), [gene] if gene else list(found)[:_MOST_GENES], []
    for name, colour, marker in zip(genes, style.PALETTE, "os^Dv<", strict=False):
        measured, predicted = found[name]
        label = f"{clipped(name, 18)}: R² = {1 - np.mean((measured - predicted) ** 2) / measured.var():.3f} in sample"
        look: dict[str, Any] = {"ms": 3.8, "mew": 0, "alpha": 0.6, "rasterized": len(measured) > 1500}
        handles += ax.plot(measured, predicted, marker, color=colour, label=label, **look)
    if gene is None and len(found) > len(genes):
        ax.plot([], [], " ", label=f"{len(found) - len(genes):,} more genes are not shown")
    ends = min(ax.get_xlim()[0], ax.get_ylim()[0]), max(ax.get_xlim()[1], ax.get_ylim()[1])
    ax.plot(ends, ends, color=style.GREY, lw=0.8, zorder=1)
    unit = "scaled from −1 to 1" if Genes.of(run.record.scenario).output_gate in BOUNDED else "z-score"
    ax.set(xlim=ends, ylim=ends, xlabel=f"Measured ({unit})", ylabel=f"Predicted by replicate {replicate} ({unit})")
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    add_legend(ax, handles, columns=1)
    return style.figure_of(ax)


_EVOLVED = style.faded(style.BLUE, 0.6)
LEAST_OUTPUTS = 20  # from which degrees say more than a drawing


def plot_degrees(run: RunData, replicate: int, ax: Axes | None = None) -> Figure:
    table = run.degrees(replicate).query("role == 'output'")
    ax, evolved, true = plot_axes(ax), table.degree.value_counts(), table.true_degree.value_counts()
    handles: list = [ax.bar(evolved.index, evolved, color=_EVOLVED, label=f"evolved in replicate {replicate}")]
    if len(true) and true.sum() == len(table):
        handles += ax.plot(true.index, true, "o", color=style.INK, ms=3.5, label="target")
    if evolved.max() >= 100:
        ax.set(yscale="log", ylabel="Genes (log scale)")
        ax.set_ylim(bottom=0.6)
        ax.yaxis.set_major_formatter(FuncFormatter(lambda y, _: f"{y:,.0f}"))
        ax.yaxis.set_minor_formatter(NullFormatter())
    else:
        ax.set_ylabel("Genes")
        ax.yaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
    ax.xaxis.set_major_locator(MaxNLocator(8, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    ax.set_xlabel("Regulators of a gene (in-degree)")
    add_legend(ax, handles)
    return style.figure_of(ax)


def plot_hubs(run: RunData, replicate: int, most: int = 15, ax: Axes | None = None) -> Figure:
    most = whole("most", most)
    table, factors = run.degrees(replicate).query("role == 'factor'"), run.record.names.factor_count
    hubs = table.sort_values(["degree", "true_degree"], ascending=False).head(most)
    ax, rows = plot_axes(ax, height=max(3.9, 0.9 + 0.2 * len(hubs))), np.arange(len(hubs))
    ax.set_xlabel("Genes that a factor regulates (out-degree)")
    ax.set_yticks(rows, [style.plain(clipped(name)) for name in hubs.name])
    ax.tick_params(axis="y", length=0)
    ax.set_ylim(max(len(hubs), 4) - 0.4, -0.6)
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
    if hubs.empty:
        say_empty(ax, "No regulator matters")
        return style.figure_of(ax)
    handles: list = [ax.barh(rows, hubs.degree, 0.72, color=_EVOLVED, label=f"evolved in replicate {replicate}")]
    if hubs.true_degree.notna().all():
        handles += ax.plot(hubs.true_degree, rows, "o", color=style.INK, ms=3.5, label="target")
    label = f"mean of {counted(factors, 'factor')}"
    ax.axvline(table.degree.sum() / factors, color=style.INK, lw=0.8, ls=(0, (4, 2)), label=label)
    add_legend(ax, handles)
    return style.figure_of(ax)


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
    return style.figure_of(ax)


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
    return style.figure_of(ax)


def plot_fitness_curve(table: pd.DataFrame, ax: Axes | None) -> Figure:
    ax = plot_axes(ax, 5.2, 4.0)
    curves = table.pivot(index="mutations", columns="replicate", values="fitness")
    if curves.empty:
        say_empty(ax, "No mutation can be made")
        return style.figure_of(ax)
    mean = curves.mean(axis=1)
    ax.plot(curves.where(curves > 0), color=style.GREY, linewidth=0.5, alpha=0.5)
    ax.plot(mean.where(mean > 0), "o-", color=_INTERACTIONS["aggravating"], label="mean of the replicates")
    ax.plot(mean.iloc[1] ** mean.index.to_series(), "--", color="black", linewidth=1, label="if effects multiplied")
    ax.set(xlabel="Number of mutations", ylabel="Fitness (1 with no mutation)", yscale="log")
    ax.yaxis.set_major_formatter("{x:.4g}")
    ax.yaxis.set_minor_formatter("{x:.4g}" if curves.min(axis=None) > 0.1 else "")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    add_legend(ax, columns=2)
    return style.figure_of(ax)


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
    return style.figure_of(ax)
