"""What people can do: triage, mute, scan and backfill."""

from dataclasses import dataclass
from datetime import date, datetime, time

from pydantic import Field

from rowbell.config.values import Period
from rowbell.errors import UsageError
from rowbell.messages import Request, new_job_id
from rowbell.model import Status
from rowbell.stages import mute as muting
from rowbell.stages.triage import change
from rowbell.store.anomalies import find
from rowbell.store.notices import Mute
from rowbell.web.documents import ShownAnomaly
from rowbell.web.inputs import Input, Text
from rowbell.web.routes import action
from rowbell.web.views.anomalies import NOBODY
from rowbell.web.visit import Visit

MOST_AT_ONCE = 500  # each is a transaction, and an HTTP API waits 30 s


class Triage(Input):
    anomalies: tuple[Text, ...] = Field(min_length=1, max_length=MOST_AT_ONCE)
    status: Status | None = None
    assignee: Text | None = Field(None, description=f"`{NOBODY}` stands for nobody.")
    note: str = ""
    versions: dict[str, int] = Field({}, description="By id, the `version` that you saw. If it has moved on: 409.")


class Targets(Input):
    targets: tuple[Text, ...] = Field(min_length=1, max_length=100, description="Ids of anomalies, or tables.")


class Muting(Targets):
    length: Period
    note: str = ""


class Scanning(Input):
    tables: tuple[Text, ...] = Field((), max_length=100, description="Names or globs. By default, all.")


class Backfilling(Scanning):
    since: date = Field(ge=date(1900, 1, 1), description="In each table's own timezone.")


@dataclass(frozen=True)
class Changed:
    anomalies: list[ShownAnomaly]


@dataclass(frozen=True)
class Mutes:
    mutes: list[Mute]


@dataclass(frozen=True)
class Started:
    job_id: str


def _its_job(started: Started) -> str:
    return f"/jobs?started={started.job_id}"


@action("/triage")
def triage(visit: Visit, given: Triage) -> Changed:
    """Sets the status or the assignee of some anomalies, or adds a note."""
    home = visit.home
    batch = change(
        given.anomalies,
        visit.config,
        home.store,
        home.clock,
        by=visit.user,
        status=given.status,
        assignee="" if given.assignee == NOBODY else given.assignee,
        note=given.note,
        version=given.versions,
    )
    if batch:
        home.tell(batch)
    return Changed([find(home.store, id.strip()).value for id in dict.fromkeys(given.anomalies)])


@action("/mute")
def mute(visit: Visit, given: Muting) -> Mutes:
    """Holds back the notices of anomalies or tables. Answers with the mutes in force."""
    muting.mute(visit.store, visit.config, given.targets, given.length, visit.now, visit.user, given.note)
    return Mutes(muting.mutes(visit.store, visit.now))


@action("/unmute")
def unmute(visit: Visit, given: Targets) -> Mutes:
    """Ends mutes, so that what is still open is told."""
    muting.unmute(visit.store, given.targets, visit.now)
    visit.home.tell(muting.ENDED)
    return Mutes(muting.mutes(visit.store, visit.now))


@action("/scan", then=_its_job)
def scan(visit: Visit, given: Scanning) -> Started:
    """Asks for a scan now, and does not wait for it."""
    return _start(visit, given.tables, None)


@action("/backfill", then=_its_job)
def backfill(visit: Visit, given: Backfilling) -> Started:
    """Asks for past buckets to be filled and judged, and does not wait."""
    if given.since > visit.now.date():
        raise UsageError("Bad parameter 'since': it is in the future.")
    return _start(visit, given.tables, datetime.combine(given.since, time()))


def _start(visit: Visit, names: tuple[str, ...], since: datetime | None) -> Started:
    request = Request(job_id=new_job_id(visit.now), at=visit.now, since=since, executed_by=visit.user)
    visit.home.start(request, names)
    return Started(request.job_id)
