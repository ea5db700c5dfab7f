"""The formats of Cytoscape and its kin: GraphML, GML, SIF and Cytoscape JSON."""

import io
import json
import re

import networkx as nx

from transnet.errors import TransnetError
from transnet.formats.network.edges import add_edges, from_listing
from transnet.formats.network.effects import has_signs


def parse_graphml(content: bytes, where: str) -> nx.DiGraph:
    """Return the network in a GraphML document."""
    return from_listing(nx.read_graphml(io.BytesIO(content), force_multigraph=True), where)


def graphml_text(graph: nx.DiGraph) -> str:
    """Return GraphML with the edge ids and node names that Cytoscape looks for."""
    listing = nx.MultiDiGraph()  # networkx writes a multigraph's keys as the edges' ids.
    listing.graph.update(graph.graph)
    listing.add_nodes_from((node, data | {"name": node}) for node, data in graph.nodes(data=True))
    listing.add_edges_from((u, v, key, data) for key, (u, v, data) in _with_ids(graph))
    document = io.BytesIO()
    nx.write_graphml_xml(listing, document, infer_numeric_types=True)
    return document.getvalue().decode()


def _with_ids(graph: nx.DiGraph) -> list[tuple[str, tuple]]:
    """Return the edges with ids that no gene has, since Cytoscape.js keeps nodes and edges in one table."""
    prefix = "e"
    while any(node.startswith(prefix) for node in graph):
        prefix += "_"
    return [(f"{prefix}{index}", edge) for index, edge in enumerate(graph.edges(data=True))]


def parse_gml(text: str, where: str) -> nx.DiGraph:
    """Return the network in a GML document."""
    if not re.search(r"^\s*multigraph\s", text, re.MULTILINE):
        # Only networkx declares its parallel edges, and it refuses those of others.
        text = re.sub(r"\bgraph\s*\[", r"\g<0> multigraph 1 ", text, count=1)
    # networkx takes 1e-05, which igraph writes, for 1 and a key named e.
    text = re.sub(r'"[^"]*"|(\s[+-]?\d+)(?=[eE][+-]?\d)', lambda found: found[0] + ".0" if found[1] else found[0], text)
    return from_listing(nx.parse_gml(text, label=None), where)


def parse_sif(text: str, where: str) -> nx.DiGraph:
    """Return the network in a SIF file. As in Cytoscape, spaces separate only if the file has no tab."""
    graph, edges = nx.DiGraph(), []
    separator = "\t" if "\t" in text else None
    for number, line in enumerate(text.split("\n"), start=1):
        cells = [cell.strip() for cell in line.split(separator) if cell.strip()]
        if len(cells) == 2:
            raise TransnetError(
                f"{where}, line {number}: {line.strip()!r} has two parts. A line of SIF is a regulator, an "
                "interaction and its targets, as 'crp activates lacZ'. Name a plain list of pairs .txt."
            )
        graph.add_nodes_from(cells[:1])
        edges += [(cells[0], gene, {"interaction": cells[1]}, f"{where}, line {number}") for gene in cells[2:]]
    if has_signs(data["interaction"] for _, _, data, _ in edges):  # weights in place of words
        edges = [(u, v, {"weight": data["interaction"]}, place) for u, v, data, place in edges]
    return add_edges(graph, edges)


def sif_text(graph: nx.DiGraph) -> str:
    """Return SIF, which holds the signs of edges but not their weights."""
    lines = [f"{u}\t{interaction}\t{v}\n" for u, v, interaction in graph.edges(data="interaction")]
    # The tab keeps a name with a space in it whole.
    return "".join(lines + [node + "\t" * (len(node.split()) > 1) + "\n" for node in nx.isolates(graph)])


def parse_cytoscape(text: str, where: str) -> nx.DiGraph:
    """Return the network in Cytoscape's JSON."""
    # networkx.cytoscape_graph needs a "value" on each node, which only networkx itself writes.
    document = json.loads(text)
    if not isinstance(document, dict) or "elements" not in document:
        raise TransnetError(f'{where} has no "elements", so it is not Cytoscape JSON. Export it as .cyjs.')
    elements = document["elements"]
    if isinstance(elements, dict):
        elements = elements.get("nodes", []) + elements.get("edges", [])
    listing = nx.MultiDiGraph() if document.get("directed", True) else nx.MultiGraph()
    listing.graph.update(document.get("data", {}))
    for element in elements:
        data = dict(element["data"])
        if "source" in data and "target" in data:
            listing.add_edges_from([(str(data.pop("source")), str(data.pop("target")), None, data)])
        else:
            if data.get("value") == data["id"]:
                del data["value"]
            listing.add_nodes_from([(str(data.pop("id")), data)])
    return from_listing(listing, where)


def cytoscape_text(graph: nx.DiGraph) -> str:
    """Return JSON that Cytoscape, Cytoscape.js and networkx all read."""
    nodes = [data | {"id": node, "name": node, "value": node} for node, data in graph.nodes(data=True)]
    edges = [data | {"id": key, "source": u, "target": v} for key, (u, v, data) in _with_ids(graph)]
    elements = {"nodes": [{"data": data} for data in nodes], "edges": [{"data": data} for data in edges]}
    document = {"data": graph.graph, "directed": True, "multigraph": False, "elements": elements}
    # Escaped, so that the file can be pasted into a web page's script.
    return json.dumps(document, indent=1).replace("<", r"\u003c") + "\n"
