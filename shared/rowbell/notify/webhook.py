"""A webhook: JSON for programs, signed as Standard Webhooks lays down."""

import hmac
from base64 import b64decode, b64encode
from collections.abc import Sequence

from pydantic_core import to_json

from rowbell.anomalies.document import document
from rowbell.model import Event
from rowbell.notify.notice import Destination, Notice, Setting
from rowbell.notify.post import post

RATE = None


def send(notice: Notice, destination: Destination, setting: Setting) -> None:
    content = body(notice, notice.events)
    headers = {"webhook-id": notice.id, "webhook-timestamp": str(int(setting.now.timestamp()))}
    if secret := destination.secret:
        key = b64decode(secret.removeprefix("whsec_") + "==") if secret.startswith("whsec_") else secret.encode()
        signed = f"{notice.id}.{headers['webhook-timestamp']}.".encode() + content
        headers["webhook-signature"] = "v1," + b64encode(hmac.digest(key, signed, "sha256")).decode()
    post(destination.address, content, setting.now, headers)


def body(notice: Notice, shown: Sequence[Event]) -> bytes:
    events = [
        {
            "kind": event.kind,
            "anomaly": document(event.anomaly),
            "time": event.time.isoformat(),
            "by": event.by,
            "note": event.note or None,
            "reminder": bool(event.reminds),
        }
        for event in shown
    ]
    return to_json({"id": notice.id, "events": events, "total": notice.total}, inf_nan_mode="null")
