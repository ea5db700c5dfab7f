"""The greatest modularity of an undirected network, or of any with its degrees, by simulated annealing."""

import math

import numpy as np

from transnet.compiled.calls import entry_point
from transnet.compiled.jit import kernel
from transnet.compiled.random import Stream, below, new_stream, restart, uniform
from transnet.compiled.struct import Ints, Struct

_HOT, _COLD = 0.22, 0.08  # in edges within modules


class _Division(Struct):
    """An edge is two ends that are one another's `partner`. Each node's ends lie side by side."""

    nodes: int
    ends: int
    first_end: Ints
    owner: Ints
    partner: Ints
    module: Ints
    module_ends: Ints
    stream: Stream


@kernel
def _is_accepted(division: _Division, gain: float, temperature: float) -> bool:
    return gain >= 0.0 or uniform(division.stream) < math.exp(gain / temperature)


@kernel
def _move_node(division: _Division, temperature: float) -> float:
    """Try a node in a neighbour's module, or in any. Returns the gain, which is Q's times the number of edges."""
    stream, module, owner, partner = division.stream, division.module, division.owner, division.partner
    node = below(stream, division.nodes)
    first, degree = division.first_end[node], division.first_end[node + 1] - division.first_end[node]
    old, new = module[node], module[owner[partner[first + below(stream, degree)]]]
    if uniform(stream) < 0.3:
        new = below(stream, division.nodes)
    if new == old:
        return 0.0
    gain = -degree * (division.module_ends[new] - division.module_ends[old] + degree) / division.ends
    for end in range(first, first + degree):
        gain += int(module[owner[partner[end]]] == new) - int(module[owner[partner[end]]] == old)
    if not _is_accepted(division, gain, temperature):
        return 0.0
    module[node] = new
    division.module_ends[old] -= degree
    division.module_ends[new] += degree
    return gain


@kernel
def _can_link(division: _Division, node: int, other: int) -> bool:
    for end in range(division.first_end[node], division.first_end[node + 1]):
        if division.owner[division.partner[end]] == other:
            return False
    return node != other


@kernel
def _switch_edges(division: _Division, temperature: float) -> float:
    """Try a-c and b-d in place of a-b and c-d."""
    module, owner, partner = division.module, division.owner, division.partner
    a, c = below(division.stream, division.ends), below(division.stream, division.ends)
    b, d = partner[a], partner[c]
    at_a, at_b, at_c, at_d = module[owner[a]], module[owner[b]], module[owner[c]], module[owner[d]]
    gain = float(int(at_a == at_c) + int(at_b == at_d) - int(at_a == at_b) - int(at_c == at_d))
    if not _is_accepted(division, gain, temperature):
        return 0.0
    if not (_can_link(division, owner[a], owner[c]) and _can_link(division, owner[b], owner[d])):
        return 0.0
    partner[a], partner[c], partner[b], partner[d] = c, a, d, b
    return gain


@entry_point
def _anneal(division: _Division, steps: int, rewires: int, seed: int) -> float:
    restart(division.stream, seed, 0)
    score = 0.0
    for node in range(division.nodes):
        degree = division.first_end[node + 1] - division.first_end[node]
        division.module[node], division.module_ends[node] = node, degree
        score -= degree * degree / (2.0 * division.ends)
    best, temperature, cooling = 0.0, _HOT, math.exp(math.log(_COLD / _HOT) / steps)
    for _ in range(steps):
        score += _move_node(division, temperature)
        if rewires:
            score += _switch_edges(division, temperature)
        best, temperature = max(best, score), temperature * cooling
    return 2.0 * best / division.ends


def best_modularity(pairs: Ints, sweeps: int, seed: int, *, rewires: bool = False) -> float:
    """`pairs` has a row for each edge, and uses every node's number from 0. A sweep has a step for each edge."""
    order = np.argsort(pairs.reshape(-1), kind="stable")
    owner = pairs.reshape(-1)[order]
    nodes = int(owner[-1]) + 1
    division = _Division(
        nodes=nodes,
        ends=len(owner),
        first_end=np.searchsorted(owner, np.arange(nodes + 1)),
        owner=owner,
        partner=np.argsort(order)[order ^ 1],
        module=nodes,
        module_ends=nodes,
        stream=new_stream(0),
    )
    return _anneal(division, sweeps * len(pairs), int(rewires), seed)
