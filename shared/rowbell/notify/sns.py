"""Amazon SNS: the webhook's JSON, with attributes that a subscription can filter on."""

import json
from collections.abc import Iterable, Sequence

from rowbell.notify import amazon, webhook, wording
from rowbell.notify.notice import Destination, Notice, Setting

RATE = None
MOST_BYTES = 230_000  # the 256 KiB of a message include its attributes
MOST_ATTRIBUTE_BYTES = 4000


def send(notice: Notice, destination: Destination, setting: Setting) -> None:
    anomalies = [event.anomaly for event in notice.events]
    attributes: dict[str, Sequence[str | None]] = {
        "kind": [event.kind for event in notice.events],
        "severity": [anomaly.severity for anomaly in anomalies],
        "status": [anomaly.status for anomaly in anomalies],
        "source": [anomaly.source for anomaly in anomalies],
        "table": [anomaly.table for anomaly in anomalies],
        "owner": [anomaly.owner for anomaly in anomalies],
        "tags": [tag for anomaly in anomalies for tag in anomaly.tags],
    }
    message = wording.fitted(notice.events, lambda events: webhook.body(notice, events), MOST_BYTES)
    topic = destination.address
    fifo = {"MessageGroupId": "rowbell", "MessageDeduplicationId": notice.id} if topic.endswith(".fifo") else {}
    with amazon.client("sns", topic.split(":")[3]) as sns:
        sns.publish(
            TopicArn=topic,
            Subject=wording.title(notice).encode("ascii", "replace").decode()[:99],
            Message=message.decode(),
            MessageAttributes={name: _array(values) for name, values in attributes.items() if any(values)},
            **fifo,
        )


def _array(values: Iterable[str | None]) -> dict[str, str]:
    distinct = sorted({value for value in values if value})
    text = wording.fitted(distinct, lambda some: json.dumps(some).encode(), MOST_ATTRIBUTE_BYTES).decode()
    return {"DataType": "String.Array", "StringValue": text}
