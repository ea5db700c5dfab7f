"""Degrees and hubs, which say more than a drawing of a network with many genes."""

from collections.abc import Mapping

from markupsafe import Markup
from matplotlib.figure import Figure

from transnet.analysis.run_data import RunData
from transnet.view.plot.degrees import plot_degrees, plot_hubs
from transnet.view.report import page

LEAST_OUTPUTS = 20


def degree_figures(run: RunData, replicate: int) -> dict[str, Figure]:
    if len(run.record.names.outputs) < LEAST_OUTPUTS:
        return {}
    return {"degrees": plot_degrees(run, replicate), "hubs": plot_hubs(run, replicate)}


def degrees_section(pictures: Mapping[str, bytes]) -> Markup:
    captions = {
        "degrees": "How many genes have each number of regulators. A factor counts as a regulator, direct or not, "
        "if its knockout matters to selection.",
        "hubs": "The factors that came to regulate the most genes. True hubs would stand far beyond the mean.",
    }
    figures = [page.figure(pictures[name], caption) for name, caption in captions.items() if name in pictures]
    return page.section("Degrees and hubs", page.columns(*figures))
