"""The signals of one organism: every quantity whose moments its mutations depend on.

With G genes, signals are numbered:
  0 .. G-1    each gene's level;
  G .. 2G-1   each gene's *demand*: the outputs' errors, each times its gain from that gene;
  then        the columns that the organism or its target reads, and the modules of those columns;
  last        the visitor: any one other factor.
Levels and demands are held as weights over the columns that are read.
"""

import numpy as np

from transnet.compiled.inner import add_padded, inner, padded
from transnet.compiled.jit import inline_kernel, kernel
from transnet.compiled.struct import Floats, Ints, Struct, aligned, tail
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

    listed_wiring: int  # of the organism whose columns are listed
    listed_target: int
    columns: int
    stride: int  # the columns, padded
    modules: int
    column: Ints
    module: Ints
    module_of: Ints  # of each column that is read: a position in `module`, or NO_MODULE
    column_position: Ints  # of every column: its position in `column` plus 1, or 0
    module_position: Ints  # likewise
    edge_signal: Ints  # of each edge: the signal of its regulator
    weights: Floats  # 2G x stride
    gains: Floats  # G x outputs, padded
    leverage: Floats  # of each gene: its squared gains, summed


def new_signals(environment: Environment, topology: Topology, target_edges: int) -> Signals:
    capacity, genes = topology.genotype.capacity, len(topology.gene_id)
    columns = min(capacity + target_edges, environment.columns)
    table = np.empty((0, 0)) if environment.table is None else np.asarray(environment.table)
    modules = environment.modules if environment.shared else 0
    gains = aligned(genes * padded(topology.outputs), np.float64)
    gains.reshape(genes, -1)[: topology.outputs] = np.eye(topology.outputs, padded(topology.outputs))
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
        weights=aligned(2 * genes * padded(columns), np.float64),
        gains=gains,
        leverage=genes,
    )


def as_matrices(signals: Signals) -> tuple[Floats, Floats]:
    """Views for Python, without padding: the weights of the levels and demands, and the gains."""
    genes, outputs = signals.topology.genes, signals.topology.outputs
    weights = signals.weights[: 2 * genes * signals.stride].reshape(2 * genes, -1)
    return weights[:, : signals.columns], signals.gains[: genes * padded(outputs)].reshape(genes, -1)[:, :outputs]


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
    return tail(signals.weights, signal * signals.stride)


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
def _list_columns(signals: Signals, targets: Genotypes, target: int) -> None:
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
    signals.stride, signals.listed_wiring, signals.listed_target = padded(signals.columns), topology.wiring, target


@kernel
def express(signals: Signals, targets: Genotypes, target: int) -> None:
    """Find the genes' levels and the outputs' errors, for the organism that was last traced."""
    topology = signals.topology
    if signals.listed_wiring != topology.wiring or signals.listed_target != target:
        _list_columns(signals, targets, target)
    stride, weights, genes, outputs = signals.stride, signals.weights, topology.genes, topology.outputs
    edge_signal, edge_weight, position_of = signals.edge_signal, topology.genotype.weight, signals.column_position
    for cell in range(2 * genes * stride):
        weights[cell] = 0.0
    for position in range(genes):
        gene = topology.order[position]
        level, error = tail(weights, gene * stride), tail(weights, (genes + gene) * stride)
        first, end = topology.first_edge[gene], topology.first_row[gene + 1]
        if topology.depth[gene] <= 1:  # only stores: to load a row of numbers that were just stored singly is slow
            for edge in range(first, end):
                level[edge_signal[edge] - 2 * genes] = edge_weight[edge]
                error[edge_signal[edge] - 2 * genes] = -edge_weight[edge] if gene < outputs else 0.0
            continue
        for edge in range(first, end):
            signal = edge_signal[edge]
            if signal >= genes:
                level[signal - 2 * genes] += edge_weight[edge]
            else:
                add_padded(level, edge_weight[edge], tail(weights, signal * stride), stride)
        if gene < outputs:
            add_padded(error, -1.0, level, stride)
    gene_of, column_of, true_weight, start = targets.gene, targets.regulator, targets.weight, target * targets.capacity
    for cell in range(start, start + targets.size[target]):
        weights[(genes + gene_of[cell]) * stride + position_of[column_of[cell]] - 1] += true_weight[cell]


@kernel
def propagate_back(signals: Signals) -> None:
    """After `express`: find the leverage of every gene and the demands on the intermediate ones."""
    topology, stride, gains = signals.topology, signals.stride, signals.gains
    outputs, width, demands = topology.outputs, padded(topology.outputs), weights_of(signals, demand(signals, 0))
    origin_of, edge_weight = topology.origin, topology.genotype.weight
    for cell in range(outputs * width, topology.genes * width):
        gains[cell] = 0.0
    for position in range(topology.genes - 1, -1, -1):
        gene = topology.order[position]
        gain, wanted = tail(gains, gene * width), tail(demands, gene * stride)
        signals.leverage[gene] = 1.0 if gene < outputs else inner(gain, gain, outputs)
        for edge in range(topology.first_edge[gene], topology.first_row[gene + 1] if topology.depth[gene] > 1 else 0):
            origin, weight = origin_of[edge], edge_weight[edge]
            if origin != FACTOR:
                add_padded(tail(gains, origin * width), weight, gain, width)
                add_padded(tail(demands, origin * stride), weight, wanted, stride)
