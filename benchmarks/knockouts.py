"""Knockouts, neutral parts and `narrowest_layer`, against the width of a layer.

Usage: python benchmarks/knockouts.py [WIDTH...]
"""

import sys

from timing import print_table, wall_seconds

import transnet
from transnet.analysis.measures import MEASURES

JOBS = {
    "knockouts": lambda result: result.knockouts(),
    "neutral parts": lambda result: result.network(),
    "narrowest_layer": MEASURES["narrowest_layer"].values,
}


def wide(width, gate):
    """Each of so many factors acts on the output through an intermediate of its own."""
    start = {f"g{i}": {f"TF{i}": 1.0} for i in range(width)} | {"output": {f"g{i}": 0.05 for i in range(width)}}
    scenario = {"environment": {"factors": width}, "target": {"sparsity": 3}, "network": {"start": start, "gate": gate}}
    return transnet.run({**scenario, "seed": 1, "replicates": 1, "generations": 0})


def rows(widths):
    for gate in ("linear", "sigmoid"):
        for width in widths if gate == "linear" else [each // 6 for each in widths]:  # each takes a whole pass
            result = wide(width, gate)
            yield gate, width, *(f"{wall_seconds(lambda j=job, r=result: j(r), 3):.3f}" for job in JOBS.values())


if __name__ == "__main__":
    print_table(["gate", "width", *JOBS], rows(list(map(int, sys.argv[1:])) or [150, 300, 600]), "Seconds")
