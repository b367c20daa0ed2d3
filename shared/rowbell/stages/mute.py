"""Mutes: starting, listing and ending them, and telling what they held back."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from rowbell.config.config import Config
from rowbell.config.targets import is_glob, is_named, matches
from rowbell.errors import UsageError, suggestion
from rowbell.model import ROWBELL, Anomaly, Event, EventKind, digest
from rowbell.notify.notice import first_of_its_anomaly
from rowbell.store.anomalies import LONGEST_ID, OPEN_ANOMALIES, telling
from rowbell.store.notices import HELD, MUTES, Held, Mute
from rowbell.store.store import Change, Store, retrying
from rowbell.store.tables import HEALTH

LONGEST = timedelta(days=366)
LONGEST_NOTE = 1000
ENDED = "mute"  # a batch with no events, to tell after `unmute`: every `tell` sees to the mutes that have ended


def mute(
    store: Store, config: Config, targets: Sequence[str], length: timedelta, now: datetime, by: str, note: str = ""
) -> list[Mute]:
    """Mutes open anomalies or tables, in place of their earlier mutes. One unknown target mutes none."""
    if not timedelta() < length <= LONGEST:
        raise UsageError("A mute lasts longer than 0 and at most 366d. To stop a check for good, set `enabled: false`.")
    if len(note) > LONGEST_NOTE:
        raise UsageError(f"A note holds at most {LONGEST_NOTE} characters.")
    made = {}
    for target in targets:
        if not (of_anomaly := bool(0 < len(target) <= LONGEST_ID and store.get(OPEN_ANOMALIES, target.lower()))):
            _require_table(store, config, target)
        target = target.lower() if of_anomaly else target
        made[_key(target)] = Mute(target=target, of_anomaly=of_anomaly, until=now + length, by=by, note=note)
    store.commit_each(MUTES.overwrite(key, one) for key, one in made.items())
    return list(made.values())


def mutes(store: Store, now: datetime) -> list[Mute]:
    """Those in force, the first to end first."""
    return sorted((one.value for one in store.query(MUTES) if one.value.until > now), key=lambda one: one.until)


def unmute(store: Store, targets: Sequence[str], now: datetime) -> None:
    """Ends mutes. The notifier's next `tell` or `sweep` tells what is still open."""
    in_force = {_key(one.target): one for one in mutes(store, now)}
    for target in targets:
        if _key(target) not in in_force:
            raise UsageError(f"'{target}' is not muted.{suggestion(target, (one.target for one in in_force.values()))}")
    store.commit_each(MUTES.overwrite(key, replace(in_force[key], until=now)) for key in set(map(_key, targets)))


def holds(mute: Mute, event: Event, now: datetime) -> bool:
    """Until `release` has seen to a mute that ran out, it still holds what scans find, or that would be told twice."""
    return mute.covers(event.anomaly) and (now < mute.until or event.by == ROWBELL)


def hold(store: Store, events: Sequence[Event]) -> None:
    unheard = {event.anomaly.id for event in events if first_of_its_anomaly(event)}
    changes = []
    for id, event in {event.anomaly.id: event for event in events}.items():
        stored = store.get(HELD, id)
        held = Held(event=event, unheard=id in unheard or bool(stored and stored.value.unheard))
        changes.append(HELD.put(id, held, over=stored))
    store.commit_each(changes)


def needs_release(store: Store, now: datetime) -> bool:
    if ends := [stored.value.until for stored in store.query(MUTES)]:
        return min(ends) <= now
    return any(store.query(HELD, page=1))  # held by someone who read a mute just before it ended


def release(store: Store, now: datetime) -> list[str]:
    """Puts into the outbox what ended mutes leave to tell, and returns those batches."""
    batches: dict[str, None] = {}

    def attempt() -> None:
        stored = list(store.query(MUTES))
        ended = [one for one in stored if one.value.until <= now]
        in_force = [one.value for one in stored if one.value.until > now]
        # The same mutes give the same keys, by which routing knows an event that a crash made us write again.
        name = digest([(one.key, one.value.until) for one in ended] or now)
        for event, changes in _released(store, [one.value for one in ended], in_force, now):
            if event:
                batch = f"mute-{name}-{event.anomaly.table_key}"
                batches[batch] = None
                changes.append(telling(batch, event))
            store.commit(*changes)
        store.commit_each(map(MUTES.delete, ended))

    retrying(attempt)
    return list(batches)


def _released(
    store: Store, ended: Sequence[Mute], in_force: Sequence[Mute], now: datetime
) -> Iterator[tuple[Event | None, list[Change]]]:
    """What to tell of each anomaly that is no longer muted, with the changes that go with telling it."""
    held = {one.key: one for one in store.query(HELD) if not _covered(one.value.event.anomaly, in_force)}
    for one in store.query(OPEN_ANOMALIES):
        anomaly, was_held = one.value, held.pop(one.key, None)
        # A recovery that was not held back has been told already.
        if was_held or (not anomaly.recovered and _covered(anomaly, ended) and not _covered(anomaly, in_force)):
            heard = not (was_held and was_held.value.unheard)
            kind: EventKind = "recovered" if anomaly.recovered and heard else "opened"
            # Writing the anomaly back closes the race with its correction, which must not be told first.
            changes = [OPEN_ANOMALIES.put(one.key, anomaly, over=one), *([HELD.delete(was_held)] if was_held else [])]
            yield Event(kind=kind, anomaly=anomaly, time=now, note="Its mute has ended, and it is still open"), changes
    for closed in held.values():
        event = closed.value.event
        yield None if closed.value.unheard or event.anomaly.is_open else event, [HELD.delete(closed)]


def _covered(anomaly: Anomaly, some: Sequence[Mute]) -> bool:
    return any(one.covers(anomaly) for one in some)


def _key(target: str) -> str:
    return digest(target.lower(), length=16)


def _require_table(store: Store, config: Config, target: str) -> None:
    scanned = [(one.value.source, one.value.table) for one in store.query(HEALTH)]
    listed = [(table.source, table.table) for table in config.tables]
    tables = [*scanned, *listed, *((source, "") for source in config.sources)]
    if any(is_named(source, table, [target]) for source, table in tables):
        return
    if matches(target, [name for _, name in listed if is_glob(name)]):
        return
    known = [*(name for _, name in tables if name), *(one.key for one in store.query(OPEN_ANOMALIES))]
    raise UsageError(f"'{target[:200]}' is neither an open anomaly nor a table.{suggestion(target[:200], known)}")
