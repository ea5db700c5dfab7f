"""The evaluators of one world. Which form each takes follows from the scenario, never from timing."""

import functools
import math

from transnet.compiled.callbacks import Callbacks
from transnet.compiled.calls import link
from transnet.compiled.random import new_stream
from transnet.evaluators.forward import build
from transnet.evaluators.forward.conditions import BANKS, Conditions
from transnet.evaluators.forward.evaluator import ForwardPass
from transnet.evaluators.forward.ideal import check_formulas
from transnet.evaluators.interface import WHOLE_ORGANISMS, Evaluator
from transnet.evaluators.linear import focus
from transnet.evaluators.linear.brood import move_focus, new_brood
from transnet.evaluators.linear.evaluator import FocusedParabolas, Parabolas, SampledParabolas
from transnet.evaluators.linear.expectation import Expectation, new_expectation
from transnet.evaluators.linear.sample import new_sample
from transnet.evaluators.linear.shared_sample import new_shared_sample
from transnet.evaluators.linear.signals import new_signals
from transnet.evaluators.linear.spectrum import BYTES_PER_MOVE, new_spectrum
from transnet.evaluators.plugins import check_scoring, plug_in
from transnet.machine import check_memory
from transnet.model.costs import Costs
from transnet.model.genotype import Genotypes, pack
from transnet.model.mutants import try_out
from transnet.model.setting import Setting
from transnet.model.sites import new_mutator
from transnet.model.topology import new_topology
from transnet.scenario.exactness import can_be_solved, enumerated_bits, estimate_size, has_closed_form, is_enumerable
from transnet.scenario.problem import Problem
from transnet.scenario.schema import Scenario


def most_genes(scenario: Scenario, outputs: int, capacity: int) -> int:
    """In an organism of so many rows, or in a mutant that is tried out before it is found lethal."""
    network = scenario.network
    return outputs + (1 if network.max_depth == 1 and not network.feedback else capacity)


def check_sample_memory(scenario: Scenario, problem: Problem, capacity: int, copies: int = 1) -> None:
    samples = scenario.selection.samples if isinstance(scenario.selection.samples, int) else 0
    genes = most_genes(scenario, problem.outputs, capacity)
    columns = min(capacity + problem.true_edges, problem.factors + problem.outputs)
    row_bytes = 8.0 * (genes + columns + 2)
    if not has_closed_form(scenario):
        columns = 5 * problem.factors if scenario.plugins else columns
        row_bytes = 4.0 * (BANKS * genes + columns + 12) * (scenario.time.steps or 1 if scenario.time else 1)
    what = f"A sample of {samples:,} {'episodes' if scenario.time else 'draws'}"
    check_memory(copies * samples * row_bytes, what, 'Use fewer samples or workers, or samples = "exact".')


def _builds_mutants(scenario: Scenario) -> bool:
    """Whether some move's loss, cost or fate can only be told by trying it out."""
    rates, selection = scenario.mutation.rates or {}, scenario.selection
    has_costs = selection.edge_cost or selection.depth_cost
    return bool(rates) and (not can_be_solved(scenario) or bool(has_costs or rates.get("duplicate")))


class Workbench:
    """Scratch space for organisms of up to `capacity` rows, which are examined one at a time."""

    def __init__(self, setting: Setting, capacity: int) -> None:
        scenario, outputs = setting.scenario, len(setting.names.outputs)
        self.setting, self.callbacks, self.stream = setting, Callbacks(), new_stream(scenario.seed or 0)
        genes = most_genes(scenario, outputs, capacity)
        self.mutator = new_mutator(scenario, setting.names.factor_count, outputs, capacity, genes)
        if _builds_mutants(scenario):
            link(self.mutator, try_out)
        self._forward_passes: list[ForwardPass] = []

    @functools.cached_property
    def expected(self) -> Evaluator:
        """The expected loss: exact where that is cheap, else on conditions that selection never sees."""
        scenario, environment = self.setting.scenario, self.setting.environment
        if has_closed_form(scenario):
            return self._parabolas(0)
        if not is_enumerable(scenario, environment.kind, environment.smoothness):
            return self.on_fixed_sample(estimate_size(scenario, environment.factors))
        if environment.table is not None:
            return self.on_fixed_sample(0)
        true_edges = max(map(len, self.setting.targets))
        bits, is_enough = enumerated_bits(scenario, environment.factors, len(self.setting.names.outputs), true_edges)
        forward = self._forward_pass(build.enumerated(self.setting, self.mutator, bits))
        if not is_enough:
            forward.estimate = self.on_fixed_sample(estimate_size(scenario, environment.factors))
            forward.estimate.bind(*WHOLE_ORGANISMS)
        return forward

    @functools.cached_property
    def seen(self) -> Evaluator:
        """The loss that selection sees."""
        samples = self.setting.scenario.selection.samples
        if not isinstance(samples, int):
            return self.expected
        if has_closed_form(self.setting.scenario) and not self.setting.environment.chance_on:
            return self._parabolas(samples)
        return self._forward_pass(build.drawn(self.setting, self.mutator, samples, is_fresh=True))

    def on_fixed_sample(self, draws: int, *, is_trial: bool = False) -> ForwardPass:
        """With 0 draws, on the whole table."""
        return self._forward_pass(build.drawn(self.setting, self.mutator, draws, is_fresh=False), is_trial)

    def expect_relatives(self) -> None:
        """From now on only whole organisms are scored, and most have genes in common."""
        for forward in self._forward_passes:
            build.remember_genes(forward, self.setting)

    def check(self) -> None:
        """After a kernel has run: raise what a plug-in or a formula did wrong in it."""
        self.callbacks.check()
        for forward in self._forward_passes:
            check_scoring(forward.scoring)
            check_formulas(forward.ideal, self.setting.names)

    def widen_solver(self) -> None:
        assert isinstance(self.seen, Parabolas)
        moves = 2 * self.seen.spectrum.moves
        check_memory(moves * BYTES_PER_MOVE, "Selecting from this brood", "Use fewer offspring or more samples.")
        self.seen.spectrum = new_spectrum(moves)

    @functools.cached_property
    def _expectation(self) -> Expectation:
        return new_expectation(new_signals(self.setting.environment, self.mutator.parent, self._targets.capacity))

    @functools.cached_property
    def _targets(self) -> Genotypes:
        return pack(self.setting.targets)

    def _parabolas(self, samples: int) -> Evaluator:
        setting, shape = self.setting, self.mutator.parent
        is_focused = not samples and setting.scenario.network.max_depth == 1 and shape.outputs >= focus.LEAST_OUTPUTS
        if is_focused:
            one_gene = new_topology(1, min(shape.genotype.capacity, setting.names.factor_count), 1, False)
            expectation = new_expectation(new_signals(setting.environment, one_gene, self._targets.capacity))
        else:
            expectation = self._expectation
        sample = new_sample(expectation.signals, setting.environment, self.stream.seed, samples)
        evaluator = (SampledParabolas if samples else FocusedParabolas if is_focused else Parabolas)(
            spectrum=new_spectrum(256), shared=new_shared_sample(sample), targets=self._targets, moves_are_cheap=True
        )
        self._fit_out(evaluator)
        brood = evaluator.brood = new_brood(self.mutator, expectation, sample, self.stream, evaluator.costs)
        if is_focused:
            brood.is_focused, brood.focus = True, focus.new_focus(shape, self._targets, expectation)
            link(brood, move_focus)
        return evaluator

    def _forward_pass(self, conditions: Conditions, is_trial: bool = False) -> ForwardPass:
        forward = build.new_forward_pass(self.setting, self.mutator, conditions)
        self._fit_out(forward)
        plug_in(forward, self.setting.scenario.plugins or {}, self.callbacks, is_trial=is_trial)
        self._forward_passes.append(forward)
        return forward

    def _fit_out(self, evaluator: Evaluator) -> None:
        evaluator.mutator, evaluator.stream, evaluator.costs = self.mutator, self.stream, Costs()
        evaluator.horizon = math.inf
        for name in ("screened_in", "lowest_step", "highest_step"):
            setattr(evaluator, name, len(self.mutator.operator))
