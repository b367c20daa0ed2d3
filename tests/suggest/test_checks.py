"""What `init` writes passes on the healthy data, and notices damage."""

from datetime import UTC, datetime

import pytest

from rowbell.suggest import portion, table
from tests.docs.examples import schema_mistakes
from tests.suggest.world import COLUMNS, DAY, HOUR, NOW, failed, kinds, orders, scan, suggested

MIDNIGHT = datetime(2026, 3, 4)


@pytest.fixture
def small_bounds(monkeypatch):
    monkeypatch.setattr(portion, "SAMPLE_ROWS", 100)
    for module in (portion, table):
        monkeypatch.setattr(module, "MOST_ROWS", 450)


def test_each_kind_of_damage_is_noticed_on_every_engine(anywhere):
    anywhere.write("orders", COLUMNS, rows := orders())
    [entry] = suggested(anywhere, tables=[anywhere.database.name("*")])["tables"]
    assert (entry["time"], entry["delay"], scan(anywhere).code) == ("created_at", "1h", 0)
    text = (anywhere.folder / "rowbell.yaml").read_text()
    assert (schema_mistakes(text), "hunter2" in text) == ([], False)

    damage = {"id": 1, "status": "???", "amount": 900.0, "note": None, "email": "nobody", "sku": "X", "password": None}
    old, yesterday = ([row for row in rows if test(row["created_at"])] for test in (is_old, is_yesterday))
    anywhere.write("orders", COLUMNS, old + [row | damage for row in yesterday[:3]])
    assert failed(scan(anywhere)) == {
        ("freshness", "created_at"), ("row_count", None), ("null_percent", "note"), ("avg", "amount"), ("unique", "id"),
        ("accepted_values", "status"), ("format", "email"), ("matches", "sku"), ("not_null", "password"),
    }  # fmt: skip


def is_old(time):
    return time < MIDNIGHT - DAY


def is_yesterday(time):
    return MIDNIGHT - DAY <= time < MIDNIGHT


@pytest.mark.parametrize(
    ("kind", "spelled", "form"),
    [
        ("timestamptz", lambda time: time.replace(tzinfo=UTC), None),
        ("date", datetime.date, None),
        ("int", lambda time: int(time.replace(tzinfo=UTC).timestamp()), "epoch_s"),
        ("float", lambda time: time.replace(tzinfo=UTC).timestamp() * 1000, "epoch_ms"),
        ("int", lambda time: int(f"{time:%Y%m%d}"), "%Y%m%d"),
        ("text", lambda time: f"{time:%Y-%m-%dT%H:%M:%SZ}", "%Y-%m-%dT%H:%M:%SZ"),
        ("text", lambda time: f"{time:%d/%m/%Y}", "%d/%m/%Y"),
    ],
)
def test_the_time_column_is_found_in_any_form(shop, kind, spelled, form):
    rows = [(1_700_000_000 + row["id"], "1990-01-01", spelled(row["created_at"])) for row in orders()]
    shop.write("t", {"id": "int", "birth_date": "date", "eventTime": kind}, rows)
    [entry] = suggested(shop)["tables"]
    assert entry["time"] == ({"column": "eventTime", "format": form} if form else "eventTime")
    assert {result["outcome"] for result in scan(shop).results} == {"pass"}


@pytest.mark.parametrize("kind", ["timestamp", "date"])
def test_a_nightly_load_raises_no_alarm_until_it_is_missed(shop, kind):
    rows = orders(MIDNIGHT - HOUR, count=504)
    shop.write("t", {"day": kind}, [(f"{row['created_at']}"[: 10 if kind == "date" else 19],) for row in rows])
    suggested(shop)
    assert [scan(shop, MIDNIGHT + hours * HOUR).code for hours in (24, 34)] == [0, 0]
    assert {metric for metric, _ in failed(scan(shop, MIDNIGHT + 43 * HOUR))} == {"freshness", "row_count"}


def test_a_nightly_load_that_brings_rows_up_to_the_minute_is_no_stream(shop):
    def load(at):
        shop.write("t", {"at": "timestamp"}, [(row["created_at"],) for row in orders(at, HOUR / 6, 5000)])

    load(loaded := NOW - HOUR)
    suggested(shop)
    assert [scan(shop, loaded + hours * HOUR).code for hours in (2, 16, 23)] == [0, 0, 0]
    assert {metric for metric, _ in failed(scan(shop, loaded + 30 * HOUR))} == {"freshness", "row_count"}
    load(loaded + DAY)
    assert scan(shop, loaded + 30 * HOUR).code == 0


def test_labels_and_times_of_day_are_not_averaged(shop):
    rows = [(n * 7 % 90, n % 24 * 100 + n % 60, n * 11 % 300) for n in range(500)]
    shop.write("t", {"store": "int", "dep_time": "int", "air_time": "int"}, rows)
    assert {column for metric, column in kinds(suggested(shop)["tables"][0]) if metric == "avg"} == {"air_time"}


def test_a_stray_null_is_no_alarm_where_there_have_been_some(shop):
    def write(*missing):
        rows = orders(step=HOUR / 3, count=2500)
        shop.write("t", COLUMNS, [row | {"amount": None} if row["id"] in missing else row for row in rows])

    write(900)
    suggested(shop)
    write(900, 2430)
    assert scan(shop).code == 0
    write(900, *range(2430, 2440))
    assert failed(scan(shop)) == {("null_percent", "amount")}


@pytest.mark.parametrize(
    ("step", "bucket"), [(DAY, "day"), (7 * DAY, "week"), (30.44 * DAY, "month"), (90 * DAY, None)]
)
def test_buckets_follow_the_grain(shop, step, bucket):
    shop.write("t", COLUMNS, orders(MIDNIGHT - 20 * DAY * (step > 7 * DAY), step, 40))
    [entry] = suggested(shop)["tables"]
    assert {check.get("bucket") for check in entry["checks"] if check.get("metric") == "row_count"} == {bucket}
    assert scan(shop).code == 0


@pytest.mark.parametrize("shop", ["postgres"], indirect=True)
def test_columns_of_odd_types_and_values_are_no_obstacle(shop):
    columns = {"a: ${X} #b": "timestamp", "valid_to": "timestamp", "doc": "json", "n": "numeric", "tags": "int[]"}
    shop.write("t", columns, [(row["created_at"], "infinity", "{}", "NaN", "{1}") for row in orders()])
    [entry] = suggested(shop, tables=[shop.database.name("t")])["tables"]
    assert (entry["time"], scan(shop).code) == ("a: $${X} #b", 0)


def test_data_that_ended_long_ago_passes(shop):
    shop.write("t", COLUMNS, orders(datetime(2019, 5, 5, 13)))
    suggested(shop)
    ran = scan(shop)
    assert (ran.code, set(ran.of("row_count per day", "outcome"))) == (0, {"pass"})


def test_a_table_without_time_gets_limits_that_hold_at_once(shop):
    columns = {name: kind for name, kind in COLUMNS.items() if kind != "timestamp"}
    shop.write("t", columns, rows := orders())
    suggested(shop)
    assert scan(shop).code == 0
    shop.write("t", columns, [row | {"amount": row["amount"] * 100, "note": None} for row in rows[:200]])
    assert failed(scan(shop)) == {("row_count", None), ("avg", "amount"), ("null_percent", "note")}


@pytest.mark.parametrize("rows", [[], orders(count=1)], ids=["no row", "one row"])
def test_a_table_with_hardly_any_rows_passes(shop, rows):
    shop.write("t", COLUMNS, rows)
    suggested(shop)
    assert scan(shop).code == 0


def test_a_guess_from_the_sample_is_tried_on_the_rest(shop, small_bounds):
    rows = orders(count=400)
    rows[-1] |= {"id": 0, "status": "rare", "email": "nobody", "amount": None}
    shop.write("t", COLUMNS, rows)
    [entry] = suggested(shop)["tables"]
    assert not kinds(entry) & {("unique", "id"), ("format", "email"), ("not_null", "amount")}
    assert [check["values"] for check in entry["checks"] if "values" in check] == [["NO", "open", "paid", "rare"]]
    assert scan(shop).code == 0


@pytest.mark.parametrize("timed", [True, False])
def test_what_was_not_read_of_a_large_table_cannot_fail_it(shop, small_bounds, timed):
    rows = orders(count=900)
    rows[0 if timed else -1] |= {"id": 5, "status": "rare", "email": "nobody", "amount": None}
    shop.write("t", {name: kind for name, kind in COLUMNS.items() if timed or kind != "timestamp"}, rows)
    [entry] = suggested(shop)["tables"]
    assert {("unique", "id"), ("accepted_values", "status")} <= kinds(entry)
    assert all(("bucket" in check) == timed for check in entry["checks"] if "rule" in check)
    assert scan(shop).code == 0


def test_values_that_keep_coming_are_no_set(shop):
    shop.write("t", COLUMNS, [row | {"status": f"release {row['id'] // 100}"} for row in orders()])
    assert ("accepted_values", "status") not in kinds(suggested(shop)["tables"][0])


def test_a_band_that_would_alert_at_once_is_left_out_and_named(shop):
    rows = [row | {"amount": 1e6} if row["created_at"] > NOW - 2 * DAY else row for row in orders()]
    shop.write("t", COLUMNS, rows)
    assert ("avg", "amount") not in kinds(suggested(shop)["tables"][0])
    assert "too often: avg amount" in (shop.folder / "rowbell.yaml").read_text()
