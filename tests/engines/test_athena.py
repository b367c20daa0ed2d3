"""How Athena is driven: paging, polling, throttling, picking queries up again, and guarding the bill."""

from contextlib import closing
from datetime import timedelta

import pytest

from rowbell.config.source import Source
from rowbell.errors import MeasureError, SourceError, StillRunning
from rowbell.messages import Request, Scan
from rowbell.sources import open_engine
from rowbell.stages.local import Folder
from rowbell.stages.profile import profile
from tests.engines.athena import failed
from tests.engines.project import on
from tests.engines.samples import AT, metric, rule

pytestmark = on("athena")
ROWS = metric("row_count")


@pytest.fixture
def pauses(monkeypatch):
    taken = []
    monkeypatch.setattr("time.sleep", taken.append)
    return taken


@pytest.fixture
def athena(database, pauses):
    database.write("t", {"n": "int", "at": "timestamptz"}, [(n, AT) for n in range(60)])
    return database


def test_a_statement_goes_where_the_url_says_and_its_bytes_are_recorded(project, athena):
    [statement] = project.scan("t", [ROWS]).statements
    [query] = athena.billed
    assert query.request["ResultConfiguration"] == {"OutputLocation": "s3://results/rowbell/"}
    assert query.request["QueryExecutionContext"] == {"Catalog": "AwsDataCatalog", "Database": athena.schema}
    assert (statement.sql, statement.bytes_scanned) == (query.sql, 1000)


def test_results_are_read_to_their_last_page(project, athena):
    assert project.values("t", [metric("sum", "n", group_by=["n"])]) == [{n: n for n in range(60)}]


def test_the_listing_is_read_to_its_last_page_without_the_databases_that_are_denied(athena):
    for name in "abcd":
        athena.write(name, {"n": "int"})
    with closing(open_engine(Source(**athena.source), {}.__getitem__)) as engine:
        assert engine.listing().schemas == {"default": [], "empty": [], athena.schema: [*"abcdt"]}
    assert not athena.queries


def test_a_probe_fails_on_a_missing_workgroup_though_glue_answers(athena):
    with closing(open_engine(Source(**athena.source), {}.__getitem__)) as engine:
        engine.probe()
    with closing(open_engine(Source(url=athena.source["url"].replace("=checks", "=gone")), {}.__getitem__)) as engine:
        assert engine.listing().schemas[athena.schema] == ["t"]
        with pytest.raises(SourceError, match="gone is not found"):
            engine.probe()


def test_a_slow_query_is_looked_at_ever_less_often(project, athena, pauses):
    athena.looks = 12
    assert project.values("t", [ROWS]) == [60]
    assert pauses == sorted(pauses)
    assert (len(pauses), pauses[0], pauses[-1]) == (12, 0.1, 2)


def test_a_throttled_start_is_tried_until_it_is_taken(project, athena):
    athena.throttles = 20
    assert project.values("t", [ROWS]) == [60]
    assert len(athena.billed) == 1


def test_throttling_that_outlasts_the_timeout_is_the_source_s_trouble(project, athena):
    athena.throttles, project.source["timeout"] = 10**6, "1m"
    assert "TooManyRequestsException" in project.scan("t", [ROWS]).trouble.message


def test_a_fault_of_athena_s_own_is_tried_again_and_both_tries_are_counted(project, athena):
    athena.faults = [failed("Amazon Athena experienced an internal error", retryable=True)]
    verdicts = project.scan("t", [ROWS])
    assert (verdicts.results[0].value, verdicts.statements[0].bytes_scanned) == (60, 2000)


@pytest.mark.parametrize("reason", ["HIVE_BAD_DATA: Error parsing field value 'top secret'", "Cannot read top secret"])
def test_a_reason_that_may_quote_a_cell_is_left_out(project, athena, reason):
    athena.faults = [failed(reason)]
    [error] = project.values("t", [ROWS])
    assert "The statement failed" in error
    assert "secret" not in error


@pytest.mark.parametrize(
    ("keys", "bytes_a_look", "shown"), [({}, 30 * 10**9, "100.0GB"), ({"max_scan": "1MB"}, 300_000, "1.0MB")]
)
def test_max_scan_stops_the_query_and_nothing_tries_it_again(project, athena, keys, bytes_a_look, shown):
    athena.looks, athena.bytes_a_look, project.source = 100, bytes_a_look, keys
    verdicts = project.scan("t", [ROWS, metric("sum", "n"), metric("sql", expression="max(n)")])
    assert all(f"`max_scan` of {shown}" in result.message for result in verdicts.results)
    assert [query.status["State"] for query in athena.billed] == ["CANCELLED"]
    assert [statement.bytes_scanned for statement in verdicts.statements] == [4 * bytes_a_look]


def test_a_query_that_passes_max_scan_between_two_looks_is_an_error_too(project, athena):
    project.source["max_scan"] = 999
    assert "`max_scan`" in project.values("t", [ROWS])[0]


def test_a_query_that_its_workgroup_cancels_is_not_tried_again(project, athena):
    athena.faults = [{"State": "CANCELLED", "StateChangeReason": "Bytes scanned limit was exceeded"}]
    assert all("cancelled" in error for error in project.values("t", [ROWS, metric("sum", "n")]))
    assert len(athena.billed) == 1


def test_the_timeout_stops_the_query(project, athena):
    athena.looks, project.source["timeout"] = 1000, "1m"
    assert "`timeout`" in project.values("t", [ROWS])[0]
    assert [query.status["State"] for query in athena.billed] == ["CANCELLED"]


def test_a_scan_that_outlasts_its_deadline_picks_its_queries_up_and_pays_once(project, athena):
    checks = [ROWS, metric("freshness", "at"), rule("not_in_future", "at"), metric("median", "n")]
    paid_for_one_scan = len(project.scan("t", checks).statements)
    athena.queries.clear()
    athena.looks = 2
    folder = Folder(project.path, fetch_secret={}.__getitem__)
    [table] = folder.config.tables

    def attempt(sequence, now):
        scan = Scan(table_key=table.key, sequence=sequence, request=Request(job_id="job", at=AT))
        try:
            with folder.engines() as engines:
                engines.deadline = AT  # long past
                return profile(scan, table, engines, folder.store, lambda: now)
        except StillRunning:
            return None

    attempts = [attempt(1, AT + timedelta(minutes=15 * n)) for n in range(5)]
    assert attempts[0] is None
    values = [series.readings[0].value for series in attempts[-1].series]
    assert (values[0], *values[2:]) == (60, 0, 29.5)
    assert [query.status["State"] for query in athena.billed] == ["SUCCEEDED"] * paid_for_one_scan
    attempt(2, AT)
    assert len(athena.billed) > paid_for_one_scan


def test_an_interrupt_stops_the_query(athena, monkeypatch):
    def interrupted(seconds):
        raise KeyboardInterrupt

    athena.looks = 5
    monkeypatch.setattr("time.sleep", interrupted)
    with closing(open_engine(Source(**athena.source), {}.__getitem__)) as engine, pytest.raises(KeyboardInterrupt):
        engine.run("SELECT count(*) FROM t")
    assert [query.status["State"] for query in athena.billed] == ["CANCELLED"]


def test_a_statement_past_256_kb_is_split_until_one_check_alone_is_too_long(project, athena):
    athena.write("words", {"word": "text"}, [("a",)])
    checks = [rule("accepted_values", "word", values=[c * 1000 for c in "abcdefghij" * n]) for n in (14, 15, 27)]
    *fitting, too_long = project.values("words", checks)
    assert fitting == [1, 1]
    assert "256 KB" in too_long


def test_bad_sql_is_its_check_s_error_and_an_unknown_workgroup_the_source_s_trouble(project, athena):
    with closing(open_engine(Source(**athena.source), {}.__getitem__)) as engine:
        with pytest.raises(MeasureError, match="mismatched input") as raised:
            engine.run("SELECT FROM")
        assert raised.type is MeasureError
    project.source["url"] = f"athena://eu-west-1/{athena.schema}?workgroup=gone"
    trouble = project.scan("t", [ROWS]).trouble
    assert trouble.scope == "source"
    assert "WorkGroup gone is not found" in trouble.message
