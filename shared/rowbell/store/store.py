"""Typed records of any size on a backend, each guarded by a version.

A record is stored as its format version (one byte), then either compressed JSON or the number of parts that hold it.
Parts are written first and named after the version, so a record appears whole or not at all, and the first to be
committed wins.
"""

import secrets
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache
from typing import Any, Generic, NamedTuple, TypeVar

from pydantic import TypeAdapter

from rowbell.errors import UsageError
from rowbell.store.backend import ANY, LAST, MOST_WRITES, Area, Backend, Conflict, Item, Write

T = TypeVar("T")
FORMAT = 1
INLINE, IN_PARTS = b"=", b"#"
MOST_INLINE = 36_000  # so that MOST_WRITES records fit the 4 MB of a DynamoDB transaction
PART = 350_000
ATTEMPTS = 20


@dataclass(frozen=True, slots=True)
class Stored(Generic[T]):
    key: str
    value: T
    version: str
    parts: int = 0


class Change(NamedTuple):
    write: Write
    parts: list[Write]  # to write before it
    stale_parts: list[Write]  # to delete after it

    def written(self, value: T) -> Stored[T]:
        """The record as committing this left it. Reading it back could return a rival's instead."""
        assert self.write.item
        return Stored(self.write.key, value, self.write.item.version, len(self.parts))


@dataclass(frozen=True)
class Shelf(Generic[T]):
    """A partition whose records have one type."""

    area: Area
    partition: str
    type: Any

    def within(self, *names: str) -> "Shelf[T]":
        return replace(self, partition="#".join([self.partition, *names]))

    def put(self, key: str, value: T, *, over: Stored[Any] | None, expires: datetime | None = None) -> Change:
        """A write that holds only if the record is still `over`, as it was read; None means that there was none."""
        packed = zlib.compress(_codec(self.type).dump_json(value, exclude_defaults=True))
        version, expiry = secrets.token_hex(5), int(expires.timestamp()) if expires else None
        pieces = [packed[at : at + PART] for at in range(0, len(packed), PART)] if len(packed) > MOST_INLINE else []
        body = IN_PARTS + str(len(pieces)).encode() if pieces else INLINE + packed
        item = Item(key, version, bytes([FORMAT]) + body, expiry)
        parts = [
            part._replace(item=Item(part.key, version, piece, expiry))
            for part, piece in zip(self._parts(key, version, len(pieces)), pieces, strict=True)
        ]
        stale = self._parts(key, over.version, over.parts) if over else []
        return Change(Write(self.area, self.partition, key, item, over.version if over else None), parts, stale)

    def overwrite(self, key: str, value: T, *, expires: datetime | None = None) -> Change:
        """A write that holds whatever is there."""
        change = self.put(key, value, over=None, expires=expires)
        return change._replace(write=change.write._replace(expected=ANY))

    def delete(self, stored: Stored[Any]) -> Change:
        write = Write(self.area, self.partition, stored.key, None, stored.version)
        return Change(write, [], self._parts(stored.key, stored.version, stored.parts))

    def _parts(self, key: str, version: str, count: int) -> list[Write]:
        return [Write(self.area, f"{self.partition}#parts", f"{version}#{n}#{key}", None, ANY) for n in range(count)]


class Store:
    def __init__(self, backend: Backend) -> None:
        self.backend = backend

    def get(self, shelf: Shelf[T], key: str) -> Stored[T] | None:
        item = self.backend.get(shelf.area, shelf.partition, key)
        return self._read(shelf, item) if item else None

    def value(self, shelf: Shelf[T], key: str) -> T | None:
        return stored.value if (stored := self.get(shelf, key)) else None

    def query(
        self,
        shelf: Shelf[T],
        prefix: str = "",
        *,
        start: str = "",
        end: str = LAST,
        reverse: bool = False,
        page: int = 1000,
    ) -> Iterator[Stored[T]]:
        """The records whose keys are from prefix + start to prefix + end, in order, read as they are asked for."""
        for item in self.backend.query(shelf.area, shelf.partition, prefix + start, prefix + end, reverse, page):
            if stored := self._read(shelf, item):
                yield stored

    def commit(self, *changes: Change) -> None:
        """Up to MOST_WRITES changes to different records: all, or none and Conflict."""
        self._write(changes, self.backend.transact)

    def commit_each(self, changes: Iterable[Change]) -> None:
        """Any number of changes, in as few transactions as hold them. After a Conflict, some may have been made."""
        listed = list(changes)
        for at in range(0, len(listed), MOST_WRITES):
            self.commit(*listed[at : at + MOST_WRITES])

    def force(self, changes: Iterable[Change]) -> None:
        """Any number of changes, whatever the records' versions, at half the price of a transaction."""
        self._write(tuple(changes), self.backend.write_batch)

    def update(
        self, shelf: Shelf[T], key: str, change: Callable[[T | None], T | None], *, expires: datetime | None = None
    ) -> T | None:
        """Replaces a record with what `change` makes of it, trying again if it moves meanwhile. None deletes it."""

        def attempt() -> T | None:
            stored = self.get(shelf, key)
            value = change(stored.value if stored else None)
            if value is None and stored:
                self.commit(shelf.delete(stored))
            elif value is not None and (stored is None or value != stored.value):
                self.commit(shelf.put(key, value, over=stored, expires=expires))
            return value

        return retrying(attempt)

    def _write(self, changes: tuple[Change, ...], write: Callable[[list[Write]], None]) -> None:
        if parts := [part for change in changes for part in change.parts]:
            self.backend.write_batch(parts)
        try:
            if changes:
                write([change.write for change in changes])
        except Conflict:
            if parts:
                self.backend.write_batch([part._replace(item=None) for part in parts])
            raise
        if stale := [part for change in changes for part in change.stale_parts]:
            self.backend.write_batch(stale)

    def _read(self, shelf: Shelf[T], item: Item) -> Stored[T] | None:
        if item.data[0] > FORMAT:
            raise UsageError(f"The state was written in format {item.data[0]} by a later Rowbell. Upgrade this one.")
        packed, count = item.data[2:], 0
        if item.data[1:2] == IN_PARTS:
            count = int(packed)
            parts = [self.backend.get(*part[:3]) for part in shelf._parts(item.key, item.version, count)]
            if not all(parts):  # it was replaced while we read, or it is expiring
                current = self.backend.get(shelf.area, shelf.partition, item.key)
                return self._read(shelf, current) if current and current.version != item.version else None
            packed = b"".join(part.data for part in parts if part)
        return Stored(item.key, _codec(shelf.type).validate_json(zlib.decompress(packed)), item.version, count)


def retrying(attempt: Callable[[], T]) -> T:
    """Runs a read, a decision and a guarded write again for as long as someone else writes first."""
    for _ in range(ATTEMPTS - 1):
        try:
            return attempt()
        except Conflict:
            continue
    return attempt()


@cache
def _codec(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)
