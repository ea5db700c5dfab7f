"""A measured target's scores as text, for the terminal and the report."""

import math

from transnet.analysis.known_edges import unmatched
from transnet.analysis.run_data import RunData
from transnet.heldout.tables import CAUTION, how_held_out
from transnet.wording import GAP, listed

HEADINGS = ("Method", "R² in sample", "Held-out R²", "Regulators")
_MOST_GENES = 5


def with_error(value: float, error: float) -> str:
    return GAP if math.isnan(value) else f"{value:.3f} ± {error:.3f}"


def score_figures(run: RunData) -> dict[str, str]:
    """The headline scores, by label."""
    figures = {}
    for row in run.scores.head(1).itertuples():
        mean = ", the mean of the replicates" if len(run.replicates) > 1 else ""
        if not math.isnan(row.held_out_r2):
            figures["Held-out R²"] = with_error(row.held_out_r2, row.standard_error) + mean
        figures["R² in sample"] = f"{row.r2:.3f}" + ("" if figures else mean)
    return figures


def score_rows(run: RunData) -> list[tuple[str, ...]]:
    """The rows under `HEADINGS`; none unless there are methods to compare."""
    rows: list[tuple[str, ...]] = [
        (row.method, "too many to try", GAP, GAP)
        if math.isnan(row.r2)
        else (row.method, f"{row.r2:.3f}", with_error(row.held_out_r2, row.standard_error), f"{row.regulators:.3g}")
        for row in run.scores.itertuples()
    ]
    return rows if len(rows) > 1 else []


def score_sentences(run: RunData) -> list[str]:
    """How to read the scores, and how the network with the least loss compares with the known edges."""
    sentences = [how_held_out(run.record)] if len(run.scores) else []
    if len(run.scores) and run.scores.held_out_r2[0] <= 0:
        sentences.append("On held-out samples the evolved networks predict no better than the gene's mean.")
    known = run.known[run.known.replicate == run.best_replicate]
    for row in known.head(_MOST_GENES).itertuples():
        sentences.append(
            f"Known regulators of {row.gene}: {row.known} of the {row.regulators} in the network with the least loss. "
            f"Chance gives {row.expected:.2g} (p = {row.p_value:.2g})."
            if row.known_factors
            else f"No factor is a known regulator of {row.gene} in target.known."
        )
        if others := unmatched(run.record, row.gene):
            sentences.append(f"Known regulators of {row.gene} that are not factors: {listed(others)}.")
    if len(known) > _MOST_GENES:
        sentences.append("known.csv has the other genes.")
    return [*sentences, CAUTION] if len(run.scores) else sentences
