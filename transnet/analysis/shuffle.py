"""Random networks with a given network's degrees, by switching edges (Milo et al. 2002, Science 298:824)."""

from collections.abc import Iterator

import numpy as np

from transnet.compiled.calls import entry_point
from transnet.compiled.jit import kernel
from transnet.compiled.struct import Floats, Ints, Struct, tail

FIRST_ROUNDS = 50  # To forget the real network. A round tries as many switches as there are edges.
ROUNDS_BETWEEN = 10
_GONE = -1  # in a cell whose pair was unlinked


def shuffled(one_way: np.ndarray, mutual: np.ndarray, count: int, seed: int) -> Iterator[np.ndarray]:
    """Yield `count` edge lists in which each gene has its own numbers of incoming, outgoing and mutual edges.

    `one_way` has a row (regulator, gene) of node numbers for each edge with no reverse, and `mutual` a row
    for each pair that regulate one another. What is yielded lists both edges of such a pair.
    """
    rng = np.random.default_rng(seed)
    pairs = np.ascontiguousarray(np.concatenate([one_way, mutual]), np.int64)
    for index in range(count):
        _switch(pairs, len(one_way), (ROUNDS_BETWEEN if index else FIRST_ROUNDS) * len(pairs), rng)
        yield np.concatenate([pairs, pairs[len(one_way) :, ::-1]])


class _Switching(Struct):
    pairs: Ints  # two numbers for each edge or mutual pair
    count: int
    one_way: int
    chances: Floats  # two for each try
    linked: Ints  # a hash table of the pairs' keys; 0 marks an empty cell
    mask: int


@kernel
def _key(a: int, b: int) -> int:
    return (min(a, b) << 32 | max(a, b)) + 1


@kernel
def _cell(switching: _Switching, key: int) -> int:
    """Where the key is, or would go."""
    cell = (key * 0x2545F4914F6CDD1D >> 32) & switching.mask
    while switching.linked[cell] != 0 and switching.linked[cell] != key:
        cell = (cell + 1) & switching.mask
    return cell


@entry_point
def _switch_round(switching: _Switching, tries: int) -> None:
    """Turn a->b, c->d into a->d, c->b. Refused tries count too, or some networks would be favoured."""
    pairs, linked, one_way = switching.pairs, switching.linked, switching.one_way
    for row in range(switching.count):
        key = _key(pairs[2 * row], pairs[2 * row + 1])
        linked[_cell(switching, key)] = key
    for turn in range(tries):
        chances = tail(switching.chances, 2 * turn)
        first = int(chances[0] * switching.count)
        if first < one_way:
            second, end = int(chances[1] * one_way), 1
        else:
            second, end = divmod(2 * one_way + int(chances[1] * 2 * (switching.count - one_way)), 2)
        a, b, c, d = pairs[2 * first], pairs[2 * first + 1], pairs[2 * second + 1 - end], pairs[2 * second + end]
        if a == d or c == b or linked[_cell(switching, _key(a, d))] or linked[_cell(switching, _key(c, b))]:
            continue
        linked[_cell(switching, _key(a, b))] = linked[_cell(switching, _key(c, d))] = _GONE
        linked[_cell(switching, _key(a, d))] = _key(a, d)
        linked[_cell(switching, _key(c, b))] = _key(c, b)
        pairs[2 * first + 1], pairs[2 * second + end] = d, b


def _switch(pairs: Ints, one_way: int, tries: int, rng: np.random.Generator) -> None:
    count, cells = len(pairs), 1 << (6 * len(pairs)).bit_length()  # a round enters at most three keys a pair
    switching = _Switching(pairs=pairs.reshape(-1), count=count, one_way=one_way, mask=cells - 1)
    for done in range(0, tries, max(count, 1)):
        switching.linked, switching.chances = np.zeros(cells, np.int64), rng.random(2 * count)
        _switch_round(switching, min(count, tries - done))
