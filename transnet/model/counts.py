"""Raw counts: telling them from other levels, and taking out the depth at which each sample was sequenced."""

import numpy as np

from transnet.compiled.struct import Floats

LEAST_GENES = 4  # with fewer, depth cannot be told from regulation
_MANY_GENES = 100


def are_counts(levels: Floats) -> bool:
    """Tell counts, samples x genes, from other levels and from small codes such as off and on."""
    positive = levels[levels > 0]
    if not positive.size or (levels < 0).any():
        return False
    # RSEM and Salmon share some reads among genes, which leaves fractions in a large table.
    whole = np.mean(positive == np.round(positive))
    is_whole = whole == 1 or (whole > 0.5 and levels.shape[1] >= _MANY_GENES)
    is_sparse = 2 * positive.size < levels.size  # as for single cells
    return bool(is_whole and positive.max() >= (3 if is_sparse else 20))


def size_factors(counts: Floats) -> tuple[Floats, str]:
    """Each sample's relative depth, and the method's name. It is NaN for a sample with no reads.

    The method is DESeq's (Anders and Huber 2010): the median, over the genes that are never 0, of the ratio to the
    gene's geometric mean. Where few genes are never 0, as in single cells, the sample's total serves.
    """
    totals = np.nansum(counts, axis=1)
    has_reads = totals > 0
    is_complete = (counts > 0)[has_reads].all(axis=0)
    sizes = np.full(len(counts), np.nan)
    if is_complete.sum() < max(LEAST_GENES, counts.shape[1] / 10):
        sizes[has_reads] = totals[has_reads] / np.median(totals[has_reads])
        return sizes, "total counts"
    logs = np.log(counts[np.ix_(has_reads, is_complete)])
    logs -= logs.mean(axis=0)
    sizes[has_reads] = np.exp(np.median(logs, axis=1))
    return sizes, "median of ratios"
