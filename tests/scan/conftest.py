import json
import sys
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime, timedelta

import pytest
import yaml

from rowbell import cli
from tests.engines import databases


@dataclass
class Ran:
    code: int
    out: str
    err: str

    @property
    def results(self):
        return json.loads(self.out)["results"]

    def of(self, check, field="value", **group):
        return [r[field] for r in self.results if r["check"] == check and group.items() <= r["group"].items()]

    def one(self, check, *fields):
        [values] = zip(*(self.of(check, field) for field in fields), strict=True)
        return values if len(fields) > 1 else values[0]

    def days(self, check, field="value", **group):
        return {
            t[5:10]: v for t, v in zip(self.of(check, "time", **group), self.of(check, field, **group), strict=True)
        }


class Shop:
    """A folder with one source, driven through the command line in this process."""

    def __init__(self, folder, database, monkeypatch, capfd):
        self.folder, self.database, self.monkeypatch, self.capfd = folder, database, monkeypatch, capfd
        self.tables, self.top, self.at = {}, {}, datetime(2026, 3, 1, 5)
        self.write = database.write
        monkeypatch.chdir(folder)

    def watch(self, table, checks, **keys):
        named = [{"name": name, **check} for name, check in checks.items()]
        self.tables[table] = {"table": self.database.name(table), **keys, "checks": named}

    def daily(self, table, first, counts, **more):
        """counts[n] rows at 09:00 on the nth day. `more` are text columns with one value."""
        start = datetime.fromisoformat(f"2026-{first} 09:00")
        rows = [(start + timedelta(days=n), *more.values()) for n, count in enumerate(counts) for _ in range(count)]
        self.write(table, {"at": "timestamp", **dict.fromkeys(more, "text")}, rows)

    def save(self):
        document = {**self.top, "sources": {"db": self.database.source}, "tables": list(self.tables.values())}
        (self.folder / "rowbell.yaml").write_text(yaml.safe_dump(json.loads(json.dumps(document)), sort_keys=False))

    def run(self, *arguments):
        if self.tables or "profile" in self.database.source:
            self.save()
        self.monkeypatch.setattr(sys, "argv", ["rowbell", *map(str, arguments)])
        self.capfd.readouterr()
        with pytest.raises(SystemExit) as stopped:
            cli.main()
        ran = Ran(stopped.value.code, *self.capfd.readouterr())
        assert "Traceback" not in ran.err, ran.err
        return ran

    def scan(self, *arguments, at=None):
        """At a time in 2026, or else a day after the last scan."""
        self.at = datetime.fromisoformat(f"2026-{at}") if at else self.at + timedelta(days=1)
        return self.run("scan", *arguments, "--at", self.at.isoformat(), "--format", "json")

    def backfill(self, since, at, *arguments):
        return self.run("backfill", "--since", since, "--at", f"2026-{at}", *arguments, "--format", "json")

    def reading(self, value, *arguments, **options):
        """Scans a table `gauge` that holds one number, `level`."""
        self.write("gauge", {"level": "float"}, [(value,)])
        return self.scan(*arguments, **options)

    def gauges(self, **expectations):
        self.watch(
            "gauge", {name: {"metric": "value", "column": "level", "expect": e} for name, e in expectations.items()}
        )

    def anomalies(self, *arguments):
        return json.loads(self.run("anomalies", "list", *arguments, "--format", "json").out)["anomalies"]


@pytest.fixture
def shop(request, tmp_path, monkeypatch, capfd):
    """On Parquet files, unless parametrised with "postgres" or "duckdb"."""
    make = {
        "files": lambda: databases.Parquet(tmp_path),
        "duckdb": lambda: databases.DuckDBFile(tmp_path),
        "postgres": lambda: databases.Postgres(request.getfixturevalue("postgres_url")),
    }
    with closing(make[getattr(request, "param", "files")]()) as database:
        yield Shop(tmp_path, database, monkeypatch, capfd)
