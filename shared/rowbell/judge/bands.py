"""The expectations that are stated, not learned. Their arithmetic is decimal, so 1.1 to 1.21 is exactly 10%."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from decimal import Decimal
from statistics import median
from typing import NamedTuple

from rowbell.config.expect import Expect, Limits
from rowbell.config.schedule import Timetable
from rowbell.model import Number, number_text

FEWEST_FOR_IQR = 4


class Verdict(NamedTuple):
    passed: bool
    lower: Number | None
    upper: Number | None
    message: str


def exact(number: Number) -> Decimal:
    """A float stands for the shortest decimal that gives it, which is the one that was typed or stored."""
    return Decimal(repr(number))


def plain(number: Decimal | None) -> Number | None:
    if number is None or not abs(number) < Decimal("1e308"):
        return None
    return int(number) if number == int(number) and abs(number) < 10**38 else float(number)


def within(value: Number | Decimal, lower: Number | Decimal | None, upper: Number | Decimal | None) -> bool:
    return (lower is None or value >= lower) and (upper is None or value <= upper)


def range_text(lower: Number | None, upper: Number | None, unit: str = "", digits: int = 10) -> str:
    least, most = (None if bound is None else number_text(bound, digits) + unit for bound in (lower, upper))
    if least and most:
        return least if least == most else f"{least} to {most}"
    return f"at most {most}" if most else f"at least {least}"


def limits(value: Number, expect: Limits) -> Verdict:
    passed = within(value, expect.min, expect.max)
    message = f"{standing(value, expect.min, expect.max)}: expected {range_text(expect.min, expect.max)}"
    return Verdict(passed, expect.min, expect.max, message)


def standing(value: Number, lower: Number | None, upper: Number | None, digits: int = 10) -> str:
    where = (
        "within its band" if within(value, lower, upper) else "too high" if within(value, lower, None) else "too low"
    )
    return f"{number_text(value, digits)} is {where}"


def change(value: Number, baseline: Decimal, allowed: Limits) -> Verdict:
    lower, upper = (None if step is None else baseline + exact(step) for step in (allowed.min, allowed.max))
    message = (
        f"Changed by {_signed(exact(value) - baseline)} from {number_text(baseline)} to {number_text(value)};"
        f" expected a change of {range_text(allowed.min, allowed.max)}"
    )
    return Verdict(within(exact(value), lower, upper), plain(lower), plain(upper), message)


def percent_change(value: Number, baseline: Decimal, allowed: Limits) -> Verdict:
    passed, lower, upper, percent = _relative(value, baseline, allowed.min, allowed.max)
    moved = f"by {_signed(round(percent, 2))}%" if percent.is_finite() else "without bound"
    message = (
        f"Changed {moved} from {number_text(baseline)} to {number_text(value)};"
        f" expected a change of {range_text(allowed.min, allowed.max, '%')}"
    )
    return Verdict(passed, lower, upper, message)


def deviation(value: Number, baseline: Decimal, threshold: Number) -> Verdict:
    passed, lower, upper, percent = _relative(value, baseline, -threshold, threshold)
    size = f"{number_text(abs(round(percent, 2)))}%" if percent.is_finite() else "Unbounded"
    message = (
        f"{size} {'negative' if percent < 0 else 'positive'} deviation from the previous value of"
        f" {number_text(baseline)}. Deviation threshold is {number_text(threshold)}%"
    )
    return Verdict(passed, lower, upper, message)


def _relative(
    value: Number, baseline: Decimal, least: Number | None, most: Number | None
) -> tuple[bool, Number | None, Number | None, Decimal]:
    lower, upper = (None if step is None else baseline + abs(baseline) * exact(step) / 100 for step in (least, most))
    if baseline:
        percent = 100 * (exact(value) - baseline) / abs(baseline)
        percent = percent if abs(percent) < 10**30 else Decimal("Infinity").copy_sign(percent)
        return within(exact(value), lower, upper), plain(lower), plain(upper), percent
    percent = Decimal("Infinity").copy_sign(exact(value)) if value else Decimal(0)
    return within(percent, least, most), plain(lower), plain(upper), percent


def iqr(value: Number, earlier: Sequence[Number], expect: Expect) -> Verdict:
    """The quartiles are the medians of the two halves, the middle point left out."""
    ordered = sorted(map(exact, earlier))
    half = len(ordered) // 2
    first, third = median(ordered[:half]), median(ordered[-half:])
    reach = exact(expect.iqr or 0) * (third - first)
    lower, upper = first - reach, third + reach
    if expect.min_percent_change:
        middle = median(ordered)
        slack = abs(middle) * exact(expect.min_percent_change) / 100
        lower, upper = min(lower, middle - slack), max(upper, middle + slack)
    passed = within(exact(value), lower, upper)
    message = (
        f"Detected value of {number_text(value)} is {'within' if passed else 'outside'} the expected range of"
        f" {number_text(lower)} - {number_text(upper)}"
    )
    return Verdict(passed, plain(lower), plain(upper), message)


def loads(hours: Number, now: datetime, expect: Expect, timezone: str) -> Verdict:
    """Freshness against the last load that should have finished."""
    due = Timetable(str(expect.loads), timezone).latest(now - expect.grace)
    if due is None:
        return Verdict(True, None, None, "No load has been due yet")
    oldest = (now - due + expect.lag) / timedelta(hours=1)
    message = (
        f"The newest row is {number_text(hours, 4)} hours old; after the load due at {due:%Y-%m-%d %H:%M} UTC,"
        f" expected at most {number_text(oldest, 4)}"
    )
    return Verdict(hours <= oldest, None, oldest, message)


def _signed(number: Decimal) -> str:
    return f"{'+' if number > 0 else ''}{number_text(number)}"
