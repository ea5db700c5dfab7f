"""First runs, with nothing compiled. Give the folder of another checkout to time it side by side."""

import sys
import tempfile
from pathlib import Path

from timing import print_table, time_process

SCENARIOS = ("acid-response", "diet-switch", "theorem-2", "lac-logic")


def first_runs(checkout):
    has = {path.stem for path in checkout.glob("**/*.toml")}
    with tempfile.TemporaryDirectory() as folder:
        variables = {"NUMBA_CACHE_DIR": f"{folder}/cache", "PYTHONPATH": str(checkout)}
        return [
            time_process("-m", "transnet", "run", name, cwd=folder, **variables)[0] for name in SCENARIOS if name in has
        ]


if __name__ == "__main__":
    checkouts = {"this": Path(__file__).parents[1], **{Path(path).name: Path(path) for path in sys.argv[1:]}}
    timed = {label: first_runs(checkout.resolve()) for label, checkout in checkouts.items()}
    rows = (
        (label, *(f"{each:.1f}" for each in times), *[""] * (4 - len(times)), f"{sum(times):.1f}")
        for label, times in timed.items()
    )
    print_table(("Checkout", *SCENARIOS, "Seconds in all"), rows)
