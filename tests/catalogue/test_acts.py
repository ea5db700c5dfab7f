import pytest

import transnet
from transnet.scenario.source import overridden, read_settings


def test_a_bottleneck_brings_the_loss_to_the_drift_barrier_and_growth_undoes_it():
    history = transnet.run(overridden(read_settings("bottleneck"), {"replicates": 40})).history
    before, during, after = (
        history[history.generation.between(*span)].mean(numeric_only=True)
        for span in ((200, 299), (450, 599), (750, 900))
    )
    assert during.commonest_loss == pytest.approx(3 / (4 * 2 * (5 - 1)), rel=0.2)
    assert [before.loss, during.loss, after.loss] == pytest.approx([0.02, 0.09, 0.02], rel=0.2)
    assert [before.diversity, during.diversity, after.diversity] == pytest.approx([0.99, 0.27, 0.99], abs=0.03)


@pytest.mark.parametrize("replicates", [30, pytest.param(150, marks=pytest.mark.slow)])
def test_later_ancestors_adapt_sooner_but_every_one_gets_there(replicates):
    summary = transnet.compare(overridden(read_settings("replay-the-tape"), {"replicates": replicates})).summary
    assert (summary.success_rate == 1).all()
    assert summary.generations_high.iloc[-1] < summary.generations_low[0]
    if replicates == 150:
        assert summary.generations.tolist() == pytest.approx([100, 65, 50, 40], rel=0.2)
