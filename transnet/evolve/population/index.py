"""Finding the clone that already has a newborn's genotype, by its fingerprint."""

from transnet.compiled.jit import inline_kernel, kernel
from transnet.compiled.struct import Ints, Struct
from transnet.evolve.population.clones import Clones
from transnet.evolve.population.prints import fingerprint_of, wiring_print
from transnet.model.mutation import NONE


class Index(Struct):
    """A hash table of one population's listed clones."""

    cells: Ints  # pairs of a fingerprint, or 0, and a position
    mask: int  # 0 until it is built


def new_index(width: int) -> Index:
    return Index(cells=12 * width + 4)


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
