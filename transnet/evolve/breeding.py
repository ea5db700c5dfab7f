"""Building whole broods, for the general path: with the built-in operators, or with a user's mutator."""

import itertools
import numbers
from typing import Any

import networkx as nx
import numpy as np

from transnet.compiled.calls import entry_point
from transnet.compiled.random import Stream, restart
from transnet.compiled.struct import Ints, Struct
from transnet.errors import TransnetError
from transnet.evolve.workbench import new_workbench
from transnet.model import mutation as mu
from transnet.model.experiment import Experiment
from transnet.model.genotype import Edges, Genotypes, empty_genotypes, pack, unpack
from transnet.model.network import check_limits, check_wiring, extremes, to_edges, to_graph
from transnet.model.topology import trace
from transnet.scenario.schedule import World

Mutant = tuple[int, Edges | None]
"""The kind of mutation, and the offspring; None if it is lethal."""

_WHO = "An offspring from the mutator plug-in"


class _Litter(Struct):
    mutator: mu.Mutator
    stream: Stream
    parent: Genotypes
    offspring: Genotypes
    kinds: Ints


@entry_point
def _breed(litter: _Litter, replicate: int, generation: int, count: int, new_gene: int) -> None:
    mutator, stream = litter.mutator, litter.stream
    trace(mutator.parent, litter.parent, 0)
    restart(stream, replicate, generation)
    mu.list_sites(mutator, stream)
    for row in range(count):
        site = mu.draw_site(mutator, stream)
        step = mu.draw_step(mutator, site, stream)
        candidate = mu.draw_candidate(mutator, site, stream) if mutator.operator[site] == mu.ADD else mu.NONE
        litter.kinds[row] = mu.NONE
        if not (mu.is_out_of_range(mutator, site, step) or mu.is_lethal(mutator, site, candidate)):
            litter.kinds[row] = mu.make_mutant(mutator, site, candidate, step, new_gene, litter.offspring, row)


def built_in_brood(
    experiment: Experiment, parent: Edges, new_gene: int, replicate: int, generation: int
) -> list[Mutant]:
    count, capacity = int(experiment.scenario.mutation.offspring or 0), len(parent) + 1
    bench = new_workbench(experiment, World(), capacity)
    offspring = empty_genotypes(count, capacity)
    litter = _Litter(
        mutator=bench.mutator, stream=bench.stream, parent=pack([parent]), offspring=offspring, kinds=count
    )
    _breed(litter, replicate, generation, count, new_gene)
    mutants = zip(litter.kinds.tolist(), unpack(offspring, range(count)), strict=True)
    return [(kind, None if kind == mu.NONE else edges) for kind, edges in mutants]


def plugged_brood(experiment: Experiment, parent: Edges, new_gene: int, rng: np.random.Generator) -> list[Mutant]:
    """Call the user's mutator, and check each offspring."""
    names, scenario, count = experiment.names, experiment.scenario, int(experiment.scenario.mutation.offspring or 0)
    graph = to_graph(parent, names)
    graph.graph.update(zip(("max_fan_in", "max_depth", "max_weight"), experiment.limits, strict=True))
    graph.graph.update(factors=names.all_factors, outputs=tuple(names.outputs))
    gene_ids = {names.gene(gene): gene for gene in {*range(len(names.outputs)), *map(int, parent[:, 0])}}
    brood = (scenario.plugins or {})["mutator"](nx.freeze(graph), rng, count)
    if isinstance(brood, nx.Graph) or not hasattr(brood, "__iter__"):
        raise TransnetError(f"The mutator plug-in should return a list of graphs, not {type(brood).__name__}.")
    mutants: list[Mutant] = [
        (mu.CUSTOM, _checked_offspring(child, experiment, gene_ids, new_gene))
        for child in itertools.islice(brood, count + 1)
    ]
    if len(mutants) > count:
        raise TransnetError(f"The mutator plug-in returned more than the {count:,} offspring that it was asked for.")
    return mutants


def _checked_offspring(child: Any, experiment: Experiment, gene_ids: dict[str, int], new_gene: int) -> Edges:
    names = experiment.names
    if not isinstance(child, nx.DiGraph) or child.is_multigraph():
        raise TransnetError(f"{_WHO} is a {type(child).__name__}, not a networkx.DiGraph.")
    for regulator, gene, weight in child.edges(data="weight"):
        if not (isinstance(weight, numbers.Real) and weight == weight):
            raise TransnetError(f"{_WHO} has the weight {weight!r} on its edge from {regulator!r} to {gene!r}.")
    # As in the model, an intermediate gene that has lost its regulators or its use is dropped.
    while dangling := [
        node
        for node, role in child.nodes(data="role")
        if node not in names.outputs
        and (role == "intermediate" or node in gene_ids)
        and not (child.pred[node] and child.succ[node])
    ]:
        child = child.copy()
        child.remove_nodes_from(dangling)
    check_wiring(child, names, _WHO)
    check_limits(extremes(child), experiment.limits, _WHO)
    arisen = [node for node, regulators in child.pred.items() if regulators and node not in gene_ids]
    return to_edges(child.edges(data="weight"), names, gene_ids | dict(zip(arisen, itertools.count(new_gene))))
