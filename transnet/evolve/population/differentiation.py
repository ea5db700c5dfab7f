"""How far demes differ. What is compared is what is inherited whole: the genotype, or under sex each edge."""

import math

from transnet.compiled.jit import inline_kernel, kernel
from transnet.compiled.struct import Floats, Ints, Struct, tail
from transnet.evolve.population.clones import Clones, living_of
from transnet.evolve.population.prints import allele_print, edge_print


class Tally(Struct):
    """A hash table that counts the carriers of each edge, and of each edge with a certain weight."""

    mask: int
    filled: int
    key: Ints  # 0 in an empty cell
    deme: Ints  # in which `at_home` was counted
    at_home: Floats
    in_all: Floats
    # The squares of the counts, summed.
    alike_at_home: float
    alike_in_all: float


def new_tally(rows: int) -> Tally:
    """For genotypes of so many rows in all. Few of its cells are ever touched."""
    return Tally(mask=1, **dict.fromkeys(("key", "deme", "at_home", "in_all"), 8 * rows + 8))


@kernel
def diversity_within_demes(clones: Clones, member: int) -> float:
    """The chance that an organism and one of its deme, which may be itself, are of different clones."""
    first = tail(clones.first_cohort, member * (clones.demes + 1))
    count, organisms, alike = tail(clones.cohort_count, member * clones.width), 0.0, 0.0
    for deme in range(clones.demes):
        size = squares = 0.0
        for cohort in range(first[deme], first[deme + 1]):
            size, squares = size + count[cohort], squares + float(count[cohort]) * count[cohort]
        organisms, alike = organisms + size, alike + squares / max(size, 1.0)
    return 1.0 - alike / organisms


@inline_kernel
def _add(tally: Tally, key: int, deme: int, count: float) -> None:
    cell = key & tally.mask
    while (tally.key[cell] != key) & (tally.key[cell] != 0):
        cell = (cell + 1) & tally.mask
    if not tally.key[cell]:
        tally.key[cell], tally.at_home[cell], tally.in_all[cell] = key, 0.0, 0.0
        tally.filled += 1
    at_home, in_all = tally.at_home[cell] if tally.deme[cell] == deme else 0.0, tally.in_all[cell]
    tally.alike_at_home += count * (2.0 * at_home + count)
    tally.alike_in_all += count * (2.0 * in_all + count)
    tally.deme[cell], tally.at_home[cell], tally.in_all[cell] = deme, at_home + count, in_all + count


@kernel
def _differences(tally: Tally, clones: Clones, member: int) -> tuple[float, float]:
    """The mean number of edges in which two organisms differ, in one deme and in all; NaN if the table is too small.

    It is the edges of both, less those that both have, less those that have one weight in both.
    """
    first, genotypes = tail(clones.first_cohort, member * (clones.demes + 1)), clones.genotypes
    for cell in range(tally.mask + 1):
        tally.key[cell] = 0
    tally.filled, tally.alike_in_all = 0, 0.0
    organisms = rows = alike = 0.0
    for deme in range(clones.demes):
        size = tally.alike_at_home = 0.0
        for cohort in range(member * clones.width + first[deme], member * clones.width + first[deme + 1]):
            slot, count = living_of(clones, member)[clones.cohort_clone[cohort]], float(clones.cohort_count[cohort])
            size, rows = size + count, rows + count * genotypes.size[slot]
            for cell in range(slot * genotypes.capacity, slot * genotypes.capacity + genotypes.size[slot]):
                if 2 * (tally.filled + 2) > tally.mask + 1:
                    return math.nan, math.nan
                edge = edge_print(genotypes, cell)
                _add(tally, edge, deme, count)
                _add(tally, allele_print(edge, genotypes.weight[cell]), deme, count)
        organisms, alike = organisms + size, alike + tally.alike_at_home / max(size, 1.0)
    return (2.0 * rows - alike) / organisms, (2.0 * rows - tally.alike_in_all / organisms) / organisms


@kernel
def fst_of_edges(tally: Tally, clones: Clones, member: int) -> float:
    """Of a population of several clones."""
    within, overall = _differences(tally, clones, member)
    while math.isnan(overall):
        tally.mask = 2 * tally.mask + 1
        within, overall = _differences(tally, clones, member)
    return min(max(1.0 - within / overall, 0.0), 1.0) if overall > 0.0 else 0.0
