"""Sorts questions into passes. Every plan gives the same answers; they differ only in cost."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from rowbell.measure.field import Field
from rowbell.measure.formula import Formula
from rowbell.measure.passes import Pass, Question
from rowbell.measure.slices import Slice


def plan(questions: Iterable[Question]) -> list[Pass]:
    by_slice: dict[Slice, list[Question]] = defaultdict(list)
    for question in questions:
        by_slice[question.slice].append(question)
    return [each for part, asked in by_slice.items() for whole in _passes(part, asked) for each in _fitted(whole)]


def _passes(part: Slice, questions: list[Question]) -> Iterator[Pass]:
    on_rows: list[Question] = []
    tallies: dict[tuple[Field, ...], list[Question]] = defaultdict(list)
    for question in questions:
        formula = question.formula
        if formula.lookup:
            yield Pass(part, [question], formula.over)
        else:
            (on_rows if _works_on_rows(formula) else tallies[formula.over]).append(question)
    if on_rows:
        yield Pass(part, on_rows)
    yield from (Pass(part, asked, columns) for columns, asked in tallies.items())


def _works_on_rows(formula: Formula) -> bool:
    return all(part.on_rows is not None for part in formula.parts)


def _fitted(whole: Pass) -> Iterator[Pass]:
    """Cuts a pass that is wider than a select list may be. A formula's parts stay together."""
    room, start, width = whole.slice.subject.engine.widest_select, 0, 0
    for number, question in enumerate(whole.questions):
        width += len(question.formula.parts)
        if width > room:
            yield Pass(whole.slice, whole.questions[start:number], whole.tally)
            start, width = number, len(question.formula.parts)
    yield Pass(whole.slice, whole.questions[start:], whole.tally)
