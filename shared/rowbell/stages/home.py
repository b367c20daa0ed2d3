"""Where Rowbell lives: in a folder, or in a deployed stack. Commands and pages work on either."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from typing import Any, Protocol
from zoneinfo import ZoneInfo

from rowbell.config.config import Config
from rowbell.config.references import FetchSecret
from rowbell.messages import Request, Verdicts, new_job_id
from rowbell.model import Clock
from rowbell.store.store import Store

Watcher = Callable[[int, int], None]  # told how many tables are done, and of how many


class Home(Protocol):
    clock: Clock
    fetch_secret: FetchSecret

    @property
    def store(self) -> Store: ...

    @property
    def config(self) -> Config:
        """Read when first asked for, so that looking at stored results needs no valid file."""

    @property
    def user(self) -> str:
        """Who is acting."""

    def run(self, request: Request, names: Sequence[str], watch: Watcher) -> list[Verdicts]:
        """Scans or backfills the tables that the names select (all, if there are none) and waits for the verdicts."""

    def start(self, request: Request, names: Sequence[str]) -> None:
        """Asks for the same as `run`, and does not wait."""

    def tell(self, batch: str) -> None:
        """Has the events of a batch in the outbox sent."""


def new_request(home: Home, at: datetime | None, **wishes: Any) -> Request:
    """`at` is the scan time if one was given; without a zone, it is in the configuration's."""
    now = home.clock()
    if at and not at.tzinfo:
        at = at.replace(tzinfo=ZoneInfo(home.config.timezone)).astimezone(UTC)
    return Request(job_id=new_job_id(now), at=at or now, pinned=at is not None, executed_by=home.user, **wishes)
