"""Athena: `athena://REGION/DATABASE?workgroup=NAME&output=s3://BUCKET/PREFIX`. Glue knows its tables."""

import re
import secrets
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from decimal import Decimal
from functools import cached_property
from hashlib import sha256
from itertools import count
from threading import Lock
from typing import Any

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from pydantic import ByteSize
from sqlglot import exp

from rowbell.config.references import Url
from rowbell.config.source import Source
from rowbell.config.targets import Listing
from rowbell.errors import MeasureError, SourceError, StillRunning, TimedOut, TooCostly
from rowbell.sources.engine import Answer, Column, DataFile, Relation, find_table, looking_up
from rowbell.sources.trino_sql import TrinoSQL, column, failure
from rowbell.sources.urls import known_options

Json = dict[str, Any]
MAX_SCAN = ByteSize(100 * 10**9)
LONGEST_SQL = 262_144  # bytes
ATTEMPTS = 3  # at a statement that Athena failed through a fault of its own
FIRST_PAUSE, LONGEST_PAUSE = 0.1, 2.0  # seconds. Between two looks, a statement can pass `max_scan` unseen
THROTTLED = ("TooManyRequestsException", "ThrottlingException")
UNSEEN = ("EntityNotFoundException", "AccessDeniedException")
VALUES: dict[str, Callable[[str], Any]] = {
    **dict.fromkeys(("tinyint", "smallint", "integer", "bigint"), int),
    **dict.fromkeys(("real", "float", "double"), float),
    "decimal": Decimal,
    "boolean": "true".__eq__,
}


class Athena(TrinoSQL):
    def __init__(self, source: Source, url: Url) -> None:
        super().__init__(source)
        options = known_options(url, ("workgroup", "output", "catalog", "catalog_id"))
        if url.user or url.port or not re.fullmatch(r"([a-z]+(-[a-z]+)+-\d+)?", url.host):
            raise SourceError("Write the url as athena://REGION/DATABASE. Credentials come from the AWS environment.")
        if ("catalog" in options) != ("catalog_id" in options):
            raise SourceError("Give both catalog, its name in Athena, and catalog_id, its id in Glue; or neither.")
        self._region, self._database = url.host or None, url.path.lower() or "default"
        self._catalog = {"CatalogId": options["catalog_id"]} if "catalog_id" in options else {}
        self._where = {
            "WorkGroup": options.get("workgroup", "primary"),
            "QueryExecutionContext": {"Catalog": options.get("catalog", "AwsDataCatalog"), "Database": self._database},
            **({"ResultConfiguration": {"OutputLocation": options["output"]}} if "output" in options else {}),
        }
        self._scan_id = secrets.token_hex()
        self._deadline: datetime | None = None
        self._clients: dict[str, Any] = {}
        self._making = Lock()
        self._running: set[str] = set()

    def probe(self) -> None:
        self.run("SELECT 1")  # Glue answers whatever is wrong with the workgroup

    def begin(self, scan_id: str, deadline: datetime | None) -> None:
        self._scan_id, self._deadline = scan_id, deadline

    def moment(self, now: datetime) -> datetime:
        if self._deadline is None:  # nothing will pick this scan up
            return now
        # It reads no data, and its token brings the first answer back each time.
        [(seconds,)] = self.run("SELECT to_unixtime(current_timestamp)").rows
        return datetime.fromtimestamp(seconds, UTC)

    def run(self, sql: str) -> Answer:
        return self._answer(sql)[0]

    def _answer(self, sql: str) -> tuple[Answer, list[Json]]:
        if len(sql.encode()) > LONGEST_SQL:
            raise MeasureError("The statement is longer than Athena's limit of 256 KB. Shorten its lists of values.")
        scanned = 0
        for attempt in count(1):
            token = sha256(f"{self._scan_id} {attempt} {self._where} {sql}".encode()).hexdigest()
            query = self._call("start_query_execution", QueryString=sql, ClientRequestToken=token, **self._where)
            execution, error = self._wait(query["QueryExecutionId"])
            scanned += _scanned(execution)
            if error is None:
                break
            passing = execution["Status"].get("AthenaError", {}).get("Retryable") and not isinstance(error, TooCostly)
            if not passing or attempt == ATTEMPTS:
                error.bytes_scanned = scanned
                raise error
        rows, columns = self._results(query["QueryExecutionId"])
        return Answer(rows, scanned), columns

    def _wait(self, query: str) -> tuple[Json, MeasureError | None]:
        """A query that is still running at the deadline is left to run."""
        self._running.add(query)
        try:
            waits = self._waits()
            while True:
                waited = next(waits)
                execution = self._call("get_query_execution", QueryExecutionId=query)["QueryExecution"]
                if execution["Status"]["State"] not in ("QUEUED", "RUNNING"):
                    return execution, self._overrun(execution) or _failure(execution["Status"])
                if error := self._overrun(execution, waited):
                    self._call("stop_query_execution", QueryExecutionId=query)
                    return execution, error
        except (KeyboardInterrupt, MeasureError):
            self._stop(query)
            raise
        finally:
            self._running.discard(query)

    def _overrun(self, execution: Json, waited: float = 0) -> TooCostly | None:
        """Also for a query that finished between two looks, or it would be paid for at every scan in silence."""
        if _scanned(execution) > (most := self.source.max_scan or MAX_SCAN):
            return TooCostly(
                f"The statement read more than the source's `max_scan` of {most.human_readable(decimal=True)}."
                " Give the table a `partition` and the check a window, or raise `max_scan`."
            )
        seconds = max(waited, execution.get("Statistics", {}).get("TotalExecutionTimeInMillis", 0) / 1000)
        if seconds >= self.source.timeout.total_seconds() and execution["Status"]["State"] != "SUCCEEDED":
            return TimedOut("The statement ran longer than the source's `timeout`.")
        return None

    def _waits(self) -> Iterator[float]:
        """Gives the seconds waited so far: at once, and then after ever longer pauses."""
        waited, pause = 0.0, FIRST_PAUSE
        while True:
            yield waited
            if self._deadline and datetime.now(UTC) >= self._deadline:
                raise StillRunning
            time.sleep(pause)
            waited, pause = waited + pause, min(1.5 * pause, LONGEST_PAUSE)

    def _results(self, query: str) -> tuple[list[tuple[Any, ...]], list[Json]]:
        pages = [self._call("get_query_results", QueryExecutionId=query)]
        while token := pages[-1].get("NextToken"):
            pages.append(self._call("get_query_results", QueryExecutionId=query, NextToken=token))
        columns = pages[0]["ResultSet"]["ResultSetMetadata"]["ColumnInfo"]
        readers = [VALUES.get(each["Type"], str) for each in columns]
        rows = [row["Data"] for page in pages for row in page["ResultSet"]["Rows"]][1:]  # the first has the names
        return [tuple(_read(read, cell) for read, cell in zip(readers, row, strict=True)) for row in rows], columns

    def _call(self, operation: str, **arguments: Any) -> Any:
        """Waits for as long as a statement may run while the account's quota of queries or of calls is used up."""
        with _explained():
            waits = self._waits()
            while True:
                waited = next(waits)
                try:
                    return getattr(self._client("athena"), operation)(**arguments)
                except ClientError as error:
                    if _code(error) not in THROTTLED or waited >= self.source.timeout.total_seconds():
                        raise

    def _client(self, service: str) -> Any:
        make: Any = boto3.client
        with self._making:  # clients may be shared among threads, but the session that makes them may not
            if service not in self._clients:
                config = Config(retries={"mode": "standard"}, connect_timeout=10, max_pool_connections=64)
                self._clients[service] = make(service, region_name=self._region, config=config)
            return self._clients[service]

    def _stop(self, query: str) -> None:
        with suppress(ClientError, BotoCoreError):
            self._client("athena").stop_query_execution(QueryExecutionId=query)

    def interrupt(self) -> None:
        for query in list(self._running):
            self._stop(query)

    def close(self) -> None:
        while self._clients:
            self._clients.popitem()[1].close()

    def _names(self, operation: str, key: str, **arguments: str) -> list[str]:
        pages = self._client("glue").get_paginator(operation).paginate(**self._catalog, **arguments)
        return sorted(each["Name"] for page in pages for each in page[key])

    @cached_property
    def _listing(self) -> Listing:
        schemas = {}
        with _explained():
            for database in self._names("get_databases", "DatabaseList"):
                with _unless_unseen():
                    schemas[database] = self._names("get_tables", "TableList", DatabaseName=database)
        return Listing(schemas, self._database)

    def listing(self) -> Listing:
        return self._listing

    def relation(self, table: str, files: Sequence[DataFile] | None = None) -> Relation:
        database, _, name = table.lower().rpartition(".")
        database, stored = database or self._database, {}
        with _explained(), _unless_unseen():
            stored = self._client("glue").get_table(DatabaseName=database, Name=name, **self._catalog)["Table"]
        if not stored:
            database, name = find_table(table, self.listing())
        expression = exp.table_(name, db=database, quoted=True)
        # Glue's columns are not always Athena's: a Delta table has none there, and Iceberg's times lose their zone.
        with looking_up(table):
            _, columns = self._answer(self.sql(exp.select("*").from_(expression).limit(0)))
        nested = {each["Name"]: each.get("Type") for each in stored.get("StorageDescriptor", {}).get("Columns", ())}
        typed = [_column(each, nested.get(each["Name"])) for each in columns]
        return Relation(table, expression, typed, partitions=tuple(k["Name"] for k in stored.get("PartitionKeys", ())))


def _column(described: Json, in_glue: str | None) -> Column:
    """Results name a type without its parts. Times get the most digits that Athena keeps, so that a cursor does."""
    declared = described["Type"].replace("timestamp", "timestamp(6)")
    if declared == "decimal":
        declared = f"decimal({described['Precision']},{described['Scale']})"
    found = column(described["Name"], declared)
    return found._replace(declared=in_glue) if in_glue and found.type == "opaque" else found


def _read(read: Callable[[str], Any], cell: Json) -> Any:
    return read(cell["VarCharValue"]) if "VarCharValue" in cell else None


def _scanned(execution: Json) -> int:
    return int(execution.get("Statistics", {}).get("DataScannedInBytes", 0))


def _failure(status: Json) -> MeasureError | None:
    if status["State"] == "SUCCEEDED":
        return None
    if status["State"] == "CANCELLED":
        return TooCostly("The statement was cancelled, by someone or by its workgroup's limit on data scanned.")
    reason = status.get("StateChangeReason", "")
    if named := re.match(r"([A-Z][A-Z_]+): (.*)", reason, re.DOTALL):
        return failure(named[1], named[2])
    if re.match(r"Insufficient|Access denied|Permission denied|Unable to verify|Query exhausted", reason, re.I):
        return MeasureError(f"The statement failed: {reason.splitlines()[0]}")
    kind = status.get("AthenaError", {}).get("ErrorType", "unknown")
    return MeasureError(f"The statement failed with Athena's error type {kind}. Its history of queries says more.")


def _code(error: ClientError) -> str:
    return error.response["Error"].get("Code", "")


@contextmanager
def _unless_unseen() -> Iterator[None]:
    try:
        yield
    except ClientError as error:
        if _code(error) not in UNSEEN:
            raise


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except ClientError as error:
        message = error.response["Error"].get("Message", "")
        if error.response.get("AthenaErrorCode") == "MALFORMED_QUERY":
            raise failure("SYNTAX_ERROR", message) from None
        raise SourceError(f"Athena cannot be used: {message} ({_code(error)})") from None
    except BotoCoreError as error:
        raise SourceError(f"Athena cannot be reached: {str(error).rstrip('.')}.") from None
