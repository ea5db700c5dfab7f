"""A scenario made ready to run: its files read, its model built, its defaults filled."""

import functools
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from transnet.model.environment import Environment
from transnet.model.founder import Founder
from transnet.model.genotype import Edges
from transnet.model.names import Names
from transnet.model.setting import Setting
from transnet.model.target import Target
from transnet.scenario.exactness import estimate_note
from transnet.scenario.problem import Problem
from transnet.scenario.schedule import Timetable, World, in_brief
from transnet.scenario.schema import Scenario

if TYPE_CHECKING:
    from transnet.model.measurements import Measurements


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

    @functools.cached_property
    def timetable(self) -> Timetable:
        return Timetable(self.scenario.changes)

    @functools.cached_property
    def brief(self) -> Scenario:
        return in_brief(self.scenario)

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
        notes = list(self.measurements.notes) if self.measurements else []
        return notes + estimate_note(self.scenario, self.problem)

    def setting(self, world: World, replicates: list[int]) -> Setting:
        targets, formulas = self.target_edges(world.target, replicates), self.targets[world.target].formulas
        return Setting(self.brief, self.names, self.environments[world.environment], targets, formulas)

    def target_edges(self, position: int, replicates: list[int]) -> list[Edges]:
        """One of the scenario's targets, as each replicate meets it."""
        target, factors = self.targets[position], self.names.factor_count
        if not target.is_random:
            return [target.draw(self.seed, 0, factors)] * len(replicates)
        return [target.draw(self.seed, replicate, factors) for replicate in replicates]
