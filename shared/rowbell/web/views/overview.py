"""What needs attention, and how each table is."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from heapq import nlargest
from typing import Literal, get_args

from pydantic import Field

from rowbell.config.table import Table
from rowbell.config.targets import is_glob
from rowbell.model import SEVERITIES, Anomaly, ObjectType, Outcome
from rowbell.store.anomalies import open_anomalies
from rowbell.store.notices import undelivered
from rowbell.store.tables import HEALTH, Health
from rowbell.web.documents import ShownAnomaly, ShownPoint
from rowbell.web.inputs import Paged, Text
from rowbell.web.routes import view
from rowbell.web.series import TREND, around
from rowbell.web.visit import Visit

State = Literal["error", "failing", "unscanned", "unjudged", "passing"]
STATES: tuple[State, ...] = get_args(State)  # the worst first
MOST_PRESSING = 6


@dataclass(frozen=True)
class TableHealth:
    key: str
    source: str
    table: str
    object_type: ObjectType
    state: State
    open: int
    outcomes: dict[Outcome, int]
    scanned_at: datetime | None = None
    job_id: str | None = None
    trouble: str | None = None

    @classmethod
    def of(cls, key: str, health: Health, anomalies: Sequence[Anomaly]) -> "TableHealth":
        """A fault that the baseline has followed passes, so open anomalies have their say too."""
        causes, outcomes = {anomaly.cause for anomaly in anomalies if not anomaly.recovered}, health.outcomes
        state: State = "passing" if outcomes.get("pass") else "unjudged"
        if health.trouble or outcomes.get("error") or causes - {"failure"}:
            state = "error"
        elif outcomes.get("fail") or causes:
            state = "failing"
        named = (key, health.source, health.table, health.object_type)
        return cls(*named, state, len(anomalies), outcomes, health.scanned_at, health.job_id, health.trouble)

    @classmethod
    def unscanned(cls, table: Table) -> "TableHealth":
        return cls(table.key, table.source, table.table, table.object_type, "unscanned", 0, {})


@dataclass(frozen=True)
class Pressing:
    anomaly: ShownAnomaly
    points: list[ShownPoint]


@dataclass(frozen=True)
class Overview:
    open: int
    critical: int
    recovered: int
    failed_notices: int
    scanned_at: datetime | None
    pressing: list[Pressing]
    states: dict[State, int]
    tables: list[TableHealth]
    total: int
    next: str | None


class TableSearch(Paged):
    search: Text = Field("", description="In the name of a table or of its source.")
    state: State | None = None


def urgency(anomaly: Anomaly) -> tuple[object, ...]:
    return not anomaly.recovered, SEVERITIES.index(anomaly.severity), anomaly.status == "new", anomaly.detected_at


def listed_tables(visit: Visit) -> list[Table]:
    return [] if visit.problem else [table for table in visit.config.tables if not is_glob(table.table)]


def table_healths(visit: Visit, anomalies: Sequence[Anomaly]) -> list[TableHealth]:
    """The worst first. A source is among them only while it cannot be reached."""
    by_table: dict[tuple[str, str, str], list[Anomaly]] = defaultdict(list)
    for it in anomalies:  # by name, since each table_key costs a hash
        by_table[it.source, it.table, "table" if it.object_type == "column" else it.object_type].append(it)
    found = {table.key: TableHealth.unscanned(table) for table in listed_tables(visit)}
    for stored in visit.store.query(HEALTH):
        if (health := stored.value).object_type != "source" or health.trouble:
            own = by_table[health.source, health.table, health.object_type]
            found[stored.key] = TableHealth.of(stored.key, health, own)
    return sorted(found.values(), key=lambda it: (STATES.index(it.state), -it.open, it.source, it.table))


@view("/", "overview.html")
def overview(visit: Visit, given: TableSearch) -> Overview:
    """The most pressing anomalies, and the health of each table."""
    anomalies = list(open_anomalies(visit.store))
    tables, search = table_healths(visit, anomalies), given.search.casefold()
    fitting = [
        it for it in tables if search in f"{it.source}.{it.table}".casefold() and given.state in (None, it.state)
    ]
    page, following = given.page_of(fitting)
    return Overview(
        open=len(anomalies),
        critical=sum(it.severity == "critical" for it in anomalies),
        recovered=sum(it.recovered for it in anomalies),
        failed_notices=sum(state == "failed" for state, _ in undelivered(visit.store, visit.now)),
        scanned_at=max((it.scanned_at for it in tables if it.scanned_at), default=None),
        pressing=[
            Pressing(it, around(visit.store, it, TREND)[1]) for it in nlargest(MOST_PRESSING, anomalies, urgency)
        ],
        states=dict(Counter(it.state for it in tables)),
        tables=page,
        total=len(fitting),
        next=following,
    )
