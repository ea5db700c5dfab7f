"""A founder, however it was given, as `{gene: {regulator: weight}}`."""

from typing import Any

from transnet.errors import TransnetError, did_you_mean

GENE_ATTRIBUTES = ("basal", "gate")
"""Beside its regulators, a gene's entry may hold these."""
_DESCRIPTIVE = ("role", "neutral", "minor", "label", "sign", "effect", "interaction")  # what results and files add


def check_attributes(graph: Any, who: str) -> None:
    """Refuse an attribute that would change nothing, since its owner may think that it does."""
    for kind, entries, known in (
        ("node", graph.nodes(data=True), GENE_ATTRIBUTES),
        ("edge", graph.edges(data=True), ("weight",)),
    ):
        for *names, attributes in entries:
            for key in attributes.keys() - {*known, *_DESCRIPTIVE}:
                raise TransnetError(
                    f"{who} has the attribute {key!r} on its {kind} {' -> '.join(map(repr, names))}, but organisms "
                    f"keep only an edge's weight and a gene's basal level and gate.{did_you_mean(str(key), known)}"
                )


def start_from_graph(graph: Any) -> dict[str, dict[str, Any]]:
    if not graph.is_directed() or graph.is_multigraph():
        raise TransnetError("A founder must be a networkx.DiGraph, with edges from regulator to gene.")
    start: dict[str, dict[str, Any]] = {}
    for regulator, gene, weight in graph.edges(data="weight"):
        if weight is None:
            raise TransnetError(f"The founder's edge from {regulator!r} to {gene!r} has no `weight`.")
        start.setdefault(str(gene), {})[str(regulator)] = weight.item() if hasattr(weight, "item") else weight
    check_attributes(graph, "The founder")
    for gene, attributes in graph.nodes(data=True):
        for key in attributes.keys() & GENE_ATTRIBUTES:
            if key in graph:
                raise TransnetError(f"The founder has both a node and an attribute called {key!r}. Rename the node.")
            value = attributes[key]
            start.setdefault(str(gene), {})[key] = value.item() if hasattr(value, "item") else value
    return start


def nested_start(start: dict[str, Any] | str, outputs: list[str]) -> dict[str, dict[str, Any]]:
    """Read a network file, or expand the short form `{factor: weight}`. Weights of 0 are no edges."""
    if isinstance(start, str):
        from transnet.formats.network.read import read_network

        start = start_from_graph(read_network(start, ignore_case=False))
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
