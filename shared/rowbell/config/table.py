"""A table to scan, with its checks."""

from datetime import date
from functools import cached_property
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from rowbell.config.check import Check
from rowbell.config.schedule import Timetable
from rowbell.config.source import Profile
from rowbell.config.values import Model, Name, Some, Zone
from rowbell.model import table_key


class Trigger(Model):
    s3: str | None = Field(None, pattern=r"^s3://[^/]+")
    event: dict[str, Any] | None = Field(None, min_length=1)

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if (self.s3 is None) == (self.event is None):
            raise ValueError("a trigger is either {s3: s3://BUCKET/PREFIX} or {event: PATTERN}")
        return self


class Oddity(Model):
    """Days on which history is no guide. Both ends are inclusive."""

    start: date = Field(alias="from")
    to: date
    tables: Some[Name] = ("*",)
    note: str | None = None

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.start > self.to:
            raise ValueError("'from' is later than 'to'")
        return self


class SwitchedOff(Model):
    """An `enabled: false` on a check or, with no check, on an entry that holds nothing else."""

    source: Name
    table: str
    check: str | None = None


class Table(Model):
    """What one scan measures. Besides tables, that is a profiled schema, or a source whose tables are to be listed."""

    source: Name
    table: str
    object_type: Literal["source", "schema", "table"] = "table"
    checks: tuple[Check, ...] = ()
    profile: Profile | None = None  # the profiler turns it into checks, once it knows the columns
    owner: Name | None = None
    timezone: Zone = "UTC"
    triggers: Some[Trigger] = ()
    holidays: Some[str] = ()
    calendar: tuple[Oddity, ...] = ()

    @cached_property
    def key(self) -> str:
        return table_key(self.source, self.table, self.object_type)

    @property
    def label(self) -> str:
        return self.table or self.source

    @property
    def profile_timetable(self) -> Timetable | None:
        return Timetable.of(self.profile.schedule, self.timezone) if self.profile else None

    @property
    def timetables(self) -> set[Timetable]:
        return {timetable for timetable in (self.profile_timetable, *(c.timetable for c in self.checks)) if timetable}
