"""Where one parent can mutate, how likely each site is, and the drawing of a move."""

import numpy as np

from transnet.compiled.calls import method
from transnet.compiled.jit import inline_kernel, kernel
from transnet.compiled.random import Stream, below, normal, uniform
from transnet.compiled.struct import Floats, Ints, Struct, copy_words, tail
from transnet.model.genotype import Genotypes, empty_genotypes
from transnet.model.mutation import (
    ADD,
    ADJUST,
    EDGE,
    GENE,
    IDENTICAL,
    INTERMEDIATE,
    MULTIPLY,
    NONE,
    OPERATORS,
    RECRUIT,
    SCALE,
    WEIGHT,
    Move,
    changes_a_weight,
    gains_regulator,
    set_move,
)
from transnet.model.topology import CONSTANT, FACTOR, Topology, fan_in, new_topology
from transnet.scenario.genes import Genes
from transnet.scenario.schema import GATES, Scenario

_PICKS = tuple(operator.picks for operator in OPERATORS)
_FEW_RUNS = 16


class Mutator(Struct):
    parent: Topology
    mutant: Genotypes  # the move that was last tried out, and its shape
    trial: Topology
    try_out: int
    factors: int
    first_regulator: int  # the genes before it, the outputs, regulate nothing
    gate: int  # of intermediate genes
    has_basal: int  # likewise
    max_fan_in: int
    max_depth: int
    max_weight: float
    max_genes: int  # intermediate ones
    new_rows: int  # the most that any of its operators adds
    copies_rows: int
    step_size: float
    rates: Floats  # of each operator, summing to 1
    add_rate: float  # pursuit's chance that the whole brood adds; 0 for the mixed mutator
    # A plug-in puts whole offspring in the litter. A move's candidate is then a row of it.
    breed: int
    litter: Genotypes
    wanted: int
    next_gene: int

    listed_wiring: int
    sites: int
    operator: Ints
    gene: Ints
    edge: Ints  # a row; NONE where the operator acts on a gene
    chance: Floats
    lowest: Floats  # the range of the step
    highest: Floats
    spread: Floats  # the deviation of a normal step, lethal outside the range; 0 for a uniform one
    # Runs of equally likely sites, laid end to end along [0, 1].
    runs: int
    run_first: Ints
    run_start: Floats
    run_density: Floats


@method
def breed(mutator: Mutator) -> float:
    """Have the plug-in put up to `wanted` offspring of the traced parent in the litter. Returns their number."""
    raise NotImplementedError


def new_mutator(scenario: Scenario, factors: int, outputs: int, capacity: int, genes: int) -> Mutator:
    """For organisms of up to `capacity` rows and so many `genes`."""
    network, mutation, kind = scenario.network, scenario.mutation, Genes.of(scenario)
    rates: dict = mutation.rates or {}
    used = [operator for operator in OPERATORS if rates.get(operator.name)]
    shares = np.array([rates.get(operator.name, 0.0) for operator in OPERATORS])
    shares /= shares.sum() or 1.0
    if mutation.add_rate:
        shares /= 2
        shares[IDENTICAL] = 0.5
    parent, trial = (new_topology(outputs, capacity, genes, kind.feedback) for _ in range(2))
    sites = (len(used) + 1) * (genes + capacity) + 1
    return Mutator(
        parent=parent,
        mutant=empty_genotypes(1, capacity),
        trial=trial,
        factors=factors,
        first_regulator=0 if kind.feedback else outputs,
        gate=GATES.index(kind.gate),
        has_basal=kind.has_basal(kind.gate),
        max_fan_in=network.max_fan_in,
        max_depth=network.max_depth,
        max_weight=network.max_weight or 0.0,
        max_genes=2**62 if network.max_genes is None else network.max_genes,
        new_rows=max([1, *(operator.new_rows for operator in used)]),
        copies_rows=any(operator.copies_rows for operator in used),
        step_size=mutation.step or 0.0,
        rates=shares,
        add_rate=mutation.add_rate or 0.0,
        **dict.fromkeys(("operator", "gene", "edge", "chance", "lowest", "highest", "spread"), sites),
        **dict.fromkeys(("run_first", "run_start", "run_density"), sites + 1),
    )


@inline_kernel
def largest_mutant(mutator: Mutator, rows: int) -> int:
    """The most rows that a mutant of an organism of so many can have."""
    return rows + mutator.new_rows + rows * mutator.copies_rows


@inline_kernel
def candidates(mutator: Mutator) -> int:
    return mutator.factors + mutator.parent.genes - mutator.first_regulator


@inline_kernel
def free_candidates(mutator: Mutator, gene: int) -> int:
    parent = mutator.parent
    return candidates(mutator) - fan_in(parent, gene) - ((gene >= parent.outputs) & (parent.has_feedback == 0))


@inline_kernel
def origin_of(mutator: Mutator, candidate: int) -> int:
    return FACTOR if candidate < mutator.factors else candidate - mutator.factors + mutator.first_regulator


@inline_kernel
def regulator_of(mutator: Mutator, candidate: int) -> int:
    origin = origin_of(mutator, candidate)
    return candidate if origin == FACTOR else ~mutator.parent.gene_id[origin]


@inline_kernel
def is_free(mutator: Mutator, gene: int, candidate: int) -> bool:
    parent, regulator = mutator.parent, regulator_of(mutator, candidate)
    taken = (origin_of(mutator, candidate) == gene) & (parent.has_feedback == 0)
    for edge in range(parent.first_edge[gene], parent.first_row[gene + 1]):
        taken |= parent.genotype.regulator[edge] == regulator
    return not taken


@inline_kernel
def set_range(mutator: Mutator, site: int) -> None:
    """The range and the spread of a site's step, which are all that depends on the parent's weights."""
    operator, bound = mutator.operator[site], mutator.max_weight
    lowest, highest, spread = -bound, bound, 0.0
    if operator == SCALE:
        lowest, highest = -2.0, 0.0
    elif changes_a_weight(operator):
        weight = mutator.parent.genotype.weight[mutator.edge[site]]
        lowest, highest = -bound - weight, bound - weight
        if operator != ADJUST:
            spread = max(mutator.step_size * (abs(weight) if operator == MULTIPLY else 1.0), 1e-300)
    mutator.lowest[site], mutator.highest[site], mutator.spread[site] = lowest, highest, spread


@kernel
def _close_sites(mutator: Mutator, operator: int, end: int, chance: float) -> None:
    """List the sites up to `end`, which are equally likely. Their genes and edges are already written."""
    first, count = mutator.sites, end - mutator.sites
    if not count:
        return
    if first == 0 or chance != mutator.chance[first - 1]:
        mutator.run_density[mutator.runs] = 1.0 / chance
        mutator.runs += 1
        mutator.run_start[mutator.runs] = mutator.run_start[mutator.runs - 1]
    mutator.run_start[mutator.runs] += count * chance
    mutator.sites = mutator.run_first[mutator.runs] = end
    operators, chances = tail(mutator.operator, first), tail(mutator.chance, first)
    for site in range(count):
        operators[site], chances[site] = operator, chance


@kernel
def _list_rows(mutator: Mutator, operator: int, start: int, end: int, chance: float) -> None:
    """A site at each edge among these rows, and at each basal level if the operator picks weights."""
    parent, site, genes, edges = mutator.parent, mutator.sites, mutator.gene, mutator.edge
    if _PICKS[operator] == WEIGHT or parent.edges == parent.rows:
        copy_words(tail(genes, site), tail(parent.head, start), end - start)
        edges = tail(edges, site)
        for offset in range(end - start):
            edges[offset] = start + offset
        site += end - start
    else:
        for row in range(start, end):
            genes[site], edges[site] = parent.head[row], row
            site += parent.origin[row] != CONSTANT
    _close_sites(mutator, operator, site, chance)


@kernel
def _list_genes(mutator: Mutator, operator: int, first: int, chance: float, identical: float) -> float:
    """Adds to `identical` the chance of each gene at which the operator cannot act."""
    parent, site, genes, edges = mutator.parent, mutator.sites, mutator.gene, mutator.edge
    first_row, first_edge = parent.first_row, parent.first_edge
    full = mutator.max_fan_in if gains_regulator(operator) else parent.rows + 1
    crowded = min(full, candidates(mutator) - 1)
    for gene in range(first, parent.genes):
        regulators, is_idle = first_row[gene + 1] - first_edge[gene], False
        if operator == SCALE:
            is_idle = first_row[gene] == first_row[gene + 1]
        elif operator == ADD and regulators >= crowded:
            is_idle = free_candidates(mutator, gene) == 0 or (regulators >= full and mutator.add_rate > 0.0)
        if is_idle or regulators < full:
            genes[site], edges[site] = gene, NONE
            site += not is_idle
            identical += is_idle * chance
        else:  # the new regulator takes the place of any one
            _close_sites(mutator, operator, site, chance)
            _list_rows(mutator, operator, first_edge[gene], first_row[gene + 1], chance / regulators)
            site = mutator.sites
    _close_sites(mutator, operator, site, chance)
    return identical


@kernel
def list_sites(mutator: Mutator, stream: Stream) -> None:
    """List the sites of the traced parent, without their ranges. The last holds every mutation that cannot be made."""
    parent, pursuit = mutator.parent, mutator.add_rate > 0.0
    if mutator.listed_wiring == parent.wiring and not pursuit:
        return
    only_adds = pursuit and uniform(stream) < mutator.add_rate
    mutator.sites, mutator.runs, mutator.listed_wiring = 0, 0, parent.wiring
    identical = 0.0
    for operator in range(IDENTICAL + 1):
        rate, picks = (1.0 if operator == ADD else 0.0) if only_adds else mutator.rates[operator], _PICKS[operator]
        first = parent.outputs if picks == INTERMEDIATE else 0
        if rate == 0.0:
            continue
        if (picks == GENE or picks == INTERMEDIATE) and first < parent.genes:
            identical = _list_genes(mutator, operator, first, rate / (parent.genes - first), identical)
        elif (picks == EDGE and parent.edges) or (picks == WEIGHT and parent.rows):
            _list_rows(mutator, operator, 0, parent.rows, rate / (parent.edges if picks == EDGE else parent.rows))
        else:
            identical += rate
    if identical > 0.0:
        mutator.gene[mutator.sites], mutator.edge[mutator.sites] = 0, NONE
        _close_sites(mutator, IDENTICAL, mutator.sites + 1, identical)


@inline_kernel
def draw_site(mutator: Mutator, stream: Stream) -> int:
    point, run, span = uniform(stream), 0, mutator.runs
    while span > _FEW_RUNS:
        half = span >> 1
        run += half * (mutator.run_start[run + half] <= point)
        span -= half
    for later in range(run + 1, run + span):  # these comparisons need not wait for each other
        run += mutator.run_start[later] <= point
    site = mutator.run_first[run] + int((point - mutator.run_start[run]) * mutator.run_density[run])
    return min(site, mutator.run_first[run + 1] - 1)


@inline_kernel
def draw_step(mutator: Mutator, site: int, stream: Stream) -> float:
    if mutator.spread[site] > 0.0:
        return mutator.spread[site] * normal(stream)
    return mutator.lowest[site] + uniform(stream) * (mutator.highest[site] - mutator.lowest[site])


@kernel
def finish_move(mutator: Mutator, site: int, step: float, stream: Stream, move: Move) -> bool:
    """Draw the rest of a move. Returns whether its step is in range; if not, the move is lethal."""
    operator, candidate = mutator.operator[site], NONE
    while gains_regulator(operator):
        candidate = below(stream, candidates(mutator))
        if operator == RECRUIT:
            move.inner_weight = mutator.max_weight * (2.0 * uniform(stream) - 1.0)
            move.basal = mutator.max_weight * (2.0 * uniform(stream) - 1.0)
        if operator == RECRUIT or is_free(mutator, mutator.gene[site], candidate):
            break
    set_move(move, site, candidate, step)
    return mutator.lowest[site] <= step <= mutator.highest[site]
