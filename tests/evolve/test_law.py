"""The engine against the literal reference, scanning, solving, and mixing the two as it does by default."""

import functools
import math

import numpy as np
import pandas as pd
import pytest
from agreement import SIGNIFICANCE, from_engine, from_reference, p_value
from scipy import stats

import transnet
from transnet.evaluators.linear import evaluator as linear
from transnet.evolve import lineage
from transnet.scenario.source import overridden

METHODS = {"scan": math.inf, "solve": 0.0, "default": lineage.SCAN_EFFORT}


def table():
    rng = np.random.default_rng(5)
    levels = rng.normal(size=(30, 6)) @ rng.normal(size=(6, 6)) + 3
    return pd.DataFrame(levels, columns=[*(f"TF{i}" for i in range(5)), "gene"])


FLAT = {
    "generations": 1,
    "epsilon": 0.0,
    "environment": {"kind": "modules", "factors": 9, "modules": 4, "smoothness": 0.6},
    "target": {"weights": {"TF0": 1.0, "TF1": -0.6}},
    "network": {"max_fan_in": 2, "max_weight": 1.5, "start": {"TF0": 0.7, "TF2": 0.2}},
    "mutation": {"offspring": 5},
    "selection": {"tolerance": 0.06, "samples": 6},
}
LAYERED = overridden(
    FLAT,
    {
        "environment.factors": 6,
        "target": [
            {"gene": "a", "weights": {"TF0": 1.0, "TF1": -0.6}},
            {"gene": "b", "weights": {"TF1": 0.8, "TF3": 0.5}},
        ],
        "network.start": {
            "a": {"g": 0.6, "TF1": -0.2},
            "b": {"k": -0.7},
            "g": {"k": 0.9, "TF0": 1.2},
            "k": {"TF1": -0.5},
        },
        "network.max_depth": 3,
        "mutation.rates": {"scale": 1, "adjust": 1, "add": 3, "split": 1, "delete": 1, "nudge": 1, "multiply": 1},
        "mutation.step": 0.6,
    },
)
OPTIMIZING = {"selection.rule": "optimizing"}
EXACT = {"selection.samples": "exact"}
PURSUIT = {"mutation.kind": "pursuit", "mutation.add_rate": 0.5, "network.max_fan_in": 3}
TABLE = {"environment": {"table": table()}, "target": {"column": "gene"}, "folds": 0}
COSTS = {"selection.edge_cost": 0.04, "selection.depth_cost": 0.07}
# Large enough for the bounds on undrawn columns to bite, and at an optimum, so that only noise is beneficial.
AMPLE = {
    "selection.samples": 400,
    "selection.tolerance": 0.004,
    "network.start": {"TF0": 1.0},
    "target.weights": {"TF0": 1.0, "TF1": -1.0, "TF2": 0.8},
    "environment": {"factors": 12},
    "mutation.offspring": 12,
}

NOISE = {
    "environment": {"factors": 40},
    "network": {"max_weight": 0.1},
    "mutation": {"offspring": 6, "rates": {"add": 1}},
    "selection": {"samples": 400, "tolerance": 0.002},
}
ONE_OFFSPRING = {
    "network.start": {"TF0": 0.01},
    "mutation": {"offspring": 1, "rates": {"adjust": 1}},
    "selection": {"samples": "exact", "tolerance": 0.6},
}

# ruff: noqa: E501
# Each case: its scenario, and a fault that the test must notice.
CASES = {
    "mixed swaps": (FLAT, {}, EXACT),
    "mixed adds": (FLAT, {"network.max_fan_in": 3, **EXACT}, {"environment.smoothness": 0.9}),
    "mixed optimizing": (FLAT, {**OPTIMIZING, "mutation.offspring": 20}, {"selection.rule": "beneficial-neutral"}),
    "mixed optimizing exact": (FLAT, {**OPTIMIZING, **EXACT, "selection.tolerance": 0.2}, {"selection.tolerance": 0.05}),
    "pursuit": (FLAT, PURSUIT, {"mutation.add_rate": 0.3}),
    "pursuit at its fan-in": (FLAT, {**PURSUIT, "network.max_fan_in": 2}, {"network.max_fan_in": 3}),
    "pursuit beneficial-neutral": (FLAT, {**PURSUIT, "selection.rule": "beneficial-neutral"}, {"mutation.offspring": 2}),
    "from nothing": (FLAT, {"network.start": None, "generations": 3, "mutation.offspring": 3}, {"generations": 2}),
    "no free factor": (FLAT, {"environment": {"factors": 2}, "network.start": {"TF0": 0.5, "TF1": 0.1}}, {"environment.factors": 3}),
    "bounded columns": (FLAT, AMPLE, {"selection.samples": 20}),
    "bounded columns optimizing": (FLAT, {**AMPLE, **OPTIMIZING}, {"selection.samples": 20}),
    "only noise is beneficial": (FLAT, NOISE, {"selection.samples": 4000}),
    "one offspring, often beneficial": (FLAT, ONE_OFFSPRING, {"mutation.offspring": 2}),
    "table exact": (FLAT, TABLE | EXACT, {"selection.samples": 6}),
    "smoothed table": (FLAT, {**TABLE, "environment.smoothness": 0.8}, {"environment.smoothness": 0.0}),
    "layered": (LAYERED, {}, {"mutation.rates.split": 2}),
    "layered costs": (LAYERED, COSTS | EXACT, {"selection.depth_cost": 0.0}),
    "layered optimizing": (LAYERED, OPTIMIZING | COSTS, {"selection.edge_cost": 0.2}),
    "normal steps": (LAYERED, {"mutation.rates": {"nudge": 1, "multiply": 1}, **OPTIMIZING, **EXACT}, {"mutation.step": 0.3}),
}  # fmt: skip


def filled(base, changes):
    return transnet.run(overridden(base, {"replicates": 1, **changes})).scenario


@functools.cache
def literal(case, count):
    scenario = filled(*CASES[case][:2])
    return scenario, from_reference(scenario, count)


def assert_agreement(case, count, monkeypatch):
    scenario, expected = literal(case, count)
    for method, effort in METHODS.items():
        monkeypatch.setattr(lineage, "SCAN_EFFORT", effort)
        assert p_value(expected, from_engine(scenario, 2 * count)) > SIGNIFICANCE, method
    base, changes, fault = CASES[case]
    assert p_value(expected, from_engine(filled(base, changes | fault), 2 * count)) < SIGNIFICANCE


@pytest.mark.parametrize("case", CASES)
def test_engine_follows_the_reference_and_a_wrong_engine_does_not(case, monkeypatch):
    assert_agreement(case, 1200, monkeypatch)


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
def test_engine_follows_the_reference_closely(case, monkeypatch):
    assert_agreement(case, 15_000, monkeypatch)


TWO_GENES = {
    **EXACT,
    "network.max_depth": 1,
    "network.start": {"a": {"TF0": 0.7, "TF2": 0.2}, "b": {"TF1": -0.3}},
    "mutation.offspring": 3,
}


@pytest.mark.parametrize(
    "changes",
    [{}, {**OPTIMIZING, **COSTS}, {"environment": {"table": table().rename(columns={"gene": "TF5"})}}],
    ids=["modules", "costs", "table"],
)
def test_genes_taken_one_at_a_time_follow_the_reference(changes, monkeypatch):
    scenario = filled(LAYERED, TWO_GENES | changes | {"generations": 2})
    expected = from_reference(scenario, 800)
    monkeypatch.setattr(linear, "LEAST_OUTPUTS", 2)
    for method in ("scan", "solve"):
        monkeypatch.setattr(lineage, "SCAN_EFFORT", METHODS[method])
        assert p_value(expected, from_engine(scenario, 2000)) > SIGNIFICANCE, method
    assert p_value(expected, from_engine(overridden(scenario, {"mutation.offspring": 1}), 2000)) < SIGNIFICANCE


def test_the_cases_reach_every_kind_of_event():
    seen = pd.concat([literal(case, 1200)[1] for case in ("mixed swaps", "pursuit", "layered")]).mutation.value_counts()
    kinds = ["scale", "adjust", "add", "swap", "split", "delete", "nudge", "multiply", "identical", "extinct"]
    assert (seen[kinds] >= 20).all()


BROODS = [
    (1, 600),
    (3, 600),
    pytest.param(100, 500, marks=pytest.mark.slow),
    pytest.param(10_000, 100, marks=pytest.mark.slow),
]


@pytest.mark.parametrize(("offspring", "count"), BROODS)
@pytest.mark.parametrize("rule", ["beneficial-neutral", "optimizing"])
def test_both_methods_follow_the_reference_at_any_brood_size(rule, offspring, count, monkeypatch):
    scenario = filled(FLAT, {"mutation.offspring": offspring, "selection.rule": rule, "selection.tolerance": 0.01})
    expected = from_reference(scenario, count)
    for method in ("scan", "solve"):
        monkeypatch.setattr(lineage, "SCAN_EFFORT", METHODS[method])
        assert p_value(expected, from_engine(scenario, 1500)) > SIGNIFICANCE, method
    wrong = overridden(scenario, {"mutation.offspring": 2 if offspring > 3 else 2 * offspring})
    assert p_value(expected, from_engine(wrong, 1500)) < SIGNIFICANCE


# Near the optimum with a noisy sample: rare beneficial mutants, so that pools are thinned and then opened.
RARE = {**AMPLE, "network.max_fan_in": 4, "target.weights": {"TF0": 1.0, "TF1": -0.02}, "selection.tolerance": 4e-6}
RARE |= {"network.start": {"TF0": 0.99, "TF1": -0.02}, "environment": FLAT["environment"], "network.max_weight": 1.2}


@pytest.mark.parametrize("offspring", [1, 3, 100, 10_000])
@pytest.mark.parametrize("rule", ["beneficial-neutral", "optimizing"])
@pytest.mark.parametrize("base", [overridden(FLAT, RARE), overridden(LAYERED, COSTS)], ids=["flat", "layered"])
def test_scanning_and_solving_agree(base, rule, offspring, monkeypatch):
    scenario = filled(base, {"mutation.offspring": offspring, "selection.rule": rule})
    samples = []
    for seed, method in enumerate(("scan", "solve")):
        monkeypatch.setattr(lineage, "SCAN_EFFORT", METHODS[method])
        samples.append(from_engine(scenario, 1000, seed))
    assert p_value(*samples) > SIGNIFICANCE
    wrong = overridden(scenario, {"mutation.offspring": 2 if offspring > 3 else 300})
    assert p_value(samples[0], from_engine(wrong, 1000)) < SIGNIFICANCE


def test_the_best_of_a_huge_brood_is_as_close_as_order_statistics_say():
    # With m weights uniform on [-B, B], the nearest to the ideal one misses it by an exponential of mean B / m.
    scenario = {
        "seed": 1,
        "replicates": 2000,
        "generations": 1,
        "environment": {"factors": 1},
        "target": {"weights": {"TF0": 1.0}},
        "network": {"max_weight": 2.0, "start": {"TF0": 0.25}},
        "mutation": {"offspring": 1e12, "rates": {"adjust": 1}},
        "selection": {"rule": "optimizing", "tolerance": 1e-35, "samples": "exact"},
    }
    misses = np.sqrt(transnet.run(scenario).replicates.loss) / 2e-12
    assert stats.kstest(misses, "expon").pvalue > SIGNIFICANCE
    blurred = np.sqrt(transnet.run(overridden(scenario, {"selection.tolerance": 1e-23})).replicates.loss) / 2e-12
    assert stats.kstest(blurred, "expon").pvalue < SIGNIFICANCE
