"""A notice, where it goes, and why it may not arrive."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from rowbell.config.notify import Channel, Mail
from rowbell.model import SEVERITIES, Event, digest

MOST_EVENTS = 50


@dataclass(frozen=True)
class Destination:
    channel: Channel
    address: str = field(repr=False)
    label: str  # names it to people, with no credential
    secret: str | None = field(default=None, repr=False)
    endpoint: str | None = None

    @property
    def key(self) -> str:
        return digest(self.channel, self.address.lower() if self.channel == "email" else self.address, length=16)


@dataclass(frozen=True, kw_only=True)
class Notice:
    id: str  # the same on every retry
    events: tuple[Event, ...]  # the gravest, up to MOST_EVENTS
    counts: dict[str, int]  # of all its events, by `happening`
    folded: int = 0  # how many notices it stands for, if it is the summary of a storm

    @property
    def total(self) -> int:
        return sum(self.counts.values())


@dataclass(frozen=True, kw_only=True)
class Setting:
    """What a channel needs besides the notice and its destination."""

    now: datetime
    timezone: str
    app_url: str | None
    mail: Mail | None


class Refusal(Exception):
    """A destination did not take a notice. The reason holds no credential.

    With `down`, no other notice would fare better just now. `wait` is how long it asked to be left alone.
    """

    def __init__(self, reason: str, *, down: bool = True, wait: timedelta | None = None) -> None:
        super().__init__(reason)
        self.down, self.wait = down, wait


def happening(event: Event) -> str:
    """What an event tells, in a word or two."""
    if event.reminds:
        return "still failing"
    return event.anomaly.status.replace("_", " ") if event.kind == "status_changed" else event.kind


def settled(event: Event) -> bool:
    """Whether the anomaly needs nobody any more."""
    return event.anomaly.recovered or not event.anomaly.is_open


def first_of_its_anomaly(event: Event) -> bool:
    return event.kind == "opened" and not event.reminds and event.anomaly.version == 1


def age(event: Event) -> tuple[int, datetime]:
    """Orders the events of one anomaly, even if the clocks that stamped them disagree."""
    return event.anomaly.version, event.time


def notice_of(id: str, events: Sequence[Event]) -> Notice:
    return Notice(id=id, events=_gravest(events), counts=dict(Counter(map(happening, events))))


def summary_of(notices: Sequence[Notice]) -> Notice:
    """One notice in place of many. It shows each anomaly as it last stood."""
    if len(notices) == 1:
        return notices[0]
    latest = {event.anomaly.id: event for notice in notices for event in notice.events}
    return Notice(
        id=digest([notice.id for notice in notices], length=24),
        events=_gravest(sorted(latest.values(), key=settled)),
        counts=dict(sum((Counter(notice.counts) for notice in notices), Counter[str]())),
        folded=len(notices),
    )


def _gravest(events: Iterable[Event]) -> tuple[Event, ...]:
    return tuple(sorted(events, key=lambda event: -SEVERITIES.index(event.anomaly.severity))[:MOST_EVENTS])
