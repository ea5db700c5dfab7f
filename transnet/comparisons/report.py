"""The report of a comparison, whose heat maps lead to each cell's networks."""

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

from transnet.comparisons import plots
from transnet.comparisons.answer import MOST_ROWS, cell_words, comparison_summary, label, short_name, title_of_measure
from transnet.comparisons.data import FAN_IN, GENE, ComparisonData
from transnet.formats.network.files import write_network
from transnet.heldout.scores import CAUTION
from transnet.results.folder import replacing, write_csv, write_text
from transnet.scenario.cells import shown
from transnet.scenario.words import key_words
from transnet.view.answer import interval
from transnet.view.network.drawing import draw
from transnet.view.plot.history import Trajectories
from transnet.view.report import page
from transnet.view.report.film import Film, network_size
from transnet.view.report.page import explained, loss_words
from transnet.view.report.player import film_link, player, side_by_side
from transnet.view.report.run import EDGE_BUDGET, MOST_DRAWN_EDGES, MOST_FRAMES, SKIPPED, opening, scenario_section
from transnet.wording import GAP, counted, rounded

MOST_FILMED_CELLS = 200
MOST_CURVES = 8
_MOST_REPLICATES, _MOST_CONTRASTS = 3, 200
_CAPTIONS = {
    "comparison": "The cells compared (comparison.svg).",
    "loss": "Loss over the generations, by cell (loss.svg). A replicate that has stopped counts at its last loss.",
    "network": "A typical network of each cell (network.svg).",
}


def publish_comparison(data: ComparisonData, methods: str, folder: Path) -> None:
    """Write the tables, the figures and report.html."""
    for name in ("summary", "replicates", "contrasts", "fan_in_needed"):
        if len(table := getattr(data, name)) or name == "replicates":
            write_csv(folder / f"{name}.csv", table)
    drawings = {"comparison": plots.plot_comparison(data)} if data.finished else {}
    if 0 < len(data.finished) <= MOST_CURVES:
        drawings["loss"] = plots.plot_cell_losses(data, data.finished)
    if data.finished and not any(data.run(number).record.problem.is_genome for number in data.finished):
        drawings["network"] = plots.draw_comparison(data)
    pictures = {name: page.write_picture(drawing, folder / f"{name}.svg") for name, drawing in drawings.items()}
    films, first_film, left_out = _films(data)
    rates = ["success_rate"] * (data.has_epsilon and data.aims_at_success)
    measures = dict.fromkeys(rates + data.measures) if data.finished else {}
    if data.finished and not _is_dense(data) and drawings["comparison"].findobj(QuadMesh):  # the page has its own
        del pictures["comparison"]
    if films and data.measures[0] != "modularity":  # the page draws its own, but shades no modules
        pictures.pop("network", None)
    figures = [page.figure(pictures[name], _CAPTIONS[name], name) for name in pictures]
    links = {number: films[position] for number, position in first_film.items()}
    left_some = len(first_film) < len(data.finished)
    hint = f"Darker is greater. Choose {'an underlined' if left_some else 'a'} cell to see its networks."
    if len(data.cells) > MOST_ROWS:
        hint += f" Only the first {MOST_ROWS:,} cells are shown; summary.csv has them all."
    has_floor = bool(data.finished and (data.summary.floor > 0).any())
    terms = explained(["Cell", "In brackets", *loss_words(data.has_epsilon, has_floor)])
    parts = [
        page.section(
            "Cells",
            measures and page.paragraph(hint, "small"),
            page.tag("div", *(_heat_map(data, name, links) for name in measures), kind="maps"),
        ),
        _publish_genes(data, folder),
        *(_network_sections(data, films, first_film, left_out) if films else []),
        page.section("Figures", *figures),
        page.section("Contrasts", _contrasts(data)),
        page.section("Methods", page.paragraph(methods)),
        scenario_section(data.settings, {}, "transnet compare scenario.toml", data.store.get("defaults")),
    ]
    summary = comparison_summary(data)
    lead = opening(data.settings.get("description"), data.settings.get("source"), summary, terms)
    write_text(folder / "report.html", page.page(summary.title, parts, lead=lead, about=summary.about))


def _contrasts(data: ComparisonData) -> Markup:
    if (table := data.contrasts).empty:
        return Markup()
    first = table.head(_MOST_CONTRASTS)
    spans = zip(first.estimate, first.low, first.high, strict=True)
    columns = {  # a column of pandas' own strings would make plain text of Markup
        _heading(data.varied): pd.Series([_name(data, number, data.varied) for number in first.cell], dtype=object),
        "against": [short_name(data, cell, [key]) for cell, key in zip(first.baseline_cell, first.across, strict=True)],
        "measure": [label(data, name) for name in first.measure],
        "by": first.kind,
        "estimate": [f"{rounded(value)} ({rounded(low)} to {rounded(high)})" for value, low, high in spans],
        "verdict": first.verdict,
    }
    caption = f"{len(first):,} of {counted(len(table), 'contrast')} (contrasts.csv), not corrected for their number."
    caption += " A ratio of 0.5 between times is twice as fast." * bool((first.kind == "ratio").any())
    return page.table(pd.DataFrame(columns), caption, _MOST_CONTRASTS, values=table, file="contrasts.csv")


def _publish_genes(data: ComparisonData, folder: Path) -> Markup:
    """Write the merged network where it applies, and return its section."""
    has_choice = data.other_keys or (len(data.axes.get(FAN_IN, ())) > 1 and data.fan_in_needed.empty)
    if GENE not in data.axes or not data.finished or has_choice:
        return Markup()
    network = data.network()
    picture = page.write_picture(draw(network), folder / "merged.svg")
    for name in ("merged.csv", "merged.graphml"):
        with replacing(folder / name) as draft:
            write_network(network, draft)
    which = ", at the fan-in that it needs" if len(data.fan_in_needed) else ""
    caption = f"The genes as one network. Each has its replicate with the least loss{which} (merged.csv). {CAUTION}"
    return page.section("Merged network", page.figure(picture, caption, "merged"))


def _network_sections(
    data: ComparisonData, films: list[Film], first_film: dict[int, int], left_out: str
) -> list[Markup]:
    # Of cells with equal losses the last is played, since the first is often a control in which nothing happens.
    first = first_film[min(reversed(first_film), key=data.values(data.loss_measure).tolist().__getitem__)]
    typical = list(first_film.values())
    # At first the pair is the cells that differ most in the leading measure.
    values = np.nan_to_num(data.values(data.measures[0])[list(first_film)], nan=math.inf)
    order = np.argsort(values, kind="stable")
    gallery = typical if 2 < len(typical) == len(data.finished) <= plots.MOST_NETWORKS else []
    hint = "Last networks, each on a scale of its own, and in the symbols of the player's key."
    pair = side_by_side(typical[order[0]], typical[order[-1]], gallery)
    return [
        page.section("Networks", player(films, "Cell", first, has_panels=True), page.paragraph(left_out, "small")),
        page.section("Side by side", page.paragraph(hint, "small"), pair),
    ]


def _is_dense(data: ComparisonData) -> bool:
    """Whether a heat map would be too wide with words in its cells."""
    shape = data.grid.shape
    return len(shape) > 1 and shape[-1] > 10


def _heading(keys: list[str]) -> str:
    return " · ".join(map(key_words, keys))


def _name(data: ComparisonData, number: int, keys: list[str]) -> Markup:
    """A row's values in one column, which stays in view as the others scroll."""
    return page.tag("span", " · ".join(shown(data.cells[number][key]) for key in keys), kind="name")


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
        sample = Trajectories.of(run, replicates, points=max(30, 5 * frames, min(300, 2400 // len(positions))))
        first_film[number] = len(films)
        for replicate in replicates:
            film = Film.of(run, replicate, frames, sample, short_name(data, number, data.keys))
            result = "; ".join(filter(None, [plots.leading_value(data, run, replicate), film.result]))
            films.append(replace(film, key=f"{number}-{replicate}", result=result))
    which = f"Each cell shows its replicate with {plots.typical_words(data)}"
    which += ", then those with the least and the greatest loss." if len(films) > len(first_film) else "."
    if len(first_film) < len(finished):
        which += f" Networks are shown for {len(first_film):,} of {len(finished):,} cells."
    rest = f"{SKIPPED} The command transnet export writes any other network."
    return films, first_film, f"{which} {rest}"


def _heat_map(data: ComparisonData, measure: str, links: Mapping[int, Film]) -> Markup:
    """The last key runs across, unless it is the only one; the others run down."""
    estimates, words = data.estimates(measure), cell_words(data, measure)
    values = data.values(measure)
    shades = np.where(
        np.isfinite(values), np.ma.filled(plots.colour_scale(measure, values)(values), math.nan), math.nan
    )
    keys, is_dense = data.varied, _is_dense(data)
    across = keys[-1] if len(keys) > 1 else None
    down, width = [key for key in keys if key != across], len(data.axes[across]) if across else 1

    def box(number: int) -> Markup:
        (value, remark, _), shade, look = words[number], shades[number], "background:#f1efe9"
        span = interval(estimates[number], measure)
        content = page.joined(
            [value or GAP] if is_dense else [value, page.tag("small", span), page.tag("small", remark)]
        )
        if math.isfinite(shade):
            # The scale skips the middle blues, on which neither black nor white text reads well.
            is_dark = shade > 0.6
            colour = to_hex(matplotlib.colormaps["Blues"](0.05 + 0.72 * shade + 0.2 * is_dark))
            look = f"background:{colour};color:{'#fff' if is_dark else '#000'}"
        tip = Markup(' data-tip="{}"').format(f"{value} {span} {remark}".strip()) if is_dense else ""
        link = film_link(content, links[number], "Cell") if number in links else page.tag("span", content)
        return Markup('<td style="{}"{}>{}</td>').format(look, tip, link)

    def heading(content: object, scope: str, span: int = 1) -> Markup:
        return Markup('<th scope="{}" colspan="{}">{}</th>').format(scope, span, page.text(content))

    top = [page.tag("tr", heading("", "col"), heading(key_words(across), "colgroup", width))] if across else []
    labels = [_heading(down), *(map(shown, data.axes[across]) if across else [""])]
    top.append(page.tag("tr", *(heading(each, "col") for each in labels)))
    rows = (
        page.tag("tr", heading(_name(data, start, down), "row"), *map(box, range(start, start + width)))
        for start in range(0, min(len(data.cells), MOST_ROWS), width)
    )
    grid = page.tag(
        "table", page.tag("thead", *top), page.tag("tbody", *rows), kind="heat dense" if is_dense else "heat"
    )
    return page.tag("div", page.tag("h3", title_of_measure(data, measure)), page.tag("div", grid, kind="scroll"))
