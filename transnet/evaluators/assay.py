"""Losses of given organisms, for analysis. They come from the evaluators that evolution uses."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from transnet.compiled.calls import entry_point
from transnet.compiled.struct import Floats, Ints, Struct
from transnet.evaluators.forward.conditions import ENUMERATED, Conditions
from transnet.evaluators.forward.evaluator import ForwardPass
from transnet.evaluators.interface import LARGEST_LOSS, WHOLE_ORGANISMS, Evaluator, loss_of, renew
from transnet.evaluators.linear.evaluator import FocusedParabolas, Parabolas
from transnet.evaluators.linear.knockouts import LinearKnockouts
from transnet.evaluators.workbench import Workbench
from transnet.model.costs import Costs, cost_of
from transnet.model.genotype import Edges, Genotypes, as_edges, pack
from transnet.model.mutation import NONE
from transnet.model.setting import Setting
from transnet.model.topology import retrace


class Scores(Struct):
    costs: Costs
    values: Floats
    edited: int  # the one gene whose weights differ from those last scored, or NONE


@entry_point
def _score(evaluator: Evaluator, member: int, organisms: Genotypes, count: int, scores: Scores) -> None:
    shape = evaluator.mutator.parent
    renew(evaluator, member)
    for row in range(count):
        retrace(shape, organisms, row, scores.edited)
        scores.values[row] = loss_of(evaluator) + cost_of(scores.costs, shape.edges, shape.longest_path)


class Assay:
    """Scores organisms of up to `capacity` rows in one world: by their expected loss."""

    def __init__(self, setting: Setting, capacity: int, trial_draws: int | None = None) -> None:
        """With `trial_draws`, on a fixed sample of that size, and with every plug-in's answer checked."""
        self.bench = Workbench(setting, capacity)
        if trial_draws is None:
            self.evaluator = self.bench.expected
        else:
            self.evaluator = self.bench.on_fixed_sample(trial_draws, is_trial=True)
        self.evaluator.bind(*WHOLE_ORGANISMS)

    def _scored(
        self, evaluator: Evaluator, member: int, organisms: Genotypes, scores: Scores, edited: int = NONE
    ) -> Floats:
        scores.edited = edited
        _score(evaluator, member, organisms, len(scores.values), scores)
        self.bench.check()
        return scores.values

    def losses(self, organisms: Sequence[Edges], member: int = 0) -> Floats:
        return self._scored(self.evaluator, member, pack(organisms), Scores(costs=Costs(), values=len(organisms)))

    def as_selected(self, organisms: Genotypes, replicate: int, generation: int) -> Floats:
        """What selection would see of the first member: the loss on that generation's sample, and the costs."""
        bench, selection = self.bench, self.bench.setting.scenario.selection
        bench.seen.bind(*WHOLE_ORGANISMS)
        bench.stream.replicate, bench.stream.generation = replicate, generation
        costs = Costs(of_edge=selection.edge_cost, of_layer=selection.depth_cost)
        return self._scored(bench.seen, 0, organisms, Scores(costs=costs, values=len(organisms.size)))

    def knockout_losses(self, organism: Edges, cuts: Iterable[Ints], member: int = 0) -> Floats:
        """The loss with the weights of each of `cuts`, a list of positions of edges, at 0."""
        cuts = list(cuts)
        # The shortcut holds only where a cut's edges all come from one regulator.
        if type(self.evaluator) is Parabolas and all(len(cut) < 2 or not np.ptp(organism[cut, 1]) for cut in cuts):
            (loss,) = self.losses([organism], member)
            changes = np.fromiter(map(LinearKnockouts(self.evaluator).change_without, cuts), float)
            return np.fmin(loss + changes, LARGEST_LOSS).clip(0)
        packed, scores, losses = pack([organism]), Scores(costs=Costs(), values=1), []
        is_focused, is_whole = isinstance(self.evaluator, FocusedParabolas), False
        for cut in cuts:
            # Where a gene is scored alone, it pays to put an edge back at once, so that nothing need be compared.
            gene = int(packed.gene[cut[0]]) if is_focused and len(cut) == 1 else NONE
            packed.weight[cut] = 0.0
            losses.append(self._scored(self.evaluator, member, packed, scores, gene if is_whole else NONE)[0])
            packed.weight[cut] = organism[cut, 2]
            if is_whole := gene != NONE:
                self._scored(self.evaluator, member, packed, scores, gene)
        return np.array(losses)

    def link_effects(self, organism: Edges, outputs: Ints, factors: Ints, member: int = 0) -> Floats:
        """The change in each output's own loss, without the factor beside it, which has a path to it."""
        if type(self.evaluator) is Parabolas:
            self.losses([organism], member)
            return LinearKnockouts(self.evaluator).changes_by_link(outputs, factors)
        if isinstance(self.evaluator, FocusedParabolas):  # one layer, in which a link is an edge
            row_of = {(gene, factor): row for row, (gene, factor, _) in enumerate(organism.tolist())}
            cuts = [np.array([row_of[link]]) for link in zip(outputs.tolist(), factors.tolist(), strict=True)]
            return self.knockout_losses(organism, cuts, member) - self.losses([organism], member)
        before, effects = self._losses_by_output(organism, member), np.empty(len(outputs))
        order = np.argsort(factors, kind="stable")
        for links in np.split(order, np.unique(factors[order], return_index=True)[1][1:]):
            mutant = organism.copy()
            mutant[organism[:, 1] == factors[links[0]], 2] = 0.0
            effects[links] = self._losses_by_output(mutant, member)[outputs[links]] - before[outputs[links]]
        return effects

    def _losses_by_output(self, organism: Edges, member: int) -> Floats:
        self.losses([organism], member)
        forward = self.evaluator
        assert isinstance(forward, ForwardPass)
        if forward.conditions.kind == ENUMERATED and forward.parent_slots > forward.conditions.most_bits:
            forward = forward.estimate
            assert isinstance(forward, ForwardPass)
        return np.nan_to_num(forward.parent.error, nan=LARGEST_LOSS, posinf=LARGEST_LOSS)

    @property
    def conditions(self) -> Conditions:
        assert isinstance(self.evaluator, ForwardPass)
        return self.evaluator.conditions

    def column(self, start: int) -> Floats:
        """A column of a trial, after a loss: its scored rows."""
        conditions = self.conditions
        return conditions.values[start + conditions.scored_rows[: conditions.scored]].astype(np.float64)


def ideal_moments(setting: Setting) -> tuple[Floats, Floats]:
    """The mean and the mean square of each output's ideal level. Raises if a formula gives no number."""
    plugins = {name: each for name, each in (setting.scenario.plugins or {}).items() if name == "environment"}
    assay = Assay(replace(setting, scenario=setting.scenario.model_copy(update={"plugins": plugins})), 1)
    assay.losses([as_edges([])])
    forward = assay.evaluator
    assert isinstance(forward, ForwardPass)
    if not forward.ideal.rows:  # too many factors to enumerate
        forward = forward.estimate
        assert isinstance(forward, ForwardPass)
    conditions, outputs = forward.conditions, len(setting.names.outputs)
    weights = conditions.values[conditions.weights :][: conditions.rows].astype(np.float64)
    ideal = conditions.values[conditions.first_ideal :][: outputs * conditions.stride].reshape(outputs, -1)
    ideal = ideal[:, : conditions.rows].astype(np.float64)
    return ideal @ weights / weights.sum(), ideal**2 @ weights / weights.sum()
