"""The conditions on which organisms are scored: columns of levels, of ideal levels and of weights.

All columns lie in one array, and are known by where they start. The first holds ones, for basal levels. A
factor's column is drawn when it is first read, into one of a limited number of *slots*.
"""

from transnet.compiled.calls import method
from transnet.compiled.jit import inline_kernel, kernel
from transnet.compiled.lanes import LANES, load, store
from transnet.compiled.struct import Floats, Ints, Singles, Struct, tail
from transnet.evaluators.columns import NO_ROW, Source, draw_column, draw_module

FRESH, FIXED, ENUMERATED = range(3)
"""A sample for each generation; one for all; or every combination of the binary factors that are read."""

LEAST_BITS = LANES.bit_length() - 1
ONES = 0
PARENT_LEVELS, MUTANT_LEVELS, PARENT_INPUTS = range(3)
BANKS = 3
"""The columns that each gene has."""


class Conditions(Struct):
    kind: int
    source: Source
    values: Singles
    stride: int
    rows: int
    step_rows: int  # the rows of one step; 0 without time
    draws: int  # or episodes; a step's other rows are padding
    first_scored: int
    scored: int
    scored_rows: Ints
    # Where columns start.
    weights: int  # they sum to 1
    first_ideal: int
    first_slot: int
    first_gene: int
    first_memory: int
    # Enumerated conditions: slot i holds bit i of the row's number, and those of b bits have their weights at 2^b.
    most_bits: int
    filled_bits: int  # rows are written when they are first needed
    first_weight: int

    version: int  # changes whenever a column moves or is replaced
    slots: int
    used: int
    reserved: int  # the slots of the target's columns
    slot_of: Ints  # of every column: its slot plus 1, or 0
    column_in: Ints

    # Plug-ins.
    reads_all: int  # whether they need every factor, each in the slot of its number
    supplies_levels: int
    supplies_ideal: int
    supply: int


@method
def supply(conditions: Conditions) -> float:
    """Have plug-ins write the levels, the ideal levels, or both."""
    raise NotImplementedError


@inline_kernel
def ideal_at(conditions: Conditions, output: int) -> int:
    return conditions.first_ideal + output * conditions.stride


@inline_kernel
def gene_at(conditions: Conditions, gene: int, bank: int) -> int:
    return conditions.first_gene + (BANKS * gene + bank) * conditions.stride


@kernel
def _fill_slot(conditions: Conditions, column: int) -> None:
    source, slot = conditions.source, conditions.used
    conditions.used, conditions.slot_of[column], conditions.column_in[slot] = slot + 1, slot + 1, column
    if conditions.kind != ENUMERATED and not conditions.supplies_levels:
        if source.modules:
            draw_module(source, column % source.modules, source.spare)
        draw_column(
            source, column, tail(conditions.values, conditions.first_slot + slot * conditions.stride), source.spare
        )


@inline_kernel
def column_at(conditions: Conditions, column: int) -> int:
    """There must be a free slot."""
    if not conditions.slot_of[column]:
        _fill_slot(conditions, column)
    return conditions.first_slot + (conditions.slot_of[column] - 1) * conditions.stride


@kernel
def release_slots(conditions: Conditions, kept: int) -> None:
    for slot in range(kept, conditions.used):
        conditions.slot_of[conditions.column_in[slot]] = 0
    conditions.used = kept
    conditions.version += 1


@inline_kernel
def make_room(conditions: Conditions, kept: int, needed: int) -> None:
    """Have `needed` free slots, leaving the first `kept` as they are. Enumerated ones are used from the lowest."""
    if conditions.used > kept and (conditions.kind == ENUMERATED or conditions.used + needed > conditions.slots):
        release_slots(conditions, kept)


@kernel
def _add_bit(conditions: Conditions) -> None:
    """Double the enumerated rows: the new factor is off in the first half, and on in the second."""
    values, bit, chance = conditions.values, conditions.filled_bits, conditions.source.chance_on
    rows, weights = 1 << bit, tail(conditions.values, conditions.first_weight)
    for slot in range(bit + 1):
        column = tail(values, conditions.first_slot + slot * conditions.stride)
        for start in range(0, 2 * rows, LANES):
            if slot >= LEAST_BITS:
                store(column, start, 1.0 if start >> slot & 1 else -1.0)
            else:
                store(column, start, load(column, 0))
    for start in range(0, rows, LANES):
        store(values, ONES + rows + start, 1.0)
        store(weights, 2 * rows + start, load(weights, rows + start) * (1.0 - chance))
        store(weights, 3 * rows + start, load(weights, rows + start) * chance)
    conditions.filled_bits += 1


@inline_kernel
def enumerate_bits(conditions: Conditions, bits: int) -> None:
    while conditions.filled_bits < bits:
        _add_bit(conditions)
    conditions.rows = 1 << max(bits, LEAST_BITS)
    conditions.weights = conditions.first_weight + conditions.rows


@kernel
def weigh_rows(conditions: Conditions) -> None:
    """Give equal weights to the drawn rows that are no padding, and come after the settling and before the end."""
    source, weights, scored = conditions.source, tail(conditions.values, conditions.weights), 0
    for row in range(conditions.rows):
        draw = row % conditions.step_rows if conditions.step_rows else row
        if row >= conditions.first_scored and draw < conditions.draws:
            conditions.scored_rows[scored] = row
            scored += not source.table_rows or source.rows[row] != NO_ROW
        weights[row] = 0.0
    for position in range(scored):
        weights[conditions.scored_rows[position]] = 1.0 / scored
    conditions.scored = scored


@kernel
def gather(conditions: Conditions, start: int, out: Floats) -> None:
    """Copy a column's scored rows, for a plug-in."""
    column = tail(conditions.values, start)
    if conditions.step_rows:
        for position in range(conditions.scored):
            out[position] = column[conditions.scored_rows[position]]
    else:
        for row in range(conditions.scored):
            out[row] = column[row]
