"""What each move edits, and which moves are lethal."""

from transnet.compiled.calls import optional_kernel
from transnet.compiled.jit import inline_kernel, kernel
from transnet.model.gates import SIGMOID, THRESHOLD
from transnet.model.genotype import BASAL, Genotypes, copy_genotype, insert_edge, remove_edge
from transnet.model.mutation import (
    ADD,
    CUSTOM,
    DELETE,
    DUPLICATE,
    IDENTICAL,
    NONE,
    RECRUIT,
    SCALE,
    SPLIT,
    SWAP,
    Move,
    changes_a_weight,
    gains_regulator,
)
from transnet.model.sites import Mutator, origin_of, regulator_of
from transnet.model.topology import (
    FACTOR,
    Topology,
    depth_of,
    drop_dangling_genes,
    is_flat,
    reaches,
    trace,
    widest_fan_in,
)

_UNUSED_GENE = 2**39


@kernel
def _duplicate(mutator: Mutator, gene: int, copy: int, out: Genotypes, row: int) -> None:
    """The copy's readers read each of the two at half the weight. A gene that reads itself is such a reader."""
    parent, held = mutator.parent, mutator.parent.genotype
    for cell in range(parent.rows):
        if parent.origin[cell] == gene:
            out.weight[row * out.capacity + cell] *= 0.5
    for cell in range(parent.rows):
        is_shared = parent.origin[cell] == gene
        weight = held.weight[cell] * (0.5 if is_shared else 1.0)
        if is_shared:
            insert_edge(out, row, held.gene[cell], ~copy, weight)
        if parent.head[cell] == gene:
            insert_edge(out, row, copy, held.regulator[cell], weight)
            if is_shared:
                insert_edge(out, row, copy, ~copy, weight)


@kernel
def _rewire(mutator: Mutator, move: Move, new_gene: int, out: Genotypes, row: int) -> None:
    """Add, swap, delete, split or recruit."""
    parent, operator, edge = mutator.parent, mutator.operator[move.site], mutator.edge[move.site]
    gene_id, bound = parent.gene_id[mutator.gene[move.site]], mutator.max_weight
    regulator, weight, inner, basal = 0, min(max(move.step, -bound), bound), move.inner_weight, move.basal
    if gains_regulator(operator):
        regulator = regulator_of(mutator, move.candidate)
    elif operator == SPLIT:
        regulator, weight, inner, basal = parent.genotype.regulator[edge], parent.genotype.weight[edge], 1.0, 0.0
        if mutator.gate == SIGMOID:  # so that the new gene relays an on/off level
            inner = bound
        elif mutator.gate != THRESHOLD and move.step < 0.0:
            weight, inner = inner, weight
    if edge != NONE:
        remove_edge(out, row, edge)
    if operator == ADD:
        insert_edge(out, row, gene_id, regulator, weight)
    elif operator == SPLIT or operator == RECRUIT:
        insert_edge(out, row, gene_id, ~new_gene, weight)
        insert_edge(out, row, new_gene, regulator, inner)
        if mutator.has_basal:
            insert_edge(out, row, new_gene, BASAL, basal)
    if parent.has_feedback or (edge != NONE and operator != SPLIT and parent.genes > parent.outputs):
        drop_dangling_genes(out, row, mutator.trial)


@kernel
def make_mutant(mutator: Mutator, move: Move, new_gene: int, out: Genotypes, row: int) -> int:
    """Write the offspring to a row of `out`, and return the kind of mutation. A gene that arises is `new_gene`."""
    copy_genotype(mutator.parent.genotype, 0, out, row)
    return mutate(mutator, move, new_gene, out, row)


@inline_kernel
def edited_gene(mutator: Mutator, move: Move) -> int:
    """The one gene that a move changes, if it leaves all paths between genes as they are; else NONE."""
    if mutator.breed:
        return NONE
    operator = mutator.operator[move.site]
    keeps_wiring = operator == SCALE or operator == IDENTICAL or changes_a_weight(operator)
    is_local = keeps_wiring or (is_flat(mutator.parent) and (operator == ADD or operator == DELETE))
    return mutator.gene[move.site] if is_local else NONE


@kernel
def mutate(mutator: Mutator, move: Move, new_gene: int, out: Genotypes, row: int) -> int:
    """As `make_mutant`, where the row already holds the parent."""
    if mutator.breed:
        copy_genotype(mutator.litter, move.candidate, out, row)
        return CUSTOM
    parent, site, start = mutator.parent, move.site, row * out.capacity
    operator, gene, edge = mutator.operator[site], mutator.gene[site], mutator.edge[site]
    if operator == SCALE:
        for cell in range(start + parent.first_row[gene], start + parent.first_row[gene + 1]):
            out.weight[cell] *= 1.0 + move.step
    elif changes_a_weight(operator):
        weight = out.weight[start + edge] + move.step
        out.weight[start + edge] = min(max(weight, -mutator.max_weight), mutator.max_weight)
    elif operator == DUPLICATE:
        _duplicate(mutator, gene, new_gene, out, row)
    elif operator != IDENTICAL:
        _rewire(mutator, move, new_gene, out, row)
    return SWAP if operator == ADD and edge != NONE else operator


@kernel
def _is_plainly_lethal(mutator: Mutator, move: Move) -> bool:
    """What shows in the parent: a cycle, too long a path, or a split that needs a weight past the bound."""
    parent, operator, gene = mutator.parent, mutator.operator[move.site], mutator.gene[move.site]
    if operator == SPLIT and mutator.gate != SIGMOID and mutator.max_weight < 1.0:
        return True
    if parent.has_feedback or not (operator == SPLIT or gains_regulator(operator)):
        return False
    origin = parent.origin[mutator.edge[move.site]] if operator == SPLIT else origin_of(mutator, move.candidate)
    if depth_of(parent, origin) + 1 + (operator != ADD) + parent.height[gene] > mutator.max_depth:
        return True
    if operator == SPLIT:
        return parent.genes - parent.outputs >= mutator.max_genes
    return origin != FACTOR and (origin == gene or reaches(parent, gene, origin))


@inline_kernel
def keeps_constraints(mutator: Mutator, shape: Topology) -> bool:
    is_small = shape.genes - shape.outputs <= mutator.max_genes and shape.longest_path <= mutator.max_depth
    return is_small and widest_fan_in(shape) <= mutator.max_fan_in


@optional_kernel
def try_out(mutator: Mutator, move: Move) -> int:
    """Whether the mutant keeps every constraint. If so, it is now traced in `mutator.trial`."""
    if _is_plainly_lethal(mutator, move):
        return False
    trial = mutator.trial
    make_mutant(mutator, move, _UNUSED_GENE, mutator.mutant, 0)
    trace(trial, mutator.mutant, 0)
    return keeps_constraints(mutator, trial)


@inline_kernel
def is_lethal(mutator: Mutator, move: Move) -> bool:
    """Whether the move breaks a constraint or closes a cycle, whatever its step."""
    operator = mutator.operator[move.site]
    if operator == SCALE or changes_a_weight(operator):
        return False
    if mutator.parent.has_feedback or operator == RECRUIT or operator == DUPLICATE:
        return not try_out(mutator, move)
    return _is_plainly_lethal(mutator, move)
