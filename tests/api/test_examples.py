import os
import runpy
import shutil
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import MagicMock

import duckdb
import pytest
import yaml
from samtranslator.yaml_helper import yaml_parse

import rowbell
from rowbell.aws.clients import client
from tests.aws.cloud import NAME, Cloud
from tests.aws.roles import Role

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.setenv("DATABASE_URL", f"duckdb:///{tmp_path}/shop.duckdb")

    def orders(rows):
        with duckdb.connect(tmp_path / "shop.duckdb") as database:
            database.execute(
                f"create or replace table orders as select range as id, 1 as customer_id from range({rows})"
            )

    return orders


def test_the_ci_gate_remembers_earlier_runs_through_its_cache_alone(load, tmp_path):
    steps = yaml.safe_load((EXAMPLES / "ci/workflow.yaml").read_text())["jobs"]["gate"]["steps"]
    named = {step.get("name") or step.get("uses", "").partition("@")[0]: step for step in steps}
    restore, save = named["actions/cache/restore"], named["actions/cache/save"]
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    cache, codes = tmp_path / "cache", []
    for run, rows in enumerate([100, 100, 50, 50]):
        load(rows)
        checkout = Path(shutil.copytree(EXAMPLES / "ci", tmp_path / f"run{run}"))
        if cache.exists():
            shutil.move(cache, checkout / restore["with"]["path"])
        codes.append(subprocess.run(named["Scan"]["run"], shell=True, cwd=checkout, env=environment).returncode)
        if save["if"] == "always()":
            shutil.move(checkout / save["with"]["path"], cache)
    assert codes == [3, 0, 1, 1]
    assert "<failure" in (checkout / named["actions/upload-artifact"]["with"]["path"]).read_text()


def test_the_airflow_task_asks_for_a_retry_only_when_it_could_not_measure(load, tmp_path, monkeypatch):
    """Airflow is not installed. Its decorators are replaced by ones that hand over the task's function."""
    tasks, no_retry = {}, type("AirflowFailException", (Exception,), {})

    def task(function=None, **options):
        return (tasks.setdefault(function.__name__, function) and MagicMock()) if function else task

    monkeypatch.setitem(sys.modules, "airflow.sdk", SimpleNamespace(dag=lambda **options: lambda it: it, task=task))
    monkeypatch.setitem(sys.modules, "airflow.sdk.exceptions", SimpleNamespace(AirflowFailException=no_retry))
    monkeypatch.setenv("ROWBELL_CONFIG", str(EXAMPLES / "ci/rowbell.yaml"))
    monkeypatch.setenv("ROWBELL_STATE", str(tmp_path / "state"))
    runpy.run_path(str(EXAMPLES / "airflow/orders_dag.py"))
    first, second = (datetime(2026, 3, day, tzinfo=UTC) for day in (1, 2))
    with pytest.raises(rowbell.ScanFailed, match="There is no file"):
        tasks["gate"](first)
    load(100)
    tasks["gate"](first)
    load(50)
    with pytest.raises(no_retry, match="row_count"):
        tasks["gate"](second)


def test_the_step_functions_gate_raises_what_its_state_catches_and_needs_only_its_policy(tmp_path, monkeypatch):
    resources = yaml_parse((EXAMPLES / "step-functions/template.yaml").read_text())["Resources"]
    state = resources["Pipeline"]["Properties"]["Definition"]["States"]["Gate"]
    handler = runpy.run_path(str(EXAMPLES / "step-functions/gate.py"))["handler"]
    event = {"tables": state["Parameters"]["tables"], "at": "2026-03-02T09:30:00.123Z"}
    (path := tmp_path / "rowbell.yaml").write_text(
        "sources: {lake: {files: {orders: 's3://lake/orders.csv'}}}\n"
        "tables: [{table: orders, schedule: none, checks: [{rule: unique, column: id}]}]"
    )
    monkeypatch.setenv("STACK", NAME)
    with Cloud(Buckets="lake") as cloud:
        names = cloud.stack.resources.names
        arns = ["*", f"arn:aws:dynamodb:*:table/{names['history_table']}", cloud.arn(names["events_queue"])]
        statements = resources["Gate"]["Properties"]["Policies"][0]["Statement"]
        role = Role([{"Statement": [each | {"Resource": arn} for each, arn in zip(statements, arns, strict=True)]}])
        cloud.functions["Gate"] = cloud.functions["Scheduler"]._replace(handler=handler, role=role, queue=None)
        client("s3").create_bucket(Bucket="lake")
        client("s3").put_object(Bucket="lake", Key="orders.csv", Body=b"id\n1\n2\n")
        cloud.cli("apply", "-c", path)
        assert cloud.invoke("Gate", event)["job_id"]
        client("s3").put_object(Bucket="lake", Key="orders.csv", Body=b"id\n1\n1\n")
        with pytest.raises(rowbell.RowbellError, match="unique id") as caught:
            cloud.invoke("Gate", event)
    assert [caught.typename] == state["Catch"][0]["ErrorEquals"]
    assert cloud.denied == {("Gate", "sts:GetCallerIdentity", "*")}  # which needs no permission
