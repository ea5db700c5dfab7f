"""The keys that a page may set. The schema judges their values; none of them can name a file."""

import math
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from transnet.errors import TransnetError
from transnet.explorer.gallery import Exhibit
from transnet.scenario.schedule import World
from transnet.scenario.schema import GATES, PopulationSection, Scenario
from transnet.scenario.source import Settings, overridden
from transnet.scenario.words import key_words
from transnet.wording import rounded

TARGET, LIMITS, EVOLUTION = "What is asked", "What a network may be", "How it evolves"
_OF_LINEAGES = ("mutation.offspring", "selection.rule", "selection.tolerance")


def _decades(first: int, last: int) -> tuple[float, ...]:
    return (*(float(f"{digit}e{power}") for power in range(first, last) for digit in (1, 2, 3, 5)), 10.0**last)


@dataclass(frozen=True)
class Control:
    key: str
    group: str
    kind: str  # number, choice, switch, text or weights
    hint: str
    stops: tuple[Any, ...] = ()  # of a slider or a menu. A number between a slider's stops can be typed
    is_live: bool = False  # whether it acts on a run under way. The others start it again
    name: str = ""

    @property
    def label(self) -> str:
        words = self.name or key_words(self.key)
        return words[0].upper() + words[1:]

    def showing(self, value: Any, **more: Any) -> dict[str, Any]:
        return asdict(self) | {"label": self.label, "value": value, "order": _ALL.index(self)} | more


_ALL = (
    Control("cell", TARGET, "choice", "The cases that this scenario compares.", name="case"),
    Control(
        "target.weights",
        TARGET,
        "weights",
        "The ideal effect of each factor: above 0 it should activate, below 0 repress.",
        is_live=True,
        name="target",
    ),
    Control(
        "target.formula",
        TARGET,
        "text",
        "The ideal level. Use factors, numbers, and, or, not, xor, + - * >. Then press Enter.",
        is_live=True,
        name="target",
    ),
    Control("target.column", TARGET, "text", "The gene of the table whose measured expression is to be matched."),
    Control(
        "environment.chance_on",
        TARGET,
        "number",
        "How often each factor is present.",
        tuple(step / 20 for step in range(1, 20)),
        True,
    ),
    Control(
        "environment.smoothness",
        TARGET,
        "number",
        "The lower it is, the more alike are the factors of a module.",
        tuple(step / 20 for step in range(1, 21)),
        True,
    ),
    Control(
        "time.persistence",
        TARGET,
        "number",
        "For how many steps a factor keeps its level, on average.",
        _decades(0, 3),
    ),
    Control("network.max_fan_in", LIMITS, "number", "The most regulators that a gene may have.", tuple(range(1, 17))),
    Control("network.max_depth", LIMITS, "number", "The most steps from a factor to an output.", tuple(range(1, 7))),
    Control(
        "network.gate",
        LIMITS,
        "choice",
        "A gene adds its inputs (linear), saturates (sigmoid), switches (threshold) or multiplies (product).",
        GATES,
    ),
    Control(
        "network.feedback", LIMITS, "switch", "Whether genes may regulate themselves and form loops.", name="feedback"
    ),
    Control(
        "selection.edge_cost", LIMITS, "number", "Selection adds this to the loss for each edge.", (0, *_decades(-4, 0))
    ),
    Control(
        "selection.depth_cost",
        LIMITS,
        "number",
        "And this for each step of the longest cascade.",
        (0, *_decades(-4, 0)),
    ),
    Control(
        "population",
        EVOLUTION,
        "switch",
        "Many organisms compete. Otherwise one lineage keeps one offspring a generation.",
    ),
    Control(
        "population.size", EVOLUTION, "number", "In a small population chance matters more.", (2, *_decades(1, 6)), True
    ),
    Control(
        "population.mutation_rate",
        EVOLUTION,
        "number",
        "The share of newborns that are mutants.",
        (0, *_decades(-6, 0)),
        True,
    ),
    Control(
        "population.strength",
        EVOLUTION,
        "number",
        "How steeply fitness falls with the loss. At 0 there is only drift.",
        (0, *_decades(-2, 2)),
        True,
    ),
    Control(
        "population.recombination",
        EVOLUTION,
        "number",
        "The share of newborns that mix the edges of two parents.",
        (0, *_decades(-3, 0)),
        True,
    ),
    Control(
        "population.migration",
        EVOLUTION,
        "number",
        "The share of newborns whose parents live in another deme.",
        (0, *_decades(-5, 0)),
        True,
    ),
    Control("mutation.offspring", EVOLUTION, "number", "The mutants among which a survivor is chosen.", _decades(1, 6)),
    Control("seed", EVOLUTION, "number", "The same seed gives the same run."),
)
CONTROLS = {control.key: control for control in _ALL}


def control_named(key: Any) -> Control:
    if not isinstance(key, str) or key not in CONTROLS:
        raise TransnetError(f"The explorer has no control {key!r}.")
    return CONTROLS[key]


def as_change(key: str, value: Any) -> Settings:
    """A control's value as the keys of its section."""
    if value is None or value == "":
        raise TransnetError(f"{key} needs a value.")
    if key == "target.weights" and isinstance(value, dict):
        value = {factor: weight for factor, weight in value.items() if weight != 0}
    return {key.rpartition(".")[2]: value}


def settings_with(exhibit: Exhibit, values: Mapping[str, Any]) -> Settings:
    """The exhibit's scenario with the controls at these values."""
    settings = exhibit.cell(values.get("cell", 0))
    if values.get("population") is True and "population" not in settings:
        settings = overridden(settings, {"population": {}} | dict.fromkeys(_OF_LINEAGES))
    elif values.get("population") is False:
        settings = overridden(settings, {"population": None})
    foreign = ("mutation.offspring",) if "population" in settings else ("population.",)
    for key, value in values.items():
        if control_named(key).key in ("cell", "population") or key.startswith(foreign):
            continue
        change = as_change(key, value)
        if key in ("target.weights", "target.formula"):  # in place of a target of any kind
            first = settings["target"][0] if isinstance(settings["target"], list) else settings["target"]
            settings = overridden(settings, {"target": {"gene": first.get("gene")} | change})
        else:
            settings = overridden(settings, dict.fromkeys([key], *change.values()))
    return settings


def values_in(scenario: Scenario, world: World, population: PopulationSection | None) -> dict[str, Any]:
    """The value of each control that means something in this scenario, except for the cell and true weights."""
    targets, environment = scenario.all_targets()[world.target], scenario.all_environments()[world.environment]
    network, selection = scenario.network, scenario.selection
    values: dict[str, Any] = {
        "environment.chance_on": environment.chance_on,
        "network.max_fan_in": network.max_fan_in,
        "network.max_depth": network.max_depth,
        "network.gate": network.gate or "linear",
        "selection.edge_cost": selection.edge_cost,
        "selection.depth_cost": selection.depth_cost,
        "population": population is not None,
        "mutation.offspring": scenario.mutation.offspring,
        "seed": scenario.seed,
    }
    if len(targets) == 1:
        values |= {"target.formula": targets[0].formula, "target.column": targets[0].column}
    if environment.kind == "modules":
        values["environment.smoothness"] = environment.smoothness
    if scenario.time:
        values |= {"time.persistence": scenario.time.persistence, "network.feedback": bool(network.feedback)}
    if population:
        values |= {f"population.{key}": value for key, value in population.model_dump().items()}
        if population.demes == 1:
            del values["population.migration"]
    return {key: value for key, value in values.items() if value is not None and key in CONTROLS}


def weight_stops(largest: float) -> list[float]:
    """From -2 to 2 times the order of the `largest` true weight, in tenths of it."""
    unit = 10.0 ** math.ceil(math.log10(largest / 2))
    return [float(f"{step * unit / 10:.3g}") for step in range(-20, 21)]


def in_words(message: str) -> str:
    """A refusal, with the controls' labels in place of their dotted keys."""
    message = re.sub(r"\n  .*\n +\^+$", "", message)  # a pointer into a formula lines up only in a terminal
    for key, control in CONTROLS.items():
        if "." in key:
            message = message.replace(key, f"“{control.label}”")
    return message


def contrast(exhibit: Exhibit, *sides: Mapping[str, Any]) -> list[str]:
    """Name two sides, from their `values` and `controls`, by the chosen settings in which they differ."""
    first, second = ({control["key"]: control["value"] for control in side["controls"]} for side in sides)
    chosen = {key for side in sides for key in side["values"]} | exhibit.compared_keys
    if exhibit.compared_keys <= CONTROLS.keys():  # which say it better, since they may have been moved
        chosen.discard("cell")
    keys = [key for key in CONTROLS if key in chosen and first.get(key) != second.get(key)]
    if not keys:
        return ["The same settings as B", "The same as A: change one of its controls"]

    def words(key: str, value: Any) -> str:
        label = CONTROLS[key].label.lower()
        if key == "cell":
            return "a case of your own" if value is None else exhibit.cells[value]
        if isinstance(value, dict):
            return "its own target"
        if isinstance(value, bool):
            return label if value else f"no {label}"
        return f"{label} {value if isinstance(value, str) else rounded(value)}"

    return [", ".join(words(key, values[key]) for key in keys if key in values) for values in (first, second)]
