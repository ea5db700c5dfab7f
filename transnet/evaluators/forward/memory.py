"""The levels of genes that read only factors, remembered from one organism to the next: relatives share most."""

from transnet.compiled.jit import kernel
from transnet.compiled.struct import Halves, Ints, Struct
from transnet.evaluators.forward.circuit import Circuit, plan
from transnet.evaluators.forward.conditions import ENUMERATED, PARENT_LEVELS, Conditions, gene_at
from transnet.model.topology import Topology

_ODD = 0x2545F4914F6CDD1D


class Memory(Struct):
    cells: int  # a power of 2, or 0 for no memory
    key: Ints  # a 64-bit hash of a gene's regulators and weights, and of the conditions
    last_use: Ints
    turn: int
    bits: Halves  # the circuit's weights
    running: Ints  # the sum of the rows' hashes, up to each row
    hashed_rows: int
    multiplier: Ints  # of each row, by its source
    wiring: int  # what those are for
    version: int


@kernel
def _mix_sources(memory: Memory, circuit: Circuit, shape: Topology) -> None:
    for row in range(shape.rows):
        if shape.depth[shape.head[row]] <= 1:
            memory.hashed_rows = row + 1
        mixed = (circuit.source[row] + 1) * _ODD
        memory.multiplier[row] = (mixed ^ mixed >> 29) * _ODD | 1
    memory.wiring, memory.version = circuit.wiring, circuit.version


@kernel
def plan_the_unknown(memory: Memory, circuit: Circuit, shape: Topology, conditions: Conditions) -> None:
    """Plan a circuit that is laid out again, without the genes whose levels are remembered. It has no feedback."""
    if memory.wiring != circuit.wiring or memory.version != circuit.version:
        _mix_sources(memory, circuit, shape)
    bits, multiplier, running, total = memory.bits, memory.multiplier, memory.running, 0
    for row in range(memory.hashed_rows):
        total += multiplier[row] * (bits[row] + 2**40)
        running[row + 1] = total
    source, level, origin = circuit.source, circuit.level, shape.origin
    salt = (conditions.rows if conditions.kind == ENUMERATED else conditions.version) * _ODD
    circuit.planned, memory.turn = 0, memory.turn + 1
    for position in range(shape.genes):
        gene = shape.order[position]
        first, end, is_known = shape.first_row[gene], shape.first_row[gene + 1], False
        if shape.depth[gene] > 1:
            for row in range(shape.first_edge[gene], end):
                if origin[row] >= 0:
                    source[row] = level[origin[row]]
        elif gene >= shape.outputs:
            key = salt + running[end] - running[first]
            cell = key >> 40 & (memory.cells - 1)
            is_known, level[gene] = memory.key[cell] == key, gene_at(conditions, gene, PARENT_LEVELS)
            if is_known or memory.last_use[cell] != memory.turn:  # another of this organism's genes may need the cell
                memory.key[cell], memory.last_use[cell] = key, memory.turn
                level[gene] = conditions.first_memory + cell * conditions.stride
        if not is_known:
            plan(circuit, gene, first, end)
