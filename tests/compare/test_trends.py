import math

import pytest

import transnet
from transnet.comparisons.trends import contrast, course
from transnet.results.estimates import Estimate

BASE = {
    "seed": 1,
    "replicates": 6,
    "generations": 80,
    "environment": {"factors": 5},
    "target": {"weights": {"TF0": 1.0, "TF1": 0.8, "TF2": 0.6}},
    "selection": {"samples": "exact"},
}


def points(values, reach=1.0):
    return {place: Estimate(value, value - reach, value + reach) for place, value in values.items()}


@pytest.mark.parametrize(
    ("values", "reach", "said"),
    [
        ({1000: 10, 1: 40}, 1, "falls from 40 to 10 as n goes from 1 to 1,000"),
        ({1: 10, 2: 40}, 1, "rises from 10 to 40 as n goes from 1 to 2"),
        ({1: 10, 2: 11}, 1, "shows no clear change (10 to 11) as n goes from 1 to 2"),
        ({1: 10, 2: 40}, math.nan, "goes from 10 to 40 as n goes from 1 to 2 (too few replicates to rule out chance)"),
        ({1: 10, 2: 90, 3: 40}, 1, "goes from 10 to 40 as n goes from 1 to 3, with a peak of 90 at 2"),
        ({1: 6, 2: 6}, 0, "stays at 6 as n goes from 1 to 2"),
        ({8: 33}, 1, "is 33 at n = 8"),
    ],
)
def test_a_direction_is_claimed_only_where_the_intervals_part(values, reach, said):
    assert course("n", points(values, reach)) == said


def test_categories_are_named_from_the_least():
    assert contrast("variant", points({"a": 9, "b": 2})) == "is 2 with b and 9 with a"
    assert contrast("seed", points({1: 3, 2: 2})) == "is 2 with seed = 2 and 3 with seed = 1 (which may be chance)"
    assert contrast("kind", points({"a": 2, "b": 3, "c": 9})).endswith("9 with c (the step from a to b may be chance)")


def test_each_setting_of_another_key_gets_a_sentence():
    vary = {"network.max_fan_in": [1, 2], "mutation.kind": ["mixed", "pursuit"]}
    answer = transnet.compare(BASE | {"measures": ["missed"], "generations": 400}, vary).answer()
    assert "from 2 to 1 as fan-in limit goes from 1 to 2. For mutator = pursuit, it falls from 2 to 1." in answer


def test_the_answer_follows_a_measure_along_a_key():
    scenario = BASE | {"measures": ["missed", "generations"]}
    answer = transnet.compare(scenario, {"network.max_fan_in": [1, 2, 3]}).answer()
    assert "The mean number of true regulators missed falls from 2 to 0 as fan-in limit goes from 1 to 3." in answer
    assert "with fan-in limit = 1 and 2, the target cannot be represented." in answer


def test_a_cell_out_of_time_is_told_from_one_out_of_reach():
    variants = {"narrow": {"network.max_fan_in": 2}, "brief": {"generations": 1}, "ample": {}}
    answer = transnet.compare(BASE | {"variants": variants}).answer()
    assert "; with narrow, the target cannot be represented; with brief, half or more never got there." in answer


def test_without_an_epsilon_there_is_no_goal():
    assert "goal" not in transnet.compare(BASE | {"epsilon": "none"}, {"network.max_fan_in": [1, 3]}).answer()


def test_a_cell_with_no_epsilon_is_not_said_to_have_missed_it():
    answer = transnet.compare(BASE | {"measures": ["generations"]}, {"epsilon": ["none", 0.1]}).answer()
    assert "with epsilon = none, it has no value" in answer
