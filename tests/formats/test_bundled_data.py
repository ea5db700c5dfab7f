from pathlib import Path

import pandas as pd

CATALOGUE = Path(__file__).parents[2] / "scenarios"


def bundled():
    return pd.read_csv(CATALOGUE / "ecoli_precise.csv", index_col="sample")


def test_the_columns_are_the_project_then_the_regulators_then_the_targets():
    regulators = (CATALOGUE / "ecoli_regulators.txt").read_text().split()
    targets = (CATALOGUE / "ecoli_targets.txt").read_text().split()
    assert (len(regulators), len(targets), len(bundled())) == (219, 62, 278)
    assert list(bundled()) == ["project", *regulators, *targets]


def test_the_cut_equals_an_independent_one(shared):
    levels = pd.read_csv(shared / "data/ecoli_precise.csv", index_col="sample")
    samples = pd.read_csv(shared / "data/ecoli_samples.csv", index_col="sample")
    pd.testing.assert_frame_equal(bundled().drop(columns="project"), levels, check_exact=True)
    pd.testing.assert_series_equal(bundled()["project"], samples["project"])


def test_the_licence_and_the_credit_travel_with_the_table():
    notice = (CATALOGUE / "ecoli_precise.LICENSE.txt").read_text()
    assert "Copyright (c) 2020 Systems Biology Research Group" in notice
    assert "Permission is hereby granted" in notice
    assert "Sastry et al. 2019" in notice
