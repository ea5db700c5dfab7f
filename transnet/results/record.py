"""A run as it is stored: its scenario, its replicates, and what is needed to read them without its inputs."""

import functools
import hashlib
import itertools
import platform
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, TypeAlias

import numba
import numpy as np
from numpy.typing import NDArray

from transnet.compiled.struct import Floats, Ints
from transnet.errors import TransnetError
from transnet.evaluators.assay import Assay
from transnet.evolve import journal as jn
from transnet.model.environment import Environment
from transnet.model.experiment import Experiment, Task
from transnet.model.founder import Origin
from transnet.model.genotype import Edges
from transnet.model.mutation import MUTATIONS
from transnet.model.names import Names
from transnet.model.target import build_target
from transnet.results.fingerprints import fingerprints
from transnet.results.folder import storable
from transnet.results.store import Store
from transnet.scenario.features import Problem
from transnet.scenario.plugins import replaces_loss
from transnet.scenario.schedule import Schedule, Timetable, World, in_brief
from transnet.scenario.schema import MAX_GENERATIONS, NONE, Scenario
from transnet.scenario.source import Settings
from transnet.version import __version__
from transnet.wording import counted, listed

_EVERY_REPLICATE = -1
_MAY_DIFFER = "The two may read files otherwise, and give other numbers."
_SAME_MODEL = "The model is the same, but an unbroken run may give other numbers."


def _latest(edits: Floats) -> Edges:
    """From (gene, regulator, weight) rows in the order made: each edge's last edit, unless it removed it."""
    edits = edits[np.lexsort((edits[:, 1], edits[:, 0]))]
    is_last = np.ones(len(edits), bool)
    is_last[:-1] = (edits[1:, :2] != edits[:-1, :2]).any(axis=1)
    return edits[is_last & ~np.isnan(edits[:, 2])]


def replay(blocks: Iterable[Floats], generations: Iterable[int]) -> Iterator[Edges]:
    """Yield the organism of each of the ascending `generations`, from one replicate's blocks of edits."""
    remaining = iter(blocks)
    organism, pending = np.empty((0, 3)), np.empty((0, 5))
    for generation in generations:
        while True:
            due = np.searchsorted(pending[:, 1], generation, side="right")
            organism, pending = _latest(np.concatenate([organism, pending[:due, 2:]])), pending[due:]
            if len(pending) or (block := next(remaining, None)) is None:
                break
            pending = block
        yield organism


Rows: TypeAlias = NDArray[np.void]
"""Rows of floats whose columns have names: `rows["loss"]`."""


class NotKept(TransnetError):
    """What was asked cannot be worked out from the code, or the columns of a table, that a result has."""


def named(rows: Floats, columns: Sequence[str]) -> Rows:
    return np.ascontiguousarray(rows).reshape(-1).view([(name, np.float64) for name in columns])


def settings_of(scenario: Scenario) -> Settings:
    """A filled scenario as plain settings, as a user would write them."""
    settings = scenario.model_dump(exclude_none=True, warnings=False)
    if scenario.declines_epsilon:
        settings["epsilon"] = NONE
    if len(scenario.target) == 1:
        settings["target"] = settings["target"][0]
    if not scenario.changes:
        del settings["changes"]
    return settings


def describe(
    experiment: Experiment, settings: Settings, history_columns: Sequence[str], folder: Path | None
) -> dict[str, Any]:
    """The facts of a run that are known before it starts."""
    measurements = experiment.measurements
    return {
        "scenario": storable(settings, folder),
        "plugins": fingerprints(settings),
        "derived": experiment.derived,
        "suggested": experiment.suggested,
        "problem": vars(experiment.problem),
        "names": {field.name: getattr(experiment.names, field.name) for field in fields(Names)},
        "history_columns": list(history_columns),
        "standing_columns": list(jn.STANDING),
        "operators": list(MUTATIONS),
        "notes": experiment.notes,
        "founder_notes": experiment.founder_notes,
        "samples": measurements.samples if measurements else [],
        "judges_last_world": True,
        "fold_of": experiment.fold_of,
        "held_sets": len(set(measurements.together or ())) if measurements else 0,
        "known": experiment.known,
        "inputs": [environment.fingerprint() for environment in experiment.environments],
        "versions": {
            "transnet": __version__,
            "python": platform.python_version(),
            "numpy": np.__version__,
            "numba": numba.__version__,
        },
    }


def unfinished(store: Store, history_columns: Sequence[str], experiment: Experiment) -> tuple[list[int], int]:
    """The replicates that may yet go on within the budget, and the generation that all which have to have lived."""
    rows, replicates, budget = store.standings(), experiment.scenario.replicates, experiment.generations
    if not len(rows):
        return list(range(replicates)), -1
    standings = named(rows, [*jn.STANDING, *history_columns])
    status, lived = standings["status"], standings["generation"]
    acted_at = np.array([experiment.timetable.last_own(int(i)) - 1 for i in standings["replicate"]])
    is_woken = (status == jn.SUCCEEDED) & (acted_at >= lived) & (lived < budget)
    reached = np.where(is_woken, np.minimum(acted_at, budget - 1), np.where(status == jn.RUNNING, lived, budget))
    if (status == jn.SUCCEEDED).any() and not (status == jn.RUNNING).any():  # the clock goes on while they rest
        reached = np.minimum(reached, max(store.get("clock", -1), lived.max()))
    is_over = np.isin(status, [jn.DIED, jn.STOPPED]) | (lived >= budget)
    remaining = np.setdiff1d(np.arange(replicates), standings["replicate"][is_over]).tolist()
    return remaining, int(reached.min(initial=budget)) if len(rows) == replicates else -1


def keep_targets(experiment: Experiment, store: Store) -> None:
    """With development, also each replicate's origin. A starting level is kept as an edge from no regulator."""
    if origins := experiment.founder.origins(range(experiment.scenario.replicates)):
        genes, drawn = np.arange(experiment.founder.genes), origins[: len(set(map(id, origins)))]
        rows = [np.concatenate([founder, np.column_stack([genes, genes * np.nan, start])]) for founder, start in drawn]
        _keep_by_replicate(store, "origins", range(len(rows)) if len(rows) > 1 else [_EVERY_REPLICATE], rows)
    keep_target(experiment, store, 0)
    for change in experiment.timetable.changes:
        for position in filter(None, change.targets):
            keep_target(experiment, store, position, change.section.replicates)


def keep_target(experiment: Experiment, store: Store, position: int, only: list[int] | None = None) -> None:
    """Store a target as drawn, for all replicates or `only` some, and the table columns that it reads."""
    replicates = [_EVERY_REPLICATE]
    if experiment.targets[position].is_random:
        replicates = sorted(set(only or range(experiment.scenario.replicates)))
    drawn = experiment.target_edges(position, replicates)
    _keep_by_replicate(store, f"target-{position}", replicates, drawn)
    keep_columns(experiment, store, drawn)


def _keep_by_replicate(store: Store, name: str, replicates: Sequence[int], networks: list[Edges]) -> None:
    sizes = [len(edges) for edges in networks]
    rows = np.empty((sum(sizes), 4))
    rows[:, 0], rows[:, 1:] = np.array(replicates).repeat(sizes), np.concatenate(networks)
    store.put_rows(name, rows)


def keep_table(experiment: Experiment, store: Store, position: int) -> None:
    """For an environment that an act has brought, store the columns that the others already have."""
    environment, kept = experiment.environments[position], store.get("columns", [])
    if environment.table is not None:
        store.put_rows(f"table-{position}", np.column_stack([kept, environment.table[kept]]))
    if environment.episodes is not None:
        store.put(f"episodes-{position}", environment.episodes.tolist())


def keep_columns(experiment: Experiment, store: Store, networks: Sequence[Edges]) -> None:
    """Add to the store the table columns that these networks read, so that it opens without the table."""
    if not (experiment.problem.is_table and networks):
        return
    read = np.concatenate(networks)[:, 1].astype(np.int64)
    if experiment.scenario.environment.truth_table:  # its figure shows every input
        read = np.append(read, np.arange(experiment.names.factor_count))
    with store.writing():
        kept = store.get("columns", [])
        new = np.setdiff1d(read[read >= 0], kept)
        for position, environment in enumerate(experiment.environments):
            if environment.table is not None:
                store.append_rows(f"table-{position}", np.column_stack([new, environment.table[new]]))
            if environment.episodes is not None and not kept:
                store.put(f"episodes-{position}", environment.episodes.tolist())
        store.put("columns", kept + new.tolist())


@dataclass(frozen=True, eq=False)
class _Excerpt:
    """Some columns of a table, indexed as the whole was."""

    columns: Floats
    levels: Floats
    width: int  # of the whole

    def __len__(self) -> int:
        return self.width

    def __array__(self, *_: Any, **__: Any) -> Floats:
        whole = np.zeros((self.width, self.levels.shape[1]))  # the zeros take no memory until they are written
        whole[self.columns.astype(np.int64)] = self.levels
        return whole

    @property
    def shape(self) -> tuple[int, ...]:
        return self.levels.shape

    def __getitem__(self, wanted: Ints) -> Floats:
        places = np.searchsorted(self.columns, wanted)
        if not np.array_equal(np.append(self.columns, -1)[places], wanted):
            raise NotKept("A result keeps only the table columns that its targets and final networks read.")
        return self.levels[places]


class Record:
    """Reads a run from its store, as arrays. Nothing is read before it is asked for."""

    def __init__(
        self, store: Store, most: int | None = None, prepare: Callable[["Record"], Experiment] | None = None
    ) -> None:
        """With `most`, only so many replicates count as begun. `prepare` makes the `experiment`, if it is needed."""
        self.store, self._most, self._prepare = store, most, prepare
        self._networks: dict[str, Floats] = {}
        self._schedules: dict[tuple[Any, ...], Schedule] = {}
        self._environments: dict[int, Environment] = {}
        self._assayed: tuple[World | None, int] = None, 0  # the world and the capacity of `_assay`

    @functools.cached_property
    def facts(self) -> dict[str, Any]:
        return self.store.get("run")

    @functools.cached_property
    def scenario(self) -> Scenario:
        return Scenario.model_validate(self.facts["scenario"])

    def lived(self) -> Ints:
        """Each replicate's last generation so far, or -1 before its first."""
        rows, lived = named(self.store.standings(), self.state_columns), np.full(self.scenario.replicates, -1)
        lived[rows["replicate"].astype(np.int64)] = rows["generation"]
        return lived

    @functools.cached_property
    def versions(self) -> list[dict[str, Any]]:
        """See `Result.versions`."""
        periods = [{"versions": self.facts["versions"], "lived": []}, *self.facts.get("continued", ())]
        found: list[dict[str, Any]] = []
        marks = np.full((len(periods) + 1, self.scenario.replicates), -1)
        for mark, lived in zip(marks, [*(period["lived"] for period in periods), self.lived()], strict=True):
            mark[: len(lived)] = lived[: len(mark)]
        for period, (before, after) in zip(periods, itertools.pairwise(marks), strict=True):
            moved = np.flatnonzero(after > before)
            if len(moved) or not found:
                carried_on = before[moved][before[moved] >= 0]
                first = int(carried_on.min()) + 1 if len(carried_on) else 0
                added = moved[before[moved] < 0].tolist()
                found.append({"generation": first, "replicates": moved.tolist(), "added": added, **period["versions"]})
        return found

    def version_notes(self) -> list[str]:
        """Why the run's numbers may not be those that its scenario gave elsewhere."""
        began_with, notes = self.facts["versions"]["transnet"], []
        if (written_for := self.scenario.version or began_with) != began_with:
            notes.append(f"This ran with transnet {began_with}, and its scenario is from {written_for}. {_MAY_DIFFER}")
        for before, now in itertools.pairwise(self.versions if "continued" in self.facts else ()):
            names = [name for name in self.facts["versions"] if before[name] != now[name]]
            old, new = (listed(f"{name} {versions[name]}" for name in names) for versions in (before, now))
            parts = [f"from generation {now['generation']:,}"] * bool(now["generation"])
            parts += [f"for the whole of replicate {listed(now['added'])}"] * bool(now["added"])
            notes.append(f"After {old}, this run went on with {new}, {' and '.join(parts)}. {_SAME_MODEL}")
        return notes

    @functools.cached_property
    def problem(self) -> Problem:
        return Problem(**self.facts["problem"])

    @functools.cached_property
    def names(self) -> Names:
        return Names(**self.facts["names"])

    @functools.cached_property
    def timetable(self) -> Timetable:
        return Timetable(self.scenario.changes)

    @functools.cached_property
    def schedule(self) -> Schedule:
        """Every change that any replicate meets."""
        return Schedule(self.timetable.changes)

    def recombined(self, replicate: int) -> bool:
        """Whether a population's births ever had two parents, from when on its fixations are not counted."""
        return bool(np.isnan(self.latest["fixations"][replicate]))

    def schedule_of(self, replicate: int) -> Schedule:
        own = tuple(self.timetable.own(replicate))
        if own not in self._schedules:
            self._schedules[own] = self.timetable.schedule(replicate)
        return self._schedules[own]

    def altered(self, schedule: Schedule, generation: int) -> list[str]:
        """Which of "target" and "environment" are not as in the generation before. A random target is drawn anew."""
        old, new = (self._content(schedule.world_at(at)) for at in (generation - 1, generation))
        return [part for part in new if old[part] != new[part]]

    @functools.cached_property
    def _content(self) -> Callable[[World], dict[str, Any]]:
        """The target and the environment themselves. A `World` only says which change brought them."""
        (brief, targets, environments), checksums = self._sections, dict(enumerate(self.facts.get("inputs") or ()))

        @functools.cache
        def content(world: World) -> dict[str, Any]:
            sections = targets[world.target]
            pairs = zip(sections, brief.target, strict=False)
            given = {one.gene or first.gene: one.model_dump(exclude={"gene", "known"}) for one, first in pairs}
            return {
                "target": world.target if any(section.sparsity or section.rank for section in sections) else given,
                "environment": (environments[world.environment], checksums.get(world.environment)),
            }

        return content

    def world_times(self, schedule: Schedule, until: int) -> list[int]:
        """The generations up to `until` in which the world changes. A change that changes nothing is none."""
        return [time for time in schedule.times(until) if self.altered(schedule, time)]

    @property
    def period(self) -> int:
        """The generations between the most frequent turns of the world, or 0 if there were none."""
        periods = (change.every for change in self.schedule.changes)
        return min((each for each in periods if 0 < each <= self.latest["generation"].max(initial=0)), default=0)

    @property
    def skips_turns(self) -> bool:
        """Whether the history is so thin that it may have nothing of a turn's second half."""
        return 1 < self.period < 2 * self.scenario.record_every

    @functools.cached_property
    def _sections(self) -> tuple[Scenario, list[Any], list[Any]]:
        return in_brief(self.scenario), self.scenario.all_targets(), self.scenario.all_environments()

    @property
    def operators(self) -> list[str]:
        """The names of the numbers in a `mutation` column, in which -1 is none."""
        return self.facts["operators"]

    @property
    def state_columns(self) -> list[str]:
        return [*self.facts["standing_columns"], *self.facts["history_columns"]]

    @functools.cached_property
    def standings(self) -> Rows:
        """For each replicate, the columns of `latest`, and `status`, `solved_at` and `fan_in`.

        An unfinished run has the replicates before the first that has not begun.
        """
        rows = named(self.store.standings(), self.state_columns)[: self._most]
        return rows[rows["replicate"] == np.arange(len(rows))]

    @functools.cached_property
    def is_finished(self) -> bool:
        """Floors and scores come last, so only a finished run has them."""
        return self._most is None and bool(self.store.get("complete"))

    @property
    def _is_under_way(self) -> Any:
        return (self.standings["status"] == jn.RUNNING) & (self.standings["generation"] < self.scenario.generations)

    def shortfall(self) -> str:
        """How far an unfinished run got, or "" for a finished one."""
        if self.is_finished:
            return ""
        total, reached = self.scenario.replicates, self.standings["generation"][self._is_under_way]
        parts = [f"{len(self.standings) - len(reached):,} of {counted(total, 'replicate')} ended"]
        if len(reached):
            span = " to ".join(f"{generation:,.0f}" for generation in np.unique([reached.min(), reached.max()]))
            parts.append(f"{len(reached):,} got to generation {span} of {self.scenario.generations:,}")
        if total > len(self.standings):
            parts.append(f"{total - len(self.standings):,} cannot be shown yet")
        return f"Unfinished: {'; '.join(parts)}. Resume it to finish, with this budget or any that it has not passed."

    @functools.cached_property
    def latest(self) -> Rows:
        """Each replicate's last row of history."""
        columns = self.facts["history_columns"]
        return named(np.column_stack([self.standings[name] for name in columns]), columns)

    def stops(self) -> dict[int, int]:
        """The generation at which an observer stopped each replicate that it did."""
        stopped = self.standings[self.standings["status"] == jn.STOPPED]
        return {int(row["replicate"]): int(row["generation"]) for row in stopped}

    def outcomes(self, may_succeed: bool = True) -> Any:
        status, is_solved = self.standings["status"], ~np.isnan(self.standings["solved_at"]) & may_succeed
        unsolved = np.where(self._is_under_way, "unfinished", "finished" if self.scenario.epsilon is None else "budget")
        unsolved = np.where(status == jn.STOPPED, "stopped", unsolved)
        return np.where(status == jn.DIED, "extinct", np.where(is_solved, "success", unsolved))

    def history_blocks(self, replicates: Sequence[int] | None = None) -> Iterator[Rows]:
        """The recorded rows as they were written, a block at a time. A thinned history may lack `latest`."""
        blocks = self.store.blocks("history", self._shown(replicates))
        return (named(block, self.facts["history_columns"]) for block in blocks)

    def _shown(self, replicates: Sequence[int] | None) -> Sequence[int] | None:
        return range(len(self.standings)) if replicates is None and not self.is_finished else replicates

    def history(self, replicates: Sequence[int] | None = None) -> Rows:
        """The recorded rows, by replicate and generation. The last generation is always among them."""
        columns = self.facts["history_columns"]
        rows = named(self.store.rows("history", len(columns), self._shown(replicates)), columns)
        latest = self.latest if replicates is None else self.latest[sorted(set(replicates))]
        ends = np.searchsorted(rows["replicate"], latest["replicate"], side="right")
        is_missing = rows["generation"][ends - 1] != latest["generation"]
        return np.insert(rows, ends[is_missing], latest[is_missing])

    def history_as_recorded(self, replicates: Sequence[int] | None = None) -> tuple[Rows, dict[str, Floats]]:
        """The history, and the columns that users recorded. Their generations are kept however it is thinned."""
        rows, names, columns = self.history(replicates), self.store.get("recorded"), self.facts["history_columns"]
        if not names:
            return rows, {}
        noted = self.store.rows("recorded", len(columns) + 2, self._shown(replicates))
        noted = noted[noted[:, 1] <= self.lived()[noted[:, 0].astype(np.int64)]]  # but for looks at one that rested
        both = np.concatenate([rows, named(noted[:, :-2], columns)])
        keys = both["replicate"] * (MAX_GENERATIONS + 1) + both["generation"]
        _, firsts, places = np.unique(keys, return_index=True, return_inverse=True)
        values = np.full((len(names), len(firsts)), np.nan)
        for place, (column, value) in zip(places[len(rows) :], noted[:, -2:].tolist(), strict=True):
            values[int(column), place] = value
        return both[firsts], dict(zip(names, values, strict=True))

    def last_generation(self, replicate: int) -> int:
        count = len(self.latest)
        if isinstance(replicate, bool) or not isinstance(replicate, int | np.integer) or not 0 <= replicate < count:
            raise TransnetError(f"There is no replicate {replicate!r}: this result has replicates 0 to {count - 1}.")
        return int(self.latest["generation"][replicate])

    def final_organisms(self) -> list[Edges]:
        return [state.organism for _, state in sorted(self.store.states(0, len(self.standings) - 1).items())]

    def final_organism(self, replicate: int) -> Edges:
        return self.store.states(int(replicate), int(replicate))[replicate].organism

    def organisms(self, replicate: int, generations: Iterable[int]) -> Iterator[Edges]:
        """The replicate's organism in each of the ascending `generations`."""
        return replay(self.store.blocks("edits", [replicate]), generations)

    def clone_organisms(self, replicate: int, line: Sequence[int]) -> Iterator[Edges]:
        """The organisms of a population's line of descent, which starts with the founder."""
        edits = self.store.rows("clone-edits", len(jn.EDITS), [replicate])  # ancestors come first
        return replay([edits[np.isin(edits[:, 1], line)]], line)

    @property
    def worlds_can_kill(self) -> bool:
        """Whether a population may die of no longer settling. It is then described in its last living world."""
        return bool(self.scenario.population and self.scenario.development)

    def world(self, replicate: int, generation: int | None = None) -> World:
        """The world in which a generation's loss was measured; by default the last one's."""
        last = self.last_generation(replicate)
        is_killed = self.worlds_can_kill and self.standings["status"][replicate] == jn.DIED
        if is_killed or replicate in self.facts.get("judged_before_death", ()):
            last -= 1
        return self.schedule_of(replicate).world_at(last if generation is None else min(generation, last))

    def target(self, replicate: int, position: int) -> Edges:
        return self._of_replicate(f"target-{position}", replicate)

    def origin(self, replicate: int) -> Origin:
        rows = self._of_replicate("origins", replicate)
        return Origin(rows[~np.isnan(rows[:, 1])], rows[np.isnan(rows[:, 1]), 2])

    def _of_replicate(self, name: str, replicate: int) -> Edges:
        if name not in self._networks:
            self._networks[name] = self.store.rows(name, 4)
        rows = self._networks[name]
        if len(rows) and rows[0, 0] != _EVERY_REPLICATE:
            rows = rows[np.searchsorted(rows[:, 0], replicate) : np.searchsorted(rows[:, 0], replicate + 1)]
        return rows[:, 1:]

    def environment(self, position: int) -> Environment:
        """An environment of the run. A table has only the columns that `keep_columns` kept."""
        if position not in self._environments:
            section = self._sections[2][position]
            environment = Environment.of(section, self.names.factor_count)
            if section.kind == "table":
                rows = np.concatenate(list(self.store.blocks(f"table-{position}")))
                rows = rows[np.argsort(rows[:, 0])]
                excerpt: Any = _Excerpt(rows[:, 0], rows[:, 1:], self.names.factor_count + len(self.names.measured))
                episodes = self.store.get(f"episodes-{position}")
                environment = replace(environment, table=excerpt, episodes=episodes and np.array(episodes))
            self._environments[position] = environment
        return self._environments[position]

    def task(self, world: World, replicates: Sequence[int]) -> Task:
        brief, sections, _ = self._sections
        target = build_target(sections[world.target], brief.target, 0, self.names, None)
        origins = list(map(self.origin, replicates)) if brief.development else []
        targets = [self.target(replicate, world.target) for replicate in replicates]
        return Task(
            brief, self.names, self.environment(world.environment), targets, target.formulas, origins, target.of_founder
        )

    @functools.cached_property
    def experiment(self) -> Experiment:
        """The run with its whole table and its plug-ins, which the store lacks."""
        if self._prepare is None:
            raise NotKept(
                "This needs the run's table or plug-ins. Name it in `measures`, or use `comparison.result(cell)`."
            )
        try:
            experiment = self._prepare(self)
        except TransnetError as error:
            raise NotKept(f"This needs the run's table and plug-ins. {error}") from None
        if missing := set(self.scenario.plugins or ()) - set(experiment.scenario.plugins or ()):
            raise NotKept(f"This needs the run's {min(missing)} plug-in, and a saved result keeps no code.")
        return experiment

    @functools.cached_property
    def knockouts(self) -> dict[str, float]:
        """What knockouts through plug-ins gave, by a digest of each question. A run stores some as it ends."""
        return self.store.get("knockouts", {})

    def knockout_losses(
        self, organism: Edges, cuts: Sequence[Ints], replicate: int, world: World, is_rough: bool = False
    ) -> Floats:
        """An organism's expected loss in a replicate's world without each of `cuts`, a list of positions of edges."""
        questions = (("loss", *map(int, cut)) for cut in cuts)
        return self._ask(
            organism, replicate, world, questions, lambda it: it.knockout_losses(organism, cuts, replicate, is_rough)
        )

    def link_effects(self, organism: Edges, links: Ints, replicate: int, world: World) -> Floats:
        """For rows of an output and a factor: the change of loss if that output alone went without the factor."""
        questions, (outputs, factors) = (("link", *map(int, link)) for link in links), links.T
        return self._ask(
            organism, replicate, world, questions, lambda it: it.link_effects(organism, outputs, factors, replicate)
        )

    def _ask(
        self, organism: Edges, replicate: int, world: World, questions: Iterable[tuple], ask: Callable[[Assay], Floats]
    ) -> Floats:
        if not replaces_loss(self.scenario.plugins):
            return ask(self.assay_for(organism, world))
        subject = hashlib.sha256(organism.astype("<f8").tobytes()).hexdigest(), *map(int, (replicate, *world))
        keys = [hashlib.sha256(repr((subject, question)).encode()).hexdigest()[:16] for question in questions]
        if not all(key in self.knockouts for key in keys):
            assay = self.assay_for(organism, world)
            try:
                self.knockouts.update(zip(keys, ask(assay).tolist(), strict=True))
            except TransnetError as error:
                self._assayed = None, 0  # it has met an error, and would answer nothing more
                raise NotKept(f"A plug-in cannot score a knockout. {error}") from None
        return np.array([self.knockouts[key] for key in keys])

    def assay_for(self, organism: Edges, world: World) -> Assay:
        """One that can score the organism, with each replicate as a member."""
        source = self.experiment if replaces_loss(self.scenario.plugins) else self
        if source is self and (table := self.environment(world.environment).table) is not None:
            table[organism[organism[:, 1] >= 0, 1].astype(np.int64)]  # raises unless they were kept
        if self._assayed[0] != world or self._assayed[1] < len(organism):
            capacity = 2 * len(organism) + 16
            self._assay = Assay(source.task(world, list(range(len(self.latest)))), capacity)
            self._assayed = world, capacity
        return self._assay

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_assayed": (None, 0), "_assay": None}  # it holds addresses
