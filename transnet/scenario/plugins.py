"""The user's own functions: plug-ins, which replace a part of the model, and measures. A file only names them."""

import inspect
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, get_args

from transnet.errors import did_you_mean
from transnet.scenario.schema import (
    IDLE_TARGET_KEYS,
    SECTIONS,
    TARGET_PLUGINS,
    AssayName,
    MeasureName,
    Plugin,
    Scenario,
    TargetSection,
)

PLUGINS: tuple[str, ...] = get_args(Plugin)


def plugin_name(function: Any) -> str:
    function = getattr(function, "func", function)  # of a functools.partial
    named = function if hasattr(function, "__qualname__") else type(function)
    return f"{named.__module__}.{named.__qualname__}"


def replaces_loss(plugins: Mapping[Any, Any] | None) -> bool:
    """Whether a plug-in has a part in the loss, which can then only be sampled."""
    return any(name in (plugins or ()) for name in ("environment", "target", "loss", "fitness"))


def replaces_target(plugins: Mapping[Any, Any] | None) -> bool:
    return not TARGET_PLUGINS.isdisjoint(plugins or ())


def set_targets_aside(scenario: Scenario) -> None:
    """Beside such a plug-in the targets, once checked, only name the outputs."""
    if replaces_target(scenario.plugins):
        named: list[TargetSection] = []
        for section in scenario.target:
            gene = section.gene or section.column
            genes = [f"{gene or 'output'}{n + 1}" for n in range(section.outputs)] if section.outputs else [gene]
            idle = {key: getattr(section, key) for key in IDLE_TARGET_KEYS}
            named += [TargetSection(gene=each, **idle) for each in genes]
        scenario.target = named


def plugin_conflicts(scenario: Scenario) -> Iterator[str]:
    plugins = scenario.plugins or {}
    for name, function in plugins.items():
        if isinstance(function, str):
            yield (
                f"This scenario names the {name} plug-in {function!r}, and a scenario never runs code. "
                f"Pass the function from Python, as `{name}=...`."
            )
        elif not callable(function):
            yield f"The {name} plug-in should be a function, not {type(function).__name__}."


OF_PHASES = ("loss", "commonest_loss", "best_loss", "edges", "depth", "diversity")
"""The measures that each phase between changes has a value of."""
_COLUMNS = (
    "replicate", "replicates", "outcome", "floor", "fan_in", "solved_at", "success_rate", "extinction_rate",
    "offspring", "representable", "known", "known_by_chance", "failure", "variant", "seed", "epsilon", "folds",
    "floor_is_exact",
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
    yield from _question_conflicts(scenario)


def _question_conflicts(scenario: Scenario) -> Iterator[str]:
    """A key that is not varied is no fault, since `--set` and each cell of a comparison hold it still."""
    if not (question := scenario.question):
        return
    listed = measure_names(scenario.measures)
    choices = ["success_rate", *get_args(MeasureName), *listed]
    for name in question.measure or ():
        if name not in choices:
            yield f"question.measure names no measure: {name!r}.{did_you_mean(name, choices)}"
        elif name in get_args(AssayName) and name not in listed:
            yield f"question.measure is {name!r}, which is only taken if `measures` lists it. Add it there."
        elif question.phases and name not in OF_PHASES:
            yield f"question.phases can compare {', '.join(OF_PHASES)}; not {name!r}."
    in_sections = (f"{name}.{key}" for name in SECTIONS for key in SECTIONS[name].model_fields)
    keys = ["variant", *Scenario.model_fields, *in_sections]
    for key in question.across or ():
        if ".".join([part for part in key.split(".") if not part.isdecimal()][:2]) not in keys:
            yield f'question.across should be a varied key or "variant", not {key!r}.{did_you_mean(key, keys)}'
    if question.phases and len(set(question.phases)) < len(question.phases):
        yield "question.phases names a phase twice. List each once."


def _takes_one_argument(function: Any) -> bool:
    try:
        inspect.signature(function).bind(None)
    except TypeError:
        return False
    except ValueError:  # some built-in functions have no signature
        pass
    return True
