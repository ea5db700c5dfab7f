"""The probability of success at each theorem's constants, and Remark 3's targets with no least weight."""

import math
from typing import Any

from transnet.runs.prepare import prepare
from transnet.scenario.source import read_settings
from transnet.theorems.verdict import judge
from transnet.view import style
from verification.findings import (
    EPSILON,
    ONE_MODULE_AT_LIMIT,
    PURSUIT,
    Check,
    Findings,
    evolve,
    interval,
    scenario,
    tidy,
)

REPLICATES = 400  # about the fewest whose interval can lie above 0.99
_MILLION = {"environment.factors": 1_000_000}


def printed_brood(changes: dict[str, Any]) -> int:
    """Theorem 2's m with p as the paper prints it, which does not depend on n."""
    experiment = prepare(scenario(changes))
    constants, k = judge(experiment, 2).constants, experiment.problem.sparsity
    assert constants
    chance = min(1 / 16, EPSILON**0.5 / (64 * k**3 * constants.max_weight), ((k + 1) * EPSILON) ** 0.5 / k**2)
    return math.ceil(math.log(4 * constants.generations / EPSILON) / chance)


def cases() -> list[tuple[str, dict[str, Any], bool]]:
    """Each case's name, its changes to the base scenario, and whether the theorem should hold."""
    e_coli = read_settings("acid-response")["environment"] | {"smoothness": 0.5}
    hostile = {f"TF{i}": 30.0 * (-1) ** i for i in range(20)}
    printed = {"mutation.offspring": printed_brood(PURSUIT | _MILLION), "generations": 1000}
    return [
        ("1: independent", {}, True),
        ("1: a million factors", _MILLION, True),
        ("1: 100 modules, correlation 0.75", {"environment.modules": 100, "environment.smoothness": 0.5}, True),
        ("1: 219 E. coli regulators, Δ = 0.5", {"environment": e_coli}, True),
        ("1: founder of 20 edges at ±B", {"network.start": hostile}, True),
        ("1: l = 0 (Remark 3)", {"target.min_weight": 0.0}, True),
        ("1, wrong: tolerance 0.03", {"selection.tolerance": 0.03, "generations": 300}, False),
        ("2: independent", PURSUIT, True),
        ("2: a million factors", PURSUIT | _MILLION, True),
        ("2: correlation 1/6, l = 0", PURSUIT | ONE_MODULE_AT_LIMIT | {"target.min_weight": 0.0}, True),
        ("2, wrong: a million factors, m as printed", PURSUIT | _MILLION | printed, False),
    ]


def study(quick: bool = False) -> Findings:
    """A case holds unless its whole interval is below 1 - epsilon."""
    replicates = 20 if quick else REPLICATES
    figure = style.new_figure(7, 3.8)
    ax, rows, checks = figure.subplots(), [], []
    for name, changes, should_hold in cases():
        table = evolve(changes | {"replicates": replicates}).replicates
        times = table.solved_at.dropna()
        low, high = interval(len(times), replicates)
        checks.append(Check(f"Theorem {name}", high >= 1 - EPSILON, should_hold))
        spent = f"{times.median():,.0f} ({times.max():,.0f})" if len(times) else "none"
        rows.append((name, f"{len(times)} of {replicates}", f"{low:.3f} to {high:.3f}", spent))
        share, colour = len(times) / replicates, style.BLUE if should_hold else style.VERMILION
        ax.errorbar(share, f"Theorem {name}", xerr=[[share - low], [high - share]], fmt="o", color=colour, markersize=4)
    ax.axvline(1 - EPSILON, color=style.GREY, linestyle="--", linewidth=1)
    ax.set_xlabel("probability of success, with 95% interval\n(dashed: the promised 0.99)")
    ax.invert_yaxis()
    tidy(ax)
    headings = ("Theorem and case", "Successes", "95% interval", "Generations: median (most)")
    return Findings(headings, rows, figure, checks)


def remark_study(quick: bool = False) -> Findings:
    """Weights down to 10^-4, so that each smaller epsilon needs one more regulator."""
    replicates, epsilons = 10 if quick else REPLICATES, [10.0**-power for power in (1, 3, 5, 7, 9)]
    faint = {"target": {"weights": {f"TF{i}": 10.0**-i for i in range(5)}}, "replicates": replicates}
    # The constants of the class with l = 0, which know nothing of this target's least weight.
    whole_class = {"target.sparsity": 5, "target.min_weight": 0.0}
    limits = [judge(prepare(scenario(whole_class | {"epsilon": epsilon})), 1).constants for epsilon in epsilons]
    figure = style.new_figure(5.5, 3.2)
    ax, rows, checks, spreads = figure.subplots(), [], [], []
    for epsilon, constants in zip(epsilons, limits, strict=True):
        assert constants
        given = faint | {
            "epsilon": epsilon,
            "network.max_fan_in": constants.max_fan_in,
            "mutation.offspring": constants.offspring,
            "selection.tolerance": constants.tolerance,
        }
        table = evolve(given).replicates
        wrong = evolve(given | {"network.max_fan_in": 4, "generations": 500, "replicates": 10}).replicates
        solved, solved_wrong = table.solved_at.count(), wrong.solved_at.count()
        checks.append(Check(f"Remark 3 at epsilon {epsilon:g}", interval(solved, replicates)[1] >= 1 - epsilon))
        spreads.append(table.generations.quantile([0.1, 0.5, 0.9]))
        medians = (f"{table.generations.median():.0f}", f"{table.edges.median():.0f}")
        rows.append(
            (
                f"{epsilon:.0e}",
                f"{constants.max_fan_in:.1e}",
                f"{solved} of {replicates}",
                *medians,
                f"{solved_wrong} of 10",
            )
        )
    checks.append(Check("Remark 3, K = 4", interval(solved_wrong, 10)[1] >= 1 - epsilons[-1], False))
    low, middle, high = zip(*spreads, strict=True)
    ax.fill_between(epsilons, low, high, color=style.BLUE, alpha=0.15, linewidth=0)
    ax.plot(epsilons, middle, "o-", color=style.BLUE)
    ax.set(xscale="log", xlabel="ε", ylabel="generations (median, 10% to 90%)", ylim=(0, None))
    ax.invert_xaxis()
    tidy(ax)
    return Findings(("ε", "K", "Successes", "Generations", "Edges", "Wrong variant: K = 4"), rows, figure, checks)
