"""What to change where replicates went extinct or ran out of generations. Only what can help is advised."""

import itertools
import math
from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd

from transnet.analysis.bounds import Limits, floor_in, longest_lag, most_regulators
from transnet.analysis.floor import Representability, cause, representability
from transnet.compiled.struct import Ints
from transnet.formats.formula import parse
from transnet.heldout.scores import better_regression
from transnet.model.experiment import Task
from transnet.model.network import to_graph
from transnet.results.record import Record
from transnet.scenario.features import Genes
from transnet.scenario.schema import MAX_DEPTH, EnvironmentSection
from transnet.wording import capital, counted, listed, some_replicates

_FAR_FROM_DEFAULT = 4
_CONSTRAINTS = ("signs", "weight_values", "basal_values", "max_edges", "max_fan_out", "allowed", "frozen", "layers")
_NO_FAULT = "No setting is clearly at fault. Try"
_OWN_MUTATOR = "The mutator plug-in may be unable to make a network that succeeds. Check which networks it allows."
_NEARLY = 0.75  # of a limit
_LONG = 500  # generations without progress
_LITTLE = 0.05  # of the way that was left to epsilon


def advice(record: Record, outcomes: np.ndarray, changes: pd.DataFrame) -> list[str]:
    """Sentences that each name a cause and what to change. Empty when nothing failed."""
    return _of_failures(record, outcomes, changes) + _of_poor_fit(record)


def _for(record: Record, replicates: Ints, text: str) -> list[str]:
    """A piece of advice, which says how many replicates it concerns unless it concerns all; nothing if none."""
    count, total = len(replicates), len(record.latest)
    if not count:
        return []
    return [text if count == total else f"For {some_replicates(count, total)}: {text}"]


def _of_poor_fit(record: Record) -> list[str]:
    """Where a regression on as many factors does far better."""
    if not better_regression(record):
        return []
    network, everyone = record.scenario.network, np.arange(len(record.latest))
    pressing = _at_weight_limit(record, everyone)
    if np.argmin(record.latest["loss"]) in pressing:  # even the best fit
        limit = network.max_weight or 0
        text = f"Weights have come up against network.max_weight = {limit:g}. Raise it, as to {4 * limit:g}."
        return _for(record, pressing, text)
    full = _full(record, everyone)
    text = (
        "A gene that is full can swap only one regulator at a time, so it may keep a poor set. "
        "Raise network.max_fan_in."
    )
    return _for(record, full, text) if 2 * len(full) > len(everyone) else []


def _of_failures(record: Record, outcomes: np.ndarray, changes: pd.DataFrame) -> list[str]:
    scenario, failed = record.scenario, np.flatnonzero(np.isin(outcomes, ("extinct", "budget")))
    if not len(failed):
        return []
    # A replicate is judged in the world of its last counted change.
    times = changes["at"][changes.counted & changes.replicate.isin(failed)] if len(changes) else ()
    generation = int(max(times)) if len(times) else None
    verdict = representability(record, generation)
    task = record.task(record.world(verdict.example, generation), [verdict.example])
    obstacles = [_of_obstacle(kind, task, verdict.representable[verdict.example] == 0) for kind in verdict.obstacles]
    if not obstacles and verdict.counts["no"]:
        obstacles.append("No network within the limits can succeed. Loosen those of [network], or raise epsilon.")
    alike = np.flatnonzero(np.array(verdict.verdicts) == verdict.verdicts[verdict.example])
    found = [line for text in obstacles for line in _for(record, alike, text)]
    graded = _graded(task, scenario.all_environments()) if verdict.verdict != "yes" else []
    found += graded
    # Better evolution is of use only to those that can succeed.
    died, hopeful = (np.flatnonzero((outcomes == end) & (verdict.representable != 0)) for end in ("extinct", "budget"))
    suspects = _constraints(record, np.concatenate([died, hopeful]), verdict)
    found += suspects + _of_deaths(record, outcomes, died)
    if verdict.obstacles and not verdict.counts["no"]:
        return found
    standstills, hopeful = _standstills(record, hopeful)
    found += standstills
    if not len(hopeful):
        return found
    hindrances = _operators(record, hopeful, generation)
    if not (hindrances or scenario.population or scenario.plugins):
        hindrances = _selection(record, hopeful)
    is_unknown = bool(np.isnan(verdict.representable[hopeful]).any())
    if is_unknown:
        hindrances += _weight_limit(record, hopeful)
    effort = hindrances if hindrances or graded else _effort(record, hopeful, generation, is_unknown)
    return found + [each.replace(_NO_FAULT, "Or try") if suspects else each for each in effort]


def _of_deaths(record: Record, outcomes: np.ndarray, died: Ints) -> list[str]:
    """Those that `died` are the extinct replicates that might have succeeded."""
    scenario, dead = record.scenario, record.latest[outcomes == "extinct"][["replicate", "generation"]].tolist()
    fatal = [int(end) for i, end in dead if record.schedule_of(int(i)).at(int(end))]
    if fatal and record.worlds_can_kill:
        return [
            f"After the change in generation {min(fatal):,}, no organism of {counted(len(fatal), 'population')} "
            "settled any more. The loss and the network shown are from before it. Make a milder change, or raise "
            "development.steps."
        ]
    if scenario.development:
        who, other, more = "lineage", "is worse than its parent by more than the tolerance", "mutation.offspring"
        if scenario.population:
            who, other, more = "population", "is lethal otherwise", "population.size, or lower the rate of mutation"
        text = (
            f"A {who} dies when every offspring fails to settle within {counted(scenario.development.steps, 'step')}, "
            f"or {other}. Raise development.steps or {more}."
        )
    elif scenario.population:
        text = (
            "A population dies when every birth of a generation is lethal. "
            f"Raise population.size, or lower population.mutation{'s' if scenario.population.mutations else '_rate'}."
        )
    else:
        text = (
            "A lineage dies when every offspring is worse than its parent by more than the tolerance. "
            "Raise mutation.offspring or selection.tolerance."
        )
    return _for(record, died, f"{_OWN_MUTATOR} {text}" if "mutator" in (scenario.plugins or ()) else text)


def _graded(task: Task, environments: list[EnvironmentSection]) -> list[str]:
    """Logic without a threshold of its own was probably meant for factors that are on or off."""
    is_graded = all(each.kind in ("independent", "modules") for each in environments)
    if not (is_graded and task.formulas and all(parse(text).is_boolean for text in task.formulas.values())):
        return []
    return [
        "The formula is logic, but the factors are graded, so the target jumps wherever one crosses 0. "
        'For factors that are on or off, set environment.kind = "binary".'
    ]


def _constraints(record: Record, failed: Ints, verdict: Representability) -> list[str]:
    """Those that may be at fault although no floor shows it."""
    network, found = record.scenario.network, []
    keys = [f"network.{key}" for key in _CONSTRAINTS if getattr(network, key) not in (None, "any", [], {})]
    if keys:
        text = (
            f"No network that keeps to {listed(keys, len(keys))} is known to succeed, and floors do not see all that "
            f"a constraint rules out. To find out, run without {'each' if len(keys) > 1 else 'it'}."
        )
        found += _for(record, failed[np.isnan(verdict.representable[failed])], text)
    if network.genes and network.max_edges:
        large = failed[record.latest["edges"][failed] >= _NEARLY * network.max_edges]
        graphs = (to_graph(record.final_organism(i), record.names) for i in large.tolist())
        crowded = large[[bool(nx.get_edge_attributes(graph, "silent")) for graph in graphs]]
        if 2 * len(crowded) >= len(failed):
            found += _for(record, crowded, "The edges of silent genes use up network.max_edges. Lower network.genes.")
    return found


def _of_obstacle(kind: str, task: Task, is_proven: bool) -> str:
    clause = cause(kind, task)
    if kind in ("weight", "measured") and not is_proven:
        clause = f"it may be that {clause}"
    return f"{capital(clause)}. {_remedy(kind, task)}"


def _remedy(kind: str, task: Task) -> str:
    limits, genes = Limits.of(task.scenario).without(), Genes.of(task.scenario)
    second_layer = _raised(task, fan_in=2, depth=2, genes=2, weight=_weight_to_split(genes))
    match kind:
        case "reach":
            count = most_regulators(task)
            fan_in = next(each for each in itertools.count(1) if replace(limits, fan_in=each).reach(count) == count)
            depth = next((each for each in range(1, MAX_DEPTH + 1) if limits.fan_in**each >= count), None)
            if depth is None:
                return f"Raise {_raised(task, fan_in=fan_in)}."
            needed = math.ceil((count - limits.fan_in) / (limits.fan_in - 1))
            deeper = _raised(task, depth=depth, genes=needed, weight=_weight_to_split(genes))
            return f"Raise {_raised(task, fan_in=fan_in)}, or {deeper}."
        case "weight":
            return "Raise network.max_weight."
        case "measured":
            can_read_more = limits.reach(task.names.factor_count) < task.names.factor_count
            return f"Raise or omit epsilon{', or raise network.max_fan_in' * can_read_more}."
        case "basal" | "odd":
            return "Set network.basal = true."
        case "range" if genes.is_logic:
            return 'For levels between off and on, set network.gate = "sigmoid".'
        case "gates":
            return f"Raise {second_layer or _raised(task, genes=int(limits.genes) + 1) + ' or more'}."
        case "signs":
            can_relay = genes.sign < 0 and second_layer
            return f"Remove network.signs{f', or raise {second_layer}' if can_relay else ''}."
        case "values":
            return "Give more values, or raise epsilon."
        case "max_edges":
            return "Raise network.max_edges."
        case "allowed":
            return "List more regulators there, or raise epsilon."
        case "noise":
            return "Lower network.noise, or raise epsilon."
        case "range":
            return 'Set network.output_gate = "linear".'
        case "curved" if genes.gate == "linear" and all(parse(text).is_logic for text in task.formulas.values()):
            is_enough = not second_layer or _suits_one_switch(task)
            return 'Set network.gate = "sigmoid"' + ("." if is_enough else f", and raise {second_layer}.")
        case "curved" | "single":
            gate = f'"{genes.output_gate}"' if kind == "single" else '"sigmoid" or "product"'
            steps = [f"set network.gate = {gate}"] * (genes.gate == "linear")
            steps += [f"raise {second_layer}"] * bool(second_layer)
            return f"{', and '.join(steps).capitalize()}."
        case "present":
            return "Write a formula with lags, as in X[-1], or raise time.persistence or epsilon."
        case "lag":
            return f"Raise {_raised(task, depth=longest_lag(task), genes=longest_lag(task) - 1)}."
        case _:
            return "Set network.feedback = true."


def _weight_to_split(genes: Genes) -> int:
    """The least max_weight with which a new gene can pass on its regulator's level."""
    return int(genes.gate != "sigmoid")


def _suits_one_switch(task: Task) -> bool:
    network = task.scenario.network.model_copy(update={"gate": "sigmoid", "output_gate": "sigmoid", "basal": True})
    switched = replace(task, scenario=task.scenario.model_copy(update={"network": network}))
    return "single" not in floor_in(switched, replace(Limits.of(task.scenario), depth=1), has_table=False).obstacles


def _raised(task: Task, **needed: int) -> str:
    """The limits that are below what is needed, with their new values."""
    network, genes, depth = task.scenario.network, needed.get("genes", 0), needed.get("depth", 0)
    limits = [(f"network.max_{key}", getattr(network, f"max_{key}"), value) for key, value in needed.items()]
    limits.append(("network.genes", network.genes, genes))
    if network.layers is not None:
        limits.append(("the number of network.layers", len(network.layers), depth - 1))
        limits.append(("the genes in network.layers", sum(network.layers), genes))
    return listed(f"{key} to {value:,}" for key, limit, value in limits if limit is not None and limit < value)


def _standstills(record: Record, hopeful: Ints) -> tuple[list[str], Ints]:
    """Of populations that end without mutation or without selection, so that more generations are of no use.

    Also returns the other replicates.
    """
    if not (first := record.scenario.population):
        return [], hopeful
    lasts = [record.schedule_of(i).population_at(record.last_generation(i), first) for i in hopeful.tolist()]
    causes = {
        "mutations": "Nothing mutates",
        "mutation_rate": "Nothing mutates",
        "strength": "The loss is not selected",
    }
    found, others = [], hopeful
    for key, why in causes.items():
        stuck = hopeful[[getattr(last, key) == 0 for last in lasts]]
        found += _for(record, stuck, f"{why}: population.{key} is 0. Raise it.")
        others = np.setdiff1d(others, stuck)
    return found, others


def _operators(record: Record, hopeful: Ints, generation: int | None) -> list[str]:
    """Where the limits allow a network that the operators cannot make."""
    scenario, rates = record.scenario, record.scenario.mutation.rates or {}
    if "mutator" in (scenario.plugins or ()):
        return _for(record, hopeful, _OWN_MUTATOR)

    def lacks_regulators(replicate: int) -> bool:
        read = record.final_organism(replicate)[:, 1]
        true = record.target(replicate, record.world(replicate, generation).target)[:, 1]
        return not record.problem.founder_depth or not np.isin(true[true < record.names.factor_count], read).all()

    can_gain_regulators = rates.get("add") or rates.get("recruit") or scenario.mutation.add_rate
    if not can_gain_regulators and len(lacking := hopeful[list(map(lacks_regulators, hopeful.tolist()))]):
        text = "Regulators are missing, and no regulator can be gained: mutation.rates leaves out `add`. Name it too."
        return _for(record, lacking, text)
    genes, limits = record.problem.founder_genes, Limits.of(scenario)
    is_too_weak = limits.weight < _weight_to_split(Genes.of(scenario))
    can_gain_genes = (
        (rates.get("split") and not is_too_weak) or rates.get("recruit") or (genes and rates.get("duplicate"))
    )
    if not (can_gain_genes or limits.is_flat or record.names.has_fixed_genes) and genes < limits.genes:
        task = record.task(record.world(hopeful[0], generation), hopeful[:1].tolist())
        floor = floor_in(task, replace(limits, genes=genes), has_table=False)
        if floor.bound > (scenario.epsilon or 0):
            can_split = not (limits.sign < 0 or Genes.of(scenario).weights)
            why = f"mutation.rates leaves out `{'split' if can_split else 'recruit'}`. Name it too"
            if rates.get("split"):
                why = "a split needs a weight of 1. Raise network.max_weight to 1"
            return _for(record, hopeful, f"It takes more intermediate genes, and none can arise: {why}.")
    return []


def _weight_limit(record: Record, hopeful: Ints) -> list[str]:
    """Where most networks press against a limit that is below its default."""
    limit, usual = record.scenario.network.max_weight or 0, record.facts["suggested"].get("network.max_weight") or 0
    if limit >= usual or 2 * len(pressing := _at_weight_limit(record, hopeful)) <= len(hopeful):
        return []
    return _for(
        record, pressing, f"Weights have come up against network.max_weight = {limit:g}. Raise it to {usual:g}."
    )


def _at_weight_limit(record: Record, replicates: Ints) -> Ints:
    if Genes.of(record.scenario).weights:
        return replicates[:0]
    largest = np.array([np.abs(organism[:, 2]).max(initial=0) for organism in record.final_organisms()])
    return replicates[largest[replicates] >= (1 - _LITTLE) * (record.scenario.network.max_weight or 0)]


def _full(record: Record, replicates: Ints) -> Ints:
    """Those with a gene that has room for no more regulators."""
    return replicates[record.standings["fan_in"][replicates] == record.scenario.network.max_fan_in]


def _effort(record: Record, hopeful: Ints, since: int | None, is_unknown: bool) -> list[str]:
    scenario = record.scenario
    flat, span = _flat(record, hopeful, since or 0)
    if 2 * len(flat) > len(hopeful):
        more = "a larger population.size" + " or population.strength" * (
            getattr(scenario.population, "strength", None) is not None
        )
        if not scenario.population:
            more = "a larger mutation.offspring or another selection.tolerance"
        text = (
            f"The loss has hardly fallen in the last {span:,} generations, so more of them are unlikely to help. "
            f"Try {more}{', or looser limits in [network]' * is_unknown}."
        )
        return _for(record, flat, text)
    has_turns = since is not None and any(change.every for change in scenario.changes)
    more = (
        "a longer time between changes"
        if has_turns
        else f"more than {counted(scenario.generations or 0, 'generation')}"
    )
    if scenario.population:
        text = f"Try {more}, or a larger population.size, which brings more mutants and less drift."
        return _for(record, hopeful, text)
    return _for(record, hopeful, f"{_NO_FAULT} {more}.")


def _flat(record: Record, replicates: Ints, start: int) -> tuple[Ints, int]:
    """Those that gained little in the second half of their time in one world, if that is long; and its length."""
    first = int(replicates[0])
    end = int(min(record.schedule_of(first).next_time(start) - 1, record.last_generation(first)))
    half = (start + end) // 2
    solved_at = record.standings["solved_at"]
    if end - half < _LONG or ((half < solved_at) & (solved_at <= end)).any():  # others escaped as late as that
        return replicates[:0], 0
    least = np.full((2, len(record.latest)), math.inf)  # each one's loss by half time, and by the end
    for rows in itertools.chain(record.history_blocks(replicates.tolist()), [record.latest]):
        for losses, last in zip(least, (half, end), strict=True):
            within = (start <= rows["generation"]) & (rows["generation"] <= last)
            np.minimum.at(
                losses, rows["replicate"][within].astype(np.int64), rows[record.facts["judged_column"]][within]
            )
    seen = replicates[np.isfinite(least[0, replicates])]
    before, after = least[:, seen]
    return seen[after > before - _LITTLE * (before - (record.scenario.epsilon or 0))], end - half


def _selection(record: Record, hopeful: Ints) -> list[str]:
    scenario, suggested, found = record.scenario, record.facts["suggested"], []
    selection, mutation = scenario.selection, scenario.mutation
    ample = suggested["selection.samples"]
    if isinstance(selection.samples, int) and (ample == "exact" or selection.samples * _FAR_FROM_DEFAULT < ample):
        found.append(
            f"With {selection.samples:,} samples, noise makes useless mutations look beneficial. "
            f"Set selection.samples = {ample!r}."
        )
    if (mutation.offspring or 0) * _FAR_FROM_DEFAULT < suggested["mutation.offspring"]:
        found.append(
            f"A brood of {mutation.offspring:,} rarely tries the right factor at the right weight. "
            f"Set mutation.offspring = {suggested['mutation.offspring']}."
        )
    if (selection.tolerance or 0) > _FAR_FROM_DEFAULT * suggested["selection.tolerance"]:
        found.append(
            f"With a tolerance of {selection.tolerance:g}, the last improvements count as neutral. "
            f"Set selection.tolerance = {suggested['selection.tolerance']:g}."
        )
    if max(selection.edge_cost, selection.depth_cost) > (scenario.epsilon or 0):
        found.append("An edge or a layer costs more than epsilon, so selection may prefer a cheaper, worse network.")
    found = [line for text in found for line in _for(record, hopeful, text)]
    if mutation.kind == "pursuit":
        text = 'Pursuit never replaces a regulator, so a wrong one stays. Try mutation.kind = "mixed".'
        found += _for(record, _full(record, hopeful), text)
    return found
