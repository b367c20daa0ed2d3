"""Replays the past, to give each learned band a width at which it would seldom have alerted."""

from collections.abc import Sequence
from datetime import datetime

from rowbell.config.check import Check
from rowbell.config.expect import Expect
from rowbell.judge.series import Judge
from rowbell.messages import Reading
from rowbell.model import Point, Width
from rowbell.suggest.portion import Portion

WIDTHS: tuple[Width, ...] = ("medium", "wide", "extra_wide")
MOST_ALERTS = 0.02
REPORTED = 3  # the newest points, which the first scan reports


def widths(portion: Portion, checks: list[Check], since: datetime) -> list[Width | None]:
    """None for a check that is too restless at any width."""
    named = [check.but(name=str(number)) for number, check in enumerate(checks)]
    readings = {series.check: series.readings for series in portion.series(named, portion.now, since)}
    return [next((width for width in WIDTHS if _calm(check, width, readings[check.name])), None) for check in named]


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
