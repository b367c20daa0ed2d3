"""What goes wrong is told clearly, costs no other check its result, and shows no password and no cell."""

import secrets
import socket
import ssl
import sys
import threading
from base64 import b64decode
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import trustme

from rowbell.config.source import Source
from rowbell.errors import MeasureError, SourceError, TimedOut, UsageError
from rowbell.sources import open_engine
from tests.engines.project import on
from tests.engines.samples import metric, rule
from tests.servers import free_port

ROWS = metric("row_count")
ENDLESS = "SELECT sum(a.n * b.n + c.n * d.n) FROM {0} a, {0} b, {0} c, {0} d"
PASSWORD = "p@ss/wörd#1"


def engine_at(url):
    return open_engine(Source(url=url), {}.__getitem__)


@pytest.fixture
def table(project):
    project.database.write("t", {"n": "int", "word": "text"}, [(1, "top secret"), (2, "b")])


@pytest.fixture
def guest(project, table):
    """Makes a user who may read `t` and not `hidden`. Gives the URL for a password."""
    database, user = project.database, f"guest_{secrets.token_hex(4)}"
    database.write("hidden", {"n": "int"})
    scheme, _, address = database.source["url"].replace("://", "@").split("@")
    if scheme == "mysql":
        database.execute(f"CREATE USER {user} IDENTIFIED BY '{PASSWORD}'")
    else:
        database.execute(f"CREATE USER {user} PASSWORD '{PASSWORD}'; GRANT USAGE ON SCHEMA {database.schema} TO {user}")
    database.execute(f"GRANT SELECT ON t TO {user}")
    yield lambda password: f"{scheme}://{user}:{password}@{address}"
    database.execute(f"DROP USER {user}" if scheme == "mysql" else f"DROP OWNED BY {user}; DROP USER {user}")


def test_a_bad_check_costs_no_other_its_result(project, table):
    bad = [metric("sql", expression="no_such_function(n)"), ROWS | {"where": "nothing > 1"}, metric("avg", "word")]
    unknown, unbound, unsuited, *rest = project.values("t", [*bad, metric("sum", "n"), ROWS])
    assert "no_such_function" in unknown.lower()
    assert "nothing" in unbound
    assert "needs a number column" in unsuited
    assert rest == [3, 2]


def test_an_expression_that_is_no_aggregate_is_an_error(project, table):
    error, rows = project.values("t", [metric("sql", expression="n"), ROWS])
    assert "The statement failed" in error
    assert rows == 2


def test_an_error_quotes_no_cell(project, table):
    # MySQL casts any text to a number without a word, but refuses it as a path.
    sql = "extractvalue('', word) = 1" if project.database.dialect == "mysql" else "cast(word AS int) = 1"
    verdicts = project.scan("t", [rule("condition", sql=sql)])
    assert [result.outcome for result in verdicts.results] == ["error"]
    assert "secret" not in repr((verdicts.results, verdicts.statements))


def test_a_missing_table_is_named_with_the_nearest_one(project):
    project.database.write("orders", {"n": "int"})
    trouble = project.scan("order", [ROWS]).trouble
    assert trouble.scope == "table"
    assert "orders'?" in trouble.message


@on("postgres", "mysql")
def test_select_on_a_table_is_the_only_right_needed(project, guest):
    project.source["url"] = guest(PASSWORD)
    assert project.values("t", [ROWS, metric("median", "n")]) == [2, 1.5]
    assert project.scan("hidden", [ROWS]).trouble.scope == "table"


@on("postgres", "mysql")
def test_a_wrong_password_is_the_source_s_trouble_and_is_not_shown(project, guest):
    project.source["url"] = guest("hunter2")
    verdicts = project.scan("t", [ROWS])
    assert verdicts.trouble.scope == "source"
    assert "password" in verdicts.trouble.message
    assert "hunter2" not in repr(verdicts)


@pytest.mark.parametrize("scheme", ["postgresql", "mysql", "mariadb"])
def test_an_unreachable_host_is_named(scheme):
    port = free_port()
    with pytest.raises(SourceError, match=f"127.0.0.1:{port} cannot be reached: .*refused") as raised:
        engine_at(f"{scheme}://ana:hunter2@127.0.0.1:{port}/shop").listing()
    assert "hunter2" not in str(raised.value)


def test_an_unreachable_trino_is_named(monkeypatch):
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    port = free_port()
    with pytest.raises(SourceError, match=f"127.0.0.1:{port} cannot be reached: .*refused") as raised:
        engine_at(f"trino://ana:hunter2@127.0.0.1:{port}/hive").relation("t")
    assert "hunter2" not in str(raised.value)


def test_a_password_goes_to_trino_only_once_its_certificate_is_trusted(tmp_path, monkeypatch):
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    authority, context, offered = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH), []
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")

    class Gate(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            offered.append(b64decode(self.headers["Authorization"].split()[1]))
            self.send_error(401)

    with HTTPServer(("127.0.0.1", 0), Gate) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"trino://ana:hunter2@127.0.0.1:{server.server_port}/hive"
        with pytest.raises(SourceError, match="certificate verify failed"):
            engine_at(url).listing()
        assert not offered
        with pytest.raises(SourceError, match="refused the user or the password"):
            engine_at(f"{url}?ssl_ca={tmp_path / 'ca.pem'}").listing()
        server.shutdown()
    assert offered == [b"ana:hunter2"]


def test_a_mysql_that_never_greets_is_given_up_on(monkeypatch):
    monkeypatch.setattr("rowbell.sources.mysql.CONNECT_SECONDS", 0.05)
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(SourceError, match="timed out"):
        engine_at(f"mysql://ana@127.0.0.1:{silent.getsockname()[1]}/shop").listing()


@pytest.mark.parametrize(
    ("url", "advice"),
    [
        ("mysql://ana@127.0.0.1/shop?sslmode=required", "Did you mean 'ssl_mode'"),
        ("mysql://ana@127.0.0.1/shop?ssl_mode=yes", "must be one of: preferred"),
        ("trino://127.0.0.1", "needs a user and a catalog"),
        ("trino://ana:hunter2@127.0.0.1/hive?ssl=false", "only over TLS"),
        ("athena://eu-west-1/shop?work_group=a", "Did you mean 'workgroup'"),
        ("athena://key:hunter2@eu-west-1/shop", "athena://REGION/DATABASE"),
        ("athena://eu-west-1/shop?catalog=other", "catalog_id"),
    ],
)
def test_a_url_that_cannot_work_is_refused_before_connecting(url, advice):
    with pytest.raises(SourceError, match=advice):
        engine_at(url)


@pytest.mark.parametrize(("scheme", "driver", "extra"), [("mariadb", "pymysql", "mysql"), ("trino", "trino", "trino")])
def test_a_missing_driver_is_named_with_its_extra(monkeypatch, scheme, driver, extra):
    monkeypatch.setitem(sys.modules, driver, None)
    monkeypatch.delitem(sys.modules, f"rowbell.sources.{extra}", raising=False)
    with pytest.raises(SourceError, match=rf"needs {driver}\. .*\[{extra}\]"):
        engine_at(f"{scheme}://ana@127.0.0.1/shop")


@on("duckdb", "postgres", "mysql", "trino")
def test_a_statement_is_stopped_at_the_timeout_and_the_next_one_runs(database):
    database.write("t", {"n": "int"}, [(n,) for n in range(1000)])
    source = Source(**database.source).model_copy(update={"timeout": timedelta(seconds=1), "connections": 1})
    engine, name = open_engine(source, {}.__getitem__), database.name("t")
    with pytest.raises(TimedOut):
        engine.run(ENDLESS.format(name))
    assert engine.run("SELECT 1").rows == [(1,)]
    engine.close()


@on("duckdb", "postgres", "mysql", "trino")
def test_an_interrupt_stops_a_running_statement(database):
    database.write("t", {"n": "int"}, [(n,) for n in range(1000)])
    with closing(engine_at(**database.source)) as engine, ThreadPoolExecutor() as pool:
        running = pool.submit(engine.run, ENDLESS.format(database.name("t")))
        while wait([running], timeout=0.05).not_done:
            engine.interrupt()
        assert isinstance(running.exception(), MeasureError)


def test_a_where_with_a_second_statement_is_refused(project, table):
    with pytest.raises(UsageError, match="one SQL expression"):
        project.scan("t", [ROWS | {"where": "true; DELETE FROM t"}])


@on("postgres", "mysql")
def test_a_where_that_calls_a_function_which_writes_is_an_error(project, table):
    database = project.database
    database.write("log", {"n": "int"})
    write = f"INSERT INTO {database.name('log')} VALUES (1)"
    body = {"mysql": f"DETERMINISTIC BEGIN {write}; RETURN 1; END", "postgres": f"AS '{write}; SELECT 1' LANGUAGE sql"}
    database.execute(f"CREATE FUNCTION logged() RETURNS int {body[database.dialect]}")
    [error] = project.values("t", [ROWS | {"where": f"{database.name('logged')}() = 1"}])
    assert "read only transaction" in error.lower().replace("-", " ")
    assert database.execute("SELECT count(*) FROM log") == [(0,)]
