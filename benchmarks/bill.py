"""A month's bill for 1,000 tables of 50 checks, scanned hourly: python -m benchmarks.bill [--window 'bucket: hour']

One table with a year of history is scanned through the real handlers under moto, on PostgreSQL. Their requests, item
sizes and CPU time (less moto's) are counted, multiplied and priced. Capitals below are what is assumed.
"""

import argparse
import math
import os
import random
import time
from collections import Counter
from contextlib import contextmanager
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

import psycopg

from rowbell.config.table import Table
from rowbell.messages import Progress
from rowbell.stages.apply import propose, publish
from rowbell.stages.configure import load_config
from rowbell.store import history
from rowbell.store.tables import PROGRESS
from rowbell.store.turns import TURNS
from tests import servers
from tests.aws.cloud import START, Cloud, functions, resources, template
from tests.aws.limits import item_bytes, writes

TABLES, HOURS = 1000, 730
SECONDS_A_CALL = 0.008  # that a function waits for DynamoDB or SQS
SECONDS_A_MEGABYTE = 0.03  # more, for what it reads
SECONDS_IN_THE_WAREHOUSE = 0.5  # that the profiler waits in each scan
POLLS_A_MINUTE = 15  # by Lambda, of each idle queue: five pollers that wait 20 s
LOG_BYTES = 350  # that Lambda itself writes for each call
WHOLE_CORE_MB = 1769
# List prices in us-east-1, with no free tier. Storage includes point-in-time recovery.
PRICES = {
    "DynamoDB reads": 0.125e-6,
    "DynamoDB writes": 0.625e-6,
    "DynamoDB GB-months": 0.25 + 0.20,
    "Lambda GB-seconds": 0.0000166667,
    "Lambda requests": 0.20e-6,
    "SQS requests": 0.40e-6,
    "Log GB": 0.50 + 0.03,
    "Alarms": 0.10,
    "Metrics": 0.30,
}
COLUMNS = [f"c{n}" for n in range(10)]
CHECKS = (
    "metric: avg, column: {0}",
    "metric: null_count, column: {0}",
    "metric: max, column: {0}, expect: {1}",
    "metric: min, column: {0}, expect: {{min: 0}}",
    "rule: between, column: {0}, min: 0, max: 1000",
)


class Meter:
    """Counts by what is priced, the function, and the partition or other cause."""

    def __init__(self, cloud):
        self.cloud, self.used, self.moto_seconds = cloud, Counter(), 0.0
        cloud.hook("before-parameter-build", self._asked)
        cloud.hook("request-created", lambda **_: self._in_moto(-1))
        cloud.hook("before-parse", lambda **_: self._in_moto(1))
        cloud.hook("after-call", self._answered)
        self._invoke, cloud.invoke = cloud.invoke, self._timed

    def of(self, action):
        self.used = Counter()
        action()
        return self.used

    def _add(self, what, cause, amount):
        self.used[what, self.cloud.running, cause] += amount

    def _seconds(self, name, cause, seconds, on_cpu=False):
        memory = functions()[name]["MemorySize"]
        memory = template()["Parameters"][memory["Ref"]]["Default"] if isinstance(memory, dict) else memory
        self.used["Lambda GB-seconds", name, cause] += (
            seconds * (max(memory, WHOLE_CORE_MB) if on_cpu else memory) / 1024
        )

    def _in_moto(self, sign):
        self.moto_seconds += sign * time.process_time()

    def _timed(self, name, event):
        logged, start = self.cloud.log.tell(), time.process_time() - self.moto_seconds
        answer = self._invoke(name, event)
        self._seconds(name, "CPU", time.process_time() - self.moto_seconds - start, on_cpu=True)
        self._seconds(name, "the warehouse", SECONDS_IN_THE_WAREHOUSE * (name == "Profiler"))
        self.used["Lambda requests", name, ""] += 1
        self.used["SQS requests", name, ""] += 2 * ("Records" in event) * _dearer(name == "Profiler")
        self.used["Log GB", name, ""] += (LOG_BYTES + self.cloud.log.tell() - logged) / 1e9
        return answer

    def _asked(self, params, model, context, **_):
        context["given"] = params
        if not self.cloud.running:
            return
        self._seconds(self.cloud.running, "waiting", SECONDS_A_CALL)
        if model.name == "SendMessageBatch":
            self._add("SQS requests", "", _dearer(params["QueueUrl"].endswith(".fifo")))
        for _, item in writes(model.name, params):
            size, twice = item_bytes(item), model.name == "TransactWriteItems"
            self._add("DynamoDB writes", _shelf(item["pk"]), math.ceil(size / 1024) * (1 + twice))
            if "expires" in item:
                months = (int(item["expires"]["N"]) - self.cloud.now.timestamp()) / 3600 / HOURS
                self._add("DynamoDB GB-months", _shelf(item["pk"]), (size + 100) * months / 2**30)

    def _answered(self, parsed, model, context, **_):
        if self.cloud.running and model.name in ("GetItem", "Query"):
            given = context["given"]
            size = sum(map(item_bytes, parsed.get("Items", [parsed.get("Item", {})])))
            partition = given["Key"]["pk"] if "Key" in given else given["ExpressionAttributeValues"][":pk"]
            self._add("DynamoDB reads", _shelf(partition), max(1, math.ceil(size / 4096)))
            self._seconds(self.cloud.running, "waiting", SECONDS_A_MEGABYTE * size / 1e6)


def _dearer(fifo):
    return 1.25 if fifo else 1


def _shelf(partition):
    return partition["S"].partition("#")[0]


@contextmanager
def warehouse():
    """A table with a row a minute for the last three days, and for the same days a year ago."""
    with servers.postgres() as url, psycopg.connect(url, autocommit=True) as connection:
        schema = f"bill_{uuid4().hex[:8]}"
        values = ", ".join(
            f"CASE WHEN random() > 0.05 THEN round(random()::numeric * 500, 2) END AS {c}" for c in COLUMNS
        )
        minutes = "generate_series(timestamptz '{0}' - interval '3d', timestamptz '{0}' + interval '9h', '1m')"
        times = " UNION ".join(f"SELECT {minutes.format(at)} AS ts" for at in (START, START - timedelta(days=365)))
        connection.execute(
            f"CREATE SCHEMA {schema}; CREATE TABLE {schema}.t AS SELECT ts, {values} FROM ({times}) AS m"
        )
        try:
            yield url, f"{schema}.t"
        finally:
            connection.execute(f"DROP SCHEMA {schema} CASCADE")


def configuration(url, table, window):
    """Half of the checks are `auto`, which is the default of a metric."""
    checks = [
        it.format(column, "auto" if n % 2 else "{max: 1000}") for n, column in enumerate(COLUMNS) for it in CHECKS
    ]
    lines = "".join(f"      - {{{check}, {window}}}\n" for check in checks)
    with TemporaryDirectory() as folder:
        (path := Path(folder) / "rowbell.yaml").write_text(
            f"sources: {{shop: {{url: '{url}'}}}}\ntables:\n"
            f"  - source: shop\n    table: {table}\n    time: ts\n    schedule: hourly\n    checks:\n{lines}"
        )
        return load_config(path)


def add_a_year(cloud, table):
    """Each hour gets the first scan's points, with every number that can vary drawn anew."""
    shelf, chance = history.shelf_of(table.key, table.checks[0]), random.Random(0)
    first = next(history.pages(cloud.store, shelf, None, None)).value
    limits = {check.key for check in table.checks if not check.expect.auto}

    def row(key, value, lower, upper, outcome):
        if key in limits:
            return (round(value * chance.uniform(0.9, 1), 2) if isinstance(value, float) else value, lower, upper, 0)
        drawn = chance.randint(0, 6) if isinstance(value, int) else value * chance.uniform(0.8, 1.2)
        return drawn, (value + 1) * chance.uniform(0, 0.1), (value + 1) * chance.uniform(2, 3), 0

    hours = (START.replace(minute=0) - timedelta(hours=n) for n in range(1, 365 * 24))
    pages = {hour: history.Page(0, {key: row(key, *it) for key, it in first.rows.items()}) for hour in hours}
    cloud.store.force(shelf.overwrite(history.time_key(hour), page) for hour, page in pages.items())
    # Or the next scan would make up for a year of missed buckets.
    places = cloud.store.value(PROGRESS, table.key).places
    caught_up = {key: replace(it, reported_until=it.reported_until and max(pages)) for key, it in places.items()}
    cloud.store.force([PROGRESS.overwrite(table.key, Progress(places=caught_up))])


def measure(window):
    """What an empty round, a round that finds none of 1,000 tables due, and a round with one scan use."""
    cloud = Cloud(START - timedelta(days=365))
    meter = Meter(cloud)
    with warehouse() as (url, name), cloud:
        config = configuration(url, name, window)
        (table,) = config.tables
        publish(propose(config, cloud.store), cloud.store, cloud.now, "bill")
        cloud.round()
        add_a_year(cloud, table)
        cloud.now = START.replace(minute=0)
        cloud.round()
        scans = [meter.of(lambda: cloud.round(hours=1)) for _ in range(2)]
        idle = meter.of(lambda: cloud.round(minutes=1))
        assert not cloud.failures()

        tables = tuple(Table(source="shop", table=f"t{n}", checks=table.checks) for n in range(TABLES))
        turn = cloud.store.value(TURNS, table.key)
        cloud.store.force(TURNS.overwrite(each.key, turn) for each in tables)
        start = time.process_time() - meter.moto_seconds
        publish(propose(config.model_copy(update={"tables": tables}), cloud.store), cloud.store, cloud.now, "bill")
        print(f"Publishing {TABLES:,} tables took {time.process_time() - meter.moto_seconds - start:.1f} s of CPU.")
        cloud.tick(minutes=1)
        quiet = meter.of(lambda: cloud.tick(minutes=1))
    return idle, quiet, min(scans, key=lambda used: sum(dollars(used, 1).values())) - idle


def dollars(used, times):
    return Counter({key: amount * times * PRICES[key[0]] for key, amount in used.items()})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--window", default="lookback: 1h", help="of each check")
    window = parser.parse_args().window
    os.environ.update(AWS_DEFAULT_REGION="us-east-1", AWS_EC2_METADATA_DISABLED="true")
    idle, quiet, scan = measure(window)

    polled = sum(
        _dearer(queue.get("FifoQueue")) for queue in resources("AWS::SQS::Queue").values() if "RedrivePolicy" in queue
    )
    standing = {
        ("SQS requests", "", "idle polling"): polled * POLLS_A_MINUTE * 60 * HOURS,
        ("Alarms", "", ""): len(resources("AWS::CloudWatch::Alarm")),
        ("Metrics", "", "Rounds"): 1,
    }
    bill = dollars(Counter(standing), 1) + dollars(quiet, 60 * HOURS) + dollars(scan, TABLES * HOURS)
    bill["Metrics", "", "StartedScans"] = PRICES["Metrics"]
    totals = Counter()
    for (what, _, _), amount in bill.items():
        totals[what] += amount
    for what, amount in totals.most_common():
        print(f"${amount:7.2f}  {what}")
        for key, part in bill.most_common():
            if key[0] == what and part >= 0.5 and key[1]:
                print(f"{'':10}${part:6.2f}  {key[1]} {key[2]}")
    print(f"${bill.total():7.2f}  a month for {TABLES:,} tables x 50 checks with `{window}`, hourly")
    print(f"${(dollars(Counter(standing), 1) + dollars(idle, 60 * HOURS)).total():7.2f}  a month when idle")


if __name__ == "__main__":
    main()
