"""`rowbell jobs`: what each scan did."""

from itertools import islice

import click

from rowbell.cli.options import format_option, with_home
from rowbell.cli.output import console, print_json, print_table, text, time_text
from rowbell.model import Outcome
from rowbell.stages.home import Home
from rowbell.store.jobs import KEPT, STATES, Job, TableScan, find_job, jobs

STYLES = {"passed": "green", "failed": "yellow", "error": "bold red"}


@click.group()
def command() -> None:
    """Show each scan's state, SQL, time and log."""


@command.command("list")
@click.option("--state-is", "states", type=click.Choice(STATES), multiple=True, help="Only jobs that ended so.")
@click.option("--limit", type=click.IntRange(1), default=20, metavar="N", show_default=True, help="The most jobs.")
@format_option()
@with_home
def list_(home: Home, states: tuple[str, ...], limit: int, form: str) -> None:
    """List the latest scans and backfills, newest first.

    \b
    Example:
      rowbell jobs list --state-is error --limit 5
    """
    found = list(islice((job for job in jobs(home.store) if not states or job.state in states), limit))
    if form == "json":
        print_json({"jobs": [job.document() for job in found]})
    elif found:
        print_table(["ID", "Kind", "State", "Tables", "Seconds", "By", "Outcomes"], map(_row, found), right=["Seconds"])
    else:
        click.echo(f"No {'such ' if states else ''}jobs in the last {KEPT.days} days.")


@command.command()
@click.argument("job_id", metavar="ID")
@format_option()
@with_home
def show(home: Home, job_id: str, form: str) -> None:
    """Show a job's statements and log, table by table.

    \b
    Example:
      rowbell jobs show 20261004-060000-0b3fa2c1
    """
    job = find_job(home.store, job_id)
    if form == "json":
        print_json(job.document(in_full=True))
        return
    out = console()
    out.print(text(f"Job {job.id}:", "bold"), text(job.state, STYLES[job.state]))
    out.print(text(f"A {job.kind} for {time_text(job.request.at)} UTC, run by {job.request.executed_by}."))
    out.print(f"It started at {time_text(job.started_at)} UTC and took {job.seconds:.1f} s.")
    for scan in job.scans:
        out.print()
        out.print(text(f"{_name(scan)}:", "bold"), text(_counts(scan.outcomes) or scan.state, STYLES[scan.state]))
        for line in scan.log:
            out.print(text(f"  {line}"), soft_wrap=True)
        for statement in scan.statements:
            read = "" if statement.bytes_scanned is None else f", {statement.bytes_scanned:,} bytes"
            failure = f" (error: {statement.error})" if statement.error else ""
            heading = f"-- {statement.seconds:.2f} s{read}: {', '.join(statement.checks)}{failure}"
            out.print(text(" ".join(heading.split()), "dim"), soft_wrap=True)
            out.print(text(f"{statement.sql};"), soft_wrap=True)


def _row(job: Job) -> tuple[object, ...]:
    names = {_name(scan) for scan in job.scans if scan.table} or {_name(job.scans[0])}
    tables = names.pop() if len(names) == 1 else f"{len(names)} tables"
    state = text(job.state, STYLES[job.state])
    return job.id, job.kind, state, tables, f"{job.seconds:.1f}", job.request.executed_by, _counts(job.outcomes)


def _name(scan: TableScan) -> str:
    return f"{scan.table} ({scan.source})" if scan.table else scan.source


def _counts(outcomes: dict[Outcome, int]) -> str:
    return ", ".join(f"{count} {outcome}" for outcome, count in sorted(outcomes.items()))
