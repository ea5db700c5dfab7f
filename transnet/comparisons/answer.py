"""A comparison's findings in words: a few sentences, one table, and the labels of its cells."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

from transnet.analysis.findings import EXTINCT, FINISHED, REACHED, RECOVERED
from transnet.analysis.floor import LABELS
from transnet.analysis.measures import label_of, measure_named
from transnet.comparisons.data import FAN_IN, MOST_TOLD, SCORES, ComparisonData, Difference, differences
from transnet.results.estimates import contrast
from transnet.scenario.cells import VARIANT, Label, shown
from transnet.scenario.words import key_words
from transnet.view import answer as say
from transnet.view.blocks import Block, Lines, Summary, Table
from transnet.wording import GAP, capital, clipped, counted, listed, rounded, some_replicates

FAILED, UNFINISHED, NO_VALUE = "failed", "unfinished", "no value"
MOST_ROWS = 2000
_MOST_LISTED, _MOST_RANKED = 8, 20
_LONGEST_LABEL = 32


# Labels


def _value(label: Label) -> str:
    return f"{label:,}" if type(label) is int else shown(label)


def short_name(data: ComparisonData, cell: int, keys: list[str]) -> str:
    """A cell's values of `keys`, such as "greedy, fan-in limit = 2"."""
    labels = data.cells[cell]
    return ", ".join(
        shown(labels[key]) if key == VARIANT else f"{key_words(key)} = {_value(labels[key])}" for key in keys
    )


def label(data: ComparisonData, measure: str) -> str:
    """Where worlds change, a time is to the first success and a rate is of the last, so they are named apart."""
    words = label_of(measure, data.loss_measure)
    if data.has_changes and measure == "success_rate":
        return f"{words} after the last change"
    return words.replace("to success", "to first success") if data.has_changes else words


def _average(data: ComparisonData, measure: str, *, in_sentence: bool = True) -> str:
    words = say.average_of(measure, data.loss_measure, in_sentence=in_sentence)
    return words.removesuffix(label_of(measure, data.loss_measure)) + label(data, measure)


def title_of_measure(data: ComparisonData, measure: str) -> str:
    """Such as "Mean held-out R²"."""
    return capital(_average(data, measure, in_sentence=False))


def _counts(counts: dict[str, int]) -> str:
    return "; ".join(f"{count:,} {ending}" for ending, count in counts.items())


def outcome(data: ComparisonData, cell: int) -> str:
    """What became of a cell's replicates, such as "12 reached the goal; 8 missed a reachable goal"."""
    if cell in data.missing:
        return FAILED if cell in data.failures else UNFINISHED
    fate = data.findings[cell].fate
    return _counts(fate.counts) + f" ({fate.lapsed:,} lost it again)" * bool(fate.lapsed)


class CellWords(NamedTuple):
    value: str  # empty if there is none
    remark: str  # what went wrong, with its counts unless it holds of every replicate of a cell without a value
    kind: str  # the commonest of those things, by which a cell without a value is marked


def cell_words(data: ComparisonData, measure: str) -> list[CellWords]:
    """What stands in each cell of a map or beside each point of a plot."""
    words = []
    is_wait = measure_named(measure).average == "wait"
    # A run that is meant to go on past success is not faulted for missing it.
    is_judged = data.aims_at_success or is_wait or measure == "success_rate"
    for cell, found in enumerate(data.estimates(measure)):
        if cell in data.missing:
            words.append(CellWords("", outcome(data, cell), outcome(data, cell)))
            continue
        fate, value = data.findings[cell].fate, "" if math.isnan(found.value) else say.number(found.value, measure)
        faults = fate.failures if is_judged else fate.deaths
        if is_wait and found.unended != sum(faults.values()):  # success is about the last change, and this is not
            ending = "missed most recoveries" if measure == "recovery_time" else "never reached the goal"
            faults = {ending: found.unended} if found.unended else {}
        if not (value or found.unended):
            words.append(CellWords("", NO_VALUE, NO_VALUE))
            continue
        kind = next(iter(faults), "")
        remark = "; ".join(f"{count:,} of {fate.total:,} {ending}" for ending, count in faults.items())
        words.append(CellWords(value, kind if not value and faults[kind] == fate.total else remark, kind))
    return words


# Sentences


def _difference(data: ComparisonData, found: Difference, is_first: bool) -> str:
    others = [key for key in data.varied if key != found.key]
    setting = f"for {'the variant ' * (VARIANT in others)}{short_name(data, found.one, others)}, " if others else ""
    one, baseline = (f"with {short_name(data, cell, [found.key])}" for cell in (found.one, found.baseline))
    if found.key != VARIANT:
        baseline = f"with {_value(data.cells[found.baseline][found.key])}"
    if not found.is_of_ended:
        subject = f"the {_average(data, found.measure)}" if is_first else "it"
        return capital(f"{setting}{subject} {say.against(found.contrast, found.measure, one, baseline)}.")
    sides = found.contrast.one, found.contrast.baseline
    first, second = (f"{round(side.value * side.count):,} of {side.count:,}" for side in sides)
    did = RECOVERED if found.measure == "recovery_time" else "ever " * data.has_changes + REACHED
    if did == RECOVERED and (any(data.findings[cell].turns.are_several for cell in (found.one, found.baseline))):
        did = "recovered from most changes"
    if not (sides[0].value or sides[1].value):
        return capital(f"{setting}no replicate {did} {one} or {baseline}.")
    size = say.size_of(found.contrast, "success_rate")
    return capital(f"{setting}{first} {did} {one} against {second} {baseline}: {size}.")


def _ranking(data: ComparisonData, measure: str, found: list[Difference]) -> list[str]:
    """Many variants, from the quickest to those that cannot succeed."""
    waits = data.values(measure)
    names = {cell: short_name(data, cell, [VARIANT]) for cell in data.findings}
    timed = sorted((cell for cell in names if math.isfinite(waits[cell])), key=lambda cell: waits[cell])
    beyond = [cell for cell in names if cell not in timed and data.findings[cell].reach.verdict == "no"]
    alike = {each.one for each in found if not each.contrast.is_clear}
    slow = [
        names[cell] + (f" (at least {say.number(each.low)})" if math.isfinite(each.low) else "")
        for cell, each in enumerate(data.estimates(measure))
        if cell in names and cell not in (*timed, *beyond)
    ]
    groups = {
        "From the quickest to the slowest: {}.": [f"{names[cell]} ({say.number(waits[cell])})" for cell in timed],
        "Last, with too few successes for a median: {}.": slow,
        "Not clearly different from the first variant: {}.": [names[cell] for cell in timed if cell in alike],
        f"The target {LABELS['no']} with {{}}.": [names[cell] for cell in beyond],
    }
    return [sentence.format(listed(members, _MOST_RANKED)) for sentence, members in groups.items() if members]


def _across(data: ComparisonData, measure: str, key: str) -> list[str]:
    found = differences(data, measure, key)
    if len(found) <= MOST_TOLD:  # "it" stands only for the subject of the sentence before
        if data.has_changes and measure == "generations":  # no other count is of first successes
            samples, timed = data.samples(measure), [each for each in found if not each.is_of_ended]
            shares = ((each, contrast(samples[each.one].ended, samples[each.baseline].ended)) for each in timed)
            found += [replace(each, contrast=of, is_of_ended=True) for each, of in shares if of.value]
        return [_difference(data, each, not i or found[i - 1].is_of_ended) for i, each in enumerate(found)]
    samples, subject = data.samples(measure), _average(data, measure)
    counts = Counter(contrast(samples[each.one], samples[each.baseline]).verdict for each in found)  # as in the table
    said = (
        f"Of {len(found):,} contrasts with the {'least' if data.is_numeric(key) else 'first'} {key_words(key)}, "
        f"the {subject} is clearly higher in {counts['higher']:,} and clearly lower in {counts['lower']:,}."
    )
    if data.varied == [VARIANT] and measure_named(measure).average == "wait":
        return [said, *_ranking(data, measure, found)]
    largest = _difference(data, max(found, key=lambda each: each.size), True)
    return [said, f"The largest: {largest[0].lower()}{largest[1:]}"]


def _measure(data: ComparisonData, measure: str) -> list[str]:
    if said := [sentence for key in data.across for sentence in _across(data, measure, key)]:
        return said
    subject = _average(data, measure)
    known = [(cell, found) for cell, found in enumerate(data.estimates(measure)) if not math.isnan(found.value)]
    return [
        f"For {short_name(data, cell, data.varied)}, the {subject} is {say.with_interval(found, measure)}."
        for cell, found in known[:MOST_TOLD]
    ] or [f"The {subject} has no value in any cell.{say.when_measured(measure)}"]


def _where(data: ComparisonData, cells: Collection[int]) -> str:
    """Some cells in words: "every cell", "fan-in limit = 2" if one key tells them, or else how many they are."""
    if len(cells) == len(data.findings):
        return "every cell"
    for key in data.varied:
        labels = {data.cells[cell][key]: cell for cell in cells}
        if sum(data.cells[cell][key] in labels for cell in data.findings) == len(cells):
            return listed(short_name(data, cell, [key]) for cell in labels.values())
    return short_name(data, min(cells), data.varied) if len(cells) == 1 else counted(len(cells), "cell")


def _missed_turns(data: ComparisonData) -> list[str]:
    """A median over several changes hides those from which there was no recovery."""
    missed = {cell: each.turns for cell, each in data.findings.items() if each.turns.are_several and each.turns.missed}
    if not missed:
        return []
    count, met = sum(turns.missed for turns in missed.values()), sum(turns.met for turns in missed.values())
    which = "met" if all(turns.late is None for turns in missed.values()) else "that count"
    said = [f"For {_where(data, missed)}, {count:,} of the {met:,} changes {which} ended in no recovery."]
    if beyond := {cell: turns.obstacle for cell, turns in missed.items() if turns.obstacle}:
        why = f": {beyond[min(beyond)]}" if len(set(beyond.values())) == 1 else ""
        said.append(f"For {_where(data, beyond)}, one of the targets {LABELS['no']}{why}.")
    return said


def _survival(data: ComparisonData) -> list[str]:
    """Where replicates died, a cell can look well by another measure and still fail far more often."""
    if "success_rate" in data.asked or not any(finding.fate.deaths for finding in data.findings.values()):
        return []
    clear = [each for each in differences(data, "success_rate", data.across[0]) if each.contrast.is_clear]
    largest = max(clear, key=lambda each: each.size, default=None)
    told = differences(data, data.asked[0], data.across[0])
    if not largest or any(each.is_of_ended and each.contrast == largest.contrast for each in told):
        return []
    return [_difference(data, largest, True)]


def _budget(data: ComparisonData) -> list[str]:
    """A count of successes is no verdict on those that were only slow."""
    cut = [
        generations
        for each in data.findings.values()
        for generations in each.replicates.generations[
            (each.replicates.outcome == "budget") & (each.reach.representable != 0)
        ]
    ]
    if not (cut and data.aims_at_success and data.has_epsilon):
        return []
    limit = counted(cut[0], "generation") if len(set(cut)) == 1 else "generations"
    return [f"{counted(len(cut), 'replicate')} used up the {limit} allowed, and might succeed with more."]


def _outcomes(data: ComparisonData) -> list[str]:
    endings: Counter[str] = Counter()
    for finding in data.findings.values():
        endings.update(finding.fate.counts)
    said, late = [], [cell for cell, finding in data.findings.items() if finding.turns.late is not None]
    has_turns = any(finding.turns.are_several for finding in data.findings.values())
    if len(endings) == 1 and (ending := next(iter(endings))) in (REACHED, RECOVERED, EXTINCT):
        whence = " from the last change that counts" * (ending == RECOVERED and (has_turns or bool(late)))
        said.append(f"{some_replicates(endings.total(), endings.total())} {ending}{whence}.")
    elif endings.keys() - {FINISHED}:
        opening = f"Of {counted(endings.total(), 'replicate')} in all"
        if data.has_changes:
            ever = data.replicates.solved_at.count()
            opening += f", {ever:,} {REACHED} at some time. Judged after the last change, if they met one"
        said.append(f"{opening}: {_counts(dict(endings.most_common()))}.")
    said += _budget(data)
    if lapsed := sum(finding.fate.lapsed for finding in data.findings.values()):
        said.append(f"{lapsed:,} of those that succeeded lost the goal again by the end.")
    if late:
        said.append(f"For {_where(data, late)}, the last change {say.TOO_LATE}.")
    target = "last target" if late or any(finding.turns.met for finding in data.findings.values()) else "target"
    beyond = [cell for cell, finding in data.findings.items() if finding.reach.verdict == "no"]
    if reasons := {data.findings[cell].reach.reason for cell in beyond}:
        why = f": {reasons.pop()}" if len(reasons) == 1 else ""
        said.append(f"In {len(beyond):,} of {counted(len(data.cells), 'cell')} the {target} {LABELS['no']}{why}.")
    if mixed := sum(finding.reach.verdict == "mixed" for finding in data.findings.values()):
        said.append(f"In {counted(mixed, 'cell')}, whether the target {LABELS['yes']} differs between replicates.")
    return said


def _fan_in(data: ComparisonData) -> list[str]:
    """The genes' needs, and those for which the answer means little."""
    if (needed := data.fan_in_needed).empty:
        return []
    is_vain = needed.best_held_out_r2 <= needed.best_standard_error
    largest = max(size for size in data.axes[FAN_IN] if isinstance(size, int | float))
    said = []
    if not data.other_keys and not is_vain.all():
        needs = (f"{row.fan_in} for {row.gene}" for row in needed[~is_vain].itertuples())
        said.append(f"The fan-in needed is {listed(needs)}.")
    if is_vain.any():
        said.append(f"No fan-in predicts clearly better than the mean for {listed(needed.gene[is_vain].unique())}.")
    if (is_capped := (needed.fan_in >= largest) & ~is_vain).any():
        said.append(f"A larger fan-in than any tried may do better for {listed(needed.gene[is_capped].unique())}.")
    return said


def answer(data: ComparisonData) -> list[str]:
    """The sentences that open a summary: what was asked, and what became of the replicates."""
    said = [data.unfinished] if data.unfinished else []
    if data.finished:
        missed, is_about_recovery = _missed_turns(data), "recovery_time" in data.asked
        said += [
            *_fan_in(data),
            *(missed if is_about_recovery else ()),
            *(sentence for name in data.asked for sentence in _measure(data, name)),
            *_survival(data),
            *(() if is_about_recovery else missed),
            *_outcomes(data),
        ]
        if still := [key_words(key) for key in data.asked_across if key not in data.varied]:
            said.append(f"The scenario asks across {listed(still)}, which this comparison does not vary.")
    if data.failures:
        said.append(f"{len(data.failures):,} of {counted(len(data.cells), 'cell')} failed to run.")
    return said


def derived_lines(data: ComparisonData) -> list[str]:
    """For each derived default that differs: its values, and where they hold if one axis decides that."""
    lines, finished = [], data.finished
    for key, values in data.derived.items():
        distinct = list(dict.fromkeys(value for value in values if value is not None))
        deciding = [
            axis
            for axis in data.keys
            if len({(data.cells[n][axis], values[n]) for n in finished}) == len({data.cells[n][axis] for n in finished})
        ]
        if len(distinct) > _MOST_LISTED or not deciding:
            is_range = len(distinct) > 2 and all(isinstance(value, int | float) for value in distinct)
            some = listed(map(shown, distinct), _MOST_LISTED)
            lines.append(f"{key}: {f'{rounded(min(distinct))} to {rounded(max(distinct))}' if is_range else some}")
            continue
        axis, where = deciding[0], defaultdict(dict)  # type: ignore[var-annotated]
        for cell in (cell for cell in finished if values[cell] is not None):
            where[values[cell]][clipped(shown(data.cells[cell][axis]), _LONGEST_LABEL)] = None
        prefix = "" if axis == VARIANT else f"{key_words(axis)} = "
        places = (f"{shown(value)} for {prefix}{', '.join(labels)}" for value, labels in where.items())
        lines.append(f"{key}: {'; '.join(places)}")
    return ["These derived defaults differ between cells, and may add to the effect:", *lines] if lines else []


# Tables


def cell_table(data: ComparisonData) -> Table:
    summary, cells = data.summary.head(MOST_ROWS), range(min(len(data.cells), MOST_ROWS))
    columns = {
        capital(key_words(key)): [clipped(_value(data.cells[cell][key]), _LONGEST_LABEL) for cell in cells]
        for key in data.varied
    }
    left = len(columns)
    if any(ending != FINISHED for finding in data.findings.values() for ending in finding.fate.counts) or data.missing:
        columns["Outcome"] = [outcome(data, cell) for cell in cells]
    scores = [name for name in SCORES if name in summary]
    for measure in dict.fromkeys([*data.measures, *scores, data.loss_measure]):
        found = data.estimates(measure)[:MOST_ROWS]
        words = say.with_interval if measure in data.asked else say.with_count
        columns[title_of_measure(data, measure)] = [words(each, measure) for each in found]
    if (summary.floor > 1e-12).any():
        columns["Median floor"] = [
            GAP if math.isnan(floor) else "≥ " * (not data.findings[cell].reach.is_exact.all()) + rounded(floor)
            for cell, floor in enumerate(summary.floor)
        ]
    for name in (name for name in ("known", "known_by_chance") if name in summary):
        columns[capital(label_of(name, data.loss_measure))] = list(map(rounded, summary[name]))
    caption = f"summary.csv has all {len(data.cells):,} cells." * (len(data.cells) > MOST_ROWS)
    return Table(columns, left, caption, data.summary, "summary.csv")


def _fan_in_table(data: ComparisonData) -> Table:
    needed = data.fan_in_needed
    best = map(say.with_error, needed.best_held_out_r2, needed.best_standard_error)
    columns = {
        "Gene": needed.gene.tolist(),
        **{key_words(key): [shown(data.cells[cell][key]) for cell in needed.cell] for key in data.other_keys},
        "Needs": list(map(str, needed.fan_in)),
        "Held-out R²": [f"{value:.3f}" for value in needed.held_out_r2],
        "Best": [f"{score} with {size}" for score, size in zip(best, needed.best_fan_in, strict=True)],
    }
    caption = (
        "A gene needs the smallest fan-in within one standard error (±) of its best held-out R². "
        "That score helped to choose the fan-in, so it flatters a little."
    )
    return Table(columns, 1 + len(data.other_keys), caption, needed, "fan_in_needed.csv")


def _about(data: ComparisonData) -> str:
    about, counts = counted(len(data.cells), "cell"), {finding.fate.total for finding in data.findings.values()}
    about += f" of {counted(counts.pop(), 'replicate')}" if len(counts) == 1 else ""
    return about if "seed" in data.keys else f"{about} · seed {data.settings['seed']}"


def _labelled(data: ComparisonData, note: str) -> str:
    cells = [cell for cell, finding in data.findings.items() if note in finding.notes]
    return note if len(cells) == len(data.findings) else f"For {_where(data, cells)}: {note}"


def _meanings(data: ComparisonData) -> list[str]:
    said = ["Robustness is the share of single mutations that are neutral."] * ("robustness" in data.measures)
    if any(finding.selects_only_settling for finding in data.findings.values()):
        said.append("Where population.strength is 0 the loss is not selected, but what never settles still dies.")
    return said


def comparison_summary(data: ComparisonData) -> Summary:
    """The answer, and then a table of the cells or, for measured genes over fan-ins, of what each gene needs."""
    blocks: list[Block] = [Lines(answer(data))]
    if data.finished:
        small = [*_meanings(data), *data.cautions, *say.whose_loss(each.judged for each in data.findings.values())]
        epsilon, *others = {finding.epsilon for finding in data.findings.values()}
        if epsilon is not None and not others:
            small.insert(0, f"The goal is a loss of at most {rounded(epsilon)}.")
        blocks.append(_fan_in_table(data) if len(data.fan_in_needed) else cell_table(data))
        blocks.append(Lines(small + say.about_intervals(blocks), "small"))
    failures = [f"{data.name(cell)}: {why}" for cell, why in list(data.failures.items())[:_MOST_LISTED]]
    failures += ["`transnet resume` on the results folder tries failed cells again."] if failures else []
    blocks += [
        Lines(derived_lines(data), "caution"),
        Lines([_labelled(data, note) for note in data.notes[:_MOST_LISTED]], "notes"),
        Lines(failures, "failures"),
    ]
    return Summary(data.title, _about(data), blocks)
