"""The figures and the report of a search's results folder."""

import math
from pathlib import Path

import pandas as pd
from markupsafe import Markup

from transnet.results.folder import write_text
from transnet.searches.data import SearchData
from transnet.searches.view.plots import draw_networks, plot_search
from transnet.searches.view.summary import answer, levels, ranking, reading, title_of
from transnet.view.answer import about
from transnet.view.report import page
from transnet.view.report.run import scenario_section
from transnet.view.report.terms import explained, loss_words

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


def ranking_table(search: SearchData) -> Markup:
    headings, rows = ranking(search)
    table = pd.DataFrame(rows, columns=headings).set_index("Method").reset_index()  # the first column stays in view
    return page.table(table) + page.joined(page.paragraph(sentence, "small") for sentence in reading(search))


def publish_search(search: SearchData, folder: Path) -> None:
    """Write network.svg, loss.svg and report.html."""
    drawings = {"network": draw_networks(search), "loss": plot_search(search)}
    pictures = {name: page.write_picture(drawing, folder / f"{name}.svg") for name, drawing in drawings.items()}

    lineage = search.lineage
    setting = [
        "Learners searched the networks that this scenario allows. They started from the lineage's founder, met its "
        "targets and scored networks as its selection does. Each is judged by the expected loss of the network that "
        "it scored best.",
        " ".join(_ENCODINGS[encoding] for encoding in search.encodings),
    ]
    lead = [
        page.paragraph(lineage.unfinished),
        page.columns(page.joined(map(page.paragraph, setting)), page.callout("What was measured", answer(search))),
        page.facts({"Budget": search.budget, "Offspring a generation": f"{search.offspring:,.12g}"} | levels(search)),
        page.terms({"Evaluation": "One network scored. The budget counts them."}),
        explained(loss_words(search.epsilon is not None, True)),
        page.callout("Notes", search.notes, "notes"),
    ]
    loss = (
        "Loss against evaluations. Lines are medians and bands are quartiles. A replicate that has ended keeps its "
        "last loss, and a dot marks where the last one ended."
    )
    networks = "The best network of each method. Arrowheads activate, bars repress, and width is strength."
    if "true_regulators" in lineage.network().graph:
        networks += " True regulators are green, spurious ones orange, and missed ones dotted."
    replicates = search.replicates.dropna(axis=1, how="all").replace(math.inf, math.nan)
    methods = page.terms({name: words for name, words in _METHODS.items() if name in set(search.summary.method)})
    sections = [
        page.section("Loss by evaluations", page.figure(pictures["loss"], loss), methods),
        page.section(
            "Ranking",
            page.tag("div", ranking_table(search), kind="whole"),
            page.folded("Each replicate, as in replicates.csv", page.table(replicates, "A dash means not reached.")),
        ),
        page.section("Networks", page.figure(pictures["network"], networks)),
        scenario_section(lineage.record.facts["scenario"], lineage.derived, _command(search)),
    ]
    write_text(folder / "report.html", page.page(title_of(search), sections, lead=lead, about=about(lineage)))
