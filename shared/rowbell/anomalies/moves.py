"""From one scan's verdicts to all that they change among a table's anomalies."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import NamedTuple

from rowbell.anomalies.hush import Hush, hush_of, is_spent, sift
from rowbell.anomalies.lifecycle import Occasion, Step, advanced, closed, opened, settled
from rowbell.anomalies.subject import Slot, Subject
from rowbell.config.table import Table
from rowbell.messages import Trouble, Verdicts
from rowbell.model import Anomaly, Result, group_key


class Finding(NamedTuple):
    """What a scan says of one subject. An error or trouble is one point at the scan time, like a failure."""

    subject: Subject
    results: Sequence[Result]  # oldest first


@dataclass
class Move:
    """Changes that hold together or not at all."""

    steps: list[Step] = field(default_factory=list)
    hushes: list[Hush] = field(default_factory=list)
    spent: list[Hush] = field(default_factory=list)


def table_moves(
    verdicts: Verdicts, anomalies: Sequence[Anomaly], hushes: Sequence[Hush], occasion: Occasion
) -> Iterator[Move]:
    """The table's own trouble comes last, so that it is committed with the mark that the scan has been applied."""
    table, trouble = verdicts.table, verdicts.trouble
    if not trouble:
        reasons = {c.identity: "Its check no longer has an expectation" for c in table.checks if c.expect.none}
        identities = {None} | {check.identity for check in table.checks}
        names = {check.name for check in table.checks}
        kept = []
        for anomaly in anomalies:
            if anomaly.check_id not in identities:
                reason = f"Its check was {'redefined' if anomaly.check in names else 'removed'}"
            elif anomaly.cause == "failure" and anomaly.check_id in reasons:
                reason = reasons[anomaly.check_id]
            else:
                kept.append(anomaly)
                continue
            yield Move([closed(anomaly, "void", reason, occasion.now)])
        yield from (Move(spent=[hush]) for hush in hushes if hush.check_id not in identities)
        anomalies, hushes = kept, [hush for hush in hushes if hush.check_id in identities]
    findings = (
        [] if trouble else list(_findings(verdicts, {a.check_id for a in anomalies} | {h.check_id for h in hushes}))
    )
    if not trouble or trouble.scope == "table":
        findings.append(trouble_finding(table, trouble, occasion.at))
    yield from moves(findings, anomalies, hushes, occasion)


def trouble_finding(table: Table, trouble: Trouble | None, at: datetime) -> Finding:
    return Finding(Subject("trouble", table), [_whole(trouble.message if trouble else None, at)])


def moves(
    findings: Iterable[Finding], anomalies: Sequence[Anomaly], hushes: Sequence[Hush], occasion: Occasion
) -> Iterator[Move]:
    found = {finding.subject.slot: finding for finding in findings}
    measured = {subject.check.identity for subject, _ in found.values() if subject.check}
    open_in = {(anomaly.cause, anomaly.series): anomaly for anomaly in anomalies}
    hushes_in: dict[Slot, list[Hush]] = defaultdict(list)
    for hush in hushes:
        finding = found.get((hush.cause, hush.series))
        earliest = finding.results[0].time if finding else None
        if (finding or hush.check_id in measured) and is_spent(hush, earliest, occasion.at):
            yield Move(spent=[hush])
        else:
            hushes_in[hush.cause, hush.series].append(hush)
    for slot in [*(slot for slot in open_in if slot not in found), *found]:
        anomaly, quiet = open_in.get(slot), hushes_in.get(slot, [])
        # A scan that is applied again after a crash skips what it has done, for a person may have acted since.
        if slot[0] != "trouble" and any(it and it.sequence >= occasion.scan.sequence for it in (anomaly, *quiet)):
            continue
        move = _move(found.get(slot), anomaly, quiet, occasion)
        if move.steps or move.hushes:
            yield move


def _move(finding: Finding | None, anomaly: Anomaly | None, hushes: list[Hush], occasion: Occasion) -> Move:
    steps, before, sequence = [], hushes, occasion.scan.sequence
    if anomaly and (step := settled(anomaly, occasion)):
        steps.append(step)
        anomaly, hushes = None, [*hushes, hush_of(step.anomaly)]
    if finding:
        results = [result for result in finding.results if result.outcome in ("pass", "fail")]
        sifted = []
        for hush in hushes:
            hush, results = sift(hush, results)
            sifted.append(hush)
        hushes = sifted
        step = (
            advanced(anomaly, finding.subject, results, occasion)
            if anomaly
            else opened(finding.subject, results, occasion)
        )
        if step and (step.event or step.anomaly != anomaly):
            steps.append(step)
    return Move(
        [step._replace(anomaly=replace(step.anomaly, sequence=sequence)) for step in steps],
        [replace(hush, sequence=sequence) for hush in hushes if hush not in before],
    )


def _findings(verdicts: Verdicts, watched: set[str | None]) -> Iterator[Finding]:
    """Leaves out the checks where all is well and was well."""
    by_check: dict[str, list[Result]] = defaultdict(list)
    for result in verdicts.results:
        by_check[result.check].append(result)
    at, listed = verdicts.scan.request.at, {check.key for check in verdicts.table.checks}
    for check in verdicts.scan.request.checks(verdicts.table):
        results = by_check[check.name]
        error = next((result for result in results if check.unmeasured(result.outcome)), None)
        if not error and check.identity not in watched and all(result.outcome != "fail" for result in results):
            continue
        message = error and (error.message or "There is no data to compute it from")
        # Finding no new rows says nothing of a check that otherwise reads the whole table.
        idle = check.incremental and all(result.outcome == "no_data" for result in results)
        if not idle or check.key in listed:
            yield Finding(Subject("error", verdicts.table, check), [_whole(message, at)])
        by_group: dict[str, list[Result]] = defaultdict(list)
        for result in results:
            by_group[group_key(result.group)].append(result)
        for series in by_group.values():
            yield Finding(Subject("failure", verdicts.table, check, series[0].group), series)


def _whole(problem: str | None, at: datetime) -> Result:
    return Result("", {}, at, None, None, None, "pass" if problem is None else "fail", problem or "")
