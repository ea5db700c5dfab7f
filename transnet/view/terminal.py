"""A run's summary, for the terminal."""

from collections.abc import Iterable, Sequence

import pandas as pd
from rich import box
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from transnet.analysis.run_data import RunData
from transnet.view.answer import about, competition, title_of
from transnet.view.held_out import HEADINGS, score_figures, score_rows, score_sentences

_MOST_REGULATORS = 8


def plain(text: object, style: str = "") -> Text:
    """Text that is never read as markup, and that cannot move the cursor."""
    return Text("".join(letter if letter.isprintable() else " " for letter in str(text)), style)


def text_table(headings: Sequence[str], rows: Iterable[Sequence[object]], left: int = 1) -> Table:
    """A table of plain text, with the first `left` columns aligned left."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for position, heading in enumerate(headings):
        table.add_column(plain(heading), justify="left" if position < left else "right", overflow="fold")
    for row in rows:
        table.add_row(*map(plain, row))
    return table


def _spread(values: pd.Series, style: str) -> str:
    if values.min() == values.max():
        return f"{values.min():{style}}"
    return f"median {values.median():{style}} ({values.min():{style}} to {values.max():{style}})"


def headline_figures(run: RunData) -> dict[str, str]:
    """The few figures that sum a run up, by label."""
    table, scenario = run.replicates, run.record.scenario
    outcomes = table.outcome.value_counts()
    figures = {
        "Outcomes": ", ".join(f"{count:,} {outcome}" for outcome, count in outcomes.items()),
        "Generations": _spread(table.generations, ",.0f"),
        "Loss": _spread(table.loss, ".3g") + ("" if scenario.epsilon is None else f"; epsilon {scenario.epsilon:.3g}"),
    }
    if table.floor.notna().all() and table.floor.max() > 0:
        figures["Floor"] = _spread(table.floor, ".3g") + ", the least loss that the constraints allow"
    figures |= score_figures(run)
    figures["Edges"] = _spread(table.edges, ",.0f")
    if (scenario.network.max_depth or 1) > 1:
        figures["Depth"] = _spread(table.depth, ".0f")
    if run.recovery.found.notna().all():
        mean = run.recovery.mean()
        figures["True regulators"] = (
            f"{mean.found:.1f} found, {mean.missed:.1f} missed, {mean.spurious:.1f} spurious on average"
        )
    if len(run.changes):
        times = run.changes.recovery_time
        recovered = f"recovered from {times.count():,} of {len(times):,}"
        figures["Changes"] = recovered + (
            f"; generations to recover: {_spread(times, ',.0f')}" if times.count() else ""
        )
    return figures


def run_summary(run: RunData) -> RenderableType:
    count = len(run.replicates)
    figures = Table.grid(padding=(0, 2))
    for label, value in headline_figures(run).items():
        figures.add_row(plain(label, "cyan"), plain(value))
    parts: list[RenderableType] = [
        plain(title_of(run), "bold"),
        plain(about(run), "dim"),
        *([plain(run.unfinished, "yellow")] if run.unfinished else []),
        Text(),
        figures,
    ]
    regulators = run.regulators.head(0) if run.targets_differ else run.regulators
    if len(regulators):
        rows = (
            (row.regulator, row.gene, f"{row.replicates:,} of {count:,}", f"{row.weight:+.3g}")
            for row in regulators.head(_MOST_REGULATORS).itertuples()
        )
        parts += [Text(), text_table(("Regulator", "Gene", "Evolved in", "Median weight"), rows, left=2)]
    if len(regulators) > _MOST_REGULATORS:
        parts.append(plain(f"and {len(regulators) - _MOST_REGULATORS:,} more", "dim"))
    if scores := score_rows(run):
        parts += [Text(), text_table(HEADINGS, scores)]
    for sentences, style in ((score_sentences(run) + competition(run), ""), (run.notes, ""), (run.advice, "yellow")):
        parts += [Text(), *(plain(sentence, style) for sentence in sentences)] if sentences else []
    return Group(*parts)
