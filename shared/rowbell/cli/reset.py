"""`rowbell reset`."""

import click

from rowbell.cli.options import format_option, with_home
from rowbell.cli.output import console, print_json, text
from rowbell.stages.home import Home
from rowbell.stages.reset import reset


@click.command("reset")
@click.argument("table", required=False)
@click.option("--check", metavar="NAME", help="Only the check with this name.")
@format_option()
@with_home
def command(home: Home, table: str | None, check: str | None, form: str) -> None:
    """Forgets the points, cursor and lock of a table's checks. Anomalies stay.

    With no argument, it resets only the `value` checks whose kind of comparison has changed since it was locked.

    \b
    Example:
      rowbell reset finance.balances --check "main balance"
    """
    forgotten = reset(home, table, check)
    if form == "json":
        print_json({"reset": [{"source": t.source, "table": t.table, "check": c.name} for t, c in forgotten]})
        return
    for its_table, each in forgotten:
        console().print(text(f"Forgot the history of {its_table.label}: {each.name}"))
    if not forgotten:
        click.echo("There is no history to forget." if table or check else "No check is refused by its lock.")
