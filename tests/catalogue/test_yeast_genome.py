"""The finding that yeast-genome states."""

import numpy as np
import pytest

import transnet
from transnet.scenario.source import overridden, read_settings


@pytest.mark.parametrize("outputs", [1100, pytest.param(4410, marks=pytest.mark.slow)])
def test_a_genome_finds_its_regulators_and_no_others(outputs, tmp_path):
    result = transnet.run(overridden(read_settings("yeast-genome"), {"target.outputs": outputs}), out=tmp_path / "run")
    run, recovery, degrees = result.replicates.iloc[0], result.recovery.iloc[0], result.degrees()
    genes, factors = degrees[degrees.role == "output"], degrees[degrees.role == "factor"]
    assert (run.outcome, result.history.edges[0], recovery.spurious) == ("success", 0, 0)
    assert 4.3 < run.generations / run.edges < 5
    assert 0.98 < recovery.found / genes.true_degree.sum() < 1

    mean = 12_873 / 4410
    assert genes.true_degree.mean() == pytest.approx(mean, abs=3 * np.sqrt(mean * (mean - 1) / outputs))
    for group in (genes[genes.true_degree == 1], genes[genes.true_degree >= 5]):
        assert group.degree.sum() / group.true_degree.sum() > 0.975
    # No hubs: the spread is that of chance.
    assert factors.degree.var() / factors.degree.mean() == pytest.approx(1, abs=0.35)

    assert {path.stem for path in (tmp_path / "run").glob("*.svg")} == {"degrees", "hubs", "loss"}
    report = (tmp_path / "run" / "report.html").read_text("utf-8")
    assert "Degrees and hubs" in report
    assert f"has {genes.degree.sum():,} of the {genes.true_degree.sum():,.0f} true regulators" in report
    with pytest.raises(transnet.TransnetError, match="at most 1,000 outputs"):
        result.animate(tmp_path / "film.gif")
