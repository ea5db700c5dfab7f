"""While a command compiles what it needs first, a second process compiles what it needs next, and then the rest."""

import importlib
import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from transnet.compiled.calls import EntryPoint, on_compile

_LINEAGES, _POPULATIONS = ["evolve.lineage.kernel"], ["evolve.population.kernel", "evolve.population.models"]
_EVALUATORS = ["evaluators.assay", "evaluators.forward.evaluator", "evaluators.linear.evaluator"]


@contextmanager
def compiling_ahead(has_population: bool) -> Iterator[None]:
    """The process starts only if something is not in the cache, and never outlives this block."""
    first, other = (_POPULATIONS, _LINEAGES) if has_population else (_LINEAGES, _POPULATIONS)
    modules = [*first, _EVALUATORS[0], *other[:1], *_EVALUATORS[1:], *other[1:]]
    started: list[subprocess.Popen] = []

    def start() -> None:
        if not started:
            quiet, command = subprocess.DEVNULL, [sys.executable, "-P", "-m", __name__, *modules]
            environment = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}  # this very package
            started.append(
                subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet)
            )

    try:
        with on_compile(start):
            yield
    finally:
        for process in started:
            process.communicate()  # which closes its input


def _end_with_parent() -> None:
    os.read(0, 1)
    os._exit(0)


if __name__ == "__main__":
    threading.Thread(target=_end_with_parent, daemon=True).start()
    for name in sys.argv[1:]:
        for value in list(vars(importlib.import_module(f"transnet.{name}")).values()):
            if isinstance(value, EntryPoint):
                _ = value.address
