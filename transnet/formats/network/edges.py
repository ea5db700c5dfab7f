"""What all network formats share: building a graph from what a file lists, and readying one for a file."""

import json
import math
import re
from collections.abc import Mapping
from numbers import Real
from typing import Any

import networkx as nx

from transnet.errors import TransnetError
from transnet.formats.network.effects import INTERACTIONS, edge_effect, effect_named

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufeff\ufffe\uffff]")


def require_network(graph: object) -> None:
    """Raise TransnetError unless `graph` is a DiGraph whose weights, if any, are finite numbers."""
    if not isinstance(graph, nx.DiGraph) or graph.is_multigraph():
        raise TransnetError(
            f"A network must be a networkx.DiGraph, not {type(graph).__name__}. "
            "Get one from result.network() or transnet.read_network(path)."
        )
    for regulator, gene, weight in graph.edges(data="weight", default=0):
        if not isinstance(weight, Real) or not math.isfinite(weight):
            raise TransnetError(f"The weight of {regulator} -> {gene} must be a finite number, not {weight!r}.")


def add_edge(graph: nx.DiGraph, regulator: str, gene: str, attributes: Mapping[str, Any], where: str) -> None:
    """Add an edge that a file lists, perhaps not for the first time.

    An `interaction` that names an effect becomes `effect`, which is kept only if the weight does not say
    the same. A positive weight beside "represses" is a magnitude, and is made negative.
    """
    data = {key: value for key, value in attributes.items() if value is not None and value != ""}
    edge = f"{where}: {regulator} -> {gene}"
    effect = effect_named(data.get("effect")) or effect_named(data.get("interaction"))
    for key in ("effect", "interaction"):
        if effect_named(data.get(key)):
            del data[key]
    if "weight" in data:
        try:
            weight = float(data["weight"])
        except (TypeError, ValueError, OverflowError):
            weight = math.nan
        if not math.isfinite(weight):
            raise TransnetError(f"{edge} has the weight {data['weight']!r}. Give a finite number, as -0.8.")
        if effect == "+" and weight < 0:
            raise TransnetError(f"{edge} is said to activate, but its weight is {weight}. Correct one of them.")
        data["weight"] = -weight if effect == "-" and weight > 0 else weight

    earlier = graph.get_edge_data(regulator, gene)
    if earlier is not None:
        if "weight" in earlier and data.get("weight", earlier["weight"]) != earlier["weight"]:
            raise TransnetError(
                f"{edge} is listed again with another weight ({earlier['weight']}, then {data['weight']}). "
                "Keep one of them."
            )
        known = {edge_effect(earlier), effect or edge_effect(data)} - {"?"}
        effect = "+-" if len(known) > 1 else min(known, default="?")
        earlier.pop("effect", None)
        data |= earlier
    if effect and effect != edge_effect(data):
        data["effect"] = effect
    graph.add_edge(regulator, gene)
    graph.edges[regulator, gene].update(data)


def from_listing(listing: nx.Graph, where: str) -> nx.DiGraph:
    """Return the network in a graph as a library parsed it: with names for ids, and parallel edges merged."""
    if not listing.is_directed():
        raise TransnetError(
            f"{where} holds an undirected graph, so it does not say which gene regulates which. "
            "Export it as a directed graph."
        )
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
    for regulator, gene, data in listing.edges(data=True):
        data = {k: v for k, v in (listing.graph.get("edge_default", {}) | data).items() if k != "id"}
        add_edge(graph, names[regulator], names[gene], data, where)
    return graph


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
    scalars = {}
    for key, value in attributes.items():
        value = _built_in(value)
        if value is not None and value == value:  # NaN stands for a missing value, and JSON has none.
            is_scalar = isinstance(value, str | int | float)
            scalars[str(key)] = value if is_scalar else json.dumps(value, default=_built_in)
    return scalars


def _built_in(value: Any) -> Any:
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)
    return value if isinstance(value, str | int | float | list | tuple | dict | None) else str(value)
