"""Held-out scores of the 62 bundled E. coli targets, written into docs/validation.md and docs/ecoli_scores.csv.

    python benchmarks/ecoli_scores.py [WORKERS]

It takes a few minutes. The known edges, from RegulonDB, are not part of the project: they are read from ../shared.
"""

import contextlib
import io
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from timing import print_table

import transnet
from transnet.formats.names import read_names
from transnet.scenario.source import overridden, read_settings

ROOT = Path(__file__).resolve().parents[1]
PAGE, KNOWN = ROOT / "docs" / "validation.md", ROOT.parent / "shared" / "data" / "ecoli_known_edges.csv"
START, END = "<!-- figures: benchmarks/ecoli_scores.py -->\n", "<!-- end of figures -->\n"
CONTROL_REPLICATES = 2


def scores_of(genes, changes, workers):
    """The scores of every gene, by gene and method, and the known edges of each one's network with the least loss."""
    scenario = overridden(read_settings("acid-response"), changes)
    comparison = transnet.compare(scenario, {"target.column": genes}, workers, progress=True)
    runs = {gene: comparison.result({"target.column": gene}) for gene in genes}
    known = {gene: run.known[run.known.replicate == run.best_replicate] for gene, run in runs.items()}
    return pd.concat({gene: run.scores.set_index("method") for gene, run in runs.items()}), pd.concat(known.values())


def shuffled_table(genes):
    table = pd.read_csv(read_settings("acid-response")["environment"]["table"])
    rng = np.random.default_rng(1)
    return table.assign(**{gene: rng.permutation(table[gene]) for gene in genes})


def summary_row(label, scores):
    held_out = scores.held_out_r2
    medians = f"{scores.r2.median():.2f}", f"{held_out.median():.2f}"
    spread = f"{held_out.min():.2f} to {held_out.max():.2f}"
    return label, *medians, spread, (held_out > 0).sum(), f"{scores.regulators.median():.0f}"


def print_figures(genes, workers):
    scores, known = scores_of(genes, {"target.known": KNOWN}, workers)
    few = {"replicates": CONTROL_REPLICATES}
    controls = {
        "evolution, no groups (similar samples together)": few | {"environment.groups": None},
        "evolution, each sample its own group": few | {"environment.groups": "sample"},
        "evolution, each target shuffled": few | {"environment.table": shuffled_table(genes)},
    }
    methods = {method: scores.xs(method, level=1) for method in scores.index.unique(1)}
    rows = [summary_row(*method) for method in methods.items()]
    for label, changes in controls.items():
        rows.append(summary_row(label, scores_of(genes, changes, workers)[0].xs("evolution", level=1)))
    print_table(["Method", "Median in sample", "Median held out", "Range held out", "Above 0", "Regulators"], rows)
    print(
        f"Of the {known.regulators.sum()} regulators in each gene's network with the least loss, {known.known.sum()} "
        f"are known. Chance gives {known.expected.sum():.1f}.\n"
    )
    known = known.set_index("gene").known.rename("known_regulators")
    by_gene = scores.rename_axis(["gene", "method"]).reset_index().join(known, on="gene")
    by_gene["known_regulators"] = by_gene.known_regulators.where(by_gene.method == "evolution").astype("Int64")
    by_gene.round(3).to_csv(PAGE.with_name("ecoli_scores.csv"), index=False)


def main():
    genes = read_names(ROOT / "scenarios" / "ecoli_targets.txt")
    with contextlib.redirect_stdout(io.StringIO()) as figures:
        print_figures(genes, int(sys.argv[1]) if sys.argv[1:] else 1)
    page = PAGE.read_text("utf-8")
    PAGE.write_text(page.partition(START)[0] + START + figures.getvalue() + END + page.partition(END)[2], "utf-8")
    print(figures.getvalue())


if __name__ == "__main__":
    main()
