"""Measures the checks of one table."""

from dataclasses import replace
from datetime import datetime

from rowbell.config.check import Check
from rowbell.errors import MeasureError, SourceError, TooCostly
from rowbell.measure import cursor, windows
from rowbell.measure.reader import Reader
from rowbell.measure.series import reading
from rowbell.measure.task import Task
from rowbell.messages import Place, Progress, Scan, Series

NO_FILL = " It was filling its history; the next scan goes without, and `rowbell backfill` can fill some."


def measure(reader: Reader, checks: list[Check], scan: Scan, progress: Progress) -> tuple[list[Series], Progress]:
    """Raises SourceError or TableError if nothing can be measured. A check that errs keeps its place."""
    request, places, rounds = scan.request, dict(progress.places), progress.files
    if any(check.incremental and cursor.follows_files(reader, check) for check in checks):
        rounds = {file.fingerprint: rounds.get(file.fingerprint, scan.sequence) for file in reader.files or ()}

    tasks: dict[str, Task] = {}
    found: dict[str, list[Series]] = {}
    for check in checks:
        try:
            if problem := lock_problem(check, progress):
                raise MeasureError(problem)
            tasks[check.name] = Task(reader, check, request, places.get(check.key, Place()), rounds)
        except SourceError:
            raise
        except MeasureError as error:
            if reader.unreadable:
                raise reader.unreadable from None
            found[check.name] = [failed(check, request.at, error)]

    answers = reader.runner.answer(question for task in tasks.values() for side in task.questions for question in side)
    for name, task in tasks.items():
        try:
            found[name], places[task.check.key] = task.finish(answers)
        except SourceError:
            raise
        except MeasureError as error:
            if isinstance(error, TooCostly) and not request.since and windows.fills_history(task.check, task.place):
                places[task.check.key], error = replace(task.place, filled=True), MeasureError(f"{error}{NO_FILL}")
            found[name] = [failed(task.check, request.at, error)]
    return [series for check in checks for series in found[check.name]], Progress(places=places, files=rounds)


def failed(check: Check, at: datetime, error: MeasureError) -> Series:
    return Series(check.name, {}, [reading(at, error)], stored=not (check.bucket or check.group_by))


def lock_problem(check: Check, progress: Progress) -> str | None:
    places = (progress.places.get(key) for key in check.keys)
    locked = next((p.comparison for p in places if p and p.comparison not in (None, check.expect.method)), None)
    return locked and (
        f"Its comparison was locked as '{locked}' by its first scan, and is now '{check.expect.method}'."
        " Change it back, rename the check, or run `rowbell reset` to forget its history."
    )
