"""A run's replicates under way: shared out into batches, advanced on threads, and saved."""

import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np

from transnet.errors import TransnetError
from transnet.evolve import journal as jn
from transnet.evolve.batch import Batch, Checkpoint
from transnet.evolve.clock import strides
from transnet.evolve.kinds import batch_kind
from transnet.model.experiment import Experiment
from transnet.results.record import keep_columns, unfinished
from transnet.results.store import Store
from transnet.runs.acts import Acts
from transnet.runs.threads import run_in_threads
from transnet.scenario.schedule import Change
from transnet.scenario.source import Settings

Progress: TypeAlias = Callable[[float], None]
"""Told, about ten times a second, what share of the work is done. It may raise to end the work."""

_SAVE_SECONDS = 1.0
_REPORT_SECONDS = 0.05
_WORTH_THREADS = 0.002  # seconds of work between two looks at the replicates


@dataclass(eq=False)
class _Share:
    """Replicates with one schedule. Their batch is made when it is needed, from what the store holds."""

    replicates: list[int]
    batch: Batch | None = None
    done: float = 0.0
    acts: dict[int, list[Change]] = field(default_factory=dict)  # by replicate: those that the batch has yet to hear of


class Herd:
    """It carries on from what is stored, and saves about once a second."""

    def __init__(self, experiment: Experiment, store: Store, workers: int, keeps_logs: bool = True) -> None:
        self.experiment, self.store, self._workers, self._keeps_logs = experiment, store, workers, keeps_logs
        self.progress: Progress | None = None
        self.acts, self.is_closed = Acts(experiment), False
        self._kind = kind = batch_kind(experiment)
        remaining, reached = unfinished(
            store, kind.history_columns, experiment.scenario.replicates, experiment.generations
        )
        self.generation = reached  # which every running replicate has lived
        self._shares: list[_Share] = []
        largest = kind.largest_size(experiment)
        for group in experiment.timetable.groups(remaining):
            count = min(workers * math.ceil(len(group) / (workers * largest)), len(group))
            self._shares += [
                _Share(group[len(group) * i // count : len(group) * (i + 1) // count]) for i in range(count)
            ]
        self._ended_before = experiment.scenario.replicates - len(remaining)
        self._share_of: dict[Batch, _Share] = {}
        self._has_acts = self._is_slow = self._is_broken = False
        self._saved = self._reported = time.monotonic()

    def batches(self) -> list[Batch]:
        return [self._batch(share) for share in self._shares]

    def _batch(self, share: _Share) -> Batch:
        if share.batch is None:
            replicates = share.replicates
            states = self.store.states(replicates[0], replicates[-1])
            share.batch = self._kind(self.experiment, replicates, {i: states[i] for i in replicates if i in states})
            self._share_of[share.batch] = share
        return share.batch

    def _drop(self, share: _Share) -> None:
        assert share.batch
        del self._share_of[share.batch]
        share.batch = None

    @property
    def is_over(self) -> bool:
        if self.generation >= self.experiment.generations:
            return True
        return all(share.batch and not share.batch.journal.running for share in self._shares)

    @property
    def furthest(self) -> int:
        """The latest generation that any replicate has reached, or was bound for when Ctrl-C came."""
        budget = self.experiment.generations
        return max((s.batch.heading if s.batch else budget if s.done else -1 for s in self._shares), default=budget)

    def check_open(self) -> None:
        if self.is_closed:
            raise TransnetError("This simulation is closed. Start a new one, or `transnet.resume` its folder.")

    def act(self, batch: Batch, member: int, act: Settings) -> None:
        """Make a change to a replicate, from its next generation."""
        replicate = batch.replicates[member]
        change = self.acts.make(replicate, int(batch.latest[member, jn.GENERATION]) + 1, act)
        batch.revive(member)
        self._share_of[batch].acts.setdefault(replicate, []).append(change)
        self._has_acts = True

    def _regroup(self) -> None:
        """Part the replicates of a batch that were not all acted on alike."""
        parted = []
        for share in self._shares:
            if not share.acts:
                continue
            assert share.batch
            running = [share.replicates[member] for member in share.batch.running()]
            if len({tuple(share.acts.get(replicate, ())) for replicate in running}) > 1:
                parted.append((share, running))
            for act in share.acts.get(running[0], ()) if running else ():
                share.batch.schedule.add(act)
            share.acts = {}
        if parted:
            self.save()
        for share, running in parted:
            assert share.batch
            share.batch.latest[share.batch.running(), jn.GENERATION] = math.nan  # its snapshots are out of date
            self._drop(share)
            self._shares.remove(share)
            self._shares += map(_Share, self.experiment.timetable.groups(running))
            self._ended_before += len(share.replicates) - len(running)
        self._has_acts = False

    def reach(self, generation: int, next_event: float) -> bool:
        """Bring every replicate to a generation, or to its end. Return whether any got that far."""
        budget = self.experiment.generations
        if self.generation < min(generation, budget):
            self._advance(min(generation, budget), is_watched=next_event < budget + 1)
        return self.generation >= generation

    def _advance(self, goal: int, is_watched: bool) -> None:
        self.check_open()
        if self._is_broken:
            raise TransnetError("An error ended this simulation in the middle of a generation. Start a new one.")
        try:
            if self._has_acts:
                self._regroup()
            if is_watched or goal < self.experiment.generations:
                self._advance_together(goal)
            else:
                self._finish_one_by_one()
        except BaseException as error:
            # Between two calls of a kernel every state is whole, but a plug-in fails within one.
            self._is_broken = bool(self.experiment.scenario.plugins) or not isinstance(error, KeyboardInterrupt)
            raise

    def _advance_together(self, goal: int) -> None:
        for until in strides(self.generation, goal):
            if self.is_over:
                return
            # Saving first means that what is saved has already been watched.
            if (started := time.monotonic()) - self._saved > _SAVE_SECONDS:
                self.save()
            shares = [share for share in self._shares if not share.batch or share.batch.journal.running]
            self._in_turn(shares, self._workers if self._is_slow else 1, until, self._step)
            self._is_slow = time.monotonic() - started > _WORTH_THREADS
            self._note_reached(until)

    def _note_reached(self, until: int) -> None:
        if self.is_over:
            ends = (batch.latest[:, jn.GENERATION].max() for batch in self.batches())
            until = int(min(max(ends, default=self.generation), until))
        self.generation = until

    def _step(self, share: _Share, until: int, heed: Callable[[], None]) -> None:
        self._batch(share).advance(until, heed)

    def _finish_one_by_one(self) -> None:
        """With nobody waiting, only as many batches as workers need be in memory."""
        if self._share_of:
            self.save()
        self._in_turn(self._shares, self._workers, self.experiment.generations, self._finish)
        self.generation = self.experiment.generations

    def _finish(self, share: _Share, goal: int, heed: Callable[[], None]) -> None:
        batch, saved = self._batch(share), time.monotonic()

        def pause() -> None:
            nonlocal saved
            heed()
            if time.monotonic() - saved > _SAVE_SECONDS:
                self._save(batch)
                saved = time.monotonic()

        for until in strides(batch.generation, goal):
            if not batch.journal.running:
                break
            batch.advance(until, pause)
        self._save(batch)
        share.done = len(share.replicates)
        if len(self._shares) > self._workers:
            self._drop(share)

    def _in_turn(self, shares: list[_Share], workers: int, until: int, job: Callable[..., None]) -> None:
        def work(number: int, cancelled: threading.Event | None = None) -> None:
            def heed() -> None:
                if cancelled and cancelled.is_set():
                    raise KeyboardInterrupt
                if self.progress:
                    self._report(self.progress)

            job(shares[number], until, heed)

        if workers > 1 and len(shares) > 1:
            run_in_threads(work, len(shares), workers)
        else:
            for number in range(len(shares)):
                work(number)

    def _report(self, progress: Progress) -> None:
        if time.monotonic() - self._reported > _REPORT_SECONDS:
            self._reported = time.monotonic()
            done = np.sum([batch.progress() if (batch := share.batch) else share.done for share in self._shares])
            progress(float(self._ended_before + done) / self.experiment.scenario.replicates)

    def save(self) -> None:
        """Save every replicate, in one transaction."""
        if self._is_broken:
            return
        with self.store.writing():
            self.acts.save(self.store)
            for batch in self._share_of:
                self._save(batch)
        self._saved = time.monotonic()

    def _save(self, batch: Batch) -> None:
        checkpoint = batch.checkpoint()
        if not (checkpoint.states or checkpoint.logs):
            return
        if self._keeps_logs:
            keep_columns(self.experiment, self.store, [state.organism for state in checkpoint.states.values()])
        self.store.save(checkpoint if self._keeps_logs else Checkpoint(checkpoint.states, {}))
