"""Each constraint, and fixed genes, against the literal reference: in lineages, in solved broods and in populations."""

import numpy as np
import pandas as pd
import pytest
import reference
import reference_population
from agreement import SIGNIFICANCE, categories_p, describe, from_engine, from_reference, p_value
from scipy import stats

import transnet
from transnet.compiled.calls import link
from transnet.compiled.random import new_stream
from transnet.evolve import lineage
from transnet.model.genotype import pack, unpack
from transnet.model.mutants import LETHAL, mutate_in_place, new_mutator
from transnet.model.mutation import MUTATIONS
from transnet.model.network import to_graph
from transnet.runs.prepare import prepare
from transnet.scenario.features import Features
from transnet.scenario.schedule import World
from transnet.scenario.source import overridden
from transnet.scenario.validate import validate

BASE = {
    "generations": 1,
    "epsilon": "none",
    "environment": {"factors": 4, "modules": 2},
    "target": [{"gene": "a", "weights": {"TF0": 1.0, "TF1": -0.6}}, {"gene": "b", "weights": {"TF2": 0.8}}],
    "network": {
        "max_fan_in": 2,
        "max_depth": 3,
        "max_weight": 2.0,
        "start": {"a": {"g": 0.5, "TF1": 1.0}, "b": {"TF1": 0.5}, "g": {"TF0": 1.0}},
    },
    "mutation": {"offspring": 3, "step": 0.8},
    "selection": {"tolerance": 0.5, "samples": "exact"},
}
BASE["mutation"]["rates"] = dict.fromkeys(["scale", "adjust", "split", "delete", "nudge", "multiply", "duplicate"], 1)
BASE["mutation"]["rates"]["add"] = 3
CIRCUIT = {
    "environment": {"kind": "binary", "factors": 3},
    "target": [{"gene": "a", "formula": "TF0 and not TF1"}, {"gene": "b", "formula": "TF0 xor TF1"}],
    "network.gate": "sigmoid",
    "mutation.rates.recruit": 2,
}
IN_TIME = {"time": {"steps": 6, "settle": 2, "persistence": 3}, "selection.samples": 2}
VALUES = {"network.weight_values": [-1, 0.5, 1, 2], "mutation.rates": {"adjust": 1, "nudge": 3, "add": 2, "split": 1}}
BASAL_VALUES = CIRCUIT | VALUES | {"network.gate": "threshold", "network.basal_values": [-2, 0.25, 1]}
REPRESSING = {"network.start": {"a": {"g": -0.5, "TF1": -1.0}, "g": {"TF0": -1.0}}, "mutation.rates.split": 0}
ALLOWED = {"network.allowed": {"a": ["g", "TF1", "TF2"], "b": ["TF0", "TF1", "g"]}}
FROZEN = {"network.frozen": [["TF1", "a"], ["TF0", "g"]]}
# h3 is silent and reads h2, which is live and has no regulator.
FIXED = {
    "network.genes": 4,
    "network.max_genes": 2,
    "network.max_depth": 2,
    "network.start": {"a": {"h1": 0.5, "TF1": 1.0}, "b": {"h2": 0.5}, "h1": {"TF0": 1.0}, "h3": {"h2": 1.0, "h1": 2.0}},
    "mutation.rates": {"adjust": 1, "scale": 1, "add": 4, "delete": 1},
}
LOGIC = CIRCUIT | FIXED | {"network.gate": "nand", "network.max_depth": 3, "network.max_genes": 3, "generations": 2}
LOGIC["network.start"] = {gene: dict.fromkeys(regulators, -1) for gene, regulators in FIXED["network.start"].items()}
LOGIC["mutation.rates"] = {"add": 4, "delete": 1}
RANDOM = {"network.layers": [2, 1], "network.start": "random", "network.max_edges": 5, "generations": 0}
RANDOM |= {"network.start_density": 0.7, "mutation.rates": {"add": 2, "delete": 1, "adjust": 1}}
LAYERS = RANDOM | {"network.start": {"a": {"h3": 1.0}, "h3": {"h1": 1.0}}, "generations": 2}

# Each case: its changes, and a fault that the test must notice.
LINEAR_CASES = {
    "activating": ({"network.signs": "activating"}, {"network.signs": "any"}),
    "repressing": (REPRESSING | {"network.signs": "repressing"}, {"network.signs": "any"}),
    "by-regulator": ({"network.signs": "by-regulator"}, {"network.signs": "any"}),
    "max_edges": ({"network.max_edges": 4}, {"network.max_edges": 5}),
    "max_fan_out": (
        {"network.max_fan_out": 2, "network.start.b": {"TF1": 0.5, "TF0": 0.2}},
        {"network.max_fan_out": 3},
    ),
    "allowed": (ALLOWED, {"network.allowed.a": ["g", "TF1", "TF3"]}),
    "allowed, on a sample": (ALLOWED | {"selection.samples": 5}, {"network.allowed.a": ["g", "TF1", "TF3"]}),
    "frozen": (FROZEN, {"network.frozen": [["TF1", "a"]]}),
    "frozen, at a full gene": (
        {"network.frozen": [["TF0", "b"]], "network.start.b": {"TF0": 0.2, "TF1": 0.5}, "mutation.rates": {"add": 1}},
        {"network.frozen": None},
    ),
    "scale skips frozen edges": (FROZEN | {"mutation.rates": {"scale": 1}}, {"network.frozen": [["TF0", "g"]]}),
    "fixed genes": (FIXED, {"network.max_genes": 3, "network.max_depth": 3}),
    "layers": (LAYERS, {"network.layers": None, "network.genes": 3}),
}
LINEAR_CASES["layers"][0]["network.start_density"] = None
CASES = LINEAR_CASES | {
    "values": (VALUES, {"network.weight_values": [-1, 0.5, 1, 1.5, 2]}),
    "values with a sign": (VALUES | {"network.signs": "activating"}, {"network.signs": None}),
    "basal values": (BASAL_VALUES | {"mutation.rates.recruit": 1}, {"network.basal_values": None}),
    "sigmoid, activating": (CIRCUIT | {"network.signs": "activating"}, {"network.signs": None}),
    "sigmoid, counted": (
        CIRCUIT | {"network.signs": "by-regulator", "network.max_fan_out": 2, "network.max_edges": 5},
        {"network.max_edges": None},
    ),
    "sigmoid, allowed and frozen": (CIRCUIT | ALLOWED | FROZEN, {"network.frozen": None}),
    "product, allowed": (CIRCUIT | ALLOWED | {"network.gate": "product"}, {"network.allowed": None}),
    "fixed genes with costs": (CIRCUIT | FIXED | {"selection.edge_cost": 0.5}, {"selection.edge_cost": 0.0}),
    "nand": (LOGIC, {"network.gate": "nor"}),
    "nor in time": (LOGIC | IN_TIME | {"network.gate": "nor"}, {"network.max_edges": 6}),
    "fixed genes with feedback": (CIRCUIT | FIXED | IN_TIME | {"network.feedback": True}, {"network.feedback": False}),
    "random founders": (RANDOM, {"network.start_density": 0.5}),
    "random founders with values": (BASAL_VALUES | RANDOM | {"generations": 1}, {"network.max_edges": 6}),
}


def filled(changes):
    return transnet.run(overridden(BASE, {"replicates": 1, "seed": 1, **changes})).scenario


def columns_of(scenario):
    return ("mutation", "wiring", "edges", "sum", *["loss"] * ("time" not in scenario))


@pytest.mark.parametrize("count", [600, pytest.param(6000, marks=pytest.mark.slow)])
@pytest.mark.parametrize("case", CASES)
def test_lineages_follow_the_reference_and_a_wrong_engine_does_not(case, count, monkeypatch):
    changes, fault = CASES[case]
    scenario = filled(changes)
    expected, columns = from_reference(scenario, count, digits=3), columns_of(scenario)
    assert p_value(expected, from_engine(scenario, 2 * count, digits=3), columns) > SIGNIFICANCE
    assert p_value(expected, from_engine(filled(changes | fault), 2 * count, digits=3), columns) < SIGNIFICANCE
    if case in LINEAR_CASES:
        assert Features.of(validate(scenario)).can_be_solved
        monkeypatch.setattr(lineage, "SCAN_EFFORT", 0.0)
        assert p_value(expected, from_engine(scenario, 2 * count, digits=3), columns) > SIGNIFICANCE


LEVELS = pd.DataFrame(np.random.default_rng(5).normal(size=(30, 4)), columns=[f"TF{i}" for i in range(4)])
SOLVED = {name: changes for name, (changes, _) in LINEAR_CASES.items()}
SOLVED["allowed, on a table"] = ALLOWED | {"environment": {"table": LEVELS, "genes_in": "columns"}}
SOLVED["gene by gene"] = {
    "target": [{"gene": f"y{i}", "weights": {f"TF{i % 4}": 1.0}} for i in range(12)],
    "network": {"start": {"y0": {"TF1": 1.5, "TF2": 1.0}}, "frozen": [["TF2", "y0"]], "max_fan_out": 1},
    "network.allowed": {"y3": ["TF0", "TF2"], "y4": ["TF0"]},
    "mutation.rates": {"add": 3, "scale": 3},
}


@pytest.mark.parametrize("case", SOLVED)
def test_a_solved_brood_has_the_best_offspring_that_a_scanned_one_has(case, monkeypatch):
    best = {"selection.rule": "optimizing", "selection.tolerance": 0.01, "mutation.offspring": 30}
    scenario, ends = filled(SOLVED[case] | best), []
    for seed, effort in enumerate((0.0, np.inf)):
        monkeypatch.setattr(lineage, "SCAN_EFFORT", effort)
        ends.append(from_engine(scenario, 1000, seed, digits=6))
    assert p_value(*ends) > SIGNIFICANCE


SEX = {"population.recombination": 0.8, "population.size": 8}
ONLY_NUDGES = {"mutation.rates": {"nudge": 1}, "network.weight_values": [0.5, 1], "network.start.a.g": 1.0}
POPULATIONS = {
    "values recreate genotypes": (ONLY_NUDGES, {"network.weight_values": None, "mutation.step": 0.01}),
    "basal values": (BASAL_VALUES | {"population.model": "moran"}, {"population.mutation_rate": 0.3}),
    "nand": (LOGIC | {"population.model": "tournament", "population.strength": None}, {"network.gate": "nor"}),
    "fixed genes with sex": (FIXED | SEX, {"population.recombination": 0.0, "population.mutation_rate": 0.3}),
    "counted, with sex": (
        SEX | {"network.max_edges": 4, "network.signs": "by-regulator"},
        {"network.max_edges": 9, "network.signs": None},
    ),
    "allowed and frozen": (CIRCUIT | ALLOWED | FROZEN, {"network.allowed": None, "network.frozen": None}),
}


@pytest.mark.parametrize("count", [250, pytest.param(3000, marks=pytest.mark.slow)])
@pytest.mark.parametrize("case", POPULATIONS)
def test_populations_follow_the_reference_in_their_clones_too(case, count):
    changes, fault = POPULATIONS[case]
    population = {"population": {"size": 6, "mutation_rate": 0.6, "strength": 1.0}}
    changes = population | changes | dict.fromkeys(("mutation.offspring", "selection.tolerance")) | {"generations": 3}
    scenario = filled(changes)
    world, rng = reference.world_of(scenario), np.random.default_rng(0)
    expected = pd.DataFrame([reference_population.evolve(scenario, world, rng) for _ in range(count)])

    def agreement(scenario):
        last = transnet.run({**scenario, "seed": 1, "replicates": 4 * count}).history.groupby("replicate").last()
        names = ("loss", "best_loss", "diversity")
        values = [stats.ks_2samp(expected[name].round(4), last[name].round(4)).pvalue for name in names]
        return 4 * min(*values, categories_p(expected.clones, last.clones))

    assert agreement(scenario) > SIGNIFICANCE
    assert agreement(filled(changes | fault)) < SIGNIFICANCE


IN_PLACE = {
    "values in layers": BASAL_VALUES | LAYERS | {"mutation.rates": {"add": 2, "delete": 1, "nudge": 2, "adjust": 1}},
    "nand": LOGIC,
    "counted": FIXED | {"network.signs": "by-regulator", "network.max_fan_out": 2, "network.max_edges": 6},
    "drawn": FIXED | {"network.signs": "activating", "network.frozen": [["TF1", "a"], ["h2", "b"]]},
    "feedback": CIRCUIT | FIXED | IN_TIME | {"network.feedback": True},
}
IN_PLACE["drawn"] |= {"network.allowed": {"a": ["h1", "h3", "TF1"]}, "mutation.rates.nudge": 1}


@pytest.mark.parametrize("case", IN_PLACE)
def test_fixed_genes_mutate_in_place_as_the_reference_does(case):
    scenario, rng = filled(IN_PLACE[case]), np.random.default_rng(0)
    world = reference.world_of(scenario)
    parent = reference.founder(scenario, world)

    def table(mutants):
        return pd.DataFrame([describe(kind if graph else "lethal", graph or parent, 0, 0) for kind, graph in mutants])

    def in_place(scenario):
        experiment = prepare(scenario)
        mutator = new_mutator(experiment.task(World(), [0]), 32, 8)
        link(mutator, mutate_in_place)
        stream, organisms = new_stream(1), pack([experiment.founder.edges] * 3000, 32)
        for row in range(3000):
            kind = mutate_in_place(mutator, stream, organisms, row)
            yield MUTATIONS[kind], None if kind == LETHAL else to_graph(*unpack(organisms, [row]), experiment.names)

    expected, columns = (
        table(reference.brood(parent, rng, scenario, world.factors, 1500)),
        ("mutation", "wiring", "sum"),
    )
    assert p_value(expected, table(in_place(scenario)), columns) > SIGNIFICANCE
    assert (
        p_value(expected, table(in_place(overridden(scenario, {"mutation.rates.delete": 2}))), columns) < SIGNIFICANCE
    )
