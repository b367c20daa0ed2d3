"""`rowbell anomalies` and `rowbell jobs`, after a real scan."""

import json

import pytest
from click.testing import CliRunner

from rowbell.cli import rowbell
from rowbell.errors import UsageError

CONFIG = """
sources:
  shop: {files: {orders: orders.csv}}
tables:
  - source: shop
    table: orders
    owner: ana
    checks:
      - {name: ids, rule: not_null, column: id, severity: critical}
      - {name: amounts, metric: max, column: amount, group_by: [region], expect: {max: 100}}
"""
MARKUP = "[red]x\x1b[31m"


def run(*arguments):
    return CliRunner().invoke(rowbell, arguments, catch_exceptions=False).stdout


def document(*arguments):
    return json.loads(run(*arguments, "--format", "json"))


def listed(*arguments):
    return document("anomalies", "list", *arguments)["anomalies"]


@pytest.fixture(autouse=True)
def job_id(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "rowbell.yaml").write_text(CONFIG)
    (tmp_path / "orders.csv").write_text(f"id,region,amount\n1,north,5\n2,{MARKUP},500\n,south,700\n")
    return document("scan")["job_id"]


def test_list_filters_and_sorts_and_needs_no_valid_file(tmp_path):
    (tmp_path / "rowbell.yaml").write_text("tables: [")
    assert [anomaly["value"] for anomaly in listed("--sort", "-value")] == [700, 500, 1]
    assert [anomaly["check"] for anomaly in listed("--severity", "critical", "--since", "2020-01-01")] == ["ids"]
    assert [row["anomalies"] for row in document("anomalies", "summary")["summary"]] == [2, 1]
    assert "fits the filters" in run("anomalies", "list", "--table", "other")
    assert "2 of 3" in run("anomalies", "list", "--limit", "2")


def test_a_closed_anomaly_leaves_the_list_and_keeps_its_timeline():
    first, second = (anomaly["id"] for anomaly in listed("--check", "amounts"))
    run("anomalies", "assign", first, "ben")
    run("anomalies", "set", first, second, "allowed", "--note", "A sale")
    run("anomalies", "note", first, "It ended")
    assert [len(listed(*filters)) for filters in ([], ["--all"], ["--status", "allowed"])] == [1, 3, 2]
    timeline = document("anomalies", "show", first)["timeline"]
    assert [(entry["what"], entry["note"]) for entry in timeline[1:]] == [
        ("assigned to ben", ""),
        ("set to allowed", "A sale"),
        ("noted", "It ended"),
    ]


def test_one_unknown_id_changes_no_anomaly():
    before = listed()
    with pytest.raises(UsageError, match="no anomaly 'nosuch'"):
        run("anomalies", "set", before[0]["id"], "nosuch", "void")
    assert listed() == before


def test_a_group_key_stays_text_in_the_terminal(job_id):
    [key] = (anomaly["id"] for anomaly in listed() if anomaly["group"] == {"region": MARKUP})
    commands = [("list",), ("show", key), ("set", key, "void")]
    for output in [*(run("anomalies", *command) for command in commands), run("jobs", "show", job_id)]:
        assert "[red]x\\x1b[31m" in output


def test_jobs_show_the_state_and_the_sql(job_id):
    assert [(job["id"], job["state"]) for job in document("jobs", "list")["jobs"]] == [(job_id, "failed")]
    assert job_id in run("jobs", "list", "--state-is", "failed")
    assert document("jobs", "list", "--state-is", "error") == {"jobs": []}
    assert "SELECT" in run("jobs", "show", job_id)
