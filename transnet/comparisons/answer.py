"""What a comparison found, in sentences."""

import math

from transnet.comparisons.data import ComparisonData
from transnet.comparisons.trends import trend
from transnet.scenario.words import key_words
from transnet.wording import counted

EVOLVED, FINISHED, FAILED, UNFINISHED = "evolved", "finished", "failed", "unfinished"
BEYOND_REACH, EXTINCT, UNSOLVED = "cannot be represented", "went extinct", "did not evolve"
RECOVERED, UNRECOVERED = "recovered", "did not recover"


def verdicts(data: ComparisonData) -> list[str]:
    """For each cell, what became of most of its replicates."""

    def verdict(number: int, row: dict[str, float]) -> str:
        if number in data.missing:
            return FAILED if number in data.failures else UNFINISHED
        if math.isnan(row["success_rate"]):
            return FINISHED
        is_changing = data.can_recover(number) and not data.aims_at_success
        if row["success_rate"] > 0.5:
            return RECOVERED if is_changing else EVOLVED
        if row["representable"] < 0.5:
            return BEYOND_REACH
        return EXTINCT if row["extinction_rate"] >= 0.5 else UNRECOVERED if is_changing else UNSOLVED

    return [verdict(number, row) for number, row in enumerate(data.summary.to_dict("records"))]


def _outcomes(data: ComparisonData) -> list[str]:
    found, count = verdicts(data), len(data.cells)
    evolved = found.count(EVOLVED)
    where = "every cell" if evolved == count else f"{evolved:,} of {counted(count, 'cell')}"
    sentences = [f"In {where}, most replicates reached the goal, a loss of at most epsilon."]
    if beyond := found.count(BEYOND_REACH):
        sentences.append(f"In {beyond}, the target cannot be represented: the floor is above epsilon.")
    if extinct := found.count(EXTINCT):
        sentences.append(f"In {extinct}, at least half went extinct.")
    unsolved = data.summary.representable[[verdict == UNSOLVED for verdict in found]]
    if unsolved.count():
        sentences.append(f"In {unsolved.count()}, the target can be represented, but half or more did not reach it.")
    if unknown := len(unsolved) - unsolved.count():
        sentences.append(
            f"In {unknown}, half or more did not reach it, and whether it can be represented is not known."
        )
    return sentences


def findings(data: ComparisonData) -> list[str]:
    """A paragraph on each of the first two measures, and one on the outcomes if success is the aim."""
    paragraphs = [trend(data, measure) for measure in data.measures[:2]] if data.finished else []
    if data.has_epsilon and data.aims_at_success:
        paragraphs.append(" ".join(_outcomes(data)))
    return list(filter(None, [data.unfinished, *paragraphs]))


def caveats(data: ComparisonData) -> list[str]:
    sentences = []
    if data.derived:
        sentences.append(f"These derived defaults differ between cells too: {', '.join(map(key_words, data.derived))}.")
    if data.failures:
        sentences.append(f"{len(data.failures)} of {len(data.cells)} cells failed to run.")
    return sentences


def answer(data: ComparisonData) -> str:
    return "\n\n".join([*findings(data), *filter(None, [" ".join([*caveats(data), *data.cautions])])])
