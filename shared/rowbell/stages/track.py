"""The tracker: applies a scan's verdicts to its table's anomalies, and to its source's."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial

from rowbell.anomalies.lifecycle import Occasion, closed
from rowbell.anomalies.moves import Move, moves, table_moves, trouble_finding
from rowbell.config.config import Config, Settings
from rowbell.config.table import Table
from rowbell.messages import Verdicts
from rowbell.model import Clock, Outcome, digest, table_key
from rowbell.store import jobs
from rowbell.store.anomalies import OPEN_ANOMALIES, has_events
from rowbell.store.ledger import Ledger
from rowbell.store.store import Store, retrying
from rowbell.store.tables import HEALTH, Health


def track(verdicts: Verdicts, config: Config, store: Store, clock: Clock) -> str | None:
    """Returns the batch, if it has events in the outbox. Safe to call again, also after a crash at any point."""
    scan, now = verdicts.scan, clock()
    routes = (*config.notify, *config.check_routes.values())
    occasion = Occasion(
        scan=scan,
        measured_at=verdicts.measured_at,
        now=now,
        reminders=tuple(sorted({route.remind for route in routes if route.remind})),
        explanations=verdicts.explanations,
    )
    tracker = Tracker(store, verdicts, occasion, now + config.retention)
    if scan.request.since is None:
        retrying(tracker.apply)
    jobs.record(store, verdicts, now)
    return scan.id if tracker.may_have_told and has_events(store, scan.id) else None


def source_is_down(store: Store, source: str) -> bool:
    """Whatever people have made of its anomaly."""
    health = store.value(HEALTH, table_key(source, "", "source"))
    return health is not None and health.trouble is not None


def retire(
    keep: Collection[str], reason: str, store: Store, clock: Clock, retention: timedelta | None = None
) -> list[str]:
    """Voids the open anomalies and drops the health of every table and source whose key is not kept."""
    kept, now = set(keep), clock()
    expires = now + (retention or Settings.model_fields["retention"].default)
    gone = {stored.key for stored in store.query(HEALTH)} - kept
    gone |= {stored.value.table_key for stored in store.query(OPEN_ANOMALIES)} - kept
    batches = []
    for key in sorted(gone):
        batch = retrying(partial(_retire, key, reason, store, now, expires))
        if has_events(store, batch):
            batches.append(batch)
    return batches


def _retire(key: str, reason: str, store: Store, now: datetime, expires: datetime) -> str:
    ledger = Ledger(store, key, expires)
    ledger.read()
    batch = f"{key}-{digest(ledger.health.value.sequence if ledger.health else now)}"
    voids = [Move([closed(anomaly, "void", reason, now)]) for anomaly in ledger.anomalies]
    for changes in ledger.packed([*voids, *(Move(spent=[hush]) for hush in ledger.hushes)], batch):
        store.commit(*changes)
    if ledger.health:
        store.commit(HEALTH.delete(ledger.health))
    return batch


class Tracker:
    """Applies one scan. After a Conflict, `apply` reads again and does what is left."""

    def __init__(self, store: Store, verdicts: Verdicts, occasion: Occasion, expires: datetime) -> None:
        self.store, self.verdicts, self.occasion, self.expires = store, verdicts, occasion, expires
        self.may_have_told = False  # saves a quiet scan the look into the outbox

    def apply(self) -> None:
        verdicts, table = self.verdicts, self.verdicts.table
        if table.object_type == "source":
            self._apply_to_source()
            return
        ledger = Ledger(self.store, table.key, self.expires)
        before = ledger.health.value if ledger.health else None
        if before and before.sequence >= verdicts.scan.sequence:
            self.may_have_told = True
            was_overdue = before.trouble is not None and verdicts.trouble is None
            if before.sequence > verdicts.scan.sequence or not (before.unfinished or was_overdue):
                return
        # A table's trouble that comes with no results is the scheduler's report, and no answer from the source.
        if not verdicts.trouble or verdicts.trouble.scope == "source" or verdicts.results:
            self._apply_to_source()
        ledger.read()
        planned = list(table_moves(verdicts, ledger.anomalies, ledger.hushes, self.occasion))
        self._commit(ledger, planned, self._table_health(before))

    def _apply_to_source(self) -> None:
        """All its tables report here in any order, so the time of measuring decides which has the last word."""
        verdicts, scan = self.verdicts, self.verdicts.scan
        is_probe = verdicts.table.object_type == "source"
        trouble = verdicts.trouble if verdicts.trouble and (is_probe or verdicts.trouble.scope == "source") else None
        key = table_key(verdicts.table.source, "", "source")
        ledger = Ledger(self.store, key, self.expires)
        before = ledger.health.value if ledger.health else None
        if before:
            is_late = (verdicts.measured_at, scan.sequence) <= (before.scanned_at, before.sequence)
            self.may_have_told |= is_late
            if is_late:
                return
        if not (is_probe or trouble or (before and before.trouble)):
            return
        table = verdicts.table
        source = Table(source=table.source, table="", object_type="source", owner=table.owner, checks=table.checks)
        ledger.read()
        finding = trouble_finding(source, trouble, scan.request.at)
        planned = list(moves([finding], ledger.anomalies, ledger.hushes, self.occasion))
        health = replace(self._health(), table="", object_type="source", trouble=trouble.message if trouble else None)
        self._commit(ledger, planned, health)

    def _commit(self, ledger: Ledger, planned: list[Move], health: Health) -> None:
        self.may_have_told |= any(step.event for move in planned for step in move.steps)
        ledger.commit(planned, health, self.verdicts.scan.id)

    def _table_health(self, before: Health | None) -> Health:
        """A check that did not run keeps its last outcomes."""
        verdicts, earlier = self.verdicts, before.by_check if before else {}
        counts = {check.name: Counter[Outcome]() for check in verdicts.scan.request.checks(verdicts.table)}
        for result in verdicts.results:
            counts.setdefault(result.check, Counter())[result.outcome] += 1
        kept = {c.identity: earlier.get(c.identity, {}) for c in verdicts.table.checks if c.name not in counts}
        by_check = kept | {c.identity: dict(counts[c.name]) for c in verdicts.table.checks if c.name in counts}
        outcomes = Counter[Outcome]()
        for some in (*kept.values(), *counts.values()):
            outcomes.update(some)
        return replace(self._health(), outcomes=dict(outcomes), by_check=by_check)

    def _health(self) -> Health:
        verdicts = self.verdicts
        return Health(
            source=verdicts.table.source,
            table=verdicts.table.table,
            object_type=verdicts.table.object_type,
            sequence=verdicts.scan.sequence,
            job_id=verdicts.scan.request.job_id,
            scanned_at=verdicts.measured_at,
            outcomes={},
            trouble=verdicts.trouble.message if verdicts.trouble else None,
        )
