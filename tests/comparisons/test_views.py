import io
import signal
import subprocess
import sys
import time
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from explorer_process import BLOWS
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from rich.console import Console

import transnet
from transnet.cli import main
from transnet.cli.commands import _values
from transnet.comparisons import compare as cells
from transnet.errors import TransnetError
from transnet.results.store import Store
from transnet.view.network.layout import layout

BASE = {"seed": 3, "replicates": 6, "generations": 60, "environment": {"factors": 12}, "target": {"sparsity": 3}}
HOSTILE = ["a$b_c$", "</script>", "[red]σ70", "=1+1", "_hidden"]


def texts(figure):
    svg = io.StringIO()
    figure.savefig(svg, format="svg")
    return ["".join(node.itertext()) for node in ElementTree.fromstring(svg.getvalue()).findall(".//{*}text")]


def printed(comparison):
    console = Console(file=io.StringIO(), width=120)
    console.print(comparison)
    return console.file.getvalue()


def test_two_keys_give_a_table_and_a_heat_map_that_say_why_a_cell_has_no_time():
    comparison = transnet.compare(BASE, {"network.max_fan_in": [2, 3], "generations": [2, 60]})
    words = texts(comparison.plot())
    assert (words.count("represented"), words.count("reachable goal")) == (2, 1)
    assert f"{comparison.summary.generations[3]:g}" in words
    rows = [" ".join(line.split()) for line in printed(comparison).splitlines()]
    starts = ["2 60 6 cannot be represented –", "3 2 6 missed a reachable goal –"]
    starts.append(f"3 60 6 reached the goal {comparison.summary.generations[3]:g} (")
    assert all(any(row.startswith(start) for row in rows) for start in starts)


def test_three_keys_give_small_multiples_with_intervals_and_no_colliding_text():
    vary = {"network.max_fan_in": [2, 3], "environment.factors": [10, 40, 160], "selection.samples": [100, "exact"]}
    comparison = transnet.compare(BASE, vary)
    figure, summary = comparison.plot(["generations", "loss"]), comparison.summary
    figure.savefig(io.BytesIO(), format="png", dpi=figure.dpi)
    assert [ax.get_title() for ax in figure.axes] == ["conditions sampled = 100", "conditions sampled = exact"] * 2
    assert figure.axes[2].get_ylim() == figure.axes[3].get_ylim() and figure.axes[2].get_xlabel() == "factors"
    for ax, samples in zip(figure.axes[2:], [100, "exact"], strict=True):
        cells = summary[summary["selection.samples"] == samples]
        bars = [bar[:, 1] for lines in ax.findobj(LineCollection) for bar in lines.get_segments()]
        assert np.array(bars) == pytest.approx(cells[["loss_low", "loss_high"]].to_numpy())
    words = [*figure.texts, *figure.legends]
    for ax in figure.axes:
        marks = [line for line in ax.lines if line.get_gid()]
        words += [ax.title, ax.xaxis.label, ax.yaxis.label, *ax.get_xticklabels(), *marks]
    extents = [word.get_window_extent() for word in words if word.get_window_extent().width]
    assert not any(a.overlaps(b) for a, b in combinations(extents, 2))


def test_a_comparison_is_plotted_in_the_users_axes():
    comparison = transnet.compare(BASE, {"network.max_fan_in": [2, 3, 4], "environment.factors": [10, 20]})
    figure = Figure()
    curves, grid = figure.subplots(1, 2)
    assert comparison.plot("loss", ax=curves) is comparison.plot("loss", kind="heatmap", ax=grid) is figure
    losses = comparison.summary.loss.to_numpy().reshape(3, 2)
    assert np.array([line.get_ydata() for line in curves.lines]) == pytest.approx(losses.T)
    assert grid.collections[0].get_array().data == pytest.approx(losses)
    assert (curves.get_xlabel(), grid.get_ylabel(), len(figure.axes)) == ("fan-in limit", "fan-in limit", 2)
    with pytest.raises(TransnetError, match="one measure"):
        comparison.plot(["loss", "edges"], ax=curves)


def test_names_stay_text():
    variants = {name: {"seed": seed} for seed, name in enumerate(HOSTILE)}
    comparison = transnet.compare(BASE | {"replicates": 1}, {"network.max_fan_in": [3, 4]}, variants=variants)
    for figure in (comparison.plot("loss"), comparison.plot("spurious", kind="heatmap")):
        assert set(HOSTILE) <= set(texts(figure))
    assert "a$b_c$, fan-in limit = 3" in texts(comparison.draw([0]))
    assert all(name in printed(comparison) for name in HOSTILE)
    with pytest.raises(TransnetError, match="Did you mean 'edges'"):
        comparison.plot("edge")


@pytest.mark.parametrize(("values", "scale"), [([10, 40, 70, 100], "linear"), ([10, 100, 1000], "log")])
def test_the_axis_follows_the_spacing_of_the_values(values, scale):
    comparison = transnet.compare(BASE | {"generations": 1}, {"environment.factors": values})
    assert comparison.plot("loss").axes[0].get_xscale() == scale


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("2, 3,", [2, 3]),
        ("[2,3]", [2, 3]),
        ("100,exact,default", [100, "exact", None]),
        ("[1,2],[3]", [[1, 2], [3]]),
        ("{add=1,adjust=1},{add=2}", [{"add": 1, "adjust": 1}, {"add": 2}]),
        ('"a,b",5\'UTR,c', ["a,b", "5'UTR", "c"]),
    ],
)
def test_varied_values_are_read_as_typed(text, values):
    assert _values(text) == values


def test_the_command_writes_a_folder_and_fails_if_a_cell_does(tmp_path, monkeypatch, capsys):
    execute = cells.execute
    monkeypatch.setattr(cells, "execute", lambda run, *rest: execute(run, *rest) if run.limits[0] > 2 else 1 / 0)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["transnet", "compare", "lac-operon", "--vary", "network.max_fan_in=2,3"])
    with pytest.raises(SystemExit) as ended:
        main()
    assert ended.value.code == 1
    assert "network.max_fan_in = 2: ZeroDivisionError" in capsys.readouterr().out
    folder = tmp_path / "lac-operon-results"
    assert pd.read_csv(folder / "summary.csv")["replicates"].tolist() == [0, 20]
    assert {"scenario.toml", "replicates.csv", "comparison.svg", "network.svg"} <= {p.name for p in folder.iterdir()}


def wait_until_saved(folder, process):
    while process.poll() is None:
        if (folder / "scenario.toml").exists() and Store.open(folder / "results.sqlite").part("cell-0").states():
            return
        time.sleep(0.05)


@pytest.mark.slow
@pytest.mark.parametrize(("blow", "status"), BLOWS)
def test_a_killed_command_resumes_to_the_unbroken_tables(blow, status, tmp_path):
    """The cells cannot succeed, so they are still running at the first save."""
    arguments = "lac-operon --vary seed=1,2,3 --set network.max_fan_in=1 --set replicates=4 --set generations=150000"
    command = [sys.executable, "-m", "transnet", "compare", *arguments.split(), "--workers", "2"]
    with subprocess.Popen([*command, "--out", tmp_path / "out"], stderr=subprocess.PIPE, text=True) as process:
        wait_until_saved(tmp_path / "out", process)
        process.send_signal(blow)
        assert ("transnet resume" in process.stderr.read()) == (blow == signal.SIGINT)
    assert process.returncode == status
    part = transnet.load(tmp_path / "out")
    assert part.unfinished and any(part.store.part(f"cell-{number}").states() for number in range(3))
    resumed = transnet.resume(tmp_path / "out", workers=2)
    whole = transnet.compare(resumed.scenario, workers=2)
    pd.testing.assert_frame_equal(resumed.summary, whole.summary, check_exact=True)
    for number in range(3):
        pd.testing.assert_frame_equal(resumed.result(number).history, whole.result(number).history, check_exact=True)


def test_first_success_and_success_after_the_last_change_are_named_apart():
    two, three = ({"weights": {f"TF{i}": 1 for i in range(count)}} for count in (2, 3))
    variants = {"short": {"generations": 1}, "changed": {"changes": [{"at": 50, "target": three}]}}
    scenario = BASE | {"target": two, "network": {"max_fan_in": 2}, "measures": ["generations"]}
    comparison = transnet.compare(scenario, variants=variants)
    assert comparison.summary.success_rate.tolist() == [0, 0]
    said = comparison.answer()
    assert "6 of 6 ever reached the goal with changed against 0 of 6 with short" in said
    assert "Of 12 replicates in all, 6 reached the goal at some time. Judged after the last change" in said
    shown = " ".join(texts(comparison.plot(["generations", "success_rate"])))
    assert "generations to first success" in shown and "Success rate after the last change" in shown


def test_a_cell_that_was_interrupted_is_drawn_as_unfinished_and_not_as_failed(tmp_path, monkeypatch):
    def execute(run, *rest, whole=cells.execute):
        if run.limits[0] == 3:
            raise KeyboardInterrupt
        whole(run, *rest)

    monkeypatch.setattr(cells, "execute", execute)
    with pytest.raises(KeyboardInterrupt):
        transnet.compare(BASE, {"network.max_fan_in": [2, 3]}, out=tmp_path)
    shown = texts(transnet.load(tmp_path).draw())
    assert "unfinished" in shown and "failed" not in shown


def test_modules_are_shaded_in_an_order_that_does_not_depend_on_the_process():
    weights = {f"TF{i}": 1.0 for i in range(8)}
    scenario = BASE | {"replicates": 1, "generations": 0, "target": {"weights": weights}, "measures": ["modularity"]}
    comparison = transnet.compare(scenario | {"network": {"start": {"output": weights}}}, {"seed": [1]})
    places = layout(comparison.result(0).network())
    assert [shade.center for shade in comparison.draw().axes[0].patches] == [places[gene] for gene in sorted(places)]
