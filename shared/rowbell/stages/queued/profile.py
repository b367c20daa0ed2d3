"""The profiler on its queue."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from rowbell.config.source import Source
from rowbell.errors import StillRunning
from rowbell.messages import Measurements, Scan, Trouble, troubled
from rowbell.model import Clock
from rowbell.sources.engines import Engines
from rowbell.stages.profile import profile
from rowbell.stages.queued.backfill import next_job
from rowbell.stages.queued.letters import POISON, Letter, Send
from rowbell.stages.track import source_is_down
from rowbell.store.applied import applied
from rowbell.store.claims import MEASUREMENTS
from rowbell.store.store import Store
from rowbell.store.turns import TURNS, give_back, release, renew

Connect = Callable[[Mapping[str, Source]], Engines]
KILLED = Trouble(
    "table",
    "Measuring it stopped the profiler twice, so it was not tried again. It may need more than 15 minutes, or more"
    " than the stack's ProfilerMemory or ProfilerDisk. See the profiler's log.",
)


def handle(scan: Scan, receives: int, store: Store, clock: Clock, send: Send, connect: Connect) -> None:
    turn = store.value(TURNS, scan.table_key)
    if not (turn and turn.held_by(scan)):  # it has ended, and another scan of the table may be running
        return
    if not MEASUREMENTS.get(store, scan):
        if not (measurements := _measure(scan, receives, bool(turn.asked), store, clock, connect)):
            return
        MEASUREMENTS.keep(store, measurements, clock())
    send("measurements", [Letter(scan)])


def _measure(
    scan: Scan, receives: int, awaited: bool, store: Store, clock: Clock, connect: Connect
) -> Measurements | None:
    version = applied(store, scan.version)
    if not (table := version.table(scan.table_key)):
        release(store, scan)
        return None
    # The scheduler probes a source that is down. Only someone who waits for an answer is worth another attempt.
    if not awaited and table.object_type != "source" and source_is_down(store, table.source):
        give_back(store, scan)
        return None
    if receives >= POISON:
        return troubled(scan, table, KILLED, clock)
    # The lanes share out the source's connections, one each.
    source = version.outline.sources[table.source].model_copy(update={"connections": 1})
    try:
        with connect({table.source: source}) as engines:
            job = replace(scan, request=next_job(scan, table, engines, store, clock))
            return profile(job, table, engines, store, clock)
    except StillRunning:
        renew(store, scan, clock())
        return None
