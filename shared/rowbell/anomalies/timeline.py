"""Changes that an anomaly's timeline records."""

from dataclasses import replace
from typing import Any

from rowbell.model import ROWBELL, Anomaly, Entry, Event, EventKind, Status

MOST_ENTRIES = 50


def recorded(anomaly: Anomaly, entry: Entry, **changes: Any) -> Anomaly:
    """A full timeline keeps its first entry, and gives up Rowbell's own before any that a person wrote."""
    timeline = list(anomaly.timeline)
    if len(timeline) >= MOST_ENTRIES:
        del timeline[next((n for n, old in enumerate(timeline) if n and old.by == ROWBELL), 1)]
    changes |= {"updated_at": entry.time, "updated_by": entry.by, "version": anomaly.version + 1}
    return replace(anomaly, timeline=(*timeline, entry), **changes)


def with_status(anomaly: Anomaly, status: Status, entry: Entry) -> Anomaly:
    if not anomaly.is_open and status in ("new", "in_progress"):  # or the next scan would close it again for its age
        anomaly = replace(anomaly, recovered=False, recovered_at=None)
    return recorded(anomaly, entry._replace(what=f"set to {status}"), status=status)


def event(kind: EventKind, anomaly: Anomaly) -> Event:
    """Tells of the last entry."""
    entry = anomaly.timeline[-1]
    return Event(kind=kind, anomaly=anomaly, time=entry.time, by=entry.by, note=entry.note)
