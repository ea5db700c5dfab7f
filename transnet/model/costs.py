"""What edges and layers cost. Selection sees costs; the reported loss never holds them."""

import math

from transnet.compiled.jit import inline_kernel, kernel
from transnet.compiled.struct import Struct
from transnet.model.mutants import edited_gene, is_lethal, try_out
from transnet.model.mutation import ADD, DELETE, NONE, Move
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
    """Infinite for a lethal move. Where genes may arise or be dropped, costs are counted on a mutant that is built."""
    if costs.of_edge == 0.0 and costs.of_layer == 0.0:
        return math.inf if is_lethal(mutator, move) else 0.0
    if edited_gene(mutator, move) != NONE:
        parent, operator = mutator.parent, mutator.operator[move.site]
        gained = int(operator == ADD and mutator.edge[move.site] == NONE) - int(operator == DELETE)
        return cost_of(costs, gained, min(parent.edges + gained, 1) - parent.longest_path if gained else 0)
    return added_cost(costs, mutator.parent, mutator.trial) if try_out(mutator, move) else math.inf
