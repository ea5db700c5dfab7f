"""A scenario made ready to run, and each of its worlds as the task that an evaluator scores."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from transnet.formats.formula import parse, where_on
from transnet.model.environment import Environment
from transnet.model.founder import Founder, Origin
from transnet.model.genotype import Edges
from transnet.model.names import Names
from transnet.model.target import Target
from transnet.scenario.features import Features, Problem, estimate_note
from transnet.scenario.schedule import Timetable, World, in_brief
from transnet.scenario.schema import Scenario
from transnet.wording import listed

if TYPE_CHECKING:
    from transnet.model.measurements import Measurements


@dataclass(frozen=True, eq=False)
class Task:
    scenario: Scenario
    names: Names
    environment: Environment
    targets: list[Edges]  # for each member of a batch
    formulas: dict[int, str]  # by output
    # With development.
    origins: Sequence[Origin] = ()  # for each member
    of_founder: Sequence[int] = ()  # the outputs whose target is the founder
    has_random_target: bool = False

    @property
    def founder_genes(self) -> int:
        return len(self.origins[0].start if self.origins else self.names.outputs + self.names.founder_genes)

    @functools.cached_property
    def features(self) -> Features:
        return Features.of(self.scenario)

    def without_noise(self) -> "Task":
        network = self.scenario.network.model_copy(update={"noise": None})
        return replace(self, scenario=self.scenario.model_copy(update={"network": network}))

    @functools.cached_property
    def copied(self) -> list[int]:
        """The outputs whose ideal level only the founder can give: they have no true weights, and no formula."""
        if self.origins:
            return list(self.of_founder)
        unweighted = {int(output) for target in self.targets[:1] for output in target[np.isnan(target[:, 2]), 0]}
        return sorted(unweighted - self.formulas.keys())


_MOST_FORMULAS, _MOST_SWITCHES = 5, 8


@dataclass(eq=False)
class Experiment:
    """Everything that a run needs. It reads no more files, and can be pickled. Acts add to its changes."""

    scenario: Scenario  # with every default filled
    derived: list[str]  # the dotted keys whose values were derived
    suggested: dict[str, Any]  # what each derivable key would be if it were omitted
    problem: Problem
    names: Names
    environments: list[Environment]
    targets: list[Target]
    founder: Founder
    measurements: "Measurements | None"  # behind the first environment, if that is a table
    fold_of: list[int] = field(default_factory=list)  # which fold holds out each sample, if any does
    known: dict[str, list[str]] = field(default_factory=dict)  # each output's known regulators, factors or not
    founder_notes: list[str] = field(default_factory=list)  # what was done to the network that was given
    truth_notes: list[str] = field(default_factory=list)  # how a truth table was read
    constraint_notes: list[str] = field(default_factory=list)  # how a network of allowed edges was read

    @functools.cached_property
    def timetable(self) -> Timetable:
        return Timetable(self.scenario.changes)

    @functools.cached_property
    def brief(self) -> Scenario:
        return in_brief(self.scenario)

    @functools.cached_property
    def features(self) -> Features:
        """As the run began. No act changes how organisms are scored."""
        return Features.of(self.brief)

    @functools.cached_property
    def is_estimated(self) -> bool:
        return self.features.is_estimated(self.brief, self.problem)

    @property
    def seed(self) -> int:
        return self.scenario.seed or 0

    @property
    def generations(self) -> int:
        return self.scenario.generations or 0

    @property
    def samples(self) -> int:
        """The sample's size; 0 where selection sees the expected loss."""
        samples = self.scenario.selection.samples
        return samples if isinstance(samples, int) else 0

    @property
    def limits(self) -> tuple[int, int, float]:
        """Of fan-in, depth and weight."""
        network = self.scenario.network
        assert network.max_fan_in and network.max_depth and network.max_weight
        return network.max_fan_in, network.max_depth, network.max_weight

    @property
    def notes(self) -> list[str]:
        """What a reader of the results should know of how they were made."""
        notes = list(self.measurements.notes) if self.measurements else self.truth_notes
        estimate = [estimate_note(self.scenario, self.problem)] if self.is_estimated else []
        return notes + self.constraint_notes + self._formula_notes() + estimate

    def _formula_notes(self) -> list[str]:
        """In how many conditions each formula of a few binary factors is on, which shows up a mistyped one."""
        if not self.environments[0].chance_on or "environment" in (self.scenario.plugins or ()):
            return []
        notes = []
        for output, text in list(self.targets[0].formulas.items())[:_MOST_FORMULAS]:
            formula = parse(text)
            if 0 < len(formula.inputs) <= _MOST_SWITCHES and not formula.has_memory:
                is_on, which = where_on(formula), "first formula" if len(self.targets) > 1 else "formula"
                inputs = listed((f"{name}[-{lag}]" if lag else name for name, lag in formula.inputs), _MOST_SWITCHES)
                notes.append(
                    f"The {which} of {self.names.outputs[output]} is on{'' if formula.is_logic else ' (above 0)'} "
                    f"in {is_on.sum()} of the {is_on.size} conditions of {inputs}."
                )
        return notes

    def task(self, world: World, replicates: list[int]) -> Task:
        target, environment = self.targets[world.target], self.environments[world.environment]
        targets, origins = self.target_edges(world.target, replicates), self.founder.origins(replicates)
        task = Task(
            self.brief, self.names, environment, targets, target.formulas, origins, target.of_founder, target.is_random
        )
        vars(task)["features"] = self.features  # so that each world does not work them out again
        return task

    def target_edges(self, position: int, replicates: list[int]) -> list[Edges]:
        """One of the scenario's targets, as each replicate meets it."""
        target, factors = self.targets[position], self.names.factor_count
        if not target.is_random:
            return [target.draw(self.seed, 0, factors)] * len(replicates)
        if target.of_founder and self.founder.is_random:
            return [
                target.with_founder(self.founder.draw(self.seed, i), self.names).draw(self.seed, i, factors)
                for i in replicates
            ]
        return [target.draw(self.seed, replicate, factors) for replicate in replicates]
