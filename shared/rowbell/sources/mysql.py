"""MySQL 8 and MariaDB."""

import re
import ssl
from collections.abc import Sequence
from contextlib import closing, suppress
from datetime import UTC, date, datetime
from functools import cached_property
from typing import Any
from zoneinfo import ZoneInfo

import pymysql
from pymysql.constants import ER, FIELD_TYPE
from sqlglot import exp

from rowbell.config.references import Url
from rowbell.config.source import Source
from rowbell.config.targets import Listing
from rowbell.errors import MeasureError, SourceError, TimedOut
from rowbell.sources import patterns
from rowbell.sources.engine import (
    Answer,
    Column,
    DataFile,
    Engine,
    Relation,
    Type,
    call,
    cast,
    find_table,
    looking_up,
    type_among,
)
from rowbell.sources.offsets import offsets
from rowbell.sources.pool import Pool
from rowbell.sources.urls import choice, known_options

TYPES: dict[str, Type] = {
    r"bit\(1\)": "boolean",
    r"((tiny|small|medium|big)?int|year)\b.*": "integer",
    r"decimal\b.*": "decimal",
    r"(float|double)\b.*": "float",
    r"((var)?char|(tiny|medium|long)?text)\b.*": "text",
    r"(enum|set|uuid|inet[46])\b.*": "label",
    "date": "date",
    r"datetime\b.*": "timestamp",
    r"timestamp\b.*": "timestamptz",
    r"(bit|time|(var)?binary|(tiny|medium|long)?blob)\b.*": "other",
}
TINYINT = " If it holds numbers, add ?tinyint1=integer to the source's url."
TABLES = """
SELECT schema_name, NULL, database() FROM information_schema.schemata WHERE schema_name NOT IN {system}
UNION ALL SELECT table_schema, table_name, database() FROM information_schema.tables
WHERE table_schema NOT IN {system} AND table_type <> 'SEQUENCE' ORDER BY 1, 2
""".format(system=("information_schema", "mysql", "performance_schema", "sys"))
# For one table at a time, since MariaDB opens each table whose size it is asked for.
SIZE = "SELECT max(table_rows) FROM information_schema.tables WHERE table_schema = {} AND table_name = {}"
SETTINGS = {
    # In place of the server's, whose ANSI_QUOTES or NO_BACKSLASH_ESCAPES would change what our SQL means.
    "sql_mode": "'ONLY_FULL_GROUP_BY,NO_UNSIGNED_SUBTRACTION'",
    "time_zone": "'+00:00'",
    "sql_select_limit": 2**64 - 1,
    "div_precision_increment": 30,  # or a quotient, a mean or a variance keeps four decimal places
}
ON_MARIADB = {
    "default_regex_flags": "''",
    "max_sort_length": 65_536,  # groups that agree on this many bytes may be merged; it is 1,024 by default
    "sort_buffer_size": "GREATEST(@@sort_buffer_size, 4194304)",  # which must hold some such keys
}
CONNECT_SECONDS = 10
TIMED_OUT = (1317, 1969, 3024)
# These errors are found before any row is read, so their text cannot quote one.
STATIC = (
    1038, 1044, 1049, 1052, 1054, 1055, 1064, 1111, 1114, 1139, 1140, 1142, 1143, 1146, 1235, 1241, 1242, 1267, 1271,
    1305, 1356, 1370, 1449, 1582, 1630, 1792, *range(3685, 3701),
)  # fmt: skip
# The server only warns of these, and goes on with a NULL or a 0 where other engines stop.
WARNINGS = {1139: "a pattern could not be matched to the end", 1411: "a value does not fit the format of its time"}
TIME_FIELDS = {**{code: f"%{code}" for code in "YymdHISfpbj"}, "M": "%i", "B": "%M"}
SSL_MODES = ("preferred", "disabled", "required", "verify_ca", "verify_identity")
OPTIONS = ("ssl_mode", "ssl_ca", "ssl_cert", "ssl_key", "tinyint1")


class MySQL(Engine):
    dialect = "mysql"
    has_percentile = False
    types_with_nan = ()

    def __init__(self, source: Source, url: Url) -> None:
        super().__init__(source)
        self._url, self._options = url, known_options(url, OPTIONS)
        self._ssl_mode = choice(url, "ssl_mode", SSL_MODES, _implied_ssl_mode(self._options))
        self._tinyint_is_boolean = choice(url, "tinyint1", ("boolean", "integer"), "boolean") == "boolean"
        self._pool = Pool(source.connections, self._connect, lambda connection: connection.open)
        self._exact_collation = ""  # known once connected, which looking a table up has done

    def _connect(self) -> "pymysql.Connection[Any]":
        url, seconds = self._url, self.source.timeout.total_seconds()
        try:
            connection = pymysql.connect(
                host=url.host, port=url.port or 3306, user=url.user, password=(url.password or "").encode(),
                database=url.path or None, charset="utf8mb4", autocommit=True, program_name="rowbell",
                connect_timeout=CONNECT_SECONDS, read_timeout=CONNECT_SECONDS, **self._tls(),
            )  # fmt: skip
            with connection.cursor() as cursor:
                # A proxy may greet under another name, so the server itself is asked.
                cursor.execute("SELECT version() LIKE '%MariaDB%'")
                if cursor.fetchall()[0][0]:
                    self._exact_collation = "utf8mb4_nopad_bin"
                    own = {"max_statement_time": seconds, **ON_MARIADB}
                else:
                    self._exact_collation, own = "utf8mb4_0900_bin", {"max_execution_time": int(seconds * 1000)}
                cursor.execute("SET " + ", ".join(f"{key} = {value}" for key, value in (SETTINGS | own).items()))
                cursor.execute("SET SESSION TRANSACTION READ ONLY")
                cursor.execute(f"DO '' COLLATE {self._exact_collation}")
        except (pymysql.Error, OSError, RuntimeError) as error:
            too_old = error.args[0] == ER.UNKNOWN_COLLATION
            reason = "it is older than MySQL 8.0.17, and cannot compare text exactly" if too_old else error.args[-1]
            raise SourceError(f"MySQL at {url.host}:{url.port or 3306} cannot be reached: {reason}") from None
        # The driver has one timeout for the greeting and for answers, and no public way to change it.
        connection._read_timeout = seconds + 6 * CONNECT_SECONDS  # type: ignore[attr-defined]
        connection.decoders[FIELD_TYPE.BIT] = int.from_bytes  # type: ignore[assignment]
        return connection

    def _tls(self) -> dict[str, Any]:
        if self._ssl_mode in ("preferred", "disabled"):
            return {"ssl_disabled": self._ssl_mode == "disabled"}
        try:
            context = ssl.create_default_context(cafile=self._options.get("ssl_ca"))
            if certificate := self._options.get("ssl_cert"):
                context.load_cert_chain(certificate, self._options.get("ssl_key"))
        except OSError as error:
            raise SourceError(f"The url's ssl_ca, ssl_cert or ssl_key cannot be read: {error.strerror}.") from None
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # which the certificates that servers make for themselves fail
        context.check_hostname = self._ssl_mode == "verify_identity"
        context.verify_mode = ssl.CERT_NONE if self._ssl_mode == "required" else ssl.CERT_REQUIRED
        return {"ssl": context}

    def run(self, sql: str) -> Answer:
        with self._pool.lend() as connection:
            try:
                with connection.cursor() as cursor:
                    cursor.execute(sql)
                    rows = list(cursor.fetchall())
                    if cursor.warning_count and cursor.execute("SHOW WARNINGS"):
                        for _, code, _ in cursor.fetchall():
                            if code in WARNINGS:
                                raise MeasureError(f"The statement failed: {WARNINGS[code]}.")
                return Answer(rows)
            except pymysql.Error as error:
                if error.args[0] in TIMED_OUT:
                    raise TimedOut("The statement ran longer than the source's `timeout`, or was cancelled.") from None
                if not connection.open:
                    raise SourceError(f"The connection to MySQL at {self._url.host} was lost.") from None
                raise MeasureError(f"The statement failed: {_reason(error)}") from None

    def interrupt(self) -> None:
        for busy in self._pool.busy():
            with suppress(SourceError, pymysql.Error), closing(self._connect()) as connection:
                connection.query(f"KILL QUERY {busy.thread_id()}")  # type: ignore[no-untyped-call]

    def close(self) -> None:
        for connection in self._pool.drain():
            connection.close()

    @cached_property
    def _listing(self) -> Listing:
        rows, schemas = self.run(TABLES).rows, dict[str, list[str]]()
        for schema, table, _ in rows:
            schemas.setdefault(schema, []).extend([table] if table else [])
        return Listing(schemas, (rows[0][2] if rows else None) or self._url.path)

    def listing(self) -> Listing:
        return self._listing

    def relation(self, table: str, files: Sequence[DataFile] | None = None) -> Relation:
        schema, name = find_table(table, self.listing())
        expression = exp.table_(name, db=schema, quoted=True)
        with looking_up(table):
            rows = self.run(f"SHOW COLUMNS FROM {self.sql(expression)}").rows
            [(size,)] = self.run(SIZE.format(*(self.sql(exp.convert(each)) for each in (schema, name)))).rows
        columns = [self._column(name, declared) for name, declared, *_ in rows]
        return Relation(table, expression, columns, size or None)

    def _column(self, name: str, declared: str) -> Column:
        declared = re.sub(r" /\*[^']*\*/$", "", declared)  # MariaDB's note on how it is stored
        if declared == "tinyint(1)" and self._tinyint_is_boolean:
            return Column(name, "boolean", declared, hint=TINYINT)
        return Column(name, type_among(TYPES, declared, "opaque"), declared)

    def exact(self, value: exp.Expr, column: Column) -> exp.Expr:
        # The cast converts to the connection's utf8mb4. The older utf8mb4_bin would ignore trailing spaces.
        return exp.Collate(this=cast(value, "char"), expression=exp.var(self._exact_collation))

    def as_text(self, value: exp.Expr, column: Column) -> exp.Expr:
        return call("HEX", value) if re.search("bit|binary|blob", column.declared) else super().as_text(value, column)

    def widened(self, single: exp.Expr) -> exp.Expr:
        # A float's text has six digits on MariaDB, which may be too few, and sometimes seventeen on MySQL.
        def rounded(digits: int) -> exp.Expr:
            size = call("FLOOR", call("LOG10", call("ABS", single.copy())))
            return call("ROUND", cast(single.copy(), "double"), exp.Sub(this=exp.convert(digits - 1), expression=size))

        enough = [exp.If(this=cast(rounded(digits), "float").eq(single), true=rounded(digits)) for digits in (6, 7, 8)]
        return exp.Case(ifs=enough, default=cast(single, "double"))

    def finds(self, text: exp.Expr, pattern: str) -> exp.Expr:
        # MariaDB has no REGEXP_LIKE, which is all that sqlglot writes.
        return exp.GT(this=call("REGEXP_INSTR", text, patterns.regex(pattern)), expression=exp.Literal.number(0))

    def is_time(self, time: exp.Expr) -> exp.Expr:
        parts = call("LEAST", call("MONTH", time.copy()), call("DAYOFMONTH", time))
        return exp.GT(this=parts, expression=exp.Literal.number(0))

    def least_of_all(self, number: exp.Expr) -> exp.Expr:
        # For MIN, MariaDB would read all rows again for each row.
        order = exp.Order(expressions=[exp.Ordered(this=number.copy(), nulls_first=False)])
        return exp.Window(this=exp.FirstValue(this=number), order=order)

    def microseconds(self, time: exp.Expr) -> exp.Expr:
        return call("TIMESTAMPDIFF", exp.var("MICROSECOND"), "1970-01-01", time)

    def wall_clock(self, instant: exp.Expr, zone: ZoneInfo) -> exp.Expr:
        # Many servers have no time-zone tables, so the statement brings its own.
        changes, seconds = offsets(zone)
        number = call("INTERVAL", call("UNIX_TIMESTAMP", instant.copy()), -1, *changes)
        return call("TIMESTAMPADD", exp.var("SECOND"), cast(call("ELT", number, *seconds), "bigint"), instant)

    def parse_time(self, text: exp.Expr, pattern: str) -> exp.Expr:
        if pattern.endswith("%z"):
            digits = call("REPLACE", call("REGEXP_SUBSTR", text.copy(), "[+-][0-9]{2}:?[0-9]{2}$"), ":", "")
            offset = call("COALESCE", call("INSERT", call("NULLIF", digits, ""), 4, 0, ":"), "+00:00")
            return call("CONVERT_TZ", self.parse_time(text, pattern.removesuffix("%z")), offset, "+00:00")
        # A month or a day that the pattern leaves out would be read as 0.
        missing = [field for field, given in (("%m", "%[mbBj]"), ("%d", "%[dj]")) if not re.search(given, pattern)]
        text = call("CONCAT", "01 " * len(missing), text) if missing else text
        return call("STR_TO_DATE", text, " ".join([*missing, patterns.time_format(pattern, TIME_FIELDS)]))

    def time(self, value: date | datetime) -> exp.Expr:
        if not isinstance(value, datetime):
            return super().time(value)
        wall = value.astimezone(UTC).replace(tzinfo=None) if value.tzinfo else value
        return cast(exp.Literal.string(wall.isoformat(" ")), "datetime", 6)


def _implied_ssl_mode(options: dict[str, str]) -> str:
    return "verify_identity" if "ssl_ca" in options else "required" if "ssl_cert" in options else "preferred"


def _reason(error: pymysql.Error) -> str:
    """Errors met while reading rows may quote a cell, so those are named by their number alone."""
    code = error.args[0]
    if code in STATIC:
        return str(error.args[-1])
    name = next((name for name, number in vars(ER).items() if number == code), "refused")
    return f"{'a number is out of range' if code == 1690 else name.lower().replace('_', ' ')} (error {code})"
