"""Lists, summaries, the archive and jobs."""

import json
from dataclasses import replace
from datetime import timedelta
from itertools import islice

import pytest

from rowbell.anomalies.document import full_document
from rowbell.anomalies.listing import SORTS, Filter, ordered, summarize
from rowbell.errors import UsageError
from rowbell.messages import Statement
from rowbell.store.anomalies import UnknownAnomaly, archive_key, archived, find
from rowbell.store.jobs import MOST_LINES, UnknownJob, find_job, jobs
from tests.anomalies.bench import START, Bench, check, day, point, table


@pytest.fixture
def bench():
    bench = Bench(check(group_by=["n"], tags=["finance"]), retention="100d")
    bench.scan(0, *(point(0, 50 + n, group={"n": n}) for n in range(5)))
    other = table(check("gaps", metric="null_count", parameters={"column": "id"}, severity="critical"), name="Returns")
    bench.scan(0, point(0, 11, name="gaps"), of=other.model_copy(update={"owner": "ben"}))
    return bench


@pytest.mark.parametrize(
    ("wanted", "count"),
    [
        ({}, 6),
        ({"table": ("ret*",)}, 1),
        ({"table": ("ret*", "orders")}, 6),
        ({"table": ("orders",), "severity": "critical"}, 0),
        ({"severity": "warning"}, 6),
        ({"assignee": ("",)}, 5),
        ({"tag": ("finance",)}, 5),
        ({"object_type": ("column",)}, 1),
        ({"recovered": True}, 0),
        ({"search": "IT IS 5"}, 5),
        ({"since": START + timedelta(seconds=2)}, 1),
        ({"until": START + timedelta(seconds=2)}, 5),
    ],
)
def test_all_filters_must_hold(bench, wanted, count):
    assert sum(map(Filter(**wanted).takes, bench.all())) == count


def test_any_sort_gives_one_order_whatever_came_in(bench):
    anomalies = [*bench.all()[1:], replace(bench.all()[0], value=None, check=None)]
    assert all(ordered(anomalies, sort) == ordered(reversed(anomalies), sort) for sort in SORTS)
    assert [anomaly.value for anomaly in ordered(bench.all(), "-value")] == [54, 53, 52, 51, 50, 11]
    with pytest.raises(UsageError, match="Did you mean 'severity'"):
        ordered(anomalies, "severty")


def test_the_summary_counts_by_object_and_type(bench):
    bench.change(bench.all()[0].id, status="void")
    assert [(row.object_name, row.type, row.anomalies, row.open) for row in summarize(bench.all())] == [
        *(("orders", "Row Count Violation", 5, 4), ("Returns.id", "Null Count Violation", 1, 1))
    ]


def test_the_document_is_plain_json(bench):
    document = full_document(bench.all()[0])
    assert json.loads(json.dumps(document)) == document


def test_the_archive_pages_newest_first_and_expires(bench):
    ids = [anomaly.id for anomaly in bench.open()]
    for key in ids:
        bench.change(key, status="void")
    first = list(islice(archived(bench.store), 4))
    assert [anomaly.id for anomaly in [*first, *archived(bench.store, archive_key(first[-1]))]] == ids[::-1]
    bench.change(ids[0], status="new")
    bench.backend.purge(day(99))
    assert len(bench.all()) == 6
    bench.backend.purge(day(101))
    assert [anomaly.id for anomaly in bench.all()] == ids[:1]
    with pytest.raises(UnknownAnomaly):
        find(bench.store, ids[1])


def test_a_job_joins_its_tables_and_takes_the_worst_state():
    bench = Bench(check(group_by=["n"]))
    first = bench.verdicts(0, [point(0, 50, group={"n": n}) for n in range(150)])
    second = bench.verdicts(0, trouble="table", of=table(check(), name="returns"))
    bench.track(replace(first, statements=[Statement("SELECT 1", ("level",), 0.5)]))
    bench.track(replace(second, scan=replace(second.scan, request=first.scan.request)))
    job = find_job(bench.store, first.scan.request.job_id)
    assert (job.state, job.outcomes) == ("error", {"fail": 150, "error": 1})
    orders, returns = job.document(in_full=True)["scans"]
    assert (orders["statements"][0]["sql"], orders["log"][MOST_LINES + 1]) == ("SELECT 1", "And 50 more.")
    assert returns["log"] == ["error: It does not answer"]


def test_jobs_page_newest_first_and_expire_after_30_days(bench):
    newest, oldest = jobs(bench.store)
    assert (newest.id > oldest.id, list(jobs(bench.store, newest.id))) == (True, [oldest])
    bench.backend.purge(day(31))
    with pytest.raises(UnknownJob, match="30 days"):
        find_job(bench.store, newest.id)
