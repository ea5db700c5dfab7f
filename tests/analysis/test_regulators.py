"""The table of regulators where replicates disagree."""

import pytest

import transnet


@pytest.mark.parametrize("gate", ["linear", "sigmoid"])
@pytest.mark.parametrize(("turned", "sign"), [(1, "+"), (4, "+-"), (5, "+-"), (9, "-")])
def test_opposite_signs_are_counted_and_leave_no_single_sign(gate, turned, sign):
    change = {"at": 1, "replicates": list(range(turned)), "target": {"weights": {"a": -0.5, "b": 0.5}}}
    scenario = {"seed": 1, "replicates": 10, "generations": 200, "changes": [change], "network": {"gate": gate}}
    scenario |= {"environment": {"factors": ["a", "b"]}, "target": {"weights": {"a": 0.5, "b": 0.5}}}
    table = transnet.run(scenario).regulators.set_index("regulator")[["sign", "activates", "represses"]]
    assert table.loc["a"].tolist() == [sign, 10 - turned, turned]
    assert table.loc["b"].tolist() == ["+", 10, 0]
