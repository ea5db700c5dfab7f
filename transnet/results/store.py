"""Where a run's records are kept: one SQLite database, in memory or in a results folder.

It holds *facts* (JSON), *logs* (blocks of float64 rows) and the latest *state* of each replicate. Names are
paths, so that the folds of a run and the cells of a comparison are parts of the same database. A transaction
always holds a replicate's rows together with the state that they led to, so a crash leaves a whole run.
"""

import json
import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from transnet.compiled.struct import Floats
from transnet.errors import TransnetError
from transnet.evolve.batch import Checkpoint
from transnet.evolve.journal import State

FORMAT = 1
_APPLICATION_ID = 0x54524E54  # "TRNT"
_COMMIT_SECONDS = 1.0
_BLOCK_BYTES = 2**24
_DOUBLE = np.dtype("<f8")
_SCHEMA = f"""
BEGIN;
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {FORMAT};
CREATE TABLE facts (name TEXT PRIMARY KEY, json TEXT);
CREATE TABLE logs (name TEXT, lowest REAL, highest REAL, width INTEGER, cells BLOB);
CREATE INDEX logs_by_name ON logs (name);
CREATE TABLE states (
    name TEXT, replicate INTEGER, standing BLOB, organism BLOB, rest BLOB, PRIMARY KEY (name, replicate)
);
"""
_COLUMNS = {"facts": 2, "logs": 5, "states": 5}


class _Database:
    def __init__(self, path: Path | None) -> None:
        self.path, self.lock = path, threading.RLock()
        self.failure: BaseException | None = None
        self.committed = time.monotonic()
        self.sealed_at: int | None = None
        with self.errors():
            self.connection = sqlite3.connect(path or ":memory:", check_same_thread=False)

    def __del__(self) -> None:
        if hasattr(self, "connection"):
            self.connection.close()

    def version(self) -> int:
        """A number that changes whenever another connection writes."""
        return self.connection.execute("PRAGMA data_version").fetchone()[0]

    def check_seal(self) -> None:
        if self.path and self.sealed_at is not None and self.version() != self.sealed_at:
            raise TransnetError(
                f"This result reads from {self.path.parent}, which has been resumed since. Use the result of "
                "that resume, or load the folder again. A result from `transnet.load` stays as it was."
            )

    @contextmanager
    def errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            name = getattr(error, "sqlite_errorname", "")
            if name.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
                raise TransnetError(
                    f"Could not write {self.path} ({error}). What was saved is intact: "
                    "free some space, then `transnet resume` the folder."
                ) from None
            damaged = name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB"))
            problem = "is truncated or damaged" if damaged else "cannot be used"
            raise TransnetError(f"{self.path} {problem} ({error}).") from None


class Store:
    """One part of a database. Safe to share between threads."""

    def __init__(self, database: _Database, prefix: str = "") -> None:
        self._database, self._prefix = database, prefix

    @classmethod
    def create(cls, path: Path | None = None) -> "Store":
        store = cls(_Database(path))
        with store._database.errors():
            store._database.connection.executescript(_SCHEMA)
        return store

    @classmethod
    def open(cls, path: Path) -> "Store":
        store = cls(_Database(path))
        (application,), (version,) = (
            store._read("PRAGMA application_id")[0],
            store._read("PRAGMA user_version")[0],
        )
        if application != _APPLICATION_ID:
            raise TransnetError(f"{path} holds no transnet results: it is empty, or another program wrote it.")
        if version > FORMAT:
            raise TransnetError(
                f"{path} has format {version}, and this transnet reads up to {FORMAT}. Upgrade transnet."
            )
        (pages,), (page_size,) = store._read("PRAGMA page_count")[0], store._read("PRAGMA page_size")[0]
        if path.stat().st_size < pages * page_size:
            raise TransnetError(f"{path} is truncated or damaged: it is shorter than its header says.")
        return store

    def __reduce__(self) -> Any:
        copy = Store.create()
        self.copy_to(copy)
        copy.commit()
        return _unpickle, (copy._database.connection.serialize(),)

    def part(self, name: str) -> "Store":
        return Store(self._database, f"{self._prefix}{name}/")

    def _read(self, query: str, *parameters: Any) -> list[Any]:
        with self._database.lock, self._database.errors():
            self._database.check_seal()
            return self._database.connection.execute(query, parameters).fetchall()

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """What is written inside is saved whole or not at all. Commits come about once a second."""
        database = self._database
        with database.lock:
            if database.failure:  # uncommitted rows are gone, so later ones would leave a gap
                raise database.failure
            try:
                with database.errors():
                    was_committed, database.committed = (
                        database.committed,
                        np.inf,
                    )  # not within a nested write
                    yield database.connection
                    database.committed = was_committed
                    if time.monotonic() - was_committed > _COMMIT_SECONDS:
                        self.commit()
            except BaseException as failure:
                database.failure = failure
                database.connection.rollback()
                raise

    def commit(self) -> None:
        with self._database.lock, self._database.errors():
            self._database.connection.commit()
            self._database.committed = time.monotonic()

    @contextmanager
    def finishing(self) -> Iterator[None]:
        """Around a run's last writes. However they end, the database is left free for a resume.

        Afterwards, reading is refused once someone else has written: a result must not mix its run with an extension.
        """
        database = self._database
        try:
            yield
        except BaseException:
            # A notebook keeps the traceback, and so the connection; and a thread may outlive the run.
            database.failure = database.failure or KeyboardInterrupt()
            raise
        finally:
            self.commit()
        with database.lock, database.errors():
            database.sealed_at = database.version()

    def put(self, name: str, value: Any) -> None:
        with self.writing() as connection:
            connection.execute("REPLACE INTO facts VALUES (?, ?)", (self._prefix + name, json.dumps(value)))

    def get(self, name: str, default: Any = None) -> Any:
        found = self._read("SELECT json FROM facts WHERE name = ?", self._prefix + name)
        return json.loads(found[0][0]) if found else default

    def append_rows(self, name: str, rows: Floats) -> None:
        rows = np.ascontiguousarray(rows, _DOUBLE)
        step = max(1, _BLOCK_BYTES // rows.strides[0]) if rows.size else 1
        with self.writing() as connection:
            for block in (rows[start : start + step] for start in range(0, len(rows), step)):
                keys = block[:, 0]
                values = (self._prefix + name, keys.min(), keys.max(), block.shape[1], block.data)
                connection.execute("INSERT INTO logs VALUES (?, ?, ?, ?, ?)", values)

    def put_rows(self, name: str, rows: Floats) -> None:
        with self.writing() as connection:
            connection.execute("DELETE FROM logs WHERE name = ?", (self._prefix + name,))
            self.append_rows(name, rows)

    def blocks(self, name: str, keys: Sequence[int] | None = None) -> Iterator[Floats]:
        """A log's rows in the order written, a block at a time; only those whose first column is in `keys`."""
        span = (-np.inf, np.inf) if keys is None else (min(keys, default=0), max(keys, default=-1))
        query = "SELECT rowid FROM logs WHERE name = ? AND highest >= ? AND lowest <= ? ORDER BY rowid"
        for (block,) in self._read(query, self._prefix + name, *map(float, span)):
            width, cells = self._read("SELECT width, cells FROM logs WHERE rowid = ?", block)[0]
            rows = np.frombuffer(cells, _DOUBLE).reshape(-1, width)
            yield rows if keys is None else rows[np.isin(rows[:, 0], keys)]

    def rows(self, name: str, width: int, keys: Sequence[int] | None = None) -> Floats:
        """A log's rows, sorted by their first column and otherwise in the order written."""
        rows = np.concatenate([np.empty((0, width)), *self.blocks(name, keys)])
        return rows[np.argsort(rows[:, 0], kind="stable")]

    def save(self, checkpoint: Checkpoint) -> None:
        states = (
            (
                self._prefix,
                replicate,
                state.standing.tobytes(),
                state.organism.tobytes(),
                state.rest.tobytes(),
            )
            for replicate, state in checkpoint.states.items()
        )
        with self.writing() as connection:
            for name, blocks in checkpoint.logs.items():
                for block in blocks:
                    self.append_rows(name, block)
            connection.executemany("REPLACE INTO states VALUES (?, ?, ?, ?, ?)", states)

    def states(self, first: int = 0, last: int = 2**62) -> dict[int, State]:
        query = "SELECT replicate, standing, organism, rest FROM states WHERE name = ? AND replicate BETWEEN ? AND ?"
        return {
            replicate: State(np.frombuffer(standing), np.frombuffer(organism).reshape(-1, 3), np.frombuffer(rest))
            for replicate, standing, organism, rest in self._read(query, self._prefix, first, last)
        }

    def standings(self) -> Floats:
        """A row for each replicate that has begun, in order."""
        found = self._read("SELECT standing FROM states WHERE name = ? ORDER BY replicate", self._prefix)
        return np.frombuffer(b"".join(blob for (blob,) in found)).reshape(len(found), -1) if found else np.empty((0, 0))

    def copy_to(self, other: "Store") -> None:
        """Make `other`, a part of another database, a copy of this part and of the parts within it."""
        within = "name >= ? AND name < ? || char(1114111)"
        with self._database.lock, self._database.errors(), other.writing() as connection:
            self._database.check_seal()
            for table, columns in _COLUMNS.items():
                connection.execute(f"DELETE FROM {table} WHERE {within}", (other._prefix, other._prefix))
                query = f"SELECT * FROM {table} WHERE {within} ORDER BY name, rowid"
                found = self._database.connection.execute(query, (self._prefix, self._prefix))
                renamed = ((other._prefix + name[len(self._prefix) :], *rest) for name, *rest in found)
                connection.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * columns)})", renamed)


def _unpickle(image: bytes) -> Store:
    database = _Database(None)
    database.connection.deserialize(image)
    return Store(database)
