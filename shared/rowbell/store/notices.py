"""Notices on their way, those that failed, and mutes. A destination is named by its key, never by its address."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from rowbell.config.targets import is_named
from rowbell.model import Anomaly, Event
from rowbell.notify.pace import Delivery, Line
from rowbell.store.backend import LAST
from rowbell.store.store import Shelf, Store


@dataclass(frozen=True, kw_only=True)
class Mute:
    target: str  # an anomaly's id, or the name or glob of tables
    of_anomaly: bool
    until: datetime
    by: str
    note: str = ""

    def covers(self, anomaly: Anomaly) -> bool:
        return anomaly.id == self.target if self.of_anomaly else is_named(anomaly.source, anomaly.table, [self.target])


@dataclass(frozen=True, kw_only=True)
class Held:
    """The last event of an anomaly that a mute held back."""

    event: Event
    unheard: bool  # its opening was held back too


# By batch: the events that each destination already has a delivery for. A batch may not fit one transaction.
ROUTED: Shelf[dict[str, list[str]]] = Shelf("anomalies", "routed", dict[str, list[str]])
DELIVERIES: Shelf[Delivery] = Shelf("anomalies", "deliveries", Delivery)  # by "destination#place"; deleted once sent
FAILED: Shelf[Delivery] = Shelf("anomalies", "failed", Delivery)  # under the key that it had
LINES: Shelf[Line] = Shelf("anomalies", "lines", Line)  # by destination
MUTES: Shelf[Mute] = Shelf("anomalies", "mutes", Mute)  # by a digest of the target
HELD: Shelf[Held] = Shelf("anomalies", "held", Held)  # by anomaly id

KEEP_FAILED = timedelta(days=30)


def undelivered(store: Store, now: datetime) -> list[tuple[Literal["failed", "waiting"], Delivery]]:
    """The deliveries that were given up and those that still wait, newest first."""
    found: list[tuple[Literal["failed", "waiting"], Delivery]] = []
    found += [("failed", one.value) for one in store.query(FAILED) if now - (one.value.tried or now) < KEEP_FAILED]
    found += [("waiting", one.value) for one in store.query(DELIVERIES)]
    return sorted(found, key=lambda pair: pair[1].created, reverse=True)


def awaited_destinations(store: Store) -> Iterator[str]:
    """The destinations that have deliveries, at one small read each."""
    start = ""
    while first := next(store.query(DELIVERIES, start=start, page=1), None):
        yield first.value.destination
        start = f"{first.value.destination}#{LAST}"


def next_place(store: Store, destination: str, now: datetime) -> int:
    """A place behind every delivery to a destination, even if clocks disagree."""
    last = next(store.query(DELIVERIES, f"{destination}#", reverse=True, page=1), None)
    return max(int(now.timestamp() * 1e6), int(last.key.split("#")[1]) + 1 if last else 0)


def delivery_key(delivery: Delivery, place: int) -> str:
    return f"{delivery.destination}#{place:018}#{delivery.notice.id}"
