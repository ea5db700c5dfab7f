"""The entries of `measures`: names of built-in measures, and the user's own functions of a network."""

import inspect
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, get_args

from transnet.scenario.plugins import replaces_loss
from transnet.scenario.schema import AssayName, MeasureName, Scenario

NO_MUTATOR = "Assays draw the built-in mutations, and this run has a mutator plug-in in their place."
_COLUMNS = (
    "replicate", "replicates", "outcome", "floor", "fan_in", "solved_at", "success_rate", "extinction_rate",
    "offspring", "representable", "known", "known_by_chance", "failure", "variant", "seed", "epsilon", "folds",
)  # fmt: skip


def named_measures(measures: Any) -> Any:
    """With each function as {its name: the function}, which is how a result can keep its name without its code."""
    if callable(measures) or isinstance(measures, Mapping):
        measures = [measures]
    if not isinstance(measures, list):
        return measures
    return [{_name_of(entry): entry} if callable(entry) else entry for entry in measures]


def _name_of(function: Any) -> str:
    return getattr(getattr(function, "func", function), "__name__", type(function).__name__)


def measure_names(measures: Iterable[Any] | None) -> list[str]:
    return list(dict.fromkeys(name for each in measures or () for name in ([each] if isinstance(each, str) else each)))


def own_measures(measures: Iterable[Any] | None) -> list[tuple[str, Any]]:
    return [item for entry in measures or () if isinstance(entry, dict) for item in entry.items()]


def stored_names(measures: Iterable[Any] | None) -> list[str]:
    """The assays and the user's own, whose values a result keeps."""
    return [
        name for name in measure_names(measures) if name in get_args(AssayName) or name not in get_args(MeasureName)
    ]


def measure_conflicts(scenario: Scenario) -> Iterator[str]:
    measures = scenario.measures
    if "mutator" in (scenario.plugins or ()) and set(measure_names(measures)) & set(get_args(AssayName)):
        yield NO_MUTATOR
    if replaces_loss(scenario.plugins) and "narrowest_layer" in measure_names(measures):
        yield "The measure narrowest_layer needs knockouts, which a result cannot make with the loss in a plug-in."
    taken = {*get_args(MeasureName), *_COLUMNS}
    for name, function in own_measures(measures):
        if isinstance(function, str):
            yield (
                f"The measure {name!r} is the function {function!r}, and a scenario never runs code. "
                "Give `measures` again from Python."
            )
        elif not callable(function) or not _takes_one_argument(function):
            yield f"The measure {name!r} should be a function of one argument, the network."
        elif name == "<lambda>":
            yield 'A lambda has no name for its column. Give it one, as in measures = [{"hubs": lambda network: ...}].'
        elif name in taken or name.endswith(("_low", "_high")) or "." in name:
            yield f'The tables cannot have a further column {name!r}. Rename the measure: {{"my_measure": function}}.'
        taken.add(name)


def _takes_one_argument(function: Any) -> bool:
    try:
        inspect.signature(function).bind(None)
    except TypeError:
        return False
    except ValueError:  # some built-in functions have no signature
        pass
    return True
