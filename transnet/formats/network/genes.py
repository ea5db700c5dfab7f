"""What a file says of genes beside their edges: basal levels, and the response time."""

import math

import networkx as nx

from transnet.errors import TransnetError


def as_numbers(graph: nx.DiGraph, where: str) -> None:
    """Turn the basal levels and the response time into floats, since some formats hold only text."""
    holders = [(data, "basal", f"the basal level of {gene}") for gene, data in graph.nodes(data=True)]
    for holder, key, what in [*holders, (graph.graph, "response", "the response time")]:
        if key in holder:
            try:
                number = float(holder[key])
            except (TypeError, ValueError):
                number = math.nan
            if not math.isfinite(number) or (key == "response" and number <= 0):
                wanted = "a number above 0" if key == "response" else "a finite number"
                raise TransnetError(f"{where}: {what} is {holder[key]!r}, and should be {wanted}.")
            holder[key] = number
