"""Many outputs in one layer. Each is a problem of its own, so signals are worked out for one gene at a time.

Each gene's loss is remembered, and worked out again only if its edges differ from those last seen.
"""

from transnet.compiled.inner import inner
from transnet.compiled.jit import kernel
from transnet.compiled.struct import Floats, Struct, copy_words, tail
from transnet.evaluators.linear.expectation import Expectation, expected_loss, expected_moment, project
from transnet.evaluators.linear.signals import express
from transnet.model.genotype import Genotypes, copy_genotype, empty_genotypes, first_row_of, same_rows
from transnet.model.mutation import NONE
from transnet.model.topology import Topology, trace

LEAST_OUTPUTS = 12
"""With fewer it is quicker to hold the signals of all."""


class Focus(Struct):
    organism: Topology
    targets: Genotypes
    member: int
    expectation: Expectation  # of an organism with one output
    gene: int  # whose signals it holds, or NONE
    its_edges: Genotypes
    its_target: Genotypes
    known: Genotypes  # the organism that the next two describe
    known_member: int
    loss: Floats
    power: Floats  # the mean square of each gene's level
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
    start = end = first_row_of(targets, focus.member, gene)
    while end < focus.member * targets.capacity + targets.size[focus.member] and targets.gene[end] == gene:
        end += 1
    _excerpt(targets, start, end, focus.its_target)
    trace(signals.topology, focus.its_edges, 0)
    express(signals, focus.its_target, 0)


@kernel
def total_loss(focus: Focus) -> float:
    """Of the traced organism. No gene is in focus afterwards."""
    new, old, first, last = focus.organism.genotype, focus.known, 0, focus.organism.outputs - 1
    if focus.member == focus.known_member:
        before, after = same_rows(old, 0, new, 0)
        first, last = focus.organism.outputs, NONE
        for genotype in (old, new):
            if before + after < genotype.size[0]:
                first, last = min(first, genotype.gene[before]), max(last, genotype.gene[genotype.size[0] - 1 - after])
    for gene in range(first, last + 1):
        express_one(focus, gene)
        focus.loss[gene] = expected_loss(focus.expectation)
        project(focus.expectation, 0, 1)
        focus.power[gene] = expected_moment(focus.expectation, 0, 0)
    if first <= last:
        copy_genotype(new, 0, old, 0)
    focus.gene, focus.known_member = NONE, focus.member
    return inner(focus.loss, focus.ones, focus.organism.outputs)
