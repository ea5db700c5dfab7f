"""Which rows and columns of a table are used. There is one policy.

Numbers are left out only where that is certain: the user said so, or a known tool wrote the heading. Where they are
doubtful enough to change the answer, the user is asked. All others are used. So what they look like never drops them.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from transnet.errors import Doubt
from transnet.formats.names import Patterns, matching, split_names
from transnet.formats.table.treatments import as_groups, is_control
from transnet.wording import listed

# What DESeq2, edgeR, limma, featureCounts, Cufflinks, Salmon, RSEM, BioMart, GenomeStudio and Cluster write of a gene.
_OF_A_GENE = re.compile(
    r"baseMean|log2FoldChange|lfcSE|pvalue|padj|logFC|logCPM|PValue|FDR|AveExpr|P\.Value|adj\.P\.Val|Chr|seqnames"
    r"|[Ll]ength|EffectiveLength|(effective|transcript)_length|(start|end)_position|Gene (start|end) \(bp\)|GWEIGHT"
    r"|.+_conf_(lo|hi)|.+\.(Detection Pval|BEAD_STDERR|Avg_NBEADS)"
)
# Some of their headings could be samples' too, and are certain only in the tool's own order.
_IN_ORDER = re.compile(
    r"lfcSE\tstat\tpvalue|AveExpr\t(t\tP\.Value\tadj\.P\.Val\tB|[tF]\tP\.Value)|logCPM\t(F|LR)\tPValue"
    r"|Chr\tStart\tEnd\tStrand|seqnames\tstart\tend\twidth|length\tcoverage"
)
# What STAR, HTSeq and featureCounts write of a sample; then Seurat, Scanpy, edgeR, DESeq2, Cluster and Excel.
UNCOUNTED = re.compile(
    r"N_(unmapped|multimapping|noFeature|ambiguous)|Unassigned_\w+"
    r"|__ambiguous|(__)?(no_feature|too_low_aQual|not_aligned|alignment_not_unique)"
)
OF_A_SAMPLE = re.compile(
    rf"{UNCOUNTED.pattern}|n(Count|Feature)_\w+|nUMI|nGene|percent\.mt|seurat_clusters|\w+_snn_res\.[\d.]+"
    r"|(S|G2M)(\.Score|_score)|(UMAP|umap|tSNE|PC)_\d+|(log1p_)?(n_genes|n_counts|total_counts|pct_counts)(_\w+)?"
    r"|leiden|louvain|lib\.size|norm\.factors|sizeFactor|EWEIGHT"
)

# These only raise doubts. They are matched against a heading's `_words`.
_STATISTIC = re.compile(
    r"\b([pq] ?val(ue)?s?|p ?adj|adj p|fdr|st ?dev|std ?err|variance|length|score|position|percent|exons)\b"
    r"|(\b|\d)(sd|std|sem?|cv|ci|gc|err|error)$|^(sd|sem?|gc) \D*$|\b(ci|conf) (lo|hi|low|high|lower|upper)$"
    r"|^((tx|gene|chrom) )?(start|end|stop|chr|chromosome|strand|width|rank)( bp)?$"
    r"|^(coverage|min|max|(grand |sub)?totals?|sum|p)$"
)
_SUMMARY = re.compile(r"\b(mean|avg|average|median|log ?2? ?fc|lfc|fc$|fold ?change)\b")
_UNIT = re.compile(r"(?<![a-z])(counts?|reads|[fr]pkm|[ct]pm|tmm|raw|norm|normali[sz]ed|vst|rlog|log2)\b")
_QUALITY = re.compile(
    r"((total|(un)?mapped|aligned|raw|n|num) )?(reads|counts|umis?)|(.* )?(depth|score|mito|pseudotime)( ratio)?|rin"
    r"|(percent|pct) (mt|ribo)|(un)?mapped|lib(rary)? size|size factor|(grand |sub)?totals?|sum|mean|average|median"
    r"|(time( ?point)?|hours?|minutes|days?)( [a-z]+)?"
)
_LABEL = re.compile(
    r"((bio|biological|tech|technical) ?)?(rep|replicate)|id|run|batch|plate|lane|well|date|year|order|row|group|class"
    r"|label|clusters?|condition|project|experiment|series|culture|donor|animal|mouse"
    r"|sample|patient|subject|index|code"
)
_TOTAL = re.compile("(Grand )?Total")
_HEADER = re.compile(r"gene([ _.]?(id|name|symbol))?s?", re.IGNORECASE)
_NO_SAMPLE = "may be a statistic or a position, and no sample"
_MOST_TREATMENTS = 8  # more words are names of projects or patients
_MOST_CELLS = 500_000  # that are looked at
_LEAST_GENES = 5  # from which a column's kind of number can be told


class Sieve:
    """The policy at work on one table. It gathers the doubts, so that one stop names them all."""

    def __init__(self, source: str, names: Iterable[str], keep: Patterns, leave_out: Patterns, strict: bool) -> None:
        self.source, self.given, self.names = source, {"keep": keep, "leave_out": leave_out}, dict.fromkeys(names)
        self.kept, self.unwanted = (matching(source, *entry, self.names, strict) for entry in self.given.items())
        self.notes: list[str] = []
        self.doubts: dict[str, list[str]] = {}

    def note(self, what: str, names: Sequence[object]) -> None:
        if names:
            self.notes.append(f"Left out {what}: {listed(names, 12)}.")

    def wanted(self, kind: str, names: list[str], places: list[int]) -> list[int]:
        """Return the `places` that the user has not left out."""
        out = [at for at in places if names[at] in self.unwanted]
        return self.without(f"{kind}, as environment.leave_out asks", names, places, out, ask=False)

    def without(self, why: str, names: list[str], places: list[int], out: Iterable[int], ask: bool) -> list[int]:
        """Return `places` without those of `out` that the user does not keep. Note them, or `ask` about them."""
        gone = {at for at in out if names[at] not in self.kept}
        named = [names[at] for at in places if at in gone]
        if ask and named:
            self.doubts.setdefault(why, []).extend(named)
        else:
            self.note(why, named)
        return [at for at in places if at not in gone]

    def stop_if_in_doubt(self) -> None:
        if self.doubts:
            question = " ".join(f"{listed(names, 8)} {why}." for why, names in self.doubts.items())
            names = [name for names in self.doubts.values() for name in names]
            them = "it" if len(names) == 1 else "them"
            choices = {f"keep {them}": self.adding("keep", names), f"leave {them} out": self.adding("leave_out", names)}
            raise Doubt(f"{self.source} can be read in two ways. {question}", choices)

    def adding(self, key: str, names: list[str]) -> tuple[str, str]:
        """Return a key, and its value with these names added, in characters that are safe in any shell."""
        ending = _shared_start([name[::-1] for name in names])[::-1]
        for short in (f"*{ending}", f"{_shared_start(names)}*") if len(set(names)) > 3 else ():
            if matching(self.source, key, [short], self.names, False) == set(names):
                names = [short]
        entries = dict.fromkeys([*split_names(self.given[key], self.names), *names])
        value = ",".join(re.sub(r"[^\w .+*/:()#-]", "?", name) for name in entries)
        is_text = re.match(r"[^\W\d]|[*?]", value) and value.lower() not in ("true", "false", "inf", "nan")
        return f"environment.{key}", value if is_text else f"{value},"  # or --set would read a number


def _shared_start(names: list[str]) -> str:
    return next(names[0][:end] for end in range(len(names[0]), -1, -1) if len({name[:end] for name in names}) == 1)


def sift_samples(
    sieve: Sieve, kind: str, names: list[str], places: list[int], values: np.ndarray, genes: list[int]
) -> list[int]:
    """Return the `places` that are samples. `names` head the rows of `values`, and `genes` are among its columns."""
    known, genes = set(names), genes[:: max(1, len(genes) // max(100, _MOST_CELLS // len(places)))]
    line = "\t".join(names) + "\t"
    runs = (run for run in _IN_ORDER.finditer(line) if line[run.end()] == "\t")
    in_order = {line.count("\t", 0, run.start()) + at for run in runs for at in range(run[0].count("\t") + 1)}
    written = [at for at in places if at in in_order or _OF_A_GENE.fullmatch(names[at])]
    written += [at for at in places if names[at].endswith("sig") and f"{names[at][:-3]}exp" in known]  # Cytoscape
    places = sieve.without(f"{kind} that a tool wrote beside the samples", names, places, written, ask=False)
    places = _without_sums(sieve, kind, names, places, values[np.ix_(places, genes)])
    if any(re.search("FC|Fold|P.?Value|padj|FDR", names[at]) for at in written):  # a test's other results, moved about
        loose = [at for at in places if names[at] in ("stat", "t", "LR", *("BF" if "A" not in known else ""))]
        places = sieve.without(_NO_SAMPLE, names, places, loose, ask=True)
    words = {at: _words(names[at]) for at in places}
    for pattern in (_STATISTIC, _SUMMARY):
        found = [at for at in places if pattern.search(words[at]) and (kind == "columns" or words[at].count(" ") < 2)]
        if len(found) < len(places):
            places = sieve.without(_NO_SAMPLE, names, places, found, ask=True)
    units: dict[str, list[str]] = {}
    stems = {at: (" ".join(_UNIT.sub("", words[at]).split()), _UNIT.findall(words[at])) for at in places}
    again = [at for at, (stem, unit) in stems.items() if units.setdefault(stem, unit) != unit]
    places = sieve.without("may repeat the samples in another unit", names, places, again, ask=True)
    if kind == "columns" and len(places) > 2 and len(genes) >= _LEAST_GENES:
        odd = np.array(places)[_unlike([names[at] for at in places], values[np.ix_(places, genes)])]
        places = sieve.without("may be no sample: the numbers are of another kind", names, places, odd, ask=True)
    return places


def sift_genes(
    sieve: Sieve, kind: str, names: list[str], places: list[int], values: np.ndarray, samples: list[int], own: list[int]
) -> list[int]:
    """Return the `places` that are factors. `names` head the rows of `values`, and `own` are the targets' places."""
    written = [at for at in places if OF_A_SAMPLE.fullmatch(names[at])]
    places = sieve.without(f"{kind} that a tool wrote beside the genes", names, places, written, ask=False)
    few = samples[:: max(1, len(samples) // 20)]
    places = _without_sums(sieve, kind, names, places, values[np.ix_(places, few)], values[np.ix_(own, few)])
    headers = [at for at in places if _HEADER.fullmatch(names[at]) or _TOTAL.fullmatch(names[at])]
    places = sieve.without("may be a second header or a total, and no gene", names, places, headers, ask=True)
    for target in own:
        name, levels = names[target], values[target, samples]
        repeat = re.compile(rf"{re.escape(name)}(\.\.\.\d+|[\W_]probe[\W_]?\d*)", re.IGNORECASE)
        within = re.compile(rf"(?<![^\W_]){re.escape(name)}(?![^\W_])", re.IGNORECASE)
        alike = [at for at in places if within.search(names[at])]
        equal = _copies(values, places, samples, levels)
        repeats = [at for at in alike if repeat.fullmatch(names[at])]
        repeats += [at for at in equal if re.fullmatch(rf"{re.escape(name)}\.\d+", names[at])]  # R's, or another gene
        places = sieve.without(f"repeats of the target {name}", names, places, repeats, ask=False)
        copies = [at for at in alike if _follows(values[at, samples], levels, 0.5)] + equal
        places = sieve.without(f"may be the target {name} under another name", names, places, copies, ask=True)
    words = {at: _words(names[at]) for at in places if names[at] not in sieve.kept}
    odd = [at for at in words if _QUALITY.fullmatch(words[at])]
    odd += [at for at in words if _LABEL.fullmatch(words[at]) and _are_labels(values[at, samples])]
    telling = {at for at in odd if any(_follows(values[at, samples], values[gene, samples], 0.3) for gene in own)}
    if harmless := [names[at] for at in odd if at not in telling]:
        sieve.notes.append(f"These are perhaps no genes: {listed(harmless, 12)}. See environment.leave_out.")
    why = "may describe the samples and be no regulator, yet would help to predict the target"
    return sieve.without(why, names, places, telling, ask=True)


def _are_telling(labels: list[str], places: np.ndarray, targets: np.ndarray) -> bool:
    groups = (np.where(np.isnan(places), np.nan, places == place) for place in range(len(labels)))
    return len(labels) <= _MOST_TREATMENTS and any(_follows(each, target, 0.3) for each in groups for target in targets)


def note_named_treatments(sieve: Sieve, samples: list[str], targets: np.ndarray) -> None:
    """Of samples such as ctrl_1 and LPS_1, where no factor says which is which."""
    labels, places = as_groups([re.split(r"[\W_]+(?:rep|r)?\d|\d+$", name)[0] for name in samples])
    if any(map(is_control, labels)) and _are_telling(labels, np.array(places), targets):
        sieve.notes.append(
            f"The target differs between the samples named {listed(labels)}, so a predictor may only stand for that. "
            "To use the treatment as a factor, add it to the table as 0 and 1."
        )


def sift_labels(sieve: Sieve, name: str, labels: list[str], places: np.ndarray, targets: np.ndarray) -> None:
    """Ask about words that would help to predict a target. Left out, genes that respond to them take their place."""
    if name in sieve.unwanted or not _are_telling(labels, places, targets):
        return
    what = f"holds {listed(labels)}, which would help to predict the target"
    if len(labels) == 2:
        sieve.doubts.setdefault(f"{what}: it may be a treatment, or only describe the samples", []).append(name)
    elif any(map(is_control, labels)):
        question = f"{sieve.source}: {name} {what}. To use it, write a column of 0 and 1 for each treatment."
        raise Doubt(question, {"leave it out": sieve.adding("leave_out", [name])})
    else:
        sieve.notes.append(
            f"{name} {what}, so a predictor may only stand for it. To use it, write a column of 0 and 1 for each word."
        )


def _without_sums(sieve: Sieve, kind: str, names: list[str], places: list[int], *levels: np.ndarray) -> list[int]:
    """Leave out a spreadsheet's Total, and ask about any other sum. The first of `levels` has a row for each place."""
    if len(places) < 3 - (len(levels) > 1) or levels[0].shape[1] < 3:
        return places
    total = np.nansum(np.vstack(levels), axis=0)
    is_sum = (np.isclose(2 * levels[0], total, 0.002) & np.isfinite(total)).all(axis=1)
    sums = np.array(places)[is_sum].tolist()
    totals = [at for at in sums if _TOTAL.fullmatch(names[at])]
    places = sieve.without(f"{kind} of totals", names, places, totals, ask=False)
    return sieve.without("is the sum of all the others", names, places, sums, ask=True)


def _words(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).lower()


def _are_labels(levels: np.ndarray) -> bool:
    """Tell whole numbers that repeat or rise from the counts of a gene that is called `run`."""
    levels = levels[np.isfinite(levels)]
    return not (levels % 1).any() and (2 * len(set(levels)) <= len(levels) or bool(np.all(np.diff(levels) > 0)))


def _follows(one: np.ndarray, other: np.ndarray, least: float) -> bool:
    """Tell whether two genes correlate at least so much, and beyond chance."""
    known = np.isfinite(one) & np.isfinite(other)
    if known.sum() < 3 or not (np.ptp(one[known]) and np.ptp(other[known])):
        return False
    return abs(np.corrcoef(one[known], other[known])[0, 1]) > np.clip(2 / np.sqrt(known.sum()), least, 0.95)


def _copies(values: np.ndarray, places: list[int], samples: list[int], own: np.ndarray) -> list[int]:
    """The places whose levels are the target's `own`, but for rounding."""
    known, own = np.array(samples)[np.isfinite(own)], own[np.isfinite(own)]
    if not (len(own) and (close := 0.01 * own.std())):
        return []
    ends = [own.argmin(), own.argmax()]
    near = np.array(places, int)[np.all(np.abs(values[np.ix_(places, known[ends])] - own[ends]) <= close, axis=1)]
    return [at for at in near.tolist() if not np.any(np.abs(values[at, known] - own) > close)]


def _unlike(names: list[str], levels: np.ndarray) -> np.ndarray:
    """Mark the columns, given as rows, whose numbers are of another kind than the samples' are."""
    given = np.isfinite(levels) & (levels != 0)
    levels = np.where(given, levels, 0)
    cells, genes = given.sum(axis=1).clip(1), levels.shape[1]
    kinds = levels == np.round(levels), levels < 0, (levels > 0) & (levels <= 1)
    whole, negative, fraction = (np.sum(kind & given, axis=1) / cells for kind in kinds)
    size = np.exp(np.sum(np.log(np.abs(levels) + ~given), axis=1) / cells)
    can_tell = (cells >= _LEAST_GENES) & (np.ptp(levels, axis=1) > 0)  # a reference is 1 for every gene
    ranks = np.array([np.searchsorted(np.sort(row), row) for row in levels], float)
    ranks -= ranks.mean(axis=1, keepdims=True)
    others = ranks.sum(axis=0) - ranks
    likeness = np.sum(ranks * others, axis=1) / (np.linalg.norm(ranks, axis=1) * np.linalg.norm(others, axis=1) + 1e-9)

    odd = (size > 30 * np.median(size)) | ((whole == 1) & (np.ptp(np.diff(levels), axis=1) == 0))  # or row numbers
    if np.median(size) > 3 and not np.median(negative):
        odd |= (fraction == 1) | (negative > 0.2)
    odd |= (likeness < 0.3) & (genes >= 50) & (np.median(likeness) > 0.75)
    odd &= likeness < max(0.5, 2.5 / np.sqrt(genes))  # a deep or an induced sample still ranks genes as others do
    shapes = [re.sub(r"\d+", "0", name) for name in names]  # what s1 and s12 share
    alike = Counter(shapes)
    odd &= can_tell & np.array([alike[shape] == 1 for shape in shapes]) & (3 * np.sum(odd & can_tell) <= len(odd))

    sides = [can_tell & (whole == 1), can_tell & (whole < 0.5)]
    if sides[1].any() and whole[sides[1]].mean() ** cells[sides[0]].min(initial=genes) * len(names) < 0.01:
        fewer, more = sorted(sides, key=lambda side: (side.sum(), -side.argmax()))
        odd |= fewer & ~np.isin(shapes, np.array(shapes)[more])
    return odd
