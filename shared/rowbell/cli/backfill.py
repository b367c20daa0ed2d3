"""`rowbell backfill`."""

import sys
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from zoneinfo import ZoneInfo

import click

from rowbell.cli.options import format_option, with_home
from rowbell.cli.output import console, print_table, progress_bar, text
from rowbell.cli.results import point_time, print_document, print_problems, print_summary
from rowbell.cli.scan import at_option
from rowbell.config.values import parse_time
from rowbell.errors import UsageError
from rowbell.stages.findings import Finding, findings
from rowbell.stages.home import Home, new_request

MOST_ALERTS = 15


@click.command("backfill")
@click.argument("tables", nargs=-1, metavar="[TABLE]...")
@click.option("--since", type=parse_time, required=True, metavar="DATE", help="In each table's own timezone.")
@at_option
@click.option("--dry-run", is_flag=True, help="Store nothing: a replay of what would have alerted.")
@click.option("--all", "everything", is_flag=True, help="List every failing point, however many.")
@format_option()
@with_home
def command(
    home: Home,
    tables: tuple[str, ...],
    since: datetime,
    at: datetime | None,
    dry_run: bool,
    everything: bool,
    form: str,
) -> None:
    """Fills and judges past buckets, and `lookback` checks at their scheduled times. It opens no anomalies.

    Exits 0 whatever fails, and 3 if something could not be measured.

    \b
    Examples:
      rowbell backfill --since 2026-01-01
      rowbell backfill orders --since 2026-01-01 --dry-run
    """
    request = new_request(home, at, since=since, dry_run=dry_run)
    if since.replace(tzinfo=since.tzinfo or ZoneInfo(home.config.timezone)) > request.at:
        raise UsageError("--since is later than the scan time.")
    with progress_bar("Replaying" if dry_run else "Backfilling") as watch:
        found = list(findings(home.run(request, tables, watch)))
    errors = [each for each in found if each.result.outcome == "error"]
    if form == "json":
        print_document(request.job_id, found)
    elif not found:
        console().print("Nothing to backfill: only checks with a `bucket` or a `lookback` have a past.")
    else:
        failures = sorted((each for each in found if each.result.outcome == "fail"), key=lambda each: each.result.time)
        print_problems(errors + failures[::-1], None if everything else MOST_ALERTS, timed=True)
        _print_rates(found)
        print_summary(found, "\nNothing was stored." if dry_run else "")
    sys.exit(3 if errors else 0)


def _print_rates(found: Sequence[Finding]) -> None:
    """How often each check would have alerted. A run of failing points in one series is one alert."""
    by_check: dict[tuple[str, str], list[Finding]] = defaultdict(list)
    for each in found:
        by_check[each.table.label, each.result.check].append(each)
    rows = []
    for (table, name), some in by_check.items():
        judged = [each.result for each in some if each.result.outcome in ("pass", "fail")]
        failed = [result for result in judged if result.outcome == "fail"]
        alerts = sum(
            result.outcome == "fail" and not (before and before.outcome == "fail" and before.group == result.group)
            for before, result in zip([None, *judged], judged, strict=False)
        )
        share = f"{100 * len(failed) / len(judged):.1f}%" if judged else ""
        check = some[0].check
        last = point_time(max(result.time for result in failed), check) if failed and check else ""
        rows.append((table, name, len(judged), len(failed), share, text(alerts, "bold" if alerts else ""), last))
    headings = ("table", "check", "judged", "failed", "share", "alerts", "last failure")
    print_table(headings, rows, right=headings[2:6])
    console().print()
