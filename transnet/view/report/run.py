"""The figures and the report of a run's results folder."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup

from transnet.analysis.measures import MEASURES
from transnet.analysis.run_data import RunData
from transnet.results.folder import write_text
from transnet.results.inputs import without_folders
from transnet.scenario.source import to_toml
from transnet.scenario.words import key_words
from transnet.view.answer import about, answer, title_of
from transnet.view.network.drawing import draw
from transnet.view.plot.loss import plot_loss
from transnet.view.plot.muller import muller_bands, plot_muller
from transnet.view.plot.outcome import plot_predictions, predictions
from transnet.view.plot.trajectories import Trajectories, first_replicates
from transnet.view.report import page
from transnet.view.report.behaviour_section import behaviour_figures, behaviour_section
from transnet.view.report.degrees_section import degree_figures, degrees_section
from transnet.view.report.film import Film, endings, network_size
from transnet.view.report.held_out_section import scores_section
from transnet.view.report.player import film_link, player
from transnet.view.report.terms import explained, loss_words
from transnet.view.strengths import strength_meaning, strength_name, strengths
from transnet.view.terminal import headline_figures

MOST_FILMS, MOST_FRAMES, FEWEST_FRAMES = 20, 60, 20
EDGE_BUDGET = 6000  # Edges over all frames, which is what a player costs in time and bytes.
MOST_DRAWN_EDGES = 2000
SKIPPED = "The slider skips generations: it stops where an edge came or went, the world changed, or the loss moved."
_MOST_SCENARIO_CHARACTERS = 20_000
_MOST_BANDS, _BAND_TIMES = 60, 120


def publish_run(run: RunData, folder: Path, sections: Iterable[Markup] = ()) -> None:
    """Write loss.svg, report.html, and such further figures as apply.

    Further `sections` come after the report's figures.
    """
    best = run.best_replicate
    shown, frames = _films_within_budget(run)
    sample = Trajectories.of(run, [*first_replicates(run), *shown])
    drawings = {"loss": plot_loss(run, sample=sample), **degree_figures(run, best)}
    if not run.record.problem.is_genome:
        drawings["network"] = draw(run.network(best))
    if predictions(run, best):
        drawings["predictions"] = plot_predictions(run, best)
    drawings |= behaviour_figures(run, best)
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
        pictures.pop("muller", None)
    parts = [
        _networks(run, shown, films),
        degrees_section(pictures),
        behaviour_section(run, pictures),
        page.section("Loss and regulators", page.columns(_loss(run, pictures["loss"]), _regulators(run))),
        scores_section(run),
        page.section("Predictions", page.columns(*_figures(pictures, "predictions"))),
        page.section("Population", *_figures(pictures, "muller")),
        *sections,
        _replicates(run, dict(zip(shown, films, strict=True))),
        scenario_section(record.facts["scenario"], run.derived),
    ]
    lead = [
        opening(scenario.description, scenario.source, answer(run)),
        page.facts(_headline(run)),
        explained(loss_words(scenario.epsilon is not None, bool((run.replicates.floor > 0).any()))),
        page.callout("Advice", run.advice, "advice"),
        page.callout("Notes on the input", run.notes, "notes"),
    ]
    write_text(folder / "report.html", page.page(title_of(run), parts, lead=lead, about=about(run)))


def _headline(run: RunData) -> dict[str, str]:
    figures = headline_figures(run)
    if "Outcomes" in figures:  # in the words of the player's menu
        figures["Outcomes"] = ", ".join(f"{count:,} {ending}" for ending, count in Counter(endings(run)).most_common())
    return figures


def opening(description: str | None, source: str | None, sentences: Iterable[str]) -> Markup:
    """Return a scenario's description beside the measured answer."""
    question = page.joined(
        [_with_code(page.paragraph(description)), page.paragraph(source and f"Source: {source}", "small")]
    )
    return page.columns(question, page.callout("What was measured", sentences))


def _with_code(html: Markup) -> Markup:
    return Markup(re.sub(r"`([^`<]+)`", r"<code>\1</code>", str(html)))


def scenario_section(
    settings: dict[str, Any], derived: Mapping[str, object], command: str | None = "transnet run scenario.toml"
) -> Markup:
    """Return the section that shows a scenario, its derived defaults, and the command that repeats it if one can."""
    toml = to_toml(without_folders(settings))
    text = Markup('<pre data-file="scenario.toml">{}</pre>').format(toml)
    if len(toml) > _MOST_SCENARIO_CHARACTERS:
        text = page.tag("pre", toml[:_MOST_SCENARIO_CHARACTERS].rpartition("\n")[0], "# The rest is in scenario.toml.")
    repeat = [page.paragraph("This used Python code of its own, so only the program that made it can repeat it.")]
    if command and not _has_plugins(settings):
        repeat = [
            page.paragraph("To repeat this, run in its results folder:"),
            page.tag("pre", command, kind="command"),
        ]
    values = {_named_key(key): _setting(value) for key, value in derived.items()}
    return page.section(
        "Scenario",
        *repeat,
        values and page.paragraph("The scenario left these keys open, so they were derived from the problem."),
        page.facts(values),
        page.folded("The whole scenario, as in scenario.toml", text),
    )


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


def _loss(run: RunData, picture: bytes) -> Markup:
    goal = "" if run.record.scenario.epsilon is None else " ε is the goal."
    meaning, plugins = "the expected squared error of expression", run.record.scenario.plugins or {}
    if plugins.keys() & {"loss", "fitness"}:
        meaning = "minus the mean of the fitness plug-in" if "fitness" in plugins else "the mean of the loss plug-in"
    return page.figure(picture, f"Loss over the generations. It is {meaning}.{goal}")


def _figures(pictures: Mapping[str, bytes], name: str) -> list[Markup]:
    captions = {
        "predictions": "Predicted against measured expression. Each point is a sample of the table. The network "
        "was selected on these same samples, so the fit flatters it.",
        "muller": "A Muller plot of the replicate with the least loss. Each band is a clone, drawn inside the one "
        "from which it arose (of two parents, the first); its height is its share of the population. "
        "The founder is grey.",
    }
    return [page.figure(pictures[name], captions[name])] if name in pictures else []


def _regulators(run: RunData) -> Markup:
    table, total, most = run.regulators, len(run.record.latest), 10
    if table.empty:
        return page.paragraph("No network ended with a regulator that matters.")
    if run.targets_differ:
        kinds = {"found": "True, found", "missed": "True, missed", "spurious": "Spurious"}
        counts = run.recovery.value_counts(list(kinds)).reset_index(name="Replicates").rename(columns=kinds)
        return page.table(counts, "Each replicate drew a target of its own, so regulators are only counted.", most)
    bar = Markup('<span class="bar"><span style="width:{:.0%}"></span></span>{:,} of {:,}')
    shares = [bar.format(count / total, count, total) for count in table.replicates.head(most)]
    shown = pd.DataFrame({"Regulator": table.regulator, "Gene": table.gene})
    shown["Matters in"] = pd.Series(shares, dtype=object)
    if table.true.any():
        shown["True in"] = table.true
    shown[strength_name(table)] = table.weight if "weight" in table else strengths(table)
    if len(run.record.names.outputs) == 1:
        del shown["Gene"]
    caption = f"Regulators, direct or not (regulators.csv). {strength_meaning(table)}"
    return page.table(shown, caption, most, values=table)


def _replicates(run: RunData, films: dict[int, Film]) -> Markup:
    table, most = run.replicates.dropna(axis="columns", how="all"), 100
    links = [film_link(i, films[i]) if i in films else i for i in table.replicate.head(most)]
    shown = table.assign(replicate=pd.Series(links, dtype=object)).rename(columns=_heading)
    shown["outcome"] = endings(run)
    caption = "Each replicate's last generation (replicates.csv)."
    words = loss_words(False, "floor" in table)
    return page.section("Replicates", page.table(shown, caption, most, values=table), explained(words))


def _heading(column: str) -> str:
    """A column holds each replicate's own value, so that `generations` is how long it ran."""
    headings = {"generations": "generations", "fan_in": "fan-in", "solved_at": "reached ε in generation"}
    return headings.get(column) or (MEASURES[column].label if column in MEASURES else column.replace("_", " "))
