"""Which columns are samples. Positions, statistics, bounds and second units behave unlike them across the genes."""

import fnmatch
import functools
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from scipy.special import bdtrc

from transnet.errors import TransnetError, did_you_mean
from transnet.wording import listed

_shape = functools.partial(re.sub, r"\d+", "0")  # what s1 and s12 share
_CELLS = 500_000  # the most that are looked at
_LEAST_GENES = 4
_UNIT = re.compile(r"(?<![a-z])(counts?|reads|[fr]pkm|[ct]pm|tmm|raw|norm|normali[sz]ed|vst|rlog|log2)(?![a-z])", re.I)
_DOUBT = re.compile(r"(?<![a-z])(conf|ci|lo|hi|low|high|lower|upper|sd|sem?|std.*|var|err.*|p.?val.*|length)", re.I)
_P_VALUE = re.compile(r"sig$|(?<![a-z])([pq]|fdr|padj)(?![a-z\d])|[pq].?val", re.I)


def named_samples(source: str, names: list[str], wanted: str | Sequence[str]) -> list[int]:
    """Return the places of the samples that the user names. A `*` stands for any text."""
    places: set[int] = set()
    for name in [wanted] if isinstance(wanted, str) else wanted:
        pattern = name.casefold().replace("[", "[[]")
        found = [at for at, other in enumerate(names) if fnmatch.fnmatchcase(other.casefold(), pattern)]
        if not found:
            raise TransnetError(f"{source} has no sample {name!r}.{did_you_mean(name, names)} It has {listed(names)}.")
        places.update(found)
    return sorted(places)


def likely_samples(source: str, names: list[str], values: np.ndarray, genes: list[int], places: list[int]) -> list[int]:
    """Return those of `places` that are samples. `names` head the rows of `values`, and `genes` are its columns."""
    genes = genes[:: max(1, len(genes) // max(100, _CELLS // len(places)))]
    levels = dict(zip(places, np.nan_to_num(values[np.ix_(places, genes)], posinf=0, neginf=0), strict=True))
    within = {at for at, row in levels.items() if np.all((row >= 0) & (row <= 1))}
    if len(within) < len(levels):
        levels = {at: row for at, row in levels.items() if not (at in within and _P_VALUE.search(names[at]))}
    for sets in _parallel_sets({names[at]: at for at in levels}):
        blocks = [np.array([levels[at] for at in members if at in levels]) for members in sets.values()]
        if len({len(block) for block in blocks}) > 1 or 2 * sum(map(len, blocks)) < len(levels):
            continue
        if sum(bool(_UNIT.search(key)) for key in sets) > 1 or any(_restates(blocks[0], b) for b in blocks[1:]):
            choices = ["*"] if "*" in sets else [key for key in sets if not _DOUBT.search(key)] or list(sets)
            if len(choices) > 1:
                raise TransnetError(
                    f"{source} seems to give each sample in several ways: {listed(choices)}. Choose one, as with "
                    f'environment.samples = "{choices[0]}", or use "*" if all are different samples.'
                )
            levels = {at: levels[at] for at in levels if not any(at in sets[k] for k in sets if k != choices[0])}
    if len(genes) < _LEAST_GENES or len(levels) < 3:
        return list(levels)
    odd = _misfits([names[at] for at in levels], np.array(list(levels.values())))
    return [at for at, is_odd in zip(levels, odd, strict=True) if not is_odd]


def _parallel_sets(places: dict[str, int]) -> Iterator[dict[str, list[int]]]:
    """Yield sets of headings that differ in a suffix or a prefix, as {"*_count": [1, 2], "*_fpkm": [3, 4]}."""
    stems: dict[str, dict[str, int]] = defaultdict(dict)
    for name, at in places.items():
        for mark in re.finditer(r"[\W_]+|(?<=\d)(?=[A-Za-z])", name):
            stems["*" + name[mark.start() :]][name[: mark.start()]] = at
            stems[name[: mark.end()] + "*"][name[mark.end() :]] = at
    sets: dict[tuple[str, ...], dict[str, list[int]]] = defaultdict(dict)
    for pattern, members in stems.items():
        if len(shared := tuple(sorted(members))) > 1:
            if all(stem in places for stem in shared):
                sets[shared]["*"] = [places[stem] for stem in shared]
            sets[shared][pattern] = [members[stem] for stem in shared]
    # Patterns that differ only in a number are replicates or times.
    return (found for found in sets.values() if len(set(map(_shape, found))) == len(found) > 1)


def _restates(one: np.ndarray, other: np.ndarray) -> bool:
    """Tell another unit or a bound: it is another kind of number, or lies on one side for all of a sample's genes."""
    shares = [(np.mean(block < 0), np.mean(block != np.round(block))) for block in (one, other)]
    is_other_kind = any(min(pair) == 0 and max(pair) > 0.25 for pair in zip(*shares, strict=True))
    is_one_sided = np.all(np.all(one >= other, axis=1) | np.all(one <= other, axis=1))
    return one.size - len(one) >= 12 and bool(is_other_kind or is_one_sided)  # fewer cells agree by chance


def _misfits(names: list[str], levels: np.ndarray) -> np.ndarray:
    """Mark the rows that are headed unlike most, and whose numbers are of a kind that is rare in those."""
    usual, count = Counter(map(_shape, names)).most_common(1)[0]
    is_usual = np.array([_shape(name) == usual for name in names]) & (count > max(2, len(names) / 3))
    core = is_usual if is_usual.any() else ~is_usual
    given, size, typical = levels != 0, np.abs(levels), np.median(np.abs(levels[core]), axis=0)
    cells = given.sum(axis=1)

    def stands_out(kind: np.ndarray, least_share: float) -> np.ndarray:
        hits = np.sum(kind & given, axis=1)
        rate = (hits[core].sum() - hits * core + 0.5) / (cells[core].sum() - cells * core + 1)
        return (hits >= np.maximum(least_share, 3 * rate) * cells) & (bdtrc(hits - 1, cells, rate) < 0.002)

    is_whole = levels == np.round(levels)
    odd = stands_out(levels < 0, 0.15) | stands_out((levels > 0) & (levels <= 1), 1)
    for summary in (levels[core].mean(axis=0), levels[core].sum(axis=0)):
        odd |= np.abs(levels - summary).max(axis=1) < 0.02 * np.median(np.ptp(levels[core], axis=0))
    odd |= (is_large := stands_out((size > 10 * typical) & (typical > 0), 0.8))
    if typical.max() < 30:  # logs, in which far is a difference and not a ratio
        apart = np.abs(levels - np.median(levels[core], axis=0))
        odd |= stands_out(apart > 5 * np.quantile(apart[core], 0.7), 0.5)
    if np.mean(levels[core] < 0) < 0.25:  # log ratios are rightly near 0 in a control
        odd |= stands_out(10 * size < typical, 0.8)
    if levels.shape[1] >= 15:  # a sample that is merely deep or shallow still ranks the genes as the others do
        ranks = np.array([np.searchsorted(np.sort(row), row) for row in levels], float)
        ranks -= ranks.mean(axis=1, keepdims=True)
        consensus = ranks[core].mean(axis=0)
        likeness = ranks @ consensus / (np.linalg.norm(ranks, axis=1) * np.linalg.norm(consensus) + 1e-9)
        odd = (odd & (likeness < 0.6)) | ((likeness < 0.4) & (np.median(likeness[core]) > 0.85))
    if not is_usual.any() and len(plain := np.flatnonzero(~odd)) > 3:  # among unlike headings, the place must tell too
        odd[plain[1] : plain[-2]] &= is_large[plain[1] : plain[-2]]
    return ~is_usual & (odd | stands_out(is_whole, 1) | stands_out(~is_whole, 0.5) & is_whole[core].all(axis=1).any())
