"""A store, a fake clock, and anomalies that change as the tracker changes them."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

from rowbell.config.config import Config
from rowbell.model import Anomaly, Event
from rowbell.notify.notice import Refusal
from rowbell.notify.sender import Sender
from rowbell.stages.notify import Notifier, has_work
from rowbell.store.anomalies import OPEN_ANOMALIES, saving, telling
from rowbell.store.sqlite import Sqlite
from rowbell.store.store import Store

START = datetime(2026, 10, 4, 6, tzinfo=UTC)
KEY = "0123456789abcdef" * 2
HOOK = "https://hooks.example.com/webhook"


def anomaly(id="a1", **fields):
    usual = {
        "source": "shop",
        "table": "public.orders",
        "object_type": "table",
        "check": "row count",
        "series": id,
        "type": "Row Count",
        "method": "limits",
        "description": "row count",
        "severity": "critical",
        "remarks": "65 is too low",
        "value": 65,
        "lower": 96,
        "upper": 180,
        "executed_by": "rowbell",
        "job_id": "job",
    }
    times = dict.fromkeys(("since", "detected_at", "profiled_at", "updated_at"), START)
    return Anomaly(id=id, **usual | times | fields)


class World:
    def __init__(self, **settings):
        self.now, self.store, self.secrets = START, Store(Sqlite()), {}
        self.sent, self.tried, self.refuse, self._batches = [], [], lambda destination, notice: None, 0
        self.configure(**settings)

    def configure(self, **settings):
        self.config = Config.model_validate(settings)

    def clock(self):
        return self.now

    def wait(self, seconds=0, **length):
        self.now += timedelta(seconds=seconds, **length)

    def send(self, destination, notice):
        self.tried.append((destination, notice))
        if refusal := self.refuse(destination, notice):
            raise refusal
        self.sent.append((destination, notice))

    def go_down(self, channel=None, **details):
        self.refuse = lambda to, _: Refusal("it answered 503", **details) if channel in (None, to.channel) else None

    def come_back(self):
        self.refuse = lambda destination, notice: None

    def notifier(self, **options):
        """Records what it would send."""
        return Notifier(self.config, self.store, self.clock, self.secrets.__getitem__, send=self.send, **options)

    def sending(self, **options):
        """Really sends, and waits by moving the clock."""
        sender = Sender(self.config, self.clock, self.secrets.__getitem__, sleep=self.wait)
        return Notifier(self.config, self.store, self.clock, self.secrets.__getitem__, send=sender.send, **options)

    def threaded(self):
        return Notifier(self.config, self.store, self.clock, self.secrets.__getitem__)

    def open(self, *anomalies, **event):
        return self._record("opened", anomalies, event)

    def change(self, id, kind="status_changed", by="rowbell", **fields):
        before = self.store.value(OPEN_ANOMALIES, id)
        return self._record(kind, [replace(before, version=before.version + 1, **fields)], {"by": by})

    def _record(self, kind, anomalies, event):
        self._batches += 1
        batch = f"batch{self._batches}"
        for one in anomalies:
            changes = saving(one, self.store.get(OPEN_ANOMALIES, one.id), self.now + timedelta(days=9))
            self.store.commit(*changes, telling(batch, Event(kind=kind, anomaly=one, time=self.now, **event)))
        return batch

    def run_scheduler(self, minutes):
        for _ in range(minutes):
            self.wait(minutes=1)
            if has_work(self.store, self.clock):
                self.notifier().sweep()

    def told(self, channel=None):
        notices = [notice for to, notice in self.sent if channel in (None, to.channel)]
        return [(event.kind, event.anomaly.id) for notice in notices for event in notice.events]
