"""Checking a scenario's keys and values, and saying plainly what is wrong."""

import itertools
import reprlib
from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import ValidationError

from transnet.errors import TransnetError, did_you_mean
from transnet.formats.formula import parse
from transnet.scenario.features import LAG, Features, Genes, refusals
from transnet.scenario.plugins import measure_conflicts, plugin_conflicts, replaces_target, set_targets_aside
from transnet.scenario.schema import (
    MAX_FIXED_GENES,
    MAX_POPULATION,
    SECTIONS,
    ChangeSection,
    EnvironmentSection,
    FrozenSection,
    IntroduceSection,
    PopulationChange,
    PopulationSection,
    Scenario,
    Section,
    StartOptions,
    TargetSection,
    is_frame,
)
from transnet.wording import listed

_MOST_PROBLEMS = 8
_TARGET_KEYS = {
    "weights": (),
    "sparsity": ("outputs", "mean_sparsity", "min_weight", "max_weight"),
    "rank": ("outputs", "norm"),
    "column": (),
    "formula": (),
    "founder": ("outputs",),
}
# The kinds of environment that each key goes with. All those that are not named are about a table.
_KINDS_WITH = {key: ["table"] for key in EnvironmentSection.model_fields if key not in ("kind", "factors")}
_KINDS_WITH |= {"modules": ["modules"], "chance_on": ["binary"], "smoothness": ["independent", "modules", "table"]}


def validate(settings: Mapping[str, Any]) -> Scenario:
    """Return the scenario that `settings` describe, or raise a TransnetError that lists their problems."""
    implied: dict[str, Any] = {"environment": {}} if settings.get("development") is not None else {}
    if isinstance(plugins := settings.get("plugins"), dict) and replaces_target(plugins):
        implied["target"] = {}
    try:
        scenario = Scenario.model_validate(implied | dict(settings))
    except ValidationError as error:
        problems = [_describe(problem) for problem in error.errors()]
    else:
        _complete_environments(scenario)
        problems = list(_target_problems(scenario))
        set_targets_aside(scenario)
        problems += _conflicts(scenario)
    if len(problems) > _MOST_PROBLEMS:
        problems[_MOST_PROBLEMS:] = [f"... and {len(problems) - _MOST_PROBLEMS} more problems."]
    if problems:
        raise TransnetError("\n".join(problems))
    return scenario


def _describe(problem: Mapping[str, Any]) -> str:
    path = [part for part in problem["loc"] if not str(part).startswith(("<", "[key]"))]
    if path[:2] == ["target", 0]:
        del path[1]
    where = ".".join(map(str, path))
    if problem["type"] == "extra_forbidden":
        return f"Unknown key {where!r}.{_suggest_key([part for part in path if isinstance(part, str)])}"
    if problem["type"] == "missing":
        return f"{where} is needed." if path[1:] else f"The scenario needs a [{where}] section."
    given = problem["input"]
    if problem["type"] in ("too_short", "too_long"):
        limit = problem["ctx"].get("max_length")
        return f"{where} has {len(given):,} entries; the limit is {limit:,}." if limit else f"{where} is empty."
    wanted = problem["msg"].removeprefix("Value error, ").removeprefix("Input ").replace("valid ", "")
    if problem["type"] in ("model_type", "dict_type") or where == "target":
        wanted = "should be a table of keys and values"
    elif problem["type"] == "int_type":
        wanted = "should be a whole number"
    hint = ""
    if problem["type"] == "literal_error" and isinstance(given, str):
        hint = did_you_mean(given, problem["ctx"]["expected"].split("'")[1::2])
    if where.endswith("samples") and problem["type"] in ("literal_error", "less_than_equal"):
        hint = ' Give a number of samples, or "exact" for the expected loss.'
    return f"{where} {wanted[0].lower()}{wanted[1:]}, not {reprlib.repr(given)}.{hint}"


def _suggest_key(path: list[str]) -> str:
    *parents, key = path
    if parents == ["changes", "population"] and key in SECTIONS["population"].model_fields:
        return f" It is fixed for a whole run. These can change: {', '.join(PopulationChange.model_fields)}."
    inner = {"introduce": IntroduceSection, "start": FrozenSection, "start_options": StartOptions}
    sections: dict[str, Any] = {**SECTIONS, **inner}
    section = sections[parents[-1] if parents[-1] in sections else parents[-1][:-1]] if parents else Scenario
    valid = [*section.model_fields, *(() if parents else ("vary", "variants"))]
    homes = [f"in [{name}], as {name}.{key}" for name, other in SECTIONS.items() if key in other.model_fields]
    if key in Scenario.model_fields:
        homes.append("at the top, before any [section]")
    if homes:
        return f" It belongs {' or '.join(homes)}."
    return did_you_mean(key, valid) or f" The keys here are: {', '.join(valid)}."


def _given(section: Section, keys: Any) -> list[str]:
    return [key for key in keys if getattr(section, key) is not None]


def _complete_environments(scenario: Scenario) -> None:
    """Infer each kind. A later environment of the first one's kind inherits the keys that it omits."""
    first = scenario.environment
    if scenario.development and not (first.factors or first.model_dump(exclude={"factors"}, exclude_none=True)):
        first.kind, first.factors = "binary", 0  # of which there is one combination
    for section in scenario.all_environments():
        if section.kind is None:
            implied = "table" if section.table is not None else "modules" if section.modules else None
            implied = implied or ("binary" if section.chance_on else None)
            section.kind = implied or first.kind or "independent"  # type: ignore[assignment]
        if section.kind == first.kind:
            for key in _KINDS_WITH:
                if getattr(section, key) is None:
                    setattr(section, key, getattr(first, key))


def _environment_conflicts(section: EnvironmentSection) -> Iterator[str]:
    for key in _given(section, _KINDS_WITH):
        if section.kind not in _KINDS_WITH[key]:
            yield f"environment.{key} has no meaning for kind = {section.kind!r}. Remove it, or change the kind."
    if section.kind == "independent" and section.smoothness not in (None, 1):
        yield 'Independent factors have smoothness 1. For correlated factors use kind = "modules".'
    if section.kind == "modules" and section.smoothness == 0:
        yield "environment.smoothness must be above 0 for modules: at 0 a module's factors are identical."
    if section.kind == "table" and not (isinstance(section.table, str) or is_frame(section.table)):
        yield "environment.table should be the path of an expression table, a DataFrame or an AnnData."
    if section.kind == "table" and isinstance(section.factors, int):
        yield "For a table, environment.factors is a list or a file of names. Omit it to use every gene."


def _target_problems(scenario: Scenario) -> Iterator[str]:
    for section in [*scenario.target, *scenario.target_sections()[len(scenario.target) :]]:  # the first as given
        only_names = set(_given(section, TargetSection.model_fields)) <= {"gene", "outputs", "column"}
        if not (only_names and replaces_target(scenario.plugins)):
            yield from _target_conflicts(section, scenario)
        if section.column and replaces_target(scenario.plugins) and scenario.environment.kind != "table":
            yield from refusals({"target.column", "an environment that is no table"})  # before it is dropped
        if section.formula:
            yield from _formula_conflicts(section.formula, scenario)


def _target_conflicts(section: TargetSection, scenario: Scenario) -> Iterator[str]:
    kinds = _given(section, _TARGET_KEYS)
    if len(kinds) != 1:
        found = " and ".join(kinds) or "none"
        yield f"A target needs exactly one of {listed(_TARGET_KEYS, 10)}; this one has {found}."
        if section.mean_sparsity and not kinds:
            yield "Beside target.mean_sparsity, target.sparsity gives the most regulators that a gene may draw."
        return
    for key in _given(section, dict.fromkeys(itertools.chain(*_TARGET_KEYS.values()))):
        if key not in _TARGET_KEYS[kinds[0]]:
            homes = " or ".join(f"target.{kind}" for kind, keys in _TARGET_KEYS.items() if key in keys)
            yield f"target.{key} goes with {homes}, not with target.{kinds[0]}."
    if section.mean_sparsity and section.sparsity and section.mean_sparsity > section.sparsity:
        yield f"target.mean_sparsity ({section.mean_sparsity:g}) is above target.sparsity, the most that a gene has."
    is_own = scenario.development and scenario.network.start == "random"
    is_lacking = section.founder and not (is_own or isinstance(scenario.network.start, dict))
    if is_lacking and "a start from the freezer" not in Features.of(scenario).present:  # which is refused by name
        yield (
            "target.founder needs network.start to be one network: a file, a graph or a table of weights. "
            'With [development] it may also be "random".'
        )
    if section.weights is not None and not any(section.weights.values()):
        yield "target.weights needs at least one weight that is not 0."
    if section.min_weight and section.max_weight and section.min_weight > section.max_weight:
        yield f"target.min_weight ({section.min_weight:g}) is above target.max_weight ({section.max_weight:g})."


def _change_conflicts(change: ChangeSection, scenario: Scenario) -> Iterator[str]:
    once = _given(change, ("target", "environment", "population", "introduce"))
    rotating = _given(change, ("targets", "environments"))
    is_single = change.at and once and not (change.every or rotating)
    if not (is_single or (change.every and rotating and not (change.at or once))):
        yield (
            "A change has either `at` with `target`, `environment`, `population` or `introduce`, "
            "or `every` with `targets` or `environments`."
        )
    if change.population and not _given(change.population, PopulationChange.model_fields):
        yield f"A change of population needs one of: {', '.join(PopulationChange.model_fields)}."
    elif change.population and scenario.population:
        yield from _deme_conflicts(change.population, scenario.population.demes)


def _deme_conflicts(given: PopulationSection | PopulationChange, demes: int) -> Iterator[str]:
    if given.migration and demes == 1:
        yield "population.migration needs another deme for parents to come from. Set population.demes to 2 or more."
    if (given.size or 0) * demes > MAX_POPULATION:
        yield f"population.demes times population.size is over the limit of {MAX_POPULATION:,} organisms."


def _conflicts(scenario: Scenario) -> Iterator[str]:
    """The problems of values that are valid alone but not together. Pairs of features are in `features.REFUSED`."""
    first, *later = scenario.all_environments()
    for environment in (first, *later):
        yield from _environment_conflicts(environment)
    if first.kind != "table" and first.factors is None:
        yield "environment.factors is needed: a number, a list of names, or a file of names."
    if first.factors == 0 and not (scenario.development and first.kind == "binary"):
        yield "environment.factors should be at least 1, not 0. With [development], leave out [environment]."
    elif first.factors == 0 and later:
        yield "A change of environment needs factors, and this scenario has none."
    if any(environment.factors is not None for environment in later):
        yield "A change keeps the factors of the first environment. Remove its `factors`."
    if not first.truth_table and any(environment.truth_table for environment in later):
        yield "A change can bring a truth table only where the first environment is one."
    if any(bool(environment.time) != bool(first.time) for environment in later):
        yield "Where the environment is a time course, every change of it must be one too."
    yield from refusals(Features.of(scenario).present)
    yield from _constraint_conflicts(scenario)
    yield from plugin_conflicts(scenario)
    yield from measure_conflicts(scenario)
    for change in scenario.changes:
        yield from _change_conflicts(change, scenario)
    if scenario.population:
        yield from _deme_conflicts(scenario.population, scenario.population.demes)
    if scenario.mutation.rates is not None and not any(scenario.mutation.rates.values()):
        yield "mutation.rates needs at least one rate above 0."
    if (time := scenario.time) and time.steps and (time.settle or 0) >= time.steps:
        yield f"time.settle ({time.settle}) leaves none of the {time.steps} time.steps to be scored."
    if scenario.folds == 1:
        yield "folds should be at least 2, or 0 for no cross-validation."
    if any(section.known for section in scenario.target_sections()[len(scenario.target) :]):
        yield "target.known belongs to the first [target], not to a change."
    elif any(section.known and (section.outputs or section.rank) for section in scenario.target):
        yield "target.known scores one named gene, so it does not go with target.rank or target.outputs."


def _constraint_conflicts(scenario: Scenario) -> Iterator[str]:
    network, genes = scenario.network, Genes.of(scenario)
    if 0 in (network.weight_values or ()):
        yield "network.weight_values has a 0, which is no edge. Leave it out: `delete` removes edges."
    elif network.weight_values and not genes.weights:
        yield f'network.signs is "{network.signs}", which leaves none of network.weight_values.'
    for key, values in (("weight_values", genes.weights), ("basal_values", genes.basals)):
        if values and network.max_weight and abs(largest := max(values, key=abs)) > network.max_weight:
            source = f'network.gate = "{genes.gate}"' if genes.is_logic else f"network.{key}"
            yield f"{source} has the weight {largest:g}, but network.max_weight is {network.max_weight:g}."
    if network.genes and network.max_depth == 1 and not genes.feedback:
        yield f"network.genes is {network.genes}, but a network.max_depth of 1 leaves no room for intermediate genes."
    if network.layers is None:
        return
    layers = len(network.layers)
    for key, least in (("max_depth", layers + 1), ("max_genes", layers), ("max_edges", layers + 1)):
        if (limit := getattr(network, key)) is not None and limit < least:
            yield f"network.{key} is {limit}, but a path from a factor through network.layers needs {least}."
    if sum(network.layers) > MAX_FIXED_GENES:
        yield f"network.layers has {sum(network.layers):,} genes; the limit is {MAX_FIXED_GENES:,}."
    if network.start_layers not in (None, network.layers):
        yield f"network.start_layers is {network.start_layers}, but network.layers is {network.layers}."


def _formula_conflicts(text: str, scenario: Scenario) -> Iterator[str]:
    try:
        formula = parse(text)
    except TransnetError as error:
        yield str(error)
        return
    if not (scenario.development or any(step.name and step.operation != "ideal" for step in formula.steps)):
        yield f"target.formula is {text!r}, which names no factor, so there is nothing to evolve."
    if formula.longest_lag and not (scenario.time or scenario.environment.time):
        yield from refusals({LAG, "a run without time"})
    elif scenario.time and scenario.time.steps and formula.longest_lag >= scenario.time.steps:
        yield f"target.formula looks {formula.longest_lag} steps back, but time.steps is only {scenario.time.steps}."
