"""The evaluator that works out every level. Most mutants differ from their parent only downstream of one gene."""

import math
from collections.abc import Sequence
from typing import cast

import numpy as np

from transnet.compiled.calls import entry_point, method
from transnet.compiled.jit import inline_kernel, kernel
from transnet.compiled.lanes import LANES, if_above, if_equal, load, spread, total
from transnet.compiled.random import Stream
from transnet.compiled.struct import Floats, Ints, Struct, tail
from transnet.evaluators.columns import restart_source
from transnet.evaluators.forward.circuit import (
    SPARE_ROWS,
    Circuit,
    LevelCache,
    express_gene,
    gate_of,
    is_laid_out,
    lay_out,
    new_circuit,
    plan,
    plan_the_unknown,
    run,
    take_weights,
)
from transnet.evaluators.forward.conditions import (
    ENUMERATED,
    FIXED,
    FRESH,
    MUTANT_LEVELS,
    ONES,
    PARENT_INPUTS,
    PARENT_LEVELS,
    Conditions,
    column_at,
    enumerate_bits,
    gather,
    gene_at,
    ideal_at,
    make_room,
    make_room_for_noise,
    release_slots,
    supply,
    tally,
    weigh_rows,
)
from transnet.evaluators.forward.development import Development, develop, develop_alone, new_development
from transnet.evaluators.forward.ideal import Ideal, fill_ideal, new_ideal, repeat_ideal
from transnet.evaluators.interface import LARGEST_LOSS, LETHAL_LOSS, Evaluator, check_levels_memory
from transnet.evaluators.interface import loss_of as loss_by
from transnet.evaluators.interface import renew as renew_any
from transnet.model.experiment import Task
from transnet.model.gates import LINEAR, level_at, sums_its_regulators
from transnet.model.genotype import FACTOR, Edges, Topology, fan_in, pack
from transnet.model.mutants import Mutator, added_cost, can_patch, cost_of_move, origin_of, try_out
from transnet.model.mutation import ADD, DELETE, IDENTICAL, NONE, SCALE, Move, changes_a_weight, set_move

_BLOCK = 512  # rows whose levels stay in the nearest cache
_MUTANT_BLOCK = 128  # rows after which a mutant may be dropped
_TRIES_BEFORE_NARROWING = 4
_SURELY_ABOVE = math.sqrt(math.log(1e17) / 2)  # Hoeffding's inequality then fails with a chance below 1e-17
_ROUNDING = 1e-6  # of a loss, by which sums of the same errors may differ in single precision
_UNSEEN = -1  # the replicate whose sample stands for the whole environment


class Scoring(Struct):
    """What a loss or a fitness plug-in is given."""

    measure: int  # 0 for the squared loss
    reads_factors: int
    draws: int
    predicted: Floats  # outputs x draws
    given: Floats  # likewise the ideal levels, or the factors' levels
    is_faulty: int


@method
def measure(scoring: Scoring) -> float:
    """The plug-in's mean loss; NaN if it failed."""
    raise NotImplementedError


class ForwardPass(Evaluator):
    conditions: Conditions
    ideal: Ideal
    development: Development
    scoring: Scoring
    estimate: Evaluator  # for an organism that reads too many factors to enumerate
    member: int
    parent: Circuit
    mutant: Circuit
    parent_slots: int
    parent_lives: int  # one that settled in other conditions may not in these
    patched: int  # the gene for which `mutant` is planned, or NONE
    has_inputs: Ints  # of each of the parent's genes
    site_cost: Floats  # NaN where the mutant must be built
    tries: Ints  # of each site, in this brood
    largest_new_weight: Floats  # of each site: with more, a factor that nothing reads yet is past the horizon
    probe: Move
    cache: LevelCache  # it moves the parent's levels, so it does not go with `prepare`

    def cache_genes(self) -> None:
        """From now on it scores whole organisms of one population, and no moves."""
        cells, weights = self.conditions.cached_genes, self.parent.weight
        self.cache = LevelCache(
            cells=cells,
            key=cells,
            last_use=cells,
            bits=weights.view(np.int32),
            **dict.fromkeys(("multiplier", "running", "relay"), len(weights)),
        )

    def link_effects(self, organism: Edges, outputs: Ints, factors: Ints, member: int) -> Floats:
        (loss,), effects = self.losses(pack([organism]), member), np.empty(len(outputs))
        intact, order = self._outputs(), np.argsort(factors, kind="stable")
        for links in np.split(order, np.unique(factors[order], return_index=True)[1][1:]):
            mutant = organism.copy()
            mutant[organism[:, 1] == factors[links[0]], 2] = 0.0
            self.losses(pack([mutant]), member)
            damaged = self._outputs()
            if self.scoring.measure:
                effects[links] = [self._measured(intact, damaged, output) - loss for output in outputs[links]]
            else:
                effects[links] = (damaged - intact)[outputs[links]]
        return effects

    def _outputs(self) -> Floats:
        """Of the organism last scored: each output's error or, since a plug-in's loss has no parts, its levels."""
        if self.scoring.measure:
            return self._columns(self.parent.level[: self.ideal.outputs])
        is_estimated = self.conditions.kind == ENUMERATED and self.parent_slots > self.conditions.most_bits
        errors = (cast(ForwardPass, self.estimate) if is_estimated else self).parent.error
        return np.nan_to_num(errors, nan=LARGEST_LOSS, posinf=LARGEST_LOSS)

    def _measured(self, intact: Floats, damaged: Floats, output: int) -> float:
        """The plug-in's loss where only this output has the damaged levels."""
        predicted = self.scoring.predicted[: intact.size].reshape(intact.shape)
        predicted[:], predicted[output] = intact, damaged[output]
        return measure(self.scoring)

    # Levels behind the last loss, in the drawn conditions that are scored. A whole table's are in its own order.

    def levels(self, only_outputs: bool = False) -> dict[int, Floats]:
        """Each gene's, by its id."""
        shape = self.mutator.parent
        genes = shape.outputs if only_outputs else shape.genes
        return dict(zip(shape.gene_id[:genes].tolist(), self._columns(self.parent.level[:genes]), strict=True))

    def ideal_levels(self) -> Floats:
        return self._columns([ideal_at(self.conditions, output) for output in range(self.ideal.outputs)])

    def settling_times(self) -> Floats:
        """Infinite where it never settled."""
        return self.development.settled_at[self._scored_rows()].astype(np.float64)

    def factor_levels(self, columns: Ints) -> Floats:
        """Of columns that the organism reads."""
        conditions = self.conditions
        return self._columns(conditions.first_slot + (conditions.slot_of[columns] - 1) * conditions.stride)

    def _scored_rows(self) -> Ints:
        conditions = self.conditions
        rows = conditions.scored_rows[: conditions.scored]
        return rows[np.argsort(conditions.source.rows[rows])] if conditions.source.keeps_rows else rows

    def _columns(self, starts: Sequence[int] | Ints) -> Floats:
        conditions, rows = self.conditions, self._scored_rows()
        check_levels_memory(len(starts), len(rows))
        columns = np.empty((len(starts), len(rows)))
        for column, start in zip(columns, starts, strict=True):
            column[:] = conditions.values[start + rows]
        return columns

    def ideal_moments(self) -> tuple[Floats, Floats]:
        """The mean and the mean square of each output's ideal level, after a loss."""
        if not self.ideal.rows:  # too many factors to enumerate
            return cast(ForwardPass, self.estimate).ideal_moments()
        conditions, outputs = self.conditions, self.ideal.outputs
        check_levels_memory(2 * outputs, conditions.rows)
        weights = conditions.values[conditions.weights :][: conditions.rows].astype(np.float64)
        ideal = conditions.values[conditions.first_ideal :][: outputs * conditions.stride].reshape(outputs, -1)
        ideal = ideal[:, : conditions.rows].astype(np.float64)
        return ideal @ weights / weights.sum(), ideal**2 @ weights / weights.sum()


def new_forward_pass(task: Task, mutator: Mutator, stream: Stream, conditions: Conditions) -> ForwardPass:
    most_genes, rows = len(mutator.parent.gene_id), mutator.mutant.capacity + SPARE_ROWS
    parent, mutant = (new_circuit(task, most_genes, rows) for _ in range(2))
    development = new_development(task, conditions, max(most_genes, conditions.genes), rows)
    forward = ForwardPass(
        conditions=conditions,
        ideal=new_ideal(task, development),
        development=development,
        scoring=Scoring(),
        parent=parent,
        mutant=mutant,
        has_inputs=most_genes,
        **dict.fromkeys(("site_cost", "tries", "largest_new_weight"), len(mutator.operator)),
        probe=Move(),
        cache=LevelCache(),
    )
    forward.attach(mutator, stream)
    return forward


@kernel
def _hand_over(forward: ForwardPass) -> None:
    conditions, scoring = forward.conditions, forward.scoring
    scoring.draws = conditions.scored
    for number in range(conditions.source.factors if scoring.reads_factors else forward.ideal.outputs):
        start = column_at(conditions, number) if scoring.reads_factors else ideal_at(conditions, number)
        gather(conditions, start, tail(scoring.given, number * scoring.draws))


@entry_point
def renew(forward: ForwardPass, member: int) -> None:
    conditions, ideal, stream = forward.conditions, forward.ideal, forward.stream
    forward.member, forward.development.member, is_first = member, member, ideal.member == NONE
    if conditions.kind == FRESH or conditions.tally:
        restart_source(conditions.source, stream.replicate, stream.generation)
    if not (is_first or conditions.kind == FRESH or (ideal.targets_differ and member != ideal.member)):
        return
    if conditions.kind == FIXED:
        restart_source(conditions.source, _UNSEEN, 0)
    if conditions.kind != ENUMERATED and (is_first or conditions.source.episodes):
        weigh_rows(conditions)
    release_slots(conditions, 0)
    conditions.noises = 0
    for factor in range(conditions.source.factors if conditions.reads_all else 0):
        column_at(conditions, factor)
    for cell in range(member * ideal.targets.capacity, member * ideal.targets.capacity + ideal.targets.size[member]):
        column_at(conditions, ideal.targets.regulator[cell])
    conditions.reserved, ideal.member, ideal.rows = conditions.used, member, 0
    if conditions.supply:
        supply(conditions)
    if conditions.kind == ENUMERATED:
        if conditions.used > conditions.most_bits:
            return
        enumerate_bits(conditions, conditions.used)
    if conditions.supplies_ideal:
        ideal.rows = conditions.rows
    fill_ideal(ideal, conditions)
    if forward.scoring.measure:
        _hand_over(forward)


@kernel
def _loss(forward: ForwardPass, circuit: Circuit, shape: Topology, bank: int, bound: float) -> float:
    """Of the outputs that the circuit plans. A plug-in is given them all."""
    conditions, scoring, development = forward.conditions, forward.scoring, forward.development
    bound = math.inf if scoring.measure else bound
    if not development.develop:
        loss = run(circuit, conditions, _BLOCK if bound == math.inf else _MUTANT_BLOCK, bound)
    elif development.develop_alone and shape.genes <= LANES:
        return develop_alone(development, circuit, shape, conditions, bank)
    else:
        loss = develop(development, circuit, shape, conditions, bound, development.forgiven)
        if loss == LETHAL_LOSS:
            return loss
    if scoring.measure:
        for output in range(circuit.outputs):
            gather(conditions, circuit.level[output], tail(scoring.predicted, output * scoring.draws))
        loss = measure(scoring)
        scoring.is_faulty |= not loss > -LARGEST_LOSS
    return loss if abs(loss) < LARGEST_LOSS else LARGEST_LOSS


@kernel
def _lay_out_parent(forward: ForwardPass, spare_bits: int) -> bool:
    """Returns False if there are too many factors to enumerate."""
    conditions, shape, circuit = forward.conditions, forward.mutator.parent, forward.parent
    if not is_laid_out(circuit, shape, conditions):
        make_room(conditions, conditions.reserved, shape.edges + 1)
        make_room_for_noise(conditions, shape.genes)
        lay_out(circuit, shape, conditions, PARENT_LEVELS)
        forward.parent_slots = conditions.used
    take_weights(circuit, shape)
    if conditions.kind == ENUMERATED:
        if forward.parent_slots > conditions.most_bits:
            return False
        enumerate_bits(conditions, min(forward.parent_slots + spare_bits, conditions.most_bits))
        repeat_ideal(forward.ideal, conditions)
    return True


@entry_point
def loss_of(forward: ForwardPass) -> float:
    if forward.mutator.parent.genes > forward.conditions.genes:  # past network.max_genes
        return LETHAL_LOSS
    if _lay_out_parent(forward, 0):
        if forward.cache.cells:
            plan_the_unknown(forward.cache, forward.parent, forward.mutator.parent, forward.conditions)
        return _loss(forward, forward.parent, forward.mutator.parent, PARENT_LEVELS, math.inf)
    renew_any(forward.estimate, forward.member)
    return loss_by(forward.estimate)


@entry_point
def prepare(forward: ForwardPass) -> None:
    _lay_out_parent(forward, 1)  # the spare bit stands for whichever factor a mutant gains
    if forward.conditions.tally:
        tally(forward.conditions, 0, forward.parent_slots)
    loss = _loss(forward, forward.parent, forward.mutator.parent, PARENT_LEVELS, math.inf)
    forward.parent_loss, forward.parent_lives, forward.patched = min(loss, LARGEST_LOSS), loss < LETHAL_LOSS, NONE
    for gene in range(forward.mutator.parent.genes):
        forward.has_inputs[gene] = False


@entry_point
def screen_site(forward: ForwardPass, site: int) -> None:
    mutator = forward.mutator
    shape, operator, gene = mutator.parent, mutator.operator[site], mutator.gene[site]
    is_kept = operator == DELETE and (gene < shape.outputs or fan_in(shape, gene) > 1)
    only_shifts_input = is_kept or operator == ADD or operator == SCALE or changes_a_weight(operator)
    forward.site_cost[site], forward.tries[site], forward.largest_new_weight[site] = math.nan, 0, math.inf
    is_summed = sums_its_regulators(gate_of(forward.parent, gene)) and can_patch(mutator, site)
    if only_shifts_input and is_summed and not shape.has_feedback:
        set_move(forward.probe, site, 0, 0.0)  # any factor costs the same
        forward.site_cost[site] = cost_of_move(forward.costs, mutator, forward.probe)
    forward.lowest_step[site], forward.highest_step[site] = -math.inf, math.inf


@kernel
def _plan_downstream(forward: ForwardPass, patched: int) -> None:
    """Plan a gene, on the spare rows, and the genes that its level reaches. The others keep the parent's levels."""
    conditions, shape, parent, mutant = forward.conditions, forward.mutator.parent, forward.parent, forward.mutant
    forward.patched, mutant.planned, mutant.wiring = patched, 0, NONE
    plan(mutant, patched, shape.rows, shape.rows)
    mutant.level[patched], mutant.noise[patched] = gene_at(conditions, patched, MUTANT_LEVELS), parent.noise[patched]
    for position in range(shape.genes if patched >= shape.outputs or forward.scoring.measure else 0):
        gene, is_reached = shape.order[position], False
        for row in range(shape.first_row[gene], shape.first_row[gene + 1]):
            source = parent.source[row] if shape.origin[row] < 0 else mutant.level[shape.origin[row]]
            mutant.source[row], mutant.weight[row] = source, parent.weight[row]
            is_reached |= source != parent.source[row]
        if is_reached:
            mutant.noise[gene] = parent.noise[gene]
            plan(mutant, gene, shape.first_row[gene], shape.first_row[gene + 1])
        if gene != patched:
            mutant.level[gene] = gene_at(conditions, gene, MUTANT_LEVELS) if is_reached else parent.level[gene]
    if not forward.has_inputs[patched]:
        rows = shape.first_row[patched], shape.first_row[patched + 1]
        inputs = gene_at(conditions, patched, PARENT_INPUTS)
        express_gene(parent, rows, LINEAR, conditions.values, (inputs, 0, 0, 0, 0, conditions.rows), 0)
        forward.has_inputs[patched] = True


@inline_kernel
def _add_term(mutant: Circuit, source: int, weight: float) -> None:
    row = mutant.end_row[0]
    mutant.source[row], mutant.weight[row], mutant.end_row[0] = source, weight, row + 1


@inline_kernel
def _patch(forward: ForwardPass, move: Move) -> None:
    """The mutated gene reads its input in the parent, and at most two terms more."""
    conditions, mutator, parent, mutant = forward.conditions, forward.mutator, forward.parent, forward.mutant
    operator, gene, edge = mutator.operator[move.site], mutator.gene[move.site], mutator.edge[move.site]
    if forward.patched != gene:
        _plan_downstream(forward, gene)
    mutant.end_row[0] = mutant.first_row[0]
    _add_term(mutant, gene_at(conditions, gene, PARENT_INPUTS), 1.0 + move.step if operator == SCALE else 1.0)
    if edge != NONE:
        _add_term(mutant, parent.source[edge], move.step if changes_a_weight(operator) else -parent.weight[edge])
    if operator == ADD:
        origin = origin_of(mutator, move.candidate)
        _add_term(
            mutant, column_at(conditions, move.candidate) if origin == FACTOR else parent.level[origin], move.step
        )


@inline_kernel
def _errors_pushed_away(forward: ForwardPass, site: int, down: float, up: float) -> tuple[float, float]:
    """An output's error after each of two steps, in just the conditions where that step leads away from the ideal."""
    conditions, mutator, parent, gene = forward.conditions, forward.mutator, forward.parent, forward.mutator.gene[site]
    values, inputs = conditions.values, gene_at(conditions, gene, PARENT_INPUTS)
    source, below, above = (
        inputs if mutator.operator[site] == SCALE else parent.source[mutator.edge[site]],
        spread(0.0),
        spread(0.0),
    )
    for row in range(0, conditions.rows, LANES):
        ideal, slope = load(values, ideal_at(conditions, gene) + row), load(values, source + row)
        gap = load(values, parent.level[gene] + row) - ideal
        harm = if_equal(gap, 0.0, 0.0 - ideal, gap) * slope
        gap = level_at(parent.output_gate, load(values, inputs + row) + if_above(harm, 0.0, up, down) * slope) - ideal
        error = gap * gap * load(values, conditions.weights + row)
        below, above = below + if_above(0.0, harm, error, 0.0), above + if_above(harm, 0.0, error, 0.0)
    return total(below), total(above)


@inline_kernel
def _error_with_new_factor(forward: ForwardPass, site: int, weight: float) -> float:
    """A lower bound on the same for a binary factor that is not yet drawn: in each draw, a coin may lead away."""
    conditions, parent = forward.conditions, forward.parent
    gene, lost = forward.mutator.gene[site], forward.mutator.edge[site]
    values, inputs, chance = conditions.values, gene_at(conditions, gene, PARENT_INPUTS), conditions.source.chance_on
    source, undone = (ONES, 0.0) if lost == NONE else (parent.source[lost], -float(parent.weight[lost]))
    sums, squares = spread(0.0), spread(0.0)  # over the draws
    for row in range(0, conditions.rows, LANES):
        ideal, kept = load(values, ideal_at(conditions, gene) + row), load(values, inputs + row)
        gap = load(values, parent.level[gene] + row) - ideal
        away = if_above(if_equal(gap, 0.0, 0.0 - ideal, gap), 0.0, spread(1.0), -1.0)
        gap = (level_at(parent.output_gate, kept + load(values, source + row) * undone + away * weight) - ideal) * away
        error = if_above(gap, 0.0, gap * gap, 0.0)
        share = error * load(values, conditions.weights + row)
        sums, squares = sums + share, squares + share * error
    by_luck = _SURELY_ABOVE * math.sqrt(total(squares) / conditions.draws) if conditions.draws else 0.0
    return min(chance, 1.0 - chance) * total(sums) - by_luck


@inline_kernel
def _most_error(forward: ForwardPass, site: int) -> float:
    """That the site's output may have within the horizon, with room for rounding."""
    allowed = forward.parent.error[forward.mutator.gene[site]] + forward.horizon - min(forward.site_cost[site], 0.0)
    return 1.001 * allowed + 1e-6


@kernel
def _narrow_new_weights(forward: ForwardPass, site: int) -> None:
    mutator, share, near, bound = forward.mutator, 0.25, 0.0, _most_error(forward, site)
    far = max(-mutator.lowest[site], mutator.highest[site])
    for _ in range(3):
        weight, share = near + share * (far - near), 0.5
        if _error_with_new_factor(forward, site, weight) > bound:
            far = forward.largest_new_weight[site] = weight
        else:
            near = weight


@kernel
def _narrow_steps(forward: ForwardPass, site: int) -> None:
    """A longer step leaves more of that error, so once it alone is past the horizon, all longer steps are."""
    mutator, share, near_down, near_up, bound = forward.mutator, 0.25, 0.0, 0.0, _most_error(forward, site)
    far_down, far_up = mutator.lowest[site], mutator.highest[site]
    for _ in range(3):
        down, up, share = near_down + share * (far_down - near_down), near_up + share * (far_up - near_up), 0.5
        below, above = _errors_pushed_away(forward, site, down, up)
        near_down, far_down = (near_down, down) if below > bound else (down, far_down)
        near_up, far_up = (near_up, up) if above > bound else (up, far_up)
    forward.lowest_step[site], forward.highest_step[site] = far_down, far_up


@inline_kernel
def _can_narrow(forward: ForwardPass, site: int) -> bool:
    """Where a step moves each level of one output along one line, and the loss is the plain squared error."""
    conditions = forward.conditions
    is_plain = not (
        conditions.step_rows | conditions.has_dont_cares | forward.parent.is_noisy | forward.scoring.measure
    )
    return is_plain and forward.mutator.gene[site] < forward.parent.outputs


@inline_kernel
def _adds_new_coin(forward: ForwardPass, move: Move) -> bool:
    """A binary factor that neither the parent nor its target reads."""
    conditions, mutator = forward.conditions, forward.mutator
    if not (conditions.source.chance_on and mutator.operator[move.site] == ADD and move.candidate < mutator.factors):
        return False
    return not 0 < conditions.slot_of[move.candidate] <= forward.parent_slots


@inline_kernel
def _count_try(forward: ForwardPass, site: int, is_new: bool) -> None:
    """Narrowing pays only at a site that is tried often."""
    operator = forward.mutator.operator[site]
    if is_new or operator == SCALE or changes_a_weight(operator):
        forward.tries[site] += 1
        if forward.tries[site] == _TRIES_BEFORE_NARROWING and _can_narrow(forward, site):
            if is_new:
                _narrow_new_weights(forward, site)
            else:
                _narrow_steps(forward, site)


@entry_point
def change_of_loss(forward: ForwardPass, move: Move, horizon: float) -> float:
    conditions, mutator, mutant = forward.conditions, forward.mutator, forward.mutant
    cost, replaced = forward.site_cost[move.site], forward.parent_loss
    if mutator.operator[move.site] == IDENTICAL:
        return 0.0 if forward.parent_lives else LETHAL_LOSS
    make_room(conditions, forward.parent_slots, 1)
    is_built, is_new = math.isnan(cost), _adds_new_coin(forward, move)
    if is_built:
        if not try_out(mutator, move):
            return LETHAL_LOSS
        cost = added_cost(forward.costs, mutator.parent, mutator.trial)
        if not is_laid_out(mutant, mutator.trial, conditions):
            lay_out(mutant, mutator.trial, conditions, MUTANT_LEVELS)
        take_weights(mutant, mutator.trial)
        forward.patched = NONE
    else:
        if move.candidate >= mutator.factors:
            cost = cost_of_move(forward.costs, mutator, move)
        if cost == math.inf or (is_new and abs(move.step) > forward.largest_new_weight[move.site]):
            return math.inf
        _patch(forward, move)
        if mutant.outputs > 1 and not forward.scoring.measure:
            replaced = 0.0
            for turn in range(mutant.planned):
                if mutant.gene[turn] < mutant.outputs:
                    replaced += forward.parent.error[mutant.gene[turn]]
    rows, weights = conditions.rows, conditions.weights
    if conditions.kind == ENUMERATED:
        enumerate_bits(conditions, forward.parent_slots)  # the spare bit only repeats the parent's conditions
    if not is_built:
        _count_try(forward, move.site, is_new)
    if conditions.used > forward.parent_slots:
        conditions.rows, conditions.weights = rows, weights
    if conditions.tally:
        tally(conditions, forward.parent_slots, conditions.used)
    rounding = 0.0 if forward.scoring.measure else _ROUNDING * replaced
    loss = _loss(forward, mutant, mutator.trial, MUTANT_LEVELS, replaced + rounding + horizon - cost)
    conditions.rows, conditions.weights = rows, weights
    return cost if abs(loss - replaced) <= rounding else loss - replaced + cost


ForwardPass._methods = {
    "renew": renew,
    "loss_of": loss_of,
    "prepare": prepare,
    "screen_site": screen_site,
    "change_of_loss": change_of_loss,
}
