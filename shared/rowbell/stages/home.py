"""Where Rowbell lives: in a folder, or in a deployed stack. Commands and pages work on either."""

from collections.abc import Callable, Sequence
from typing import Protocol

from rowbell.config.config import Config
from rowbell.config.references import FetchSecret
from rowbell.messages import Request, Verdicts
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
