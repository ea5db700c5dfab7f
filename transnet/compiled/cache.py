"""Machine code on disk, in files named after everything that it was compiled from and for."""

import hashlib
import os
import pickle
import sys
import tempfile
import types
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import numba
from numba.core.registry import cpu_target
from numba.misc.appdirs import user_cache_dir

from transnet.compiled.jit import KERNELS

_PATIENCE_SECONDS = 60


def _ingredients(function: Any, seen: set) -> Iterator[Any]:
    """The code of a kernel, of those that it calls, and the constants that they use."""
    code = function.__code__
    yield function.__qualname__, code.co_code, code.co_consts, code.co_names, function.__annotations__
    used = [function.__globals__[name] for name in code.co_names if name in function.__globals__]
    for module in [each for each in used if isinstance(each, types.ModuleType) and "transnet" in each.__name__]:
        used += [getattr(module, name) for name in code.co_names if hasattr(module, name)]
    for value in used:
        if isinstance(value, int | float | tuple | numba.core.types.Type) or hasattr(value, "dtype"):
            yield value
        elif isinstance(value, types.FunctionType) and value in KERNELS and value not in seen:
            seen.add(value)
            yield from _ingredients(value, seen)


def file_name(function: Callable[..., Any], layouts: object) -> str:
    """Machines with different processors, and different versions, can share one folder."""
    machine = cpu_target.target_context.codegen().magic_tuple()
    versions = numba.__version__, sys.version_info[:2], numba.config.BOUNDSCHECK
    digest = hashlib.sha256(repr((machine, versions, layouts, *_ingredients(function, set()))).encode())
    for source in sorted(Path(__file__).parent.glob("*.py")):  # the intrinsics
        digest.update(source.read_bytes())
    return f"{function.__name__}-{digest.hexdigest()[:32]}"


def _folders() -> list[Path]:
    if numba.config.CACHE_DIR:
        return [Path(numba.config.CACHE_DIR, "transnet")]
    return [Path(user_cache_dir("transnet", appauthor=False)), Path(__file__).with_name("__pycache__")]


def load(name: str) -> Any:
    """What was saved under this name, or None."""
    for folder in _folders():
        try:
            return pickle.loads((folder / name).read_bytes())
        except (OSError, EOFError, pickle.UnpicklingError):
            continue
    return None


def save(name: str, compiled: Any) -> None:
    """Where no folder can be written, each process compiles for itself."""
    for folder in _folders():
        try:
            folder.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=folder) as drafts:
                Path(drafts, name).write_bytes(pickle.dumps(compiled))
                os.replace(Path(drafts, name), folder / name)
            return
        except OSError:
            continue


@contextmanager
def turn_at(name: str) -> Iterator[None]:
    """Wait while another process compiles the same thing. Without a lock both do, which is only slower."""
    from filelock import FileLock

    with ExitStack() as stack:
        with suppress(OSError, NotImplementedError):
            stack.enter_context(FileLock(_folders()[0] / "locks" / name, timeout=_PATIENCE_SECONDS))
        yield
