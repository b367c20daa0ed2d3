"""What is kept about each table and source, under Table.key unless it says otherwise."""

from dataclasses import dataclass, field
from datetime import datetime

from rowbell.config.table import Table
from rowbell.config.targets import Listing
from rowbell.messages import Progress
from rowbell.model import ObjectType, Outcome
from rowbell.store.store import Shelf


@dataclass(frozen=True, kw_only=True)
class Health:
    """How a table's last scan went. Whoever opens or closes one of its anomalies rewrites this, so they take turns."""

    source: str
    table: str
    object_type: ObjectType = "table"
    sequence: int  # of the last scan whose verdicts were applied; older ones are ignored
    job_id: str
    scanned_at: datetime
    outcomes: dict[Outcome, int]
    trouble: str | None = None
    by_check: dict[str, dict[Outcome, int]] = field(default_factory=dict)  # by identity; `outcomes` is their sum
    hushed: bool = False  # it may have hushes, which a scan otherwise need not look for
    unfinished: bool = False  # only some of this scan's verdicts have been applied


LISTINGS: Shelf[Listing] = Shelf("history", "listings", Listing)  # by source; the profiler's
TABLES: Shelf[Table] = Shelf("history", "tables", Table)  # as last scanned, with profile checks; the evaluator's
PROGRESS: Shelf[Progress] = Shelf("history", "progress", Progress)  # the evaluator's
HEALTH: Shelf[Health] = Shelf("anomalies", "health", Health)  # the tracker's
