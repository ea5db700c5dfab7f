"""A run's summary, for the terminal."""

import math
from collections.abc import Iterable, Sequence

import pandas as pd
from rich import box
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from transnet.analysis.measures import estimate
from transnet.analysis.run_data import RunData
from transnet.view.answer import about, competition, neutrals, title_of
from transnet.view.change_answer import change_sentences, generations
from transnet.view.held_out import HEADINGS, score_figures, score_rows, score_sentences
from transnet.view.strengths import strength_name, strengths
from transnet.wording import rounded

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


def _spread(values: pd.Series) -> str:
    least, most = rounded(values.min()), rounded(values.max())
    return least if least == most else f"median {rounded(values.median())} ({least} to {most})"


def _wait(run: RunData, measure: str) -> str:
    time = estimate(run, measure).value
    if math.isnan(time):
        return "half or more did not get there" if len(run.replicates) > 1 else "it did not get there"
    return f"median {generations(time)}" if len(run.replicates) > 1 else generations(time)


def headline_figures(run: RunData) -> dict[str, str]:
    """The few figures that sum a run up, by label."""
    table, scenario, figures = run.replicates, run.record.scenario, {}
    has_goal = scenario.epsilon is not None
    if has_goal and len(times := run.changes.recovery_time[run.changes.counted]):
        figures["Changes"] = f"recovered from {times.count():,} of {len(times):,}"
        figures["To recover"] = _wait(run, "recovery_time")
    figures["Outcomes"] = ", ".join(f"{count:,} {outcome}" for outcome, count in table.outcome.value_counts().items())
    figures["Generations"] = _spread(table.generations)
    # Where every replicate stopped at success, that is what the generations say.
    if has_goal and run.changes.empty and table.solved_at.count() and (table.solved_at != table.generations).any():
        figures["To success"] = _wait(run, "generations")
    losses = (
        {"commonest_loss": "Loss of the commonest", "loss": "Mean loss"} if scenario.population else {"loss": "Loss"}
    )
    for column, label in losses.items():
        figures[label] = _spread(table[column])
    if scenario.epsilon is not None:
        figures[losses[run.record.facts["judged_column"]]] += f"; epsilon {rounded(scenario.epsilon)}"
    if table.floor.notna().all() and table.floor.max() > 0:
        claim = "the least loss that the constraints allow" if run.record.names.has_net_weights else "no loss is lower"
        figures["Floor"] = f"{_spread(table.floor)}, {claim}"
    figures |= score_figures(run)
    figures["Edges"] = _spread(table.edges)
    if (scenario.network.max_depth or 1) > 1:
        figures["Depth"] = _spread(table.depth)
    if run.recovery.found.notna().all():
        means = run.recovery.drop(columns="replicate").mean()
        counts = ", ".join(f"{rounded(mean)} {kind}" for kind, mean in means.items() if mean or kind != "neutral")
        figures["Regulators"] = f"{counts} on average" if len(table) > 1 else counts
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
    ]
    if change := change_sentences(run):
        parts += [Text(), plain(" ".join(change))]
    parts += [Text(), figures]
    regulators = run.regulators.head(0) if run.targets_differ else run.regulators
    if len(regulators):
        rows = (
            (row.regulator, row.gene, f"{row.replicates:,} of {count:,}", strength)
            for row, strength in zip(
                regulators.head(_MOST_REGULATORS).itertuples(), strengths(regulators), strict=False
            )
        )
        parts += [Text(), text_table(("Regulator", "Gene", "Matters in", strength_name(regulators)), rows, left=2)]
    if len(regulators) > _MOST_REGULATORS:
        parts.append(plain(f"and {len(regulators) - _MOST_REGULATORS:,} more", "dim"))
    parts += [plain(sentence, "dim") for sentence in neutrals(run)]
    if scores := score_rows(run):
        parts += [Text(), text_table(HEADINGS, scores)]
    for sentences, style in ((score_sentences(run) + competition(run), ""), (run.notes, ""), (run.advice, "yellow")):
        parts += [Text(), *(plain(sentence, style) for sentence in sentences)] if sentences else []
    return Group(*parts)
