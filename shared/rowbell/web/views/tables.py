"""One table with its checks, and one check with its series."""

from dataclasses import dataclass

from pydantic import Field

from rowbell.config.check import Check
from rowbell.config.table import Table
from rowbell.config.targets import is_named
from rowbell.stages.mute import mutes
from rowbell.store.anomalies import open_in
from rowbell.store.notices import Mute
from rowbell.store.tables import HEALTH, TABLES
from rowbell.web.documents import ShownAnomaly
from rowbell.web.inputs import Paged
from rowbell.web.routes import view
from rowbell.web.series import TREND, CheckFacts, Series, read_series, usual_length
from rowbell.web.views.overview import MOST_PRESSING, TableHealth, listed_tables, urgency
from rowbell.web.visit import Refused, Visit

FEW_GROUPS = 5


@dataclass(frozen=True)
class Trend:
    check: CheckFacts
    profiled: bool
    groups: int
    series: list[Series]  # the first few


@dataclass(frozen=True)
class TableInFull:
    health: TableHealth
    owner: str | None
    has_past: bool  # whether there is anything to backfill
    pressing: list[ShownAnomaly]
    mutes: list[Mute]
    checks: list[Trend]
    total: int
    next: str | None


@dataclass(frozen=True)
class CheckInFull:
    table: str
    table_key: str
    check: CheckFacts
    series: Series | None
    groups: list[Series]  # with fewer points
    total: int
    next: str | None


class Checks(Paged):
    limit: int = Field(200, ge=1, le=500)


class SeriesChoice(Paged):
    group: str | None = Field(None, max_length=4000, description="A series' `key`. By default, the first.")
    points: int | None = Field(None, ge=2, le=1000)


def is_profiled(check: Check) -> bool:
    return check.name == " ".join(filter(None, ("profile", check.metric, check.column)))


def find_check(visit: Visit, key: str, check_id: str) -> tuple[Table, Check]:
    table = visit.store.value(TABLES, key)
    for check in table.checks if table else ():
        if table and check.identity == check_id:
            return table, check
    raise Refused(404, "There is no such check. It may have been removed or redefined since.")


def chosen(series: list[Series], key: str | None) -> Series | None:
    found = next((one for one in series if key in (None, one.key)), None)
    if key and not found:
        raise Refused(404, "This check has no recent points in that `group`.")
    return found


@view("/tables/<key>", "table.html")
def table(visit: Visit, given: Checks, key: str) -> TableInFull:
    """A table's health, and the trend of each of its checks. The overview gives the keys."""
    store = visit.store
    measured = store.value(TABLES, key)
    known = measured or next((it for it in listed_tables(visit) if it.key == key), None)
    if last := store.value(HEALTH, key):
        anomalies = sorted((stored.value for stored in open_in(store, key)), key=urgency, reverse=True)
        health = TableHealth.of(key, last, anomalies)
    elif known:
        anomalies, health = [], TableHealth.unscanned(known)
    else:
        raise Refused(404, "There is no such table. The overview lists those that are watched.")
    checks = measured.checks if measured else ()
    page, following = given.page_of(checks)
    series = read_series(store, key, page, TREND)
    return TableInFull(
        health=health,
        owner=known.owner if known else None,
        has_past=any(check.windowed for check in checks),
        pressing=anomalies[:MOST_PRESSING],
        mutes=[it for it in mutes(store, visit.now) if is_named(health.source, health.table, [it.target])],
        checks=[
            Trend(CheckFacts.of(check), is_profiled(check), len(series[check.name]), series[check.name][:FEW_GROUPS])
            for check in page
        ],
        total=len(checks),
        next=following,
    )


@view("/tables/<key>/checks/<check_id>", "check.html")
def check(visit: Visit, given: SeriesChoice, key: str, check_id: str) -> CheckInFull:
    """One series of a check, and the trend of each of its groups."""
    table, check = find_check(visit, key, check_id)
    series = read_series(visit.store, key, [check], given.points or usual_length(check))[check.name]
    groups = series if check.group_by else []
    page, following = given.page_of(groups)
    trends = [Series(one.group, one.key, one.points[-TREND:]) for one in page]
    return CheckInFull(
        table.label, key, CheckFacts.of(check), chosen(series, given.group), trends, len(groups), following
    )
