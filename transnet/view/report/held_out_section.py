"""The parts of reports that show held-out scores."""

import pandas as pd
from markupsafe import Markup

from transnet.analysis.run_data import RunData
from transnet.view.held_out import HEADINGS, score_rows, score_sentences
from transnet.view.report import page

_METHODS = (
    "Each method is fitted again without each fold, and tested on that fold (scores.csv). ± is a standard error "
    "over the folds. Evolution's scores are the mean of its replicates. The lasso has no limit of fan-in."
)


def scores_section(run: RunData) -> Markup:
    """Return a run's scores beside those of the regressions, and how to read them."""
    rows, sentences = score_rows(run), [page.paragraph(sentence) for sentence in score_sentences(run)]
    if not rows:
        return page.section("Scores", *sentences)
    table = page.table(pd.DataFrame(rows, columns=HEADINGS), _METHODS)
    return page.section("Scores", page.columns(table, page.joined(sentences)))
