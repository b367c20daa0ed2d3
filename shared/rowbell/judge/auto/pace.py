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


class Pace(NamedTuple):
    up_to: float  # the spacing at which the next pace takes over
    slot: int  # times this close count as the same time of the day or the week
    window: int  # how much history is used
    refit: int  # how often the window moves on
    hold: int  # how many points in a row make a shift
    quiet: float  # how noisy an empty slot is, as a share of the level; a weekend varies more than a night does


PACES = (
    Pace(3 * MINUTE, 5 * MINUTE, 3 * DAY, 6 * HOUR, 7, 0.1),
    Pace(10 * MINUTE, 5 * MINUTE, 2 * WEEK, DAY, 7, 0.1),
    Pace(45 * MINUTE, 15 * MINUTE, 3 * WEEK, DAY, 7, 0.1),
    Pace(3 * HOUR, HOUR, 5 * WEEK, DAY, 7, 0.1),
    Pace(18 * HOUR, HOUR, 8 * WEEK, DAY, 7, 0.1),
    Pace(4 * DAY, DAY, 14 * WEEK, WEEK, 7, 1.0),
    Pace(20 * DAY, WEEK, 52 * WEEK, DAY, 3, 1.0),
    Pace(inf, WEEK, 156 * WEEK, DAY, 3, 1.0),
)


def pace_of(spacing: float) -> Pace:
    return PACES[bisect(PACES, spacing, key=lambda pace: pace.up_to)]


def spacing_of(times: Sequence[int]) -> int:
    """The upper quartile of the gaps, so that neither a few missing points nor a burst of retries decides it."""
    gaps = sorted([later - earlier for earlier, later in pairwise(times)])
    return max(gaps[(len(gaps) - 1) * 3 // 4], 1)
