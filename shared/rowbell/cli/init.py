"""`rowbell init`."""

import shlex
from pathlib import Path

import click

from rowbell.cli.options import config_option
from rowbell.cli.output import console, progress_bar, text
from rowbell.model import system_clock
from rowbell.stages.init import init
from rowbell.wiring import fetch_secret


@click.command("init")
@click.argument("places", nargs=-1, required=True, metavar="URL_OR_PATH")
@click.option("--tables", "globs", multiple=True, metavar="GLOB", help="Only these tables. May be repeated.")
@config_option
def command(places: tuple[str, ...], globs: tuple[str, ...], path: Path) -> None:
    """Look at a sample of the data, and write a rowbell.yaml of suggested checks.

    It overwrites no file, and writes no password.

    \b
    Examples:
      rowbell init orders.csv
      rowbell init 's3://acme-lake/trips/**/*.parquet'
      rowbell init 'postgresql://monitor:${SHOP_PASSWORD}@db.example.com/shop' --tables 'public.order*'
    """
    with progress_bar("Looking") as watch:
        draft = init(places, globs, path, fetch_secret, system_clock, watch)
    out = console()
    for name, problem in draft.skipped.items():
        console(stderr=True).print(text(f"{name} was left out: {problem}", "yellow"))
    checks, tables = sum(len(table["checks"]) for table in draft.tables.values()), list(draft.tables)
    subject = tables[0] if len(tables) == 1 else f"{len(tables)} tables"
    out.print(text(f"Wrote {path}: {checks} checks on {subject}.", "bold"))
    for variable, what in draft.variables.items():
        out.print(text(f"The {what} was left out: set {variable} to it in the environment.", "yellow"))
    option = "" if path == Path("rowbell.yaml") else f" -c {shlex.quote(str(path))}"
    out.print(text(f"Read it, then run: rowbell scan{option}"))
