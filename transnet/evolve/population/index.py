"""Finding the clone that already has a newborn's genotype, by its fingerprint."""

from transnet.compiled.jit import inline_kernel, kernel
from transnet.compiled.struct import Ints, Struct
from transnet.evolve.population.clones import Clones
from transnet.evolve.population.prints import fingerprint_of, wiring_print


class Index(Struct):
    """A hash table of one population's listed clones."""

    cells: Ints  # 0, or the high bits of a fingerprint over a position plus 1
    mask: int  # 0 until it is built


def new_index(width: int) -> Index:
    return Index(cells=12 * width + 2)


@inline_kernel
def take_fingerprint(clones: Clones, slot: int) -> None:
    clones.wiring[slot] = wiring_print(clones.genotypes, slot)
    clones.fingerprint[slot] = fingerprint_of(clones.genotypes, slot, clones.wiring[slot])


@inline_kernel
def _cell_for(index: Index, fingerprint: int) -> int:
    cells, mask = index.cells, index.mask
    cell = fingerprint & mask
    while ((cells[cell] ^ fingerprint) & ~mask != 0) & (cells[cell] != 0):
        cell = (cell + 1) & mask
    return cell


@inline_kernel
def look_up(index: Index, fingerprint: int) -> int:
    """The position of the clone, or -1."""
    return (index.cells[_cell_for(index, fingerprint)] & index.mask) - 1


@inline_kernel
def enter(index: Index, fingerprint: int, position: int) -> None:
    index.cells[_cell_for(index, fingerprint)] = fingerprint & ~index.mask | position + 1


@kernel
def _rebuild(index: Index, clones: Clones, living: Ints, listed: int) -> None:
    while 6 * listed > index.mask:
        index.mask = 2 * index.mask + 1
    cells = index.cells
    for cell in range(index.mask + 1):
        cells[cell] = 0
    for position in range(listed - 1, -1, -1):  # of two alike, the first is found
        if not clones.fingerprint[living[position]]:  # a saved state holds none
            take_fingerprint(clones, living[position])
        enter(index, clones.fingerprint[living[position]], position)


@inline_kernel
def refresh(index: Index, clones: Clones, living: Ints, listed: int) -> None:
    """See that the listed clones have fingerprints and cells, and that there is room for one more."""
    if 3 * listed > index.mask:
        _rebuild(index, clones, living, listed)
