"""The few primitives that a backend offers."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple, Protocol

Area = Literal["history", "anomalies"]  # each is a table of its own
MOST_WRITES = 100  # in one transaction
ANY = "*"
LAST = "\U0010ffff"  # sorts after every key


class Conflict(Exception):
    """An item is not at the version that a write expected, so nothing was written."""


class Item(NamedTuple):
    key: str
    version: str
    data: bytes
    expires: int | None = None  # epoch seconds; an expired item may linger


class Write(NamedTuple):
    area: Area
    partition: str
    key: str
    item: Item | None  # None deletes
    expected: str | None  # a version; None if there must be no item; or ANY


class Backend(Protocol):
    """Reads are strongly consistent. Keys sort by their UTF-8 bytes."""

    def get(self, area: Area, partition: str, key: str) -> Item | None: ...

    def query(self, area: Area, partition: str, start: str, end: str, reverse: bool, page: int) -> Iterator[Item]:
        """The items with start <= key <= end, fetched lazily, about `page` at first. `start` may be empty."""

    def write_batch(self, writes: Sequence[Write]) -> None:
        """Any number of writes, not atomic, whatever they expect."""

    def transact(self, writes: Sequence[Write]) -> None:
        """Up to MOST_WRITES writes to different items: all, or none and Conflict."""
