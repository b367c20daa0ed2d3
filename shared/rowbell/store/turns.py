"""Whose turn it is. One record for each table holds what waits for it, and the lease of its one running scan."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import NamedTuple

from rowbell.messages import Request, Scan
from rowbell.store.backend import MOST_WRITES, Conflict
from rowbell.store.store import Shelf, Store, Stored

FEW = 20  # turns that are quicker to get one by one than among all the others


@dataclass(frozen=True, kw_only=True)
class Lease:
    scan: Scan
    source: str
    lane: int
    renewed: datetime  # when it was taken, or last known to be at work
    resend_at: datetime
    triggered: bool = False  # it answers events
    scheduled_until: datetime | None = None  # it answers the schedules up to this time


class Finished(NamedTuple):
    sequence: int
    time: datetime
    seconds: float  # for which it held its lane
    cut_off: bool = False  # by an outage of its table's source


@dataclass(frozen=True, kw_only=True)
class Turn:
    """Schedules leave no mark: a table is due while a scheduled time is later than `scheduled_until`."""

    asked: tuple[Request, ...] = ()  # oldest first; each stays until it is answered
    triggered: bool = False  # an event has come since the last lease was taken
    scheduled_until: datetime | None = None
    sequence: int = 0  # of the last lease
    lease: Lease | None = None
    last: Finished | None = None

    def has(self, job_id: str) -> bool:
        return any(request.job_id == job_id for request in self.asked)

    def held_by(self, scan: Scan) -> Lease | None:
        return self.lease if self.lease and self.lease.scan.sequence == scan.sequence else None


TURNS: Shelf[Turn] = Shelf("history", "turns", Turn)  # by Table.key
ROUNDS: Shelf[datetime] = Shelf("history", "rounds", datetime)  # when the scheduler last ran, under LAST_ROUND
LAST_ROUND = "last"


def read_turns(store: Store, keys: Collection[str]) -> dict[str, Stored[Turn]]:
    found = (store.get(TURNS, key) for key in keys) if len(keys) <= FEW else store.query(TURNS)
    wanted = set(keys)
    return {stored.key: stored for stored in found if stored and stored.key in wanted}


def change_turns(store: Store, keys: Sequence[str], change: Callable[[Turn], Turn]) -> None:
    """Skips writes that change nothing, which is what makes a burst of events cheap."""
    turns = read_turns(store, keys)
    before = {key: turns[key].value if key in turns else Turn() for key in keys}
    changed = [(key, after) for key, turn in before.items() if (after := change(turn)) != turn]
    for at in range(0, len(changed), MOST_WRITES):
        some = changed[at : at + MOST_WRITES]
        try:
            store.commit(*(TURNS.put(key, after, over=turns.get(key)) for key, after in some))
        except Conflict:
            for key, _ in some:
                store.update(TURNS, key, lambda turn: change(turn or Turn()))


def change_lease(store: Store, scan: Scan, change: Callable[[Turn, Lease], Turn]) -> None:
    """Does nothing once the scan's lease has ended, so that a late duplicate cannot touch the next scan's."""
    store.update(
        TURNS, scan.table_key, lambda turn: change(turn, lease) if turn and (lease := turn.held_by(scan)) else turn
    )


def release(store: Store, scan: Scan, finished: Finished | None = None, rest: datetime | None = None) -> None:
    """Ends a scan. Its request is answered, unless it is a backfill that is to go on from `rest`."""

    def released(turn: Turn, lease: Lease) -> Turn:
        asked = [
            replace(request, since=rest) if request.job_id == scan.request.job_id else request
            for request in turn.asked
            if rest or request.job_id != scan.request.job_id
        ]
        ended = replace(turn, lease=None, asked=tuple(asked), last=finished or turn.last)
        # It stays due for when the source is back. Only once, since its own statements may be what breaks the source.
        if finished and finished.cut_off and not (turn.last and turn.last.cut_off):
            return replace(ended, triggered=turn.triggered or lease.triggered)
        return replace(ended, scheduled_until=lease.scheduled_until or turn.scheduled_until)

    change_lease(store, scan, released)


def give_back(store: Store, scan: Scan) -> None:
    """Ends a scan that did not start. Its table is due again for the same reasons."""
    change_lease(
        store, scan, lambda turn, lease: replace(turn, lease=None, triggered=turn.triggered or lease.triggered)
    )


def renew(store: Store, scan: Scan, now: datetime) -> None:
    """Has the scheduler's next round send the same scan again."""
    change_lease(store, scan, lambda turn, lease: replace(turn, lease=replace(lease, renewed=now, resend_at=now)))
