"""A network of switches as Boolean rules: in words, and in BoolNet's format. A level above 0 is on."""

import itertools
import math
import re
from collections.abc import Callable, Mapping
from typing import Any

import networkx as nx
import numpy as np
from numpy.typing import NDArray

from transnet.errors import TransnetError
from transnet.formats.formula import MOST_ENUMERATED, corners, parse
from transnet.wording import listed

SWITCHES = ("threshold", "nand", "nor", "sigmoid")
_SATURATED = 0.5  # a sigmoid gene must be nearer to on or off than to 0

Term = tuple[tuple[Any, bool], ...]
"""Regulators, each with whether it is on. A gene is on if any of its terms holds."""


def _input(graph: nx.DiGraph, gene: Any, levels: Mapping[Any, NDArray], size: int) -> NDArray:
    """In single precision, as in evolution, so that a sum near 0 falls on the same side."""
    total = np.full(size, graph.nodes[gene].get("basal", 0.0), np.float32)
    for regulator, _, weight in graph.in_edges(gene, data="weight"):
        total += np.float32(weight) * levels[regulator]
    return total


def _terms(graph: nx.DiGraph, gene: Any) -> list[Term]:
    """The least sets of regulators that turn a gene on. Each regulator has one sign, so there is only one such list."""
    gate, weights = graph.nodes[gene]["gate"], {name: edge.get("weight", -1) for name, edge in graph.pred[gene].items()}
    regulators = sorted((name for name in weights if weights[name]), key=lambda name: (weights[name] < 0, str(name)))
    if gate == "nor" or (gate == "nand" and not regulators):
        return [tuple((name, False) for name in regulators)]
    if gate == "nand":
        return [((name, False),) for name in regulators]
    if len(weights) > MOST_ENUMERATED:
        raise TransnetError(f"{gene} has {len(weights)} regulators, and a rule may have {MOST_ENUMERATED}.")
    helps, cells = corners(len(regulators), np.float32), np.arange(2 ** len(regulators))
    levels = dict.fromkeys(weights, np.zeros(1)) | {
        name: row if weights[name] > 0 else -row for name, row in zip(regulators, helps, strict=True)
    }
    is_on = _input(graph, gene, levels, len(cells)) > 0
    is_least = is_on.copy()
    for bit, row in enumerate(helps):
        is_least &= (row < 0) | ~is_on[cells ^ 1 << bit]
    places = sorted(np.flatnonzero(helps[:, cell] > 0).tolist() for cell in cells[is_least])
    return [tuple((regulators[i], weights[regulators[i]] > 0) for i in each) for each in sorted(places, key=len)]


def _check_saturated(graph: nx.DiGraph, terms: Mapping[Any, list[Term]]) -> None:
    """In every combination of the factors, each gene must be near the level that its rule gives."""
    factors = [node for node in graph if node not in terms]
    if len(factors) > MOST_ENUMERATED or not nx.is_directed_acyclic_graph(graph):
        raise TransnetError(
            f"Sigmoid genes are known to act as switches only without loops, and with up to {MOST_ENUMERATED} factors."
        )
    levels: dict[Any, NDArray] = dict(zip(factors, corners(len(factors), np.float32), strict=True))
    size = 2 ** len(factors)
    for gene in (node for node in nx.topological_sort(graph) if node in terms):
        is_on, gate = np.zeros(size, bool), graph.nodes[gene]["gate"]
        for term in terms[gene]:
            is_on |= np.all([(levels[name] > 0) == wanted for name, wanted in term], axis=0)
        levels[gene] = wanted = np.where(is_on, np.float32(1), np.float32(-1))
        if gate in ("sigmoid", "threshold"):
            given = _input(graph, gene, levels, size)
            levels[gene] = np.tanh(given) if gate == "sigmoid" else np.where(given > 0, 1, -1).astype(np.float32)
        if (levels[gene] * wanted).min() < _SATURATED:
            raise TransnetError(
                f"{gene} is no switch: in some conditions it depends on levels between off and on. "
                'Genes of network.gate = "threshold" always have rules.'
            )


def _logic(graph: nx.DiGraph) -> dict[Any, list[Term]]:
    """Of each gene, regulators first as far as loops allow."""
    if graph.graph.get("graded_factors"):
        raise TransnetError(
            "This network evolved with factors that are not binary, and rules of on and off would not say what it does."
        )
    gates = {}
    for node, data in graph.nodes(data=True):
        if graph.pred[node] or "gate" in data or data.get("role") in ("intermediate", "output"):
            gate = gates[node] = data.get("gate", "linear")
            if gate not in SWITCHES:
                raise TransnetError(f"Only {listed(SWITCHES)} genes have Boolean rules, and {node} is {gate}.")
            if gate not in ("nand", "nor") and any("weight" not in edge for edge in graph.pred[node].values()):
                raise TransnetError(f"The rule of {node} needs a weight on each of its edges.")
    layers = nx.topological_generations(graph) if nx.is_directed_acyclic_graph(graph) else [list(graph)]
    in_turn = (sorted(layer, key=lambda node: (len(str(node)), str(node))) for layer in layers)
    terms = {gene: _terms(graph, gene) for gene in itertools.chain(*in_turn) if gene in gates}
    if "sigmoid" in gates.values():
        _check_saturated(graph, terms)
    return terms


def _written(terms: list[Term], name: Callable[[Any], str], words: tuple[str, str, str, str, str]) -> str:
    never, always, negated, both, either = words
    parts = [both.join(negated * (not is_on) + name(each) for each, is_on in term) or always for term in terms]
    return either.join(f"({part})" if both in part and len(parts) > 1 else part for part in parts) or never


def _in_formula(node: Any) -> str:
    """A name as a formula has it: between backticks, unless it would be read as itself."""
    name = str(node)
    try:
        return name if name.isidentifier() and parse(name).factors == [name] else f"`{name}`"
    except TransnetError:
        return f"`{name}`"


def _in_words(terms: list[Term], gate: str) -> str:
    literals, sizes = dict(itertools.chain(*terms)), {len(term) for term in terms}
    if gate in ("nand", "nor") and len(literals) > 1:
        return f"not ({(' and ' if gate == 'nand' else ' or ').join(map(_in_formula, literals))})"
    if len(sizes) == 1 and 1 < (size := sizes.pop()) < len(literals) and len(terms) == math.comb(len(literals), size):
        counted = ", ".join("not " * (not is_on) + _in_formula(name) for name, is_on in literals.items())
        return f"count({counted}) >= {size}"
    return _written(terms, _in_formula, ("false", "true", "not ", " and ", " or "))


def boolean_rules(graph: nx.DiGraph) -> dict[str, str]:
    """Return each gene's rule, in the words of a formula, for factors that are either off (-1) or on (+1).

    Parameters
    ----------
    graph
        A network of threshold, NAND or NOR genes, or of sigmoid genes that are saturated: in every condition
        each is beyond ±0.5, on the side that its rule gives.

    Raises
    ------
    TransnetError
        If some gene is no switch, or the network is from a run in which genes weigh factors that are not binary.

    Examples
    --------
    >>> graph = nx.DiGraph([("a", "h1", {"weight": 1}), ("b", "h1", {"weight": -1})])
    >>> graph.add_node("h1", gate="threshold", basal=-1)
    >>> boolean_rules(graph)
    {'h1': 'a and not b'}
    """
    return {gene: _in_words(terms, graph.nodes[gene]["gate"]) for gene, terms in _logic(graph).items()}


def bnet_text(graph: nx.DiGraph) -> str:
    """Return BoolNet's rules. A factor keeps its level, by being its own regulator."""
    for name in graph:
        if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name) or name.lower() in ("true", "false"):
            raise TransnetError(
                f"A .bnet file cannot hold the name {name!r}. Give it one of letters, digits and _ with "
                "networkx.relabel_nodes, or write GraphML."
            )
    terms = _logic(graph)
    lines = [f"{name}, {name}" for name in sorted(graph) if name not in terms]
    lines += [f"{gene}, {_written(each, str, ('0', '1', '!', ' & ', ' | '))}" for gene, each in terms.items()]
    return "\n".join(["targets, factors", *lines, ""])
