"""`rowbell scan`."""

import sys
from datetime import datetime, timedelta
from typing import get_args

import click

from rowbell.cli.options import format_option, with_home
from rowbell.cli.output import console, progress_bar, text
from rowbell.cli.results import print_document, print_results
from rowbell.config.values import parse_duration, parse_time
from rowbell.model import SEVERITIES, Severity, Strategy
from rowbell.stages.findings import exit_code, findings
from rowbell.stages.home import Home, new_request

at_option = click.option(
    "--at", type=parse_time, metavar="TIME", help="The scan time, in the file's timezone unless it has an offset."
)
strategy_option = click.option(
    "--strategy",
    type=click.Choice(get_args(Strategy)),
    help="Read all rows or only new ones, whatever each table says.",
)
tag_option = click.option("--tag", "tags", multiple=True, metavar="TAG", help="Only the checks with this tag.")


@click.command("scan")
@click.argument("tables", nargs=-1, metavar="[TABLE]...")
@at_option
@strategy_option
@tag_option
@click.option(
    "--delay",
    type=parse_duration,
    metavar="DURATION",
    help="How long rows take to arrive, such as 4h, whatever each table says.",
)
@click.option(
    "--fail-on",
    type=click.Choice(SEVERITIES),
    default="warning",
    show_default=True,
    help="The least severity that gives exit code 1.",
)
@click.option("--strict", is_flag=True, help="Exit 3 if a check is learning or has no data, or if none ran.")
@click.option("--dry-run", is_flag=True, help="Store and send nothing.")
@click.option("--all", "everything", is_flag=True, help="List every result, however many.")
@format_option("junit")
@with_home
def command(
    home: Home,
    tables: tuple[str, ...],
    at: datetime | None,
    strategy: Strategy | None,
    tags: tuple[str, ...],
    delay: timedelta | None,
    fail_on: Severity,
    strict: bool,
    dry_run: bool,
    everything: bool,
    form: str,
) -> None:
    """Measures the tables, judges each number, stores it and sends notices.

    Exits 0 if all is well, 1 if a check failed at --fail-on or above, 2 on bad usage or configuration, and 3 if
    something could not be measured.

    \b
    Examples:
      rowbell scan
      rowbell scan orders --tag finance --fail-on critical
      rowbell scan --at 2026-10-04T06:00 --strict --format junit
    """
    request = new_request(home, at, strategy=strategy, tags=tags, delay=delay, dry_run=dry_run)
    with progress_bar("Scanning") as watch:
        found = list(findings(home.run(request, tables, watch)))
    if form == "json":
        print_document(request.job_id, found)
    elif form == "junit":
        from rowbell.cli.junit import print_junit

        print_junit(found, fail_on, strict)
    else:
        print_results(found, everything)
        if not dry_run and sys.stdout.isatty() and any(each.result.outcome == "fail" for each in found):
            console().print(
                text("To triage: rowbell anomalies list, then rowbell explain ID or rowbell rows ID.", "dim")
            )
    sys.exit(exit_code(found, fail_on, strict))
