"""Learners search one replicate's problem side by side, a round at a time."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from transnet.model.experiment import Experiment
from transnet.model.genotype import Edges
from transnet.sal.loop import Method, Search
from transnet.searches.loss import RoundSample, expected_losses
from transnet.searches.space import ENCODINGS, Encoding, Networks

# Random streams of a replicate, apart from those of its target and founder.
_LEARNER, _SAMPLE = 100, 101


@dataclass(frozen=True)
class Entry:
    """A learner, and how it is to search."""

    name: str
    method: Method
    encoding: str
    options: Mapping[str, Any] = field(default_factory=dict)


def encoding_of(experiment: Experiment, name: str) -> Encoding:
    fan_in, _, max_weight = experiment.limits
    return ENCODINGS[name](experiment.problem.factors, experiment.problem.outputs, fan_in, max_weight)


class Runner:
    """One learner in one replicate. It holds the network that scored best, as that is all it can know."""

    def __init__(self, experiment: Experiment, entry: Entry, budget: int, replicate: int) -> None:
        self.environment, self.scenario = experiment.environments[0], experiment.scenario
        self.encoding = encoding_of(experiment, entry.encoding)
        self.target = Networks.of(experiment.target_edges(0, [replicate])[0], experiment.problem.outputs)
        self.held: Edges = experiment.founder.draw(experiment.seed, replicate)
        bounds, integrality = self.encoding.box()
        self.search = Search(
            bounds,
            budget,
            entry.method,
            np.random.SeedSequence(experiment.seed, spawn_key=(replicate, _LEARNER)),
            integrality=integrality,
            x0=self.encoding.encode(self.held),
            options=entry.options,
        )
        self.steps: list[tuple[int, float]] = []
        """Evaluations and expected loss: at the start, whenever the network held changes, and at the end."""
        self._note(Networks.of(self.held, experiment.problem.outputs, self.encoding.fan_in))

    @property
    def done(self) -> bool:
        epsilon = self.scenario.epsilon if self.scenario.stop_at_success else None
        return self.search.done or (epsilon is not None and self.steps[-1][1] <= epsilon)

    def advance(self, sample: RoundSample | None) -> None:
        """Score a round as selection would: on `sample`, else by the expected loss, and with the costs."""
        search, selection = self.search, self.scenario.selection
        networks, best_score = self.encoding.decode(search.ask()), search.fun
        if sample:
            losses = sample.losses(networks, self.target)
        else:
            losses = expected_losses(self.environment, networks, self.target)
        edges = np.count_nonzero(networks.weights, axis=(1, 2))
        search.tell(losses + selection.edge_cost * edges + selection.depth_cost * (edges > 0))
        if search.fun != best_score:
            self._note(self.encoding.decode(search.x[None]))
        elif search.done:
            self.steps.append((search.nfev, self.steps[-1][1]))

    def _note(self, network: Networks) -> None:
        self.held = network.edges(0)
        self.steps.append((self.search.nfev, float(expected_losses(self.environment, network, self.target)[0])))


def race(
    experiment: Experiment,
    entries: Sequence[Entry],
    budget: int,
    replicate: int,
    on_round: Callable[[float], None] | None = None,
) -> list[Runner]:
    """Run each entry to its end. None affects another. `on_round` is told what share of the work is done."""
    runners = [Runner(experiment, entry, budget, replicate) for entry in entries]
    for number in itertools.count():
        running = [runner for runner in runners if not runner.done]
        if not running:
            break
        sample = None
        if experiment.samples:
            seed = np.random.SeedSequence(experiment.seed, spawn_key=(replicate, _SAMPLE, number))
            sample = RoundSample(experiment.environments[0], experiment.samples, seed)
        for runner in running:
            runner.advance(sample)
        if on_round:
            on_round(1 - sum(budget - runner.search.nfev for runner in running) / (budget * len(runners)))
    return runners
