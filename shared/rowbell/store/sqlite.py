"""The backend of a laptop or a CI job: one SQLite file."""

import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from rowbell.errors import UsageError
from rowbell.store.backend import ANY, Area, Conflict, Item, Write

SCHEMA = """
CREATE TABLE IF NOT EXISTS items (
    area TEXT, partition TEXT, key TEXT, version TEXT NOT NULL, data BLOB NOT NULL, expires INTEGER,
    PRIMARY KEY (area, partition, key)
);
CREATE INDEX IF NOT EXISTS items_by_expiry ON items (expires) WHERE expires IS NOT NULL;
"""
SELECT = "SELECT key, version, data, expires FROM items WHERE area = ? AND partition = ?"


class Sqlite:
    def __init__(self, path: Path | None = None) -> None:
        """Without a path, it lives in memory."""
        self._path, self._lock = path, threading.RLock()
        with self._connected():
            self._db = sqlite3.connect(path or ":memory:", timeout=120, isolation_level=None, check_same_thread=False)
            if not self._db.execute("SELECT 1 FROM sqlite_master WHERE name = 'items_by_expiry'").fetchone():
                self._db.executescript(f"BEGIN IMMEDIATE; {SCHEMA} COMMIT;")

    def get(self, area: Area, partition: str, key: str) -> Item | None:
        with self._connected():
            row = self._db.execute(f"{SELECT} AND key = ?", (area, partition, key)).fetchone()
        return Item(*row) if row else None

    def query(self, area: Area, partition: str, start: str, end: str, reverse: bool, page: int) -> Iterator[Item]:
        statement = f"{SELECT} AND key BETWEEN ? AND ? AND key <> ? ORDER BY key {'DESC' if reverse else ''} LIMIT ?"
        last = ""
        while True:
            with self._connected():
                rows = self._db.execute(statement, (area, partition, start, end, last, page)).fetchall()
            yield from map(Item._make, rows)
            if len(rows) < page:
                return
            last, page = rows[-1][0], 1000
            start, end = (start, last) if reverse else (last, end)

    def write_batch(self, writes: Sequence[Write]) -> None:
        self.transact([write._replace(expected=ANY) for write in writes])

    def transact(self, writes: Sequence[Write]) -> None:
        with self.atomic():
            for area, partition, key, item, expected in writes:
                if expected != ANY and expected != (
                    found.version if (found := self.get(area, partition, key)) else None
                ):
                    raise Conflict(key)
                if item:
                    self._db.execute("REPLACE INTO items VALUES (?, ?, ?, ?, ?, ?)", (area, partition, *item))
                else:
                    self._db.execute(
                        "DELETE FROM items WHERE area = ? AND partition = ? AND key = ?", (area, partition, key)
                    )

    @contextmanager
    def atomic(self) -> Iterator[None]:
        """Makes the writes of a block one, so that a killed process leaves all of them or none. It nests."""
        with self._connected():
            outermost = not self._db.in_transaction
            self._db.execute("BEGIN IMMEDIATE" if outermost else "SAVEPOINT inner")
            try:
                yield
            except BaseException:
                if self._db.in_transaction:  # a full disk has already rolled it back
                    for statement in ("ROLLBACK",) if outermost else ("ROLLBACK TO inner", "RELEASE inner"):
                        self._db.execute(statement)
                raise
            self._db.execute("COMMIT" if outermost else "RELEASE inner")

    def purge(self, now: datetime) -> None:
        """Drops expired items, as DynamoDB does by itself."""
        with self._connected():
            self._db.execute("DELETE FROM items WHERE expires < ?", (now.timestamp(),))

    def close(self) -> None:
        self._db.close()

    @contextmanager
    def _connected(self) -> Iterator[None]:
        with self._lock:
            try:
                yield
            except sqlite3.DatabaseError as error:
                raise UsageError(f"The state in {self._path} cannot be used: {error}. See --state.") from error
