"""What kind of run a scenario is: one record of its features, and one table of those that do not go together.

A feature goes by the name that users read. To add one, name it in `Features.of`, give it its rows in `REFUSED`, and
give tests/scenario/test_features.py an example. `python scripts/write_reference.py` then rewrites the manual's table.
"""

import os
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, get_args

from transnet.errors import TransnetError
from transnet.formats.gates import GATE_FORMS
from transnet.scenario.plugins import measure_names, replaces_loss
from transnet.scenario.schema import (
    IDLE_TARGET_KEYS,
    MAX_DEPTH,
    MAX_OUTPUTS,
    RANDOM,
    AssayName,
    Operator,
    Scenario,
    value_at,
)
from transnet.wording import listed

BOUNDED = tuple(gate for gate, form in GATE_FORMS.items() if form.is_bounded)
"""The gates whose level lies between -1, off, and +1, on."""
LOGIC = ("nand", "nor")
"""The gates that are only on or off, with no basal level and every weight -1."""
STILL = 1e-4
"""An organism has settled at the first step of its development that moves no level by more than this."""
MOST_REPORTED_BITS = 16
MOST_EXACT_BITS = 20
"""Binary factors whose every combination is gone through: for the reported loss, and with samples = "exact"."""
_ESTIMATE_STEPS = 2**16

# What is done with a scenario, or is known only once its files are read. Whoever knows asks `Features.refuse`.
SEARCH, THEORY, ACT = "a search", "transnet theory", "an act on a running simulation"
GENOME, DONT_CARE = f"a target of over {MAX_OUTPUTS:,} outputs", "a don't-care in a truth table"
LAG, EXACT = "a formula that looks back, as in X[-1],", 'selection.samples = "exact"'
ASSAY, TRUTH_TABLE, MEASURED = "an assay", "a truth table", "a measured target"

LOGIC_GATE = "a NAND or NOR gate"
_THEOREM, _PURSUIT = 'constants = "theorem"', 'mutation.kind = "pursuit"'
_CIRCUIT = ("a gate", "basal levels", "[time]", "[development]", "target.formula")
_RANDOM, _REPRESSING = 'network.start = "random"', 'network.signs = "repressing"'
_FIXED, _VALUES = ("network.genes", "network.layers"), ("network.weight_values", "network.basal_values")
_CONSTRAINTS = ("network.signs", *_VALUES, "network.max_edges", "network.max_fan_out", "network.allowed")
_CONSTRAINTS += ("network.frozen", *_FIXED)  # type: ignore[assignment]
_KEYS = (  # that are features wherever they are set, and are neither 0 nor false
    *("folds", "changes", "network.basal", "network.feedback", "network.noise", "network.start_scale", "time.steps"),
    *("time.persistence", "mutation.offspring", "mutation.add_rate", "selection.rule", "selection.tolerance"),
)
_PLUGINS = {
    "mutator": "a mutator plug-in",
    "selection": "a selection plug-in",
    "environment": "an environment plug-in",
    "target": "a target plug-in",
    "loss": "a loss plug-in",
    "fitness": "a fitness plug-in",
}
_LOSS_PLUGINS = tuple(_PLUGINS[name] for name in ("environment", "target", "loss", "fitness"))
_REWIRING: tuple[Operator, ...] = ("add", "delete", "split", "recruit", "duplicate")
_OF_MEASUREMENTS = ("layer", "genes_in", "samples", "keep", "normalize", "log2", "time", "groups", "smoothness")


class Row(NamedTuple):
    feature: str
    others: tuple[str, ...]
    reason: str


# fmt: off
REFUSED = (
    Row("a population", ("selection.rule", "selection.tolerance", "a selection plug-in"),
        "Only a lineage picks one survivor. A population follows population.model, or a fitness plug-in."),
    Row("a population", ("mutation.offspring",),
        "That is a lineage's brood. A population has population.size births a generation."),
    Row("a population", (_PURSUIT,),
        "Pursuit acts on whole broods, which a population lacks. Use mutation.rates instead."),
    Row("a tournament", ("population.strength",),
        "A tournament only ranks organisms. Remove the strength."),
    Row("population.strength", ("truncation", "Pareto selection"),
        "That only ranks organisms. Remove the strength, and set population.survivors."),
    Row("population.survivors", ("a Wright-Fisher or Moran population", "a tournament"),
        'It belongs to population.model = "truncation" or "pareto".'),
    Row("population.cost_chance", ("a Wright-Fisher or Moran population", "a tournament", "truncation"),
        'It belongs to population.model = "pareto".'),
    Row("population.mutations", ("population.mutation_rate",),
        "Each says how often births mutate. Keep to one of them, in [population] and in its changes."),
    Row("a lineage", ("a change of population", "introducing several organisms"),
        "A lineage is one organism. The scenario needs a [population]."),
    Row("mutation.add_rate", ('mutation.kind = "mixed"',),
        "It belongs to pursuit. For the mixed mutator set mutation.rates."),
    Row(_PURSUIT, ("mutation.rates.add",),
        "Pursuit adds in whole broods. Set mutation.add_rate instead."),
    Row("network.start", ("network.start_layers", "network.start_scale"),
        "Each gives the founder. Remove one."),
    Row("network.basal", ("product genes alone",),
        "Product genes have no basal level. Remove network.basal."),
    Row(LOGIC_GATE, ("another kind of gate",),
        "Its edges have no weights to weigh. Give network.gate and network.output_gate as \"nand\" or \"nor\"."),
    Row(LOGIC_GATE, ("network.basal", *_VALUES, 'network.signs = "activating"', "network.start_layers"),
        "Its every edge has the weight -1, and it has no basal level."),
    Row("network.weight_values", ("network.start_layers", "network.start_scale"),
        'That founder has weights of any size. Use network.layers with network.start = "random".'),
    Row("network.basal_values", ("network.basal = false", "product genes alone"),
        "Those genes have no basal level."),
    Row("mutation.rates.scale", (*_VALUES, LOGIC_GATE),
        "It cannot keep to the values. Use adjust or nudge."),
    Row("mutation.rates.multiply", (*_VALUES, LOGIC_GATE),
        "It cannot keep to the values. Use adjust or nudge."),
    Row("mutation.rates.duplicate", ("network.weight_values", LOGIC_GATE),
        "It halves weights, so it cannot keep to the values. Use recruit."),
    Row("mutation.rates.split", (_REPRESSING, LOGIC_GATE),
        "Its new gene passes a level on by an activating edge. Use recruit."),
    Row("network.genes", ("network.layers", "network.start_layers"),
        "Each says which genes there are. Remove one."),
    Row("a fixed set of genes", ("mutation.rates.split", "mutation.rates.recruit", "mutation.rates.duplicate"),
        "With network.genes or network.layers no gene is gained."),
    Row("network.layers", ("network.feedback",),
        "A gene reads only the layer before it. For loops use network.genes."),
    Row("network.frozen", (_RANDOM,),
        "It keeps edges of a founder that you give."),
    Row("network.start_density", ("a founder that is not random",),
        'It belongs to network.start = "random".'),
    Row(_RANDOM, ("depth without layers or feedback",),
        "Random edges would close cycles. Set network.layers, or a network.max_depth of 1."),
    Row("network.feedback", ("a run without time or development",),
        "A loop has no level until its genes take time, so it needs a [time] or a [development] section."),
    Row("[development]", ("[time]", "environment.time"),
        "It scores a steady state, while the factors hold their levels. Remove one."),
    Row("[development]", ("network.noise",),
        "Noisy levels never settle. For noise over many steps, use [time]."),
    Row("[development]", ("network.max_depth", "network.layers", "network.feedback = false"),
        "Any gene may then regulate any gene, and depth has no meaning. To limit a network, set network.max_genes."),
    Row("a start from the freezer", ('development.start = "random"', "target.founder"),
        "It brings neither the founder nor the starting levels of its own run. To replay that with another "
        "population, run it again with the same seed and a change in [[changes]], or give one network as the founder."),
    Row(MEASURED, ("[development]", "network.noise"),
        "It is scored beside regressions, which predict one level for every sample."),
    Row(LAG, ("a run without time",),
        "The scenario needs a [time] section."),
    Row("environment.time", ("environment.smoothness",),
        "A time course is taken as it was measured, with no added noise. Remove environment.smoothness."),
    Row("environment.time", ("time.steps", "time.persistence"),
        "The table is a time course, which gives its own episodes."),
    Row("target.column", ("random episodes",),
        "A measured target with [time] needs to know when each sample was taken. Set environment.time."),
    Row("target.column", ("an environment that is no table", "an environment plug-in"),
        "A measured target comes from a table's rows, so the environment needs `table = FILE`."),
    Row("folds", ("a scenario with no target.column",),
        "It cross-validates a measured target."),
    Row("folds", ("changes", ACT),
        "A run that is cross-validated needs one table and one target throughout. Set folds = 0."),
    Row(TRUTH_TABLE, ("folds",),
        "No row follows from the others."),
    Row(TRUTH_TABLE, ("an environment of another kind", "a target that is no target.column", "[time]"),
        "Its rows are all the conditions, and its columns the outputs."),
    Row(TRUTH_TABLE, tuple(f"environment.{key}" for key in _OF_MEASUREMENTS),
        "Only a table of measurements is read that way."),
    Row(DONT_CARE, ("linear genes without basal levels", *_LOSS_PLUGINS),
        "The loss would then count every row. Fill in the don't-cares."),
    Row(EXACT, (*_LOSS_PLUGINS, "random episodes", "a circuit of continuous factors", "noise in a circuit"),
        "The expected loss can then only be estimated. Give selection.samples a number, or leave it out."),
    Row("a fitness plug-in", ("a target plug-in", "a loss plug-in"),
        "It takes the place of the target and the loss."),
    Row("[time]", ("an environment plug-in", "a target plug-in"),
        "Such a plug-in gives draws that have no order."),
    Row("a change of environment", ("an environment plug-in",),
        "The environment is a plug-in, so [[changes]] cannot replace it."),
    Row("a change of target", ("a target plug-in", "a fitness plug-in"),
        "The target is a plug-in, so [[changes]] cannot replace it."),
    Row(ASSAY, ("a mutator plug-in",),
        "Assays draw the built-in mutations."),
    Row(_THEOREM, ("a population", "target.column", "several outputs", "network.noise", *_CIRCUIT),
        "It is for linear genes in a lineage, with one output gene and a target of weights or sparsity."),
    Row(_THEOREM, _CONSTRAINTS,
        "The theorems' networks are limited only in fan-in and weight."),
    Row(_THEOREM, ("plug-ins",),
        "With plug-ins every offspring is scored, which the theorems' broods rule out. Remove `constants`."),
    Row(THEORY, ("network.noise", *_CIRCUIT),
        "The theorems are about linear genes and linear targets. Run the scenario to see what evolves."),
    Row(THEORY, _CONSTRAINTS,
        "The theorems' networks are limited only in fan-in and weight."),
    Row(GENOME, ("a population", "plug-ins", *_CIRCUIT, "intermediate genes", "a number for selection.samples",
                 "mutation.rates.recruit", "target.column", "network.weight_values", "network.noise"),
        f"The limit is {MAX_OUTPUTS:,}, except for a lineage of linear genes with a depth of 1 and the exact loss."),
    Row(SEARCH, ("a comparison",),
        "Remove [vary] and [variants], and search one cell at a time."),
    Row(SEARCH, ("a population", "changes", "plug-ins"),
        "It races learners against one lineage, on a loss that stays the same. Your own learner goes in `methods`."),
    Row(SEARCH, ("intermediate genes", "network.feedback", "[development]"),
        "It covers flat networks only: no loops, a network.max_depth of 1, and no intermediate gene in the founder."),
    Row(SEARCH, (*_CONSTRAINTS, LOGIC_GATE),
        "Its learners keep only to network.max_fan_in and network.max_weight."),
)

WITHOUT_EFFECT = (
    Row("mutation.rates", ("a mutator plug-in",), "The plug-in makes every offspring."),
    Row("mutation.step", ("a mutator plug-in",), "The plug-in makes every offspring."),
    Row("mutation.multiply_step", ("a mutator plug-in",), "The plug-in makes every offspring."),
    Row("mutation.add_rate", ("a mutator plug-in",), "The plug-in makes every offspring."),
    Row("selection.rule", ("a selection plug-in",), "The plug-in picks the survivor."),
    *(Row(f"target.{key}", ("a target plug-in", "a fitness plug-in"), "The plug-in says what is best.")
      for key in IDLE_TARGET_KEYS),
    *(Row(f"environment.{key}", ("an environment plug-in",), "It draws the factors. Only defaults follow the key.")
      for key in ("smoothness", "modules", "chance_on")),
    Row("mutation.step", ("rates that lack nudge and multiply",), "It is the size of those mutations."),
    Row("mutation.step", ("a multiply_step and no nudge",), "It is then the size of no mutation."),
    Row("mutation.step", ("values for every weight",), "A nudge then moves to the next value."),
    Row("mutation.multiply_step", ("rates that lack multiply",), "It is the size of that mutation."),
    Row("mutation.rates.duplicate", ("a depth of 1",), "There is no intermediate gene to copy."),
    Row("network.max_genes", ("a depth of 1",), "It limits intermediate genes, and there are none."),
    Row("population.linkage", ("no recombination",), "Every birth has one parent. Set population.recombination."),
    Row("population.model", ("Pareto selection but rates that change no edge",), "Edges cannot differ."),
    Row("selection.edge_cost", ("a strength of 0",), "Nothing is selected."),
    Row("selection.depth_cost", ("a strength of 0",), "Nothing is selected."),
    Row("network.cut_cycles", ("no network.start", _RANDOM), "It cuts the cycles of a founder that you give."),
)
# fmt: on
IDLE_NOISE = (
    "With one layer, noise adds the same to every network's expected loss, and to the default goal, so it favours "
    "none. It can matter with a network.max_depth of 2, or with few selection.samples."
)


def refusals(present: Collection[str], about: str = "") -> Iterator[str]:
    """Why these features do not go together; or only why the one that it is `about` does not go with them."""
    for feature, others, reason in REFUSED:
        wanted = present if about in ("", feature) else [about]
        if (feature == about or feature in present) and (found := [other for other in others if other in wanted]):
            subject = "A" + feature[1:] if feature.startswith(("a ", "an ")) else feature
            yield f"{subject} does not go with {listed(found, len(found))}. {reason}"


def refuse(feature: str, present: Collection[str]) -> None:
    if problems := list(refusals(present, feature)):
        raise TransnetError("\n".join(problems))


def has_formula(scenario: Scenario) -> bool:
    return any(target.formula for target in scenario.target_sections())


@dataclass(frozen=True)
class Genes:
    gate: str = "linear"
    output_gate: str = "linear"
    basal: bool = False
    response: float = 0.0  # in steps; 0 without time
    feedback: bool = False
    needs_factors: bool = True  # whether a gene that no factor reaches is dropped, unless genes are fixed
    fixed: int | None = None  # how many intermediates, if none is gained or lost
    sign: int = 0  # of every edge; 0 for either
    weights: tuple[float, ...] = ()  # the only ones that an edge may have, ascending; none if any will do
    basals: tuple[float, ...] = ()  # likewise
    steps: int = 0  # of development; 0 without it

    @classmethod
    def of(cls, scenario: Scenario) -> "Genes":
        network = scenario.network
        gate = network.gate or "linear"
        output_gate = network.output_gate or ("linear" if gate == "product" else gate)
        basal = network.basal
        if basal is None:
            is_bounded = gate in BOUNDED or output_gate in BOUNDED
            basal = is_bounded or has_formula(scenario) or "fitness" in (scenario.plugins or ())
            basal = (basal or bool(network.basal_values)) and gate not in LOGIC
        response = (scenario.time.response or 1.0) if scenario.time else 0.0
        steps = scenario.development.steps if scenario.development else 0
        sign = {"activating": 1, "repressing": -1}.get(network.signs or "", 0)
        weights = {weight for weight in network.weight_values or () if weight * sign >= 0}
        return cls(
            gate,
            output_gate,
            basal,
            response,
            bool(network.feedback or steps),
            needs_factors=not steps,
            steps=steps,
            fixed=network.genes if network.layers is None else sum(network.layers),
            sign=sign,
            weights=(-1.0,) if gate in LOGIC else tuple(sorted(weights)),
            basals=tuple(sorted(set(network.basal_values or ()))),
        )

    @property
    def is_logic(self) -> bool:
        return self.gate in LOGIC

    @property
    def first_basal(self) -> float:
        """The value nearest 0, and of two the lower."""
        return min(self.basals, key=abs, default=0.0)

    @property
    def has_only_values(self) -> bool:
        return bool(self.weights and (self.basals or not self.basal))

    def has_basal(self, gate: str) -> bool:
        return self.basal and gate != "product"

    @property
    def has_net_weights(self) -> bool:
        """Whether each output is at once a weighted sum of the factors, and perhaps a constant."""
        return self.gate == self.output_gate == "linear" and not (self.response or self.steps)

    @property
    def is_plain(self) -> bool:
        """Whether there is no constant either: the paper's genes."""
        return self.has_net_weights and not self.basal


@dataclass(frozen=True)
class Features:
    """Each kind of "linear" asks more than the one before it: `Genes.has_net_weights`, `Genes.is_plain`,
    not `is_circuit`, `has_closed_form`, `can_be_solved`.
    """

    present: frozenset[str]

    @classmethod
    def of(cls, scenario: Scenario) -> "Features":
        """Of a checked scenario, with or without its defaults."""
        network, mutation, selection = scenario.network, scenario.mutation, scenario.selection
        population, time, changes, plugins = scenario.population, scenario.time, scenario.changes, scenario.plugins
        genes, rates, first = Genes.of(scenario), mutation.rates or {}, scenario.environment
        environments, targets = scenario.all_environments(), scenario.target_sections()
        columns, is_formula = [target.column for target in targets], has_formula(scenario)
        populations = [each for each in (population, *(change.population for change in changes)) if each]
        is_deep = (network.max_depth or 1) > 1 or network.start_layers or genes.fixed
        kinds = {each.kind for each in environments}
        is_no_table = kinds != {"table"}
        is_continuous = kinds - {"binary", "table"} or any(e.smoothness for e in environments if e.kind == "table")
        found: dict[str, Any] = {
            "a lineage": not population,
            "a population": population,
            "a tournament": population and population.model == "tournament",
            "a Wright-Fisher or Moran population": population and population.model in ("wright-fisher", "moran"),
            "truncation": population and population.model == "truncation",
            "Pareto selection": population and population.model == "pareto",
            "no recombination": population and not any(each.recombination for each in populations),
            "a strength of 0": population and {each.strength for each in populations} - {None} == {0},
            "Pareto selection but rates that change no edge": (population and population.model == "pareto")
            and not (plugins or changes or isinstance(network.start, list) or any(map(rates.get, _REWIRING))),
            "a number for selection.samples": isinstance(selection.samples, int),
            "a sample of binary factors": selection.samples != "exact" and "binary" in kinds,
            f'mutation.kind = "{mutation.kind}"': True,
            "rates that lack multiply": not rates.get("multiply"),
            "rates that lack nudge and multiply": not (rates.get("nudge") or rates.get("multiply")),
            "a multiply_step and no nudge": not rates.get("nudge")
            and mutation.multiply_step not in (None, mutation.step),
            "a gate": not genes.gate == genes.output_gate == "linear",
            "product genes alone": genes.gate == genes.output_gate == "product",
            "linear genes without basal levels": genes.is_plain,
            "basal levels": genes.basal,
            "network.basal = false": network.basal is False,
            LOGIC_GATE: genes.gate in LOGIC or genes.output_gate in LOGIC,
            "another kind of gate": not (genes.gate in LOGIC and genes.output_gate in LOGIC),
            'network.signs = "activating"': genes.sign > 0,
            _REPRESSING: genes.sign < 0,
            "values for every weight": genes.has_only_values,
            "a fixed set of genes": genes.fixed is not None,
            _RANDOM if network.start == RANDOM else "a founder that is not random": True,
            "network.start_density": network.start_density is not None,
            "depth without layers or feedback": is_deep and not (network.layers or genes.feedback),
            "intermediate genes": is_deep,
            "a depth of 1": not (is_deep or network.feedback),
            "network.start" if network.start is not None else "no network.start": True,
            "network.start_layers": network.start_layers is not None,
            "[time]": time,
            "[development]": scenario.development,
            "a run without time or development": not (time or first.time or scenario.development),
            "network.max_depth": network.max_depth not in (None, MAX_DEPTH),
            "network.feedback = false": network.feedback is False,
            "a start from the freezer": isinstance(network.start, list)
            or (isinstance(network.start, str) and network.start != RANDOM and os.path.isdir(network.start)),
            'development.start = "random"': scenario.development and scenario.development.start == RANDOM,
            "target.founder": any(target.founder for target in targets),
            "noise in a circuit": network.noise and (first.truth_table or not genes.has_net_weights),
            "a run without time": not (time or first.time),
            "random episodes": time and not first.time,
            "several outputs": len(scenario.target) > 1 or (scenario.target[0].outputs or 1) > 1,
            "target.formula": is_formula,
            "a circuit of continuous factors": is_continuous and (is_formula or not genes.is_plain) and not time,
            "target.column" if any(columns) else "a scenario with no target.column": True,
            "a target that is no target.column": not all(columns),
            TRUTH_TABLE: first.truth_table,
            "an environment that is no table": is_no_table,
            "an environment of another kind": is_no_table
            or (first.truth_table and any(each.truth_table is False for each in environments)),
            "a change of target": len(targets) > len(scenario.target),
            "a change of environment": len(environments) > 1,
            "a change of population": any(change.population for change in changes),
            "introducing several organisms": any(change.introduce and change.introduce.count > 1 for change in changes),
            "plug-ins": plugins,
            ASSAY: scenario.measures and set(measure_names(scenario.measures)) & set(get_args(AssayName)),
            _THEOREM: scenario.constants == "theorem",
        }
        present = {name for name, is_present in found.items() if is_present}
        present.update(key for key in _KEYS if value_at(scenario, key))
        present.update(f"population.{key}" for each in populations for key, value in each if value is not None)
        present.update(f"mutation.rates.{operator}" for operator, rate in rates.items() if rate)
        constraints = {key: getattr(network, key.removeprefix("network.")) for key in _CONSTRAINTS}
        present.update(key for key, value in constraints.items() if value is not None and value not in ("any", [], {}))
        present.update(_PLUGINS[name] for name in plugins or ())
        present.update(f"environment.{key}" for each in environments for key in _OF_MEASUREMENTS if getattr(each, key))
        return cls(frozenset(present))

    def refuse(self, feature: str) -> None:
        """Raise a TransnetError if the run does not go with one more feature."""
        refuse(feature, self.present)

    @property
    def is_circuit(self) -> bool:
        """Whether genes or targets go beyond the paper's model."""
        return not self.present.isdisjoint(_CIRCUIT)

    @property
    def has_closed_form(self) -> bool:
        """Whether the loss is also the squared error, so that it follows from covariances."""
        return not (self.is_circuit or self.draws_noise) and self.present.isdisjoint(_LOSS_PLUGINS)

    @property
    def draws_noise(self) -> bool:
        """Whether there is noise whose part in the expected loss can only be estimated."""
        return "network.noise" in self.present and not self.present.isdisjoint(("noise in a circuit", *_LOSS_PLUGINS))

    @property
    def has_idle_noise(self) -> bool:
        """Whether no gene reads a noisy level, so that noise adds a constant to the squared error."""
        is_unread = self.present >= {"network.noise", "a depth of 1", "a run without time"}
        return is_unread and self.present.isdisjoint(_LOSS_PLUGINS)

    @property
    def can_be_solved(self) -> bool:
        """Whether a brood's survivor can also be found without going through its offspring."""
        scanned = (
            "plug-ins",
            "mutation.rates.recruit",
            "a sample of binary factors",
            "network.weight_values",
            "network.noise",
        )
        return self.has_closed_form and self.present.isdisjoint(scanned)

    def is_estimated(self, scenario: Scenario, problem: "Problem") -> bool:
        """Whether the expected loss of some organism is only an estimate."""
        if self.has_closed_form:
            return False
        environments = scenario.all_environments()
        if not all(is_enumerable(scenario, each.kind, each.smoothness) for each in environments):
            return True
        is_binary = any(each.kind == "binary" for each in environments)
        return is_binary and not enumerated_bits(scenario, problem.factors, problem.outputs, problem.true_edges)[1]


def idle_opening(key: str) -> str:
    return f"{key} has no effect with"


def idle_notes(scenario: Scenario, suggested: Mapping[str, Any]) -> list[str]:
    """The keys of a filled scenario that have no effect.

    One at its default is not noted, so a saved scenario, which gives every key, has the notes that it first had.
    """
    present, notes = Features.of(scenario).present, dict[str, str]()
    for key, others, reason in () if scenario.predates_0_3 else WITHOUT_EFFECT:
        if found := [other for other in others if other in present]:
            value = value_at(scenario, key)
            if value and value not in (suggested.get(key), "none"):
                notes.setdefault(key, f"{idle_opening(key)} {listed(found)}. {reason}")
    for change in scenario.changes:
        is_late = (first := change.at or change.every or 0) > (scenario.generations or 0)
        if is_late or min(change.replicates or [0]) >= scenario.replicates:
            why = "comes after the run's end" if is_late else "lists no replicate of this run"
            notes[why] = f"The change at generation {first:,} {why}, but defaults such as epsilon allow for it."
    return [*notes.values(), *[IDLE_NOISE] * Features(present).has_idle_noise]


@dataclass(frozen=True)
class Problem:
    """None of these depends on the draw of a random target. With changes, each is the hardest case."""

    factors: int
    outputs: int
    sparsity: int  # the most true regulators of one output; a nominal figure for a measured target
    true_edges: int  # over all outputs
    min_weight: float
    max_weight: float
    variance: float  # of the target, summed over outputs: the loss of a network with no edges
    smoothness: float
    is_table: bool
    is_measured: bool
    founder_fan_in: int = 0
    founder_depth: int = 0
    founder_weight: float = 0.0
    founder_genes: int = 0
    truth_rows: int = 0  # of a truth table, whose outputs are columns but do not count as measured
    truth_terms: int = 0  # how many intermediate genes surely compute any one of its outputs

    def or_harder(self, other: "Problem") -> "Problem":
        """With one more world."""
        most = ("sparsity", "true_edges", "max_weight", "is_table", "truth_rows")
        least = ("min_weight", "variance", "smoothness")
        return replace(
            self,
            **{name: max(getattr(self, name), getattr(other, name)) for name in most},
            **{name: min(getattr(self, name), getattr(other, name)) for name in least},
        )

    @property
    def is_genome(self) -> bool:
        return self.outputs > MAX_OUTPUTS


def is_enumerable(scenario: Scenario, kind: str | None, smoothness: float | None) -> bool:
    """Whether an environment has only so many conditions, which the forward pass can go through."""
    if replaces_loss(scenario.plugins) or (scenario.time and not scenario.environment.time):
        return False
    if scenario.network.noise and Features.of(scenario).draws_noise:
        return False
    return kind == "binary" or (kind == "table" and not smoothness)


def most_read(scenario: Scenario, factors: int, outputs: int, true_edges: int) -> int:
    """The most factors that an organism and its target can read. Kernels make room for no more."""
    network, genes, fan_in = scenario.network, Genes.of(scenario), scenario.network.max_fan_in or 0
    readers = outputs * fan_in ** ((network.max_depth or 1) - 1)
    if network.layers:
        readers = network.layers[0]
    elif genes.fixed is not None:  # depth does not limit silent genes
        readers = outputs + genes.fixed
    elif genes.feedback:  # nor genes in loops
        readers = factors if network.max_genes is None else outputs + network.max_genes
    varying = [target.sparsity or 0 for target in scenario.target_sections() if target.mean_sparsity]
    return min(factors, readers * fan_in + max(true_edges, outputs * max(varying, default=0)))


def enumerated_bits(scenario: Scenario, factors: int, outputs: int, true_edges: int) -> tuple[int, bool]:
    """How many binary factors to make room for, and whether every organism reads at most so many."""
    read = most_read(scenario, factors, outputs, true_edges)
    if scenario.selection.samples == "exact" and read <= MOST_EXACT_BITS:
        return min(read + 1, factors), True  # one more for the factor that a mutant gains
    return min(read, MOST_REPORTED_BITS), read <= MOST_REPORTED_BITS


def estimate_size(scenario: Scenario, factors: int) -> int:
    """The draws, or episodes, on which an expected loss is estimated."""
    if not factors:  # there is only one condition
        return 1
    fewer = min(max(len(scenario.target) // 10, 1), 16)  # a sum over many outputs is as precise on fewer draws
    if scenario.time:
        return max(256 // min(fewer, 4), _ESTIMATE_STEPS // fewer // (scenario.time.steps or 1) // 32 * 32)
    if {"environment", "target", "fitness"} & set(scenario.plugins or ()):  # these need every factor's level
        return min(100_000, max(2_000, 20_000_000 // factors))
    return 100_000 // fewer


def estimate_note(scenario: Scenario, problem: Problem) -> str:
    size = f"{estimate_size(scenario, problem.factors):,} {'episodes' if scenario.time else 'draws'}"
    if all(is_enumerable(scenario, each.kind, each.smoothness) for each in scenario.all_environments()):
        note = (
            f"The loss is exact while a network and its target read at most {MOST_REPORTED_BITS} factors. "
            f"Beyond that it is an estimate, from {size} that selection never saw."
        )
    else:
        note = f"The loss is an estimate, from {size} that selection never saw."
    if scenario.population:
        note += " How far the others are from the network shown is estimated on each generation's fresh sample."
    return note
