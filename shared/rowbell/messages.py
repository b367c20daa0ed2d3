"""What the stages pass on: a scan, its measurements, and their verdicts."""

import secrets
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Literal, NamedTuple

from rowbell.config.check import Check
from rowbell.config.schedule import Timetable
from rowbell.config.table import Table
from rowbell.config.targets import Listing
from rowbell.model import EPOCH, ROWBELL, TICK, Clock, Group, Number, Result, Strategy


def new_job_id(now: datetime) -> str:
    """Job ids sort by time."""
    return f"{now:%Y%m%d-%H%M%S}-{now.microsecond // 4000:02x}{secrets.token_hex(3)}"


def next_sequence(now: datetime, last: int) -> int:
    """The microsecond, but always above the last one, since clocks may disagree."""
    return max((now - EPOCH) // TICK, last + 1)


@dataclass(frozen=True, kw_only=True)
class Request:
    """What someone, or a schedule, asked for. One request may scan many tables."""

    job_id: str
    at: datetime  # the scan time
    pinned: bool = False  # `at` was given, so freshness and not_in_future use it, not the moment of measuring
    since: datetime | None = None  # makes it a backfill; without a zone, it is read in each table's own
    timetables: tuple[Timetable, ...] | None = None  # only the checks that run on these
    tags: tuple[str, ...] = ()  # only the checks with one of these
    strategy: Strategy | None = None
    delay: timedelta | None = None
    dry_run: bool = False
    executed_by: str = ROWBELL

    def checks(self, table: Table) -> list[Check]:
        """The checks to run, with the strategy and delay that were asked for."""
        chosen = [
            check
            for check in table.checks
            if (self.timetables is None or check.timetable in self.timetables)
            and (not self.tags or set(self.tags) & set(check.tags))
            and (self.since is None or check.windowed)
        ]
        changes = {key: value for key in ("strategy", "delay") if (value := getattr(self, key)) is not None}
        return [check.but(**changes) for check in chosen] if changes else chosen


@dataclass(frozen=True, kw_only=True)
class Scan:
    """One table's turn at a request."""

    table_key: str
    sequence: int  # grows with each scan of the table: the microsecond at which its lease was taken
    request: Request
    version: str = ""  # of the applied configuration; a local scan has none

    @property
    def id(self) -> str:
        return f"{self.table_key}-{self.sequence}"


class Reading(NamedTuple):
    """A number as measured. With no value, it is an error if `failed`, and else no data."""

    time: datetime
    value: Number | None
    note: str = ""
    failed: bool = False
    filled: bool = False  # history that a first scan filled, which it does not report


class Series(NamedTuple):
    check: str
    group: Group
    readings: list[Reading]  # oldest first
    first: datetime | None = None  # the time of its oldest stored point, if it has any
    stored: bool = True  # False for a result that belongs to no bucket or group, such as a whole check's error


class Trouble(NamedTuple):
    """Nothing could be measured, for one reason."""

    scope: Literal["source", "table"]
    message: str


class Statement(NamedTuple):
    sql: str
    checks: tuple[str, ...]
    seconds: float
    bytes_scanned: int | None = None
    error: str | None = None
    full_scan: bool = False  # no window or cursor bounds it


class Mark(NamedTuple):
    """Where a scan started and where it ended: of a cursor, or of a table's list of columns."""

    at: datetime
    before: str | None
    after: str | None


class Seen(NamedTuple):
    """The life of one series."""

    group: Group
    first: datetime  # its first point
    empty_since: datetime | None = None  # kept only for groups, which retire


@dataclass(frozen=True, kw_only=True)
class Place:
    """What one check remembers between scans."""

    series: dict[str, Seen] = field(default_factory=dict)  # by group_key
    reported_until: datetime | None = None  # the end of the latest bucket, or window of groups, that a scan reported
    caught_up: tuple[datetime, datetime] | None = None  # the last scan time that found buckets missed, and from when
    filled: bool = False
    marks: tuple[Mark, ...] = ()  # of the last few scans, oldest first
    comparison: str | None = None  # the lock on a `value` check


@dataclass(frozen=True, kw_only=True)
class Progress:
    """What a table remembers between scans."""

    places: dict[str, Place] = field(default_factory=dict)  # by Check.key
    files: dict[str, int] = field(default_factory=dict)  # each file's fingerprint, and the round that first saw it


@dataclass(frozen=True, kw_only=True)
class Measurements:
    scan: Scan
    table: Table  # all its checks, with those of its profile unless there was trouble
    measured_at: datetime
    series: list[Series] = field(default_factory=list)
    trouble: Trouble | None = None
    statements: list[Statement] = field(default_factory=list)
    progress: Progress | None = None  # to store once the points are, if it moved
    progress_read: str | None = None  # the version that it follows from
    listing: Listing | None = None  # what a scan of a source found
    explanations: dict[str, str] = field(default_factory=dict)  # as in Verdicts


def troubled(scan: Scan, table: Table, trouble: Trouble, clock: Clock) -> Measurements:
    """The measurements of a scan that could not take place."""
    return Measurements(scan=scan, table=table, measured_at=clock(), trouble=trouble)


@dataclass(frozen=True, kw_only=True)
class Verdicts:
    """`scan.request.checks(table)` are the checks that ran. With trouble, each has one `error` result."""

    scan: Scan
    table: Table
    measured_at: datetime
    results: list[Result]  # each series together, oldest first
    trouble: Trouble | None = None
    statements: list[Statement] = field(default_factory=list)
    explanations: dict[str, str] = field(default_factory=dict)  # by series key, with `explain: true`
