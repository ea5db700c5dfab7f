"""The founder as a target: the ideal levels of some outputs are those that it computes."""

import math

import networkx as nx

from transnet.compiled.jit import kernel
from transnet.compiled.lanes import LANES, store
from transnet.compiled.struct import Ints, Struct
from transnet.evaluators.forward.circuit import Circuit, lay_out, run, take_weights
from transnet.evaluators.forward.conditions import MUTANT_LEVELS, Conditions, ideal_at
from transnet.model.founder import start_graph
from transnet.model.genotype import Edges, Genotypes, as_edges
from transnet.model.network import to_edges
from transnet.model.setting import Setting
from transnet.model.topology import Topology, trace
from transnet.scenario.founder import nested_start
from transnet.scenario.genes import Genes


class Original(Struct):
    is_copied: Ints  # of each output
    organism: Genotypes
    shape: Topology
    circuit: Circuit


def original_of(setting: Setting) -> Edges:
    """The part of the founder that leads to the copied outputs, whose factors are all among the target's."""
    names, start = setting.names, setting.scenario.network.start
    if not setting.copied:
        return as_edges([])
    assert isinstance(start, dict)
    graph = start_graph(nested_start(start, names.outputs), names)
    layers = nx.bfs_layers(graph.reverse(copy=False), [names.outputs[output] for output in setting.copied])
    gene_ids = {gene: number for number, gene in enumerate(names.outputs + names.founder_genes)}
    upstream = graph.subgraph(node for layer in layers for node in layer)
    return to_edges(upstream, Genes.of(setting.scenario), names, gene_ids, "network.start")


@kernel
def express_original(original: Original, conditions: Conditions) -> None:
    """It borrows the mutants' columns, which hold nothing while a target is taken up."""
    trace(original.shape, original.organism, 0)
    lay_out(original.circuit, original.shape, conditions, MUTANT_LEVELS)
    take_weights(original.circuit, original.shape)
    for output in range(original.circuit.outputs):  # a pass also measures errors, and would stop at a stray NaN
        for row in range(0, conditions.rows, LANES):
            store(conditions.values, ideal_at(conditions, output) + row, 0.0)
    run(original.circuit, conditions, conditions.rows, math.inf)
