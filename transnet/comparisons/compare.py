"""`transnet.compare`, and the resuming of a comparison."""

import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import transnet
from transnet.comparisons.cluster import connected, run_on_cluster
from transnet.comparisons.data import cell_store
from transnet.comparisons.local import Cells, run_on_threads
from transnet.comparisons.result import Comparison
from transnet.errors import TransnetError
from transnet.results.folder import new_folder
from transnet.results.record import storable
from transnet.results.store import Store
from transnet.runs.progress import progress_bar
from transnet.runs.result import write_inputs
from transnet.runs.threads import check_workers
from transnet.scenario.cells import Design
from transnet.scenario.source import Settings, Source, read_settings, with_plugins


def compare(
    scenario: Source,
    vary: Mapping[str, Iterable[Any]] | None = None,
    workers: int = 1,
    out: str | os.PathLike[str] | None = None,
    *,
    variants: Mapping[str, Mapping[str, Any]] | None = None,
    client: Any = None,
    scheduler: str | None = None,
    progress: bool = False,
) -> Comparison:
    """Run a scenario once for each combination of some settings. Each such cell equals `run` with its settings.

    Parameters
    ----------
    scenario
        A name from the catalogue, the path of a TOML file, or a dict with the same keys.
    vary
        The values to try for each dotted key; None stands for the key's default. These add to the scenario's
        own `[vary]`, and replace its values of the same keys.
    workers
        How many cores to use. Results do not depend on it.
    out
        A new or empty folder. Cells are saved there as they go, and `transnet.resume` can finish them.
    variants
        Named sets of dotted keys and values, which make one more axis. They add to the scenario's own.
    client, scheduler
        A `dask.distributed.Client`, or the address of a Dask scheduler, to run the cells in place of local cores.
    progress
        Whether to show a progress bar.

    Returns
    -------
    Comparison
        A cell that fails while it runs does not stop the others; it is listed in `failures`.

    Raises
    ------
    TransnetError
        For bad input in any cell, before any cell runs.

    Examples
    --------
    >>> import transnet
    >>> scenario = {"environment": {"factors": 30}, "target": {"sparsity": 3}, "generations": 300, "seed": 1}
    >>> transnet.compare(scenario, {"network.max_fan_in": [2, 3]}).summary.success_rate.tolist()
    [0.0, 1.0]
    """
    check_workers(workers)
    settings = _with_axes(read_settings(scenario), read_settings({"vary": vary, "variants": variants}))
    cells = Cells(Design.of(settings), workers)
    with connected(client, scheduler) as cluster:
        if out is None:
            return _compare_into(cells, Store.create(), None, workers, progress, cluster)
        folder = Path(out).expanduser()
        with new_folder(folder) as store:
            return _compare_into(cells, store, folder, workers, progress, cluster)


def _with_axes(settings: Settings, axes: Settings) -> Settings:
    return settings | {name: settings.get(name, {}) | given for name, given in axes.items()}


def resume_comparison(
    store: Store,
    folder: Path,
    extend: Callable[[Settings], Settings],
    workers: int,
    progress: bool,
    plugins: Mapping[str, Any],
    axes: Settings,
    client: Any = None,
    scheduler: str | None = None,
) -> Comparison:
    """Finish the comparison in a locked folder. `extend` applies a resume's overrides, or refuses them.

    `axes` are the `vary` and `variants` given again, which bring back the functions that the folder only names.
    """
    facts = store.get("comparison")
    if facts["varies_plugins"] and storable(axes) == axes:
        raise TransnetError(
            "This comparison varies plug-ins, whose code a folder does not keep. "
            "Pass the same `variants` or `vary` again, as in transnet.resume(folder, variants=...)."
        )
    if facts["version"] != transnet.__version__:
        raise TransnetError(f"This comparison began with transnet {facts['version']}. Only that version continues it.")
    earlier = read_settings(facts["scenario"], folder)
    if _with_axes(earlier, storable(axes)) != earlier:
        raise TransnetError("These `vary` or `variants` differ from those that the comparison began with.")
    earlier = _with_axes(earlier, axes)
    settings = extend(earlier)
    for key in earlier.get("vary", {}).keys() - settings.get("vary", {}).keys():
        raise TransnetError(f"This comparison varies {key}, so a resume cannot set it. Start a new comparison.")
    design = Design.of(with_plugins(settings, **plugins))
    for number in range(len(design)):
        if run := cell_store(store, number).get("run"):
            extend(run["scenario"])  # a cell's own budget, derived or set by its variant, can only grow too
    cells = Cells(design, workers)
    if cells.fingerprints != facts["inputs"]:
        raise TransnetError("The input files have changed since this comparison began, so it cannot be continued.")
    with connected(client, scheduler) as cluster:
        return _compare_into(cells, store, folder, workers, progress, cluster, is_extended=settings != earlier)


def _begin(cells: Cells, store: Store, is_extended: bool) -> list[int]:
    """Store what a resume needs, and return the cells that have work left."""
    design, remaining = cells.design, []
    axes = [design.settings.get(name) for name in ("vary", "variants")]
    facts = {
        "scenario": storable(design.settings),
        "axes": design.axes,
        "inputs": cells.fingerprints,
        "varies_plugins": storable(axes) != axes,
        "version": transnet.__version__,
    }
    with store.writing():
        store.put("comparison", facts)
        store.put("complete", False)
        for number in range(len(design)):
            part = cell_store(store, number)
            if is_extended or part.get("failure") or not part.get("complete"):
                part.put("complete", False)
                part.put("failure", None)
                remaining.append(number)
    return remaining


def _compare_into(
    cells: Cells,
    store: Store,
    folder: Path | None,
    workers: int,
    progress: bool,
    cluster: Any,
    is_extended: bool = False,
) -> Comparison:
    settings, remaining = cells.design.settings, _begin(cells, store, is_extended)
    if folder:
        write_inputs(settings, store.get("comparison")["scenario"], folder)
    store.commit()
    with store.finishing(), progress_bar(progress, f"Evolving {len(cells.design):,} cells") as report:
        if cluster is None:
            run_on_threads(cells, remaining, store, workers, report)
        else:
            run_on_cluster(cells, remaining, store, cluster, report)
        store.put("complete", True)
    comparison = Comparison(store, settings)
    if folder:
        comparison.publish(folder)
    return comparison
