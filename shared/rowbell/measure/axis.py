"""A column read as time, whether it holds timestamps, dates, epoch numbers or text.

Bounds are converted to the column's own form and the column stands bare, so that indexes and pruning work.
"""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal

from rowbell.errors import MeasureError
from rowbell.measure import sql
from rowbell.measure.field import NUMBERS, TIMES, Field
from rowbell.measure.sql import Expr
from rowbell.model import EPOCH, TICK

EPOCH_UNITS = {"epoch_s": 1_000_000, "epoch_ms": 1000}  # in microseconds


@dataclass(frozen=True)
class Axis:
    field: Field
    format: str | None
    zone_name: str  # Field leaves the zone out of its equality

    @classmethod
    def of(cls, field: Field, form: str | None) -> "Axis":
        # A file's reader may already have made dates of the text that the format describes.
        form = None if field.type in TIMES else form
        suited = TIMES if form is None else NUMBERS if form in EPOCH_UNITS else ("text", "integer")
        if field.type not in suited:
            raise MeasureError(
                f"{field.name} is {field.column.declared}, not a time. If it holds times, say how:"
                f' time: {{column: {field.name}, format: epoch_s, epoch_ms or a pattern such as "%Y%m%d"}}.'
                + (field.column.hint if field.type == "text" else "")
            )
        return cls(field, form, field.zone.key)

    @property
    def unit(self) -> int | None:
        return EPOCH_UNITS.get(self.format or "")

    @property
    def pattern(self) -> str | None:
        return None if self.unit else self.format

    @property
    def sorts(self) -> bool:
        """Whether the column's own order is the order in time."""
        return not self.pattern or "YmdHMSf".startswith("".join(re.findall("%(.)", self.pattern)))

    @property
    def absolute(self) -> bool:
        """Whether it holds instants, and not what a wall clock in the table's zone showed."""
        return self.field.type == "timestamptz" or bool(self.unit) or "%z" in (self.pattern or "")

    @property
    def coarse(self) -> bool:
        """Whether a value stands for a stretch of time, such as a day, in which more rows may yet come."""
        return self.field.type == "date" or bool(self.pattern and "%S" not in self.pattern)

    @property
    def has_hours(self) -> bool:
        return self.field.type != "date" and (not self.pattern or bool(re.search("%[HI]", self.pattern)))

    def since(self, instant: datetime) -> Expr:
        """time >= instant"""
        floor, exact = self._floor(instant)
        return sql.op(self._compared, ">=" if exact else ">", floor)

    def before(self, instant: datetime) -> Expr:
        """time < instant"""
        floor, exact = self._floor(instant)
        return sql.op(self._compared, "<" if exact else "<=", floor)

    def before_unit_of(self, instant: datetime) -> Expr:
        """Leaves out the whole day (or other unit of the column) in which the instant lies."""
        return sql.op(self._compared, "<", self._floor(instant)[0])

    def position(self, value: Expr | None = None) -> Expr:
        """The column, or an aggregate of it, as microseconds on its own clock."""
        value, engine = self.field.raw if value is None else value, self.field.engine
        if self.unit:
            wide = sql.cast(value, "bigint") if self.field.type == "integer" else value
            return sql.cast(sql.op(wide, "*", self.unit), "bigint")
        if self.pattern:
            value = engine.parse_time(value if self.field.type == "text" else sql.cast(value, "text"), self.pattern)
        return engine.microseconds(value)

    def extreme(self, aggregate: type[Expr], among: Expr | None = None) -> Expr:
        """The position of the oldest or newest time, converting one value where it can, and not each row's."""
        value = self.field.raw if self.sorts else self.position()
        if self.field.type in TIMES:
            among = sql.every(among, self.field.engine.is_time(self.field.raw))
        found = aggregate(this=value if among is None else sql.when(among, value))
        return self.position(found) if self.sorts else found

    def position_of(self, instant: datetime) -> int:
        return ((instant if self.absolute else self._wall(instant).replace(tzinfo=UTC)) - EPOCH) // TICK

    def instant(self, position: int) -> datetime:
        try:
            time = EPOCH + int(position) * TICK
            return time if self.absolute else time.replace(tzinfo=self.field.zone).astimezone(UTC)
        except OverflowError:
            raise MeasureError(f"{self.field.name} holds a time outside the years 1 to 9999.") from None

    @property
    def _compared(self) -> Expr:
        return self.field.raw if self.sorts else self.position()

    def _wall(self, instant: datetime) -> datetime:
        return instant.astimezone(self.field.zone).replace(tzinfo=None)

    def _floor(self, instant: datetime) -> tuple[Expr, bool]:
        """The last value that the column could hold at or before the instant, and whether it is the instant itself."""
        if not self.sorts:
            return sql.number(self.position_of(instant)), True
        wall = self._wall(instant)
        if self.pattern:
            text = wall.strftime(self.pattern)
            return self.field.literal(text), datetime.strptime(text, self.pattern) == wall
        if self.field.type == "date":
            return self.field.engine.time(wall.date()), wall.time() == datetime.min.time()
        # "From one tick after noon" is how "after noon" reaches us.
        floor = instant - TICK if instant.microsecond == 1 else instant
        if not self.unit:
            return self.field.time(floor), floor == instant
        if self.field.type == "integer":
            whole, rest = divmod(self.position_of(instant), self.unit)
            return sql.number(whole), rest == 0
        return self.field.literal(str(Decimal(self.position_of(floor)) / self.unit)), floor == instant
