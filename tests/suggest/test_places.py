"""What `init` is pointed at, and the file that it writes."""

import json
import secrets

import boto3
import pytest
import yaml
from moto import mock_aws

from rowbell.suggest import portion
from rowbell.suggest.address import address
from tests.suggest.world import COLUMNS, DAY, NOW, orders, scan, suggested

ORDERS, PEOPLE = "id,amount\n1,2\n2,3\n", "name,city\nana,Rome\nbo,Oslo\n"


def save(shop, files):
    for name, text in files.items():
        (shop.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (shop.folder / name).write_text(text)


@pytest.mark.parametrize(
    ("files", "places", "rows"),
    [
        ({"d/My Orders.v2.csv": ORDERS}, ["d/My Orders.v2.csv"], {"My_Orders": 2}),
        ({"d/orders.csv": ORDERS, "d/people.csv": PEOPLE, "d/README.md": "hi"}, ["d"], {"orders": 2, "people": 2}),
        ({"d/orders.csv": ORDERS, "d/people.csv": PEOPLE}, ["d/*.csv"], {"orders": 2, "people": 2}),
        (
            {"d/orders.csv": ORDERS, "e/orders.csv": PEOPLE},
            ["d/orders.csv", "e/orders.csv"],
            {"orders": 2, "orders_2": 2},
        ),
        ({"d/jan.csv": ORDERS, "d/feb.csv": ORDERS}, ["d/*.csv"], {"d": 4}),
        ({"d/t1.csv": ORDERS, "d/t2.csv": PEOPLE}, ["d"], {"t1": 2, "t2": 2}),
        ({"d/part-0.csv": ORDERS, "d/part-1.csv": ORDERS, "d/_SUCCESS": ""}, ["d/"], {"d": 4}),
        ({"d/k=a/x.csv": ORDERS, "d/k=b/y.csv": ORDERS}, ["d"], {"d": 4}),
        (
            {"d/o_1.csv": ORDERS, "d/o_2.csv": ORDERS, "d/o_x.csv": PEOPLE, "d/log/2026/01/a.csv": PEOPLE},
            ["d"],
            {"o": 4, "o_x": 2, "log": 2},
        ),
    ],
)
def test_files_are_sorted_into_tables(shop, files, places, rows):
    save(shop, files)
    suggested(shop, *places)
    assert {result["table"]: result["value"] for result in scan(shop).results if result["check"] == "row_count"} == rows


def test_of_many_partitions_only_the_newest_are_read_and_every_check_is_bounded(shop, monkeypatch):
    monkeypatch.setattr(portion, "MOST_FILES", 8)
    save(shop, {f"d/dt={NOW - n * DAY:%Y-%m-%d}/x.csv": ORDERS for n in range(1, 10)})
    save(shop, {"d/dt=2020-01-01/x.csv": 'id,amount\n"1,2,3\n'})
    [entry] = suggested(shop, "d")["tables"]
    assert (entry["time"], entry["partition"], scan(shop).code) == ("dt", "dt", 0)


@pytest.mark.parametrize("any_database", ["athena"], indirect=True)
def test_on_athena_every_check_keeps_to_the_partitions(anywhere, monkeypatch):
    athena, described = anywhere.database, anywhere.database.GetTable
    keys = {"PartitionKeys": [{"Name": "dt", "Type": "string"}]}
    monkeypatch.setattr(athena, "GetTable", lambda request: {"Table": described(request)["Table"] | keys})
    rows = [row | {"dt": f"{row['created_at']:%Y-%m-%d}"} for row in orders(count=200)]
    anywhere.write("orders", COLUMNS | {"dt": "text"}, rows)
    [entry] = suggested(anywhere)["tables"]
    assert entry["time"] == entry["partition"] == {"column": "dt", "format": "%Y-%m-%d"}
    assert [check for check in entry["checks"] if "bucket" not in check] == [{"metric": "schema_changes"}]
    assert scan(anywhere).code == 0


def test_a_folder_in_s3_is_read(shop):
    with mock_aws():
        boto3.client("s3").create_bucket(Bucket="lake")
        for key in ("raw/trips/y=1/a.csv", "raw/trips/y=2/a.csv", "raw/rates.csv"):
            boto3.client("s3").put_object(Bucket="lake", Key=key, Body=ORDERS)
        files = suggested(shop, "s3://lake/raw")["sources"]["data"]["files"]
        assert files == {"rates": "s3://lake/raw/rates.csv", "trips": "s3://lake/raw/trips/**/*.csv"}
        assert scan(shop).code == 0


def test_the_file_links_its_schema_finds_its_data_and_is_never_overwritten(shop):
    save(shop, {"orders.csv": ORDERS})
    assert shop.run("init", "orders.csv", "-c", "conf/q.yaml").code == 0
    text = (shop.folder / "conf/q.yaml").read_text()
    link = text.splitlines()[0].removeprefix("# yaml-language-server: $schema=")
    assert "tables" in json.loads((shop.folder / "conf" / link).read_text())["properties"]
    assert shop.run("scan", "-c", "conf/q.yaml").code == 0
    assert shop.run("init", "orders.csv", "-c", "conf/q.yaml").code == 2
    assert (shop.folder / "conf/q.yaml").read_text() == text


def test_a_table_or_column_that_cannot_be_read_is_named_and_costs_no_other(shop):
    save(shop, {"d/orders.csv": "id,day\n1,01/02/2026\n2,03/02/2026\n", "d/bad.parquet": "no"})
    ran = shop.run("init", "d")
    assert (ran.code, shop.run("scan").code) == (0, 0)
    assert all(words in ran.err for words in ("bad was left out", "orders.day was left out", "date_format"))


@pytest.mark.parametrize(
    ("arguments", "code"),
    [(["absent.csv"], 3), (["d", "--tables", "x*"], 2), (["oracle://u:hush@localhost/db"], 2), (["d/bad.parquet"], 3)],
)
def test_a_mistake_writes_nothing(shop, arguments, code):
    save(shop, {"d/orders.csv": ORDERS, "d/bad.parquet": "no"})
    ran = shop.run("init", *arguments)
    assert (ran.code, "hush" in ran.err, (shop.folder / "rowbell.yaml").exists()) == (code, False, False)


@pytest.mark.parametrize(
    ("typed", "kept"),
    [
        ("postgresql://u:p@s/s#1@h:1/shop", "postgresql://u:${SHOP_PASSWORD}@h:1/shop"),
        (
            "postgresql://h/shop?sslmode=require&password=p",
            "postgresql://h/shop?sslmode=require&password=${SHOP_PASSWORD}",
        ),
        ("trino://u:p@h/hive/web?token=t", "trino://u:${HIVE_PASSWORD}@h/hive/web?token=${HIVE_TOKEN}"),
        ("mysql://u:${MINE}@h/shop", "mysql://u:${MINE}@h/shop"),
        ("mysql://u:${secret:db/shop#password}@h/shop", "mysql://u:${secret:db/shop#password}@h/shop"),
        ("mysql://u:half${MINE}@h/shop", "mysql://u:${SHOP_PASSWORD}@h/shop"),
    ],
)
def test_credentials_become_references(typed, kept):
    assert address(typed).url == kept


@pytest.mark.parametrize("shop", ["postgres"], indirect=True)
def test_the_password_is_not_written_and_its_variable_is_named(shop, monkeypatch):
    user, password, database = f"u{secrets.token_hex(4)}", "p@ss/w#rd-7c1", shop.database
    for table in ("orders", "order_lines", "people"):
        database.write(table, {"id": "int"}, [(1,)])
    database.execute(f"CREATE ROLE {user} LOGIN PASSWORD '{password}' IN ROLE pg_read_all_data")
    url = f"postgresql://{user}:{password}@{database.source['url'].rpartition('@')[2]}"
    ran = shop.run("init", url, "--tables", database.name("order*"))
    text = (shop.folder / "rowbell.yaml").read_text()
    monkeypatch.setenv("POSTGRES_PASSWORD", password)
    scanned = shop.run("scan")
    database.execute(f"DROP ROLE {user}")
    assert ("POSTGRES_PASSWORD" in ran.out, "rd-7c1" in text + ran.out + ran.err, scanned.code) == (True, False, 0)
    assert [t["table"] for t in yaml.safe_load(text)["tables"]] == [database.name(t) for t in ("order_lines", "orders")]
