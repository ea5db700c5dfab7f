"""The forward pass: an organism's levels and its squared error, a block of conditions at a time."""

from transnet.compiled.jit import inline_kernel, kernel
from transnet.compiled.lanes import LANES, load, multiply_add, spread, store, total
from transnet.compiled.struct import Floats, Ints, Singles, Struct, tail
from transnet.evaluators.forward.conditions import ONES, Conditions, column_at, gene_at, ideal_at
from transnet.model.gates import PRODUCT, SIGMOID, THRESHOLD, level_of
from transnet.model.topology import CONSTANT, Topology

SPARE_ROWS = 3


class Circuit(Struct):
    """An organism laid out on conditions. Its *plan* lists the genes to work out, each with its rows."""

    gate: int
    output_gate: int
    rate: float  # the share of the gap to its goal that a level closes in a step
    outputs: int
    has_feedback: int
    source: Ints  # of each row: where its regulator's levels start
    weight: Singles
    level: Ints  # of each gene: where its levels start
    error: Floats  # of each output
    planned: int
    gene: Ints
    first_row: Ints
    end_row: Ints
    # What it was last laid out for.
    wiring: int
    version: int


@inline_kernel
def gate_of(circuit: Circuit, gene: int) -> int:
    return circuit.output_gate if gene < circuit.outputs else circuit.gate


@inline_kernel
def plan(circuit: Circuit, gene: int, first_row: int, end_row: int) -> None:
    turn = circuit.planned
    circuit.gene[turn], circuit.first_row[turn], circuit.end_row[turn] = gene, first_row, end_row
    circuit.planned = turn + 1


@inline_kernel
def is_laid_out(circuit: Circuit, shape: Topology, conditions: Conditions) -> bool:
    return circuit.wiring == shape.wiring and circuit.version == conditions.version


@kernel
def lay_out(circuit: Circuit, shape: Topology, conditions: Conditions, bank: int) -> None:
    """Plan every gene of a traced organism. The conditions must have slots for its factors."""
    circuit.planned = 0
    for position in range(shape.genes):
        gene = shape.order[position]
        circuit.level[gene] = gene_at(conditions, gene, bank)
        plan(circuit, gene, shape.first_row[gene], shape.first_row[gene + 1])
    for row in range(shape.rows):
        origin = shape.origin[row]
        if origin >= 0:
            circuit.source[row] = circuit.level[origin]
        else:
            circuit.source[row] = ONES if origin == CONSTANT else column_at(conditions, shape.genotype.regulator[row])
    circuit.wiring, circuit.version = shape.wiring, conditions.version


@inline_kernel
def take_weights(circuit: Circuit, shape: Topology) -> None:
    singles, doubles = circuit.weight, shape.genotype.weight
    for row in range(shape.rows):
        singles[row] = doubles[row]


@inline_kernel
def _express(
    circuit: Circuit, rows: tuple[int, int], gate: int, values: Singles, out: int, span: tuple[int, int], delay: int
) -> None:
    source, weight, rate, (first, end), (start, stop) = circuit.source, circuit.weight, circuit.rate, rows, span
    basal = 0.0
    if first < end and source[first] == ONES:
        basal, first = weight[first], first + 1
    while start < min(delay, stop):
        store(values, out + start, 0.0)
        start += LANES
    while start < stop:
        before = tail(values, start - delay)
        if gate == PRODUCT and first < end:
            level = spread(1.0)
            for row in range(first, end):
                level = level * (load(before, source[row]) * weight[row])
        else:
            level = spread(basal)
            for row in range(first, end):
                level = multiply_add(load(before, source[row]), weight[row], level)
        level = level_of(gate, level)
        if delay and rate < 1.0:
            level = multiply_add(load(before, out), 1.0 - rate, level * rate)
        store(values, out + start, level)
        start += LANES


@inline_kernel
def express_gene(
    circuit: Circuit, rows: tuple[int, int], gate: int, values: Singles, out: int, span: tuple[int, int], delay: int
) -> None:
    """Write a gene's levels for a span of conditions. In time it follows its regulators of `delay` rows before."""
    # With constants, the commonest cases each get a loop that asks no questions.
    if gate == SIGMOID and not delay:
        _express(circuit, rows, SIGMOID, values, out, span, 0)
    elif gate == SIGMOID:
        _express(circuit, rows, SIGMOID, values, out, span, delay)
    elif gate == THRESHOLD and not delay:
        _express(circuit, rows, THRESHOLD, values, out, span, 0)
    else:
        _express(circuit, rows, gate, values, out, span, delay)


@inline_kernel
def _squared_error(conditions: Conditions, levels: int, ideal: int, start: int, end: int) -> float:
    values, weights, sums = conditions.values, conditions.weights, spread(0.0)
    for block in range((end - start) // LANES):
        at = start + block * LANES
        error = load(values, levels + at) - load(values, ideal + at)
        sums = multiply_add(error * load(values, weights + at), error, sums)
    return total(sums)


@kernel
def run(circuit: Circuit, conditions: Conditions, block: int, bound: float) -> float:
    """Carry out the plan, and return the squared error of its outputs. That only grows, so it stops past `bound`."""
    values, delay, loss, start = conditions.values, conditions.step_rows, 0.0, 0
    if circuit.has_feedback:
        block = delay  # a step needs every gene's step before
    while start < conditions.rows and loss <= bound:
        end = min(start + block, conditions.rows)
        for turn in range(circuit.planned):
            gene = circuit.gene[turn]
            rows, out = (circuit.first_row[turn], circuit.end_row[turn]), circuit.level[gene]
            express_gene(circuit, rows, gate_of(circuit, gene), values, out, (start, end), delay)
            if gene < circuit.outputs:
                error = _squared_error(conditions, out, ideal_at(conditions, gene), start, end)
                circuit.error[gene] = error + circuit.error[gene] if start else error
                loss += error
        start = end
    return loss
