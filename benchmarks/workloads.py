"""The inputs that benchmarks/commands.py times. Each takes a folder and a scale (1 or 10), writes its data and its
rowbell.yaml there, and yields the commands to run, in order."""

import json
from contextlib import closing

import duckdb

from tests import servers
from tests.engines import databases

AT = ["--at", "2026-01-01T06:00"]
NEXT = ["--at", "2026-01-02T06:00"]
ROWS = {"metric": "row_count"}
# Times in no order, long text, and keys with few and with many values. `n` numbers the rows.
EVENTS = """
SELECT n AS id, TIMESTAMP '2025-01-01' + to_seconds((hash(n) % (366 * 86400))::BIGINT) AS at,
    'k' || hash(n, 1) % {groups} AS kind, 'user-' || hash(n, 2) % ({rows} // 3) AS person,
    repeat(md5(n::TEXT), 8) AS body, CASE WHEN n % 50 > 0 THEN (hash(n, 3) % 100000) / 100 END AS amount
FROM range({rows}) AS numbers(n)
"""
COLUMNS = {"id": "int", "at": "timestamp", "kind": "text", "person": "text", "body": "text", "amount": "float"}
SUITE = [
    ROWS,
    *({"rule": "not_null", "column": column} for column in COLUMNS),
    *({"metric": name, "column": "amount"} for name in ("min", "max", "avg", "stddev", "median")),
    *({"metric": "distinct_count", "column": column} for column in ("id", "kind", "person")),
    {"rule": "matches", "column": "person", "pattern": "^user-[0-9]+$"},
    {"rule": "accepted_values", "column": "kind", "values": ["k0", "k1", "k2"]},
    {"metric": "max_length", "column": "body"},
    {"metric": "freshness"},
]


def configure(folder, source, tables=()):
    document = {"sources": {"db": source}, "defaults": {"time": "at"}, "tables": list(tables)}
    (folder / "rowbell.yaml").write_text(json.dumps(document, indent=1))


def write_events(path, rows, groups=8, options=""):
    duckdb.execute(f"COPY ({EVENTS.format(rows=rows, groups=groups)}) TO '{path}' {options}")


def suite_and_backfill(folder, source, table="events"):
    configure(folder, source, [{"table": table, "checks": SUITE}])
    yield "scan", *AT
    daily = [{**check, "bucket": "day"} for check in SUITE[:-1]]
    configure(folder, source, [{"table": table, "checks": daily, "defaults": {"expect": "none"}}])
    yield "backfill", "--since", "2025-01-01", *AT


def parquet_rows(folder, scale):
    """200,000 rows"""
    write_events(folder / "events.parquet", 200_000 * scale)
    yield from suite_and_backfill(folder, {"files": {"events": "events.parquet"}})
    yield "init", "events.parquet", "-c", "suggested.yaml"


def csv_rows(folder, scale):
    """50,000 rows"""
    write_events(folder / "events.csv", 50_000 * scale)
    yield from suite_and_backfill(folder, {"files": {"events": "events.csv"}})


def postgres_rows(folder, scale):
    """100,000 rows"""
    write_events(folder / "events.csv", 100_000 * scale)
    with servers.postgres() as url, closing(databases.Postgres(url)) as database:
        database.write("events", COLUMNS)
        with database.db.cursor().copy("COPY events FROM STDIN (FORMAT csv, HEADER)") as copy:
            copy.write((folder / "events.csv").read_bytes())
        database.execute("VACUUM ANALYZE events")
        yield from suite_and_backfill(folder, database.source, database.name("events"))


def doubled(folder, database, rows):
    """For servers that are filled by statements: 1,000 rows, copied under new ids."""
    database.write("seed", COLUMNS, duckdb.execute(EVENTS.format(rows=1000, groups=8)).fetchall())
    database.write("events", COLUMNS)
    database.execute(
        "INSERT INTO events SELECT a.id * 1000 + b.id, b.at, b.kind, a.person, b.body, b.amount"
        f" FROM seed a CROSS JOIN seed b WHERE a.id < {rows // 1000}"
    )
    yield from suite_and_backfill(folder, database.source, database.name("events"))


def mysql_rows(folder, scale):
    """30,000 rows"""
    with servers.mysql() as url, closing(databases.MySQL(url)) as database:
        yield from doubled(folder, database, 30_000 * scale)


def trino_rows(folder, scale):
    """30,000 rows"""
    with servers.trino() as url, closing(databases.Trino(url)) as database:
        yield from doubled(folder, database, 30_000 * scale)


def columns(folder, scale):
    """100 columns"""
    wide = ", ".join(f"hash(n, {k}) % {k + 2} AS c{k}" for k in range(100 * scale))
    duckdb.execute(f"COPY (SELECT {wide} FROM range(10000) AS numbers(n)) TO '{folder}/wide.parquet'")
    configure(folder, {"files": {"wide": "wide.parquet"}, "profile": {}})
    yield "scan", *AT


def files(folder, scale):
    """100 files"""
    write_events(folder / "events", 10_000 * scale, 100 * scale, "(FORMAT parquet, PARTITION_BY kind)")
    configure(folder, {"files": {"events": "events"}}, [{"table": "events", "checks": SUITE}])
    yield "scan", *AT


def groups(folder, scale):
    """100 groups"""
    write_events(folder / "events.parquet", 100_000 * scale, 100 * scale)
    check = {**ROWS, "bucket": "day", "group_by": ["kind"]}
    configure(folder, {"files": {"events": "events.parquet"}}, [{"table": "events", "checks": [check]}])
    yield "scan", *AT
    yield "scan", *NEXT
    yield ("history",)


def buckets(folder, scale):
    """36 days of hours"""
    write_events(folder / "events.parquet", 300_000)
    checks = [{**check, "bucket": "hour"} for check in SUITE[:12] if "metric" in check]
    configure(folder, {"files": {"events": "events.parquet"}}, [{"table": "events", "checks": checks}])
    yield "backfill", "--since", "2025-11-26" if scale == 1 else "2025-01-06", *AT
    yield "scan", *AT
    yield "scan", "--at", "2026-01-01T07:00"
    yield ("history",)
    yield "reset", "events"


def tables(folder, scale):
    """100 tables"""
    with duckdb.connect(folder / "many.duckdb") as db:
        for number in range(100 * scale):
            db.execute(f"CREATE TABLE t{number} AS {EVENTS.format(rows=100, groups=8)}")
    configure(
        folder, {"url": "duckdb:///many.duckdb"}, [{"table": f"t{n}", "checks": SUITE} for n in range(100 * scale)]
    )
    yield from [("validate",), ("plan",), ("scan", *AT), ("scan", *NEXT)]
    yield from [("anomalies", "list"), ("anomalies", "summary"), ("jobs", "list"), ("history",), ("report",)]


def profile(folder, scale):
    """50 PostgreSQL tables of 20 columns"""
    wide = ", ".join(f"n % {k + 2} AS a{k}, 'v' || n % {k + 3} AS b{k}" for k in range(10))
    with servers.postgres() as url, closing(databases.Postgres(url)) as database:
        for number in range(50 * scale):
            database.execute(f"CREATE TABLE t{number} AS SELECT {wide} FROM generate_series(1, 200) AS n")
        configure(folder, {**database.source, "profile": {"schemas": [database.schema]}})
        yield from [("scan", *AT), ("scan", *NEXT)]


WORKLOADS = [
    parquet_rows,
    csv_rows,
    postgres_rows,
    mysql_rows,
    trino_rows,
    columns,
    files,
    groups,
    buckets,
    tables,
    profile,
]
