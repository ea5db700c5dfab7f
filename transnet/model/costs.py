"""What edges and layers cost. Selection sees costs; the reported loss never holds them."""

import math

from transnet.compiled.jit import inline_kernel, kernel
from transnet.compiled.struct import Struct
from transnet.model.mutants import is_lethal, try_out
from transnet.model.mutation import Move
from transnet.model.sites import Mutator
from transnet.model.topology import Topology


class Costs(Struct):
    of_edge: float
    of_layer: float


@inline_kernel
def cost_of(costs: Costs, edges: int, depth: int) -> float:
    return costs.of_edge * edges + costs.of_layer * depth


@inline_kernel
def added_cost(costs: Costs, parent: Topology, mutant: Topology) -> float:
    return cost_of(costs, mutant.edges - parent.edges, mutant.longest_path - parent.longest_path)


@kernel
def cost_of_move(costs: Costs, mutator: Mutator, move: Move) -> float:
    """Infinite for a lethal move. Costs are counted on a mutant that is really built, after genes are dropped."""
    if costs.of_edge == 0.0 and costs.of_layer == 0.0:
        return math.inf if is_lethal(mutator, move) else 0.0
    return added_cost(costs, mutator.parent, mutator.trial) if try_out(mutator, move) else math.inf
