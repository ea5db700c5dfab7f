"""Decorators for kernels, and a cache that notices a change in any of them."""

import functools
import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.core import event
from numba.extending import register_jitable

F = TypeVar("F", bound=Callable[..., Any])

_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}
_KERNEL_FOLDERS = ("compiled", "model", "evaluate", "evolve")


def kernel(function: F) -> F:
    """Compile `function` into the entry points that call it."""
    return register_jitable(**_OPTIONS)(function)


def inline_kernel(function: F) -> F:
    """A kernel for inner loops, where a call would cost as much as the work.

    It should call only small kernels: numba compiles a kernel once for each kind of caller.
    """
    return register_jitable(**_OPTIONS, forceinline=True)(function)


@functools.cache
def _sources_digest() -> str:
    package = Path(__file__).parents[1]
    digest = hashlib.sha256(str(numba.config.BOUNDSCHECK).encode())
    for folder in _KERNEL_FOLDERS:
        for source in sorted((package / folder).rglob("*.py")):
            digest.update(source.read_bytes())
    return digest.hexdigest()[:16]


def entry_point(function: F) -> F:
    """A kernel that Python calls. It releases the GIL and is cached on disk."""
    # numba checks only the caller's file. Its cache is named after the function, so the name does the rest.
    function.__qualname__ += f"_{_sources_digest()}"
    return numba.njit(cache=True, nogil=True, **_OPTIONS)(function)


@contextmanager
def on_compile(started: Callable[[], None]) -> Iterator[None]:
    """Call `started` whenever a kernel is not in the cache and must be compiled."""

    class Listener(event.Listener):
        def on_start(self, _: event.Event) -> None:
            started()

        def on_end(self, _: event.Event) -> None:
            pass

    with event.install_listener("numba:compile", Listener()):
        yield
