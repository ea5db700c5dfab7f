"""Properties of every organism of random histories with gates, time and feedback."""

import os
import subprocess
import sys

import networkx as nx
import numpy as np
import pytest
import reference
from hypothesis import given, settings
from hypothesis import strategies as st
from reference_circuits import FORMULAS

import transnet
from transnet.scenario.source import overridden

OPERATORS = ["scale", "adjust", "add", "split", "delete", "nudge", "multiply", "recruit", "duplicate"]
GATES = ["linear", "sigmoid", "threshold", "product"]


@st.composite
def scenarios(draw, is_timed):
    formulas = st.sampled_from([text for text in FORMULAS if is_timed or "[" not in text])
    rates = draw(st.dictionaries(st.sampled_from(OPERATORS), st.sampled_from([0.2, 1.0, 3.0])))
    scenario = {
        "seed": draw(st.integers(0, 2**63 - 1)),
        "replicates": 1,
        "generations": 40,
        "epsilon": "none",
        "environment": {
            "kind": "binary",
            "factors": draw(st.integers(3, 8)),
            "chance_on": draw(st.sampled_from([0.5, 0.2])),
        },
        "target": [{"formula": draw(formulas)} for _ in range(draw(st.integers(1, 2)))],
        "network": {
            "gate": draw(st.sampled_from(GATES)),
            "output_gate": draw(st.sampled_from(GATES)),
            "max_fan_in": draw(st.integers(1, 4)),
            "max_depth": draw(st.integers(1, 4)),
            "max_weight": draw(st.sampled_from([0.8, 2.0])),
            "max_genes": draw(st.sampled_from([0, 3, 12])),
        },
        "mutation": {"rates": {"add": 1.0, "recruit": 1.0} | rates, "step": 0.5},
        "selection": {
            "samples": draw(st.sampled_from([3, 40] if is_timed else ["exact", 3, 70])),
            "edge_cost": draw(st.sampled_from([0.0, 0.01])),
        },
    }
    if is_timed:
        scenario["time"] = {"steps": 12, "response": draw(st.sampled_from([1.0, 3.0]))}
        scenario["network"]["feedback"] = draw(st.sampled_from([True, True, False]))
    if draw(st.booleans()):
        scenario["population"] = {
            "size": 8,
            "mutation_rate": 0.6,
            "model": draw(st.sampled_from(["moran", "tournament"])),
        }
    else:
        scenario["mutation"]["offspring"] = 30
        scenario["selection"]["tolerance"] = draw(st.sampled_from([0.01, 1e30]))  # the last makes a random walk
    return scenario


def check_history(scenario):
    result = transnet.run(scenario)
    world, limits, history = reference.world_of(result.scenario), scenario["network"], result.history
    assert np.isfinite(history.loss).all()
    for row, graph in zip(history.itertuples(), result.networks(0, history.generation), strict=True):
        outputs, factors = reference.with_role(graph, "output"), reference.with_role(graph, "factor")
        assert limits.get("feedback") or nx.is_directed_acyclic_graph(graph)
        assert (len(graph.edges), reference.depth(graph, limits)) == (row.edges, row.depth)
        assert row.depth <= limits["max_depth"]
        assert len(graph) - len(outputs) - len(factors) <= limits["max_genes"]
        assert all(abs(weight) <= limits["max_weight"] for *_, weight in graph.edges(data="weight"))
        for node, attributes in graph.nodes(data=True):
            assert graph.in_degree(node) <= (0 if node in factors else limits["max_fan_in"])
            assert ("basal" in attributes) == (attributes.get("gate", "product") != "product")
            assert abs(attributes.get("basal", 0)) <= limits["max_weight"]
            if graph.degree(node) or node not in outputs:
                assert any(nx.has_path(graph, factor, node) for factor in factors)
                assert any(nx.has_path(graph, node, output) for output in outputs)
        if "time" not in scenario:
            loss = getattr(row, "commonest_loss", row.loss)
            assert world.loss(graph) == pytest.approx(loss, rel=1e-5, abs=1e-5)
    assert nx.utils.graphs_equal(graph, result.network())


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(scenarios(is_timed=False))
def test_every_gated_organism_keeps_its_constraints_and_has_the_reported_loss(scenario):
    check_history(scenario)


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(scenarios(is_timed=True))
def test_with_feedback_every_gene_is_on_a_path_and_every_loss_a_number(scenario):
    check_history(scenario)


def test_the_loss_is_exact_for_sixteen_factors_of_a_thousand_and_estimated_beyond():
    def loss(read):
        start = {f"TF{50 * i}": 0.25 for i in range(read)}
        scenario = {"seed": 1, "replicates": 1, "generations": 0, "environment": {"kind": "binary", "factors": 1000}}
        result = transnet.run({**scenario, "target": {"formula": "TF0"}, "network": {"start": start}})
        assert "exact while a network and its target read at most 16" in " ".join(result.notes)
        return result.replicates.loss[0] - (0.75**2 + (read - 1) / 16)

    assert abs(loss(16)) < 1e-5 < abs(loss(17)) < 0.03


def test_a_run_does_not_depend_on_how_many_columns_are_kept_or_on_its_workers(monkeypatch):
    from transnet.evaluators.forward import conditions

    scenario = {"seed": 1, "replicates": 3, "generations": 25, "environment": {"factors": 200, "modules": 5}}
    scenario |= {
        "target": {"sparsity": 2},
        "network": {"gate": "sigmoid", "max_depth": 2},
        "selection": {"samples": 50},
    }
    roomy = transnet.run(scenario).history
    monkeypatch.setattr(conditions, "_FACTOR_LEVELS", 1)
    assert transnet.run(scenario, workers=2).history.equals(roomy)


def test_a_tallied_lineage_does_not_depend_on_the_others_or_on_pauses():
    # Switches' losses are multiples of this tolerance, so that even rounding would show.
    scenario = {"seed": 1, "replicates": 12, "generations": 30, "epsilon": "none", "target": {"formula": "TF0 or TF1"}}
    scenario |= {"environment": {"kind": "binary", "factors": 20}, "selection": {"samples": 100, "tolerance": 0.04}}
    scenario["network"] = {"gate": "threshold", "max_fan_in": 3, "max_depth": 1}
    stepped = transnet.Simulation(scenario, workers=2)
    for generation in range(1, 31):
        stepped.run(until=generation)
    assert stepped.result().history.equals(transnet.run(scenario, workers=1).history)


@pytest.mark.parametrize("time", [None, {"steps": 10}])
def test_remembering_relatives_genes_changes_no_history(time, monkeypatch):
    from transnet.evaluators.forward import conditions

    scenario = {"seed": 1, "replicates": 2, "generations": 30, "epsilon": "none", "time": time}
    scenario |= {"environment": {"kind": "binary", "factors": 6}, "target": {"formula": "TF0 xor TF1"}}
    scenario |= {
        "network": {"gate": "sigmoid", "start_layers": [4, 2]},
        "population": {"size": 99, "mutation_rate": 0.5},
    }
    remembering = transnet.run(scenario).history
    monkeypatch.setattr(conditions, "_GENE_LEVELS", 1)
    assert transnet.run(scenario).history.equals(remembering)


BOUNDS_CHECKED = """
import transnet
from transnet.scenario.source import overridden

rates = dict.fromkeys(["scale", "adjust", "add", "split", "delete", "nudge", "recruit", "duplicate"], 1)
linear = {"seed": 1, "replicates": 2, "generations": 60, "epsilon": "none", "target": [{"sparsity": 3}] * 2}
linear |= {"environment": {"factors": 9, "modules": 2}, "network": {"max_depth": 3}, "selection": {"samples": 70}}
gated = {"environment": {"kind": "binary", "factors": 7}, "network.gate": "sigmoid", "mutation.rates": rates}
timed = {**gated, "time": {"steps": 9}, "network.feedback": True, "target": {"formula": "TF0[-2] or ideal[-1]"}}
walk = {"mutation.offspring": 20, "selection.tolerance": 10.0}
crowd = {"population": {"size": 40, "mutation_rate": 0.5}}
exact, tallied = (gated | walk | {"selection.samples": samples} for samples in ("exact", 128))
for changes in ({}, crowd, exact, tallied, timed | walk, timed | crowd):
    transnet.run(overridden(linear, changes))
"""


@pytest.mark.slow  # it compiles every kernel again
def test_no_kernel_reads_or_writes_out_of_bounds_in_a_short_run():
    environment = {**os.environ, "NUMBA_BOUNDSCHECK": "1"}
    done = subprocess.run([sys.executable, "-c", BOUNDS_CHECKED], env=environment, capture_output=True, text=True)
    assert (done.returncode, done.stderr[-2000:]) == (0, "")  # a kernel reports an error there, and carries on


@pytest.mark.parametrize("gate", ["sigmoid", "threshold", "linear"])
@pytest.mark.parametrize(
    ("environment", "samples"),
    [({"kind": "independent"}, 128), ({"chance_on": 0.35}, 999), ({"chance_on": 0.5}, 999), ({}, "exact")],
    ids=["continuous", "listed", "tallied", "exact"],
)
@pytest.mark.parametrize("tolerance", [0.011, 0.61])
def test_steps_that_are_turned_away_unscored_would_not_have_been_chosen(gate, environment, samples, tolerance):
    """Under a selection plug-in every offspring is scored in full."""
    scenario = {"seed": 3, "replicates": 6, "generations": 12, "epsilon": "none"}
    scenario["environment"] = {"kind": "binary", "factors": 30} | environment
    scenario["target"] = {"formula": "TF0 and (TF1 or not TF2)"}
    scenario["network"] = {"gate": gate, "basal": True, "max_depth": 1, "max_fan_in": 4, "max_weight": 4}
    scenario["mutation"] = {"offspring": 400, "step": 1, "rates": {"scale": 1, "adjust": 2, "nudge": 1, "add": 1}}
    scenario["selection"] = {"rule": "optimizing", "tolerance": tolerance, "samples": samples}

    def near_best(losses, parent_loss, _):
        return None if losses.min() > parent_loss + tolerance else int((losses <= losses.min() + tolerance).argmax())

    quick, full = transnet.run(scenario), transnet.run(scenario, selection=near_best)
    assert list(quick.history.mutation) == list(full.history.mutation)
    for replicate in range(6):
        assert list(quick.network(replicate).edges(data="weight")) == list(full.network(replicate).edges(data="weight"))


@pytest.mark.parametrize(("chance_on", "samples"), [(0.3, "exact"), (0.3, 1000), (0.5, 100)])
def test_rounding_is_never_selected(chance_on, samples):
    """A switch's loss changes by a whole condition or not at all, so all tolerances below that are alike."""
    scenario = {"seed": 1, "replicates": 10, "generations": 15, "epsilon": "none", "target": {"formula": "TF0 xor TF1"}}
    scenario["environment"] = {"kind": "binary", "factors": 6, "chance_on": chance_on}
    scenario |= {"network": {"gate": "threshold", "max_fan_in": 4, "max_depth": 1}, "mutation": {"offspring": 20}}
    coarse, fine = (
        transnet.run(scenario | {"selection": {"samples": samples, "tolerance": tolerance}}).history
        for tolerance in (1e-5, 1e-12)
    )
    assert fine.equals(coarse)


@pytest.mark.parametrize("samples", [None, 4096])
@pytest.mark.parametrize(
    "changes",
    [
        {"network.layers": [4]},
        {"network.layers": [6, 1], "network.start": "random"},
        {"network.genes": 6, "network.max_depth": 2},
        {"network.genes": 6, "network.max_depth": 2, "population.size": 30},
        {"network.max_genes": 3, "development.steps": 20},
        {"target": {"sparsity": 22, "mean_sparsity": 6}, "replicates": 40, "generations": 2},
    ],
    ids=str,
)
def test_there_is_room_for_the_factors_of_silent_genes_and_of_the_largest_target(changes, samples):
    scenario = {"seed": 1, "replicates": 3, "generations": 60, "epsilon": "none", "selection": {"samples": samples}}
    scenario |= {"environment": {"kind": "binary", "factors": 24}, "target": {"formula": "TF0 and not TF1"}}
    result = transnet.run(overridden(scenario | {"network": {"gate": "sigmoid", "max_fan_in": 2}}, changes))
    assert np.isfinite(result.history.loss).all()
    if "population.size" not in changes:
        assert transnet.evaluate(result.network(0), result.scenario) == pytest.approx(
            result.replicates.loss[0], abs=0.02
        )


def test_a_replicate_does_not_depend_on_the_random_targets_of_others():
    scenario = {"seed": 2, "generations": 30, "epsilon": "none", "environment": {"kind": "binary", "factors": 30}}
    scenario |= {"target": {"sparsity": 6, "mean_sparsity": 2}, "network": {"max_fan_in": 4}}
    few, many = (transnet.run(scenario | {"selection": {"samples": 200}, "replicates": count}) for count in (2, 12))
    assert few.replicates.loss.tolist() == many.replicates.loss[:2].tolist()
