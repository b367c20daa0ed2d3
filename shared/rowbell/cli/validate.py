"""`rowbell validate`."""

import sys

import click

from rowbell.cli.options import format_option, with_home
from rowbell.cli.output import console, print_json, text
from rowbell.stages.home import Home, new_request
from rowbell.stages.rehearse import idle_overrides, problems, rehearse


@click.command("validate")
@click.option("--offline", is_flag=True, help="Check the file alone, and connect to nothing.")
@format_option()
@with_home
def command(home: Home, offline: bool, form: str) -> None:
    """Checks the configuration, then that its tables and columns exist and suit its checks. It reads no rows.

    Exits 2 on a mistake in the file, and 3 if something in it could not be measured.

    \b
    Example:
      rowbell validate -c nightly.yaml
    """
    rehearsed = [] if offline else rehearse(home, new_request(home, None, dry_run=True), ())
    tables = home.config.tables if offline else [each.table for each in rehearsed]
    found = [] if offline else [*problems(rehearsed), *idle_overrides(home.config, rehearsed)]
    counts = {"tables": len(tables), "checks": sum(len(table.checks) for table in tables)}
    if form == "json":
        print_json({"valid": not found, **counts, "problems": found})
    elif found:
        for problem in found:
            console().print(text("ERROR ", "bold magenta"), text(problem), soft_wrap=True)
    else:
        checks, places = (f"{n:,} {word if n != 1 else word[:-1]}" for word, n in reversed(counts.items()))
        console().print(text("Valid:", "green"), f"{checks} on {places}.")
    sys.exit(3 if found else 0)
