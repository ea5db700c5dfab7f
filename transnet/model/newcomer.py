"""An organism that a scenario gives whole: one to introduce, or a frozen one."""

from typing import Any

from transnet.model.founder import start_graph
from transnet.model.genotype import Edges
from transnet.model.names import Names
from transnet.model.network import checked_organism
from transnet.scenario.schema import Scenario


def newcomer(organism: dict[str, Any], scenario: Scenario, names: Names, next_gene: int, who: str) -> Edges:
    """A gene that has the name of one of the run's is that gene. The others are new: numbered from `next_gene`."""
    graph = start_graph(organism, names)
    gene_ids = {name: gene for gene, name in enumerate(names.outputs)}
    gene_ids |= {name: gene for name in organism if (gene := names.find_gene(name)) is not None}
    return checked_organism(graph, scenario, names, gene_ids, max(next_gene, max(gene_ids.values()) + 1), who)


def gene_after(organism: Edges) -> int:
    return int(organism[:, 0].max(initial=-1)) + 1
