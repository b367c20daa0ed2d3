"""From one test as a project writes it, with its `where`, severity and thresholds, to checks."""

import inspect
import re
from collections.abc import Iterator, Mapping
from typing import Any

from rowbell.importers import sql
from rowbell.importers.dbt import dbt_expectations, dbt_utils  # noqa: F401 (they register their translations)
from rowbell.importers.dbt.generic import TRANSLATIONS, Counted, Test, column
from rowbell.importers.dbt.relations import Relation, Relations
from rowbell.importers.dbt.templates import Templates
from rowbell.importers.draft import NoEquivalent, Written
from rowbell.importers.reading import listed, truth

CONFIG = ("severity", "tags", "enabled", "where", "limit", "warn_if", "error_if", "fail_calc")
# These change how dbt stores or shows failures, not what fails.
IDLE = ("store_failures", "store_failures_as", "meta", "database", "schema", "alias", "description", "name", "config")
TABLES = ("to", "compare_model")
THRESHOLD = re.compile(r"\s*(>=|>|!=|<>)\s*(\d+)\s*")


def named(written: Any) -> tuple[str, dict[str, Any]]:
    """Which generic test it is, and all else that is written for it."""
    if isinstance(written, str):
        return written, {}
    if isinstance(written, dict) and "test_name" in written:
        return str(written["test_name"]), {key: value for key, value in written.items() if key != "test_name"}
    if isinstance(written, dict) and len(written) == 1:
        ((kind, body),) = written.items()
        if isinstance(body, dict | None):
            return kind, dict(body or {})
    raise NoEquivalent("it is not written as a test. Check its indentation")


def checks_of(
    kind: str, body: dict[str, Any], name: str, relation: Relation, relations: Relations, dialect: str | None
) -> list[Written]:
    project, render = relations.project, relations.templates.render
    general = [project.settings(key, (*relation.folders, name)) for key in ("tests", "data_tests")]
    levels = [*general, body, _mapping(body, "config")]
    config = {key: render(level[key]) for level in levels for key in CONFIG if key in level}
    if not truth(config.get("enabled", True)):
        raise NoEquivalent("it is disabled in dbt")
    if f"test_{kind}" in project.macros:
        raise NoEquivalent("it is the project's own generic test")
    if kind not in TRANSLATIONS:
        raise NoEquivalent("Rowbell has no translation of this test")
    if str(config.get("fail_calc", "count(*)")).lower() != "count(*)":
        raise NoEquivalent("it has its own fail_calc")

    table = relations.table(relation)
    given = {key: value for key, value in body.items() if key not in (*CONFIG, *IDLE, "arguments")}
    arguments = _rendered(given | _mapping(body, "arguments"), table, relations, dialect)
    groups = [column(each) for key in ("group_by", "group_by_columns") for each in listed(arguments.pop(key, None))]
    test = Test(table, sql.every(config.get("where"), arguments.pop("row_condition", None)), dialect)
    found = _translated(kind, test, arguments)
    if groups and isinstance(found, Counted):
        raise NoEquivalent("it has group_by")
    tags = list(dict.fromkeys(str(tag) for level in levels for tag in render(listed(level.get("tags")))))
    return [
        {"name": name + suffix} | check | {"where": check.get("where", test.where), "group_by": groups}
        | {"severity": severity, "tags": tags}
        for suffix, severity, most in _levels(config)
        for check in [_held(found, most)]
    ]  # fmt: skip


def _mapping(body: Mapping[str, Any], key: str) -> dict[str, Any]:
    if not isinstance(value := body.get(key) or {}, dict):
        raise NoEquivalent(f"its '{key}' is not a mapping")
    return value


def _rendered(given: dict[str, Any], table: str, relations: Relations, dialect: str | None) -> dict[str, Any]:
    """`ref` and `source` give a table's name where the argument is a table, and SQL elsewhere."""

    def in_sql(find: Any) -> Any:
        return lambda *names, **options: sql.table(find(*names, **options), dialect)

    as_names = Templates(**relations.names, ref=relations.ref, source=relations.source)
    as_sql = Templates(
        **relations.names, ref=in_sql(relations.ref), source=in_sql(relations.source), this=sql.table(table, dialect)
    )
    return {key: (as_names if key in TABLES else as_sql).render(value, calls=True) for key, value in given.items()}


def _translated(kind: str, test: Test, arguments: dict[str, Any]) -> Counted | Written:
    parameters = dict(list(inspect.signature(TRANSLATIONS[kind]).parameters.items())[1:])
    arguments = {key: value for key, value in arguments.items() if value is not None}
    if unknown := sorted(arguments.keys() - parameters.keys()):
        raise NoEquivalent(f"its argument '{unknown[0]}' has no equivalent")
    for key, parameter in parameters.items():
        if key not in arguments and parameter.default is parameter.empty:
            raise NoEquivalent(f"its argument '{key}' is missing")
        if key in arguments and parameter.annotation is str:
            arguments[key] = str(arguments[key])
    return TRANSLATIONS[kind](test, **arguments)


def _levels(config: Mapping[str, Any]) -> Iterator[tuple[str, str, int]]:
    """dbt errs past `error_if`, unless the severity is warn, and else warns past `warn_if`."""
    if (severity := str(config.get("severity", "error")).lower()) not in ("error", "warn"):
        raise NoEquivalent(f"its severity '{severity}' is neither error nor warn")
    warn, error = (_most(config, key) for key in ("warn_if", "error_if"))
    if severity == "warn":
        yield "", "warning", warn
        return
    yield "", "critical", error
    if warn < error:
        yield " (warn)", "warning", warn


def _most(config: Mapping[str, Any], key: str) -> int:
    """The most failures that are let pass."""
    found = THRESHOLD.fullmatch(str(config.get(key, "!= 0")))
    if not found or (found[1] in ("!=", "<>") and int(found[2])):
        raise NoEquivalent(f"its {key} '{config[key]}' is not an upper limit")
    most = int(found[2]) - (found[1] == ">=")
    if most and config.get("limit") is not None:
        raise NoEquivalent(f"it has both a limit and {key}")
    return most


def _held(found: Counted | Written, most: int) -> Written:
    if not isinstance(found, Counted):
        if most:
            raise NoEquivalent("warn_if and error_if count failing rows, and this test becomes one number")
        return found
    check = (most and found.exact) or found.check
    return check | {"expect": {"max": most}} if most or "metric" in check else check
