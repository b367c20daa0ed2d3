"""One check's part in a scan: the questions that it asks, and the series that it makes of their answers."""

from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime
from itertools import pairwise

from sqlglot import exp

from rowbell.config.check import Check
from rowbell.errors import MeasureError
from rowbell.measure import cursor, windows
from rowbell.measure.axis import TICK
from rowbell.measure.catalogue import DEFINITIONS
from rowbell.measure.definition import Subject
from rowbell.measure.formula import Noted
from rowbell.measure.passes import Cell, Cells, Question, finished, too_many_groups
from rowbell.measure.reader import Reader
from rowbell.measure.runner import Answers
from rowbell.measure.series import RETIREMENT, assemble, lives
from rowbell.measure.slices import Slice
from rowbell.measure.sql import Expr
from rowbell.measure.windows import Calendar, Span
from rowbell.messages import Mark, Place, Reading, Request, Seen, Series

DAWN = datetime.min.replace(tzinfo=UTC)
MANY_SPANS = 500  # past this, it pays to ask where the data begins


class Task:
    """Making one may raise MeasureError, as may `finish`; either is an error of this check alone."""

    def __init__(self, reader: Reader, check: Check, request: Request, place: Place, rounds: dict[str, int]) -> None:
        self.check, self.request, self.place, self.definition = check, request, place, DEFINITIONS[check.metric]
        self.mark: Mark | None = None
        self.reported = DAWN
        self.sides = [(reader, check)]  # row_count_difference has a second, which is subtracted
        if check.other:
            timing = {name: getattr(check.other, name) for name in ("time", "partition", "timezone")}
            self.sides.append((reader.other(check.parameters["other"]), check.but(where=None, **timing)))
        self.spans = self._spans() if check.windowed else (Span(request.at),)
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
            subject, bounds, self.mark = cursor.increment(reader, check, at, self.place.marks, rounds)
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
                self.spans = tuple(s for s in self.spans if _wall(s.start, check) < _wall(s.end, check))
        if self.formula.parts:
            sets = [self.spans] if check.bucket else windows.layers(self.spans)
            self.questions = [
                [Question(check.name, Slice.of(each, spans, *bounds(each)), self.formula) for spans in sets if spans]
                for each in subjects
            ]

    def _spans(self) -> tuple[Span, ...]:
        (reader, check), at = self.sides[0], self.request.at
        anchor = reader.newest(check, at) if check.anchor == "data" else at - check.delay
        if anchor is None:
            return ()
        if self.request.since:
            since = self._past_empty_years(self.request.since)
            if check.bucket:
                return windows.buckets(Calendar.of(check), since, anchor)
            return self._past_lookbacks(windows.scheduled_times(check, since, at))
        if not check.bucket:
            return (windows.lookback(check, at, anchor),)
        after = self.reported = windows.reported_after(check, anchor, self.place)
        if windows.fills_history(check, self.place):
            after = min(after, windows.filled_after(check, anchor))
        return windows.buckets(Calendar.of(check), after, anchor)

    def _past_empty_years(self, since: datetime) -> datetime:
        check, at = self.check, self.request.at
        since = (since if since.tzinfo else since.replace(tzinfo=check.zone)).astimezone(UTC)
        if (at - since) / (windows.DAY if check.bucket in ("day", "week", "month") else windows.HOUR) < MANY_SPANS:
            return since
        start = since - RETIREMENT if check.partition else None
        oldest = [found for reader, its in self.sides if (found := reader.extreme(its, exp.Min, start, at + TICK))]
        return max(since, min(oldest, default=at))

    def _past_lookbacks(self, times: list[datetime]) -> tuple[Span, ...]:
        reader, check = self.sides[0]
        if check.anchor == "clock" or not times:
            return tuple(windows.lookback(check, time, time - check.delay) for time in times)
        steps = tuple(Span(later, earlier + TICK, later + TICK) for earlier, later in pairwise(times))
        cells = reader.extremes(check.but(where=None, group_by=()), exp.Max, steps) if steps else {}
        newest = [cell.value if (cell := cells.get(step.start, {}).get("")) else None for step in steps]
        anchors = [reader.newest(check, times[0])]
        for found in newest:
            anchors.append(found or anchors[-1])
        return tuple(windows.lookback(check, time, at) for time, at in zip(times, anchors, strict=True) if at)

    def finish(self, answers: Answers) -> tuple[list[Series], Place]:
        check, place, at = self.check, self.place, self.request.at
        cells = self._cells(answers)
        live = {key for span in self.spans if span.time >= self.reported for key in cells.get(span.start, ())}
        if not self.request.since and len(live) > check.max_groups:
            raise too_many_groups(check.max_groups)
        empty = self.definition.empty_value(check)
        made, alive = assemble(check, self.spans, cells, self._begun(cells), empty, self.reported)
        series = [
            each._replace(first=place.series[key].first if key in place.series else None)
            for key, each in sorted(made.items())
        ]
        if not any(not each.readings[-1].filled for each in series):
            nothing = Reading(self.spans[-1].time if self.spans else at, None)
            series.append(Series(check.name, {}, [nothing], stored=False))

        backfill = self.request.since is not None
        moved = place if backfill else self._moved(cells)
        return series, replace(moved, series=lives(place.series, made, alive, backfill))

    def _moved(self, cells: Cells) -> Place:
        check, place, at = self.check, self.place, self.request.at
        values = [cell.value for cell in cells.get(None, {}).values()]
        mark = None if any(isinstance(value, MeasureError) for value in values) else self.mark
        if values and isinstance(values[0], Noted) and values[0].memory:
            mark = Mark(at, cursor.starting_point(place.marks, at), values[0].memory)
        ends = [end for end in (place.reported_until, self.spans[-1].end if self.spans else None) if end]
        return replace(
            place,
            marks=cursor.marked(place.marks, mark) if mark else place.marks,
            reported_until=max(ends) if check.bucket and ends else None,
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

    def _begun(self, cells: Cells) -> dict[str, Seen]:
        """The series that had rows before these spans. Where no earlier scan says, the table is asked."""
        check, backfill = self.check, self.request.since is not None
        known = {} if backfill else self.place.series
        if not self.spans or not (check.bucket or backfill):
            return known if check.group_by or not self.spans else {"": Seen({}, DAWN)}
        first = self.spans[0]
        assert first.start
        if check.group_by:
            if self.place.reported_until and any(seen.first <= first.time for seen in known.values()):
                return known
        elif (known and known[""].first <= first.time) or any(
            cell.rows for cell in cells.get(first.start, {}).values()
        ):
            return known
        start = first.start - RETIREMENT if check.group_by or check.partition else None
        begun = dict(known)
        for reader, its in self.sides:
            # These groups need not all be alive at once, so there may be more of them.
            newest = reader.extremes(
                its.but(max_groups=30 * its.max_groups), exp.Max, (Span(DAWN, start, first.start),)
            )
            for key, cell in newest.get(start, {}).items():
                calendar = Calendar.of(check)
                begun[key] = Seen(cell.group, DAWN, calendar.next(calendar.floor(cell.value)) if cell.group else None)
        return begun


def _wall(instant: datetime | None, check: Check) -> datetime:
    assert instant
    return instant.astimezone(check.zone).replace(tzinfo=None)
