"""What all network formats share: the effects of edges, and a graph on its way from a file or to one."""

import contextlib
import json
import math
import re
import unicodedata
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any

import networkx as nx

from transnet.errors import TransnetError
from transnet.formats.text import clean_name

# The values of an edge's `effect`, and the word that we write for each.
INTERACTIONS = {"+": "activates", "-": "represses", "+-": "dual", "?": "regulates"}

CODES = {"1": "+", "-1": "-", "2": "-"}  # 2 is repression in RACIPE's .topo files
_SPELLINGS = {
    "+": re.compile(r"\+|->|up|positive|(activat|stimulat|induc[et]|up.?regulat|positive(ly)?.regulat).*"),
    "-": re.compile(
        r"[-\u2212\u2013]|-\||down|negative|(repress|inhibit|suppress|down.?regulat|negative(ly)?.regulat).*"
    ),
    "+-": re.compile(r"\+/?-|-/?\+|±|dual|both"),
    "?": re.compile(r"[+-]?\?|regulates|regulation|unknown"),
}
Edge = tuple[str, str, dict[str, Any], str]  # regulator, gene, attributes, and its place in the file
_EFFECT_KEYS = ("effect", "interaction", "sign", "mode", "regulation", "type", "label")
_MANY_EDGES = 20
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufeff\ufffe\uffff]")


def effect_named(word: object) -> str | None:
    """Return "+", "-", "+-" or "?" for words such as "Repression" or "activator, repressor", or else None."""
    parts = re.split(r"\s*[,;]\s*|(?<=\w)[/|]", str(word).strip().casefold())
    found = {effect for part in parts for effect, pattern in _SPELLINGS.items() if pattern.fullmatch(part)}
    return "+-" if len(found - {"?"}) > 1 else min(found, default=None)


def has_signs(cells: Iterable[object]) -> bool:
    """Tell weights from importances and scores, none of which is written with a sign."""
    return any(re.match(r"[+\-\u2212][\d.,]*[1-9]", str(cell)) for cell in cells)


def edge_effect(attributes: Mapping[str, Any]) -> str:
    """Return "+", "-", "+-" or "?" for an edge: its `effect` if it has one, else the sign of its `weight`."""
    if "effect" in attributes:
        return effect_named(attributes["effect"]) or "?"
    weight = attributes.get("weight") or 0
    return "+" if weight > 0 else "-" if weight < 0 else "?"


def edge_sign(attributes: Mapping[str, Any]) -> int:
    """Return 1 for an edge that activates, -1 for one that represses, and 0 if it is dual or unknown."""
    return {"+": 1, "-": -1}.get(edge_effect(attributes), 0)


def require_network(graph: object) -> None:
    """Raise TransnetError unless `graph` is a DiGraph whose weights, if any, are finite numbers."""
    if not isinstance(graph, nx.DiGraph) or graph.is_multigraph():
        raise TransnetError(
            f"A network must be a networkx.DiGraph, as result.network() is, not {type(graph).__name__}."
        )
    for regulator, gene, weight in graph.edges(data="weight", default=0):
        if not isinstance(weight, Real) or not math.isfinite(weight):
            raise TransnetError(f"The weight of {regulator} -> {gene} must be a finite number, not {weight!r}.")


def _number(value: Any) -> float:
    with contextlib.suppress(TypeError, ValueError, OverflowError):
        return float(value)
    return math.nan


def _stated_effect(data: Mapping[str, Any]) -> str | None:
    lowered = {key.lower(): str(value) for key, value in data.items()}
    sign = CODES.get(lowered.get("sign", lowered.get("mor", "")).removesuffix(".0"))
    return next(filter(None, (effect_named(lowered.get(key)) for key in _EFFECT_KEYS)), sign)


def add_edges(graph: nx.DiGraph, edges: list[Edge], are_scores: bool = False) -> nx.DiGraph:
    """Add a file's edges. Many weights with no sign among them are importances, and do not mean activation."""
    are_scores |= len(edges) >= _MANY_EDGES and not any(role for _, role in graph.nodes(data="role"))
    are_scores &= not any(has_signs([data.get("weight")]) or _stated_effect(data) for _, _, data, _ in edges)
    for regulator, gene, data, where in edges:
        add_edge(graph, regulator, gene, data | {"effect": "?"} if are_scores and data.get("weight") else data, where)
    return graph


def add_edge(graph: nx.DiGraph, regulator: str, gene: str, attributes: Mapping[str, Any], where: str) -> None:
    """Add an edge that a file lists, perhaps not for the first time.

    An `interaction` that names an effect becomes `effect`, which is kept only if the weight does not say
    the same. A positive weight beside "represses" is a magnitude, and is made negative.
    """
    edge, effect = f"{where}: {regulator} -> {gene}", _stated_effect(attributes)
    data = {key: value for key, value in attributes.items() if value is not None and value != ""}
    data = {key: value for key, value in data.items() if key.lower() not in _EFFECT_KEYS or not effect_named(value)}
    if "weight" in data:
        if not math.isfinite(weight := _number(data["weight"])):
            raise TransnetError(f"{edge} has the weight {data['weight']!r}. Give a finite number, as -0.8.")
        if effect == "+" and weight < 0:
            raise TransnetError(f"{edge} is said to activate, but its weight is {weight}. Correct one of them.")
        data["weight"] = -weight if effect == "-" and weight > 0 else weight

    if (earlier := graph.get_edge_data(regulator, gene)) is not None:
        if "weight" in earlier and data.get("weight", earlier["weight"]) != earlier["weight"]:
            raise TransnetError(f"{edge} is listed again with another weight than {earlier['weight']}. Keep one.")
        known = {edge_effect(earlier), effect or edge_effect(data)} - {"?"}
        effect = "+-" if len(known) > 1 else min(known, default="?")
        earlier.pop("effect", None)
        data |= earlier
    if effect and effect != edge_effect(data):
        data["effect"] = effect
    graph.add_edges_from([(regulator, gene, data)])


def from_listing(listing: nx.Graph, where: str) -> nx.DiGraph:
    """Return the network in a graph as a library parsed it: with names for ids, and parallel edges merged."""
    if not listing.is_directed():
        raise TransnetError(f"{where} holds an undirected graph, so it does not say which gene regulates which.")
    names = {node: str(node) for node in listing}
    nodes = {node: dict(data) for node, data in listing.nodes(data=True)}
    for key in ("name", "label"):
        labels = {node: str(data.get(key, "")) for node, data in nodes.items()}
        if all(labels.values()) and len(set(labels.values())) == len(labels):
            names = labels
            nodes = {node: {k: v for k, v in data.items() if k != key} for node, data in nodes.items()}
            break

    graph = nx.DiGraph()
    graph.graph.update((k, v) for k, v in listing.graph.items() if k not in ("node_default", "edge_default"))
    if isinstance(graph.graph.get("true_regulators"), str):
        graph.graph["true_regulators"] = json.loads(graph.graph["true_regulators"])
    graph.add_nodes_from((names[n], listing.graph.get("node_default", {}) | data) for n, data in nodes.items())
    edges = []
    for regulator, gene, data in listing.edges(data=True):
        data = listing.graph.get("edge_default", {}) | data
        data = {"weight" if k == "Weight" else k: v for k, v in data.items() if k != "id"}
        edges.append((names[regulator], names[gene], data, where))
    return add_edges(graph, edges)


GENE_NUMBERS = {"basal": "basal level", "start_level": "starting level"}
NETWORK_NUMBERS = {"response": "response time", "development_steps": "limit of steps in development"}


def as_numbers(graph: nx.DiGraph, where: str) -> None:
    """Turn the numbers of genes and of the network into floats, since some formats hold only text."""
    holders = [(data, GENE_NUMBERS, f" of {gene}") for gene, data in graph.nodes(data=True)]
    for holder, names, whose in [*holders, (graph.graph, NETWORK_NUMBERS, "")]:
        for key in (key for key in names if key in holder):
            if not math.isfinite(number := _number(holder[key])) or (key in NETWORK_NUMBERS and number <= 0):
                wanted = "a number above 0" if key in NETWORK_NUMBERS else "a finite number"
                raise TransnetError(f"{where}: the {names[key]}{whose} is {holder[key]!r}, and should be {wanted}.")
            holder[key] = number


def with_one_spelling(graph: nx.DiGraph, where: str, ignore_case: bool | None) -> nx.DiGraph:
    """Join genes whose names differ only in Unicode form and, if asked, in letter case. Targets keep their names."""
    spelling: dict[str, str] = {}
    cased: dict[str, str] = {}
    names = {}
    for node in sorted(graph, key=lambda node: (not graph.in_degree(node), not node.isascii(), len(node))):
        plain = unicodedata.normalize("NFKC", clean_name(node)).rstrip(".")
        names[node] = spelling.setdefault(plain.casefold() if ignore_case else plain, node)
        if (other := cased.setdefault(plain.casefold(), names[node])) != names[node] and ignore_case is None:
            raise TransnetError(
                f"{where} has both {other!r} and {node!r}. If they are one gene, as a gene and its protein are, add "
                "--ignore-case (in Python, ignore_case=True). If they are two, add --match-case (ignore_case=False)."
            )
    if len(spelling) == len(graph):
        return graph
    joined = nx.relabel_nodes(nx.create_empty_copy(graph), names)
    for regulator, gene, data in graph.edges(data=True):
        add_edge(joined, names[regulator], names[gene], data, where)
    return joined


def for_writing(graph: nx.DiGraph) -> nx.DiGraph:
    """Return a copy with text for names, built-in scalars for attributes, and each edge's `interaction`."""
    require_network(graph)
    copy = nx.DiGraph()
    copy.graph.update(_scalars(graph.graph))
    for node, data in graph.nodes(data=True):
        name = str(node)
        if not name or name != name.strip() or _CONTROL.search(name):
            raise TransnetError(
                f"The gene name {name!r} cannot be written: it is empty, has space at an end, or holds a "
                "control character. Rename it with networkx.relabel_nodes."
            )
        if name in copy:
            raise TransnetError(f"Two genes would both be written as {name!r}. Rename one of them.")
        copy.add_nodes_from([(name, _scalars(data))])
    for regulator, gene, data in graph.edges(data=True):
        attributes, effect = _scalars(data), edge_effect(data)
        attributes.pop("effect", None)
        if "weight" in data:
            attributes["weight"] = float(data["weight"])
        if effect != "?" or "interaction" not in data:
            attributes["interaction"] = INTERACTIONS[effect]
        copy.add_edges_from([(str(regulator), str(gene), attributes)])
    return copy


def _scalars(attributes: Mapping[Any, Any]) -> dict[str, Any]:
    plain = {str(key): _built_in(value) for key, value in attributes.items()}
    given = {key: value for key, value in plain.items() if value is not None and value == value}  # JSON has no NaN
    return {k: v if isinstance(v, str | int | float) else json.dumps(v, default=_built_in) for k, v in given.items()}


def _built_in(value: Any) -> Any:
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)
    return value if isinstance(value, str | int | float | list | tuple | dict | None) else str(value)
