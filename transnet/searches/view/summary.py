"""A search in words and figures, for the terminal and the report."""

import math
from typing import Any

import pandas as pd
from rich.console import Group, RenderableType
from rich.text import Text

from transnet.searches.data import LINEAGE, SearchData, quantile
from transnet.view.answer import about
from transnet.view.terminal import plain, text_table
from transnet.wording import GAP, listed, rounded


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


def _leaders(search: SearchData) -> pd.DataFrame:
    """The learners of which no other is clearly ahead."""
    learners = search.summary[search.summary.method != LINEAGE]
    return learners[~search.ahead(learners).any(axis=0)]


def _span(values: pd.Series) -> str:
    least, most = rounded(values.min()), rounded(values.max())
    return least if least == most else f"{least} to {most}"


def answer(search: SearchData) -> list[str]:
    """The leading learners beside the lineage."""
    leaders, epsilon, floors = _leaders(search), search.epsilon, search.lineage.replicates.floor
    names = listed(f"{row.method} on {row.encoding}" for row in leaders.itertuples())
    sentences = []
    if epsilon is not None and (floor := quantile(floors)) > epsilon:
        sentences.append(
            f"The goal cannot be represented: the {'' if floors.nunique() == 1 else 'median '}floor, "
            f"{rounded(floor)}, is above epsilon, {rounded(epsilon)}."
        )
    has_reached = bool((leaders.to_epsilon < math.inf).all())
    if len(search.entries) == 1:
        subject = f"The learner, {names},"
    elif len(leaders) == 1:
        subject = f"The {'quickest' if has_reached else 'best'} learner, {names},"
    else:
        subject = "They"
        sentences.append(
            f"Fewer than six replicates cannot rank the {len(leaders)} learners."
            if leaders.loss_in_budget_low.isna().any()
            else f"{len(leaders)} learners tie for the lead: {names}."
        )
    if has_reached:
        sentences.append(
            f"{subject} reached the goal, a loss of at most {rounded(epsilon or 0)}, "
            f"in a median of {_span(leaders.to_epsilon)} evaluations."
        )
        needs, goal = search.summary.to_epsilon[search.summary.method == LINEAGE].iloc[0], "the goal"
    else:
        sentences.append(f"{subject} had a median loss of {_span(leaders.loss_in_budget)} within the budget.")
        best = leaders.loc[leaders.loss_in_budget.idxmin()]
        needs, goal = best.lineage_needs, f"the loss of {best.method} on {best.encoding}"
    if needs < math.inf:
        return [*sentences, f"The lineage needed a median of {_count(needs)} evaluations to reach {goal}."]
    return [*sentences, f"In most replicates, the lineage ended before it reached {goal}."]


def ranking(search: SearchData) -> tuple[list[str], list[list[str]]]:
    """The headings and rows of the summary, as text."""
    summary = search.summary

    def rank(row: Any) -> str:
        return f"{row.rank}=" if (summary["rank"] == row.rank).sum() > 1 else str(row.rank)

    def figures(row: Any) -> list[str]:
        """Only the figure that ranks a row has its interval."""
        loss, is_quick = rounded(row.loss_in_budget), row.to_epsilon <= search.budget
        if not is_quick and row.loss_in_budget_low < row.loss_in_budget_high:
            loss += f" ({rounded(row.loss_in_budget_low)}–{rounded(row.loss_in_budget_high)})"
        if search.epsilon is None:
            return [loss, "" if row.method == LINEAGE else _count(row.lineage_needs)]
        time = _count(row.to_epsilon) if is_quick or row.method == LINEAGE else f"> {search.budget:,}"
        if is_quick and row.to_epsilon_low < row.to_epsilon_high:
            time += f" ({rounded(row.to_epsilon_low)}–{rounded(row.to_epsilon_high)})"
        return [loss, f"{row.reached:,} of {row.replicates:,}", time]

    rows = [[rank(row), f"{row.method} {row.encoding}".strip(), *figures(row)] for row in summary.itertuples()]
    speeds = ["Lineage needs"] if search.epsilon is None else ["Reached ε", "Evaluations to ε"]
    return ["Rank", "Method", "Loss in budget", *speeds], rows


def reading(search: SearchData) -> list[str]:
    """What is needed to read the ranking."""
    evolved = search.lineage.replicates
    generations = float(quantile(evolved.generations))
    sentences = [
        f"Each learner had a budget of {search.budget:,} evaluations. The lineage pays {_count(search.offspring)} a "
        f"generation, and ended at a loss of {quantile(evolved.loss):.3g} after {generations:,.0f} generations, or "
        f"{_count(generations * search.offspring)} evaluations.",
        "Figures are medians, with 95% intervals in brackets. Methods tie (=) unless their intervals part.",
    ]
    record = search.lineage.record
    if search.epsilon is None:
        sentences[-1] += ' "Lineage needs" is the evaluations that the lineage took to match the learner\'s loss.'
    elif record.scenario.stop_at_success:
        sentences[-1] += " All stop at ε, so losses below it do not rank them."
    if any(GAP in row[2:] for row in ranking(search)[1]):
        sentences[-1] += " A dash means that over half of the lineages ended before they got there."
    if record.problem.is_measured:
        sentences.append("Losses are on the samples searched: they measure fit, not prediction.")
    if "mutation.offspring" in record.facts["derived"]:
        sentences.append("The default brood is sized for survival, not thrift: try a lower mutation.offspring.")
    if extinct := int((evolved.outcome == "extinct").sum()):
        sentences.append(f"The lineage went extinct in {extinct:,} of {len(evolved):,} replicates.")
    return sentences


def search_summary(search: SearchData) -> RenderableType:
    marks = (f"{name.lower()} {level:.3g}" for name, level in levels(search).items())
    table = text_table(*ranking(search), left=2)
    table.padding = (0, 0, 0, 1)
    return Group(
        plain(title_of(search), "bold"),
        plain(" · ".join([about(search.lineage), *marks]), "dim"),
        Text(),
        table,
        Text(),
        plain(" ".join([search.lineage.unfinished, *answer(search)]).strip()),
        Text(),
        *map(plain, reading(search) + search.notes),
    )
