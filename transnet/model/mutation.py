"""The mutation operators, each defined once: where it can act, how likely it is, and what it edits.

A *site* is an operator at one gene or edge. A *move* is a site and, for `add`, a *candidate* regulator:
a factor's index, or an intermediate gene numbered after the factors. A move's one random number is its
*step*: the change of weight, the new edge's weight, or for `scale` the factor minus 1.
"""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np

from transnet.compiled.jit import inline_kernel, kernel
from transnet.compiled.random import Stream, below, normal, uniform
from transnet.compiled.struct import Floats, Ints, Struct
from transnet.model.genotype import Genotypes, copy_genotype, drop_dangling_genes, insert_edge, remove_edge
from transnet.model.topology import FACTOR, Topology, depth_of, fan_in, reaches

# What history calls a mutation. A swap is an `add` at a full gene.
MUTATIONS = (
    *("scale", "add", "adjust", "split", "delete", "nudge", "multiply", "identical"),
    *("swap", "founder", "extinct", "custom"),
)
SCALE, ADD, ADJUST, SPLIT, DELETE, NUDGE, MULTIPLY, IDENTICAL, SWAP, FOUNDER, EXTINCT, CUSTOM = range(12)
NONE = -1

Offspring: TypeAlias = tuple[int, int, float]
"""A site, a candidate and a step."""

NOBODY = (NONE, NONE, 0.0)


class Mutator(Struct):
    parent: Topology
    factors: int
    max_fan_in: int
    max_depth: int
    max_weight: float
    step_size: float
    rates: Floats  # of each operator, summing to 1
    add_rate: float  # pursuit's chance that the whole brood adds; 0 for the mixed mutator

    sites: int
    operator: Ints
    gene: Ints
    edge: Ints  # NONE where the operator acts on a gene
    chance: Floats
    lowest: Floats  # the range of the step
    highest: Floats
    spread: Floats  # the deviation of a normal step, lethal outside the range; 0 for a uniform one
    # Runs of equally likely sites, laid end to end along [0, 1].
    runs: int
    run_first: Ints
    run_start: Floats
    run_density: Floats


def new_mutator(
    parent: Topology,
    factors: int,
    limits: tuple[int, int, float],
    rates: Mapping[Any, float],
    step: float,
    add_rate: float,
) -> Mutator:
    """`limits` are those of fan-in, depth and weight."""
    shares = np.array([rates.get(name, 0.0) for name in MUTATIONS[: IDENTICAL + 1]])
    shares /= shares.sum()
    if add_rate:
        shares /= 2
        shares[IDENTICAL] = 0.5
    sites = 2 * len(parent.gene_id) + 6 * parent.genotype.capacity + 1
    return Mutator(
        parent=parent,
        factors=factors,
        max_fan_in=limits[0],
        max_depth=limits[1],
        max_weight=limits[2],
        step_size=step,
        rates=shares,
        add_rate=add_rate,
        **dict.fromkeys(("operator", "gene", "edge", "chance", "lowest", "highest", "spread"), sites),
        **dict.fromkeys(("run_first", "run_start", "run_density"), sites + 1),
    )


@inline_kernel
def candidates(mutator: Mutator) -> int:
    return mutator.factors + mutator.parent.genes - mutator.parent.outputs


@inline_kernel
def free_candidates(mutator: Mutator, gene: int) -> int:
    return candidates(mutator) - fan_in(mutator.parent, gene) - (gene >= mutator.parent.outputs)


@inline_kernel
def origin_of(mutator: Mutator, candidate: int) -> int:
    return FACTOR if candidate < mutator.factors else candidate - mutator.factors + mutator.parent.outputs


@inline_kernel
def _regulator(mutator: Mutator, candidate: int) -> int:
    origin = origin_of(mutator, candidate)
    return candidate if origin == FACTOR else ~mutator.parent.gene_id[origin]


@inline_kernel
def is_free(mutator: Mutator, gene: int, candidate: int) -> bool:
    parent, regulator = mutator.parent, _regulator(mutator, candidate)
    taken = origin_of(mutator, candidate) == gene
    for edge in range(parent.first_edge[gene], parent.first_edge[gene + 1]):
        taken |= parent.genotype.regulator[edge] == regulator
    return not taken


@inline_kernel
def _list_site(mutator: Mutator, operator: int, gene: int, edge: int, chance: float) -> None:
    site, bound = mutator.sites, mutator.max_weight
    mutator.sites += 1
    mutator.operator[site], mutator.gene[site], mutator.edge[site] = operator, gene, edge
    mutator.chance[site] = chance
    if site == 0 or chance != mutator.chance[site - 1]:
        mutator.run_density[mutator.runs] = 1.0 / chance
        mutator.runs += 1
        mutator.run_start[mutator.runs] = mutator.run_start[mutator.runs - 1]
    mutator.run_start[mutator.runs] += chance
    mutator.run_first[mutator.runs] = site + 1
    lowest, highest, spread = -bound, bound, 0.0
    if operator == SCALE:
        lowest, highest = -2.0, 0.0
    elif operator == ADJUST or operator == NUDGE or operator == MULTIPLY:
        weight = mutator.parent.genotype.weight[edge]
        lowest, highest = -bound - weight, bound - weight
        if operator != ADJUST:
            spread = max(mutator.step_size * (abs(weight) if operator == MULTIPLY else 1.0), 1e-300)
    mutator.lowest[site], mutator.highest[site], mutator.spread[site] = lowest, highest, spread


@kernel
def list_sites(mutator: Mutator, stream: Stream) -> None:
    """List the sites of the traced parent. The last holds every mutation that cannot be made."""
    parent, pursuit = mutator.parent, mutator.add_rate > 0.0
    only_adds = pursuit and uniform(stream) < mutator.add_rate
    mutator.sites = mutator.runs = 0
    identical = 0.0
    for operator in range(IDENTICAL + 1):
        rate = (1.0 if operator == ADD else 0.0) if only_adds else mutator.rates[operator]
        if rate == 0.0:
            continue
        if operator == IDENTICAL or (operator > ADD and parent.edges == 0):
            identical += rate
        elif operator > ADD:
            for edge in range(parent.edges):
                _list_site(mutator, operator, parent.head[edge], edge, rate / parent.edges)
        else:
            chance = rate / parent.genes
            for gene in range(parent.genes):
                regulators = fan_in(parent, gene)
                swaps = operator == ADD and regulators >= mutator.max_fan_in
                possible = regulators if operator == SCALE else free_candidates(mutator, gene)
                if possible == 0 or (swaps and pursuit):
                    identical += chance
                elif swaps:
                    for edge in range(parent.first_edge[gene], parent.first_edge[gene + 1]):
                        _list_site(mutator, operator, gene, edge, chance / regulators)
                else:
                    _list_site(mutator, operator, gene, NONE, chance)
    if identical > 0.0:
        _list_site(mutator, IDENTICAL, 0, NONE, identical)


@inline_kernel
def draw_site(mutator: Mutator, stream: Stream) -> int:
    point, run = uniform(stream), 0
    for later in range(1, mutator.runs):  # counting has no branch to mispredict, unlike bisection
        run += mutator.run_start[later] <= point
    site = mutator.run_first[run] + int((point - mutator.run_start[run]) * mutator.run_density[run])
    return min(site, mutator.run_first[run + 1] - 1)


@inline_kernel
def draw_step(mutator: Mutator, site: int, stream: Stream) -> float:
    if mutator.spread[site] > 0.0:
        return mutator.spread[site] * normal(stream)
    return mutator.lowest[site] + uniform(stream) * (mutator.highest[site] - mutator.lowest[site])


@kernel
def draw_candidate(mutator: Mutator, site: int, stream: Stream) -> int:
    while True:
        candidate = below(stream, candidates(mutator))
        if is_free(mutator, mutator.gene[site], candidate):
            return candidate


@inline_kernel
def is_out_of_range(mutator: Mutator, site: int, step: float) -> bool:
    return (step < mutator.lowest[site]) | (step > mutator.highest[site])


@kernel
def is_lethal(mutator: Mutator, site: int, candidate: int) -> bool:
    """Whether the move breaks a constraint or closes a cycle, whatever its step."""
    parent, gene = mutator.parent, mutator.gene[site]
    if mutator.operator[site] == SPLIT:
        path = depth_of(parent, parent.origin[mutator.edge[site]]) + 2 + parent.height[gene]
        return path > mutator.max_depth or mutator.max_weight < 1.0
    if mutator.operator[site] != ADD or candidate < mutator.factors:
        return False
    origin = origin_of(mutator, candidate)
    return parent.depth[origin] + 1 + parent.height[gene] > mutator.max_depth or reaches(parent, gene, origin)


@kernel
def make_mutant(
    mutator: Mutator, site: int, candidate: int, step: float, new_gene: int, out: Genotypes, row: int
) -> int:
    """Write the offspring to a row of `out`, and return the kind of mutation. A split uses up `new_gene`."""
    parent, operator, gene, edge = (
        mutator.parent,
        mutator.operator[site],
        mutator.gene[site],
        mutator.edge[site],
    )
    copy_genotype(parent.genotype, 0, out, row)
    start, gene_id, bound = row * out.capacity, parent.gene_id[gene], mutator.max_weight
    if operator == SCALE:
        for cell in range(start + parent.first_edge[gene], start + parent.first_edge[gene + 1]):
            out.weight[cell] *= 1.0 + step
    elif operator == ADJUST or operator == NUDGE or operator == MULTIPLY:
        out.weight[start + edge] = min(max(out.weight[start + edge] + step, -bound), bound)
    elif operator != IDENTICAL:
        if edge != NONE:
            remove_edge(out, row, edge)
        if operator == ADD:
            insert_edge(out, row, gene_id, _regulator(mutator, candidate), min(max(step, -bound), bound))
        elif operator == SPLIT:
            weight = parent.genotype.weight[edge]
            insert_edge(out, row, new_gene, parent.genotype.regulator[edge], weight if step < 0.0 else 1.0)
            insert_edge(out, row, gene_id, ~new_gene, 1.0 if step < 0.0 else weight)
        if edge != NONE and parent.genes > parent.outputs:
            drop_dangling_genes(out, row, parent.outputs)
    return SWAP if operator == ADD and edge != NONE else operator
