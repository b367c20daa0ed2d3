"""The evaluator on its queue."""

from rowbell.messages import Scan, Trouble, troubled
from rowbell.model import Clock
from rowbell.stages.evaluate import evaluate
from rowbell.stages.queued.letters import POISON, Letter, Send
from rowbell.store.applied import current
from rowbell.store.claims import MEASUREMENTS, VERDICTS
from rowbell.store.store import Store

KILLED = Trouble("table", "Judging its measurements stopped the evaluator twice. See the evaluator's log.")


def handle(scan: Scan, receives: int, store: Store, clock: Clock, send: Send) -> None:
    if not VERDICTS.get(store, scan):
        measurements, applied = MEASUREMENTS.get(store, scan), current(store)
        if not (measurements and applied):  # expired, in a dead-letter queue
            return
        if receives >= POISON and not measurements.trouble:
            measurements = troubled(scan, measurements.table, KILLED, clock)
        VERDICTS.keep(store, evaluate(measurements, applied.outline.retention, store, clock), clock())
    send("verdicts", [Letter(scan)])
