"""What is kept about each table and source, under Table.key unless it says otherwise."""

from dataclasses import dataclass
from datetime import datetime

from rowbell.config.table import Table
from rowbell.config.targets import Listing
from rowbell.messages import Progress
from rowbell.model import Outcome
from rowbell.store.store import Shelf


@dataclass(frozen=True, kw_only=True)
class Health:
    """How a table's last scan went."""

    source: str
    table: str
    sequence: int  # of the last scan whose verdicts were applied; older ones are ignored
    job_id: str
    scanned_at: datetime
    outcomes: dict[Outcome, int]
    trouble: str | None = None


LISTINGS: Shelf[Listing] = Shelf("history", "listings", Listing)  # by source; the profiler's
TABLES: Shelf[Table] = Shelf("history", "tables", Table)  # as last scanned, with profile checks; the evaluator's
PROGRESS: Shelf[Progress] = Shelf("history", "progress", Progress)  # the evaluator's
HEALTH: Shelf[Health] = Shelf("anomalies", "health", Health)  # the tracker's
