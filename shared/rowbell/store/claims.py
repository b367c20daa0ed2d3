"""Measurements and verdicts on their way between stages. They may outgrow a message, so queues carry only the scan."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Generic, TypeVar

from rowbell.messages import Measurements, Scan, Verdicts
from rowbell.store.backend import Conflict
from rowbell.store.store import Shelf, Store

T = TypeVar("T", Measurements, Verdicts)
KEPT = timedelta(days=4)  # over a long weekend, for a redrive


@dataclass(frozen=True)
class Claims(Generic[T]):
    shelf: Shelf[T]  # within the job's id, by Scan.id

    def get(self, store: Store, scan: Scan) -> T | None:
        return store.value(self.shelf.within(scan.request.job_id), scan.id)

    def keep(self, store: Store, claim: T, now: datetime) -> None:
        """The first one wins: a scan that runs twice may see different data, and later stages must see the same."""
        shelf = self.shelf.within(claim.scan.request.job_id)
        with suppress(Conflict):
            store.commit(shelf.put(claim.scan.id, claim, over=None, expires=now + KEPT))

    def of_job(self, store: Store, job_id: str) -> list[T]:
        """Each table's together, oldest first."""
        return [stored.value for stored in store.query(self.shelf.within(job_id))]


MEASUREMENTS: Claims[Measurements] = Claims(Shelf("history", "measurements", Measurements))
VERDICTS: Claims[Verdicts] = Claims(Shelf("history", "verdicts", Verdicts))
