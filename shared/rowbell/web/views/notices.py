"""What people have not been told: notices that failed or wait, and the mutes that hold others back."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from rowbell.notify.wording import title
from rowbell.stages.mute import mutes
from rowbell.store.notices import Mute, undelivered
from rowbell.web.inputs import Paged
from rowbell.web.routes import view
from rowbell.web.visit import Visit


@dataclass(frozen=True)
class Undelivered:
    state: Literal["failed", "waiting"]
    destination: str
    created_at: datetime
    attempts: int
    reason: str
    title: str
    anomalies: list[str]


@dataclass(frozen=True)
class Notices:
    deliveries: list[Undelivered]
    total: int
    next: str | None
    mutes: list[Mute]


@view("/notices", "notices.html")
def notices(visit: Visit, given: Paged) -> Notices:
    """The notices that were given up or still wait, newest first, and the mutes in force."""
    found = undelivered(visit.store, visit.now)
    page, following = given.page_of(found)
    deliveries = [
        Undelivered(state, it.label, it.created, it.attempts, it.reason, title(it.notice), ids)
        for state, it in page
        for ids in [[event.anomaly.id for event in it.notice.events]]
    ]
    return Notices(deliveries, len(found), following, mutes(visit.store, visit.now))
