import networkx as nx
import numba
import numpy as np
import pytest
import reference
from agreement import SIGNIFICANCE, from_engine, p_value

import transnet
from transnet import TransnetError
from transnet.evaluators import plugins, workbench
from transnet.scenario.source import overridden

SMALL = {
    "seed": 1,
    "replicates": 3,
    "generations": 40,
    "environment": {"factors": 5},
    "target": {"weights": {"TF0": 1.0, "TF1": -0.6}},
    "mutation": {"offspring": 200},
    "selection": {"samples": 300, "tolerance": 0.003},
}
NOISY = {
    "generations": 2,
    "epsilon": 0.0,
    "environment": {"factors": 6, "modules": 3},
    "target": {"weights": {"TF0": 1.0, "TF1": -0.6}},
    "network": {"max_fan_in": 2, "max_weight": 1.5, "start": {"TF0": 0.7, "TF2": 0.2}},
    "mutation": {"offspring": 4},
    "selection": {"tolerance": 0.06, "samples": 6},
}
LAYERED = overridden(
    NOISY,
    {
        "network.max_depth": 2,
        "mutation.rates": {"adjust": 1, "add": 1, "split": 1, "delete": 1},
        "selection": {
            "tolerance": 0.06,
            "samples": "exact",
            "edge_cost": 0.02,
            "depth_cost": 0.02,
            "rule": "optimizing",
        },
    },
)


def mixed(parent, rng, m, shrink=1.0):
    """The mixed mutator, restated."""
    limits = parent.graph
    for _ in range(m):
        child, kind = parent.copy(), rng.integers(3)
        regulators = list(parent.predecessors("output"))
        weight = rng.uniform(-1, 1) * limits["max_weight"] * shrink
        if kind == 0:
            for regulator in regulators:
                child[regulator]["output"]["weight"] *= weight / limits["max_weight"]
        elif kind == 1 and regulators:
            child[rng.choice(regulators)]["output"]["weight"] = weight
        elif kind == 2:
            if len(regulators) == limits["max_fan_in"]:
                child.remove_edge(rng.choice(regulators), "output")
            child.add_edge(rng.choice([f for f in limits["factors"] if f not in regulators]), "output", weight=weight)
        yield child


def best(losses, parent_loss, rng):
    return losses.argmin()


def test_a_restated_mixed_mutator_agrees_with_the_built_in_one():
    columns, expected = ("wiring", "loss", "sum"), from_engine(NOISY, 4000, seed=2)
    assert p_value(expected, from_engine(NOISY, 1000, mutator=mixed), columns) > SIGNIFICANCE
    wrong = from_engine(NOISY, 600, mutator=lambda parent, rng, m: mixed(parent, rng, m, 0.5))
    assert p_value(expected, wrong, columns) < SIGNIFICANCE


def test_the_general_path_agrees_with_the_kernels_on_layers_and_costs():
    def optimizing(losses, parent_loss, rng, tolerance=0.06):
        near = np.flatnonzero(losses <= losses.min() + tolerance)
        return rng.choice(near) if losses.min() - parent_loss <= tolerance else None

    expected = from_engine(LAYERED, 4000, seed=2)
    assert p_value(expected, from_engine(LAYERED, 700, selection=optimizing)) > SIGNIFICANCE
    assert p_value(expected, from_engine(LAYERED, 400, selection=best)) < SIGNIFICANCE


def test_a_mutator_may_make_and_lose_intermediate_genes():
    scenario = transnet.run({**LAYERED, "generations": 30, "replicates": 2, "seed": 3}).scenario
    world = reference.World(scenario)

    def literal(parent, rng, m):
        return [child for _, child in reference.brood(parent, rng, scenario, world.factors, m) if child is not None]

    result = transnet.run(scenario, mutator=literal, selection=lambda losses, _, rng: rng.integers(len(losses)))
    assert result.history.depth.max() == 2
    for row in result.history.itertuples():
        assert world.loss(result.network(row.replicate, row.generation)) == pytest.approx(row.loss)


def test_a_nonlinear_target_gets_its_best_linear_fit_and_a_labelled_estimate():
    # For a standard normal x, the best slope for x^3 is E x^4 = 3, which leaves E x^6 - 9 = 6.
    scenario = {key: value for key, value in SMALL.items() if key not in ("target", "selection")}
    result = transnet.run(
        {**scenario, "generations": 10, "network": {"max_fan_in": 1}},
        environment=lambda rng, size: rng.normal(size=(size, 5)),
        target=lambda x: x[:, 2] ** 3,
        selection=best,
    )
    assert list(result.network().edges(data="weight")) == [("TF2", "output", pytest.approx(3, abs=0.5))]
    assert result.replicates.loss.median() == pytest.approx(6, rel=0.1)
    assert set(result.replicates.outcome) == {"finished"}
    assert result.replicates.floor.isna().all()
    assert result.regulators.true.isna().tolist() == [True] and result.links.true.isna().all()
    assert "estimate" in result.notes[0]


@pytest.mark.parametrize(
    "plugin",
    [{"target": lambda levels: levels[:, :2]}, {"fitness": lambda own, levels: -((own - levels[:, :2]) ** 2).sum(1)}],
    ids=["target", "fitness"],
)
def test_weights_that_a_plugin_replaces_change_nothing_and_are_noted(plugin, tmp_path):
    scenario = {**SMALL, "generations": 2}
    plain = transnet.run({**scenario, "target": [{"gene": "x"}, {"gene": "y"}]}, **plugin)
    targets = [{"gene": "x"}, {"gene": "y", "weights": {"TF0": 30.0}}]
    given = transnet.run({**scenario, "target": targets}, out=tmp_path / "r", **plugin)
    assert given.history.equals(plain.history) and given.scenario["network"] == plain.scenario["network"]
    (note,) = set(given.notes) ^ set(plain.notes)
    assert note.startswith(f"target.weights has no effect with a {min(plugin)} plug-in.")
    assert transnet.load(tmp_path / "r").notes == transnet.run(given.scenario, **plugin).notes == given.notes


def test_a_loss_plugin_is_what_is_reported():
    # With no edges the absolute error of a uniform of variance 1 has the mean sqrt(3) / 2.
    scenario = {**SMALL, "generations": 0, "target": {"weights": {"TF0": 1.0}}}
    for loss in (lambda predicted, ideal: abs(predicted - ideal), lambda p, i: np.mean(abs(p - i))):
        assert transnet.run(scenario, loss=loss).replicates.loss[0] == pytest.approx(3**0.5 / 2, rel=0.01)


def test_results_repeat_on_any_workers_and_resume(tmp_path):
    scenario = {**NOISY, "seed": 1, "replicates": 5, "generations": 6, "mutation": {"offspring": 30}}
    whole = transnet.run(scenario, mutator=mixed)
    assert transnet.run(whole.scenario, workers=2).history.equals(whole.history)
    transnet.run({**scenario, "generations": 3}, out=tmp_path / "r", mutator=mixed)
    with pytest.raises(TransnetError, match="never runs code"):
        transnet.resume(tmp_path / "r", {"generations": 6})
    assert transnet.resume(tmp_path / "r", {"generations": 6}, mutator=mixed).history.equals(whole.history)


def test_a_saved_result_names_its_plugins_and_opens_without_them(tmp_path):
    result = transnet.run({**SMALL, "generations": 2}, out=tmp_path / "r", mutator=mixed, target=lambda x: x[:, 0])
    loaded = transnet.load(tmp_path / "r")
    assert loaded.scenario["plugins"]["mutator"].endswith(".mixed")
    assert loaded.history.equals(result.history)
    with pytest.raises(TransnetError, match="never runs code"):
        transnet.run(tmp_path / "r" / "scenario.toml")


def offspring(*links):
    graph = nx.DiGraph()
    graph.add_weighted_edges_from(links)
    return {"mutator": lambda parent, rng, m: [graph]}


@pytest.mark.parametrize(
    ("plugins", "message"),
    [
        (offspring(*((f"TF{i}", "output", 0.1) for i in range(4))), "fan-in of 4, but network.max_fan_in is 3"),
        (offspring(("TF0", "output", 99.0)), "weight of size 99"),
        (offspring(("TF0", "output", np.nan)), "weight nan"),
        (offspring(("TF0", "g", 1.0), ("g", "output", 1.0)), "depth of 2"),
        (offspring(("TF9", "output", 1.0)), "'TF9', which is not one of the 5 factors"),
        (offspring(("TF0", "outptu", 1.0)), "Did you mean 'output'"),
        (offspring(("a", "b", 1.0), ("b", "a", 1.0), ("b", "output", 1.0)), "cycle"),
        ({"mutator": lambda parent, rng, m: parent}, "list of graphs"),
        ({"mutator": lambda parent, rng, m: [parent] * (m + 1)}, "more than the 200"),
        ({"mutator": 3}, "should be a function"),
        ({"selection": lambda losses, parent, rng: len(losses)}, "survivor's index"),
        ({"selection": lambda losses, parent, rng: np.nan}, "survivor's index"),
        ({"environment": lambda rng, size: np.ones((5, size))}, r"shape \(5, 10000\)"),
        ({"environment": lambda rng, size: np.full((size, 5), np.nan)}, "NaN"),
        ({"target": lambda x: x}, "target plug-in returned the shape"),
        ({"target": lambda x: None}, "not NoneType"),
        ({"loss": lambda predicted, ideal: predicted * np.nan}, "loss plug-in returned NaN"),
    ],
)
def test_a_faulty_plugin_gets_a_clear_error(plugins, message):
    with pytest.raises(TransnetError, match=message):
        transnet.run({**SMALL, "network": {"max_fan_in": 3}}, **plugins)


CROWD = {
    "seed": 1,
    "replicates": 600,
    "generations": 3,
    "epsilon": "none",
    **{key: NOISY[key] for key in ("environment", "target", "network")},
    "mutation": {"rates": {"scale": 1, "adjust": 1, "add": 1}},
    "selection": {"samples": 20},
    "population": {"size": 5, "mutation_rate": 0.5, "strength": 4.0},
}


def squared(predicted, ideal):
    return (predicted - ideal) ** 2


def modules(rng, size):
    shared, own = rng.uniform(-(3**0.5), 3**0.5, (2, size, 6))
    return (1 - 0.7**2) ** 0.5 * np.tile(shared[:, :3], 2) + 0.7 * own


@pytest.mark.parametrize(
    "plugins",
    [
        {"mutator": mixed},
        {"loss": numba.njit(squared)},
        {"environment": modules, "target": lambda x: x[:, 0] - 0.6 * x[:, 1]},
        {"fitness": lambda level, x: 3 - (level - x[:, 0] + 0.6 * x[:, 1]) ** 2},
    ],
    ids=lambda plugins: " and ".join(plugins),
)
def test_a_part_restated_as_a_plugin_leaves_a_populations_law_as_it_was(plugins, monkeypatch):
    monkeypatch.setattr(workbench, "estimate_size", lambda *_: 100)  # the reported loss is not compared
    scenario, columns = overridden(CROWD, {"network.basal": False}), ("wiring", "sum")
    found = from_engine(scenario, 600, **plugins)
    assert p_value(from_engine(scenario, 3000, seed=2), found, columns) > SIGNIFICANCE
    assert p_value(from_engine(overridden(scenario, {"population.strength": 0.0}), 3000), found, columns) < SIGNIFICANCE


def test_a_compiled_loss_runs_without_python_and_gives_the_same_history(monkeypatch):
    expected = transnet.run(SMALL, loss=squared).history
    calls, in_python = [], plugins._in_python

    def counted(*arguments):
        measure = in_python(*arguments)
        return lambda: calls.append(1) or measure()

    monkeypatch.setattr(plugins, "_in_python", counted)
    for compiled in (numba.njit(squared), numba.cfunc("float64(float64, float64)")(squared)):
        assert transnet.run(SMALL, loss=compiled).history.loss.to_numpy() == pytest.approx(expected.loss)
    assert len(calls) == 2  # one trial each


@pytest.mark.parametrize(("lactose", "best"), [(0.1, 0.419), (0.5, 0.972), (5, 1.158)])
def test_a_population_finds_dekel_and_alons_best_expression(lactose, best):
    def growth(level, factors):
        z = np.clip(level, 0, 1.79)
        return 0.17 * z * factors[:, 0] / (0.4 + factors[:, 0]) - 0.02 * z / (1 - z / 1.8)

    result = transnet.run(
        {"seed": 1, "replicates": 3, "generations": 300, "environment": {"factors": ["lactose"]}, "population": {}},
        environment=lambda rng, size: np.full((size, 1), lactose),
        fitness=growth,
    )
    for replicate in range(3):
        network = result.network(replicate)
        weight = network.get_edge_data("lactose", "output", {"weight": 0})["weight"]
        assert network.nodes["output"]["basal"] + weight * lactose == pytest.approx(best, rel=0.05)


def test_a_plugins_own_error_and_ctrl_c_come_through_the_kernel():
    for error in (ZeroDivisionError, KeyboardInterrupt):
        calls = []

        def loss(predicted, ideal, error=error, calls=calls):
            calls.append(1)
            if len(calls) == 50:
                raise error
            return squared(predicted, ideal)

        with pytest.raises(error):
            transnet.run(SMALL, loss=loss)
        assert len(calls) == 50


def test_an_attribute_that_an_organism_cannot_keep_is_refused():
    graph = nx.DiGraph([("TF0", "output", {"weight": 1.0, "delay": 3})])
    with pytest.raises(TransnetError, match="offspring.*'delay'"):
        transnet.run(SMALL, mutator=lambda parent, rng, m: [graph])
    graph = nx.DiGraph([("TF0", "output", {"weight": 1.0})])
    graph.nodes["output"]["bassal"] = 1.0
    with pytest.raises(TransnetError, match="'bassal'.*Did you mean 'basal'"):
        transnet.run({**SMALL, "network": {"start": graph}})
