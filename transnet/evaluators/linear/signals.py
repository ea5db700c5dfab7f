"""The signals of one organism: every quantity whose moments its mutations depend on.

With G genes, signals are numbered:
  0 .. G-1    each gene's level;
  G .. 2G-1   each gene's *demand*: the outputs' errors, each times its gain from that gene;
  then        the columns that the organism or its target reads, and the modules of those columns;
  last        the visitor: any one other factor.
Levels and demands are held as weights over the columns that are read.
"""

import numpy as np

from transnet.compiled.inner import inner
from transnet.compiled.jit import inline_kernel, kernel
from transnet.compiled.struct import Floats, Ints, Struct, tail
from transnet.model.environment import Environment
from transnet.model.genotype import Genotypes
from transnet.model.topology import FACTOR, Topology

NO_MODULE = -1


class Signals(Struct):
    topology: Topology
    factors: int
    module_count: int
    shared: float
    smoothness: float
    table_rows: int  # 0 for a generated environment
    table: Floats  # columns x rows

    columns: int
    modules: int
    column: Ints
    module: Ints
    module_of: Ints  # of each column that is read: a position in `module`, or NO_MODULE
    column_position: Ints  # of every column: its position in `column` plus 1, or 0
    module_position: Ints  # likewise
    edge_signal: Ints  # of each edge: the signal of its regulator
    weights: Floats  # 2G x columns
    gains: Floats  # G x outputs
    leverage: Floats  # of each gene: its squared gains, summed


def new_signals(environment: Environment, topology: Topology, target_edges: int) -> Signals:
    capacity, genes = topology.genotype.capacity, len(topology.gene_id)
    columns = min(capacity + target_edges, environment.columns)
    table = np.empty((0, 0)) if environment.table is None else np.asarray(environment.table)
    modules = environment.modules if environment.shared else 0
    return Signals(
        topology=topology,
        factors=environment.factors,
        module_count=modules,
        shared=environment.shared,
        smoothness=environment.smoothness,
        table_rows=table.shape[1],
        table=table.reshape(-1),
        **dict.fromkeys(("column", "module", "module_of"), columns),
        column_position=environment.columns,
        module_position=modules,
        edge_signal=capacity,
        weights=2 * genes * columns,
        gains=genes * topology.outputs,
        leverage=genes,
    )


@inline_kernel
def demand(signals: Signals, gene: int) -> int:
    return signals.topology.genes + gene


@inline_kernel
def first_column(signals: Signals) -> int:
    return 2 * signals.topology.genes


@inline_kernel
def first_module(signals: Signals) -> int:
    return first_column(signals) + signals.columns


@inline_kernel
def visitor(signals: Signals) -> int:
    return first_module(signals) + signals.modules


@inline_kernel
def weights_of(signals: Signals, signal: int) -> Floats:
    return tail(signals.weights, signal * signals.columns)


@inline_kernel
def module_of_factor(signals: Signals, factor: int) -> int:
    """The position of the factor's module among those that are read, or NO_MODULE."""
    if signals.module_count == 0:
        return NO_MODULE
    return signals.module_position[np.uint32(factor) % np.uint32(signals.module_count)] - 1


@inline_kernel
def table_share(signals: Signals, column: int) -> float:
    return signals.shared if column < signals.factors else 1.0


@kernel
def _read(signals: Signals, column: int) -> None:
    if signals.column_position[column]:
        return
    module = module_of_factor(signals, column)
    if signals.module_count and module == NO_MODULE:
        module = signals.modules
        signals.modules += 1
        signals.module[module] = column % signals.module_count
        signals.module_position[signals.module[module]] = signals.modules
    signals.column[signals.columns], signals.module_of[signals.columns] = column, module
    signals.columns += 1
    signals.column_position[column] = signals.columns


@kernel
def add_scaled(total: Floats, scale: float, addend: Floats, length: int) -> None:
    for i in range(length):
        total[i] += scale * addend[i]


@kernel
def express(signals: Signals, targets: Genotypes, target: int) -> None:
    """Find the genes' levels and the outputs' errors, for the organism that was last traced."""
    topology = signals.topology
    genotype, start = topology.genotype, target * targets.capacity
    for position in range(signals.columns):
        signals.column_position[signals.column[position]] = 0
    for position in range(signals.modules):
        signals.module_position[signals.module[position]] = 0
    signals.columns = signals.modules = 0
    for cell in range(start, start + targets.size[target]):
        _read(signals, targets.regulator[cell])
    for edge in range(topology.edges):
        origin = topology.origin[edge]
        if origin == FACTOR:
            _read(signals, genotype.regulator[edge])
            origin = first_column(signals) + signals.column_position[genotype.regulator[edge]] - 1
        signals.edge_signal[edge] = origin

    columns, weights = signals.columns, signals.weights
    for cell in range(first_column(signals) * columns):
        weights[cell] = 0.0
    for position in range(topology.genes):
        gene = topology.order[position]
        level = weights_of(signals, gene)
        for edge in range(topology.first_edge[gene], topology.first_row[gene + 1]):
            signal = signals.edge_signal[edge]
            if topology.origin[edge] == FACTOR:
                level[signal - first_column(signals)] += genotype.weight[edge]
            else:
                add_scaled(level, genotype.weight[edge], weights_of(signals, signal), columns)
        if gene < topology.outputs:
            add_scaled(weights_of(signals, demand(signals, gene)), -1.0, level, columns)
    for cell in range(start, start + targets.size[target]):
        error = weights_of(signals, demand(signals, targets.gene[cell]))
        error[signals.column_position[targets.regulator[cell]] - 1] += targets.weight[cell]


@kernel
def propagate_back(signals: Signals) -> None:
    """After `express`: find the leverage of every gene and the demands on the intermediate ones."""
    topology = signals.topology
    outputs = topology.outputs
    for cell in range(outputs * outputs, topology.genes * outputs):
        signals.gains[cell] = 0.0
    for position in range(topology.genes - 1, -1, -1):
        gene = topology.order[position]
        gains = tail(signals.gains, gene * outputs)
        if gene < outputs:
            gains[gene] = 1.0
        signals.leverage[gene] = inner(gains, gains, outputs)
        wanted = weights_of(signals, demand(signals, gene))
        for edge in range(topology.first_edge[gene], topology.first_row[gene + 1]):
            origin, weight = topology.origin[edge], topology.genotype.weight[edge]
            if origin != FACTOR:
                add_scaled(tail(signals.gains, origin * outputs), weight, gains, outputs)
                add_scaled(weights_of(signals, demand(signals, origin)), weight, wanted, signals.columns)
