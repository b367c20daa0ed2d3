"""Slack: Block Kit through an incoming webhook."""

from collections.abc import Sequence
from html import escape

from pydantic_core import to_json

from rowbell.notify import wording
from rowbell.notify.notice import Destination, Notice, Setting
from rowbell.notify.post import post

RATE = (1, 1)
MOST_ITEMS = 10  # of at most two blocks each; Slack takes 50
MOST_BYTES = 12_000  # beyond about 13,000 characters it answers msg_blocks_too_long, though its docs allow more
LONGEST_TEXT = 3000


def send(notice: Notice, destination: Destination, setting: Setting) -> None:
    title = wording.title(notice)

    def render(items: Sequence[wording.Item]) -> bytes:
        blocks: list[object] = [{"type": "header", "text": _plain(title, 150)}]
        for item in items:
            lines = item.lines if _plain(title, 150)["text"] == item.heading else [item.heading, *item.lines]
            blocks.append({"type": "section", "text": _plain("\n".join(lines), LONGEST_TEXT)})
            if item.links:
                blocks.append({"type": "context", "elements": [_link(*link) for link in item.links.items()]})
        if rest := wording.rest(notice, len(items), setting):
            blocks.append({"type": "section", "text": _plain(rest, LONGEST_TEXT)})
        quiet = {"mrkdwn": False, "unfurl_links": False, "unfurl_media": False}
        return to_json({"text": escape(title, quote=False), "blocks": blocks, **quiet})

    items = [wording.item(event, setting) for event in notice.events[:MOST_ITEMS]]
    post(destination.address, wording.fitted(items, render, MOST_BYTES), setting.now)


def _plain(text: str, most: int) -> dict[str, object]:
    """Plain text has no markup, and with <, > and & escaped it can name no channel and no person."""
    text = escape(text, quote=False)
    if len(text.encode("utf-16-le")) > 2 * most:  # it may count an emoji as two
        kept = text.encode("utf-16-le")[: 2 * (most - 1)].decode("utf-16-le", "ignore")
        text = (kept[: kept.rindex("&")] if kept.rfind("&") > kept.rfind(";") else kept) + "…"
    return {"type": "plain_text", "text": text, "emoji": False}


def _link(label: str, url: str) -> dict[str, object]:
    return {"type": "mrkdwn", "text": f"<{escape(url, quote=False)}|{label}>", "verbatim": True}
