"""How the cost grows with the number of output genes.

Usage: python benchmarks/genomes.py [OUTPUTS...]
"""

import csv
import sys
import tempfile
from pathlib import Path

from timing import cpu_per_generation, print_table, time_process


def genome_rows(sizes, folder):
    def run(outputs, out):
        arguments = "run", "yeast-genome", "--set", f"target.outputs={outputs}", "--out", out
        return time_process("-m", "transnet", *arguments, cwd=folder)

    run(20, "compiling")
    for outputs in sizes:
        seconds, memory = run(outputs, f"of-{outputs}")
        (row,) = csv.DictReader((folder / f"of-{outputs}" / "replicates.csv").read_text().splitlines())
        counts = (f"{int(row[name]):,}" for name in ("generations", "edges"))
        yield f"{outputs:,}", row["outcome"], *counts, f"{seconds:.2f}", f"{memory / 1e6:,.0f}"


def default_rows():
    for outputs in (1, 10, 100):
        scenario = {"environment": {"factors": 1000}, "target": {"outputs": outputs, "sparsity": 3}}
        yield outputs, f"{cpu_per_generation(scenario) * 1e6:,.1f}"


def main():
    sizes = [int(argument) for argument in sys.argv[1:]] or [300, 1000, 4410]
    with tempfile.TemporaryDirectory() as folder:
        print_table(
            ("Outputs", "Outcome", "Generations", "Edges", "Seconds", "Peak MB"),
            genome_rows(sizes, Path(folder)),
            "`transnet run yeast-genome`, from no edges to its folder and report",
        )
    print_table(("Outputs", "µs a generation"), default_rows(), "Every default, with 1,000 factors and 3 to a gene")


if __name__ == "__main__":
    main()
