"""The report of a comparison, whose heat maps lead to each cell's networks."""

import itertools
import math
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
from markupsafe import Markup
from matplotlib.collections import QuadMesh
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

from transnet.comparisons.answer import answer, verdicts
from transnet.comparisons.data import ComparisonData
from transnet.comparisons.labels import (
    average_of_measure,
    label_of_measure,
    short_name,
    title_of_measure,
    with_interval,
)
from transnet.comparisons.many_genes import ManyGenes
from transnet.comparisons.view.grid import Grid, cell_words
from transnet.comparisons.view.heat import colour_scale
from transnet.comparisons.view.losses import plot_cell_losses
from transnet.comparisons.view.many_genes import publish_genes
from transnet.comparisons.view.networks import MOST_NETWORKS, leading_value
from transnet.results.estimates import Estimate
from transnet.results.folder import write_text
from transnet.scenario.cells import shown
from transnet.scenario.words import key_words
from transnet.view.plot.trajectories import Trajectories
from transnet.view.report import page
from transnet.view.report.film import Film, network_size
from transnet.view.report.player import film_link, player, side_by_side
from transnet.view.report.run import (
    EDGE_BUDGET,
    MOST_DRAWN_EDGES,
    MOST_FRAMES,
    SKIPPED,
    opening,
    scenario_section,
)
from transnet.view.report.terms import explained, loss_words
from transnet.wording import GAP, counted, percent, rounded

MOST_CELLS = 2000  # in heat maps and tables
MOST_FILMED_CELLS = 200
MOST_CURVES = 8
_MOST_REPLICATES = 3
_CAPTIONS = {
    "comparison": "The cells compared (comparison.svg).",
    "loss": "Loss over the generations, by cell (loss.svg). A replicate that has stopped counts at its last loss.",
    "network": "A typical network of each cell (network.svg).",
}


def publish_comparison(data: ManyGenes, folder: Path, drawings: Mapping[str, Figure]) -> None:
    """Write report.html, the "comparison" and "network" `drawings` as SVG, and loss.svg if there are few cells."""
    pictures = {name: page.write_picture(drawing, folder / f"{name}.svg") for name, drawing in drawings.items()}
    films, first_film, left_out = _films(data)
    measures = _measures(data)
    if 0 < len(data.finished) <= MOST_CURVES:
        pictures["loss"] = page.write_picture(plot_cell_losses(data, data.finished), folder / "loss.svg")
    if data.finished and not _is_dense(data) and drawings["comparison"].findobj(QuadMesh):  # the page has its own
        del pictures["comparison"]
    if films:  # the page draws its own, which fit any screen
        pictures.pop("network", None)
    figures = [page.figure(pictures[name], caption) for name, caption in _CAPTIONS.items() if name in pictures]
    links = {number: films[position] for number, position in first_film.items()}
    left_some = len(first_film) < len(data.finished)
    hint = f"Darker is greater. Choose {'an underlined' if left_some else 'a'} cell to see its networks."
    if len(data.cells) > MOST_CELLS:
        hint += f" Only the first {MOST_CELLS:,} cells are shown; summary.csv has them all."
    caption = "summary.csv has more."
    if data.derived:
        caption += f" These derived defaults differ between cells: {', '.join(map(key_words, data.derived))}."
    has_floor = _has_floor(data)
    terms = explained(["Cell", "In brackets", *loss_words(data.has_epsilon, has_floor)])
    parts = [
        page.section(
            "Cells",
            measures and page.paragraph(hint, "small"),
            page.tag("div", *(_heat_map(data, name, links) for name in measures), kind="maps"),
            measures and terms,
        ),
        *publish_genes(data, folder),
        *(_network_sections(data, films, first_film, left_out) if films else []),
        page.section("Figures", *figures),
        page.section(
            "Summary", page.table(summary_table(data, links), caption, MOST_CELLS, values=data.summary), terms
        ),
        scenario_section(data.settings, {}, "transnet compare scenario.toml"),
    ]
    failures = [f"{data.name(number)}: {reason}" for number, reason in itertools.islice(data.failures.items(), 5)]
    lead = [
        opening(data.settings.get("description"), data.settings.get("source"), [answer(data)]),
        page.callout(f"{counted(len(data.failures), 'cell')} failed", failures, "advice"),
        page.callout("Notes on the input", data.run(data.finished[0]).notes if data.finished else [], "notes"),
    ]
    sizes = counted(len(data.cells), "cell"), counted(len(data.replicates), "replicate") + " in all"
    about = " · ".join([*sizes, f"seed {data.settings['seed']}"] if "seed" in data.settings else sizes)
    write_text(folder / "report.html", page.page(data.title, parts, lead=lead, about=about))


def _network_sections(
    data: ComparisonData, films: list[Film], first_film: dict[int, int], left_out: str
) -> list[Markup]:
    first = first_film[min(first_film, key=data.summary.loss.get)]
    typical = list(first_film.values())
    # At first the pair is the cells that differ most in the leading measure.
    values = np.nan_to_num([data.estimates(data.measures[0])[number].value for number in first_film], nan=math.inf)
    order = np.argsort(values, kind="stable")
    gallery = typical if 2 < len(typical) == len(data.finished) <= MOST_NETWORKS else []
    hint = "Last networks, each with its own scale of widths, and in the symbols of the player's key."
    pair = side_by_side(typical[order[0]], typical[order[-1]], gallery)
    return [
        page.section("Networks", player(films, "Cell", first, has_panels=True), page.paragraph(left_out, "small")),
        page.section("Side by side", page.paragraph(hint, "small"), pair),
    ]


def _has_floor(data: ComparisonData) -> bool:
    return bool(data.finished and (data.summary.floor > 0).any())


def _is_dense(data: ComparisonData) -> bool:
    """Whether a heat map would be too wide with words in its cells."""
    shape = Grid.of(data).numbers.shape
    return len(shape) > 1 and shape[-1] > 10


def _measures(data: ComparisonData, *further: str) -> list[str]:
    names = (
        ["success_rate"] * (data.has_epsilon and data.aims_at_success) + [*data.measures, *further]
        if data.finished
        else []
    )
    return list(dict.fromkeys(names))


def summary_table(data: ComparisonData, links: Mapping[int, Film]) -> pd.DataFrame:
    """Return the summary as people read it: a column for each estimate, and a link for each cell with a film."""
    keys = Grid.of(data).keys
    table: dict[str, list] = {_heading(keys): [_name(data, number, keys) for number in range(len(data.cells))]}
    table["outcome"] = [_linked(verdict, links.get(number)) for number, verdict in enumerate(verdicts(data))]
    for name in _measures(data, "loss", "edges"):
        table[average_of_measure(name)] = [_estimate(estimate, name) for estimate in data.estimates(name)]
        if name == "loss" and _has_floor(data):
            table["median floor"] = data.summary.floor.tolist()
    for key, values in data.derived.items():
        table[key_words(key)] = [None if value is None else _setting(value) for value in values]
    return pd.DataFrame(table, dtype=object)


def _heading(keys: list[str]) -> str:
    return " · ".join(map(key_words, keys))


def _name(data: ComparisonData, number: int, keys: list[str]) -> Markup:
    """A row's values in one column, which stays in view as the others scroll."""
    return page.tag("span", " · ".join(shown(data.cells[number][key]) for key in keys), kind="name")


def _estimate(estimate: Estimate, measure: str) -> Markup:
    value = (
        percent(estimate.value)
        if measure == "success_rate" and not math.isnan(estimate.value)
        else rounded(estimate.value)
    )
    return page.joined([value, page.tag("small", _interval(estimate, measure))])


def _interval(estimate: Estimate, measure: str) -> str:
    if measure == "success_rate" and not math.isnan(estimate.low):
        return f"({percent(estimate.low)} to {percent(estimate.high)})"
    return with_interval(estimate).partition(" ")[2]


def _setting(value: object) -> str:
    return rounded(value) if isinstance(value, float) else shown(value)


def _linked(content: str, film: Film | None) -> Markup:
    return film_link(content, film, "Cell") if film else page.tag("span", content)


def _films(data: ComparisonData) -> tuple[list[Film], dict[int, int], str]:
    """Return the films, each filmed cell's first, and what was left out. Cells share one budget evenly."""
    finished = data.finished
    positions = np.linspace(0, len(finished) - 1, min(len(finished), MOST_FILMED_CELLS)).round().astype(int)
    films: list[Film] = []
    first_film, overdraft = {}, 0.0
    share = EDGE_BUDGET / max(1, len(positions))
    for number in (finished[position] for position in positions):
        run = data.run(number)
        size = network_size(run)
        # Large networks cost more than their share even as a single frame, and then some cells go without.
        if size > MOST_DRAWN_EDGES or overdraft > EDGE_BUDGET:
            overdraft -= share
            continue
        overdraft += max(0, size - share)
        frames = int(share // size)
        ranked = [data.typical_replicate(run), run.best_replicate, int(run.network_losses.argmax())]
        replicates = list(dict.fromkeys(ranked))[: int(np.clip(frames // 20, 1, _MOST_REPLICATES))]
        frames = int(np.clip(frames // len(replicates), 1, MOST_FRAMES if len(positions) <= 60 else 4))
        sample = Trajectories.of(run, replicates, points=max(30, 5 * frames))
        first_film[number] = len(films)
        for replicate in replicates:
            film = Film.of(run, replicate, frames, sample, short_name(data, number, data.keys))
            result = "; ".join(filter(None, [leading_value(data, run, replicate), film.result]))
            films.append(replace(film, key=f"{number}-{replicate}", result=result))
    which = f"Each cell shows its replicate with the median {label_of_measure(data.measures[0])}"
    which += ", then those with the least and the greatest loss." if len(films) > len(first_film) else "."
    if len(first_film) < len(finished):
        which += f" Networks are shown for {len(first_film):,} of {len(finished):,} cells."
    rest = f"{SKIPPED} The command transnet export writes any other network."
    return films, first_film, f"{which} {rest}"


def _heat_map(data: ComparisonData, measure: str, links: Mapping[int, Film]) -> Markup:
    """The last key runs across, unless it is the only one; the others run down."""
    estimates, words = data.estimates(measure), cell_words(data, measure)
    values = np.array([estimate.value for estimate in estimates])
    shades = np.where(np.isfinite(values), np.ma.filled(colour_scale(measure, values)(values), math.nan), math.nan)
    keys, is_dense = Grid.of(data).keys, _is_dense(data)
    across = keys[-1] if len(keys) > 1 else None
    down, width = [key for key in keys if key != across], len(data.axes[across]) if across else 1

    def box(number: int) -> Markup:
        (value, remark), shade, look = words[number], shades[number], "background:#f1efe9"
        interval = _interval(estimates[number], measure) if value else ""
        content = page.joined(
            [value or GAP] if is_dense else [value, page.tag("small", interval), page.tag("small", remark)]
        )
        if math.isfinite(shade):
            # The scale skips the middle blues, on which neither black nor white text reads well.
            is_dark = shade > 0.6
            colour = to_hex(matplotlib.colormaps["Blues"](0.05 + 0.72 * shade + 0.2 * is_dark))
            look = f"background:{colour};color:{'#fff' if is_dark else '#000'}"
        tip = Markup(' data-tip="{}"').format(f"{value} {interval} {remark}".strip()) if is_dense else ""
        return Markup('<td style="{}"{}>{}</td>').format(look, tip, _linked(content, links.get(number)))

    def heading(content: object, scope: str, span: int = 1) -> Markup:
        return Markup('<th scope="{}" colspan="{}">{}</th>').format(scope, span, page.text(content))

    top = [page.tag("tr", heading("", "col"), heading(key_words(across), "colgroup", width))] if across else []
    labels = [_heading(down), *(map(shown, data.axes[across]) if across else [""])]
    top.append(page.tag("tr", *(heading(label, "col") for label in labels)))
    rows = (
        page.tag("tr", heading(_name(data, start, down), "row"), *map(box, range(start, start + width)))
        for start in range(0, min(len(data.cells), MOST_CELLS), width)
    )
    grid = page.tag(
        "table", page.tag("thead", *top), page.tag("tbody", *rows), kind="heat dense" if is_dense else "heat"
    )
    return page.tag("div", page.tag("h3", title_of_measure(measure)), page.tag("div", grid, kind="scroll"))


def comparison_html(comparison: ComparisonData) -> str:
    """Return a comparison's answer and a short form of its summary."""
    heading = page.tag("p", page.tag("strong", comparison.title))
    table = page.table(summary_table(comparison, {}), "In brackets are 95% confidence intervals.", most=30)
    return str(page.tag("div", heading, page.paragraph(answer(comparison)), table))
