"""`rowbell apply`."""

from pathlib import Path

import click

from rowbell.aws.access import gaps
from rowbell.aws.rules import rules_for
from rowbell.aws.stack import Stack
from rowbell.cli.options import config_option, format_option
from rowbell.cli.output import console, print_json, text
from rowbell.errors import UsageError
from rowbell.stages.apply import Difference, propose, publish, require_publishable
from rowbell.stages.configure import load_config

SIGNS = {"added": ("+", "green"), "changed": ("~", ""), "redefined": ("!", "yellow"), "removed": ("-", "red")}


@click.command()
@config_option
@click.option("--stack", "name", required=True, metavar="NAME", help="The deployed stack.")
@click.option("--dry-run", is_flag=True, help="Show what would change, and publish nothing.")
@click.option("--allow-removals", is_flag=True, help="Let tables, checks, sources and profiles be removed.")
@format_option()
def command(path: Path, name: str, dry_run: bool, allow_removals: bool, form: str) -> None:
    """Publish the configuration to a deployed stack, with no redeploy.

    \b
    Example:
      rowbell apply --stack rowbell --dry-run
    """
    config = load_config(path)
    require_publishable(config)
    stack = Stack(name)
    proposal = propose(config, stack.store)
    warnings = list(gaps(config, stack))
    for difference in proposal.differences:
        console(stderr=form == "json").print(text(_line(difference), SIGNS[difference.kind][1]))
    for warning in warnings:
        console(stderr=True).print(text(f"Warning: {warning}", "yellow"))

    removals = sum(difference.kind == "removed" for difference in proposal.differences)
    if removals and not (allow_removals or dry_run):
        raise UsageError(
            f"Nothing was published: {removals} of these changes would stop monitoring something, and void its open"
            " anomalies. If that is meant, add --allow-removals."
        )
    version = None
    if not dry_run:
        with rules_for(config, stack):  # also when nothing differs, which mends an earlier apply that was cut short
            if proposal.is_new:
                version = publish(proposal, stack.store, stack.clock(), stack.user)

    if form == "json":
        changes = [difference._asdict() for difference in proposal.differences]
        print_json({"stack": stack.name, "version": version, "changes": changes, "warnings": warnings})
    elif not proposal.is_new:
        click.echo(f"{stack.name} already has this configuration.")
    elif dry_run:
        click.echo(f"Nothing was published.{' Applying this needs --allow-removals.' if removals else ''}")
    else:
        click.echo(f"Published version {version} to {stack.name}. New tables are scanned within minutes.")


def _line(difference: Difference) -> str:
    keys = f" ({', '.join(difference.keys)})" if difference.keys else ""
    note = ": starts a new series" if difference.kind == "redefined" else ""
    return f"{SIGNS[difference.kind][0]} {difference.what} {difference.name}{keys}{note}"
