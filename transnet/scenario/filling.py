"""Filling the keys that a scenario leaves unset."""

import math
from typing import Any

from pydantic import ValidationError

from transnet.errors import TransnetError
from transnet.scenario.schema import Scenario


class Defaults:
    """Fills a scenario's unset keys, and remembers what each would have been."""

    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario
        self.derived: list[str] = []
        self.suggested: dict[str, Any] = {}

    def fill(self, key: str, value: Any) -> Any:
        """Set the dotted key if it is unset, and return the value in force. Of several defaults the first holds."""
        section, _, name = key.rpartition(".")
        holder = getattr(self.scenario, section) if section else self.scenario
        self.suggested.setdefault(key, value)
        if getattr(holder, name) is None and value is not None:
            try:
                setattr(holder, name, value)
            except ValidationError:
                raise TransnetError(
                    f"The default of {key} would be {value:.3g}, past its limit. Set it, or rescale the target."
                ) from None
            self.derived.append(key)
        return getattr(holder, name)


def rounded(value: float) -> float:
    return float(f"{value:.3g}")


def count(value: float) -> int | float:
    return math.ceil(rounded(value)) if value < 2**53 else min(rounded(value), 1e200)
