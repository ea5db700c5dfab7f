"""Why replicates went extinct or ran out of generations, where the cause can be told."""

import numpy as np
import pandas as pd

from transnet.analysis.obstacles import obstacles
from transnet.results.record import Record
from transnet.scenario.exactness import has_formula
from transnet.scenario.plugins import replaces_loss

_FAR_FROM_DEFAULT = 4


def advice(record: Record, outcomes: np.ndarray, changes: pd.DataFrame) -> list[str]:
    """Sentences that say what to change. Empty when nothing failed."""
    scenario = record.scenario
    failed = np.isin(outcomes, ("extinct", "budget"))
    if not failed.any():
        return []
    found = [] if scenario.epsilon is None else _representation(record, failed)
    found += _operators(record)
    if (outcomes == "extinct").any():
        found.append(
            "A population dies when every birth of a generation is lethal. "
            "Raise population.size, or lower population.mutation_rate."
            if scenario.population
            else "A lineage dies when every offspring is worse than its parent by more than the tolerance. "
            "Raise mutation.offspring or selection.tolerance."
        )
    if found:
        return found
    if not (scenario.population or "plugins" in record.facts["scenario"]):
        found = _selection(record)
    has_turns = len(changes) > 0 and any(change.every for change in scenario.changes)
    more_time = "a longer time between changes" if has_turns else f"more than {scenario.generations:,} generations"
    if scenario.population:
        return [f"Try {more_time}, or a larger population.size, which brings more mutants and less drift."]
    return found or [f"No setting is clearly at fault. Try {more_time}."]


def _operators(record: Record) -> list[str]:
    scenario = record.scenario
    can_add = (scenario.mutation.rates or {}).get("add") or scenario.mutation.add_rate
    if can_add or record.problem.founder_depth or "mutator" in (scenario.plugins or ()):
        return []
    return ["The founder has no edges, and no regulator can be gained: mutation.rates leaves out `add`. Name it too."]


def _representation(record: Record, failed: np.ndarray) -> list[str]:
    scenario, problem, network = record.scenario, record.problem, record.scenario.network
    assert network.max_fan_in and network.max_depth and network.max_weight and scenario.epsilon is not None
    floors = record.floors()[failed]
    if (floors <= scenario.epsilon).all():
        return []
    known = floors[~np.isnan(floors)]
    verdict = f" The floor, {np.median(known):.3g}, is above epsilon, {scenario.epsilon:.3g}." if len(known) else ""
    reach, found = network.max_fan_in**network.max_depth, []
    if not replaces_loss(scenario.plugins):
        first = int(np.argmax(failed))
        found = obstacles(record.setting(record.world(first), [first]))
    if problem.is_measured:
        found.append(
            f"No network fits a measured target exactly.{verdict} Raise or omit epsilon, or raise network.max_fan_in."
        )
    elif reach < problem.sparsity and not network.feedback:
        found.append(
            f"The target has {problem.sparsity} regulators, but a fan-in of {network.max_fan_in} at depth "
            f"{network.max_depth} reads at most {reach}.{verdict} Raise network.max_fan_in or network.max_depth."
        )
    has_true_weights = record.names.has_net_weights and not (problem.is_measured or has_formula(scenario))
    if has_true_weights and network.max_weight < problem.max_weight ** (1 / network.max_depth):
        found.append(
            f"The target has weights up to {problem.max_weight:g}, out of reach of network.max_weight = "
            f"{network.max_weight:g}. Raise that."
        )
    if not found and len(known) and np.median(known) > scenario.epsilon:
        found.append(f"No network within the constraints can succeed.{verdict} Loosen those of [network].")
    return found


def _selection(record: Record) -> list[str]:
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
    is_full = record.standings["fan_in"] == scenario.network.max_fan_in
    if mutation.kind == "pursuit" and is_full.any():
        found.append('Pursuit never replaces a regulator, so a wrong one stays. Try mutation.kind = "mixed".')
    return found
