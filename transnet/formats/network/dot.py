"""Graphviz's DOT language."""

import html
import re
import threading
from collections.abc import Mapping
from itertools import product
from typing import Any

import networkx as nx

from transnet.errors import TransnetError
from transnet.formats.network.edges import from_listing
from transnet.formats.network.effects import effect_named, has_signs

_SHAPES = {"factor": "ellipse", "intermediate": "hexagon", "output": "box"}
_GENE_KEYS = ("role", "gate", "basal")
_HEADS = {"+": "normal", "-": "tee", "+-": "diamond", "?": "vee"}
_QUOTED = r'"((?:[^"\\]|\\.)*)"'
_PARSER = threading.Lock()  # pydot's is not safe in threads


def dot_text(graph: nx.DiGraph) -> str:
    """Return DOT. Weights are called `signed_weight`, since `weight` steers Graphviz's layout."""
    strongest = max((abs(weight) for _, _, weight in graph.edges(data="weight", default=0)), default=0) or 1
    lines = ["digraph network {", "  rankdir=LR;"]
    if "response" in graph.graph:
        lines.append(f"  response={_quoted(graph.graph['response'])};")
    for node, data in graph.nodes(data=True):
        # Graphviz reads HTML entities in labels.
        label = node.replace("&", "&amp;") if "&" in node else None
        kept = {key: data.get(key) for key in _GENE_KEYS}
        lines.append(f"  {_quoted(node)}{_listed(kept | {'shape': _SHAPES.get(kept['role'] or ''), 'label': label})};")
    for regulator, gene, data in graph.edges(data=True):
        weight = data.get("weight")
        attributes = {
            "signed_weight": weight,
            "interaction": data["interaction"],
            "arrowhead": _HEADS[effect_named(data["interaction"]) or "?"],
            "penwidth": None if weight is None else round(0.5 + 3 * (abs(weight) / strongest), 2),
        }
        lines.append(f"  {_quoted(regulator)} -> {_quoted(gene)}{_listed(attributes)};")
    return "\n".join([*lines, "}\n"])


def parse_dot(text: str, where: str) -> nx.DiGraph:
    """Return the network in a digraph. A `weight` is for layout, unless some are negative."""
    from pydot.dot_parser import GraphParser, ParseException

    # pydot fails on an attribute called name.
    text = re.sub(rf"{_QUOTED}|\b(name)(?=\s*=)", lambda found: "Name" if found[2] else found[0], text)
    try:
        with _PARSER:
            dot = GraphParser.parser.parse_string(text, parse_all=True)[0]
    except ParseException as error:
        raise ValueError(f"line {error.lineno} cannot be read") from None
    listing = nx.MultiDiGraph() if dot.get_type() == "digraph" else nx.MultiGraph()
    _add_statements(dot.obj_dict, listing, {}, where)
    if response := dot.get("response"):
        listing.graph["response"] = _unquoted(response)
    is_signed = has_signs(weight for _, _, weight in listing.edges(data="weight"))
    for _, _, data in listing.edges(data=True):
        weight = data.pop("weight")
        data["weight"] = data.pop("signed_weight") or (weight if is_signed else None)
    return from_listing(listing, where)


def _add_statements(part: Any, listing: nx.Graph, defaults: dict[str, str], where: str) -> list[str]:
    """Add a node's name, or a graph as pydot parsed it. Return the nodes that it names."""
    if isinstance(part, str):
        listing.add_node(name := _unquoted(part))
        return [name]
    named = []
    statements = [each for kind in ("nodes", "edges", "subgraphs") for same in part[kind].values() for each in same]
    for statement in sorted(statements, key=lambda each: each["sequence"]):
        given = defaults | {key: _unquoted(str(value)) for key, value in statement["attributes"].items()}
        if statement["type"] == "edge":
            tails, heads = (_add_statements(end, listing, defaults, where) for end in statement["points"])
            named += tails + heads
            if given.get("dir") == "none":
                raise TransnetError(f"{where}: the edge of {tails[0]} and {heads[0]} is undirected (dir=none).")
            for way, ends, mark in (("back", (tails, heads), "arrowhead"), ("forward", (heads, tails), "arrowtail")):
                if given.get("dir", "forward") != way:
                    words = (
                        given.get("interaction"),
                        effect_named(given.get("label")),
                        "-" if given.get(mark) == "tee" else None,
                    )
                    data = {key: given.get(key) for key in ("weight", "signed_weight")}
                    listing.add_edges_from(product(*ends), interaction=next(filter(None, words), None), **data)
        elif statement["type"] != "node":
            named += _add_statements(statement, listing, defaults, where)
        elif statement["name"] == "edge":
            defaults = given
        elif statement["name"] not in ("node", "graph"):
            named += _add_statements(statement["name"], listing, defaults, where)
            kept = statement["attributes"].keys() & {*_GENE_KEYS, "Name", "label"}
            listing.nodes[named[-1]].update({k.lower(): v for k in kept if (v := html.unescape(given[k])) != named[-1]})
    return named


def _quoted(value: object) -> str:
    return '"' + re.sub(r'["\\]', r"\\\g<0>", str(value)) + '"'


def _unquoted(word: str) -> str:
    if quoted := re.match(_QUOTED, word):
        return re.sub(r'\\(["\\])', r"\1", quoted[1])
    return word.partition(":")[0]  # without its port


def _listed(attributes: Mapping[str, Any]) -> str:
    pairs = [f"{key}={_quoted(value)}" for key, value in attributes.items() if value is not None]
    return f" [{', '.join(pairs)}]" if pairs else ""
