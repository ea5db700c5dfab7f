"""The floors of a run's replicates, and the verdict that follows: whether their targets can be represented."""

import functools
import itertools
import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from transnet.analysis.bounds import Floor, Limits, both, floor_in, longest_lag, most_regulators
from transnet.compiled.struct import Floats
from transnet.model.experiment import Experiment, Task
from transnet.results.record import Record
from transnet.results.store import Store
from transnet.scenario.features import Genes
from transnet.scenario.schedule import World
from transnet.wording import counted

LABELS = {"yes": "can be represented", "no": "cannot be represented", "unknown": "not known to be representable"}
"""What each verdict is called, of a target."""
FAILURES = {"yes": "missed a reachable goal", "no": "cannot be represented", "unknown": "not reached, cause unknown"}
"""What each verdict is called, of replicates that ran out of generations."""

_PRECISION = 1e-5  # of gates, which work in single precision
_UNPROVEN = "no network is known to reach epsilon, and no floor rules one out"


@dataclass(frozen=True, eq=False)
class Representability:
    """Whether some network within the limits reaches epsilon, for each replicate's target in one world."""

    floors: Floats  # no network has a lower loss; NaN where nothing is known
    is_exact: NDArray[np.bool_]  # whether some network has that loss, or else it is only a lower bound
    representable: Floats  # 1, 0, or NaN where it is not known or there is no epsilon
    reason: str  # a clause that can follow "because"; empty without an epsilon
    has_epsilon: bool = True
    obstacles: tuple[str, ...] = ()  # the kinds that are behind a "no", or may be behind an "unknown"
    example: int = 0  # the replicate of which the reason and the obstacles are true

    @property
    def verdicts(self) -> list[str]:
        """Each replicate's: "yes", "no" or "unknown"."""
        return ["yes" if each == 1 else "no" if each == 0 else "unknown" for each in self.representable]

    @property
    def counts(self) -> dict[str, int]:
        """How many replicates have each verdict."""
        verdicts = self.verdicts
        return {verdict: verdicts.count(verdict) for verdict in LABELS}

    @property
    def verdict(self) -> str:
        """That of all replicates, or "mixed". Empty without an epsilon, when there is nothing to reach."""
        found = set(self.verdicts) or {"unknown"}
        return "" if not self.has_epsilon else found.pop() if len(found) == 1 else "mixed"

    @property
    def label(self) -> str:
        """The verdict in words. A mixed one gives its counts."""
        if self.verdict != "mixed":
            return LABELS.get(self.verdict, "")
        total = len(self.representable)
        return ", ".join(f"{LABELS[each]} in {count:,} of {total:,}" for each, count in self.counts.items() if count)


def judged(
    floors: Sequence[Floor], is_met: Sequence[bool], epsilon: float | None, task_of: Callable[[int], Task]
) -> Representability:
    """The verdict on replicates with these floors. `is_met` says whether one with that target has reached epsilon."""
    losses, is_exact = np.array([each.loss for each in floors]), np.array([each.is_exact for each in floors], bool)
    if epsilon is None or not floors:
        return Representability(losses, is_exact, np.full(len(floors), np.nan), "", epsilon is not None)
    is_built = np.array([each.reached <= epsilon for each in floors])
    is_ruled_out = losses > epsilon + _PRECISION * (1 + epsilon)  # a success then rests on an estimated loss
    representable = np.select([is_built, is_ruled_out, is_met, losses > epsilon], [1.0, 0.0, 1.0, 0.0], np.nan)
    example = int(np.argmin(np.nan_to_num(representable, nan=0.5)))
    obstacles = floors[example].causes(epsilon) if representable[example] != 1 else []
    if representable[example] == 1:
        reason = "a network within the limits is known to reach epsilon"
    elif representable[example] == 0:
        reason = cause(obstacles[0], task_of(example)) if obstacles else "no network within the limits is that good"
    elif plugins := task_of(example).scenario.plugins or {}:
        reason = _UNPROVEN if set(plugins) == {"selection"} else "with a plug-in, only a replicate's success is proof"
    else:
        reason = _UNPROVEN
    return Representability(losses, is_exact, representable, reason, True, tuple(obstacles), example)


def cause(kind: str, task: Task) -> str:
    """An obstacle as a clause."""
    limits, genes, network = Limits.of(task.scenario).without(), Genes.of(task.scenario), task.scenario.network
    gate, reach = genes.output_gate, limits.reach(task.names.factor_count)
    layers = "with no intermediate gene" if limits.depth > 1 else "at depth 1"
    if not limits.is_flat:
        is_by_depth = reach == limits.fan_in**limits.depth or limits.genes == math.inf
        layers = (
            f"at depth {limits.depth}" if is_by_depth else f"with {counted(int(limits.genes), 'intermediate gene')}"
        )
    match kind:
        case "reach":
            noun = "input" if task.scenario.environment.truth_table else "regulator"
            return (
                f"a fan-in of {limits.fan_in:,} {layers} reads at most {reach:,} of the target's "
                f"{counted(most_regulators(task), noun)}"
            )
        case "weight":
            return f"the ideal levels are out of reach of network.max_weight = {limits.weight:g}"
        case "measured":
            return f"no weighted sum of {counted(reach, 'factor')} fits the measurements so closely"
        case "curved" if genes.gate == "linear":
            return "linear genes only add up their regulators, and this target does more"
        case "curved":
            return f"{layers} there is only the output, which is linear, and no {genes.gate} gene"
        case "basal":
            return "genes have no basal level, and the target has a constant part"
        case "odd":
            return "without basal levels, reversing every factor reverses the output, and the target is not like that"
        case "range":
            span = "stays between -1 and 1" if gate == "sigmoid" else "is either -1 or 1"
            return f"a {gate} gene {span}, unlike the target"
        case "single":
            return f"no single {gate} gene gets every condition of this target right: it takes a second layer"
        case "gates":
            size = "one gene" if limits.is_flat else f"up to {counted(int(limits.genes) + 1, 'gene')}"
            return f"no {gate.upper()} circuit of {size} with a fan-in of {limits.fan_in:,} computes this target"
        case "signs" if genes.sign > 0:
            return "with activation alone, more of a factor never lowers an output, and the target needs that"
        case "signs":
            return "with repression alone and no second layer, no factor can raise an output, and the target needs that"
        case "values":
            keys = (f"network.{key}" for key in ("weight_values", "basal_values") if getattr(network, key))
            return f"no choice among {' and '.join(keys)} comes near enough to the target"
        case "max_edges":
            return f"with {counted(network.max_edges or 0, 'edge')} an output reads too few of the target's regulators"
        case "allowed":
            return "the regulators that network.allowed leaves cannot give the target"
        case "noise":
            return f"no network can remove an output's own noise, whose variance is {(network.noise or 0) ** 2:.3g}"
        case "present":
            return "every gene takes at least one step, but the target follows a factor within the same step"
        case "lag":
            return (
                f"each gene delays by one step and a path has at most {counted(int(limits.longest_path), 'gene')}, but "
                f"the target looks {longest_lag(task)} steps back"
            )
        case _:
            return "it takes a loop to remember as the target does"


def keep_floors(experiment: Experiment, store: Store) -> None:
    """Store each replicate's floor in its last world. A result does not keep the whole table that it may take."""
    replicates = range(experiment.scenario.replicates)
    worlds = map(Record(store).world, replicates) if experiment.scenario.changes else [World()] * len(replicates)
    is_random = [target.is_random for target in experiment.targets]
    cases = [(world, i if is_random[world.target] else 0) for i, world in enumerate(worlds)]
    found = {(world, i): floor_in(experiment.task(world, [i])) for world, i in set(cases)}
    floors = [found[case] for case in cases]
    kinds = sorted({kind for each in found.values() for kind in each.obstacles})
    proofs = [
        [i, each.reached, *(each.obstacles.get(kind, math.nan) for kind in kinds)] for i, each in enumerate(floors)
    ]
    with store.writing():
        store.put_rows("floors", np.array([replicates, [each.loss for each in floors]]).T)
        store.put_rows("floor-proofs", np.array(proofs))
        store.put("obstacles", kinds)


def representability(record: Record, generation: int | None = None) -> Representability:
    """For each replicate, in the world of a generation: by default its last."""
    replicates, scenario = range(len(record.latest)), record.scenario
    last = [record.world(i) for i in replicates] if scenario.changes else [World()] * len(replicates)
    worlds = last if generation is None else [record.world(i, generation) for i in replicates]
    key_of = _task_keys(record)
    keys = [key_of(i, world) for i, world in enumerate(worlds)]
    anew: dict[Hashable, Floor] = {}

    def task_of(replicate: int) -> Task:
        return record.task(worlds[replicate], [replicate])

    def work_out(replicate: int) -> Floor:
        if keys[replicate] not in anew:
            anew[keys[replicate]] = floor_in(task_of(replicate), has_table=False)
        return anew[keys[replicate]]

    floors = [Floor()] * len(replicates)
    if record.is_finished:
        kept = _kept_floors(record, work_out)
        floors = [kept[i] if keys[i] == key_of(i, last[i]) else work_out(i) for i in replicates]
    met: set[Hashable] = set()
    if scenario.epsilon is not None and any(each.reached > scenario.epsilon for each in floors):
        met = {key_of(replicate, world) for replicate, world in _successes(record)}
    return judged(floors, [each in met for each in keys], scenario.epsilon, task_of)


def _task_keys(record: Record) -> Callable[[int, World], Hashable]:
    """Replicates have the same task if they have the same target, as it was drawn, in the same environment."""
    targets, numbers = record.scenario.all_targets(), dict[Hashable, int]()
    is_random = [any(section.sparsity or section.rank for section in sections) for sections in targets]

    @functools.cache
    def formulas(position: int) -> Hashable:
        has_formula = any(section.formula for section in targets[position])
        return has_formula and frozenset(record.task(World(position), []).formulas.items())

    @functools.cache
    def number(replicate: int, position: int) -> int:
        return numbers.setdefault((record.target(replicate, position).tobytes(), formulas(position)), len(numbers))

    return lambda replicate, world: (number(replicate * is_random[world.target], world.target), world.environment)


def _successes(record: Record) -> Iterator[tuple[int, World]]:
    """Each replicate, with each world in which it was seen to reach epsilon."""
    solved_at, epsilon = record.standings["solved_at"], record.scenario.epsilon
    for replicate in np.flatnonzero(~np.isnan(solved_at)).tolist():
        yield replicate, record.world(replicate, int(solved_at[replicate])) if record.schedule.changes else World()
    if record.schedule.changes:
        times = np.array([0, *record.schedule.times(int(record.latest["generation"].max(initial=0)))])
        for rows in itertools.chain(record.history_blocks(), [record.latest]):
            rows = rows[rows[record.facts["judged_column"]] <= epsilon]
            since = times[np.searchsorted(times, rows["generation"], side="right") - 1]
            for replicate, at in np.unique(np.array([rows["replicate"], since], np.int64), axis=1).T.tolist():
                yield replicate, record.world(replicate, at)


def _kept_floors(record: Record, work_out: Callable[[int], Floor]) -> list[Floor]:
    losses, kinds = record.store.rows("floors", 2)[:, 1], record.store.get("obstacles")
    if kinds is None:
        return [
            Floor() if math.isnan(loss) else _earlier_floor(record, loss, work_out(i)) for i, loss in enumerate(losses)
        ]
    proofs = record.store.rows("floor-proofs", 2 + len(kinds)).tolist()
    return [
        Floor(bound, reached, {kind: part for kind, part in zip(kinds, parts, strict=True) if not math.isnan(part)})
        for bound, (_, reached, *parts) in zip(np.nan_to_num(losses).tolist(), proofs, strict=True)
    ]


def _earlier_floor(record: Record, loss: float, anew: Floor) -> Floor:
    """Versions up to 0.2.0 kept a bare number, which took no account of max_genes or of a mutator plug-in."""
    if "mutator" in (record.scenario.plugins or ()):
        return Floor()
    if math.isclose(loss, anew.bound, rel_tol=1e-6) and (anew.is_exact or loss):
        return replace(anew, bound=loss, reached=loss if anew.is_exact else anew.reached)
    if not record.problem.is_table:
        return anew
    is_exact = record.names.has_net_weights and record.scenario.network.max_genes is None
    return both(anew, Floor(loss, loss if is_exact else math.inf))
