from typing import get_args

import numpy as np
import pytest
from scipy.stats import binomtest

import transnet
from transnet import TransnetError
from transnet.analysis.measures import MEASURES
from transnet.scenario.schema import MeasureName

BASE = {"seed": 1, "replicates": 4, "environment": {"factors": 5}, "target": {"weights": {"TF0": 1, "TF1": -1}}}


def in_degree(network):
    return max(degree for _, degree in network.in_degree)


def test_the_schema_names_every_measure():
    assert set(get_args(MeasureName)) == set(MEASURES)


def test_motifs_are_measures_and_ignore_a_path_too_weak_to_matter():
    def founder(weight):
        return {"network.start": {"h": {"TF0": -1.0}, "out": {"h": weight, "TF0": 1.0}}}

    scenario = BASE | {"generations": 0, "target": {"gene": "out", "weights": {"TF0": 1}}}
    variants = {"against": founder(0.5), "along": founder(-0.3), "weak": founder(1e-9)}
    names = ["feed_forward_incoherent_4", "coherent_loops", "coherent_paths", "incoherent_paths"]
    summary = transnet.compare(scenario | {"measures": names, "variants": variants}).summary
    assert summary[names].to_numpy().tolist() == [[1, 0, 0, 1], [0, 1, 1, 0], [0, 0, 0, 0]]


def test_own_measures_are_saved_without_their_code_and_need_it_to_go_on(tmp_path):
    measures = ["edges", in_degree, {"twice": lambda network: 2 * network.number_of_edges()}]
    transnet.run(BASE | {"measures": measures}, out=tmp_path / "run")
    table = transnet.load(tmp_path / "run").replicates
    assert table.in_degree.tolist() == table.fan_in.tolist() and table.twice.tolist() == (2 * table.edges).tolist()
    with pytest.raises(TransnetError, match="'in_degree'.*never runs code"):
        transnet.resume(tmp_path / "run", {"replicates": 6})
    longer = transnet.resume(tmp_path / "run", {"replicates": 6}, measures=measures).replicates
    assert len(longer) == 6 and longer.in_degree.tolist() == longer.fan_in.tolist()


def test_own_measures_in_a_comparison(tmp_path):
    scenario = BASE | {"generations": 50, "measures": [in_degree], "vary": {"network.max_fan_in": [1, 2]}}
    transnet.compare(scenario, workers=2).save(tmp_path / "saved")
    comparison = transnet.load(tmp_path / "saved")
    assert comparison.summary.in_degree.tolist() == [1, 2] and "mean in degree" in comparison.answer()


def test_a_failing_measure_costs_only_its_own_values():
    result = transnet.run(BASE | {"measures": {"broken": lambda network: 1 / 0, "text": str, "fine": len}})
    assert result.replicates[["broken", "text"]].isna().all(axis=None) and (result.replicates.fine >= 3).all()
    assert "failed on 4 replicates" in result.notes[0] and "ZeroDivisionError" in result.notes[0]
    assert "should return a finite number" in result.notes[1]


@pytest.mark.parametrize(
    ("measures", "message"),
    [
        ([lambda network: 1], "no name"),
        ([{"loss": len}], "column 'loss'"),
        ([in_degree, in_degree], "column 'in_degree'"),
        ([{"two": lambda a, b: 1}], "one argument"),
        ([{"five": 5}], "one argument"),
        (["coherent_path"], "coherent_paths"),
    ],
)
def test_bad_measures(measures, message):
    with pytest.raises(TransnetError, match=message):
        transnet.run(BASE | {"measures": measures})


def test_the_control_mutates_as_long_as_each_replicate_did():
    # With additions alone and room for them all, every generation adds one edge.
    scenario = BASE | {"replicates": 8, "environment": {"factors": 60}, "generations": 40, "epsilon": 0.3}
    result = transnet.run(scenario | {"mutation": {"rates": {"add": 1}}, "network": {"max_fan_in": 60}})
    control = result.control_motifs
    assert result.replicates.generations.nunique() > 1
    assert (control.edges + control.neutral_edges).tolist() == result.replicates.generations.tolist()


@pytest.mark.parametrize(
    "engine",
    [
        {},
        {"population": {"size": 10, "mutation_rate": 1.0, "model": "tournament"}},
        {"population": {"size": 10, "mutation_rate": 1.0}, "changes": {"at": 2, "population": {"strength": 50}}},
    ],
)
def test_the_control_is_blind_to_the_target(engine):
    from transnet.runs.control import control_networks

    scenario = BASE | {"replicates": 100, "generations": 30, "epsilon": "none", "target": {"weights": {"TF0": 1}}}
    result = transnet.run(scenario | {"network": {"max_fan_in": 1}} | engine)

    def p_value(networks):
        return binomtest(int(np.sum(["TF0" in network for network in networks])), 100, 1 / 5).pvalue

    assert p_value(control_networks(result.scenario, result.record)) > 0.01
    assert p_value(map(result.network, range(100))) < 1e-9


def test_a_large_populations_control_has_the_mutations_of_a_line_of_descent():
    # 300 generations at a rate of 0.02 give a Poisson number of additions, with a mean of 6.
    scenario = BASE | {"replicates": 40, "generations": 300, "epsilon": "none", "environment": {"factors": 60}}
    scenario |= {"mutation": {"rates": {"add": 1}}, "network": {"max_fan_in": 60}}
    control = transnet.run(scenario | {"population": {"size": 3000, "mutation_rate": 0.02}}).control_motifs
    assert (control.edges + control.neutral_edges).mean() == pytest.approx(6, abs=3 * (6 / 40) ** 0.5)
