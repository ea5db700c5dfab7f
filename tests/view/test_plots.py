import io
import xml.etree.ElementTree as ET

import numpy as np
import pandas as pd
import pytest
from matplotlib.patches import StepPatch
from PIL import Image

import transnet
from transnet import TransnetError
from transnet.view.network.key import mark_regulators
from transnet.view.network.layout import SharedLayout
from transnet.view.plot.history import Trajectories, spread_out
from transnet.view.report.film import Film
from transnet.view.style import new_figure

SMALL = {"seed": 1, "replicates": 3, "environment": {"factors": 10}, "target": {"weights": {"TF1": 1, "TF2": -0.5}}}
PLOTS = ("loss", "weights", "mutations", "regulators")


def labelled(figure, start):
    (artist,) = (child for child in figure.axes[0].get_children() if str(child.get_label()).startswith(start))
    return artist


def svg_texts(figure):
    content = io.BytesIO()
    figure.savefig(content, format="svg")
    return {"".join(text.itertext()) for text in ET.fromstring(content.getvalue()).findall(".//{*}text")}


def test_the_median_counts_replicates_that_have_stopped(lac):
    result, _ = lac
    losses = result.history.pivot(index="generation", columns="replicate", values="loss")
    line = labelled(result.plot.loss(), "median")
    assert line.get_xdata().tolist() == losses.index.tolist()
    assert line.get_ydata() == pytest.approx(losses.ffill().median(axis=1))
    assert line.get_ydata() != pytest.approx(losses.median(axis=1))


def test_epsilon_and_the_floor_are_marked():
    figure = transnet.run(SMALL | {"epsilon": 0.02, "generations": 20, "network": {"max_fan_in": 1}}).plot.loss()
    assert labelled(figure, "ε").get_ydata()[0] == 0.02
    assert labelled(figure, "floor").get_ydata()[0] == pytest.approx(0.5**2)


@pytest.mark.parametrize("record_every", [1, 7])
def test_a_long_history_is_sampled_with_its_changes(record_every):
    change = {"at": 2345, "target": {"weights": {"TF5": 1}}}
    settings = {"replicates": 1, "generations": 5000, "record_every": record_every, "changes": [change]}
    result = transnet.run(SMALL | settings | {"selection": {"samples": "exact"}})
    generations, losses = labelled(result.plot.loss(), "replicate 0").get_data()
    assert len(generations) < 1100 and {0, 2345, 5000} <= set(generations)
    assert losses == pytest.approx(result.history.set_index("generation").loss[generations])
    for name in ("loss", "weights", "mutations"):
        assert [line[0, 0] for line in labelled(getattr(result.plot, name)(), "change").get_segments()] == [2345]


def test_weights_follow_the_networks(lac):
    result, _ = lac
    generations, weights = labelled(result.plot.weights(3), "LacI").get_data()
    edges = (result.network(3, generation).get_edge_data("LacI", "lacZ", {"weight": 0}) for generation in generations)
    assert list(weights) == [edge["weight"] for edge in edges]


def test_the_areas_of_mutations_are_their_counts(lac):
    result, _ = lac
    areas = {}
    for patch in result.plot.mutations().findobj(StepPatch):
        top, ends, bottom = patch.get_data()
        areas[patch.get_label()] = 20 * (top - bottom) @ np.diff(ends)
    assert areas == pytest.approx(result.history.query("generation > 0").mutation.astype(str).value_counts().to_dict())


def test_predictions_are_the_network_applied_to_the_table(tmp_path):
    table = pd.DataFrame(np.random.default_rng(0).normal(5, 2, (40, 4)), columns=list("abcy"))
    table["y"] += 2 * table.a - table.b
    scenario = {"seed": 1, "replicates": 2, "generations": 40, "environment": {"table": table}}
    transnet.run(scenario | {"target": {"column": "y"}}, out=tmp_path)
    result, z = transnet.load(tmp_path), (table - table.mean()) / table.std(ddof=0)
    points = labelled(result.plot.predictions(1), "y: ")
    assert points.get_xdata() == pytest.approx(z.y, abs=1e-5)
    expected = sum(weight * z[factor] for factor, _, weight in result.network(1).edges(data="weight"))
    assert points.get_ydata() == pytest.approx(expected, abs=1e-5)
    assert f"R² = {1 - result.replicates.loss[1]:.3f}" in points.get_label()
    assert (tmp_path / "predictions.svg").exists()
    with pytest.raises(TransnetError, match="not a measured target"):
        result.plot.predictions(gene="a")


def test_plots_draw_in_the_axes_given(lac):
    figure = new_figure()
    for name, ax in zip(PLOTS, figure.subplots(2, 2).flat, strict=True):
        assert getattr(lac[0].plot, name)(ax=ax) is figure
        assert ax.has_data()


def test_names_stay_text_in_figures(hostile, hostile_scenario):
    names = {name for name in hostile_scenario["environment"]["factors"] if len(name) < 18}
    assert names <= svg_texts(hostile[0].plot.regulators())
    pair = {"_x": 1.0, "a$b_c$": 1.0}
    result = transnet.run(hostile_scenario | {"target": {"weights": pair}})
    assert set(pair) <= svg_texts(result.plot.weights())


@pytest.mark.parametrize(
    "settings",
    [
        {"generations": 0},
        {"network": {"start": {"TF1": 1, "TF2": -0.5}}},
        {"network": {"start": {"TF1": 0.9}}, "mutation": {"offspring": 1, "rates": {"adjust": 1}}},
        {"generations": 30, "population": {"size": 50}},
        {"generations": 1200, "replicates": 1, "changes": [{"every": 2, "targets": [{"weights": {"TF3": 1}}]}]},
    ],
    ids=["no generations", "no loss", "extinct", "population", "many changes"],
)
@pytest.mark.filterwarnings("error")
def test_unusual_runs_are_plotted_without_warnings(settings, tmp_path):
    result = transnet.run(SMALL | settings, out=tmp_path)
    figure = new_figure(10, 8)
    for name, ax in zip(PLOTS, figure.subplots(2, 2).flat, strict=True):
        getattr(result.plot, name)(ax=ax)
    assert "Replicates with the regulator" in svg_texts(figure)
    assert (tmp_path / "muller.svg").exists() == ("population" in settings)


def test_bad_requests_say_what_would_work(lac, tmp_path):
    result, _ = lac
    for request, message in [
        (lambda: result.plot.weights(20), "replicates 0 to 19"),
        (lambda: result.plot.mutations(-1), "replicates 0 to 19"),
        (result.plot.predictions, "measured target"),
        (result.plot.muller, "population"),
        (lambda: result.animate(tmp_path / "a.mp4"), r"\.gif"),
        (lambda: result.animate(tmp_path / "a.gif", frames=0), "1 to 500"),
        (lambda: result.animate(tmp_path / "a.gif", 99), "replicates 0 to 19"),
        (lambda: result.animate(tmp_path / "absent" / "a.gif"), "Could not write"),
    ]:
        with pytest.raises(TransnetError, match=message):
            request()
    assert not list(tmp_path.iterdir())


def test_an_animation_has_a_frame_for_each_generation_chosen(hostile, tmp_path):
    hostile[0].animate(tmp_path / "a.gif", replicate=1, frames=3)
    with Image.open(tmp_path / "a.gif") as gif:
        assert gif.n_frames == 3


def test_genes_keep_their_places_and_never_share_one():
    layered = {"target": {"sparsity": 5}, "network": {"max_fan_in": 3, "max_depth": 3}, "environment": {"factors": 60}}
    result = transnet.run(SMALL | layered | {"replicates": 1, "generations": 600, "stop_at_success": False})
    graphs = [mark_regulators(frame.graph) for frame in Film.of(result, 0, 60).frames]
    shared_layout, places = SharedLayout(graphs), {}
    for graph in graphs:
        positions = shared_layout.positions(graph)
        assert len({positions[gene] for gene in graph}) == len(graph)
        assert all(places.setdefault(gene, positions[gene]) == positions[gene] for gene in graph)
    assert len(set(places.values())) < len(places)


@pytest.mark.parametrize("last", [0, 1, 5, 59, 60, 10**9])
@pytest.mark.parametrize("count", [4, 5, 60])
def test_a_choice_of_generations_is_bounded_and_ends_with_the_last(last, count):
    chosen = spread_out(last, count)
    assert len(chosen) <= count and chosen[-1] == last and chosen[0] == 0


def test_a_comparison_has_a_loss_curve_for_each_cell(compared):
    comparison, _ = compared
    ends = [line.get_ydata()[-1] for line in comparison.plot_loss().axes[0].lines if "fan-in" in line.get_label()]
    assert ends == pytest.approx(comparison.summary.loss)
    assert comparison.plot_loss(comparison.cells[1]).axes[0].lines[0].get_ydata()[-1] == ends[1]


def test_the_stack_of_mutations_has_every_operator():
    scenario = {"environment": {"factors": 4, "kind": "binary"}, "target": {"formula": "TF0 xor TF1"}, "seed": 1}
    network, rates = {"gate": "sigmoid", "max_depth": 2}, {"recruit": 1}
    result = transnet.run(scenario | {"network": network, "mutation": {"rates": rates}, "generations": 5})
    assert "recruit" in set(result.history.mutation)
    assert "recruit" in result.plot.mutations().axes[0].get_legend_handles_labels()[1]


OTHER = {"weights": {"TF1": 1, "TF3": -0.5}}


def test_a_history_thinned_in_step_with_the_changes_shows_its_recoveries_and_says_what_it_lacks():
    scenario = SMALL | {"generations": 199, "changes": [{"every": 40, "targets": [OTHER]}]}
    whole, thin = (transnet.run(scenario | {"record_every": step}) for step in (1, 40))
    ends, epsilon = range(39, 200, 40), whole.scenario["epsilon"]
    assert whole.history[whole.history.generation.isin(ends)].loss.max() <= epsilon
    comparison = transnet.compare(thin.scenario, {"seed": [1]})
    for figure in (thin.plot.loss(), comparison.plot_loss()):
        curve = dict(labelled(figure, ("median", "seed")).get_xydata())
        assert max(curve[end] for end in ends) <= epsilon < min(curve[end + 1] for end in ends[:-1])
        assert any(text.startswith("Recorded mostly just after a change") for text in svg_texts(figure))
    assert "may overstate it" in thin.notes[0] and not whole.notes


def test_points_that_are_spread_in_step_with_many_changes_show_both_ends_of_a_turn():
    result = transnet.run(SMALL | {"replicates": 1, "generations": 2400, "changes": [{"every": 4, "targets": [OTHER]}]})
    late = Trajectories.of(result, [0], points=20).curve(0)[:, 0]
    assert {240, 243, 480, 483} <= set(late)
