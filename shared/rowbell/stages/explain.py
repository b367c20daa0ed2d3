"""Looks into failures: during a scan of a table with `explain: true`, and when a person asks."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import timedelta

from rowbell.errors import RowbellError, UsageError
from rowbell.explain.answer import explain
from rowbell.explain.failure import Failure
from rowbell.measure.reader import Reader
from rowbell.measure.runner import Runner
from rowbell.messages import Measurements, Progress
from rowbell.model import SEVERITIES, Clock, Point, Result, group_key
from rowbell.sources.engines import Engines
from rowbell.stages.evaluate import evaluate
from rowbell.stages.home import Home
from rowbell.store.anomalies import find, open_in
from rowbell.store.store import Store
from rowbell.store.tables import PROGRESS, TABLES

MOST_A_SCAN = 3
# Together they leave a Lambda the time to store what it measured.
LONGEST, LATEST_START = timedelta(minutes=1), timedelta(minutes=10)


@contextmanager
def failure_of(home: Home, anomaly_id: str) -> Iterator[Failure]:
    """An anomaly's newest failing point, on the caller's own connection."""
    anomaly = find(home.store, anomaly_id).value
    if anomaly.cause != "failure" or anomaly.object_type in ("source", "schema") or not anomaly.points:
        raise UsageError(f"{anomaly.id} is not about a table's rows: {anomaly.remarks}")
    table = home.store.value(TABLES, anomaly.table_key)
    check = next((check for check in (table.checks if table else ()) if check.identity == anomaly.check_id), None)
    if check is None or anomaly.source not in home.config.sources:
        raise UsageError(f"The check '{anomaly.check}' of {anomaly.id}, or its source, has been removed or redefined.")
    check = check.but(strategy="incremental" if anomaly.series.startswith(check.keys[1]) else "full")
    point, progress = (anomaly.failing or anomaly.points)[-1], home.store.value(PROGRESS, anomaly.table_key)
    with Engines(home.config.sources, home.fetch_secret) as engines:
        reader = Reader(Runner(engines[anomaly.source]), anomaly.table, anomaly.failed_at or point.time)
        yield Failure(reader, check, anomaly.group, point, progress or Progress())


def explanations(measurements: Measurements, reader: Reader, store: Store, clock: Clock) -> dict[str, str]:
    """A sentence for each of a few failing series, by series key. Whatever goes wrong costs only the sentences."""
    found: dict[str, str] = {}
    if clock() - measurements.measured_at > LATEST_START:
        return found
    until = clock() + LONGEST
    alarm = threading.Timer(LONGEST.total_seconds(), reader.engine.interrupt)
    alarm.start()
    try:
        known, failures = _failures(measurements, reader, store, clock)
        found |= known
        # A failure that needs no statement to be found inexplicable, like a stale table, takes nobody's turn.
        turns = 0
        for key, failure in failures:
            if turns == MOST_A_SCAN or clock() >= until:
                break
            statements = len(reader.runner.statements)
            if (answer := explain(failure, lambda: clock() >= until)).columns:
                found[key] = answer.summary
            turns += len(reader.runner.statements) > statements
    except Exception as error:
        reason = error if isinstance(error, RowbellError) else type(error).__name__  # others may quote a cell
        logging.getLogger(__name__).warning("A failure of %s could not be explained: %s", reader.table, reason)
    finally:
        alarm.cancel()
    return found


def _failures(
    measurements: Measurements, reader: Reader, store: Store, clock: Clock
) -> tuple[dict[str, str], list[tuple[str, Failure]]]:
    """The sentences that still hold, and the failures that have none, the most pressing first."""
    scan, table = measurements.scan, measurements.table
    checks = {check.name: check for check in scan.request.checks(table) if check.explain}
    # Verdicts come after the profiler, which alone reaches the data. So it judges too, and stores nothing.
    trial = replace(
        measurements,
        scan=replace(scan, request=replace(scan.request, dry_run=True)),
        series=[series for series in measurements.series if series.check in checks],
    )
    newest: dict[str, Result] = {
        checks[result.check].key + group_key(result.group): result
        for result in evaluate(trial, timedelta(), store, clock).results
        if result.outcome == "fail"
    }
    if not newest:
        return {}, []
    anomalies = {stored.value.series: stored.value for stored in open_in(store, table.key)}
    progress = measurements.progress or Progress()
    known, failures = {}, []
    for key, result in newest.items():
        anomaly, point = anomalies.get(key), Point(result.time, result.value, result.lower, result.upper, "fail")
        if anomaly and anomaly.explanation and (anomaly.latest, anomaly.value) == (point.time, point.value):
            known[key] = anomaly.explanation
        else:
            failures.append((key, Failure(reader, checks[result.check], result.group, point, progress)))

    def urgency(pair: tuple[str, Failure]) -> tuple[object, ...]:
        key, failure = pair
        sends_notice = key not in anomalies or anomalies[key].recovered
        return sends_notice, SEVERITIES.index(failure.check.severity), not failure.group, failure.point.time

    return known, sorted(failures, key=urgency, reverse=True)
