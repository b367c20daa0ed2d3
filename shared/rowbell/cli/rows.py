"""`rowbell rows`: the rows behind an anomaly."""

from decimal import Decimal

import click

from rowbell.cli.explain import heading
from rowbell.cli.options import format_option, with_home
from rowbell.cli.output import console, print_json, print_table, text
from rowbell.explain.rows import rows_query, sample
from rowbell.stages.explain import failure_of
from rowbell.stages.home import Home

MOST_ROWS, WIDEST_CELL = 100_000, 60


@click.command("rows")
@click.argument("anomaly_id", metavar="ID")
@click.option("--sql", "as_sql", is_flag=True, help="Print the statement that selects them all, and do not run it.")
@click.option(
    "--limit", type=click.IntRange(1, MOST_ROWS), default=20, show_default=True, metavar="N", help="The most rows."
)
@format_option()
@with_home
def command(home: Home, anomaly_id: str, as_sql: bool, limit: int, form: str) -> None:
    """Show some of the rows that break an anomaly's rule.

    For a metric, they are the rows that it counted or was computed from. It reads the table as it is now, on your own
    connection, and stores nothing.

    \b
    Examples:
      rowbell rows k3xw7qtmb2ha --limit 100 --format json
      rowbell rows k3xw7qtmb2ha --sql | psql shop
    """
    with failure_of(home, anomaly_id) as failure:
        statement = rows_query(failure)
        names, rows = ([], []) if as_sql else sample(failure, limit + 1)
    more, rows = len(rows) > limit, rows[:limit]
    if form == "json":
        found = {"rows": [dict(zip(names, map(_plain, row), strict=True)) for row in rows], "more": more}
        print_json({"sql": statement} | ({} if as_sql else found))
    elif as_sql and console().is_terminal:
        console().print(text(f"{statement};"), soft_wrap=True)
    elif as_sql:
        click.echo(f"{statement};", color=True)  # or click would strip what looks like a colour from a literal
    else:
        console().print(text(heading(failure), "dim"))
        _print_rows(names, rows, more)


def _print_rows(names: list[str], rows: list[tuple[object, ...]], more: bool) -> None:
    if not rows:
        click.echo("There are no such rows now.")
        return
    headings = [text(name).plain for name in names]
    cells = [[text("NULL", "dim") if value is None else text(_short(value)) for value in row] for row in rows]
    widths = (max(len(name), *(len(row[n]) for row in cells)) + 2 for n, name in enumerate(headings))
    if sum(widths) <= console().width:
        print_table(headings, cells)
    else:  # too wide to be read across
        for number, row in enumerate(cells, 1):
            print_table([f"Row {number}", ""], zip(headings, row, strict=True))
    if more:
        click.echo(f"These are {len(rows)} of them. See --limit and --sql.")


def _short(value: object) -> str:
    written = str(value)
    return written[:WIDEST_CELL] + "..." if len(written) > WIDEST_CELL else written


def _plain(value: object) -> object:
    """A decimal stays a number where a double holds it exactly."""
    if isinstance(value, Decimal) and Decimal(str(float(value))) == value:
        return float(value)
    return value if isinstance(value, str | int | float | None) else str(value)
