"""Every metric and rule, on every engine, gives what plain Python gives."""

import random

import pytest

from rowbell.measure.catalogue import DEFINITIONS
from tests.engines import oracle
from tests.engines.project import agree, on, on_each_dialect
from tests.engines.samples import every_check, metric, sample


def test_the_suite_covers_every_definition():
    used = {check.get("metric") or check["rule"] for check in every_check()}
    assert used | {"changed_percent"} == DEFINITIONS.keys() == oracle.METRICS.keys() | oracle.RULES.keys()


def test_every_definition_equals_plain_python(project):
    table = project.write(sample(1, holds_nan=project.database.holds_nan))
    project.conforms(table, [*every_check(), metric("changed_percent", lookback="1d")])


@on("files", "duckdb", "postgres", "mysql")
@pytest.mark.parametrize("size", [0, 1, 5])
def test_every_definition_equals_plain_python_on_few_rows(project, size):
    project.conforms(project.write(sample(size, size, project.database.holds_nan)), every_check())


@on("trino")
def test_one_check_of_each_definition_equals_plain_python_on_no_rows(project):
    checks = {check.get("metric") or check["rule"]: check for check in every_check()}
    project.conforms(project.write(sample(0, 0)), list(checks.values()))


@on("files", "postgres", "mysql")
def test_every_definition_equals_plain_python_in_each_bucket_and_group(project):
    table = project.write(sample(2, 160, project.database.holds_nan))
    unsliced = ("freshness", "schema_changes", "schema")
    checks = [check for check in every_check() if (check.get("metric") or check["rule"]) not in unsliced]
    project.conforms(table, [check | {"bucket": "day", "group_by": ["region"]} for check in checks])


@on_each_dialect
def test_a_shared_pass_equals_separate_passes(project):
    table = project.write(sample(3, holds_nan=project.database.holds_nan))
    alone = [check for check in every_check() if "parent" not in check.values() and check.get("rule") != "schema"]
    checks = random.Random(3).sample(alone, 16)
    shared = project.scan(table.name, checks)
    apart = [project.scan(table.name, [check]) for check in checks]
    assert len(shared.statements) < sum(len(each.statements) for each in apart)
    for check, together, separate in zip(checks, shared.results, apart, strict=True):
        assert together.outcome == separate.results[0].outcome, check
        assert agree(together.value, separate.results[0].value), check
