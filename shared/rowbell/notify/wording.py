"""What a notice says to people, as plain lines. Each channel keeps them text in its own way."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar
from urllib.parse import quote
from zoneinfo import ZoneInfo

from rowbell.judge.bands import range_text
from rowbell.model import ROWBELL, Anomaly, Event, group_text, number_text
from rowbell.notify.notice import Notice, Setting, happening, settled

T = TypeVar("T")
LONGEST_LINE = 400
LONGEST_LINK = 1000


@dataclass(frozen=True)
class Item:
    """One event. Every text in it is one line of a bounded length."""

    heading: str
    lines: list[str]
    links: dict[str, str]  # by label


def one_line(text: str, most: int = LONGEST_LINE) -> str:
    """Line breaks and control characters are spelled out, so that data cannot pass for a line of ours."""
    shown = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text[: most + 1])
    return shown if len(shown) <= most else shown[: most - 1] + "…"


def url_text(url: str) -> str:
    """Escapes what a URL may not hold, and leaves its structure and its own escapes."""
    return quote(url, safe="%/:=&?~#+!$,;'@()*[]")


def title(notice: Notice) -> str:
    counts = ", ".join(f"{count} {what}" for what, count in notice.counts.items())
    if notice.folded:
        return f"Rowbell: {notice.folded} more notices in one ({counts})"
    if notice.total == 1:
        return heading(notice.events[0])
    places = {place(event.anomaly) for event in notice.events}
    return one_line(f"{places.pop() if len(places) == 1 else 'Rowbell'}: {counts}")


def heading(event: Event) -> str:
    anomaly = event.anomaly
    what = happening(event).capitalize()
    if what == "Opened":
        what = "Failed, and later data passes" if anomaly.recovered else "Failing"
    elif event.kind == "assigned":
        what = f"Assigned to {anomaly.assignee or 'nobody'}"
    severity = f"[{anomaly.severity}] " if event.kind == "opened" else ""
    return one_line(f"{severity}{what}: {subject(anomaly)}")


def place(anomaly: Anomaly) -> str:
    return anomaly.table or f"source {anomaly.source}"


def subject(anomaly: Anomaly) -> str:
    group = group_text(anomaly.group)
    return place(anomaly) + (f", {anomaly.check}" if anomaly.check else "") + (f" ({group})" if group else "")


def item(event: Event, setting: Setting) -> Item:
    anomaly = event.anomaly
    links = {"Anomaly": f"{setting.app_url.rstrip('/')}/anomalies/{anomaly.id}"} if setting.app_url else {}
    if anomaly.runbook and anomaly.runbook.startswith(("https://", "http://")):
        links["Runbook"] = anomaly.runbook
    links = {label: url_text(url) for label, url in links.items()}
    links = {label: url for label, url in links.items() if len(url) <= LONGEST_LINK}
    lines = list(_lines(event, setting))
    if anomaly.runbook and "Runbook" not in links:
        lines.append(f"Runbook: {anomaly.runbook}")
    if "Anomaly" not in links:
        lines.append(f"See: rowbell anomalies show {anomaly.id}")
    return Item(heading(event), [one_line(line) for line in lines], links)


def _lines(event: Event, setting: Setting) -> Iterator[str]:
    anomaly = event.anomaly
    if said := ": ".join(filter(None, [f"By {event.by}" if event.by != ROWBELL else "", event.note])):
        yield said
    measured = _measured(anomaly)
    if anomaly.remarks != measured:
        yield ("It was: " if settled(event) else "") + anomaly.remarks
    if measured:
        yield f"{'Last failing value' if settled(event) else 'Value'} {measured}"
    if anomaly.explanation:
        yield f"Why: {anomaly.explanation}"
    facts = [f"Since {anomaly.since.astimezone(ZoneInfo(setting.timezone)):%Y-%m-%d %H:%M %Z}"]
    facts += [f"{anomaly.occurrences} failing points"] if anomaly.occurrences > 1 else []
    facts += [f"source {anomaly.source}"] if anomaly.table else []
    facts += [f"assigned to {anomaly.assignee}"] if anomaly.assignee else []
    yield ", ".join(facts)


def _measured(anomaly: Anomaly) -> str:
    if anomaly.value is None:
        return ""
    banded = anomaly.lower is not None or anomaly.upper is not None
    return number_text(anomaly.value) + (f"; expected {range_text(anomaly.lower, anomaly.upper)}" if banded else "")


def rest(notice: Notice, shown: int, setting: Setting) -> str | None:
    """The last line of a notice that does not show all its events."""
    if shown >= notice.total:
        return None
    where = f"{setting.app_url.rstrip('/')}/anomalies" if setting.app_url else "rowbell anomalies list"
    return one_line(f"And {notice.total - shown} more. See: {where}")


def fitted(things: Sequence[T], render: Callable[[Sequence[T]], bytes], most_bytes: int) -> bytes:
    """The message that shows as many of the things as fit."""
    bodies = (render(things[:count]) for count in range(len(things), 0, -1))
    return next((body for body in bodies if len(body) <= most_bytes), None) or render([])
