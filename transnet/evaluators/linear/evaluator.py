"""The evaluator of linear genes under squared loss."""

import math

from transnet.compiled.calls import entry_point
from transnet.compiled.jit import inline_kernel, kernel
from transnet.evaluators.interface import LARGEST_LOSS, Evaluator, loss_of
from transnet.evaluators.linear import solve
from transnet.evaluators.linear.brood import Brood, Parabola, change_at, expand, is_scored, score_site, site_parabola
from transnet.evaluators.linear.expectation import expected_loss
from transnet.evaluators.linear.focus import total_loss
from transnet.evaluators.linear.shared_sample import SharedSample, restart_products, sample_loss
from transnet.evaluators.linear.signals import express
from transnet.evaluators.linear.spectrum import Spectrum
from transnet.model.genotype import Genotypes
from transnet.model.mutation import ADD, NONE, RECRUIT, SCALE, Move, changes_a_weight, set_move
from transnet.model.sites import candidates

_SCREENED_PER_MOVE = 64  # factors of a table that are screened in the time of listing one move


class Parabolas(Evaluator):
    brood: Brood
    spectrum: Spectrum
    shared: SharedSample
    targets: Genotypes  # a row for each member
    member: int


@entry_point
def renew(evaluator: Parabolas, member: int) -> None:
    evaluator.member = member
    restart_products(evaluator.shared, evaluator.stream.replicate, evaluator.stream.generation)


@inline_kernel
def _bounded(loss: float) -> float:
    return max(loss, 0.0) if loss < LARGEST_LOSS else LARGEST_LOSS


@entry_point
def _expected_loss(evaluator: Parabolas) -> float:
    express(evaluator.brood.signals, evaluator.targets, evaluator.member)
    return _bounded(expected_loss(evaluator.brood.expectation))


@entry_point
def _sample_loss(evaluator: Parabolas) -> float:
    express(evaluator.brood.signals, evaluator.targets, evaluator.member)
    return _bounded(sample_loss(evaluator.shared))


@entry_point
def prepare(evaluator: Parabolas) -> None:
    brood = evaluator.brood
    express(brood.signals, evaluator.targets, evaluator.member)
    brood.horizon = evaluator.horizon
    expand(brood)
    brood.number += 1
    evaluator.parent_loss = brood.parent_loss


@kernel
def _steps_within(parabola: Parabola, horizon: float) -> tuple[float, float]:
    """A range that holds every step at which the parabola is within the horizon, with a margin for rounding."""
    curvature, pull, constant = parabola
    if not curvature > 0.0:
        return (math.inf, -math.inf) if pull == 0.0 and constant > horizon else (-math.inf, math.inf)
    square = pull * pull * (1.0 + 1e-9) + curvature * (horizon - constant)
    if square < 0.0:
        return math.inf, -math.inf
    reach = math.sqrt(square) * (1.0 + 1e-9)
    return (pull - reach) / curvature, (pull + reach) / curvature


@entry_point
def screen_site(evaluator: Parabolas, site: int) -> None:
    brood, operator = evaluator.brood, evaluator.mutator.operator[site]
    if not is_scored(brood, site):
        score_site(brood, site)
    lowest, highest = -math.inf, math.inf
    if operator == ADD:
        lowest, highest = -brood.widest[site], brood.widest[site]
    elif operator != RECRUIT:
        lowest, highest = _steps_within(site_parabola(brood, site), evaluator.horizon)
    evaluator.lowest_step[site], evaluator.highest_step[site] = lowest, highest


@entry_point
def change_of_loss(evaluator: Parabolas, move: Move, horizon: float) -> float:
    step = move.step
    if not is_scored(evaluator.brood, move.site):
        score_site(evaluator.brood, move.site)
    if evaluator.mutator.operator[move.site] == RECRUIT:
        step *= move.inner_weight  # a linear gene only relays its regulator
    return change_at(evaluator.brood, move.site, move.candidate, step, horizon)


@entry_point
def moves_to_solve(evaluator: Parabolas) -> int:
    mutator, signals = evaluator.mutator, evaluator.brood.signals
    listed = candidates(mutator)
    if not signals.table_rows:
        listed += signals.columns + 2 * (signals.modules + 1) - signals.factors
    elif not evaluator.brood.sample.size:
        listed -= signals.factors - signals.factors // _SCREENED_PER_MOVE - signals.columns
    moves = 0
    for site in range(mutator.sites):
        moves += listed if mutator.operator[site] == ADD else 1
    return moves


@entry_point
def solve_first(evaluator: Parabolas, count: float, wanted: float, horizon: float, move: Move) -> None:
    site, candidate, step = solve.solve_first(evaluator.brood, evaluator.spectrum, count, wanted, horizon)
    set_move(move, site, candidate, step)


@entry_point
def solve_near_best(evaluator: Parabolas, count: float, tolerance: float, move: Move) -> None:
    site, candidate, step = solve.solve_near_best(evaluator.brood, evaluator.spectrum, count, tolerance)
    set_move(move, site, candidate, step)


@entry_point
def _loss_by_gene(evaluator: Parabolas) -> float:
    evaluator.brood.focus.member = evaluator.member
    return _bounded(total_loss(evaluator.brood.focus))


@entry_point
def _prepare_by_gene(evaluator: Parabolas) -> None:
    evaluator.brood.horizon, evaluator.parent_loss = evaluator.horizon, loss_of(evaluator)
    evaluator.brood.number += 1


@entry_point
def _screen_by_gene(evaluator: Parabolas, site: int) -> None:
    """By the triangle inequality, from the gene's loss alone, so that most offspring need no signals."""
    mutator, focus = evaluator.mutator, evaluator.brood.focus
    operator, gene, widest = mutator.operator[site], mutator.gene[site], math.inf
    if operator == SCALE or changes_a_weight(operator) or (operator == ADD and mutator.edge[site] == NONE):
        widest = 1.001 * (math.sqrt(focus.loss[gene]) + math.sqrt(focus.loss[gene] + evaluator.horizon))
        if operator == SCALE:  # a factor's mean square is 1, but the gene's level has its own
            widest /= math.sqrt(max(focus.power[gene], 0.0))
    evaluator.lowest_step[site], evaluator.highest_step[site] = -widest, widest


@entry_point
def _moves_to_solve_by_gene(evaluator: Parabolas) -> int:
    mutator, signals = evaluator.mutator, evaluator.brood.signals
    listed = mutator.parent.edges + evaluator.targets.size[evaluator.member] + 2 * mutator.parent.genes
    return (
        mutator.sites
        + listed
        + (signals.factors // _SCREENED_PER_MOVE * mutator.parent.genes if signals.table_rows else 0)
    )


class FocusedParabolas(Parabolas):
    pass


class SampledParabolas(Parabolas):
    pass


Parabolas._methods = {
    "renew": renew,
    "loss_of": _expected_loss,
    "prepare": prepare,
    "screen_site": screen_site,
    "change_of_loss": change_of_loss,
    "moves_to_solve": moves_to_solve,
    "solve_first": solve_first,
    "solve_near_best": solve_near_best,
}
SampledParabolas._methods = Parabolas._methods | {"loss_of": _sample_loss}
FocusedParabolas._methods = Parabolas._methods | {
    "loss_of": _loss_by_gene,
    "prepare": _prepare_by_gene,
    "screen_site": _screen_by_gene,
    "moves_to_solve": _moves_to_solve_by_gene,
}
