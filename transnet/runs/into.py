"""Running an experiment into a store, and publishing its folder."""

from typing import Any

from transnet.model.experiment import Experiment
from transnet.results.life import published, working
from transnet.results.record import settings_of
from transnet.results.store import Store
from transnet.runs.execute import begin, execute
from transnet.runs.progress import progress_bar
from transnet.runs.result import Result


def run_into(experiment: Experiment, store: Store, workers: int, progress: bool, watchers: list[Any]) -> Result:
    """Run or finish an experiment, in a store that is `claimed` or `reopened`."""
    settings = settings_of(experiment.scenario)
    begin(experiment, store)
    with working(store, settings), progress_bar(progress) as report:
        execute(experiment, store, workers, report, watchers)
    return published(Result(store, settings))
