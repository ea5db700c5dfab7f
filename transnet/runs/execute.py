"""An experiment from its start to its scores, in a store."""

import functools
from collections.abc import Sequence

import numpy as np

from transnet.analysis.circuit_floor import floor_in
from transnet.compiled.struct import Floats
from transnet.errors import TransnetError
from transnet.evolve.kinds import batch_kind
from transnet.evolve.observers import Watcher
from transnet.heldout.scoring import score, stage
from transnet.model.experiment import Experiment
from transnet.results.record import Record, describe, keep_targets, settings_of
from transnet.results.store import Store
from transnet.runs.driver import Driver
from transnet.runs.herd import Progress
from transnet.scenario.measures import stored_names
from transnet.scenario.schedule import World
from transnet.scenario.source import Settings
from transnet.theorems.verdict import theorem_notes


def evolve(
    experiment: Experiment,
    store: Store,
    workers: int = 1,
    progress: Progress | None = None,
    watchers: Sequence[Watcher] = (),
    keeps_logs: bool = True,
) -> None:
    """Bring every replicate to its outcome. It carries on from what is stored."""
    Driver(experiment, store, workers, watchers, keeps_logs).run_to_end(progress)


def execute(experiment: Experiment, store: Store, workers: int = 1, progress: Progress | None = None) -> None:
    """Finish the experiment that `begin` has put in `store`."""
    evolve(experiment, store, workers, stage(progress, experiment, 0))
    conclude(experiment, store, workers, progress)
    store.put("complete", True)


def conclude(experiment: Experiment, store: Store, workers: int, progress: Progress | None) -> None:
    """Add the scores, floors and measures of replicates that have all ended."""
    score(experiment, store, functools.partial(evolve, workers=workers, keeps_logs=False), progress)
    store.put_rows("floors", _floors(experiment, store))
    if stored_names(experiment.scenario.measures):
        from transnet.analysis.stored_measures import store_measures  # pandas is slow to import

        store_measures(experiment, Record(store))


def begin(experiment: Experiment, store: Store, settings: Settings | None = None) -> None:
    """Store what a resume and a reader need, having checked that any run that is there is this one."""
    settings = settings or settings_of(experiment.scenario)
    facts = describe(experiment, settings, batch_kind(experiment).history_columns, store.folder)
    facts["notes"] = [*facts["notes"], *theorem_notes(experiment)]
    facts["judged_column"] = batch_kind(experiment).judged_column
    if earlier := store.get("run"):
        if (earlier["inputs"], earlier["names"]) != (facts["inputs"], facts["names"]):
            raise TransnetError("The expression table has changed since this run began, so it cannot be continued.")
        if earlier["fold_of"] != facts["fold_of"]:
            raise TransnetError("The samples' groups have changed since this run began, so it cannot be continued.")
        facts |= {key: earlier[key] for key in ("derived", "suggested", "founder_notes")}
    with store.writing():
        store.put("run", facts)
        store.put("complete", False)
        keep_targets(experiment, store)


def _floors(experiment: Experiment, store: Store) -> Floats:
    replicates = range(experiment.scenario.replicates)
    worlds = map(Record(store).world, replicates) if experiment.scenario.changes else [World()] * len(replicates)
    is_random = [target.is_random for target in experiment.targets]
    cases = [(world, i if is_random[world.target] else 0) for i, world in enumerate(worlds)]
    floors = {(world, i): floor_in(experiment.setting(world, [i]), experiment.limits) for world, i in set(cases)}
    return np.array([replicates, [floors[case] for case in cases]]).T
