"""Wright-Fisher populations against SLiM: clonal, sexual and in demes. Then the cost of a billion organisms.

An argument sets the generations of the comparison with SLiM, and skips the rest.
"""

import resource
import sys
import tracemalloc

from slim_model import NO_SLIM, SLIM, run_slim, scenario
from timing import cpu_per_generation, print_table

import transnet

# Each case: its population, and how many runs SLiM makes.
CASES = {
    "1,000": ({"size": 1000}, 5),
    "10,000": ({"size": 10_000}, 3),
    "100,000": ({"size": 100_000}, 1),
    "10,000, with two parents at every birth": ({"size": 10_000, "recombination": 1.0}, 2),
    "Ten demes of 1,000, with a migration of 0.01": ({"size": 1000, "demes": 10, "migration": 0.01}, 3),
    "Ten demes of 10,000, with a migration of 0.01": ({"size": 10_000, "demes": 10, "migration": 0.01}, 1),
}


def slim_per_generation(settings, runs):
    """CPU seconds."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    for seed in range(1, runs + 1):
        run_slim(settings, seed)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime) / (runs * settings["generations"])


def against_slim(generations=1000):
    if not SLIM:
        print(f"Skipped the comparison with SLiM: {NO_SLIM}.\n")
        return
    rows = []
    for name, (population, runs) in CASES.items():
        settings = scenario(4 * runs, generations, **population)
        theirs, ours = slim_per_generation(settings, runs), cpu_per_generation(settings)
        rows.append((name, f"{theirs * 1e6:,.0f}", f"{ours * 1e6:,.1f}", f"{theirs / ours:.1f}x"))
    print_table(("Organisms", "SLiM, µs a generation", "transnet, µs", "Speed-up"), rows)


def at_equal_supply():
    sizes = (10**4, 10**6, 10**9, 10**12)
    costs = {size: cpu_per_generation(scenario(size=size, mutation_rate=100 / size)) for size in sizes}
    rows = [(f"{size:,}", f"{cost * 1e6:.1f}", f"{cost / costs[10**4]:.2f}") for size, cost in costs.items()]
    print_table(("Organisms, with 100 mutants a generation", "µs a generation", "Relative cost"), rows)


def memory():
    rows = []
    for generations in (10_000, 100_000):
        tracemalloc.start()
        transnet.run(scenario(1, generations, size=10_000) | {"seed": 1, "record_every": 1000})
        rows.append((f"{generations:,}", f"{tracemalloc.get_traced_memory()[1] / 1e6:.1f}"))
        tracemalloc.stop()
    print_table(("Generations of 10,000 organisms", "Peak of Python and NumPy memory, MB"), rows)


def main():
    if sys.argv[1:]:
        against_slim(int(sys.argv[1]))
        return
    against_slim()
    at_equal_supply()
    memory()


if __name__ == "__main__":
    main()
