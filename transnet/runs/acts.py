"""Acts on a running simulation. Each becomes one of its scenario's changes, for the replicates that it was made on."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from transnet.compiled.random import USERS
from transnet.errors import TransnetError
from transnet.evolve.kinds import batch_kind
from transnet.model.experiment import Experiment
from transnet.model.target import build_target
from transnet.results.folder import write_inputs
from transnet.results.record import describe, keep_table, keep_target, settings_of
from transnet.results.store import Store
from transnet.runs.prepare import build_environment, check_introduction, check_room, read_scenario, read_table, shaped
from transnet.runs.sizing import size_up
from transnet.scenario.features import ACT
from transnet.scenario.schedule import Change, Schedule
from transnet.scenario.schema import Scenario, is_frame
from transnet.scenario.source import Settings, map_values, read_settings
from transnet.theorems.verdict import theorem_notes


class Acts:
    def __init__(self, experiment: Experiment) -> None:
        self._experiment = experiment
        self._latest: dict[str, Change] = {}  # the acts of one generation, by their settings
        self._schedules: dict[int, Schedule] = {}  # of the replicates that have been acted on
        self._unsaved: dict[Change, None] = {}
        self._generators: dict[int, tuple[int, np.random.Generator]] = {}
        self._recorded: list[tuple[list[float], str, float]] = []

    def make(self, replicate: int, at: int, act: Settings) -> Change:
        """Add a change to the experiment, or raise and leave it as it was."""
        experiment, timetable = self._experiment, self._experiment.timetable
        act = read_settings({**act, "at": at})
        key = repr(map_values(act, lambda value: id(value) if is_frame(value) else value))
        if replicate not in self._schedules:
            self._schedules[replicate] = timetable.schedule(replicate)
        schedule = self._schedules[replicate]
        change, own = self._latest.get(key), timetable.own(replicate)
        if change and not (own and own[-1].number >= change.number):  # the same act on another replicate
            check_room(experiment, change.section, change.number, schedule)
            timetable.extend(change, replicate)
        else:
            change = self._add({**act, "replicates": [replicate]}, schedule)
            if any(earlier.first != at for earlier in self._latest.values()):
                self._latest.clear()
            self._latest[key] = change
        schedule.add(change)
        self._unsaved[change] = None
        return change

    def _add(self, act: Settings, schedule: Schedule) -> Change:
        experiment, names = self._experiment, self._experiment.names
        trial = self._with(act)
        section, targets, environments = trial.changes[-1], [], []
        if section.target:
            if any(target.known or target.column not in (None, *names.measured) for target in section.target):
                raise TransnetError(
                    "A running simulation reads no new target.column or target.known. Name the column in one of the "
                    "scenario's [[changes]]."
                )
            founder = None if experiment.founder.is_random else experiment.founder.edges
            targets = [build_target(section.target, trial.target, len(experiment.targets), names, founder)]
        if section.environment:
            table = read_table(section.environment, trial, names.factors, names.measured)
            environments = [build_environment(section.environment, table, trial, names)[0]]
        after = replace(experiment, scenario=trial)
        if targets or environments:
            world = schedule.world_at(act["at"])
            target = targets[0] if targets else experiment.targets[world.target]
            environment = environments[0] if environments else experiment.environments[world.environment]
            after.problem = after.problem.or_harder(size_up(trial, [(target, environment)], names, experiment.founder))
            self._check_same_scoring(after)
        check_introduction(experiment, section, len(experiment.scenario.changes), schedule)
        if section.population or after.problem != experiment.problem:
            batch_kind(experiment).check(after, 1)
        experiment.problem = after.problem
        experiment.targets += targets
        experiment.environments += environments
        experiment.scenario.changes.append(section)
        return experiment.timetable.append(section)

    def _with(self, act: Settings) -> Scenario:
        """The scenario in brief, with the act as its last change, checked and filled as if it had been there."""
        brief, names = self._experiment.brief, self._experiment.names
        self._experiment.features.refuse(ACT)
        settings = settings_of(brief)
        try:
            given = read_scenario({**settings, "changes": [*settings.get("changes", ()), act]})
        except TransnetError as error:
            raise TransnetError(re.sub(r"changes\.\d+\.", "", str(error))) from None
        return shaped(given, names.factors, names.measured)[0].scenario

    def _check_same_scoring(self, after: Experiment) -> None:
        """How organisms are scored is settled before a run, from all its worlds."""
        before = self._experiment
        if before.features.has_closed_form != after.features.has_closed_form:
            raise TransnetError(
                "This run began with linear genes and a target of weights, and cannot turn to a formula. Begin with a "
                'formula, such as "0.8*a - b", or set network.basal = true.'
            )
        old, new = ((each.features.can_be_solved, each.is_estimated, each.problem.is_table) for each in (before, after))
        if old != new:
            raise TransnetError(
                "That world needs another way of scoring than this run began with. To allow it, put a change to such "
                "a world in the scenario's [[changes]]; its `at` may lie beyond the last generation."
            )

    def record(self, row: list[float], values: Mapping[str, Any]) -> None:
        """Keep users' numbers with a row of the history."""
        self._recorded += [(row, name, float(value)) for name, value in values.items()]

    def generator(self, replicate: int, generation: int) -> np.random.Generator:
        """Random numbers for users. All snapshots of a replicate's generation share them."""
        if self._generators.get(replicate, (None,))[0] != generation:
            seeds = np.random.SeedSequence(self._experiment.seed, spawn_key=(replicate, USERS, generation))
            self._generators[replicate] = generation, np.random.default_rng(seeds)
        return self._generators[replicate][1]

    def save(self, store: Store) -> None:
        if self._unsaved:
            self._save_changes(store)
        if self._recorded:
            names = list(dict.fromkeys([*store.get("recorded", []), *(name for _, name, _ in self._recorded)]))
            store.put("recorded", names)
            rows = [(*row, names.index(name), value) for row, name, value in self._recorded]
            store.append_rows("recorded", np.array(rows))
            self._recorded.clear()

    def _save_changes(self, store: Store) -> None:
        experiment, facts, settings = self._experiment, store.get("run"), settings_of(self._experiment.scenario)
        now = describe(experiment, settings, facts["history_columns"], store.folder)
        write_inputs(settings, now["scenario"], store)
        now["notes"] = list(dict.fromkeys([*facts["notes"], *now["notes"], *theorem_notes(experiment)]))
        store.put("run", facts | {key: now[key] for key in ("scenario", "problem", "inputs", "notes")})
        for change in self._unsaved:
            for position in change.environments:
                keep_table(experiment, store, position)
        for change in self._unsaved:
            for position in change.targets:
                keep_target(experiment, store, position, change.section.replicates)
        self._unsaved.clear()
