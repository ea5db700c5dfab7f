"""The finding that each comparison of the catalogue states."""

import pytest

import transnet
from transnet.scenario.source import overridden, read_settings


def summary(name, changes=None):
    comparison = transnet.run(overridden(read_settings(name), changes or {}))
    return comparison.summary.set_index(comparison.keys)


def test_promoter_budget_evolves_whatever_can_be_represented():
    cells = summary("promoter-budget", {"replicates": 10, "generations": 250})
    for (fan_in, depth), cell in cells.iterrows():
        assert cell.success_rate == cell.representable == (fan_in**depth >= 8)
        assert fan_in**depth >= 8 or cell.floor <= cell.loss < 1.05 * cell.floor
    assert cells.generations[8, 1] == pytest.approx(35, rel=0.3)
    assert cells.generations[2, 3] == pytest.approx(100, rel=0.3)


def test_short_cascades_are_bought_with_fit():
    cells = summary("short-cascades", {"vary.selection.edge_cost": [0, 0.03], "vary.selection.depth_cost": [0, 0.1]})
    free = cells.loc[0, 0]
    for costs in ((0.03, 0), (0, 0.1), (0.03, 0.1)):
        assert cells.depth_high[costs] < free.depth_low
        assert cells.edges_high[costs] < free.edges_low
    assert cells.loss[0.03, 0.1] > 3 * free.loss


def test_a_large_genome_costs_offspring_and_with_scarce_samples_time():
    cells = summary("needle-in-genome", {"replicates": 12})
    exact, scarce = cells.loc["exact"], cells.loc["scarce"]
    assert exact.generations.between(8, 18).all()
    assert exact.total_offspring[100_000] > 500 * exact.total_offspring[100]
    assert scarce.generations[1000] > 100
    assert (scarce.success_rate[[10_000, 100_000]] < 0.5).all()


def test_pursuit_is_trapped_by_real_regulators_and_not_by_modules():
    cells = summary("greedy-trap")
    excess = (cells.loss - cells.floor).unstack()
    assert (excess.mixed < 0.002).all()
    assert (excess.pursuit > 0.015).all()
    assert cells.loss["purF"].to_dict() == pytest.approx({"pursuit": 1 - 0.570, "mixed": 1 - 0.629}, abs=0.005)
    modules = {"seed": 1, "environment": {"factors": 100, "modules": 10}, "mutation": {"kind": "pursuit"}}
    result = transnet.run(modules | {"target": {"weights": {"TF0": 1, "TF10": -0.8, "TF1": 0.6}}})
    assert (result.replicates.outcome == "success").mean() >= 0.9


def test_a_regulon_shares_an_intermediate_only_when_promoters_are_full():
    cells = summary("yeast-regulon")
    shared = cells.shared_intermediates
    assert shared["regulon", 2] > 0.7
    assert shared.drop(("regulon", 2)).max() < 0.1
    assert cells.edges_high["regulon", 2] < 18 < cells.edges_low["unrelated", 2]
    assert cells.generations["regulon", 2] < cells.generations["unrelated", 2]
    pair_first = [{"gene": f"g{i}", "weights": {"TF0": 1, "TF1": -0.8, f"TF{i}": 0.4}} for i in range(2, 7)]
    assert summary("yeast-regulon", {"target": pair_first, "variants": None}).shared_intermediates[2] < 0.2
