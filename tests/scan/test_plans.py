"""Every plan gives what plain Python gives, and so what the plain plan gives."""

from contextlib import closing
from datetime import timedelta

import pytest

from rowbell.measure import planner
from rowbell.sources import postgres
from rowbell.sources.duckdb import DuckDB
from rowbell.sources.engine import Survey
from tests.engines import databases
from tests.engines.project import Project
from tests.engines.samples import AT, every_check, metric, sample, sliceable_checks


@pytest.fixture(params=["duckdb", "postgres"])
def project(request, tmp_path, monkeypatch):
    """One in which every table counts as large."""
    monkeypatch.setattr(planner, "LARGE", 1)
    monkeypatch.setattr(planner, "ROWS_A_RUN", 1)
    url = request.getfixturevalue("postgres_url") if request.param == "postgres" else None
    with closing(databases.Postgres(url) if url else databases.DuckDBFile(tmp_path)) as database:
        yield Project(tmp_path, database)


def believe(monkeypatch, size):
    """A survey may be as wrong as it likes."""

    def survey(self, relation, columns):
        return Survey({column.name: size for column in columns}, frozenset(column.name for column in columns))

    for engine in (DuckDB, postgres.Postgres):
        monkeypatch.setattr(engine, "survey", survey)


def statements(project, table, checks, **keys):
    return " ".join(each.sql for each in project.scan(table.name, checks, **keys).statements)


@pytest.mark.parametrize(("seed", "size"), [(11, 3), (12, 10**6), (13, None)])
def test_splitting_a_pass_changes_no_value(project, monkeypatch, seed, size):
    if size:
        believe(monkeypatch, size)
    table = project.write(sample(seed))
    project.database.execute("ANALYZE sample")
    project.conforms(table, [*every_check(), *({**check, "group_by": ["region"]} for check in sliceable_checks())])


def test_distinct_integers_are_counted_as_bits(project, monkeypatch):
    believe(monkeypatch, 10**6)
    table = project.write(sample(14))
    checks = [metric(name, column) for name in ("duplicate_count", "null_count") for column in ("id", "n", "big")]
    assert statements(project, table, checks).count("BIT_OR") == 3
    project.conforms(table, checks)


@pytest.mark.parametrize("project", ["postgres"], indirect=True)
@pytest.mark.parametrize("bracket", [0.2, 0.0001, -0.3])
def test_a_percentile_is_exact_whether_or_not_its_bracket_holds(project, monkeypatch, bracket):
    monkeypatch.setattr(planner, "BRACKET", bracket)
    table = project.write(sample(15))
    project.database.execute("ANALYZE sample")
    for p in (0, 37.5, 50, 100):
        checks = [metric("percentile", column, p=p) for column in ("id", "n", "big", "price", "x", "far", "no_number")]
        project.conforms(table, checks)
    assert "TABLESAMPLE" in statements(project, table, checks)


def test_cutting_buckets_into_runs_changes_no_value(project, monkeypatch):
    believe(monkeypatch, 3)
    table = project.write(sample(16))
    checks = [{**check, "bucket": "hour", "group_by": ["region"]} for check in sliceable_checks()]
    since = AT - timedelta(hours=20)
    assert statements(project, table, checks[2:3], since=since, time="instant").count("DISTINCT") > 3
    project.conforms(table, checks, since=since)
