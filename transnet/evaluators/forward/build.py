"""Setting up a forward pass: choosing its conditions, and making room for them."""

import numpy as np

from transnet.compiled.lanes import LANES
from transnet.compiled.random import SHORTS_PER_BLOCK
from transnet.compiled.struct import aligned
from transnet.evaluators.columns import NO_ROW, SKEW, new_source
from transnet.evaluators.forward.circuit import SPARE_ROWS, Circuit
from transnet.evaluators.forward.conditions import BANKS, ENUMERATED, FIXED, FRESH, LEAST_BITS, Conditions
from transnet.evaluators.forward.evaluator import ForwardPass, Scoring
from transnet.evaluators.forward.ideal import new_ideal
from transnet.evaluators.forward.memory import Memory
from transnet.evaluators.forward.original import Original, original_of
from transnet.model.genotype import pack
from transnet.model.mutation import NONE, Move
from transnet.model.setting import Setting
from transnet.model.sites import Mutator
from transnet.model.topology import new_topology
from transnet.scenario.genes import Genes
from transnet.scenario.schema import GATES

_CACHED_LEVELS = 2**23  # columns are kept for the generation, up to this many numbers
_REMEMBERED_LEVELS = 5 * 2**15  # about as many as stay in the second cache


def _padded(count: int) -> int:
    return -(-count // LANES) * LANES


def _memory_cells(setting: Setting, stride: int) -> int:
    scenario, cells = setting.scenario, 2 ** (_REMEMBERED_LEVELS // stride).bit_length() // 2
    return cells if scenario.population and not scenario.network.feedback and cells >= 16 else 0


def remember_genes(forward: ForwardPass, setting: Setting) -> None:
    """For a forward pass that scores whole organisms of one population, and no moves."""
    cells, weights = _memory_cells(setting, forward.conditions.stride), forward.parent.weight
    forward.memory = Memory(
        cells=cells,
        key=cells,
        last_use=cells,
        bits=weights.view(np.int32),
        multiplier=len(weights),
        running=len(weights),
    )


def _conditions(setting: Setting, mutator: Mutator, kind: int, rows: int, columns: int, slots: int) -> Conditions:
    """With `columns` between the ideal levels and the genes' levels."""
    outputs, stride = len(setting.names.outputs), rows + SKEW
    first_slot = (3 + outputs) * stride  # after the ones, and room for the weights of any number of bits
    genes = max(len(mutator.parent.gene_id), _founders_genes(setting))
    first_memory = first_slot + (columns + BANKS * genes) * stride
    values = aligned(first_memory + _memory_cells(setting, stride) * stride, np.float32)
    values[: LANES if kind == ENUMERATED else rows] = 1.0
    return Conditions(
        kind=kind,
        values=values,
        stride=stride,
        rows=rows,
        weights=stride,
        first_weight=stride,
        first_ideal=3 * stride,
        first_slot=first_slot,
        first_gene=first_slot + columns * stride,
        first_memory=first_memory,
        slots=slots,
        slot_of=setting.environment.columns,
        column_in=slots,
    )


def _needed_slots(setting: Setting, mutator: Mutator) -> int:
    return max(map(len, setting.targets)) + mutator.mutant.capacity + 2


def enumerated(setting: Setting, mutator: Mutator, bits: int) -> Conditions:
    """Every combination of up to so many binary factors."""
    environment, bits = setting.environment, max(bits, LEAST_BITS)
    conditions = _conditions(setting, mutator, ENUMERATED, 2**bits, bits, _needed_slots(setting, mutator))
    conditions.source, conditions.most_bits = new_source(environment, 0, 0, 0), bits
    is_on, chance = np.arange(LANES) >> np.arange(LEAST_BITS)[:, None] & 1, environment.chance_on
    slots = conditions.values[conditions.first_slot :][: LEAST_BITS * conditions.stride].reshape(LEAST_BITS, -1)
    slots[:, :LANES], conditions.filled_bits = 2 * is_on - 1, LEAST_BITS
    conditions.values[conditions.first_weight + LANES :][:LANES] = np.where(is_on, chance, 1 - chance).prod(axis=0)
    return conditions


def drawn(setting: Setting, mutator: Mutator, draws: int, *, is_fresh: bool) -> Conditions:
    """So many draws, or episodes. With 0, each row or episode of the table once."""
    environment, time, episodes = setting.environment, setting.scenario.time, setting.environment.episodes
    is_whole_table = not draws
    if is_whole_table:
        assert environment.table is not None
        draws = environment.table.shape[1] if episodes is None else episodes.shape[1]
    steps = len(episodes) if episodes is not None else time.steps or 1 if time else 1
    rows = steps * _padded(draws)
    source = new_source(environment, setting.scenario.seed or 0, rows if time else draws, rows)
    reads_all = bool({"environment", "target", "fitness"} & set(setting.scenario.plugins or ()))
    slots = max(_needed_slots(setting, mutator), environment.columns if reads_all else _CACHED_LEVELS // rows)
    columns = min(slots, environment.columns)
    if columns == environment.columns:  # every column has a slot, so none is ever given up
        slots = columns + _needed_slots(setting, mutator)
    conditions = _conditions(setting, mutator, FRESH if is_fresh else FIXED, rows, columns, slots)
    conditions.source, conditions.draws, conditions.reads_all = source, draws, reads_all
    conditions.scored_rows = np.zeros(rows, np.int64)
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


def _new_circuit(setting: Setting, most_genes: int, rows: int) -> Circuit:
    genes, outputs = Genes.of(setting.scenario), len(setting.names.outputs)
    return Circuit(
        gate=GATES.index(genes.gate),
        output_gate=GATES.index(genes.output_gate),
        rate=1 / (genes.response or 1),
        outputs=outputs,
        has_feedback=genes.feedback,
        source=rows,
        weight=rows,
        error=outputs,
        wiring=NONE,
        **dict.fromkeys(("level", "gene", "first_row", "end_row"), most_genes),
    )


def _founders_genes(setting: Setting) -> int:
    return len(setting.names.outputs) + len(setting.names.founder_genes) if setting.copied else 0


def _new_original(setting: Setting) -> Original:
    organism, outputs, genes = original_of(setting), len(setting.names.outputs), _founders_genes(setting)
    return Original(
        is_copied=np.isin(np.arange(outputs), setting.copied).astype(np.int64),
        organism=pack([organism]),
        shape=new_topology(outputs, len(organism), genes, Genes.of(setting.scenario).feedback),
        circuit=_new_circuit(setting, genes, len(organism)),
    )


def new_forward_pass(setting: Setting, mutator: Mutator, conditions: Conditions) -> ForwardPass:
    most_genes = len(mutator.parent.gene_id)
    parent, mutant = (_new_circuit(setting, most_genes, mutator.mutant.capacity + SPARE_ROWS) for _ in range(2))
    ideal = new_ideal(setting.targets, setting.formulas, setting.names)
    if setting.copied:
        ideal.has_original, ideal.original = True, _new_original(setting)
    return ForwardPass(
        conditions=conditions,
        ideal=ideal,
        scoring=Scoring(),
        parent=parent,
        mutant=mutant,
        has_inputs=most_genes,
        site_cost=len(mutator.operator),
        probe=Move(),
        memory=Memory(),
    )
