"""Plug-ins: Python functions that replace a part of the model. A scenario file can name them, never run them."""

from collections.abc import Iterator, Mapping
from typing import Any, get_args

from transnet.scenario.schema import Plugin, Scenario

PLUGINS: tuple[str, ...] = get_args(Plugin)


def plugin_name(function: Any) -> str:
    function = getattr(function, "func", function)  # of a functools.partial
    named = function if hasattr(function, "__qualname__") else type(function)
    return f"{named.__module__}.{named.__qualname__}"


def is_estimated(plugins: Mapping[Any, Any] | None) -> bool:
    """Whether the expected loss has no closed form."""
    return any(name in (plugins or ()) for name in ("environment", "target", "loss"))


def making_way(settings: Mapping[str, Any]) -> Mapping[str, Any]:
    """With a target plug-in, the scenario's targets are optional and only name the outputs."""
    plugins = settings.get("plugins")
    if not (isinstance(plugins, dict) and "target" in plugins):
        return settings
    sections = settings.get("target", {})
    sections = sections if isinstance(sections, list) else [sections]
    names = [
        section.get("gene") or section.get("column") if isinstance(section, dict) else section for section in sections
    ]
    return {**settings, "target": [{"gene": name} for name in names]}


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
    if plugins and scenario.population:
        yield "Plug-ins run in lineages, not in populations. Remove [population]."
    if plugins and scenario.constants == "theorem":
        yield "Plug-ins build every offspring, which the theorems' broods rule out. Remove `constants`."
    if "environment" in plugins and any(target.column for targets in scenario.all_targets() for target in targets):
        yield "A measured target comes from the table's rows, so it cannot have an environment plug-in."
    for name, changed in (("environment", scenario.all_environments()), ("target", scenario.all_targets())):
        if name in plugins and len(changed) > 1:
            yield f"The {name} is a plug-in, so [[changes]] cannot replace it."
    if is_estimated(plugins) and scenario.selection.samples == "exact":
        yield 'With these plug-ins the expected loss has no closed form. Give selection.samples a number, not "exact".'


def estimate_size(factors: int) -> int:
    """The draws on which an expected loss with no closed form is estimated."""
    return min(100_000, max(2_000, 20_000_000 // factors))
