"""A time zone as plain numbers, for an engine that may not know the zone."""

from bisect import bisect_left
from datetime import datetime
from functools import cache
from zoneinfo import ZoneInfo

DAY = 86_400


@cache
def offsets(zone: ZoneInfo) -> tuple[list[int], list[int]]:
    """The seconds since 1970, up to 2106, at which its clocks change; and its offset before and after each."""

    def offset(second: int) -> int:
        ahead = datetime.fromtimestamp(second, zone).utcoffset()
        return int(ahead.total_seconds()) if ahead else 0

    def change(start: int) -> int:
        return start + bisect_left(range(start, start + DAY), True, key=lambda second: offset(second) != offset(start))

    changes = [change(start) for start in range(0, 2**32, DAY) if offset(start) != offset(start + DAY)]
    return changes, [offset(second) for second in (0, *changes)]
