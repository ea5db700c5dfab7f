"""Parallel work on threads. The kernels release the GIL, and threads need no `__main__` guard."""

import threading
import time
from collections.abc import Callable

from transnet.errors import TransnetError

MAX_WORKERS = 1024
_PATIENCE_SECONDS = 1.0


def check_workers(workers: int) -> None:
    if isinstance(workers, bool) or not hasattr(workers, "__index__") or not 1 <= workers <= MAX_WORKERS:
        raise TransnetError(f"workers should be a whole number from 1 to {MAX_WORKERS}, not {workers!r}.")


def run_in_threads(job: Callable[[int, threading.Event], None], jobs: int, workers: int) -> None:
    """Call `job(number, cancelled)` for each number below `jobs`, on up to `workers` threads.

    The first error, or Ctrl-C, sets `cancelled` and is raised once the running jobs have heeded it. Ctrl-C
    waits only a moment, since a job that is compiling heeds nothing.
    """
    cancelled, numbers = threading.Event(), iter(range(jobs))
    failures: list[BaseException] = []

    def work() -> None:
        try:
            for number in numbers:
                if cancelled.is_set():
                    return
                job(number, cancelled)
        except BaseException as failure:
            failures.append(failure)
            cancelled.set()

    helpers = [threading.Thread(target=work, daemon=True) for _ in range(min(workers, jobs) - 1)]
    try:
        for helper in helpers:
            helper.start()
        work()
        is_interrupted = any(isinstance(failure, KeyboardInterrupt) for failure in failures[:1])
        deadline = time.monotonic() + _PATIENCE_SECONDS
        for helper in helpers:
            helper.join(max(deadline - time.monotonic(), 0) if is_interrupted else None)
    finally:
        cancelled.set()
    if failures:
        raise failures[0]
