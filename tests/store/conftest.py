import boto3
import pytest
from moto import mock_aws

from rowbell.store.dynamodb import DynamoDB
from rowbell.store.sqlite import Sqlite
from rowbell.store.store import Store
from tests.aws.limits import within_limits


@pytest.fixture
def dynamodb():
    with mock_aws():
        client = boto3.client("dynamodb")
        within_limits(client.meta.events)
        keys = (("pk", "HASH"), ("sk", "RANGE"))
        for table in ("history", "anomalies"):
            client.create_table(
                TableName=table,
                BillingMode="PAY_PER_REQUEST",
                KeySchema=[{"AttributeName": name, "KeyType": kind} for name, kind in keys],
                AttributeDefinitions=[{"AttributeName": name, "AttributeType": "S"} for name, _ in keys],
            )
        yield client


@pytest.fixture
def on_dynamodb(dynamodb):
    return DynamoDB(dynamodb, {"history": "history", "anomalies": "anomalies"}, pause=lambda seconds: None)


@pytest.fixture(params=["sqlite", "dynamodb"])
def backend(request):
    return Sqlite() if request.param == "sqlite" else request.getfixturevalue("on_dynamodb")


@pytest.fixture
def store(backend):
    return Store(backend)
