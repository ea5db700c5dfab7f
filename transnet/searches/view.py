"""A search in words and figures, for the terminal, a notebook and the report."""

import itertools
import math
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from transnet.analysis.floor import LABELS
from transnet.results.estimates import median
from transnet.results.folder import write_text
from transnet.searches.data import SearchData
from transnet.searches.race import LINEAGE
from transnet.view import style
from transnet.view.answer import about, with_interval
from transnet.view.blocks import Block, Lines, Summary, Table
from transnet.view.network.drawing import draw_grid
from transnet.view.network.key import widest_weight
from transnet.view.plot.axes import plot_axes
from transnet.view.report import page
from transnet.view.report.page import explained, loss_words
from transnet.view.report.run import opening, scenario_section
from transnet.wording import GAP, clipped, listed, rounded, some_replicates


def levels(search: SearchData) -> dict[str, float]:
    """Epsilon and the floor, where they are above 0."""
    found = search.lineage.representability
    name = "floor" if found.is_exact.all() else "lower bound"
    name = name if len(np.unique(found.floors)) == 1 else f"median {name}"
    marks = {"Epsilon": search.epsilon or 0, name.capitalize(): np.median(found.floors)}
    return {name: float(level) for name, level in marks.items() if level > 0}


def _span(values: pd.Series) -> str:
    least, most = rounded(values.min()), rounded(values.max())
    return least if least == most else f"{least} to {most}"


def answer(search: SearchData) -> list[str]:
    """The leading learners beside the lineage."""
    learners, found, sentences = search.summary[search.summary.method != LINEAGE], search.lineage.representability, []
    behind = search.ahead(learners).sum(axis=0)
    leaders = learners[behind == behind.min()]
    names = listed(f"{row.method} on {row.encoding}" for row in leaders.itertuples())
    if beyond := found.counts["no"]:
        where = "" if found.verdict == "no" else f" in {some_replicates(beyond, len(found.floors))}"
        sentences.append(f"The target {LABELS['no']}{where}: {found.reason}.")
    if len(leaders) == 1:
        subject = f"The {'leading ' * (len(learners) > 1)}learner, {names},"
    else:
        subject = "They"
        sentences.append(
            f"So few replicates cannot rank the {len(leaders)} learners."
            if _are_too_few(search)
            else f"{len(leaders)} learners tie for the lead: {names}."
        )
    if (leaders.to_epsilon < math.inf).all():
        sentences.append(
            f"{subject} reached the goal, a loss of at most {rounded(search.epsilon or 0)}, "
            f"in a median of {_span(leaders.to_epsilon)} evaluations."
        )
        needs, goal = search.sample(LINEAGE, "", "to_epsilon").estimate, "the goal"
    else:
        sentences.append(f"{subject} had a median loss of {_span(leaders.loss_in_budget)} within the budget.")
        best = leaders.iloc[leaders.loss_in_budget.argmin()]
        needs = search.sample(best.method, best.encoding, "lineage_needs").estimate
        goal = f"the loss of {best.method} on {best.encoding}"
    if math.isnan(needs.value):
        return [*sentences, f"In {needs.unended:,} of {needs.count:,} replicates, the lineage never reached {goal}."]
    return [*sentences, f"The lineage needed a median of {with_interval(needs)} evaluations to reach {goal}."]


def _are_too_few(search: SearchData) -> bool:
    """Whether there are too few replicates for any method to be ahead."""
    return search.contrast(search.entries[0], (LINEAGE, "")).verdict == "too few"


def ranking(search: SearchData) -> Table:
    summary = search.summary
    entries = list(zip(summary.method, summary.encoding, strict=True))

    def medians(column: str) -> list[str]:
        return [with_interval(search.sample(*entry, column).estimate) for entry in entries]

    columns = {
        "Method": [" ".join(entry).strip() for entry in entries],
        **({} if _are_too_few(search) else {"Rank": list(map(str, summary["rank"]))}),
        "Loss in budget": medians("loss_in_budget"),
    }
    if search.epsilon is None:
        needs = zip(summary.method, medians("lineage_needs"), strict=True)
        columns["Lineage needs"] = ["" if method == LINEAGE else text for method, text in needs]
    else:
        columns["Reached ε"] = [f"{row.reached:,} of {row.replicates:,}" for row in summary.itertuples()]
        columns["Evaluations to ε"] = medians("to_epsilon")
    for row in summary[summary.to_epsilon <= search.budget].itertuples():
        # It may have stopped at epsilon, and is not ranked by its loss.
        columns["Loss in budget"][row.Index] = rounded(row.loss_in_budget)
    return Table(columns, values=summary, file="summary.csv")


def reading(search: SearchData) -> list[str]:
    """What is needed to read the ranking."""
    evolved, record = search.lineage.replicates, search.lineage.record
    generations, loss = (median(evolved[column].to_numpy(float)).value for column in ("generations", "loss"))
    by = "loss in budget"
    if search.epsilon is not None:
        by = f"evaluations to ε. If that is unclear, and half or more of either miss ε in budget, {by} decides"
    sentences = [
        f"Each learner had a budget of {search.budget:,} evaluations. The lineage pays {rounded(search.offspring)} a "
        f"generation, and ended at a median loss of {rounded(loss)} after a median of {rounded(generations)} "
        "generations.",
    ]
    columns = ranking(search).columns
    if "Rank" in columns:
        sentences.append(
            "A rank is 1 plus the number of methods that are clearly ahead: by over 1%, and by the 95% interval of the "
            f"ratio of the two, in {by}."
        )
    has_intervals = any("(" in cell for cells in columns.values() for cell in cells)
    sentences.append(f"Figures are medians{', with 95% intervals in brackets' * has_intervals}.")
    if search.epsilon is None:
        sentences[-1] += ' "Lineage needs" is the evaluations that the lineage took to match the learner\'s loss.'
    if any(GAP in cells for cells in columns.values()):
        sentences[-1] += " A dash means that half or more did not get there."
    if record.problem.is_measured:
        sentences.append("Losses are on the samples searched: they measure fit, not prediction.")
    if "mutation.offspring" in record.facts["derived"]:
        sentences.append("The default brood is sized for survival, not thrift: try a lower mutation.offspring.")
    if extinct := int((evolved.outcome == "extinct").sum()):
        sentences.append(f"The lineage went extinct in {extinct:,} of {len(evolved):,} replicates.")
    return sentences


def search_summary(search: SearchData) -> Summary:
    marks = (f"{name.lower()} {level:.3g}" for name, level in levels(search).items())
    blocks: list[Block] = [
        Lines([*filter(None, [search.lineage.unfinished]), *answer(search)]),
        ranking(search),
        Lines(reading(search), "small"),
        Lines(search.notes, "notes"),
    ]
    title = search.lineage.record.scenario.title
    title = f"Search: {title}" if title else "How efficient are mutation and selection, beside other searches?"
    return Summary(title, " · ".join([about(search.lineage), *marks]), blocks)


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
    low, middle, high = np.quantile(losses, (0.25, 0.5, 0.75), axis=0)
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


def draw_networks(search: SearchData, **options: Any) -> Figure:
    """Each method's best network, the least loss first, with one scale for the weights."""
    graphs = sorted(search.networks.values(), key=lambda graph: graph.graph["loss"])
    titles = [
        " on ".join(filter(None, [clipped(about["method"]), about["encoding"]])) + f": loss {about['loss']:.3g}"
        for about in (graph.graph for graph in graphs)
    ]
    widest = options.setdefault("max_weight", max(map(widest_weight, graphs)) or None)
    return draw_grid(graphs, titles, key_weight=widest, **options)[0]


_ENCODINGS = {
    "slots": "As slots, a network is a factor's number and a weight for each edge allowed.",
    "bids": "As bids, it is one number for each factor, and the largest in size get the edges.",
}
_METHODS = {
    "lineage": "Evolution itself: the scenario's mutation and selection.",
    "uniform": "Blind search, which draws every network at random.",
    "sac": "Sampling and classification, which draws from a ball around the best networks so far.",
    "sac-box": "Sampling and classification, which draws from a box around the best networks so far.",
    "ga": "A genetic algorithm, in which the best networks survive, cross and mutate.",
    "eda": "Estimation of distribution, which draws each choice as often as the best networks made it.",
    "cross-entropy": "The cross-entropy method, which does as eda does, but changes its odds gradually.",
    "aco": "Ant colony optimisation, which favours the choices of the best network so far.",
    "pso": "Particle swarm optimisation, in which networks move towards their own best and the swarm's.",
}


def _command(search: SearchData) -> str | None:
    """The command line can name methods, but not their options or a learner of the user's own."""
    entries = search.store.get("search")["entries"]
    if any(entry.get("method") != entry["name"] or entry["options"] for entry in entries):
        return None
    methods, encodings = ",".join(dict.fromkeys(name for name, _ in search.entries)), ",".join(search.encodings)
    return f"transnet search scenario.toml --budget {search.budget} --methods {methods} --encodings {encodings}"


def publish_search(search: SearchData, folder: Path) -> None:
    """Write network.svg, loss.svg and report.html."""
    drawings = {"network": draw_networks(search), "loss": plot_search(search)}
    pictures = {name: page.write_picture(drawing, folder / f"{name}.svg") for name, drawing in drawings.items()}
    setting = (
        "Learners searched the networks that this scenario allows. They started from the lineage's founder, met its "
        "targets and scored networks as its selection does. Each is judged by the expected loss of the network that "
        f"it scored best.\n\n{' '.join(_ENCODINGS[encoding] for encoding in search.encodings)}"
    )
    loss = (
        "Loss against evaluations. Lines are medians and bands are quartiles. A replicate that has ended keeps its "
        "last loss, and a dot marks where the last one ended."
    )
    replicates = search.replicates.dropna(axis=1, how="all").replace(math.inf, math.nan)
    table = page.table(replicates, "A dash means not reached.", file="replicates.csv")
    methods = page.terms({name: words for name, words in _METHODS.items() if name in search.methods})
    sections = [
        page.section("Loss by evaluations", page.figure(pictures["loss"], loss, "loss"), methods),
        page.section("Networks", page.figure(pictures["network"], "The best network of each method.", "network")),
        page.section("Replicates", page.folded("Each replicate, as in replicates.csv", table)),
        scenario_section(search.lineage.record.facts["scenario"], search.lineage.derived, _command(search)),
    ]
    summary, terms = search_summary(search), explained(["Evaluation", *loss_words(search.epsilon is not None, True)])
    top, rest = opening(setting, None, summary, terms)
    lead = [top, page.tag("div", rest, kind="whole")]  # the ranking does not scroll
    write_text(folder / "report.html", page.page(summary.title, sections, lead=lead, about=summary.about))
