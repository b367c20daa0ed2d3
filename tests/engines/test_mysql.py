"""What only MySQL and MariaDB do."""

from contextlib import closing
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
import trustme

from rowbell.config.source import Source
from rowbell.errors import SourceError
from rowbell.sources import open_engine
from tests import servers
from tests.engines.databases import MySQL
from tests.engines.project import Project, on
from tests.engines.samples import metric, rule

ROWS = metric("row_count")


@on("mysql")
def test_text_is_exact_in_any_character_set(project):
    columns = {"latin": "varchar(9) CHARACTER SET latin1", "wide": "varchar(9) CHARACTER SET utf16"}
    project.database.write("t", columns, [("é", "é"), ("É", "e"), ("é ", "é"), ("e", "😀")])
    checks = [metric("distinct_count", "latin"), rule("accepted_values", "latin", values=["é", "😀"])]
    checks += [rule("compare", "latin", op="=", other="wide"), rule("references", "latin", table="t", other="wide")]
    checks += [rule("matches", "latin", pattern="^é$"), metric("max_length", "wide"), ROWS | {"group_by": ["latin"]}]
    assert project.values("t", checks) == [4, 3, 3, 2, 3, 1, {"é": 1, "É": 1, "é ": 1, "e": 1}]


@on("mysql")
def test_unsigned_numbers_neither_overflow_nor_refuse_to_be_subtracted(project):
    most = 2**64 - 1
    project.database.write("t", {"n": "bigint unsigned"}, [(most,), (most - 1,), (most - 2,)])
    checks = [metric(name, "n") for name in ("sum", "median", "stddev")] + [metric("sql", expression="min(n - n - 1)")]
    assert project.values("t", checks) == [3 * most - 3, most - 1, 1, -1]


@on("mysql")
def test_tinyint_1_is_a_boolean_unless_the_url_says_otherwise(project):
    project.database.write("t", {"flag": "tinyint(1)"}, [(0,), (1,), (2,)])
    checks = [metric("count", "flag", of="true"), rule("type", "flag", type="boolean"), ROWS | {"group_by": ["flag"]}]
    *found, total = project.values("t", [*checks, metric("sum", "flag")])
    assert found == [2, 1, {False: 1, True: 1, 2: 1}]
    assert "?tinyint1=integer" in total
    project.source["url"] = project.database.source["url"] + "?tinyint1=integer"
    assert project.values("t", [metric("sum", "flag")]) == [3]


@on("mysql")
def test_enums_sets_bits_and_bytes_can_be_groups(project):
    columns = {"size": "enum('S','m')", "tags": "set('a','b')", "bit": "bit(1)", "mask": "bit(9)", "id": "binary(1)"}
    project.database.write("t", columns)
    project.database.execute("INSERT INTO t VALUES ('S', 'a,b', 1, 257, x'fe'), ('m', '', 0, 1, x'ff')")
    groups = project.values("t", [ROWS | {"group_by": [name]} for name in columns])
    assert [set(each) for each in groups] == [{"S", "m"}, {"a,b", ""}, {True, False}, {"101", "1"}, {"FE", "FF"}]
    checks = [rule("accepted_values", "size", values=["S", "M"]), metric("count", "bit", of="true")]
    checks += [metric("top_value_percent", "bit", group_by=["bit"]), rule("accepted_values", "bit", values=[True])]
    assert project.values("t", checks) == [1, 1, {True: 100, False: 100}, 1]


@on("mysql")
@pytest.mark.parametrize("zone", ["America/New_York", "Australia/Lord_Howe", "Asia/Kolkata"])
def test_zones_need_no_time_zone_tables(project, zone):
    moments = [datetime(1995, 1, 1, tzinfo=UTC) + timedelta(hours=499 * n, microseconds=n) for n in range(700)]
    moments += [datetime(2025, 3, 9, 7, tzinfo=UTC) + timedelta(microseconds=tick) for tick in (-1, 0)]
    rows = [(moment, moment.astimezone(ZoneInfo(zone)).replace(tzinfo=None)) for moment in moments]
    project.database.write("t", {"instant": "timestamptz", "wall": "timestamp"}, rows)
    checks = [rule("compare", "instant", op=op, other="wall") for op in ("=", "!=")]
    assert project.values("t", checks, timezone=zone) == [0, len(rows)]


@pytest.fixture(scope="module")
def odd_server():
    """A server of its own, with TLS and settings that would mislead. Gives it and its authority's certificate."""
    authority = trustme.CA()
    with servers.scratch_folder() as folder:
        authority.cert_pem.write_to_path(folder / "ca.pem")
        issued = authority.issue_cert("db.example.com", key_type=trustme.KeyType.RSA)
        issued.private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
        options = [f"--ssl-cert={folder / 'server.pem'}", f"--ssl-key={folder / 'server.pem'}"]
        options += ["--sql-mode=ANSI,NO_BACKSLASH_ESCAPES,PAD_CHAR_TO_FULL_LENGTH", "--default-time-zone=+09:00"]
        with servers.own_mysql(*options) as url, closing(MySQL(url)) as database:
            database.execute("SET GLOBAL sql_select_limit = 1")
            rows = [("C:\\temp", datetime(2025, 3, 31, 5, tzinfo=UTC)), ("it's", None)]
            database.write("t", {"path": "char(20)", "at": "timestamptz"}, rows)
            yield database, folder / "ca.pem"


def test_the_server_s_settings_change_no_result(odd_server, tmp_path):
    checks = [rule("accepted_values", "path", values=["C:\\temp", "it's"]), rule("matches", "path", pattern=r"\\t")]
    checks += [metric("freshness", "at"), ROWS | {"group_by": ["path"]}, metric("sql", expression="count(at) / 3")]
    assert Project(tmp_path, odd_server[0]).values("t", checks) == [0, 1, 1, {"C:\\temp": 1, "it's": 1}, 1 / 3]


@pytest.mark.parametrize(
    ("options", "outcome"),
    [
        ("", "encrypted"),
        ("ssl_mode=disabled", "plain"),
        ("ssl_mode=required", "encrypted"),
        ("ssl_mode=verify_ca&ssl_ca={ca}", "encrypted"),
        ("ssl_mode=verify_ca", "certificate verify failed"),
        ("ssl_ca={ca}", "mismatch"),
        ("ssl_ca={ca}.gone", "cannot be read"),
    ],
)
def test_tls_is_as_strict_as_the_url_asks(odd_server, options, outcome):
    database, ca = odd_server
    url = f"{database.source['url']}?{options.format(ca=ca)}"
    try:
        with closing(open_engine(Source(url=url), {}.__getitem__)) as engine:
            found = "encrypted" if engine.run("SHOW SESSION STATUS LIKE 'Ssl_cipher'").rows[0][1] else "plain"
    except SourceError as error:
        found = str(error)
    assert outcome in found
