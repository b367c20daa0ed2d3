"""A column as checks see it: its values in exact form, and literals of its type."""

import re
from dataclasses import dataclass, field
from datetime import UTC, datetime, time
from decimal import Decimal, InvalidOperation
from zoneinfo import ZoneInfo

from sqlglot import exp

from rowbell.errors import MeasureError
from rowbell.measure import sql
from rowbell.measure.sql import Expr
from rowbell.sources.engine import Column, Engine, Type

NUMBERS: tuple[Type, ...] = ("integer", "decimal", "float")
TEXTS: tuple[Type, ...] = ("text", "label")
TIMES: tuple[Type, ...] = ("date", "timestamp", "timestamptz")
Scalar = bool | int | float | str
TRUTHS = {"true": True, "false": False, "1": True, "0": False}


@dataclass(frozen=True)
class Field:
    """Each property builds a new tree, since a sqlglot node has one parent."""

    column: Column
    engine: Engine = field(compare=False)
    zone: ZoneInfo = field(compare=False)

    @property
    def name(self) -> str:
        return self.column.name

    @property
    def type(self) -> Type:
        return self.column.type

    @property
    def raw(self) -> Expr:
        if self.column.declared == "NULL":  # a column with no values, which takes the type that a check needs
            return sql.cast(exp.Null(), "double" if self.type in NUMBERS else self.type)
        return sql.column(self.name)

    @property
    def value(self) -> Expr:
        """For comparing and grouping."""
        return self.engine.exact(self.raw, self.column) if self.type in TEXTS else self.raw

    @property
    def text(self) -> Expr:
        return self.value if self.type in TEXTS else self.engine.as_text(self.raw, self.column)

    @property
    def may_be_nan(self) -> bool:
        return self.type in self.engine.types_with_nan

    @property
    def is_finite(self) -> Expr:
        return self.engine.is_finite(self.raw, self.column) if self.may_be_nan else sql.not_null(self.raw)

    @property
    def is_nan(self) -> Expr:
        return self.engine.is_nan(self.raw, self.column) if self.may_be_nan else exp.false()

    @property
    def finite(self) -> Expr:
        """NULL in place of NaN and infinities."""
        return sql.when(self.is_finite, self.raw) if self.may_be_nan else self.raw

    @property
    def is_single(self) -> bool:
        return self.type == "float" and bool(re.match(r"(real|float)\b", self.column.declared.lower()))

    def as_typed(self, value: Expr) -> Expr:
        """A 4-byte 1.1 is widened to 1.1, not to 1.10000002, which a limit of 1.1 would refuse."""
        return self.engine.widened(value) if self.is_single else value

    def literal(self, written: Scalar) -> Expr:
        """A value from the configuration, in the column's type."""
        text = str(written).lower() if isinstance(written, bool) else str(written)
        try:
            if self.type in NUMBERS:
                if not Decimal(text).is_finite() or abs(Decimal(text).adjusted()) > 400:
                    raise ValueError(text)
                if self.type == "float":
                    return sql.cast(sql.string(text), "float" if self.is_single else "double")
                return sql.number(Decimal(text))
            if self.type == "boolean":
                return exp.Boolean(this=TRUTHS[text.lower()])
            if self.type in TIMES:
                return self.time(datetime.fromisoformat(text))
        except (ValueError, KeyError, InvalidOperation):
            raise MeasureError(f"'{text}' cannot be compared with {self.name}, which is {self.type}.") from None
        return sql.string(text)

    def time(self, moment: datetime) -> Expr:
        """A literal for a time column. A moment without a zone is in the table's."""
        if self.type == "timestamptz":
            return self.engine.time((moment if moment.tzinfo else moment.replace(tzinfo=self.zone)).astimezone(UTC))
        wall = moment.astimezone(self.zone).replace(tzinfo=None) if moment.tzinfo else moment
        return self.engine.time(wall.date() if self.type == "date" and wall.time() == time() else wall)

    def comparable_with(self, other: "Field") -> Expr:
        """Its value, in a form that compares with the other's."""
        families = [next((f for f in (NUMBERS, TEXTS, TIMES) if one.type in f), one.type) for one in (self, other)]
        if families[0] != families[1]:
            raise MeasureError(f"{self.name} ({self.type}) cannot be compared with {other.name} ({other.type}).")
        if self.type == "timestamptz" != other.type and self.zone.key != "UTC":
            return self.engine.wall_clock(self.raw, self.zone)
        return self.value if other.is_single else self.as_typed(self.value)
