"""What real DynamoDB does under load, and moto never does."""

from types import SimpleNamespace

import pytest

from rowbell.errors import AwsError
from rowbell.store.backend import LAST, Item, Write

WRITES = [Write("history", "p", key, Item(key, "1", b"x"), None) for key in "abc"]


def answer(client, operation, *answers):
    """Has the next calls answered so, without reaching the table."""
    left = list(answers)

    def next_answer(**_):
        return (SimpleNamespace(status_code=400 if "Error" in left[0] else 200), left.pop(0)) if left else None

    client.meta.events.register(f"before-call.dynamodb.{operation}", next_answer)


def cancelled(reason):
    return {"Error": {"Code": "TransactionCanceledException"}, "CancellationReasons": [{"Code": reason}]}


def keys(backend):
    return [item.key for item in backend.query("history", "p", "", LAST, False, 10)]


def test_unprocessed_items_are_written_again(dynamodb, on_dynamodb):
    item = {"pk": {"S": "p"}, "sk": {"S": "b"}, "v": {"S": "1"}, "d": {"B": b"x"}}
    answer(dynamodb, "BatchWriteItem", {"UnprocessedItems": {"history": [{"PutRequest": {"Item": item}}]}})
    on_dynamodb.write_batch(WRITES)
    assert keys(on_dynamodb) == ["b"]


@pytest.mark.parametrize("reason", ["TransactionConflict", "ThrottlingError"])
def test_a_transaction_that_met_a_busy_item_is_no_conflict(dynamodb, on_dynamodb, reason):
    answer(dynamodb, "TransactWriteItems", cancelled(reason), cancelled(reason))
    on_dynamodb.transact(WRITES)
    assert keys(on_dynamodb) == ["a", "b", "c"]


def test_a_table_that_stays_busy_is_an_error(dynamodb, on_dynamodb):
    answer(dynamodb, "TransactWriteItems", *[cancelled("ThrottlingError")] * 100)
    with pytest.raises(AwsError, match="too busy"):
        on_dynamodb.transact(WRITES)


def test_a_write_that_is_sent_again_after_its_answer_was_lost_is_no_conflict(on_dynamodb):
    on_dynamodb.transact(WRITES[:1])
    on_dynamodb.transact(WRITES[:1])
    assert keys(on_dynamodb) == ["a"]


def test_a_missing_table_is_an_error_for_users(dynamodb, on_dynamodb):
    dynamodb.delete_table(TableName="history")
    with pytest.raises(AwsError, match="cannot be used"):
        on_dynamodb.get("history", "p", "a")
