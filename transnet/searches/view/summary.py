"""A search in words and figures, for the terminal and the report."""

import math
from typing import Any

from rich.console import Group, RenderableType
from rich.text import Text

from transnet.searches.data import LINEAGE, SearchData, quantile
from transnet.view.answer import about
from transnet.view.terminal import plain, text_table
from transnet.wording import GAP, rounded

_FEW_REPLICATES = 20


def _count(value: float) -> str:
    return GAP if value == math.inf else rounded(value)


def title_of(search: SearchData) -> str:
    title = search.lineage.record.scenario.title
    return f"Search: {title}" if title else "How efficient are mutation and selection, beside other searches?"


def levels(search: SearchData) -> dict[str, float]:
    """Epsilon and the floor, where they are above 0."""
    floors = search.lineage.replicates.floor
    found = {"Epsilon": search.epsilon or 0, "Floor" if floors.nunique() == 1 else "Median floor": quantile(floors)}
    return {name: float(level) for name, level in found.items() if level > 0}


def answer(search: SearchData) -> list[str]:
    """The leading learner beside the lineage."""
    summary = search.summary
    best, lineage = (summary[(summary.method == LINEAGE) == is_lineage].iloc[0] for is_lineage in (False, True))
    leader = f"{best.method} on {best.encoding}"
    if best.to_epsilon < math.inf:
        sentences = [
            f"The quickest learner, {leader}, reached the goal, a loss of at most {rounded(search.epsilon or 0)}, "
            f"in a median of {_count(best.to_epsilon)} evaluations."
        ]
        needs, goal = lineage.to_epsilon, "the goal"
    else:
        sentences = [f"The best learner, {leader}, had a median loss of {best.loss:.3g} within the budget."]
        needs, goal = best.lineage_needs, "that learner's loss"
    if needs < math.inf:
        sentences.append(f"The lineage needed a median of {_count(needs)} to reach {goal}.")
    else:
        sentences.append(f"In most replicates, the lineage ended before it reached {goal}.")
    if (count := len(search.entries)) > 1:
        sentences.append(f"The leader was picked from {count} after the fact, which flatters it.")
    return sentences


def ranking(search: SearchData) -> tuple[list[str], list[list[str]]]:
    """The headings and rows of the summary, as text."""

    def speed(row: Any) -> list[str]:
        if search.epsilon is None:
            return ["" if row.method == LINEAGE else _count(row.lineage_needs)]
        is_censored = row.to_epsilon == math.inf and row.method != LINEAGE
        time = f"> {search.budget:,}" if is_censored else _count(row.to_epsilon)
        return [f"{row.reached:,} of {row.replicates:,}", time]

    rows = [
        [row.method, row.encoding, f"{row.loss_in_budget:.3g}", *speed(row), f"{row.best_loss:.3g}"]
        for row in search.summary.itertuples()
    ]
    speeds = ["Lineage needs"] if search.epsilon is None else ["Reached ε", "Evaluations to ε"]
    return ["Method", "Encoding", "Loss in budget", *speeds, "Best loss"], rows


def reading(search: SearchData) -> list[str]:
    """What is needed to read the ranking."""
    evolved = search.lineage.replicates
    generations = float(quantile(evolved.generations))
    sentences = [
        f"Each learner had a budget of {search.budget:,} evaluations. The lineage pays {_count(search.offspring)} a "
        f"generation, and ended at a loss of {quantile(evolved.loss):.3g} after {generations:,.0f} generations, or "
        f"{_count(generations * search.offspring)} evaluations.",
        "Figures are medians, except the best loss, which is the least that any replicate ended with.",
    ]
    record = search.lineage.record
    if search.epsilon is None:
        sentences[-1] += ' "Lineage needs" is the evaluations that the lineage took to match the learner\'s loss.'
    elif record.scenario.stop_at_success:
        sentences[-1] += " All stop at ε, so losses below it do not rank them."
    if any(GAP in row[2:] for row in ranking(search)[1]):
        sentences[-1] += " A dash means that over half of the lineages ended before they got there."
    if len(evolved) < _FEW_REPLICATES:
        sentences.append(f"With so few replicates the order owes much to chance: try replicates = {_FEW_REPLICATES}.")
    if record.problem.is_measured:
        sentences.append("Losses are on the samples searched: they measure fit, not prediction.")
    if "mutation.offspring" in record.facts["derived"]:
        sentences.append("The default brood is sized for survival, not thrift: try a lower mutation.offspring.")
    if extinct := int((evolved.outcome == "extinct").sum()):
        sentences.append(f"The lineage went extinct in {extinct:,} of {len(evolved):,} replicates.")
    return sentences


def search_summary(search: SearchData) -> RenderableType:
    marks = (f"{name.lower()} {level:.3g}" for name, level in levels(search).items())
    return Group(
        plain(title_of(search), "bold"),
        plain(" · ".join([about(search.lineage), *marks]), "dim"),
        Text(),
        text_table(*ranking(search), left=2),
        Text(),
        plain(" ".join([search.lineage.unfinished, *answer(search)]).strip()),
        Text(),
        *map(plain, reading(search) + search.notes),
    )
