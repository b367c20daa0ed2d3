import gzip
from datetime import date, timedelta

import boto3
import pytest
from botocore.exceptions import ClientError, EndpointConnectionError
from moto import mock_aws

from rowbell.errors import MeasureError, SourceError, TableError


class Lake:
    """A bucket, and the requests that later clients make."""

    def __init__(self):
        boto3.setup_default_session()
        self.client, self.requests = boto3.client("s3"), []
        self.client.create_bucket(Bucket="lake")
        self.events = boto3.DEFAULT_SESSION.events
        self.events.register("before-parameter-build.s3", self._note)

    def _note(self, params, model, **_):
        self.requests.append((model.name, dict(params)))

    def put(self, key, content):
        self.client.put_object(Bucket="lake", Key=key, Body=content)

    def asked(self, operation):
        return [params for name, params in self.requests if name == operation]


@pytest.fixture
def lake(monkeypatch):
    monkeypatch.setattr(boto3, "DEFAULT_SESSION", None)
    with mock_aws():
        yield Lake()


@pytest.mark.parametrize("path", ["t/a [1].{}", "t/*.{}", "t/**/*.{}", "t", "t/", ""])
@pytest.mark.parametrize("suffix", ["parquet", "csv.gz", "jsonl"])
def test_objects_are_read_by_key_glob_or_prefix(lake, table, parquet, path, suffix):
    contents = {"parquet": parquet("SELECT 1 AS n"), "csv.gz": gzip.compress(b"n\n1\n"), "jsonl": '{"n": 1}'}
    lake.put(f"t/a [1].{suffix}", contents[suffix])
    for marker in ("t/", "t/_SUCCESS", "t_$folder$"):
        lake.put(marker, "")
    assert table(f"s3://lake/{path.format(suffix)}").rows == [(1,)]


def test_one_day_of_a_year_touches_only_that_days_object(lake, table, parquet):
    content = parquet("SELECT 1 AS n")
    for day in range(365):
        lake.put(f"t/dt={date(2025, 1, 1) + timedelta(day)}/part", content)
    read = table("s3://lake/t/**", pick=lambda file: file.partitions["dt"] == "2025-03-02")
    assert read.rows == [(1, date(2025, 3, 2))]
    assert {params["Key"] for params in lake.asked("GetObject")} == {"t/dt=2025-03-02/part"}


def test_a_listing_follows_its_pages_and_reads_nothing(lake, engine_for):
    for n in range(7):
        lake.put(f"t/{n}.csv", "n\n1\n")
    lake.events.register("provide-client-params.s3.ListObjectsV2", lambda params, **_: params.update(MaxKeys=3))
    assert len(engine_for("s3://lake/t/*.csv").files("t")) == 7
    assert (len(lake.asked("ListObjectsV2")), lake.asked("GetObject")) == (3, [])


def test_only_the_bytes_of_a_needed_column_are_fetched(lake, engine_for, parquet):
    lake.put("t.parquet", content := parquet("SELECT n % 2 AS n, md5(n::TEXT) AS filler FROM range(200000) AS r(n)"))
    engine = engine_for("s3://lake/t.parquet")
    assert engine.run(f"SELECT sum(n) FROM {engine.sql(engine.relation('t').expression)}").rows == [(100_000,)]
    spans = [params["Range"].removeprefix("bytes=").split("-") for params in lake.asked("GetObject")]
    assert sum(int(end) - int(start) for start, end in spans) < len(content) / 10


def test_a_replaced_object_is_never_mixed_with_its_old_self(lake, engine_for, parquet):
    rows = "SELECT {} AS n, md5(i::TEXT) AS filler FROM range(200000) AS r(i)".format
    lake.put("t.parquet", parquet(rows(1)))
    engine = engine_for("s3://lake/t.parquet")
    before, old = engine.files("t"), engine.relation("t")
    lake.put("t.parquet", parquet(rows(2)))
    with pytest.raises(MeasureError, match="changed during the scan"):
        engine.run(f"SELECT count(DISTINCT filler) FROM {engine.sql(old.expression)}")
    engine.release("t")
    assert engine.files("t") != before
    assert engine.run(f"SELECT avg(n) FROM {engine.sql(engine.relation('t').expression)}").rows == [(2,)]


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("s3://lake/gone.csv", "no file at s3://lake/gone.csv"),
        ("s3://gone/a.csv", "no such bucket"),
        ("gs://a/b", "gs"),
    ],
)
def test_what_is_missing_is_named(lake, table, path, message):
    with pytest.raises(TableError, match=message):
        table(path)


@pytest.mark.parametrize("key", ["t.csv", "t.parquet"])
@pytest.mark.parametrize(
    ("fault", "kind", "message"),
    [
        (ClientError({"Error": {"Code": "AccessDenied"}}, "GetObject"), TableError, "s3:GetObject"),
        (ClientError({"Error": {"Code": "ExpiredToken"}}, "GetObject"), SourceError, "credentials"),
        (EndpointConnectionError(endpoint_url="s3"), SourceError, "cannot be reached"),
    ],
)
def test_a_refusal_says_what_to_mend(lake, table, key, fault, kind, message):
    def refuse(**_):
        raise fault

    lake.put(key, "n\n1\n" * 10)
    lake.events.register("before-call.s3.GetObject", refuse)
    with pytest.raises(kind, match=message):
        table(f"s3://lake/{key}")
