"""Windows, time formats, groups, partitions and cursors select the same rows on every engine."""

from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest

from tests.engines import oracle
from tests.engines.oracle import Table
from tests.engines.project import agree, on, on_each_dialect
from tests.engines.samples import AT, POSITIVE, metric, rule, sample, sliceable_checks

BERLIN, EPOCH = ZoneInfo("Europe/Berlin"), datetime(1970, 1, 1, tzinfo=UTC)
ROWS, TOTAL = metric("row_count"), metric("sum", "id")
# For each way of keeping time: the column's type, its format, and how it holds an instant.
CLOCKS = {
    "instant": ("timestamptz", None, lambda t: t),
    "wall": ("timestamp", None, lambda t: t.astimezone(BERLIN).replace(tzinfo=None)),
    "day": ("date", None, lambda t: t.astimezone(BERLIN).date()),
    "seconds": ("small", "epoch_s", lambda t: (t - EPOCH) // timedelta(seconds=1)),
    "fraction": ("decimal", "epoch_s", lambda t: Decimal((t - EPOCH) // timedelta(milliseconds=250)) / 4),
    "millis": ("int", "epoch_ms", lambda t: (t - EPOCH) // timedelta(milliseconds=1)),
    "digits": ("small", "%Y%m%d", lambda t: int(f"{t.astimezone(BERLIN):%Y%m%d}")),
    "offset": (
        "text",
        "%Y-%m-%dT%H:%M:%S%z",
        lambda t: t.astimezone(ZoneInfo("Asia/Kolkata")).isoformat("T", "seconds"),
    ),
    **{
        name: ("caseless", form, lambda t, form=form: t.astimezone(BERLIN).strftime(form))
        for name, form in {
            "iso": "%Y-%m-%dT%H:%M:%S.%f",
            "hours": "%Y/%m/%d/%H",
            "months": "%Y-%m",
            "european": "%d.%m.%Y %H:%M",
            "american": "%b %d, %y %I:%M %p",
        }.items()
    },
}


def timed(project, moments):
    columns = {"id": "int"} | {name: kind for name, (kind, _, _) in CLOCKS.items()}
    rows = [
        {"id": number} | {name: moment and holds(moment) for name, (_, _, holds) in CLOCKS.items()}
        for number, moment in enumerate([*moments, None])
    ]
    return project.write(Table("timed", columns, rows, timezone="Europe/Berlin"))


def clock(name):
    return {"column": name, "format": CLOCKS[name][1]} if CLOCKS[name][1] else {"column": name}


def around(moment, hours):
    """Each whole hour, and the microseconds on either side of it."""
    return [moment + timedelta(hours=hour, microseconds=tick) for hour in hours for tick in (-1, 0, 1)]


@on_each_dialect
@pytest.mark.parametrize(
    "window",
    [
        {"lookback": "36h", "delay": "90m", "where": POSITIVE},
        {"bucket": "hour", "lookback": "32h"},
        {"bucket": "day", "lookback": "7d", "group_by": ["region", "flag"]},
    ],
    ids=["lookback", "hours", "grouped days"],
)
def test_each_shape_of_statement_equals_plain_python_in_a_window(project, window):
    table = project.write(sample(4, holds_nan=project.database.holds_nan))
    checks = [check | window for check in sliceable_checks()]
    project.conforms(table, checks)


def test_every_type_of_column_can_be_a_group(project):
    table = project.write(sample(5, 40, holds_nan=False))
    names = ("n", "big", "price", "x", "f", "word", "flag", "day", "wall", "instant", "no_text")
    project.conforms(table, [TOTAL | {"group_by": [name]} for name in names])


def test_too_many_groups_are_an_error_of_that_check_alone(project):
    project.database.write("t", {"id": "int"}, [(n,) for n in range(6)])
    crowded, rows = project.values("t", [ROWS | {"group_by": ["id"], "max_groups": 5}, ROWS])
    assert "more than 5 groups" in crowded
    assert rows == 6


def test_every_way_of_keeping_time_gives_the_same_windows(project):
    table = timed(project, around(AT, range(-56, 3)))
    windows = [{"lookback": "1d"}, {"bucket": "day", "lookback": "3d"}]
    project.conforms(
        table,
        [
            *(TOTAL | window | {"time": clock(name)} for name in CLOCKS for window in windows),
            *(metric("freshness", name, time=clock(name)) for name in CLOCKS),
            *(rule("not_in_future", name, time=clock(name)) for name in CLOCKS),
        ],
    )


@on_each_dialect
@pytest.mark.parametrize("name", ["instant", "wall", "european"])
def test_weeks_months_and_anchors_follow_the_calendar(project, name):
    table = timed(project, [AT - timedelta(hours=hours) for hours in (*range(200, 2400, 37), -50)])
    windows = [{"bucket": "week", "lookback": "6w"}, {"bucket": "month", "lookback": "12w"}]
    windows += [{"anchor": "data", "lookback": "4d"}, {"anchor": "data", "bucket": "day"}]
    project.conforms(table, [TOTAL | window | {"time": clock(name)} for window in windows])


@on_each_dialect
def test_a_backfill_crosses_the_day_of_25_hours(project):
    autumn = datetime(2024, 10, 27, tzinfo=UTC)
    table = timed(project, around(autumn, range(-26, 26)))
    checks = [TOTAL | {"bucket": "day", "time": clock(name)} for name in ("instant", "wall", "millis")]
    checks += [TOTAL | {"bucket": "hour", "time": clock("instant")}]
    project.conforms(table, checks, at=autumn + timedelta(days=3), since=autumn - timedelta(days=30))


@on_each_dialect
def test_a_backfill_of_lookbacks_equals_a_scan_at_each_time(project):
    table = replace(timed(project, around(AT, range(-120, 0, 3))), time="instant")
    checks = [TOTAL | {"lookback": "6h"}, TOTAL | {"lookback": "36h"}]
    results = project.scan("timed", checks, since=AT - timedelta(days=4), time="instant").results
    assert len(results) == 8
    for result in results:
        assert oracle.points(checks[int(result.check)], table, result.time) == {(result.time, ()): result.value}


@pytest.mark.parametrize("partition", ["day", "digits", "hours"])
def test_a_partition_bounds_every_statement_and_loses_no_row(project, partition):
    table = replace(timed(project, around(AT, range(-60, 3, 2))), time="instant")
    checks = [TOTAL | {"lookback": "30h"}, TOTAL | {"bucket": "day"}, TOTAL | {"lookback": "3h", "anchor": "data"}]
    project.conforms(table, checks, partition=clock(partition))
    statements = project.scan("timed", checks, time="instant", partition=clock(partition)).statements
    assert statements
    assert all(f"{project.database.quote(partition)} >" in statement.sql for statement in statements)


@pytest.mark.parametrize("cursor", ["id", "instant", "wall", "label"])
def test_incremental_scans_read_each_row_once(project, cursor):
    def row(number):
        moment = AT - timedelta(days=1) + timedelta(microseconds=number)
        label, word = f"{'AZaz'[number // 3]}{number}", ["a", "A", "b", "a ", "c"][number % 5]
        return {"id": number, "instant": moment, "wall": moment.replace(tzinfo=None), "label": label, "word": word}

    columns = {"id": "int", "instant": "timestamptz", "wall": "timestamp", "label": "caseless", "word": "caseless"}
    table = project.write(Table("events", columns, []))
    for scan, numbers in enumerate([range(4), range(0), range(4, 12)]):
        new = [row(number) for number in numbers]
        table.rows += new
        project.database.append("events", columns, new)
        checks, at = [ROWS, TOTAL, rule("unique", "word")], AT + timedelta(hours=scan)
        found = project.values("events", checks, at, strategy="incremental", cursor=cursor)
        expected = [oracle.value(check | {"against": table.rows}, new, table, at) for check in checks]
        assert all(map(agree, found, expected)), (found, expected)


def test_a_date_cursor_waits_for_the_day_to_end(project):
    project.database.write("t", {"day": "date"}, [(date(2025, 3, 30),), (date(2025, 3, 31),), (date(2025, 3, 31),)])
    scans = [project.values("t", [ROWS], AT + timedelta(days=n), strategy="incremental", time="day") for n in range(3)]
    assert scans == [[1], [2], [0]]


def plans(project, table, checks, **keys):
    statements = project.scan(table, checks, **keys).statements
    return ["\n".join(line for (line,) in project.database.execute(f"EXPLAIN {each.sql}")) for each in statements]


@on("postgres")
def test_windows_use_an_index_however_time_is_kept(project):
    project.database.execute(
        "CREATE TABLE t AS SELECT instant, instant::timestamp AS wall, instant::date AS day,"
        " (extract(epoch FROM instant) * 1000)::bigint AS millis, to_char(instant, 'YYYYMMDD')::int AS digits,"
        " to_char(instant, 'YYYY/MM/DD/HH24') AS hours"
        " FROM generate_series(timestamptz '2023-01-01', '2025-04-01', '1 hour') AS instant"
    )
    names = ("instant", "wall", "day", "millis", "digits", "hours")
    project.database.execute("".join(f"CREATE INDEX ON t ({name});" for name in names) + "ANALYZE t")
    windows = [{"lookback": "2d"}, {"bucket": "day"}]
    found = plans(project, "t", [ROWS | window | {"time": clock(name)} for name in names for window in windows])
    assert len(found) == 12
    assert all("Index Cond" in plan and "Seq Scan" not in plan for plan in found)


@on("postgres")
def test_windows_prune_partitions(project):
    project.database.execute("CREATE TABLE t (instant timestamptz, day date) PARTITION BY RANGE (day)")
    for month in range(1, 6):
        bounds = f"FROM ('2025-{month}-1') TO ('2025-{month + 1}-1')"
        project.database.execute(f"CREATE TABLE month_{month} PARTITION OF t FOR VALUES {bounds}")
    project.database.execute("INSERT INTO t VALUES ('2025-03-29 12:00Z', '2025-03-29')")
    checks = [ROWS | {"lookback": "2d"}, ROWS | {"bucket": "day"}, ROWS | {"bucket": "day", "time": "day"}]
    found = plans(project, "t", checks, time="instant", partition="day")
    assert len(found) == 3
    assert all(plan.count(" on month_") == plan.count(" on month_3") > 0 for plan in found)


@on("mysql")
def test_windows_use_an_index_on_mysql(project):
    columns = {"instant": "timestamptz", "wall": "timestamp", "day": "date"}
    moments = [AT - timedelta(hours=hours) for hours in range(2000)]
    project.database.write("t", columns, [[CLOCKS[name][2](moment) for name in columns] for moment in moments])
    for name in columns:
        project.database.execute(f"CREATE INDEX by_{name} ON t ({name})")
    statements = project.scan("t", [ROWS | {"lookback": "2d", "time": name} for name in columns]).statements
    assert len(statements) == 3
    assert all("range" in str(project.database.execute(f"EXPLAIN {statement.sql}")) for statement in statements)
