"""Changes by people and by other systems: a status, an assignee, a note."""

import secrets
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from typing import Annotated, Any, Self

from pydantic import Field, StringConstraints, ValidationError, model_validator

from rowbell.anomalies.hush import hush_of
from rowbell.anomalies.timeline import event, recorded, with_status
from rowbell.config.config import Config
from rowbell.config.values import Model, Some
from rowbell.errors import UsageError, suggestion
from rowbell.model import OPEN, STATUSES, Anomaly, Clock, Entry, Event, Status, digest
from rowbell.store.anomalies import HUSHES, TRIAGE, UnknownAnomaly, find, has_events, hushing, open_in, saving, telling
from rowbell.store.store import Change, Shelf, Store, retrying
from rowbell.store.tables import HEALTH

__all__ = ["AlreadyChanged", "BadChange", "Command", "UnknownAnomaly", "change", "triage"]

RECEIPTS: Shelf[bool] = Shelf("anomalies", "receipts", bool)  # by "batch#anomaly id"
REDELIVERED = timedelta(days=30)  # longer than a queue and then its dead-letter queue keep a message
Line = Annotated[str, StringConstraints(strip_whitespace=True, max_length=320, pattern=r"^[^\x00-\x1f\x7f]*$")]


class BadChange(UsageError):
    """An unknown status or assignee, or a change that cannot be made."""


class AlreadyChanged(UsageError):
    """The anomaly is no longer at the version that was looked at."""


class Command(Model):
    """One change to some anomalies. The same command again changes nothing, so each needs an `id` of its own."""

    id: Line = Field(min_length=1)
    anomalies: Some[Line] = Field(min_length=1, max_length=10_000)
    by: Line = Field(min_length=1)
    status: Status | None = None
    assignee: Line | None = None  # "" for nobody
    note: Annotated[str, StringConstraints(strip_whitespace=True, max_length=2000)] = ""
    version: int | dict[str, int] | None = None  # refuses the change unless each anomaly is still at it, or at its own

    @model_validator(mode="after")
    def _changes_something(self) -> Self:
        if self.status is None and self.assignee is None and not self.note:
            raise ValueError("give a status, an assignee or a note")
        return self


def change(
    ids: Sequence[str],
    config: Config,
    store: Store,
    clock: Clock,
    *,
    by: str,
    status: str | None = None,
    assignee: str | None = None,
    note: str = "",
    version: int | dict[str, int] | None = None,
) -> str | None:
    """`triage`, for what a person typed."""
    if status is not None and status not in STATUSES:
        raise BadChange(f"{status[:100]!r} is not a status.{suggestion(status[:100], STATUSES)}")
    fields: dict[str, Any] = {"by": by, "status": status, "assignee": assignee, "note": note, "version": version}
    try:
        command = Command(id=secrets.token_hex(8), anomalies=tuple(ids), **fields)
    except ValidationError as error:
        first = error.errors()[0]
        problem = "it must be one line of text" if "pattern" in first["type"] else first["msg"]
        where = "".join(f"{name}: " for name in first["loc"][:1])
        raise BadChange(f"Nothing was changed: {where}{problem.removeprefix('Value error, ')}.") from None
    return triage(command, config, store, clock)


def triage(command: Command, config: Config, store: Store, clock: Clock) -> str | None:
    """Checks the whole command, then applies it. Returns the batch, if it has events in the outbox."""
    batch, now = f"change-{digest(command.model_dump(), length=16)}", clock()
    if command.assignee and config.people and command.assignee not in config.people:
        hint = suggestion(command.assignee, config.people)
        raise BadChange(f"{command.assignee!r} is not among `people` in the configuration.{hint}")
    done = {stored.key.partition("#")[2] for stored in store.query(RECEIPTS, f"{batch}#")}
    ids = [anomaly_id for anomaly_id in dict.fromkeys(command.anomalies) if anomaly_id not in done]
    _check(command, [find(store, anomaly_id).value for anomaly_id in ids], store)
    for anomaly_id in ids:
        retrying(partial(_apply, command, anomaly_id, batch, store, now, now + config.retention))
    return batch if has_events(store, batch) else None


def _check(command: Command, anomalies: list[Anomaly], store: Store) -> None:
    for anomaly in anomalies:
        seen = command.version.get(anomaly.id) if isinstance(command.version, dict) else command.version
        if seen not in (None, anomaly.version):
            last = f" ({anomaly.timeline[-1].what})" if anomaly.timeline else ""
            raise AlreadyChanged(f"{anomaly.updated_by} changed {anomaly.id} first{last}. Look at it again.")
    reopened = [anomaly for anomaly in anomalies if command.status in OPEN and not anomaly.is_open]
    others = [stored.value for key in {it.table_key for it in reopened} for stored in open_in(store, key)]
    slots: dict[tuple[str, str, str], str] = {}
    for anomaly in (*others, *reopened):
        other = slots.setdefault((anomaly.table_key, anomaly.cause, anomaly.series), anomaly.id)
        if other != anomaly.id:
            raise BadChange(f"{anomaly.id} cannot be reopened beside {other}: a series has one open anomaly.")


def _apply(command: Command, anomaly_id: str, batch: str, store: Store, now: datetime, expires: datetime) -> None:
    receipt = f"{batch}#{anomaly_id}"
    if store.get(RECEIPTS, receipt):
        return
    stored = find(store, anomaly_id)
    before = stored.value
    health = store.get(HEALTH, before.table_key)  # read before the check that it guards
    _check(command, [before], store)
    after, events = _changed(before, command, now)
    changes = [RECEIPTS.put(receipt, True, over=None, expires=now + REDELIVERED)]
    changes += [telling(batch, told) for told in events]
    if after != before:
        changes += saving(after, stored, expires)
    if after.status != before.status and not (before.is_open and after.is_open):
        changes += _remembered(before, after, store, expires)
        if health:  # a scan that has read the table's anomalies must read them again
            changes.append(HEALTH.put(health.key, replace(health.value, hushed=True), over=health))
    store.commit(*changes)


def _changed(anomaly: Anomaly, command: Command, now: datetime) -> tuple[Anomaly, list[Event]]:
    entry, events = Entry(now, command.by, "noted", command.note), []
    if command.status and command.status != anomaly.status:
        anomaly = with_status(anomaly, command.status, entry)
        events.append(event("status_changed", anomaly))
        entry = entry._replace(note="")
    if command.assignee is not None and (assignee := command.assignee or None) != anomaly.assignee:
        anomaly = recorded(anomaly, entry._replace(what=f"assigned to {assignee or 'nobody'}"), assignee=assignee)
        events.append(event("assigned", anomaly))
    if command.note and not events:
        anomaly = recorded(anomaly, entry)
    return anomaly, [replace(told, anomaly=anomaly) for told in events]


def _remembered(before: Anomaly, after: Anomaly, store: Store, expires: datetime) -> list[Change]:
    """What later scans and the evaluator must know of a person's closing, or forget when it is reopened."""
    key = after.table_key
    hush = store.get(HUSHES.within(key), after.id)
    if after.is_open:
        said = store.get(TRIAGE.within(key), after.id)
        return [
            *([HUSHES.within(key).delete(hush)] if hush else []),
            *([TRIAGE.within(key).delete(said)] if said else []),
        ]
    # One that is archived and has no hush left saw its series pass, so it must not start holding now.
    kept = hush.value if hush else hush_of(after) if before.is_open else replace(hush_of(after), ended=True)
    return hushing(key, replace(kept, status=after.status, by_person=True), hush, expires)
