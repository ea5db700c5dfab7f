"""`transnet.resume`."""

import functools
import numbers
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from transnet.comparisons.compare import resume_comparison
from transnet.errors import TransnetError
from transnet.evolve.kinds import batch_kind
from transnet.evolve.observers import as_watchers
from transnet.results.folder import locked, open_store
from transnet.runs.into import run_into
from transnet.runs.prepare import prepare
from transnet.runs.threads import check_workers
from transnet.scenario.source import Settings, overridden, read_settings, with_plugins

_EXTENSIBLE = ("generations", "replicates")


def resume(
    folder: str | os.PathLike[str],
    overrides: Mapping[str, Any] | None = None,
    *,
    workers: int = 1,
    progress: bool = False,
    observers: Iterable[Any] = (),
    vary: Mapping[str, Iterable[Any]] | None = None,
    variants: Mapping[str, Mapping[str, Any]] | None = None,
    client: Any = None,
    scheduler: str | None = None,
    **plugins: Any,
) -> Any:
    """Finish an interrupted run or comparison, with exactly the tables that an unbroken one would have.

    Parameters
    ----------
    folder
        The `out` of the earlier run.
    overrides
        `{"generations": n}` or `{"replicates": n}` extends the run, finished or not.
    vary, variants
        Only for a comparison of plug-ins: the same ones that `transnet.compare` was given.
    client, scheduler
        As for `transnet.compare`.
    observers, **plugins
        As for `transnet.run`. Code is not saved, so a run that had them needs them again.

    Raises
    ------
    TransnetError
        If the folder is damaged or in use, or the run's table has changed.
    """
    check_workers(workers)
    if not isinstance(overrides, Mapping | None) or plugins.keys() & _EXTENSIBLE:
        raise TransnetError('To extend a run, give a dict, as in transnet.resume(folder, {"generations": 1000}).')
    folder = Path(folder).expanduser().absolute()
    watchers = as_watchers(observers)
    store = open_store(folder)
    with locked(folder):
        if store.get("comparison"):
            if watchers:
                raise TransnetError(f"Observers watch a single run, and {folder} holds a comparison.")
            extend = functools.partial(extended, overrides=overrides or {})
            axes = read_settings({"vary": vary, "variants": variants})
            return resume_comparison(store, folder, extend, workers, progress, plugins, axes, client, scheduler)
        if vary or variants:
            raise TransnetError(f"`vary` and `variants` belong to a comparison, and {folder} holds a single run.")
        if client or scheduler:
            raise TransnetError(f"A cluster runs the cells of a comparison, and {folder} holds a single run.")
        if store.get("search"):
            from transnet.searches.search import resume_search

            return resume_search(store, folder, bool(overrides or watchers or plugins), progress)
        facts = store.get("run")
        if facts is None:
            raise TransnetError(f"The run in {folder} ended before it saved anything. Remove the folder and run again.")
        experiment = prepare(
            with_plugins(extended(read_settings(facts["scenario"], folder), overrides or {}), **plugins)
        )
        batch_kind(experiment).check(experiment, workers)
        return run_into(experiment, store, folder, workers, progress, watchers)


def extended(settings: Settings, overrides: Mapping[str, Any]) -> Settings:
    """Apply the overrides of a resume, which may only add work."""
    for key, value in overrides.items():
        if key not in _EXTENSIBLE:
            raise TransnetError(
                f"A resumed run can change only {' and '.join(_EXTENSIBLE)}, not {key!r}. Start a new run."
            )
        if not isinstance(value, numbers.Real) or value < settings.get(key, 0):
            raise TransnetError(f"{key} can only grow: it is {settings.get(key)}, so it cannot become {value!r}.")
    return overridden(settings, overrides)
