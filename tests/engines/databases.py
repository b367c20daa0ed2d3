"""Writes the same table to each engine. Every database keeps to a schema of its own, and drops it when closed.

A column's type is a key of TYPES, or else goes to the engine as written.
"""

import json
import secrets
from datetime import UTC, date, datetime
from pathlib import Path

from rowbell.config.references import parse_url

DIALECTS = ("duckdb", "postgres", "mysql", "trino")
# As each of those spells them. `caseless` compares "e" equal to "É" where an engine can.
TYPES = {
    "int": ("BIGINT", "bigint", "BIGINT", "bigint"),
    "small": ("INTEGER", "integer", "INT", "integer"),
    "decimal": ("DECIMAL(24, 4)", "numeric(24, 4)", "DECIMAL(24, 4)", "decimal(24, 4)"),
    "float": ("DOUBLE", "double precision", "DOUBLE", "double"),
    "single": ("FLOAT", "real", "FLOAT", "real"),
    "text": ("VARCHAR", "text", "TEXT", "varchar"),
    "caseless": (
        "VARCHAR COLLATE NOCASE.NOACCENT",
        "text COLLATE caseless",
        "VARCHAR(100) COLLATE utf8mb4_general_ci",
        "varchar(100)",
    ),
    "bool": ("BOOLEAN", "boolean", "BOOLEAN", "boolean"),
    "date": ("DATE", "date", "DATE", "date"),
    "timestamp": ("TIMESTAMP", "timestamp", "DATETIME(6)", "timestamp(6)"),
    "timestamptz": ("TIMESTAMPTZ", "timestamptz", "TIMESTAMP(6) NULL", "timestamp(6) with time zone"),
}


def literal(text):
    return "NULL" if text is None else "'" + text.replace("'", "''") + "'"


class Database:
    dialect = "duckdb"
    holds_nan = True

    def __init__(self):
        self.schema = f"test_{secrets.token_hex(6)}"

    def name(self, table):
        """As rowbell.yaml calls it."""
        return table

    def quote(self, name):
        return '"' + name.replace('"', '""') + '"'

    def type(self, kind):
        return TYPES[kind][DIALECTS.index(self.dialect)] if kind in TYPES else kind

    def text(self, value):
        if isinstance(value, datetime):
            return value.isoformat(" ", "microseconds")
        if isinstance(value, date):
            return value.isoformat()
        return {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}.get(repr(value), str(value))

    def write(self, table, columns, rows=()):
        """`columns` maps names to types. A row is a tuple, or a dict by column."""
        self.execute(f"DROP TABLE IF EXISTS {self.quote(table)}")
        definition = ", ".join(f"{self.quote(name)} {self.type(kind)}" for name, kind in columns.items())
        self.execute(f"CREATE TABLE {self.quote(table)} ({definition})")
        self.append(table, columns, rows)

    def append(self, table, columns, rows):
        cells = [[row[name] for name in columns] if isinstance(row, dict) else row for row in rows]
        if texts := [[None if cell is None else self.text(cell) for cell in row] for row in cells]:
            self.execute(f"INSERT INTO {self.quote(table)} {self.rows(texts, columns)}")

    def rows(self, texts, columns):
        return "VALUES " + ", ".join(f"({', '.join(map(literal, row))})" for row in texts)


class DuckDBFile(Database):
    def __init__(self, folder):
        self.schema, self.path = "main", Path(folder) / "test.duckdb"
        self.source = {"url": f"duckdb:///{self.path}"}

    def execute(self, sql):
        import duckdb

        with duckdb.connect(self.path, config={"autoinstall_known_extensions": False}) as db:
            return db.execute(sql).fetchall()

    def close(self):
        pass


class Parquet(Database):
    def __init__(self, folder):
        import duckdb

        self.schema, self.folder, self.source = "main", Path(folder), {"files": {}}
        self.db = duckdb.connect(config={"autoinstall_known_extensions": False})

    def execute(self, sql):
        return self.db.execute(sql).fetchall()

    def append(self, table, columns, rows):
        super().append(table, columns, rows)
        path = self.source["files"].setdefault(table, str(self.folder / f"{len(self.source['files'])}.parquet"))
        self.execute(f"COPY {self.quote(table)} TO '{path}' (FORMAT parquet)")

    def close(self):
        self.db.close()


class Postgres(Database):
    dialect = "postgres"

    def __init__(self, url):
        import psycopg

        super().__init__()
        self.source, self.db = {"url": url}, psycopg.connect(url, autocommit=True)
        self.execute(f"CREATE SCHEMA {self.schema}; SET search_path = {self.schema}")
        self.execute("CREATE COLLATION caseless (provider = icu, locale = 'und-u-ks-level1', deterministic = false)")

    def name(self, table):
        return f"{self.schema}.{table}"

    def execute(self, sql):
        cursor = self.db.execute(sql)
        return cursor.fetchall() if cursor.description else []

    def close(self):
        self.execute(f"DROP SCHEMA {self.schema} CASCADE")
        self.db.close()


class MySQL(Database):
    dialect = "mysql"
    holds_nan = False

    def __init__(self, url):
        import pymysql

        super().__init__()
        self.url = at = parse_url(url)
        self.source = {"url": f"{url.rpartition('/')[0]}/{self.schema}"}
        self.db = pymysql.connect(host=at.host, port=at.port, user=at.user, password=at.password or "", autocommit=True)
        self.execute("SET sql_mode = 'NO_BACKSLASH_ESCAPES,STRICT_ALL_TABLES', time_zone = '+00:00'")
        self.execute(f"CREATE DATABASE {self.schema} CHARACTER SET utf8mb4")
        self.execute(f"USE {self.schema}")

    def quote(self, name):
        return "`" + name.replace("`", "``") + "`"

    def text(self, value):
        if isinstance(value, datetime) and value.tzinfo:
            value = value.astimezone(UTC).replace(tzinfo=None)
        return super().text(int(value) if isinstance(value, bool) else value)

    def execute(self, sql):
        with self.db.cursor() as cursor:
            cursor.execute(sql)
            return list(cursor.fetchall())

    def close(self):
        self.execute(f"DROP DATABASE {self.schema}")
        self.db.close()


class Trino(Database):
    dialect = "trino"

    def __init__(self, url):
        from trino import dbapi

        super().__init__()
        at = parse_url(url)
        self.source = {"url": f"{url}/{self.schema}"}
        self.db = dbapi.connect(at.host, at.port, at.user, catalog=at.path, schema=self.schema, timezone="UTC")
        self.execute(f"CREATE SCHEMA {self.schema}")

    def rows(self, texts, columns):
        """As one value, since Trino takes seconds to plan a few thousand."""
        casts = ", ".join(f"CAST(cells[{n}] AS {self.type(kind)})" for n, kind in enumerate(columns.values(), 1))
        rows = f"CAST(json_parse({literal(json.dumps(texts))}) AS array(array(varchar)))"
        return f"SELECT {casts} FROM UNNEST({rows}) AS given(cells)"

    def execute(self, sql):
        return self.db.cursor().execute(sql).fetchall()

    def close(self):
        for (table,) in self.execute("SHOW TABLES"):
            self.execute(f"DROP TABLE {self.quote(table)}")
        self.execute(f"DROP SCHEMA {self.schema}")
        self.db.close()
