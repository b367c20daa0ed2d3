"""Sorts questions into passes. Every plan gives the same answers; they differ only in cost.

The plain plan is one pass over each slice's rows. On a large table, these rules do better:

1. A distinct count gets a tally of its column, and the other checks of that column are answered from it.
2. Text is tested once per distinct value in a column that has few.
3. Distinct integers are counted as bits, 64 values to a row of the tally.
4. Where a sample can enclose a percentile, only the values near it are sorted.
5. Many buckets are cut into runs of a few, if a range of time reads only its own rows, so that hash tables stay small.
6. Where rows are evaluated one by one, numbers are not tested for NaN unless their aggregates show one.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from math import ceil, prod
from typing import Any

from sqlglot import exp

from rowbell.errors import MeasureError
from rowbell.measure import sql
from rowbell.measure.field import Field
from rowbell.measure.formula import Formula
from rowbell.measure.passes import Pass, Question
from rowbell.measure.slices import Slice
from rowbell.sources.engine import Survey

LARGE = 100_000  # rows. Below it, a statement's fixed cost outweighs what a rule saves
FEW = 2_000  # distinct values
MOST_IN_JOINT_TALLY = 50_000
MOST_TALLIES = 4  # where each pass reads whole rows
ROWS_A_RUN, FEWEST_BUCKETS_A_RUN, MOST_RUNS = 50_000, 3, 32
IN_BLOCKS = 12  # times as many rows to a run where they are read in large blocks, since the end blocks are read twice
BRACKET = 0.02  # either side of a percentile, as a share of the sample
Tally = tuple[Field, ...]


def plain(questions: Iterable[Question]) -> list[Pass]:
    return [each for part, asked in _by_slice(questions).items() for each in _plain(part, asked)]


def plan(questions: Iterable[Question], ask: Callable[[exp.Select], list[tuple[Any, ...]]]) -> list[Pass]:
    """`ask` runs a statement on a sample."""
    passes: list[Pass] = []
    for part, asked in _by_slice(questions).items():
        if (part.subject.relation.rows or 0) < LARGE or all(q.formula.cost in ("light", "unknown") for q in asked):
            passes += _plain(part, asked)
        elif part.bucketed:
            passes += [each for run in _runs(part, asked) for each in _plain(run, asked)]
        elif part.bounded:  # it may hold few rows, and finding them may cost a scan each time
            passes += _plain(part, asked)
        else:
            passes += _split(part, [_hopeful(_bracketed(question, ask)) for question in asked])
    return passes


def _by_slice(questions: Iterable[Question]) -> dict[Slice, list[Question]]:
    by_slice = defaultdict(list)
    for question in questions:
        by_slice[question.slice].append(question)
    return by_slice


def _plain(part: Slice, questions: list[Question]) -> Iterator[Pass]:
    by_tally: dict[Tally | None, list[Question]] = defaultdict(list)
    for question in questions:
        formula = question.formula
        if formula.lookup:
            yield Pass(part, [question], formula.over)
        else:
            by_tally[None if _works_on_rows(formula) else formula.over].append(question)
    for tally, asked in by_tally.items():
        yield from _fitted(Pass(part, asked, tally))


def _split(part: Slice, questions: list[Question]) -> list[Pass]:
    """The costliest passes come first, so that the connections finish together."""
    engine = part.subject.engine
    movable = [q for q in questions if len(q.formula.over) == 1 and not q.formula.lookup and _works_on_tally(q.formula)]
    costly = [q.formula for q in movable if q.formula.cost in ("text", "distinct") or not _works_on_rows(q.formula)]
    sizes = _survey(part, [formula.over[0] for formula in costly]).distinct

    needed = dict.fromkeys(formula.over[0] for formula in costly if not _works_on_rows(formula))
    wanted = dict.fromkeys(formula.over[0] for formula in costly if formula.over[0] not in needed)
    few = sorted((field for field in wanted if sizes.get(field.name, FEW + 1) <= FEW), key=lambda f: sizes[f.name])
    counted = dict.fromkeys(f.over[0] for f in costly if f.cost == "distinct" and f.over[0] not in (*few, *needed))
    own = [*needed, *list(counted)[: None if engine.columnar else MOST_TALLIES]]
    tallies: dict[Field, Tally] = {field: (field,) for field in own}
    for tally in [(field,) for field in few] if engine.columnar else _joint(few, sizes):
        tallies |= dict.fromkeys(tally, tally)

    in_tally: dict[Tally, list[Question]] = {tally: [] for tally in tallies.values()}
    apart: dict[object, list[Question]] = defaultdict(list)
    may_move = set(movable)
    for question in questions:
        formula = question.formula
        if question in may_move and formula.over[0] in tallies:
            in_tally[tallies[formula.over[0]]].append(question)
        else:  # in a row store, an aggregate that holds values keeps the others from running in parallel
            apart[formula.cost if formula.cost in ("sort", "distinct") and not engine.columnar else None].append(
                question
            )
    large, small = ([t for t in in_tally if (t[0] in few) == is_few] for is_few in (False, True))
    tallied = {t: list(_fitted(Pass(part, asked, t, _as_bits(t, asked)))) for t, asked in in_tally.items()}
    large.sort(key=lambda tally: (tally[0].type != "text", -sizes.get(tally[0].name, LARGE**2)))
    rest = [each for asked in apart.values() for each in _plain(part, asked)]
    first, others = large[:1], [*large[1:], *small]
    return [*(each for t in first for each in tallied[t]), *rest, *(each for t in others for each in tallied[t])]


def _joint(fields: list[Field], sizes: dict[str, int]) -> list[Tally]:
    """Columns with few values share a tally, as long as all their combinations are few too."""
    tallies: list[Tally] = []
    for field in fields:
        if tallies and prod(sizes[each.name] + 1 for each in (*tallies[-1], field)) <= MOST_IN_JOINT_TALLY:
            tallies[-1] += (field,)
        else:
            tallies.append((field,))
    return tallies


def _as_bits(tally: Tally, questions: list[Question]) -> bool:
    field = tally[0]
    only_counted = all(question.formula.cost == "distinct" or question.formula.of_nulls for question in questions)
    return len(tally) == 1 and only_counted and field.engine.packs_bits(field.column)


def _runs(part: Slice, questions: list[Question]) -> list[Slice]:
    spans, rows = part.spans, part.subject.relation.rows or 0
    a_run = ROWS_A_RUN * (IN_BLOCKS if part.subject.engine.columnar else 1)
    count = min(len(spans) // FEWEST_BUCKETS_A_RUN, ceil(rows / a_run), MOST_RUNS)
    if count < 2 or not part.axis or not part.axis.sorts:
        return [part]
    if part.axis.field.name not in _survey(part, [part.axis.field]).ordered:
        return [part]
    size = ceil(len(spans) / count)
    return [part.narrowed(spans[at : at + size]) for at in range(0, len(spans), size)]


def _bracketed(question: Question, ask: Callable[[exp.Select], list[tuple[Any, ...]]]) -> Question:
    rank, part = question.formula.rank, question.slice
    if not rank or part.groups or part.condition or not (sample := part.subject.engine.sample(part.subject.relation)):
        return question
    ends = [min(max(rank.share + step, 0), 1) for step in (-BRACKET, BRACKET)]
    low = high = None
    with suppress(MeasureError):  # the passes will meet it too, and say whose it is
        [(low, high)] = ask(sql.select([part.subject.engine.percentile(rank.value.copy(), e) for e in ends], sample))
    return question if low is None or high is None else replace(question, formula=rank.within(low, high))


def _hopeful(question: Question) -> Question:
    hopeful, part = question.formula.hopeful, question.slice
    if not hopeful or part.groups or part.subject.engine.columnar:
        return question
    return replace(question, formula=hopeful())


def _survey(part: Slice, fields: list[Field]) -> Survey:
    columns = list(dict.fromkeys(field.column for field in fields if field.column.declared != "NULL"))
    with suppress(MeasureError):
        return part.subject.engine.survey(part.subject.relation, columns) if columns else Survey({})
    return Survey({})


def _works_on_rows(formula: Formula) -> bool:
    return all(part.on_rows is not None for part in formula.parts)


def _works_on_tally(formula: Formula) -> bool:
    return all(part.on_tally is not None for part in formula.parts)


def _fitted(whole: Pass) -> Iterator[Pass]:
    """Cuts a pass that is wider than a select list may be. A formula's parts stay together."""
    room, start, width = whole.slice.subject.engine.widest_select, 0, 0
    for number, question in enumerate(whole.questions):
        width += len(question.formula.parts)
        if width > room:
            yield replace(whole, questions=whole.questions[start:number])
            start, width = number, len(question.formula.parts)
    yield replace(whole, questions=whole.questions[start:])
