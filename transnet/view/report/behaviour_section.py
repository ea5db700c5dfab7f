"""The part of a report that shows what the best network does, where its weights alone do not say it."""

from collections.abc import Mapping

from markupsafe import Markup
from matplotlib.figure import Figure

from transnet.analysis.run_data import RunData
from transnet.scenario.exactness import has_formula
from transnet.view.plot.response import plot_response
from transnet.view.plot.time_course import plot_time_course
from transnet.view.report import page


def behaviour_figures(run: RunData, replicate: int) -> dict[str, Figure]:
    """Return a time course or a response by the name of its file; neither for the paper's model."""
    scenario = run.record.scenario
    if "environment" in (scenario.plugins or ()):
        return {}
    if scenario.time:
        return {"time_course": plot_time_course(run, replicate)}
    return {"response": plot_response(run, replicate)} if run.record.names.gates or has_formula(scenario) else {}


def behaviour_section(run: RunData, pictures: Mapping[str, bytes]) -> Markup:
    episodes = "the table's episodes" if run.record.scenario.environment.time else "32 random episodes"
    first = " for its first output" if len(run.record.names.outputs) > 1 else ""
    captions = {
        "response": f"What the network with the least loss computes{first}, as its regulators vary.",
        "time_course": f"The network with the least loss, step by step. Of {episodes}, this is the one in which the "
        "target moves most.",
    }
    figures = [page.figure(pictures[name], caption) for name, caption in captions.items() if name in pictures]
    return page.section("What the network does", *figures)
