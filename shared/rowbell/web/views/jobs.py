"""Scans and backfills, with their SQL and logs."""

from dataclasses import dataclass
from datetime import datetime

from pydantic import Field

from rowbell.model import Outcome
from rowbell.store import jobs as stored
from rowbell.store.jobs import STATES, Job, State
from rowbell.web.documents import ShownStatement
from rowbell.web.inputs import Input, Paged, Text
from rowbell.web.routes import view
from rowbell.web.visit import Visit

JOB_ID = r"^[0-9]{8}-[0-9]{6}-[0-9a-z-]{1,80}$"
MOST_SCANS = 4000  # a page ends with the job that takes it past these


@dataclass(frozen=True)
class JobFacts:
    id: str
    kind: str
    state: State
    at: datetime
    executed_by: str
    started_at: datetime
    seconds: float
    outcomes: dict[Outcome, int]
    tables: int
    first_table: str

    @classmethod
    def of(cls, job: Job) -> "JobFacts":
        names = sorted({scan.table for scan in job.scans if scan.table}) or [job.scans[0].source]
        asked = (job.request.at, job.request.executed_by)
        return cls(job.id, job.kind, job.state, *asked, job.started_at, job.seconds, job.outcomes, len(names), names[0])


@dataclass(frozen=True)
class Jobs:
    jobs: list[JobFacts]
    next: str | None
    waiting: bool  # for the first result of the job named by `started`


@dataclass(frozen=True)
class ScanFacts:
    source: str
    table: str
    state: State
    outcomes: dict[Outcome, int]
    log: list[str]
    statements: list[ShownStatement]


@dataclass(frozen=True)
class JobInFull:
    job: JobFacts
    scans: list[ScanFacts]
    total: int
    next: str | None


class JobSearch(Input):
    state: State | None = None
    started: str | None = Field(None, pattern=JOB_ID, description="A job that was just asked for.")
    limit: int = Field(50, ge=1, le=500)
    after: str | None = Field(None, max_length=100, pattern=r"^[!-~]+$", description="The `next` of the page before.")


class ScanSearch(Paged):
    limit: int = Field(20, ge=1, le=100)
    table: Text | None = None


@view("/jobs", "jobs.html")
def jobs(visit: Visit, given: JobSearch) -> Jobs:
    """The jobs of the last 30 days, newest first. A page may be short, or empty, and still have a `next`."""
    waiting = bool(given.started) and not any(visit.store.query(stored.SCANS, f"{given.started}#", page=1))
    page, read = [], 0
    for job in stored.jobs(visit.store, given.after):
        read += len(job.scans)
        if given.state in (None, job.state):
            page.append(JobFacts.of(job))
        if len(page) == given.limit or read >= MOST_SCANS:
            more = any(visit.store.query(stored.SCANS, end=job.id, reverse=True, page=1))
            return Jobs(page, job.id if more else None, waiting)
    return Jobs(page, None, waiting)


@view("/jobs/<id>", "job.html")
def job(visit: Visit, given: ScanSearch, id: str) -> JobInFull:
    """A job's log and SQL, table by table, the worst first."""
    found = stored.find_job(visit.store, id)
    scans = [scan for scan in found.scans if given.table in (None, scan.table)]
    page, following = given.page_of(sorted(scans, key=lambda scan: -STATES.index(scan.state)))
    facts = [ScanFacts(it.source, it.table, it.state, it.outcomes, list(it.log), list(it.statements)) for it in page]
    return JobInFull(JobFacts.of(found), facts, len(scans), following)
