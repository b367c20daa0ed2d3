from contextlib import closing

import pytest

from tests.engines import databases
from tests.engines.athena import Athena
from tests.engines.project import Project

ENGINES = ("files", "duckdb", "postgres", "mysql", "trino", "athena")


@pytest.fixture(params=ENGINES)
def database(request, tmp_path, monkeypatch):
    """Each engine in turn. `on(...)` picks some."""
    make = {
        "files": lambda: databases.Parquet(tmp_path),
        "duckdb": lambda: databases.DuckDBFile(tmp_path),
        "postgres": lambda: databases.Postgres(request.getfixturevalue("postgres_url")),
        "mysql": lambda: databases.MySQL(request.getfixturevalue("mysql_url")),
        "trino": lambda: databases.Trino(request.getfixturevalue("trino_url")),
        "athena": lambda: Athena(request.getfixturevalue("trino_url"), monkeypatch),
    }
    with closing(make[request.param]()) as made:
        yield made


@pytest.fixture
def project(database, tmp_path):
    return Project(tmp_path, database)
