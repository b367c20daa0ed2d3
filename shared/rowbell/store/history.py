"""Points. One record holds all of a table's points at one time, so a scan costs one write and not one per check."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial
from itertools import islice
from typing import get_args

from rowbell.config.check import Check
from rowbell.model import Number, Outcome, Point
from rowbell.store.backend import LAST, MOST_WRITES
from rowbell.store.store import Change, Shelf, Store, Stored, retrying

OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)  # stored by position: add to the end only
FILLED = 8
Row = tuple[Number | None, Number | None, Number | None, int]  # value, lower, upper, outcome + FILLED


@dataclass(frozen=True)
class Page:
    sequence: int  # of the last scan that wrote to it
    rows: dict[str, Row]  # by series: Check.key + group_key


POINTS: Shelf[Page] = Shelf("history", "points", Page)  # by time


def shelf_of(table_key: str, check: Check) -> Shelf[Page]:
    """Grouped checks are kept apart, so that reading one series never pays for a thousand groups."""
    return POINTS.within(table_key, check.bucket or "scan", *([check.key] if check.group_by else []))


def time_key(time: datetime) -> str:
    return time.astimezone(UTC).isoformat(timespec="microseconds")[:26]


def key_time(key: str) -> datetime:
    return datetime.fromisoformat(f"{key}+00:00")


def point_of(time: datetime, row: Row) -> Point:
    return Point(time, row[0], row[1], row[2], OUTCOMES[row[3] % FILLED], row[3] >= FILLED)


def row_of(point: Point) -> Row:
    return point.value, point.lower, point.upper, OUTCOMES.index(point.outcome) + FILLED * point.filled


def pages(
    store: Store, shelf: Shelf[Page], since: datetime | None, until: datetime | None, page: int = 1000
) -> Iterator[Stored[Page]]:
    """Newest first, both ends included."""
    start, end = time_key(since) if since else "", time_key(until) if until else LAST
    return store.query(shelf, start=start, end=end, reverse=True, page=page) if start <= end else iter(())


def read_points(
    store: Store,
    table_key: str,
    checks: Collection[Check],
    *,
    since: datetime | None = None,
    until: datetime | None = None,
    last: int | None = None,
    most_pages: int | None = None,  # of each shelf, or one young check would have all of it read
) -> dict[str, dict[str, list[Point]]]:
    """For people to look at: each check's points by name and group_key, oldest first, at its `last` times."""
    found: dict[str, dict[str, list[Point]]] = {check.name: {} for check in checks}
    for shelf in {shelf_of(table_key, check) for check in checks}:
        mine = {check.key: check for check in checks if shelf_of(table_key, check) == shelf}
        times = dict.fromkeys(mine, 0)
        for stored in islice(pages(store, shelf, since, until, page=min(last or 1000, 1000)), most_pages):
            time = key_time(stored.key)
            wanted = {key for key, count in times.items() if last is None or count < last}
            seen = set()
            for series, row in stored.value.rows.items():
                key, bracket, group = series.partition("[")
                if key in wanted:
                    seen.add(key)
                    found[mine[key].name].setdefault(bracket + group, []).append(point_of(time, row))
            times.update({key: times[key] + 1 for key in seen})
            if last is not None and min(times.values()) >= last:
                break
    return {name: {group: points[::-1] for group, points in groups.items()} for name, groups in found.items()}


def write_points(
    store: Store,
    shelf: Shelf[Page],
    new: Mapping[datetime, dict[str, Row]],
    read: Mapping[str, Stored[Page]],
    sequence: int,
    expires: datetime,
) -> None:
    """`read` holds the pages that stood at these times when they were judged."""
    keyed = [(time_key(time), rows) for time, rows in sorted(new.items())]

    def attempt(batch: list[tuple[str, dict[str, Row]]], first: list[bool]) -> None:
        current = read.get if first and first.pop() else partial(store.get, shelf)
        changes: list[Change] = []
        for key, rows in batch:
            stored = current(key)
            page = _merged(stored.value if stored else Page(0, {}), rows, sequence)
            if not stored or page.rows != stored.value.rows:
                changes.append(shelf.put(key, page, over=stored, expires=expires))
        store.commit(*changes)

    for at in range(0, len(keyed), MOST_WRITES):
        retrying(partial(attempt, keyed[at : at + MOST_WRITES], [True]))


def _merged(page: Page, rows: dict[str, Row], sequence: int) -> Page:
    def replaces(row: Row, old: Row) -> bool:
        is_late = sequence < page.sequence  # a later scan has measured this time since
        is_loss = OUTCOMES[row[3] % FILLED] == "error" and old[0] is not None
        return not is_late and not is_loss and not (row[3] >= FILLED > old[3])

    changed = {key: row for key, row in rows.items() if key not in page.rows or replaces(row, page.rows[key])}
    return Page(max(sequence, page.sequence), page.rows | changed)


def forget(store: Store, table_key: str, checks: Collection[Check], expires: datetime) -> None:
    """Deletes every point of some checks."""
    keys = {check.key for check in checks}

    def attempt(shelf: Shelf[Page]) -> None:
        changes = []
        for stored in store.query(shelf):
            rows = {key: row for key, row in stored.value.rows.items() if key.partition("[")[0] not in keys}
            if not rows:
                changes.append(shelf.delete(stored))
            elif len(rows) < len(stored.value.rows):
                changes.append(shelf.put(stored.key, replace(stored.value, rows=rows), over=stored, expires=expires))
        store.commit_each(changes)

    for shelf in {shelf_of(table_key, check) for check in checks}:
        retrying(partial(attempt, shelf))
