"""Working out the floor in one world: a loss below which no network within the limits can go.

Two things are worked out for each output: a bound that no network can beat, and the loss of a network that can be
built. Where they meet the floor is exact. A new constraint goes into `Limits`: a bound that ignores it is still a
bound, but a network that is built must keep to it.
"""

import functools
import itertools
import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from transnet.analysis.functions import closest_monotone, inputs_from_values, logic_functions
from transnet.compiled.struct import Floats, Ints
from transnet.evaluators.levels import Levels, conditions_of, ideal_levels
from transnet.formats.formula import parse
from transnet.heldout.baselines import Fit, best_subset, readable_factors
from transnet.model.constraints import Constraints
from transnet.model.environment import Environment
from transnet.model.experiment import Task
from transnet.model.genotype import Edges, columns_read
from transnet.scenario.features import BOUNDED, LOGIC, MOST_REPORTED_BITS, Genes, estimate_size
from transnet.scenario.plugins import replaces_loss
from transnet.scenario.schema import Scenario

_ROUNDING = 1e-9
_MOST_WORK = 5e7  # conditions x (factors, or sets of factors)
_LARGEST_WEIGHT = (0, 1, 1, 2, 3, 5)  # whole weights up to this make every threshold function of so many factors
_MOST_FACES, _MOST_FACTORS_OF_A_GENE, _MOST_MONOTONE = 70, 10, 7
_STEPS, _MOST_LAGGED = 2**16, 64  # in time: the steps that are drawn, and factors x lags
_BATCHES, _STANDARD_ERRORS = 8, 6
_SATURATING = (*BOUNDED, *LOGIC)
_LOOSE: dict[str, dict[str, Any]] = {  # the constraints that can raise a bound, and the limits without each
    "signs": {"sign": 0},
    "values": {"weights": (), "basals": ()},
    "max_edges": {"edges": math.inf},
    "allowed": {"has_lists": False},
}


@dataclass(frozen=True)
class Limits:
    """What a network may be."""

    fan_in: int
    depth: int
    weight: float
    genes: float = math.inf  # intermediate ones
    feedback: bool = False  # with it, depth limits only the shortest paths
    edges: float = math.inf
    sign: int = 0
    weights: tuple[float, ...] = ()  # the only ones; none if any will do
    basals: tuple[float, ...] = ()
    has_lists: bool = False  # of allowed regulators
    readable: tuple[int, ...] | None = None  # the factors that those let one output read
    # These limit only the networks that are built here. Each output is built apart, with an equal share of them.
    outputs: int = 1
    fan_out: float = math.inf
    spare_genes: float = math.inf  # those that may be wired at will; -1 if not even the output may

    @classmethod
    def of(cls, scenario: Scenario) -> "Limits":
        network = scenario.network
        assert network.max_fan_in and network.max_depth and network.max_weight
        genes = math.inf if network.max_genes is None else network.max_genes
        kinds, depth = Genes.of(scenario), network.max_depth
        if network.layers is not None:
            depth = min(depth, len(network.layers) + 1)
        if kinds.fixed is not None:
            genes = min(genes, kinds.fixed)
        return cls(
            network.max_fan_in,
            depth,
            network.max_weight,
            genes,
            kinds.feedback,
            edges=network.max_edges or math.inf,
            sign=0 if kinds.is_logic else kinds.sign,
            weights=() if kinds.is_logic else kinds.weights,
            basals=kinds.basals,
            has_lists=bool(network.allowed),
            fan_out=1 if network.signs == "by-regulator" else network.max_fan_out or math.inf,  # one edge has one sign
            spare_genes=-1 if network.layers or network.frozen else math.inf,
        )

    @property
    def constraints(self) -> list[str]:
        return [kind for kind in _LOOSE if self != self.without(kind)]

    def without(self, *kinds: str) -> "Limits":
        """Without these constraints, or by default without any."""
        return replace(self, **{key: value for kind in kinds or _LOOSE for key, value in _LOOSE[kind].items()})

    def of_outputs(self, task: Task) -> list["Limits"]:
        """Those of each output."""
        outputs = len(task.names.outputs)
        shared = replace(self, outputs=outputs)
        if not self.has_lists:
            return [shared] * outputs
        constraints, found = Constraints.of(task.scenario, task.names), []
        if max(constraints.allowed, default=0) >= outputs:
            shared = replace(shared, spare_genes=min(self.spare_genes, 0))
        for output in range(outputs):
            own, listed = (
                replace(shared, readable=readable_factors(constraints, output)),
                constraints.allowed.get(output),
            )
            if listed is not None:  # it cannot gain a gene that arises
                has_genes = min(listed, default=0) < 0
                own = replace(own, spare_genes=-1) if has_genes else replace(own, depth=1, genes=0, feedback=False)
            found.append(own)
        return found

    @property
    def longest_path(self) -> float:
        return math.inf if self.feedback else min(self.depth, self.genes + 1)

    @property
    def is_flat(self) -> bool:
        return self.longest_path == 1

    def reach(self, factors: int) -> int:
        """The most of so many factors that one output can read."""
        factors = int(min(factors, self.edges))
        if self.feedback:
            return factors
        genes = int(min(self.genes, factors))
        counts = range(genes + 1) if self.edges < math.inf else [genes]  # each gene takes an edge to pass them on
        through_genes = max(min(self.fan_in + count * (self.fan_in - 1), self.edges - count) for count in counts)
        return int(min(factors, self.fan_in**self.depth, through_genes))

    def may_read(self, columns: Ints) -> NDArray[np.bool_]:
        return np.ones(len(columns), bool) if self.readable is None else np.isin(columns, self.readable)

    def nearest(self, weights: Floats) -> Floats:
        """No net weights of linear genes, and no 0, can be nearer to these."""
        if self.weights and self.is_flat:
            values = np.array([0.0, *self.weights])
            return values[np.abs(weights[:, None] - values).argmin(axis=1)]
        largest = self.net_weight  # two repressions activate
        return weights.clip(0 if self.sign > 0 else -largest, 0 if self.sign < 0 and self.is_flat else largest)

    def has_room(self, genes: float, edges: int, fan_out: int = 1) -> bool:
        """For one output's network of so many intermediates and edges."""
        is_small = edges * self.outputs <= self.edges and fan_out * self.outputs <= self.fan_out
        return is_small and genes <= min(self.genes, self.spare_genes)

    @functools.cached_property
    def net_weight(self) -> float:
        """No net weight of linear genes is larger. Parallel paths add up."""
        largest = self.weight
        for _ in range(int(self.longest_path) - 1):
            others = (self.fan_in - 1) * self.weight * largest if self.fan_in > 1 else 0.0
            largest = max(largest, others + self.weight * max(largest, 1.0))
        return largest

    def genes_for(self, weights: Floats) -> float:
        """The intermediates of a tree of linear genes with these net weights; infinite if it passes a limit."""
        weights = weights[weights != 0]
        count, largest = len(weights), float(np.abs(weights).max(initial=0.0))
        if self.sign or self.weights or self.basals:
            is_kept = np.abs(replace(self, depth=1, feedback=False).nearest(weights) - weights) <= _ROUNDING * largest
            can_relay = self.sign >= 0 and 1.0 in (self.weights or [1.0])
            if not (is_kept.all() and (can_relay or count <= self.fan_in) and 0.0 in (self.basals or [0.0])):
                return math.inf
        for depth in range(1, self.depth + 1):
            if count <= self.fan_in**depth and largest ** (1 / depth) <= self.weight:
                if largest > self.weight:  # each weight is spread along a path of the full depth
                    genes = sum(-(-count // self.fan_in**layer) for layer in range(1, depth))
                else:
                    genes = math.ceil((count - self.fan_in) / (self.fan_in - 1)) if depth > 1 else 0
                return genes if self.has_room(genes, count + genes) else math.inf
        return math.inf

    def blames_weight(self, weights: Floats) -> bool:
        """Whether no such tree is known even where genes may be wired at will."""
        return replace(self, fan_out=math.inf, spare_genes=math.inf).genes_for(weights) == math.inf


@dataclass(frozen=True)
class Floor:
    """What is known of the least loss in one world. By default, nothing."""

    bound: float = 0.0  # no network has a lower loss
    reached: float = math.inf  # some network has this one
    obstacles: dict[str, float] = field(default_factory=dict)  # by kind: the loss that each is known to cause
    genes: float = 0  # the intermediates of that network

    @property
    def is_exact(self) -> bool:
        return self.reached <= self.bound * (1 + _ROUNDING)

    @property
    def loss(self) -> float:
        """The floor as it is reported. A mere bound of 0 says nothing, and is NaN."""
        return self.bound if self.bound or self.is_exact else math.nan

    def causes(self, epsilon: float) -> list[str]:
        """The obstacles that put epsilon out of reach, the worst first; or those that may, if none is proven to."""
        kinds = sorted(self.obstacles, key=lambda kind: -self.obstacles[kind])
        if self.bound <= epsilon:
            return [] if self.reached <= epsilon else kinds
        return [kind for kind in kinds if self.obstacles[kind] > epsilon] or kinds[:1]


def both(first: Floor, second: Floor) -> Floor:
    """Two things known of one output."""
    best, kinds = min(first, second, key=lambda each: each.reached), first.obstacles | second.obstacles
    obstacles = {kind: max(first.obstacles.get(kind, 0.0), second.obstacles.get(kind, 0.0)) for kind in kinds}
    return Floor(max(first.bound, second.bound), best.reached, obstacles, best.genes)


def floor_in(task: Task, limits: Limits | None = None, has_table: bool = True) -> Floor:
    """For the task's first target. Without `has_table`, no search is made among a table's columns."""
    scenario, outputs = task.scenario, len(task.names.outputs)
    if replaces_loss(scenario.plugins) or "mutator" in (scenario.plugins or ()):
        return Floor()
    limits = limits or Limits.of(scenario)
    if scenario.network.noise:
        return _with_noise(task, limits, has_table)
    if task.copied:  # only the founder gives the ideal levels
        return Floor(0.0, 0.0) if len(task.copied) == outputs else Floor()
    return Floor() if scenario.development else _under_constraints(task, limits, has_table)


def _with_noise(task: Task, limits: Limits, has_table: bool) -> Floor:
    """No network is rid of its outputs' own noise, and one without intermediates or memory has no other."""
    quiet, genes, table = task.without_noise(), Genes.of(task.scenario), task.environment.table
    cared_for = float(len(task.names.outputs))
    if task.scenario.environment.truth_table and table is not None and has_table:
        cared_for = float((table[task.targets[0][:, 1].astype(np.int64)] != 0).mean(axis=1).sum())
    elif task.scenario.environment.truth_table:
        return Floor()
    own, forgets = cared_for * (task.scenario.network.noise or 0.0) ** 2, genes.response <= 1
    # Other genes can make use of noise, so that a quiet network's floor says nothing of theirs.
    floor = floor_in(quiet, limits, has_table) if genes.has_net_weights or (limits.is_flat and forgets) else Floor()
    flat = floor if limits.is_flat else floor_in(quiet, replace(limits, depth=1, feedback=False), has_table)
    reached = flat.reached + own if forgets and not (task.copied and not limits.is_flat) else math.inf
    obstacles = {kind: loss + own if loss else 0.0 for kind, loss in floor.obstacles.items()}
    return Floor(min(floor.bound + own, reached), reached, obstacles | {"noise": own})


def _under_constraints(task: Task, limits: Limits, has_table: bool) -> Floor:
    """A constraint is an obstacle by as much as the bound would fall without it."""
    floor, kinds = _within(task, limits, has_table), limits.constraints
    if not (kinds and floor.reached):
        return floor
    loose = _within(task, limits.without(), has_table)
    bound, prices = min(max(floor.bound, loose.bound), floor.reached), {}
    if extra := _beyond_rounding(bound - loose.bound, bound):
        for kind in kinds if len(kinds) > 1 else ():
            if price := _beyond_rounding(bound - _within(task, limits.without(kind), has_table).bound, bound):
                prices[kind] = price
        prices = prices or dict.fromkeys(kinds, extra)
    return Floor(bound, floor.reached, loose.obstacles | prices)


def _within(task: Task, limits: Limits, has_table: bool) -> Floor:
    scenario, outputs, genes = task.scenario, len(task.names.outputs), Genes.of(task.scenario)
    own = limits.of_outputs(task)
    if limits.is_flat:
        genes = replace(genes, gate="linear")  # there is only the output
    target = task.targets[0]
    ends = np.searchsorted(target[:, 0], np.arange(outputs + 1)).tolist()
    edges = [target[start:end] for start, end in itertools.pairwise(ends)]
    is_logic, is_biased = scenario.environment.truth_table, task.environment.chance_on not in (0.0, 0.5)
    parts = [
        Floor() if is_logic else _from_weights(task.environment, each, genes, its_limits, has_table)
        for each, its_limits in zip(edges, own, strict=True)
    ]
    if is_logic or task.formulas or not genes.has_net_weights or (genes.basal and is_biased):
        more = _in_time(task, edges, genes, limits) if genes.response else _at_once(task, edges, genes, own, has_table)
        parts = list(map(both, parts, more))

    obstacles: dict[str, float] = {}
    for kind, loss in (obstacle for part in parts for obstacle in part.obstacles.items()):
        obstacles[kind] = obstacles.get(kind, 0.0) + loss
    # Each output is built with genes of its own.
    reached = sum(part.reached for part in parts) if sum(part.genes for part in parts) <= limits.genes else math.inf
    if genes.output_gate == "linear" and genes.gate != "linear" and not genes.response:
        reached = min(reached, _within(task, replace(limits, depth=1), has_table=False).reached)
    bound = sum(part.bound for part in parts)
    return Floor(min(bound, reached), reached, obstacles)


def _from_weights(environment: Environment, edges: Edges, genes: Genes, limits: Limits, has_table: bool) -> Floor:
    """What follows from one output's true weights and the factors' covariances."""
    columns, weights = edges[:, 1].astype(np.int64), edges[:, 2]
    reach, is_measured = limits.reach(environment.factors), bool(len(edges)) and columns.max() >= environment.factors
    is_formula = bool(np.isnan(weights).any())
    is_readable = limits.may_read(columns)
    is_linear = genes.has_net_weights and not (is_formula or is_measured)
    if is_linear and is_readable.all() and (needed := limits.genes_for(weights)) < math.inf:
        return Floor(0.0, 0.0, genes=needed)
    obstacles = {"reach": 0.0} if min(reach, int(is_readable.sum())) < len(edges) else {}
    if is_formula or (is_measured and not genes.has_net_weights):
        return Floor(obstacles=obstacles)

    # No network can make up for the part of a factor that is its own noise.
    noise = 0.0 if is_measured else environment.smoothness**2
    nearest = limits.nearest(weights) if genes.has_net_weights else weights
    gains = np.where(is_readable, nearest * (2 * weights - nearest), -1.0)
    read, unread = np.split(np.argsort(-gains, kind="stable"), [min(reach, int(is_readable.sum()))])
    if obstacles:
        obstacles["reach"] = noise * float(np.sum(weights[unread] ** 2))
    if not genes.has_net_weights:
        return Floor(obstacles.get("reach", 0.0), obstacles=obstacles)
    kept = nearest[read]
    if not is_measured and ((kept != weights[read]).any() or limits.blames_weight(kept)):
        obstacles["weight"] = noise * float(np.sum((weights[read] - kept) ** 2))
    floor = Floor(sum(obstacles.values()), obstacles={"measured": 0.0} if is_measured else obstacles)
    if _is_independent(environment):
        needed = limits.genes_for(kept)
        return replace(floor, reached=floor.bound, genes=needed) if needed < math.inf else floor
    if environment.table is None:
        is_unknown = environment.chance_on and genes.basal
        fit = None if is_unknown else _best_over_modules(environment, columns, weights, reach)
    else:
        candidates = np.flatnonzero(limits.may_read(np.arange(environment.factors)))
        fit = best_subset(environment, candidates, columns, weights, reach) if has_table else None
    if fit is None:
        return floor
    left = environment.variance(np.concatenate([columns, fit.factors]), np.concatenate([weights, -fit.weights]))
    left = _beyond_rounding(left, fit.explained)
    kinds = {"measured": left} if is_measured else {"reach": left} if "reach" in obstacles else {}
    return both(floor, _fitted(left, kinds, fit.weights, limits, bool(limits.may_read(fit.factors).all())))


def _fitted(loss: float, obstacles: dict[str, float], weights: Floats, limits: Limits, is_possible: bool) -> Floor:
    """The loss of the best regression, which is the floor if a network can have its weights."""
    if is_possible and (genes := limits.genes_for(weights)) < math.inf:
        return Floor(loss, loss, obstacles, genes)
    may_be_weight = limits.blames_weight(weights) or not is_possible
    return Floor(loss, obstacles={"weight": 0.0} | obstacles if may_be_weight else obstacles)


def _beyond_rounding(loss: float, scale: float) -> float:
    return loss if loss > _ROUNDING * scale else 0.0


def _is_independent(environment: Environment) -> bool:
    """Whether the factors have a mean of 0 and no correlation."""
    return environment.table is None and not (environment.modules and environment.shared)


def _best_over_modules(environment: Environment, columns: Ints, weights: Floats, size: int) -> Fit | None:
    """Modules are independent, so their best fits of each size combine as in a knapsack."""
    size = min(size, len(columns))  # that many fit the target exactly
    best = [Fit(0.0, np.empty(0, np.int64), np.empty(0))] * (size + 1)  # with up to so many factors
    for module in np.unique(columns % environment.modules):
        inside = columns % environment.modules == module
        true = columns[inside]
        most = min(size, len(true))
        # A module's other factors are interchangeable, and may stand in for several true ones.
        others = np.setdiff1d(range(module, environment.factors, environment.modules)[: most + len(true)], true)
        combined = list(best)
        for count in range(1, most + 1):
            candidates = true if count == len(true) else np.concatenate([true, others[:count]])
            fit = best_subset(environment, candidates, true, weights[inside], count)
            if fit is None:
                return None
            for total in range(count, size + 1):
                rest = best[total - count]
                if rest.explained + fit.explained > combined[total].explained:
                    factors = np.append(rest.factors, fit.factors)
                    fitted = np.append(rest.weights, fit.weights)
                    combined[total] = Fit(rest.explained + fit.explained, factors, fitted)
        best = combined
    return best[size]


def _at_once(task: Task, edges: list[Edges], genes: Genes, all_limits: list[Limits], has_table: bool) -> list[Floor]:
    """Each output's floor, from its ideal level in every condition, or in the draws on which the loss is estimated."""
    environment, columns, nothing = task.environment, columns_read(task.targets[0]), [Floor()] * len(edges)
    is_binary = bool(environment.chance_on) and len(columns) <= MOST_REPORTED_BITS
    if is_logic := bool(task.scenario.environment.truth_table):
        if not has_table:
            return nothing
        is_binary = True
    has_rows = environment.table is not None and not environment.smoothness
    can_regress = genes.has_net_weights and (is_binary or _is_independent(environment) or (has_rows and has_table))
    if not (is_binary or can_regress or genes.output_gate in _SATURATING):
        return nothing
    count = 2 ** len(columns) if is_binary else estimate_size(task.scenario, environment.factors)
    if environment.table is not None and has_rows:
        count = environment.table.shape[1]
        columns = np.union1d(columns, np.arange(environment.factors)) if can_regress or is_logic else columns
    if count * (len(columns) + len(edges)) > _MOST_WORK:
        return nothing
    levels, all_shares = conditions_of(task, columns, count)
    # Such genes give opposite levels in opposite conditions. Those are equally likely, and listed in reverse order.
    is_odd = is_binary and environment.chance_on == 0.5 and not (genes.basal or genes.has_net_weights)
    is_odd &= {genes.gate, genes.output_gate} <= {"linear", "sigmoid"}
    floors = []
    for own, ideal, limits in zip(edges, ideal_levels(task, levels), all_limits, strict=True):
        shares = all_shares * (ideal != 0) if is_logic else all_shares  # in a truth table, 0 is "don't care"
        # Independent factors outside the target are of no use, but for standing in for a missing basal level.
        read = columns if has_rows else columns_read(own)
        factors = levels.values[np.isin(levels.columns, read[(read < environment.factors) & limits.may_read(read)])]
        has_others = len(factors) < environment.factors
        floor = _of_any_genes(factors[:, None], ideal, shares, genes, limits, is_binary, is_binary)
        if can_regress and len(own) and (is_logic or not has_rows or np.isnan(own[:, 2]).all()):
            has_stand_in = environment.chance_on not in (0.0, 0.5) and has_others
            floor = both(floor, _of_linear_genes(factors, ideal, shares, genes, limits, has_stand_in))
        elif is_binary and genes.output_gate in LOGIC:
            floor = both(floor, _of_logic(factors, ideal, shares, genes, limits, has_others, floor.bound))
        elif is_binary and genes.output_gate in BOUNDED and limits.weights:
            floor = both(floor, _of_values(factors, ideal, shares, genes, limits, has_others))
        elif is_binary and genes.output_gate in BOUNDED:
            floor = both(floor, _built_of_gates(factors, ideal, shares, genes, limits))
        if is_odd and (even := _beyond_rounding(float(shares @ (ideal + ideal[::-1]) ** 2) / 4, shares @ ideal**2)):
            floor = both(floor, Floor(even, obstacles={"odd": even}))
        floors.append(floor)
    return floors


def _of_linear_genes(
    factors: Floats, ideal: Floats, shares: Floats, genes: Genes, limits: Limits, has_stand_in: bool
) -> Floor:
    """The best regression on as many factors as can be read."""
    count, has_constant = len(factors), genes.basal or has_stand_in
    columns = np.vstack([factors, ideal])
    means = columns @ shares / (shares.sum() or 1.0) if has_constant else np.zeros(len(columns))
    table = (columns - means[:, None]) * np.sqrt(shares * len(shares))
    sizes = np.sqrt(np.mean(table**2, axis=1)).clip(np.finfo(float).tiny)
    plain, scale = Environment(count, 0.0, table=table / sizes[:, None]), float(shares @ ideal**2)
    curved = _beyond_rounding(_left_over(factors, ideal, shares), scale) if count**2 * len(shares) < _MOST_WORK else 0.0
    obstacles = {"curved": curved} if curved else {}
    fit = best_subset(plain, np.arange(count), np.array([count]), sizes[count:], limits.reach(count))
    if fit is None:
        return Floor(curved, obstacles=obstacles)
    loss, weights = _beyond_rounding(float(sizes[count] ** 2 - fit.explained), scale), fit.weights / sizes[fit.factors]
    if limits.reach(count) < count:
        obstacles["reach"] = max(loss - curved, 0.0)
    elif _beyond_rounding(loss - curved, scale):
        obstacles["basal"] = loss - curved
    constant = abs(means[count] - weights @ means[fit.factors])
    if not genes.basal and _beyond_rounding(constant**2, scale):
        return Floor(loss, obstacles={"basal": 0.0} | obstacles)
    is_possible = not _beyond_rounding(constant**2, scale) if limits.basals else constant <= limits.weight
    return _fitted(loss, obstacles, weights, limits, is_possible)


def _left_over(factors: Floats, ideal: Floats, shares: Floats) -> float:
    """The loss of the best weighted sum, with a constant."""
    design = np.vstack([factors, np.ones(len(ideal))]).T * np.sqrt(shares)[:, None]
    wanted = ideal * np.sqrt(shares)
    return float(np.sum((wanted - design @ np.linalg.lstsq(design, wanted)[0]) ** 2))


def _of_any_genes(
    factors: Floats, ideal: Floats, shares: Floats, genes: Genes, limits: Limits, is_binary: bool, is_grouped: bool
) -> Floor:
    """No network beats the best level for each combination of what it reads. `factors` is factor x lag x condition.

    Unless `is_grouped`, other factors may tell any two conditions apart.
    """
    count, gate, scale = len(factors), genes.output_gate, float(shares @ ideal**2)
    is_switch = gate in ("threshold", *LOGIC) and genes.response <= 1
    top = weak_top = 1.0 if gate in _SATURATING else math.inf
    if is_binary and (limits.is_flat or genes.gate in BOUNDED) and not limits.feedback:  # no regulator is beyond 1
        strongest = limits.weight * (limits.fan_in + genes.basal)
        weak_top = math.tanh(strongest) if gate == "sigmoid" else strongest if gate == "linear" else top

    def least(cells: Ints | None, top: float, is_switch: bool = is_switch, sign: int = 0) -> float:
        """Without `cells`, every condition is told from every other."""
        best = ideal
        if cells is not None:
            shared = np.bincount(cells, shares).astype(float)
            means = np.bincount(cells, shares * ideal) / shared.clip(np.finfo(float).tiny)
            best = (sign * closest_monotone(sign * means, shared) if sign else means)[cells]
        best = np.where(best > 0, 1.0, -1.0) if is_switch else best.clip(-top, top)
        return _beyond_rounding(float(shares @ (ideal - best) ** 2), scale)

    cells: Any = _cells(factors, is_binary) if is_grouped else None
    apart = least(None, top)
    unseen, ranged = (least(cells, math.inf, False), least(cells, top)) if is_grouped else (0.0, apart)
    bound = ranged if weak_top == top else least(cells, weak_top)
    obstacles = {"unseen": unseen, "range": apart, "weight": bound - ranged}
    reach = limits.reach(count)
    if is_binary and reach < count and math.comb(count, reach) * len(shares) * factors.shape[1] <= _MOST_WORK:
        subsets = itertools.combinations(range(count), reach)
        narrow = min(least(_cells(factors[list(read)], True), weak_top) for read in subsets)
        obstacles["reach"], bound = narrow - bound, narrow
    # Activation alone gives a rising function, and one repressed gene a falling one. Products do neither.
    is_monotone = limits.sign > 0 or (limits.sign < 0 and limits.is_flat)
    if is_monotone and is_binary and not genes.response and "product" not in (gate, genes.gate):
        bound = max(bound, least(cells, weak_top, sign=limits.sign)) if count <= _MOST_MONOTONE else bound
    is_single = limits.is_flat and genes.response == 1 if genes.response else genes.gate == "linear" or limits.is_flat
    if is_single and is_binary and gate in BOUNDED and 0 < count <= _MOST_FACTORS_OF_A_GENE:
        on, off = (1.0, -1.0) if is_switch else (0.0, 0.0)  # the lowest level when on, and the highest when off
        shared = np.bincount(cells, shares, 2**count)
        mean = np.bincount(cells, shares * ideal, 2**count) / shared.clip(np.finfo(float).tiny)
        costs = shared * (mean - np.array([mean.clip(-1, off), mean.clip(on, 1)])) ** 2
        single = _beyond_rounding(unseen + _least_of_one_gene(costs, count, count), scale)
        obstacles["single"] = single - ranged
        bound = max(bound, single, _beyond_rounding(unseen + _least_of_one_gene(costs, count, reach), scale))
    return Floor(bound, obstacles={kind: loss for kind, loss in obstacles.items() if _beyond_rounding(loss, scale)})


def _cells(factors: Floats, is_binary: bool) -> Ints:
    """A number for each condition's combination of levels. Those of binary factors are the digits of a number."""
    rows = factors.reshape(-1, factors.shape[-1])
    if is_binary and len(rows) <= MOST_REPORTED_BITS:
        return 2 ** np.arange(len(rows)) @ (rows > 0)
    cells = np.zeros(rows.shape[1], np.int64)
    for row in rows:
        cells = np.unique(cells + 1j * row, return_inverse=True)[1]
    return cells


@functools.cache
def _switches(count: int, fan_in: int) -> tuple[Floats, Ints]:
    """Every threshold function is one with ascending, positive weights, of the factors reordered and some negated.

    This gives those genes' inputs in each cell, for a largest weight or basal level of 1, and the cells in each order.
    """
    largest, is_on = _LARGEST_WEIGHT[count], np.arange(2**count) >> np.arange(count)[:, None] & 1
    found: dict[bytes, Floats] = {}
    for weights in sorted(itertools.combinations_with_replacement(range(largest + 1), count), key=sum):
        for basal in range(-sum(weights) - 1, sum(weights) + 2, 2) if np.count_nonzero(weights) <= fan_in else ():
            inputs = (np.array(weights) @ (2 * is_on - 1) + basal) / max(*weights, abs(basal))
            found.setdefault((inputs > 0).tobytes(), inputs)
    reordered = 2 ** np.array(list(itertools.permutations(range(count)))) @ is_on
    return np.array(list(found.values())), (reordered[:, None] ^ np.arange(2**count)[:, None]).reshape(-1, 2**count)


def _least_of_one_gene(costs: Floats, count: int, fan_in: int) -> float:
    """A plane parts the cells where one gene is on from those where it is off. `costs` is (off, on) x cell."""
    size = count if count < len(_LARGEST_WEIGHT) else 4
    inputs, orders = _switches(size, min(fan_in, size))
    extra, least = (costs[1] - costs[0]).reshape((2,) * count), -math.inf
    # Of more factors, each face of the cube is let have a plane of its own.
    for face in itertools.islice(itertools.combinations(range(count), size), _MOST_FACES):
        faces = np.moveaxis(extra, face, range(count - size, count)).reshape(-1, 2**size)
        least = max(least, float((faces[:, orders] @ (inputs > 0).T).min(axis=(1, 2)).sum()))
    return float(costs[0].sum()) + least


def _built_of_gates(factors: Floats, ideal: Floats, shares: Floats, genes: Genes, limits: Limits) -> Floor:
    """The better of two networks on binary factors: one gene, or one for each condition in which the output is on."""
    count, scale = len(factors), float(shares @ ideal**2)
    if not genes.basal or limits.basals or not 0 < count <= _MOST_FACTORS_OF_A_GENE:
        return Floor()

    def level(gate: str, inputs: Floats) -> Floats:
        return np.tanh(limits.weight * inputs) if gate == "sigmoid" else np.sign(inputs)

    cells, built = _cells(factors, True), Floor()
    shared, pulls = np.bincount(cells, shares, 2**count), np.bincount(cells, shares * ideal, 2**count)
    fan_in = int(min(limits.fan_in, count, limits.edges / limits.outputs))
    if count < len(_LARGEST_WEIGHT) and limits.has_room(0, fan_in):
        inputs, orders = _switches(count, fan_in)
        if limits.sign:  # with no factor negated, or with all
            orders = orders.reshape(-1, 2**count, 2**count)[:, 0 if limits.sign > 0 else -1]
        levels = level(genes.output_gate, inputs).T
        loss = scale + float((shared[orders] @ levels**2 - 2 * pulls[orders] @ levels).min())
        built = Floor(reached=_beyond_rounding(loss, scale))
    if genes.gate in BOUNDED and count <= limits.fan_in and not limits.sign:
        for sign in (1, -1):  # or for each in which it is off
            rows = 2 * (np.flatnonzero(sign * pulls > 0)[:, None] >> np.arange(count) & 1) - 1
            if 0 < len(rows) <= limits.fan_in and limits.has_room(len(rows), len(rows) * (count + 1), len(rows)):
                hidden = level(genes.gate, (rows @ factors - (count - 1)) / max(count - 1, 1))
                output = sign * level(genes.output_gate, (hidden.sum(axis=0) + len(rows) - 1) / max(len(rows) - 1, 1))
                loss = _beyond_rounding(float(shares @ (ideal - output) ** 2), scale)
                built = both(built, Floor(reached=loss, genes=len(rows)))
    return built


def _losses(levels: Floats, factors: Floats, ideal: Floats, shares: Floats) -> Floats:
    """Of functions of binary factors, whose levels in each of the `_cells` are along the last axis."""
    cells, size, scale = _cells(factors, True), levels.shape[-1], float(shares @ ideal**2)
    losses = (
        scale + levels**2 @ np.bincount(cells, shares, size) - 2 * levels @ np.bincount(cells, shares * ideal, size)
    )
    return np.where(losses > _ROUNDING * scale, losses, 0.0)


def _of_values(factors: Floats, ideal: Floats, shares: Floats, genes: Genes, limits: Limits, has_others: bool) -> Floor:
    """One gene with every choice among the values. Other factors than the target's might stand in for a basal level."""
    basals = limits.basals or (tuple(limits.weight * np.arange(-16, 17) / 16) if genes.basal else (0.0,))
    is_switch = genes.output_gate == "threshold"
    found = inputs_from_values(len(factors), limits.weights, basals)
    if found is None or (is_switch and any(value * 256 % 1 for value in (*limits.weights, *basals))):
        return Floor()  # rounding would decide a sum of 0
    inputs, edges = found
    losses = _losses(np.where(inputs > 0, 1.0, -1.0) if is_switch else np.tanh(inputs), factors, ideal, shares)
    least = [float(losses[edges <= most].min()) for most in range(limits.reach(len(factors)) + 1)]
    built = [loss for most, loss in enumerate(least) if most <= limits.fan_in and limits.has_room(0, most)]
    is_all = limits.is_flat and not has_others and bool(limits.basals or not genes.basal)
    return Floor(least[-1] if is_all else 0.0, min(built, default=math.inf))


def _of_logic(
    factors: Floats, ideal: Floats, shares: Floats, genes: Genes, limits: Limits, has_others: bool, known: float
) -> Floor:
    """Every small circuit of NAND or NOR genes. `known` is a bound that has other causes."""
    count, most = len(factors), 0 if limits.is_flat else limits.genes
    if count >= len(_LARGEST_WEIGHT) or limits.feedback:
        return Floor()
    levels, sizes, is_all = logic_functions(count, limits.fan_in, most, genes.gate, genes.output_gate)
    losses, floor = _losses(levels, factors, ideal, shares), Floor()
    for size in np.unique(sizes).tolist():
        if size < limits.depth and limits.has_room(size, (size + 1) * min(limits.fan_in, count + size), size + 1):
            floor = both(floor, Floor(reached=float(losses[sizes == size].min()), genes=size))
    # A constant regulator, or one that the target lacks, can only make an output that is always off.
    always_off = float(shares @ (ideal + 1) ** 2) if most or has_others else math.inf
    bound = min(float(losses.min()), always_off) if is_all else 0.0
    return replace(floor, bound=bound, obstacles={"gates": bound} if _beyond_rounding(bound - known, bound) else {})


def _in_time(task: Task, edges: list[Edges], genes: Genes, limits: Limits) -> list[Floor]:
    """Each output's bound, from the steps of the past that it can see. It is measured on episodes, less a margin."""
    environment, columns = task.environment, columns_read(task.targets[0])
    is_drawable = bool(environment.chance_on or _is_independent(environment))
    is_drawable &= _STEPS * (len(columns) + len(edges)) <= _MOST_WORK / 10

    @functools.cache
    def episodes() -> tuple[Floats, Floats]:
        levels, _ = conditions_of(task, columns, _STEPS)
        return levels.values[:, levels.episodes], ideal_levels(task, levels)[:, levels.episodes]

    floors = []
    for output, own in enumerate(edges):
        steps = parse(task.formulas[output]).steps if output in task.formulas else ()
        lags = [step.lag for step in steps if step.operation == "factor"] if steps else [0]
        memory = max((step.lag for step in steps if step.operation == "ideal"), default=0)
        # Quick genes without a loop forget all before the longest path. Others may recall anything but the present.
        horizon = limits.longest_path if genes.response == 1 else math.inf
        unseen = {"present": 0 in lags, "lag": max(lags, default=0) > horizon, "memory": memory and not limits.feedback}
        kinds = [kind for kind, is_so in unseen.items() if is_so and not task.names.measured]
        # Given the steps that a formula names, earlier ones tell no more, unless it has a memory.
        window = horizon if memory else min(horizon, max([1, *lags]))
        floor = Floor()
        if is_drawable and 0 < len(own) * max(window, *lags, 0) <= _MOST_LAGGED:
            factors, ideal = episodes()[0][np.isin(columns, own[:, 1])], episodes()[1][output]
            floor = _over_episodes(task, factors, ideal, int(window), max([*lags, memory]), genes, limits)
        obstacles = dict(floor.obstacles)
        floors.append(replace(floor, obstacles=dict.fromkeys(kinds, obstacles.pop("unseen", 0.0)) | obstacles))
    return floors


def _over_episodes(
    task: Task, factors: Floats, ideal: Floats, window: int, lag: int, genes: Genes, limits: Limits
) -> Floor:
    """`factors` is factor x step x episode. The output sees `window` steps back, and the target `lag` steps."""
    assert task.scenario.time
    steps, settle = len(ideal), task.scenario.time.settle or 0
    # Genes start at 0, so in its first steps a network can tell the time. They are counted as lossless.
    first = max(settle, window + 1, lag + 1)
    if first >= steps:
        return Floor()

    def ago(levels: Floats, lags: range, batch: int) -> Floats:
        shifted = [levels[:, first - lag : steps - lag, batch::_BATCHES].reshape(len(levels), -1) for lag in lags]
        return np.stack(shifted, axis=1)

    found = []
    for batch in range(_BATCHES):
        seen, wanted = ago(factors, range(1, window + 1), batch), ago(ideal[None], range(lag + 1), batch)[0]
        shares = np.full(seen.shape[2], (steps - first) / (steps - settle) / seen.shape[2])
        floor = _of_any_genes(seen, wanted[0], shares, genes, limits, bool(task.environment.chance_on), True)
        if genes.gate == genes.output_gate == "linear":
            named = np.vstack([*ago(factors, range(lag + 1), batch), wanted[1:]])
            linear, curved = (_left_over(each, wanted[0], shares) for each in (np.vstack([*seen]), named))
            linear, curved = (_beyond_rounding(each, float(shares @ wanted[0] ** 2)) for each in (linear, curved))
            floor = both(floor, Floor(linear, obstacles={"curved": curved} if curved else {"unseen": linear}))
        found.append(floor)

    def at_least(losses: list[float]) -> float:
        return max(float(np.mean(losses) - _STANDARD_ERRORS * np.std(losses, ddof=1) / math.sqrt(_BATCHES)), 0.0)

    kinds = dict.fromkeys(kind for each in found for kind in each.obstacles)
    obstacles = {kind: at_least([each.obstacles.get(kind, 0.0) for each in found]) for kind in kinds}
    return Floor(at_least([each.bound for each in found]), obstacles=obstacles)


def most_regulators(task: Task) -> int:
    if task.scenario.environment.truth_table:
        needed, count = _deciding_inputs(task), task.names.factor_count  # a table may lack telling rows
        return needed if needed > Limits.of(task.scenario).without().reach(count) else count
    return int(np.bincount(task.targets[0][:, 0].astype(np.int64)).max(initial=0))


def _deciding_inputs(task: Task) -> int:
    """The most inputs of one output of a truth table, each of which alone turns it on or off in some row."""
    count, most = task.names.factor_count, 0
    levels = Levels.of_table(task.environment, np.union1d(np.arange(count), columns_read(task.targets[0])))
    others = [_cells(np.delete(levels.values[:count], column, axis=0), True) for column in range(count) if count > 1]
    for ideal in levels.values[count:]:
        most = max(most, sum(bool(np.isin(cells[ideal > 0], cells[ideal < 0]).any()) for cells in others))
    return most


def longest_lag(task: Task) -> int:
    steps = (step for text in task.formulas.values() for step in parse(text).steps)
    return max((step.lag for step in steps if step.operation == "factor"), default=0)
