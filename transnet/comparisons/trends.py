"""How a measure differs between the cells of a comparison, in sentences."""

import itertools
import math
from collections import Counter, defaultdict

from transnet.comparisons.data import ComparisonData
from transnet.comparisons.labels import is_numeric, short_name, subject_of_measure
from transnet.results.estimates import Estimate
from transnet.scenario.cells import VARIANT, Label, shown
from transnet.scenario.words import key_words
from transnet.wording import counted, listed, rounded

_MOST_SERIES = 4
_MOST_CATEGORIES = 5
_UNENDED = "half or more never got there"
_BEYOND_REACH = "the target cannot be represented"


def trend(data: ComparisonData, measure: str) -> str:
    """Follow the measure along one key, for each setting of the others; or give its extremes if those are many."""
    known = {number: cell for number, cell in enumerate(data.estimates(measure)) if not math.isnan(cell.value)}
    unended = _why_unended(data, measure)
    if not known:
        return ""
    keys = [key for key in data.keys if len(data.axes[key]) > 1] or data.keys[:1]
    ordered = [key for key in keys if key != "seed" and is_numeric(data.axes[key])]
    # A number is followed over the most values; categories are contrasted where they are fewest.
    along = (max if ordered else min)(ordered or keys, key=lambda key: len(data.axes[key]))
    series = _series(data, along, [key for key in keys if key != along])
    subject, key = subject_of_measure(measure), key_words(along)
    if len(series) > _MOST_SERIES or (not ordered and len(data.axes[along]) > _MOST_CATEGORIES):
        least, most = (pick(known, key=lambda number: known[number].value) for pick in (min, max))
        low, high = (f"{rounded(known[number].value)} ({short_name(data, number, keys)})" for number in (least, most))
        rest = "".join(
            f"; in {counted(count, 'other cell')}, {why}" for why, count in Counter(unended.values()).items()
        )
        if rounded(known[least].value) == rounded(known[most].value):
            return f"The {subject} is {rounded(known[least].value)} in {counted(len(known), 'cell')}{rest}."
        return f"The {subject} ranges from {low} to {high}{_doubt(known[least], known[most])}{rest}."
    sentences: list[str] = []
    span = ""
    for name, cells in sorted(series.items(), key=lambda item: known.keys().isdisjoint(item[1].values())):
        points = {label: known[number] for label, number in cells.items() if number in known}
        gaps = {label: unended.get(number) for label, number in cells.items() if number not in known}
        if not points:
            reasons = dict.fromkeys(why or f"the {subject} has no value" for why in gaps.values())
            sentences.append(f"For {name}, {' or '.join(reasons)}.")
            continue
        words = (course if ordered else contrast)(key, points).replace(span, "")  # a range is said once
        span = _span(key, points) if ordered else ""
        what = "it" if sentences else f"the {subject}"
        opening = f"For {name}, {what}" if name else f"The {subject}"
        sentences.append(f"{opening} {words}{_gaps(key, gaps)}.")
    return " ".join(sentences)


def _why_unended(data: ComparisonData, measure: str) -> dict[int, str]:
    """By cell. One that failed, or has no epsilon, lacks a time without having missed the goal, and is left out."""
    reasons = {}
    for number in itertools.compress(itertools.count(), data.unended(measure)):
        # The floor is that of the last world, which says nothing of a first success in an earlier one.
        is_last_world = measure == "recovery_time" or not data.can_recover(number)
        reasons[number] = _BEYOND_REACH if is_last_world and data.summary.representable[number] < 0.5 else _UNENDED
    return reasons


def _series(data: ComparisonData, along: str, others: list[str]) -> dict[str, dict[Label, int]]:
    """The numbers of the cells along one key, under the name of each setting of the others."""
    series: dict[str, dict[Label, int]] = defaultdict(dict)
    for number, cell in enumerate(data.cells):
        name = short_name(data, number, others)
        if others in ([VARIANT], ["target.column"]):
            name = f"the {'variant' if others == [VARIANT] else 'gene'} {shown(cell[others[0]])}"
        series[name][cell[along]] = number
    return series


def course(key: str, points: dict[Label, Estimate]) -> str:
    """Such as "falls from 40 to 10 as size goes from 1 to 8". A clear peak or dip on the way is named too."""
    places = sorted(points, key=float)
    first, last = points[places[0]], points[places[-1]]
    if len(places) == 1:
        return f"is {rounded(first.value)} at {_setting(key, places[0])}"
    span = _span(key, points)
    if len({rounded(point.value) for point in points.values()}) == 1:
        return f"stays at {rounded(first.value)}{span}"
    ends = f"from {rounded(first.value)} to {rounded(last.value)}{span}"
    for turn, pick in (("peak", max), ("dip", min)):
        place = pick(places, key=lambda place: points[place].value)
        if _differ(points[place], first) and _differ(points[place], last):
            return f"goes {ends}, with a {turn} of {rounded(points[place].value)} at {_place(place)}"
    if _differ(first, last):
        return f"{'rises' if last.value > first.value else 'falls'} {ends}"
    if math.isnan(first.low) or math.isnan(last.low):
        return f"goes {ends}{_doubt(first, last)}"
    return f"shows no clear change ({rounded(first.value)} to {rounded(last.value)}){span}"


def contrast(key: str, points: dict[Label, Estimate]) -> str:
    """Such as "is 12 with mixed and 40 with greedy", the least first."""
    labels = sorted(points, key=lambda label: points[label].value)
    names = {label: label if isinstance(label, str) else _setting(key, label) for label in labels}
    values = listed(f"{rounded(points[label].value)} with {names[label]}" for label in labels)
    doubt = _doubt(points[labels[0]], points[labels[-1]])
    close = [f"from {names[a]} to {names[b]}" for a, b in itertools.pairwise(labels) if _doubt(points[a], points[b])]
    if close and not doubt:
        doubt = f" (the {'steps' if len(close) > 1 else 'step'} {listed(close)} may be chance)"
    return f"is {values}{doubt}"


def _span(key: str, points: dict[Label, Estimate]) -> str:
    return f" as {key} goes from {_place(min(points, key=float))} to {_place(max(points, key=float))}"


def _differ(one: Estimate, other: Estimate) -> bool:
    return one.high < other.low or other.high < one.low


def _doubt(one: Estimate, other: Estimate) -> str:
    if rounded(one.value) == rounded(other.value) or _differ(one, other):
        return ""
    if math.isnan(one.low) or math.isnan(other.low):
        return " (too few replicates to rule out chance)"
    return " (which may be chance)"


def _gaps(key: str, gaps: dict[Label, str | None]) -> str:
    places = defaultdict(list)
    for label, why in gaps.items():
        places[why or "it has no value"].append(_place(label))
    opening = "" if key == VARIANT else f"{key} = "
    return "".join(f"; with {opening}{listed(where)}, {why}" for why, where in places.items())


def _place(label: Label) -> str:
    return f"{label:,}" if type(label) is int else shown(label)


def _setting(key: str, label: Label) -> str:
    return f"{key} = {_place(label)}"
