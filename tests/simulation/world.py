"""A stack in one thread: the real stages, on queues in memory, with a fake clock and a DuckDB file to measure."""

import random
from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from rowbell.errors import SourceError
from rowbell.messages import Request, new_job_id
from rowbell.sources.engines import Engines
from rowbell.stages import schedule
from rowbell.stages.apply import propose, publish
from rowbell.stages.ask import ask, wait
from rowbell.stages.configure import load_config
from rowbell.stages.notify import Notifier
from rowbell.stages.queued import evaluate, profile, track
from rowbell.stages.selection import select
from rowbell.store import claims
from rowbell.store.anomalies import archived, open_anomalies
from rowbell.store.applied import current
from rowbell.store.sqlite import Sqlite
from rowbell.store.store import Store
from rowbell.store.turns import TURNS

START = datetime(2026, 3, 2, 0, 30, tzinfo=UTC)
MOST_RECEIVES = 6
# A row for each region every ten minutes, but for `south` from 02:00 to 03:00 on the day of START.
DATA = """
CREATE TABLE orders AS
SELECT ts, region, CASE WHEN ts = '2026-03-01 12:00' THEN NULL ELSE 10 END AS amount
FROM range(TIMESTAMP '2026-03-01', TIMESTAMP '2026-03-05', INTERVAL 10 MINUTE) AS t(ts),
    unnest(['north', 'south']) AS r(region)
WHERE NOT (region = 'south' AND ts >= '2026-03-02 02:00' AND ts < '2026-03-02 03:00');
CREATE TABLE refunds AS FROM orders;
CREATE TABLE years AS
SELECT ts FROM range(TIMESTAMP '2022-06-01 07:00', TIMESTAMP '2026-03-01', INTERVAL 1 DAY) AS t(ts)
WHERE year(ts) <> 2024 AND dayofyear(ts) % 9 > 2;
"""


@cache
def _folder():
    folder = TemporaryDirectory()
    with duckdb.connect(Path(folder.name) / "shop.duckdb") as database:
        database.execute(DATA)
    return folder


def config_of(text, **source):
    settings = "".join(f", {key}: {value}" for key, value in source.items())
    path = Path(_folder().name) / "rowbell.yaml"
    path.write_text(f"sources:\n  shop: {{url: 'duckdb:///shop.duckdb'{settings}}}\n{text}")
    return load_config(path)


class KeptOpen(Engines):
    """Opening the file for each scan would take most of the time."""

    def __init__(self, sources, opened={}):  # noqa: B006 (shared on purpose)
        super().__init__(sources, fetch_secret=None)
        self._open = opened

    def __exit__(self, *_):
        pass


@dataclass(eq=False)
class Message:
    queue: str
    body: object
    lane: str | None
    visible: datetime
    receives: int = 0


class World:
    def __init__(self, config=None, backend=None):
        self.now, self.store, self.chance = START, Store(backend or Sqlite()), random.Random(0)
        self.messages, self.dead = [], []
        self.scans = {}  # every one that was sent, by id
        self.heard = defaultdict(list)  # notices, by the destination's address
        self.source_is_down, self.connections = False, 0
        if config:
            self.apply(config)

    def clock(self):
        return self.now

    def apply(self, config):
        return publish(propose(config, self.store), self.store, self.now, "ana")

    def send(self, queue, letters):
        for letter in letters:
            self.messages.append(Message(queue, letter.message, letter.lane, self.now))
            if queue == "scans":
                self.scans[letter.message.id] = letter.message

    def tick(self, **later):
        self.now += timedelta(**later)
        return schedule.schedule(self.store, self.clock, self.send)

    def round(self, **later):
        done = self.tick(**later)
        self.pump()
        return done

    def pump(self, *queues):
        while ready := [message for message in self.ready() if not queues or message.queue in queues]:
            self.deliver(ready[0])

    def ready(self):
        """A lane offers only its first message."""
        firsts = {message.lane: message for message in reversed(self.messages)}
        return [it for it in self.messages if it.visible <= self.now and (not it.lane or firsts[it.lane] is it)]

    def deliver(self, message):
        self.handle(message)
        self.messages.remove(message)

    def handle(self, message):
        message.receives += 1
        body, stack = message.body, (self.store, self.clock, self.send)
        if message.queue == "events":
            schedule.wake(*stack)
        elif message.queue == "scans":
            profile.handle(body, message.receives, *stack, self.connect)
        elif message.queue == "measurements":
            evaluate.handle(body, message.receives, *stack)
        elif message.queue == "verdicts":
            track.handle(body, *stack)
        else:
            notifier = Notifier(current(self.store).outline, self.store, self.clock, None, send=self.hear)
            notifier.tell(body.batch) if body.batch else notifier.sweep()

    def connect(self, sources):
        self.connections += 1
        engines = KeptOpen(sources)
        if self.source_is_down:
            engines.down["shop"] = SourceError("It does not answer.")
        return engines

    def hear(self, destination, notice):
        self.heard[destination.address].append(notice)

    def ask(self, *names, merge=False, **wishes):
        request = Request(**{"job_id": new_job_id(self.now), "at": self.now, "executed_by": "ana"} | wishes)
        applied = current(self.store)
        tables = select(applied.config, applied.listings(), request, names)
        ask(request, tables, self.store, self.send, merge=merge)
        return request, tables

    def wait(self, request, tables, meanwhile=None):
        def pause(seconds):
            (meanwhile or self.round)(seconds=seconds)

        return wait(request, tables, self.store, self.clock, self.send, pause, lambda done, total: None)

    def verdicts(self):
        """Oldest first."""
        scans = sorted(self.scans.values(), key=lambda scan: scan.sequence)
        return [found for scan in scans if (found := claims.VERDICTS.get(self.store, scan))]

    def anomalies(self):
        return [*open_anomalies(self.store), *archived(self.store)]

    def leases(self):
        return [stored.value.lease for stored in self.store.query(TURNS) if stored.value.lease]
