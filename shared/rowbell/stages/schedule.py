"""The scheduler: leases one scan for each table that is due, and sweeps up the scans that did not finish."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from functools import cache, partial
from itertools import islice
from typing import NamedTuple

from rowbell.config.targets import listed_sources
from rowbell.messages import Scan, Trouble, new_job_id, next_sequence
from rowbell.model import Clock, digest, table_key
from rowbell.stages.due import SCHEDULED, Due, due
from rowbell.stages.notify import has_work
from rowbell.stages.queued.letters import Letter, Overdue, Retire, Send, Tell
from rowbell.stages.track import source_is_down
from rowbell.store.applied import Applied, Target, current
from rowbell.store.backend import Conflict
from rowbell.store.store import Store, Stored
from rowbell.store.tables import LISTINGS
from rowbell.store.turns import LAST_ROUND, ROUNDS, TURNS, Lease, Turn, change_lease, release

LANE_SECONDS = 180  # of work queued in a lane: enough to last until the next round, and little for an event to wait on
UNKNOWN_SECONDS = 2  # what a table's first scan is taken to need
RESEND_AFTER = timedelta(minutes=5)
OVERDUE_AFTER = timedelta(hours=1)  # longer than a poison message takes to be reported
ROUND = timedelta(seconds=35)  # what is not leased by then is still due in the next
AT_ONCE = 10  # leases that wait for their resend if the scheduler dies


class Round(NamedTuple):
    started: int = 0
    overdue: int = 0


def schedule(store: Store, clock: Clock, send: Send) -> Round:
    """One round. Rounds may overlap, and may die at any point."""
    done = Round()
    if scheduler := Scheduler.read(store, clock, send):
        overdue = scheduler.sweep()
        done = Round(scheduler.start(list(scheduler.targets)), overdue)
        scheduler.retire()
    if has_work(store, clock):
        send("notices", [Letter(Tell(None))])
    store.force([ROUNDS.overwrite(LAST_ROUND, clock())])
    return done


def wake(store: Store, clock: Clock, send: Send) -> Round:
    """Between rounds, starts only what was asked for. Events wait for the round, which is how a burst merges."""
    if not (scheduler := Scheduler.read(store, clock, send)):
        return Round()
    return Round(scheduler.start([key for key, stored in scheduler.turns.items() if stored.value.asked]))


class Scheduler:
    def __init__(self, store: Store, clock: Clock, send: Send, turns: list[Stored[Turn]], applied: Applied) -> None:
        self.store, self.clock, self.send, self.now = store, clock, send, clock()
        self.applied, self.targets = applied, applied.targets()
        self.turns = {stored.key: stored for stored in turns}
        self.leases = [stored.value.lease for stored in turns if stored.value.lease]

    @classmethod
    def read(cls, store: Store, clock: Clock, send: Send) -> "Scheduler | None":
        # Turns come first, so that a request is never met with a configuration older than its caller's.
        turns = list(store.query(TURNS))
        return cls(store, clock, send, turns, applied) if (applied := current(store)) else None

    def start(self, keys: Sequence[str]) -> int:
        leased, started = self._lease(keys), 0
        while some := list(islice(leased, AT_ONCE)):
            self.send("scans", [_letter(lease) for lease in some])
            started += len(some)
        return started

    def sweep(self) -> int:
        """A scan that is late is sent again, which mends a message lost at any stage. In the end it is given up."""
        overdue = 0
        for lease in self.leases:
            if self.clock() - self.now > ROUND:
                break
            if trouble := self._overdue(lease):
                self.send("verdicts", [Letter(Overdue(lease.scan, trouble, lease.renewed + OVERDUE_AFTER))])
                release(self.store, lease.scan)
                overdue += 1
            elif lease.resend_at <= self.now:
                self.send("scans", [_letter(lease)])
                change_lease(self.store, lease.scan, partial(_resent, self.now))
        return overdue

    def retire(self) -> None:
        """Waits for a removed table's last scan, which could otherwise open an anomaly that nothing would close."""
        gone = [stored for key, stored in self.turns.items() if key not in self.targets and not stored.value.lease]
        if gone and not any(map(self._awaits_listing, listed_sources(self.applied.outline))):
            self.send("verdicts", [Letter(Retire(True))])
            with suppress(Conflict):
                self.store.commit_each(map(TURNS.delete, gone))

    def _awaits_listing(self, source: str) -> bool:
        """Until it is listed, a table that has just been put under a glob looks as if it had been removed."""
        turn = self._turn(table_key(source, "", "source"))
        return turn.triggered or bool(turn.lease) or not self.store.get(LISTINGS, source)

    def _lease(self, keys: Sequence[str]) -> Iterator[Lease]:
        queued: dict[str, Counter[int]] = defaultdict(Counter)  # milliseconds, by source and lane
        for lease in self.leases:
            queued[lease.source][lease.lane] += self._milliseconds(lease.scan.table_key)
        busy = {lease.scan.table_key for lease in self.leases}
        for target, next_scan in self._due([key for key in keys if key in self.targets and key not in busy]):
            key, source = target.outline.key, target.outline.source
            if self.clock() - self.now > ROUND:
                return
            if target.found and next_scan.urgency == SCHEDULED and table_key(source, "", "source") in busy:
                continue  # the listing may be about to say that it was dropped
            lane = min(range(self.applied.outline.sources[source].connections), key=queued[source].__getitem__)
            if queued[source][lane] >= 1000 * LANE_SECONDS * (2 if next_scan.urgency < SCHEDULED else 1):
                continue
            if taken := self._take(key, source, lane, next_scan):
                queued[source][lane] += self._milliseconds(key)
                busy.add(key)
                yield taken

    def _due(self, keys: Sequence[str]) -> list[tuple[Target, Due]]:
        """The most urgent first, then those that have waited longest, so that none starves when lanes are full."""
        job_id, is_down = new_job_id(self.now), cache(partial(source_is_down, self.store))
        found = [
            (target, next_scan)
            for target in map(self.targets.__getitem__, keys)
            if (
                next_scan := due(
                    target, self._turn(target.outline.key), self.now, job_id, is_down(target.outline.source)
                )
            )
        ]
        return sorted(found, key=lambda pair: (pair[1].urgency, self._turn(pair[0].outline.key).sequence))

    def _take(self, key: str, source: str, lane: int, next_scan: Due) -> Lease | None:
        turn, now = self._turn(key), self.now
        sequence = next_sequence(now, turn.sequence)
        lease = Lease(
            scan=Scan(table_key=key, sequence=sequence, request=next_scan.request, version=self.applied.version),
            source=source,
            lane=lane,
            renewed=now,
            resend_at=now + RESEND_AFTER,
            triggered=next_scan.triggered,
            scheduled_until=next_scan.scheduled_until,
        )
        leased = replace(turn, lease=lease, sequence=sequence, triggered=turn.triggered and not lease.triggered)
        try:
            self.store.commit(TURNS.put(key, leased, over=self.turns.get(key)))
        except Conflict:  # another round has leased it, or there is more to answer; the next round will see which
            return None
        return lease

    def _overdue(self, lease: Lease) -> Trouble | None:
        """A scan that waits behind slow ones is not overdue for as long as those keep finishing."""
        lately = self.now - OVERDUE_AFTER
        if lease.renewed > lately:
            return None
        turns = (self._turn(key) for key, target in self.targets.items() if target.outline.source == lease.source)
        finished = [turn.last for turn in turns if turn.last and turn.last.time > lately]
        if any(last.sequence <= lease.scan.sequence and last.time > lease.renewed for last in finished):
            return None
        advice = "See the functions' logs and the dead-letter queues."
        if finished:
            return Trouble("table", f"Its scan is overdue: it did not finish within an hour. {advice}")
        return Trouble("source", f"Its scans are overdue: none has finished for an hour. {advice}")

    def _turn(self, key: str) -> Turn:
        return self.turns[key].value if key in self.turns else Turn()

    def _milliseconds(self, key: str) -> int:
        last = self._turn(key).last
        return round(1000 * (last.seconds if last else UNKNOWN_SECONDS))


def _letter(lease: Lease) -> Letter:
    return Letter(lease.scan, lane=f"{digest(lease.source)}-{lease.lane}")


def _resent(now: datetime, turn: Turn, lease: Lease) -> Turn:
    return replace(turn, lease=replace(lease, resend_at=now + max(RESEND_AFTER, now - lease.renewed)))
