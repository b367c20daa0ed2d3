"""Replays the past, to give each learned band a width at which it would seldom have alerted."""

from collections.abc import Sequence
from datetime import datetime
from math import ceil
from statistics import median
from typing import Any

from rowbell.config.check import Check
from rowbell.config.expect import Expect
from rowbell.judge.series import Judge
from rowbell.messages import Reading
from rowbell.model import Point, Width
from rowbell.suggest.portion import Portion

WIDTHS: tuple[Width, ...] = ("medium", "wide", "extra_wide")
MOST_ALERTS = 0.02
REPORTED = 3  # the newest points, which the first scan reports
RARE, STRAY_NULLS, LOOSEST_PERCENT = 0.2, 2.5, 10


def expectations(portion: Portion, checks: list[Check], since: datetime) -> list[dict[str, Any] | None]:
    """The first check is the row count. None for a check that is too restless at any width."""
    named = [check.but(name=str(number)) for number, check in enumerate(checks)]
    readings = {series.check: series.readings for series in portion.series(named, portion.now, since)}
    rows = median([reading.value for reading in readings["0"] if reading.value] or [1])
    return [
        _for_stray_nulls(check, readings[check.name], rows) or _band(check, readings[check.name]) for check in named
    ]


def _for_stray_nulls(check: Check, readings: Sequence[Reading], rows: float) -> dict[str, Any] | None:
    """A band that is learned from buckets which seldom have a NULL would alert on the next single one."""
    seen = [reading.value for reading in readings if reading.value]
    limit = ceil(max(100 * STRAY_NULLS / rows, 2 * max(seen, default=0)))
    rare = check.metric == "null_percent" and len(seen) <= RARE * len(readings)
    return {"max": limit} if rare and limit <= LOOSEST_PERCENT else None


def _band(check: Check, readings: Sequence[Reading]) -> dict[str, Any] | None:
    return next(({"auto": width} for width in WIDTHS if _calm(check, width, readings)), None)


def _calm(check: Check, width: Width, readings: Sequence[Reading]) -> bool:
    judge, failed = Judge(check.but(expect=Expect(auto=width, side=check.expect.side))), []
    for time, value, *_ in readings:
        if value is not None:
            judged = judge.judge(time, value, time)
            judge.remember(Point(time, value, judged.lower, judged.upper, judged.outcome))
            failed.append(judged.outcome == "fail")
    # The widest may alert twice as often: a series with real incidents in its past is worth watching.
    allowed = MOST_ALERTS * len(failed) * (2 if width == WIDTHS[-1] else 1)
    return sum(failed) <= max(allowed, 2) and not any(failed[-REPORTED:])
