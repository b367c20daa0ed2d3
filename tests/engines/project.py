"""Runs checks as users do, from a rowbell.yaml, and holds what they give to the oracle."""

import math
from datetime import date
from pathlib import Path

import pytest
import yaml

from rowbell.messages import Request, new_job_id
from rowbell.stages.local import Folder
from tests.engines import oracle
from tests.engines.samples import AT


def on(*engines):
    """Runs a test on these engines alone."""
    return pytest.mark.parametrize("database", engines, indirect=True)


# For costly tests of SQL alone. Athena's is Trino's, and would run on the same server.
on_each_dialect = on("files", "duckdb", "postgres", "mysql", "trino")


class Project:
    def __init__(self, folder, database):
        self.path, self.database = Path(folder) / "rowbell.yaml", database
        self.source = {}  # keys to put over the database's own

    def write(self, table):
        for each in (table, *table.others.values()):
            self.database.write(each.name, each.columns, each.rows)
        return table

    def run(self, tables, at=AT, **request):
        """The verdicts on entries of `tables:`, which need no `source`."""
        entries = [{**entry, "source": "db", "table": self.database.name(entry["table"])} for entry in tables]
        document = {"sources": {"db": self.database.source | self.source}, "tables": entries}
        self.path.write_text(yaml.dump(_plain(document), Dumper=yaml.CSafeDumper, sort_keys=False))
        folder = Folder(self.path, fetch_secret={}.__getitem__, clock=lambda: at)
        request = Request(job_id=new_job_id(at), at=at, **{"pinned": True} | request)
        return folder.run(request, [], lambda done, total: None)

    def scan(self, table, checks, at=AT, since=None, **keys):
        """The verdicts on one table. Its checks are named by their numbers, and `keys` go on its entry."""
        checks = [{"name": str(number), "expect": "none", **check} for number, check in enumerate(checks)]
        [verdicts] = self.run([{"table": table, "checks": checks, **keys}], at, since=since)
        return verdicts

    def values(self, table, checks, at=AT, **keys):
        """Each check's one value, or its error's message. A grouped check gives them by its first group column."""
        results = self.scan(table, checks, at, **keys).results
        found = [{} for _ in checks]
        for result in results:
            group = next(iter(result.group.values())) if result.group else ()
            found[int(result.check)][group] = result.message if result.outcome == "error" else result.value
        return [each.get((), each) for each in found]

    def profile(self, **keys):
        """Values by table, then by column and statistic, of all the tables in the database's schema."""
        self.source["profile"] = {"schemas": [self.database.schema], "full_scan": True, **keys}
        found = {}
        for verdicts in self.run([]):
            assert not verdicts.trouble
            checks = {check.name: check for check in verdicts.table.checks}
            found[verdicts.table.table.partition(".")[2]] = {
                (checks[r.check].column, checks[r.check].metric): r.message if r.outcome == "error" else r.value
                for r in verdicts.results
            }
        return found

    def conforms(self, table, checks, **keys):
        differences = self.differences(table, checks, **keys)
        assert not differences, "\n".join(differences[:40])

    def differences(self, table, checks, at=AT, since=None, **keys):
        """Where a first scan of an oracle.Table, already written, differs from the oracle. Empty if nowhere."""

        def named(check):
            key = "other" if check.get("metric") == "row_count_difference" else "table"
            return check | {key: self.database.name(table.others[check[key]].name)} if key in check else check

        keys = {"timezone": table.timezone, **({"time": table.time} if table.time else {}), **keys}
        if any(check.get("rule") == "schema" for check in checks):
            keys["columns"] = oracle.declarations(table)
        verdicts = self.scan(table.name, [*map(named, checks)], at, since, **keys)
        assert not verdicts.trouble, verdicts.trouble
        found = [{} for _ in checks]
        for result in verdicts.results:
            found[int(result.check)][result.time, tuple(result.group.values())] = result
        return [
            f"{check}: {difference}"
            for check, results in zip(checks, found, strict=True)
            for difference in _differences(results, oracle.points(check, table, at, since), _tolerance(check, table))
        ]


def _tolerance(check, table):
    """A 4-byte 1.1 is 1.10000002 in a sum, and the oracle's rows hold what was typed."""
    approximate = check.get("metric") not in ("min", "max", "value")
    return 1e-6 if approximate and table.columns.get(check.get("column")) == "single" else 1e-9


def _differences(results, expected, tolerance):
    if not expected and all(result.outcome == "no_data" for result in results.values()):
        return
    for key in sorted(results.keys() | expected.keys(), key=str):
        result, wanted = results.get(key), expected.get(key, "no point")
        got = "no point" if result is None else oracle.ERROR if result.outcome == "error" else result.value
        if not agree(got, wanted, tolerance):
            yield f"at {key[0]} in {key[1]} expected {wanted}, but got {got} {result.message if result else ''}"


def agree(got, wanted, tolerance=1e-9):
    if got is None or wanted is None or isinstance(got, str) or isinstance(wanted, str):
        return got == wanted
    if isinstance(got, int) and not isinstance(wanted, float) and wanted == int(wanted):
        return got == wanted
    return math.isclose(got, wanted, rel_tol=tolerance, abs_tol=tolerance / 1000)


def _plain(value):
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_plain(each) for each in value]
    return str(value) if isinstance(value, str | date) else value
