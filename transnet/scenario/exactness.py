"""Whether a scenario's expected loss is exact or estimated, and whether its broods can be solved."""

from transnet.scenario.genes import Genes
from transnet.scenario.plugins import replaces_loss
from transnet.scenario.problem import Problem
from transnet.scenario.schema import Scenario

MOST_REPORTED_BITS = 16
MOST_EXACT_BITS = 20
"""Binary factors whose every combination is gone through: for the reported loss, and with samples = "exact"."""

_ESTIMATE_STEPS = 2**16


def has_formula(scenario: Scenario) -> bool:
    return any(target.formula for targets in scenario.all_targets() for target in targets)


def has_closed_form(scenario: Scenario) -> bool:
    """Whether genes and targets are linear and the loss is squared, so that it follows from covariances."""
    return Genes.of(scenario).is_plain and not has_formula(scenario) and not replaces_loss(scenario.plugins)


def can_be_solved(scenario: Scenario) -> bool:
    """Whether a brood's survivor can be found without going through its offspring."""
    rates, is_binary = scenario.mutation.rates or {}, any(each.kind == "binary" for each in scenario.all_environments())
    is_drawn_whole = is_binary and scenario.selection.samples != "exact"
    return has_closed_form(scenario) and not (scenario.plugins or rates.get("recruit") or is_drawn_whole)


def is_enumerable(scenario: Scenario, kind: str | None, smoothness: float | None) -> bool:
    """Whether an environment has only so many conditions, which the forward pass can go through."""
    if replaces_loss(scenario.plugins) or (scenario.time and not scenario.environment.time):
        return False
    return kind == "binary" or (kind == "table" and not smoothness)


def most_read(scenario: Scenario, factors: int, outputs: int, true_edges: int) -> int:
    """The most factors that an organism and its target can read."""
    network = scenario.network
    return min(factors, outputs * (network.max_fan_in or 0) ** (network.max_depth or 1) + true_edges)


def enumerated_bits(scenario: Scenario, factors: int, outputs: int, true_edges: int) -> tuple[int, bool]:
    """How many binary factors to make room for, and whether every organism reads at most so many."""
    read = most_read(scenario, factors, outputs, true_edges)
    if scenario.selection.samples == "exact" and read <= MOST_EXACT_BITS:
        return min(read + 1, factors), True  # one more for the factor that a mutant gains
    return min(read, MOST_REPORTED_BITS), read <= MOST_REPORTED_BITS


def is_estimated(scenario: Scenario, problem: Problem) -> bool:
    """Whether the expected loss of some organism is only an estimate."""
    environments = scenario.all_environments()
    if has_closed_form(scenario):
        return False
    if not all(is_enumerable(scenario, each.kind, each.smoothness) for each in environments):
        return True
    is_binary = any(each.kind == "binary" for each in environments)
    return is_binary and not enumerated_bits(scenario, problem.factors, problem.outputs, problem.true_edges)[1]


def estimate_size(scenario: Scenario, factors: int) -> int:
    """The draws, or episodes, on which an expected loss is estimated."""
    fewer = min(max(len(scenario.target) // 10, 1), 16)  # a sum over many outputs is as precise on fewer draws
    if scenario.time:
        return max(256 // min(fewer, 4), _ESTIMATE_STEPS // fewer // (scenario.time.steps or 1) // 32 * 32)
    if {"environment", "target", "fitness"} & set(scenario.plugins or ()):  # these need every factor's level
        return min(100_000, max(2_000, 20_000_000 // factors))
    return 100_000 // fewer


def estimate_note(scenario: Scenario, problem: Problem) -> list[str]:
    if not is_estimated(scenario, problem):
        return []
    size = f"{estimate_size(scenario, problem.factors):,} {'episodes' if scenario.time else 'draws'}"
    if all(is_enumerable(scenario, each.kind, each.smoothness) for each in scenario.all_environments()):
        note = (
            f"The loss is exact while a network and its target read at most {MOST_REPORTED_BITS} factors. "
            f"Beyond that it is an estimate, from {size} that selection never saw."
        )
    else:
        note = f"The loss is an estimate, from {size} that selection never saw."
    if scenario.population:
        note += " How far the other organisms are from the commonest is estimated on each generation's fresh sample."
    return [note]
