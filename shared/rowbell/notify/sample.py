"""The notice of `rowbell notify test`."""

from dataclasses import replace
from datetime import datetime

from rowbell.model import Anomaly, Event, digest
from rowbell.notify.notice import Destination, Notice, notice_of


def sample(destination: Destination, now: datetime, by: str) -> Notice:
    anomaly = Anomaly(
        id=f"sample-{digest(now)}",
        source="rowbell",
        table="sample",
        object_type="table",
        check="only a test",
        series="",
        type="Sample",
        method="sample",
        description="A test of this destination.",
        severity="info",
        remarks="Nothing is wrong: this was sent by rowbell notify test.",
        value=65,
        lower=96,
        upper=180,
        since=now,
        executed_by=by,
        detected_at=now,
        profiled_at=now,
        updated_at=now,
        job_id="sample",
    )
    events = [Event(kind="opened", anomaly=anomaly, time=now, by=by)]
    if destination.channel == "pagerduty":  # so that the test leaves no incident open
        events.append(Event(kind="status_changed", anomaly=replace(anomaly, status="void"), time=now, by=by))
    return notice_of(digest(destination.key, now, length=24), events)
