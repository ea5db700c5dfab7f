"""Defaults on which the answer to a question depends."""

import pytest

import transnet
from transnet.runs.prepare import prepare

ONE_REGULATOR = {"seed": 1, "replicates": 10, "environment": {"factors": 12}, "target": {"weights": {"TF0": 1}}}


def test_a_population_succeeds_when_its_commonest_genotype_does_and_sooner_when_larger():
    times = []
    for size in (100, 1000, 10_000):
        result = transnet.run(ONE_REGULATOR | {"population": {"size": size}})
        within = result.history[result.history.commonest_loss <= 0.01]
        assert result.replicates.solved_at.tolist() == within.groupby("replicate").generation.min().tolist()
        times.append(result.replicates.solved_at.median())
    assert times[0] > times[1] > times[2]


def test_a_population_has_the_same_operators_at_every_depth():
    flat, deep = (prepare(ONE_REGULATOR | {"population": {}, "network": {"max_depth": d}}) for d in (1, 2))
    assert flat.scenario.mutation.rates == deep.scenario.mutation.rates
    assert transnet.run(ONE_REGULATOR | {"population": {}, "stop_at_success": False}).history.depth.max() == 1


@pytest.mark.parametrize(
    ("periods", "once", "budget"),
    [
        ([300], [], 2999),
        ([70], [], 1049),
        ([100], [], 999),
        ([], [500], 1500),
        ([300, 400], [], 3999),
        ([50], [700], 1699),
    ],
)
def test_a_default_run_ends_just_before_a_switch(periods, once, budget):
    other = {"weights": {"TF1": 1}}
    changes = [{"every": every, "targets": [other]} for every in periods] + [{"at": at, "target": other} for at in once]
    assert prepare(ONE_REGULATOR | {"changes": changes}).generations == budget
