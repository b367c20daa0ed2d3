"""`rowbell plan`."""

import sys
from datetime import datetime

import click

from rowbell.cli.options import format_option, with_home
from rowbell.cli.output import console, print_json, text
from rowbell.cli.scan import at_option, strategy_option, tag_option
from rowbell.model import Strategy
from rowbell.stages.home import Home, new_request
from rowbell.stages.rehearse import problems, rehearse


@click.command("plan")
@click.argument("tables", nargs=-1, metavar="[TABLE]...")
@at_option
@strategy_option
@tag_option
@format_option()
@with_home
def command(
    home: Home,
    tables: tuple[str, ...],
    at: datetime | None,
    strategy: Strategy | None,
    tags: tuple[str, ...],
    form: str,
) -> None:
    """Prints the SQL that a scan would run, and flags the statements that read a whole table. It reads no rows.

    A bound that only the data can give (`anchor: data`, the end of a cursor) is shown as the scan time, or left out.
    On a large table, a scan may cut the same work into other statements once it has seen a sample.

    \b
    Example:
      rowbell plan orders
    """
    rehearsed = rehearse(home, new_request(home, at, strategy=strategy, tags=tags, dry_run=True), tables)
    planned = [(each.table, s) for each in rehearsed for s in each.statements if s.checks and not s.error]
    found = problems(rehearsed)
    if form == "json":
        statements = [
            {"source": table.source, "table": table.table, "checks": s.checks, "full_scan": s.full_scan, "sql": s.sql}
            for table, s in planned
        ]
        print_json({"statements": statements, "problems": found})
    else:
        out = console()
        for table, statement in planned:
            about = " ".join(f"-- {table.label}: {'; '.join(statement.checks)}".split())
            out.print(text(about, "dim"), soft_wrap=True)
            if statement.full_scan:
                out.print(text("-- FULL SCAN: no lookback, bucket or cursor bounds this statement", "yellow"))
            out.print(text(f"{statement.sql};\n"), soft_wrap=True)
        for problem in found:
            out.print(text(f"-- ERROR {problem}", "bold magenta"), soft_wrap=True)
        out.print(f"-- Statements: {len(planned):,}. Full scans: {sum(s.full_scan for _, s in planned):,}.")
    sys.exit(3 if found else 0)
