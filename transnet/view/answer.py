"""A run's findings in words: a few sentences and one table."""

import math
import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from transnet.analysis import findings
from transnet.analysis.circuits import rules_of
from transnet.analysis.findings import Fate, Phase
from transnet.analysis.floor import LABELS
from transnet.analysis.measures import (
    ONLY_MEASURED,
    estimate,
    in_phase,
    label_of,
    measure_named,
    replicate_values,
    right_rows,
    standard_of,
)
from transnet.analysis.motifs import MOTIFS
from transnet.analysis.neutrality import least_effect
from transnet.analysis.regulators import FATES, unmatched
from transnet.analysis.run_data import RunData
from transnet.heldout.scores import CAUTION, better_regression, gene_scores, how_held_out
from transnet.results.estimates import Contrast, Estimate
from transnet.results.record import Record
from transnet.scenario.schedule import Schedule
from transnet.scenario.words import what_was_done
from transnet.view.blocks import Block, Lines, Summary, Table
from transnet.view.mutations import new_target
from transnet.wording import GAP, capital, clipped, counted, listed, percent, rounded, some_replicates

TOO_LATE = "came too near the end to count, but the last networks, their losses and their floors are of its world"
_MANY_REGULATORS = 100
_MOST_REGULATORS, _MOST_PHASES, _MOST_GENES = 8, 12, 5
_LONGEST_RULES = 240  # characters
_SIGNS = {"+": "+", "-": "−", "+-": "either sign", "?": "sign unknown"}
_CIRCUITS = {
    "coherent_paths": "a coherent feed-forward loop of any size: a short and a long path of one sign from a factor "
    "to an output",
    "incoherent_paths": "an incoherent feed-forward loop of any size: paths of both signs from a factor to an output",
}


# Estimates and contrasts, of runs and comparisons alike


def number(value: float, measure: str = "") -> str:
    return percent(value) if measure == "success_rate" and not math.isnan(value) else rounded(value)


def interval(found: Estimate, measure: str = "") -> str:
    """Return "(30 to 41)", with the count of replicates if some have no value; or nothing."""
    low, high = number(found.low, measure), number(found.high, measure)
    parts = [f"{low} to {high}" if GAP not in (low, high) and low != high else "", _count(found)]
    return f"({'; '.join(filter(None, parts))})" if any(parts) and not math.isnan(found.value) else ""


def _count(found: Estimate) -> str:
    return f"n = {found.count:,} of {found.total:,}" if found.count < found.total else ""


def with_interval(found: Estimate, measure: str = "") -> str:
    return f"{number(found.value, measure)} {interval(found, measure)}".strip()


def with_count(found: Estimate, measure: str = "") -> str:
    return number(found.value, measure) + (f" ({_count(found)})" if _count(found) else "")


def about_intervals(blocks: list[Block]) -> list[str]:
    """Return what the brackets hold, if these blocks show an interval."""
    lists = (
        each for block in blocks for each in (block.columns.values() if isinstance(block, Table) else [block.lines])
    )
    is_shown = any(re.search(r"\(-?\d\S* to ", text) for texts in lists for text in texts)
    return ["In brackets: 95% intervals."] * is_shown


def with_error(value: float, error: float) -> str:
    return GAP if math.isnan(value) else f"{value:.3f} ± {error:.3f}"


def whose_loss(judged: Iterable[str]) -> list[str]:
    """A note, if some of the columns that decide success are a population's."""
    standards = {standard_of(column) for column in judged if column != "loss"}
    whose = "commonest genotype, but of the best under truncation and Pareto selection"
    if len(standards) == 1:
        whose = f"{min(standards)} genotype"
    columns = " or ".join(f"{standard}_loss" for standard in sorted(standards))
    said = f"The loss is that of the {whose}. The CSV files call it {columns}; their loss is the population-wide mean."
    return [said] * bool(standards)


def average_of(measure: str, judged: str, *, in_sentence: bool = False) -> str:
    """Return "median loss" or "mean edges", which in a sentence is "mean number of edges"."""
    found = measure_named(measure)
    average = {"mean": "mean ", "share": ""}.get(found.average, "median ")
    return f"{average}{'number of ' if in_sentence and found.is_count else ''}{label_of(measure, judged)}"


def when_measured(measure: str) -> str:
    """Return a sentence to follow one that says that a measure has no value, or nothing."""
    return f" It is only measured {ONLY_MEASURED[measure]}." if measure in ONLY_MEASURED else ""


def size_of(contrast: Contrast, measure: str = "") -> str:
    """Return "2.5 times as fast (2.2 to 2.8)", "0.3 lower (0.2 to 0.4)", or why no such thing can be said."""
    if contrast.verdict == "too few":
        return "too few replicates to tell"
    value, low, high = contrast.value, contrast.low, contrast.high
    if contrast.kind == "ratio":
        unit = " times as long" if measure in ("generations", "recovery_time") else " times as high"
        if unit.endswith("long") and contrast.verdict != "higher":
            value, low, high, unit = 1 / value, 1 / high, 1 / low if low else math.inf, " times as fast"
        elif unit.endswith("high") and contrast.verdict == "lower":
            value, low, high, unit = 100 * (1 - value), 100 * (1 - high), 100 * (1 - low), "% lower"
        direction = ""
    else:
        scale, unit = (100, " points") if measure == "success_rate" else (1, "")
        scale *= -1 if contrast.verdict == "lower" else 1
        value, (low, high), direction = scale * value, sorted([scale * low, scale * high]), f" {contrast.verdict}"
        if measure == "success_rate":  # an end that is barely above 0 must not read as 0
            low, high = (math.copysign(max(abs(round(end, 1)), 0.1), end) if end else end for end in (low, high))
    span = f"{rounded(low + 0.0)} to {rounded(high + 0.0)}"
    if not contrast.is_clear:
        return f"no clear difference ({span}{unit})"
    return f"{rounded(value)}{unit}{direction}{'' if rounded(low) == rounded(high) else f' ({span})'}"


def against(contrast: Contrast, measure: str, one: str, baseline: str) -> str:
    """Return the predicate "is 40 with a against 100 with b: ...". `one` and `baseline` say where each holds."""
    first, second = (with_count(found, measure) for found in (contrast.one, contrast.baseline))
    if first == second:
        return f"is {first} {one} and {baseline} alike"
    return f"is {first} {one} against {second} {baseline}: {size_of(contrast, measure)}"


# Regulators


def signs(table: pd.DataFrame) -> list[str]:
    return [_SIGNS[sign] for sign in table.sign]


def strength_name(table: pd.DataFrame) -> str:
    """Return what the numbers of `strengths` are, for a table of regulators."""
    return "Median weight" if "weight" in table else "Mean effect"


def strengths(table: pd.DataFrame, digits: int = 3) -> list[str]:
    """Return a text for each row. Where effects of both signs cancel, their mean would mislead."""
    sizes = table["weight" if "weight" in table else "mean_effect"]
    return [
        _SIGNS[sign] if sign == "+-" else GAP if math.isnan(size) else f"{size:+.{digits}g}"
        for size, sign in zip(sizes, table.sign, strict=True)
    ]


# A run's sentences


def title_of(run: RunData) -> str:
    """Return the scenario's question, or one that fits any scenario."""
    outputs = run.record.names.outputs
    genes = f"{len(outputs):,} genes" if len(outputs) > 1 else "one gene" if outputs == ["output"] else outputs[0]
    question = f"How does the regulation of {genes} evolve?"
    if run.record.scenario.environment.truth_table:
        question = f"Can the truth table of {listed(outputs)} evolve?"
    elif run.record.problem.is_measured:
        question = f"Which regulators predict {listed(run.record.names.measured)}?"
    return run.record.scenario.title or question


def about(run: RunData) -> str:
    """Return a run's size and seed in a line."""
    record = run.record
    sizes = counted(len(record.latest), "replicate"), counted(record.problem.factors, "factor")
    return " · ".join([*sizes, f"seed {record.scenario.seed}"])


def answer(run: RunData) -> list[str]:
    """Return the sentences that open a summary: what was asked, how the replicates fared, and what they evolved."""
    said = [run.unfinished, *_asked(run), *_phases(run), _rows(run)]
    if run.record.problem.is_measured:
        said += [
            *_predictors(run),
            *_explained(run),
            _goal(run),
            *_fate(run),
            _truth(run),
            _rewiring(run),
            _ending(run),
        ]
    else:
        is_rewired = run.last_change is not None or run.record.problem.founder_depth
        wiring = _rewiring(run) if is_rewired else _commonest(run, run.regulators)
        said += [_goal(run), *_fate(run), wiring, _truth(run), _ending(run), _circuits(run), _rules(run)]
    return list(filter(None, said))


def _judged(run: RunData) -> str:
    return run.record.facts["judged_column"]


def _asked(run: RunData) -> list[str]:
    """The measures that no other sentence gives."""
    said, total = [], len(run.replicates)
    given = {"success_rate", "generations", "recovery_time", "r2", "held_out_r2", _judged(run)}
    given |= {"rows_right"} if run.record.scenario.environment.truth_table else set()
    given |= {findings.phase_measure(run)} if findings.phase_contrasts(run) else set()
    for name in (name for name in findings.asked(run) if name not in given):
        found, subject = estimate(run, name), average_of(name, _judged(run), in_sentence=True)
        if math.isnan(found.value):
            said.append(f"The {subject} has no value.{when_measured(name)}")
        elif name in MOTIFS:
            who = some_replicates(int((replicate_values(run, name) > 0).sum()), total)
            uncounted = f" ({total - found.count:,} could not be counted)" if found.count < total else ""
            said.append(f"{who} ended with {_CIRCUITS.get(name) or f'one or more {MOTIFS[name]}'}{uncounted}.")
        else:
            said.append(f"The {subject} is {with_interval(found)}.")
    return said


def _phases(run: RunData) -> list[str]:
    said = []
    for (one, baseline), contrast in findings.phase_contrasts(run).items():
        label = "settled " + label_of(findings.phase_measure(run), _judged(run)).removeprefix("settled ")
        if measure_named(findings.phase_measure(run)).is_count:
            label = label.replace("settled ", "settled number of ")
        if (latest := max(one, baseline)) > findings.phase_count(run):
            said.append(f"The scenario asks about phase {latest}, and this run has no such phase.")
            continue
        if not contrast.one.count:
            said.append(f"No replicate has a {label} in both phase {baseline} and phase {one}.")
            continue
        change = _what_changed(run, findings.phase(run, one))
        opening = f"After {change}, the" if one > 1 else "The"
        said.append(f"{opening} mean {label} {against(contrast, '', f'in phase {one}', f'in phase {baseline}')}.")
    return said


def what_changed(record: Record, schedule: Schedule, generation: int) -> list[str]:
    """Return a clause for each thing that changed in a generation."""
    parts = record.altered(schedule, generation)
    said = [f"the {' and '.join(parts)} changed"] if parts else []
    return said + list(filter(None, (what_was_done(change.section) for change in schedule.at(generation))))


def _what_changed(run: RunData, phase: Phase) -> str:
    moments = {(run.record.schedule_of(replicate), at) for replicate, at in phase.starts.items()}
    clauses = {listed(what_changed(run.record, *moment)) or "nothing changed" for moment in moments}
    return clauses.pop() if len(clauses) == 1 else "changes that differ between replicates"


def _rows(run: RunData) -> str:
    """A network can have every row right, weakly, and not be within epsilon."""
    if not run.record.scenario.environment.truth_table:
        return ""
    rows = [right_rows(run.record, replicate) for replicate in run.replicates.replicate]
    others = sorted(int(right.sum()) for right in rows if not right.all())
    size = f"all {len(rows[0]):,} rows" if len(set(map(len, rows))) == 1 else "all the rows of their tables"
    said = f"{some_replicates(len(rows) - len(others), len(rows))} got {size} right"
    span = " to ".join(f"{count:,}" for count in dict.fromkeys(others[:1] + others[-1:]))
    who = "they" if len(rows) > 1 else "it"
    if len(others) < len(rows):
        who = "the other" if len(others) == 1 else f"the other {len(others):,}"
    return f"{said}; {who} had {span} right." if others else f"{said}."


def _goal(run: RunData) -> str:
    if not (goal := findings.goal(run)):
        return ""
    who, epsilon = some_replicates(goal.reached, goal.total), rounded(run.record.scenario.epsilon or 0)
    is_whole = goal.reached == goal.total
    if not findings.must_recover(run):
        said = f"{who} reached the goal, a loss of at most {epsilon}"
    else:
        turns, times = findings.turns(run), run.changes["at"][run.changes.counted]
        if goal.total < len(run.replicates):
            who = f"Of {counted(goal.total, 'replicate')} that had a change, {goal.reached:,}"
        which = f"the last change{' that counts' * (turns.late is not None)}"
        if times.nunique() <= 1:
            which = f"the change at generation {run.last_change or run.record.schedule.next_time(0):,}"
        said = f"{who} recovered from {which}, to a loss of at most {epsilon}"
        if turns.are_several:
            met = f"{turns.met:,} changes {'met' if turns.late is None else 'that count'}"
            said += f". Of all {met}, {turns.met - turns.missed:,}" if turns.missed else f". All {met}"
            said += " ended in recovery"
        is_whole &= not turns.missed
    if math.isnan(goal.time.value):
        return f"{said}."
    time = f"{'a median of ' if goal.total > 1 else ''}{counted(goal.time.value, 'generation')} {interval(goal.time)}"
    return f"{said}, in {time.strip()}{'' if is_whole else ', with failures counted as the slowest'}."


def _fate(run: RunData) -> list[str]:
    fate, reach = Fate.of(run), run.representability
    turns, deaths = findings.turns(run), sum(fate.deaths.values())
    dead = run.replicates.generations[run.replicates.outcome == "extinct"]
    early = sum(end < run.record.schedule_of(replicate).next_time(0) for replicate, end in dead.items())
    when = f", {'all' if early == deaths else f'{early:,} of them'} before any change"
    events = {
        "lost the goal again by the end": fate.lapsed,
        "went extinct" + when * bool(early and findings.must_recover(run)): deaths,
        "had to stop early": fate.counts.get("stopped", 0),
    }
    said = [f"{some_replicates(count, fate.total)} {event}." for event, count in events.items() if count]
    if turns.time_left and not turns.obstacle:
        said.append(f"The last change left {counted(turns.time_left, 'generation')} in which to recover.")
    if turns.obstacle and reach.verdict != "no":
        said.append(f"An earlier target {LABELS['no']}: {turns.obstacle}.")
    if turns.late is not None:
        said.append(f"The change at generation {turns.late:,} {TOO_LATE}.")
    if reach.verdict and fate.failures.keys() - {"stopped", "unfinished"}:
        target, label = (
            "last target" if len(run.changes) else "target",
            reach.label.replace("not known", "is not known"),
        )
        said.append(f"The {target} {label}{'' if reach.verdict == 'yes' else f': {reach.reason}'}.")
    return said


def _ending(run: RunData) -> str:
    table, reach = run.replicates, run.representability
    loss, floor = with_interval(estimate(run, _judged(run))), table.floor.median(skipna=False)
    if floor > max(run.record.scenario.epsilon or 0, 1e-12):
        kind = "median floor" if rounded(table.floor.min()) != rounded(table.floor.max()) else "floor"
        loss += f", against a {kind} of {'' if reach.is_exact.all() else 'at least '}{rounded(floor)}"
    size = counted(table.edges.mean(), "edge") + (
        f" and a depth of {rounded(table.depth.mean())}" * int(table.depth.max() > 1)
    )
    if len(table) == 1:
        return f"At the end the loss is {loss}, and the network has {size}."
    return f"At the end the median loss is {loss}, and on average a network has {size}."


def _circuits(run: RunData) -> str:
    """Not in time, where pruning would be slow beside the rest of a summary."""
    if run.record.scenario.time or not run.shows_circuits:
        return ""
    table, total = run.circuits, run.circuits.replicates.sum()
    commonest, smallest = table.iloc[0], table.sort_values(["genes", "edges"], kind="stable").iloc[0]

    def size(circuit: pd.Series) -> str:
        return f"{counted(circuit.genes, 'gene')} and {counted(circuit.edges, 'edge')}"

    opening = "Pruned of the edges that " + ("it" if total == 1 else "they") + " can do without, the"
    if total == 1:
        return f"{opening} successful network has {size(commonest)}."
    opening += f" {total:,} successful networks are"
    if len(table) == 1:
        return f"{opening} all one circuit, of {size(commonest)}."
    if len(table) == total:
        return f"{opening} all different circuits. The smallest has {size(smallest)}."
    is_tied = table.replicates[1] == commonest.replicates
    said = f"{opening} {len(table):,} different circuits. {'One of the' if is_tied else 'The'} commonest evolved"
    ending = "none is smaller" if smallest.name == 0 else f"the smallest has {size(smallest)}"
    return f"{said} in {commonest.replicates:,} and has {size(commonest)}; {ending}."


def _rules(run: RunData) -> str:
    """Of one network that computes a truth table, if they are short."""
    if not (run.record.scenario.environment.truth_table and right_rows(run.record, run.best_replicate).all()):
        return ""
    which, graph = "network with the least loss", None
    if run.shows_circuits:
        which, graph = "smallest circuit", run.circuits.sort_values(["genes", "edges"], kind="stable").network.iloc[0]
    rules = "; ".join(rules_of(run.record, run.network(run.best_replicate) if graph is None else graph))
    return f"In the {which}, {rules}." if 0 < len(rules) <= _LONGEST_RULES else ""


def _explained(run: RunData) -> list[str]:
    table, names = run.replicates, run.record.names
    if "r2" not in table:
        return []

    def share(r2: float) -> str:
        return f"{r2:.1%}" if r2 > 0 else "none"

    subject, genes = "On average a network" if len(table) > 1 else "The network", listed(names.measured)
    genes += ", taken together," * (len(names.measured) > 1)
    tested = f", and {share(table.held_out_r2.mean())} on held-out samples" * bool(table.held_out_r2.notna().all())
    said = [f"{subject} explains {share(table.r2.mean())} of the variance of {genes} in sample{tested}."]
    if len(scores := gene_scores(run.record)) > 1:
        where, column = ("held-out samples", "held_out_r2") if scores.held_out_r2.notna().all() else ("sample", "r2")
        each = (f"{share(r2)} for {names.outputs[i]}" for i, r2 in scores[column].sort_values(ascending=False).items())
        said.append(f"Gene by gene, {'on' if where != 'sample' else 'in'} {where}: {listed(each, _MOST_REGULATORS)}.")
    if better := better_regression(run.record):
        whose = f", with {listed(better.factors, _MOST_REGULATORS)}," * bool(better.factors)
        held_out = share(better.held_out_r2)
        said.append(f"Evolution fell short: the {better.method}{whose} explains {held_out} on held-out samples.")
    return said


def _predictors(run: RunData) -> list[str]:
    """The strongest first. Those of a gene that nothing predicts are not named."""
    scores, table = gene_scores(run.record).rename(dict(enumerate(run.record.names.outputs))), run.regulators
    vain = scores.index[scores.held_out_r2 <= 0]
    unclear = scores.index[scores.held_out_r2.between(0, scores.standard_error, "right")]
    said = [
        f"What evolved predicts {listed(genes)} on held-out samples {how} than the mean does, so "
        f"{'its' if len(genes) == 1 else 'their'} predictors{where} may be chance."
        for genes, how, where in ((unclear, "not clearly better", ""), (vain, "no better", " in regulators.csv"))
        if table.gene.isin(genes).any()
    ]
    if said and (table := table[~table.gene.isin(vain)]).empty:
        return said
    size = table["weight" if "weight" in table else "mean_effect"].abs()
    table = table.iloc[np.lexsort([-size, -table.replicates])]
    shown = _usual(table)
    is_weak = [link in run._weak_links for link in zip(shown.gene, shown.regulator, strict=True)]
    if any(is_weak):
        weak = listed(_links(run, shown)[is_weak], _MOST_REGULATORS)
        beside = ", beside the other predictors," * (len(shown) > sum(is_weak))
        said.append(f"No more is gained from {weak}{beside} than unrelated factors could give by chance.")
    if (listing := _commonest(run, table)) and len(table) and "weight" in table:
        listing += " Weights are in standard deviations."
    return [listing, *said]


def _truth(run: RunData) -> str:
    # With gates, the founder that defines a target may itself do without some of the factors that it reads.
    is_founders = any(each.founder for each in run.record.scenario.target_sections())
    if not (truth := findings.truth(run)) or (is_founders and not run.record.names.has_net_weights):
        return ""
    total, true = len(run.replicates), truth.found + truth.missed
    known = [gene for gene, weights in run.target().items() if weights]
    is_partial = len(known) < len(run.record.names.outputs)
    whose = f" of {listed(known)}" if is_partial else " of the last target" if len(run.changes) else ""
    said = f"{some_replicates(truth.complete, total)} ended with every true regulator{whose}"
    if not truth.complete and true >= _MANY_REGULATORS * total:  # missing a few of so many is no failure
        who = "The network has" if total == 1 else "Together the networks have"
        said = f"{who} {truth.found:,} of the {true:,} true regulators{whose}"
    if not truth.impure:
        return f"{said}. No regulator{whose if is_partial else ''} is spurious."
    return f"{said}. {some_replicates(truth.impure, total)} had a spurious one."


def _links(run: RunData, table: pd.DataFrame) -> pd.Series:
    return table.regulator if len(run.record.names.outputs) == 1 else table.regulator + " → " + table.gene


def _usual(table: pd.DataFrame) -> pd.DataFrame:
    return table[table.share > 0.5] if table.share.max() > 0.5 else table.head(1)


def _commonest(run: RunData, table: pd.DataFrame) -> str:
    total = len(run.replicates)
    if table.empty:  # it lists only factors, and with development genes do without
        return "" if run.record.names.steps else "No network ended with a regulator that matters."
    if run.targets_differ or run.record.problem.is_genome:
        return ""
    role = "predictor" if run.record.problem.is_measured else "regulator"
    shown = _usual(table)
    marks = signs(shown)
    if run.record.problem.is_measured:  # whose table is of scores
        name = "weight" if total == 1 and "weight" in shown else strength_name(shown).lower()
        marks = [
            f"{name} {size}" if size[-1].isdigit() else mark
            for size, mark in zip(strengths(shown, 2), marks, strict=True)
        ]
    names = [f"{link} ({mark})" for link, mark in zip(_links(run, shown), marks, strict=True)]
    if shown.share.min() == 1:
        roles = role + "s" * (len(names) > 1)
        return f"{'Every' if total > 1 else 'The'} network ended with the {roles} {listed(names, _MOST_REGULATORS)}."
    common = listed(map("{} in {:,}".format, names, shown.replicates), _MOST_REGULATORS)
    return f"Of {total:,} networks, the commonest {role}{'s are' if len(names) > 1 else ' is'} {common}."


def _rewiring(run: RunData) -> str:
    """The regulators that at least a quarter of the survivors gained, kept, reversed and lost."""
    if (run.last_change is None and not run.record.problem.founder_depth) or run.rewiring.empty:
        return ""
    table, total = run.rewiring, int(run.rewiring.replicates[0])
    opening = "Compared with the founder,"
    if run.last_change is not None:
        is_last = run.changes.counted.all()
        opening = "After the last change," if is_last else f"After the change at generation {run.last_change:,},"
    surviving = "surviving " if total < len(run.replicates) and not run.worlds_differ else ""
    usual = {fate: table[fate][4 * table[fate] >= total].sort_values(ascending=False, kind="stable") for fate in FATES}
    usual = {fate: counts for fate, counts in usual.items() if len(counts)}
    if run.targets_differ or not usual:
        means = [f"{fate} {rounded(table[fate].sum() / total)}" for fate in FATES if table[fate].any()]
        return f"{opening} a {surviving}network {listed(means)} of its regulators on average."
    links, is_unanimous = _links(run, table), all(counts.eq(total).all() for counts in usual.values())
    parts = [
        f"{fate} " + listed(links[i] if is_unanimous else f"{links[i]} (in {count:,})" for i, count in counts.items())
        for fate, counts in usual.items()
    ]
    who = f"the {surviving}network" if total == 1 else f"the {total:,} {surviving}networks"
    is_whole = all(len(usual.get(fate, ())) == np.count_nonzero(table[fate]) for fate in FATES)
    rest = "" if is_whole else " result.rewiring has the rarer cases."
    return f"{opening} {who} {'all ' if is_unanimous and total > 1 else ''}{'; '.join(parts)}.{rest}"


def small_print(run: RunData) -> list[str]:
    """Return how to read the answer and its table."""
    said = []
    if len(neutral := run.links[run.links.neutral]):
        least = least_effect(run.record)
        why = (
            f"a knockout changes the loss by less than {rounded(least)}" if least < math.inf else "nothing is selected"
        )
        said.append(f"Not counted: {counted(len(neutral), 'neutral regulator')} in all, where {why}.")
    if len(run.scores):
        said += [how_held_out(run.record), CAUTION]
    if run.record.scenario.population:
        said += whose_loss([_judged(run)]) or ["The loss is the mean of all organisms."]
    return said


def _known(run: RunData) -> list[str]:
    """How the network with the least loss compares with the known edges."""
    said, known = [], run.known[run.known.replicate == run.best_replicate]
    for row in known.head(_MOST_GENES).itertuples():
        said.append(
            f"Known regulators of {row.gene}: {row.known} of the {row.regulators} in the network with the least loss. "
            f"Chance gives {row.expected:.2g} (p = {row.p_value:.2g})."
            if row.known_factors
            else f"No factor is a known regulator of {row.gene} in target.known."
        )
        if others := unmatched(run.record, row.gene):
            said.append(f"Known regulators of {row.gene} that are not factors: {listed(others)}.")
    return said + ["known.csv has the other genes."] * (len(known) > _MOST_GENES)


# A run's table


def _time(phase: Phase) -> str:
    return LABELS["no"] if phase.is_beyond_reach else with_interval(phase.goal.time) if phase.goal else GAP


def _phase_values(phase: Phase) -> dict[str, float]:
    row: dict[str, float] = {"phase": phase.number, "at": min(phase.starts.values()), "until": phase.until}
    row |= zip(("settled", "settled_low", "settled_high"), phase.settled, strict=True)
    if goal := phase.goal:
        row |= {"reached": goal.reached, "replicates": goal.total}
        row |= zip(("generations", "generations_low", "generations_high"), goal.time, strict=True)
    return row


def phase_table(run: RunData) -> Table:
    count, total = findings.phase_count(run), len(run.replicates)
    numbers = list(range(1, count + 1))
    numbers[_MOST_PHASES // 2 : -_MOST_PHASES // 2] = []
    phases = [findings.phase(run, number) for number in numbers]

    def change(phase: Phase) -> str:
        who = f", in {len(phase.starts):,} of {total:,}" if len(phase.starts) < total else ""
        words = "start" if phase.number == 1 else _what_changed(run, phase).removeprefix("the ")
        is_shared = words.startswith("target") and not (run.targets_differ or run.worlds_differ)
        target = new_target(run.record, *min(phase.starts.items())) if is_shared else ""
        return words + f" ({clipped(target, 40)})" * bool(target) + who * (phase.number > 1)

    columns = {
        "Phase": [f"{phase.number:,}" for phase in phases],
        "Generations": [f"{min(phase.starts.values()):,}–{phase.until:,}" for phase in phases],
        "Change": list(map(change, phases)),
    }
    if any(phase.goal for phase in phases):
        goals = [phase.goal for phase in phases]
        columns["Reached the goal"] = [f"{goal.reached:,} of {goal.total:,}" if goal else GAP for goal in goals]
        columns["Median generations"] = list(map(_time, phases))
    heading = label_of(in_phase(findings.phase_measure(run), 1), _judged(run)).removesuffix(" in phase 1")
    columns[capital(heading)] = [with_interval(phase.settled) for phase in phases]
    rows = list(map(_phase_values, phases))
    if count > len(numbers):
        rows.insert(_MOST_PHASES // 2, {})
        for heading, cells in columns.items():
            cells.insert(_MOST_PHASES // 2, "…" * (heading == "Phase"))
    caption = "Settled: the mean over the second half of the phase."
    caption += f" phases.csv has all {count:,} phases." * (count > len(numbers))
    return Table(columns, 3, caption, pd.DataFrame(rows), "phases.csv", is_whole=False)


def _score_table(run: RunData) -> Table:
    scores = run.scores
    columns = {
        "Method": scores.method.tolist(),
        "R² in sample": ["too many to try" if math.isnan(r2) else f"{r2:.3f}" for r2 in scores.r2],
        "Held-out R²": list(map(with_error, scores.held_out_r2, scores.standard_error)),
        "Regulators": list(map(rounded, scores.regulators)),
    }
    caption = "± is a standard error over the folds. Evolution's scores are the mean of its replicates."
    if len(run.record.names.measured) > 1:
        caption += " Each is a mean over the genes."
    if "lasso" in columns["Method"]:
        caption += " The lasso has no limit of fan-in."
    network = run.record.scenario.network
    keys = ("signs", "weight_values", "basal_values", "max_fan_out", "frozen")
    if free := [f"network.{key}" for key in keys if getattr(network, key) not in (None, "any", [])]:
        caption += f" The regressions do not keep to {listed(free)}."
    return Table(columns, 1, caption, scores, "scores.csv")


def _regulator_table(run: RunData) -> Table:
    table, total = run.regulators.head(_MOST_REGULATORS), len(run.replicates)
    columns = {
        "Regulator": table.regulator.tolist(),
        "Gene": table.gene.tolist(),
        "Matters in": [f"{count:,} of {total:,}" for count in table.replicates],
        strength_name(table): strengths(table),
    }
    more = len(run.regulators) - len(table)
    return Table(columns, 2, f"and {more:,} more, in regulators.csv" if more else "", run.regulators, "regulators.csv")


def run_summary(run: RunData, *, with_regulators: bool = True) -> Summary:
    """Return the answer, and then a table of the phases, or else of the scores, or else of the regulators."""
    said, reason = answer(run), run.representability.reason
    blocks: list[Block] = [Lines([*said, *_known(run)])]
    if findings.phase_count(run) > 1:
        blocks.append(phase_table(run))
    elif len(run.scores) > 1:
        blocks.append(_score_table(run))
    elif with_regulators and len(run.regulators) and not (run.targets_differ or run.record.problem.is_genome):
        blocks.append(_regulator_table(run))
    given = f"{capital(reason)}. " if reason and any(reason in line for line in said) else ""
    advice = [line.replace(given, "", 1) for line in run.advice]
    blocks += [
        Lines(small_print(run) + about_intervals(blocks), "small"),
        Lines(run.notes, "notes"),
        Lines(advice, "advice"),
    ]
    return Summary(title_of(run), about(run), blocks)
