"""Microsoft Teams: an Adaptive Card through a Workflows webhook."""

from collections.abc import Sequence

from pydantic_core import to_json

from rowbell.notify import wording
from rowbell.notify.notice import Destination, Notice, Setting
from rowbell.notify.post import post

RATE = (4, 1)
MOST_ITEMS = 10
MOST_BYTES = 24_000  # the limit of 28 KB includes what Teams adds


def send(notice: Notice, destination: Destination, setting: Setting) -> None:
    title = wording.title(notice)

    def render(items: Sequence[wording.Item]) -> bytes:
        body = [_line(title, weight="Bolder", size="Medium")]
        for item in items:
            if item.heading != title:
                body.append(_line(item.heading, weight="Bolder") | {"spacing": "Medium", "separator": True})
            body += map(_line, item.lines)
            if item.links:
                actions = [{"type": "Action.OpenUrl", "title": label, "url": url} for label, url in item.links.items()]
                body.append({"type": "ActionSet", "actions": actions})
        if rest := wording.rest(notice, len(items), setting):
            body.append(_line(rest) | {"spacing": "Medium"})
        card = {"type": "AdaptiveCard", "version": "1.4", "body": body, "msteams": {"width": "Full"}}
        attachment = {"contentType": "application/vnd.microsoft.card.adaptive", "contentUrl": None, "content": card}
        return to_json({"type": "message", "attachments": [attachment]})

    items = [wording.item(event, setting) for event in notice.events[:MOST_ITEMS]]
    post(destination.address, wording.fitted(items, render, MOST_BYTES), setting.now)


def _line(text: str, **style: str) -> dict[str, object]:
    """A TextBlock would read Markdown. A TextRun does not, but would still expand {{DATE(...)}}."""
    run = {"type": "TextRun", "text": text.replace("{{", "{\u200b{"), **style}
    return {"type": "RichTextBlock", "spacing": "None", "inlines": [run]}
