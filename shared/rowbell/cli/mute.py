"""`rowbell mute`: hold notices back for a while."""

from dataclasses import asdict
from datetime import timedelta

import click

from rowbell.cli.options import format_option, with_home
from rowbell.cli.output import print_json, print_table
from rowbell.config.values import parse_duration
from rowbell.stages.home import Home
from rowbell.stages.mute import ENDED, mute, mutes, unmute


@click.command("mute")
@click.argument("targets", nargs=-1, metavar="[ID_OR_TABLE]...")
@click.option("--for", "length", type=parse_duration, metavar="DURATION", help="How long, such as 90m, 4h or 2d.")
@click.option("--note", default="", help="Why.")
@click.option("--end", is_flag=True, help="End these mutes now.")
@format_option()
@with_home
def command(home: Home, targets: tuple[str, ...], length: timedelta | None, note: str, end: bool, form: str) -> None:
    """Hold back the notices of anomalies or tables, and list the mutes in force.

    Checks still run and anomalies still open. What is still open when a mute ends is told then.
    A table may be a glob, such as 'finance.*'.

    \b
    Examples:
      rowbell mute orders --for 4h --note "Migration"
      rowbell mute orders --end
      rowbell mute
    """
    if end and length is not None:
        raise click.UsageError("--for starts a mute and --end ends one. Give one.")
    if bool(targets) != (end or length is not None):
        raise click.UsageError("Name an anomaly or a table, and give --for (such as --for 4h) or --end.")
    if end:
        unmute(home.store, targets, home.clock())
        home.tell(ENDED)
    elif length is not None:
        mute(home.store, home.config, targets, length, home.clock(), home.user, note)

    in_force = mutes(home.store, home.clock())
    if form == "json":
        print_json({"mutes": [asdict(one) | {"until": one.until.isoformat(timespec="seconds")} for one in in_force]})
    elif in_force:
        rows = [(one.target, f"{one.until:%Y-%m-%d %H:%M} UTC", one.by, one.note) for one in in_force]
        print_table(["muted", "until", "by", "note"], rows)
    else:
        click.echo("Nothing is muted.")
