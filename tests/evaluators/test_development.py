"""Development, against mathematics, the literal reference and an independent NumPy program."""

import math

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import reference
import reference_population
from agreement import SIGNIFICANCE, categories_p, from_engine, from_reference, p_value
from scipy import stats

import transnet
from benchmarks.baselines import numpy_landmarks
from transnet import TransnetError
from transnet.evaluators.levels import Levels, developing
from transnet.scenario.source import overridden

WAGNER = numpy_landmarks.wagner(6, 40, 10) | {"replicates": 3}
SWITCH = {  # two genes that repress each other, and a signal that tips them
    "seed": 1,
    "replicates": 1,
    "generations": 0,
    "environment": {"kind": "binary", "factors": ["x"]},
    "target": {"gene": "a", "formula": "x"},
    "network": {"gate": "threshold", "start": {"a": {"x": 1.0, "b": -0.5}, "b": {"a": -1.0}}},
    "development": {},
}
BLINKER = {"network.start": {"a": {"x": 0.5, "a": -1.0}}}


def run(scenario, changes=(), **options):
    return transnet.run(overridden(scenario, dict(changes)), **options)


def test_all_genes_update_together_and_the_settled_state_is_scored():
    result = run(SWITCH, {"measures": ["settling_time"]})
    # Where x is off, a is off after one step and b on after two. The third moves nothing.
    assert result.replicates.loss[0] == 0 and result.replicates.settling_time[0] == 3
    course = transnet.predict(result.network(), {"x": [-1]}, steps=True).loc[0]
    assert course.to_dict("list") == {"a": [0, -1, -1, -1], "b": [0, -1, 1, 1]}
    assert transnet.predict(result.network(), {"x": [-1, 1]}).to_dict("list") == {"a": [-1, 1], "b": [1, -1]}
    run(SWITCH, {"development.steps": 3})
    with pytest.raises(TransnetError, match="does not settle within 2 steps in every condition"):
        run(SWITCH, {"development.steps": 2})


@pytest.mark.parametrize("level", [-1, 1])
def test_a_bistable_switch_keeps_its_start(level):
    changes = {"network.start.a.x": 0.25, "development.start": {"a": level, "b": -level}}
    assert transnet.predict(run(SWITCH, changes).network(), {"x": [-1, 1]}).a.tolist() == [level, level]


def test_a_linear_gene_stops_at_the_first_small_step_of_its_geometric_series():
    # Step t moves the level by 2^(1 - t), which is first at most 1e-4 at t = 15.
    changes = {"network": {"start": {"a": {"x": 1.0, "a": 0.5}}}, "measures": ["settling_time"]}
    row = run(SWITCH, changes).replicates.iloc[0]
    assert row.settling_time == 15 and row.loss == pytest.approx((1 - 2**-14) ** 2, abs=1e-6)
    with pytest.raises(TransnetError, match="does not settle"):  # although its level is held at a limit
        run(SWITCH, {"network": {"start": {"a": {"x": 1.0, "a": 100.0}}}})


def test_only_genes_that_reach_an_output_must_settle():
    start = {"a": {"x": 1.0, "h1": 0.25}, "h1": {"h1": -1.0, "x": 0.5}}
    assert transnet.evaluate(graph_of(start), SWITCH) == math.inf
    silent = {"network.genes": 1, "network.start": start | {"a": {"x": 1.0}}}
    assert run(SWITCH, silent).replicates.loss[0] == 0


def graph_of(start):
    return nx.DiGraph((name, gene, {"weight": weight}) for gene in start for name, weight in start[gene].items())


def test_a_knockout_that_sets_off_an_oscillation_is_lethal():
    result = run(SWITCH, {"network.start": {"a": {"x": 2.0, "a": -1.0}}})
    effects = result.knockouts().query("kind == 'edge'").set_index("regulator").effect
    assert effects.to_dict() == {"x": math.inf, "a": 0}
    assert not result.network().edges["x", "a"]["neutral"]


@pytest.mark.parametrize("gate", ["threshold", "sigmoid"])
@pytest.mark.parametrize("changes", [{}, {"network.genes": 3}, {"environment": {"kind": "binary", "factors": 2}}])
def test_each_replicate_keeps_to_its_own_founder_as_the_reference_develops_it(gate, changes):
    changes = changes | {"network.gate": gate, "network.max_weight": 3.0, "population.mutations": 3.0}
    result = run(WAGNER, changes | {"measures": ["settling_time"], "replicates": 4})
    assert (result.history.query("generation == 0").loss == 0).all() and result.replicates.loss.max() > 0
    starts = set()
    for row in result.replicates.itertuples():
        founder, last = result.network(row.replicate, 0), result.network(row.replicate)
        start = nx.get_node_attributes(founder, "start_level")
        starts.add(tuple(start.values()))
        targets = [{"gene": gene, "founder": True} for gene in reference.with_role(founder, "output")]
        world = reference.world_of(overridden(result.scenario, {"development.start": start, "target": targets}))
        world.founder = founder
        assert set(start.values()) <= {-1, 1}
        assert row.commonest_loss == pytest.approx(world.loss(last), abs=2e-3)
        assert abs(row.settling_time - world.develop(last, world.root[1])[1].max()) <= (gate == "sigmoid")
        assert transnet.evaluate(last, result.scenario, replicate=row.replicate) == pytest.approx(row.commonest_loss)
    assert len(starts) > 1


LOOPS = {
    "generations": 1,
    "epsilon": "none",
    "environment": {"kind": "binary", "factors": 2, "chance_on": 0.6},
    "target": [{"gene": "a", "formula": "TF0 and not TF1"}, {"gene": "b", "weights": {"TF1": 0.5}}],
    "network": {
        "gate": "threshold",
        "max_fan_in": 3,
        "max_weight": 2.0,
        "max_genes": 3,
        "start": {
            "a": {"g": 0.6, "TF1": -0.2, "b": 0.13, "basal": -0.3},
            "b": {"k": -0.7},
            "g": {"g": 0.9, "TF0": 1.2, "basal": 0.25},
            "k": {"k": 0.5, "basal": 0.1},
        },
    },
    "development": {"start": {"g": 1.0, "k": -1.0}, "steps": 3},
    "mutation": {
        "offspring": 2,
        "rates": dict.fromkeys(["scale", "adjust", "split", "delete", "add", "recruit", "duplicate"], 1),
    },
    "selection": {"tolerance": 0.04},
}
ALONE = {
    "environment": None,
    "target": [{"gene": "a", "founder": True}, {"gene": "b", "founder": True}],
    "network.start.a": {"g": 0.6, "a": -0.2, "b": 0.13, "basal": -0.3},
    "network.start.g": {"g": 0.9, "k": 1.2, "basal": 0.25},
}
ONLY_LETHALS_DIE = {"mutation.offspring": 1, "selection.tolerance": 100.0, "selection.samples": 2}
CASES = {
    "threshold": ({}, {"development.start.k": 1.0, "development.steps": 5}),
    "sigmoid on a sample": (
        {"network.gate": "sigmoid", "network.start.k.k": 0.2, "development.steps": 8} | ONLY_LETHALS_DIE,
        {"development.steps": 90},
    ),
    "no factors": (ALONE | ONLY_LETHALS_DIE | {"selection.samples": None}, {"development.steps": 30}),
}


def literal(scenario):
    """The reference holds organisms to [network] alone, so that must say that no gene needs a factor."""
    return scenario | {"network": scenario["network"] | {"develops": True}}


def filled(changes):
    return run(LOOPS, {"replicates": 1, "seed": 1} | changes).scenario


@pytest.mark.parametrize("count", [700, pytest.param(10_000, marks=pytest.mark.slow)])
@pytest.mark.parametrize("case", CASES)
def test_lineages_follow_the_reference_and_a_wrong_engine_does_not(case, count):
    changes, fault = CASES[case]
    scenario, columns = filled(changes), ("mutation", "wiring", "edges", "sum", *["loss"] * ("sample" not in case))
    expected = from_reference(literal(scenario), count, digits=3)
    assert p_value(expected, from_engine(scenario, 3 * count, digits=3), columns) > SIGNIFICANCE
    assert p_value(expected, from_engine(filled(changes | fault), 3 * count, digits=3), columns) < SIGNIFICANCE


@pytest.mark.parametrize("count", [300, pytest.param(3000, marks=pytest.mark.slow)])
def test_populations_follow_the_reference_and_a_wrong_engine_does_not(count):
    population = {"size": 6, "mutations": 2.0, "strength": 0.1, "recombination": 0.5, "linkage": "gene"}
    lineage_keys = dict.fromkeys(("mutation.offspring", "selection.tolerance"))
    changes = {"population": population, "generations": 2, "mutation.rates": {"adjust": 3, "add": 1}}
    scenario = filled(ALONE | lineage_keys | changes)
    world, rng = reference.world_of(scenario), np.random.default_rng(0)
    expected = pd.DataFrame([reference_population.evolve(literal(scenario), world, rng) for _ in range(count)])

    def agreement(changes):
        last = run(scenario, {"replicates": 1500} | changes).history.groupby("replicate").last()
        losses = stats.ks_2samp(expected.loss.round(3), last.loss.round(3), method="asymp").pvalue
        return 2 * min(categories_p(expected.clones, last.clones), losses)

    assert agreement({}) > SIGNIFICANCE > agreement({"development.steps": 30})


@pytest.mark.parametrize(
    ("workload", "count"),
    [
        (numpy_landmarks.wagner(8, 60, 30, strength=0.1), 80),
        pytest.param(numpy_landmarks.WORKLOADS["wagner"], 40, marks=pytest.mark.slow),
    ],
)
def test_whole_runs_agree_with_the_numpy_baseline(workload, count):
    expected = pd.DataFrame([numpy_landmarks.evolve(workload, seed, assays=1000) for seed in range(count)])

    def agreement(changes):
        ours = run(workload, {"replicates": count, "measures": ["robustness"]} | changes).replicates
        return 2 * min(stats.mannwhitneyu(expected[name], ours[name]).pvalue for name in ("loss", "robustness"))

    assert agreement({}) > SIGNIFICANCE > agreement({"population.mutations": 2.0})


@pytest.mark.slow
def test_founders_are_as_robust_as_those_of_the_numpy_baseline():
    workload = numpy_landmarks.wagner(6, 40, 0) | {"replicates": 120, "measures": ["robustness"]}
    expected = [numpy_landmarks.evolve(workload, seed, assays=1000)["robustness"] for seed in range(400)]

    def agreement(changes):
        return stats.mannwhitneyu(expected, run(workload, changes).replicates.robustness).pvalue

    assert agreement({}) > SIGNIFICANCE > agreement({"development.steps": 1})


def test_a_founder_that_cannot_settle_is_refused_before_any_work():
    with pytest.raises(TransnetError, match="founder does not settle .* from its starting levels"):
        run(SWITCH, BLINKER)
    with pytest.raises(TransnetError, match="from any of 4,096 random starts"):
        run(SWITCH, BLINKER | {"development.start": "random"})
    with pytest.raises(TransnetError, match="None of 4,096 random founders settles within 1 step"):
        run(WAGNER, {"development": {"steps": 1}})


@pytest.mark.parametrize("population", [None, {"size": 5}])
def test_where_nothing_settles_the_run_ends_and_says_so(population, tmp_path):
    changes = {
        "generations": 5,
        "replicates": 2,
        "epsilon": "none",
        "population": population,
        "mutation.rates": {"scale": 1},
        "changes": [
            {"at": 2, "introduce": {"organism": {"a": {"a": -1.0, "basal": 0.0}}, "count": 5 if population else 1}}
        ],
        "development.start": {"a": 1},
    }
    if not population:
        changes["mutation"] = {"rates": {"nudge": 1}, "step": 1e-3}
    result = run(SWITCH, changes, out=tmp_path)
    assert set(result.replicates.outcome) == {"extinct"}
    cause = "no organism of 2 populations settled any more" if population else "fails to settle within 30 steps"
    assert cause in " ".join(result.advice) and cause in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"time": {}}, r"\[development\] does not go with \[time\]"),
        ({"network.noise": 0.1}, "Noisy levels never settle"),
        ({"network.max_depth": 2}, "depth has no meaning"),
        ({"development.start": {"aa": 1}}, "'aa', which is no gene"),
        ({"development": None, "environment.factors": 0, "network.start": None}, "should be at least 1"),
    ],
)
def test_bad_input_is_named(changes, message):
    with pytest.raises(TransnetError, match=message):
        run(SWITCH, changes)


def test_a_run_resumes_loads_and_compares_as_any_other(tmp_path):
    target = [{"outputs": 6, "founder": True}]
    changes = {"population.demes": 2, "population.migration": 0.1, "changes": [{"at": 4, "target": target}]}
    run(WAGNER, changes | {"generations": 6, "replicates": 2}, out=tmp_path)
    transnet.resume(tmp_path, {"generations": 10, "replicates": 3})
    whole, loaded = run(WAGNER, changes), transnet.load(tmp_path)
    pd.testing.assert_frame_equal(loaded.history, whole.history)
    pd.testing.assert_frame_equal(loaded.knockouts(2), whole.knockouts(2))
    comparison = transnet.compare(overridden(WAGNER, changes) | {"vary": {"development.steps": [20, 30]}})
    pd.testing.assert_frame_equal(comparison.result(1).history, whole.history)


def test_with_sex_the_line_of_descent_skips_rare_ancestors_and_still_leads_from_founder_to_last():
    result = run(WAGNER, {"generations": 60, "replicates": 1})
    line = result.descent(networks=True)
    assert 2 < len(line) < 60 and line.generation.is_monotonic_increasing
    for network, generation in zip(line.network.iloc[[0, -1]], (0, 60), strict=True):
        assert set(network.edges(data="weight")) == set(result.network(0, generation).edges(data="weight"))
    for row in line.iloc[1:4].itertuples():
        assert transnet.evaluate(row.network, result.scenario) == pytest.approx(row.loss)


def test_acts_on_a_running_simulation_are_its_changes():
    organism = run(WAGNER, {"generations": 0}).network(0)
    simulation = transnet.Simulation(WAGNER | {"replicates": 1})
    simulation.run(3)
    (snapshot,) = simulation.snapshots()
    snapshot.set_target({"outputs": 6, "founder": True})
    snapshot.introduce(organism, 40)
    simulation.run()
    result = simulation.result()
    pd.testing.assert_frame_equal(transnet.run(result.scenario).history, result.history)
    assert result.history.diversity[3] > 0 and result.history.commonest_loss[4] == 0


def test_a_loss_plug_in_is_given_the_settled_levels():
    lineage = {"population": None, "mutation.offspring": 20, "selection.tolerance": 100.0, "generations": 20}
    absolute = run(WAGNER, lineage, loss=lambda levels, ideal: np.abs(levels - ideal).sum(axis=1))
    squared = run(WAGNER, lineage).history.loss
    assert squared.max() > 0 and absolute.history.loss.tolist() == (squared / 2).tolist()


def test_an_organism_far_smaller_than_the_founder_is_scored_against_it():
    scenario = overridden(WAGNER, {"target.outputs": 10, "network.max_fan_in": 10, "replicates": 1, "generations": 0})
    result = run(scenario)
    ideal = transnet.predict(result.network()).iloc[-1]
    assay = result.record.assay_for(np.empty((0, 3)), result.record.world(0))
    assert len(assay.evaluator.development.place) >= result.network().size()
    # With no regulator every gene is off.
    assert transnet.evaluate(graph_of({"output1": {"output2": 1.0}}), result.scenario) == 4 * (ideal > 0).sum()


def test_a_change_gives_no_goal_to_those_that_only_keep_their_founder():
    result = run(WAGNER, {"epsilon": None, "changes": [{"at": 4, "population": {"strength": 0}}]})
    assert set(result.replicates.outcome) == {"finished"}
    assert "regulator that matters" not in result._repr_html_()


@pytest.mark.parametrize("is_file", [False, True])
def test_a_founder_brings_its_starting_levels(is_file, tmp_path):
    bistable = {"network.start.a.x": 0.25, "development.start": {"a": 1, "b": -1}}
    founder = run(SWITCH, bistable).network()
    transnet.write_network(founder, tmp_path / "founder.csv")
    given = {"network.start": tmp_path / "founder.csv" if is_file else founder}
    assert run(SWITCH, given).scenario["development"]["start"] == {"a": 1, "b": -1}
    other = {"a": -1, "b": 1}
    assert run(SWITCH, given | {"development.start": other}).scenario["development"]["start"] == other


def test_thawed_organisms_are_refused_where_their_start_or_target_would_be_another():
    with pytest.raises(TransnetError, match="A start from the freezer does not go with .*random.* and target.founder"):
        run(WAGNER, {"network.start": run(WAGNER).freeze(), "network.start_density": None})


def test_without_factors_a_target_may_be_constant_levels():
    target = [{"gene": "a", "formula": "1"}, {"gene": "b", "formula": "-1"}]
    result = run(SWITCH, {"environment": None, "target": target, "network.start": None, "generations": 50})
    assert result.successes == 1 and transnet.predict(result.network()).iloc[-1][["a", "b"]].tolist() == [1, -1]


@pytest.mark.parametrize("suffix", ["graphml", "csv", "dot", "cyjs", "sbml"])
def test_an_exported_network_develops_as_before(suffix, tmp_path):
    network = run(WAGNER, {"network.start_density": 0.3, "network.basal": True}).network()
    transnet.write_network(network, tmp_path / f"network.{suffix}")
    read = transnet.read_network(tmp_path / f"network.{suffix}")
    pd.testing.assert_frame_equal(transnet.predict(read), transnet.predict(network), check_like=True)


def test_a_tangled_network_is_drawn_as_a_matrix_and_its_development_plotted():
    result = run(WAGNER, {"measures": ["settling_time"]})
    ax = result.draw(0).axes[0]
    assert ax.get_xlabel() == "Regulator" and len(ax.collections[0].get_paths()) == result.network(0).size()
    assert not result.draw(0, matrix=False).axes[0].get_xlabel()
    ax = result.plot.time_course(0).axes[0]
    assert len(ax.get_yticks()) == 6 and ax.get_xlim()[1] == result.replicates.settling_time[0] + 0.5


def test_the_course_of_development_reads_the_factors_that_the_network_reads():
    scenario = {"seed": 1, "replicates": 1, "generations": 0, "environment": {"kind": "binary", "factors": 40}}
    scenario |= {"target": {"formula": "TF30"}, "development": {"steps": 10}}
    scenario["network"] = {"gate": "threshold", "start": {"h": {"TF30": 1.0}, "output": {"h": 1.0, "TF39": -0.5}}}
    result = transnet.run(scenario)
    task, organism = result.record.task(result.record.world(0), [0]), result.record.final_organism(0)
    course = developing(task, organism, Levels(np.array([30, 39]), np.array([[1.0, -1.0], [1.0, -1.0]])))
    assert course[0][:3].tolist() == [[0, 0], [-1, 1], [1, -1]]  # TF39 acts at once, and TF30 a step later


def test_an_evolved_network_is_scored_and_founds_a_run_from_its_own_starting_levels():
    scenario = numpy_landmarks.wagner(10, 30, 20) | {"replicates": 4}
    result = transnet.run(scenario)
    networks = [result.network(replicate) for replicate in range(4)]
    assert [transnet.evaluate(network, scenario) for network in networks] == list(result.network_losses)
    again = transnet.run(scenario | {"generations": 0, "replicates": 1}, start=networks[2])
    assert transnet.predict(again.network()).equals(transnet.predict(networks[2]))
