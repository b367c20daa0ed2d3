"""Planned oddities: the days on which history is no guide, and which teach it nothing."""

from collections.abc import Container
from datetime import date, datetime, timedelta
from functools import cache

from rowbell.config.check import Check
from rowbell.config.table import Table


def oddity(table: Table, check: Check, time: datetime) -> str | None:
    """Why a point is excused, if it is."""
    if not table.calendar and not table.holidays:
        return None
    first = last = time.astimezone(check.zone).date()
    if check.bucket == "week":
        last = first + timedelta(days=6)
    elif check.bucket == "month":
        last = (first + timedelta(days=32)).replace(day=1) - timedelta(days=1)
    elif check.lookback and not check.bucket:  # a scan at midnight looks at the day that has just ended
        first = (time - check.delay - timedelta(seconds=1)).astimezone(check.zone).date()
    for planned in table.calendar:
        if planned.start <= last and first <= planned.to:
            return f"Not judged: {planned.note or 'the calendar excuses this day'}"
    # Nearly every month has a holiday, and one day moves a week or a month little.
    for code in table.holidays if check.bucket not in ("week", "month") else ():
        if first in _holidays(code) or last in _holidays(code):
            return f"Not judged: a public holiday in {code}"
    return None


@cache
def _holidays(code: str) -> Container[date]:
    from holidays import country_holidays

    country, _, region = code.partition("-")
    return country_holidays(country, subdiv=region or None)
