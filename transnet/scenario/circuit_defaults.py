"""Defaults where the forward pass scores every offspring: gates, basal levels, formulas and time."""

import math

from transnet.errors import TransnetError
from transnet.scenario.exactness import MOST_EXACT_BITS, is_enumerable, is_estimated, most_read
from transnet.scenario.filling import Defaults, count, rounded
from transnet.scenario.formula import parse
from transnet.scenario.founder import only_keeps_founder
from transnet.scenario.genes import BOUNDED, Genes
from transnet.scenario.plugins import replaces_loss
from transnet.scenario.problem import Problem
from transnet.scenario.schema import MAX_STEPS, MAX_WEIGHT, Scenario, TimeSection

# The same at every depth, so that a comparison of depths varies only the limit.
_RATES = {"scale": 1.0, "adjust": 1.0, "add": 1.0, "nudge": 1.0, "split": 0.2, "delete": 0.2, "recruit": 0.5}
_CHEAP_BITS = 12  # going through every condition of so many binary factors costs no more than a sample
_SAMPLES, _POPULATION_SAMPLES = 4096, 1024
_EPISODE_STEPS = 4096  # of all a sample's episodes together
_MEASURED_TOLERANCE = 5e-5  # of R²


def fill_time(defaults: Defaults) -> None:
    scenario, fill = defaults.scenario, defaults.fill
    if scenario.environment.time:
        scenario.time = scenario.time or TimeSection()
    if not scenario.time:
        return
    response = fill("time.response", 1.0)
    if scenario.environment.time:
        fill("time.settle", 1)  # no gene can respond in the first step
        return
    texts = [target.formula for targets in scenario.all_targets() for target in targets if target.formula]
    lag = max((parse(text).longest_lag for text in texts), default=0)
    fill("time.persistence", max(12.0, 4.0 * lag))
    forgetting = scenario.time.settle or max(8, lag + math.ceil(4 * response))
    steps = fill("time.steps", min(8 * forgetting, MAX_STEPS))
    fill("time.settle", min(forgetting, steps // 2))


def fill_circuit(defaults: Defaults, problem: Problem) -> None:
    """Fill the keys whose defaults differ from those of the paper's model."""
    scenario, fill, genes = defaults.scenario, defaults.fill, Genes.of(defaults.scenario)
    fill("network.basal", genes.basal)
    depth = fill("network.max_depth", max(1, problem.founder_depth))
    fan_in = max(4, problem.sparsity + 2)
    if problem.is_measured:  # a gene that is full of factors has no room to gain an intermediate
        fan_in = problem.sparsity if depth == 1 else 2 * problem.sparsity
    fill("network.max_fan_in", max(fan_in, problem.founder_fan_in))
    bound = 2 * problem.max_weight
    if {genes.gate, genes.output_gate} & set(BOUNDED):
        bound = max(
            4.0, 1.5 * problem.sparsity
        )  # the basal level of a conjunction must outweigh all regulators but one
    bound = fill("network.max_weight", min(max(rounded(bound), 1.0, problem.founder_weight), MAX_WEIGHT))
    if genes.feedback:
        fill("network.max_genes", max(4 * problem.outputs, problem.founder_genes))
    pursuit = scenario.mutation.kind == "pursuit"
    rates = fill("mutation.rates", {name: rate for name, rate in _RATES.items() if not (pursuit and name == "add")})
    if rates.get("nudge") and not rates.get("multiply"):
        fill("mutation.step", rounded(bound / 16))
    if not replaces_loss(scenario.plugins) or scenario.time:
        fill("selection.samples", _samples(scenario, problem))
    if not (scenario.population or scenario.plugins):
        accuracy = min(scenario.epsilon or math.inf, 0.01 * problem.variance)
        tolerance = _MEASURED_TOLERANCE * problem.variance if problem.is_measured else accuracy / 8
        fill("selection.tolerance", rounded(tolerance / problem.outputs))
        fill("mutation.offspring", count((20 * problem.factors + 500) * outputs_to_evolve(scenario, problem)))


def outputs_to_evolve(scenario: Scenario, problem: Problem) -> int:
    """What a brood grows with. To keep a founder's function it needs only one neutral offspring, at any gene."""
    return 1 if only_keeps_founder(scenario) else problem.outputs


def _samples(scenario: Scenario, problem: Problem) -> int | str:
    environments = scenario.all_environments()
    if all(is_enumerable(scenario, each.kind, each.smoothness) for each in environments):
        is_cheap = most_read(scenario, problem.factors, problem.outputs, problem.true_edges) <= _CHEAP_BITS
        if is_cheap or all(each.kind == "table" for each in environments):
            return "exact"
    if scenario.time:
        return max(32, _EPISODE_STEPS // (scenario.time.steps or 1) // 32 * 32)
    return _POPULATION_SAMPLES if scenario.population else _SAMPLES


def check_exact(scenario: Scenario, problem: Problem) -> None:
    if scenario.selection.samples != "exact" or not is_estimated(scenario, problem):
        return
    if all(is_enumerable(scenario, each.kind, each.smoothness) for each in scenario.all_environments()):
        read = most_read(scenario, problem.factors, problem.outputs, problem.true_edges)
        cause = f"a network and its target may read {read:,} binary factors, and the limit is {MOST_EXACT_BITS}"
    elif scenario.plugins:
        cause = "with these plug-ins the expected loss has no closed form"
    elif scenario.time:
        cause = "episodes are drawn at random"
    else:
        cause = "with gates, basal levels or formulas, only binary factors and tables have an exact loss"
    raise TransnetError(f'selection.samples cannot be "exact": {cause}. Give it a number, or leave it out.')
