"""Runs passes side by side and, when one fails, finds the guilty check so that the rest are answered."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from typing import Any

from sqlglot import exp

from rowbell.errors import MeasureError, SourceError, TableError, TimedOut, TooCostly
from rowbell.measure import sql
from rowbell.measure.formula import Formula
from rowbell.measure.passes import Cells, Pass, Question
from rowbell.measure.planner import plain, plan
from rowbell.messages import Statement
from rowbell.sources.engine import Engine

Rows = list[tuple[Any, ...]]
Answers = dict[Question, Cells | MeasureError]


class Runner:
    def __init__(self, engine: Engine, *, reads_rows: bool = True) -> None:
        """Without `reads_rows`, the engine only checks each statement, and every answer is empty."""
        self.engine, self.reads_rows = engine, reads_rows
        self.statements: list[Statement] = []

    def answer(self, questions: Iterable[Question]) -> Answers:
        answers: Answers = defaultdict(dict)
        passes = plan(questions, self.rows) if self.reads_rows else plain(questions)
        while passes:
            passes = self._round(passes, answers)
        self._follow_up(answers)
        return answers

    def rows(self, query: exp.Select, checks: Iterable[str] = ()) -> Rows:
        return self._prepared(query, checks)()

    def _round(self, passes: list[Pass], answers: Answers) -> list[Pass]:
        """Gives the passes that are left to try."""
        again: list[Pass] = []
        pool = ThreadPoolExecutor(self.engine.source.connections)
        try:
            started = [(each, *self._start(pool, each)) for each in passes]
            for each, taken, running in started:
                try:
                    for question, cells in each.read(running.result(), taken):
                        if not isinstance(earlier := answers[question], MeasureError):
                            earlier.update(cells)
                except SourceError:
                    raise
                except MeasureError as error:
                    smaller = self._suspects(each, error) if running.exception() else []
                    again += smaller
                    answers.update({} if smaller else dict.fromkeys(each.questions, error))
        except KeyboardInterrupt:
            self.engine.interrupt()  # or we would wait for the statements
            raise
        finally:
            pool.shutdown(cancel_futures=True)
        return again

    def _start(self, pool: ThreadPoolExecutor, each: Pass) -> tuple[list[list[int]], Future[Rows]]:
        aggregates, taken = each.columns()
        try:
            checks = (question.check for question in each.questions)
            return taken, pool.submit(self._prepared(each.query(aggregates), checks, not each.slice.bounded))
        except MeasureError as error:
            failed: Future[Rows] = Future()
            failed.set_exception(error)
            return taken, failed

    def _prepared(self, query: exp.Select, checks: Iterable[str], full_scan: bool = False) -> Callable[[], Rows]:
        """The SQL is written here, since passes share trees; only the waiting is left for another thread."""
        statement = Statement(self.engine.sql(query), tuple(dict.fromkeys(checks)), 0, full_scan=full_scan)
        text = statement.sql if self.reads_rows else self.engine.sql(query.limit(0))

        def run() -> Rows:
            began, scanned, failure = time.perf_counter(), None, None
            try:
                rows, scanned = self.engine.run(text)
                return rows
            except MeasureError as error:
                failure, scanned = str(error), error.bytes_scanned
                raise
            finally:
                seconds = round(time.perf_counter() - began, 3)
                self.statements.append(statement._replace(seconds=seconds, bytes_scanned=scanned, error=failure))

        return run

    def _suspects(self, failed: Pass, error: MeasureError) -> list[Pass]:
        """Smaller passes to try, or none if the error is that of all its questions."""
        questions = failed.questions
        if isinstance(error, TooCostly):
            users = [question for question in questions if question.formula.cost == "unknown"]
            if not isinstance(error, TimedOut) or not users or len(questions) == 1:
                return []
            parts = [[question for question in questions if question not in users], *([each] for each in users)]
        elif not self._slice_works(failed) or len(questions) == 1:
            return []
        else:
            parts = [questions[: len(questions) // 2], questions[len(questions) // 2 :]]
        return [replace(failed, questions=part) for part in parts if part]

    def _slice_works(self, failed: Pass) -> bool:
        """Whether the slice can be read at all. Raises TableError if not even the table can."""
        subject = failed.slice.subject
        try:
            self.rows(sql.select([sql.number(1)], subject.source()).limit(1))
        except (SourceError, TooCostly):
            raise
        except MeasureError as error:
            raise TableError(f"{subject.relation.name} cannot be read. {error}") from None
        try:
            bare = Pass(failed.slice, [])
            return len(failed.questions) == 1 or self.rows(bare.query(bare.columns()[0])) is not None
        except SourceError:
            raise
        except MeasureError:
            return False

    def _follow_up(self, answers: Answers) -> None:
        """A formula may find that it needs another to be exact."""
        asked = [
            replace(question, formula=formula)
            for question, cells in answers.items()
            if not isinstance(cells, MeasureError) and (formula := _unfinished(cells))
        ]
        if asked:
            answers.update(self.answer(asked))


def _unfinished(cells: Cells) -> Formula | None:
    values = (cell.value for groups in cells.values() for cell in groups.values())
    return next((value for value in values if isinstance(value, Formula)), None)
