from typing import NamedTuple

import pytest

from rowbell.config.source import Source
from rowbell.sources.files import Files


class Read(NamedTuple):
    columns: dict
    rows: list

    @property
    def types(self):
        return {name: column.type for name, column in self.columns.items()}


@pytest.fixture
def engine_for():
    engines = []

    def make(path, **options):
        engines.append(Files(Source(files={"t": {"path": str(path), **options}})))
        return engines[-1]

    yield make
    for engine in engines:
        engine.close()


@pytest.fixture
def table(engine_for):
    """Reads a path whole. Times with a zone come back as text in UTC."""

    def read(path, pick=None, **options):
        engine = engine_for(path, **options)
        relation = engine.relation("t", pick and [file for file in engine.files("t") if pick(file)])
        zoned = [f'"{c.name}"::VARCHAR AS "{c.name}"' for c in relation.columns if c.type == "timestamptz"]
        shown = f"* REPLACE ({', '.join(zoned)})" if zoned else "*"
        rows = engine.run(f"SELECT {shown} FROM {engine.sql(relation.expression)}").rows
        assert relation.rows == len(rows)
        return Read({column.name: column for column in relation.columns}, rows)

    return read


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def read(table, write):
    return lambda content, name="t.csv", **options: table(write(name, content), **options)


@pytest.fixture
def parquet(tmp_path):
    """The bytes of a query's answer as Parquet."""
    import duckdb

    with duckdb.connect() as db:

        def make(query):
            db.execute(f"COPY ({query}) TO '{(path := tmp_path / '.made')}' (FORMAT parquet)")
            return path.read_bytes()

        yield make
