"""The limits of AWS that moto does not keep."""

import re


def within_limits(events):
    """Has every call of a client, or of a session's later clients, checked."""
    events.register("before-parameter-build", _check)


def item_bytes(item):
    values = (next(iter(value.values())) for value in item.values())
    return sum(map(len, item)) + sum(len(value.encode() if isinstance(value, str) else value) for value in values)


def writes(operation, given):
    """The table and the item, or only the key, of each write in a call to DynamoDB."""
    if operation == "BatchWriteItem":
        found = [(table, *one.values()) for table, some in given["RequestItems"].items() for one in some]
    elif operation == "TransactWriteItems":
        found = [(write["TableName"], write) for one in given["TransactItems"] for write in one.values()]
    else:
        found = [(given["TableName"], given)] if operation in ("PutItem", "DeleteItem") else []
    return [(table, write.get("Item") or write["Key"]) for table, write in found]


def _check(params, model, **_):
    if model.service_model.service_name == "dynamodb":
        items = writes(model.name, params)
        assert len(items) <= (25 if model.name == "BatchWriteItem" else 100)
        assert len({(table, item["pk"]["S"], item["sk"]["S"]) for table, item in items}) == len(items)
        assert model.name != "TransactWriteItems" or sum(item_bytes(item) for _, item in items) <= 4_000_000
        for _, item in items:
            assert item_bytes(item) <= 400_000
            assert 0 < len(item["pk"]["S"].encode()) <= 2048 and 0 < len(item["sk"]["S"].encode()) <= 1024
        assert all(0 < len(text["S"].encode()) <= 1024 for text in params.get("ExpressionAttributeValues", {}).values())
    elif model.name == "SendMessageBatch":
        assert 0 < len(params["Entries"]) <= 10
        assert sum(len(entry["MessageBody"].encode()) for entry in params["Entries"]) <= 2**20
        for entry in params["Entries"]:
            assert ("MessageGroupId" in entry) == params["QueueUrl"].endswith(".fifo")
            assert re.fullmatch(r"[!-~]{1,128}", entry.get("MessageGroupId", "none"))
    elif model.name == "Publish":
        assert re.fullmatch(r"[ -~]{1,99}", params["Subject"])
        assert len(params["Message"].encode()) <= 2**18
    elif model.name == "PutRule":
        assert re.fullmatch(r"[\w.-]{1,64}", params["Name"]) and len(params["EventPattern"]) <= 2048
