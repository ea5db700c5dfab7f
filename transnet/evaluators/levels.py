"""The levels of an organism's genes in given conditions, and conditions that stand for an environment."""

import math
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from transnet.compiled.struct import Floats, Ints
from transnet.evaluators.assay import Assay
from transnet.evaluators.forward.evaluator import ForwardPass
from transnet.evaluators.linear.evaluator import Parabolas
from transnet.formats.formula import corners
from transnet.model.environment import Environment, step_of
from transnet.model.experiment import Task
from transnet.model.genotype import Edges, as_edges, pack
from transnet.scenario.features import MOST_REPORTED_BITS, Genes

_LEAST_EPISODES = 32


@dataclass(frozen=True, eq=False)
class Levels:
    """The levels of some of an environment's columns."""

    columns: Ints  # ascending
    values: Floats  # columns x conditions
    episodes: Ints | None = None  # in time: the condition of each step and episode, or -1 after its end

    @classmethod
    def of_table(cls, environment: Environment, columns: Ints) -> "Levels":
        assert environment.table is not None
        return cls(columns, environment.table[columns], environment.episodes)

    def of(self, column: int) -> Floats:
        return self.values[np.searchsorted(self.columns, column)]

    def renumbered(self, edges: Edges) -> Edges:
        """For a world of just these columns."""
        edges, is_column = edges.copy(), edges[:, 1] >= 0
        edges[is_column, 1] = np.searchsorted(self.columns, edges[is_column, 1])
        return edges

    def side_by_side(self, trials: Floats) -> "Levels":
        """From columns x trials x conditions, where each trial has this one's episodes."""
        (_, count, size), episodes = trials.shape, self.episodes
        if episodes is not None:
            episodes = np.hstack([np.where(episodes < 0, -1, episodes + trial * size) for trial in range(count)])
        return Levels(self.columns, trials.reshape(len(trials), -1), episodes)


def _scored(task: Task, organism: Edges, draws: int) -> ForwardPass:
    """A forward pass that has scored the organism, without plug-ins, at every step, and whether or not it settles."""
    network = task.scenario.network.model_copy(update={"max_genes": len(set(organism[:, 0])) + task.founder_genes})
    scenario = task.scenario.model_copy(update={"plugins": None, "network": network})
    if scenario.time:
        scenario.time = scenario.time.model_copy(update={"settle": 0})
    assay = Assay(replace(task, scenario=scenario), max(len(organism), 1), trial_draws=draws)
    forward = cast(ForwardPass, assay.evaluator)
    forward.development.forgiven = math.inf
    assay.losses([organism])
    return forward


def _without_target(task: Task) -> Task:
    return replace(task, targets=[as_edges([])], formulas={}, of_founder=())


def _scored_on(task: Task, organism: Edges, levels: Levels) -> ForwardPass:
    """In a world of just these columns."""
    renumbered = levels.renumbered
    names = replace(task.names, factors=[task.names.column(column) for column in levels.columns], measured=[])
    table = levels.values if len(levels.values) else np.zeros((1, levels.values.shape[1]))
    environment = Environment(len(table), 0.0, table=table, episodes=levels.episodes)
    origins = [origin._replace(founder=renumbered(origin.founder)) for origin in task.origins[:1]]
    task = replace(task, names=names, environment=environment, targets=[renumbered(task.targets[0])], origins=origins)
    return _scored(task, renumbered(organism), 0)


def express(
    task: Task, organism: Edges, levels: Levels, *, with_noise: bool = False, only_outputs: bool = False
) -> dict[int, Floats]:
    """Each gene's level in each condition, by its id. `levels` must hold the columns that the organism reads.

    With development it is the level at which the gene settles, or its last.
    """
    if Genes.of(task.scenario).is_plain and not with_noise:
        return Parabolas.levels(organism, task.names, levels.columns, levels.values)
    return _scored_on(_without_target(task if with_noise else task.without_noise()), organism, levels).levels(
        only_outputs
    )


def settling_times(task: Task, organism: Edges, levels: Levels) -> Floats:
    """The step at which the organism settles in each condition; infinite where it does not."""
    return _scored_on(_without_target(task), organism, levels).settling_times()


def developing(task: Task, organism: Edges, levels: Levels) -> dict[int, Floats]:
    """Each gene's level, as steps x conditions: from step 0 until the organism has settled in all, or the last."""
    forward, course = _scored_on(_without_target(task), organism, levels), []
    packed = pack([levels.renumbered(organism)])
    for step in range(int(min(forward.settling_times().max(), forward.development.steps)) + 1):
        forward.development.steps = step
        forward.losses(packed, 0)
        course.append(forward.levels())
    return {gene: np.array([each[gene] for each in course]) for gene in course[0]}


def ideal_levels(task: Task, levels: Levels) -> Floats:
    """Outputs x conditions, for the task's first target. `levels` must hold the columns that it reads."""
    return _scored_on(task.without_noise(), as_edges([]), levels).ideal_levels()


def all_combinations(count: int) -> Floats:
    """Factors x conditions: every combination of so many binary factors, as a truth table lists them."""
    return corners(count)[::-1].copy()


def conditions_of(task: Task, columns: Ints, most: int) -> tuple[Levels, Floats]:
    """Conditions that stand for the environment, and the share of each in the loss.

    They are all that there are, if that is at most so many or a time course. Else they are about so many draws.
    """
    environment, time = task.environment, task.scenario.time
    if environment.chance_on and not time and len(columns) <= MOST_REPORTED_BITS and 2 ** len(columns) <= most:
        values = all_combinations(len(columns))
        return Levels(columns, values), np.where(values > 0, environment.chance_on, 1 - environment.chance_on).prod(0)
    is_small = environment.table is not None and not time and environment.table.shape[1] <= most
    if environment.episodes is not None or (is_small and not environment.smoothness):
        levels = Levels.of_table(environment, columns)
    else:
        levels = _drawn(task, columns, most)
    is_scored = np.ones(levels.values.shape[1], bool)
    if time and levels.episodes is not None:
        is_scored = step_of(levels.episodes) >= (time.settle or 0)
    return levels, is_scored / is_scored.sum()


def _drawn(task: Task, columns: Ints, most: int) -> Levels:
    time = task.scenario.time
    steps = time.steps or 1 if time else 1
    draws = max(most // steps, _LEAST_EPISODES)
    task = replace(task, names=replace(task.names, outputs=task.names.outputs[:1]))  # each takes memory
    forward = _scored(
        _without_target(task.without_noise()), as_edges([(0, column, 0.0) for column in columns.tolist()]), draws
    )
    conditions, episodes = forward.conditions, None
    if time:
        episodes = np.full((steps, draws), -1)
        step, episode = np.divmod(conditions.scored_rows[: conditions.scored], conditions.step_rows)
        episodes[step, episode] = np.arange(conditions.scored)
    return Levels(columns, forward.factor_levels(columns), episodes)
