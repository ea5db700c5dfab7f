"""The evaluators of one world. Which form each takes follows from the scenario, never from timing."""

import functools
import math
from collections.abc import Callable
from typing import TypeVar

import numpy as np

from transnet.compiled.callbacks import Callbacks
from transnet.compiled.random import new_stream
from transnet.compiled.struct import Struct
from transnet.errors import TransnetError
from transnet.evaluators.forward.conditions import Conditions, drawn, enumerated, tallied
from transnet.evaluators.forward.evaluator import ForwardPass, new_forward_pass
from transnet.evaluators.forward.ideal import check_formulas
from transnet.evaluators.interface import WHOLE_ORGANISMS, Evaluator
from transnet.evaluators.linear.evaluator import Parabolas, new_parabolas
from transnet.evaluators.linear.solve import new_spectrum
from transnet.evaluators.noise import with_noise
from transnet.evaluators.plugins import check_scoring, plug_in
from transnet.machine import check_memory, free_memory
from transnet.model.experiment import Experiment, Task
from transnet.model.mutants import new_mutator
from transnet.scenario.features import MOST_EXACT_BITS, enumerated_bits, estimate_size, is_enumerable, most_read
from transnet.scenario.schedule import World

_Record = TypeVar("_Record", bound=Struct)
_SURELY_MET = 5  # conditions that a sample is expected to hold, of which it then nearly always holds one
_SURELY_FITS = 250_000  # cells of a linear evaluator, which then takes less memory than is ever checked


def allocated_bytes(*records: Struct) -> int:
    """Of the arrays of these records and of all that they hold, but for a `table`, which is the environment's."""
    reached, arrays = list(records), {}
    for record in reached:
        for name, value in vars(record).items():
            if isinstance(value, np.ndarray) and not name.endswith("table"):
                arrays[id(value)] = value.nbytes
            elif isinstance(value, Struct) and value not in reached:
                reached.append(value)
    return sum(arrays.values())


def check_workbenches(experiment: Experiment, capacity: int, copies: int) -> None:
    """Refuse a run whose evaluators would not fit in memory, by making them for each size of environment."""
    widest = max(each.factors + getattr(each.table, "size", 0) for each in experiment.environments)
    cells = copies * (widest + capacity) * (capacity + experiment.samples)
    if cells < _SURELY_FITS and experiment.features.has_closed_form:
        return
    sizes = [
        (each.kind, getattr(each.table, "size", 0), getattr(each.episodes, "size", 0))
        for each in experiment.environments
    ]
    for position in map(sizes.index, dict.fromkeys(sizes)):
        bench = Workbench(experiment.task(World(environment=position), [0]), capacity, copies=copies)
        _ = bench.expected, bench.seen


def _tallied_bits(task: Task, samples: int) -> int:
    """The factors of a parent and one mutant, if a sample has more draws than they have combinations; or else 0."""
    scenario, environment = task.scenario, task.environment
    is_plain = is_enumerable(scenario, environment.kind, 0) and not (scenario.network.noise or scenario.development)
    if environment.chance_on != 0.5 or not is_plain or task.has_random_target:  # whose size would differ by batch
        return 0
    read = most_read(scenario, environment.factors, len(task.names.outputs), max(map(len, task.targets)))
    return min(read + 1, environment.factors) if read < min(samples.bit_length(), MOST_EXACT_BITS) else 0


class Workbench:
    """Scratch space for organisms of up to `capacity` rows, which are examined one at a time."""

    def __init__(self, task: Task, capacity: int, *, is_for_analysis: bool = False, copies: int = 1) -> None:
        """It raises a TransnetError rather than make an evaluator of which so many `copies` would not fit in memory."""
        scenario, outputs = task.scenario, len(task.names.outputs)
        self.task, self.callbacks, self.stream = task, Callbacks(), new_stream(scenario.seed or 0)
        # A mutant may be tried out before it is found lethal, so even one layer needs room for another gene.
        genes = outputs + (1 if scenario.network.max_depth == 1 and not scenario.network.feedback else capacity)
        self.mutator = new_mutator(task, capacity, genes)
        self._has_broods = not (is_for_analysis or scenario.population or "mutator" in (scenario.plugins or ()))
        self._copies, self._is_for_analysis = copies, is_for_analysis
        self._forward_passes: list[ForwardPass] = []
        self._made: list[Struct] = []

    @functools.cached_property
    def expected(self) -> Evaluator:
        """The expected loss: exact where that is cheap, else on conditions that selection never sees."""
        scenario, made = self.task.scenario, len(self._forward_passes)
        if scenario.network.noise and not self.task.features.draws_noise:
            return with_noise(self._expected(self.task.without_noise()), scenario.network.noise)
        expected = self._expected(self.task)
        if scenario.development and isinstance(samples := scenario.selection.samples, int):
            # It is a generation's sample that kills. An assay counts as lethal what nearly any sample would.
            for forward in self._forward_passes[made:]:
                forward.development.forgiven = min(_SURELY_MET / samples, 0.5) if self._is_for_analysis else math.inf
        return expected

    def _expected(self, task: Task) -> Evaluator:
        scenario, environment = task.scenario, task.environment
        draws = estimate_size(scenario, environment.factors)
        if task.features.has_closed_form:
            return self._within_memory(lambda: new_parabolas(task, self.mutator, self.stream, 0, None))
        if not is_enumerable(scenario, environment.kind, environment.smoothness):
            return self._forward_pass(task, lambda: drawn(task, self.mutator, draws))
        has_moves = self._has_broods and not isinstance(scenario.selection.samples, int)
        if environment.table is not None:
            return self._forward_pass(task, lambda: drawn(task, self.mutator, 0, has_moves=has_moves))
        true_edges = max(map(len, task.targets))
        bits, is_enough = enumerated_bits(scenario, environment.factors, len(task.names.outputs), true_edges)
        forward = self._forward_pass(task, lambda: enumerated(task, self.mutator, bits, has_moves=has_moves))
        if not is_enough:
            forward.estimate = self._forward_pass(task, lambda: drawn(task, self.mutator, draws))
            forward.estimate.bind(*WHOLE_ORGANISMS)
        return forward

    @functools.cached_property
    def seen(self) -> Evaluator:
        """The loss that selection sees."""
        task, mutator, samples = self.task, self.mutator, self.task.scenario.selection.samples
        if not isinstance(samples, int):
            return self.expected
        if task.features.has_closed_form and not (task.environment.chance_on or task.scenario.network.noise):
            expected = self.expected
            return self._within_memory(lambda: new_parabolas(task, mutator, self.stream, samples, expected))
        if self._has_broods and (bits := _tallied_bits(task, samples)):
            return self._forward_pass(task, lambda: tallied(task, mutator, bits, samples))
        return self._forward_pass(
            task, lambda: drawn(task, mutator, samples, is_fresh=True, has_moves=self._has_broods)
        )

    def on_fixed_sample(self, draws: int, *, is_trial: bool = False) -> ForwardPass:
        """For whole organisms. With 0 draws, on the whole table."""
        return self._forward_pass(self.task, lambda: drawn(self.task, self.mutator, draws), is_trial)

    def for_knockouts(self, genes: int, bits: int, draws: int) -> ForwardPass:
        """With room for the mutants of so many genes: on every combination of `bits` factors, or else on `draws`."""
        task = self.task
        bench, conditions = Workbench(task, 1, is_for_analysis=True), enumerated if bits else drawn
        bench.mutator = new_mutator(task, self.mutator.mutant.capacity, genes)
        bench.mutator.max_genes = genes
        forward = bench._forward_pass(task, lambda: conditions(task, bench.mutator, bits or draws, has_moves=True))
        forward.bind(*WHOLE_ORGANISMS)
        return forward

    def expect_relatives(self) -> None:
        """From now on only whole organisms are scored, and most have genes in common."""
        for forward in self._forward_passes:
            forward.cache_genes()

    def check(self) -> None:
        """After a kernel has run: raise what a plug-in or a formula did wrong in it."""
        self.callbacks.check()
        for forward in self._forward_passes:
            check_scoring(forward.scoring)
            check_formulas(forward.ideal, self.task.names)

    def widen_solver(self) -> None:
        assert isinstance(self.seen, Parabolas)
        spectrum = new_spectrum(2 * self.seen.spectrum.moves)
        check_memory(allocated_bytes(spectrum), "Selecting from this brood", "Use fewer offspring or more samples.")
        self.seen.spectrum = spectrum

    def _forward_pass(self, task: Task, conditions: Callable[[], Conditions], is_trial: bool = False) -> ForwardPass:
        def make() -> ForwardPass:
            forward = new_forward_pass(task, self.mutator, self.stream, conditions())
            plug_in(forward, self.task.scenario.plugins or {}, self.callbacks, is_trial=is_trial)
            return forward

        self._forward_passes.append(self._within_memory(make))
        return self._forward_passes[-1]

    def _within_memory(self, make: Callable[[], _Record]) -> _Record:
        """An array takes no memory until a kernel writes it, so the guard can count the very arrays."""
        scenario = self.task.scenario
        what = f"Scoring networks of up to {self.mutator.mutant.capacity:,} edges"
        if scenario.time and scenario.time.steps:
            what += f" over {scenario.time.steps:,} steps"
        keys = {
            "selection.samples": isinstance(scenario.selection.samples, int),
            "time.steps": scenario.time and scenario.time.steps,
            "network.max_genes": scenario.network.max_genes,
            "workers": self._copies > 1 and scenario.replicates > 1,
        }
        lower = " or ".join(key for key, is_of_use in keys.items() if is_of_use)
        remedy = "Use fewer genes or factors" + (f", or lower {lower}." if lower else ".")
        try:
            record = make()
        except MemoryError:
            free = f"{free_memory() / 1e9:,.1f} GB of memory"
            raise TransnetError(f"{what} needs more than the {free} that are free. {remedy}") from None
        check_memory(self._copies * allocated_bytes(record, *self._made), what, remedy)
        self._made.append(record)
        return record
