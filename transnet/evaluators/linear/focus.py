"""Many outputs in one layer. Each is a problem of its own, so signals are worked out for one gene at a time.

Each gene's loss is remembered, and worked out again only if its edges differ from those last seen.
"""

from transnet.compiled.inner import inner
from transnet.compiled.jit import kernel
from transnet.compiled.struct import Floats, Ints, Struct, copy_words, tail
from transnet.evaluators.linear.expectation import Expectation, expected_loss, expected_moment, project
from transnet.evaluators.linear.signals import express
from transnet.model.genotype import (
    Genotypes,
    copy_genotype,
    copy_stretch,
    empty_genotypes,
    first_row_of,
    rows_of,
    same_rows,
)
from transnet.model.mutation import NONE
from transnet.model.topology import Topology, trace

LEAST_OUTPUTS = 12
"""With fewer it is quicker to hold the signals of all."""
_BLOCK = 64  # genes whose losses are summed together, so that the total never depends on the order of changes


class Focus(Struct):
    organism: Topology
    targets: Genotypes
    member: int
    expectation: Expectation  # of an organism with one output
    gene: int  # whose signals it holds, or NONE
    its_edges: Genotypes
    its_target: Genotypes
    known: Genotypes  # the organism that the rest describes
    known_member: int
    known_version: int
    target_row: Ints  # the cell at which each gene's target starts
    loss: Floats
    power: Floats  # the mean square of each gene's level
    block_loss: Floats
    ones: Floats


def new_focus(organism: Topology, targets: Genotypes, expectation: Expectation) -> Focus:
    outputs = organism.outputs
    return Focus(
        organism=organism,
        targets=targets,
        expectation=expectation,
        gene=NONE,
        its_edges=empty_genotypes(1, expectation.signals.topology.genotype.capacity),
        its_target=empty_genotypes(1, targets.capacity),
        known=empty_genotypes(1, organism.genotype.capacity),
        known_member=NONE,
        loss=outputs,
        power=outputs,
        target_row=outputs + 1,
        block_loss=outputs // _BLOCK + 1,
        ones=[1.0] * outputs,
    )


@kernel
def _excerpt(whole: Genotypes, start: int, end: int, part: Genotypes) -> None:
    part.size[0] = end - start  # its genes are all 0
    copy_words(part.regulator, tail(whole.regulator, start), end - start)
    copy_words(part.weight, tail(whole.weight, start), end - start)


@kernel
def express_one(focus: Focus, gene: int) -> None:
    organism, targets, signals = focus.organism, focus.targets, focus.expectation.signals
    _excerpt(organism.genotype, organism.first_row[gene], organism.first_row[gene + 1], focus.its_edges)
    _excerpt(targets, focus.target_row[gene], focus.target_row[gene + 1], focus.its_target)
    trace(signals.topology, focus.its_edges, 0)
    signals.listed_target = NONE  # the same row now holds another gene's
    express(signals, focus.its_target, 0)


@kernel
def _catch_up(focus: Focus) -> tuple[int, int]:
    """Make the traced organism the known one, and return the range of genes whose loss may have changed."""
    organism, new, old = focus.organism, focus.organism.genotype, focus.known
    first, end = organism.outputs, 0
    if focus.member != focus.known_member:
        for gene in range(organism.outputs + 1):
            focus.target_row[gene] = first_row_of(focus.targets, focus.member, gene)
        first, end = 0, organism.outputs
    elif organism.version == focus.known_version:
        return 0, 0
    elif organism.version == focus.known_version + 1 and organism.edited != NONE:
        start, stop = rows_of(old, 0, organism.edited)
        copy_stretch(new, 0, old, start, stop)
        return organism.edited, organism.edited + 1
    else:
        before, after = same_rows(old, 0, new, 0)
        for genotype in (old, new):
            if before + after < genotype.size[0]:
                first, end = (
                    min(first, genotype.gene[before]),
                    max(end, genotype.gene[genotype.size[0] - 1 - after] + 1),
                )
    if first < end:
        copy_genotype(new, 0, old, 0)
    return first, end


@kernel
def total_loss(focus: Focus) -> float:
    """Of the traced organism. No gene is in focus afterwards."""
    first, end = _catch_up(focus)
    outputs = focus.organism.outputs
    for gene in range(first, end):
        express_one(focus, gene)
        focus.loss[gene] = expected_loss(focus.expectation)
        project(focus.expectation, 0, 1)
        focus.power[gene] = expected_moment(focus.expectation, 0, 0)
    for start in range(first - first % _BLOCK, end, _BLOCK):
        focus.block_loss[start // _BLOCK] = inner(tail(focus.loss, start), focus.ones, min(_BLOCK, outputs - start))
    focus.gene, focus.known_member, focus.known_version = NONE, focus.member, focus.organism.version
    return inner(focus.block_loss, focus.ones, outputs // _BLOCK + 1)
