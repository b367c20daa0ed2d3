"""`rowbell notify`: try the destinations, and see what did not reach them."""

import sys

import click

from rowbell.cli.options import format_option, with_home
from rowbell.cli.output import print_json, print_table, text
from rowbell.errors import UsageError
from rowbell.notify.wording import title
from rowbell.stages.home import Home
from rowbell.stages.notify import Notifier
from rowbell.store.notices import undelivered


@click.group("notify")
def command() -> None:
    """Try the destinations, and see what did not reach them."""


@command.command()
@format_option()
@with_home
def test(home: Home, form: str) -> None:
    """Send a sample notice to each destination, whatever its filters, and say which took it.

    Exits 1 if one did not. PagerDuty's sample is resolved at once.

    \b
    Example:
      rowbell notify test --stack rowbell
    """
    answers = Notifier(home.config, home.store, home.clock, home.fetch_secret).test(home.user)
    if not answers:
        raise UsageError("There is no destination. Add one to the configuration: `notify: [{slack: URL}]`.")
    if form == "json":
        print_json(
            {
                "destinations": [
                    {"destination": one.label, "channel": one.channel, "ok": not reason, "reason": reason}
                    for one, reason in answers
                ]
            }
        )
    else:
        rows = [
            (one.label, text(f"failed: {reason}", "red") if reason else text("took it", "green"))
            for one, reason in answers
        ]
        print_table(["destination", "result"], rows)
    sys.exit(1 if any(reason for _, reason in answers) else 0)


@command.command()
@format_option()
@with_home
def failed(home: Home, form: str) -> None:
    """List the notices that were given up in the last 30 days, and those that still wait.

    \b
    Example:
      rowbell notify failed --format json
    """
    documents = [
        {
            "id": delivery.notice.id,
            "state": state,
            "destination": delivery.label,
            "created_at": delivery.created.isoformat(timespec="seconds"),
            "attempts": delivery.attempts,
            "reason": delivery.reason or None,
            "title": title(delivery.notice),
            "anomalies": [event.anomaly.id for event in delivery.notice.events],
        }
        for state, delivery in undelivered(home.store, home.clock())
    ]
    if form == "json":
        print_json({"deliveries": documents})
    elif documents:
        keys = ["state", "created_at", "destination", "attempts", "reason", "title"]
        headings = ["state", "since", "destination", "tries", "reason", "notice"]
        print_table(headings, ([document[key] for key in keys] for document in documents), right=["tries"])
    else:
        click.echo("No notice has failed, and none is waiting.")
