"""A run over its generations: the loss, the weights, and the kinds of mutation that were kept."""

import itertools
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator, PercentFormatter

from transnet.analysis.measures import standard_of
from transnet.analysis.run_data import RunData
from transnet.compiled.struct import Floats, Ints
from transnet.model.genotype import BASAL, Edges
from transnet.model.names import Names
from transnet.model.network import responses
from transnet.results.record import Rows
from transnet.view import style
from transnet.view.plot.axes import RULE, add_legend, change_times, generation_axis, mark_changes, plot_axes, say_empty
from transnet.wording import clipped, counted

MOST_REPLICATES = 1000
POINTS = 1000


def spread_out(last: int, count: int) -> Ints:
    """At most `count` (4 or more) whole numbers from 0 to `last`, both included. Denser early, when most happens."""
    if last < count:
        return np.arange(last + 1)
    early, even = np.geomspace(1, last, count // 2), np.linspace(0, last, count - count // 2 + 1)
    return np.unique(np.concatenate([early, even]).round().astype(np.int64))


def first_replicates(run: RunData, most: int = MOST_REPLICATES) -> list[int]:
    """Replicates are independent, so the first few are a fair sample."""
    return list(range(min(most, len(run.record.latest))))


@dataclass(frozen=True)
class Trajectories:
    """For some replicates, the rows of history at a common choice of generations, and each one's last row."""

    rows: dict[int, Rows]
    loss_column: str
    turn_ends: Ints  # at which a thin history has no row, but a recovery before them must show

    @classmethod
    def of(cls, run: RunData, replicates: Sequence[int], points: int = POINTS) -> "Trajectories":
        record, chosen = run.record, sorted(set(replicates))
        last, step = max(map(record.last_generation, chosen)), record.scenario.record_every
        at = np.array(change_times(run, last), np.int64)
        grid = np.unique(np.concatenate([spread_out(last // step, points) * step, at, (at - 1) // step * step]))
        # Points in step with the turns of a world would show the same moment of each, so each turn has both ends.
        period = record.period or step
        starts = np.unique(grid // period * period) if record.period else grid[:0]
        ends = np.minimum(starts + period - 1, last)
        grid = np.unique(np.concatenate([grid, starts, ends // step * step]))
        kept = [record.latest[chosen]]
        for block in record.history_blocks(chosen):
            generations = block["generation"].astype(np.int64)
            is_final = generations == record.latest["generation"][block["replicate"].astype(np.int64)]
            is_of_note = (generations % step > 0) & np.isin(generations // period * period, starts)
            kept.append(block[(np.isin(generations, grid) | is_of_note) & ~is_final])
        rows = np.concatenate(kept)
        rows = rows[np.lexsort((rows["generation"], rows["replicate"]))]
        parts = np.split(rows, np.searchsorted(rows["replicate"], chosen[1:]))
        return cls(dict(zip(chosen, parts, strict=True)), run.loss_column, ends)

    def curve(self, replicate: int) -> Floats:
        """Rows of generation and loss."""
        return np.column_stack([self.rows[replicate]["generation"], self.rows[replicate][self.loss_column]])

    def losses(self, replicates: Sequence[int]) -> tuple[Floats, Floats]:
        """Generations, and a row of losses for each replicate. One that has stopped keeps its last loss.

        Leaving it out instead would make the curve that of the slowest replicates alone.
        """
        chosen = [self.rows[replicate] for replicate in replicates]
        grid = max(chosen, key=lambda rows: rows["generation"][-1])["generation"]
        grid = np.union1d(grid, self.turn_ends[self.turn_ends < grid[-1]])
        losses = [
            rows[self.loss_column][np.searchsorted(rows["generation"], grid, side="right") - 1] for rows in chosen
        ]
        return grid, np.array(losses)


MOST_LINES = 20
_DECADES = 12  # Further below the greatest loss there is only rounding error.


def plot_loss(run: RunData, ax: Axes | None = None, sample: Trajectories | None = None) -> Figure:
    """Plot the replicates' losses; see `Plots.loss`. A `sample` must hold the `first_replicates`."""
    ax, replicates = plot_axes(ax), first_replicates(run)
    sample = sample or Trajectories.of(run, replicates)
    generations, losses = sample.losses(replicates)
    last, count, total = int(generations[-1]), len(replicates), len(run.record.latest)
    low, median, high = np.quantile(losses, [0.1, 0.5, 0.9], axis=0)
    shown = [sample.curve(replicate) for replicate in replicates[:MOST_LINES]]
    levels = _add_levels(ax, run)
    means = np.median(replace(sample, loss_column="loss").losses(replicates)[1], axis=0)
    least = loss_axis(ax, np.concatenate([low, high, means, levels, *(line[:, 1] for line in shown)]))
    shown = [np.maximum(line, [0, least]) for line in shown]

    label = "replicate 0" if total == 1 else f"median of {'the first ' * (count < total)}{count:,}"
    marker = None if last else "o"
    handles: list[Any] = ax.plot(generations, median.clip(least), color=style.BLUE, lw=2, label=label, marker=marker)
    if run.record.scenario.population:
        handles += ax.plot(generations, means.clip(least), color=style.ORANGE, lw=1, label="population's mean")
    if count >= 5:
        look: dict[str, Any] = {"color": style.BLUE, "alpha": 0.16, "lw": 0, "label": "middle 80%"}
        handles.append(ax.fill_between(generations, low.clip(least), high.clip(least), **look))
    if count > 1:
        label = "replicates" if len(shown) == total else f"first {len(shown)} replicates"
        lines = LineCollection(shown, colors="#5B6770", linewidths=0.5, alpha=0.45, zorder=1.5, label=label)
        handles.append(ax.add_collection(lines, autolim=False))
    ends, outcomes = np.array([line[-1] for line in shown]), run.record.outcomes()[: len(shown)]
    for outcome, marker, colour in (("success", "o", style.GREEN), ("extinct", "X", style.VERMILION)):
        stopped = ends[(outcomes == outcome) & (outcome == "extinct" or bool(run.record.scenario.stop_at_success))]
        if len(stopped):
            handles += ax.plot(*stopped.T, marker, color=colour, ms=5.5, mec=style.PAPER, mew=0.5, label=outcome)

    generation_axis(ax, last, log=not run.record.scenario.changes and settles_early(generations, median.clip(least)))
    if (run.record.latest["generation"][replicates] < last).any():
        ax.set_xlabel(f"{ax.get_xlabel()}; a stopped replicate counts at its last loss")
    say_if_thin(ax, run)
    name = "Loss (minus the fitness)" if "fitness" in (run.record.scenario.plugins or ()) else "Loss"
    ax.set_ylabel(f"{name} of the {standard_of(run.loss_column)} genotype" if run.record.scenario.population else name)
    mark_changes(ax, run, last)
    add_legend(ax, handles)
    return style.figure_of(ax)


def say_if_thin(ax: Axes, *runs: RunData) -> None:
    """Say what a curve stands on, where that is little of each turn."""
    if any(run.record.skips_turns for run in runs):
        said = "Recorded mostly just after a change, and on recovery. A turn with none shows its first loss."
        ax.annotate(said, (0.5, 0), (0, -3), ax.xaxis.label, "offset points", ha="center", va="top", size=8)


def settles_early(generations: Floats, losses: Floats) -> bool:
    """Whether nine tenths of the fall in log loss come in the first tenth of the generations."""
    height = losses if losses.min() < 0 else np.log(losses.clip(1e-300))
    settled = generations[np.argmax(height <= 0.1 * height[0] + 0.9 * height.min())]
    return bool(generations[-1] >= 100 and 0 < settled < generations[-1] / 10)


def add_epsilon(ax: Axes, epsilon: float) -> None:
    """Mark the loss that counts as success."""
    ax.axhline(epsilon, color=style.INK, ls=(0, (5, 3)), lw=0.9, label=f"ε = {epsilon:.3g}")


def _add_levels(ax: Axes, run: RunData) -> list[float]:
    levels, floors = [], run.representability.floors
    if epsilon := run.record.scenario.epsilon:
        add_epsilon(ax, epsilon)
        levels.append(epsilon)
    # A floor holds for the last world alone.
    if not run.record.schedule.changes and (floor := float(np.median(floors))) > 10**-_DECADES:
        label = (
            f"{'median ' * bool(np.ptp(floors))}floor {'=' if run.representability.is_exact.all() else '≥'} {floor:.3g}"
        )
        ax.axhline(floor, color=style.VERMILION, ls=(0, (1, 1.5)), lw=1.4, label=label, zorder=3)
        levels.append(floor)
    return levels


def loss_range(values: Floats, epsilon: float | None = None) -> tuple[float, float, bool]:
    """Return the ends of an axis that shows these losses, and whether it is logarithmic."""
    values = values[np.isfinite(values)]
    if values.min(initial=0) < 0:  # minus a fitness, whose zero means nothing
        margin = 0.05 * float(np.ptp(values) or -values.min())
        return float(values.min()) - margin, float(values.max()) + margin, False
    values = np.append(values, epsilon or 0)
    top = float(values.max(initial=0)) or 1.0
    bottom = float(values[values > top * 10**-_DECADES].min(initial=top))
    if top < 8 * bottom:
        return 0.0, 1.06 * top, False
    margin = (top / bottom) ** 0.04
    return bottom / margin, top * margin, True


def loss_axis(ax: Axes, values: Floats, epsilon: float | None = None) -> float:
    """Scale y to `values`, and return the least loss that it can show. Below a logarithmic scale that stands for 0."""
    bottom, top, is_log = loss_range(values, epsilon)
    if not is_log:
        ax.set_ylim(bottom, top)
        return bottom
    ax.set_yscale("log")
    locator, zero = LogLocator(subs=(1, 2, 5) if top < 300 * bottom else (1,)), bottom / (top / bottom) ** 0.1
    ax.yaxis.set_major_locator(locator)
    ax.yaxis.set_minor_locator(NullLocator())
    # Plain numbers spare the start of matplotlib's parser of mathematics, which is slow.
    ax.yaxis.set_major_formatter(FuncFormatter(lambda y, _: "0" if y == zero else f"{y:g}".replace("e-0", "e-")))
    ax.set_ylim(bottom, top)
    if (values < bottom).any():
        ax.set_yticks([zero, *(tick for tick in locator() if bottom <= tick <= top)])
        ax.set_ylim(zero / (top / bottom) ** 0.02, top)
        ax.axhspan(zero * (bottom / zero) ** 0.55, zero * (bottom / zero) ** 0.8, color="#EEF0F2", lw=0, zorder=0)
        return zero
    return bottom


_BINS = 30
_MOST_WEIGHTS, _FEWEST_POINTS = 400_000, 20  # weights over all the generations that are drawn
_SPARE_COLOURS = ("#1B4332", "#F4A6A0", "#99A832")  # for the other operators
MUTATION_COLOURS = {
    "add": style.GREEN,
    "swap": style.ORANGE,
    "split": style.PURPLE,
    "delete": style.VERMILION,
    "adjust": style.BLUE,
    "scale": style.SKY,
    "nudge": style.YELLOW,
    "multiply": "#5D3A9B",
    "custom": "#8C6D31",
    "introduced": "#7F7F7F",
    "recombination": "#7F8C8D",
    "several": "#5D4E8C",
    "identical": "#D9DCDF",
    "extinct": style.INK,
}


def _weights_shown(organism: Edges, names: Names) -> dict[tuple[str, str], float]:
    """By regulator and gene: the net weights or, where there are none, each edge's. Then the basal levels."""
    rows = [(int(gene), int(regulator), weight) for gene, regulator, weight in organism.tolist()]
    if names.has_net_weights:
        net = [(output, *link) for output, links in enumerate(responses(organism, names)) for link in links.items()]
        rows = net + [row for row in rows if row[1] == BASAL]
    return {
        ("(basal level)" if regulator == BASAL else names.regulator(regulator), names.gene(gene)): weight
        for gene, regulator, weight in rows
    }


def plot_weights(run: RunData, replicate: int, ax: Axes | None = None) -> Figure:
    record, names = run.record, run.record.names
    last = record.last_generation(replicate)
    ax = plot_axes(ax)
    points = min(POINTS, max(_FEWEST_POINTS, _MOST_WEIGHTS // record.problem.true_edges))
    generations = np.union1d(spread_out(last, points), change_times(run, last, replicate)).astype(int).tolist()
    weights: dict[tuple[str, str], Floats] = defaultdict(lambda: np.zeros(len(generations)))
    ideal: dict[tuple[str, str], Floats] = defaultdict(lambda: np.full(len(generations), np.nan))
    for step, organism in enumerate(record.organisms(replicate, generations)):
        for pair, weight in _weights_shown(organism, names).items():
            weights[pair][step] = weight
        for gene, true in run.target(replicate, generations[step]).items() if names.has_net_weights else ():
            for name, weight in true.items():
                if not math.isnan(weight):
                    ideal[name, gene][step] = weight

    pairs = sorted({**weights, **ideal}, key=lambda pair: (pair not in ideal, -np.abs(weights[pair]).mean()))
    colours, handles, genes = style.PALETTE[:7], [], {*names.outputs, *(gene for _, gene in pairs)}
    for pair, colour in zip(pairs, colours, strict=False):
        label = clipped(pair[0], 18) + (f" → {clipped(pair[1], 12)}" if len(genes) > 1 else "")
        handles += ax.step(generations, weights[pair], where="post", color=colour, lw=1.6, label=label)
        ax.plot(last, weights[pair][-1], "o", color=colour, ms=3.5)
        if pair in ideal:
            true_line = [*generations, max(last, 1)], [*ideal[pair], ideal[pair][-1]]
            ax.step(*true_line, where="post", color=colour, lw=1, ls=(0, (1, 2)))
    if rest := pairs[len(colours) :]:
        # One line with gaps, since thousands of factors may have come and gone.
        levels = np.column_stack([[weights[pair] for pair in rest], np.full(len(rest), np.nan)])
        is_drawn = (levels != 0) | (np.roll(levels, 1, axis=1) != 0) | (np.roll(levels, -1, axis=1) != 0)
        x = np.broadcast_to([*generations, np.nan], levels.shape)[is_drawn]
        label = counted(len(rest), "other")
        handles += ax.step(x, levels[is_drawn], where="post", color=RULE, lw=0.7, zorder=1, label=label)
    if ideal:
        handles.append(Line2D([], [], color=style.INK, lw=1, ls=(0, (1, 2)), label="true weight"))
    if not pairs:
        say_empty(ax, "No regulator evolved")
    ax.axhline(0, color=style.GREY, lw=0.6, zorder=0)
    generation_axis(ax, last)
    ax.set_ylabel(f"{'Net' if names.has_net_weights else 'Edge'} weight in replicate {replicate}")
    mark_changes(ax, run, last, replicate)
    add_legend(ax, handles, columns=3 if len(genes) > 1 else 4)
    return style.figure_of(ax)


def mutation_counts(run: RunData, replicates: list[int]) -> tuple[Floats, Floats]:
    """Return the ends of spans of generations, and how often each of the run's operators was recorded in each span."""
    record = run.record
    last, step = max(map(record.last_generation, replicates)), record.scenario.record_every
    width = step * max(1, -(-last // (step * _BINS)))
    ends = np.minimum(np.arange(0, last + width, width), last)
    kinds = len(record.operators)
    counts = np.zeros((len(ends) - 1) * kinds)

    def count(rows: Rows) -> np.ndarray:
        rows = rows[(rows["generation"] > 0) & (rows["mutation"] >= 0)]
        cells = (rows["generation"] - 1) // width * kinds + rows["mutation"]
        return np.bincount(cells.astype(np.int64), minlength=len(counts))

    for block in record.history_blocks(replicates):
        counts += count(block[block["generation"] < record.latest["generation"][block["replicate"].astype(int)]])
    return ends, (counts + count(record.latest[replicates])).reshape(-1, kinds)


def plot_mutations(run: RunData, replicate: int | None = None, ax: Axes | None = None) -> Figure:
    replicates = first_replicates(run) if replicate is None else [replicate]
    ends, counts = mutation_counts(run, replicates)
    ax, last = plot_axes(ax), int(ends[-1])
    column = {kind: position for position, kind in enumerate(run.record.operators)}
    counts[:, column["identical"]] += counts[:, column["founder"]]  # a population's founder can stay the commonest
    counts[:, column["founder"]] = 0
    # The stack sinks as replicates stop, so that a few stragglers do not look like the whole.
    lived = np.clip(run.record.latest["generation"][replicates, None] - ends[:-1], 0, np.diff(ends))
    shares = counts / counts.sum(axis=1, keepdims=True).clip(1) * (lived.mean(axis=0) / np.diff(ends))[:, None]
    below, handles = np.zeros(len(counts)), []
    spare = itertools.cycle(_SPARE_COLOURS)
    others = {kind: next(spare) for kind in column if kind not in MUTATION_COLOURS}
    for kind, colour in (others | MUTATION_COLOURS).items():
        if kind in column and (share := shares[:, column[kind]]).any():
            handles.append(ax.stairs(below + share, ends + 0.5, baseline=below, fill=True, color=colour, label=kind))
            below = below + share
    if not handles:
        say_empty(ax, "No generation has passed")
    generation_axis(ax, last + 0.5)
    ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    whose = f"replicate {replicates[0]}" if len(replicates) == 1 else f"{len(replicates):,} replicates"
    ax.set(ylim=(0, 1), ylabel=f"Share of generations ({whose})")
    mark_changes(ax, run, last, replicate)
    add_legend(ax, handles, columns=5)
    return style.figure_of(ax)
