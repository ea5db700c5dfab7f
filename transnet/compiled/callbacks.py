"""Python functions that kernels call through an address."""

import ctypes
import math
from collections.abc import Callable, Generator
from typing import Any

_PROTOTYPE = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_void_p)


class Callbacks:
    """An error cannot pass through a kernel. The first is kept, and from then on every callback returns NaN."""

    def __init__(self) -> None:
        self._failures: list[BaseException] = []
        self._kept: list[Any] = []

    def address(self, function: Callable[[], float]) -> int:
        """For a method that takes one record and returns a float."""
        server = _serve(function, self._failures)
        next(server)
        self._kept.append(_PROTOTYPE(server.send))
        return ctypes.cast(self._kept[-1], ctypes.c_void_p).value or 0

    def check(self) -> None:
        """Raise the error that a callback met, if one did."""
        if self._failures:
            raise self._failures[0]


def _serve(function: Callable[[], float], failures: list[BaseException]) -> Generator[float, Any, None]:
    # A generator is already inside its `try` when it resumes. A function would lose a Ctrl-C that came just before.
    try:
        yield 0.0
        while not failures:
            yield function()
    except GeneratorExit:
        raise
    except BaseException as failure:
        failures.append(failure)
    while True:
        yield math.nan
