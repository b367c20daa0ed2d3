import json
from pathlib import Path

import duckdb
import psycopg
import pytest
import yaml

from rowbell import UsageError
from rowbell.stages.configure import load_config

DUCKDB = {"type": "duckdb", "path": "shop.duckdb"}
POSTGRES = {"type": "postgres", "host": "db", "port": 5432, "user": "a@b", "dbname": "shop", "schema": "prod"}


@pytest.fixture
def project(tmp_path):
    def write(*tests, output=DUCKDB, files=None):
        models = [{"name": "orders", "data_tests": list(tests)}]
        texts = {
            "dbt_project.yml": "name: shop\nprofile: shop\nvars: {shop: {least: 1}}",
            "models/orders.sql": "select 1",
            "models/empty.yml": "# nothing yet",
            "models/orders.yml": yaml.safe_dump({"models": models}),
            "profiles.yml": yaml.safe_dump({"shop": {"target": "a", "outputs": {"a": output, "b": POSTGRES}}}),
        }
        for name, text in (texts | (files or {})).items():
            if text is not None:
                (path := tmp_path / "shop" / name).parent.mkdir(parents=True, exist_ok=True)
                path.write_text(text)
        return tmp_path / "shop"

    return write


def on_id(kind="not_null", **more):
    return {kind: {"column_name": "id", **more}}


def test_each_test_of_a_project_becomes_checks_that_load_or_is_listed(run_import):
    imported = run_import("dbt", Path(__file__).parent / "shop")
    tables = {table.table: table.checks for table in load_config(imported.path).tables}
    assert set(tables) == {
        *("dev_marts.fct_orders", "dev_marts.people_v1", "dev_marts.people_v2", "dev.stg_customers"),
        *("landing.raw_orders", "landing.customers", "history.customers_then"),
    }
    assert [line.split(": ")[0] for line in imported.left_out] == [
        *("models/marts/marts.yml:22", "models/staging/sources.yml:23", "models/staging/sources.yml:33"),
        "tests/no_unlucky_amounts.sql:1",
    ]
    assert all(f"# - {line}\n" in imported.text for line in imported.left_out)


@pytest.mark.parametrize(
    ("test", "arguments", "passing", "failing"),
    [
        ("column_min_to_be_between", {"min_value": 1}, {}, {"strictly": True}),
        ("column_sum_to_be_between", {"max_value": 6}, {"row_condition": "id < 4"}, {}),
        ("column_median_to_be_between", {}, {"min_value": 2.5}, {"min_value": 2.6}),
        ("column_stdev_to_be_between", {}, {"min_value": 1.29}, {"max_value": 1.29}),
        ("column_quantile_values_to_be_between", {"max_value": 3}, {"quantile": 0.5}, {"quantile": 0.9}),
        ("column_unique_value_count_to_be_between", {"max_value": 4}, {}, {"strictly": True}),
        ("column_proportion_of_unique_values_to_be_between", {}, {"min_value": 1}, {"max_value": 0.99}),
        ("column_distinct_count_to_be_greater_than", {}, {"value": 3}, {"value": 4}),
        ("column_distinct_count_to_be_less_than", {}, {"value": 5}, {"value": 4}),
        ("column_values_to_be_null", {}, {"column_name": "nothing"}, {}),
        ("column_to_exist", {}, {}, {"column_name": "absent"}),
        ("column_values_to_be_between", {}, {"min_value": "{{ var('least') }}"}, {"min_value": "var('x', 2)"}),
        ("column_values_to_not_match_regex", {"column_name": "sku"}, {"regex": "^1"}, {"regex": "1"}),
        ("column_values_to_match_like_pattern", {"column_name": "sku"}, {"like_pattern": "a%"}, {"like_pattern": "a"}),
        ("column_value_lengths_to_equal", {"column_name": "sku"}, {"value": 2}, {"value": 3}),
        ("row_values_to_have_recent_data", {"column_name": "ts", "datepart": "hour"}, {"interval": 3}, {"interval": 1}),
        ("table_row_count_to_equal", {"column_name": None}, {"value": 5}, {"value": 4}),
        (
            "column_pair_values_to_be_equal",
            {"column_name": None, "column_A": "id"},
            {"column_B": "id"},
            {"column_B": 1},
        ),
    ],
)
def test_expectations_keep_their_meaning(project, run_import, test, arguments, passing, failing):
    cases = {"passes": passing, "fails": failing}
    folder = project(*(on_id(f"dbt_expectations.expect_{test}", name=n, **arguments | c) for n, c in cases.items()))
    with duckdb.connect(folder / "shop.duckdb") as database:
        database.execute(
            "create table orders as select id, 'a' || id as sku, null::int as nothing, now() - interval 2 hour as ts"
            " from unnest([1, 2, 3, 4, null]) as t(id)"
        )
    outcomes = {each.check: each.outcome for each in run_import("dbt", folder).scan().results}
    assert outcomes == {"passes": "pass", "fails": "error" if test == "column_to_exist" else "fail"}


@pytest.mark.parametrize(
    ("test", "reason"),
    [
        (on_id("elementary.volume_anomalies"), "no translation"),
        (on_id(step=1), "argument 'step' has no equivalent"),
        (on_id("accepted_values"), "argument 'values' is missing"),
        (on_id(fail_calc="sum(n)"), "fail_calc"),
        (on_id(config={"error_if": "< 5"}), "not an upper limit"),
        (on_id(config={"error_if": "> 5", "limit": 3}), "both a limit"),
        (on_id(config="warn"), "not a mapping"),
        (on_id(where="{{ dbt.dateadd('day', 1, 'ts') }}"), "Jinja needs dbt"),
        (on_id(where="{{ ''.__class__.__mro__ }}"), "Jinja needs dbt"),
        (on_id(where="id = '{{ env_var('DBT_ENV_SECRET_KEY') }}'"), "secret"),
        (on_id(where="true; drop table orders"), "one SQL expression"),
        (on_id("relationships", to="ref('gone')", field="id"), "no file of the project defines gone"),
        (on_id("dbt_utils.at_least_one", error_if=">1"), "becomes one number"),
        ({"dbt_utils.recency": {"field": "ts", "datepart": "month", "interval": 1}}, "no fixed number of hours"),
        ({"unique": None, "column_name": "id"}, "indentation"),
    ],
)
def test_what_cannot_be_carried_over_is_listed_and_costs_no_other_test(project, run_import, test, reason):
    imported = run_import("dbt", project(test, on_id("unique")))
    assert [reason in line for line in imported.left_out] == [True]
    assert [check.metric for check in load_config(imported.path).tables[0].checks] == ["unique"]


def test_a_built_in_test_that_the_project_redefines_is_not_taken_for_the_original(project, run_import):
    imported = run_import("dbt", project(on_id(), files={"macros/m.sql": "{% test not_null(model) %}{% endtest %}"}))
    assert imported.document["tables"] == []
    assert "own generic test" in imported.left_out[0]


def test_unit_tests_constraints_and_the_tests_of_packages_are_listed(project, run_import):
    files = {
        "models/more.yml": "unit_tests: [{name: u}]\nmodels: [{name: m, constraints: [{type: primary_key}]}]",
        "dbt_packages/ads/models/a.yml": "models:\n  - name: a\n    tests: [x]",
    }
    assert len(run_import("dbt", project(files=files)).left_out) == 3


@pytest.mark.parametrize(
    ("password", "variable"),
    [("hunter2", "SHOP_PASSWORD"), ("{{ env_var('PG', 'hunter2') }}", "PG"), ("{{ env_var('PG') | trim }}", "PG")],
)
def test_a_password_is_never_written(project, run_import, monkeypatch, password, variable):
    monkeypatch.setenv("PG", "hunter2")
    output = POSTGRES | {"password": password, "host": "{{ env_var('HOST') }}", "sslmode": "require"}
    imported = run_import("dbt", project(on_id(), output=output))
    assert "hunter2" not in imported.text + imported.said
    url = imported.document["sources"]["shop"]["url"]
    assert url == f"postgresql://a%40b:${{{variable}}}@${{HOST}}:5432/shop?sslmode=require"


def test_the_sql_that_an_import_writes_runs_on_postgresql(project, run_import, postgres_url):
    with psycopg.connect(postgres_url, autocommit=True) as database:
        database.execute('create schema "Dbt"; create table "Dbt".orders as values (1, 2), (1, 2), (1, 3), (null, 1)')
        database.execute('alter table "Dbt".orders rename column1 to id')
        info = database.info
        output = POSTGRES | {"host": info.host, "port": info.port, "user": info.user, "dbname": info.dbname}
        tests = [
            on_id("unique", severity="warn", warn_if=">1"),
            on_id("accepted_values", values=[2], severity="warn", warn_if=">1"),
            on_id("dbt_utils.relationships_where", to="ref('orders')", field="column2", to_condition="id > 0 -- why"),
            {"dbt_utils.unique_combination_of_columns": {"combination_of_columns": ["id", "column2"]}},
        ]
        results = run_import("dbt", project(*tests, output=output | {"schema": "Dbt"})).scan().results
        database.execute('drop schema "Dbt" cascade')
    assert [(each.value, each.outcome) for each in results] == [(1, "pass"), (1, "pass"), (3, "fail"), (1, "fail")]


def test_the_target_chooses_the_connection_and_the_schema(project, run_import):
    folder = project(on_id())
    assert run_import("dbt", folder, "--target", "b").document["tables"][0]["table"] == "prod.orders"
    with pytest.raises(UsageError, match="no target 'c'"):
        run_import("dbt", folder, "--target", "c")


@pytest.mark.parametrize("change", [{"files": {"profiles.yml": None}}, {"output": {"type": "snowflake"}}])
def test_without_a_usable_profile_the_checks_still_come(project, run_import, change):
    imported = run_import("dbt", project(on_id(), **change))
    assert imported.left_out[0].startswith("The connection")
    assert load_config(imported.path, {"DATABASE_URL": "duckdb:///x"}).tables[0].table == "orders"


def test_a_project_that_names_its_own_schemas_needs_its_manifest(project, run_import):
    files = {"macros/s.sql": "{% macro generate_schema_name(a, b) %}x{% endmacro %}"}
    assert "run `dbt parse`" in run_import("dbt", project(on_id(), files=files)).said
    node = {"resource_type": "model", "name": "orders", "schema": "x", "alias": "orders"}
    imported = run_import("dbt", project(on_id(), files={"target/manifest.json": json.dumps({"nodes": {"m": node}})}))
    assert (imported.document["tables"][0]["table"], "dbt parse" in imported.said) == ("x.orders", False)


def test_a_folder_that_is_no_project_or_holds_broken_yaml_is_refused(project, run_import, tmp_path):
    with pytest.raises(UsageError, match=r"no dbt_project\.yml"):
        run_import("dbt", tmp_path)
    with pytest.raises(UsageError, match=r"bad\.yml, line 1: 'models' must be a list"):
        run_import("dbt", project(files={"models/bad.yml": "models: {name: a}"}))
