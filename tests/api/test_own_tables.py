"""Users' tables from end to end: the command line, and DataFrames that a results folder must keep."""

import shutil

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

import transnet
from transnet.cli import app
from transnet.formats.table.frames import write_frame
from transnet.formats.table.read import read_table
from transnet.runs.result import Result

HOSTILE = ["#1 hit", "NA", "=1+1", "1-Mar", "007", 'a,"b"', "σ70", "</script>", "# note", "nan", "a;b\tc", "-", "'x"]
QUICK = {"seed": 1, "replicates": 2, "generations": 15, "folds": 0}


@pytest.fixture(autouse=True)
def no_figures(monkeypatch):
    monkeypatch.setattr(Result, "publish", lambda self, folder: None)


def frame(seed=0):
    levels = pd.DataFrame(np.random.default_rng(seed).normal(size=(12, len(HOSTILE) + 1)), columns=[*HOSTILE, "y"])
    levels.iloc[2, 1] = np.nan
    return levels


@pytest.mark.parametrize(
    "table",
    [
        frame(),
        frame().T,
        frame().astype("float32").rename_axis("y2"),
        frame().set_index([list("aabbccddeeff"), [f"#{i}" for i in range(12)]]),
        frame().T.rename_axis("gene").reset_index(),
    ],
)
def test_a_dataframe_is_saved_so_that_its_run_resumes_and_repeats(tmp_path, table):
    scenario = QUICK | {"environment": {"table": table}, "target": {"column": "y"}}
    expected = transnet.run(scenario | {"generations": 30})
    assert len(expected.record.names.factors) == len(HOSTILE)
    transnet.run(scenario, out=tmp_path / "first")
    transnet.load(tmp_path / "first").save(tmp_path / "second")
    shutil.rmtree(tmp_path / "first")
    resumed = transnet.resume(tmp_path / "second", {"generations": 30})
    for result in (resumed, transnet.run(transnet.load(tmp_path / "second").scenario)):
        pd.testing.assert_frame_equal(result.history, expected.history, check_exact=True)
        pd.testing.assert_frame_equal(result.regulators, expected.regulators, check_exact=True)


def test_each_dataframe_of_a_changing_environment_is_saved(tmp_path):
    changes = [{"at": 5, "environment": {"table": frame(seed=1)}}]
    scenario = QUICK | {"environment": {"table": frame()}, "target": {"column": "y"}, "changes": changes}
    first = transnet.run(scenario, out=tmp_path)
    pd.testing.assert_frame_equal(transnet.run(tmp_path / "scenario.toml").history, first.history, check_exact=True)


def test_editing_a_dataframe_after_a_run_does_not_change_what_is_saved(tmp_path):
    table = frame()
    first = transnet.run(QUICK | {"environment": {"table": table}, "target": {"column": "y"}})
    table["y"] = table["NA"]
    first.save(tmp_path)
    pd.testing.assert_frame_equal(transnet.run(tmp_path / "scenario.toml").history, first.history, check_exact=True)


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.lists(st.text("a1#,\"' \n\r.-=é", max_size=4), min_size=3, max_size=3), st.booleans())
def test_a_saved_dataframe_reads_as_the_dataframe_does(tmp_path_factory, names, is_transposed):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(3, 5)), index=names, columns=[*names, "crp", "y"])
    table = table.T if is_transposed else table
    write_frame(table, path := tmp_path_factory.mktemp("frame") / "table.csv")

    def read(source):
        try:
            found = read_table(source, targets=["y"])
        except transnet.TransnetError as error:
            return str(error).replace(str(path), "The DataFrame")
        return found.factors, found.samples, found.levels.tolist(), found.notes

    assert read(path) == read(table)


def test_weights_and_a_founder_match_a_table_in_any_letter_case():
    table = frame().rename(columns={"NA": "gadE", "007": "crp"})
    clean = {"target": {"gene": "lacZ", "weights": {"crp": 1.0}}, "network": {"start": {"lacZ": {"gadE": 0.5}}}}
    loud = {"target": {"gene": "lacZ", "weights": {"CRP": 1.0}}, "network": {"start": {"LACZ": {"GADE": 0.5}}}}
    one, other = (transnet.run(QUICK | {"environment": {"table": table}} | keys) for keys in (clean, loud))
    pd.testing.assert_frame_equal(one.history, other.history)


def test_the_command_line_needs_no_scenario_and_counts_what_it_left_out(tmp_path):
    table = frame().iloc[:, -4:].set_axis(["crp", "hns", "fis", "y"], axis=1).assign(flat=1.5)
    table.loc[0, "y"] = table.loc[[3, 4], "crp"] = np.nan
    table.T.to_csv(tmp_path / "levels.tsv", sep="\t", index_label="gene")
    (tmp_path / "factors.txt").write_text("CRP\nhns\nflat\n")
    arguments = f"run --table {tmp_path}/levels.tsv --target Y --factors {tmp_path}/factors.txt --out {tmp_path}/out"
    output = CliRunner().invoke(app, [*arguments.split(), "--set", "generations=10", "--workers", "1"]).output
    for expected in ("2 factors", "1 sample with no value", "1 constant factor", "2 missing factor", "Held-out R²"):
        assert expected in output
