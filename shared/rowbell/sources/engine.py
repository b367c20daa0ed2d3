"""What an engine offers: a catalogue, a way to run a statement, and its differences in SQL."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Any, ClassVar, Literal, NamedTuple
from zoneinfo import ZoneInfo

from sqlglot import ErrorLevel, UnsupportedError, exp

from rowbell.config.source import Source
from rowbell.config.targets import Listing
from rowbell.errors import MeasureError, SourceError, TableError, suggestion

# `label` is a uuid, an enum or the like: not text, but it has one exact text form.
# `other` can be compared for equality and nothing else; `opaque` (json, geometry) not even that.
Type = Literal[
    "integer", "decimal", "float", "text", "label", "boolean", "date", "timestamp", "timestamptz", "other", "opaque"
]


class Column(NamedTuple):
    name: str
    type: Type
    declared: str  # the type as the engine names it
    problem: str | None = None  # why its values cannot be read, as with ambiguous dates; NULLs can still be counted
    collated: bool = False  # its text may compare as equal when it is not the same
    hint: str = ""  # ends the error of a check that its type does not suit


class DataFile(NamedTuple):
    path: str
    fingerprint: str  # short; changes when the content does
    partitions: dict[str, str]  # the key=value folders in its path


@dataclass(frozen=True)
class Relation:
    """A table, ready to be selected from."""

    name: str
    expression: exp.Expr  # a table or a table function, with no alias
    columns: list[Column]
    rows: int | None = None  # an estimate, for choosing among plans
    partitions: tuple[str, ...] = ()  # the columns that its catalogue says it is partitioned by

    def column(self, name: str) -> Column:
        if (found := find(name, self._by_name)) is None:
            raise MeasureError(f"{self.name} has no column '{name}'.{suggestion(name, self._by_name)}")
        return self._by_name[found]

    _by_name: dict[str, Column] = field(init=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "_by_name", {column.name: column for column in self.columns})


class Survey(NamedTuple):
    """What is cheaply known of some columns. It may be wrong, which costs time and never changes a result."""

    distinct: dict[str, int]  # about how many values each holds
    ordered: frozenset[str] = frozenset()  # those in which a range reads little more than its own rows


class Answer(NamedTuple):
    rows: list[tuple[Any, ...]]
    bytes_scanned: int | None = None


class Engine(ABC):
    """Making one does no I/O. Its methods may be called from as many threads as the source has `connections`.

    They raise SourceError when the source cannot be reached, TableError when a table cannot be read, and
    MeasureError when a statement fails, with a message that holds no secret and no cell value.
    """

    dialect: ClassVar[str]  # sqlglot's name for it
    widest_select: ClassVar[int] = 500
    has_percentile: ClassVar[bool] = True  # an exact, interpolating aggregate
    types_with_nan: ClassVar[tuple[Type, ...]] = ("float",)
    shift_types: ClassVar[tuple[str, str]] = ("BIGINT", "INT")  # of a 64-bit word, and of a shift to any bit of it
    widens_sums: ClassVar[bool] = True  # a sum of 64-bit integers does not overflow
    in_process: ClassVar[bool] = False
    columnar: ClassVar[bool] = False  # a statement reads only the columns that it names

    def __init__(self, source: Source) -> None:
        self.source = source

    @abstractmethod
    def listing(self) -> Listing:
        """Every schema and table that is not the system's own. A partitioned table is listed without its parts."""

    @abstractmethod
    def relation(self, table: str, files: Sequence[DataFile] | None = None) -> Relation:
        """Looks a table up by `name` or `schema.name`. With `files`, it is made of those of its files alone."""

    @abstractmethod
    def run(self, sql: str) -> Answer: ...

    @abstractmethod
    def close(self) -> None: ...

    def files(self, table: str) -> list[DataFile] | None:
        """The files that a table is made of, without reading any; None if it is not made of files."""
        return None

    def files_where(self, table: str, files: list[DataFile], condition: exp.Expr) -> list[DataFile]:
        """Those of the files whose key=value folders meet a condition on these keys alone."""
        return files

    def probe(self) -> None:  # noqa: B027
        """Raises SourceError if scans would. For an engine whose listing can succeed all the same."""

    def begin(self, scan_id: str, deadline: datetime | None) -> None:  # noqa: B027
        """A table's scan begins. For an engine whose statements can outlive this process and be picked up again."""

    def moment(self, now: datetime) -> datetime:
        """The moment of measuring. A scan that is picked up again must get the same one, or its SQL would differ."""
        return now

    def interrupt(self) -> None:  # noqa: B027
        """Stops the statements that this process is running, if it can."""

    def release(self, table: str) -> None:  # noqa: B027
        """A table's scan is over: frees what `relation` loaded for it."""

    def survey(self, relation: Relation, columns: list[Column]) -> Survey:
        """From statistics or a small sample, for the planner. It is asked only of large tables."""
        return Survey({})

    def sample(self, relation: Relation) -> exp.Expr | None:
        """For FROM: some ten thousand rows from all over a large table, if those are cheap and sorting all is not."""
        return None

    def sql(self, query: exp.Expr) -> str:
        try:
            return query.sql(self.dialect, copy=False, unsupported_level=ErrorLevel.RAISE)
        except UnsupportedError as error:
            raise MeasureError(f"{self.dialect} cannot express this check: {error}") from None

    # Differences in SQL. Each takes and gives sqlglot trees.

    def exact(self, value: exp.Expr, column: Column) -> exp.Expr:
        """A text or label column as text that equals only the very same characters."""
        return cast(value, "text") if column.type == "label" else value

    def as_text(self, value: exp.Expr, column: Column) -> exp.Expr:
        """A column of any other type as text, which differs where its values do."""
        return cast(value, "text")

    def widened(self, single: exp.Expr) -> exp.Expr:
        """A 4-byte float as the double with the fewest digits that means the same."""
        return cast(cast(single, "text"), "double")

    def finds(self, text: exp.Expr, pattern: str) -> exp.Expr:
        """Whether the pattern is found, as RE2 reads it: `$` is the very end, `.` is no newline, `\\d` is ASCII."""
        return exp.RegexpLike(this=text, expression=exp.Literal.string(pattern))

    def is_finite(self, number: exp.Expr, column: Column) -> exp.Expr:
        return call("isfinite", number)

    def is_nan(self, number: exp.Expr, column: Column) -> exp.Expr:
        return exp.IsNan(this=number)

    def is_time(self, time: exp.Expr) -> exp.Expr:
        """Whether a date or timestamp is on the calendar, which `infinity` and `0000-00-00` are not. NULL for NULL."""
        return call("isfinite", time)

    def percentile(self, number: exp.Expr, share: float) -> exp.Expr:
        order = exp.Order(expressions=[exp.Ordered(this=number, nulls_first=False)])
        return exp.WithinGroup(this=exp.PercentileCont(this=exp.Literal.number(share)), expression=order)

    def packs_bits(self, column: Column) -> bool:
        """Whether `pack_bits` takes this column."""
        return False

    def pack_bits(self, integer: exp.Expr) -> tuple[exp.Expr, exp.Expr]:
        """The number of the 64-bit word in which an integer is a bit, and the aggregate that sets those bits."""
        word = exp.BitwiseRightShift(this=integer, expression=exp.Literal.number(6))
        place = exp.BitwiseAnd(this=integer.copy(), expression=exp.Literal.number(63))
        word_type, place_type = (exp.DataType.Type[name] for name in self.shift_types)
        one = exp.cast(exp.Literal.number(1), word_type)
        bit = exp.BitwiseLeftShift(this=one, expression=exp.cast(place, place_type))
        return word, exp.Anonymous(this="bit_or", expressions=[bit])

    def bits_set(self, word: exp.Expr) -> exp.Expr:
        return exp.Anonymous(this="bit_count", expressions=[word])

    def least_of_all(self, number: exp.Expr) -> exp.Expr:
        """A window function: on each row, the smallest value of all rows."""
        return exp.Window(this=exp.Min(this=number))

    def quotient(self, dividend: exp.Expr, divisor: exp.Expr) -> exp.Expr:
        """Of two whole numbers, neither negative, without the remainder."""
        return exp.IntDiv(this=dividend, expression=divisor)

    @abstractmethod
    def microseconds(self, time: exp.Expr) -> exp.Expr:
        """A date or timestamp as a whole number of microseconds since 1970, one without a zone read as UTC."""

    def wall_clock(self, instant: exp.Expr, zone: ZoneInfo) -> exp.Expr:
        """A timestamp with time zone as one without."""
        return cast(exp.AtTimeZone(this=instant, zone=exp.Literal.string(zone.key)), "timestamp")

    def parse_time(self, text: exp.Expr, pattern: str) -> exp.Expr:
        """The pattern is strptime's."""
        return exp.StrToTime(this=text, format=exp.Literal.string(pattern))

    def time(self, value: date | datetime) -> exp.Expr:
        """A literal date, timestamp, or (if it has a zone, which is UTC) timestamp with time zone."""
        if not isinstance(value, datetime):
            return exp.cast(exp.Literal.string(value.isoformat()), "date")
        kind = exp.DataType.Type.TIMESTAMPTZ if value.tzinfo else exp.DataType.Type.TIMESTAMP
        return exp.Cast(this=exp.Literal.string(value.isoformat(" ")), to=exp.DataType(this=kind))


def call(function: str, *arguments: exp.Expr | str | int) -> exp.Expr:
    """One of the engine's own functions, which sqlglot is not to translate."""
    return exp.Anonymous(this=function, expressions=[exp.convert(argument) for argument in arguments])


def cast(value: exp.Expr, kind: str, *sizes: int) -> exp.Expr:
    parameters = [exp.DataTypeParam(this=exp.Literal.number(size)) for size in sizes]
    return exp.Cast(this=value, to=exp.DataType(this=exp.DataType.Type[kind.upper()], expressions=parameters))


def type_among(types: Mapping[str, Type], declared: str, otherwise: Type) -> Type:
    """The type of the first pattern that the engine's name for it fits."""
    return next((kind for pattern, kind in types.items() if re.fullmatch(pattern, declared, re.DOTALL)), otherwise)


@contextmanager
def looking_up(table: str) -> Iterator[None]:
    """A statement that fails in here shows that the whole table cannot be read."""
    try:
        yield
    except SourceError:
        raise
    except MeasureError as error:
        raise TableError(f"{table} cannot be read. {error}") from None


def find(name: str, names: Iterable[str]) -> str | None:
    """The name that is meant: the exact one, or else the only one that differs just in case."""
    if name in names:
        return name
    alike = [other for other in names if other.casefold() == name.casefold()]
    return alike[0] if len(alike) == 1 else None


def find_table(name: str, listing: Listing) -> tuple[str, str]:
    """The schema and table that `name` or `schema.name` means."""
    for schema, table in ((listing.default_schema, name), name.partition(".")[::2]):
        if table in listing.schemas.get(schema, ()):
            return schema, table
    known = {f"{schema}.{table}": (schema, table) for schema, tables in listing.schemas.items() for table in tables}
    known |= {table: (listing.default_schema, table) for table in listing.schemas.get(listing.default_schema, [])}
    if (found := find(name, known)) is None:
        raise TableError(f"There is no table '{name}'.{suggestion(name, known)}")
    return known[found]
