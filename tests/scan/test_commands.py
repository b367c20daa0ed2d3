"""What the commands print, and how they end."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from rowbell.cli import COMMANDS

ROWBELL = Path(sys.executable).with_name("rowbell")
ROWS = {"metric": "row_count", "expect": {"min": 1}}


@pytest.fixture
def stocked(shop):
    shop.write("stock", {"id": "int", "site": "text"}, [(1, "hush-hush"), (None, "[red]\x1b[2J")])
    return shop


def test_failures_come_first_with_value_and_band_and_users_text_stays_text(stocked):
    sites = {"metric": "null_count", "column": "id", "group_by": ["site"], "expect": {"max": 0}}
    stocked.watch("stock", {"enough": ROWS, "ids": sites})
    ran = stocked.run("scan")
    assert ran.out.splitlines()[:2] == [
        "FAIL  stock: ids [site = [red]\\x1b[2J]  warning",
        "      1 is too high: expected at most 0",
    ]
    assert (ran.code, ran.out.splitlines()[-1]) == (1, "1 failed, 2 passed.")


def test_tags_and_names_choose_and_a_choice_of_nothing_is_a_usage_error(stocked):
    stocked.watch("stock", {"plain": ROWS, "tagged": {**ROWS, "tags": ["gate"]}}, tags=["team"])
    assert [r["check"] for r in stocked.scan("--tag", "gate").results] == ["tagged"]
    assert len(stocked.scan("STOCK", "--tag", "team").results) == 2
    assert "Did you mean 'gate'" in stocked.scan("--tag", "gaet").err
    assert [stocked.scan(*wrong).code for wrong in (["--tag", "gaet"], ["stok"], ["--delay", "soon"])] == [2, 2, 2]


def test_severity_decides_the_exit_code_and_an_error_outranks_it(stocked):
    stocked.watch("stock", {"ids": {"rule": "not_null", "column": "id", "severity": "info"}})
    assert [stocked.scan("--fail-on", level).code for level in ("warning", "info")] == [0, 1]
    stocked.tables["stock"]["checks"].append({"metric": "avg", "column": "idd"})
    assert (ran := stocked.scan("--fail-on", "info")).code == 3
    assert "Did you mean 'id'" in ran.one("avg idd", "message")


def test_strict_refuses_learning_and_an_empty_file(stocked):
    stocked.watch("stock", {"it": {"metric": "row_count"}})
    assert (stocked.scan().code, stocked.scan("--strict").code) == (0, 3)
    stocked.watch("stock", {})
    assert (stocked.scan().code, stocked.scan("--strict").code) == (0, 3)


def test_a_dry_run_leaves_no_state(stocked):
    stocked.watch("stock", {"ids": {"rule": "not_null", "column": "id"}})
    assert stocked.scan("--dry-run").code == 1
    assert not (stocked.folder / ".rowbell").exists()


def test_an_engines_error_quotes_no_cell(stocked):
    stocked.watch("stock", {"cast": {**ROWS, "where": "CAST(site AS INTEGER) = 1"}, "fine": ROWS})
    ran = stocked.scan()
    assert [r["outcome"] for r in ran.results] == ["error", "pass"]
    assert "hush" not in ran.out + stocked.run("anomalies", "list", "--format", "json").out


def test_a_subquery_reads_tables_of_the_source_and_no_other_file(stocked):
    (stocked.folder / "private.csv").write_text("id\n1\n")
    wheres = {"own": "id = (SELECT max(id) FROM stock)", "foreign": "id IN (SELECT id FROM 'private.csv')"}
    stocked.watch("stock", {name: {**ROWS, "where": where} for name, where in wheres.items()})
    assert [r["outcome"] for r in stocked.scan().results] == ["pass", "error"]


def test_a_missing_file_is_one_message_and_one_anomaly(stocked):
    stocked.watch("stock", {"one": ROWS, "two": {**ROWS, "where": "id > 0"}})
    Path(stocked.database.source["files"]["stock"]).unlink()
    ran = stocked.run("scan")
    assert (ran.code, ran.out.count(".parquet"), len(stocked.anomalies())) == (3, 1, 1)


@pytest.mark.parametrize("shop", ["postgres"], indirect=True)
def test_validate_and_plan_find_faults_and_read_no_rows(shop):
    shop.database.execute("CREATE VIEW trap AS SELECT now()::date AS at, 1 / (n - n) AS n FROM generate_series(1, 2) n")
    checks = {"whole": {"metric": "sum", "column": "n"}, "recent": {"metric": "sum", "column": "n", "lookback": "2d"}}
    shop.watch("trap", checks, time="at")
    assert shop.run("validate").code == 0
    planned = json.loads(shop.run("plan", "--format", "json").out)["statements"]
    assert {tuple(each["checks"]): each["full_scan"] for each in planned} == {("whole",): True, ("recent",): False}
    assert shop.run("plan").out.count("FULL SCAN") == 1
    assert shop.scan().code == 3
    checks["recent"]["where"] = "m > 0"
    shop.watch("trap", checks, time="at")
    assert 'recent: The statement failed: column "m" does not exist' in (ran := shop.run("validate")).out
    assert ran.code == 3


def test_history_draws_one_series_and_lists_many(shop):
    shop.daily("events", "03-01", [9, 9, 9, 2, 9], site="a")
    shop.watch("events", {name: {**ROWS, "bucket": "day", "expect": {"min": 5}} for name in "abcde"}, time="at")
    assert "Nothing is stored yet" in shop.run("history").out
    assert "20.0%" in shop.run("backfill", "--since", "2026-03-01", "--at", "2026-03-06").out
    drawn = shop.run("history", "events", "--check", "a").out
    assert (drawn.count("●"), drawn.count("✖"), "░" in drawn) == (4, 1, True)
    assert shop.run("history").out.count("███▁█") == 5
    assert shop.run("history", "--check", "a", "--last", 2, "--format", "json").of("a") == [2, 9]


def test_the_demo_shows_a_learned_band_catching_what_a_fixed_limit_misses(shop):
    ran = shop.run("demo", "--keep", "kept")
    assert ran.code == 0
    assert "FAIL  orders: orders per day" in ran.out
    assert "FAIL  orders: enough orders" not in ran.out
    statuses = {anomaly["status"] for anomaly in shop.anomalies("--all", "-c", "kept/rowbell.yaml")}
    assert statuses == {"new", "corrected", "allowed"}
    assert shop.run("demo", "--keep", "kept").code == 2


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_explains_itself(shop, name):
    ran = shop.run(name, "--help")
    assert (ran.code, f"rowbell {name}" in ran.out) == (0, True)


def test_help_loads_no_heavy_library():
    script = "import sys, rowbell.cli; print(sorted({'pydantic', 'sqlglot', 'rich', 'boto3'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"


def test_scans_at_once_lose_nothing(shop):
    shop.write("gauge", {"level": "float"}, [(50,)])
    shop.gauges(it={"max": 10})
    shop.save()
    commands = [[ROWBELL, "scan", "--at", "2026-03-01", "--format", "json"] for _ in range(2)]
    commands += [[ROWBELL, "scan", "--at", f"2026-03-0{day}"] for day in (2, 3)]
    running = [subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) for command in commands]
    assert [each.wait() for each in running] == [1] * 4
    assert shop.run("history", "--format", "json").of("it") == [50] * 3
    assert [anomaly["occurrences"] for anomaly in shop.anomalies("--all")] == [3]


def test_a_scan_killed_between_its_points_and_its_anomalies_leaves_neither(shop):
    shop.write("gauge", {"level": "float"}, [(50,)])
    shop.gauges(it={"max": 10})
    shop.save()
    script = (
        "import os, rowbell.cli, rowbell.stages.local as local;"
        "local.track = lambda *_: os.kill(os.getpid(), 9); rowbell.cli.main()"
    )
    assert subprocess.run([sys.executable, "-c", script, "scan"]).returncode == -signal.SIGKILL
    assert shop.run("history", "--format", "json").results == []
    assert (shop.scan().code, len(shop.anomalies())) == (1, 1)


def test_a_table_whose_checks_are_switched_off_can_still_be_named(stocked):
    stocked.watch("stock", {"rows": {**ROWS, "enabled": False}})
    assert [stocked.scan(*arguments).code for arguments in (["stock"], ["stock", "--strict"], ["stok"])] == [0, 3, 2]
