"""Whether pursuit takes a wrong regulator, as adding broods come more often."""

import itertools
from typing import Any

import numpy as np
import pandas as pd
from scipy.linalg import hadamard

from transnet.runs.prepare import prepare
from transnet.view import style
from verification.findings import ONE_MODULE_AT_LIMIT, PURSUIT, Check, Findings, evolve, interval, scenario, tidy
from verification.geometry import Instance

RATES = (0.003, 0.01, 0.05, 0.2, 0.5, 1.0)
_ANY_WEIGHTS = {"target.min_weight": 0.0}
FAINT_THIRD = ONE_MODULE_AT_LIMIT | {"target": {"weights": {"TF0": 1.0, "TF1": 1.0, "TF2": 0.03}}, "epsilon": 1e-4}


def decoy() -> dict[str, Any]:
    """The target is a + b, and c follows it more closely than either does."""
    a, b, noise = hadamard(4)[1:].astype(float)
    table = pd.DataFrame({"a": a, "b": b, "c": a + b + noise}, index=list("wxyz"))
    return {"environment": {"table": table, "genes_in": "columns"}, "target": {"weights": {"a": 1.0, "b": 1.0}}}


def wrong_takers(changes: dict[str, Any], rate: float, replicates: int) -> tuple[int, int]:
    """How many replicates took a wrong regulator, and how many of them from a parent that had settled.

    A parent has settled if it is as near to f^S as Claim 4 asks, which Theorem 2's lambda leaves time for.
    """
    changes = PURSUIT | changes | {"mutation.add_rate": rate, "replicates": replicates, "generations": round(30 / rate)}
    result, experiment = evolve(changes), prepare(scenario(changes))
    takers, settled = np.flatnonzero(result.recovery.spurious).tolist(), 0
    for replicate in takers:
        target = result.target(replicate)["output"]
        lineage = result.networks(replicate, range(result.replicates.generations[replicate] + 1))
        parent = next(old for old, new in itertools.pairwise(lineage) if new.pred["output"].keys() - target)
        columns = [experiment.names.factor_number(name, "target") for name in target]
        instance = Instance(
            experiment.environments[0].covariance(columns, columns),
            np.array(list(target.values())),
            np.array([parent.pred["output"].get(name, {"weight": 0.0})["weight"] for name in target]),
            experiment.limits[2],
        )
        settled += instance.distance <= result.scenario["epsilon"] ** 0.5 / (2 * len(target))
    return len(takers), settled


def study(quick: bool = False) -> Findings:
    replicates, rates = (30, (0.05, 0.5)) if quick else (400, RATES)
    cases = [
        ("independent", _ANY_WEIGHTS, True),
        ("correlation 1/6", ONE_MODULE_AT_LIMIT | _ANY_WEIGHTS, True),
        ("correlation 1/6, weights 1, 1, 0.03", FAINT_THIRD, True),
        ("wrong: a decoy, correlation 0.58", decoy(), False),
    ]
    figure = style.new_figure(6.4, 3.8)
    ax, rows, checks = figure.subplots(), [], []
    for colour, (name, changes, should_hold) in zip(style.PALETTE[2::-1] + (style.GREY,), cases, strict=True):
        trials = replicates if should_hold else 20
        takers, settled = np.array([wrong_takers(changes, rate, trials) for rate in rates]).T
        checks.append(Check(f"No wrong regulator from a settled parent: {name}", not settled.any(), should_hold))
        rows.append((name, str(trials), *map(str, takers), str(settled.sum())))
        low, high = zip(*(interval(count, trials) for count in takers), strict=True)
        ax.fill_between(rates, low, high, color=colour, alpha=0.15, linewidth=0)
        ax.plot(rates, takers / trials, "o-", color=colour, markersize=4, label=name)
    ax.set(xscale="log", xlabel="λ (mutation.add_rate)", ylabel="share with a wrong regulator (95% interval)")
    ax.legend(frameon=False, loc="center left")
    tidy(ax)
    headings = ("Case", "Replicates", *(f"λ = {rate:g}" for rate in rates), "From a settled parent")
    return Findings(headings, rows, figure, checks)
