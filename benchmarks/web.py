"""How long each page of `rowbell serve` takes with 1,000 tables and 50,000 anomalies.

    python benchmarks/web.py [--open N] [--keep DIR]

The state is written straight into the store: a month of points for each table, a year of them for the first, and a
week of nightly jobs over all tables. Each page is fetched over HTTP from a server in this process.
"""

import argparse
import gc
import random
import statistics
import threading
import time
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from math import sin
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.request import ProxyHandler, build_opener

from rowbell.anomalies.subject import Subject, id_prefix
from rowbell.config.check import Check
from rowbell.config.table import Table
from rowbell.messages import Request, Statement, new_job_id
from rowbell.model import Anomaly, Entry, Point, digest, group_key
from rowbell.stages.local import Folder
from rowbell.store.anomalies import open_in, saving
from rowbell.store.history import Page, row_of, shelf_of, time_key
from rowbell.store.jobs import SCANS, TableScan, jobs
from rowbell.store.store import Change
from rowbell.store.tables import HEALTH, TABLES, Health
from rowbell.web.server import Server

TABLE_COUNT, ANOMALY_COUNT, NIGHTS = 1000, 50_000, 7
NOW = datetime.now(UTC).replace(minute=0, second=0, microsecond=0)
DAY, HOUR = timedelta(days=1), timedelta(hours=1)
FILE = """\
sources: {shop: {url: "duckdb:///shop.duckdb"}}
people: {ana: {email: ana@example.com}, ben: {email: ben@example.com}}
tables:
"""
ENTRY = """\
  - source: shop
    table: sales.table_{:04}
    time: created_at
    checks:
      - {{metric: row_count, bucket: day, group_by: [store]}}
      - {{metric: avg, column: amount, bucket: day, severity: critical}}
      - {{metric: row_count, bucket: hour, schedule: hourly}}
"""


def points(table: Table, check: Check, count: int, groups: int) -> list[Change]:
    step, changes = HOUR if check.bucket == "hour" else DAY, []
    keys = [check.key + group_key({"store": n} if check.group_by else {}) for n in range(groups)]
    for age in range(count):
        when = (NOW if step == HOUR else NOW.replace(hour=0)) - age * step
        usual = 1000 + 200 * sin(when.weekday()) + 100 * sin(when.hour / 4)
        rows = {}
        for key in keys:
            value = round(random.gauss(usual, 20)) if age else 400
            rows[key] = row_of(Point(when, value, usual - 90, usual + 90, "pass" if age else "fail"))
        changes.append(shelf_of(table.key, check).overwrite(time_key(when), Page(0, rows)))
    return changes


def anomaly(table: Table, number: int, is_open: bool, job_id: str) -> Anomaly:
    """Each open one is of a series of its own."""
    check = table.checks[0 if number else 1]
    when = NOW - (number * 60 + random.randrange(600)) * timedelta(minutes=1 if is_open else 100)
    failing = Point(NOW.replace(hour=0), 400, 910, 1090, "fail")
    return Anomaly(
        **Subject("failure", table, check, {"store": number} if number else {}).fields(),
        id=id_prefix(table.key) + digest(table.key, number),
        status=random.choice(["new", "in_progress"] if is_open else ["corrected", "void", "allowed"]),
        value=400,
        lower=910,
        upper=1090,
        remarks="400; usually 910 to 1090 on a Monday",
        since=failing.time,
        assignee=random.choice(["ana", "ben", None]),
        executed_by="rowbell",
        detected_at=when,
        profiled_at=when,
        updated_at=when,
        job_id=job_id,
        timeline=(Entry(when, "rowbell", "opened", "400; usually 910 to 1090"), Entry(when, "ana", "noted", "Seen")),
        points=tuple(failing._replace(time=failing.time - age * DAY) for age in (2, 1, 0)),
    )


def scan_of(table: Table, request: Request) -> TableScan:
    statement = Statement(f"SELECT COUNT(*), AVG(amount) FROM {table.table}", tuple(c.name for c in table.checks), 0.2)
    return TableScan(
        request=request,
        source=table.source,
        table=table.table,
        state="failed",
        started_at=request.at,
        finished_at=request.at + HOUR / 60,
        outcomes={"pass": 11, "fail": 1},
        statements=(statement,) * 3,
        log=("Statements: 3, in 0.60 s. Results: 12.", "fail: avg amount per day: 400; usually 910 to 1090"),
    )


def fill(home: Folder, open_count: int) -> None:
    home.path.write_text(FILE + "".join(map(ENTRY.format, range(TABLE_COUNT))))
    requests = [Request(job_id=new_job_id(NOW - age * DAY), at=NOW - age * DAY) for age in range(NIGHTS)]
    job_id, changes = requests[0].job_id, []
    for place, table in enumerate(home.config.tables):
        named = {"source": table.source, "table": table.table, "sequence": 1, "job_id": job_id, "scanned_at": NOW}
        health = Health(**named, outcomes={"pass": 11, "fail": 1})
        health = replace(health, by_check={check.identity: {"pass": 4} for check in table.checks})
        changes += [TABLES.overwrite(table.key, table), HEALTH.overwrite(table.key, health)]
        changes += [SCANS.overwrite(f"{it.job_id}#{table.key}-1", scan_of(table, it)) for it in requests]
        for check in table.checks if place == 0 else table.checks[1:2]:
            count = 30 if place else 365 * (24 if check.bucket == "hour" else 1)
            changes += points(table, check, count, 200 if check.group_by else 1)
        for number in range(ANOMALY_COUNT // TABLE_COUNT):
            is_open = number * TABLE_COUNT + place < open_count
            changes += saving(anomaly(table, number, is_open, job_id), None, NOW + 400 * DAY)
    home.store.force(changes)


def addresses(home: Folder) -> dict[str, str]:
    table = home.config.tables[0]
    grouped, daily, hourly = (f"/tables/{table.key}/checks/{check.identity}" for check in table.checks)
    return {
        "overview": "/",
        "open anomalies": "/anomalies",
        "filtered and sorted": "/anomalies?search=store&assignee=ana&sort=table",
        "archive": "/anomalies?archived=true",
        "archive, searched in vain": "/anomalies?archived=true&search=nothing",
        "summary": "/summary?all=true",
        "anomaly": f"/anomalies/{open_in(home.store, table.key)[0].key}",
        "table": f"/tables/{table.key}",
        "check with 200 groups": grouped,
        "widths, daily": f"{daily}/widths",
        "widths, hourly": f"{hourly}/widths",
        "jobs": "/jobs",
        "job of 1,000 tables": f"/jobs/{next(jobs(home.store)).id}",
        "notices": "/notices",
        "/api/anomalies": "/api/anomalies",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--open", type=int, default=5000, help="how many of the anomalies are open")
    parser.add_argument("--keep", type=Path, help="a folder to leave the state in, or to take it from")
    given = parser.parse_args()
    random.seed(1)
    gc.set_threshold(100_000)  # as the `rowbell` command does
    with TemporaryDirectory() as scratch:
        home = Folder((given.keep or Path(scratch)) / "rowbell.yaml", fetch_secret=str)
        if not home.path.exists():
            fill(home, given.open)
        pages, fetch = addresses(home), build_opener(ProxyHandler({})).open
        with Server(home, 0) as server:
            threading.Thread(target=server.serve_forever, daemon=True).start()
            print(f"{'ms':28}{'first, CPU':>12}{'median CPU':>12}{'median wall':>12}")
            for name, address in pages.items():
                runs = []
                for _ in range(6):
                    cpu, wall = time.process_time(), time.perf_counter()
                    fetch(server.url + address).read()
                    runs.append((1000 * (time.process_time() - cpu), 1000 * (time.perf_counter() - wall)))
                cpu, wall = map(statistics.median, zip(*runs[1:], strict=True))
                print(f"{name:28}{runs[0][0]:12.0f}{cpu:12.0f}{wall:12.0f}")
            server.shutdown()


if __name__ == "__main__":
    main()
