"""The small values that rowbell.yaml is written in: durations, zones, numbers and lists."""

import re
from datetime import UTC, datetime, timedelta
from functools import cache
from typing import Annotated, Any, TypeVar
from zoneinfo import ZoneInfo, available_timezones

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, PlainSerializer, PlainValidator
from pydantic import WithJsonSchema as Schema

from rowbell import model
from rowbell.errors import suggestion

T = TypeVar("T")
UNITS = {"w": 604_800, "d": 86_400, "h": 3600, "m": 60, "s": 1}
DURATION = r"^(0|(\d{1,7}(?:\.\d+)?) ?([wdhms]))$"
LONGEST = timedelta(days=36_500)


class Model(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        defer_build=True,
        coerce_numbers_to_str=True,
        validate_by_name=True,
    )


def parse_duration(text: object) -> timedelta:
    if isinstance(text, timedelta):
        return text
    if not (found := re.match(DURATION, str(text).strip())):
        raise ValueError(f"'{text}' is not a duration. Write a number and a unit: 90m, 36h, 7d or 4w")
    seconds = float(found[2]) * UNITS[found[3]] if found[2] else 0
    if seconds > LONGEST.total_seconds():
        raise ValueError(f"'{text}' is longer than the limit of 100 years")
    return timedelta(seconds=round(seconds))


def duration_text(duration: timedelta) -> str:
    seconds = round(duration.total_seconds())
    return next(f"{seconds // size}{unit}" for unit, size in UNITS.items() if unit != "w" and seconds % size == 0)


def parse_time(text: str) -> datetime:
    """A date or a time, with or without an offset."""
    try:
        time = datetime.fromisoformat(text)
    except ValueError:
        raise ValueError(f"'{text}' is not a time such as 2026-10-04 or 2026-10-04T06:00:00+02:00") from None
    if not 1900 <= time.year <= 9000:
        raise ValueError(f"'{text}' is not between the years 1900 and 9000")
    return time.astimezone(UTC) if time.tzinfo else time


def parse_number(text: object) -> model.Number:
    """Numbers whose spelling is not Python's (010, 1.50, 1e6) reach us as text, so that text columns can keep them."""
    written = str(text).strip()
    if re.fullmatch(r"[+-]?\d+(_\d{3})*", written):
        return int(written)
    if re.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?", written) and abs(float(written)) < float("inf"):
        return float(written)
    raise ValueError(f"'{text}' is not a number. Write digits and a decimal point, with no unit, comma or % sign")


def _positive(duration: timedelta) -> timedelta:
    if not duration:
        raise ValueError("it must be longer than 0")
    return duration


@cache
def _known_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError(f"'{name}' is not a time zone.{suggestion(name, sorted(available_timezones()))}") from None
    return name


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


Duration = Annotated[
    timedelta,
    PlainValidator(parse_duration),
    PlainSerializer(duration_text),
    Schema({"type": ["string", "integer"], "pattern": DURATION}),
]
Period = Annotated[Duration, AfterValidator(_positive)]
Number = Annotated[model.Number, PlainValidator(parse_number), Schema({"type": "number"})]
Zone = Annotated[str, AfterValidator(_known_zone)]
Name = Annotated[str, Field(min_length=1, max_length=1000)]
Some = Annotated[tuple[T, ...], BeforeValidator(_listed)]  # a list, or its only item alone
