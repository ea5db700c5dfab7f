"""A founder, however it was given, as `{gene: {regulator: weight}}`. A real network implies factors and outputs too."""

import os
import re
from collections.abc import Callable, Container, Iterator, Mapping
from typing import Any

import networkx as nx
from pydantic import ValidationError

from transnet.errors import TransnetError, did_you_mean
from transnet.formats.formula import parse
from transnet.formats.names import name_finder
from transnet.scenario.features import LOGIC
from transnet.scenario.plugins import replaces_target
from transnet.scenario.schema import MAX_EDGES, MAX_OUTPUTS, RANDOM, Scenario, StartOptions
from transnet.wording import counted, listed

GENE_ATTRIBUTES = ("basal", "gate")
"""Beside its regulators, a gene's entry may hold these."""
_START_LEVEL = "start_level"
UNSIGNED = "?"
"""In place of the weight of an edge whose sign is not known."""
_KEPT = {"node": GENE_ATTRIBUTES, "edge": ("weight",)}
# What results and files add.
_DESCRIPTIVE = ("role", "neutral", "silent", "minor", "label", "sign", "effect", "interaction", _START_LEVEL)


def foreign_attributes(graph: Any) -> Iterator[tuple[str, list[Any], dict[Any, Any], Any]]:
    """Each attribute that an organism cannot keep: "node" or "edge", its names, its attributes, and the key."""
    for kind, entries in (("node", graph.nodes(data=True)), ("edge", graph.edges(data=True))):
        for *names, attributes in entries:
            for key in attributes.keys() - {*_KEPT[kind], *_DESCRIPTIVE}:
                yield kind, names, attributes, key


def check_attributes(graph: Any, who: str) -> None:
    """Refuse an attribute that would change nothing, since its owner may think that it does."""
    for kind, names, _, key in foreign_attributes(graph):
        raise TransnetError(
            f"{who} has the attribute {key!r} on its {kind} {' -> '.join(map(repr, names))}, but organisms "
            f"keep only an edge's weight and a gene's basal level and gate.{did_you_mean(str(key), _KEPT[kind])}"
        )


def only_keeps_founder(scenario: Scenario) -> bool:
    """Whether the founder is perfect from the start and stays so, which leaves nothing to succeed at."""
    may_keep = bool(scenario.development) or not scenario.changes
    return may_keep and all(target.founder for target in scenario.target_sections())


def _weight_of(edge: Mapping[str, Any]) -> Any:
    from transnet.formats.network.edges import edge_sign

    weight = edge.get("weight")
    if weight is None:
        return float(edge_sign(edge)) or UNSIGNED
    return weight.item() if hasattr(weight, "item") else weight


def start_from_graph(graph: Any, *, is_founder: bool = False) -> dict[str, dict[str, Any]]:
    """A founder also keeps its starting levels, until `adopted` hands them to [development]."""
    kept = (*GENE_ATTRIBUTES, _START_LEVEL) if is_founder and graph.size() else GENE_ATTRIBUTES
    if not graph.is_directed() or graph.is_multigraph():
        raise TransnetError("A founder must be a networkx.DiGraph, with edges from regulator to gene.")
    start: dict[str, dict[str, Any]] = {}
    for regulator, gene, edge in graph.edges(data=True):
        start.setdefault(str(gene), {})[str(regulator)] = _weight_of(edge)
    check_attributes(graph, "The founder")
    for gene, attributes in graph.nodes(data=True):
        for key in attributes.keys() & kept:
            if key in graph:
                raise TransnetError(f"The founder has both a node and an attribute called {key!r}. Rename the node.")
            value = attributes[key]
            start.setdefault(str(gene), {})[key] = value.item() if hasattr(value, "item") else value
    return start


def wiring_of(graph: Any) -> dict[str, dict[str, Any]]:
    """A network of allowed edges, as a scenario holds it. Nothing but its edges matters."""
    if not graph.is_directed():
        raise TransnetError("network.allowed must be a directed graph, with edges from regulator to gene.")
    return {str(gene): dict.fromkeys(map(str, regulators), 1) for gene, regulators in graph.pred.items() if regulators}


def fixed_gene_number(name: Any) -> int:
    """Of a name such as h3; 0 for any other."""
    found = re.fullmatch(r"h+([1-9][0-9]{0,8})", str(name))
    return int(found[1]) if found else 0


def read_graph(path: str, **options: Any) -> nx.DiGraph:
    """Names that differ in case stay apart: the scenario's own names decide which spellings are one gene."""
    from transnet.formats.network.files import read_network  # slow to import

    options.setdefault("ignore_case", False)
    return read_network(path, **options)


def nested_start(start: Any, outputs: list[str]) -> dict[str, dict[str, Any]]:
    """Expand the short form `{factor: weight}`. Weights of 0 are no edges."""
    short = [name for name, value in start.items() if not isinstance(value, dict)]
    if short and (len(short) < len(start) or len(outputs) > 1):
        raise TransnetError(
            f"network.start must say which gene {short[0]!r} regulates, "
            f"as in start = {{ {outputs[0]} = {{ {short[0]} = 0.5 }} }}."
        )
    nested: dict[str, Any] = {outputs[0]: start} if short else start
    return {
        gene: {name: weight for name, weight in weights.items() if weight}
        for gene, weights in nested.items()
        if any(weights.values())
    }


_MOST_LISTED = 200


def adopted(settings: Mapping[str, Any]) -> tuple[Mapping[str, Any], list[str]]:
    """The settings with what their founder implies written out, and notes of what was done to it.

    Settings that make no sense are handed back as they are, for validation to describe.
    """
    network, environment, plugins = settings.get("network"), settings.get("environment", {}), settings.get("plugins")
    is_plugged = isinstance(plugins, dict) and replaces_target(plugins)
    targets = _listed(settings.get("target", {} if is_plugged else {"founder": True}))
    notes: list[str] = []
    if not (targets and all(isinstance(section, dict) for section in (network, environment, *targets))):
        return settings, notes
    assert isinstance(network, dict)
    if (graph := _graph_of(network, notes)) is None:
        return settings, notes

    is_target = any(section.get("founder") is True for section in targets)
    gives_factors = "factors" not in environment and (is_target or "table" not in environment)
    filled, size, has_levels = dict(settings), graph.size(), bool(nx.get_node_attributes(graph, _START_LEVEL))
    is_fixed = "genes" in network or "layers" in network or network.get("gate") in LOGIC
    fixed = {node for node in graph if is_fixed and fixed_gene_number(node)}  # these may be silent, or unregulated
    if (gives_factors or is_target) and not fixed:
        _keep_upstream(graph, targets, notes)  # before cycles are cut, since those elsewhere do not matter
    develops = settings.get("development") is not None  # then loops are welcome, and need no factor
    if network.get("cut_cycles") or not develops:
        _settle_cycles(graph, network, gives_factors, notes)
    if gives_factors or is_target:
        targets = filled["target"] = _with_genes(targets, [gene for gene in sinks(graph) if gene not in fixed])
        if not fixed:
            _keep_upstream(graph, targets, notes)
    if len(targets) > MAX_OUTPUTS and any(graph.pred[node] and graph.succ[node] for node in graph):
        raise TransnetError(
            f"The founder has {len(targets):,} outputs, but with intermediate genes the limit is {MAX_OUTPUTS:,}. "
            "Give targets for some of its genes, and only what leads to them is kept."
        )
    if "changes" in settings and all("gene" in section for section in targets):
        outputs = [section["gene"] for section in targets]
        filled["changes"] = [_change_with_genes(change, outputs) for change in _listed(settings["changes"])]
    factors = sorted(node for node in graph if graph.succ[node] and not graph.pred[node] and node not in fixed)
    if develops:
        genes = {*nx.get_node_attributes(graph, "basal"), *_named_outputs(targets)}
        factors = [node for node in factors if node not in genes]
    if gives_factors and (factors or not develops):
        filled["environment"] = {**environment, "factors": factors}
    unsigned = [edge for *_, edge in graph.edges(data=True) if edge["weight"] == UNSIGNED]
    must_repress = network.get("signs") == "repressing" or network.get("gate") in LOGIC
    if unsigned:
        notes.append(
            f"Of the founder's {counted(graph.size(), 'edge')}, {len(unsigned):,} had no sign, or both, and "
            f"start as {'repressing' if must_repress else 'activating'}."
        )
    for edge in unsigned:
        edge["weight"] = -1.0 if must_repress else 1.0
    levels = nx.get_node_attributes(graph, _START_LEVEL)
    if levels and isinstance(development := settings.get("development"), dict):
        filled["development"] = {"start": levels} | development
        if development.get("start") == RANDOM:  # from other levels it would develop into another organism
            filled["development"]["start"] = levels
            notes.append("The founder's own starting levels were used, and no random ones.")
    if unsigned or has_levels or graph.size() < size or isinstance(network["start"], str):
        filled["network"] = {key: value for key, value in network.items() if key != "start_options"}
        filled["network"]["start"] = start_from_graph(graph)
    return filled, notes


def _named_outputs(targets: list[dict[str, Any]]) -> Iterator[str]:
    for section in targets:
        gene, count = section.get("gene", "output"), section.get("outputs")
        yield from (f"{gene}{i + 1}" for i in range(min(count, MAX_OUTPUTS))) if isinstance(count, int) else [str(gene)]


def _listed(sections: Any) -> list[Any]:
    return sections if isinstance(sections, list) else [sections]


def _graph_of(network: Mapping[str, Any], notes: list[str]) -> nx.DiGraph | None:
    """None unless the founder is one network, with its genes named."""
    start = network.get("start")
    if isinstance(start, str) and start != RANDOM and not os.path.isdir(start):
        try:
            options = StartOptions.model_validate(network.get("start_options", {}))
        except ValidationError:
            return None
        start = _read(start, options, notes)
    elif "start_options" in network:
        raise TransnetError("network.start_options says how to read a file, but network.start is no network's file.")
    if not (start and isinstance(start, dict) and all(isinstance(entries, dict) for entries in start.values())):
        return None
    graph = nx.DiGraph()
    for gene, entries in start.items():
        for name, value in entries.items():
            if name in (*GENE_ATTRIBUTES, _START_LEVEL) and name not in start:
                graph.add_node(str(gene), **{name: value})
            elif not isinstance(value, int | float | str):
                return None
            elif value != 0:
                graph.add_edge(str(name), str(gene), weight=value)
    return graph if graph.size() else None


def _read(path: str, options: StartOptions, notes: list[str]) -> dict[str, dict[str, Any]]:
    graph = read_graph(path, **options.model_dump(exclude_none=True))
    if not graph.size():
        raise TransnetError(f"network.start is {path}, which has no edges.")
    spellings = {node.casefold(): node for node in graph}
    if options.ignore_case is None and len(spellings) < len(graph):
        twin = next(node for node in graph if spellings[node.casefold()] != node)
        notes.append(
            f"Names that differ only in case, such as {twin!r} and {spellings[twin.casefold()]!r}, count as two genes "
            "of the founder. To join them, set network.start_options.ignore_case = true."
        )
    if scores := sum("weight" in edge and edge.get("effect") in ("?", "+-") for *_, edge in graph.edges(data=True)):
        notes.append(
            f"The founder uses the file's weights as they are, though {scores:,} may be scores without a sign."
        )
    left_out: dict[str, set[str]] = {}
    for kind, _, attributes, key in list(foreign_attributes(graph)):
        del attributes[key]
        left_out.setdefault(kind, set()).add(repr(key))
    if left_out:
        kinds = (f"{listed(sorted(keys), _MOST_LISTED)} of its {kind}s" for kind, keys in left_out.items())
        notes.append(
            "An organism keeps only weights, basal levels and gates, so the founder lacks its file's attributes "
            f"{'; and '.join(kinds)}."
        )
    return start_from_graph(graph, is_founder=True)


def _settle_cycles(graph: nx.DiGraph, network: Mapping[str, Any], gives_factors: bool, notes: list[str]) -> None:
    if nx.is_directed_acyclic_graph(graph):
        return
    if graph.size() > MAX_EDGES:
        raise TransnetError(
            f"The founder has {graph.size():,} edges; with cycles the limit is {MAX_EDGES:,}. Give targets for some "
            "of its genes, and only what leads to them is kept."
        )
    if network.get("cut_cycles"):
        edges, purpose = closing_edges(graph), "To break its cycles"
    elif network.get("feedback"):
        edges, purpose = edges_into_sources(graph) if gives_factors else [], "So that factors reach all its genes"
    else:
        cycle = [regulator for regulator, _ in nx.find_cycle(graph)]
        raise TransnetError(
            f"network.start has a cycle ({' -> '.join([*cycle, cycle[0]])}). Set network.cut_cycles = true to leave "
            "out edges that close cycles, or keep them: with [development], or [time] and network.feedback = true."
        )
    if not edges:
        return
    graph.remove_edges_from(edges)
    graph.remove_nodes_from(list(nx.isolates(graph)))
    lost = []
    if between := [f"{regulator} -> {gene}" for regulator, gene in edges if regulator != gene]:
        lost.append(listed(between, _MOST_LISTED))
    if own := [gene for regulator, gene in edges if regulator == gene]:
        lost.append(f"the autoregulation of {listed(own, _MOST_LISTED)}")
    notes.append(f"{purpose}, the founder lost {counted(len(edges), 'edge')}: {'; '.join(lost)}.")
    if not graph:
        raise TransnetError(f"{notes[-1]} None is left.")


def _with_genes(targets: list[Any], genes: list[Any]) -> list[Any]:
    """A section with `founder` and no gene stands for all the genes that no other section names."""
    named = {str(section.get("gene", section.get("column"))) for section in targets if isinstance(section, dict)}
    sections = []
    for section in targets:
        is_unnamed = isinstance(section, dict) and "gene" not in section
        if is_unnamed and section.get("founder") is True and "outputs" not in section:
            sections += [{**section, "gene": gene} for gene in genes if str(gene) not in named]
        elif is_unnamed and len(targets) == len(genes) == 1 and "column" not in section and not section.get("founder"):
            sections.append({**section, "gene": genes[0]})
        else:
            sections.append(section)
    return sections


def _change_with_genes(change: Any, outputs: list[Any]) -> Any:
    if isinstance(change, dict) and "target" in change:
        return {**change, "target": _with_genes(_listed(change["target"]), outputs)}
    if isinstance(change, dict) and isinstance(change.get("targets"), list):
        return {**change, "targets": [_with_genes(_listed(each), outputs) for each in change["targets"]]}
    return change


def _keep_upstream(graph: nx.DiGraph, targets: list[dict[str, Any]], notes: list[str]) -> None:
    """Leave out the genes that have no path to one with a target."""
    outputs = [str(section.get("gene", section.get("column", ""))) for section in targets]
    for gene, section in zip(outputs, targets, strict=True):
        if gene and section.get("founder") is True and "outputs" not in section and not graph.pred.get(gene):
            regulated = [node for node in graph if graph.pred[node]]
            raise TransnetError(f"The founder does not regulate {gene!r}.{did_you_mean(gene, regulated)}")
    if not all(gene in graph for gene in outputs):
        return  # not all are named yet, or there is a slip in a name, which the founder's own check describes
    upstream = {node for layer in nx.bfs_layers(graph.reverse(copy=False), outputs) for node in layer}
    if others := sorted(set(graph) - upstream):
        graph.remove_nodes_from(others)
        notes.append(f"The founder lacks {counted(len(others), 'gene')} with no path to a target: {listed(others)}.")


Edge = tuple[str, str]


def _masters_first(graph: nx.DiGraph, genes: set[str]) -> list[str]:
    return sorted(genes, key=lambda gene: (graph.in_degree(gene) - graph.out_degree(gene), gene))


def closing_edges(graph: nx.DiGraph) -> list[Edge]:
    """Edges without which there is no cycle, each of which is needed. They lead back to genes with more targets."""
    cut = list(nx.selfloop_edges(graph))
    for genes in nx.strongly_connected_components(graph):
        if len(genes) == 1:
            continue
        rank = {gene: place for place, gene in enumerate(_masters_first(graph, genes))}
        edges = [(u, v) for u in rank for v in sorted(graph[u]) if v in rank and u != v]
        kept = nx.DiGraph([(u, v) for u, v in edges if rank[u] < rank[v]])
        kept.add_nodes_from(rank)
        for regulator, gene in edges:
            if rank[regulator] > rank[gene] and nx.has_path(kept, gene, regulator):
                cut.append((regulator, gene))
            else:
                kept.add_edge(regulator, gene)
    return sorted(cut)


def edges_into_sources(graph: nx.DiGraph) -> list[Edge]:
    """Of each set of genes that only regulate one another, one becomes a factor. These edges regulate it."""
    sources = [_masters_first(graph, genes)[0] for genes in nx.attracting_components(graph.reverse(copy=False))]
    return sorted(graph.in_edges(sources))


def sinks(graph: nx.DiGraph) -> list[str]:
    """The regulated genes that regulate nothing, or nothing but one another."""
    return sorted(gene for genes in nx.attracting_components(graph) for gene in genes if graph.pred[gene])


def spell_as_table(scenario: Scenario, factors: list[str], outputs: list[str]) -> None:
    """Respell the names in the targets and in the founder as the factors and outputs are spelt."""
    weighted = [target for target in scenario.target_sections() if target.weights]
    formulas = [target for target in scenario.target_sections() if target.formula]
    if not (weighted or formulas or scenario.network.start):
        return
    find_factor = name_finder(factors)
    for target in weighted:
        target.weights = _respelt(target.weights or {}, find_factor)
    for target in formulas:
        target.formula = _respelt_formula(target.formula or "", find_factor)
    if isinstance(scenario.network.start, dict):
        start = nested_start(scenario.network.start, outputs)
        regulators = {name for weights in start.values() for name in weights}
        genes: dict[str, dict[str, float]] = {}
        for gene, weights in start.items():
            found = [] if gene in regulators else name_finder(outputs)(gene)
            if len(found) == 1 and not weights.keys() & {*genes.get(found[0], ()), *start.get(found[0], ())}:
                gene = found[0]
            genes.setdefault(gene, {}).update(weights)
        scenario.network.start = {gene: _respelt(weights, find_factor, genes) for gene, weights in genes.items()}


def _respelt_formula(text: str, find: Callable[[str], list[str]]) -> str:
    for step in sorted(parse(text).steps, key=lambda step: -step.place):
        found = find(step.name) if step.name and step.operation != "ideal" else []
        if len(found) == 1 and found[0] != step.name:
            name = found[0] if found[0].isidentifier() or text[: step.place].endswith("`") else f"`{found[0]}`"
            text = text[: step.place] + name + text[step.place + len(step.name) :]
    return text


def _respelt(named: dict[str, Any], find: Callable[[str], list[str]], kept: Container[str] = ()) -> dict[str, Any]:
    """A name that is ambiguous, or would repeat another, stays as it is and is refused later."""
    respelt = {}
    for name, value in named.items():
        found = find(name)
        is_clear = len(found) == 1 and name not in kept and found[0] not in named and found[0] not in respelt
        respelt[found[0] if is_clear else name] = value
    return respelt
