"""Running whatever remains of an experiment's replicates, in batches, into a store."""

import functools
import math
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from transnet.analysis.circuit_floor import floor_in
from transnet.analysis.own_measures import take_own_measures
from transnet.compiled.struct import Floats
from transnet.errors import TransnetError
from transnet.evolve.batch import Batch, Checkpoint
from transnet.evolve.clock import Clock
from transnet.evolve.kinds import batch_kind
from transnet.heldout.scoring import score, stage
from transnet.model.experiment import Experiment
from transnet.results.record import Record, describe, keep_columns, keep_targets, unfinished
from transnet.results.store import Store
from transnet.runs.threads import run_in_threads
from transnet.scenario.measures import own_measures
from transnet.scenario.schedule import World
from transnet.theorems.verdict import theorem_notes

Progress: TypeAlias = Callable[[float], None]
"""Told, about ten times a second, what share of the work is done. It may raise to end the work."""

_SAVE_SECONDS = 1.0


def evolve(
    experiment: Experiment,
    store: Store,
    workers: int = 1,
    progress: Progress | None = None,
    watchers: Sequence[Any] = (),
    keeps_logs: bool = True,
) -> None:
    """Bring every replicate to its outcome, saving about once a second. It carries on from what is stored."""
    kind = batch_kind(experiment)
    remaining = unfinished(store, kind.history_columns, experiment.scenario.replicates, experiment.generations)
    if not remaining:
        return
    # Observers watch all replicates on one clock.
    count = 1 if watchers else workers * math.ceil(len(remaining) / (workers * kind.largest_size(experiment)))
    shares = [part.tolist() for part in np.array_split(remaining, min(count, len(remaining)))]
    total = experiment.scenario.replicates
    done = [0.0] * len(shares)

    def run_share(number: int, cancelled: threading.Event) -> None:
        replicates = shares[number]
        batch: Batch = kind(experiment, replicates, store.states(replicates[0], replicates[-1]))
        saved = time.monotonic()

        def save() -> None:
            checkpoint = batch.checkpoint()
            if keeps_logs:
                keep_columns(experiment, store, [state.organism for state in checkpoint.states.values()])
            store.save(checkpoint if keeps_logs else Checkpoint(checkpoint.states, {}))

        def on_pause() -> None:
            nonlocal saved
            if cancelled.is_set():
                raise KeyboardInterrupt
            if time.monotonic() - saved > _SAVE_SECONDS:
                save()
                saved = time.monotonic()
            if progress:
                done[number] = batch.progress()
                progress((total - len(remaining) + sum(done)) / total)

        Clock(batch, on_pause).run(watchers)
        save()
        done[number] = len(replicates)

    run_in_threads(run_share, len(shares), workers)


def execute(
    experiment: Experiment,
    store: Store,
    workers: int = 1,
    progress: Progress | None = None,
    watchers: Sequence[Any] = (),
) -> None:
    """Finish the experiment that `begin` has put in `store`."""
    evolve(experiment, store, workers, stage(progress, experiment, 0), watchers)
    score(experiment, store, functools.partial(evolve, workers=workers, keeps_logs=False), progress)
    store.put_rows("floors", _floors(experiment, Record(store)))
    if functions := own_measures(experiment.scenario.measures):
        take_own_measures(functions, Record(store))
    store.put("complete", True)


def begin(experiment: Experiment, store: Store) -> None:
    """Store what a resume and a reader need, having checked that any run that is there is this one."""
    facts, earlier = describe(experiment, batch_kind(experiment).history_columns, store.folder), store.get("run")
    facts["notes"] = [*facts["notes"], *theorem_notes(experiment)]
    facts["judged_column"] = batch_kind(experiment).judged_column
    if earlier:
        if (earlier["inputs"], earlier["names"]) != (facts["inputs"], facts["names"]):
            raise TransnetError("The expression table has changed since this run began, so it cannot be continued.")
        if earlier["fold_of"] != facts["fold_of"]:
            raise TransnetError("The samples' groups have changed since this run began, so it cannot be continued.")
        facts |= {key: earlier[key] for key in ("derived", "suggested")}
    with store.writing():
        store.put("run", facts)
        store.put("complete", False)
        keep_targets(experiment, store)


def _floors(experiment: Experiment, record: Record) -> Floats:
    @functools.cache
    def floor_of(world: World, replicate: int) -> float:
        return floor_in(experiment.setting(world, [replicate]), experiment.limits)

    replicates = range(experiment.scenario.replicates)
    worlds = map(record.world, replicates) if experiment.scenario.changes else [World()] * len(replicates)
    is_random = [target.is_random for target in experiment.targets]
    floors = [floor_of(world, i if is_random[world.target] else 0) for i, world in enumerate(worlds)]
    return np.column_stack([replicates, floors])
