import math
from typing import get_args

import numpy as np
import pytest
from scipy import stats

import transnet
from transnet.analysis.measures import MEASURES
from transnet.errors import TransnetError
from transnet.results import estimates
from transnet.scenario.schema import MeasureName


@pytest.mark.parametrize(("successes", "trials"), [(0, 20), (7, 20), (20, 20), (1, 1), (993, 1000)])
def test_wilsons_interval_is_scipys(successes, trials):
    expected = stats.binomtest(successes, trials).proportion_ci(method="wilson")
    assert estimates.proportion(successes, trials) == pytest.approx((successes / trials, *expected))


@pytest.mark.parametrize("count", [6, 7, 20, 101])
def test_the_intervals_of_a_median_and_a_mean_are_scipys(count):
    values = np.random.default_rng(count).exponential(size=count)
    expected = stats.quantile_test(values).confidence_interval()
    assert estimates.median(values) == pytest.approx((np.median(values), *expected))
    assert estimates.mean(values - 1)[1:] == pytest.approx(stats.ttest_1samp(values - 1, 0).confidence_interval())


def test_a_censored_median_is_kaplan_meiers_and_its_interval_covers_the_truth():
    rng, budget, covered, naive = np.random.default_rng(1), 0.9, 0, 0
    for _ in range(300):
        waits = rng.exponential(size=41)
        value, low, high = estimates.median(np.where(waits > budget, math.inf, waits), budget)
        curve = stats.ecdf(stats.CensoredData.right_censored(np.minimum(waits, budget), waits > budget)).sf
        assert value == pytest.approx(next(iter(curve.quantiles[curve.probabilities <= 0.5]), math.nan), nan_ok=True)
        covered += low <= math.log(2) <= high
        _, low, high = estimates.median(waits[waits <= budget])
        naive += low <= math.log(2) <= high
    assert covered >= 0.93 * 300
    assert naive < 0.5 * 300  # leaving out the unfinished runs fails the same check


def test_too_few_values_give_no_interval():
    assert estimates.median(np.arange(5.0)) == pytest.approx((2, math.nan, math.nan), nan_ok=True)
    assert estimates.mean(np.array([3.0])) == pytest.approx((3, math.nan, math.nan), nan_ok=True)


def test_the_schema_names_every_measure():
    assert set(get_args(MeasureName)) == set(MEASURES)
    with pytest.raises(TransnetError, match="Did you mean 'modularity'"):
        transnet.run({"environment": {"factors": 3}, "target": {"sparsity": 1}, "measures": ["modular"]})


def test_measures_of_a_known_network():
    """h1 feeds both outputs, h2 only one, and h3's weight is too small for it to be live."""
    start = {
        "h1": {"TF0": 1.0},
        "h2": {"TF1": 1.0},
        "h3": {"TF2": 1.0},
        "x": {"h1": 1.0, "h2": 1.0, "h3": 1e-3},
        "y": {"h1": 1.0},
    }
    targets = [{"gene": "x", "weights": {"TF0": 1, "TF1": 1}}, {"gene": "y", "weights": {"TF0": 1, "TF3": 1}}]
    scenario = {"environment": {"factors": 4}, "target": targets, "network": {"start": start}, "generations": 0}
    row = transnet.run(scenario | {"replicates": 1, "measures": list(MEASURES)}).replicates.iloc[0]
    assert (row.intermediates, row.shared_intermediates, row.narrowest_layer) == (3, 1, 2)
    assert (row.found, row.missed, row.spurious, row.edges, row.depth) == (3, 1, 0, 7, 2)
    assert row.settled_loss == pytest.approx(1 + 1e-6)
    assert row[["recovery_time", "fixations", "diversity", "settled_commonest_loss"]].isna().all()


@pytest.mark.parametrize("record_every", [1, 7])
def test_measures_of_a_history(record_every):
    scenario = {
        "seed": 1,
        "replicates": 3,
        "generations": 399,
        "record_every": record_every,
        "epsilon": 0.3,
        "environment": {"factors": 3},
        "target": {"weights": {"TF0": 1}},
        "population": {"size": 100, "mutation_rate": 0.05},
        "changes": {"every": 100, "targets": [{"weights": {"TF1": 1}}]},
        "measures": list(MEASURES),
    }
    result = transnet.run(scenario)
    table, history = result.replicates, result.history
    late = history[(history.generation >= 200) & (history.generation % record_every == 0)].groupby("replicate")
    for name, column in (("settled_loss", "loss"), ("settled_commonest_loss", "commonest_loss"), ("diversity",) * 2):
        assert table[name].tolist() == pytest.approx(late[column].mean().tolist())
    assert table.fixations.tolist() == history.groupby("replicate").fixations.max().tolist()
    assert table.total_offspring.tolist() == (100 * table.solved_at).tolist()
    middle = [sorted(times.fillna(math.inf))[1] for _, times in result.changes.groupby("replicate").recovery_time]
    assert table.recovery_time.fillna(math.inf).tolist() == middle
