"""Judges the points of one series in time order, each against those before it."""

from bisect import bisect_left, bisect_right
from datetime import UTC, datetime, timedelta
from decimal import Context, Decimal, localcontext
from functools import cache
from itertools import islice, pairwise
from typing import NamedTuple

from rowbell.config.check import Check
from rowbell.config.expect import Versus
from rowbell.config.schedule import Timetable
from rowbell.judge import auto, bands
from rowbell.judge.bands import Verdict, exact
from rowbell.model import Kind, Number, Outcome, Point

DAY = timedelta(days=1)
SPACINGS = {"hour": timedelta(hours=1), "day": DAY, "week": 7 * DAY, "month": 30 * DAY}
DIGITS = Context(prec=80)


class Judgement(NamedTuple):
    outcome: Outcome
    lower: Number | None = None
    upper: Number | None = None
    message: str = ""
    shifted: datetime | None = None


class Need(NamedTuple):
    """The earlier points that an expectation looks at: those since a time, and at least some more from before it."""

    since: datetime
    points: int = 0
    passed: bool = False  # whether only points that did not fail count


def need(check: Check, time: datetime) -> Need:
    expect, versus = check.expect, check.expect.versus or Versus.model_construct()
    if expect.auto:
        return Need(time - auto.reach(spacing(check)))
    if expect.method == "iqr":
        return Need(time, expect.history)
    if versus.average:
        return Need(earlier_by(time, versus.average, check))
    return Need(earlier_by(time, versus.ago, check) if versus.ago else time, 1, versus.last_good)


def spacing(check: Check) -> timedelta:
    """About how far apart its points are."""
    timetable = None if check.bucket else check.timetable
    return _shortest_gap(timetable) if timetable else SPACINGS[check.bucket or "day"]


@cache
def _shortest_gap(timetable: Timetable) -> timedelta:
    # From a fixed start, so that a cron line with uneven gaps always gives the same answer.
    times = islice(timetable.after(datetime(2001, 1, 1, tzinfo=UTC)), 4)
    return min((later - earlier for earlier, later in pairwise(times)), default=DAY)


def earlier_by(time: datetime, duration: timedelta, check: Check) -> datetime:
    """Whole days are calendar days, so that a change of the clocks does not skip last Monday's point."""
    return time - duration if duration % DAY else (time.astimezone(check.zone) - duration).astimezone(UTC)


def kind_of(check: Check) -> Kind:
    """Over the whole table, a count or a sum runs on from scan to scan. In a window, it starts again."""
    if check.expect.kind or check.kind not in ("count", "total"):
        return check.expect.kind or check.kind
    return "total" if check.whole_table else "average" if check.kind == "total" else "count"


class Judge:
    def __init__(self, check: Check) -> None:
        self.check, self.expect, self.method = check, check.expect, check.expect.method
        self._times: list[datetime] = []
        self._values: list[Number] = []
        self._trusted: list[Number] = []
        self._trusted_times: list[datetime] = []
        self._last_good: Number | None = None
        self._learner = self.expect.auto and auto.Learner(
            kind=kind_of(check), width=self.expect.auto, side=self.expect.side or "both", zone=check.zone
        )

    def remember(self, point: Point, said: str | None = None) -> None:
        """`said` is the status that a person gave the anomaly of this point."""
        if point.value is None:
            return
        said = said if point.outcome == "fail" else None  # what was said of it no longer holds once it is repaired
        if self._learner:
            if said in (None, "void"):
                self._learner.add(point, voided=said == "void")
            return
        self._times.append(point.time)
        self._values.append(point.value)
        if said in (None, "void"):
            self._trusted_times.append(point.time)
            self._trusted.append(point.value)
        if point.outcome != "fail" or said == "void":
            self._last_good = point.value

    def judge(self, time: datetime, value: Number, now: datetime) -> Judgement:
        if self.method == "none":
            return Judgement("recorded")
        if self._learner:
            return self._learned(self._learner, time, value)
        if self.method == "limits":
            verdict: Verdict | None = bands.limits(value, self.expect)
        elif self.method == "loads":
            verdict = bands.loads(value, now, self.expect, self.check.timezone)
        else:
            with localcontext(DIGITS):
                verdict = self._against_history(time, value)
        if verdict is None:
            return Judgement("learning", message="There are not yet enough earlier points to compare with")
        return Judgement("pass" if verdict.passed else "fail", *verdict[1:])

    def _learned(self, learner: auto.Learner, time: datetime, value: Number) -> Judgement:
        if (band := learner.band(time)) is None:
            return Judgement("learning", message="There are not yet enough earlier points to learn a band from")
        passed = bands.within(value, band.lower, band.upper)
        message = f"{bands.standing(value, band.lower, band.upper, 6)}: {band.reason}"
        return Judgement("pass" if passed else "fail", band.lower, band.upper, message, band.shifted)

    def _against_history(self, time: datetime, value: Number) -> Verdict | None:
        expect = self.expect
        if self.method == "iqr":
            earlier = self._trusted[-expect.history :]
            return bands.iqr(value, earlier, expect) if len(earlier) >= bands.FEWEST_FOR_IQR else None
        if (baseline := self._baseline(time, expect.versus)) is None:
            return None
        if expect.change:
            return bands.change(value, baseline, expect.change)
        if expect.percent_change:
            return bands.percent_change(value, baseline, expect.percent_change)
        return bands.deviation(value, baseline, expect.deviation or 0)

    def _baseline(self, time: datetime, versus: Versus | None) -> Decimal | None:
        if versus and versus.last_good:
            return None if self._last_good is None else exact(self._last_good)
        if versus and versus.average:
            recent = self._trusted[bisect_left(self._trusted_times, earlier_by(time, versus.average, self.check)) :]
            return sum(map(exact, recent), Decimal(0)) / len(recent) if recent else None
        old_enough = len(self._times)
        if versus and versus.ago:
            old_enough = bisect_right(self._times, earlier_by(time, versus.ago, self.check))
        return exact(self._values[old_enough - 1]) if old_enough else None
