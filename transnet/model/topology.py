"""The shape of one organism: its genes, their order and their depths.

Here genes are numbered 0, 1, ... in the order of their ids, so the outputs keep their numbers.
"""

from transnet.compiled.jit import inline_kernel, kernel
from transnet.compiled.struct import Ints, Struct, copy_words, tail
from transnet.model.genotype import BASAL, Genotypes, copy_genotype, copy_stretch, empty_genotypes
from transnet.model.mutation import NONE

# Origins that are no gene.
FACTOR, CONSTANT, LOST_GENE = -1, -2, -3
_FED, _USED = 1, 2


class Topology(Struct):
    genotype: Genotypes  # a copy of the organism, in row 0
    outputs: int
    has_feedback: int
    wiring: int  # changes whenever more than the weights do
    version: int  # counts the organisms that it has held
    edited: int  # the only gene in which this one can differ from the last, or NONE
    widest: int  # fan-in, or NONE until it is asked for
    genes: int
    rows: int  # edges and basal levels
    edges: int
    longest_path: int
    gene_id: Ints
    first_row: Ints  # gene g has the rows first_row[g] up to first_row[g + 1]
    first_edge: Ints  # the same, or the row after its basal level
    head: Ints  # of each row: the gene that it regulates
    origin: Ints  # of each row: the gene that it comes from, FACTOR or CONSTANT
    order: Ints  # without feedback, regulators before the genes that they regulate
    depth: Ints  # the longest path from a factor; with feedback the shortest
    height: Ints  # without feedback, the longest path to an output
    marks: Ints


def new_topology(outputs: int, capacity: int, genes: int, has_feedback: bool) -> Topology:
    """With room for so many rows and genes."""
    return Topology(
        genotype=empty_genotypes(1, capacity),
        outputs=outputs,
        has_feedback=has_feedback,
        rows=-1,
        **dict.fromkeys(("head", "origin"), capacity),
        **dict.fromkeys(("gene_id", "first_row", "first_edge", "order", "depth", "height", "marks"), genes + 1),
    )


@inline_kernel
def fan_in(topology: Topology, gene: int) -> int:
    return topology.first_row[gene + 1] - topology.first_edge[gene]


@inline_kernel
def depth_of(topology: Topology, origin: int) -> int:
    return 0 if origin < 0 else topology.depth[origin]


@kernel
def widest_fan_in(topology: Topology) -> int:
    if topology.widest == NONE:
        widest = 0
        for gene in range(topology.genes):
            widest = max(widest, fan_in(topology, gene))
        topology.widest = widest
    return topology.widest


@inline_kernel
def is_flat(topology: Topology) -> bool:
    """Whether only factors regulate, or can."""
    return topology.genes == topology.outputs and not topology.has_feedback


@kernel
def _number_genes(topology: Topology, genotypes: Genotypes, row: int) -> None:
    genotype = topology.genotype
    copy_genotype(genotypes, row, genotype, 0)
    rows = edges = genotype.size[0]
    genes = cell = 0
    while genes < topology.outputs or cell < rows:
        gene_id = genes if genes < topology.outputs else genotype.gene[cell]
        topology.gene_id[genes] = gene_id
        topology.first_row[genes] = topology.first_edge[genes] = cell
        topology.depth[genes] = topology.height[genes] = 0
        while cell < rows and genotype.gene[cell] == gene_id:
            topology.head[cell] = genes
            cell += 1
        genes += 1
    topology.first_row[genes] = rows
    for cell in range(rows):
        regulator, origin = genotype.regulator[cell], FACTOR
        if regulator == BASAL:
            origin, edges = CONSTANT, edges - 1
            topology.first_edge[topology.head[cell]] += 1
        elif regulator < 0:
            origin, span = 0, genes
            while span > 1:
                half = span >> 1
                origin += half * (topology.gene_id[origin + half] <= ~regulator)
                span -= half
            if topology.gene_id[origin] != ~regulator:
                origin = LOST_GENE
        topology.origin[cell] = origin
    topology.genes, topology.rows, topology.edges, topology.widest = genes, rows, edges, NONE
    topology.wiring += 1


@kernel
def _measure_paths(topology: Topology) -> None:
    changed = True
    while changed:
        changed = False
        for cell in range(topology.rows):
            head, origin = topology.head[cell], topology.origin[cell]
            depth, known = depth_of(topology, origin) + 1, topology.depth[head]
            if topology.has_feedback:  # 0 stands for a gene that no path has reached yet
                is_better = (origin == FACTOR or depth > 1) and (known == 0 or depth < known)
            else:
                is_better = origin != CONSTANT and depth > known
                if origin >= 0 and topology.height[origin] <= topology.height[head]:
                    topology.height[origin], changed = topology.height[head] + 1, True
            if is_better:
                topology.depth[head] = depth
                changed = topology.genes > topology.outputs or topology.has_feedback != 0
    _order_genes(topology)


@kernel
def _order_genes(topology: Topology) -> None:
    depth = placed = 0
    while placed < topology.genes:
        for gene in range(topology.genes):
            if topology.depth[gene] == depth:
                topology.order[placed] = gene
                placed += 1
        depth += 1
    topology.longest_path = depth - 1


@inline_kernel
def trace_weights(topology: Topology, genotypes: Genotypes, row: int) -> None:
    """As `trace`, for an organism that is known to be wired like the last."""
    copy_words(topology.genotype.weight, tail(genotypes.weight, row * genotypes.capacity), topology.rows)
    topology.version, topology.edited = topology.version + 1, NONE


@kernel
def trace(topology: Topology, genotypes: Genotypes, row: int) -> None:
    """Take a copy of one organism and work out its shape, unless it is wired like the last."""
    held, start, rows = topology.genotype, row * genotypes.capacity, genotypes.size[row]
    genes, regulators, difference = tail(genotypes.gene, start), tail(genotypes.regulator, start), rows - topology.rows
    for cell in range(0 if difference else rows):
        difference |= (genes[cell] ^ held.gene[cell]) | (regulators[cell] ^ held.regulator[cell])
    if difference:
        _number_genes(topology, genotypes, row)
        _measure_paths(topology)
    trace_weights(topology, genotypes, row)


@kernel
def _renumber_rows(topology: Topology, gene: int, growth: int) -> None:
    """A gene of a flat organism has other factors than before, and so many more."""
    end, first_row, first_edge = topology.first_row[gene + 1], topology.first_row, topology.first_edge
    if growth:
        copy_words(tail(topology.head, end + growth), tail(topology.head, end), topology.rows - end)
        copy_words(tail(topology.origin, end + growth), tail(topology.origin, end), topology.rows - end)
        for starts in (tail(first_row, gene + 1), tail(first_edge, gene + 1)):
            for later in range(topology.genes - gene):
                starts[later] += growth
    for cell in range(end, end + growth):
        topology.head[cell], topology.origin[cell] = gene, FACTOR
    topology.rows, topology.edges, topology.wiring = (
        topology.rows + growth,
        topology.edges + growth,
        topology.wiring + 1,
    )
    regulators = fan_in(topology, gene)
    topology.widest = NONE if growth < 0 or topology.widest == NONE else max(topology.widest, regulators)
    if topology.depth[gene] != min(regulators, 1):
        topology.depth[gene] = min(regulators, 1)
        _order_genes(topology)


@kernel
def retrace(topology: Topology, genotypes: Genotypes, row: int, gene: int) -> None:
    """As `trace`, given the only gene that can differ from the last organism, or NONE.

    Unless the organism is flat, that gene may differ only in its weights.
    """
    if gene == NONE:
        trace(topology, genotypes, row)
        return
    held, regulators = topology.genotype, tail(genotypes.regulator, row * genotypes.capacity)
    start, end = topology.first_row[gene], topology.first_row[gene + 1]
    difference = growth = genotypes.size[row] - topology.rows
    for cell in range(start, start if growth else end):
        difference |= regulators[cell] ^ held.regulator[cell]
    copy_stretch(genotypes, row, held, start, end)
    if difference:
        _renumber_rows(topology, gene, growth)
    topology.version, topology.edited = topology.version + 1, gene


@kernel
def reaches(topology: Topology, start: int, end: int) -> bool:
    """Without feedback: whether a path leads from gene `start` to a different gene `end`."""
    if topology.depth[start] >= topology.depth[end] or topology.height[start] <= topology.height[end]:
        return False
    for position in range(topology.genes):
        gene = topology.order[position]
        reached = gene == start
        for edge in range(topology.first_edge[gene], topology.first_row[gene + 1]):
            reached |= topology.origin[edge] >= 0 and topology.marks[topology.origin[edge]] != 0
        topology.marks[gene] = reached
    return topology.marks[end] != 0


@kernel
def has_cycle(genotypes: Genotypes, row: int, scratch: Topology) -> bool:
    """Without one, paths stop growing after a pass for each gene."""
    _number_genes(scratch, genotypes, row)
    rows, depth, passes, changed = scratch.rows, scratch.depth, 0, True
    while changed and passes <= scratch.genes:
        passes, changed = passes + 1, False
        for cell in range(rows):
            head, origin = scratch.head[cell], scratch.origin[cell]
            if origin >= 0 and depth[head] <= depth[origin]:
                depth[head], changed = depth[origin] + 1, True
    scratch.rows = -1
    return changed


@kernel
def drop_dangling_genes(genotypes: Genotypes, row: int, scratch: Topology) -> None:
    """Drop the edges from genes that no factor reaches, and the intermediate genes that then reach no output."""
    _number_genes(scratch, genotypes, row)
    marks, held, changed = scratch.marks, scratch.genotype, True
    for gene in range(scratch.genes):
        marks[gene] = _USED if gene < scratch.outputs else 0
    while changed:
        changed = False
        for cell in range(scratch.rows):
            head, origin = scratch.head[cell], scratch.origin[cell]
            if origin == FACTOR or (origin >= 0 and marks[origin] & _FED):
                changed |= not marks[head] & _FED
                marks[head] |= _FED
                if origin >= 0 and marks[head] & _USED and not marks[origin] & _USED:
                    marks[origin], changed = _FED | _USED, True
    start = end = row * genotypes.capacity
    for cell in range(scratch.rows):
        origin = scratch.origin[cell]
        if marks[scratch.head[cell]] & _USED and origin != LOST_GENE and (origin < 0 or marks[origin] & _FED):
            genotypes.gene[end], genotypes.regulator[end] = held.gene[cell], held.regulator[cell]
            genotypes.weight[end] = held.weight[cell]
            end += 1
    genotypes.size[row], scratch.rows = end - start, -1
