"""`rowbell history`."""

import json
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

import click

from rowbell.cli.chart import chart, sparkline
from rowbell.cli.options import format_option, with_home
from rowbell.cli.output import console, print_json, print_table, text
from rowbell.cli.results import STYLES, band_text, figure, point_time
from rowbell.cli.scan import strategy_option
from rowbell.config.check import Check
from rowbell.config.table import Table
from rowbell.config.targets import matches
from rowbell.config.values import parse_time
from rowbell.errors import UsageError, suggestion
from rowbell.model import Group, Point, Result, Strategy, group_text
from rowbell.stages.findings import Finding, result_document
from rowbell.stages.home import Home
from rowbell.stages.selection import named
from rowbell.store.history import read_points
from rowbell.store.tables import TABLES

MOST_CHARTS, MOST_TRENDS, IN_A_CHART, IN_A_SPARKLINE, LISTED = 4, 300, 120, 30, 7


class Shown(NamedTuple):
    table: Table
    check: Check
    group: Group
    points: list[Point]

    @property
    def name(self) -> str:
        return self.check.name + (f" [{group_text(self.group)}]" if self.group else "")


@click.command("history")
@click.argument("tables", nargs=-1, metavar="[TABLE]...")
@click.option("--check", "name", metavar="NAME", help="Only this check; it may be a glob.")
@click.option("--group", "keys", multiple=True, metavar="COLUMN=KEY", help="Only this group.")
@click.option("--since", type=parse_time, metavar="DATE", help="In UTC, unless it has an offset.")
@click.option("--last", type=click.IntRange(1), metavar="N", help="Only each check's newest N times.")
@strategy_option
@format_option()
@with_home
def command(
    home: Home,
    tables: tuple[str, ...],
    name: str | None,
    keys: tuple[str, ...],
    since: datetime | None,
    last: int | None,
    strategy: Strategy | None,
    form: str,
) -> None:
    """Shows stored points. Up to four series are drawn with their bands; more are listed with their trends.

    \b
    Examples:
      rowbell history
      rowbell history orders --check "orders per day" --group region=EU
    """
    scanned = [stored.value for stored in home.store.query(TABLES)]
    chosen = sorted(named(scanned, tables, sure=bool(scanned)), key=lambda table: (table.source, table.table))
    since = since and since.replace(tzinfo=since.tzinfo or UTC)
    last = last or (None if since or form == "json" else IN_A_CHART)
    found = [each for each in series(home, chosen, name, strategy, since, last) if _in_group(each.group, keys)]
    if form == "json":
        results = (
            Finding(s.table, s.check, Result(s.check.name, s.group, *p[:5], "")) for s in found for p in s.points
        )
        print_json({"results": [result_document(each) for each in results]})
    elif not found:
        click.echo("No such points are stored." if scanned else "Nothing is stored yet. Run `rowbell scan`.")
    elif len(found) <= MOST_CHARTS:
        for each in found:
            print_chart(each)
            _print_newest(each)
    else:
        _print_trends(found)


def series(
    home: Home,
    tables: Sequence[Table],
    name: str | None,
    strategy: Strategy | None = None,
    since: datetime | None = None,
    last: int | None = None,
) -> Iterator[Shown]:
    names = {check.name for table in tables for check in table.checks}
    wanted = {name} if name in names else {each for each in names if name is None or matches(each, [name])}
    if name and tables and not wanted:
        raise UsageError(f"No check matches '{name}'.{suggestion(name, sorted(names))}")
    for table in tables:
        checks = [check.but(strategy=strategy) if strategy else check for check in table.checks if check.name in wanted]
        points = read_points(home.store, table.key, checks, since=since, last=last)
        for check in checks:
            for key, some in sorted(points[check.name].items()):
                yield Shown(table, check, dict(zip(check.group_by, json.loads(key or "[]"), strict=False)), some)


def _in_group(group: Group, keys: Sequence[str]) -> bool:
    spelled = {group_text({column: value}).replace(" = ", "=", 1) for column, value in group.items()}
    return all(key in spelled for key in keys)


def print_chart(shown: Shown) -> None:
    out = console()
    out.print(text(f"{shown.table.label}: {shown.name}", "bold"))
    out.print(chart(shown.points, shown.check, min(out.width, 134)), end="\n\n")


def _print_newest(shown: Shown) -> None:
    rows = [
        (
            point_time(p.time, shown.check),
            figure(p.value),
            band_text(p.lower, p.upper),
            text(p.outcome, STYLES[p.outcome]),
        )
        for p in shown.points[-LISTED:]
    ]
    print_table(("time", "value", "band", ""), rows, right=["value"])
    console().print()


def _print_trends(found: Sequence[Shown]) -> None:
    rows, length = [], min(IN_A_SPARKLINE, console().width // 4)
    shown = found if len(found) <= MOST_TRENDS else sorted(found, key=lambda each: each.points[-1].outcome != "fail")
    for each in shown[:MOST_TRENDS]:
        newest = each.points[-1]
        trend, outcome = sparkline(each.points[-length:]), text(newest.outcome, STYLES[newest.outcome])
        rows.append((each.table.label, each.name, trend, figure(newest.value), outcome))
    print_table(("table", "check", "trend", "newest", ""), rows, right=["newest"])
    if len(found) > MOST_TRENDS:
        console().print(f"... and {len(found) - MOST_TRENDS:,} more. Name a table, or add --format json for all.")
    console().print(text("\nTo draw one with its band: rowbell history TABLE --check NAME", "dim"))
