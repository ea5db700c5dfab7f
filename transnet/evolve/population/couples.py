"""Pairs of parents that wait to be crossed. A few dozen are done at once, so that their reads of memory overlap."""

from transnet.compiled.struct import Floats, Ints, Struct
from transnet.model.genotype import Genotypes, empty_genotypes

MOST_COUPLES = 32


class Couples(Struct):
    count: int
    first: Ints  # positions in the list of the living
    second: Ints
    ticket: Floats  # where a lottery is yet to name the second
    child: Ints  # likewise, once they are crossed; or LETHAL
    embryos: Genotypes
    wiring: Ints  # of each embryo
    fingerprint: Ints
    traced: int  # the wiring of the embryo that is traced in the mutator, or 0


def new_couples(capacity: int) -> Couples:
    lists = dict.fromkeys(("first", "second", "ticket", "child", "wiring", "fingerprint"), MOST_COUPLES)
    return Couples(embryos=empty_genotypes(MOST_COUPLES, capacity), **lists)
