"""What evolved in the end: which regulators, and how well they predict."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from transnet.analysis.run_data import RunData
from transnet.compiled.struct import Floats
from transnet.errors import TransnetError, did_you_mean
from transnet.model.response import responses
from transnet.view import style
from transnet.view.plot.axes import add_legend, plot_axes, root, say_empty
from transnet.wording import clipped

_MOST_GENES = 6


def plot_regulators(run: RunData, most: int = 15, ax: Axes | None = None) -> Figure:
    """Plot how often each regulator evolved; see `Plots.regulators`."""
    if not isinstance(most, int) or most < 1:
        raise TransnetError(f"most is the number of regulators to show, at least 1, not {most!r}.")
    table, total = run.regulators.head(most), len(run.record.latest)
    ax = plot_axes(ax, height=1.2 + 0.24 * max(4, len(table)))
    rows, has_truth = np.arange(len(table)), table.gene.isin([gene for gene, true in run.target().items() if true])
    others = table.replicates - table.true
    bars: tuple[Any, ...] = (
        ("true regulator", 0, table.true, {"color": style.TRUE}),
        ("spurious", table.true, others * has_truth, {"color": style.SPURIOUS, "hatch": "////", "ec": style.PAPER}),
        ("measured target" if has_truth.any() else None, 0, others * ~has_truth, {"color": style.BLUE}),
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
        weights.set_yticks(rows, [f"{weight:+.2g}".replace("-", "−") for weight in table.weight])
        weights.tick_params(length=0, labelsize=9)
        weights.spines["right"].set_visible(False)
        weights.set_ylabel("Median weight")
    add_legend(ax)
    return root(ax)


def predictions(run: RunData, replicate: int) -> dict[str, tuple[Floats, Floats]]:
    """Return each measured gene's standardised levels, as measured and as the last network predicts them."""
    record, names = run.record, run.record.names
    world = record.world(replicate)
    environment, found = record.environment(world.environment), {}
    evolved = responses(record.final_organism(replicate), names)
    for output, column in record.target(replicate, world.target)[:, :2].astype(np.int64).tolist():
        if column >= names.factor_count and environment.table is not None:
            factors, weights = np.array(list(evolved[output]), np.int64), np.array(list(evolved[output].values()))
            predicted = environment.shared * weights @ environment.table[factors]
            found[names.outputs[output]] = environment.table[np.array([column])][0], predicted
    return found


def plot_predictions(run: RunData, replicate: int, gene: str | None = None, ax: Axes | None = None) -> Figure:
    """Plot predicted against measured expression; see `Plots.predictions`."""
    found = predictions(run, replicate)
    if not found:
        raise TransnetError(
            "Predictions need a measured target (target.column). For a target with known weights, see plot.weights()."
        )
    if gene is not None and gene not in found:
        hint = did_you_mean(str(gene), found) or f" Choose from: {', '.join(list(found)[:10])}."
        raise TransnetError(f"{gene!r} is not a measured target of this run.{hint}")
    ax, genes, handles = plot_axes(ax, 4.4, 4.5), [gene] if gene else list(found)[:_MOST_GENES], []
    for name, colour, marker in zip(genes, style.PALETTE, "os^Dv<", strict=False):
        measured, predicted = found[name]
        label = f"{clipped(name, 18)}: R² = {1 - np.mean((measured - predicted) ** 2):.3f} in sample"
        look: dict[str, Any] = {"ms": 3.8, "mew": 0, "alpha": 0.6, "rasterized": len(measured) > 1500}
        handles += ax.plot(measured, predicted, marker, color=colour, label=label, **look)
    if gene is None and len(found) > len(genes):
        ax.plot([], [], " ", label=f"{len(found) - len(genes):,} more genes are not shown")
    ends = min(ax.get_xlim()[0], ax.get_ylim()[0]), max(ax.get_xlim()[1], ax.get_ylim()[1])
    ax.plot(ends, ends, color=style.GREY, lw=0.8, zorder=1)
    ax.set(xlim=ends, ylim=ends, xlabel="Measured (z-score)", ylabel=f"Predicted by replicate {replicate} (z-score)")
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    add_legend(ax, handles, columns=1)
    return root(ax)
