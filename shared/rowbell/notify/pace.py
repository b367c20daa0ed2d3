"""What to send next to one destination, and when to try again. No I/O."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from rowbell.config.notify import Channel
from rowbell.notify.notice import Notice

PATIENCE = timedelta(hours=24)  # after which a refused notice shows as failed
LONGEST_BACK_OFF = timedelta(minutes=10)
LONGEST_WAIT = timedelta(hours=1)  # that a destination may ask for

READ_BY_PEOPLE: tuple[Channel, ...] = ("slack", "teams", "email")
STORM = 10  # notices in a row, after which the rest wait for a summary
CALM = timedelta(minutes=10)  # without a notice, after which the count starts again
LULL = timedelta(minutes=3)  # without a new notice, after which a storm is over
SUMMARY_EVERY = timedelta(minutes=30)  # in a storm that goes on


@dataclass(frozen=True, kw_only=True)
class Delivery:
    """One notice on its way to one destination."""

    destination: str  # Destination.key
    label: str
    notice: Notice
    created: datetime
    attempts: int = 0
    tried: datetime | None = None
    reason: str = ""  # of the last refusal

    def refused(self, reason: str, now: datetime) -> "Delivery":
        return replace(self, attempts=self.attempts + 1, tried=now, reason=reason)

    @property
    def due(self) -> datetime:
        return self.tried + back_off(self.attempts) if self.tried else self.created


@dataclass(frozen=True, kw_only=True)
class Line:
    """How things stand with one destination."""

    busy_until: datetime | None = None  # someone is sending, or it is being left alone
    outages: int = 0  # rounds in a row that found it down
    streak: int = 0  # notices sent with no calm between them
    sent: datetime | None = None

    def free(self, now: datetime) -> bool:
        return self.busy_until is None or self.busy_until <= now

    def streak_at(self, now: datetime) -> int:
        return self.streak if self.sent and now - self.sent < CALM else 0


def back_off(failures: int) -> timedelta:
    return min(timedelta(seconds=30 << min(failures - 1, 10)), LONGEST_BACK_OFF)


def next_in_line(
    waiting: Sequence[Delivery], tried: Collection[str], due_by: datetime | None, freshest: bool
) -> Delivery | None:
    """The oldest delivery that overtakes no earlier notice of one of its anomalies.

    After a refusal, `freshest` asks for the least tried, so that notices which it will never take block no others.
    """
    blocked: set[str] = set()
    ready = []
    for delivery in waiting:
        about = {event.anomaly.id for event in delivery.notice.events}
        due = not delivery.tried or due_by is None or delivery.due <= due_by
        if due and delivery.notice.id not in tried and not about & blocked:
            if not freshest or not delivery.attempts:
                return delivery
            ready.append(delivery)
        blocked |= about
    return min(ready, key=lambda delivery: delivery.attempts, default=None)


def summary_time(waiting: Sequence[Delivery]) -> datetime:
    return min(waiting[-1].created + LULL, waiting[0].created + SUMMARY_EVERY)
