"""Learners search one replicate's flat networks side by side. What they cannot do is refused before any work."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from transnet.compiled.random import LEARNERS
from transnet.compiled.struct import Floats, Ints
from transnet.errors import TransnetError, did_you_mean, whole
from transnet.evaluators.assay import Assay
from transnet.model.experiment import Experiment
from transnet.model.genotype import BASAL, Edges, Genotypes, as_edges, without_basal
from transnet.runs.prepare import prepare
from transnet.runs.scheduler import Progress
from transnet.sal.loop import Method, Search
from transnet.sal.methods import MAX_CELLS, METHODS
from transnet.scenario.features import SEARCH, Features, Genes, refuse
from transnet.scenario.schedule import World
from transnet.scenario.source import Settings, is_comparison

SILENT = 0.1
"""A strength of at most this size is no edge, so that networks with fewer edges than allowed can be found."""


class Networks(NamedTuple):
    """Both arrays are networks x outputs x slots. A weight of 0 is no edge, but may be a basal level."""

    regulators: Ints
    weights: Floats

    @property
    def _is_used(self) -> np.ndarray:
        return (self.weights != 0) | (self.regulators == BASAL)

    def genotypes(self) -> Genotypes:
        count, outputs, width = self.weights.shape
        is_used = self._is_used
        ranks = np.where(is_used, self.regulators - 2 * BASAL * np.arange(outputs)[:, None], np.iinfo(np.int64).max)
        order = ranks.reshape(count, -1).argsort(axis=1)
        cells = (order + outputs * width * np.arange(count)[:, None]).ravel()
        return Genotypes(
            capacity=outputs * width,
            size=is_used.sum(axis=(1, 2)),
            gene=order.ravel() // width,
            regulator=self.regulators.ravel()[cells],
            weight=self.weights.ravel()[cells],
        )

    def edges(self, number: int) -> Edges:
        genes, slots = self._is_used[number].nonzero()
        rows = np.column_stack([genes, self.regulators[number, genes, slots], self.weights[number, genes, slots]])
        return as_edges(rows.tolist())


class Encoding(ABC):
    """Writes flat networks as points of a box. Every point is a network within the bounds, and each has a point.

    A *strength* in [-1, 1] stands for a weight: none up to SILENT, then rising evenly to the bound.

    Subclasses write the edges. Any basal levels follow them, each as a share of the bound.
    """

    _IS_FACTOR: tuple[int, ...] = (0,)  # for each variable of one edge, whether it is a factor's number

    def __init__(self, factors: int, outputs: int, max_fan_in: int, max_weight: float, has_basal: bool = False) -> None:
        self.factors, self.outputs, self.max_weight = factors, outputs, max_weight
        self.fan_in, self.basal_levels = min(max_fan_in, factors), outputs if has_basal else 0
        self._edge_variables = outputs * self._per_output()
        self.variables = self._edge_variables + self.basal_levels

    def box(self) -> tuple[Floats, Ints]:
        """The bounds of the variables, and which of them are whole numbers."""
        is_factor = np.pad(np.resize(self._IS_FACTOR, self._edge_variables), (0, self.basal_levels))
        return np.where(is_factor[:, None], [0.0, self.factors - 1], [-1.0, 1.0]), is_factor

    def decode(self, points: Floats) -> Networks:
        networks = self._decode(points[:, : self._edge_variables])
        if not self.basal_levels:
            return networks
        levels = self.max_weight * points[:, self._edge_variables :, None]
        return Networks(
            np.dstack([networks.regulators, np.full(levels.shape, BASAL)]), np.dstack([networks.weights, levels])
        )

    def encode(self, edges: Edges) -> Floats:
        return np.append(self._encode(without_basal(edges)), edges[edges[:, 1] == BASAL, 2] / self.max_weight)

    @abstractmethod
    def _per_output(self) -> int: ...

    @abstractmethod
    def _decode(self, points: Floats) -> Networks: ...

    @abstractmethod
    def _encode(self, edges: Edges) -> Floats: ...

    def _weights(self, strengths: Floats) -> Floats:
        sizes = np.clip((np.abs(strengths) - SILENT) / (1 - SILENT), 0.0, 1.0)
        return np.copysign(sizes * self.max_weight, strengths)

    def _strengths(self, weights: Floats) -> Floats:
        return np.sign(weights) * np.minimum(SILENT + (1 - SILENT) * np.abs(weights) / self.max_weight, 1.0)


class Slots(Encoding):
    """Each output has a slot for each edge allowed: a factor's number and a strength.

    Where slots name the same factor the first with an edge counts, for their sum could break the bound.
    """

    _IS_FACTOR = (1, 0)

    def _per_output(self) -> int:
        return 2 * self.fan_in

    def _decode(self, points: Floats) -> Networks:
        slots = points.reshape(-1, self.fan_in, 2)
        regulators, weights = slots[..., 0].astype(np.int64), self._weights(slots[..., 1])
        rows, named = np.arange(len(slots))[:, None], np.where(weights == 0, -1, regulators)
        order = named.argsort(axis=1, kind="stable")
        named = named[rows, order]
        weights[rows, order[:, 1:]] *= named[:, 1:] != named[:, :-1]
        shape = len(points), self.outputs, self.fan_in
        return Networks(regulators.reshape(shape), weights.reshape(shape))

    def _encode(self, edges: Edges) -> Floats:
        genes, regulators, weights = edges[np.argsort(edges[:, 0], kind="stable")].T
        slots, places = np.zeros((self.outputs, self.fan_in, 2)), np.arange(len(genes)) - np.searchsorted(genes, genes)
        slots[genes.astype(np.int64), places] = np.column_stack([regulators, self._strengths(weights)])
        return slots.ravel()


class Bids(Encoding):
    """Each factor bids a strength for each output, and the largest in size get the edges.

    A winner's weight is its own less that of the best loser, in size. So an edge fades out before another
    takes its place, and the factors' order means nothing.
    """

    def _per_output(self) -> int:
        return self.factors

    def _decode(self, points: Floats) -> Networks:
        # A bid of 0 is the best loser where the fan-in admits every factor.
        bids = np.zeros((len(points) * self.outputs, self.factors + 1))
        bids[:, :-1] = points.reshape(-1, self.factors)
        leaders = np.argpartition(-np.abs(bids), self.fan_in, axis=1)[:, : self.fan_in + 1]
        leading = self._weights(bids[np.arange(len(bids))[:, None], leaders])
        winning, losing = leading[:, :-1], leading[:, -1:]
        weights = np.copysign(np.abs(winning) - np.abs(losing), winning)
        shape = len(points), self.outputs, self.fan_in
        return Networks(np.minimum(leaders[:, :-1], self.factors - 1).reshape(shape), weights.reshape(shape))

    def _encode(self, edges: Edges) -> Floats:
        bids = np.zeros((self.outputs, self.factors))
        bids[edges[:, 0].astype(np.int64), edges[:, 1].astype(np.int64)] = self._strengths(edges[:, 2])
        return bids.ravel()


ENCODINGS: dict[str, type[Slots] | type[Bids]] = {"slots": Slots, "bids": Bids}


LINEAGE = "lineage"


@dataclass(frozen=True)
class Entry:
    """A learner, and how it is to search."""

    name: str
    method: Method
    encoding: str
    options: Mapping[str, Any] = field(default_factory=dict)

    def facts(self) -> dict[str, Any]:
        """What is stored. Code is not, so an entry that needs some has no `method`."""
        facts = {"name": self.name, "encoding": self.encoding}
        if isinstance(self.method, str) and all(isinstance(each, int | float | None) for each in self.options.values()):
            return facts | {"method": self.method, "options": dict(self.options)}
        return facts


def encoding_of(experiment: Experiment, name: str) -> Encoding:
    (fan_in, _, max_weight), problem, genes = experiment.limits, experiment.problem, Genes.of(experiment.scenario)
    return ENCODINGS[name](problem.factors, problem.outputs, fan_in, max_weight, genes.has_basal(genes.output_gate))


def assay_of(experiment: Experiment, replicate: int) -> Assay:
    rows = min(experiment.limits[0], experiment.problem.factors) + 1
    return Assay(experiment.task(World(), [replicate]), rows * experiment.problem.outputs)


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
            np.random.SeedSequence(experiment.seed, spawn_key=(replicate, LEARNERS)),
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


def race(experiment: Experiment, entries: Sequence[Entry], budget: int, replicate: int, tell: Progress) -> list[Runner]:
    """Run each entry to its end. None affects another. After each round, `tell` gets the share of the work done."""
    assay = assay_of(experiment, replicate)
    runners = [Runner(experiment, entry, budget, replicate, assay) for entry in entries]
    for number in itertools.count(1):
        running = [runner for runner in runners if not runner.done]
        if not running:
            break
        # A round is scored as selection would score the generation of that number.
        asked = [runner.ask() for runner in running]
        together = Networks(*map(np.concatenate, zip(*asked, strict=True)))
        scores = assay.as_selected(together.genotypes(), replicate, number)
        ends = np.cumsum([len(networks.weights) for networks in asked])
        for runner, its_scores in zip(running, np.split(scores, ends[:-1]), strict=True):
            runner.tell(its_scores)
        tell(1 - sum(budget - runner.search.nfev for runner in running) / (budget * len(runners)))
    return runners


Methods = Method | Iterable[Method] | Mapping[str, Method]

MAX_BUDGET = 10**8
MAX_VARIABLES = 10_000
_MOST_DEFAULT_BIDS = 1_000
_TABULATING = ("eda", "aco", "cross-entropy")  # these keep a probability for each factor in each slot


def searchable(settings: Settings) -> Experiment:
    """Prepare a scenario of one lineage of flat networks in a fixed world."""
    found = {
        "a comparison": is_comparison(settings),
        "a population": settings.get("population") is not None,
        "changes": settings.get("changes"),
        "plug-ins": settings.get("plugins"),
    }
    refuse(SEARCH, [name for name in found if found[name]])  # before a lineage's defaults are set against them
    experiment = prepare({"folds": 0} | settings | {"record_every": 1})  # gaps would make the lineage look slower
    Features.of(experiment.scenario).refuse(SEARCH)
    return experiment


def make_plan(
    experiment: Experiment,
    budget: int,
    methods: Methods | None,
    encodings: str | Iterable[str] | None,
    options: Mapping[str, Mapping[str, Any]],
) -> tuple[list[Entry], dict[str, Any]]:
    """The entries, and the facts of the search that are stored."""
    budget = whole("budget", budget)
    if budget > MAX_BUDGET:
        raise TransnetError(f"budget is {budget:,}; the limit is {MAX_BUDGET:,} evaluations.")
    notes: list[str] = []
    named, chosen = _named(list(METHODS) if methods is None else methods), _encodings(experiment, encodings, notes)
    if methods is None:
        slots = encoding_of(experiment, "slots")
        if slots.factors * slots.fan_in * slots.outputs > MAX_CELLS / 100:
            named = {name: name for name in named if name not in _TABULATING}
            notes.append(f"Left out {', '.join(_TABULATING)}, which are slow with so many factors.")
    if not isinstance(options, Mapping):
        raise TransnetError(f"options should be a dict such as {{'ga': {{'batch': 50}}}}, not {options!r}.")
    for name, settings in options.items():
        if name not in named or not isinstance(settings, Mapping):
            raise TransnetError(
                f"options takes a dict for any of the methods ({', '.join(named)}), as in {{'ga': {{'batch': 50}}}}; "
                f"it has {name!r}: {settings!r}."
            )
    entries = [Entry(name, named[name], encoding, options.get(name, {})) for name in named for encoding in chosen]
    assay = assay_of(experiment, 0)
    for entry in entries:
        Runner(experiment, entry, budget, 0, assay)  # the loop checks the method and its options
    return entries, {"entries": [entry.facts() for entry in entries], "budget": budget, "notes": notes}


def _named(methods: Any) -> dict[str, Method]:
    if isinstance(methods, Mapping):
        pairs = [(str(name), method) for name, method in methods.items()]
    else:
        listed = methods if isinstance(methods, Iterable) and not isinstance(methods, str) else [methods]
        pairs = [(getattr(method, "__name__", str(method)), method) for method in listed]
    names = [name for name, _ in pairs]
    if LINEAGE in names or not names:
        raise TransnetError(f"methods should name learners, from {', '.join(METHODS)}. The lineage always takes part.")
    for name in names:
        if names.count(name) > 1:
            raise TransnetError(f"methods has {name!r} more than once. Each needs a name of its own.")
    return dict(pairs)


def _encodings(experiment: Experiment, wanted: Any, notes: list[str]) -> list[str]:
    if wanted is None:
        wanted = list(ENCODINGS)
        if (bids := encoding_of(experiment, "bids").variables) > _MOST_DEFAULT_BIDS:
            wanted.remove("bids")
            notes.append(f"Left out the bids encoding, which would have {bids:,} variables.")
    listed = wanted if isinstance(wanted, Iterable) and not isinstance(wanted, str) else [wanted]
    names = list(dict.fromkeys(map(str, listed)))
    for name in names or [""]:
        if name not in ENCODINGS:
            raise TransnetError(
                f"Unknown encoding {name!r}.{did_you_mean(name, ENCODINGS)} Use {' or '.join(ENCODINGS)}."
            )
        if (variables := encoding_of(experiment, name).variables) > MAX_VARIABLES:
            remedy = "Lower network.max_fan_in" if name == "slots" else "Use the slots encoding"
            raise TransnetError(
                f"As {name}, these networks have {variables:,} variables; the limit is {MAX_VARIABLES:,}. {remedy}."
            )
    return names
