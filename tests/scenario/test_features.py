"""Every pair of features runs and keeps its invariants, or is refused by name from the table."""

import copy
import itertools
import re
from pathlib import Path
from typing import get_args

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import transnet
from scripts import write_reference
from transnet.runs.prepare import read, resolve
from transnet.scenario import features
from transnet.scenario.features import REFUSED, WITHOUT_EFFECT, Features
from transnet.scenario.schema import SECTIONS, Operator
from transnet.scenario.source import overridden, read_settings
from transnet.scenario.validate import validate

BASE = {
    "seed": 1,
    "replicates": 1,
    "generations": 3,
    "stop_at_success": False,
    "environment": {"factors": ["a", "b"]},
    "target": {"weights": {"a": 0.5}},
}
LEVELS = pd.DataFrame(np.random.default_rng(0).normal(size=(12, 3)), columns=["a", "b", "y"])
TABLE = {"environment.table": LEVELS, "environment.genes_in": "columns"}
TRUTH = pd.DataFrame({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1], "y": [0, 0, 0, 1]})
COLUMN = {"target": {"column": "y"}}


def unchanged(parent, rng, count):
    return [parent.copy() for _ in range(min(count, 2))]


def the_best(losses, parent_loss, rng):
    return int(np.argmin(losses))


EXAMPLES = {
    "a population": {"population.size": 20, "population.mutation_rate": 0.5},
    "a tournament": {"population.size": 20, "population.model": "tournament"},
    "Pareto selection": {"population.size": 20, "population.model": "pareto", "population.mutations": 2},
    "selection.rule": {"selection.rule": "optimizing"},
    "a number for selection.samples": {"selection.samples": 64},
    'selection.samples = "exact"': {"selection.samples": "exact"},
    'mutation.kind = "pursuit"': {"mutation.kind": "pursuit"},
    "mutation.rates.recruit": {"mutation.rates": {"adjust": 1, "recruit": 1}},
    "intermediate genes": {"network.max_depth": 2},
    "a gate": {"network.gate": "sigmoid"},
    "network.feedback": {"network.feedback": True, "time.steps": 8},
    "network.start": {"network.start": {"b": 0.25}},
    'network.start = "random"': {"network.start": "random"},
    "a NAND or NOR gate": {"network.gate": "nand"},
    "network.signs": {"network.signs": "by-regulator"},
    "network.weight_values": {"network.weight_values": [-1, 0.25, 1]},
    "network.basal_values": {"network.basal_values": [-1, 0, 1]},
    "network.max_edges": {"network.max_edges": 6},
    "network.max_fan_out": {"network.max_fan_out": 2},
    "network.genes": {"network.genes": 2},
    "network.layers": {"network.layers": [2]},
    "network.start_layers": {"network.start_layers": [2]},
    "[time]": {"time.steps": 8},
    "[development]": {"development.steps": 20},
    "network.noise": {"network.noise": 0.1},
    "a sample of binary factors": {"environment.kind": "binary"},
    "target.formula": {"target": {"formula": "a and b"}},
    "target.column": TABLE | COLUMN | {"folds": 0},
    "folds": TABLE | COLUMN | {"folds": 2},
    "a truth table": {"environment.table": TRUTH, "environment.truth_table": True} | COLUMN,
    "a change of target": {"changes": [{"at": 2, "target": {"weights": {"b": 0.5}}}]},
    'constants = "theorem"': {"constants": "theorem"},
    "an assay": {"measures": ["robustness"]},
    "a mutator plug-in": {"plugins.mutator": unchanged},
    "a selection plug-in": {"plugins.selection": the_best},
    "an environment plug-in": {"plugins.environment": lambda rng, size: rng.normal(size=(size, 2))},
    "a target plug-in": {"plugins.target": lambda levels: levels[:, 0]},
    "a loss plug-in": {"plugins.loss": lambda level, ideal: np.abs(level - ideal)},
    "a fitness plug-in": {"plugins.fitness": lambda level, factors: -((level - factors[:, 0]) ** 2)},
    "network.allowed": {"network.allowed": {"output": ["a", "b"]}, "target.gene": "output"},
    "network.frozen": {"network.frozen": [["b", "output"]], "network.start": {"b": 0.25}, "target.gene": "output"},
}


def are_alternatives(first, second):
    """Two values of one key, or two kinds of environment."""
    keys = first | second
    is_contested = any(
        first[key] is not second[key] and str(first[key]) != str(second[key]) for key in first.keys() & second
    )
    return is_contested or {"environment.kind", "environment.table"} <= keys.keys()


PAIRS = [pair for pair in itertools.combinations(EXAMPLES, 2) if not are_alternatives(*map(EXAMPLES.get, pair))]
# These features go together, but the edges of their examples do not. test_constraints.py has some that do.
WIRED = {"network.start", "network.start_layers", "network.allowed", "network.frozen"}
PAIRS = [pair for pair in PAIRS if not ({*pair} & WIRED and {*pair} & {"network.layers", "a NAND or NOR gate"})]
PAIRS.remove(("network.start_layers", "network.allowed"))


def is_from_the_table(line):
    subject, _, rest = line.partition(" does not go with ")
    return any(
        subject.lower() == feature.lower() and rest.startswith(others) and rest.endswith(reason)
        for feature, others, reason in REFUSED
    )


@pytest.mark.parametrize("pair", PAIRS, ids=" with ".join)
def test_a_pair_runs_or_is_refused_by_name(pair, tmp_path, monkeypatch):
    monkeypatch.setattr("transnet.view.report.run.publish_run", lambda *_, **__: None)  # figures take most of the time
    keys = EXAMPLES[pair[0]] | EXAMPLES[pair[1]]
    if "population.size" not in keys:
        keys["mutation.offspring"] = 20
    try:
        result = transnet.run(overridden(BASE, keys), out=tmp_path / "out")
    except transnet.TransnetError as error:
        assert all(map(is_from_the_table, str(error).splitlines())), error
        return
    limits = result.scenario["network"]
    for generation in range(int(result.history.generation.max()) + 1):
        network = result.network(0, generation)
        assert max(count for _, count in network.in_degree) <= limits["max_fan_in"]
        assert all(abs(weight) <= limits["max_weight"] for *_, weight in network.edges(data="weight"))
        assert limits.get("feedback") or nx.dag_longest_path_length(network, weight=None) <= limits["max_depth"]
    plugins = {key: value for key, value in keys.items() if key.startswith("plugins.")}
    for other in (transnet.run(overridden(result.scenario, plugins)), transnet.load(tmp_path / "out")):
        pd.testing.assert_frame_equal(other.history, result.history)


@pytest.mark.parametrize("name", sorted(EXAMPLES.keys() - {features.EXACT}))
def test_an_example_has_its_feature(name):
    assert name in Features.of(validate(overridden(BASE, EXAMPLES[name]))).present


def test_the_tables_name_only_features_that_can_be_found():
    source = Path(features.__file__).read_text("utf-8")
    rows = re.search(r"# fmt: off.*# fmt: on", source, re.DOTALL)[0]
    elsewhere = source.replace(rows, "")
    made_up = {'mutation.kind = "mixed"', "a comparison", features.GENOME}
    made_up |= {f"{name}.{key}" for name in ("environment", "population") for key in SECTIONS[name].model_fields}
    made_up |= {f"mutation.rates.{operator}" for operator in get_args(Operator)}
    names = {name for row in REFUSED for name in (row.feature, *row.others)}
    names |= {name for row in WITHOUT_EFFECT for name in row.others}
    assert [name for name in names - made_up if f'"{name}"' not in elsewhere and f"'{name}'" not in elsewhere] == []


IDLE = [
    ("mutation.rates", {"add": 1}, EXAMPLES["a mutator plug-in"]),
    ("mutation.step", 0.3, EXAMPLES["a mutator plug-in"]),
    ("mutation.add_rate", 0.9, EXAMPLES["a mutator plug-in"] | {"mutation.kind": "pursuit"}),
    ("selection.rule", "optimizing", EXAMPLES["a selection plug-in"]),
    ("mutation.step", 0.3, {}),
    ("mutation.multiply_step", 0.3, {}),
    ("mutation.step", 0.5, {"mutation.rates": {"multiply": 1, "add": 1}, "mutation.multiply_step": 0.2}),
    ("mutation.multiply_step", 0.5, EXAMPLES["a mutator plug-in"]),
    ("network.cut_cycles", True, {"network.start": "random"}),
    ("target.formula", "a*b", EXAMPLES["a target plug-in"] | {"target": {}}),
    ("target.sparsity", 2, EXAMPLES["a fitness plug-in"] | {"target": {}}),
    ("network.max_genes", 3, {}),
    ("network.cut_cycles", True, {}),
    ("selection.edge_cost", 0.1, {"population.size": 5, "population.strength": 0}),
    ("selection.depth_cost", 0.1, {"population.size": 5, "population.strength": 0}),
    ("population.linkage", "gene", {"population.size": 5, "population.mutations": 1}),
]


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"changes": [{"at": 900, "target": {"sparsity": 1}}]}, "generation 900 comes after the run's end"),
        ({"changes": [{"at": 1, "replicates": [70], "target": {"sparsity": 1}}]}, "lists no replicate of this run"),
        ({"population.model": "pareto", "mutation.rates": {"adjust": 1}}, "population.model has no effect"),
        (
            EXAMPLES["an environment plug-in"] | {"environment.kind": "binary", "environment.chance_on": 0.2},
            "environment.chance_on has no effect",
        ),
    ],
)
def test_a_change_or_a_ranking_that_never_acts_is_noted(keys, said):
    assert said in " ".join(transnet.run(overridden(BASE, keys)).notes)


@pytest.mark.parametrize(("key", "value", "others"), IDLE)
def test_a_key_without_effect_is_noted_only_where_it_was_given(key, value, others):
    plugins = {name: each for name, each in others.items() if name.startswith("plugins.")}
    plain, given = (transnet.run(overridden(BASE, others | keys)) for keys in ({}, {key: value}))
    pd.testing.assert_frame_equal(plain.history, given.history)
    assert not any("no effect" in note for note in plain.notes)
    assert sum(note.startswith(f"{key} has no effect with") for note in given.notes) == 1
    for result in (plain, given):
        assert transnet.run(overridden(result.scenario, plugins)).notes == result.notes


@pytest.mark.parametrize("depth", [1, 2])
def test_duplication_is_noted_where_there_is_nothing_to_copy(depth):
    keys = {"mutation.rates": {"add": 1, "duplicate": 1}, "network.max_depth": depth}
    assert any("duplicate has no effect" in note for note in transnet.run(overridden(BASE, keys)).notes) == (depth == 1)


def test_resolving_opens_no_file_and_leaves_its_input_as_it_was(tmp_path):
    LEVELS.to_csv(tmp_path / "levels.csv", index=False)
    (tmp_path / "organism.csv").write_text("regulator,target,weight\na,y,0.5\n")
    keys = TABLE | COLUMN | {"environment.table": tmp_path / "levels.csv", "network.gate": "sigmoid"}
    keys["changes"] = [{"at": 2, "introduce": {"organism": tmp_path / "organism.csv"}}]
    given = read(overridden(read_settings(BASE), keys))
    before = copy.deepcopy(given)
    for file in list(tmp_path.iterdir()):
        file.unlink()
    assert resolve(given).defaults.scenario.network.max_fan_in
    assert given.scenario == before.scenario
    assert given.tables[0].notes == before.tables[0].notes


def test_the_manual_has_the_current_table():
    assert "| This | is refused with |" in write_reference.page()
    assert write_reference.PAGE.read_text("utf-8") == write_reference.page(), "run python scripts/write_reference.py"


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"target": {"weights": {"z": 1}}}, "not one of the 2 factors"),
        (COLUMN, "no table"),
        ({"version": "x"}, "0.3.0"),
    ],
)
def test_a_slip_is_refused_even_where_it_would_change_nothing(keys, message):
    with pytest.raises(transnet.TransnetError, match=message):
        transnet.run(overridden(BASE, EXAMPLES["a target plug-in"] | keys))


@pytest.mark.parametrize(("rates", "is_noted"), [([0, 1], False), ([0], True)])
def test_a_comparison_notes_a_shared_key_only_if_no_cell_uses_it(rates, is_noted):
    scenario = overridden(BASE, {"population.size": 5, "population.linkage": "gene"})
    notes = transnet.compare(scenario, {"population.recombination": rates}).notes
    assert any("linkage has no effect" in note for note in notes) == is_noted
