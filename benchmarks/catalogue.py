"""Every scenario of the catalogue, as `transnet run NAME` on all cores, once its code is compiled."""

import tempfile

from timing import print_table, time_process

from transnet.scenario import catalogue


def rows(folder):
    for name in catalogue.names():
        seconds, memory = time_process("-m", "transnet", "run", name, cwd=folder)
        yield name, f"{seconds:.1f}", f"{memory / 1e6:,.0f}"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        print_table(("Scenario", "Seconds", "Peak MB"), rows(folder))
