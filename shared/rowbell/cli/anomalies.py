"""`rowbell anomalies`: look at what failed, and triage it."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from itertools import chain
from typing import Any, get_args

import click

from rowbell.anomalies.document import document, full_document
from rowbell.anomalies.listing import NEWEST_FIRST, SORTS, Filter, ordered, summarize
from rowbell.cli.options import Command, format_option, with_home
from rowbell.cli.output import console, print_json, print_table, text, time_text
from rowbell.config.values import parse_time
from rowbell.model import OPEN, SEVERITIES, STATUSES, Anomaly, ObjectType, group_text, number_text
from rowbell.notify.wording import one_line
from rowbell.stages.home import Home
from rowbell.stages.triage import change
from rowbell.store.anomalies import archived, find, open_anomalies

MOST_LINES, LONGEST_REMARKS = 200, 120
WIDE = 130
STYLES = {"critical": "bold red", "warning": "yellow", "info": "blue"}


@click.group()
def command() -> None:
    """Look at what failed, and triage it."""


def instant(written: str) -> datetime:
    time = parse_time(written)
    return time if time.tzinfo else time.replace(tzinfo=UTC)


def filters(decorated: Command) -> Command:
    globs = ("source", "table", "column", "check", "type", "method", "tag")
    options = [
        click.option("--all", "everything", is_flag=True, help="Archived anomalies too."),
        click.option("--status", type=click.Choice(STATUSES), multiple=True, help="By default, the open ones."),
        click.option("--severity", type=click.Choice(SEVERITIES), help="This or above."),
        click.option("--recovered/--not-recovered", default=None, help="Whether later data passes."),
        *(click.option(f"--{name}", multiple=True, metavar="GLOB", help=f"Only of this {name}.") for name in globs),
        click.option("--object-type", type=click.Choice(get_args(ObjectType)), multiple=True, help="What it is about."),
        click.option("--assignee", multiple=True, metavar="USER", help="'' stands for nobody."),
        click.option("--job", "job_id", multiple=True, metavar="ID", help="Detected by this job."),
        click.option(
            "--since", type=instant, metavar="TIME", help="Detected at or after; UTC unless it has an offset."
        ),
        click.option("--until", type=instant, metavar="TIME", help="Detected before."),
        click.option("--search", default="", metavar="TEXT", help="In the id, type, object, description or remarks."),
    ]
    for option in reversed(options):
        decorated = option(decorated)
    return decorated


def chosen(home: Home, everything: bool, **wanted: Any) -> Iterator[Anomaly]:
    archive = archived(home.store) if everything or set(wanted["status"]) - set(OPEN) else ()
    return filter(Filter(**wanted).takes, chain(open_anomalies(home.store), archive))


@command.command("list")
@filters
@click.option("--sort", default=NEWEST_FIRST, metavar="[-]FIELD", show_default=True, help=f"{', '.join(SORTS)}.")
@click.option(
    "--limit",
    type=click.IntRange(1),
    metavar="N",
    help=f"The most anomalies. [default: {MOST_LINES} as text, all as JSON]",
)
@format_option()
@with_home
def list_(home: Home, sort: str, limit: int | None, form: str, **wanted: Any) -> None:
    """List the open anomalies. A filter may be given more than once.

    \b
    Example:
      rowbell anomalies list --table 'finance.*' --severity warning --sort -occurrences
    """
    found = ordered(chosen(home, **wanted), sort)
    if form == "json":
        print_json({"anomalies": [document(anomaly) for anomaly in found[:limit]], "total": len(found)})
        return
    if not found:
        click.echo(_none_found(**wanted))
        return
    rows = [_row(anomaly) for anomaly in found[: limit or MOST_LINES]]
    _print_fitted(rows, narrow=["ID", "Status", "Table", "Check", "Remarks"])
    if len(found) > len(rows):
        click.echo(f"These are {len(rows)} of {len(found)}. See --limit, or `rowbell anomalies summary`.")


@command.command()
@filters
@format_option()
@with_home
def summary(home: Home, form: str, **wanted: Any) -> None:
    """Count the anomalies by object and type.

    \b
    Example:
      rowbell anomalies summary --all --since 2026-10-01
    """
    rows = summarize(chosen(home, **wanted))
    if form == "json":
        print_json({"summary": [row._asdict() for row in rows]})
    elif rows:
        cells = [
            {
                "Object": row.object_name,
                "Kind": row.object_type,
                "Type": row.type,
                "Count": row.anomalies,
                "Open": row.open,
                "First (UTC)": time_text(row.first_detected_at),
                "Last (UTC)": time_text(row.last_detected_at),
            }
            for row in rows
        ]
        _print_fitted(cells, narrow=["Object", "Type", "Count", "Open", "Last (UTC)"])
    else:
        click.echo(_none_found(**wanted))


@command.command()
@click.argument("anomaly_id", metavar="ID")
@format_option()
@with_home
def show(home: Home, anomaly_id: str, form: str) -> None:
    """Show one anomaly and its timeline.

    \b
    Example:
      rowbell anomalies show k3xw7qtmb2ha
    """
    anomaly = find(home.store, anomaly_id).value
    if form == "json":
        print_json(full_document(anomaly))
        return
    facts = {
        "Status": _status(anomaly),
        "Remarks": anomaly.remarks,
        "Explanation": anomaly.explanation,
        "Value": None if anomaly.value is None else number_text(anomaly.value),
        "Lower bound": None if anomaly.lower is None else number_text(anomaly.lower),
        "Upper bound": None if anomaly.upper is None else number_text(anomaly.upper),
        "Failing points": f"{anomaly.occurrences}, since {time_text(anomaly.since)} UTC",
        "Type": f"{anomaly.type} ({anomaly.method})",
        "Severity": text(anomaly.severity, STYLES[anomaly.severity]),
        "Source": anomaly.source,
        anomaly.object_type.title(): anomaly.object_name,
        "Assignee": anomaly.assignee or "nobody",
        "Tags": ", ".join(anomaly.tags),
        "Runbook": anomaly.runbook,
        "Detected": f"{time_text(anomaly.detected_at)} UTC in job {anomaly.job_id}, run by {anomaly.executed_by}",
        "Last measured": f"{time_text(anomaly.profiled_at)} UTC",
    }
    console().print(text(anomaly.description, "bold"))
    print_table(["ID", anomaly.id], ((text(name, "dim"), fact) for name, fact in facts.items() if fact))
    click.echo()
    print_table(["Time (UTC)", "By", "What", "Note"], ((time_text(it.time), *it[1:]) for it in anomaly.timeline))


@command.command("set")
@click.argument("ids", metavar="ID...", nargs=-1)
@click.argument("status")
@click.option("--note", default="", help="Goes into the timeline and the notice.")
@format_option()
@with_home
def set_(home: Home, ids: tuple[str, ...], status: str, note: str, form: str) -> None:
    """Set the status of some anomalies.

    \b
    STATUS is one of:
      new          nobody has taken it up
      in_progress  someone is on it
      corrected    it was mended; a new failing point opens a new anomaly
      allowed      real but accepted; quiet until the series passes or gets worse
      void         a false alarm; as allowed, and `auto` learns its points as normal

    \b
    Example:
      rowbell anomalies set k3xw7qtmb2ha allowed --note "Planned migration"
    """
    if not ids or (ids[0] in STATUSES and status not in STATUSES):
        raise click.UsageError("Give the ids, then a status.")
    _change(home, ids, form, status=status, note=note)


@command.command()
@click.argument("anomaly_id", metavar="ID")
@click.argument("user")
@click.option("--note", default="", help="Goes into the timeline and the notice.")
@format_option()
@with_home
def assign(home: Home, anomaly_id: str, user: str, note: str, form: str) -> None:
    """Give an anomaly to someone, or with '' to nobody.

    \b
    Example:
      rowbell anomalies assign k3xw7qtmb2ha ana
    """
    _change(home, [anomaly_id], form, assignee=user, note=note)


@command.command("note")
@click.argument("anomaly_id", metavar="ID")
@click.argument("note", metavar="TEXT")
@format_option()
@with_home
def note_(home: Home, anomaly_id: str, note: str, form: str) -> None:
    """Add a note to an anomaly's timeline. It sends no notice.

    \b
    Example:
      rowbell anomalies note k3xw7qtmb2ha "The export job timed out"
    """
    _change(home, [anomaly_id], form, note=note)


def _change(home: Home, ids: Sequence[str], form: str, **changes: Any) -> None:
    if batch := change(ids, home.config, home.store, home.clock, by=home.user, **changes):
        home.tell(batch)
    anomalies = [find(home.store, anomaly_id.strip()).value for anomaly_id in dict.fromkeys(ids)]
    if form == "json":
        print_json({"anomalies": [document(anomaly) for anomaly in anomalies]})
        return
    for anomaly in anomalies:
        line = f"{anomaly.id} is {anomaly.status}, assigned to {anomaly.assignee or 'nobody'}: {anomaly.description}"
        click.echo(text(line).plain)


def _print_fitted(rows: Sequence[dict[str, object]], narrow: list[str]) -> None:
    headings = list(rows[0]) if console().width >= WIDE else narrow
    print_table(headings, ([row[heading] for heading in headings] for row in rows), right=["Points", "Count", "Open"])


def _row(anomaly: Anomaly) -> dict[str, object]:
    group = f" [{group_text(anomaly.group)}]" if anomaly.group else ""
    return {
        "ID": anomaly.id,
        "Status": text(_status(anomaly), STYLES[anomaly.severity] if anomaly.is_open and not anomaly.recovered else ""),
        "Severity": anomaly.severity,
        "Table": anomaly.table or anomaly.source,
        "Check": (anomaly.check or anomaly.type) + group,
        "Points": anomaly.occurrences,
        "Assignee": anomaly.assignee,
        "Detected (UTC)": time_text(anomaly.detected_at),
        "Remarks": one_line(anomaly.remarks, LONGEST_REMARKS),
    }


def _status(anomaly: Anomaly) -> str:
    return anomaly.status + (", recovered" if anomaly.recovered and anomaly.is_open else "")


def _none_found(everything: bool, **wanted: Any) -> str:
    if Filter(**wanted) != Filter():
        return "No anomaly fits the filters." if everything else "No open anomaly fits the filters."
    return "No anomalies." if everything else "No open anomalies. --all shows the archived ones too."
