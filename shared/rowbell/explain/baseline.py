"""Chooses the earlier spans that a failing one is compared with."""

from datetime import UTC, datetime, timedelta
from math import ceil
from typing import NamedTuple

from rowbell.anomalies.points import within
from rowbell.explain.failure import Failure
from rowbell.measure.windows import DAY, Calendar, Span
from rowbell.model import TICK

WEEK = 7 * DAY
SPANS = 4


class Baseline(NamedTuple):
    spans: list[Span]
    label: str  # with {} for "3 earlier days"


def candidates(failure: Failure) -> list[Baseline]:
    """The most comparable first."""
    check, span = failure.check, failure.span
    if not (span.start and span.end):
        return []
    weekly = "the same time in {} earlier week(s)" if check.bucket != "day" else f"{{}} earlier {_weekday(failure)}(s)"
    if not check.bucket:
        length = check.lookback or DAY
        same = Baseline(_shifted(failure, WEEK * ceil(length / WEEK)), weekly)
        near = Baseline(_shifted(failure, DAY * ceil(length / DAY)), "{} earlier window(s)")
        return [same, near] if length < WEEK else [near]
    calendar, before = Calendar.of(check), [span]
    for _ in range(SPANS):
        start = calendar.floor(before[-1].time - TICK)
        before.append(Span(start, start, before[-1].time))
    previous = Baseline(before[1:], f"{{}} earlier {check.bucket}(s)")
    if check.bucket in ("week", "month"):
        return [previous]
    daily = [Baseline(_shifted(failure, DAY), "the same hour on {} earlier day(s)")] if check.bucket == "hour" else []
    return [Baseline(_shifted(failure, WEEK), weekly), *daily, previous]


def chosen(failure: Failure, offered: list[Baseline], values: dict[datetime | None, float]) -> Baseline | None:
    """Spans that would have passed in its place. That leaves out earlier failures, and days that are unlike it."""
    point = failure.point
    too_low = not within(point.value, point.lower, None)
    unbroken = (point.lower, None) if too_low else (None, point.upper)  # a band for `change` need not hold its baseline
    for band, fewest in (((point.lower, point.upper), 2), (unbroken, 2), (unbroken, 1)):
        for spans, label in offered:
            if len(fit := [span for span in spans if within(values.get(span.start), *band)]) >= fewest:
                return Baseline(fit, label.format(len(fit)).replace("(s)", "s" if len(fit) > 1 else ""))
    return None


def apart(offered: list[Baseline]) -> list[Baseline]:
    """Without spans that overlap a more comparable one, since one statement measures them all."""
    kept: list[Baseline] = []
    for spans, label in offered:
        taken = [span for baseline in kept for span in baseline.spans]
        kept.append(Baseline([span for span in spans if not any(_overlap(span, other) for other in taken)], label))
    return kept


def _overlap(one: Span, other: Span) -> bool:
    assert one.start and one.end and other.start and other.end
    return one != other and one.start < other.end and other.start < one.end


def _shifted(failure: Failure, step: timedelta) -> list[Span]:
    """By the wall clock, so that a day is still one from midnight to midnight after the clocks have changed."""

    def moved(time: datetime | None, steps: int) -> datetime:
        assert time
        return (time.astimezone(failure.check.zone) - steps * step).astimezone(UTC)

    spans = ([moved(time, steps) for time in failure.span] for steps in range(1, SPANS + 1))
    return [Span(time, start, end) for time, start, end in spans if start < end]


def _weekday(failure: Failure) -> str:
    return f"{failure.span.time.astimezone(failure.check.zone):%A}"
