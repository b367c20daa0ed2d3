"""Sends what waits for each destination: send, then mark, one notice at a time."""

import threading
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from queue import Empty, SimpleQueue
from time import monotonic

from rowbell.model import Clock
from rowbell.notify import pace
from rowbell.notify.notice import Destination, Notice, Refusal, summary_of
from rowbell.notify.pace import Delivery, Line
from rowbell.store.backend import Conflict
from rowbell.store.notices import DELIVERIES, FAILED, KEEP_FAILED, LINES
from rowbell.store.store import Store, Stored

Send = Callable[[Destination, Notice], None]  # raises Refusal
Steps = Generator[tuple[Destination, Notice], Refusal | None, None]  # yields what to send, and is told how it went

SLOWEST_SEND = 30  # seconds. A socket's time-out alone does not stop an answer that trickles
ROUND = timedelta(seconds=45)  # then the rest is left to a sweep
LAST_ROUND = timedelta(minutes=5)  # when no sweep follows
LEASE = timedelta(minutes=2)
STRIKES = 3  # refusals in a row, after which a destination counts as down


class Round:
    """One turn at one destination. With `urgent`, no sweep will follow, so nothing waits for its time."""

    def __init__(self, store: Store, clock: Clock, key: str, urgent: bool, problems: list[str]) -> None:
        self._store, self._clock, self._key, self._urgent, self._problems = store, clock, key, urgent, problems
        self._waiting: dict[str, Stored[Delivery]] = {}
        self._tried: set[str] = set()
        self._line = Line()

    def steps(self, destination: Destination | None) -> Steps:
        # A conflict means that someone else has the line, and with it what is left to do.
        with suppress(Conflict):
            if not (lease := self._lease()):
                return
            self._line = replace(lease.value, busy_until=None)
            if destination:
                yield from self._send_all(destination)
            else:
                self._read()
                # The grace is for a notifier that has yet to see a new configuration.
                self._give_up("it is no longer in the configuration", timedelta() if self._urgent else LEASE)
            self._store.commit(LINES.put(self._key, self._line, over=lease, expires=self._clock() + KEEP_FAILED))

    def _lease(self) -> Stored[Line] | None:
        """One sender at a time keeps a destination's order and its count of notices."""
        now, stored = self._clock(), self._store.get(LINES, self._key)
        line = stored.value if stored else Line()
        if not (self._urgent or line.free(now)):
            return None
        change = LINES.put(self._key, replace(line, busy_until=now + LEASE), over=stored, expires=now + KEEP_FAILED)
        self._store.commit(change)
        return change.written(line)

    def _send_all(self, destination: Destination) -> Steps:
        end, strikes, refusal = self._clock() + (LAST_ROUND if self._urgent else ROUND), 0, None
        # Reading again finds what was routed meanwhile by those who found the line busy.
        while chosen := self._choose(destination, strikes) or (self._read() and self._choose(destination, strikes)):
            if self._clock() > end:
                self._problems.append(f"{destination.label} is slow: {self._left()}.")
                break
            self._tried.update(delivery.notice.id for delivery in chosen)
            if not (answer := (yield destination, summary_of([delivery.notice for delivery in chosen]))):
                strikes = 0
                self._mark_sent(chosen)
                continue
            strikes, refusal = strikes + 1, answer
            self._mark_refused(chosen[0], refusal)
            if refusal.down or strikes == STRIKES:
                outages = self._line.outages + 1
                wait = min(refusal.wait or pace.back_off(outages), pace.LONGEST_WAIT)
                self._line = replace(self._line, outages=outages, busy_until=self._clock() + wait)
                break
        if refusal:
            self._give_up(str(refusal), pace.PATIENCE, only_tried=not self._line.busy_until)
            if self._waiting:
                self._problems.append(f"{destination.label} did not take a notice: {refusal}. {self._left()}.")

    def _read(self) -> list[Delivery]:
        self._waiting = {one.value.notice.id: one for one in self._store.query(DELIVERIES, f"{self._key}#")}
        return [stored.value for stored in self._waiting.values()]

    def _choose(self, destination: Destination, strikes: int) -> list[Delivery]:
        """One delivery, or all of them for the summary of a storm, or none."""
        now, waiting = self._clock(), [stored.value for stored in self._waiting.values()]
        # What began to wait during a storm belongs to it, however long it has waited since.
        if waiting and destination.channel in pace.READ_BY_PEOPLE and self._streak(waiting[0]) >= pace.STORM:
            if not self._urgent and (time := pace.summary_time(waiting)) > now:
                self._line = replace(self._line, busy_until=time)
                return []
            self._line = replace(self._line, busy_until=None)
            return [] if self._tried >= self._waiting.keys() else waiting
        delivery = pace.next_in_line(waiting, self._tried, None if self._urgent else now, freshest=strikes > 0)
        return [delivery] if delivery else []

    def _streak(self, delivery: Delivery) -> int:
        return self._line.streak_at(delivery.created)

    def _mark_sent(self, sent: Sequence[Delivery]) -> None:
        self._store.force(DELIVERIES.delete(self._waiting.pop(delivery.notice.id)) for delivery in sent)
        now, streak = self._clock(), self._streak(sent[0]) + 1
        storm_is_over = streak > pace.STORM and (self._urgent or now >= sent[-1].created + pace.LULL)
        self._line = Line(streak=0 if storm_is_over else streak, sent=now)

    def _mark_refused(self, delivery: Delivery, refusal: Refusal) -> None:
        stored = self._waiting[delivery.notice.id]
        self._store.commit(DELIVERIES.put(stored.key, delivery.refused(str(refusal), self._clock()), over=stored))

    def _give_up(self, reason: str, patience: timedelta, only_tried: bool = False) -> None:
        now = self._clock()
        lost = [one for one in self._read() if now - one.created >= patience and (one.attempts or not only_tried)]
        for delivery in lost:
            stored = self._waiting.pop(delivery.notice.id)
            failed = FAILED.overwrite(
                stored.key, replace(delivery, reason=reason, tried=now), expires=now + KEEP_FAILED
            )
            self._store.commit(failed, DELIVERIES.delete(stored))
        if lost:
            self._problems.append(
                f"Gave up on {_notices(len(lost))} to {lost[0].label}: {reason}. See `rowbell notify failed`."
            )

    def _left(self) -> str:
        return f"{_notices(len(self._waiting))} will be sent later"


def _notices(count: int) -> str:
    return f"{count} notice{'' if count == 1 else 's'}"


def one_by_one(rounds: Sequence[Steps], send: Send) -> None:
    for steps in rounds:
        answer = None
        with suppress(StopIteration):
            while True:
                answer = _attempt(send, *steps.send(answer))


def side_by_side(rounds: Sequence[Steps], send: Send) -> None:
    """Only the sending runs in other threads. They are daemons, so one that hangs does not keep the process alive."""
    answers: SimpleQueue[tuple[Steps, float, Refusal | None]] = SimpleQueue()
    deadlines: dict[Steps, float] = {}

    def advance(steps: Steps, answer: Refusal | None) -> None:
        deadlines.pop(steps, None)
        with suppress(StopIteration):
            destination, notice = steps.send(answer)
            deadline = deadlines[steps] = monotonic() + SLOWEST_SEND
            threading.Thread(
                target=lambda: answers.put((steps, deadline, _attempt(send, destination, notice))), daemon=True
            ).start()

    for steps in rounds:
        advance(steps, None)
    while deadlines:
        steps = min(deadlines, key=deadlines.__getitem__)
        try:
            steps, deadline, answer = answers.get(timeout=max(deadlines[steps] - monotonic(), 0))
        except Empty:
            deadline, answer = deadlines[steps], Refusal("it did not answer in time")
        if deadlines.get(steps) == deadline:
            advance(steps, answer)


def _attempt(send: Send, destination: Destination, notice: Notice) -> Refusal | None:
    try:
        send(destination, notice)
    except Refusal as refusal:
        return refusal
    return None
