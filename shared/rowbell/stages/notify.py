"""The notifier: turns the events in the outbox into deliveries, and sends those."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import timedelta
from functools import cached_property, partial

from rowbell.config.config import Config
from rowbell.config.references import FetchSecret
from rowbell.config.table import Table
from rowbell.model import Anomaly, Clock, Event, digest
from rowbell.notify.notice import Destination, age, first_of_its_anomaly, notice_of
from rowbell.notify.pace import Delivery, Line
from rowbell.notify.routing import Router, in_order, passes_a_mute, tagged
from rowbell.notify.sample import sample
from rowbell.stages import mute
from rowbell.stages.deliver import Round, Send, Steps, one_by_one, side_by_side
from rowbell.store.anomalies import OUTBOX
from rowbell.store.backend import MOST_WRITES
from rowbell.store.notices import (
    DELIVERIES,
    LINES,
    MUTES,
    ROUTED,
    awaited_destinations,
    delivery_key,
    next_place,
)
from rowbell.store.store import Store, Stored, retrying
from rowbell.store.tables import TABLES

LEFT = timedelta(minutes=5)  # after which nobody is still writing a batch, or about to tell it
KEEP_ROUTED = timedelta(days=15)  # longer than a message can wait in a queue


class Notifier:
    """Each method returns the problems that it met, as sentences with no credential. None raises for a destination.

    `topic` is a stack's own SNS topic. A `send` of the caller's is run in the calling thread.
    """

    def __init__(
        self,
        config: Config,
        store: Store,
        clock: Clock,
        fetch_secret: FetchSecret,
        *,
        topic: str | None = None,
        app_url: str | None = None,
        send: Send | None = None,
    ) -> None:
        self._config, self._store, self._clock, self._fetch_secret = config, store, clock, fetch_secret
        self._router, self._app_url, self._send = Router(config, topic), app_url, send

    def route(self, batch: str) -> list[str]:
        """Stores a batch's deliveries and deletes its events."""
        events = [stored.value for stored in self._store.query(OUTBOX, f"{batch}#")]
        if self._destinations and not all(map(first_of_its_anomaly, events)):
            return self._route(in_order(_batches(self._store), [batch]))
        return self._route([batch] if events else [])

    def tell(self, batch: str) -> list[str]:
        """Routes a batch, and sends to each destination that is not busy or being left alone."""
        return [*self.route(batch), *self._release(), *self._deliver(urgent=False)]

    def sweep(self, now: bool = False) -> list[str]:
        """Does all that is due. With `now`, nothing waits for its time, because no sweep may follow."""
        batches = _batches(self._store)
        left = [name for name, events in batches.items() if now or self._clock() - events[-1].time >= LEFT]
        return [*self._route(in_order(batches, left)), *self._release(), *self._deliver(urgent=now)]

    def test(self, by: str) -> list[tuple[Destination, str | None]]:
        """Sends a sample to every destination, storing nothing, and returns why each refused it, if it did."""
        reasons: dict[Destination, str | None] = dict.fromkeys(self._destinations.values())

        def steps(destination: Destination) -> Steps:
            if refusal := (yield destination, sample(destination, self._clock(), by)):
                reasons[destination] = str(refusal)

        self._run([steps(destination) for destination in reasons])
        return list(reasons.items())

    @cached_property
    def _destinations(self) -> dict[str, Destination]:
        return self._router.destinations()

    def _release(self) -> list[str]:
        if not mute.needs_release(self._store, now := self._clock()):
            return []
        # What is still in the outbox must meet the mute first, or its anomaly would be told twice.
        batches = _batches(self._store)
        problems = self._route(in_order(batches, batches))
        return problems + [problem for batch in mute.release(self._store, now) for problem in self.route(batch)]

    def _route(self, batches: Iterable[str]) -> list[str]:
        unreachable = set()
        for batch in batches:
            events = retrying(partial(self._route_once, batch))
            if not self._config.mail:
                unreachable |= {event.anomaly.assignee or "" for event in events} & self._config.people.keys()
        return [f"{name} is not told by e-mail: add `mail` to the configuration." for name in sorted(unreachable)]

    def _route_once(self, batch: str) -> list[Event]:
        outbox = sorted(self._store.query(OUTBOX, f"{batch}#"), key=lambda stored: age(stored.value))
        if outbox and self._destinations:
            self._store_deliveries(batch, outbox)
        self._store.commit_each(map(OUTBOX.delete, outbox))
        return [stored.value for stored in outbox]

    def _store_deliveries(self, batch: str, outbox: Sequence[Stored[Event]]) -> None:
        """The note of what is routed moves with the deliveries, so neither a crash nor a rival doubles one."""
        routed = self._store.get(ROUTED, batch)
        done = {key: set(names) for key, names in routed.value.items()} if routed else {}
        parcels = self._parcels(outbox, done)
        now = self._clock()
        places = {key: next_place(self._store, key, now) for key in dict.fromkeys(key for key, _ in parcels)}
        for at in range(0, len(parcels), MOST_WRITES - 1):
            changes = []
            for key, events in parcels[at : at + MOST_WRITES - 1]:
                notice = notice_of(digest(key, sorted(events), length=24), list(events.values()))
                delivery = Delivery(destination=key, label=self._destinations[key].label, notice=notice, created=now)
                changes.append(DELIVERIES.put(delivery_key(delivery, places[key]), delivery, over=None))
                places[key] += 1
                done.setdefault(key, set()).update(events)
            names = {key: sorted(some) for key, some in done.items()}
            note = ROUTED.put(batch, names, over=routed, expires=now + KEEP_ROUTED)
            self._store.commit(note, *changes)
            routed = note.written(names)

    def _parcels(
        self, outbox: Sequence[Stored[Event]], done: dict[str, set[str]]
    ) -> list[tuple[str, dict[str, Event]]]:
        """The destination and the named events of each delivery to make. Holds back those that are muted."""
        now, mutes = self._clock(), [stored.value for stored in self._store.query(MUTES)]
        parcels: dict[tuple[str, str], dict[str, Event]] = defaultdict(dict)
        held = []
        for stored in outbox:
            event, name = stored.value, digest(stored.key, stored.value.anomaly.version, length=12)
            if muted := any(mute.holds(one, event, now) for one in mutes):
                held.append(event)
            tables = self._tables_behind(event.anomaly)
            told = tagged(event, tables)
            for destination in self._router.reached_by(event, tables):
                key = destination.key
                if name not in done.get(key, ()) and (not muted or passes_a_mute(event, destination)):
                    # PagerDuty takes one event a request.
                    parcels[key, name if destination.channel == "pagerduty" else ""][name] = told
        mute.hold(self._store, held)
        return [(key, events) for (key, _), events in parcels.items()]

    def _tables_behind(self, anomaly: Anomaly) -> list[Table]:
        if anomaly.object_type != "source":
            return []
        tables = [*self._config.tables, *(stored.value for stored in self._store.query(TABLES))]
        return [table for table in tables if table.source == anomaly.source]

    def _deliver(self, urgent: bool) -> list[str]:
        problems: list[str] = []
        rounds = [
            Round(self._store, self._clock, key, urgent, problems).steps(self._destinations.get(key))
            for key in awaited_destinations(self._store)
        ]
        self._run(rounds)
        return problems

    def _run(self, rounds: Sequence[Steps]) -> None:
        if self._send:
            one_by_one(rounds, self._send)
        elif rounds:
            side_by_side(rounds, self._sender)

    @cached_property
    def _sender(self) -> Send:
        from rowbell.notify.sender import Sender

        return Sender(self._config, self._clock, self._fetch_secret, self._app_url).send


def has_work(store: Store, clock: Clock) -> bool:
    """Whether a sweep would do anything. When there is nothing, this is four empty reads."""
    now = clock()
    return (
        any(now - stored.value.time >= LEFT for stored in store.query(OUTBOX, page=25))
        or any((store.value(LINES, key) or Line()).free(now) for key in awaited_destinations(store))
        or mute.needs_release(store, now)
    )


def _batches(store: Store) -> dict[str, list[Event]]:
    """The whole outbox, oldest first."""
    batches = defaultdict(list)
    for stored in sorted(store.query(OUTBOX), key=lambda stored: stored.value.time):
        batches[stored.key.partition("#")[0]].append(stored.value)
    return batches
