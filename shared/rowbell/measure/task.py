"""One check's part in a scan: the questions that it asks, and the series that it makes of their answers."""

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime

from rowbell.config.check import Check
from rowbell.errors import MeasureError
from rowbell.measure import cursor, windows
from rowbell.measure.catalogue import DEFINITIONS
from rowbell.measure.definition import Subject
from rowbell.measure.formula import Noted
from rowbell.measure.passes import Cell, Cells, Question, finished, too_many_groups
from rowbell.measure.reach import begun, reach
from rowbell.measure.reader import Reader
from rowbell.measure.runner import Answers
from rowbell.measure.series import assemble, lives
from rowbell.measure.slices import Slice
from rowbell.measure.sql import Expr
from rowbell.messages import Mark, Place, Reading, Request, Series


class Task:
    """Making one may raise MeasureError, as may `finish`; either is an error of this check alone."""

    def __init__(self, reader: Reader, check: Check, request: Request, place: Place, rounds: dict[str, int]) -> None:
        self.check, self.request, self.place, self.definition = check, request, place, DEFINITIONS[check.metric]
        self.mark: Mark | None = None
        self.sides = [(reader, check)]
        if check.other:
            timing = {name: getattr(check.other, name) for name in ("time", "partition", "timezone")}
            self.sides.append((reader.other(check.parameters["other"]), check.but(where=None, **timing)))
        self.spans, self.reported, self.missed = reach(self.sides, request, place)
        self.questions: list[list[Question]] = []
        if self.spans:
            self._ask(rounds)
        else:
            self.definition.formula(reader.subject(check))  # no data must not hide a check that cannot work

    def _ask(self, rounds: dict[str, int]) -> None:
        (reader, check), at = self.sides[0], self.request.at
        start, end = (None, None) if self.definition.reads == "table" else (self.spans[0].start, self.spans[-1].end)
        bounds: Callable[[Subject], list[Expr]] = lambda _: []  # noqa: E731
        if check.incremental:
            subject, bounds, self.mark = cursor.increment(reader, check, at, self.place.marks, rounds, self.sides[1:])
        else:
            subject = replace(reader.subject(check, start, end), memory=cursor.starting_point(self.place.marks, at))
        subjects = [subject, *(other.subject(its, start, end) for other, its in self.sides[1:])]
        self.formula = self.definition.formula(subject)
        if check.bucket and check.time:
            axis = subject.time_axis(check.time.column)
            if check.bucket == "hour" and not axis.has_hours:
                raise MeasureError(f"{check.time.column} holds no hours. Use `bucket: day` or longer.")
            if check.bucket == "hour" and not axis.absolute:
                # When clocks go back, times without a zone cannot tell the repeated hours apart: they are one bucket.
                place = axis.position_of
                self.spans = tuple(s for s in self.spans if s.start and s.end and place(s.start) < place(s.end))
        if self.formula.parts:
            sets = [self.spans] if check.bucket else windows.layers(self.spans)
            self.questions = [
                [Question(check.name, Slice.of(each, spans, *bounds(each)), self.formula) for spans in sets if spans]
                for each in subjects
            ]

    def finish(self, answers: Answers) -> tuple[list[Series], Place]:
        check, place, at, backfill = self.check, self.place, self.request.at, self.request.since is not None
        cells = self._cells(answers)
        live = {key for span in self.spans if span.time >= self.reported for key in cells.get(span.start, ())}
        if not backfill and len(live) > check.max_groups:
            raise too_many_groups(check.max_groups)
        empty, before = self.definition.empty_value(check), begun(self.sides, self.spans, cells, place, backfill)
        made, alive = assemble(check, self.spans, cells, before, empty, self.reported)
        series = [
            each._replace(first=place.series[key].first if key in place.series else None)
            for key, each in sorted(made.items())
        ]
        if all(each.readings[-1].filled for each in series):
            nothing = Reading(self.spans[-1].time if self.spans else at, None)
            series.append(Series(check.name, {}, [nothing], stored=False))

        end = self.spans[-1].end if self.spans and (check.bucket or check.group_by) else None
        past = backfill or bool(end and place.reported_until and end < place.reported_until)
        moved = place if backfill else self._moved(cells, None if past else end)
        found_none = place.reported_until and not place.series
        if found_none and any(each.readings[0].time == self.spans[0].time for each in made.values()):
            moved = replace(moved, filled=False)  # a past has been loaded since, which the next scan fills
        return series, replace(moved, series=lives(place.series, made, alive, past))

    def _moved(self, cells: Cells, end: datetime | None) -> Place:
        check, place, at = self.check, self.place, self.request.at
        values = [cell.value for cell in cells.get(None, {}).values()]
        mark = None if any(isinstance(value, MeasureError) for value in values) else self.mark
        if values and isinstance(values[0], Noted) and values[0].memory:
            mark = Mark(at, cursor.starting_point(place.marks, at), values[0].memory)
        return replace(
            place,
            marks=cursor.marked(place.marks, mark) if mark else place.marks,
            reported_until=end or place.reported_until,
            caught_up=(at, self.missed) if self.missed else place.caught_up,
            filled=place.filled or (bool(self.spans) and windows.fills_history(check, place)),
            comparison=check.expect.method if self.definition.locks else None,
        )

    def _cells(self, answers: Answers) -> Cells:
        if self.spans and not self.formula.parts:
            return {None: {"": Cell({}, 1, finished(self.formula, []))}}
        sides: list[Cells] = [{}, {}]
        for cells, questions in zip(sides, self.questions, strict=False):
            for question in questions:
                if isinstance(answer := answers[question], MeasureError):
                    raise answer
                cells.update(answer)
        ours, theirs = sides
        for start, groups in theirs.items():
            for key, cell in groups.items():
                own = ours.setdefault(start, {}).get(key, Cell(cell.group, 0, 0))
                ours[start][key] = Cell(own.group, own.rows + cell.rows, own.value - cell.value)
        return ours
