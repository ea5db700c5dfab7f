"""While a command compiles what it needs first, a second process compiles what it needs next, and then the rest."""

import os
import pkgutil
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import psutil

from transnet.compiled.calls import on_compile

_LINEAGES = ["evolve.lineage:advance", "evaluators.interface:_score", "evaluators.forward.evaluator:change_of_loss"]
_POPULATIONS = ["evolve.population.batch:advance", "evolve.population.models:wright_fisher"]
_OTHERS = [
    *(f"evaluators.forward.evaluator:{name}" for name in ("renew", "loss_of", "prepare")),
    *(f"evaluators.linear.evaluator:{name}" for name in ("solve_near_best", "solve_first")),
]


@contextmanager
def compiling_ahead(has_population: bool) -> Iterator[None]:
    """The process starts only if something is not in the cache, and never outlives this block."""
    wanted = [*_POPULATIONS, *_OTHERS, *_LINEAGES] if has_population else [*_LINEAGES, *_POPULATIONS, *_OTHERS]
    started: list[subprocess.Popen] = []

    def start() -> None:
        if not started:
            quiet, command = subprocess.DEVNULL, [sys.executable, "-P", "-m", __name__, str(os.getpid()), *wanted]
            environment = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}  # this very package
            started.append(subprocess.Popen(command, env=environment, stdin=quiet, stdout=quiet, stderr=quiet))

    try:
        with on_compile(start):
            yield
    finally:
        for process in started:
            process.kill()
            process.wait()


def _end_with(parent: psutil.Process) -> None:
    """In case the parent is killed. To wait on a pipe from it instead would keep SciPy from loading on Windows."""
    parent.wait()
    os._exit(0)


if __name__ == "__main__":
    threading.Thread(target=_end_with, args=[psutil.Process(int(sys.argv[1]))], daemon=True).start()
    for name in sys.argv[2:]:
        _ = pkgutil.resolve_name(f"transnet.{name}").address
