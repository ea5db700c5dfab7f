"""A run or a comparison as a paragraph for a paper: the model, the settings that mattered, the version and sources."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from transnet.analysis.bounds import Limits
from transnet.analysis.measures import standard_of
from transnet.formats.gates import GATE_FORMS
from transnet.model.mutants import can_grow
from transnet.model.mutation import OPERATORS
from transnet.results.folder import without_folders
from transnet.results.record import Record
from transnet.scenario.features import STILL, Genes
from transnet.scenario.plugins import replaces_loss, replaces_target
from transnet.scenario.schema import RANDOM, ChangeSection, EnvironmentSection, NetworkSection, Scenario, TargetSection
from transnet.scenario.words import key_words
from transnet.wording import counted, listed

REFERENCE = (
    "Angelino, E. & Kanade, V. (2014) Attribute-efficient evolvability of linear functions. Proceedings of the 5th "
    "Conference on Innovations in Theoretical Computer Science; arXiv:1309.4132."
)
_SIGNS = {
    "activating": "Every edge activated.",
    "repressing": "Every edge repressed.",
    "by-regulator": "All the edges from one regulator had one sign.",
}
_MOST = 8  # of a longer list, the saved scenario has the rest
_UNDERSTOOD = re.compile(r"^Read as a truth table|^The formula of .* is on in| is to be on in | does not depend on ")
_DONE, _NUMBER = re.compile(r"([A-Z][a-z]+ed|Left|Read|Took|Kept|Cut|Gave|Made) "), re.compile(r"\b\d(?:[\d,.]*\d)?\b")
_STATISTICS = (
    "Intervals are 95% confidence intervals: of a median from order statistics, of a mean Student's, and of a share "
    "Wilson's. Settings were contrasted by the Mann-Whitney test for "
    "medians, Welch's for means and Newcombe's interval for shares, with no correction for the number of contrasts."
)
_RULES = {
    "beneficial-neutral": "a random one of those that lowered the loss by at least the tolerance or, failing that, of "
    "those that changed it by less",
    "optimizing": "a random one of those within the tolerance of the best",
}
_MODELS = {
    "wright-fisher": "Wright-Fisher reproduction",
    "moran": "Moran reproduction",
    "tournament": "tournaments of four",
    "truncation": "truncation selection",
    "pareto": "Pareto selection",
}


class _Sentence(NamedTuple):
    """Kept apart from its values, so that the cells of a comparison can share it."""

    form: str
    values: tuple[str, ...]

    def __str__(self) -> str:
        return self.form.format(*self.values)


def _say(form: str, *values: object) -> _Sentence:
    return _Sentence(form, tuple(map(_text, values)))


def _text(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, list):
        return listed(map(_text, value), _MOST)
    return f"{value:,}" if isinstance(value, int) else f"{value:,.12g}" if isinstance(value, float) else str(value)


def methods(records: Sequence[Record], varied: Mapping[str, Sequence[object]] | None = None) -> str:
    """For one run, or for the cells of a comparison. `varied` has each cell's value of each key that was varied."""
    if not records:
        return ""
    labels = {key_words(key): _labels(values) for key, values in (varied or {}).items()}
    order: list[tuple[str, int]] = []  # a form, and how often it came before
    said: dict[tuple[str, int], dict[int, tuple[str, ...]]] = {}
    for cell, record in enumerate(records):
        seen, place = Counter[str](), 0
        for form, values in _sentences(record):
            key = form, seen[form]
            seen[form] += 1
            if key not in said:
                order.insert(place, key)
            place = order.index(key) + 1
            said.setdefault(key, {})[cell] = values
    rare = [key for key in order if len(said[key]) < len(records)][4 * _MOST :]
    sentences = [_shared(key[0], said[key], labels, len(records)) for key in order if key not in rare]
    sentences += ["The saved results have the other differences between settings."] * bool(rare)
    if labels:
        axes = [f"{key} ({_either(values)})" for key, values in labels.items()]
        sentences.insert(
            1, f"We compared {counted(len(records), 'setting')} that differed in {listed(axes, len(axes))}."
        )
        sentences.append(_STATISTICS)
        if any(record.scenario.epsilon is not None for record in records):
            sentences.append("A time that had not ended counted as the longest.")
    sources = dict.fromkeys(record.scenario.source.strip().rstrip(".") for record in records if record.scenario.source)
    credits = [f"Source of the scenario: {source}." for source in sources]
    return " ".join(" ".join([*sentences, f"Reference: {REFERENCE}", *credits]).split())


def _labels(values: Sequence[object]) -> list[str]:
    """Names of several words are quoted, or a list of them could not be told apart."""
    has_phrases = any(isinstance(value, str) and " " in value for value in values)
    return [f'"{value}"' if has_phrases and isinstance(value, str) else _text(value) for value in values]


def _either(values: Sequence[str]) -> str:
    *others, last = dict.fromkeys(values)
    if len(others) >= 2 * _MOST:
        return f"{', '.join(others[:_MOST])} or one of {len(others) + 1 - _MOST:,} more"
    return f"{', '.join(others)} or {last}" if others else last


def _shared(form: str, cells: dict[int, tuple[str, ...]], labels: dict[str, list[str]], total: int) -> str:
    """One sentence for the cells that have it."""

    def slot(values: Sequence[str]) -> str:
        if len(set(values)) == 1:
            return values[0]
        for key, all_labels in labels.items():
            own = [all_labels[cell] for cell in cells]
            pairs = dict.fromkeys(zip(own, values, strict=True))
            if own == list(values):
                return _either(values)
            if len(pairs) == len(set(own)) <= _MOST:  # this key decides it
                groups = {value: [label for label, other in pairs if other == value] for _, value in pairs}
                return _either([f"{value} ({key} {_either(group)})" for value, group in groups.items()])
        return f"{_either(values)} (by setting)"

    sentence = form.format(*map(slot, zip(*cells.values(), strict=True)))
    if len(cells) == total:
        return sentence
    where = f"In {len(cells):,} of the settings"
    for key, all_labels in labels.items():
        own = [all_labels[cell] for cell in cells]
        if sum(label in own for label in all_labels) == len(cells):
            where = f"With {key} {_either(own)}"
            break
    return f"{where}, {sentence[0].lower()}{sentence[1:]}" if form[0] != "{" else f"{where}: {sentence}"


def _sentences(record: Record) -> Iterator[_Sentence]:
    scenario = Scenario.model_validate(without_folders(record.facts["scenario"]))
    plugins = scenario.plugins or {}
    yield _say(
        "We simulated the evolution of gene regulation with transnet {}, which extends the model of Angelino & Kanade "
        "(2014).",
        record.facts["versions"]["transnet"],
    )
    yield from (_say("{}.", note.partition(". ")[0]) for note in record.version_notes())
    yield from _world(record, scenario)
    yield from _networks(record, scenario)
    yield from _mutation(scenario)
    yield from _selection(scenario)
    for name, function in plugins.items():
        maker, _, inner = str(function).removeprefix("__main__.").partition(".<locals>.")
        made = "was made by our own function {}, with arguments that were not recorded"
        yield _say(f"The {{}} {made if inner else 'was our own function, {}'}.", name, maker)
    changes = [change for change in scenario.changes if (change.at or change.every or 0) <= (scenario.generations or 0)]
    for change in changes[:_MOST]:
        yield from _change(change, record)
    if len(changes) > _MOST:
        yield _say("The saved scenario lists {}.", counted(len(changes) - _MOST, "more change"))
    yield from _runs(record, scenario)


def _world(record: Record, scenario: Scenario) -> Iterator[_Sentence]:
    count = record.names.factor_count
    if not count:
        yield _say("No factor came from outside: genes regulated only one another.")
    elif "environment" in (scenario.plugins or ()):
        yield _say("The number of transcription factors was {}.", count)
    else:
        form, values = _environment(scenario.environment)
        yield _say(f"The transcription factors, {{}} in number, were {form}.", count, *values)
    if scenario.environment.kind == "table" and count <= _MOST:
        yield _say("They were {}.", record.names.factors)
    if replaces_target(scenario.plugins):
        yield _say("The number of output genes was {}.", len(record.names.outputs))
    else:
        for section in scenario.target[:_MOST]:
            form, values = _target(section)
            genes = "each of {} output genes" if section.outputs else "the gene {}"
            yield _say(f"The ideal level of {genes} was {form}.", section.outputs or section.gene, *values)
        if len(scenario.target) > _MOST:
            yield _say(
                "The saved scenario lists the targets of {}.", counted(len(scenario.target) - _MOST, "more gene")
            )
    if not {"loss", "fitness"} & set(scenario.plugins or ()):
        summed = ", summed over the outputs" * (len(record.names.outputs) > 1)
        yield _say(f"The loss was the mean squared difference between the actual and the ideal level{summed}.")
    if time := scenario.time:
        if not scenario.environment.time:
            yield _say(
                "An episode had {} steps, and at each step a factor was drawn afresh with probability 1/{}.",
                time.steps,
                time.persistence,
            )
        yield _say(
            "Genes started at 0 and had a response time of {}, in steps. Steps were scored from step {} on.",
            time.response,
            time.settle,
        )
    if development := scenario.development:
        given = _weights(development.start) if isinstance(development.start, dict) else ""
        start = "levels of +1 or -1, drawn for each replicate" if development.start == "random" else "levels of 0"
        yield _say(
            "From {}, all genes updated together until no level moved by more than {}, and that state was scored "
            "(Wagner 1996, Evolution 50:1008). An organism that had not settled within {} steps was lethal.",
            f"given levels ({given}; others 0)" if given else start,
            STILL,
            development.steps,
        )
    if scenario.network.noise:
        form = "Independent normal noise with a standard deviation of {} was added to the level of every gene."
        yield _say(form, scenario.network.noise)
    if scenario.constants != "theorem":  # whose notes are about the theorems
        yield from _notes(record.facts["notes"])


def _notes(notes: Iterable[str]) -> Iterator[_Sentence]:
    """What was done to the input, but not how it was understood, which other sentences say."""
    for note in (note.partition(". ")[0].rstrip(".") for note in notes if not _UNDERSTOOD.search(note)):
        sentence = f"We {note[0].lower()}{note[1:]}" if _DONE.match(note) else note
        # Cells share a note that differs only in its numbers.
        yield _say(_NUMBER.sub("{}", sentence.replace("{", "{{").replace("}", "}}")) + ".", *_NUMBER.findall(sentence))


def _environment(section: EnvironmentSection) -> _Sentence:
    if section.kind == "independent":
        return _say("independent and uniform, with mean 0 and variance 1")
    if section.kind == "binary":
        return _say("independent, and on (+1) with probability {} or else off (-1)", section.chance_on)
    if section.kind == "modules":
        form = "of mean 0 and variance 1, and correlated within modules ({} of them, with a smoothness of {})"
        return _say(form, section.modules, section.smoothness)
    form, values = "the standardised levels in a randomly picked sample of the table {}", [section.table]
    if section.truth_table:
        form = "the inputs of the truth table {}, as +1 and -1"
    elif section.time:
        form = "the standardised time courses in the table {}"
    if section.smoothness:
        form, values = form + ", mixed with noise to a smoothness of {}", [*values, section.smoothness]
    options = section.model_dump(exclude_none=True, exclude={"kind", "table", "truth_table", "factors", "smoothness"})
    if options:
        form += " (read with {})"
        values.append("; ".join(f"{key} = {_text(value)}" for key, value in options.items()))
    return _say(form, *values)


def _target(section: TargetSection) -> _Sentence:
    if section.formula:
        return _say("the formula {}", f'"{section.formula}"')
    if section.column:
        return _say(
            "its own column of the table, {}" if section.column == section.gene else "the column {}", section.column
        )
    if section.weights:
        return _say("a weighted sum of factors ({})", _weights(section.weights))
    if section.rank:
        form = "given by a random non-negative matrix of rank {} and Frobenius norm {}, drawn for each replicate"
        return _say(form, section.rank, section.norm)
    if section.sparsity:
        count = _say("{}", section.sparsity)
        if section.mean_sparsity:
            count = _say("from 1 to {} (on average {})", section.sparsity, section.mean_sparsity)
        return _say(
            f"a weighted sum of {count.form} of the factors, drawn for each replicate with random signs and sizes from "
            "{} to {}",
            *count.values,
            section.min_weight,
            section.max_weight,
        )
    return _say("the level that it had in the founder")


def _weights(weights: Mapping[str, Any]) -> str:
    terms = [f"{name}: {_text(weight)}" for name, weight in weights.items()]
    return listed(terms, 2 * _MOST) + " in the saved scenario" * (len(terms) > 2 * _MOST)


def _organism(start: Any) -> str:
    """A network as a scenario holds it."""
    if not isinstance(start, dict):
        return str(start)
    edges = {
        f"{regulator} → {gene}" if isinstance(entry, dict) else gene: weight
        for gene, entry in start.items()
        for regulator, weight in (entry.items() if isinstance(entry, dict) else [("", entry)])
    }
    return _weights(edges) or "no edges"


def _constraints(network: NetworkSection, genes: Genes) -> Iterator[_Sentence]:
    if network.signs in _SIGNS:
        yield _say(_SIGNS[network.signs])
    for form, value in (
        ("The weight of an edge was one of {}.", network.weight_values and list(genes.weights)),
        ("A basal level was one of {}.", list(genes.basals)),
        ("The number of edges was at most {}.", network.max_edges),
        ("The number of targets of one regulator was at most {}.", network.max_fan_out),
    ):
        if value:
            yield _say(form, value)
    if network.allowed and isinstance(network.allowed, dict):
        lists = [f"{gene}: {listed(names, _MOST) or 'none'}" for gene, names in network.allowed.items()]
        more = "; the saved scenario lists the rest" * (len(lists) > _MOST)
        yield _say("Some genes could have only certain regulators ({}).", "; ".join(lists[:_MOST]) + more)
    if network.frozen:
        yield _say("No mutation changed {}.", listed((" → ".join(edge) for edge in network.frozen), _MOST))
    if network.layers:
        form = "The intermediate genes were fixed, in layers of {}, and each gene could read only the layer before it."
        yield _say(form, network.layers)
    elif genes.fixed is not None:
        yield _say("The number of intermediate genes was fixed at {}.", genes.fixed)


def _networks(record: Record, scenario: Scenario) -> Iterator[_Sentence]:
    network, limits, genes = scenario.network, Limits.of(scenario), Genes.of(scenario)
    if limits.is_flat or genes.gate == genes.output_gate:
        yield _say("A gene's level was {}.", GATE_FORMS[genes.output_gate].level)
    else:
        yield _say(
            "An intermediate gene's level was {}, and an output's {}.",
            GATE_FORMS[genes.gate].level,
            GATE_FORMS[genes.output_gate].level,
        )
    if genes.basal:
        yield _say("Each weighted sum included an evolving basal level.")
    if genes.steps:
        form = "Any gene could regulate any gene, with a fan-in of at most {} and weights of size at most {}."
        yield _say(form, limits.fan_in, limits.weight)
    else:
        yield _say(
            "Networks had a fan-in of at most {}, a depth of at most {} and weights of size at most {}.",
            limits.fan_in,
            limits.depth,
            limits.weight,
        )
    yield from _constraints(network, genes)
    if network.max_genes is not None and genes.fixed:
        yield _say("At most {} of them could have a path to an output.", network.max_genes)
    elif genes.steps and not (
        record.problem.founder_genes or can_grow(scenario) or scenario.plugins or scenario.changes
    ):
        yield _say("There were no intermediate genes.")
    elif genes.fixed is None and limits.genes < math.inf and (limits.depth > 1 or limits.feedback):
        yield _say("The number of intermediate genes was at most {}.", limits.genes)
    if limits.feedback and not genes.steps:
        yield _say("Feedback loops were allowed, and depth was measured along the shortest paths.")
    if network.start_layers is not None:
        layers = f"through full layers of {_text(network.start_layers)} genes" if network.start_layers else "directly"
        form = (
            "In the founder every factor reached every output {}, by random positive weights of net Frobenius norm {}."
        )
        yield _say(form, layers, network.start_scale)
    elif isinstance(network.start, list):
        organisms = sum(clone.count for clone in network.start)
        form = "Evolution began from the organisms of an earlier run, {} of them in {}."
        yield _say(form, organisms, counted(len(network.start), "clone"))
    elif network.start == RANDOM:
        form = (
            "Each replicate had a random founder within these limits, in which each possible edge had a chance of {}."
        )
        yield _say(form, network.start_density)
    elif network.start:
        yield _say("The founder was a given network ({}).", _organism(network.start))
    else:
        yield _say("The founder had no edges.")
    yield from _notes(record.facts.get("founder_notes", ()))


def _mutation(scenario: Scenario) -> Iterator[_Sentence]:
    mutation = scenario.mutation
    if "mutator" in (scenario.plugins or ()):
        return
    given = {str(name): rate for name, rate in (mutation.rates or {}).items() if rate}
    used = [operator for operator in OPERATORS if operator.name in given and operator.doing]
    kinds = listed((f"{operator.doing} ({{}})" for operator in used), len(used))
    if mutation.kind == "pursuit":
        form = "With probability {} every offspring of a generation gained a regulator; otherwise half were unchanged."
        yield _say(form, mutation.add_rate)
    if len(used) == 1 and mutation.kind != "pursuit":
        yield _say("The only mutation was {}.", used[0].doing)
    elif used:
        yield _say(f"The mutations, with their relative rates, were {kinds}.", *(given[each.name] for each in used))
    genes = Genes.of(scenario)
    if "nudge" in given and (genes.weights or genes.basals):
        yield _say("Where only some values were permitted, a step went to the next one up or down.")
    if "nudge" in given and not genes.has_only_values:
        yield _say("The normal step had a standard deviation of {}.", mutation.step)
    if "multiply" in given:
        yield _say("The normal factor had a standard deviation of {}.", mutation.multiply_step or mutation.step)


def _selection(scenario: Scenario) -> Iterator[_Sentence]:
    selection, population = scenario.selection, scenario.population
    if population:
        form, rate = "mutated with probability {}", population.mutation_rate
        if rate is None:
            form, rate = "had a Poisson number of mutations, with a mean of {}", population.mutations
        form = f"A population of {{}} haploid organisms evolved by {{}}, and each birth {form}."
        yield _say(form, population.size, _MODELS[population.model], rate)
        if population.survivors:
            form = "In each generation the best, a share of {}, lived on, and their offspring filled the other places."
            yield _say(form, population.survivors)
        if population.cost_chance is not None:
            form = "With probability {} a generation was ranked by non-dominated fronts in loss and number of edges."
            yield _say(form, population.cost_chance)
        if population.strength is not None:
            yield _say("Fitness was exp(-s × loss), with s = {}.", population.strength)
        if population.recombination:
            part = "all of each gene's regulation" if population.linkage == "gene" else "each edge"
            form = f"With probability {{}} a birth had two parents, and took {part} from either."
            yield _say(form, population.recombination)
        if population.demes > 1:
            form = "There were {} such demes, and a birth's parents came from another with probability {}."
            yield _say(form, population.demes, population.migration)
    else:
        yield _say("In each generation one parent had a brood of {} mutant offspring.", scenario.mutation.offspring)
        if "selection" not in (scenario.plugins or ()):
            yield _say("The survivor was {}. The tolerance was {}.", _RULES[str(selection.rule)], selection.tolerance)
    if selection.samples == "exact" and not replaces_loss(scenario.plugins):
        yield _say("Selection saw the exact expected loss.")
    else:
        unit = "episodes" if scenario.time else "conditions"
        yield _say(f"Selection saw the loss on a fresh sample of {{}} {unit} in each generation.", selection.samples)
    for cost, what in ((selection.edge_cost, "edge"), (selection.depth_cost, "step of depth")):
        if cost:
            yield _say(f"Each {what} added {{}} to the loss that selection saw, but not to the reported loss.", cost)
    if scenario.constants == "theorem":
        number = 2 if scenario.mutation.kind == "pursuit" else 1
        yield _say("Constants that were not given were those of Theorem {} of Angelino & Kanade.", number)


def _change(change: ChangeSection, record: Record) -> Iterator[_Sentence]:
    def targets(sections: list[TargetSection]) -> str:
        return _text(list(map(_target, sections)))

    when = _say("In generation {}", change.at) if change.at else _say("Every {} generations", change.every)
    if change.replicates is not None and len(set(change.replicates)) < record.scenario.replicates:
        when = _say(
            when.form + f", in replicate{'s' * (len(change.replicates) > 1)} {{}},", *when.values, change.replicates
        )
    clauses = []
    if change.target:
        clauses.append(_say("the ideal level became {}", targets(change.target)))
    if change.environment:
        clauses.append(_say("the factors became {}", _environment(change.environment)))
    if change.targets:
        later = "; ".join(map(targets, change.targets))
        clauses.append(_say("the ideal level switched, in rotation, between the first one and {}", later))
    if change.environments:
        later = "; ".join(str(_environment(section)) for section in change.environments)
        clauses.append(_say("the factors switched, in rotation, between their first distribution and being {}", later))
    for key, value in (change.population.model_dump(exclude_none=True) if change.population else {}).items():
        clauses.append(_say(f"the {key_words(f'population.{key}')} became {{}}", value))
    if change.introduce:
        form = "a given network ({}) took the place of {} of the organisms"
        clauses.append(_say(form, _organism(change.introduce.organism), change.introduce.count))
    for clause in clauses:
        yield _say(f"{when.form} {clause.form}.", *when.values, *clause.values)


def _runs(record: Record, scenario: Scenario) -> Iterator[_Sentence]:
    replicates = "one replicate" if scenario.replicates == 1 else "{} independent replicates"
    values = [scenario.replicates] * (scenario.replicates > 1)
    stops = scenario.epsilon is not None and scenario.stop_at_success
    form = f"We ran {replicates} for {'at most ' * bool(stops)}{{}} generations, with the seed {{}}."
    yield _say(form, *values, scenario.generations, str(scenario.seed))
    if scenario.epsilon is not None:
        judged = record.facts["judged_column"]
        who = f"{standard_of(judged)} genotype's " * (judged != "loss") or "mean " * bool(scenario.population)
        after = " after the last change" * bool(
            record.schedule.times(scenario.generations or 0) and record.facts["judges_last_world"]
        )
        end = ", and then stopped" * bool(stops)
        yield _say(f"A replicate succeeded when its {who}expected loss fell to {{}}{after}{end}.", scenario.epsilon)
        if after:
            yield _say("The time to first success was until it first did so, in any world.")
    if record.problem.is_measured and scenario.folds:
        yield _say(
            "Held-out scores came from {}-fold cross-validation, with evolution repeated for each fold.", scenario.folds
        )
    if not record.is_finished:
        yield _say("The run is not yet finished.")
