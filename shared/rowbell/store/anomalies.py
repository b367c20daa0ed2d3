"""Anomalies, and what people said of them. An anomaly's id starts with `id_prefix` of its table."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime

from rowbell.anomalies.hush import Hush
from rowbell.anomalies.subject import id_prefix
from rowbell.errors import UsageError
from rowbell.model import Anomaly, Event, Status
from rowbell.store.backend import LAST
from rowbell.store.store import Change, Shelf, Store, Stored


@dataclass(frozen=True, kw_only=True)
class Triage:
    """A person closed an anomaly. The evaluator reads these to learn which points to trust."""

    series: str
    status: Status
    times: tuple[datetime, ...]  # of the failing points


OPEN_ANOMALIES: Shelf[Anomaly] = Shelf("anomalies", "open", Anomaly)  # by id
ARCHIVE: Shelf[Anomaly] = Shelf("anomalies", "archive", Anomaly)  # by archive_key
ARCHIVE_KEYS: Shelf[str] = Shelf("anomalies", "archive-keys", str)  # by id
HUSHES: Shelf[Hush] = Shelf("anomalies", "hushes", Hush)  # within Table.key, by anomaly id
TRIAGE: Shelf[Triage] = Shelf("anomalies", "triage", Triage)  # within Table.key, by anomaly id

# Events not yet routed, by "batch#...". A batch is one table's scan, or one change by a person.
OUTBOX: Shelf[Event] = Shelf("anomalies", "outbox", Event)

LONGEST_ID = 100


class UnknownAnomaly(UsageError):
    def __init__(self, anomaly_id: str) -> None:
        super().__init__(
            f"There is no anomaly {anomaly_id[:LONGEST_ID]!r}. `rowbell anomalies list --all` shows the ids."
        )


def find(store: Store, anomaly_id: str) -> Stored[Anomaly]:
    """Open or archived. Raises UnknownAnomaly."""
    if 0 < len(anomaly_id) <= LONGEST_ID and anomaly_id.isprintable():
        for _ in range(2):  # it may move between the reads
            if stored := store.get(OPEN_ANOMALIES, anomaly_id):
                return stored
            if (key := store.value(ARCHIVE_KEYS, anomaly_id)) and (stored := store.get(ARCHIVE, key)):
                return stored
    raise UnknownAnomaly(anomaly_id)


def open_in(store: Store, table_key: str) -> list[Stored[Anomaly]]:
    return [found for found in store.query(OPEN_ANOMALIES, id_prefix(table_key)) if found.value.table_key == table_key]


def open_anomalies(store: Store) -> Iterator[Anomaly]:
    return (stored.value for stored in store.query(OPEN_ANOMALIES))


def archived(store: Store, after: str | None = None, page: int = 200) -> Iterator[Anomaly]:
    """The last changed first, read as they are asked for. To go on, give the `archive_key` of the last one taken."""
    found = store.query(ARCHIVE, end=after or LAST, reverse=True, page=page)
    return (stored.value for stored in found if stored.key != after)


def archive_key(anomaly: Anomaly) -> str:
    return f"{anomaly.updated_at:%Y%m%dT%H%M%S%f}-{anomaly.id}"


def saving(anomaly: Anomaly, over: Stored[Anomaly] | None, expires: datetime) -> list[Change]:
    """Puts an anomaly where its status says, if it is still as it was read. Only the archive expires."""
    shelf, key = (OPEN_ANOMALIES, anomaly.id) if anomaly.is_open else (ARCHIVE, archive_key(anomaly))
    stays = over is not None and over.key == key
    changes = [shelf.put(key, anomaly, over=over if stays else None, expires=None if anomaly.is_open else expires)]
    if over and not stays:
        changes.append((OPEN_ANOMALIES if over.value.is_open else ARCHIVE).delete(over))
    if not anomaly.is_open:  # when it is reopened, this is left to expire
        changes.append(ARCHIVE_KEYS.overwrite(anomaly.id, key, expires=expires))
    return changes


def hushing(table_key: str, hush: Hush, over: Stored[Hush] | None, expires: datetime) -> list[Change]:
    """Stores a hush, and tells the evaluator what a person made of its points."""
    changes = [HUSHES.within(table_key).put(hush.id, hush, over=over, expires=expires)]
    if hush.by_person and hush.cause == "failure":
        triage = Triage(series=hush.series, status=hush.status, times=tuple(point.time for point in hush.points))
        changes.append(TRIAGE.within(table_key).overwrite(hush.id, triage, expires=expires))
    return changes


def telling(batch: str, event: Event) -> Change:
    """Notices need neither the timeline nor more than the latest point, which make up most of an anomaly's size."""
    anomaly = event.anomaly
    brief = replace(anomaly, timeline=(), points=(anomaly.failing or anomaly.points)[-1:])
    return OUTBOX.overwrite(f"{batch}#{anomaly.id}#{event.kind}", replace(event, anomaly=brief))


def has_events(store: Store, batch: str) -> bool:
    return any(store.query(OUTBOX, f"{batch}#", page=1))
