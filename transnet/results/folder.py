"""A results folder, which is the same for a run, a comparison and a search: its lock, its files and its inputs.

New work is `claimed`, and earlier work `reopened`; either gives a store, in a locked folder or in memory. Having
put there what a resume needs, the caller works within `working`, and returns its result `published`.
"""

import errno
import json
import os
import shutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from transnet.errors import TransnetError, for_shell
from transnet.formats.text import as_text_cell
from transnet.results.database import NO_LOCKS
from transnet.results.store import Store
from transnet.scenario import catalogue
from transnet.scenario.plugins import plugin_name
from transnet.scenario.schema import is_frame
from transnet.scenario.source import Settings, map_values, to_toml

if TYPE_CHECKING:
    import pandas as pd

DATABASE = "results.sqlite"
_LOCK = ".lock"
Folder: TypeAlias = str | os.PathLike[str]


@contextmanager
def _file_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        may_be_open = isinstance(error, PermissionError) and os.path.isfile(path)  # Windows replaces no open file
        hint = " If a spreadsheet or another program has it open, close it there and try again." if may_be_open else ""
        raise TransnetError(f"Could not write {path}: {error.strerror or error}.{hint}") from None


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other processes from writing to the folder. The system frees the lock if this one dies."""
    from filelock import FileLock, Timeout

    lock = FileLock(folder / _LOCK, blocking=False)
    with _file_errors(folder):
        try:
            lock.acquire()
        except Timeout:
            raise TransnetError(
                f"Another process is writing to {folder}. Wait for it, or stop it. If there is none, {NO_LOCKS}"
            ) from None
        except (OSError, NotImplementedError) as error:
            if isinstance(error, OSError) and error.errno not in (errno.ENOLCK, errno.ENOSYS, errno.ENOTSUP):
                raise
            raise TransnetError(f"Could not lock {folder}: {NO_LOCKS}") from None
    try:
        yield
    finally:
        lock.release()


def _check_unused(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(path.name != _LOCK for path in folder.iterdir())):
        resumable = f", or finish it with `transnet resume {for_shell(folder)}`" if (folder / DATABASE).exists() else ""
        raise TransnetError(
            f"{folder} is not empty, and results are never overwritten. Choose another folder{resumable}."
        )


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a path to write to, which then takes the place of `path`: nobody sees half a file."""
    draft = path.with_name(f".draft-{path.name}")
    with _file_errors(path):
        try:
            yield draft
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, "utf-8")


def write_csv(path: Path, table: "pd.DataFrame") -> None:
    """Write a table whose text a spreadsheet will not run or turn into dates."""
    table = table.copy()
    for name in table.select_dtypes(exclude=["number", "bool"]):
        table[name] = table[name].map(lambda cell: as_text_cell(cell) if isinstance(cell, str) else cell)
    table.columns = [as_text_cell(str(name)) for name in table.columns]
    write_text(path, table.to_csv(index=False, lineterminator="\n"))


def storable(settings: Any, folder: Path | None = None) -> Any:
    """`settings` with plug-ins, DataFrames, bundled data and the files within `folder` replaced by their names."""
    frames: dict[int, str] = {}

    def stored(value: Any) -> Any:
        if type(value) in (int, float, bool):
            return value
        if callable(value):
            return plugin_name(value)
        if is_frame(value):
            suffix = "csv" if hasattr(value, "columns") else "h5ad"
            return frames.setdefault(id(value), f"table-{len(frames) + 1}.{suffix}" if frames else f"table.{suffix}")
        if not (isinstance(value, str) and os.path.isabs(value)):
            return value
        parent, name = os.path.split(value)
        return name if folder and parent == os.path.normpath(folder) else catalogue.portable(value)

    return map_values(settings, stored)


def without_folders(settings: Settings) -> Settings:
    """For showing to others: files go by their names alone."""
    return map_values(
        settings, lambda value: os.path.basename(value) if isinstance(value, str) and os.path.isabs(value) else value
    )


def write_inputs(settings: Settings, stored: Settings, store: Store) -> None:
    """In a store's folder, write `scenario.toml` and each table that the `stored` settings expect beside it.

    `settings` hold those tables.
    """
    if not (folder := store.folder):
        return
    for name, table in dict(_held(settings, stored)).items():
        if not isinstance(table, str):
            from transnet.formats.table.sources import write_frame

            with replacing(folder / name) as draft:
                write_frame(table, draft)
        elif os.path.isfile(table) and not (folder / name).exists():  # a loaded result, saved elsewhere
            with replacing(folder / name) as draft:
                shutil.copyfile(table, draft)
    write_text(
        folder / "scenario.toml", with_defaults({"version": settings["version"]} | stored, store.get("defaults"))
    )


def with_defaults(settings: Settings, defaults: dict[str, Any] | None) -> str:
    """As TOML. A comparison's defaults are keys where all its cells have them, and otherwise comments."""
    if not defaults:
        return to_toml(settings)
    for key, value in defaults["common"].items():
        section, _, name = key.rpartition(".")
        settings = settings | ({section: settings.get(section, {}) | {name: value}} if section else {name: value})
    lines = [
        f"# {json.dumps(cell, ensure_ascii=False)}: {', '.join(f'{key} = {json.dumps(own[key])}' for key in own)}\n"
        for cell, own in defaults["cells"]
        if own
    ]
    return "".join([to_toml(settings), "\n# Each cell also has these defaults.\n" if lines else "", *lines])


def _held(settings: Any, stored: Any, key: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(stored, dict) and isinstance(settings, dict):
        for name in stored.keys() & settings.keys():
            yield from _held(settings[name], stored[name], name)
    elif isinstance(stored, list) and isinstance(settings, list):
        for pair in zip(settings, stored, strict=False):
            yield from _held(*pair, key)
    elif key.endswith("table") and isinstance(stored, str) and _is_beside(stored):
        yield stored, settings


def _is_beside(name: str) -> bool:
    return os.path.basename(name) == name and not name.startswith(catalogue.PREFIX)


def as_folder(folder: Folder) -> Path:
    if not isinstance(folder, str | os.PathLike) or "\0" in str(folder):
        raise TransnetError(f'A results folder is given by its path, such as "results", not by {folder!r}.')
    return Path(os.path.expanduser(folder)).absolute()


@contextmanager
def claimed(out: Folder | None) -> Iterator[Store]:
    """Give an empty store: in `out`, which must be new or empty, or else in memory."""
    if out is None:
        yield Store.create()
        return
    folder = as_folder(out)
    with _file_errors(folder):
        _check_unused(folder)
        folder.mkdir(parents=True, exist_ok=True)
    with locked(folder):
        _check_unused(folder)
        with Store.create(folder / DATABASE).borrowing() as store:
            yield store


@contextmanager
def reopened(folder: Path) -> Iterator[Store]:
    """Give the store of earlier work, to carry on with it."""
    path = _database_in(folder)
    with locked(folder), _in_todays_format(path), Store.open(path, to_write=True).borrowing() as store:
        store.verify()  # or damage would show only after the work
        yield store


@contextmanager
def _in_todays_format(path: Path) -> Iterator[None]:
    """A file of format 1 is kept beside its successor, and takes its place again if nothing is written."""
    with closing(Store.open(path, to_write=True)) as store:
        is_old = store.folder is None  # it has been upgraded in memory
    if not is_old:
        yield
        return
    earlier = Path(shutil.copy2(path, path.with_stem(f"{path.stem}-format-1")))
    with replacing(path) as draft, closing(Store.create(draft)) as new, new.finishing():
        store.copy_to(new)
    written = path.stat().st_mtime_ns
    try:
        yield
    finally:
        if path.stat().st_mtime_ns == written:
            earlier.replace(path)


def copy_of(folder: Path) -> Store:
    """All that a folder has saved so far, checked, in memory."""
    store = Store.create()
    with closing(Store.open(_database_in(folder))) as saved:
        saved.copy_to(store)
    return store


def _database_in(folder: Path) -> Path:
    if not os.path.isfile(folder / DATABASE):
        problem = f"has no {DATABASE}" if os.path.isdir(folder) else "is not a folder"
        raise TransnetError(f"{folder} {problem}, so it holds no transnet results.")
    return folder / DATABASE


@contextmanager
def working(store: Store, settings: Settings) -> Iterator[None]:
    """Save the inputs before the work, and mark the store complete after it."""
    with store.finishing():
        store.put("complete", False)
        if store.folder:
            write_inputs(settings, storable(settings, store.folder), store)
        store.commit()
        yield
        store.put("complete", True)


class Saveable(ABC):
    """What the results of runs, comparisons and searches share."""

    store: Store

    @property
    @abstractmethod
    def scenario(self) -> Settings: ...

    @property
    @abstractmethod
    def _stored_scenario(self) -> Settings: ...

    @abstractmethod
    def publish(self, folder: Path) -> None:
        """Write the files of a results folder that are for people: tables, figures and the report."""

    def save(self, folder: Folder) -> None:
        """Write the result to a new or empty folder, which `transnet.load` opens. Nothing is overwritten."""
        folder = as_folder(folder)
        with claimed(folder) as store:
            with closing(store), store.finishing():
                self.store.copy_to(store)
                write_inputs(self.scenario, self._stored_scenario, store)
            self.publish(folder)


_Result = TypeVar("_Result", bound=Saveable)
tell: ContextVar[Callable[[Saveable], None]] = ContextVar("tell")
"""Is given a folder's result as soon as it is known, since its figures and report may take longer than the work."""


def published(result: _Result) -> _Result:
    if result.store.folder:
        try:
            tell.get(lambda _: None)(result)
        finally:  # a reader who has left, as `head` does, must not cost the report
            result.publish(result.store.folder)
    return result
