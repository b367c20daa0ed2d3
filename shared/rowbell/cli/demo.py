"""`rowbell demo`."""

import sys
from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from rowbell.cli.history import print_chart, series
from rowbell.cli.output import console, print_table, progress_bar, text
from rowbell.cli.results import print_problems, print_summary
from rowbell.demo.story import SCANS, tell_story
from rowbell.errors import UsageError
from rowbell.model import group_text, system_clock
from rowbell.stages.findings import Finding, findings
from rowbell.stages.home import Home
from rowbell.store.anomalies import open_anomalies
from rowbell.wiring import fetch_secret, open_home

INTRODUCTION = f"""\
A made-up web shop has been scanned each night for {SCANS} nights. Yesterday, the
orders from its European app did not arrive, and some others lost their
customer. This is last night's scan:
"""
MORAL = """\
The fixed limit "enough orders" passed: it has to let every Sunday through.
"orders per day" has no limit at all. It learned from the table's own past
what each weekday looks like (░), and yesterday (✖) lies outside that:
"""


@click.command("demo")
@click.option("--keep", type=click.Path(path_type=Path), metavar="DIR", help="Leave the project in this new folder.")
def command(keep: Path | None) -> None:
    """Shows the whole product on sample data. It needs no set-up, and touches nothing of yours.

    \b
    Example:
      rowbell demo --keep shop && cd shop && rowbell anomalies list
    """
    if keep and keep.exists() and (not keep.is_dir() or any(keep.iterdir())):
        raise UsageError(f"{keep} is already there. Name a new folder.")
    out = console()
    with nullcontext(keep) if keep else TemporaryDirectory(prefix="rowbell-demo-", ignore_cleanup_errors=True) as name:
        with progress_bar("Scanning", "nights") as watch:
            verdicts = tell_story(Path(name), system_clock(), fetch_secret, watch)
        home = open_home(Path(name) / "rowbell.yaml")
        out.print(INTRODUCTION)
        _print_scan(list(findings(verdicts)))
        out.print(f"\n{MORAL}")
        for shown in series(home, [each.table for each in verdicts], "orders per day", last=42):
            print_chart(shown)
        _print_anomalies(home)
        if keep:
            out.print(text(f"\nThe project is in {keep}. There, try: rowbell anomalies list"))
        out.print(text("\nOn your own data: rowbell init FILE_OR_DATABASE_URL, then rowbell scan.", "bold"))
        if _wants_web_app():
            from rowbell.cli.serve import serve

            serve(home, 0)


def _wants_web_app() -> bool:
    try:
        return sys.stdin.isatty() and sys.stdout.isatty() and click.confirm("Look at it in the web app?", default=True)
    except click.Abort:  # Ctrl-C or Ctrl-D means no
        click.echo()
        return False


def _print_scan(found: list[Finding]) -> None:
    print_problems([each for each in found if each.result.outcome != "pass"], None)
    print_summary(found)


def _print_anomalies(home: Home) -> None:
    console().print("Each failing series has one anomaly, which waits for its owner:\n")
    rows = [
        (f"{each.check} {group_text(each.group)}", each.assignee, each.explanation or each.remarks)
        for each in sorted(open_anomalies(home.store), key=lambda each: each.severity)
    ]
    print_table(("check", "assignee", "why"), rows)
