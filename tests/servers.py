"""Throwaway database servers on 127.0.0.1, each a context manager that yields its URL.

`python -m tests.servers postgres|mysql|trino` runs one in the foreground.
"""

import argparse
import os
import pwd
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from functools import wraps
from glob import glob
from pathlib import Path

HOST = "127.0.0.1"
START_SECONDS = 300
TRINO_PREFIX = Path(__file__).parent.parent / ".cache" / "trino"


def unless_given(variable):
    """Turn a generator into a context manager that starts nothing when `variable` holds a URL."""

    def decorate(start):
        @contextmanager
        @wraps(start)
        def server():
            if url := os.environ.get(variable):
                yield url
            else:
                yield from start()

        return server

    return decorate


@unless_given("ROWBELL_TEST_POSTGRES")
def postgres():
    """`postgres` needs no password and every other role does. Text sorts by ICU, as on most real servers."""
    initdb = find_program(["initdb"], sorted(glob("/usr/lib/postgresql/*/bin"), reverse=True), part="postgres")
    programs = initdb.resolve().parent
    port = free_port()
    with scratch_folder() as folder:
        collation = ["--encoding=UTF8", "--locale=C", "--locale-provider=icu", "--icu-locale=en-US"]
        prepare([initdb, "--pgdata=data", "--username=postgres", "--no-sync", *collation], folder)
        (folder / "data" / "pg_hba.conf").write_text(
            f"host all postgres {HOST}/32 trust\nhost all all {HOST}/32 scram-sha-256\n"
        )
        command = [programs / "postgres", "-D", "data", "-h", HOST, "-p", str(port), "--unix_socket_directories="]
        command += ["--fsync=off", "--synchronous_commit=off", "--full_page_writes=off"]
        probe = [programs / "pg_isready", "--quiet", "-h", HOST, "-p", str(port), "-U", "postgres"]
        # A killed PostgreSQL leaves its shared memory behind; SIGQUIT is its quickest clean exit.
        with running(command, folder, lambda: subprocess.run(probe).returncode == 0, stop=signal.SIGQUIT):
            yield f"postgresql://postgres@{HOST}:{port}/postgres"


@unless_given("ROWBELL_TEST_MYSQL")
def mysql():
    with own_mysql() as url:
        yield url


@contextmanager
def own_mysql(*settings):
    """MariaDB or MySQL, whichever is installed. `root` needs no password, and no time-zone tables are loaded."""
    server = find_program(["mariadbd", "mysqld"], ["/usr/sbin"], part="mysql")
    port = free_port()
    with scratch_folder() as folder:
        options = ["--no-defaults", f"--datadir={folder / 'data'}"]
        if install := shutil.which("mariadb-install-db"):
            prepare([install, *options, "--auth-root-authentication-method=normal", "--skip-test-db"], folder)
        else:
            prepare([server, *options, "--initialize-insecure"], folder)
        command = [server, *options, f"--bind-address={HOST}", f"--port={port}", f"--socket={folder / 'socket'}"]
        command += ["--character-set-server=utf8mb4", "--innodb-flush-log-at-trx-commit=0", "--skip-log-bin"]
        command += ["--loose-mysqlx=OFF", *settings]
        with running(command, folder, lambda: mysql_greets(port)):
            yield f"mysql://root@{HOST}:{port}/mysql"


@unless_given("ROWBELL_TEST_TRINO")
def trino():
    """One node with a writable `memory` catalogue."""
    home = TRINO_PREFIX / "opt" / "trino-server"
    if not home.exists():
        raise missing("trino")
    port = free_port()
    # Trino accepts root, and `nobody` may be unable to read the repository that it is installed in.
    with scratch_folder(user=None) as folder:
        (folder / "plugin").mkdir()
        (folder / "plugin" / "memory").symlink_to(home / "plugin" / "memory")
        (folder / "etc" / "catalog").mkdir(parents=True)
        (folder / "etc" / "catalog" / "memory.properties").write_text(
            "connector.name=memory\nmemory.max-data-per-node=512MB\n"
        )
        (folder / "etc" / "config.properties").write_text(
            f"node.environment=test\nnode.bind-ip={HOST}\nnode.internal-address={HOST}\n"
            f"http-server.http.port={port}\nhttp-server.log.enabled=false\ndiscovery.uri=http://{HOST}:{port}\n"
        )
        # The optimising compiler costs more than it saves in a run of a few minutes.
        command = [TRINO_PREFIX / "bin" / "java", "-Xmx2G", "-XX:+UseG1GC", "-XX:TieredStopAtLevel=1"]
        command += ["-Djdk.attach.allowAttachSelf=true", "-Duser.timezone=UTC", "-Dfile.encoding=UTF-8"]
        command += ["-Dconfig=etc/config.properties", "-cp", home / "lib" / "*", "io.trino.server.TrinoServer"]
        with running(command, folder, lambda: trino_reads_a_table(port), user=None):
            yield f"trino://user@{HOST}:{port}/memory"


def mysql_greets(port):
    with suppress(OSError), socket.create_connection((HOST, port), timeout=5) as connection:
        return bool(connection.recv(1))
    return False


def trino_reads_a_table(port):
    """Trino says that it has started some seconds before it finds its own worker, so only a query tells."""
    from trino import dbapi, exceptions

    with suppress(exceptions.Error, exceptions.HttpError), dbapi.connect(HOST, port, "user", max_attempts=1) as client:
        cursor = client.cursor()
        cursor.execute("CREATE TABLE IF NOT EXISTS memory.default.ready AS SELECT 1 AS one").fetchall()
        cursor.execute("SELECT count(one) FROM memory.default.ready").fetchall()
        cursor.execute("DROP TABLE memory.default.ready").fetchall()
        return True
    return False


def find_program(names, folders, part):
    for name in names:
        if found := shutil.which(name, path=os.pathsep.join([*folders, os.environ["PATH"]])):
            return Path(found)
    raise missing(part)


def missing(part):
    return RuntimeError(
        f"No {part} server is installed. Run `scripts/install {part}`, or set ROWBELL_TEST_{part.upper()}."
    )


def free_port():
    with socket.create_server((HOST, 0)) as listener:
        return listener.getsockname()[1]


def account(user):
    """Arguments that make a subprocess drop root, which PostgreSQL and MySQL refuse to run as."""
    if user is None or os.geteuid() != 0:
        return {}
    entry = pwd.getpwnam(user)
    return {"user": entry.pw_uid, "group": entry.pw_gid, "extra_groups": []}


@contextmanager
def scratch_folder(user="nobody"):
    with tempfile.TemporaryDirectory(prefix="rowbell-server-") as folder:
        if owner := account(user):
            os.chown(folder, owner["user"], owner["group"])
        yield Path(folder)


def prepare(command, folder):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, **account("nobody"))
    if done.returncode:
        raise RuntimeError(f"{command[0]} failed:\n{done.stdout}{done.stderr}")


@contextmanager
def running(command, folder, is_ready, stop=signal.SIGKILL, user="nobody"):
    log = folder / "log"
    with log.open("w") as output:
        process = subprocess.Popen(
            command, cwd=folder, stdin=subprocess.DEVNULL, stdout=output, stderr=output, **account(user)
        )
    try:
        deadline = time.monotonic() + START_SECONDS
        while not is_ready():
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{command[0]} did not start:\n{log.read_text()[-4000:]}")
            time.sleep(0.1)
        yield
    finally:
        process.send_signal(stop)
        process.wait()


def main():
    servers = {"postgres": postgres, "mysql": mysql, "trino": trino}
    parser = argparse.ArgumentParser(description="Run a throwaway database server until interrupted.")
    parser.add_argument("server", choices=servers)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with suppress(KeyboardInterrupt), servers[parser.parse_args().server]() as url:
            print(url, flush=True)
            signal.pause()
    except RuntimeError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
