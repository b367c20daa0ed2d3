"""One check, with all that it inherits from its table and from defaults filled in."""

from datetime import timedelta
from functools import cached_property
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, Field, model_validator

from rowbell.config.expect import Expect
from rowbell.config.schedule import Schedule, Timetable
from rowbell.config.values import Duration, Model, Name, Period, Some, Zone
from rowbell.model import Grain, Kind, Outcome, Severity, Strategy, digest

MOST_GROUPS = 100_000


def _time_format(text: str) -> str:
    if text not in ("epoch_s", "epoch_ms") and "%Y" not in text and "%y" not in text:
        raise ValueError(f"'{text}' is not epoch_s, epoch_ms or a pattern with a year, such as \"%Y%m%d\"")
    return text


class TimeColumn(Model):
    column: Name
    format: Annotated[str, AfterValidator(_time_format)] | None = None

    @model_validator(mode="before")
    @classmethod
    def _named(cls, written: Any) -> Any:
        return written if isinstance(written, dict | TimeColumn) else {"column": written}


class Timing(Model):
    """How another table keeps its time."""

    time: TimeColumn | None = None
    partition: TimeColumn | None = None
    timezone: Zone = "UTC"


class Measurement(Model):
    """What is measured. All of it makes up a series' identity, so a field that does not apply keeps its default."""

    metric: str  # the name of a metric or of a rule
    parameters: dict[str, Any] = Field(default_factory=dict)
    where: str | None = None
    group_by: Some[Name] = ()
    bucket: Grain | None = None
    lookback: Period | None = None
    time: TimeColumn | None = None
    anchor: Literal["clock", "data"] = "clock"
    timezone: Zone = "UTC"
    week_start: Literal["monday", "sunday"] = "monday"


class Check(Measurement):
    name: Name
    expect: Expect
    kind: Kind = "average"
    severity: Severity = "warning"
    tags: Some[Name] = ()
    owner: Name | None = None
    runbook: str | None = None
    routes: tuple[str, ...] = ()  # its own `notify`, as keys of Config.check_routes
    explain: bool = False

    schedule: Schedule = "daily"
    delay: Duration = timedelta()
    strategy: Strategy = "full"
    cursor: Name | None = None
    sliced: bool = True  # False where windows and strategy mean nothing, as for freshness
    max_groups: int = Field(default=1000, ge=1, le=MOST_GROUPS)
    partition: TimeColumn | None = None
    full_scan: bool = False
    other: Timing | None = None  # of the table that row_count_difference subtracts

    @property
    def column(self) -> str | None:
        return self.parameters.get("column")

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone)

    @property
    def windowed(self) -> bool:
        return bool(self.bucket or self.lookback)

    @property
    def incremental(self) -> bool:
        return self.strategy == "incremental" and self.sliced and not self.windowed

    @property
    def whole_table(self) -> bool:
        return not self.windowed and not self.incremental

    def unmeasured(self, outcome: Outcome) -> bool:
        """Whether an outcome counts as an error. `no_data` is quiet in a window, a group or an incremental scan."""
        return outcome == "error" or (outcome == "no_data" and self.whole_table and not self.group_by)

    @property
    def timetable(self) -> Timetable | None:
        return Timetable.of(self.schedule, self.timezone, self.delay, self.week_start)

    @cached_property
    def identity(self) -> str:
        """Changes with the name or with what is measured; the same under either strategy."""
        unused = set()
        if self.bucket:
            unused |= {"lookback", "anchor"}  # they choose which buckets to measure, not what a bucket holds
        if self.bucket != "week":
            unused |= {"week_start"}
        if not self.windowed:
            unused |= {"anchor", "time", "timezone"}
        fields = Measurement.model_fields.keys() - unused
        return digest(self.name, self.model_dump(mode="json", include=fields, exclude_defaults=True))

    @property
    def key(self) -> str:
        """Names its history, of which each strategy has its own."""
        return self.identity + "+" if self.incremental else self.identity

    @property
    def keys(self) -> tuple[str, str]:
        """Its key under each strategy."""
        return self.identity, self.identity + "+"

    def but(self, **changes: Any) -> "Check":
        """A copy that differs, and so must not carry over the cached identity."""
        copy = self.model_copy(update=changes)
        vars(copy).pop("identity", None)
        return copy
