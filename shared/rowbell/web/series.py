"""Stored series, read for looking at."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from math import inf
from typing import Any

from rowbell.config.check import Check
from rowbell.config.table import Table
from rowbell.judge.series import spacing
from rowbell.model import Anomaly, Grain, Group, Point, Severity, group_key
from rowbell.store.history import read_points
from rowbell.store.store import Store
from rowbell.store.tables import TABLES
from rowbell.web.documents import ShownPoint

TREND = 30  # points in a small chart
MOST_PAGES = 3000
URGENT = ("error", "fail")


@dataclass(frozen=True)
class CheckFacts:
    id: str
    name: str
    metric: str
    column: str | None
    bucket: Grain | None
    timezone: str
    schedule: str
    severity: Severity
    expect: dict[str, Any]

    @classmethod
    def of(cls, check: Check) -> "CheckFacts":
        expect = check.expect.model_dump(mode="json", exclude_defaults=True)
        timing = (check.bucket, check.timezone, check.schedule)
        return cls(check.identity, check.name, check.metric, check.column, *timing, check.severity, expect)


@dataclass(frozen=True)
class Series:
    group: Group
    key: str  # what the `group` parameter takes
    points: list[ShownPoint]


def usual_length(check: Check) -> int:
    """Enough points to show a weekly rhythm."""
    return 14 * 24 if spacing(check) < timedelta(hours=6) else 60


def read_series(store: Store, table_key: str, checks: Sequence[Check], last: int) -> dict[str, list[Series]]:
    """By the check's name, with the groups that need attention first."""
    # Checks that share a shelf with an hourly one have a point on every 24th page.
    found = read_points(store, table_key, checks, last=last, most_pages=min(24 * last, MOST_PAGES))
    return {check.name: _grouped(check, found[check.name]) for check in checks}


def _grouped(check: Check, groups: dict[str, list[Point]]) -> list[Series]:
    def place(series: Series) -> tuple[object, ...]:
        values = [
            (value, "") if isinstance(value, int | float) else (inf, str(value)) for value in series.group.values()
        ]
        return series.points[-1].outcome not in URGENT, values

    named = ((dict(zip(check.group_by, json.loads(key or "[]"), strict=False)), key) for key in groups)
    return sorted((Series(group, key, groups[key]) for group, key in named), key=place)


def check_of(anomaly: Anomaly, table: Table | None) -> Check | None:
    """None once it has been removed or redefined."""
    check = next((check for check in table.checks if check.identity == anomaly.check_id), None) if table else None
    if check and anomaly.cause == "failure" and anomaly.series != check.key + group_key(anomaly.group):
        return check.but(strategy="full" if check.incremental else "incremental")  # it was scanned with --strategy
    return check


def around(store: Store, anomaly: Anomaly, length: int | None = None) -> tuple[CheckFacts | None, list[Point]]:
    """An anomaly's check, and the points that led up to its latest failure with some that followed."""
    check = check_of(anomaly, store.value(TABLES, anomaly.table_key))
    if anomaly.cause != "failure" or not check:
        return CheckFacts.of(check) if check else None, list(anomaly.points if anomaly.cause == "failure" else ())
    latest = anomaly.latest
    length = length or usual_length(check)

    def read(**bounds: Any) -> list[Point]:
        found = read_points(store, anomaly.table_key, [check], most_pages=min(24 * length, MOST_PAGES), **bounds)
        return found[check.name].get(group_key(anomaly.group), [])

    later = read(since=latest + timedelta.resolution, until=latest + length // 2 * spacing(check))
    return CheckFacts.of(check), [*(read(until=latest, last=length) or anomaly.points), *later[: length // 2]]
