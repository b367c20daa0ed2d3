"""A Trino server: `trino://USER:PASSWORD@HOST:PORT/CATALOG/SCHEMA`."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property, partial
from typing import Any

import requests
from sqlglot import exp
from trino import auth, dbapi, exceptions

from rowbell.config.references import Url
from rowbell.config.source import Source
from rowbell.config.targets import Listing
from rowbell.errors import MeasureError, SourceError, TableError
from rowbell.sources.engine import Answer, DataFile, Relation, find_table, looking_up
from rowbell.sources.pool import Pool
from rowbell.sources.trino_sql import TrinoSQL, column, failure
from rowbell.sources.urls import choice, known_options

TABLES = """
SELECT schema_name, table_name FROM information_schema.schemata
LEFT JOIN information_schema.tables ON table_schema = schema_name
WHERE schema_name <> 'information_schema' ORDER BY 1, 2
"""
UNAVAILABLE = ("CATALOG_NOT_FOUND", "SERVER_STARTING_UP", "SERVER_SHUTTING_DOWN", "NO_NODES_AVAILABLE")


class Trino(TrinoSQL):
    def __init__(self, source: Source, url: Url) -> None:
        super().__init__(source)
        self._url, self._options = url, known_options(url, ("ssl", "ssl_ca"))
        self._catalog, _, schema = url.path.partition("/")
        self._schema = schema.lower() or "default"
        implied = bool(url.password or "ssl_ca" in url.options or url.port == 443)
        self._secure = choice(url, "ssl", ("true", "false"), str(implied)) == "true"
        self._port = url.port or (443 if self._secure else 8080)
        if not (url.user and self._catalog):
            raise SourceError("The url needs a user and a catalog: trino://USER@HOST:PORT/CATALOG/SCHEMA.")
        if url.password and not self._secure:
            raise SourceError("Trino takes a password only over TLS. Remove ssl=false from the url.")
        self._pool: Pool[Any] = Pool(source.connections, self._connect, lambda cursor: True)

    def _connect(self) -> Any:
        url, session = self._url, requests.Session()
        # With each request, since REQUESTS_CA_BUNDLE would outrank the session's own.
        session.request = partial(session.request, verify=self._options.get("ssl_ca"))  # type: ignore[method-assign]
        return dbapi.Connection(
            host=url.host,
            port=self._port,
            user=url.user,
            auth=auth.BasicAuthentication(url.user or "", url.password) if url.password else None,
            http_scheme="https" if self._secure else "http",
            http_session=session,
            catalog=self._catalog,
            schema=self._schema,
            source="rowbell",
            timezone="UTC",
            session_properties={"query_max_run_time": f"{self.source.timeout.total_seconds():.0f}s"},
        ).cursor()

    def run(self, sql: str) -> Answer:
        with self._pool.lend() as cursor:
            try:
                rows = cursor.execute(sql).fetchall()
                return Answer([tuple(row) for row in rows], cursor.stats.get("physicalInputBytes") or None)
            except exceptions.TrinoQueryError as error:
                if error.error_name in UNAVAILABLE:
                    raise self._unreachable(error.message) from None
                raise failure(error.error_name or "UNKNOWN", error.message) from None
            except exceptions.TrinoDataError:
                raise MeasureError("The answer holds a value that Python cannot, such as a year 0.") from None
            except (exceptions.Error, exceptions.HttpError, OSError) as error:
                raise self._unreachable(str(error)) from None

    def _unreachable(self, reason: str) -> SourceError:
        if re.match("error 40[13]", reason):
            reason = "it refused the user or the password"
        reason = reason.rpartition("Caused by ")[2].partition("\n")[0][:300]
        return SourceError(f"Trino at {self._url.host}:{self._port} cannot be reached: {reason}")

    def interrupt(self) -> None:
        for cursor in self._pool.busy():
            with suppress(exceptions.Error, exceptions.HttpError, OSError):
                cursor.cancel()

    def close(self) -> None:
        for cursor in self._pool.drain():
            cursor.connection.close()

    @cached_property
    def _listing(self) -> Listing:
        schemas: dict[str, list[str]] = {}
        for schema, table in self.run(TABLES).rows:
            schemas.setdefault(schema, []).extend([table] if table else [])
        return Listing(schemas, self._schema)

    def listing(self) -> Listing:
        return self._listing

    def relation(self, table: str, files: Sequence[DataFile] | None = None) -> Relation:
        # Names here have no case, and listing a large catalog is slow: only a name that fails is searched for.
        schema, _, name = table.rpartition(".")
        with suppress(TableError):
            return self._relation(table, schema or self._schema, name)
        return self._relation(table, *find_table(table, self.listing()))

    def _relation(self, table: str, schema: str, name: str) -> Relation:
        expression = exp.table_(name, db=schema, quoted=True)
        with looking_up(table):
            rows = self.run(f"SHOW COLUMNS FROM {self.sql(expression)}").rows
        return Relation(table, expression, [column(name, declared) for name, declared, *_ in rows])
