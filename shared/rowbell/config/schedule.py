"""When checks run."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from functools import cache
from typing import Annotated, NamedTuple
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError
from pydantic import AfterValidator

PERIODS = {"hourly": "0 * * * *", "daily": "0 0 * * *", "weekly": "0 0 * * {week_start}", "monthly": "0 0 1 * *"}
SECOND = timedelta(seconds=1)


@cache
def _cron(line: str) -> str:
    try:
        if len(line.split()) != 5:
            raise CronSimError("it needs five fields")
        CronSim(line, datetime(2000, 1, 1))
    except CronSimError as error:
        raise ValueError(
            f"'{line}' is not hourly, daily, weekly, monthly, none or a cron line such as '0 6 * * 1-5' ({error})"
        ) from None
    return line


Cron = Annotated[str, AfterValidator(_cron)]
Schedule = Annotated[str, AfterValidator(lambda text: text if text in (*PERIODS, "none") else _cron(text))]


class Timetable(NamedTuple):
    """A cron line in a zone, each time put off by some seconds."""

    cron: str
    timezone: str
    delay: int = 0

    @classmethod
    def of(
        cls, schedule: str, timezone: str, delay: timedelta = timedelta(), week_start: str = "monday"
    ) -> "Timetable | None":
        if schedule in PERIODS:
            return cls(PERIODS[schedule].format(week_start=week_start[:3]), timezone, delay // SECOND)
        return None if schedule == "none" else cls(schedule, timezone)

    def after(self, time: datetime) -> Iterator[datetime]:
        """The scheduled times later than `time`, in order."""
        return self._times(time, reverse=False)

    def latest(self, time: datetime) -> datetime | None:
        """The last scheduled time that is not later than `time`."""
        return next(self._times(time + SECOND, reverse=True), None)

    def _times(self, time: datetime, reverse: bool) -> Iterator[datetime]:
        delay = self.delay * SECOND
        start = (time - delay).replace(microsecond=0).astimezone(ZoneInfo(self.timezone))
        return (local.astimezone(UTC) + delay for local in CronSim(self.cron, start, reverse=reverse))
