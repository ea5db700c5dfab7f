import pytest

import transnet
from transnet.scenario.source import overridden, read_settings


@pytest.mark.parametrize("replicates", [10, pytest.param(100, marks=pytest.mark.slow)])
def test_a_high_mutation_rate_spares_lethal_mutations_but_not_harmful_ones(replicates):
    summary = transnet.compare(overridden(read_settings("robustness"), {"replicates": replicates})).summary
    rare, common = summary.iloc[0], summary.iloc[-1]
    assert common.lethal_share_high < rare.lethal_share_low and common.edges_high < rare.edges_low
    assert common.harmful_share_high > rare.harmful_share_low
    if replicates == 100:
        assert common.robustness_low > rare.robustness_high
        assert [rare.robustness, common.robustness] == pytest.approx([0.38, 0.44], abs=0.03)
        assert summary.harmful_share.between(0.33, 0.40).all()
        assert [rare.lethal_share, common.lethal_share] == pytest.approx([0.24, 0.12], abs=0.02)
