"""The configuration that `rowbell apply` published: one record for each entry of `tables`, and a directory of them.

A version never changes once it is current, so a warm Lambda keeps what it has read of it.
"""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property, lru_cache
from typing import NamedTuple

from rowbell.config.config import Config
from rowbell.config.schedule import Timetable
from rowbell.config.table import Table
from rowbell.config.targets import Listing, expand, is_glob, joined, listed_sources, source_target, targets
from rowbell.errors import UsageError
from rowbell.store.store import Shelf, Store
from rowbell.store.tables import LISTINGS

DAILY = Timetable("0 0 * * *", "UTC")
KEPT_DIRECTORIES = 4


@dataclass(frozen=True, kw_only=True)
class Current:
    version: str
    applied_at: datetime
    applied_by: str


@dataclass(frozen=True, kw_only=True)
class Directory:
    """All that the scheduler needs, which is everything but the checks."""

    outline: Config  # its tables have no checks
    timetables: list[list[Timetable]]  # of each of those tables


CURRENT: Shelf[Current] = Shelf("history", "applied", Current)  # one record, under ONLY
DIRECTORIES: Shelf[Directory] = Shelf("history", "applied#directories", Directory)  # by version
ENTRIES: Shelf[Table] = Shelf("history", "applied#entries", Table)  # by entry_key
ONLY = "current"


def entry_key(version: str, position: int) -> str:
    return f"{version}#{position:06}"


class Target(NamedTuple):
    outline: Table  # without its checks
    timetables: frozenset[Timetable]
    entries: tuple[int, ...]  # where its checks are, those of globs first
    found: bool  # only the source's listing says that it exists


class Applied:
    """One version of the configuration."""

    def __init__(self, store: Store, version: str) -> None:
        if (directory := store.value(DIRECTORIES, version)) is None:
            raise UsageError(f"Version {version} of the configuration has been replaced since. Try again.")
        self.version, self.outline = version, directory.outline
        self._store, self._timetables = store, directory.timetables
        self._listed = listed_sources(self.outline)
        self._resolved: tuple[dict[str, Listing], dict[str, Target]] | None = None

    @cached_property
    def config(self) -> Config:
        """With every check, which only commands and pages need."""
        entries = tuple(stored.value for stored in self._store.query(ENTRIES, f"{self.version}#"))
        return self.outline.model_copy(update={"tables": entries})

    def listings(self) -> dict[str, Listing]:
        return {source: listing for source in self._listed if (listing := self._store.value(LISTINGS, source))}

    def targets(self) -> dict[str, Target]:
        """Each source, table and profiled schema, by its key."""
        listings = self.listings()
        if self._resolved is None or self._resolved[0] != listings:
            self._resolved = listings, self._resolve(listings)
        return self._resolved[1]

    def table(self, key: str) -> Table | None:
        """A target with its checks, unless its source no longer lists it."""
        if (target := self.targets().get(key)) is None or not target.entries:
            return target.outline if target else None
        entries = [self._store.value(ENTRIES, entry_key(self.version, position)) for position in target.entries]
        if not all(entries):
            raise UsageError(f"Version {self.version} of the configuration has been replaced since. Try again.")
        checks = joined(self.outline, target.outline.table, [entry for entry in entries if entry]).checks
        return target.outline.model_copy(update={"checks": checks})

    def _resolve(self, listings: dict[str, Listing]) -> dict[str, Target]:
        entries = self.outline.tables
        positions: dict[tuple[str, str], list[int]] = defaultdict(list)
        for position in sorted(range(len(entries)), key=lambda position: not is_glob(entries[position].table)):
            entry = entries[position]
            for name in expand(entry, listings.get(entry.source)):
                positions[entry.source, name].append(position)

        resolved = {}
        # A source is listed whenever a table that was found in its listing is due.
        relisted = {source: {DAILY} if source in self._listed else set() for source in self.outline.sources}
        for table in targets(self.outline, listings):
            own = tuple(positions[table.source, table.table]) if table.object_type == "table" else ()
            timetables = frozenset(table.timetables.union(*(self._timetables[position] for position in own)))
            found = all(is_glob(entries[position].table) for position in own)
            resolved[table.key] = Target(table, timetables, own, found)
            relisted[table.source] |= timetables if found else set()
        sources = [source_target(self.outline, source) for source in self.outline.sources]
        return {table.key: Target(table, frozenset(relisted[table.source]), (), False) for table in sources} | resolved


@lru_cache(maxsize=KEPT_DIRECTORIES)
def applied(store: Store, version: str) -> Applied:
    return Applied(store, version)


def current(store: Store) -> Applied | None:
    return applied(store, pointer.version) if (pointer := store.value(CURRENT, ONLY)) else None
