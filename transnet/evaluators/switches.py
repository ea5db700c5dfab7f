"""A shortcut to the forward pass's loss, for fixed genes that are on or off, and factors that are too.

A level is one bit for each condition, and an input a byte. It reads a genotype where it lies, and layers need no trace.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from transnet.compiled.calls import link, optional_kernel
from transnet.compiled.inner import count_bits, repeated
from transnet.compiled.jit import inline_kernel
from transnet.compiled.struct import Halves, Ints, Struct, aligned, data_pointer, tail
from transnet.evaluators.interface import LETHAL_LOSS
from transnet.evaluators.levels import Levels, all_combinations, ideal_levels
from transnet.model.experiment import Task
from transnet.model.gates import NAND, THRESHOLD
from transnet.model.genotype import BASAL, Genotypes, Topology, trace
from transnet.model.mutants import Mutator
from transnet.scenario.features import LOGIC, Genes
from transnet.scenario.schema import GATES

_MOST_FACTORS = 10  # the forward pass goes through only those that an organism reads
_LARGEST_INPUT = 126
_FEW_GENES = 16
_BLOCK = 4  # words whose inputs are summed together
_BITS, _BYTES, _WORD = ir.VectorType(ir.IntType(1), 64), ir.VectorType(ir.IntType(8), 64), ir.IntType(64)
_FEW = ir.VectorType(ir.IntType(32), _FEW_GENES)


class Switches(Struct):
    loss_of_row: int
    gate: int
    outputs: int
    genes: int
    is_layered: int
    words: int  # of a level
    levels: Ints  # by regulator: the genes, the last first, and then the factors
    ideal: Ints
    counts: Ints  # the bits that are conditions
    error: float  # of one output that is wrong in one condition
    fan_in: int
    ends: Ints  # of each gene's rows, from 1
    order: Ints
    # Among few genes, paths are followed as bits, and the limits on them are checked here.
    checks_paths: int
    max_live_genes: int
    paths: Halves


def _packed(is_on: Any, words: int) -> Ints:
    padded = np.pad(is_on, [(0, 0), (0, 64 * words - is_on.shape[1])])
    return np.packbits(padded, axis=1, bitorder="little").reshape(-1).view(np.int64)


def new_switches(task: Task, mutator: Mutator) -> Switches:
    """One without `loss_of_row`, if the shortcut does not hold."""
    scenario, factors, genes = task.scenario, task.names.factor_count, Genes.of(task.scenario)
    is_whole = genes.weights and all(weight == round(weight) for weight in genes.weights)
    fan_in = min(scenario.network.max_fan_in or 0, factors + (genes.fixed or 0))
    if not (
        is_whole
        and fan_in * max(map(abs, genes.weights)) <= _LARGEST_INPUT
        and genes.gate == genes.output_gate
        and genes.gate in ("threshold", *LOGIC)
        and genes.fixed is not None
        and task.environment.chance_on == 0.5
        and factors <= _MOST_FACTORS
        and len(task.formulas) == len(task.names.outputs)
        and not task.features.present & {"[time]", "[development]", "network.noise", "plug-ins"}
    ):
        return Switches()
    conditions = all_combinations(factors)
    ideal = ideal_levels(task, Levels(np.arange(factors), conditions))
    if (np.abs(ideal) != 1).any():
        return Switches()
    words, count = max(2**factors // 64, _BLOCK if genes.gate == "threshold" else 1), len(ideal) + genes.fixed
    switches = Switches(
        gate=GATES.index(genes.gate),
        outputs=len(ideal),
        genes=count,
        is_layered=scenario.network.layers is not None or not genes.fixed,
        words=words,
        levels=np.concatenate([np.zeros(count * words, np.int64), _packed(conditions > 0, words)]),
        ideal=_packed(ideal > 0, words),
        counts=_packed(np.ones((1, 2**factors), bool), words),
        error=4 / 2**factors,
        fan_in=fan_in,
        ends=count + 1,
        order=np.roll(np.arange(count), genes.fixed),
        max_live_genes=mutator.max_live_genes,
        paths=aligned(2 * _FEW_GENES, np.int32),
    )
    is_deep_enough = mutator.max_depth > min(genes.fixed, mutator.max_live_genes)
    switches.checks_paths = not switches.is_layered and count <= _FEW_GENES and is_deep_enough
    link(switches, loss_of_row)
    return switches


def _in_every_lane(builder: Any, vector: Any, lane: int) -> Any:
    return builder.shuffle_vector(vector, vector, _FEW([lane] * _FEW_GENES))


@intrinsic
def _follow_paths(_: Any, out: Any, genes: Any, regulators: Any, rows: Any, count: Any) -> Any:
    """Write for each of `count` genes the bits of those with a path to it; and then its turn, after all of those."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        out, genes, regulators = (
            data_pointer(context, builder, signature.args[i], arguments[i], (_FEW, _WORD, _WORD)[i]) for i in range(3)
        )
        lanes, held = _FEW(list(range(_FEW_GENES))), cgutils.alloca_once_value(builder, _FEW(None))

        def everywhere(word: Any) -> Any:
            return repeated(builder, _FEW, builder.trunc(word, _FEW.element))

        with cgutils.for_range(builder, arguments[3]) as loop:
            gene, regulator = (builder.load(builder.gep(array, [loop.index])) for array in (genes, regulators))
            is_gene = builder.icmp_unsigned("<", builder.not_(regulator), _WORD(_FEW_GENES))
            bit = builder.select(is_gene, builder.shl(_WORD(1), builder.not_(regulator)), _WORD(0))
            bits = builder.select(builder.icmp_signed("==", lanes, everywhere(gene)), everywhere(bit), _FEW(None))
            builder.store(builder.or_(builder.load(held), bits), held)
        above, turns = builder.load(held), _FEW(None)
        for gene in range(_FEW_GENES):  # Warshall's algorithm: whatever is above a gene is above those below it
            is_below = builder.icmp_signed("!=", builder.and_(above, _FEW([1 << gene] * _FEW_GENES)), _FEW(None))
            above = builder.select(is_below, builder.or_(above, _in_every_lane(builder, above, gene)), above)
        # Closed paths give a gene all its regulators' bits and more, and so a larger number.
        rank = builder.or_(builder.shl(above, _FEW([4] * _FEW_GENES)), lanes)
        rank = builder.select(
            builder.icmp_signed("<", lanes, everywhere(arguments[4])), rank, _FEW([2**30] * _FEW_GENES)
        )
        for gene in range(_FEW_GENES):
            is_later = builder.icmp_signed("<", _in_every_lane(builder, rank, gene), rank)
            turns = builder.add(turns, builder.zext(is_later, _FEW))
        builder.store(above, out, align=4)
        builder.store(turns, builder.gep(out, [_WORD(1)]), align=4)
        return context.get_dummy_value()

    return types.none(out, genes, regulators, types.int64, types.int64), build


@intrinsic
def _fire(_: Any, out: Any, levels: Any, regulators: Any, weights: Any, count: Any, layout: Any, basal: Any) -> Any:
    """A block of a threshold gene with `count` edges. Its input is `basal`, less all weights, plus twice those on."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def everywhere(word: Any) -> Any:
            return repeated(builder, _BYTES, builder.trunc(word, _BYTES.element))

        def at(array: Any, index: Any) -> Any:
            return builder.load(builder.gep(array, [index]))

        arrays = zip(signature.args, arguments, (_WORD, _WORD, _WORD, ir.DoubleType()), strict=False)
        out, levels, regulators, weights = (data_pointer(context, builder, *each) for each in arrays)
        count, (genes, words), basal = arguments[4], cgutils.unpack_tuple(builder, arguments[5]), arguments[6]
        sums = [cgutils.alloca_once_value(builder, _BYTES(None)) for _ in range(_BLOCK)]
        total = cgutils.alloca_once_value(builder, _WORD(0))
        with cgutils.for_range(builder, count) as loop:
            weight = builder.fptosi(at(weights, loop.index), _WORD)
            level = builder.gep(levels, [builder.mul(builder.add(at(regulators, loop.index), genes), words)])
            builder.store(builder.add(builder.load(total), weight), total)
            for word, held in enumerate(sums):
                is_on, before = builder.bitcast(at(level, _WORD(word)), _BITS), builder.load(held)
                builder.store(builder.select(is_on, builder.add(before, everywhere(weight)), before), held)
        least = builder.ashr(builder.sub(builder.load(total), basal), _WORD(1))
        for relation, limit in ((">", _WORD(127)), ("<", _WORD(-128))):
            least = builder.select(builder.icmp_signed(relation, least, limit), limit, least)
        for word, held in enumerate(sums):
            is_on = builder.icmp_signed(">", builder.load(held), everywhere(least))
            builder.store(builder.bitcast(is_on, _WORD), builder.gep(out, [_WORD(word)]))
        return context.get_dummy_value()

    return types.none(out, levels, regulators, weights, types.int64, layout, types.int64), build


@inline_kernel
def _express(switches: Switches, genotypes: Genotypes, order: Ints, turns: int, form: tuple[int, int, int]) -> None:
    """Work out so many genes in turn. The `form` is the gate, the words of a level and the fan-in."""
    levels, genes, ends, regulator = switches.levels, switches.genes, switches.ends, genotypes.regulator
    (gate, words, fan_in), weight = form, genotypes.weight
    flip = 0 if gate == NAND else -1
    for turn in range(turns):
        gene = order[turn]
        out, first, end = tail(levels, (genes - 1 - gene) * words), ends[gene], ends[gene + 1]
        if gate == THRESHOLD:
            has_basal = first < end and regulator[first] == BASAL
            # Beside whole numbers, a basal level acts as the next whole number up.
            basal = int(np.ceil(min(max(weight[first], -1e3), 1e3))) if has_basal else 0
            regulators, weights = tail(regulator, first + has_basal), tail(weight, first + has_basal)
            for word in range(0, words, _BLOCK):
                count = end - first - has_basal
                _fire(tail(out, word), tail(levels, word), regulators, weights, count, (genes, words), basal)
            continue
        for word in range(words):
            agreed = -1  # where all regulators are on, for NAND, or all off
            for edge in range(fan_in if first < end else 0):  # to read the last again is quicker than to stop
                agreed &= levels[(regulator[min(first + edge, end - 1)] + genes) * words + word] ^ flip
            out[word] = ~agreed ^ flip if first < end else -1


@inline_kernel
def _order_by_paths(switches: Switches, genotypes: Genotypes, start: int, end: int) -> bool:
    """Put regulators first. Returns False if there is a cycle, or too many genes reach an output."""
    paths, cycles, live = switches.paths, 0, 0
    _follow_paths(paths, tail(genotypes.gene, start), tail(genotypes.regulator, start), end - start, switches.genes)
    for gene in range(switches.genes):
        switches.order[paths[_FEW_GENES + gene]] = gene
        cycles |= paths[gene] >> gene & 1
    for output in range(switches.outputs):
        live |= paths[output]
    return not cycles and count_bits(live) <= switches.max_live_genes


@optional_kernel
def loss_of_row(switches: Switches, genotypes: Genotypes, row: int, shape: Topology) -> float:
    """Of an organism that keeps the constraints, but for those of `checks_paths`. It may be traced in `shape`."""
    start, ends, genes, outputs = row * genotypes.capacity, switches.ends, switches.genes, switches.outputs
    order, turns = switches.order, genes
    if switches.checks_paths and not _order_by_paths(switches, genotypes, start, start + genotypes.size[row]):
        return LETHAL_LOSS
    if switches.is_layered or switches.checks_paths:
        for gene in range(genes + 1):
            ends[gene] = start
        for cell in range(start, start + genotypes.size[row]):
            ends[genotypes.gene[cell] + 1] = cell + 1
        end = start
        for gene in range(1, genes + 1):
            ends[gene] = end = max(end, ends[gene])
    else:
        trace(shape, genotypes, row)
        order, turns = shape.order, shape.live
        for gene in range(genes + 1):
            ends[gene] = start + shape.first_row[gene]
    # With constants, the commonest cases each get loops that ask no questions.
    if switches.gate == THRESHOLD:
        _express(switches, genotypes, order, turns, (THRESHOLD, switches.words, 0))
    elif switches.words == 1 and switches.fan_in == 2:
        _express(switches, genotypes, order, turns, (switches.gate, 1, 2))
    else:
        _express(switches, genotypes, order, turns, (switches.gate, switches.words, switches.fan_in))
    wrong, words = 0, switches.words
    for output in range(outputs):
        level, ideal = tail(switches.levels, (genes - 1 - output) * words), tail(switches.ideal, output * words)
        for word in range(words):
            wrong += count_bits((level[word] ^ ideal[word]) & switches.counts[word])
    return wrong * switches.error
