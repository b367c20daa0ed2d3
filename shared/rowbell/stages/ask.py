"""Asks a stack's scheduler for scans, and waits for their verdicts."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import timedelta
from itertools import groupby

from rowbell.config.table import Table
from rowbell.errors import MeasureError
from rowbell.messages import Request, Verdicts
from rowbell.model import Clock, group_key
from rowbell.stages.home import Watcher
from rowbell.stages.queued.letters import Letter, Send, Wake
from rowbell.store.claims import VERDICTS
from rowbell.store.store import Store
from rowbell.store.turns import LAST_ROUND, ROUNDS, Turn, change_turns, read_turns

SILENCE = timedelta(minutes=5)
FIRST_PAUSE, LONGEST_PAUSE = 0.5, 5.0  # seconds


def ask(request: Request, tables: Sequence[Table], store: Store, send: Send, *, merge: bool = False) -> None:
    """With `merge`, a table that is already waiting for the same gets no second scan, and no verdicts under this id."""

    def asked(turn: Turn) -> Turn:
        running = turn.lease.scan.request.job_id if turn.lease else None
        waiting = (other for other in turn.asked if other.job_id != running)
        if turn.has(request.job_id) or (merge and any(_alike(request, other) for other in waiting)):
            return turn
        return replace(turn, asked=(*turn.asked, request))

    change_turns(store, [table.key for table in tables], asked)
    send("events", [Letter(Wake(True))])


def _alike(one: Request, other: Request) -> bool:
    at = one.at if one.pinned or one.since else other.at
    return replace(one, job_id=other.job_id, executed_by=other.executed_by, at=at) == other


def wait(
    request: Request,
    tables: Sequence[Table],
    store: Store,
    clock: Clock,
    send: Send,
    pause: Callable[[float], None],
    watch: Watcher,
) -> list[Verdicts]:
    """The verdicts of each table. A table that gets none is an error, so that a gate never passes in silence."""
    started, left, seconds = clock(), [table.key for table in tables], FIRST_PAUSE
    while left:
        watch(len(tables) - len(left), len(tables))
        pause(seconds)
        seconds = min(1.2 * seconds, LONGEST_PAUSE)
        turns = {key: it.value for key, it in read_turns(store, left).items() if it.value.has(request.job_id)}
        left = list(turns)
        if any(turn.lease is None for turn in turns.values()):
            send("events", [Letter(Wake(True))])
        if left and clock() - started > SILENCE and clock() - (store.value(ROUNDS, LAST_ROUND) or started) > SILENCE:
            raise MeasureError("The stack's scheduler has not run for 5 minutes. See its log. The request still waits.")
    watch(len(tables), len(tables))

    jobs = groupby(VERDICTS.of_job(store, request.job_id), key=lambda verdicts: verdicts.table.key)
    found = {key: list(same) for key, same in jobs}
    if lost := [table.label for table in tables if not _is_whole(request, found.get(table.key, []))]:
        raise MeasureError(
            f"No result came for {', '.join(lost[:10])}{', ...' if len(lost) > 10 else ''}: overdue, or no longer"
            f" monitored. See `rowbell jobs show {request.job_id}`."
        )
    return [_joined(found[table.key]) for table in tables]


def _is_whole(request: Request, jobs: list[Verdicts]) -> bool:
    return bool(jobs) and bool(not request.since or jobs[-1].trouble or jobs[-1].scan.request.at == request.at)


def _joined(jobs: list[Verdicts]) -> Verdicts:
    """A backfill's jobs as one. Where they overlap, the later has the last word."""
    if len(jobs) == 1:
        return jobs[0]
    places = {check.name: place for place, check in enumerate(jobs[-1].table.checks)}
    results = {
        (places.get(result.check, -1), result.check, group_key(result.group), result.time): result
        for job in jobs
        for result in job.results
    }
    return replace(
        jobs[-1],
        scan=replace(jobs[-1].scan, request=replace(jobs[-1].scan.request, since=jobs[0].scan.request.since)),
        results=[results[key] for key in sorted(results) if key[0] >= 0],
        statements=[statement for job in jobs for statement in job.statements],
    )
