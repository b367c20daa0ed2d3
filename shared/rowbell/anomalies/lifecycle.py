"""From the anomaly of one series and a scan's results, to its next state and what to tell."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from rowbell.anomalies.points import forgotten, with_results, within
from rowbell.anomalies.subject import Subject, id_prefix
from rowbell.anomalies.timeline import event, recorded, with_status
from rowbell.messages import Scan
from rowbell.model import ROWBELL, Anomaly, Entry, Event, Result, Status, digest

SETTLED = timedelta(days=7)
LONGEST_REMARK = 1000


@dataclass(frozen=True, kw_only=True)
class Occasion:
    """The scan whose results are applied."""

    scan: Scan
    measured_at: datetime
    now: datetime
    reminders: tuple[timedelta, ...]  # every route's `remind`
    explanations: dict[str, str]

    @property
    def at(self) -> datetime:
        return self.scan.request.at


class Step(NamedTuple):
    anomaly: Anomaly
    event: Event | None = None


def opened(subject: Subject, results: Sequence[Result], occasion: Occasion) -> Step | None:
    """A new anomaly, if any result failed. If later ones passed, its one notice shows it as recovered already."""
    if not (failures := [result for result in results if result.outcome != "pass"]):
        return None
    first, fields, request = failures[0], subject.fields(), occasion.scan.request
    anomaly = Anomaly(
        **fields,
        id=id_prefix(subject.table.key) + digest(subject.table.key, subject.slot, occasion.scan.id),
        occurrences=0,
        remarks="",
        since=first.time,
        assignee=fields["owner"],
        executed_by=request.executed_by,
        detected_at=occasion.now,
        profiled_at=occasion.measured_at,
        updated_at=occasion.now,
        job_id=request.job_id,
        timeline=(Entry(occasion.now, ROWBELL, "opened", first.message[:LONGEST_REMARK]),),
        broken=(first.lower, first.upper),
        opened_at=occasion.at,
    )
    anomaly = _measured(anomaly, subject, failures, occasion)
    if _recovers(anomaly, subject, results):
        anomaly = replace(anomaly, recovered=True, recovered_at=occasion.at)
    return Step(anomaly, Event(kind="opened", anomaly=anomaly, time=occasion.now))


def advanced(before: Anomaly, subject: Subject, results: Sequence[Result], occasion: Occasion) -> Step:
    """An open anomaly after results that passed or failed, oldest first. One scan tells at most one thing of it."""
    failing = {point.time for point in before.failing}
    failures = [result for result in results if result.outcome != "pass"]
    repairs = [r for r in results if r.outcome == "pass" and r.time in failing and not _adapted(before, r)]
    anomaly = _measured(before, subject, [*failures, *repairs], occasion) if failures or repairs else before
    if results and not failures and (subject.repaired_by_pass(results[-1].time, before.latest) or not anomaly.failing):
        reason = "The data that failed now passes" if subject.cause == "failure" else "It can be measured again"
        return closed(replace(anomaly, profiled_at=occasion.measured_at), "corrected", reason, occasion.now)

    fresh = [r for r in failures if r.time not in failing and not forgotten(before.points, r.time)]
    if before.recovered and fresh:
        entry = Entry(occasion.now, ROWBELL, "relapsed", fresh[0].message[:LONGEST_REMARK])
        anomaly = recorded(anomaly, entry, broken=(fresh[0].lower, fresh[0].upper), opened_at=occasion.at)
        recovered = _recovers(anomaly, subject, results)
        anomaly = replace(anomaly, recovered=recovered, recovered_at=occasion.at if recovered else None)
        return Step(anomaly, Event(kind="opened", anomaly=anomaly, time=occasion.now))
    if before.recovered:
        return Step(anomaly)
    if _recovers(anomaly, subject, results):
        entry = Entry(occasion.now, ROWBELL, "recovered", "Later data passes")
        anomaly = recorded(anomaly, entry, recovered=True, recovered_at=occasion.at, profiled_at=occasion.measured_at)
        return Step(anomaly, event("recovered", anomaly))
    if failures and (periods := _reminders_due(before, occasion)):
        return Step(anomaly, Event(kind="opened", anomaly=anomaly, time=occasion.now, reminds=periods))
    return Step(anomaly)


def settled(anomaly: Anomaly, occasion: Occasion) -> Step | None:
    """Closes, with no notice, one that recovered long ago and that nobody took up."""
    if anomaly.status != "new" or anomaly.recovered_at is None or occasion.at - anomaly.recovered_at < SETTLED:
        return None
    return Step(closed(anomaly, "corrected", f"It recovered {SETTLED.days} days ago", occasion.now).anomaly)


def closed(anomaly: Anomaly, status: Status, reason: str, now: datetime) -> Step:
    anomaly = with_status(anomaly, status, Entry(now, ROWBELL, "", reason))
    return Step(anomaly, event("status_changed", anomaly))


def _measured(anomaly: Anomaly, subject: Subject, results: Sequence[Result], occasion: Occasion) -> Anomaly:
    """Takes in failures, and repairs of earlier ones."""
    seen = {point.time for point in anomaly.points}
    failures = [result for result in results if result.outcome != "pass"]
    points = with_results(anomaly.points, results)
    changes: dict[str, Any] = {"points": points, "profiled_at": occasion.measured_at, "updated_at": occasion.now}
    if failures:
        added = sum(r.time not in seen and not forgotten(anomaly.points, r.time) for r in failures)
        failed_at = max(occasion.at, anomaly.failed_at or occasion.at)
        changes |= {"occurrences": anomaly.occurrences + added, "since": points[0].time, "failed_at": failed_at}
        last = failures[-1]
        if all(point.outcome == "pass" for point in points if point.time > last.time):
            changes |= {"value": last.value, "lower": last.lower, "upper": last.upper}
            changes |= {"remarks": last.message[:LONGEST_REMARK]}
        if subject.cause == "failure":
            changes |= {"explanation": occasion.explanations.get(anomaly.series)}
        # Not for trouble: each table of a source would describe it anew, and its end must be told where its start was.
        if subject.check:
            changes |= subject.fields()
    return replace(anomaly, **changes)


def _recovers(anomaly: Anomaly, subject: Subject, results: Sequence[Result]) -> bool:
    """Whether data later than all that fails has passed, and not just because the baseline followed the fault."""
    latest = anomaly.latest
    return any(
        result.outcome == "pass"
        and result.time > latest
        and not _adapted(anomaly, result)
        and (not subject.baseline_follows or within(result.value, *anomaly.broken))
        for result in results
    )


def _adapted(anomaly: Anomaly, result: Result) -> bool:
    """Whether `auto` has followed this anomaly's own fault. A shift from before it began is simply its normal."""
    return result.shifted is not None and anomaly.since <= result.shifted


def _reminders_due(anomaly: Anomaly, occasion: Occasion) -> tuple[timedelta, ...]:
    if anomaly.opened_at is None or anomaly.failed_at is None:
        return ()
    then, now = anomaly.failed_at - anomaly.opened_at, occasion.at - anomaly.opened_at
    return tuple(period for period in occasion.reminders if now // period > then // period)
