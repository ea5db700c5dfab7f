"""Linear against sigmoid genes on measured targets, for docs/validation.md. Load does not matter.

    python benchmarks/gates_on_data.py [WORKERS]

The lac induction data are not part of the project: they are read from ../shared.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import wilcoxon
from timing import print_table

import transnet
from transnet.formats.names import read_names
from transnet.scenario.source import read_settings

ROOT = Path(__file__).resolve().parents[1]
NETWORKS = {
    "one linear gene": {},
    "one sigmoid gene": {"gate": "sigmoid"},
    "two layers of sigmoid genes": {"gate": "sigmoid", "max_depth": 2},
}


def lac(workers):
    data = pd.read_csv(ROOT.parent / "shared" / "data" / "lac_induction.csv")
    table = data[["date", "binding_energy", "fold_change_A"]].assign(
        repressors=np.log(data.repressors), IPTG=np.log(data.IPTG_uM + 0.1)
    )
    scenario = {"seed": 1, "environment": {"table": table, "groups": "date"}, "target": {"column": "fold_change_A"}}
    rows = []
    for name, network in NETWORKS.items():
        runs = transnet.run(scenario | {"network": network}, workers).replicates
        span = f"{runs.r2.min():.3f} to {runs.r2.max():.3f}"
        rows.append([name, f"{runs.r2.mean():.3f}", span, (runs.r2 >= 0.94).sum(), f"{runs.held_out_r2.mean():.3f}"])
    print_table(["lac induction", "Mean in sample", "Range", "Replicates at 0.94", "Mean held out"], rows)


def ecoli(workers):
    genes = read_names(ROOT / "scenarios" / "ecoli_targets.txt")[::5]
    scenario, scores, rows = read_settings("acid-response") | {"replicates": 2}, {}, []
    for name, network in NETWORKS.items():
        runs = (transnet.run(scenario | {"network": network, "target": {"column": gene}}, workers) for gene in genes)
        found = scores[name] = pd.DataFrame([run.scores.iloc[0] for run in runs])
        gains = found.held_out_r2.to_numpy() - scores["one linear gene"].held_out_r2.to_numpy()
        beside = f"{np.sum(gains > 0)} of {len(genes)} (p = {wilcoxon(gains).pvalue:.2g})" if gains.any() else ""
        medians = f"{found.r2.median():.2f}", f"{found.held_out_r2.median():.2f}", f"{found.regulators.median():.0f}"
        rows.append([name, *medians, beside])
    print_table(["E. coli", "Median in sample", "Median held out", "Regulators", "Beats the linear gene"], rows)


if __name__ == "__main__":
    for table in (lac, ecoli):
        table(int(sys.argv[1]) if sys.argv[1:] else 1)
        sys.stdout.flush()
