"""`rowbell explain`: the segments that drove a change."""

import click

from rowbell.cli.options import format_option, with_home
from rowbell.cli.output import console, print_json, print_table, text
from rowbell.cli.results import point_time
from rowbell.explain.answer import explain
from rowbell.explain.failure import Failure
from rowbell.explain.wording import percent
from rowbell.model import group_text, number_text
from rowbell.stages.explain import failure_of
from rowbell.stages.home import Home


@click.command("explain")
@click.argument("anomaly_id", metavar="ID")
@format_option()
@with_home
def command(home: Home, anomaly_id: str, form: str) -> None:
    """Name the segments that account for an anomaly's newest failing point.

    It compares the failing rows with their baseline by each column that has few values, and by pairs of them. It reads
    the table on your own connection, and stores nothing.

    \b
    Example:
      rowbell explain k3xw7qtmb2ha
    """
    with failure_of(home, anomaly_id) as failure:
        answer = explain(failure)
    if form == "json":
        segments = [
            {"group": segment.group, "share": percent(segment.share), "even_share": round(100 * segment.weight, 1)}
            for segment in answer.segments
        ]
        print_json(answer._asdict() | {"segments": segments, "time": failure.point.time.isoformat()})
        return
    usual = "" if answer.baseline is None else f", against {number_text(answer.baseline, 4)}"
    console().print(text(heading(failure) + usual, "dim"))
    console().print(text(answer.summary, "bold"))
    if answer.segments:
        click.echo()
        rows = [
            (group_text(s.group), f"{percent(s.share)}%", f"{number_text(100 * s.weight, 2)}%") for s in answer.segments
        ]
        print_table(["Segment", "Share", "If spread evenly"], rows, right=["Share", "If spread evenly"])


def heading(failure: Failure) -> str:
    point, check = failure.point, failure.check
    group = f" ({group_text(failure.group)})" if failure.group else ""
    time = point_time(point.time, check) + ("" if check.bucket and check.bucket != "hour" else f" {check.timezone}")
    return f"{failure.reader.table}: {check.name}{group} at {time} was {number_text(point.value or 0, 6)}"
