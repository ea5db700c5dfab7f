"""Finding the clone that already has a newborn's genotype.

Genotypes are told apart by fingerprints of 64 bits, so two different ones are taken as one with a chance below 1e-19.
"""

import numpy as np

from transnet.compiled.jit import inline_kernel, kernel
from transnet.compiled.struct import Ints, Struct, tail
from transnet.evolve.population.clones import Clones
from transnet.model.genotype import Genotypes
from transnet.model.mutation import NONE

_SPREAD, _STRIDE = 0x2545F4914F6CDD1D, 0x5851F42D4C957F2D
_LOW_HALF = 2**32 - 1


class Index(Struct):
    """A hash table of one population's listed clones."""

    cells: Ints  # pairs of a fingerprint, or 0, and a position
    mask: int  # 0 until it is built


def new_index(width: int) -> Index:
    return Index(cells=12 * width + 4)


@inline_kernel
def _folded(word: int) -> int:
    return word ^ (word >> 32 & _LOW_HALF)


@inline_kernel
def _scrambled(word: int) -> int:
    return _folded(_folded(_folded(word) * _SPREAD) * _SPREAD)


@inline_kernel
def weight_print(weight: float, row: int) -> int:
    """A genotype's fingerprint is the sum of these and its `wiring_print`."""
    return _scrambled(int(np.float64(weight + 0.0).view(np.int64)) + row * _STRIDE)  # -0 becomes 0


@kernel
def wiring_print(genotypes: Genotypes, row: int) -> int:
    total = 1
    for cell in range(row * genotypes.capacity, row * genotypes.capacity + genotypes.size[row]):
        total += _scrambled((genotypes.gene[cell] + 1) * _STRIDE + genotypes.regulator[cell])
    return total


@kernel
def fingerprint_of(genotypes: Genotypes, row: int, wiring: int) -> int:
    weights, total = tail(genotypes.weight, row * genotypes.capacity), wiring
    for edge in range(genotypes.size[row]):
        total += weight_print(weights[edge], edge)
    return total


@inline_kernel
def take_fingerprint(clones: Clones, slot: int) -> None:
    clones.wiring[slot] = wiring_print(clones.genotypes, slot)
    clones.fingerprint[slot] = fingerprint_of(clones.genotypes, slot, clones.wiring[slot])


@inline_kernel
def first_cell(index: Index, fingerprint: int) -> int:
    return 2 * (fingerprint & index.mask)


@inline_kernel
def _cell_for(index: Index, fingerprint: int) -> int:
    cell = first_cell(index, fingerprint)
    while (index.cells[cell] != fingerprint) & (index.cells[cell] != 0):
        cell = (cell + 2) & (2 * index.mask)
    return cell


@inline_kernel
def look_up(index: Index, fingerprint: int) -> int:
    """The position of the clone, or NONE."""
    cell = _cell_for(index, fingerprint)
    return index.cells[cell + 1] if index.cells[cell] else NONE


@inline_kernel
def enter(index: Index, fingerprint: int, position: int) -> None:
    cell = _cell_for(index, fingerprint)
    index.cells[cell], index.cells[cell + 1] = fingerprint, position


@kernel
def _rebuild(index: Index, clones: Clones, living: Ints, listed: int) -> None:
    while 3 * listed > index.mask:
        index.mask = 2 * index.mask + 1
    cells = index.cells
    for cell in range(2 * index.mask + 2):
        cells[cell] = 0
    for position in range(listed - 1, -1, -1):  # of two alike, the first is found
        if not clones.fingerprint[living[position]]:  # a saved state holds none
            take_fingerprint(clones, living[position])
        enter(index, clones.fingerprint[living[position]], position)


@inline_kernel
def refresh(index: Index, clones: Clones, living: Ints, listed: int) -> None:
    """See that the listed clones have fingerprints and cells, and that there is room for one more."""
    if 2 * listed > index.mask:
        _rebuild(index, clones, living, listed)
