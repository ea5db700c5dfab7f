"""Defaults that follow from the problem. None depends on the budget or on a random target's draw."""

import math
import secrets
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from pydantic import ValidationError

from transnet.errors import TransnetError
from transnet.formats.formula import parse
from transnet.scenario.features import (
    BOUNDED,
    EXACT,
    GENOME,
    MEASURED,
    MOST_EXACT_BITS,
    Features,
    Genes,
    Problem,
    has_formula,
    is_enumerable,
    most_read,
    refusals,
)
from transnet.scenario.founder import fixed_gene_number, only_keeps_founder
from transnet.scenario.plugins import replaces_loss, replaces_target
from transnet.scenario.schema import (
    MAX_DEPTH,
    MAX_FIXED_GENES,
    MAX_GENERATIONS,
    MAX_GENOME_OUTPUTS,
    MAX_OUTPUTS,
    MAX_STEPS,
    MAX_WEIGHT,
    RANDOM,
    Scenario,
    Section,
    TimeSection,
)

# A plug-in may be called for every offspring. A smaller brood often dies out.
_PLUGIN_OFFSPRING, _PLUGIN_SAMPLES = 500, 5000
_SHORT_RUN = 200
_PLUGIN_POPULATION_SAMPLES = 1000
_STRUCTURAL_RATE = 0.05
_MULTIPLY_STEP = 0.1
_MEASURED_TOLERANCE = 2e-4
_LEAST_MEASURED_BROOD = 10_000  # a lineage stays at its optimum, and dies if none of a brood is neutral
_LEAST_SMOOTHNESS = 0.25  # what a table's correlations count as

# Of circuits, where the forward pass scores every offspring: gates, basal levels, formulas and time.
# Their rates are the same at every depth, so that a comparison of depths varies only the limit.
_CIRCUIT_RATES = {"scale": 1.0, "adjust": 1.0, "add": 1.0, "nudge": 1.0, "split": 0.2, "delete": 0.2, "recruit": 0.5}
# Parity gains nothing until a gene reads every input, so neutral wiring must last: scaling and deletion clear it away.
_TRUTH_RATES = {"scale": 0.1, "delete": 0.1}
_FIXED_RATES = {"add": 1.0, "delete": 0.1}  # of NAND and NOR genes, whose wiring is all there is
# Such genes cross level ground, one neutral mutation a generation, so many small broods do more than a few large ones.
_LOGIC_OFFSPRING, _LOGIC_GENERATIONS = 100, 50_000
_CHEAP_BITS = 12  # going through every condition of so many binary factors costs no more than a sample
_SAMPLES, _POPULATION_SAMPLES = 4096, 1024
_TRUTH_ERROR = 0.25  # summed over a truth table, in which one wrong level adds at least 1
_EPISODE_STEPS = 4096  # of all a sample's episodes together
_MEASURED_CIRCUIT_TOLERANCE = 5e-5  # of R²
_NUDGE_ODDS = 80  # about 15 of a brood's nudges are then neutral, so that no lineage dies for want of one


class Defaults:
    """Fills a scenario's unset keys, and remembers what each would have been. It works on a copy."""

    def __init__(self, scenario: Scenario) -> None:
        self.scenario: Scenario = _copied(scenario)
        self.derived: list[str] = []
        self.suggested: dict[str, Any] = {}

    def fill(self, key: str, value: Any) -> Any:
        """Set the dotted key if it is unset, and return the value in force. Of several defaults the first holds."""
        section, _, name = key.rpartition(".")
        holder = getattr(self.scenario, section) if section else self.scenario
        self.suggested.setdefault(key, value)
        if getattr(holder, name) is None and value is not None:
            try:
                setattr(holder, name, value)
            except ValidationError:
                raise TransnetError(
                    f"The default of {key} would be {value:.3g}, past its limit. Set it, or rescale the target."
                ) from None
            self.derived.append(key)
        return getattr(holder, name)


def _copied(value: Any) -> Any:
    """Sections are copied. What they hold besides, such as frames and plug-ins, is shared: it is never changed."""
    if isinstance(value, Section):
        inner = {key: _copied(each) for key, each in vars(value).items() if isinstance(each, Section | list)}
        return value.model_copy(update=inner)
    is_of_sections = value and isinstance(value[0], Section | list)
    return list(map(_copied, value)) if is_of_sections else value


def rounded(value: float) -> float:
    return float(f"{value:.3g}")


def count(value: float) -> int | float:
    return math.ceil(rounded(value)) if value < 2**53 else min(rounded(value), 1e200)


def fill_shapes(defaults: Defaults, factors: int) -> None:
    """Fill the keys that shape the environments, the targets, the founder and its genes."""
    scenario = defaults.scenario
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
    for target in scenario.target_sections():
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
    _fill_time(defaults)
    if scenario.development:
        network.feedback, network.max_depth = True, MAX_DEPTH
    if any(target.column for target in scenario.target_sections()) and not scenario.environment.truth_table:
        Features.of(scenario).refuse(MEASURED)
    if scenario.environment.truth_table and defaults.fill("network.gate", "sigmoid") == "linear":
        defaults.fill("network.basal", True)
    if network.start == RANDOM:
        defaults.fill("network.start_density", 0.5)
    if Genes.of(scenario).is_logic:
        _fill_store_of_genes(defaults, factors)
    if network.layers is not None:
        defaults.fill("network.max_depth", len(network.layers) + 1)
    elif network.genes is not None:
        defaults.fill("network.max_depth", min(network.genes + 1, MAX_DEPTH))
    elif network.start == RANDOM and not network.feedback:
        defaults.fill("network.max_depth", 1)


def _fill_store_of_genes(defaults: Defaults, factors: int) -> None:
    """One NAND or NOR gene more is seldom of use alone, so they are fixed, unless the scenario implies otherwise."""
    scenario, network = defaults.scenario, defaults.scenario.network
    rates: dict = scenario.mutation.rates or {}
    starts = [each.organism for each in network.start] if isinstance(network.start, list) else [network.start]
    entries = [(gene, each) for start in starts if isinstance(start, dict) for gene, each in start.items()]
    regulators = {name for _, each in entries if isinstance(each, dict) for name in each}
    outputs = tuple(section.gene or section.column or "output" for section in scenario.target)
    numbers = [fixed_gene_number(gene) for gene, _ in entries if gene not in outputs]
    has_own_names = any(gene in regulators and not (fixed_gene_number(gene) or gene in outputs) for gene, _ in entries)
    gains_genes = any(map(rates.get, ("split", "recruit", "duplicate"))) or "mutator" in (scenario.plugins or ())
    is_flat = (network.max_depth == 1 or network.start == RANDOM) and not network.feedback
    if network.layers is None and not (has_own_names or gains_genes or is_flat):
        room = 6 * min(factors, 6) * min(sum(section.outputs or 1 for section in scenario.target), 4)
        room = max(room, 2 * (network.max_genes or 0))
        if network.max_edges:  # the edges of a larger store would use up the limit
            room = min(room, round(2 * network.max_edges / 3))
        defaults.fill("network.genes", min(max([room, *numbers]), MAX_FIXED_GENES))


def check_outputs(scenario: Scenario) -> None:
    """A genome needs each gene to be a problem of its own, so that a mutation costs no more than its gene."""
    outputs = sum(section.outputs or 1 for section in scenario.target)
    if outputs > MAX_GENOME_OUTPUTS:
        raise TransnetError(f"The targets have {outputs:,} outputs; the limit is {MAX_GENOME_OUTPUTS:,}.")
    if outputs > MAX_OUTPUTS:
        Features.of(scenario).refuse(GENOME)


def fill_defaults(defaults: Defaults, problem: Problem, norm_bound: Callable[[], float]) -> None:
    """Fill every other key. `norm_bound` gives the bound on |x|^2 that the theorems need."""
    scenario, fill = defaults.scenario, defaults.fill
    features = Features.of(scenario)
    if scenario.seed is None:
        scenario.seed = secrets.randbelow(2**31)
    is_beyond_reach = problem.is_measured or replaces_target(scenario.plugins)  # it need not be linear in the factors
    has_no_goal = scenario.declines_epsilon or only_keeps_founder(scenario) or is_beyond_reach
    if problem.truth_rows and not (has_no_goal or replaces_loss(scenario.plugins)):
        fill("epsilon", _TRUTH_ERROR / problem.truth_rows + _own_noise(scenario, problem))
    epsilon = fill("epsilon", None if has_no_goal else rounded(0.01 * problem.variance) + _own_noise(scenario, problem))
    fill("stop_at_success", not (scenario.changes or only_keeps_founder(scenario)))
    fill("generations", _generations(scenario, features, problem))
    pursuit = scenario.mutation.kind == "pursuit"
    if scenario.constants == "theorem":
        constants = theorem_constants(2 if pursuit else 1, problem, epsilon, norm_bound())
        fill("network.max_fan_in", min(constants.max_fan_in, 10**18))
        fill("network.max_weight", constants.max_weight)
        fill("mutation.offspring", int(constants.offspring) if constants.offspring < 2**53 else constants.offspring)
        fill("selection.tolerance", constants.tolerance)
        fill("selection.samples", "exact")  # the theorems' samples make the two losses agree to rounding

    genes = Genes.of(scenario)
    largest_value = max(map(abs, (0.0, *genes.weights, *genes.basals)))
    problem = replace(
        problem,
        founder_weight=max(problem.founder_weight, largest_value),
        founder_fan_in=max([problem.founder_fan_in, *(scenario.network.layers or ())]),
    )
    if features.is_circuit:
        _fill_circuit(defaults, problem)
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
    network = scenario.network
    if genes.weights or genes.fixed or network.max_edges or network.max_fan_out or network.signs == "by-regulator":
        rates["delete"] = _STRUCTURAL_RATE  # a weight cannot fade, or a useless edge is in the way of another
    rates = _fill_rates(defaults, rates)
    if rates.get("split") and not _can_split(scenario):
        raise TransnetError(
            "mutation.rates.split does not go with these network.weight_values. Its new gene passes a level on by the "
            f"weight {_relay_weight(scenario):g}, which is not among them. Use recruit."
        )
    if (rates.get("nudge") or rates.get("multiply")) and not genes.has_only_values:
        fill("mutation.step", rounded(0.1 * problem.max_weight) if rates.get("nudge") else _MULTIPLY_STEP)
    if rates.get("nudge") and rates.get("multiply") and "mutation.step" in defaults.derived:
        fill("mutation.multiply_step", _MULTIPLY_STEP)  # a share of a weight, where a nudge is in its units
    if pursuit:
        fill("mutation.add_rate", 0.05)
    if scenario.population:
        fill("selection.samples", _PLUGIN_POPULATION_SAMPLES if replaces_loss(scenario.plugins) else "exact")
        if scenario.population.model == "pareto":
            fill("population.cost_chance", 0.25)
        if scenario.population.is_truncated:
            fill("population.survivors", 0.5)
        elif scenario.population.model != "tournament":
            fill("population.strength", rounded(10 / problem.variance))
    else:
        _fill_lineage(defaults, features, problem, bound)
    if scenario.selection.samples == "exact" and not features.has_closed_form:
        _check_exact(scenario, problem)


def _relay_weight(scenario: Scenario) -> float:
    return (scenario.network.max_weight or 0.0) if scenario.network.gate == "sigmoid" else 1.0


def _can_split(scenario: Scenario) -> bool:
    weights = Genes.of(scenario).weights
    return not weights or _relay_weight(scenario) in weights


def _fill_rates(defaults: Defaults, rates: dict[str, float]) -> dict[str, float]:
    """Without the operators that the constraints rule out. Genes that cannot arise by `split` do so by `recruit`."""
    scenario, present = defaults.scenario, Features.of(defaults.scenario).present
    if "split" in rates and (any(refusals(present, "mutation.rates.split")) or not _can_split(scenario)):
        rates = {"recruit": rates["split"]} | {name: rate for name, rate in rates.items() if name != "split"}
    usable = {name: rate for name, rate in rates.items() if not any(refusals(present, f"mutation.rates.{name}"))}
    return defaults.fill("mutation.rates", usable)


def _own_noise(scenario: Scenario, problem: Problem) -> float:
    """What the outputs' own noise adds to the loss. A slow gene still holds some of that of earlier steps."""
    kept = 1 - 1 / (Genes.of(scenario).response or 1)
    return float(f"{problem.outputs * (scenario.network.noise or 0.0) ** 2 / (1 - kept**2):.6g}")


def _fill_lineage(defaults: Defaults, features: Features, problem: Problem, bound: float) -> None:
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
    brood = max(60 * problem.factors + 2000, _LEAST_MEASURED_BROOD * problem.is_measured)
    offspring = count(brood * _outputs_to_evolve(scenario, problem) * precision)
    fill("mutation.offspring", _PLUGIN_OFFSPRING if scenario.plugins else offspring)

    # Where it is known, the expected loss gives the course that an ample sample would, and is never slower.
    # With too few samples, the luckiest of n useless edges looks beneficial.
    samples = min(problem.variance * math.log(max(problem.factors, 3)) / tolerance, _PLUGIN_SAMPLES)
    fill("selection.samples", "exact" if features.has_closed_form else max(count(samples), 100))


def _generations(scenario: Scenario, features: Features, problem: Problem) -> int:
    if scenario.changes:
        spans = (10 * change.every if change.every else (change.at or 0) + 1000 for change in scenario.changes)
        span = min(max(1000, *spans), MAX_GENERATIONS)
        # The run ends just before a switch, so that its last world has had a whole turn.
        switches = [math.ceil(span / change.every) * change.every for change in scenario.changes if change.every]
        return min(min(switches, default=span + 1) - 1, MAX_GENERATIONS)
    has_goal = scenario.epsilon is not None and not scenario.plugins
    if has_goal and _are_switches(scenario, problem) and not problem.is_measured:
        return _LOGIC_GENERATIONS
    if has_goal and problem.truth_rows:
        return 20_000 if scenario.population else 10_000  # most end at success, long before
    if scenario.population:
        return 1000
    if scenario.plugins or only_keeps_founder(scenario):
        return _SHORT_RUN
    if features.is_circuit:
        return 1000 if problem.is_measured else 5000
    if problem.is_measured:  # no epsilon ends these runs, and they settle within about 50 generations an edge
        reach = (scenario.network.max_fan_in or problem.sparsity) ** (scenario.network.max_depth or 1)
        return 100 * (1 + problem.outputs * min(reach, problem.factors, 100))
    return max(5000, 200 * problem.true_edges)


def _fill_time(defaults: Defaults) -> None:
    scenario, fill = defaults.scenario, defaults.fill
    if scenario.environment.time:
        scenario.time = scenario.time or TimeSection()
    if not scenario.time:
        return
    response = fill("time.response", 1.0)
    if scenario.environment.time:
        fill("time.settle", 1)  # no gene can respond in the first step
        return
    texts = [target.formula for target in scenario.target_sections() if target.formula]
    lag = max((parse(text).longest_lag for text in texts), default=0)
    fill("time.persistence", max(12.0, 4.0 * lag))
    forgetting = scenario.time.settle or max(8, lag + math.ceil(4 * response))
    steps = fill("time.steps", min(8 * forgetting, MAX_STEPS))
    fill("time.settle", min(forgetting, steps // 2))


def _fill_truth_table(defaults: Defaults, problem: Problem) -> None:
    """Limits within which every row can be right: one gene if that is enough, and else an `or` of `and`s."""
    fill = defaults.fill
    fill("network.max_depth", max(2 if problem.truth_terms else 1, problem.founder_depth))
    fill("network.max_fan_in", max(problem.factors + problem.truth_terms, problem.founder_fan_in))
    fill("network.max_weight", max(4.0, rounded(problem.max_weight), problem.founder_weight))
    if defaults.scenario.mutation.kind == "mixed":
        _fill_rates(defaults, _CIRCUIT_RATES | _TRUTH_RATES)


def _are_switches(scenario: Scenario, problem: Problem) -> bool:
    """NAND and NOR genes, or threshold genes with values that are asked for logic."""
    genes = Genes.of(scenario)
    is_logical = problem.truth_rows or (scenario.environment.kind == "binary" and has_formula(scenario))
    return genes.is_logic or bool(is_logical and genes.weights and genes.gate == "threshold")


def _fill_switches(defaults: Defaults, problem: Problem) -> None:
    """Room for any logic."""
    scenario, fill, genes = defaults.scenario, defaults.fill, Genes.of(defaults.scenario)
    network, inputs = scenario.network, problem.factors if problem.truth_rows else problem.sparsity
    roomy = max(inputs + 2 ** (min(inputs, 4) - 1), problem.founder_fan_in)  # an `or` of `and`s
    if genes.is_logic:
        is_shallow = network.layers is not None or (network.max_depth or MAX_DEPTH) <= 3
        fill("network.max_fan_in", roomy if is_shallow else max(2, problem.founder_fan_in))
        fill("network.max_depth", max(2 * inputs + 2, problem.founder_depth))
        fill("network.max_weight", 1.0)
        _fill_rates(defaults, _FIXED_RATES | {"recruit": 1.0})
        if not (scenario.population or scenario.plugins):
            brood = _LOGIC_OFFSPRING * (2 if network.max_edges else 1)  # at that limit most offspring are lethal
            fill("mutation.offspring", brood * _outputs_to_evolve(scenario, problem))
    else:
        fill("network.max_depth", max(3, problem.founder_depth))
        fill("network.max_fan_in", roomy)
        fill("network.max_weight", max(inputs * max(map(abs, genes.weights)), problem.founder_weight))


def _fill_circuit(defaults: Defaults, problem: Problem) -> None:
    """Fill the keys whose defaults differ from those of the paper's model."""
    scenario, fill, genes = defaults.scenario, defaults.fill, Genes.of(defaults.scenario)
    fill("network.basal", genes.basal)
    if _are_switches(scenario, problem):
        _fill_switches(defaults, problem)
    if problem.truth_rows:
        _fill_truth_table(defaults, problem)
    depth = fill("network.max_depth", max(1, problem.founder_depth))
    fan_in = max(4, problem.sparsity + 2)
    if problem.is_measured:  # a gene that is full of factors has no room to gain an intermediate
        fan_in = problem.sparsity if depth == 1 else 2 * problem.sparsity
    fill("network.max_fan_in", max(fan_in, problem.founder_fan_in))
    bound = 2 * problem.max_weight
    if {genes.gate, genes.output_gate} & set(BOUNDED):
        # The basal level of a conjunction must outweigh all regulators but one.
        bound = max(4.0, 1.5 * problem.sparsity)
    bound = fill("network.max_weight", min(max(rounded(bound), 1.0, problem.founder_weight), MAX_WEIGHT))
    if genes.feedback and genes.fixed is None:
        fill("network.max_genes", max(4 * problem.outputs, problem.founder_genes))
    rates, step = _fill_rates(defaults, _CIRCUIT_RATES), bound / 16
    if replaces_loss(scenario.plugins) and not problem.factors:
        fill("selection.samples", 1)
    if not replaces_loss(scenario.plugins) or scenario.time:
        fill("selection.samples", _samples(scenario, problem))
    if not (scenario.population or scenario.plugins):
        accuracy = min(scenario.epsilon or math.inf, 0.01 * problem.variance)
        tolerance = _MEASURED_CIRCUIT_TOLERANCE * problem.variance if problem.is_measured else accuracy / 8
        tolerance /= problem.outputs
        brood = (20 * problem.factors + 500) * _outputs_to_evolve(scenario, problem)
        fill("selection.tolerance", rounded(tolerance))
        fill("mutation.offspring", count(brood))
        if problem.is_measured and depth == 1:  # it stays at its optimum, where only a small nudge is neutral
            step = min(step, brood * math.sqrt(tolerance) / _NUDGE_ODDS)
    if rates.get("nudge") and not genes.has_only_values:
        fill("mutation.step", rounded(step))


def _outputs_to_evolve(scenario: Scenario, problem: Problem) -> int:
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


def _check_exact(scenario: Scenario, problem: Problem) -> None:
    if not (features := Features.of(scenario)).is_estimated(scenario, problem):
        return
    features.refuse(EXACT)
    read = most_read(scenario, problem.factors, problem.outputs, problem.true_edges)
    raise TransnetError(
        f'selection.samples cannot be "exact": a network and its target may read {read:,} binary factors, '
        f"and the limit is {MOST_EXACT_BITS}. Give it a number, or leave it out."
    )


USUAL_FOLDS = 5
_LEAST_TRAINING = 3  # samples
_MOST_SETS = 10  # two to a fold: more would split the related conditions of one study
_MOST_CLUSTERED = 2000  # samples; Ward's method needs the distance of every pair


class Samples(Protocol):
    """What folds need to know of a table."""

    together: list[str] | None

    @property
    def samples(self) -> list[str]: ...
    @property
    def groups(self) -> list[str] | None: ...
    @property
    def notes(self) -> list[str]: ...
    def standardised_factors(self) -> NDArray[np.float64]: ...


def clusters(levels: NDArray[np.float64], least: int) -> list[str]:
    """Label each sample with its Ward cluster, so that none is predicted by its replicates. `levels` has the factors.

    Clusters join while that adds under half as much to their sum of squares as joining two random samples would, and
    until at most ten are left. At least `least` are left, if so many samples differ.
    """
    from scipy.cluster.hierarchy import fcluster, ward

    clustered = levels
    if levels.shape[1] > _MOST_CLUSTERED:
        clustered = levels[:, np.random.default_rng(0).choice(levels.shape[1], _MOST_CLUSTERED, replace=False)]
    products = clustered.T @ clustered
    squares = products.diagonal()
    distances = (squares[:, None] + squares - 2 * products)[np.triu_indices(len(squares), 1)]
    tree = ward(np.sqrt(np.round(distances, 9).clip(0)))  # rounded, so that copies are at no distance
    apart = 1 + int(np.sum(tree[:, 2] ** 2 > distances.mean() / 2))
    labels = fcluster(tree, max(least, min(apart, _MOST_SETS)), "maxclust")
    if clustered is not levels:
        centres = np.array([clustered[:, labels == label].mean(axis=1) for label in np.unique(labels)])
        labels = np.argmin(np.sum(centres**2, axis=1, keepdims=True) - 2 * centres @ levels, axis=0)
    return [str(label) for label in labels]


def assign_folds(samples: int, groups: Sequence[str] | None, folds: int, seed: int) -> NDArray[np.int64]:
    """The fold that holds out each sample.

    Groups stay whole, whatever the seed: the largest first, each joins the fold that has the fewest samples.
    Without groups, the samples are dealt out in a seeded order.
    """
    if groups is None:
        return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(0, 2))).permutation(samples) % folds
    _, group_of, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    fold_of, filled = np.empty(len(sizes), np.int64), np.zeros(folds, np.int64)
    for group in np.argsort(-sizes, kind="stable"):
        fold_of[group] = filled.argmin()
        filled[fold_of[group]] += sizes[group]
    return fold_of[group_of]


def fill_folds(defaults: Defaults, table: Samples | None) -> list[int]:
    """Fill `folds`. Return each sample's fold or, if none can be held out, say why in the table's notes."""
    scenario = defaults.scenario
    if table is None or scenario.folds == 0 or not any(target.column for target in scenario.target_sections()):
        return []
    samples, groups = len(table.samples), table.groups
    if groups is None and not scenario.changes:
        groups = clusters(table.standardised_factors(), scenario.folds or 2)
        if samples - max(Counter(groups).values()) < _LEAST_TRAINING:
            groups = clusters(table.standardised_factors(), scenario.folds or USUAL_FOLDS)
    units, unit = len(set(groups or ())), "groups" if table.groups else "samples that differ"
    if scenario.environment.time:
        unit = "episodes (environment.groups)"
    folds = scenario.folds or max(2, min(USUAL_FOLDS, units))
    if scenario.changes:
        obstacle = "a scenario with changes has no single table and target to hold out"
    elif folds > units:
        obstacle = f"{folds} folds need as many {unit}, and the table has {units}"
    else:
        fold_of = assign_folds(samples, groups, folds, scenario.seed or 0)
        training = samples - np.bincount(fold_of).max()
        if training >= _LEAST_TRAINING:
            defaults.fill("folds", folds)
            table.together = groups
            return fold_of.tolist()
        obstacle = f"a fold would leave only {training} of the {samples} samples to learn from"
    if scenario.folds:
        raise TransnetError(f"folds is {folds}, but {obstacle}. Leave it out, or set it to 0.")
    defaults.fill("folds", 0)
    table.notes.append(f"Nothing was held out: {obstacle}.")
    return []


@dataclass(frozen=True)
class Constants:
    max_fan_in: int  # K
    max_weight: float  # B
    chance: float  # p: at least this share of mutants is beneficial
    gain: float  # alpha: by at least this much
    generations: float  # g
    offspring: float  # m
    tolerance: float  # t
    samples: float  # s
    add_rate: float | None = None  # lambda


def theorem_constants(theorem: int, problem: Problem, epsilon: float | None, norm_bound: float) -> Constants:
    """The constants of Theorem 1 or 2, where `norm_bound` is G^2, a bound on |x|^2."""
    if problem.is_measured or problem.outputs > 1:
        raise TransnetError(
            "The theorems are about one output gene with a sparse linear target: give weights or sparsity."
        )
    if not epsilon:
        raise TransnetError("The theorems' constants need epsilon above 0.")
    if theorem == 1 and not problem.smoothness:
        raise TransnetError("Theorem 1's constants need environment.smoothness above 0.")
    try:
        return (_first if theorem == 1 else _second)(problem, epsilon, norm_bound)
    except (OverflowError, ZeroDivisionError, ValueError):
        raise TransnetError(f"Theorem {theorem}'s constants for this scenario are beyond double precision.") from None


def _first(problem: Problem, epsilon: float, norm_bound: float) -> Constants:
    n, k, delta = problem.factors, problem.sparsity, problem.smoothness
    high = problem.max_weight
    # Remark 3 allows l = 0 and gives no formula. The proof uses l only to know that the loss is at least
    # (l * delta)^2, and until success it is at least epsilon.
    low = problem.min_weight or min(math.sqrt(epsilon) / delta, high)
    fan_in, bound = math.ceil(5184 * (k / delta) ** 4 * (high / low) ** 2), 10 * high * k / delta
    chance = min(
        1 / 12,
        low**2 * delta**3 / (24 * fan_in**3 * bound**2),
        delta * math.sqrt(epsilon) / (6 * fan_in * bound * n * k),
    )
    gain = min(
        low**4 * delta**4 / (192 * fan_in**2 * bound**2),
        3 * low**4 * delta**6 / (64 * fan_in**4 * bound**2),
        epsilon * delta**2 / (16 * k**2),
    )
    worst = fan_in * norm_bound * bound**2
    generations = 20 * worst / gain
    offspring = float(math.ceil(math.log(2 * generations / epsilon) / chance))
    samples = 200 * generations * worst / gain**2 * math.log(4 * offspring / epsilon)
    return Constants(fan_in, bound, chance, gain, generations, offspring, 0.6 * gain, samples)


def _second(problem: Problem, epsilon: float, norm_bound: float) -> Constants:
    n, k = problem.factors, problem.sparsity
    # Here delta only bounds each factor's deviation from below, so a table with no noise may take 1.
    bound = 10 * problem.max_weight * k / (problem.smoothness or 1.0)
    # The paper's third term omits the chance of the right factor and weight, 1 / (2Bn).
    chance = min(
        1 / 16,
        math.sqrt(epsilon) / (64 * k**3 * bound),
        math.sqrt((k + 1) * epsilon) / k**2 / (2 * bound * n),
    )
    gain = epsilon / (192 * k**4)
    worst = k * norm_bound * bound**2
    add_rate = epsilon * gain / (80 * (k + 1) * worst)
    generations = 4 * (k + 1) ** 2 / (epsilon * add_rate) + k + 1
    offspring = float(math.ceil(math.log(4 * generations / epsilon) / chance))
    samples = 200 * generations * worst / gain**2 * math.log(4 * offspring / epsilon)
    return Constants(k, bound, chance, gain, generations, offspring, 0.6 * gain, samples, add_rate)
