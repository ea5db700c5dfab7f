"""The mutants of one parent: where it can mutate, how a move is drawn, its edit, its cost, and what is lethal."""

import math

import numpy as np

from transnet.compiled.calls import link, method, optional_kernel
from transnet.compiled.jit import inline_kernel, kernel
from transnet.compiled.random import Stream, below, normal, uniform
from transnet.compiled.struct import Floats, Ints, Struct, copy_words, tail
from transnet.model.constraints import (
    NO_LIMIT,
    Constraints,
    Rules,
    count_frozen,
    has_frozen,
    is_frozen,
    is_listed,
    keeps_targets,
    nearest_value,
    new_rules,
    snapped,
    values_of,
)
from transnet.model.experiment import Task
from transnet.model.gates import relay_weight, saturates
from transnet.model.genotype import (
    BASAL,
    CONSTANT,
    FACTOR,
    LOST_GENE,
    Genotypes,
    Topology,
    copy_genotype,
    depth_of,
    drop_dangling_genes,
    empty_genotypes,
    fan_in,
    has_cycle,
    insert_edge,
    is_flat,
    new_topology,
    position_of,
    reaches,
    remove_edge,
    rows_of,
    shift_rows,
    trace,
    widest_fan_in,
)
from transnet.model.mutation import (
    ADD,
    ADJUST,
    CUSTOM,
    DELETE,
    DUPLICATE,
    EDGE,
    GENE,
    IDENTICAL,
    INTERMEDIATE,
    MULTIPLY,
    NONE,
    NUDGE,
    OPERATORS,
    RECRUIT,
    SCALE,
    SPLIT,
    SWAP,
    WEIGHT,
    Move,
    Operator,
    changes_a_weight,
    gains_regulator,
    set_move,
)
from transnet.scenario.features import Genes
from transnet.scenario.schema import GATES, Scenario

_PICKS = tuple(operator.picks for operator in OPERATORS)
_FEW_RUNS = 16
_UNUSED_GENE = 2**39
_AMONG_VALUES = -1.0
LETHAL = NONE


class Mutator(Struct):
    parent: Topology
    mutant: Genotypes  # the move that was last tried out, and its shape
    trial: Topology
    rules: Rules
    try_out: int
    keeps_regulators: int
    draw_value: int
    is_barred: int
    free_choices: int
    draw_choice: int
    mutate_in_place: int
    factors: int
    first_regulator: int  # the genes before it, the outputs, regulate nothing
    gate: int  # of intermediate genes
    has_basal: int  # likewise
    basal_rows: int  # of an organism of fixed genes
    max_fan_in: int
    max_depth: int
    max_weight: float
    max_genes: int  # intermediate ones
    max_live_genes: int  # the same, without those that are silent
    checks_paths: int  # whether a new edge between fixed genes can close a cycle, or pass a limit of depth or genes
    new_rows: int  # the most that any of its operators adds
    copies_rows: int
    step_size: float
    multiply_step: float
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
    spread: Floats  # the deviation of a normal step, lethal outside the range; 0 for a uniform one, or _AMONG_VALUES
    # Runs of equally likely sites, laid end to end along [0, 1].
    runs: int
    run_first: Ints
    run_start: Floats
    run_density: Floats


@method
def breed(mutator: Mutator) -> float:
    """Have the plug-in put up to `wanted` offspring of the traced parent in the litter. Returns their number."""
    raise NotImplementedError


def _used(scenario: Scenario) -> list[Operator]:
    rates: dict = scenario.mutation.rates or {}
    return [operator for operator in OPERATORS if rates.get(operator.name)]


def new_mutator(task: Task, capacity: int, genes: int) -> Mutator:
    """For organisms of up to `capacity` rows and so many `genes`."""
    scenario, names = task.scenario, task.names
    network, mutation, kind = scenario.network, scenario.mutation, Genes.of(scenario)
    rates: dict = mutation.rates or {}
    used, outputs = _used(scenario), len(names.outputs)
    most_genes = NO_LIMIT if network.max_genes is None else network.max_genes
    if kind.fixed is not None:
        genes = outputs + kind.fixed
    shares = np.array([rates.get(operator.name, 0.0) for operator in OPERATORS])
    shares /= shares.sum() or 1.0
    if mutation.add_rate:
        shares /= 2
        shares[IDENTICAL] = 0.5
    parent, trial = (new_topology(outputs, capacity, genes, kind) for _ in range(2))
    sites = (len(used) + 1) * (genes + capacity) + 1
    mutator = Mutator(
        parent=parent,
        mutant=empty_genotypes(1, capacity),
        trial=trial,
        rules=new_rules(Constraints.of(scenario, names), genes),
        factors=names.factor_count,
        first_regulator=0 if kind.feedback else outputs,
        gate=GATES.index(kind.gate),
        has_basal=kind.has_basal(kind.gate),
        basal_rows=outputs * kind.has_basal(kind.output_gate) + (kind.fixed or 0) * kind.has_basal(kind.gate),
        max_fan_in=network.max_fan_in,
        max_depth=network.max_depth if kind.needs_factors else NO_LIMIT,
        max_weight=network.max_weight or 0.0,
        max_genes=most_genes if kind.fixed is None else kind.fixed,
        max_live_genes=most_genes,
        checks_paths=bool(kind.fixed) and (network.layers is None or most_genes < (kind.fixed or 0)),
        new_rows=max([1, *(operator.new_rows for operator in used)]),
        copies_rows=any(operator.copies_rows for operator in used),
        step_size=mutation.step or 0.0,
        multiply_step=mutation.multiply_step or mutation.step or 0.0,
        rates=shares,
        add_rate=mutation.add_rate or 0.0,
        **dict.fromkeys(("operator", "gene", "edge", "chance", "lowest", "highest", "spread"), sites),
        **dict.fromkeys(("run_first", "run_start", "run_density"), sites + 1),
    )
    has_costs = scenario.selection.edge_cost or scenario.selection.depth_cost
    rules = mutator.rules
    is_counted = mutator.checks_paths or rules.frozen_edges or rules.counts_targets
    if rates and (has_costs or is_counted or mutator.copies_rows or not task.features.can_be_solved):
        link(mutator, try_out)  # some move's loss, cost or fate can only be told by building it
    if rates and rules.counts_targets:
        link(mutator, keeps_regulators)
    if rates and (rules.listed or rules.frozen_edges):
        link(mutator, is_barred, free_choices, draw_choice)
    if rates and len(rules.values):
        link(mutator, draw_value)
    return mutator


def keeps_wiring(scenario: Scenario) -> bool:
    """Whether mutation changes only weights."""
    return "mutator" not in (scenario.plugins or ()) and not any(operator.rewires for operator in _used(scenario))


def can_recur(scenario: Scenario) -> bool:
    """Whether mutation can make one genotype twice, which a population must then look for."""
    has_plugin, genes = "mutator" in (scenario.plugins or ()), Genes.of(scenario)
    has_values = bool(genes.weights or genes.basals)
    return has_plugin or genes.feedback or has_values or any(operator.recurs for operator in _used(scenario))


def can_grow(scenario: Scenario) -> bool:
    return any(operator.new_rows or operator.copies_rows for operator in _used(scenario))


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
    if is_listed(mutator.rules, parent.gene_id[gene]):
        return free_choices(mutator, gene)
    return candidates(mutator) - fan_in(parent, gene) - ((gene >= parent.outputs) & (parent.has_feedback == 0))


@optional_kernel
def free_choices(mutator: Mutator, gene: int) -> int:
    """How many on a gene's list it could gain."""
    parent, rules, gene_id = mutator.parent, mutator.rules, mutator.parent.gene_id[gene]
    choice, end = rules.first_choice[gene_id], rules.end_choice[gene_id]
    count = end - choice - fan_in(parent, gene)
    while not parent.fixed and choice < end and rules.choices[choice] < 0:  # a founder's gene may have been dropped
        count, choice = count - (candidate_of(mutator, rules.choices[choice]) == NONE), choice + 1
    return count


@optional_kernel
def draw_choice(mutator: Mutator, gene_id: int, stream: Stream) -> int:
    first, end = mutator.rules.first_choice[gene_id], mutator.rules.end_choice[gene_id]
    return candidate_of(mutator, mutator.rules.choices[first + below(stream, end - first)])


@kernel
def candidate_of(mutator: Mutator, regulator: int) -> int:
    """NONE for a gene that the parent lacks."""
    if regulator >= 0:
        return regulator
    gene = position_of(mutator.parent, ~regulator)
    return NONE if gene == LOST_GENE else mutator.factors + gene - mutator.first_regulator


@inline_kernel
def origin_of(mutator: Mutator, candidate: int) -> int:
    return FACTOR if candidate < mutator.factors else candidate - mutator.factors + mutator.first_regulator


@inline_kernel
def regulator_of(mutator: Mutator, candidate: int) -> int:
    origin = origin_of(mutator, candidate)
    return candidate if origin == FACTOR else ~mutator.parent.gene_id[origin]


@inline_kernel
def is_free(mutator: Mutator, gene: int, candidate: int) -> bool:
    """Of a candidate that is on the gene's list, if it has one."""
    parent, regulator = mutator.parent, regulator_of(mutator, candidate)
    taken = (origin_of(mutator, candidate) == gene) & (parent.has_feedback == 0)
    for edge in range(parent.first_edge[gene], parent.first_row[gene + 1]):
        taken |= parent.genotype.regulator[edge] == regulator
    return not taken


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
def _list_rows(mutator: Mutator, operator: int, start: int, end: int, share: float) -> float:
    """Share a chance among these rows' edges, and their basal levels if the operator picks weights. None is frozen.

    Returns the part of it at which the operator cannot act.
    """
    parent, site, genes, edges, rules = mutator.parent, mutator.sites, mutator.gene, mutator.edge, mutator.rules
    takes_all, picked = _PICKS[operator] == WEIGHT or parent.edges == parent.rows, end - start
    if takes_all and not (rules.frozen_edges or (operator == SPLIT and rules.listed)):
        copy_words(tail(genes, site), tail(parent.head, start), picked)
        edges = tail(edges, site)
        for offset in range(picked):
            edges[offset] = start + offset
        site += picked
    else:
        for row in range(start, end):
            genes[site], edges[site] = parent.head[row], row
            if not (takes_all or parent.origin[row] != CONSTANT) or (
                rules.frozen_edges and is_frozen(rules, parent.genotype, row)
            ):
                picked -= 1
            else:
                site += not (operator == SPLIT and is_listed(rules, parent.genotype.gene[row]))
    if not picked:
        return share
    idle = picked - (site - mutator.sites)
    _close_sites(mutator, operator, site, share / picked)
    return idle * share / picked


@optional_kernel
def is_barred(mutator: Mutator, operator: int, gene: int) -> int:
    """Whether lists of regulators, or frozen edges, leave the operator nothing to do at a gene."""
    parent, rules = mutator.parent, mutator.rules
    start, end = parent.first_row[gene], parent.first_row[gene + 1]
    if operator == SCALE:
        return count_frozen(rules, parent.genotype, start, end) == end - start
    if operator != DUPLICATE:
        return is_listed(rules, parent.gene_id[gene]) and (operator == RECRUIT or free_candidates(mutator, gene) == 0)
    for row in range(parent.rows):
        if parent.origin[row] == gene and (
            is_listed(rules, parent.genotype.gene[row]) or count_frozen(rules, parent.genotype, row, row + 1)
        ):
            return True
    return False


@kernel
def _list_genes(mutator: Mutator, operator: int, first: int, chance: float, identical: float) -> float:
    """Adds to `identical` the chance of each gene at which the operator cannot act."""
    parent, site, genes, edges = mutator.parent, mutator.sites, mutator.gene, mutator.edge
    first_row, first_edge = parent.first_row, parent.first_edge
    full = mutator.max_fan_in if gains_regulator(operator) else parent.rows + 1
    crowded, has_bars = min(full, candidates(mutator) - 1), mutator.rules.listed | mutator.rules.frozen_edges
    for gene in range(first, parent.genes):
        regulators, is_idle = first_row[gene + 1] - first_edge[gene], False
        if has_bars and is_barred(mutator, operator, gene):
            is_idle = True
        elif operator == SCALE:
            is_idle = first_row[gene] == first_row[gene + 1]
        elif operator == ADD and regulators >= crowded:
            is_idle = free_candidates(mutator, gene) == 0 or (regulators >= full and mutator.add_rate > 0.0)
        if is_idle or regulators < full:
            genes[site], edges[site] = gene, NONE
            site += not is_idle
            identical += is_idle * chance
        else:  # the new regulator takes the place of any one
            _close_sites(mutator, operator, site, chance)
            identical += _list_rows(mutator, operator, first_edge[gene], first_row[gene + 1], chance)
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
        elif picks == EDGE or picks == WEIGHT:
            identical += _list_rows(mutator, operator, 0, parent.rows, rate)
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


# Weights: which there may be, and how a new one is drawn.


@inline_kernel
def weight_range(mutator: Mutator, is_basal: bool) -> tuple[float, float]:
    return (-mutator.max_weight, mutator.max_weight) if is_basal else (mutator.rules.lowest, mutator.rules.highest)


@inline_kernel
def _allowed_weight(mutator: Mutator, weight: float, is_basal: bool) -> float:
    """Rounding can take a weight and its step just out of range, or just off a value."""
    if values_of(mutator.rules, is_basal)[1]:
        return snapped(mutator.rules, weight, int(is_basal))
    lowest, highest = weight_range(mutator, is_basal)
    return min(max(weight, lowest), highest)


@inline_kernel
def draw_weight(mutator: Mutator, stream: Stream, is_basal: bool) -> float:
    (first, count), (lowest, highest) = values_of(mutator.rules, is_basal), weight_range(mutator, is_basal)
    if count:
        return mutator.rules.values[first + below(stream, count)]
    return 0.5 * (lowest + highest) + 0.5 * (highest - lowest) * (2.0 * uniform(stream) - 1.0)


@inline_kernel
def _next_value(rules: Rules, stream: Stream, weight: float, is_basal: bool) -> float:
    """One place up or down the values, but not past an end."""
    (first, count), place = values_of(rules, is_basal), nearest_value(rules, weight, is_basal)
    return rules.values[min(max(place + 2 * below(stream, 2) - 1, first), first + count - 1)]


@inline_kernel
def _scale_range(mutator: Mutator) -> tuple[float, float]:
    """Of the factor minus 1. Under a fixed sign the factor is positive."""
    return -1.0 if mutator.rules.lowest + mutator.rules.highest else -2.0, 0.0


@inline_kernel
def _spread(mutator: Mutator, operator: int, weight: float) -> float:
    return max(mutator.multiply_step * abs(weight) if operator == MULTIPLY else mutator.step_size, 1e-300)


@inline_kernel
def _stepped(operator: int, weight: float, step: float) -> float:
    """A multiple of 0 is 0, although `_spread` cannot be."""
    return weight if operator == MULTIPLY and weight == 0.0 else weight + step


@inline_kernel
def set_range(mutator: Mutator, site: int) -> None:
    """The range and the spread of a site's step, which are all that depends on the parent's weights."""
    operator, edge, spread = mutator.operator[site], mutator.edge[site], 0.0
    is_basal = changes_a_weight(operator) and mutator.parent.origin[edge] == CONSTANT
    lowest, highest = weight_range(mutator, is_basal or operator == SPLIT)  # a split's step is only a coin
    if operator == SCALE:
        lowest, highest = _scale_range(mutator)
    elif changes_a_weight(operator):
        weight = mutator.parent.genotype.weight[edge]
        lowest, highest = lowest - weight, highest - weight
        if operator != ADJUST:
            spread = _spread(mutator, operator, weight)
    if values_of(mutator.rules, is_basal)[1] and (changes_a_weight(operator) or gains_regulator(operator)):
        spread = _AMONG_VALUES
    mutator.lowest[site], mutator.highest[site], mutator.spread[site] = lowest, highest, spread


@optional_kernel
def draw_value(mutator: Mutator, site: int, stream: Stream) -> float:
    """The step to one of the values."""
    operator, edge = mutator.operator[site], mutator.edge[site]
    if gains_regulator(operator):
        return draw_weight(mutator, stream, False)
    weight, is_basal = mutator.parent.genotype.weight[edge], mutator.parent.origin[edge] == CONSTANT
    if operator == NUDGE:
        return _next_value(mutator.rules, stream, weight, is_basal) - weight
    return draw_weight(mutator, stream, is_basal) - weight


@inline_kernel
def draw_step(mutator: Mutator, site: int, stream: Stream) -> float:
    if mutator.spread[site] == 0.0:
        return mutator.lowest[site] + uniform(stream) * (mutator.highest[site] - mutator.lowest[site])
    return mutator.spread[site] * normal(stream) if mutator.spread[site] > 0.0 else draw_value(mutator, site, stream)


@kernel
def finish_move(mutator: Mutator, site: int, step: float, stream: Stream, move: Move) -> bool:
    """Draw the rest of a move. Returns False if what was drawn is lethal: by its step, or by its regulator."""
    operator, candidate, rules = mutator.operator[site], NONE, mutator.rules
    while gains_regulator(operator):
        gene = mutator.gene[site]
        gene_id = mutator.parent.gene_id[gene]
        if is_listed(rules, gene_id):
            candidate = draw_choice(mutator, gene_id, stream)
        else:
            candidate = below(stream, candidates(mutator))
        if operator == RECRUIT:
            move.inner_weight = draw_weight(mutator, stream, False)
            move.basal = draw_weight(mutator, stream, True)
        if operator == RECRUIT or (candidate != NONE and is_free(mutator, gene, candidate)):
            break
    set_move(move, site, candidate, step)
    is_in_range = mutator.lowest[site] <= step <= mutator.highest[site]
    return is_in_range and (not rules.counts_targets or keeps_regulators(mutator, move) != 0)


@inline_kernel
def can_patch(mutator: Mutator, site: int) -> bool:
    """Whether a mutated gene's input follows from the parent's.

    Not if `scale` skips a frozen edge, nor if rounding could break a tie between values another way than in the mutant.
    """
    return mutator.rules.sums_exactly != 0 and not (mutator.operator[site] == SCALE and mutator.rules.frozen_edges)


# What each move edits.


@inline_kernel
def _scale(rules: Rules, out: Genotypes, start: int, end: int, step: float) -> None:
    for cell in range(start, end):
        if not (rules.frozen_edges and is_frozen(rules, out, cell)):
            out.weight[cell] *= 1.0 + step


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
    gene_id = parent.gene_id[mutator.gene[move.site]]
    regulator, weight, inner, basal = 0, _allowed_weight(mutator, move.step, False), move.inner_weight, move.basal
    if gains_regulator(operator):
        regulator = regulator_of(mutator, move.candidate)
    elif operator == SPLIT:
        regulator, weight = parent.genotype.regulator[edge], parent.genotype.weight[edge]
        inner, basal = relay_weight(mutator.gate, mutator.max_weight), mutator.rules.first_basal
        if move.step < 0.0 and not saturates(mutator.gate):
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
    keeps_paths = operator == SCALE or operator == IDENTICAL or changes_a_weight(operator)
    is_local = keeps_paths or (is_flat(mutator.parent) and (operator == ADD or operator == DELETE))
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
        _scale(mutator.rules, out, start + parent.first_row[gene], start + parent.first_row[gene + 1], move.step)
    elif changes_a_weight(operator):
        weight = _stepped(operator, out.weight[start + edge], move.step)
        out.weight[start + edge] = _allowed_weight(mutator, weight, parent.origin[edge] == CONSTANT)
    elif operator == DUPLICATE:
        _duplicate(mutator, gene, new_gene, out, row)
    elif operator != IDENTICAL:
        _rewire(mutator, move, new_gene, out, row)
    return SWAP if operator == ADD and edge != NONE else operator


# What is counted. `is_viable` states it; the rest spare building a mutant to ask it. `keeps_shape` is alike for any
# step and any factor, so that evaluators can ask it once for a site, and `finish_move` asks `keeps_regulators`.


@inline_kernel
def keeps_shape(mutator: Mutator, shape: Topology) -> bool:
    rules = mutator.rules
    if shape.live - shape.outputs > mutator.max_live_genes or shape.longest_path > mutator.max_depth:
        return False
    if shape.edges > rules.max_edges or (shape.is_cyclic and not shape.has_feedback):
        return False
    if rules.frozen_edges and not has_frozen(rules, shape.genotype):
        return False
    return widest_fan_in(shape) <= mutator.max_fan_in


@inline_kernel
def _keeps_all(mutator: Mutator, shape: Topology) -> bool:
    rules = mutator.rules
    return keeps_shape(mutator, shape) and (
        not rules.counts_targets or keeps_targets(rules, shape, mutator.factors) != 0
    )


@kernel
def is_viable(mutator: Mutator, genotypes: Genotypes, row: int) -> bool:
    """Of an organism that no move made, such as the child of two parents."""
    trial = mutator.trial
    if mutator.max_depth > 1 and not (trial.has_feedback or trial.fixed) and has_cycle(genotypes, row, trial):
        return False
    trace(trial, genotypes, row)
    return _keeps_all(mutator, trial)


@kernel
def _is_plainly_lethal(mutator: Mutator, move: Move) -> bool:
    """What shows in the parent: an edge too many, a cycle, too long a path, or a split that needs too much weight."""
    parent, operator, gene = mutator.parent, mutator.operator[move.site], mutator.gene[move.site]
    if operator == SPLIT and relay_weight(mutator.gate, mutator.max_weight) > mutator.max_weight:
        return True
    if parent.has_feedback or not (operator == SPLIT or gains_regulator(operator)):
        return False
    if parent.edges >= mutator.rules.max_edges and (operator == SPLIT or mutator.edge[move.site] == NONE):
        return True
    if parent.fixed:
        return False
    origin = parent.origin[mutator.edge[move.site]] if operator == SPLIT else origin_of(mutator, move.candidate)
    if depth_of(parent, origin) + 1 + (operator != ADD) + parent.height[gene] > mutator.max_depth:
        return True
    if operator == SPLIT:
        return parent.genes - parent.outputs >= mutator.max_genes
    return origin != FACTOR and (origin == gene or reaches(parent, gene, origin))


@optional_kernel
def try_out(mutator: Mutator, move: Move) -> int:
    """Whether the mutant `keeps_shape`. If so, it is now traced in `mutator.trial`."""
    if _is_plainly_lethal(mutator, move):
        return False
    trial = mutator.trial
    make_mutant(mutator, move, _UNUSED_GENE, mutator.mutant, 0)
    trace(trial, mutator.mutant, 0)
    return keeps_shape(mutator, trial)


@optional_kernel
def keeps_regulators(mutator: Mutator, move: Move) -> int:
    """Whether no regulator is left with too many targets, or with a second sign."""
    operator, rules = mutator.operator[move.site], mutator.rules
    only_signs_matter = operator == SCALE or changes_a_weight(operator)
    if operator == DELETE or operator == IDENTICAL or (only_signs_matter and not rules.by_regulator):
        return True
    return try_out(mutator, move) != 0 and keeps_targets(rules, mutator.trial, mutator.factors) != 0


@inline_kernel
def is_lethal(mutator: Mutator, move: Move) -> bool:
    """Whether the move closes a cycle or passes a limit of `keeps_shape`, whatever its step."""
    parent, operator = mutator.parent, mutator.operator[move.site]
    if operator == SCALE or changes_a_weight(operator):
        return False
    if (
        parent.has_feedback
        or operator == RECRUIT
        or operator == DUPLICATE
        or (operator == ADD and mutator.checks_paths)
    ):
        return not try_out(mutator, move)
    if mutator.rules.frozen_edges and mutator.edge[move.site] != NONE and not (parent.fixed or is_flat(parent)):
        return not try_out(mutator, move)  # a gene that has a frozen edge may be dropped
    return _is_plainly_lethal(mutator, move)


@inline_kernel
def draw_move(mutator: Mutator, stream: Stream, move: Move) -> int:
    """One mutation of the parent, whose sites are listed. Returns its operator, or LETHAL. IDENTICAL sets no move."""
    site = draw_site(mutator, stream)
    if mutator.operator[site] == IDENTICAL:
        return IDENTICAL
    set_range(mutator, site)
    is_in_range = finish_move(mutator, site, draw_step(mutator, site, stream), stream, move)
    return mutator.operator[site] if is_in_range and not is_lethal(mutator, move) else LETHAL


# Fixed genes need no list of sites: a population, whose every parent may differ, draws from the rows themselves.


@inline_kernel
def _draw_row(rules: Rules, stream: Stream, out: Genotypes, start: int, end: int, takes_basal: bool) -> int:
    """One of these cells that is not frozen. There must be one."""
    while True:
        cell = start + below(stream, end - start)
        if (takes_basal or out.regulator[cell] != BASAL) and not (rules.frozen_edges and is_frozen(rules, out, cell)):
            return cell


@kernel
def _add_in_place(mutator: Mutator, stream: Stream, out: Genotypes, row: int) -> int:
    rules, genes, has_feedback = mutator.rules, mutator.parent.lasting, mutator.parent.has_feedback
    gene = below(stream, genes)
    start, end = rows_of(out, row, gene)
    start += start < end and out.regulator[start] == BASAL
    first, count = NONE, mutator.factors + genes - mutator.first_regulator
    free = count - (end - start) - (gene >= mutator.first_regulator and not has_feedback)
    if is_listed(rules, gene):
        first, count = rules.first_choice[gene], rules.end_choice[gene] - rules.first_choice[gene]
        free = count - (end - start)
    is_full = end - start >= mutator.max_fan_in
    if not free or (is_full and count_frozen(rules, out, start, end) == end - start):
        return IDENTICAL
    regulator, cell, is_taken = 0, start, True
    while is_taken:
        choice = below(stream, count)
        regulator = choice if choice < mutator.factors else ~origin_of(mutator, choice)
        if first != NONE:
            regulator = rules.choices[first + choice]
        cell, is_taken = start, regulator == ~gene and not has_feedback
        for held in range(start, end):
            cell, is_taken = cell + (out.regulator[held] < regulator), is_taken | (out.regulator[held] == regulator)
    if is_full:  # only the rows between the old edge and the new one move
        lost = _draw_row(rules, stream, out, start, end, False)
        cell -= lost < cell
        while lost != cell:
            beside = lost + 1 if lost < cell else lost - 1
            out.regulator[lost], out.weight[lost], lost = out.regulator[beside], out.weight[beside], beside
    elif out.size[row] - mutator.basal_rows >= rules.max_edges:
        return LETHAL
    else:
        shift_rows(out, row, cell, 1)
    out.gene[cell], out.regulator[cell], out.weight[cell] = gene, regulator, draw_weight(mutator, stream, False)
    return SWAP if is_full else ADD


@inline_kernel
def _change_in_place(mutator: Mutator, stream: Stream, operator: int, out: Genotypes, cell: int) -> int:
    weight, is_basal = out.weight[cell], out.regulator[cell] == BASAL
    if operator == ADJUST:
        weight = draw_weight(mutator, stream, is_basal)
    elif values_of(mutator.rules, is_basal)[1]:
        weight = _next_value(mutator.rules, stream, weight, is_basal)
    else:
        weight = _stepped(operator, weight, _spread(mutator, operator, weight) * normal(stream))
    (lowest, highest), out.weight[cell] = weight_range(mutator, is_basal), weight
    return operator if lowest <= weight <= highest else LETHAL


@optional_kernel
def mutate_in_place(mutator: Mutator, stream: Stream, out: Genotypes, row: int) -> int:
    """`draw_move` and `mutate` in one, for fixed genes, or where only single weights change.

    The row needs room for an edge, and is spoilt if it is LETHAL. Only where something must be counted is the
    mutant traced, in `mutator.parent`.
    """
    rules, shape, point, kind = mutator.rules, mutator.parent, uniform(stream), 0
    for earlier in range(IDENTICAL):
        point -= mutator.rates[earlier]
        kind += point >= 0.0
    start, loose = row * out.capacity, out.size[row] - rules.frozen_edges
    end = start + out.size[row]
    if kind == ADD:
        kind = _add_in_place(mutator, stream, out, row)
    elif changes_a_weight(kind) and loose:
        kind = _change_in_place(mutator, stream, kind, out, _draw_row(rules, stream, out, start, end, True))
    elif kind == DELETE and loose > mutator.basal_rows:
        remove_edge(out, row, _draw_row(rules, stream, out, start, end, False) - start)
    elif kind == SCALE:
        (start, end), lowest = rows_of(out, row, below(stream, shape.lasting)), _scale_range(mutator)[0]
        if count_frozen(rules, out, start, end) == end - start:
            return IDENTICAL
        _scale(rules, out, start, end, lowest * uniform(stream))
    else:
        return IDENTICAL
    if kind == IDENTICAL or kind == LETHAL:
        return kind
    gains = kind == ADD or kind == SWAP
    changes_paths = (gains and mutator.checks_paths) or (shape.has_feedback and (gains or kind == DELETE))
    if changes_paths or rules.by_regulator or (gains and rules.counts_targets):
        trace(shape, out, row)
        return kind if _keeps_all(mutator, shape) else LETHAL
    return kind


# What edges and layers cost. Selection sees costs; the reported loss never holds them.


class Costs(Struct):
    of_edge: float
    of_layer: float

    @classmethod
    def of(cls, scenario: Scenario) -> "Costs":
        return cls(of_edge=scenario.selection.edge_cost, of_layer=scenario.selection.depth_cost)


@inline_kernel
def _priced(costs: Costs, edges: int, depth: int) -> float:
    return costs.of_edge * edges + costs.of_layer * depth


@inline_kernel
def cost_of(costs: Costs, shape: Topology) -> float:
    return _priced(costs, shape.edges, shape.longest_path)


@inline_kernel
def added_cost(costs: Costs, parent: Topology, mutant: Topology) -> float:
    return _priced(costs, mutant.edges - parent.edges, mutant.longest_path - parent.longest_path)


@kernel
def cost_of_move(costs: Costs, mutator: Mutator, move: Move) -> float:
    """Infinite for a lethal move. Where genes may arise or be dropped, costs are counted on a mutant that is built."""
    if costs.of_edge == 0.0 and costs.of_layer == 0.0:
        return math.inf if is_lethal(mutator, move) else 0.0
    if edited_gene(mutator, move) != NONE:
        parent, operator = mutator.parent, mutator.operator[move.site]
        gained = int(operator == ADD and mutator.edge[move.site] == NONE) - int(operator == DELETE)
        if parent.edges + gained > mutator.rules.max_edges:
            return math.inf
        return _priced(costs, gained, min(parent.edges + gained, 1) - parent.longest_path if gained else 0)
    return added_cost(costs, mutator.parent, mutator.trial) if try_out(mutator, move) else math.inf
