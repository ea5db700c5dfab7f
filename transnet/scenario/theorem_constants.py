"""The constants of Angelino & Kanade's two theorems."""

import math
from dataclasses import dataclass

from transnet.errors import TransnetError
from transnet.scenario.problem import Problem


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
