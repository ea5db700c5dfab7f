"""Print a digest of a seeded history for each kind of run.

Results repeat only on one kind of machine, so the digests are not kept. Run this before and after a change
that should leave every history as it was, and compare the two outputs.
"""

import hashlib

import transnet
from transnet.scenario.source import overridden, read_settings

FLAT = {
    "seed": 1,
    "replicates": 4,
    "generations": 60,
    "epsilon": "none",
    "environment": {"kind": "modules", "factors": 40, "modules": 5},
    "target": {"sparsity": 4},
    "selection": {"samples": 500},
}
RATES = {"scale": 1, "adjust": 1, "add": 2, "split": 1, "delete": 1, "nudge": 1, "multiply": 1}
LAYERED = {"network.max_depth": 3, "network.max_fan_in": 2, "mutation.rates": RATES, "selection.edge_cost": 1e-4}
POPULATION = {**LAYERED, "selection.samples": "exact", "population.size": 200, "population.mutation_rate": 0.2}
CASES = {
    "sampled": {},
    "exact": {"selection.samples": "exact"},
    "optimizing": {"selection.rule": "optimizing", "mutation.offspring": 1e12},
    "pursuit": {"mutation.kind": "pursuit"},
    "layered": {**LAYERED, "selection.depth_cost": 1e-4},
    "changing": {"changes": [{"every": 20, "targets": [{"sparsity": 2}]}]},
    "wright-fisher": POPULATION,
    "wright-fisher sampled": {**POPULATION, "selection.samples": 50},
    "moran": {**POPULATION, "population.model": "moran"},
    "tournament": {**POPULATION, "population.model": "tournament"},
}

if __name__ == "__main__":
    scenarios = {name: overridden(FLAT, changes) for name, changes in CASES.items()}
    scenarios["table"] = overridden(read_settings("acid-response"), {"seed": 1, "replicates": 3, "folds": 0})
    for name, scenario in scenarios.items():
        result = transnet.run(scenario)
        networks = [sorted(result.network(i).edges(data="weight")) for i in result.replicates.replicate]
        history = result.history[["generation", "loss", "edges", "depth", "mutation"]].to_csv()
        print(f"{name}: {hashlib.sha256((history + repr(networks)).encode()).hexdigest()[:16]}")
