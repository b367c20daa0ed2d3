"""Odd names, wide tables and each engine's own types give the right number, or an error of that check alone."""

from datetime import UTC, datetime, timedelta

from tests.engines.oracle import Table
from tests.engines.project import on, on_each_dialect
from tests.engines.samples import AT, metric, rule

NAMES = ["select", "Unit Price", 'say "hi"', "back`tick", "it's", "100%", "%s", "a.b", "größe", "a\\b", "1", "?", ":x"]
# For each type, a value of it. Those of the first group can be told apart.
POSTGRES = (
    {
        "smallint": "1", "numeric": "'Infinity'", "money": "1", "char(3)": "'a'", "name": "'a'", '"char"': "'a'",
        "bytea": "'a'", "time": "'1:00'", "timetz": "'1:00'", "interval": "'1 day'", "timestamp": "'infinity'",
        "date": "'4000-01-01 BC'", "uuid": "gen_random_uuid()", "inet": "'::1'", "cidr": "'10.0.0.0/8'", "oid": "1",
        "macaddr": "'1:2:3:4:5:6'", "bit(2)": "B'10'", "varbit": "B'1'", "jsonb": "'{}'", "int[]": "'{1}'",
        "text[][]": "'{{a}}'", "int4range": "'[1,2)'", "int4multirange": "'{[1,2)}'", "mood": "'sad'",
        "nested": "1.1", "moment": "now()",
    },
    {
        "json": "'{}'", "json[]": "ARRAY['{}'::json]", "xml": "'<a/>'", "point": "'(1,2)'", "point[]": "'{}'",
        "polygon": "'((0,0),(1,1),(1,0))'", "circle": "'<(0,0),1>'", "box": "'(0,0),(1,1)'", "line": "'{1,2,3}'",
        "pair": "ROW(NULL, NULL)", "document": "'{}'", "jsonpath": "'$'", "xid": "'1'", "tsvector": "'a'",
        "pg_lsn": "'0/0'", "regclass": "'pg_class'", "pg_snapshot": "'1:1:'", "aclitem": "'postgres=r/postgres'",
    },
)  # fmt: skip
MYSQL = (
    {
        "tinyint unsigned": "200", "mediumint zerofill": "1", "year": "2020", "time": "'-100:00:00'", "bit(1)": "1",
        "bit(9)": "257", "binary(2)": "x'ff00'", "blob": "x'ff'", "enum('a','B')": "'B'", "set('a','b')": "'a,b'",
        "char(3) CHARACTER SET latin1": "'é'", "longtext CHARACTER SET utf16": "'😀'", "float(7,3)": "1.1",
    },
    {"json": "'{}'", "point": "point(1, 2)", "geometry": "point(1, 2)"},
)  # fmt: skip
TRINO = (
    {
        "tinyint": "1", "char(3)": "'a'", "varbinary": "x'ff'", "time": "TIME '1:00'", "ipaddress": "IPADDRESS '::1'",
        "uuid": "uuid()", "timestamp(12)": "localtimestamp",
    },
    {
        "json": "JSON '{}'", "array(integer)": "ARRAY[NULL]", "map(integer, integer)": "map()",
        "row(a timestamp)": "ROW(NULL)",
    },
)  # fmt: skip


def test_any_name_can_be_a_table_or_a_column(project):
    columns = dict.fromkeys(NAMES, "int") | {"From": "timestamp", "group": "text"}
    noon = datetime(2025, 3, 30, 12)
    rows = [dict.fromkeys(NAMES, n) | {"From": noon, "group": word} for n, word in ((1, "a"), (2, "a"), (2, "b"))]
    table = project.write(Table('Order "by" 5%`s', columns, rows, time="From"))
    checks = [metric(name, column) for column in NAMES for name in ("sum", "distinct_count")]
    checks += [rule("unique", columns=NAMES), metric("median", "select", bucket="day", group_by=["group"])]
    project.conforms(table, checks)
    assert project.values(table.name.upper(), [metric("sum", "unit price")]) == [5]


@on_each_dialect
def test_a_table_may_be_wider_than_a_select_list(project):
    width = 60 if project.database.dialect == "trino" else 260
    columns = {f"c{n}": "small" for n in range(width)}
    project.database.write("wide", columns, [range(width), [None] * width])
    names = ("min", "max", "sum", "null_count")
    verdicts = project.scan("wide", [metric(name, column) for column in columns for name in names])
    assert [result.value for result in verdicts.results] == [value for n in range(width) for value in (n, n, n, 1)]
    assert len(verdicts.statements) > 1
    assert not any(statement.error for statement in verdicts.statements)


@on("postgres")
def test_the_widest_table_that_postgres_can_hold_is_profiled(project):
    project.database.write("wide", {f"c{n}": "smallint" for n in range(1600)}, [range(1600)])
    found = project.profile()["wide"]
    assert {found[f"c{n}", "distinct_count"] for n in range(1600)} == {1}


@on_each_dialect
def test_long_values_that_differ_only_at_the_end_are_distinct(project):
    words = ["x" * 3000 + end for end in "abAbab"]
    table = project.write(Table("t", {"word": "text", "n": "int"}, [{"word": w, "n": n} for n, w in enumerate(words)]))
    table.others["self"] = table
    grouped = [metric(name, "n", group_by=["word"]) for name in ("sum", "distinct_count", "median")]
    checks = [metric("distinct_count", "word"), rule("unique", "word"), metric("top_value_percent", "word")]
    project.conforms(table, [*checks, *grouped, rule("references", "word", table="self", other="word")])


def profile_types(project, comparable, others):
    types = comparable | others
    project.database.write("everything", {f"c{n}": kind for n, kind in enumerate(types)})
    values, nulls = ", ".join(types.values()), ", ".join(["NULL"] * len(types))
    project.database.execute(f"INSERT INTO everything VALUES ({values}), ({nulls})")
    found = project.profile()["everything"]
    assert {kind: found[f"c{n}", "null_count"] for n, kind in enumerate(types)} == dict.fromkeys(types, 1)
    counted = {kind: found.get((f"c{n}", "distinct_count")) for n, kind in enumerate(types)}
    assert {kind: counted[kind] for kind in comparable} == dict.fromkeys(comparable, 1)
    assert {counted[kind] for kind in others} <= {None, 1}
    project.source.clear()


@on("postgres")
def test_a_profile_of_any_table_that_postgres_can_hold_succeeds(project):
    project.database.execute(
        "CREATE TYPE mood AS ENUM ('sad'); CREATE TYPE pair AS (a json, b int); CREATE DOMAIN document AS json;"
        " CREATE DOMAIN single AS real; CREATE DOMAIN nested AS single; CREATE DOMAIN moment AS timestamptz;"
        " CREATE TABLE columnless (); INSERT INTO columnless DEFAULT VALUES"
    )
    profile_types(project, *POSTGRES)
    assert project.profile()["columnless"][None, "row_count"] == 1


@on("mysql")
def test_a_profile_of_mysql_s_types_succeeds(project):
    profile_types(project, *MYSQL)


@on("trino", "athena")
def test_a_profile_of_trino_s_types_succeeds(project):
    profile_types(project, *TRINO)


@on("files", "duckdb")
def test_a_profile_of_duckdb_s_types_succeeds(project):
    columns = {"list": "INT[]", "struct": "STRUCT(a INT)", "map": "MAP(INT, INT)", "blob": "BLOB", "id": "UUID"}
    values = ["[1]", "{a: 1}", "{1=2}", "a", "3f2b8c1e-9d4a-4e6b-8a57-0c1d2e3f4a5b"]
    project.database.write("t", columns, [values, values, [None] * 5])
    found = project.profile()["t"]
    assert [(found[name, "null_count"], found[name, "distinct_count"]) for name in columns] == [(1, 1)] * 5


@on("postgres")
def test_a_domain_is_measured_as_the_type_beneath_it(project):
    project.database.execute("CREATE DOMAIN tiny AS real; CREATE DOMAIN moment AS timestamptz")
    project.database.write("t", {"f": "tiny", "at": "moment"}, [(1.1, AT)])
    checks = [metric("max", "f"), rule("between", "f", max=1.1)]
    assert project.values("t", checks, strategy="incremental", time="at") == [1.1, 0]


@on("postgres", "mysql", "trino")
def test_the_padding_of_a_char_column_is_no_part_of_its_value(project):
    project.database.write("t", {"code": "char(5)"}, [("ab",), ("AB",)])
    checks = [metric("max_length", "code"), rule("accepted_values", "code", values=["ab"])]
    assert project.values("t", [*checks, rule("matches", "code", pattern="b$")]) == [2, 1, 1]


def times_off_the_calendar(project, odd):
    rows = [(text, text) for text in (*odd, "2025-03-30")]
    project.database.write("t", {"wall": "timestamp", "day": "date"}, rows)
    for name in ("wall", "day"):
        checks = [metric("null_count", name), metric("freshness", name), metric("row_count", bucket="day")]
        checks += [rule("type", name, type="date"), metric("row_count", lookback="1d", anchor="data")]
        assert project.values("t", checks, time=name) == [0, 30, 1, len(odd), 1]
        past = project.scan("t", checks[2:3], since=AT - timedelta(days=3000), time=name).results
        assert [(result.time, result.value) for result in past] == [(datetime(2025, 3, 30, tzinfo=UTC), 1)]


@on("files", "duckdb", "postgres")
def test_infinite_times_are_in_no_window(project):
    times_off_the_calendar(project, ["-infinity", "infinity"])


@on("mysql")
def test_zero_dates_are_in_no_window(project):
    times_off_the_calendar(project, ["0000-00-00", "2020-00-00", "2025-04-00"])
    groups = {"0000-00-00": 1, "2020-00-00": 1, "2025-04-00": 1, "2025-03-30": 1}
    assert project.values("t", [metric("row_count", group_by=["day"])]) == [groups]


def test_the_end_of_time_can_be_a_group(project):
    project.database.write("t", {"until": "timestamp"}, [(datetime.max,)])
    [groups] = project.values("t", [metric("row_count", group_by=["until"])])
    assert [(key[:19], rows) for key, rows in groups.items()] == [("9999-12-31T23:59:59", 1)]


@on("duckdb", "trino")
def test_the_last_nanosecond_of_a_day_stays_in_that_day(project):
    kind = "TIMESTAMP_NS" if project.database.dialect == "duckdb" else "timestamp(9)"
    project.database.write("t", {"at": kind}, [(f"2025-03-{day} 23:59:59.999999999",) for day in (29, 30)])
    results = project.scan("t", [metric("row_count", bucket="day")], time="at").results
    assert [(result.time.day, result.value) for result in results] == [(29, 1), (30, 1)]


def test_a_time_that_does_not_fit_its_format_is_an_error(project):
    project.database.write("t", {"day": "text"}, [("30.03.2025",), ("top secret",)])
    [error] = project.values("t", [metric("row_count", lookback="2d")], time={"column": "day", "format": "%d.%m.%Y"})
    assert "The statement failed" in error
    assert "secret" not in error
