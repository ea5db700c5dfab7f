"""Users' tables from end to end: the command line, and DataFrames that a results folder must keep."""

import itertools
import shutil
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_matrix
from typer.testing import CliRunner

import transnet
from transnet.cli import app
from transnet.formats.table.clean import size_factors
from transnet.formats.table.read import read_table
from transnet.formats.table.sources import write_frame
from transnet.runs.prepare import prepare
from transnet.runs.result import Result
from transnet.runs.resuming import prepare_again
from transnet.scenario.source import read_settings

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
        return found.factors, found.samples, found.all_levels.tolist(), found.notes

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


def sequenced(repression=0.0, genes=200):
    """Counts of independent genes at depths that differ tenfold, but that g0 may repress y."""
    rng = np.random.default_rng(0)
    logs = rng.normal(0, 0.4, (60, genes))
    logs[:, -1] = logs[:, -1] * (1 - repression**2) ** 0.5 - repression * logs[:, 0]
    counts = rng.poisson(np.geomspace(100, 1000, 60)[:, None] * 2**logs)
    return pd.DataFrame(counts, columns=[*(f"g{i}" for i in range(genes - 1)), "y"])


def on(table, **environment):
    return {"seed": 1, "replicates": 2, "environment": {"table": table, **environment}, "target": {"column": "y"}}


def test_depth_is_not_taken_for_regulation():
    assert transnet.run(on(sequenced())).scores.held_out_r2[0] < 0.05
    assert transnet.run(on(sequenced(), normalize=False, log2=True)).scores.held_out_r2[0] > 0.5


def test_a_repressor_among_counts_gets_its_weight():
    result = transnet.run(on(sequenced(0.8), factors=["g0"]) | {"folds": 0})
    assert result.regulators.weight[0] == pytest.approx(-0.8, abs=0.12)
    assert "corrected for sequencing depth" in result.notes[1]


def test_size_factors_follow_depth_and_not_one_induced_gene():
    counts = np.outer([1, 2, 4.0], [10, 20, 30, 40, 50])
    counts[0, 0] = 9000
    assert size_factors(counts)[0] == pytest.approx([0.5, 1, 2])
    sparse = np.array([[1, 0, 1, 0, 0], [0, 4, 0, 0, 0], [0, 0, 0, 5, 3], [0, 0, 0, 0, 0.0]])
    assert size_factors(sparse)[0] == pytest.approx([0.5, 1, 2, np.nan], nan_ok=True)


@pytest.mark.parametrize("table", [sequenced() / 7, sequenced() % 3, sequenced() - 200], ids=["TPM", "codes", "signed"])
def test_other_levels_are_used_as_they_are(table):
    assert np.array_equal(prepare(on(table)).measurements.levels[:].T, table)


def test_log2_adds_one_and_refuses_logs():
    table = pd.DataFrame({"a": [0, 1023, 7], "y": [1, 3, 255]})
    assert prepare(on(table, log2=True)).measurements.levels[:].tolist() == [[0, 10, 3], [1, 2, 8]]
    with pytest.raises(transnet.TransnetError, match="'a' is negative in sample 0.*log2"):
        prepare(on(table - 1, log2=True))


def test_a_small_panel_is_corrected_for_depth_only_if_the_user_says_so():
    table = sequenced(genes=12)
    with pytest.raises(transnet.TransnetError, match="raw counts.\n.*normalize = false\n.*normalize = true"):
        prepare(on(table))
    assert np.array_equal(prepare(on(table, normalize=False)).measurements.levels[:].T, table)
    assert "corrected" in prepare(on(table, normalize=True)).notes[1]
    assert "corrected" in prepare(on(table.assign(N_unmapped=table.g0))).notes[1]


@pytest.mark.parametrize("keys", [{}, {"factors": ["g0", "g1"]}, {"factors": ["g0"], "samples": ["1*", "2*"]}])
def test_a_table_is_read_as_the_version_that_began_its_run_read_it(keys):
    table = sequenced(genes=12)
    then = transnet.run(QUICK | on(table, normalize=True, **keys)).record
    settings = read_settings(QUICK | on(table))
    record = SimpleNamespace(facts=then.facts | {"versions": {"transnet": "0.2.0"}}, names=then.names)
    assert prepare_again(settings, record).environments[0].fingerprint() == then.facts["inputs"][0]
    with pytest.raises(transnet.TransnetError, match="has changed"):
        prepare_again(read_settings(QUICK | on(table.assign(y=table.y + table.g3))), record)


def test_doses_are_no_counts():
    doses = pd.DataFrame(itertools.product([0, 10, 1000], [0, 200], [1, 5], [50, 300]), columns=list("abcd"))
    table = doses.assign(y=140 + 9 * doses.a)
    assert pytest.approx(np.log2(table.to_numpy() + 1)) == prepare(on(table, log2=True)).measurements.levels[:].T


def test_a_condition_beside_counts_is_not_divided_by_depth():
    found = prepare(on(sequenced().assign(**{"Temperature (C)": [-4, 37] * 30}))).measurements
    assert found.levels[-2].tolist() == [-4, 37] * 30 and "corrected" in found.notes[1]


def test_a_later_table_needs_every_factor():
    changes = [{"at": 5, "environment": {"table": frame().drop(columns="σ70")}}]
    with pytest.raises(transnet.TransnetError, match="no gene 'σ70'"):
        prepare(on(frame()) | {"changes": changes})


def test_anndata_as_an_object_or_a_file_runs_as_its_table_does(tmp_path):
    anndata = pytest.importorskip("anndata")
    table = sequenced(0.8, genes=8).rename(index="cell{}".format) / 7
    obs = pd.DataFrame({"donor": list("abc") * 20, "quality": np.linspace(0, 1, 60)}, table.index)
    data = anndata.AnnData(csr_matrix(table.to_numpy(float)), obs, pd.DataFrame(index=table.columns))
    data.write_h5ad(tmp_path / "cells.h5ad")
    expected = transnet.run(on(table.assign(donor=obs.donor), groups="donor")).scores
    transnet.run(on(data, groups="donor"), out=tmp_path / "out")
    for source in (data, tmp_path / "cells.h5ad", tmp_path / "out" / "table.h5ad"):
        pd.testing.assert_frame_equal(transnet.run(on(source, groups="donor")).scores, expected)


def test_anndata_has_its_genes_in_var_and_its_levels_in_the_chosen_layer(tmp_path):
    anndata = pytest.importorskip("anndata")
    levels, symbols = np.random.default_rng(0).normal(size=(6, 4)), ["a", "b", "y", "c"]
    var = pd.DataFrame({"symbol": symbols, "length": range(4)}, [f"id{i}" for i in range(4)])
    obs = pd.DataFrame({"knockout": ["a", "b", "y", "c", "none", "none"]}, list("pqrstu"))
    data = anndata.AnnData(levels, obs, var, layers={"doubled": csr_matrix(2 * levels)})
    data.raw = anndata.AnnData(3 * levels, obs, var)
    data = data[:, :3].copy()
    transnet.run(QUICK | on(data, layer="raw"), out=tmp_path)
    for source in (data, tmp_path / "table.h5ad"):
        for layer, expected in ((None, levels[:, :3]), ("doubled", 2 * levels[:, :3]), ("raw", 3 * levels)):
            found = prepare(read_settings(on(source, layer=layer))).measurements
            assert found.factors == ["a", "b", "c"][: expected.shape[1] - 1]
            assert np.array_equal(found.levels, np.vstack([np.delete(expected, 2, 1).T, expected[:, 2]]))
    assert transnet.resume(tmp_path, {"generations": 20}).scenario["generations"] == 20
    assert len(transnet.compare(QUICK | on(data), {"environment.layer": ["X", "raw"]}).summary) == 2
    with pytest.raises(transnet.TransnetError, match="one of: X, raw, doubled"):
        transnet.run(on(data, layer="counts"))
    with pytest.raises(transnet.TransnetError, match="no AnnData"):
        transnet.run(on(frame(), layer="raw"))
