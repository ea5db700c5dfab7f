"""The forward pass against the literal reference, the parabolas, mathematics and an independent NumPy program."""

import math

import numpy as np
import pandas as pd
import pytest
import reference
import reference_population
from agreement import SIGNIFICANCE, categories_p, from_engine, from_reference, p_value
from scipy import stats

import transnet
from benchmarks.baselines import numpy_circuits
from transnet.scenario.source import overridden

EVERY_OPERATOR = dict.fromkeys(["scale", "adjust", "split", "delete", "nudge", "multiply", "duplicate"], 1)
LAYERS = {
    "generations": 1,
    "epsilon": "none",
    "environment": {"kind": "binary", "factors": 4, "chance_on": 0.6},
    "target": [{"gene": "a", "formula": "TF0 and not TF1"}, {"gene": "b", "formula": "TF0 + TF1 + TF2 > 0"}],
    "network": {
        "gate": "sigmoid",
        "max_fan_in": 3,
        "max_depth": 3,
        "max_weight": 2.0,
        "start": {
            "a": {"g": 0.6, "TF1": -0.2, "TF3": 0.13, "basal": -0.3},
            "b": {"k": -0.7},
            "g": {"k": 0.9, "TF0": 1.2, "basal": 0.25},
            "k": {"TF1": -0.5, "basal": 0.1},
        },
    },
    "mutation": {"offspring": 4, "rates": {**EVERY_OPERATOR, "add": 2, "recruit": 2}, "step": 0.6},
    "selection": {"tolerance": 0.04, "samples": "exact"},
}
NO_BASAL = {f"network.start.{gene}.basal": None for gene in "gk"}
TIMED = {
    "time": {"steps": 8, "settle": 2, "persistence": 3, "response": 1.5},
    "target": [{"gene": "a", "formula": "TF0[-1] and not TF0[-3]"}, {"gene": "b", "weights": {"TF1": 0.5}}],
    "selection.samples": 2,
}
FEEDBACK = {
    **TIMED,
    "target.0.formula": "TF0[-1] or ideal[-1] and not TF1[-1]",
    "network.feedback": True,
    "network.max_depth": 2,
    "network.max_genes": 3,
    "network.start.k.k": 0.8,
    "network.start.g.a": -0.4,
}
PLAIN = {
    "environment": {"factors": 4, "modules": 2},
    "target": [{"gene": "a", "weights": {"TF0": 1.0, "TF1": -0.6}}, {"gene": "b", "weights": {"TF1": 0.8}}],
    "network.gate": "linear",
    "network.start.a.basal": None,
    **NO_BASAL,
    "selection.samples": 5,
}

# ruff: noqa: E501
# Each case: its changes, and a fault that the test must notice.
CASES = {
    "sigmoid": ({}, {"network.gate": "threshold"}),
    "threshold on a sample": ({"network.gate": "threshold", "selection.samples": 5}, {"selection.samples": "exact"}),
    "a tallied sample": ({"environment.chance_on": 0.5, "selection.samples": 16, "selection.rule": "optimizing", "mutation.offspring": 12}, {"selection.samples": "exact"}),
    "costs, optimizing": ({"selection.rule": "optimizing", "selection.edge_cost": 0.05, "selection.depth_cost": 0.1}, {"selection.edge_cost": 0.0}),
    "product": ({"network.gate": "product", **NO_BASAL, "target.0.formula": "TF0*TF1 + 0.7*TF2", "environment": {"factors": 4, "modules": 2}, "selection.samples": 6}, {"network.gate": "sigmoid"}),
    "linear with basal levels": ({"network.gate": "linear", "network.max_genes": 2}, {"network.max_genes": 3}),
    "linear recruits and duplicates": (PLAIN, {"mutation.rates.recruit": 0.7}),
    "time": (TIMED, {"time.response": 30.0}),
    "feedback": (FEEDBACK, {"network.max_depth": 3, "network.max_genes": 2}),
}  # fmt: skip


def filled(changes, **plugins):
    return transnet.run(overridden(LAYERS, {"replicates": 1, **changes}), **plugins).scenario


@pytest.mark.parametrize("count", [800, pytest.param(10_000, marks=pytest.mark.slow)])
@pytest.mark.parametrize("case", CASES)
def test_lineages_follow_the_reference_and_a_wrong_engine_does_not(case, count):
    changes, fault = CASES[case]
    scenario = filled(changes)
    is_exact = scenario["environment"]["kind"] == "binary" and "time" not in scenario
    columns = ("mutation", "wiring", "edges", "sum", *["loss"] * is_exact)
    expected = from_reference(scenario, count, digits=3)
    assert expected.mutation.nunique() >= 9
    assert p_value(expected, from_engine(scenario, 2 * count, digits=3), columns) > SIGNIFICANCE
    assert p_value(expected, from_engine(filled(changes | fault), 2 * count, digits=3), columns) < SIGNIFICANCE


@pytest.mark.slow
def test_the_forward_pass_agrees_with_the_parabolas():
    # A loss plug-in, even the squared one, takes a linear scenario through the forward pass.
    scenario, columns = filled(PLAIN | {"generations": 2}), ("mutation", "wiring", "edges", "sum")
    expected = from_engine(scenario, 3000, seed=2)
    assert p_value(expected, from_engine(scenario, 1000, loss=lambda p, i: (p - i) ** 2), columns) > SIGNIFICANCE
    assert p_value(expected, from_engine(scenario, 1000, loss=lambda p, i: 9 * (p - i) ** 2), columns) < SIGNIFICANCE


@pytest.mark.parametrize("regulators", [0, 5])
def test_a_tallied_sample_agrees_with_a_listed_one(regulators):
    # Only even chances are tallied. Which factor is gained, and so the loss, is left to the sample's noise.
    start = {f"TF{10 + i}": 0.1 * (-1) ** i for i in range(regulators)} | {"basal": 0.2}
    scenario = {"generations": 1, "epsilon": "none", "environment": {"kind": "binary", "factors": 40}}
    scenario |= {"target": {"formula": "TF0 xor TF1"}, "mutation": {"offspring": 150, "rates": {"add": 1}}}
    scenario["network"] = {
        "gate": "sigmoid",
        "max_fan_in": 6,
        "max_depth": 1,
        "max_weight": 0.4,
        "start": {"output": start},
    }
    scenario["selection"] = {"rule": "optimizing", "tolerance": 1e-4, "samples": 300}
    listed = from_engine(overridden(scenario, {"environment.chance_on": 0.500001}), 3000, seed=2)
    columns = "loss", "sum"
    assert p_value(listed, from_engine(scenario, 3000), columns) > SIGNIFICANCE
    assert p_value(listed, from_engine(overridden(scenario, {"selection.samples": 500}), 3000), columns) < SIGNIFICANCE


POPULATIONS = {
    "sigmoid": ({}, "wright-fisher"),
    "threshold": ({"network.gate": "threshold", "selection.samples": 5}, "tournament"),
    "product": ({"network.gate": "product", **NO_BASAL, "selection.edge_cost": 0.1}, "moran"),
    "feedback": (FEEDBACK, "wright-fisher"),
}


@pytest.mark.parametrize("count", [150, pytest.param(3000, marks=pytest.mark.slow)])
@pytest.mark.parametrize("case", POPULATIONS)
def test_populations_follow_the_reference_and_a_wrong_engine_does_not(case, count):
    changes, model = POPULATIONS[case]
    population = {"size": 6, "mutation_rate": 0.5, "model": model} | (
        {} if model == "tournament" else {"strength": 3.0}
    )
    lineage_keys = dict.fromkeys(("mutation.offspring", "selection.tolerance"))
    scenario = filled({**changes, **lineage_keys, "population": population, "generations": 3})
    world, rng = reference.world_of(scenario), np.random.default_rng(0)
    expected = pd.DataFrame([reference_population.evolve(scenario, world, rng) for _ in range(count)])

    def agreement(changes):
        history = transnet.run(overridden(scenario, {"replicates": 3000, "seed": 1, **changes})).history
        last = history.groupby("replicate").last()
        values = [categories_p(expected[name], last[name]) for name in ("clones", "fixations")]
        for name in ("loss", "best_loss") if "time" not in scenario else ():
            values.append(stats.ks_2samp(expected[name].round(3), last[name].round(3), method="asymp").pvalue)
        return min(values) * len(values)

    assert agreement({}) > SIGNIFICANCE > agreement({"population.mutation_rate": 0.25})


def least_loss(formula, **network):
    scenario = {"seed": 1, "generations": 300, "epsilon": "none", "selection": {"tolerance": 1e-5}}
    scenario |= {"environment": {"kind": "binary", "factors": ["a", "b", "c"]}, "target": {"formula": formula}}
    return transnet.run({**scenario, "replicates": 4, "network": network}).history.loss.min()


def test_single_genes_reach_their_known_limits():
    assert least_loss("a and b") == pytest.approx(1 / 4, abs=1e-4)
    assert least_loss("a xor b") == pytest.approx(1, abs=1e-4)
    assert least_loss("a xor b", gate="threshold") == pytest.approx(1, abs=1e-6)


def test_a_network_that_misses_one_of_a_paritys_factors_has_a_loss_of_at_least_one():
    assert least_loss("a xor b xor c", gate="sigmoid", max_fan_in=2) >= 1 - 1e-6


def loss_of_chain(depth, persistence, response, weight, seed=1, **changes):
    genes = ["TF0", *(f"g{i}" for i in range(1, depth)), "output"]
    start = {gene: {regulator: 1.0} for regulator, gene in zip(genes, genes[1:], strict=False)}
    start["output"][genes[-2]] = weight
    time = {"steps": 200, "settle": 60, "persistence": persistence, "response": response}
    scenario = {"seed": seed, "replicates": 1, "generations": 0, "environment": {"factors": 1}, "time": time}
    scenario |= {"target": {"weights": {"TF0": 1.0}}, "network": {"start": start}}
    return transnet.run(overridden(scenario, changes)).replicates.loss[0]


def z_score(values, expected):
    return abs(np.mean(values) - expected) / stats.sem(values)


@pytest.mark.parametrize(
    "environment", [{"factors": 1}, {"factors": 1, "kind": "binary"}, {"factors": 1, "modules": 1}]
)
@pytest.mark.parametrize(("depth", "persistence", "response"), [(1, 5, 1), (3, 12, 2.5)])
def test_a_chain_lags_behind_its_factor_as_the_closed_form_says(environment, depth, persistence, response):
    def covariance(seed):  # the losses with weights of 1 and -1 differ by 4 E[output x factor]
        up, down = (loss_of_chain(depth, persistence, response, w, seed, environment=environment) for w in (1, -1))
        return (down - up) / 4

    def closed_form(depth):
        rho, a = 1 - 1 / persistence, 1 / response
        return (a * rho / (1 - (1 - a) * rho)) ** depth

    values = [covariance(seed) for seed in range(12)]
    assert z_score(values, closed_form(depth)) < 4 < z_score(values, closed_form(depth + 1))


def test_the_least_loss_of_tracking_through_two_layers():
    rho = 1 - 1 / 6
    values = [loss_of_chain(2, 6, 1, rho**2, seed) for seed in range(12)]
    assert z_score(values, 1 - rho**4) < 4 < z_score(values, 1 - rho**2)


@pytest.mark.parametrize("own_weight", [0.0, -2.0])
def test_a_gene_that_represses_itself_closes_its_gap_sooner(own_weight):
    # The factor never changes, and the gene settles at its level: the error at step t is (1 - (1 - s) / tau)^t.
    changes = {
        "environment.kind": "binary",
        "time": {"steps": 10, "settle": 0, "persistence": 1e6, "response": 8},
        "network": {"feedback": True, "start": {"output": {"TF0": 1 - own_weight, "output": own_weight}}},
    }
    expected = np.mean((1 - (1 - own_weight) / 8) ** (2 * np.arange(10)))
    assert loss_of_chain(1, 1, 1, 1, **changes) == pytest.approx(expected, abs=1e-3)


def test_a_loop_that_diverges_has_a_huge_loss_and_not_nan():
    network = {"feedback": True, "start": {"output": {"TF0": 1e30, "output": -1e30}}}
    assert 1e20 < loss_of_chain(1, 5, 1, 1, network=network) < math.inf


@pytest.mark.parametrize(
    ("name", "count", "changes", "fault"),
    [
        ("logic", 40, {"environment.factors": 20, "mutation.offspring": 300}, {"mutation.offspring": 30}),
        ("retina", 30, {"population.size": 60, "generations": 40}, {"mutation.step": 0.2}),
        ("pulse", 25, {"population.size": 20, "generations": 30, "mutation.step": 1.0}, {"mutation.step": 0.2}),
        pytest.param("logic", 100, {}, {"mutation.offspring": 100}, marks=pytest.mark.slow),
        pytest.param("switch", 40, {"environment.factors": 30}, {"generations": 10}, marks=pytest.mark.slow),
        pytest.param("retina", 60, {}, {"mutation.step": 0.3}, marks=pytest.mark.slow),
        pytest.param("pulse", 30, {}, {"time.response": 3.0}, marks=pytest.mark.slow),
    ],
)
def test_whole_runs_agree_with_the_numpy_baseline(name, count, changes, fault):
    workload = overridden(numpy_circuits.WORKLOADS[name], changes)
    _, generations, losses, _ = zip(*(numpy_circuits.evolve(workload, seed) for seed in range(count)), strict=True)

    def agreement(scenario):
        ours = transnet.run({**scenario, "replicates": 4 * count}).replicates
        pairs = ((generations, ours.generations), (np.round(losses, 4), ours.loss.round(4)))
        return min(stats.ks_2samp(*pair, method="asymp").pvalue for pair in pairs)

    assert agreement(workload) > SIGNIFICANCE > agreement(overridden(workload, fault))
