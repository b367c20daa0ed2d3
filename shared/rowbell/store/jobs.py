"""What each scan did. A job is one request, with a record for each table's scan."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import groupby
from typing import Literal

from rowbell.errors import UsageError
from rowbell.messages import Request, Statement, Verdicts
from rowbell.model import Outcome, group_text
from rowbell.store.backend import LAST, Conflict
from rowbell.store.store import Shelf, Store

State = Literal["passed", "failed", "error"]
STATES: tuple[State, ...] = ("passed", "failed", "error")  # the worst last
KEPT = timedelta(days=30)
MOST_LINES = 100
MOST_STATEMENTS = 200
LONGEST_SQL = 50_000
LONGEST_LINE = 1000


@dataclass(frozen=True, kw_only=True)
class TableScan:
    request: Request
    source: str
    table: str
    state: State
    started_at: datetime
    finished_at: datetime
    outcomes: dict[Outcome, int]
    statements: tuple[Statement, ...]
    log: tuple[str, ...]


@dataclass(frozen=True)
class Job:
    """The scans of a request that have ended so far."""

    scans: tuple[TableScan, ...]

    @property
    def id(self) -> str:
        return self.request.job_id

    @property
    def request(self) -> Request:
        return self.scans[0].request

    @property
    def kind(self) -> str:
        return "backfill" if self.request.since else "scan"

    @property
    def state(self) -> State:
        return max((scan.state for scan in self.scans), key=STATES.index)

    @property
    def started_at(self) -> datetime:
        return min(scan.started_at for scan in self.scans)

    @property
    def seconds(self) -> float:
        return max(0, (max(scan.finished_at for scan in self.scans) - self.started_at).total_seconds())

    @property
    def outcomes(self) -> dict[Outcome, int]:
        return dict(sum((Counter(scan.outcomes) for scan in self.scans), Counter[Outcome]()))

    def document(self, in_full: bool = False) -> dict[str, object]:
        """In full, it has each table's statements and log."""
        request = self.request
        head = {"id": self.id, "kind": self.kind, "state": self.state, "at": request.at.isoformat()}
        head |= {"executed_by": request.executed_by, "started_at": self.started_at.isoformat()}
        scans = [
            {"source": scan.source, "table": scan.table, "state": scan.state, "outcomes": scan.outcomes}
            | ({"statements": [it._asdict() for it in scan.statements], "log": list(scan.log)} if in_full else {})
            for scan in self.scans
        ]
        return {**head, "seconds": self.seconds, "outcomes": self.outcomes, "scans": scans}


SCANS: Shelf[TableScan] = Shelf("anomalies", "jobs", TableScan)  # by "job id#Scan.id"


class UnknownJob(UsageError):
    pass


def record(store: Store, verdicts: Verdicts, now: datetime) -> None:
    key, scan = f"{verdicts.scan.request.job_id}#{verdicts.scan.id}", _table_scan(verdicts, now)
    # The first account stands, unless it only said that the scan was overdue and here are its results after all.
    with suppress(Conflict):
        store.commit(SCANS.put(key, scan, over=None, expires=now + KEPT))
        return
    if not verdicts.trouble and (first := store.get(SCANS, key)) and first.value.log != scan.log:
        store.force([SCANS.put(key, scan, over=first, expires=now + KEPT)])


def find_job(store: Store, job_id: str) -> Job:
    if len(job_id) <= 100 and job_id.isprintable() and (scans := [s.value for s in store.query(SCANS, f"{job_id}#")]):
        return Job(tuple(sorted(scans, key=lambda scan: (scan.source, scan.table))))
    raise UnknownJob(f"There is no job {job_id[:100]!r}. `rowbell jobs list` shows those of the last {KEPT.days} days.")


def jobs(store: Store, after: str | None = None) -> Iterator[Job]:
    """Newest first, read as they are asked for. To go on, give the id of the last one taken."""
    scans = (stored.value for stored in store.query(SCANS, end=after or LAST, reverse=True, page=100))
    return (Job(tuple(same)) for _, same in groupby(scans, key=lambda scan: scan.request.job_id))


def _table_scan(verdicts: Verdicts, now: datetime) -> TableScan:
    checks = {check.name: check for check in verdicts.scan.request.checks(verdicts.table)}
    outcomes = Counter(result.outcome for result in verdicts.results)
    erred = verdicts.trouble or any(checks[result.check].unmeasured(result.outcome) for result in verdicts.results)
    return TableScan(
        request=verdicts.scan.request,
        source=verdicts.table.source,
        table=verdicts.table.table,
        state="error" if erred else "failed" if outcomes["fail"] else "passed",
        started_at=datetime.fromtimestamp(verdicts.scan.sequence / 1e6, UTC),
        finished_at=now,
        outcomes=dict(outcomes),
        statements=tuple(it._replace(sql=it.sql[:LONGEST_SQL]) for it in verdicts.statements[:MOST_STATEMENTS]),
        log=tuple(line[:LONGEST_LINE] for line in _log(verdicts)),
    )


def _log(verdicts: Verdicts) -> Iterator[str]:
    if verdicts.trouble:
        yield f"error: {verdicts.trouble.message}"
        return
    statements = verdicts.statements
    seconds = sum(statement.seconds for statement in statements)
    yield f"Statements: {len(statements)}, in {seconds:.2f} s. Results: {len(verdicts.results)}."
    if len(statements) > MOST_STATEMENTS or any(len(it.sql) > LONGEST_SQL for it in statements):
        yield f"Only {MOST_STATEMENTS} statements of {LONGEST_SQL} characters are kept. `rowbell plan` prints all."
    notable = [result for result in verdicts.results if result.outcome in ("fail", "error", "no_data")]
    for result in sorted(notable, key=lambda result: result.outcome)[:MOST_LINES]:  # errors first
        group = f" [{group_text(result.group)}]" if result.group else ""
        yield f"{result.outcome}: {result.check}{group} at {result.time:%Y-%m-%d %H:%M} UTC: {result.message}"
    if len(notable) > MOST_LINES:
        yield f"And {len(notable) - MOST_LINES} more."
