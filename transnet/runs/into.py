"""Running an experiment into a store, and publishing its folder."""

from pathlib import Path
from typing import Any

from transnet.model.experiment import Experiment
from transnet.results.record import settings_of, storable
from transnet.results.store import Store
from transnet.runs.execute import begin, execute
from transnet.runs.progress import progress_bar
from transnet.runs.result import Result, write_inputs


def run_into(
    experiment: Experiment,
    store: Store,
    folder: Path | None,
    workers: int,
    progress: bool,
    watchers: list[Any],
) -> Result:
    """Run or finish an experiment. `folder`, if there is one, holds `store` and is locked."""
    settings = settings_of(experiment.scenario)
    if folder:
        begin(experiment, store)
        write_inputs(settings, storable(settings), folder)
        store.commit()
    with store.finishing(), progress_bar(progress) as report:
        execute(experiment, store, workers, report, watchers)
    result = Result(store, settings)
    if folder:
        result.publish(folder)
    return result
