"""Numbers, times and states as pages write them."""

import re
from collections.abc import Mapping
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from markupsafe import Markup

from rowbell.model import Anomaly, Number, Point, number_text
from rowbell.web.series import CheckFacts

DIGITS = 5
AGES = (("d", 86_400), ("h", 3600), ("min", 60))
LABELS = {"unscanned": "Not scanned yet", "unjudged": "Not judged yet"}


def number(value: Number | None, digits: int = DIGITS) -> str:
    if value is None:
        return "none"
    whole, point, rest = number_text(value, digits).partition(".")
    return (f"{int(whole):,}" if len(whole) > 3 and "e" not in whole else whole) + point + rest


def reading(point: Point | Anomaly) -> tuple[str, str]:
    """A value and its band, with enough digits that a value just outside does not look like its bound."""
    value, bounds = point.value, [bound for bound in (point.lower, point.upper) if bound not in (None, point.value)]
    digits = next((n for n in range(DIGITS, 17) if number(value, n) not in [number(it, n) for it in bounds]), 17)
    lower, upper = (None if bound is None else number(bound, digits) for bound in (point.lower, point.upper))
    if lower and upper:
        return number(value, digits), lower if lower == upper else f"{lower} to {upper}"
    return number(value, digits), f"at least {lower}" if lower else f"at most {upper}" if upper else ""


def miss(anomaly: Anomaly) -> tuple[str, str] | None:
    """How far a value is outside its band, and on which side."""
    value, lower, upper = anomaly.value, anomaly.lower, anomaly.upper
    if value is not None and lower is not None and value < lower:
        bound, side = lower, "below"
    elif value is not None and upper is not None and value > upper:
        bound, side = upper, "above"
    else:
        return None
    if bound <= 0 or value < 0:  # a share of these says nothing
        return number(abs(value - bound), 3), side
    ratio = value / bound
    return f"{number(ratio, 2)}\u00d7" if ratio >= 3 else f"{number(100 * abs(ratio - 1), 2)}%", side


def ago(time: datetime, now: datetime) -> str:
    seconds = (now - time).total_seconds()
    for unit, size in AGES:
        if count := round(abs(seconds) / size) if abs(seconds) >= (size if unit == "min" else 1.5 * size) else 0:
            return f"{count} {unit} ago" if seconds > 0 else f"in {count} {unit}"
    return "just now"


def stamp(time: datetime) -> str:
    return f"{time:%Y-%m-%d %H:%M} UTC"


def point_time(time: datetime, check: CheckFacts | None) -> str:
    """In the check's zone, where a day's bucket has its own date."""
    local = time.astimezone(ZoneInfo(check.timezone if check else "UTC"))
    day = f"{local:%a} {local.day} {local:%b}"
    by_bucket = {"day": f"{day} {local.year}", "week": f"Week of {local.day} {local:%b %Y}", "month": f"{local:%B %Y}"}
    return by_bucket.get((check and check.bucket) or "", f"{day}, {local:%H:%M %Z}")


def label(word: str) -> str:
    return LABELS.get(word, word.replace("_", " ").capitalize())


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def quoted(message: str) -> Markup:
    """A message's `commands`, as code."""
    pieces = re.split(r"`([^`]+)`", message)
    return Markup().join(Markup("<code>{}</code>").format(it) if n % 2 else it for n, it in enumerate(pieces))


def expectation(expect: Mapping[str, Any]) -> str:
    parts = (f"{key} ({expectation(it)})" if isinstance(it, dict) else f"{key} {it}" for key, it in expect.items())
    return "recorded only" if "none" in expect else ", ".join(parts)
