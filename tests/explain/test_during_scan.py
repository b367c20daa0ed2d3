"""`explain: true`."""

import json
from datetime import timedelta

import pytest

from rowbell.aws.clients import client
from rowbell.sources.files import Files
from rowbell.stages import explain
from tests.aws.cloud import Cloud
from tests.explain.orders import COLUMNS, lost, orders, within

ROWS = {"metric": "row_count", "bucket": "day", "lookback": "1h", "expect": {"min": 460}}
SENTENCE = "of the missing rows are in region = US, compared with 4 earlier Sundays."


@pytest.fixture
def statements(monkeypatch):
    """Those that reach the data."""
    seen, run = [], Files.run
    monkeypatch.setattr(Files, "run", lambda self, sql: (seen.append(sql), run(self, sql))[1])
    return seen


def scanned(shop, damage, **keys):
    if not shop.tables:
        shop.write("orders", COLUMNS, list(orders(within({"region": "US"}, damage))))
    shop.watch("orders", {"rows": ROWS}, time="at", **keys)
    return shop.scan(at="03-02 00:00")


def test_the_anomaly_carries_the_answer_only_if_asked(shop):
    scanned(shop, lost)
    assert shop.anomalies()[0]["explanation"] is None
    scanned(shop, lost, explain=True)
    assert shop.anomalies()[0]["explanation"].endswith(SENTENCE)


@pytest.mark.parametrize("damage", [lambda row: [row], lost], ids=["it passes", "it is explained already"])
def test_it_costs_no_statement_when_there_is_nothing_new(shop, statements, damage):
    scanned(shop, damage, explain=True)
    before, costs = shop.anomalies(), []
    for asked in (True, False):
        statements.clear()
        scanned(shop, damage, explain=asked)
        costs.append(len(statements))
        assert not asked or [a["explanation"] for a in shop.anomalies()] == [a["explanation"] for a in before]
    assert costs[0] == costs[1]


def test_a_storm_is_explained_only_in_part_and_the_critical_first(shop, statements):
    shop.write("orders", COLUMNS, list(orders(within({"region": "US"}, lost))))
    checks = {f"c{n}": ROWS for n in range(6)} | {"stale": {"metric": "freshness", "expect": {"max": 0}}}
    shop.watch("orders", checks | {"vital": ROWS | {"severity": "critical"}}, time="at", explain=True)
    shop.scan(at="03-02 00:00")
    told = [anomaly["check"] for anomaly in shop.anomalies() if anomaly["explanation"]]
    assert (len(told), "vital" in told) == (explain.MOST_A_SCAN, True)
    assert len(statements) < explain.MOST_A_SCAN * 20


@pytest.mark.parametrize("fault", [("explain", lambda *_: 1 / 0), ("LONGEST", timedelta())], ids=["crash", "no time"])
def test_a_failure_to_explain_costs_the_scan_nothing(shop, monkeypatch, fault):
    monkeypatch.setattr(explain, *fault)
    assert scanned(shop, lost, explain=True).one("rows", "outcome") == "fail"
    assert [anomaly["explanation"] for anomaly in shop.anomalies()] == [None]


def test_on_the_stack_the_notice_carries_the_answer_within_the_roles(tmp_path):
    rows = "".join(f"{'' if n % 5 == 0 else n},{'EU' if n % 5 == 0 else 'US'}\n" for n in range(200))
    checks = [{"rule": "not_null", "column": "id"}]
    table = {"source": "lake", "table": "trips", "explain": True, "schedule": "hourly", "checks": checks}
    config = {"sources": {"lake": {"files": {"trips": "s3://lake/trips.csv"}}}, "tables": [table]}
    (tmp_path / "rowbell.yaml").write_text(json.dumps(config))
    with Cloud(Buckets="lake") as cloud:
        client("s3").create_bucket(Bucket="lake")
        client("s3").put_object(Bucket="lake", Key="trips.csv", Body=f"id,region\n{rows}")
        cloud.cli("apply", "-c", tmp_path / "rowbell.yaml")
        cloud.cli("scan")
        cloud.pump()
        [notice] = cloud.notices()
        assert notice["events"][0]["anomaly"]["explanation"] == "100% of the failing rows are in region = EU."
        assert not cloud.denied
