import io
import shutil

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from rich.console import Console

import transnet
from transnet.comparisons import compare as cells
from transnet.errors import TransnetError
from transnet.results.store import Store
from transnet.scenario.source import overridden, read_settings

BASE = {
    "seed": 3,
    "replicates": 6,
    "generations": 60,
    "environment": {"factors": 12},
    "target": {"sparsity": 3},
    "selection": {"samples": 200},
}
FAN_IN = "network.max_fan_in"
VARY = {FAN_IN: [2, 3], "network.max_depth": [1, 2]}


@pytest.fixture(autouse=True)
def no_figures(monkeypatch):
    monkeypatch.setattr(transnet.Comparison, "publish", lambda self, folder: None)


def assert_same(left, right):
    assert_frame_equal(left.summary, right.summary, check_exact=True)
    assert_frame_equal(left.replicates, right.replicates, check_exact=True)
    for number in range(len(left.cells)):
        assert_frame_equal(left.result(number).history, right.result(number).history, check_exact=True)


@pytest.mark.parametrize(("section", "key", "value"), [("time", "response", 2), ("development", "start", "random")])
def test_a_variants_unquoted_key_leaves_the_rest_of_its_section(section, key, value):
    scenario = BASE | {"replicates": 1, "generations": 0, section: {"steps": 20}}
    filled = transnet.compare(scenario, variants={"a": {section: {key: value}}}).result("a").scenario[section]
    assert (filled["steps"], filled[key]) == (20, value)


def test_a_cell_equals_a_run_with_its_settings():
    comparison = transnet.compare(BASE, VARY)
    assert comparison.summary[list(VARY)].to_numpy().tolist() == [[2, 1], [2, 2], [3, 1], [3, 2]]
    for cell in comparison.cells:
        alone, result = transnet.run(overridden(BASE, cell)), comparison.result(cell)
        rows = comparison.replicates[(comparison.replicates[list(cell)] == pd.Series(cell)).all(axis=1)]
        assert_frame_equal(rows.drop(columns=list(cell)).reset_index(drop=True), alone.replicates, check_exact=True)
        assert_frame_equal(result.history, alone.history, check_exact=True)
        assert result.scenario == alone.scenario


@pytest.mark.parametrize("workers", [2, 7])
def test_workers_change_nothing(workers):
    assert_same(transnet.compare(BASE, VARY), transnet.compare(BASE, VARY, workers))


def test_adding_or_reordering_values_changes_no_other_cell():
    few = transnet.compare(BASE, VARY).replicates
    many = transnet.compare(BASE, {"network.max_depth": [2, 1], FAN_IN: [5, 3, 2]}).replicates
    kept = many[many[FAN_IN] != 5].sort_values([*VARY, "replicate"], ignore_index=True)
    assert_frame_equal(kept[few.columns], few, check_exact=True)


def test_an_omitted_seed_is_drawn_once_and_recorded():
    comparison = transnet.compare(overridden(BASE, {"seed": None}), VARY)
    assert {comparison.result(number).scenario["seed"] for number in range(4)} == {comparison.scenario["seed"]}
    assert_same(comparison, transnet.compare(comparison.scenario))


def test_the_summary_tells_the_floor_from_the_budget():
    """With weights 1, 0.5 and 0.5, a fan-in of 2 leaves 0.25; no lineage makes three edges in two generations."""
    scenario = BASE | {"target": {"weights": {"TF0": 1, "TF1": 0.5, "TF2": 0.5}}, "mutation": {"offspring": 3000}}
    comparison = transnet.compare(scenario, {FAN_IN: [2, 3], "generations": [2, 200]})
    summary = comparison.summary
    assert summary.budget.tolist() == [2, 200, 2, 200]
    assert summary.floor.tolist() == [0.25, 0.25, 0, 0]
    assert summary.representable.tolist() == [0, 0, 1, 1]
    assert summary.success_rate.tolist() == [0, 0, 0, 1]
    assert summary.generations.isna().tolist() == [True, True, True, False]
    assert summary.generations_low[:3].tolist() == [2, 200, 2]
    solved = comparison.result({FAN_IN: 3, "generations": 200}).replicates
    assert summary.generations[3] == solved.generations.median()
    assert summary.total_offspring[3] == 3000 * solved.generations.median()
    assert "In 2 of 4 cells the target cannot be represented" in comparison.answer()
    assert "12 cannot be represented; 6 missed a reachable goal; 6 reached the goal" in comparison.answer()


def test_an_extinct_lineage_counts_as_never_succeeding():
    comparison = transnet.compare(BASE | {"replicates": 40}, {"mutation.offspring": [60]})
    row, outcomes = comparison.summary.iloc[0], comparison.replicates.outcome
    assert 0 < (outcomes == "success").mean() == row.success_rate < 0.5 < row.extinction_rate
    assert np.isnan(row.generations)


def test_only_derived_defaults_that_differ_are_shown():
    comparison = transnet.compare(BASE, {"environment.factors": [10, 100]})
    assert comparison.derived == {"mutation.offspring": [60 * 10 + 2000, 60 * 100 + 2000]}
    assert comparison.summary["mutation.offspring"].tolist() == [2600, 8000]


def test_values_of_every_kind_are_cells(tmp_path):
    vary = {
        "target.weights": [{"TF0": 1.0}, {"TF1": -1.0, "TF2": 0.5}],
        "selection.samples": [50, "exact", None],
        "environment.factors": [["TF0", "TF1", "TF2"], 4],
        "epsilon": np.array([0.05]),
    }
    scenario = BASE | {"target": {}, "replicates": 1}
    transnet.compare(scenario, vary, out=tmp_path / "out")
    comparison = transnet.load(tmp_path / "out")
    assert comparison.summary["selection.samples"][:6:2].tolist() == [50, "exact", "default"]
    cell = {"target.weights": {"TF2": 0.5, "TF1": -1}, "selection.samples": None, "environment.factors": 4}
    assert comparison.number(cell) == 11
    assert "selection.samples" in comparison.result(cell).derived
    assert comparison.result(cell).target() == {"output": {"TF1": -1.0, "TF2": 0.5}}
    assert_same(comparison, transnet.compare(read_settings(tmp_path / "out" / "scenario.toml")))


@pytest.mark.parametrize("quote", ['"', ""])
def test_a_file_gives_keys_quoted_or_not_and_paths_beside_it(tmp_path, quote):
    (tmp_path / "few.txt").write_text("crp\nlacI\n")
    (tmp_path / "more.txt").write_text("crp\nlacI\nfis\n")
    (tmp_path / "study.toml").write_text(
        f"""replicates = 2
        target.weights = {{ crp = 1 }}
        [vary]
        {quote}environment.factors{quote} = ["few.txt", "more.txt"]
        [variants.start]
        [variants."v1.2"]
        {quote}mutation.kind{quote} = "pursuit"
        """
    )
    comparison = transnet.run(tmp_path / "study.toml")
    assert comparison.axes == {"variant": ["start", "v1.2"], "environment.factors": ["few.txt", "more.txt"]}
    scenario = comparison.result({"variant": "v1.2", "environment.factors": tmp_path / "more.txt"}).scenario
    assert (scenario["mutation"]["kind"], len(scenario["environment"]["factors"])) == ("pursuit", 3)
    assert scenario["target"]["weights"] == {"crp": 1}


def test_setting_a_varied_key_holds_it_for_every_cell():
    scenario = BASE | {"vary": VARY}
    assert transnet.run(overridden(scenario, {FAN_IN: 3})).keys == ["network.max_depth"]
    assert isinstance(transnet.run(overridden(scenario, {FAN_IN: 3, "network.max_depth": 1})), transnet.Result)
    assert overridden(scenario, {f"vary.{FAN_IN}": [4]})["vary"] == VARY | {FAN_IN: [4]}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "nothing to compare"),
        ({"vary": {"network.max_fanin": [2]}}, "Did you mean 'max_fan_in'"),
        ({"vary": {FAN_IN: [2, 3, 0]}}, "In the cell network.max_fan_in = 0"),
        ({"vary": {FAN_IN: []}}, "no values"),
        ({"vary": {FAN_IN: [2, 3, 2.0]}}, "twice"),
        ({"vary": {"target.weights": [{"a": 1, "b": 2}, {"b": 2, "a": 1}]}}, "twice"),
        ({"vary": {FAN_IN: 2}}, "should be a list"),
        ({"vary": {FAN_IN: "2,3"}}, "should be a list"),
        ({"vary": [FAN_IN]}, "should be a table"),
        ({"vary": {"epsilon": [0.1, float("nan")]}}, "epsilon = nan"),
        ({"vary": {"target.sparsity": [2, 13]}}, "target.sparsity = 13"),
        ({"vary": {"seed": range(1000), "replicates": range(1, 1000)}}, "the limit is 100,000"),
        ({"vary": {"environment.table": [pd.DataFrame()]}}, "DataFrame"),
        ({"vary": {FAN_IN: [2]}, "variants": {"a": {FAN_IN: 3}}}, "both varied and set"),
        ({"variants": {"a": {}, "b": {}}}, "same settings"),
        ({"variants": {"a": {}, "b": {"mutation.kind": "greedy"}}}, "In the cell b: mutation.kind"),
        ({"variants": {"a": 3}}, "variant 'a' should be a table"),
        ({"vary": VARY, "workers": 0}, "workers"),
        ({"vary": VARY, "client": "127.0.0.1:8786"}, "Client"),
    ],
)
def test_bad_input_is_refused_before_any_cell_runs(arguments, message, tmp_path, monkeypatch):
    monkeypatch.setattr(cells, "execute", lambda *_: pytest.fail("a cell ran"))
    with pytest.raises(TransnetError, match=message):
        transnet.compare(BASE, out=tmp_path / "out", **arguments)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ({FAN_IN: 2}, "Several cells"),
        ({FAN_IN: 9}, "values are: 2, 3"),
        ({"max_fan_in": 2}, "Did you mean"),
        (4, "0 to 3"),
    ],
)
def test_a_wrong_cell_is_refused(cell, message):
    with pytest.raises(TransnetError, match=message):
        transnet.compare(BASE | {"generations": 1}, VARY).result(cell)


def test_a_count_of_successes_comes_with_the_budget_that_cut_others_short():
    scenario = {"seed": 1, "replicates": 4, "environment": {"factors": 9}, "target": {"sparsity": 3}}
    short = transnet.compare(scenario | {"generations": 2}, {FAN_IN: [1, 6]})  # a fan-in of 1 could never do
    assert "4 replicates used up the 2 generations allowed" in short.answer()
    assert "used up" not in transnet.compare(scenario, {FAN_IN: [1, 6]}).answer()


def failing_at(fan_in, error):
    execute = cells.execute

    def fail_or_execute(experiment, *rest):
        if experiment.limits[:2] == (fan_in, 1):
            raise error
        execute(experiment, *rest)

    return fail_or_execute


def test_a_failed_cell_is_reported_the_rest_go_on_and_a_resume_retries_it(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(cells, "execute", failing_at(2, MemoryError("no room")))
        broken = transnet.compare(BASE, VARY, 2, tmp_path / "out")
    assert broken.failures == transnet.load(tmp_path / "out").failures == {0: "MemoryError: no room"}
    assert broken.summary["replicates"].tolist() == [0, 6, 6, 6]
    assert len(broken.replicates) == 18
    with pytest.raises(TransnetError, match="no room"):
        broken.result(0)
    console = Console(file=io.StringIO())
    console.print(broken)
    assert "1 of 4 cells failed" in console.file.getvalue()
    assert_same(transnet.resume(tmp_path / "out"), transnet.compare(BASE, VARY))


def test_an_interrupt_is_no_failed_cell_and_keeps_the_finished_ones(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(cells, "execute", failing_at(3, KeyboardInterrupt()))
        with pytest.raises(KeyboardInterrupt):
            transnet.compare(BASE, VARY, out=tmp_path / "out")
    assert transnet.load(tmp_path / "out").unfinished
    with monkeypatch.context() as patch:
        patch.setattr(cells, "execute", failing_at(2, AssertionError("a finished cell ran again")))
        resumed = transnet.resume(tmp_path / "out")
    assert_same(resumed, transnet.compare(BASE, VARY))


def test_a_full_disk_ends_the_comparison(tmp_path, monkeypatch):
    save = Store.save

    def save_to_full_disk(store, checkpoint):
        with store.writing() as connection:
            connection.execute("PRAGMA max_page_count = 1")
        save(store, checkpoint)

    with monkeypatch.context() as patch:
        patch.setattr(Store, "save", save_to_full_disk)
        with pytest.raises(TransnetError, match="free some space"):
            transnet.compare(BASE, VARY, out=tmp_path / "out")
    assert_same(transnet.resume(tmp_path / "out"), transnet.compare(BASE, VARY))


@pytest.mark.parametrize("more", [{"generations": 90}, {"replicates": 8}])
def test_an_extension_equals_the_longer_comparison(more, tmp_path):
    scenario = BASE | {"measures": ["settled_loss"]}
    transnet.compare(scenario, VARY, out=tmp_path / "out")
    assert_same(transnet.resume(tmp_path / "out", more), transnet.compare(scenario | more, VARY))


@pytest.mark.parametrize(
    ("scenario", "vary", "message"),
    [
        (overridden(BASE, {"generations": None}), {FAN_IN: [3]}, "have already run"),
        (BASE, {"generations": [5, 9]}, "varies"),
    ],
)
def test_an_extension_cannot_cut_or_merge_cells(scenario, vary, message, tmp_path):
    before = transnet.compare(scenario, vary, out=tmp_path / "out")
    with pytest.raises(TransnetError, match=message):
        transnet.resume(tmp_path / "out", {"generations": 10})
    assert_same(transnet.load(tmp_path / "out"), before)


@pytest.fixture
def measured(tmp_path):
    levels = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 5)), columns=list("abcde"))
    levels.to_csv(tmp_path / "levels.csv", index=False)
    scenario = BASE | {"environment": {"table": tmp_path / "levels.csv"}, "target": {}, "folds": 0}
    return levels, scenario | {"vary": {"target.column": ["a", "b"]}}


def test_a_folder_moves_and_opens_without_its_inputs(measured, tmp_path):
    levels, scenario = measured
    comparison = transnet.compare(scenario)
    assert comparison.measures[0] != "generations"
    assert comparison.summary.success_rate.isna().all()
    comparison.save(tmp_path / "out")
    levels.assign(c=levels.c**2).to_csv(tmp_path / "levels.csv", index=False)
    with pytest.raises(TransnetError, match="has changed"):
        transnet.resume(tmp_path / "out")
    (tmp_path / "levels.csv").unlink()
    assert_same(transnet.load(shutil.move(tmp_path / "out", tmp_path / "moved")), comparison)


def test_a_data_frame_is_saved_for_a_resume(measured, tmp_path):
    levels, scenario = measured
    scenario |= {"environment": {"table": levels}}
    comparison = transnet.compare(scenario, out=tmp_path / "out")
    assert_frame_equal(transnet.run(comparison.result("b").scenario).history, comparison.result("b").history)
    assert_same(
        transnet.resume(tmp_path / "out", {"generations": 70}), transnet.compare(scenario | {"generations": 70})
    )


def test_cells_that_do_not_fit_in_memory_are_prepared_again(measured, monkeypatch):
    kept = transnet.compare(measured[1])
    monkeypatch.setattr(cells, "_KEPT_BYTES", 0)
    assert_same(transnet.compare(measured[1]), kept)


def test_a_variant_may_be_a_plug_in(tmp_path):
    def clones(parent, rng, m):
        return [parent.copy()]

    variants = {"built in": {}, "frozen": {"mutator": clones}}
    comparison = transnet.compare(BASE | {"replicates": 2}, variants=variants, out=tmp_path / "out")
    assert comparison.summary.edges.gt(0).tolist() == [True, False]
    assert transnet.run(comparison.result("frozen").scenario).replicates.edges.tolist() == [0, 0]
    assert_same(transnet.load(tmp_path / "out"), comparison)
    with pytest.raises(TransnetError, match="same `variants`"):
        transnet.resume(tmp_path / "out", {"replicates": 3})
    with pytest.raises(TransnetError, match="differ from those"):
        transnet.resume(tmp_path / "out", variants={"frozen": {"mutator": print}})
    resumed = transnet.resume(tmp_path / "out", {"replicates": 3}, variants=variants)
    assert_same(resumed, transnet.compare(BASE | {"replicates": 3}, variants=variants))


def test_a_cell_repeats_with_the_dataframes_of_its_changes(tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(12, 3)), columns=["a", "b", "y"])
    changes = [{"at": 3, "environment": {"table": frame**3}}, {"every": 4, "environments": [{"smoothness": 0.5}]}]
    scenario = {"seed": 1, "replicates": 2, "generations": 9, "environment": {"table": frame}, "changes": changes}
    cell = transnet.compare(scenario | {"target": {"column": "y"}}, {"network.max_fan_in": iter([1, 2])}).result(1)
    cell.save(tmp_path)
    for again in (cell.scenario, tmp_path / "scenario.toml"):
        assert_frame_equal(transnet.run(again).history, cell.history)


def test_a_loaded_cell_still_names_its_variants_plugin(tmp_path):
    def absolute(predicted, ideal):
        return abs(predicted - ideal)

    scenario = {"seed": 1, "replicates": 1, "generations": 2, "environment": {"factors": 3}, "target": {"sparsity": 1}}
    transnet.compare(scenario, variants={"plain": {}, "mine": {"loss": absolute}}, out=tmp_path / "out")
    loaded = transnet.load(tmp_path / "out")
    assert "plugins" not in loaded.result("plain").scenario
    with pytest.raises(TransnetError, match="absolute"):
        transnet.run(loaded.result("mine").scenario)
