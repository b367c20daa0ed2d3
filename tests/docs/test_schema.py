import json

import pytest
from click.testing import CliRunner
from jsonschema import Draft7Validator

from rowbell.cli import rowbell
from rowbell.errors import UsageError
from rowbell.stages.configure import load_config
from tests.docs.examples import schema_mistakes

ENVIRONMENT = {"LIMIT": "5", "LEVEL": "info", "WAIT": "4h", "ON": "true", "HOOK": "https://example.com/x"}
SOURCE = "sources: {lake: {files: {t: t.csv}}}\n"


def with_check(check):
    return SOURCE + f"tables: [{{table: t, time: ts, checks: [{check}]}}]"


def test_the_command_prints_a_valid_schema():
    Draft7Validator.check_schema(json.loads(CliRunner().invoke(rowbell, ["schema"]).stdout))


@pytest.mark.parametrize(
    "text",
    [
        with_check("{metric: row_count, expect: auto, group_by: region, tags: 2026}"),
        with_check("{metric: row_count, expect: {change: {max: 5}, versus: 7d}, where: }"),
        with_check("{metric: row_count, expect: {change: {max: 5}, versus: {average: 7d}}}"),
        with_check("{metric: count, column: a, of: true}, {metric: percent, column: a, of: {in: [1, x]}}"),
        with_check("{rule: accepted_values, column: 7, values: x}, {rule: unique, columns: a, unit: percent}"),
        with_check("{rule: between, column: a, min: 2026-01-01}, {metric: freshness, time: {column: a, format: '%Y'}}"),
        with_check(
            "{metric: row_count, expect: {max: '${LIMIT}'}, severity: '${LEVEL}', delay: '${WAIT}', enabled: '${ON}'}"
        ),
        with_check("{metric: row_count, notify: {webhook: '${HOOK}'}}"),
        SOURCE + "defaults: {column: a, severity: info}\ntables: [{table: t, checks: [{metric: sum}]}]",
        SOURCE
        + "tables:\nnotify: {email: ana@example.com}\nholidays: US\ncalendar: {from: 2026-01-01, to: 2026-01-02}",
        "sources: {a: {url: 'duckdb:///a', profile: }, b: {url: 'duckdb:///b', profile: true}}",
        "sources: {a: {url: 'duckdb:///a', profile: {overrides: {s: skip, s.t: {row_count: iqr, expect: skip}}}}}",
    ],
)
def test_what_loads_satisfies_the_schema(text, tmp_path):
    (path := tmp_path / "rowbell.yaml").write_text(text)
    load_config(path, ENVIRONMENT)
    assert schema_mistakes(text) == []


@pytest.mark.parametrize(
    "text",
    [
        SOURCE + "tabels: []",
        SOURCE + "tables: [{checks: []}]",
        SOURCE + "defaults: {severty: info}",
        "sources: {lake: {files: {t: {path: t.csv, delimeter: ';'}}}}",
        with_check("{metric: rowcount}"),
        with_check("{metric: not_null, column: a}"),
        with_check("{column: a}"),
        with_check("{metric: row_count, rule: not_null}"),
        with_check("{metric: row_count, column: a}"),
        with_check("{metric: row_count, expect: automatic}"),
        with_check("{metric: row_count, expect: {maximum: 1}}"),
        with_check("{metric: row_count, expect: {max: many}}"),
        with_check("{metric: row_count, lookback: 2 days}"),
        with_check("{metric: row_count, severity: high}"),
        with_check("{rule: format, column: a, format: mail}"),
    ],
)
def test_the_schema_flags_the_slips_that_the_loader_refuses(text, tmp_path):
    (path := tmp_path / "rowbell.yaml").write_text(text)
    with pytest.raises(UsageError):
        load_config(path, ENVIRONMENT)
    assert schema_mistakes(text)
