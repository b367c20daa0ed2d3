"""The backend of a deployed stack: one DynamoDB table for each area."""

import random
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from botocore.exceptions import BotoCoreError, ClientError

from rowbell.errors import AwsError
from rowbell.store.backend import ANY, Area, Conflict, Item, Write

MOST_IN_BATCH = 25
ATTEMPTS = 8
# botocore retries neither, and after either nothing was written.
BUSY = ("TransactionCanceledException", "TransactionConflictException")


class DynamoDB:
    def __init__(self, client: Any, tables: Mapping[Area, str], pause: Callable[[float], None] = time.sleep) -> None:
        self._client, self._tables, self._pause = client, tables, pause

    def get(self, area: Area, partition: str, key: str) -> Item | None:
        if not key or len(key.encode()) > 1024:  # DynamoDB refuses to look for what it could not hold
            return None
        answer = self._call("get_item", TableName=self._tables[area], Key=_key(partition, key), ConsistentRead=True)
        return _item(answer["Item"]) if "Item" in answer else None

    def query(self, area: Area, partition: str, start: str, end: str, reverse: bool, page: int) -> Iterator[Item]:
        if start > end or not end:
            return
        bounds = {":start": {"S": start}} if start else {}
        question = {
            "TableName": self._tables[area],
            "KeyConditionExpression": f"pk = :pk AND sk {'BETWEEN :start AND :end' if start else '<= :end'}",
            "ExpressionAttributeValues": {":pk": {"S": partition}, ":end": {"S": end}, **bounds},
            "ScanIndexForward": not reverse,
            "ConsistentRead": True,
        }
        more: dict[str, Any] = {}
        while True:
            answer = self._call("query", **question, **more, Limit=page)
            yield from map(_item, answer["Items"])
            if "LastEvaluatedKey" not in answer:
                return
            # What is read is paid for, so pages grow only as the caller keeps asking.
            more, page = {"ExclusiveStartKey": answer["LastEvaluatedKey"]}, min(2 * page, 100_000)

    def write_batch(self, writes: Sequence[Write]) -> None:
        latest = list({write[:3]: write for write in writes}.values())  # a batch may name an item only once
        for at in range(0, len(latest), MOST_IN_BATCH):
            left: dict[str, list[Any]] = {}
            for write in latest[at : at + MOST_IN_BATCH]:
                action, target = _action(write)
                left.setdefault(self._tables[write.area], []).append({f"{action}Request": target})
            for _ in self._attempts():
                if not (left := self._call("batch_write_item", RequestItems=left).get("UnprocessedItems", {})):
                    break

    def transact(self, writes: Sequence[Write]) -> None:
        actions = [
            (action, {"TableName": self._tables[write.area], **target, **_condition(write)})
            for write in writes
            for action, target in [_action(write)]
        ]
        if len(actions) == 1:  # at half the price
            self._call(f"{actions[0][0].lower()}_item", **actions[0][1])
        elif actions:
            self._call("transact_write_items", TransactItems=[{action: given} for action, given in actions])

    def _call(self, operation: str, **arguments: Any) -> Any:
        attempts = self._attempts()
        while True:
            next(attempts)
            try:
                return getattr(self._client, operation)(**arguments)
            except ClientError as error:
                answer: Any = error.response
                code = answer["Error"].get("Code")
                reasons = {reason.get("Code") for reason in answer.get("CancellationReasons", ())}
                if code == "ConditionalCheckFailedException" or "ConditionalCheckFailed" in reasons:
                    raise Conflict(operation) from None
                if code not in BUSY or "ValidationError" in reasons:
                    raise AwsError(f"The stack's tables cannot be used: {error}") from error
            except BotoCoreError as error:
                raise AwsError(f"The stack's tables cannot be reached: {error}") from error

    def _attempts(self) -> Iterator[int]:
        for attempt in range(ATTEMPTS):
            if attempt:
                self._pause(random.uniform(0, 0.025 * 2**attempt))
            yield attempt
        raise AwsError("The stack's tables are too busy to take a write. Try again.")


def _key(partition: str, key: str) -> dict[str, Any]:
    return {"pk": {"S": partition}, "sk": {"S": key}}


def _item(stored: dict[str, Any]) -> Item:
    expires = int(stored["expires"]["N"]) if "expires" in stored else None
    return Item(stored["sk"]["S"], stored["v"]["S"], stored["d"]["B"], expires)


def _action(write: Write) -> tuple[str, dict[str, Any]]:
    key = _key(write.partition, write.key)
    if not (item := write.item):
        return "Delete", {"Key": key}
    expiry = {} if item.expires is None else {"expires": {"N": str(item.expires)}}
    return "Put", {"Item": {**key, "v": {"S": item.version}, "d": {"B": item.data}, **expiry}}


def _condition(write: Write) -> dict[str, Any]:
    if write.expected == ANY:
        return {}
    clauses = ["attribute_not_exists(v)" if write.expected is None else "v = :expected"]
    values = {} if write.expected is None else {":expected": {"S": write.expected}}
    if write.item:
        # botocore sends a write again when its answer is lost. Finding our own version there is no conflict.
        clauses.append("v = :ours")
        values[":ours"] = {"S": write.item.version}
    return {"ConditionExpression": " OR ".join(clauses), **({"ExpressionAttributeValues": values} if values else {})}
