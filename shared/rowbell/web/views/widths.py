"""What each width of `expect: auto` would have made of a series."""

import json
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise
from typing import get_args

from pydantic import Field

from rowbell.config.check import Check
from rowbell.config.expect import Expect
from rowbell.config.table import Table
from rowbell.judge.calendar import oddity
from rowbell.judge.series import Judge, Judgement, need
from rowbell.model import Group, Point, Side, Width
from rowbell.store.anomalies import TRIAGE
from rowbell.store.history import read_points
from rowbell.web.documents import ShownPoint
from rowbell.web.inputs import Input
from rowbell.web.routes import view
from rowbell.web.series import CheckFacts, Series, read_series, usual_length
from rowbell.web.views.tables import chosen, find_check, is_profiled
from rowbell.web.visit import Visit

USUAL = 7 * 24  # points; a band is fitted again for each day of them, at each width


@dataclass(frozen=True)
class Replay:
    width: Width
    current: bool
    judged: int
    failed: int
    alerts: int  # a run of failing points is one
    yaml: str
    points: list[ShownPoint]


@dataclass(frozen=True)
class Replays:
    table: str
    table_key: str
    check: CheckFacts
    profiled: bool
    group: Group
    side: Side
    widths: list[Replay]


class ReplayChoice(Input):
    group: str | None = Field(None, max_length=4000, description="A series' `key`. By default, the first.")
    points: int | None = Field(None, ge=2, le=1000, description="How many of the latest points to judge again.")
    side: Side | None = None


@view("/tables/<key>/checks/<check_id>/widths", "widths.html")
def widths(visit: Visit, given: ReplayChoice, key: str, check_id: str) -> Replays:
    """A series judged again at each `auto` width, with the YAML that chooses it. Nothing is stored."""
    table, check = find_check(visit, key, check_id)
    store, side = visit.store, given.side or check.expect.side or "both"
    found = read_series(store, key, [check], given.points or min(usual_length(check), USUAL))[check.name]
    series = chosen(found, given.group) or Series({}, "", [])
    checks = [check.but(expect=Expect(auto=width, side=side, kind=check.expect.kind)) for width in get_args(Width)]
    replays = []
    if series.points:
        start = series.points[0].time
        before = read_points(store, key, [check], since=need(checks[0], start).since, until=start)[check.name]
        earlier = [point for point in before.get(series.key, []) if point.time < start]
        triaged = [it.value for it in store.query(TRIAGE.within(key)) if it.value.series == check.key + series.key]
        said = {time: str(it.status) for it in triaged for time in it.times}
        for width, other in zip(get_args(Width), checks, strict=True):
            points = _judged(table, other, earlier, series.points, said)
            fails = [point.outcome == "fail" for point in points if point.outcome in ("pass", "fail")]
            alerts = sum(now and not last for last, now in pairwise([False, *fails]))
            current = (check.expect.auto, check.expect.side or "both") == (width, side)
            replays.append(Replay(width, current, len(fails), sum(fails), alerts, _yaml(table, other), points))
    return Replays(table.label, key, CheckFacts.of(check), is_profiled(check), series.group, side, replays)


def _judged(
    table: Table, check: Check, earlier: list[Point], points: list[Point], said: dict[datetime, str]
) -> list[Point]:
    """As the evaluator would: planned oddities are left out, and what people said of a point holds."""
    judge, judged = Judge(check), []
    for number, point in enumerate([*earlier, *points]):
        excused = oddity(table, check, point.time)
        if number >= len(earlier) and point.value is None:
            judged.append(point._replace(lower=None, upper=None))
        elif number >= len(earlier) and point.value is not None:
            new = Judgement("recorded") if excused else judge.judge(point.time, point.value, point.time)
            judged.append(point._replace(lower=new.lower, upper=new.upper, outcome=new.outcome))
        if not excused:
            judge.remember(point, said.get(point.time))
    return judged


def _yaml(table: Table, check: Check) -> str:
    """The side is always written, since its default differs from metric to metric."""
    expect = check.expect
    written = f"{{auto: {expect.auto}, side: {expect.side}{f', kind: {expect.kind}' if expect.kind else ''}}}"
    if not is_profiled(check):
        return f"expect: {written}"
    name = ".".join(filter(None, (table.table, check.column)))
    return f"{json.dumps(name, ensure_ascii=False)}: {{{check.metric}: {written}}}"
