"""What a metric or rule is made of.

A definition is a function from the table and the check's parameters to a Formula. Its signature says which keys the
check takes and which column types suit it, and its docstring is its line in the reference.
"""

import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Annotated, Any, Literal, NamedTuple, TypeVar, get_args, get_origin

from rowbell.config.check import Check
from rowbell.config.expect import Expect
from rowbell.errors import MeasureError
from rowbell.measure import sql, user_sql
from rowbell.measure.axis import Axis
from rowbell.measure.field import NUMBERS, TEXTS, TIMES, Field
from rowbell.measure.formula import Formula, share_of_rows
from rowbell.measure.sql import Expr
from rowbell.model import Kind, Side
from rowbell.sources.engine import Engine, Relation, Type

F = TypeVar("F", bound=Callable[..., Formula])


class Suits(NamedTuple):
    """Marks a parameter as the name of a column, of one of these types."""

    label: str
    types: tuple[Type, ...] | None  # None: even a column whose values cannot be read


class UserSql:
    """Marks a parameter as an expression in the source's dialect."""


ORDERED: tuple[Type, ...] = (*NUMBERS, *TEXTS, *TIMES, "boolean")
COMPARABLE = Suits("comparable", (*ORDERED, "other"))
AnyColumn = Annotated[Field, Suits("any", None)]
Comparable = Annotated[Field, COMPARABLE]
Comparables = Annotated[list[Field], COMPARABLE]
Ordered = Annotated[Field, Suits("number, text, time or boolean", ORDERED)]
Numeric = Annotated[Field, Suits("number", NUMBERS)]
Ranged = Annotated[Field, Suits("number or time", (*NUMBERS, *TIMES))]
Text = Annotated[Field, Suits("text", TEXTS)]
TIME = Suits("time", (*TIMES, *NUMBERS, "text"))
Time = Annotated[Field, TIME]
Sql = Annotated[Expr, UserSql]


@dataclass(frozen=True)
class Subject:
    """The table that a check is about, at the moment of measuring."""

    engine: Engine
    relation: Relation
    check: Check
    now: datetime
    memory: str | None = None  # what the check noted at its previous scan

    def field(self, name: str, suits: Suits = COMPARABLE, relation: Relation | None = None) -> Field:
        column = (relation or self.relation).column(name)
        if suits.types is None:
            return Field(column, self.engine, self.check.zone)
        # Ambiguous dates are kept as text, which the table's own format may settle.
        if column.problem and not (suits is TIME and re.match("%[dmy]", self._time_format(column.name) or "")):
            raise MeasureError(column.problem)
        if column.declared == "NULL":
            column = column._replace(type=suits.types[0])
        if column.type not in suits.types:
            raise MeasureError(
                f"{column.name} is {column.declared}, but this needs a {suits.label} column.{column.hint}"
            )
        return Field(column, self.engine, self.check.zone)

    def like(self, field: Field, kind: Type) -> Field:
        """A column with no values takes whatever type is asked of it."""
        untyped = field.column.declared == "NULL"
        return Field(field.column._replace(type=kind), self.engine, field.zone) if untyped else field

    def axis(self, field: Field) -> Axis:
        """A column as time, in the format that the table gives for it."""
        return Axis.of(field, self._time_format(field.name))

    def _time_format(self, name: str) -> str | None:
        given = [t for t in (self.check.time, self.check.partition) if t and t.column.lower() == name.lower()]
        return given[0].format if given else None

    def time_axis(self, name: str) -> Axis:
        return self.axis(self.field(name, TIME))

    def source(self, relation: Relation | None = None) -> Expr:
        """For FROM, under the bare name that users' SQL may call it by."""
        relation = relation or self.relation
        return sql.named(relation.expression, relation.name.rpartition(".")[2])

    def where(self) -> Expr | None:
        return user_sql.bind(self.check.where, self.engine, self.relation) if self.check.where else None


class Parameter(NamedTuple):
    annotation: Any
    required: bool
    suits: Suits | None
    is_sql: bool
    many: bool


@dataclass(frozen=True)
class Definition:
    name: str
    family: Literal["metric", "rule"]
    build: Callable[..., Formula]
    kind: Kind = "average"  # of its value in a window; over the whole table a count is a running total
    empty: Literal[0] | None = None  # its value where there are no rows; None is `no_data`
    expect: Callable[[], Expect] = lambda: Expect(auto="medium")
    side: Side | None = None  # the only side that `auto` watches unless told otherwise
    sliced: bool = True  # whether windows and strategy apply
    reads: Literal["catalogue", "slice", "table"] = "slice"
    needs_window: bool = False
    locks: bool = False  # whether its kind of comparison is locked once scanned
    vet: Callable[[dict[str, Any]], str | None] = lambda parameters: None  # what is wrong with the keys taken together

    @property
    def meaning(self) -> str:
        return " ".join((self.build.__doc__ or "").split())

    @cached_property
    def parameters(self) -> dict[str, Parameter]:
        found = {}
        for name, parameter in list(inspect.signature(self.build).parameters.items())[1:]:
            annotation = parameter.annotation
            inner = get_args(annotation)[0] if type(None) in get_args(annotation) else annotation
            base, *marks = get_args(inner) if get_origin(inner) is Annotated else (inner,)
            suits = next((mark for mark in marks if isinstance(mark, Suits)), None)
            required = parameter.default is parameter.empty
            found[name] = Parameter(annotation, required, suits, UserSql in marks, get_origin(base) is list)
        if self.family == "rule":
            found["unit"] = Parameter(Literal["count", "percent"], False, None, False, False)
        return found

    def formula(self, subject: Subject) -> Formula:
        arguments = dict(subject.check.parameters)
        unit = arguments.pop("unit", None)
        for name, given in arguments.items():
            parameter = self.parameters[name]
            if (suits := parameter.suits) and parameter.many:
                arguments[name] = [subject.field(each, suits) for each in given]
            elif suits:
                arguments[name] = subject.field(given, suits)
            elif parameter.is_sql:
                arguments[name] = user_sql.bind(given, subject.engine, subject.relation)
        formula = self.build(subject, **arguments)
        return share_of_rows(formula) if unit == "percent" else formula

    def empty_value(self, check: Check) -> int | None:
        return None if check.parameters.get("unit") == "percent" else self.empty


DEFINITIONS: dict[str, Definition] = {}


def metric(name: str = "", /, **traits: Any) -> Callable[[F], F]:
    """Registers a metric, under the function's name unless that would hide one of Python's."""
    return _register(name, "metric", traits)


def counted(name: str = "", /, **traits: Any) -> Callable[[F], F]:
    """Registers a metric that counts, and so is 0 where there are no rows."""
    return metric(name, kind="count", empty=0, **traits)


def rule(name: str = "", /, **traits: Any) -> Callable[[F], F]:
    """Registers a rule, whose Formula counts the rows that break it."""
    return _register(name, "rule", {"kind": "count", "empty": 0, "expect": none_allowed, **traits})


def none_allowed() -> Expect:
    return Expect(max=0)


def _register(name: str, family: Literal["metric", "rule"], traits: dict[str, Any]) -> Callable[[F], F]:
    def register(build: F) -> F:
        DEFINITIONS[name or build.__name__] = Definition(name or build.__name__, family, build, **traits)
        return build

    return register
