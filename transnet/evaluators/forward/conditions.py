"""The conditions on which organisms are scored: columns of levels, of ideal levels and of weights.

All columns lie in one array, and are known by where they start. The first holds ones, for basal levels. A
factor's column is drawn when it is first read, into one of a limited number of *slots*.
"""

import numpy as np

from transnet.compiled.calls import link, method, optional_kernel
from transnet.compiled.inner import count_bits
from transnet.compiled.jit import inline_kernel, kernel
from transnet.compiled.lanes import LANES, load, store
from transnet.compiled.random import FACTOR_NOISE, SHORTS_PER_BLOCK, fill_column
from transnet.compiled.struct import Floats, Ints, Singles, Struct, aligned, tail
from transnet.evaluators.columns import (
    NO_ROW,
    SKEW,
    Source,
    draw_column,
    draw_gene_noise,
    draw_module,
    new_source,
    normal_quantiles,
)
from transnet.model.experiment import Task
from transnet.model.mutants import Mutator

FRESH, FIXED, ENUMERATED = range(3)
"""A sample for each generation; one for all; or every combination of the binary factors that are read.

Combinations are weighed by their chances, or by a *tally* of a generation's sample.
"""

LEAST_BITS = LANES.bit_length() - 1
ONES = 0
PARENT_LEVELS, MUTANT_LEVELS, PARENT_INPUTS = range(3)
"""The *banks*: the columns that each gene has. Only the first is there unless moves are scored."""

_FACTOR_LEVELS = 2**23  # factors' columns are kept for the generation, up to this many numbers
_KEPT_NOISES = 64
_GENE_LEVELS = 5 * 2**17  # of relatives: more would fall out of the processor's caches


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
    first_cached: int
    genes: int  # that have columns
    banks: int
    cached_genes: int  # columns for the genes of relatives: a power of 2, or 0
    has_dont_cares: int  # in a truth table an ideal level is -1, +1, or 0 where any level will do
    # Enumerated conditions: slot i holds bit i of the row's number, and those of b bits have their weights at 2^b.
    most_bits: int
    filled_bits: int  # rows are written when they are first needed
    first_weight: int
    # A tallied sample: its `draws` are not listed, but counted by combination. The counts lie as the weights do.
    tally: int
    counts: Ints
    tosses: Ints  # the source's bits
    heads_before: Ints  # of each word of them

    version: int  # changes whenever a column moves or is replaced
    slots: int
    used: int
    reserved: int  # the slots of the target's columns
    slot_of: Ints  # of every column: its slot plus 1, or 0
    column_in: Ints

    # Noise: a column for each gene, by its id, so that relatives share it. It too is drawn when it is first read.
    quantiles: Singles
    first_noise: int
    noise_slots: int
    noises: int  # that are drawn
    noisy_gene: Ints
    find_noise: int

    # Plug-ins.
    reads_all: int  # whether they need every factor, each in the slot of its number
    supplies_levels: int
    supplies_ideal: int
    supply: int


def _padded(count: int) -> int:
    return -(-count // LANES) * LANES


def _new_conditions(task: Task, mutator: Mutator, rows: int, columns: int, slots: int, has_moves: bool) -> Conditions:
    """With `columns` between the ideal levels and the genes' levels. Nothing is written, so no memory is yet used."""
    scenario, outputs, stride = task.scenario, len(task.names.outputs), rows + SKEW
    first_slot = (3 + outputs) * stride  # after the ones, and room for the weights of any number of bits
    genes = min(len(mutator.parent.gene_id), outputs + mutator.max_genes)
    genes = max(genes, task.founder_genes if task.copied else 0)
    banks, cached = 3 if has_moves else 1, 2 ** (_GENE_LEVELS // stride).bit_length() // 2
    deviation = scenario.network.noise or 0.0
    if not scenario.population or scenario.network.feedback or deviation or cached < 16:
        cached = 0
    first_cached = first_slot + (columns + banks * genes) * stride
    noise_slots = max(2 * genes + 2, min(_KEPT_NOISES, _FACTOR_LEVELS // stride)) if deviation else 0
    conditions = Conditions(
        values=aligned(first_cached + (cached + noise_slots) * stride, np.float32),
        stride=stride,
        rows=rows,
        weights=stride,
        first_weight=stride,
        first_ideal=3 * stride,
        first_slot=first_slot,
        first_gene=first_slot + columns * stride,
        first_cached=first_cached,
        genes=genes,
        banks=banks,
        cached_genes=cached,
        slots=slots,
        slot_of=task.environment.columns,
        column_in=slots,
        first_noise=first_cached + cached * stride,
        noise_slots=noise_slots,
        noisy_gene=noise_slots,
    )
    if deviation:
        conditions.quantiles = (deviation * normal_quantiles()).astype(np.float32)
        link(conditions, find_noise)
    return conditions


def _needed_slots(task: Task, mutator: Mutator) -> int:
    return max(map(len, task.targets)) + mutator.mutant.capacity + 2


def enumerated(task: Task, mutator: Mutator, bits: int, *, has_moves: bool) -> Conditions:
    """Every combination of up to so many binary factors."""
    environment, bits = task.environment, max(bits, LEAST_BITS)
    conditions = _new_conditions(task, mutator, 2**bits, bits, _needed_slots(task, mutator), has_moves)
    conditions.kind, conditions.source, conditions.most_bits = ENUMERATED, new_source(environment, 0, 0, 0), bits
    is_on, chance = np.arange(LANES) >> np.arange(LEAST_BITS)[:, None] & 1, environment.chance_on
    slots = conditions.values[conditions.first_slot :][: LEAST_BITS * conditions.stride].reshape(LEAST_BITS, -1)
    conditions.values[:LANES], slots[:, :LANES], conditions.filled_bits = 1.0, 2 * is_on - 1, LEAST_BITS
    conditions.values[conditions.first_weight + LANES :][:LANES] = np.where(is_on, chance, 1 - chance).prod(axis=0)
    return conditions


def tallied(task: Task, mutator: Mutator, bits: int, draws: int) -> Conditions:
    """A sample for each generation, of up to so many binary factors with even chances, for a parent and its moves."""
    conditions, words = enumerated(task, mutator, bits, has_moves=True), draws // 64 + 1
    conditions.source = source = new_source(task.environment, task.scenario.seed or 0, 0, 4 * words)
    conditions.draws, conditions.counts = draws, np.full(2 * conditions.rows, draws)
    conditions.tosses, conditions.heads_before = source.bits.view(np.int64), np.zeros(words + 1, np.int64)
    link(conditions, tally)
    return conditions


def drawn(task: Task, mutator: Mutator, draws: int, *, is_fresh: bool = False, has_moves: bool = False) -> Conditions:
    """So many draws, or episodes. With 0, each row or episode of the table once."""
    environment, time, episodes = task.environment, task.scenario.time, task.environment.episodes
    is_whole_table = not draws
    if is_whole_table:
        assert environment.table is not None
        draws = environment.table.shape[1] if episodes is None else episodes.shape[1]
    steps = len(episodes) if episodes is not None else time.steps or 1 if time else 1
    rows = steps * _padded(draws)
    source = new_source(environment, task.scenario.seed or 0, rows if time else draws, rows)
    reads_all = bool({"environment", "target", "fitness"} & set(task.scenario.plugins or ()))
    slots = max(_needed_slots(task, mutator), environment.columns if reads_all else _FACTOR_LEVELS // rows)
    columns = min(slots, environment.columns)
    if columns == environment.columns:  # every column has a slot, so none is ever given up
        slots = columns + _needed_slots(task, mutator)
    conditions = _new_conditions(task, mutator, rows, columns, slots, has_moves)
    conditions.source, conditions.draws, conditions.reads_all = source, draws, reads_all
    conditions.kind, conditions.scored_rows = FRESH if is_fresh else FIXED, np.zeros(rows, np.int64)
    conditions.has_dont_cares = bool(task.scenario.environment.truth_table)
    if time:
        source.step_rows = conditions.step_rows = _padded(draws)
        conditions.first_scored = (time.settle or 0) * conditions.step_rows
    if episodes is not None:
        source.episodes, source.episode_rows = episodes.shape[1], episodes.reshape(-1)
    elif time:
        source.refresh, source.coins = 1 / (time.persistence or 1), aligned(2 * rows + SHORTS_PER_BLOCK, np.int16)
    if is_whole_table:
        source.keeps_rows, source.rows = True, np.arange(draws)
        if episodes is not None:
            source.rows = np.pad(episodes, [(0, 0), (0, source.step_rows - draws)], constant_values=NO_ROW).reshape(-1)
    return conditions


@method
def supply(conditions: Conditions) -> float:
    """Have plug-ins write the levels, the ideal levels, or both."""
    raise NotImplementedError


@inline_kernel
def ideal_at(conditions: Conditions, output: int) -> int:
    return conditions.first_ideal + output * conditions.stride


@inline_kernel
def gene_at(conditions: Conditions, gene: int, bank: int) -> int:
    return conditions.first_gene + (conditions.banks * gene + bank) * conditions.stride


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


@optional_kernel
def find_noise(conditions: Conditions, gene_id: int) -> int:
    """Where a gene's noise starts. There must be a free slot."""
    slot = 0
    while slot < conditions.noises and conditions.noisy_gene[slot] != gene_id:
        slot += 1
    start = conditions.first_noise + slot * conditions.stride
    if slot == conditions.noises:
        conditions.noisy_gene[slot], conditions.noises = gene_id, slot + 1
        draw_gene_noise(conditions.source, gene_id, conditions.quantiles, tail(conditions.values, start))
    return start


@inline_kernel
def make_room_for_noise(conditions: Conditions, genes: int) -> None:
    """For so many genes, and one that a mutant gains."""
    if conditions.noises and conditions.noises + genes + 1 > conditions.noise_slots:
        conditions.noises, conditions.version = 0, conditions.version + 1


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


@optional_kernel
def tally(conditions: Conditions, first_slot: int, read_slots: int) -> None:
    """Weigh the enumerated rows by a sample: each factor from this slot on splits every count, by a coin for each draw.

    A slot that is not read stays off, so that even rounding does not depend on what it last held.
    """
    source, tosses, heads_before = conditions.source, conditions.tosses, conditions.heads_before
    words, share = conditions.draws // 64 + 1, np.float32(1.0 / conditions.draws)
    for slot in range(first_slot, count_bits(conditions.rows - 1)):
        rows = 1 << slot
        counts, halves = tail(conditions.counts, rows), tail(conditions.counts, 2 * rows)
        if slot < read_slots:
            fill_column(source.stream, FACTOR_NOISE, conditions.column_in[slot], source.bits, 4 * words)
            for word in range(words):
                heads_before[word + 1] = heads_before[word] + count_bits(tosses[word])
            tossed = heads = 0
            for row in range(rows):
                before, tossed = heads, tossed + counts[row]
                heads = heads_before[tossed >> 6] + count_bits(tosses[tossed >> 6] & ~(-1 << (tossed & 63)))
                halves[row], halves[rows + row] = counts[row] - (heads - before), heads - before
        else:
            for row in range(rows):
                halves[row], halves[rows + row] = counts[row], 0
        weights = tail(conditions.values, conditions.first_weight + 2 * rows)
        for row in range(2 * rows):
            weights[row] = np.float32(np.int32(halves[row])) * share


@inline_kernel
def _is_measured(source: Source, row: int) -> bool:
    """Between the samples of a time course a row of the table is held, and after its end there is none."""
    earlier = row - source.step_rows
    is_held = source.episodes > 0 and earlier >= 0 and source.rows[row] == source.rows[earlier]
    return source.rows[row] != NO_ROW and not is_held


@kernel
def weigh_rows(conditions: Conditions) -> None:
    """Give equal weights to the drawn rows that are no padding, and come after the settling and before the end."""
    source, weights, scored = conditions.source, tail(conditions.values, conditions.weights), 0
    for row in range(conditions.rows):
        draw = row % conditions.step_rows if conditions.step_rows else row
        if row >= conditions.first_scored and draw < conditions.draws:
            conditions.scored_rows[scored] = row
            scored += not source.table_rows or _is_measured(source, row)
        conditions.values[ONES + row], weights[row] = 1.0, 0.0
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
