"""One world of a scenario, as an evaluator needs it."""

from dataclasses import dataclass

from transnet.model.environment import Environment
from transnet.model.genotype import Edges
from transnet.model.names import Names
from transnet.scenario.schema import Scenario


@dataclass(frozen=True, eq=False)
class Setting:
    scenario: Scenario
    names: Names
    environment: Environment
    targets: list[Edges]  # for each member of a batch
    formulas: dict[int, str]  # by output
