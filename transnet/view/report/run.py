"""The figures and the report of a run's results folder."""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup
from matplotlib.figure import Figure

from transnet.analysis.circuits import in_words
from transnet.analysis.findings import endings
from transnet.analysis.measures import label_of
from transnet.analysis.run_data import RunData
from transnet.model.network import to_graph
from transnet.results.folder import with_defaults, without_folders, write_text
from transnet.scenario.catalogue import PREFIX
from transnet.scenario.features import has_formula
from transnet.scenario.words import key_words
from transnet.view.answer import run_summary, strength_name, strengths
from transnet.view.blocks import Summary
from transnet.view.methods import methods
from transnet.view.network.drawing import draw
from transnet.view.network.matrix import is_tangled
from transnet.view.plot import outcome
from transnet.view.plot.history import Trajectories, first_replicates, plot_loss
from transnet.view.plot.muller import muller_bands, plot_muller
from transnet.view.plot.response import plot_response, plot_time_course
from transnet.view.report import page
from transnet.view.report.film import Film, network_size
from transnet.view.report.page import explained, loss_words
from transnet.view.report.player import film_link, player
from transnet.wording import listed, percent, rounded

MOST_FILMS, MOST_FRAMES, FEWEST_FRAMES = 20, 60, 20
EDGE_BUDGET = 6000  # Edges over all frames, which is what a player costs in time and bytes.
MOST_DRAWN_EDGES = 2000
SKIPPED = "The slider skips generations: it stops where an edge came or went, the world changed, or the loss moved."
_MOST_SCENARIO_CHARACTERS = 20_000
_NET_WEIGHT = "A weight is the net one, over all paths."
_MEAN_EFFECT = (
    "The mean effect is how much the gene rises, on average, for each unit by which the regulator goes from its "
    "lowest level to its highest. It is the median over the replicates."
)
_MOST_BANDS, _BAND_TIMES = 60, 120


def publish_run(run: RunData, folder: Path) -> None:
    """Write loss.svg, report.html, and such further figures as apply."""
    best = run.best_replicate
    shown, frames = _films_within_budget(run)
    sample = Trajectories.of(run, [*first_replicates(run), *shown])
    drawings = {"loss": plot_loss(run, sample=sample)}
    if len(run.record.names.outputs) >= outcome.LEAST_OUTPUTS:
        drawings |= {"degrees": outcome.plot_degrees(run, best), "hubs": outcome.plot_hubs(run, best)}
    if not run.record.problem.is_genome:
        drawings["network"] = draw(run.network(best))
    if run.shows_circuits:
        drawings["circuits"] = outcome.plot_circuits(run)
    if outcome.predictions(run, best):
        drawings["predictions"] = outcome.plot_predictions(run, best)
    drawings |= _behaviour(run, best)
    if run.record.scenario.population:
        drawings["muller"] = plot_muller(run, best)
    pictures = {name: page.write_picture(drawing, folder / f"{name}.svg") for name, drawing in drawings.items()}

    # The reader sees the best replicate first, so it gets more frames.
    films = [Film.of(run, replicate, frames * (4 if replicate == best else 1), sample) for replicate in shown]
    record, scenario = run.record, run.record.scenario
    if scenario.population:
        bands = (muller_bands(run, replicate, _MOST_BANDS, _BAND_TIMES) for replicate in shown)
        films = [replace(film, bands=its_bands) for film, its_bands in zip(films, bands, strict=True)]
    if films:  # the player has each replicate's own
        kind = (films[shown.index(best)].behaviour or {}).get("kind")
        for name in ("network", "muller", "time_course", *["response"] * (kind == "table")):
            pictures.pop(name, None)
    is_matrix = "network" in pictures and is_tangled(to_graph(record.final_organism(best), record.names))
    parts = [
        page.section("Weights", *_figures(run, pictures, *["network"] * is_matrix)),
        _circuits(run, pictures.get("circuits")),
        _networks(run, shown, films),
        page.section("Degrees and hubs", _degrees(run, pictures)),
        page.section(f"What replicate {best} does", *_figures(run, pictures, "response", "time_course")),
        page.section("Loss and regulators", page.columns(_loss(run, pictures["loss"]), _regulators(run))),
        page.section("Predictions", page.columns(*_figures(run, pictures, "predictions"))),
        page.section("Population", *_figures(run, pictures, "muller")),
        _replicates(run, dict(zip(shown, films, strict=True))),
        page.section("Methods", page.paragraph(methods([record]))),
        scenario_section({"version": record.facts["versions"]["transnet"]} | record.facts["scenario"], run.derived),
    ]
    summary = run_summary(run, with_regulators=False)
    words = explained(loss_words(scenario.epsilon is not None, bool((run.replicates.floor > 0).any())))
    lead = opening(scenario.description, scenario.source, summary, words)
    write_text(folder / "report.html", page.page(summary.title, parts, lead=lead, about=summary.about))


def run_html(run: RunData) -> str:
    """Return a run's summary, best network and loss, for a notebook."""
    pictures = [page.image(plot_loss(run), "Loss over the generations")]
    if network_size(run) <= MOST_DRAWN_EDGES:
        title = f"Replicate {run.best_replicate}, with the least loss" if len(run.replicates) > 1 else None
        pictures.insert(0, page.image(draw(run.network(run.best_replicate), title=title), "The best network"))
    return str(page.notebook(run_summary(run), *pictures))


def opening(description: str | None, source: str | None, summary: Summary, *terms: Markup) -> list[Markup]:
    """Return a scenario's description beside the measured answer, and then the rest of the summary."""
    question = page.joined(
        [_with_code(page.paragraph(description)), page.paragraph(source and f"Source: {source}", "small")]
    )
    rest = Markup('<section id="summary">{}</section>').format(page.joined([page.blocks(summary.blocks[1:]), *terms]))
    return [page.columns(question, page.blocks(summary.blocks[:1])), rest]


def _with_code(html: Markup) -> Markup:
    return Markup(re.sub(r"`([^`<]+)`", r"<code>\1</code>", str(html)))


def scenario_section(
    settings: dict[str, Any],
    derived: Mapping[str, object],
    command: str | None = "transnet run scenario.toml",
    defaults: dict[str, Any] | None = None,
) -> Markup:
    """Return the section that shows a scenario, its derived defaults, and the command that repeats it if one can."""
    toml = with_defaults(without_folders(settings), without_folders(defaults or {}))
    text = Markup('<pre data-file="scenario.toml">{}</pre>').format(toml)
    if len(toml) > _MOST_SCENARIO_CHARACTERS:
        text = page.tag("pre", toml[:_MOST_SCENARIO_CHARACTERS].rpartition("\n")[0], "# The rest is in scenario.toml.")
    repeat = [page.paragraph("This used Python code of its own, so only the program that made it can repeat it.")]
    if command and not _has_plugins(settings):
        repeat = [
            page.paragraph("To repeat this, run in its results folder:"),
            page.tag("pre", command, kind="command"),
        ]
    if files := list(dict.fromkeys(_own_files(settings))):
        repeat.append(
            page.paragraph(f"The scenario downloaded here runs only with {listed(files)} in the same folder.")
        )
    values = {_named_key(key): _setting(value) for key, value in derived.items()}
    return page.section(
        "Scenario",
        *repeat,
        values and page.paragraph("The scenario left these keys open, so they were derived from the problem."),
        page.facts(values),
        page.folded("The whole scenario, as in scenario.toml", text),
    )


def _own_files(value: Any, key: str = "") -> Iterator[str]:
    """The names of the user's files that a scenario reads."""
    if isinstance(value, dict | list):
        for name, part in value.items() if isinstance(value, dict) else ((key, part) for part in value):
            yield from _own_files(part, name)
    elif isinstance(value, str) and (os.path.isabs(value) or (key.endswith("table") and not value.startswith(PREFIX))):
        yield os.path.basename(value)


def _has_plugins(settings: dict[str, Any]) -> bool:
    parts = [settings, settings.get("vary", {}), *settings.get("variants", {}).values()]
    return any(key.partition(".")[0] == "plugins" and value for part in parts for key, value in part.items())


def _named_key(key: str) -> Markup:
    return page.joined([key_words(key), key_words(key) != key and page.tag("code", f"({key})")])


def _setting(value: object) -> object:
    if isinstance(value, dict):
        return ", ".join(f"{key} {part}" for key, part in value.items())
    return str(value).lower() if isinstance(value, bool) or (isinstance(value, int) and value < 2**63) else value


def _films_within_budget(run: RunData) -> tuple[list[int], int]:
    """Choose the replicates to show (best, median, worst, then the first) and the most frames of each."""
    size = network_size(run)
    if size > MOST_DRAWN_EDGES or run.record.problem.is_genome:
        return [], 0
    count = int(np.clip(EDGE_BUDGET // (size * FEWEST_FRAMES), 1, MOST_FILMS))
    ranked = [run.best_replicate, run.typical_replicate, int(np.argmax(run.network_losses))]
    shown = sorted(list(dict.fromkeys(ranked + first_replicates(run, count)))[:count])
    return shown, int(np.clip(EDGE_BUDGET // (size * len(shown)), 2, MOST_FRAMES))


def _networks(run: RunData, shown: list[int], films: list[Film]) -> Markup:
    if run.record.problem.is_genome:
        said = "The networks are too large to draw or to play. The file links.csv lists each one's last edges"
        return page.section("Networks", page.paragraph(f"{said}, and transnet export writes those of any generation."))
    if not films:
        return page.section("Networks", page.paragraph("The networks are too large to play here; see network.svg."))
    total, left_out = len(run.record.latest), []
    if len(shown) < total:
        left_out.append(f"The player has {len(shown):,} of {total:,} replicates, including that with the least loss.")
    if any(len(film.frames) <= film.curve[-1, 0] for film in films):
        left_out.append(SKIPPED)
    if left_out:
        left_out.append("The command transnet export writes any generation of any replicate.")
    return page.section(
        "Networks",
        player(films, first=shown.index(run.best_replicate)),
        page.paragraph(" ".join(left_out), "small"),
    )


def _circuits(run: RunData, picture: bytes | None) -> Markup:
    if picture is None:
        return Markup()
    caption = (
        "The commonest circuits, and the smallest. Each successful network was pruned of edges, the least harmful "
        "first, while its loss stayed within ε. Those with the same signed edges, whatever their intermediate genes "
        "are called, are one circuit."
    )
    table = in_words(run.record, outcome.shown_circuits(run.circuits, outcome.MOST_CIRCUITS))
    lines = [page.joined(page.tag("span", rule, kind="rule") for rule in each.split("; ")) for each in table.network]
    shown = table.assign(share=table.share.map(percent), network=pd.Series(lines, table.index, object))
    shown = shown.rename(columns={"example": "first replicate"})
    more = f" These are {len(table)} of the {len(run.circuits):,}." * (len(run.circuits) > len(table))
    below = f"Shares are of the successful replicates (circuits.csv).{more}"
    if run.record.scenario.time:
        below += " In a rule, each gene responds to the step before."
    listing = page.table(shown, below, values=table, file="circuits.csv", is_whole=not more)
    return page.section("Which circuits evolved", page.figure(picture, caption, "circuits"), listing)


def _loss(run: RunData, picture: bytes) -> Markup:
    goal = "" if run.record.scenario.epsilon is None else " ε is the goal."
    meaning, plugins = "the expected squared error of expression", run.record.scenario.plugins or {}
    if plugins.keys() & {"loss", "fitness"}:
        meaning = "minus the mean of the fitness plug-in" if "fitness" in plugins else "the mean of the loss plug-in"
    return page.figure(picture, f"Loss over the generations. It is {meaning}.{goal}", "loss")


def _behaviour(run: RunData, replicate: int) -> dict[str, Figure]:
    """A time course or a response, by the name of its file; neither for the paper's model."""
    scenario = run.record.scenario
    if "environment" in (scenario.plugins or ()):
        return {}
    if scenario.time:
        return {"time_course": plot_time_course(run, replicate)}
    if scenario.development:
        course = {"time_course": plot_time_course(run, replicate)}
        return course | ({"response": plot_response(run, replicate)} if run.record.names.factor_count else {})
    has_logic = run.record.names.gates or has_formula(scenario) or scenario.environment.truth_table
    return {"response": plot_response(run, replicate)} if has_logic else {}


def _figures(run: RunData, pictures: Mapping[str, bytes], *names: str) -> list[Markup]:
    first = " for its first output" if len(run.record.names.outputs) > 1 else ""
    captions = {
        "degrees": "How many genes have each number of regulators. A factor counts as a regulator, direct or not, "
        "if its knockout matters to selection.",
        "hubs": "The factors that came to regulate the most genes. True hubs would stand far beyond the mean.",
        "response": f"What the network with the least loss computes{first}, as its regulators vary.",
        "time_course": "The network with the least loss, step by step.",
        "predictions": "Predicted against measured expression. Each point is a sample of the table. The network "
        "was selected on these same samples, so the fit flatters it.",
        "muller": "A Muller plot of the replicate with the least loss. Each band is a clone, drawn inside the one "
        "from which it arose (of two parents, the first); its height is its share of the population. "
        "The founder is grey.",
    }
    captions["network"] = "The network with the least loss, as a matrix, which is easier to read than its arrows."
    if run.record.scenario.development:
        slowest = ", in the condition in which it is slowest to settle" * bool(run.record.names.factor_count)
        captions["time_course"] = f"The development of the network with the least loss{slowest}."
    return [page.figure(pictures[name], captions[name], name) for name in names if name in pictures]


def _degrees(run: RunData, pictures: Mapping[str, bytes]) -> Markup:
    if "degrees" not in pictures:
        return Markup()
    table, rows = run.degrees(run.best_replicate), []
    for role, words, count in (
        ("output", "Regulators of a gene", len(run.record.names.outputs)),
        ("factor", "Genes that a factor regulates", run.record.names.factor_count),  # the table omits idle factors
    ):
        sides = (table[column][table.role == role] for column in ("degree", "true_degree"))
        rows.append([words, *(each for side in sides for each in (side.sum(skipna=False) / count, side.max()))])
    headings = ["Degree", "Mean", "Largest", "Target's mean", "Target's largest"]
    numbers = pd.DataFrame(rows, columns=headings).dropna(axis="columns")
    caption = f"In replicate {run.best_replicate}, which has the least loss."
    return page.joined([page.columns(*_figures(run, pictures, "degrees", "hubs")), page.table(numbers, caption)])


def _is_true(true: Any, found: int) -> str | None:
    """`true` counts only among the replicates that `found` the regulator, whose last targets may differ."""
    return None if pd.isna(true) else "yes" if true == found else f"for {true:,} of these" if true else "no"


def _regulators(run: RunData) -> Markup:
    table, total, most = run.regulators, len(run.record.latest), 10
    if table.empty:
        names = run.record.names
        said = f"No network ended with a {'factor' if names.steps else 'regulator'} that matters."
        return page.paragraph(said if names.factor_count else "There are no factors: genes regulate only one another.")
    if run.targets_differ:
        kinds = {"found": "True, found", "missed": "True, missed", "spurious": "Spurious"}
        counts = run.recovery.value_counts(list(kinds)).reset_index(name="Replicates").rename(columns=kinds)
        return page.table(counts, "Each replicate drew a target of its own, so regulators are only counted.", most)
    bar = Markup('<span class="bar"><span style="width:{:.0%}"></span></span>{:,} of {:,}')
    shares = [bar.format(count / total, count, total) for count in table.replicates.head(most)]
    shown = pd.DataFrame({"Regulator": table.regulator, "Gene": table.gene})
    shown["Matters in"] = pd.Series(shares, dtype=object)
    if table.true.any():
        shown["True"] = list(map(_is_true, table.true, table.replicates))
    shown[strength_name(table)] = strengths(table)
    if "may_be_chance" in table and table.may_be_chance.any():
        shown["May be chance"] = table.may_be_chance.map({True: "yes", False: "no"})
    if len(run.record.names.outputs) == 1:
        del shown["Gene"]
    caption = f"Regulators, direct or not (regulators.csv). {_NET_WEIGHT if 'weight' in table else _MEAN_EFFECT}"
    return page.table(shown, caption, most, values=table, file="regulators.csv")


def _replicates(run: RunData, films: dict[int, Film]) -> Markup:
    table, most = run.replicates.dropna(axis="columns", how="all"), 100
    links = [film_link(i, films[i]) if i in films else i for i in table.replicate.head(most)]
    shown = table.assign(replicate=pd.Series(links, dtype=object), outcome=endings(run))
    if "floor" in table:
        floors = zip(table.floor, table.floor_is_exact, strict=True)
        shown["floor"] = [floor if is_exact or pd.isna(floor) else f"≥ {rounded(floor)}" for floor, is_exact in floors]
    # The outcome says whether the target can be represented. Where the world changed, a first success is not success.
    hidden = ["floor_is_exact", "representable", *["solved_at"] * (run.last_change is not None)]
    # A column holds each replicate's own value, so that `generations` is how long it ran.
    headings = {name: label_of(name, run.record.facts["judged_column"]) for name in table}
    headings |= {"generations": "generations", "fan_in": "fan-in", "solved_at": "first reached ε in generation"}
    shown = shown.drop(columns=hidden, errors="ignore").rename(columns=headings)
    caption = "Each replicate's last generation (replicates.csv)."
    words = loss_words(False, "floor" in table)
    return page.section(
        "Replicates", page.table(shown, caption, most, values=table, file="replicates.csv"), explained(words)
    )
