"""Organisms as kernels hold them: lists of edges, sorted by gene and then by regulator.

Genes have ids that last as long as they do; the outputs come first. A regulator is a factor's index,
or `~id` (a negative number) for a gene. A gene's basal level is one more row, from the regulator BASAL, so
that edits, replay and fingerprints need know nothing of it.
"""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from transnet.compiled.jit import inline_kernel, kernel
from transnet.compiled.struct import Floats, Ints, Struct, copy_words, tail

BASAL = -(2**40)
_BLOCK = 64  # rows that are compared at once

Edges: TypeAlias = Floats
"""One organism in Python: a row of (gene, regulator, weight) for each edge, sorted."""


class Genotypes(Struct):
    """Rows of `capacity` edges each, of which row i uses `size[i]`."""

    capacity: int
    size: Ints
    gene: Ints
    regulator: Ints
    weight: Floats


def as_edges(triples: Sequence[tuple[int, int, float]]) -> Edges:
    return np.array(sorted(triples), dtype=np.float64).reshape(-1, 3)


def without_basal(organism: Edges) -> Edges:
    return organism[organism[:, 1] != BASAL]


def empty_genotypes(rows: int, capacity: int) -> Genotypes:
    cells = rows * capacity
    return Genotypes(capacity=capacity, size=rows, gene=cells, regulator=cells, weight=cells)


def pack(organisms: Sequence[Edges], capacity: int = 0) -> Genotypes:
    """Rows for `organisms`, with room for at least `capacity` edges in each."""
    size = np.array([len(edges) for edges in organisms])
    capacity = max(capacity, int(size.max()))
    padded = np.zeros((3, len(size), capacity))
    padded[:, np.arange(capacity) < size[:, None]] = np.concatenate(organisms).T
    gene, regulator, weight = padded.reshape(3, -1)
    return Genotypes(capacity=capacity, size=size, gene=gene, regulator=regulator, weight=weight)


@inline_kernel
def gene_after(genotypes: Genotypes, row: int) -> int:
    """An id above those of all the organism's genes."""
    size = genotypes.size[row]
    return genotypes.gene[row * genotypes.capacity + size - 1] + 1 if size else 0


def unpack(genotypes: Genotypes, rows: Sequence[int]) -> list[Edges]:
    columns = np.stack([genotypes.gene, genotypes.regulator, genotypes.weight], axis=1)
    capacity, size = genotypes.capacity, genotypes.size.tolist()
    return [columns[row * capacity : row * capacity + size[row]] for row in rows]


@inline_kernel
def _copy_rows(source: Genotypes, old: int, target: Genotypes, new: int, count: int) -> None:
    """The two stretches may overlap."""
    copy_words(tail(target.gene, new), tail(source.gene, old), count)
    copy_words(tail(target.regulator, new), tail(source.regulator, old), count)
    copy_words(tail(target.weight, new), tail(source.weight, old), count)


@kernel
def copy_genotype(source: Genotypes, source_row: int, target: Genotypes, target_row: int) -> None:
    size = target.size[target_row] = source.size[source_row]
    _copy_rows(source, source_row * source.capacity, target, target_row * target.capacity, size)


@kernel
def _shift_rows(genotypes: Genotypes, row: int, cell: int, distance: int) -> None:
    """Move an organism's rows from `cell` on, to open a gap or to close one."""
    _copy_rows(genotypes, cell, genotypes, cell + distance, row * genotypes.capacity + genotypes.size[row] - cell)
    genotypes.size[row] += distance


@kernel
def copy_stretch(source: Genotypes, row: int, target: Genotypes, start: int, end: int) -> None:
    """Make the first organism of `target` the same as one that differs only in place of its rows `start` to `end`."""
    growth = source.size[row] - target.size[0]
    if growth:
        _shift_rows(target, 0, end, growth)
    _copy_rows(source, row * source.capacity + start, target, start, end + growth - start)


@inline_kernel
def sorts_after(genotypes: Genotypes, cell: int, gene: int, regulator: int) -> bool:
    held = genotypes.gene[cell]
    return held > gene or (held == gene and genotypes.regulator[cell] > regulator)


@kernel
def insert_edge(genotypes: Genotypes, row: int, gene: int, regulator: int, weight: float) -> None:
    cell, end = first_row_of(genotypes, row, gene), row * genotypes.capacity + genotypes.size[row]
    while cell < end and not sorts_after(genotypes, cell, gene, regulator):
        cell += 1
    _shift_rows(genotypes, row, cell, 1)
    genotypes.gene[cell], genotypes.regulator[cell], genotypes.weight[cell] = gene, regulator, weight


@kernel
def remove_edge(genotypes: Genotypes, row: int, edge: int) -> None:
    _shift_rows(genotypes, row, row * genotypes.capacity + edge + 1, -1)


@kernel
def first_row_of(genotypes: Genotypes, row: int, gene: int) -> int:
    """The cell at which a gene's rows start, or would."""
    cell, span = row * genotypes.capacity, genotypes.size[row]
    while span:
        half = span >> 1
        is_before = genotypes.gene[cell + half] < gene
        cell, span = (cell + half + 1, span - half - 1) if is_before else (cell, half)
    return cell


@inline_kernel
def rows_of(genotypes: Genotypes, row: int, gene: int) -> tuple[int, int]:
    """The cells at which a gene's rows start and end."""
    return first_row_of(genotypes, row, gene), first_row_of(genotypes, row, gene + 1)


@inline_kernel
def _differ(left: Genotypes, one: int, right: Genotypes, other: int, count: int) -> bool:
    differences = 0
    for cell in range(count):
        differences |= left.gene[one + cell] ^ right.gene[other + cell]
        differences |= left.regulator[one + cell] ^ right.regulator[other + cell]
        differences |= left.weight[one + cell] != right.weight[other + cell]
    return differences != 0


@kernel
def same_rows(left: Genotypes, left_row: int, right: Genotypes, right_row: int) -> tuple[int, int]:
    """How many rows two organisms share at their start, and how many others at their end."""
    one, other = left_row * left.capacity, right_row * right.capacity
    one_end, other_end = one + left.size[left_row], other + right.size[right_row]
    shortest, before, after = min(one_end - one, other_end - other), 0, 0
    for block in (_BLOCK, 1):
        while before + after + block <= shortest and not _differ(left, one + before, right, other + before, block):
            before += block
        while before + after + block <= shortest and not _differ(
            left, one_end - after - block, right, other_end - after - block, block
        ):
            after += block
    return before, after
