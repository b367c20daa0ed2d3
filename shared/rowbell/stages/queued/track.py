"""The tracker on its queue. It is the last to see a scan, so it ends the lease."""

from datetime import datetime

from rowbell.config.config import Config
from rowbell.messages import Scan, Verdicts
from rowbell.model import Clock
from rowbell.stages.queued.letters import Letter, Overdue, Retire, Send, Tell
from rowbell.stages.track import retire, track
from rowbell.stages.triage import Command, triage
from rowbell.store.applied import current
from rowbell.store.claims import VERDICTS
from rowbell.store.store import Store
from rowbell.store.turns import TURNS, Finished, release

Message = Scan | Overdue | Retire | Command
OVERHEAD = 0.5  # seconds for which a scan holds its lane besides its statements


def handle(message: Message, store: Store, clock: Clock, send: Send) -> None:
    applied = current(store)
    config = applied.outline if applied else Config.model_construct()
    batches: list[str | None] = []
    if isinstance(message, Command):
        batches = [triage(message, config, store, clock)]
    elif isinstance(message, Scan):
        batches = [_track(message, config, store, clock)]
    elif applied and isinstance(message, Retire):
        # A removed table whose scan still runs keeps its turn, and is retired when that has ended.
        keep = applied.targets().keys() | {stored.key for stored in store.query(TURNS) if stored.value.lease}
        batches = [*retire(keep, "It is no longer monitored", store, clock, config.retention)]
    elif applied and isinstance(message, Overdue) and (table := applied.table(message.overdue.table_key)):
        scan = message.overdue
        verdicts = Verdicts(scan=scan, table=table, measured_at=message.since, results=[], trouble=message.trouble)
        batches = [] if scan.request.dry_run else [track(verdicts, config, store, clock)]
    if letters := [Letter(Tell(batch)) for batch in batches if batch]:
        send("notices", letters)


def _track(scan: Scan, config: Config, store: Store, clock: Clock) -> str | None:
    if not (verdicts := VERDICTS.get(store, scan)):  # expired, in a dead-letter queue
        return None
    batch = None if scan.request.dry_run else track(verdicts, config, store, clock)
    seconds = OVERHEAD + sum(statement.seconds for statement in verdicts.statements)
    cut_off = bool(verdicts.trouble and verdicts.trouble.scope == "source" and verdicts.table.object_type != "source")
    release(store, scan, Finished(scan.sequence, clock(), round(seconds, 2), cut_off), _rest(scan, verdicts))
    return batch


def _rest(scan: Scan, verdicts: Verdicts) -> datetime | None:
    """Where a backfill goes on, if this job stopped short of what was asked."""
    job = verdicts.scan.request
    if verdicts.trouble or job.at >= scan.request.at:
        return None
    return job.at - max(check.delay for check in job.checks(verdicts.table))
