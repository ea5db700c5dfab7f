"""What kind of genes a scenario's organisms have."""

from dataclasses import dataclass

from transnet.scenario.schema import Scenario


@dataclass(frozen=True)
class Genes:
    gate: str = "linear"
    output_gate: str = "linear"
    basal: bool = False
    response: float = 0.0  # in steps; 0 without time
    feedback: bool = False

    @classmethod
    def of(cls, scenario: Scenario) -> "Genes":
        network = scenario.network
        gate = network.gate or "linear"
        output_gate = network.output_gate or ("linear" if gate == "product" else gate)
        basal = network.basal
        if basal is None:
            has_formula = any(target.formula for targets in scenario.all_targets() for target in targets)
            basal = has_formula or "fitness" in (scenario.plugins or ()) or bool({gate, output_gate} & set(BOUNDED))
        response = (scenario.time.response or 1.0) if scenario.time else 0.0
        return cls(gate, output_gate, basal, response, bool(network.feedback))

    def has_basal(self, gate: str) -> bool:
        return self.basal and gate != "product"

    @property
    def is_linear(self) -> bool:
        """Whether each output is at once a weighted sum of the factors, and a constant: net weights have a meaning."""
        return self.gate == self.output_gate == "linear" and not self.response

    @property
    def is_plain(self) -> bool:
        """Whether this is the paper's model."""
        return self.is_linear and not self.basal


BOUNDED = ("sigmoid", "threshold")
"""The gates whose level lies between -1, off, and +1, on."""
