"""One generation's organisms, deme by deme. A cohort is the part of a clone that lives in one deme."""

from transnet.compiled.jit import inline_kernel, kernel
from transnet.compiled.struct import Ints, Struct, copy_words, tail
from transnet.evolve.population.clones import Clones, living_of


class Cohorts(Struct):
    first: Ints  # deme d has the cohorts from first[d] up to first[d + 1]
    clone: Ints  # a position in the list of the living
    count: Ints
    # While they are being listed.
    start: int  # of the deme in hand
    end: int
    room: int
    is_full: int
    latest: Ints  # by position: the cohort last made of that clone, which may be out of date


def new_cohorts(demes: int, room: int) -> Cohorts:
    return Cohorts(first=demes + 1, room=room, **dict.fromkeys(("clone", "count", "latest"), room))


@kernel
def fetch_cohorts(cohorts: Cohorts, clones: Clones, member: int) -> None:
    if clones.demes > 1:
        copy_words(cohorts.first, tail(clones.first_cohort, member * (clones.demes + 1)), clones.demes + 1)
        copy_words(cohorts.clone, tail(clones.cohort_clone, member * clones.width), cohorts.first[clones.demes])
        copy_words(cohorts.count, tail(clones.cohort_count, member * clones.width), cohorts.first[clones.demes])
        return
    living, clone, count, counts = living_of(clones, member), cohorts.clone, cohorts.count, clones.count
    cohorts.first[1] = clones.alive[member]
    for position in range(cohorts.first[1]):
        clone[position], count[position] = position, counts[living[position]]


@inline_kernel
def open_deme(cohorts: Cohorts, deme: int) -> None:
    """Go on to list this deme. They are listed in order."""
    if deme == 0:
        cohorts.end, cohorts.is_full = 0, False
    cohorts.first[deme] = cohorts.start = cohorts.end


@inline_kernel
def copy_deme(cohorts: Cohorts, source: Cohorts, deme: int, counts: Ints) -> None:
    """Begin the deme in hand with the clones that it has in `source`, and these counts."""
    size, start = source.first[deme + 1] - source.first[deme], cohorts.start
    if start + size > cohorts.room:
        cohorts.is_full = True
        return
    given, clone, count, latest = tail(source.clone, source.first[deme]), cohorts.clone, cohorts.count, cohorts.latest
    for cohort in range(size):
        clone[start + cohort], count[start + cohort] = given[cohort], counts[cohort]
        latest[given[cohort]] = start + cohort
    cohorts.end = start + size


@inline_kernel
def join(cohorts: Cohorts, position: int, count: int) -> None:
    """Add members of a clone to the deme in hand."""
    cohort = cohorts.latest[position]
    if cohorts.start <= cohort < cohorts.end and cohorts.clone[cohort] == position:
        cohorts.count[cohort] += count
    elif cohorts.end == cohorts.room:
        cohorts.is_full = True
    else:
        cohorts.clone[cohorts.end], cohorts.count[cohorts.end] = position, count
        cohorts.latest[position] = cohorts.end
        cohorts.end += 1


@kernel
def store_cohorts(cohorts: Cohorts, clones: Clones, member: int, listed: int, totals: Ints) -> None:
    """Add up the listed clones' `totals`, and keep the cohorts for when those with none have left the list."""
    clone, count = cohorts.clone, cohorts.count
    for position in range(listed):
        totals[position] = 0
    for cohort in range(cohorts.end):
        totals[clone[cohort]] += count[cohort]
    if clones.demes == 1:
        return
    new_position, alive = cohorts.latest, 0
    for position in range(listed):
        new_position[position] = alive
        alive += totals[position] > 0
    first, kept = tail(clones.first_cohort, member * (clones.demes + 1)), 0
    kept_clone, kept_count = (
        tail(clones.cohort_clone, member * clones.width),
        tail(clones.cohort_count, member * clones.width),
    )
    cohorts.first[clones.demes] = cohorts.end
    for deme in range(clones.demes):
        for cohort in range(cohorts.first[deme], cohorts.first[deme + 1]):
            kept_clone[kept], kept_count[kept] = new_position[clone[cohort]], count[cohort]
            kept += count[cohort] > 0
        first[deme + 1] = kept
