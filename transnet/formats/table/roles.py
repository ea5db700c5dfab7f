"""Which rows and columns of a table hold expression, and which describe it."""

import re
from functools import cached_property

import numpy as np

from transnet.errors import TransnetError
from transnet.formats.table.grid import Grid
from transnet.formats.table.layout import NAMES_HEADING

# These words rule a row or column out only if it holds whole numbers: `rep` and `run` are genes too.
_IDENTIFIER = re.compile(
    r"#|index|idx|unnamed: \d+|\.\.\.\d+|.*[ _.-](id|no|number|index)|entrez gene"
    r"|(gene|sample|probe|entrez|entrezgene|patient|subject|tax)(id)?",
    re.IGNORECASE,
)
_COUNTER = re.compile(
    r"id|nr?|no|num|number|row|rank|chr|chrom|chromosome|strand|position|width|(.*[ _.])?(start|end|stop)"
    r"|(bio|biological|technical)?[ _.]?(rep|replicate)|run|batch|plate|lane|well|passage|year|date"
    r"|group|condition|class|label|cluster|project|treatment|strain|sex|donor",
    re.IGNORECASE,
)
_NOT_EXPRESSION = re.compile(
    r"((grand |sub)?totals?|sum|mean|average|median|stdev|base.?mean|ave.?expr|log.?cpm|lfc.?se|stat"
    r"|log.?2?[ _.]?(fc|fold[ _.]?change)|(adj[ _.]?)?[pq][ _.-]?val(ue)?|p.?adj|fdr|[ge]weight"
    r"|(gene|transcript|effective)?[ _.]?length"
    r"|time([ _.]?point)?|hours?|minutes|days?|age|dose|temperature|od[ _]?600|growth[ _.]rate)"
    r"(\s*[(\[].*[)\]]|[ _.](h|hr|min|s|d|c|bp))?:?|__[a-z_]+",
    re.IGNORECASE,
)
# A sample may be called total_RNA, but no gene has one of these words in its name.
_NOT_A_GENE = re.compile(
    r"(?<![a-z0-9])(n?_?(counts?|features?|genes|umis?|reads)|percent|pct|fraction|ratio|total|score|clusters?|snn"
    r"|(un|multi)?mapp(ed|ing)|(un)?assigned|align(ed|ment)|no.?feature|ambiguous|too.low|(lib(rary)?.?)?size(.?factor)?"
    r"|depth|umap|tsne|pc_\d+|pseudotime)(?![a-z0-9])",
    re.IGNORECASE,
)
_LONG_RUN = 10  # this many consecutive whole numbers are no measurement


def is_whole(values: np.ndarray) -> bool:
    """Tell whether every number is a whole one."""
    return bool(np.all((values == np.round(values)) | np.isnan(values)))


def is_bookkeeping(name: str, values: np.ndarray, among_counted_genes: bool) -> bool:
    """Tell numbers that are not expression, such as identifiers, times and totals, by their name."""
    if _COUNTER.fullmatch(name) and is_whole(values):  # beside counts, only if they repeat or count up as labels do
        return not among_counted_genes or 2 * len(set(values)) <= len(values) or bool(np.all(np.diff(values) == 1))
    return bool(_NOT_EXPRESSION.fullmatch(name) or (_IDENTIFIER.fullmatch(name) and is_whole(values)))


def likely_genes(names: list[str], values: np.ndarray, places: list[int], samples: list[int]) -> list[int]:
    """Return those of `places` that are genes, and not summaries or covariates. `names` head the rows of `values`."""
    wholes = {at for at in places if is_whole(values[at, samples[:200]])}
    are_counts = 2 * len(wholes) > len(places)
    genes = [at for at in places if not is_bookkeeping(names[at], values[at, samples], are_counts)]
    genes = [at for at in genes if not _NOT_A_GENE.search(re.sub(r"\B(?=[A-Z][a-z])", "_", names[at]))]
    # Whole numbers before or after all the decimals are codes or totals, and decimals beside all counts are scores.
    usual = [at for at in genes if (at in wholes) == are_counts]
    inner = [at for at in genes if usual and (usual[0] <= at <= usual[-1] or len(set(values[at, samples])) == 1)]
    is_clear = len(inner) == len(usual) >= _LONG_RUN if are_counts else len(usual) > 4 and len(samples) >= _LONG_RUN
    return inner if is_clear else genes


class Roles:
    """A grid, with the rows and columns that hold numbers told from those that hold labels, once for a file."""

    def __init__(self, grid: Grid) -> None:
        if not grid.row_numbers:
            raise TransnetError(f"{grid.source} has a header but no rows. Check that it was saved in full.")
        self.grid = grid
        self.text, wordy = grid.text_cells()
        number = ~np.isnan(grid.values)
        number[: grid.annotation_rows] = number[:, : grid.annotation_columns] = False
        self.filled_columns = number.any(axis=0)
        with_numbers = number[:, 1:].any(axis=1) if number[:, 1:].any() else number[:, 0]
        if not with_numbers.any():
            raise TransnetError(
                f"{grid.source} has no numbers under its header, which starts with {grid.header[0][:60]!r}. "
                "A table needs a row of names, then rows of numbers with one kind of separator."
            )

        texts, numbers = wordy[with_numbers].sum(axis=0), number[with_numbers].sum(axis=0)
        self.label_columns = np.arange(len(grid.header)) < grid.annotation_columns
        for column in np.flatnonzero(texts).tolist():
            self.label_columns[column] |= _is_labels(texts[column], numbers[column], grid.values[:, column])
        self._mark_identifiers(with_numbers)

        levels = ~self.label_columns
        self.filled_columns |= levels & self.text[with_numbers].any(axis=0)
        if bare := [at + 1 for at in np.flatnonzero(levels & self.filled_columns).tolist() if not grid.header[at]]:
            raise TransnetError(
                f"{grid.source}, column {bare[0]} has numbers but no name. Name it, or shift the header."
            )
        texts, numbers = wordy.sum(axis=1, where=levels), number.sum(axis=1, where=levels)
        self.filled_rows = (numbers > 0) | self.text.any(axis=1, where=levels)
        self.label_rows = np.arange(len(texts)) < grid.annotation_rows
        # Rows of labels stand above or below the numbers. Text among them is a mistake, reported later.
        for rows in (range(len(texts)), reversed(range(len(texts)))):
            for row in rows:
                if numbers[row] and not _is_labels(texts[row], numbers[row], grid.values[row, levels]):
                    break
                self.label_rows[row] |= bool(texts[row])

    def _mark_identifiers(self, rows: np.ndarray) -> None:
        """Count row numbers and numeric identifiers among the columns of labels."""
        grid = self.grid
        first = 0 if grid.word_at[:, 0].any() else int(np.argmax(self.filled_columns | self.label_columns))
        long = np.count_nonzero(rows) >= _LONG_RUN
        top = grid.values[np.flatnonzero(rows)[:_LONG_RUN]]
        counts_up = np.all(top[1:] == top[:-1] + 1, axis=0) & np.isfinite(top[0])
        for column in np.flatnonzero(~self.label_columns).tolist():
            if _IDENTIFIER.fullmatch(grid.header[column]):
                self.label_columns[column] = is_whole(grid.values[rows, column])
            elif counts_up[column] and (long or not grid.header[column]):
                self.label_columns[column] = np.all(np.diff(grid.values[rows, column]) == 1)

        # The first column is where names belong, so less evidence will do.
        heading, values = grid.header[first], grid.values[rows, first]
        rest = top[:, first + 1 :][:, ~self.label_columns[first + 1 :]]
        distinct = is_whole(values) and len(np.unique(values)) == len(values)
        unlike_the_rest = not is_whole(rest) or (long and np.all(values[1:] > values[:-1]))
        if not heading or NAMES_HEADING.fullmatch(heading) or (distinct and unlike_the_rest):
            self.label_columns[first] = True

    @cached_property
    def names(self) -> dict[int, list[str]]:
        """The columns that could name the rows, the likeliest first: text before numbers."""
        columns = np.flatnonzero(self.label_columns).tolist()
        columns.sort(key=lambda column: not self.grid.genes_in_rows and not self.text[:, column].any())
        return {column: [self.grid.cell(row, column) for row in range(len(self.text))] for column in columns}


def _is_labels(texts: int, numbers: int, values: np.ndarray) -> bool:
    """Tell labels, of which a few may be numbers, from measurements, of which some may be mistyped."""
    fractions = np.count_nonzero(~np.isnan(values) & (values != np.round(values)))
    return bool(texts > numbers and 20 * fractions <= texts)
