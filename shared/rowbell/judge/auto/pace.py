"""What follows from how far apart a series' points are. Times and durations are seconds on the local clock."""

from bisect import bisect
from collections.abc import Sequence
from itertools import pairwise
from math import inf
from typing import NamedTuple

MINUTE = 60
HOUR = 60 * MINUTE
DAY = 24 * HOUR
WEEK = 7 * DAY


class Temper(NamedTuple):
    follow: float  # how much of each error moves the level
    quiet: float  # how noisy an empty slot is, as a share of the level
    fall: float  # the share of its least known size to which a busy slot may fall


# Hours are burstier than days, but a level moves less between two of them, and a night varies less than a weekend.
HOURS, DAYS = Temper(0.15, 0.3, 0.7), Temper(0.25, 1.0, 0.8)


class Pace(NamedTuple):
    up_to: float  # the spacing at which the next pace takes over
    slot: int  # times this close count as the same time of the day or the week
    window: int  # how much history is used
    refit: int  # how often the window moves on
    hold: int  # how many points in a row make a shift
    temper: Temper


PACES = (
    Pace(3 * MINUTE, 5 * MINUTE, 3 * DAY, 6 * HOUR, 7, HOURS),
    Pace(10 * MINUTE, 5 * MINUTE, 2 * WEEK, DAY, 7, HOURS),
    Pace(45 * MINUTE, 15 * MINUTE, 3 * WEEK, DAY, 7, HOURS),
    Pace(3 * HOUR, HOUR, 5 * WEEK, DAY, 7, HOURS),
    Pace(18 * HOUR, HOUR, 8 * WEEK, DAY, 7, HOURS),
    Pace(4 * DAY, DAY, 14 * WEEK, WEEK, 7, DAYS),
    Pace(20 * DAY, WEEK, 52 * WEEK, DAY, 3, DAYS),
    Pace(inf, WEEK, 156 * WEEK, DAY, 3, DAYS),
)


def pace_of(spacing: float) -> Pace:
    return PACES[bisect(PACES, spacing, key=lambda pace: pace.up_to)]


def spacing_of(times: Sequence[int]) -> int:
    """The upper quartile of the gaps, so that neither a few missing points nor a burst of retries decides it."""
    gaps = sorted([later - earlier for earlier, later in pairwise(times)])
    return max(gaps[(len(gaps) - 1) * 3 // 4], 1)
