"""The words of the product. Every time in it is an aware datetime in UTC."""

import json
from base64 import b32encode
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from hashlib import sha256
from typing import Literal, NamedTuple, get_args

Number = int | float
Group = dict[str, str | bool | int | float | None]
Clock = Callable[[], datetime]

Outcome = Literal["pass", "fail", "learning", "recorded", "no_data", "error"]
Severity = Literal["info", "warning", "critical"]
Status = Literal["new", "in_progress", "corrected", "void", "allowed"]
Strategy = Literal["full", "incremental"]
Grain = Literal["hour", "day", "week", "month"]
Kind = Literal["count", "total", "average", "rate"]
Width = Literal["narrow", "medium", "wide", "extra_wide"]
Side = Literal["both", "upper", "lower"]
ObjectType = Literal["source", "schema", "table", "column"]
Cause = Literal["failure", "error", "trouble"]  # of a series, of a check, of a table or source
EventKind = Literal["opened", "recovered", "status_changed", "assigned"]

SEVERITIES: tuple[Severity, ...] = get_args(Severity)
STATUSES: tuple[Status, ...] = get_args(Status)
OPEN: tuple[Status, ...] = ("new", "in_progress")
TICK = timedelta(microseconds=1)
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
ROWBELL = "rowbell"  # who acted, when it was no person


def system_clock() -> datetime:
    return datetime.now(UTC)


def digest(*parts: object, length: int = 8) -> str:
    """A short, stable name for some values. Stored keys are made of these."""
    hashed = sha256(json.dumps(parts, sort_keys=True, default=str).encode()).digest()
    return b32encode(hashed[:20]).decode().lower()[:length]


def table_key(source: str, table: str, object_type: ObjectType = "table") -> str:
    """The key of what one scan measures: a table, a profiled schema, or the source itself."""
    return digest(source, table, "table" if object_type == "column" else object_type, length=12)


def group_key(group: Group) -> str:
    return json.dumps(list(group.values()), separators=(",", ":")) if group else ""


def group_text(group: Group) -> str:
    spelled: dict[object, str] = {None: "NULL", "": "''"}
    return ", ".join(f"{column} = {spelled.get(v) if v in (None, '') else v}" for column, v in group.items())


def number_text(number: Number | Decimal, digits: int = 10) -> str:
    """A number as people write it: no exponent at usual sizes, no trailing zeros, and whole numbers in full."""
    size = -number if number < 0 else number
    if size < 1e21 and (number == int(number) or size >= 10**digits):
        return str(round(number))
    text = f"{float(number):.{digits}g}"
    return format(Decimal(text), "f") if 1e-9 < size < 1 else text


class Point(NamedTuple):
    """One judged number of a series."""

    time: datetime
    value: Number | None
    lower: Number | None
    upper: Number | None
    outcome: Outcome
    filled: bool = False  # by a backfill or a first scan, so a later backfill may replace it


class Result(NamedTuple):
    """A point as a scan reports it. `check` is the check's name in its table."""

    check: str
    group: Group
    time: datetime
    value: Number | None
    lower: Number | None
    upper: Number | None
    outcome: Outcome
    message: str
    shifted: datetime | None = None  # `auto` has taken a shift as the new normal, which failed until this point


class Entry(NamedTuple):
    """One line of an anomaly's timeline."""

    time: datetime
    by: str
    what: str
    note: str = ""


@dataclass(frozen=True, kw_only=True, slots=True)
class Anomaly:
    """A failing series, a check that cannot be measured, or a table or source that cannot be read."""

    id: str
    source: str
    table: str
    object_type: ObjectType
    check: str | None = None
    check_id: str | None = None  # Check.identity
    cause: Cause = "failure"
    series: str  # of a failure, Check.key + group_key(group); of an error, Check.identity; of trouble, empty
    metric: str | None = None
    column: str | None = None
    group: Group = field(default_factory=dict)
    type: str
    method: str
    description: str
    severity: Severity
    tags: tuple[str, ...] = ()
    owner: str | None = None
    routes: tuple[str, ...] = ()  # the check's own, as keys of Config.check_routes
    runbook: str | None = None

    status: Status = "new"
    recovered: bool = False
    occurrences: int = 1
    value: Number | None = None
    lower: Number | None = None
    upper: Number | None = None
    remarks: str
    explanation: str | None = None
    since: datetime  # the time of its first failing point
    assignee: str | None = None
    executed_by: str
    updated_by: str = ROWBELL
    detected_at: datetime
    profiled_at: datetime
    updated_at: datetime
    job_id: str
    timeline: tuple[Entry, ...] = ()
    version: int = 1  # grows with each entry of the timeline, so not when it merely fails again

    points: tuple[Point, ...] = ()  # those that failed, oldest first and bounded; a repaired one is now a `pass`
    broken: tuple[Number | None, Number | None] = (None, None)  # the band that it left when it was last opened
    sequence: int = 0  # of the last scan that changed it
    opened_at: datetime | None = None  # these three are scan times, where those above are the clock's
    failed_at: datetime | None = None
    recovered_at: datetime | None = None

    @property
    def is_open(self) -> bool:
        return self.status in OPEN

    @property
    def failing(self) -> tuple[Point, ...]:
        """Its points that have not been repaired."""
        return tuple(point for point in self.points if point.outcome != "pass")

    @property
    def latest(self) -> datetime:
        """The time of the point that `value` and `remarks` speak of."""
        return (self.failing or self.points)[-1].time if self.points else self.since

    @property
    def object_name(self) -> str:
        return ".".join(filter(None, (self.table or self.source, self.column)))

    @property
    def table_key(self) -> str:
        return table_key(self.source, self.table, self.object_type)


@dataclass(frozen=True, kw_only=True, slots=True)
class Event:
    """A change of an anomaly that people are told of."""

    kind: EventKind
    anomaly: Anomaly
    time: datetime
    by: str = ROWBELL
    note: str = ""
    reminds: tuple[timedelta, ...] = ()  # makes an `opened` a reminder, only for routes with one of these as `remind`
