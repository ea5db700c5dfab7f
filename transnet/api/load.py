"""`transnet.load`."""

import os
from pathlib import Path
from typing import Any

from transnet.comparisons.result import Comparison
from transnet.errors import TransnetError
from transnet.results.folder import open_store
from transnet.results.store import Store
from transnet.runs.result import Result
from transnet.scenario.source import read_settings


def load(folder: str | os.PathLike[str]) -> Any:
    """Open saved results. Their input files are not needed.

    Returns
    -------
    Result, Comparison or SearchResult, whichever was saved.

    Raises
    ------
    TransnetError
        If the folder is unfinished, damaged, not transnet's, or of a newer format.
    """
    folder = Path(folder).expanduser().absolute()
    saved = open_store(folder)
    if not saved.get("complete"):
        raise TransnetError(f"The run in {folder} has not finished. `transnet resume {folder}` finishes it.")
    store = Store.create()
    saved.copy_to(store)
    if facts := store.get("comparison"):
        return Comparison(store, read_settings(facts["scenario"], folder))
    if store.get("search"):
        from transnet.searches.search import load_search

        return load_search(store, folder)
    return Result(store, read_settings(store.get("run")["scenario"], folder))
