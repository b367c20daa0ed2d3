"""Scripts a table's scans and people's changes against the real tracker and store."""

from datetime import UTC, datetime, timedelta

from rowbell.config.check import Check
from rowbell.config.config import Config
from rowbell.config.table import Table
from rowbell.messages import Request, Scan, Trouble, Verdicts
from rowbell.model import Result
from rowbell.stages.track import track
from rowbell.stages.triage import change
from rowbell.store.anomalies import OUTBOX, archived, open_anomalies
from rowbell.store.sqlite import Sqlite
from rowbell.store.store import Store

START = datetime(2026, 3, 1, tzinfo=UTC)


def day(number):
    return START + timedelta(days=number)


def check(name="level", expect=None, metric="row_count", **fields):
    return Check(name=name, metric=metric, expect=expect or {"max": 10}, **fields)


def daily(name="level", expect=None, **fields):
    return check(name, expect, bucket="day", time="created_at", **fields)


def point(when, value, band=(None, 10), name="level", group=None, outcome=None, shifted=None):
    lower, upper = band
    outcome = outcome or ("fail" if (lower is not None and value < lower) or value > upper else "pass")
    return Result(name, group or {}, day(when), value, lower, upper, outcome, f"It is {value}", shifted)


def table(*checks, name="orders", **fields):
    return Table(source="shop", table=name, checks=checks, **fields)


class Crash(Exception):
    pass


class Watched(Sqlite):
    """Notes each call, and runs `hook` before and after each write."""

    def __init__(self):
        super().__init__()
        self.calls, self.hook, self.writing = [], lambda: None, False

    def get(self, *arguments):
        if not self.writing:
            self.calls.append(("read", 1))
        return super().get(*arguments)

    def query(self, *arguments):
        items = list(super().query(*arguments))
        self.calls.append(("read", len(items)))
        return iter(items)

    def transact(self, writes):
        assert len(writes) == len({write[:3] for write in writes}) <= 100
        self.hook()
        self.calls.append(("write", len(writes)))
        self.writing = True
        try:
            super().transact(writes)
        finally:
            self.writing = False
        self.hook()

    def at_step(self, number, act):
        """Acts once, at that step from now."""
        steps = iter(range(number, -1, -1))

        def hook():
            if next(steps, None) == 0:
                act()

        self.hook = hook


class Bench:
    def __init__(self, *checks, backend=None, owner=None, **settings):
        self.backend = backend or Watched()
        self.store, self.config = Store(self.backend), Config(**settings)
        self.table, self.now = table(*checks, owner=owner), START

    def clock(self):
        return self.now

    def verdicts(self, at, results=(), trouble=None, of=None, **request):
        self.now += timedelta(seconds=1)
        of = of or self.table
        request = Request(job_id=f"{self.now:%Y%m%d-%H%M%S}", at=day(at), **request)
        scan = Scan(table_key=of.key, sequence=int(self.now.timestamp() * 1e6), request=request)
        if trouble:
            trouble = Trouble(trouble, "It does not answer")
            results = [point(at, None, name=one.name, outcome="error") for one in of.checks]
        return Verdicts(scan=scan, table=of, measured_at=self.now, results=list(results), trouble=trouble)

    def track(self, verdicts):
        return track(verdicts, self.config, self.store, self.clock)

    def scan(self, at, *results, **more):
        """Returns the kinds of the events that it leaves."""
        return [event.kind for event in self.take(self.track(self.verdicts(at, results, **more)))]

    def value(self, at, value, **more):
        return self.scan(at, point(at, value, **more))

    def change(self, *ids, by="ana", **changes):
        self.now += timedelta(seconds=1)
        ids = ids or [anomaly.id for anomaly in self.open()]
        return self.take(change(ids, self.config, self.store, self.clock, by=by, **changes))

    def take(self, batch):
        stored = list(self.store.query(OUTBOX, f"{batch}#"))
        assert bool(stored) == bool(batch)
        self.store.force(map(OUTBOX.delete, stored))
        assert not list(self.store.query(OUTBOX))
        return [one.value for one in stored]

    def open(self):
        return list(open_anomalies(self.store))

    def all(self):
        return sorted([*self.open(), *archived(self.store)], key=lambda anomaly: (anomaly.detected_at, anomaly.id))

    def states(self):
        return [(anomaly.status, anomaly.occurrences) for anomaly in self.all()]
