"""Opens reports as files in Chromium. Every test also fails on a console message, a dialog or a request."""

import csv
import io
import re
from xml.etree import ElementTree

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex

import transnet
from transnet.scenario.source import read_settings
from transnet.view.network.svg import network_svg
from transnet.view.report.page import asset

LAPTOP, PHONE = 1200, 390
at_both_widths = pytest.mark.parametrize("width", [pytest.param(LAPTOP, marks=pytest.mark.slow), PHONE])


@pytest.fixture
def visit(browser):
    context, faults = (
        browser.new_context(offline=True, has_touch=True, permissions=["clipboard-read", "clipboard-write"]),
        [],
    )

    context.set_default_timeout(10_000)

    def open_report(folder, width=LAPTOP):
        page, address = context.new_page(), (folder / "report.html").as_uri()
        page.set_viewport_size({"width": width, "height": 800})
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda fault: faults.append(fault))
        page.on("request", lambda sent: sent.url.startswith((address, "data:", "blob:")) or faults.append(sent.url))
        page.goto(address)
        return page

    yield open_report
    context.close()
    assert not faults


def shown(page, name):
    return page.locator(f"[data-show={name}]").inner_text()


def edges(page):
    return {text for text in page.locator(".weights td:first-child").all_text_contents() if "→" in text}


def edges_of(graph):
    return {f"{u} → {v}" for u, v in graph.edges}


def places(page):
    return page.locator(".player .network text").evaluate_all(
        "all => all.map(t => [t.textContent, t.x.baseVal[0].value, t.y.baseVal[0].value])"
    )


def test_the_slider_changes_the_network(lac, visit):
    result, folder = lac
    page, best = visit(folder), result.best_replicate
    assert edges(page) == edges_of(result.network(best))
    last, last_places = page.locator(".network").screenshot(), places(page)
    marker = page.locator(".chart circle").bounding_box()

    page.get_by_role("slider").fill("0")
    assert (shown(page, "generation"), shown(page, "mutation"), edges(page)) == ("0", "founder", set())
    assert shown(page, "loss") == f"{0.8**2 + 1 + 0.3**2:.3g}"
    assert page.locator(".network").screenshot() != last
    assert page.locator(".chart circle").bounding_box()["x"] < marker["x"]
    assert all(place in last_places for place in places(page))

    page.get_by_role("slider").press("ArrowRight")
    assert (shown(page, "generation"), edges(page)) == ("1", edges_of(result.network(best, 1)))


def test_a_replicate_is_chosen_and_played_to_its_end(lac, visit):
    result, folder = lac
    page = visit(folder)
    page.clock.install()
    page.get_by_role("combobox").select_option("4")
    page.get_by_role("button", name="Play").press("Enter")
    assert int(shown(page, "generation")) < result.replicates.generations[4]
    page.clock.run_for(60_000)
    assert int(shown(page, "generation")) == result.replicates.generations[4]
    assert page.locator(".play").inner_text() == "Play"


def test_names_stay_text_and_fit_a_phone(hostile, hostile_scenario, visit):
    result, folder = hostile
    page = visit(folder, width=360)
    assert page.title() == page.locator("h1").text_content() == hostile_scenario["title"]
    assert page.get_by_text(hostile_scenario["description"], exact=True).is_visible()
    assert set(page.locator(".network text").all_text_contents()) == set(result.network(result.best_replicate))
    assert edges(page) == edges_of(result.network(result.best_replicate))
    assert page.locator("b:not(.events b), i, u, img:not([src^='data:'])").count() == 0
    assert page.locator("img").evaluate_all("all => all.length && all.every(image => image.naturalWidth > 0)")
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_the_heat_map_leads_to_each_cell(compared, visit):
    comparison, folder = compared
    page = visit(folder)
    for number in range(4):
        page.locator(".heat").first.get_by_role("link").nth(number).press("Enter")
        result = comparison.result(number)
        assert edges(page) == edges_of(result.network(comparison.typical_replicate(result)))
        assert page.locator(".player option:checked").text_content().startswith(comparison.cells[number]["variant"])
    assert page.locator("b:not(.events b)").count() == 0


def chosen(page):
    return page.locator(".player option:checked").text_content()


def tip_after_tap(page, locator):
    """Tap a point at which the element lies on top."""
    locator.scroll_into_view_if_needed()
    x, y = locator.evaluate("""shape => {
        const box = shape.getBoundingClientRect(), hits = [];
        for (let x = Math.ceil(box.left); x < box.right; x += 3)
            for (let y = Math.ceil(box.top) - 4; y < box.bottom + 4; y += 2)
                if (shape.contains(document.elementFromPoint(x, y))) hits.push([x, y]);
        return hits[hits.length >> 1];
    }""")
    page.touchscreen.tap(x, y)
    return page.get_by_role("tooltip").inner_text()


def downloaded(page, control):
    with page.expect_download() as download:
        control.click()
    return download.value.path().read_text("utf-8-sig")


@at_both_widths
def test_each_event_is_a_link_to_its_generation(switched, visit, width):
    result, folder = switched
    page, best = visit(folder, width), result.best_replicate
    page.locator(".events").get_by_role("link", name="The target changed").click()
    assert shown(page, "generation") == "500"
    page.locator(".events").get_by_role("link", name=re.compile("Gained [^;]*LacI →")).first.click()
    generation = int(shown(page, "generation").replace(",", ""))
    assert "LacI" in result.network(best, generation) and "LacI" not in result.network(best, generation - 1)
    assert edges(page) == edges_of(result.network(best, generation))
    assert "added a regulator" in page.locator(".story").inner_text()
    page.go_back()
    assert shown(page, "generation") == "500"


@at_both_widths
def test_back_forward_and_reload_keep_the_menu_and_the_player_together(lac, visit, width):
    result, folder = lac
    page = visit(folder, width)

    def assert_shows(replicate, generation=None):
        assert chosen(page).startswith(f"{replicate}:")
        weights = [float(text.replace("−", "-")) for text in page.locator(".weights .number").all_text_contents()]
        expected = nx.get_edge_attributes(result.network(replicate, generation), "weight").values()
        assert sorted(weights) == pytest.approx(sorted(expected), rel=5e-3)

    one, other = [replicate for replicate in range(3) if replicate != result.best_replicate][:2]
    page.get_by_role("combobox").select_option(str(one))
    page.get_by_role("slider").press("Home")
    page.get_by_role("slider").press("ArrowRight")
    page.locator("#replicates").get_by_role("link", name=str(other), exact=True).click()
    assert_shows(other)
    page.go_back()
    assert_shows(one, 1)
    page.go_back()
    assert_shows(result.best_replicate)
    page.go_forward()
    page.get_by_role("navigation").get_by_role("link", name="Scenario").click()
    page.reload()
    assert_shows(one, 1)
    page.goto((folder / "report.html").as_uri() + "?replicate=none&generation=x")
    assert_shows(result.best_replicate)
    page.go_back()
    assert_shows(one, 1)


@at_both_widths
def test_the_muller_plot_follows_the_replicate_and_names_its_bands(switched, visit, width):
    result, folder = switched
    page = visit(folder, width)
    for replicate in range(2):
        page.get_by_role("combobox").select_option(str(replicate))
        born = result.descent(replicate).generation.iloc[-1]
        band = page.locator(f".band[data-tip^='Born in generation {born:,},']").last
        assert tip_after_tap(page, band).startswith(f"Born in generation {born:,}, it ")
        labels = page.locator(".muller .labels text")
        assert "founder" in labels.all_text_contents() and any("gains" in t for t in labels.all_text_contents())
        boxes = [label.bounding_box() for label in labels.all()]
        assert not any(
            abs(a["y"] - b["y"]) < 12 and a["x"] < b["x"] < a["x"] + a["width"] for a in boxes for b in boxes
        )


@at_both_widths
def test_two_cells_side_by_side_show_a_waist(waists, visit, width):
    page = visit(waists[1], width)
    left, right = page.locator("[data-side=left]"), page.locator("[data-side=right]")

    def live_genes(side):
        return {text.text_content() for text in side.locator("text[fill='#222222']").all()} - set("abc")

    assert "narrowest layer: 1;" in left.locator("strong").inner_text() and live_genes(left) == set("ps")
    assert "narrowest layer: 3;" in right.locator("strong").inner_text() and live_genes(right) == set("pqrstu")
    widest = "svg => Math.max(...[...svg.querySelectorAll('.edge path')].map(p => p.getAttribute('stroke-width')))"
    assert left.locator("svg").evaluate(widest) == right.locator("svg").evaluate(widest)
    right.get_by_role("combobox").select_option("0")
    left.get_by_role("combobox").select_option("2")
    page.reload()
    assert [side.get_by_role("link").inner_text()[:4] for side in (left, right)] == ["stro", "wide"]
    page.go_back()
    assert left.get_by_role("link").inner_text().startswith("narrow")
    assert left.locator("option:checked").text_content().startswith("narrow")
    assert min(text.bounding_box()["height"] for text in page.locator("#side-by-side text").all()) >= 8
    assert page.evaluate("document.documentElement.scrollWidth") == width

    page.locator(".gallery").get_by_role("link", name="wide").click()
    assert page.locator(".weights tr").count() == 21
    assert tip_after_tap(page, page.locator(".player .edge[data-tip^='s → output']")) == "s → output: +0.5"


@at_both_widths
def test_a_cell_beyond_reach_says_so_and_words_are_explained(compared, visit, width):
    comparison, folder = compared
    page = visit(folder, width)
    page.locator(".heat").first.get_by_role("link").first.click()
    assert "fan-in limit = 1" in chosen(page) and "cannot be represented" in chosen(page)
    assert f"Floor {0.8**2 + 0.6**2:.3g} " in shown(page, "levels")
    for section, words in ((".player", set()), ("#summary", {"In brackets"})):
        assert {"Loss", "Epsilon (ε)", "Floor"} | words <= set(page.locator(f"{section} .terms dt").all_inner_texts())
    assert not re.findall(r"max_fan_in|selection\.samples", page.locator("body").inner_text())
    # The interval is in the cell. For 0 successes in 3, Wilson's ends at 1.96² / (3 + 1.96²).
    assert "(0% to 56%)" in page.locator(".heat").first.locator("td").first.inner_text()
    page.go_back()
    assert "fan-in limit = 3" in chosen(page)


def test_figures_and_tables_can_be_taken_away(compared, visit):
    comparison, folder = compared
    page, summary = visit(folder), comparison.summary
    section = page.locator("#summary")
    table = pd.read_csv(io.StringIO(downloaded(page, section.get_by_text("Download CSV"))))
    assert table.variant.tolist() == ["<b>$^$", "<b>$^$", "'=2", "'=2"]
    pd.testing.assert_frame_equal(table.iloc[:, 1:], summary.iloc[:, 1:], check_dtype=False, rtol=1e-5)

    def pasted():
        return list(csv.reader(page.evaluate("navigator.clipboard.readText()").splitlines(), delimiter="\t"))

    section.get_by_text("Copy table").click()
    assert [len(row) for row in pasted()] == [len(summary.columns)] * 5
    for selector, rows in (("#summary tbody", 4), (".heat tbody", 2)):
        page.locator(selector).first.evaluate("body => getSelection().selectAllChildren(body)")
        page.keyboard.press("Control+c")
        assert len(pasted()) == rows and len({len(row) for row in pasted()}) == 1

    figure = downloaded(page, page.locator("#figures").get_by_text("Download SVG").last)
    assert figure == (folder / "loss.svg").read_text("utf-8")
    network = ElementTree.fromstring(downloaded(page, page.get_by_text("Download network")))
    assert {"TF1", "TF2", "TF3", "output", "activates"} <= (
        texts := {text.text for text in network.iterfind(".//{*}text")}
    )
    assert set(page.locator(".stage .edge").evaluate_all("all => all.map(edge => edge.dataset.tip)")) < texts
    assert downloaded(page, page.get_by_text("Download scenario.toml")) == (folder / "scenario.toml").read_text("utf-8")


def test_on_a_phone_rows_keep_their_names_and_the_focus_is_never_hidden(compared, visit):
    page = visit(compared[1], PHONE)
    holder = page.locator("#summary .scroll")
    assert holder.evaluate("holder => (holder.scrollLeft = 1e4, holder.scrollLeft)") > 100
    assert holder.locator("td").first.bounding_box()["x"] == pytest.approx(holder.bounding_box()["x"], abs=1)
    for image in page.locator("figure img").all():  # 9 points of text take 12 pixels at full size
        assert image.evaluate("image => 12 * image.width / image.naturalWidth") > 7

    page.get_by_text("Download scenario.toml").focus()
    hidden_by = """() => {
        const focus = document.activeElement, bar = document.querySelector("nav");
        return bar.contains(focus) ? null : bar.getBoundingClientRect().bottom - focus.getBoundingClientRect().top;
    }"""
    while (overlap := page.evaluate(hidden_by)) is not None:
        assert overlap <= 0, page.evaluate("document.activeElement.outerHTML.slice(0, 80)")
        page.keyboard.press("Shift+Tab")


def test_one_network_needs_only_its_own_style_and_script(visit, tmp_path):
    picture = network_svg(nx.DiGraph([("<crp>", "lacZ", {"weight": -0.8})]), legend=True)
    html = f"<meta charset=utf-8><style>{asset('network.css')}</style>{picture}<script>{asset('network.js')}</script>"
    (tmp_path / "report.html").write_text(html, "utf-8")
    page = visit(tmp_path)
    assert tip_after_tap(page, page.locator(".reach")) == "<crp> → lacZ: −0.8"


def written(tmp_path_factory, scenario):
    folder = tmp_path_factory.mktemp("report")
    return transnet.run(scenario, out=folder), folder


def genes(page):
    rows = page.locator(".genes tbody tr").evaluate_all("all => all.map(row => [...row.cells].map(c => c.textContent))")
    return {name: rest for name, *rest in rows}


def number(text):
    return float(text.replace("−", "-"))


def charted(page):
    """The traces behind the chosen film's chart, by name."""
    film = "players[0].films[document.querySelector('.player select').value]"
    return {trace["name"]: trace for trace in page.evaluate(f"{film}.behaviour.traces")}


@at_both_widths
def test_the_time_course_and_the_genes_follow_the_replicate(tmp_path_factory, visit, width):
    result, folder = written(tmp_path_factory, read_settings("persistence-detector") | {"replicates": 3})
    page, drawn = visit(folder, width), set()
    for replicate in range(3):
        page.get_by_role("combobox").select_option(str(replicate))
        graph, traces = result.network(replicate), charted(page)
        drawn.add(page.locator("[data-trace=Z]").inner_html())
        assert "".join("#" if level > 0 else " " for level in traces["X"]["levels"]).split() == ["#", "##", "#" * 9]
        levels = pd.DataFrame({"X": traces["X"]["levels"], "A": -1, "B": -1})
        assert traces["Z"]["levels"] == pytest.approx(transnet.predict(graph, levels).Z.tolist(), abs=0.01)
        rows, costs = genes(page), result.knockouts(replicate, edges=False).set_index("regulator").effect
        assert set(rows) == set(graph) and number(rows["Z"][1]) == pytest.approx(graph.nodes["Z"]["basal"], rel=5e-3)
        assert {name: number(rows[name][2]) for name in costs.index} == pytest.approx(costs.to_dict(), rel=5e-3)
    assert page.get_by_text("In a rule, each gene responds to the step before").is_visible()
    assert len(drawn) == 3 and page.locator("#what-replicate-0-does, figure [data-name=time_course]").count() == 0
    page.get_by_role("slider").press("Home")
    assert page.locator(".levels svg").is_hidden()  # it is not this frame's
    page.get_by_role("button", name="Go to it").click()
    assert page.locator(".levels svg").is_visible()


def test_a_truth_table_shows_every_output_and_each_genes_rule(tmp_path_factory, visit):
    table = pd.DataFrame({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1], "both": [0, 0, 0, 1], "only": [0, 0, 1, 0]})
    start = {"both": {"a": 1, "b": 1, "basal": -1}, "only": {"a": 1, "b": -1, "basal": -1}}
    scenario = {"seed": 1, "replicates": 1, "generations": 0, "network": {"gate": "threshold", "start": start}}
    scenario |= {"environment": {"table": table}, "target": [{"column": "both"}, {"column": "only"}]}
    page = visit(written(tmp_path_factory, scenario)[1], PHONE)
    assert {name: row[0] for name, row in genes(page).items()}.items() >= {
        "both": "a and b",
        "only": "a and not b",
    }.items()
    assert {name: trace["levels"] for name, trace in charted(page).items()} == (2 * table - 1).to_dict("list")
    assert tip_after_tap(page, page.locator("[data-trace=only] [data-tip]").nth(2)) == "only 1, target 1"
    assert {"Gate", "Basal level", "Knockout cost"} <= set(page.locator(".player .terms dt").all_inner_texts())
    assert page.get_by_text("runs only with table.csv in the same folder").is_visible()


def test_every_frame_names_its_mutation_and_a_loss_of_0_has_its_own_line(switched, visit):
    result, folder = switched
    page, told = visit(folder), set()
    slider = page.get_by_role("slider")
    for frame in range(1, int(slider.get_attribute("max")) + 1):
        slider.fill(str(frame))
        mutation, story = shown(page, "mutation"), page.locator(".story").inner_text()
        generation = int(shown(page, "generation").replace(",", ""))
        old, new = result.networks(result.best_replicate, [generation - 1, generation])
        is_same = nx.get_edge_attributes(old, "weight") == nx.get_edge_attributes(new, "weight")
        assert (mutation == "none") == is_same and (mutation == "rival clone") == ("A rival" in story)
        told.add(mutation)
    assert {"rival clone", "none"} < told

    def height():
        return float(page.locator(".chart circle").get_attribute("cy"))

    least, axis = height(), page.locator(".chart text[text-anchor=end]", has_text=re.compile("^0$"))
    slider.fill("0")
    assert shown(page, "loss") == "0" and least + 15 < height() == float(axis.get_attribute("y")) - 4
    ax = result.plot.loss().axes[0]
    (median,) = (line for line in ax.get_lines() if line.get_label().startswith("median of"))
    assert ax.get_yticklabels()[0].get_text() == "0" and median.get_ydata()[0] == ax.get_yticks()[0]


def test_a_download_is_the_whole_table_or_says_where_that_is(tmp_path_factory, visit):
    scenario = {"seed": 1, "replicates": 150, "generations": 3, "environment": {"factors": 40}}
    result, folder = written(tmp_path_factory, scenario | {"target": {"weights": {"TF0": 1}}})
    page = visit(folder)
    table = pd.read_csv(io.StringIO(downloaded(page, page.locator("#replicates").get_by_text("Download CSV"))))
    assert table.loss.tolist() == pytest.approx(result.replicates.loss.tolist(), rel=1e-5)

    names = [f"f{i}" for i in range(50)]
    start = {f"g{i}": dict.fromkeys(names[: 20 + i], 1.0) for i in range(30)}
    scenario = {"seed": 1, "replicates": 1, "generations": 0, "environment": {"factors": names}}
    scenario |= {"network": {"start": start}, "target": [{"gene": g, "weights": w} for g, w in start.items()]}
    result, folder = written(tmp_path_factory, scenario)
    page = visit(folder, PHONE)
    section = page.locator("#loss-and-regulators")
    assert section.get_by_text("The whole table is regulators.csv").is_visible()
    assert not section.get_by_text("Download CSV").count() and len(pd.read_csv(folder / "regulators.csv")) == 1035
    links = page.locator("a[download]").evaluate_all("all => all.map(link => link.download)")
    assert {"degrees.svg", "hubs.svg", "loss.svg"} <= set(links)
    degrees = pd.read_csv(io.StringIO(downloaded(page, page.locator("#degrees-and-hubs").get_by_text("Download CSV"))))
    assert degrees.iloc[:, 1:].to_numpy() == pytest.approx(np.array([[34.5, 49] * 2, [20.7, 30] * 2]))


def test_on_a_phone_the_cell_and_the_loss_stand_by_the_network_and_keys_work(waists, compared, visit):
    page = visit(compared[1], PHONE)
    cell = page.locator(".heat").first.locator("td").last
    cell.click(position={"x": 3, "y": 3})
    assert page.locator(".chosen").inner_text() == chosen(page) and "=2, fan-in limit = 3" in chosen(page)
    readout, network = (page.locator(f".player {part}").bounding_box() for part in (".readout", ".network"))
    assert 0 < readout["y"] < network["y"] < network["y"] + network["height"] < 800
    last = int(shown(page, "generation"))
    page.get_by_role("button", name="Play").press("Home")
    page.locator(".story").click()
    page.keyboard.press("ArrowRight")
    assert 0 < int(shown(page, "generation")) < last
    page.get_by_role("combobox").first.focus()
    page.go_back()
    assert cell.get_by_role("link").evaluate("link => link === document.activeElement")

    page = visit(waists[1], 280)
    assert page.locator(".stage .beyond").is_visible()
    page.set_viewport_size({"width": LAPTOP, "height": 800})
    page.locator(".stage .beyond").wait_for(state="hidden")


def test_a_download_says_whose_it_is_and_gives_its_own_loss(switched, visit):
    result, folder = switched
    page = visit(folder)
    page.get_by_role("combobox").select_option("1")
    page.get_by_role("slider").press("Home")

    def last_line(control):
        return ElementTree.fromstring(downloaded(page, control)).findall(".//{*}text")[-1].text

    assert result.network_losses[1] > 0  # unlike the founder's, which is perfect
    assert last_line(page.get_by_text("Download network")) == "Replicate 1, generation 0: loss 0."
    for control in (page.get_by_text("Download curve"), page.locator(".clones").get_by_text("Download SVG")):
        assert last_line(control) == "Replicate 1."


def test_the_keys_step_through_the_cell_that_the_heat_map_opened(compared, visit):
    page = visit(compared[1])
    page.locator(".heat").first.get_by_role("link").last.click()
    cell, last = chosen(page), int(shown(page, "generation"))
    page.keyboard.press("ArrowLeft")
    assert chosen(page) == cell and int(shown(page, "generation")) < last
    assert "median success rate" not in page.locator("#networks").inner_text()


def test_a_list_that_is_cut_off_says_so(waists, visit):
    page = visit(waists[1], PHONE)
    page.locator(".gallery").get_by_role("link", name="wide").click()
    page.locator(".weights .more").wait_for()
    page.locator(".weights tbody").evaluate("rows => rows.replaceChildren(rows.firstChild)")
    page.locator(".weights .more").wait_for(state="hidden")


def scrolls_sideways(page, section):
    return page.locator(f"{section} .pan").evaluate_all("all => all.some(pan => pan.scrollWidth > pan.clientWidth)")


@pytest.mark.parametrize("width", [LAPTOP, PHONE])
def test_a_tangled_network_is_played_as_the_matrix_that_draw_shows(tmp_path_factory, visit, width):
    scenario = read_settings("robustness") | {"replicates": 1, "generations": 20, "measures": []}
    del scenario["variants"], scenario["question"]
    result, folder = written(tmp_path_factory, scenario)
    page = visit(folder, width)
    assert not scrolls_sideways(page, "#networks") and page.locator(".key").is_hidden()
    for key, generation in (("Home", 0), ("End", 20)):
        page.get_by_role("slider").press(key)
        graph, ax = result.network(0, generation), result.draw(0, generation=generation).axes[0]
        squares = page.locator(".network .edge")
        assert squares.all_text_contents() == [text.get_text() for text in ax.texts[: graph.size()]]
        fills = squares.evaluate_all("all => all.map(edge => edge.firstChild.getAttribute('fill'))")
        assert fills == list(map(to_hex, ax.collections[0].get_facecolors())) and edges(page) == edges_of(graph)

    regulator, gene = next((u, v) for u, v in graph.edges if u != v)
    square = page.locator(f".edge[data-tip^='{regulator} → {gene}:']")
    assert tip_after_tap(page, square).startswith(f"{regulator} → {gene}: ")
    row, column = (page.locator(".network").get_by_text(name, exact=True) for name in (gene, regulator))
    box, row, column = square.bounding_box(), row.first.bounding_box(), column.last.bounding_box()
    assert box["y"] < row["y"] + row["height"] / 2 < box["y"] + box["height"]
    assert box["x"] < column["x"] + column["width"] / 2 < box["x"] + box["width"]
    saved = ElementTree.fromstring(downloaded(page, page.get_by_text("Download network")))
    assert {"Regulator", "activates"} <= (texts := {text.text for text in saved.iterfind(".//{*}text")})
    assert "threshold gate" not in texts  # which is in the key of the arrows


def test_a_panel_keeps_no_room_for_the_wirings_on_the_way(tmp_path, visit):
    scenario = read_settings("varying-goals") | {"replicates": 1, "generations": 300}
    comparison = transnet.compare(scenario, out=tmp_path)
    page = visit(tmp_path)
    assert not scrolls_sideways(page, "#side-by-side")
    for side in page.locator("[data-side]").all():
        graph = comparison.result(int(side.get_by_role("combobox").input_value())).network()
        tips = side.locator(".edge").evaluate_all("all => all.map(edge => edge.dataset.tip)")
        assert {tip.partition(":")[0] for tip in tips} == edges_of(graph)
