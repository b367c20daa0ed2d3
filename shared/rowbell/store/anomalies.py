"""Anomalies, and what people said of them. An anomaly's id starts with `id_prefix` of its table."""

from dataclasses import dataclass
from datetime import datetime

from rowbell.model import Anomaly, Event, Status
from rowbell.store.store import Shelf


@dataclass(frozen=True, kw_only=True)
class Triage:
    """A person closed an anomaly. The evaluator reads these to learn which points to trust."""

    series: str
    status: Status
    times: tuple[datetime, ...]  # of the failing points


OPEN_ANOMALIES: Shelf[Anomaly] = Shelf("anomalies", "open", Anomaly)  # by id
TRIAGE: Shelf[Triage] = Shelf("anomalies", "triage", Triage)  # within Table.key, by anomaly id

# Events not yet routed, by "batch#...". A batch is one table's scan, or one change by a person.
OUTBOX: Shelf[Event] = Shelf("anomalies", "outbox", Event)


def id_prefix(table_key: str) -> str:
    """Lets one range query find a table's anomalies. Tables may share a prefix, so filter what it finds."""
    return table_key[:4]
