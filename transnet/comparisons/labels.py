"""What a comparison's keys, cells, measures and estimates are called."""

import math

from transnet.analysis.measures import MEASURES, measure_named
from transnet.comparisons.data import ComparisonData
from transnet.results.estimates import Estimate
from transnet.scenario.cells import VARIANT, Label, shown
from transnet.scenario.words import key_words
from transnet.wording import GAP, rounded


def is_numeric(labels: list[Label]) -> bool:
    return len(labels) > 1 and all(type(label) in (int, float) for label in labels)


def short_keys(data: ComparisonData) -> dict[str, str]:
    """Each key without its section, unless that would make two alike."""
    ends = [key.partition(".")[2] or key for key in data.keys]
    return {key: end if ends.count(end) == 1 else key for key, end in zip(data.keys, ends, strict=True)}


def short_name(data: ComparisonData, number: int, keys: list[str]) -> str:
    """A cell's values of `keys`, such as "greedy, fan-in limit = 2"."""
    cell = data.cells[number]
    return ", ".join(shown(cell[key]) if key == VARIANT else f"{key_words(key)} = {shown(cell[key])}" for key in keys)


def with_interval(estimate: Estimate, *, compact: bool = False) -> str:
    """Such as "33 (30 to 41)", or "33 (30–41)" if `compact` and the dash cannot be taken for a sign."""
    value, low, high = estimate
    if math.isnan(value):
        return GAP
    if math.isnan(low) or rounded(low) == rounded(high):
        return rounded(value)
    return f"{rounded(value)} ({rounded(low)}{'–' if compact and low >= 0 else ' to '}{rounded(high)})"


def label_of_measure(measure: str) -> str:
    return MEASURES[measure].label if measure in MEASURES else measure.replace("_", " ")


def average_of_measure(measure: str) -> str:
    """Such as "median loss"."""
    if measure == "success_rate":
        return label_of_measure(measure)
    return f"{'mean' if measure_named(measure).average == 'mean' else 'median'} {label_of_measure(measure)}"


def subject_of_measure(measure: str) -> str:
    """As a sentence needs it: "median loss", but "mean number of edges"."""
    average, _, label = average_of_measure(measure).partition(" ")
    is_count = measure in MEASURES and MEASURES[measure].is_count
    return f"{average} {'number of ' if is_count else ''}{label}".strip()


def with_measure(measure: str, value: float) -> str:
    """One replicate's value, such as "Edges: 12"."""
    label = label_of_measure(measure)
    return f"{label[:1].upper()}{label[1:]}: {'never reached' if value == math.inf else rounded(value)}"


def title_of_measure(measure: str) -> str:
    """Such as "Mean held-out R²"."""
    words = average_of_measure(measure)
    return words[:1].upper() + words[1:]
