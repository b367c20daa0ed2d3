"""From a schedule, an event or a caller to a notice, through the handlers, queues and tables of the template."""

import json
from datetime import timedelta
from pathlib import Path
from tempfile import mkdtemp
from unittest import mock

import boto3
import psycopg
import pytest
from botocore.exceptions import EndpointConnectionError

from rowbell.aws.clients import client
from rowbell.config.references import SecretError
from rowbell.errors import AwsError, SourceError
from rowbell.messages import Request
from rowbell.sources.postgres import Postgres
from rowbell.stages.queued import profile
from rowbell.stages.triggers import trigger
from rowbell.store import history
from rowbell.store.anomalies import open_anomalies
from rowbell.store.claims import VERDICTS
from rowbell.store.turns import TURNS
from tests.aws.cloud import ROOT, START, functions, resources

ORDERS = (
    "table: orders, schedule: hourly, checks: [{name: rows, metric: row_count, expect: {min: 1}},"
    " {name: customers, rule: not_null, column: customer}]"
)
LAKE = """
sources:
  lake: {files: {trips: 's3://lake/trips/*.csv'}}
tables:
  - source: lake
    table: trips
    schedule: none
    triggers: [{s3: 's3://lake/trips/'}, {event: {source: [acme.etl], detail: {job: [trips]}}}]
    checks: [{name: fares, rule: not_null, column: fare}]
"""


def many(count):
    return [f"table: t{n}, checks: [{{metric: row_count, expect: {{min: 1}}}}]" for n in range(count)]


def told(cloud):
    return [[(it["kind"], it["anomaly"]["check"]) for it in notice["events"]] for notice in cloud.notices()]


def sample(name):
    return json.loads((ROOT / "events" / f"{name}.json").read_text())


@pytest.fixture
def lake(cloud, tmp_path):
    s3 = client("s3")
    s3.create_bucket(Bucket="lake")
    s3.put_bucket_notification_configuration(Bucket="lake", NotificationConfiguration={"EventBridgeConfiguration": {}})
    (tmp_path / "rowbell.yaml").write_text(LAKE)
    cloud.cli("apply", "-c", tmp_path / "rowbell.yaml")
    return lambda key: s3.put_object(Bucket="lake", Key=key, Body=b"id,fare\n1,9.5\n2,\n")


@pytest.mark.parametrize("twice", [False, True])
def test_a_schedule_ends_in_points_an_anomaly_and_a_notice_however_often_messages_come(cloud, shop, twice):
    cloud.twice = twice
    shop.apply(ORDERS)
    for minutes in (0, 1, 29, 1):
        cloud.round(minutes=minutes)

    (table,) = cloud.stack.config.tables
    points = history.read_points(cloud.store, table.key, table.checks)
    times = [START, START + timedelta(minutes=30)]
    assert [(it.time, it.value, it.outcome) for it in points["rows"][""]] == [(time, 100, "pass") for time in times]
    assert [(it.time, it.value, it.outcome) for it in points["customers"][""]] == [(time, 1, "fail") for time in times]
    assert [(it.check, it.occurrences) for it in open_anomalies(cloud.store)] == [("customers", 2)]
    assert told(cloud) == [[("opened", "customers")]]
    assert not cloud.failures()


def test_a_pipeline_gates_on_a_scan_and_people_triage_on_the_stack(cloud, shop):
    shop.apply(ORDERS)
    scan = cloud.cli("scan", "orders", "--format", "json")
    assert scan.exit_code == 1
    assert {it["check"]: it["value"] for it in json.loads(scan.stdout)["results"]} == {"rows": 100, "customers": 1}
    assert cloud.round().started == 0

    (anomaly,) = json.loads(cloud.cli("anomalies", "list", "--format", "json").stdout)["anomalies"]
    assert cloud.cli("anomalies", "set", anomaly["id"], "in_progress").exit_code == 0
    cloud.pump()
    assert told(cloud) == [[("opened", "customers")], [("status_changed", "customers")]]


def test_a_scan_that_is_started_needs_nobody_to_wait(cloud, shop):
    shop.apply(ORDERS)
    cloud.stack.start(Request(job_id="job", at=cloud.now), ["orders"])
    cloud.pump()
    assert len(VERDICTS.of_job(cloud.store, "job")) == 1


def test_another_system_changes_a_status_by_queueing_a_command(cloud, shop):
    shop.apply(ORDERS)
    cloud.round()
    (anomaly,), queue = open_anomalies(cloud.store), cloud.stack.resources.url("verdicts")
    for body in (
        "not JSON",
        {"id": "1", "anomalies": ["nope"], "by": "jira", "status": "void"},
        {"id": "2", "anomalies": [anomaly.id], "by": "jira", "status": "void"},
    ):
        cloud.sqs.send_message(QueueUrl=queue, MessageBody=json.dumps(body))
    cloud.pump()
    assert told(cloud)[1:] == [[("status_changed", "customers")]]
    assert len(cloud.dead_letters()) == 2
    assert any("There is no anomaly 'nope'" in line for line in cloud.failures())


def test_a_profile_is_listed_scanned_and_retired(cloud, shop):
    shop.url += "', profile: {exclude: 't*'}, timeout: '5m"
    shop.apply(ORDERS.replace("orders", "public.orders"))
    scan = cloud.cli("scan", "--format", "json")
    assert {it["table"] for it in json.loads(scan.stdout)["results"]} == {"public", "public.orders"}
    shop.path.write_text("sources: {}")
    cloud.cli("apply", "-c", shop.path, "--allow-removals")
    cloud.round(minutes=1)
    assert not any(open_anomalies(cloud.store)) and not any(cloud.store.query(TURNS)) and not cloud.failures()


def test_an_object_put_in_s3_ends_in_a_notice(cloud, lake):
    lake("elsewhere/1.csv")
    cloud.pump()
    assert cloud.round(minutes=1).started == 0
    lake("trips/1.csv")
    cloud.pump()
    cloud.round(minutes=1)
    assert told(cloud) == [[("opened", "fares")]]


def test_an_event_that_matches_a_pattern_starts_a_scan(cloud, lake):
    for job, scans in (("other", 0), ("trips", 1)):
        client("events").put_events(
            Entries=[{"Source": "acme.etl", "DetailType": "Done", "Detail": json.dumps({"job": job})}]
        )
        cloud.pump()
        assert cloud.tick(minutes=1).started == scans


def test_a_thousand_events_in_a_minute_give_two_scans_and_one_starts_after_the_last(cloud, lake):
    lake("trips/1.csv")
    (record,) = cloud.receive("Scheduler")
    started = []
    for batch in range(100):
        cloud.now += timedelta(seconds=0.6)
        cloud.invoke("Scheduler", {"Records": [{**record, "messageId": f"{batch}-{n}"} for n in range(10)]})
        if batch == 50:
            started.append(cloud.round().started)
    started += [cloud.round(seconds=30).started, cloud.round(minutes=1).started]
    assert started == [1, 1, 0]


def test_an_outage_of_four_hundred_tables_is_one_anomaly_and_two_notices(cloud, shop):
    shop.apply(*many(400))
    shop.set_password("mistaken")
    cloud.tick()
    for _ in range(5):  # these fail before the tracker has heard of any
        cloud.deliver("Profiler", cloud.receive("Profiler"))
    cloud.pump()
    assert [cloud.round(minutes=3).started for _ in range(3)] == [1, 0, 1]
    assert [it.object_type for it in open_anomalies(cloud.store)] == ["source"]

    shop.set_password(shop.PASSWORD)
    cloud.round(minutes=5)
    assert told(cloud) == [[("opened", None)], [("status_changed", None)]]
    assert cloud.tick(minutes=1).started > 100


@pytest.mark.parametrize("cause", ["schedule: daily", "schedule: none, triggers: {s3: 's3://lake'}"])
def test_the_scan_that_met_an_outage_runs_when_it_is_over(cloud, shop, cause):
    shop.apply(ORDERS.replace("schedule: hourly", cause))
    trigger(cloud.store, ["s3://lake/1.csv"], ())
    shop.set_password("mistaken")
    cloud.round()
    shop.set_password(shop.PASSWORD)
    assert [cloud.round(minutes=6).started for _ in range(3)] == [1, 1, 0]
    assert told(cloud) == [[("opened", None)], [("status_changed", None)], [("opened", "customers")]]


def test_a_table_whose_own_scan_breaks_the_source_is_tried_only_once_more(cloud, shop, monkeypatch):
    monkeypatch.setattr(Postgres, "relation", scans := mock.Mock(side_effect=SourceError("The connection was lost.")))
    shop.apply(ORDERS.replace("hourly", "daily"))
    for _ in range(8):
        cloud.round(minutes=6)
    assert scans.call_count == 2


def test_a_source_in_s3_stays_down_until_s3_itself_answers(cloud, lake):
    down = [True]

    def unreachable(**_):
        if down and cloud.running:
            raise EndpointConnectionError(endpoint_url="s3")

    cloud.hook("before-call.s3", unreachable)
    with mock.patch.object(boto3, "DEFAULT_SESSION", None):  # a session takes its hooks when it is made
        for _ in range(3):
            lake("trips/1.csv")
            cloud.pump()
            cloud.round(minutes=6)
        assert told(cloud) == [[("opened", None)]]
        down.clear()
        cloud.round(minutes=6)
        cloud.round(minutes=1)
    assert told(cloud) == [[("status_changed", None)], [("opened", "fares")]]


def test_with_a_thousand_tables_due_a_source_sees_no_more_connections_than_its_cap(cloud, shop, monkeypatch):
    connect, close, connections, peaks = psycopg.connect, Postgres.close, [], []

    def counted(*given, **options):
        connections.append(connect(*given, **options))
        peaks.append(sum(not connection.closed for connection in connections))
        return connections[-1]

    def interleaved(engine):
        """While this scan holds its connection, every other that the queue will part with runs."""
        while len(connections) < 40 and (records := cloud.receive("Profiler")):
            cloud.deliver("Profiler", records)
        close(engine)

    monkeypatch.setattr(psycopg, "connect", counted)
    monkeypatch.setattr(Postgres, "close", interleaved)
    shop.url += "', connections: '3"
    shop.apply(*many(1000))
    assert cloud.tick().started == 270
    cloud.deliver("Profiler", cloud.receive("Profiler"))
    assert (cloud.failures(), len(peaks), max(peaks)) == ([], 40, 3)


def test_a_history_longer_than_a_page_of_dynamodb_is_read_whole(cloud, shop):
    shop.apply("table: orders, checks: [{metric: row_count, expect: {change: {max: 0}, versus: {average: 60d}}}]")
    cloud.now -= timedelta(days=59)
    cloud.round()
    cloud.now = START
    (table,) = cloud.stack.config.tables
    shelf, key = history.shelf_of(table.key, table.checks[0]), table.checks[0].key
    others = {f"series {n}": ((n * 0.61803398875) % 1, None, None, 0) for n in range(2000)}
    pages = {START - timedelta(days=day): {key: (day, None, None, 0), **others} for day in range(1, 59)}
    cloud.store.force(shelf.overwrite(history.time_key(time), history.Page(0, rows)) for time, rows in pages.items())
    assert "LastEvaluatedKey" in client("dynamodb").scan(TableName=cloud.stack.resources.names["history_table"])

    (result,) = json.loads(cloud.cli("scan", "--format", "json").stdout)["results"]
    assert result["upper"] == pytest.approx((100 + sum(range(1, 59))) / 59)


def test_a_poison_message_is_an_error_blocks_no_other_table_and_leaks_nothing(cloud, shop, monkeypatch):
    def explode(scan, table, *others, measure=profile.profile):
        if table.table == "t0":
            raise ValueError(shop.PASSWORD)
        return measure(scan, table, *others)

    monkeypatch.setattr(profile, "profile", explode)
    shop.apply(*many(3), ORDERS)
    cloud.round()
    assert sorted(it.table for it in open_anomalies(cloud.store)) == ["orders", "t0"]
    assert len(cloud.failures()) == 2 and not cloud.dead_letters()
    assert shop.PASSWORD not in cloud.log.getvalue()


def test_the_heartbeat_is_called_after_a_round_and_its_address_is_never_logged(cloud, shop, monkeypatch):
    url, calls = "http://127.0.0.1:9/s3cr3t", []
    client("secretsmanager").create_secret(Name="hooks/beat", SecretString=url)
    shop.apply(ORDERS, top="heartbeat: ${secret:hooks/beat}")
    cloud.tick()
    assert "The heartbeat was not called" in cloud.log.getvalue() and "s3cr3t" not in cloud.log.getvalue()
    monkeypatch.setattr("rowbell.stages.heartbeat.post", lambda url, *_: calls.append(url))
    cloud.tick(minutes=1)
    assert calls == [url]


def test_a_heartbeat_that_is_no_web_address_stops_no_round(cloud, shop):
    client("secretsmanager").create_secret(Name="hooks/beat", SecretString="htps://127.0.0.1:9/s3cr3t")
    shop.apply(ORDERS, top="heartbeat: ${secret:hooks/beat}")
    assert cloud.tick().started == 1
    assert "it is not a URL" in cloud.log.getvalue() and "s3cr3t" not in cloud.log.getvalue()


def test_a_destination_that_keeps_refusing_is_counted_in_every_period_of_its_alarm(cloud, shop):
    alarm = resources("AWS::CloudWatch::Alarm")["StuckNoticesAlarm"]
    client("secretsmanager").create_secret(Name="hooks/dead", SecretString="not a URL")
    shop.apply(ORDERS, top="notify: {webhook: '${secret:hooks/dead}'}")
    for _ in range(alarm["EvaluationPeriods"]):
        before = len(cloud.log.getvalue())
        for _ in range(5):
            cloud.round(seconds=alarm["Period"] / 5)
        assert f'"Name":"{alarm["MetricName"]}"' in cloud.log.getvalue()[before:]


@pytest.mark.parametrize("in_lambda", [True, False])
def test_what_a_killed_scan_left_on_a_lambdas_disk_is_cleared(cloud, monkeypatch, tmp_path, in_lambda):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    left = Path(mkdtemp(prefix="rowbell-"), "rows.parquet")
    left.touch()
    if in_lambda:
        monkeypatch.setenv("AWS_LAMBDA_FUNCTION_NAME", "Profiler")
    cloud.invoke("Profiler", sample("profiler"))
    assert left.exists() != in_lambda


def test_each_handler_takes_its_sample_events(cloud):
    for path in sorted((ROOT / "events").glob("*.json")):
        name = path.stem.partition("-")[0].title()
        answer = cloud.invoke(name, sample(path.stem))
        assert not answer.get("batchItemFailures")
    assert set(cloud.invocations) == set(functions())


def test_the_letters_that_a_batch_failed_to_send_are_sent_again(cloud):
    failures = [1, 1, 1, 1]

    def fail(parsed, **_):
        parsed["Failed"] = [{"Id": "0", "Code": "InternalError"}] if failures and failures.pop() else []

    cloud.sqs.meta.events.register("after-call.sqs.SendMessageBatch", fail)
    with pytest.raises(AwsError, match="InternalError"):
        cloud.stack.tell("first")
    cloud.stack.tell("second")
    messages = cloud.sqs.receive_message(QueueUrl=cloud.stack.resources.url("notices"), MaxNumberOfMessages=10)
    assert sum("second" in message["Body"] for message in messages["Messages"]) == 2


def test_a_secret_that_is_missing_is_named(cloud):
    with pytest.raises(SecretError, match="'absent' cannot be read"):
        cloud.stack.fetch_secret("absent")
