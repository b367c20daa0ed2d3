"""What travels on the queues. Between scheduler, profiler, evaluator and tracker, that is just the Scan."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, NamedTuple

from rowbell.messages import Scan, Trouble

Queue = Literal["events", "scans", "measurements", "verdicts", "notices"]
POISON = 3  # the receive at which a message is taken to be what kills its function


@dataclass(frozen=True)
class Wake:
    """To the scheduler: someone has asked for a scan, and would rather not wait for the next minute."""

    wake: bool


@dataclass(frozen=True)
class Overdue:
    """To the tracker: a scan was given up."""

    overdue: Scan
    trouble: Trouble
    since: datetime  # the same in every report of this scan, or a duplicate would undo a later recovery


@dataclass(frozen=True)
class Retire:
    """To the tracker: some tables are no longer monitored."""

    retire: bool


@dataclass(frozen=True)
class Tell:
    """To the notifier: a batch is in the outbox. With none, it is to do whatever is due."""

    batch: str | None


class Letter(NamedTuple):
    message: Scan | Wake | Overdue | Retire | Tell
    lane: str | None = None  # the letters of a lane are handled one at a time, in order


Send = Callable[[Queue, Sequence[Letter]], None]  # sends all of them or raises, perhaps having sent some
