"""One world of a scenario, as an evaluator needs it."""

import functools
from dataclasses import dataclass

import numpy as np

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

    @functools.cached_property
    def copied(self) -> list[int]:
        """The outputs whose ideal level only the founder can give: they have no true weights, and no formula."""
        unweighted = {int(output) for target in self.targets[:1] for output in target[np.isnan(target[:, 2]), 0]}
        return sorted(unweighted - self.formulas.keys())
