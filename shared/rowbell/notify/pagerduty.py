"""PagerDuty: Events API v2. An anomaly is one alert, which is triggered, acknowledged and resolved with it."""

from collections.abc import Iterator

from pydantic_core import to_json

from rowbell.model import Event
from rowbell.notify import wording
from rowbell.notify.notice import Destination, Notice, Setting, settled
from rowbell.notify.post import post

RATE = (20, 10)  # 120 a minute for an integration key
ENDPOINT = "https://events.pagerduty.com/v2/enqueue"


def send(notice: Notice, destination: Destination, setting: Setting) -> None:
    for event in notice.events:
        alert = {"routing_key": destination.address, "dedup_key": f"rowbell-{event.anomaly.id}"}
        for action in _actions(event, setting):
            post(destination.endpoint or ENDPOINT, to_json(alert | action), setting.now)


def _actions(event: Event, setting: Setting) -> Iterator[dict[str, object]]:
    """One that opens with later data passing already still pages, since the data that failed is still there."""
    if event.kind == "opened" or (event.anomaly.status == "new" and not settled(event)):
        yield _trigger(event, setting)
    elif not settled(event):
        yield {"event_action": "acknowledge"}
    if settled(event):
        yield {"event_action": "resolve"}


def _trigger(event: Event, setting: Setting) -> dict[str, object]:
    anomaly = event.anomaly
    item = wording.item(event, setting)
    payload = {
        "summary": wording.one_line(f"{wording.subject(anomaly)}: {anomaly.remarks}", 1024),
        "severity": anomaly.severity,
        "timestamp": event.time.isoformat(),
        "source": wording.one_line(anomaly.source, 255),
        "component": wording.one_line(wording.place(anomaly), 255),
        "class": anomaly.type,
        "custom_details": {"details": item.lines},
    }
    links = [{"href": url, "text": label} for label, url in item.links.items()]
    return {"event_action": "trigger", "client": "Rowbell", "payload": payload, "links": links}
