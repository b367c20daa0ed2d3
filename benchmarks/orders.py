"""Rowbell's side of the comparison with other tools: python -m benchmarks.orders

A table of orders with 16 columns, in time order. `suite` is 50 checks on all of it, `small` the same on 1,000 rows, and
`backfill` 10 checks for each of 8 regions on each of 90 days. Each run starts with no state. `Over engine` is the whole
command's time as a multiple of the time that it waits for statements.
"""

import shutil
from contextlib import closing
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import duckdb

from benchmarks.commands import timed
from benchmarks.workloads import configure
from tests import servers
from tests.engines.databases import Postgres

ROUNDS, AT = 3, ["--at", "2025-04-01T06:00"]
SETS = {"region": [f"region{n}" for n in range(8)], "status": [f"state{n}" for n in range(5)]}
SETS["currency"] = ["CHF", "EUR", "SEK", "USD"]
PATTERNS = {"email": "^[a-z0-9._]+@[a-z0-9.]+[.][a-z]{2,}$", "sku": "^SKU-[0-9]{8}$", "country": "^[A-Z]{2}$"}
# Each column's type in PostgreSQL, and its value in row n of {rows}.
COLUMNS = {
    "id": ("bigint", "n"),
    "at": ("timestamp", "TIMESTAMP '2025-01-01' + to_seconds(n * 90 * 86400 // {rows})"),
    "shipped": ("timestamp", 'CASE WHEN n % 10 > 0 THEN "at" + to_hours((hash(n) % 100)::INT) END'),
    "customer": ("bigint", "(hash(n, 1) % ({rows} // 10))::BIGINT"),
    **{name: ("text", f"{values}[1 + (hash(n, '{name}') % {len(values)})::INT]") for name, values in SETS.items()},
    "country": ("text", "chr(65 + (hash(n, 2) % 25)::INT) || chr(65 + (n % 2)::INT)"),
    "email": ("text", "CASE WHEN n % 50 > 0 THEN 'buyer' || hash(n, 3) % (2 * {rows}) || '@mail.example.com' END"),
    "sku": ("text", "printf('SKU-%08d', (hash(n, 4) % ({rows} // 5))::INT)"),
    "amount": ("numeric(12, 2)", "(hash(n, 5) % 100100 / 100)::DECIMAL(12, 2)"),
    "discount": ("float8", "hash(n, 6) % 500 / 1000"),
    "weight": ("float8", "hash(n, 7) / 6.1e17"),
    "quantity": ("integer", "(hash(n, 8) % 21)::INT"),
    "rating": ("integer", "nullif(hash(n, 9) % 6, 0)::INT"),
    "gift": ("boolean", "n % 9 = 0"),
}
RANGES = {"amount": (0, 1000), "discount": (0, 1), "weight": (0, 30), "quantity": (1, 100), "rating": (1, 5)}


def metrics(names, columns):
    return [{"metric": name, "column": column, "expect": "none"} for name in names for column in columns]


SUITE = [
    {"metric": "row_count", "expect": {"min": 1}},
    {"metric": "freshness", "expect": "none"},
    *({"rule": "not_null", "column": column} for column in COLUMNS),
    *({"rule": "between", "column": column, "min": low, "max": high} for column, (low, high) in RANGES.items()),
    *({"rule": "accepted_values", "column": column, "values": values} for column, values in SETS.items()),
    *({"rule": "matches", "column": column, "pattern": pattern} for column, pattern in PATTERNS.items()),
    *({"rule": "length", "column": column, "min": 2, "max": 254} for column in PATTERNS),
    *({"rule": "compare", "column": a, "op": ">=", "other": b} for a, b in [("shipped", "at"), ("amount", "discount")]),
    *metrics(["min", "max"], ["amount", "weight", "quantity"]),
    *metrics(["avg"], ["amount", "discount", "weight"]),
    *metrics(["stddev", "median"], ["amount", "weight"]),
    *metrics(["duplicate_count"], ["id", "email", "sku"]),
]
DAILY = [
    SUITE[0],
    *({"rule": "not_null", "column": column} for column in ("email", "amount")),
    {"rule": "accepted_values", "column": "status", "values": SETS["status"]},
    {"rule": "matches", "column": "email", "pattern": PATTERNS["email"]},
    *metrics(["avg", "max", "stddev", "median"], ["amount"]),
    *metrics(["duplicate_count"], ["sku"]),
]


def orders(rows):
    values = ", ".join(f'{value.format(rows=rows)} AS "{name}"' for name, (_, value) in COLUMNS.items())
    return f"SELECT {values} FROM range({rows}) AS numbers(n)"


def report(workload, folder, source, table):
    backfill = workload.startswith("backfill")
    checks = [{**check, "bucket": "day", "group_by": ["region"]} for check in DAILY] if backfill else SUITE
    configure(folder, source, [{"table": table, "checks": checks}])
    costs = []
    for _ in range(1 + ROUNDS):
        shutil.rmtree(folder / ".rowbell", ignore_errors=True)
        costs.append(timed(["backfill", "--since", "2025-01-01", *AT] if backfill else ["scan", *AT], folder))
    seconds, megabytes, in_engine = (median(each) for each in list(zip(*costs[1:], strict=True))[1:])
    print(f"| `{workload}` | {seconds:.2f} | {megabytes:.0f} | {seconds / max(in_engine, 0.001):.1f} |", flush=True)


def main():
    print("| Workload | Seconds | MB | Over engine |\n|---|---|---|---|")
    with TemporaryDirectory() as name, servers.postgres() as url, closing(Postgres(url)) as server:
        folder = Path(name)
        for works, in_files, in_server in [(["small"], 1000, 1000), (["suite", "backfill"], 5_000_000, 1_000_000)]:
            with duckdb.connect(folder / "shop.duckdb") as db:
                db.execute(f"CREATE OR REPLACE TABLE orders AS {orders(in_files)}")
                db.execute(f"COPY orders TO '{folder}/orders.parquet'; COPY ({orders(in_server)}) TO '{folder}/o.csv'")
            server.write("orders", {name: kind for name, (kind, _) in COLUMNS.items()})
            with server.db.cursor().copy("COPY orders FROM STDIN (FORMAT csv, HEADER)") as copy:
                copy.write((folder / "o.csv").read_bytes())
            server.execute("CREATE INDEX ON orders (at)")
            server.execute("VACUUM (FREEZE, ANALYZE) orders")
            for work in works:
                report(f"{work}-postgres", folder, server.source, server.name("orders"))
                report(f"{work}-duckdb", folder, {"url": "duckdb:///shop.duckdb"}, "orders")
                report(f"{work}-parquet", folder, {"files": {"orders": "orders.parquet"}}, "orders")


if __name__ == "__main__":
    main()
