"""Sends letters through SQS."""

from collections.abc import Sequence
from typing import Any
from uuid import uuid4

from pydantic_core import to_json

from rowbell.aws.clients import client, explained
from rowbell.errors import AwsError
from rowbell.stages.queued.letters import Letter

MOST_IN_BATCH = 10
ATTEMPTS = 3


def send_letters(url: str, letters: Sequence[Letter]) -> None:
    failure = f"The queue {url.rpartition('/')[2]} cannot be sent to"
    for at in range(0, len(letters), MOST_IN_BATCH):
        entries = [_entry(number, letter) for number, letter in enumerate(letters[at : at + MOST_IN_BATCH])]
        for _ in range(ATTEMPTS):  # a batch can partly fail with HTTP 200
            with explained(failure):
                failed = client("sqs").send_message_batch(QueueUrl=url, Entries=entries).get("Failed", [])
            if not (entries := [entry for entry in entries if any(entry["Id"] == it["Id"] for it in failed)]):
                break
        else:
            raise AwsError(f"{failure}: {failed[0]['Code']}")


def _entry(number: int, letter: Letter) -> dict[str, Any]:
    # Duplicates do no harm, but a scan that is sent again on purpose must not be dropped as one.
    fifo = {"MessageGroupId": letter.lane, "MessageDeduplicationId": uuid4().hex} if letter.lane else {}
    return {"Id": str(number), "MessageBody": to_json(letter.message).decode(), **fifo}
