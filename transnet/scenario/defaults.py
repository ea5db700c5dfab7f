"""Defaults that follow from the problem. None depends on the budget or on a random target's draw."""

import math
import secrets
from collections.abc import Callable

from transnet.errors import TransnetError
from transnet.scenario.circuit_defaults import check_exact, fill_circuit, outputs_to_evolve
from transnet.scenario.exactness import has_closed_form, has_formula
from transnet.scenario.filling import Defaults, count, rounded
from transnet.scenario.founder import only_keeps_founder
from transnet.scenario.genes import Genes
from transnet.scenario.plugins import replaces_loss, replaces_target
from transnet.scenario.problem import Problem
from transnet.scenario.schema import MAX_GENERATIONS, MAX_OUTPUTS, MAX_WEIGHT, Scenario
from transnet.scenario.theorem_constants import theorem_constants

# A plug-in may be called for every offspring. A smaller brood often dies out.
_PLUGIN_OFFSPRING, _PLUGIN_SAMPLES = 500, 5000
_SHORT_RUN = 200
_PLUGIN_POPULATION_SAMPLES = 1000
_STRUCTURAL_RATE = 0.05
_MEASURED_TOLERANCE = 2e-4
_LEAST_SMOOTHNESS = 0.25  # what a table's correlations count as


def fill_shapes(scenario: Scenario, factors: int) -> None:
    """Fill the keys that shape the environments, the targets and the founder."""
    for environment in scenario.all_environments():
        if environment.kind == "modules":
            environment.modules = environment.modules or max(1, factors // 10)
            if environment.modules > factors:
                raise TransnetError(
                    f"environment.modules is {environment.modules}, but there are only {factors} factors."
                )
        if environment.kind == "binary":
            environment.chance_on = environment.chance_on or 0.5
        elif environment.smoothness is None:
            environment.smoothness = {"independent": 1.0, "modules": 0.7, "table": 0.0}[str(environment.kind)]
    for target in (target for targets in scenario.all_targets() for target in targets):
        if target.sparsity:
            target.max_weight = target.max_weight or min(2 * (target.min_weight or 0.5), MAX_WEIGHT)
            target.min_weight = target.max_weight / 2 if target.min_weight is None else target.min_weight
        if target.rank:
            if not target.outputs and factors > MAX_OUTPUTS:
                raise TransnetError(
                    f"target.outputs would be the number of factors, {factors:,}; the limit is {MAX_OUTPUTS:,}. Set it."
                )
            target.outputs, target.norm = target.outputs or factors, target.norm or 1.0
    network = scenario.network
    if network.start_layers is not None or network.start_scale:
        network.start_layers, network.start_scale = network.start_layers or [], network.start_scale or 1.0


def fill_defaults(defaults: Defaults, problem: Problem, norm_bound: Callable[[], float]) -> None:
    """Fill every other key. `norm_bound` gives the bound on |x|^2 that the theorems need."""
    scenario, fill = defaults.scenario, defaults.fill
    if scenario.seed is None:
        scenario.seed = secrets.randbelow(2**31)
    has_no_goal = scenario.declines_epsilon or only_keeps_founder(scenario) or _is_beyond_reach(scenario, problem)
    epsilon = fill("epsilon", None if has_no_goal else rounded(0.01 * problem.variance))
    fill("stop_at_success", not (scenario.changes or only_keeps_founder(scenario)))
    fill("generations", _generations(scenario, problem))
    pursuit = scenario.mutation.kind == "pursuit"
    if scenario.constants == "theorem":
        constants = theorem_constants(2 if pursuit else 1, problem, epsilon, norm_bound())
        fill("network.max_fan_in", min(constants.max_fan_in, 10**18))
        fill("network.max_weight", constants.max_weight)
        fill(
            "mutation.offspring",
            int(constants.offspring) if constants.offspring < 2**53 else constants.offspring,
        )
        fill("selection.tolerance", constants.tolerance)
        fill("selection.samples", "exact")  # the theorems' samples make the two losses agree to rounding

    if _is_circuit(scenario):
        fill_circuit(defaults, problem)
    depth = fill("network.max_depth", max(1, problem.founder_depth))
    roomy = problem.sparsity if pursuit or problem.is_measured else 4 * problem.sparsity
    fill("network.max_fan_in", max(roomy, problem.founder_fan_in))
    # A split makes an edge of weight 1.
    widest = max(2 * problem.max_weight, problem.founder_weight, float(depth > 1))
    bound = fill("network.max_weight", min(widest, MAX_WEIGHT))
    rates = {"scale": 1.0, "adjust": 1.0} | ({} if pursuit else {"add": 1.0})
    # A population mutates alike at every depth, so that a comparison of depths varies only the limit.
    if depth > 1 or scenario.population:
        rates["split"] = _STRUCTURAL_RATE
    if depth > 1 or scenario.population or scenario.selection.edge_cost:
        rates["delete"] = _STRUCTURAL_RATE
    rates = fill("mutation.rates", rates)
    if rates.get("nudge") or rates.get("multiply"):
        fill("mutation.step", 0.1 if rates.get("multiply") else rounded(0.1 * problem.max_weight))
    if pursuit:
        fill("mutation.add_rate", 0.05)
    if scenario.population:
        fill("selection.samples", _PLUGIN_POPULATION_SAMPLES if replaces_loss(scenario.plugins) else "exact")
        if scenario.population.model != "tournament":
            fill("population.strength", rounded(10 / problem.variance))
    else:
        _fill_lineage(defaults, problem, bound)
    check_exact(scenario, problem)


def _is_circuit(scenario: Scenario) -> bool:
    return has_formula(scenario) or not Genes.of(scenario).is_plain


def _is_beyond_reach(scenario: Scenario, problem: Problem) -> bool:
    """Whether the target need not be a linear function of the factors."""
    return problem.is_measured or replaces_target(scenario.plugins)


def _fill_lineage(defaults: Defaults, problem: Problem, bound: float) -> None:
    scenario, fill = defaults.scenario, defaults.fill
    fill("selection.rule", "optimizing" if scenario.mutation.kind == "pursuit" else "beneficial-neutral")
    accuracy = min(scenario.epsilon or math.inf, 0.01 * problem.variance)
    smoothness = max(problem.smoothness, _LEAST_SMOOTHNESS) if problem.is_table else problem.smoothness
    tolerance = rounded(accuracy * smoothness**2 / (4 * problem.true_edges))
    tolerance = fill("selection.tolerance", _MEASURED_TOLERANCE if problem.is_measured else tolerance)

    # Enough offspring to try each factor, on each output, at a weight close enough to help.
    precision = max(1.0, bound / (2 * problem.max_weight)) * math.sqrt(0.01 * problem.variance / accuracy)
    if (scenario.network.max_depth or 1) > 1:
        precision *= max(1.0, problem.max_weight)  # below a strong edge, weights need finer steps
    offspring = count((60 * problem.factors + 2000) * outputs_to_evolve(scenario, problem) * precision)
    fill("mutation.offspring", _PLUGIN_OFFSPRING if scenario.plugins else offspring)

    # Where it is known, the expected loss gives the course that an ample sample would, and is never slower.
    # With too few samples, the luckiest of n useless edges looks beneficial.
    samples = min(problem.variance * math.log(max(problem.factors, 3)) / tolerance, _PLUGIN_SAMPLES)
    fill("selection.samples", "exact" if has_closed_form(scenario) else max(count(samples), 100))


def _generations(scenario: Scenario, problem: Problem) -> int:
    if scenario.changes:
        spans = (10 * change.every if change.every else (change.at or 0) + 1000 for change in scenario.changes)
        span = min(max(1000, *spans), MAX_GENERATIONS)
        # The run ends just before a switch, so that its last world has had a whole turn.
        switches = [math.ceil(span / change.every) * change.every for change in scenario.changes if change.every]
        return min(min(switches, default=span + 1) - 1, MAX_GENERATIONS)
    if scenario.population:
        return 1000
    if scenario.plugins or only_keeps_founder(scenario):
        return _SHORT_RUN
    if _is_circuit(scenario):
        return 1000 if problem.is_measured else 5000
    if problem.is_measured:  # no epsilon ends these runs, and they settle within about 50 generations an edge
        reach = (scenario.network.max_fan_in or problem.sparsity) ** (scenario.network.max_depth or 1)
        return 100 * (1 + problem.outputs * min(reach, problem.factors, 100))
    return max(5000, 200 * problem.true_edges)
