"""Simulate how gene regulation evolves in shallow transcription networks."""

from importlib import import_module
from typing import Any

from transnet.errors import TransnetError

__version__ = "0.1.0"

# Loaded on first use: numba, pandas and matplotlib take a second to import.
_HOMES = {
    "run": "api.run",
    "compare": "comparisons.compare",
    "load": "api.load",
    "resume": "api.resume",
    "search": "searches.search",
    "theory": "api.theory",
    "Observer": "evolve.observers",
    "Result": "runs.result",
    "SearchResult": "searches.result",
    "Comparison": "comparisons.result",
    "draw": "view.network.drawing",
    "motifs": "analysis.motifs",
    "read_network": "formats.network.read",
    "write_network": "formats.network.write",
}
__all__ = ["TransnetError", "sal", *_HOMES]


def __getattr__(name: str) -> Any:
    if name == "sal":
        return import_module("transnet.sal")
    if name in _HOMES:
        return getattr(import_module(f"transnet.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'transnet' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)
