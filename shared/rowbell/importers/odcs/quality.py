"""The `quality` rules of a table or of a column."""

import re
from typing import Any, NamedTuple

from rowbell.config.document import Map
from rowbell.importers import sql
from rowbell.importers.draft import NoEquivalent, Written, beyond, number
from rowbell.importers.reading import listed

PLACEHOLDER = re.compile(r"\$?\{(object|table|model|property|column|field)\}")
SEVERITIES = {"info": "info", "low": "info", "warning": "warning", "warn": "warning", "medium": "warning"}
SEVERITIES |= dict.fromkeys(("error", "critical", "high", "fatal"), "critical")
# Each bound of an operator: its key, and the way to the next number if it is exclusive.
OPERATORS = {
    "mustBeGreaterThan": [("min", 1)],
    "mustBeGreaterOrEqualTo": [("min", 0)],
    "mustBeLessThan": [("max", -1)],
    "mustBeLessOrEqualTo": [("max", 0)],
    "mustBe": [("min", 0), ("max", 0)],
    "mustBeBetween": [("min", 1), ("max", -1)],  # the standard defines it as greater than and less than
}


class Subject(NamedTuple):
    table: str
    column: str | None
    columns: dict[str, str]  # the physical name of each property
    dialect: str | None

    @property
    def needed_column(self) -> str:
        if not self.column:
            raise NoEquivalent("it belongs to a property")
        return self.column


def quality_checks(rule: Map, subject: Subject) -> list[Written]:
    kind = rule.get("type") or ("sql" if "query" in rule else "library" if {"metric", "rule"} & rule.keys() else "text")
    if kind not in ("library", "sql"):
        raise NoEquivalent(f"it is written for {rule.get('engine')}" if kind == "custom" else "it is text for people")
    if rule.get("schedule") and str(rule.get("scheduler", "cron")).lower() != "cron":
        raise NoEquivalent(f"its scheduler is {rule['scheduler']}, not cron")
    if (severity := SEVERITIES.get(str(rule.get("severity", "warning")).lower())) is None:
        raise NoEquivalent(f"its severity '{rule['severity']}' is not info, warning or error")
    check = _query(rule, subject) if kind == "sql" else _metric(rule, subject)
    expect = _limits(rule, whole=kind == "library" and rule.get("unit") != "percent")
    if not expect and "rule" not in check and "rule" not in rule:
        raise NoEquivalent("it has no operator, such as mustBe")
    tags = [tag for tag in (*listed(rule.get("tags")), rule.get("dimension")) if isinstance(tag, str)]
    name = rule.get("name") or rule.get("id")
    rest = {"severity": severity, "schedule": rule.get("schedule"), "tags": tags}
    return [{"name": name and str(name)} | check | {"expect": expect or {"max": 0}} | rest]


def _limits(rule: Map, whole: bool) -> Written:
    limits: Written = {}
    for operator in (key for key in rule if key.startswith("must")):
        if operator == "mustNotBe" and whole and rule[operator] == 0:  # a count is never negative
            limits["min"] = 1
            continue
        if operator not in OPERATORS:
            raise NoEquivalent(f"{operator} is not a range")
        given = listed(rule[operator]) * (2 if operator == "mustBe" else 1)
        if len(given) != len(OPERATORS[operator]):
            raise NoEquivalent(f"{operator} has the wrong number of values")
        for (key, direction), bound in zip(OPERATORS[operator], given, strict=True):
            limits[key] = beyond(bound, direction, whole) if direction else number(bound)
    return limits


def _query(rule: Map, subject: Subject) -> Written:
    def filled(found: re.Match[str]) -> str:
        if found[1] in ("object", "table", "model"):
            return sql.table(subject.table, subject.dialect)
        return sql.name(subject.needed_column, subject.dialect)

    return sql.answer_of(PLACEHOLDER.sub(filled, str(rule.get("query", ""))))


def _metric(rule: Map, subject: Subject) -> Written:
    """Version 3.0 says `rule` for `metric`, and has the arguments beside it."""
    arguments: dict[str, Any] = rule | (rule["arguments"] if isinstance(rule.get("arguments"), dict) else {})
    metric, unit = rule.get("metric") or rule.get("rule"), rule.get("unit", "rows")
    if unit not in ("rows", "percent"):
        raise NoEquivalent(f"its unit '{unit}' is neither rows nor percent")
    measure, share = ("percent", {"unit": "percent"}) if unit == "percent" else ("count", {})
    match metric:
        case "rowCount" if not share:
            return {"metric": "row_count"}
        case "nullValues" | "nullCheck" | "nullCount":
            return {"metric": f"null_{measure}", "column": subject.needed_column}
        case "duplicateValues" | "duplicateCount" if subject.column:
            return {"metric": f"duplicate_{measure}", "column": subject.column}
        case "duplicateValues" | "duplicateCount" if arguments.get("properties") and not share:
            key = [
                sql.name(subject.columns.get(it, it), subject.dialect)
                for it in map(str, listed(arguments["properties"]))
            ]
            present = " and ".join(f"{each} is not null" for each in key)
            return sql.repeated_keys(sql.table(subject.table, subject.dialect), key, present, "coalesce(sum(n - 1), 0)")
        case "missingValues":
            return _missing(listed(arguments.get("missingValues", [None, ""])), subject) | share
        case "invalidValues" | "validValues":
            return _invalid(listed(arguments.get("validValues")), arguments.get("pattern"), subject) | share
    raise NoEquivalent(f"Rowbell has no translation of the metric {metric}, as it is used here")


def _missing(values: list[Any], subject: Subject) -> Written:
    column, others = subject.needed_column, [value for value in values if value is not None]
    if None in values and others in ([], [""]):
        return {"rule": "not_empty" if others else "not_null", "column": column}
    name = sql.name(column, subject.dialect)
    present = f"{name} is not null and " if None in values else ""
    return sql.condition(f"{present}{name} not in ({sql.literals(others, subject.dialect)})")


def _invalid(values: list[Any], pattern: object, subject: Subject) -> Written:
    if bool(values) == bool(pattern):
        raise NoEquivalent("it needs either validValues or a pattern")
    if pattern:
        return {"rule": "matches", "column": subject.needed_column, "pattern": pattern}
    return {"rule": "accepted_values", "column": subject.needed_column, "values": [v for v in values if v is not None]}
