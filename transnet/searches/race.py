"""Learners search one replicate's problem side by side, a round at a time."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from transnet.compiled.struct import Floats
from transnet.evaluators.assay import Assay
from transnet.model.experiment import Experiment
from transnet.model.genotype import Edges
from transnet.sal.loop import Method, Search
from transnet.scenario.genes import Genes
from transnet.scenario.schedule import World
from transnet.searches.space import ENCODINGS, Encoding, Networks

_LEARNER = 100  # a replicate's random stream, apart from those of its target and founder


@dataclass(frozen=True)
class Entry:
    """A learner, and how it is to search."""

    name: str
    method: Method
    encoding: str
    options: Mapping[str, Any] = field(default_factory=dict)


def encoding_of(experiment: Experiment, name: str) -> Encoding:
    (fan_in, _, max_weight), problem, genes = experiment.limits, experiment.problem, Genes.of(experiment.scenario)
    return ENCODINGS[name](problem.factors, problem.outputs, fan_in, max_weight, genes.has_basal(genes.output_gate))


def assay_of(experiment: Experiment, replicate: int) -> Assay:
    rows = min(experiment.limits[0], experiment.problem.factors) + 1
    return Assay(experiment.setting(World(), [replicate]), rows * experiment.problem.outputs)


class Runner:
    """One learner in one replicate. It holds the network that scored best, as that is all it can know."""

    def __init__(self, experiment: Experiment, entry: Entry, budget: int, replicate: int, assay: Assay) -> None:
        self.assay, self.scenario = assay, experiment.scenario
        self.encoding = encoding_of(experiment, entry.encoding)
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
        self._note()

    @property
    def done(self) -> bool:
        epsilon = self.scenario.epsilon if self.scenario.stop_at_success else None
        return self.search.done or (epsilon is not None and self.steps[-1][1] <= epsilon)

    def ask(self) -> Networks:
        return self.encoding.decode(self.search.ask())

    def tell(self, scores: Floats) -> None:
        search, best_score = self.search, self.search.fun
        search.tell(scores)
        if search.fun != best_score:
            self.held = self.encoding.decode(search.x[None]).edges(0)
            self._note()
        elif search.done:
            self.steps.append((search.nfev, self.steps[-1][1]))

    def _note(self) -> None:
        self.steps.append((self.search.nfev, float(self.assay.losses([self.held])[0])))


def race(
    experiment: Experiment,
    entries: Sequence[Entry],
    budget: int,
    replicate: int,
    on_round: Callable[[float], None] | None = None,
) -> list[Runner]:
    """Run each entry to its end. None affects another. `on_round` is told what share of the work is done."""
    assay = assay_of(experiment, replicate)
    runners = [Runner(experiment, entry, budget, replicate, assay) for entry in entries]
    for number in itertools.count(1):
        running = [runner for runner in runners if not runner.done]
        if not running:
            break
        # A round is scored as selection would score the generation of that number.
        asked = [runner.ask() for runner in running]
        scores = assay.as_selected(
            Networks(*map(np.concatenate, zip(*asked, strict=True))).genotypes(), replicate, number
        )
        ends = np.cumsum([len(networks.weights) for networks in asked])
        for runner, its_scores in zip(running, np.split(scores, ends[:-1]), strict=True):
            runner.tell(its_scores)
        if on_round:
            on_round(1 - sum(budget - runner.search.nfev for runner in running) / (budget * len(runners)))
    return runners
