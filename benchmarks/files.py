"""Time and peak memory of reading files: python benchmarks/files.py large|small|many|wide [SIZE]."""

import argparse
import resource
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from rowbell.config.source import Source
from rowbell.sources.files import Files

HEADER = "id,placed,region,sku,amount,quantity,paid,note\n"
QUESTION = "count(*), count(DISTINCT id), count(DISTINCT sku), avg(amount), max(placed)"


def row(n):
    placed = f"2025-{n % 12 + 1:02}-{n % 28 + 1:02} {n % 24:02}:{n % 60:02}:{n % 59:02}"
    paid = "true" if n % 3 else "false"
    note = f'"Order {n}, by web"'
    return f"{n},{placed},R{n % 8},SKU-{n * 7919 % 1_000_003:08},{n * 31 % 99_991 / 100},{n % 9},{paid},{note}\n"


def write(path, rows):
    with path.open("w") as out:
        out.write(HEADER)
        out.writelines(map(row, rows))
    return str(path)


def large(folder, megabytes=2048):
    """One CSV file."""
    with (folder / "large.csv").open("w") as out:
        out.write(HEADER)
        start = 0
        while out.tell() < megabytes << 20:
            out.writelines(map(row, range(start, start := start + 10_000)))
    return {"large": out.name}


def small(folder, tables=130):
    """Tables of 1,000 rows each."""
    return {f"t{n}": write(folder / f"{n}.csv", range(1000)) for n in range(tables)}


def many(folder, files=1000):
    """One table in files of 10 rows each."""
    for n in range(files):
        write(folder / f"{n}.csv", range(n * 10, n * 10 + 10))
    return {"many": str(folder)}


def wide(folder, columns=5000):
    """One table of 100 rows."""
    extra = range(columns - HEADER.count(",") - 1)
    lines = ["".join(f"c{c}," for c in extra) + HEADER]
    lines += ["".join(f"{n * c}," for c in extra) + row(n) for n in range(100)]
    (folder / "wide.csv").write_text("".join(lines))
    return {"wide": str(folder / "wide.csv")}


def main():
    workloads = {workload.__name__: workload for workload in (large, small, many, wide)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", choices=workloads)
    parser.add_argument("size", type=int, nargs="*")
    arguments = parser.parse_args()
    with TemporaryDirectory() as folder:
        tables = workloads[arguments.workload](Path(folder), *arguments.size)
        wall, cpu, rows = time.perf_counter(), time.process_time(), 0
        engine = Files(Source(files=tables))
        for table in tables:
            relation = engine.relation(table)
            rows += engine.run(f"SELECT {QUESTION} FROM {engine.sql(relation.expression)}").rows[0][0]
            engine.release(table)
        engine.close()
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
    print(f"{rows:,} rows: {wall:.1f} s wall, {cpu:.1f} s CPU, {peak} MB peak memory")


if __name__ == "__main__":
    main()
