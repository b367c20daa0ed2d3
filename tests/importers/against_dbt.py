"""Holds the imported checks to real dbt. `make test-dbt` runs it, with the dbt that $DBT names."""

import json
import os
import shutil
import subprocess
from collections import defaultdict
from pathlib import Path

import duckdb

CLEAN = """
create schema if not exists landing;
create or replace table landing.customers as
  select i as id, 'Person ' || i as "Full Name", i || '@example.com' as email, ['DE', 'NO', 'US'][i % 3 + 1] as country,
    now() as loaded_at
  from range(40) as t(i);
create or replace table landing.raw_orders as
  select i as id, i as customer_id, ['placed', 'paid', 'sent'][i % 3 + 1] as status, i % 3 + 1 as priority,
    'SKU-' || i as sku, (20 + i)::decimal(9, 2) as amount, 20 as paid, now() as loaded_at
  from range(40) as t(i);
use landing;
"""
ROUNDS = {
    "clean": "",
    "at the limits": """
        update raw_orders set id = 0 where id in (3, 6, 9);
        update raw_orders set status = null where id = 1;
        update raw_orders set amount = 0 where id = 2;
        update raw_orders set amount = 1000 where id = 4;
        update raw_orders set customer_id = null, sku = 'SKU-0' where id in (5, 8);
        update raw_orders set customer_id = 99 where id in (10, 11);
        update raw_orders set loaded_at = now() - interval 2 hour where status = 'paid';
        update customers set email = upper('1@example.com') where id = 2;
        update customers set loaded_at = now() - interval 13 hour;
    """,
    "just past them": """
        update raw_orders set status = 'PAID' where id in (20, 21, 22);
        update raw_orders set id = id - 3 where id in (3, 4);
        update raw_orders set amount = 1000.01 where id = 5;
        update raw_orders set paid = 999, sku = 'sku-6', priority = 4 where id = 6;
        update raw_orders set customer_id = null where id in (7, 8, 9);
        update raw_orders set customer_id = 99 where id in (10, 12, 13);
        update customers set country = null where id = 14;
        update customers set country = 'no', "Full Name" = null where id = 15;
        insert into customers values (null, 'A', null, 'DE', now()), (null, 'B', 'b@example.com', 'DE', now());
    """,
    "far past them": """
        insert into raw_orders select * from raw_orders where id < 3;
        update raw_orders set status = ' ' where id = 5;
        update raw_orders set status = 'lost', amount = -1, sku = 'SKU-12345' where id = 6;
        update raw_orders set id = null where id in (7, 8);
        update raw_orders set loaded_at = now() - interval 3 day;
        update customers set id = 1, loaded_at = null where id = 2;
        update customers set loaded_at = now() - interval 49 hour where id != 1;
        update customers set loaded_at = null where id = 1;
        update history.customers_then set email = null where id = 3;
    """,
    "hollow": "update raw_orders set status = 'paid', priority = null",
}
NOT_CARRIED = {"is_even_stg_customers_id", "not_null_stg_orders_id", "no_unlucky_amounts"}
STATUSES = {"fail": "error", "error": "error", "warn": "warn", "pass": "pass"}


def dbt(project, *arguments):
    environment = os.environ | {"DO_NOT_TRACK": "1", "DBT_SEND_ANONYMOUS_USAGE_STATS": "false"}
    command = [os.environ["DBT"], *arguments, "--no-use-colors"]
    done = subprocess.run(command, cwd=project, env=environment, capture_output=True, text=True)
    assert done.returncode in (0, 1) and "Runtime Error" not in done.stdout, done.stdout


def dbt_statuses(project):
    def results(name):
        return json.loads((project / "target" / name).read_text())["results"]

    dbt(project, "test")
    assert [each["message"] for each in results("run_results.json") if each["status"] == "error"] == []
    found = {each["unique_id"].split(".")[2]: each["status"] for each in results("run_results.json")}
    dbt(project, "source", "freshness")
    found |= {"freshness_raw_" + each["unique_id"].split(".")[-1]: each["status"] for each in results("sources.json")}
    return {name.rstrip("_"): STATUSES[it] for name, it in found.items()}


def rowbell_statuses(report):
    assert [str(each) for each in report.results if each.outcome not in ("pass", "fail")] == []
    failed = defaultdict(set)
    for each in report.results:
        failed[each.check.removesuffix(" (warn)")] |= {each.severity} if each.outcome == "fail" else set()
    return {name: "error" if "critical" in it else "warn" if it else "pass" for name, it in failed.items()}


def test_imported_checks_pass_warn_and_fail_exactly_where_dbt_does(run_import, tmp_path):
    project = Path(shutil.copytree(Path(__file__).parent / "shop", tmp_path / "shop"))
    imported, seen = run_import("dbt", project), defaultdict(set)
    for name, defects in ROUNDS.items():
        with duckdb.connect(project / "shop.duckdb") as database:
            database.execute(CLEAN + defects)
        if name == "clean":
            dbt(project, "build", "--exclude-resource-type", "test")
        expected = {test: status for test, status in dbt_statuses(project).items() if test not in NOT_CARRIED}
        assert rowbell_statuses(imported.scan()) == expected, name
        for test, status in expected.items():
            seen[test].add(status)
    assert [test for test, statuses in seen.items() if "pass" not in statuses or len(statuses) == 1] == []
    assert len(imported.left_out) == len(NOT_CARRIED) + 1  # and the disabled test
    assert run_import("dbt", project).text == imported.text  # compiled by now
    print(f"{len(seen)} tests agree in each of {len(ROUNDS)} rounds")
