"""From a check as written, with what it inherits, to a Check. The definitions in `measure` say which keys it takes."""

import json
from functools import cache, partial
from typing import Any

from pydantic import ConfigDict, TypeAdapter

from rowbell.config.check import Check
from rowbell.config.document import Map
from rowbell.config.mistakes import checked, optional_mapping, parsed, refuse_unknown
from rowbell.config.references import SECRET
from rowbell.config.values import Model, Name, Some, duration_text
from rowbell.errors import suggestion
from rowbell.measure import user_sql
from rowbell.measure.catalogue import DEFINITIONS
from rowbell.measure.definition import Definition, Parameter, Time
from rowbell.measure.formats import ValueType
from rowbell.measure.rules import Values

# The keys of every check, and those that it gets from its table. Some are both.
CHECK_KEYS = (
    "name", "where", "group_by", "lookback", "bucket", "time", "anchor", "delay", "expect", "severity", "schedule",
    "notify", "runbook", "tags", "enabled", "max_groups", "full_scan",
)  # fmt: skip
TABLE_KEYS = (
    "time", "delay", "schedule", "timezone", "week_start", "owner", "strategy", "cursor", "partition", "explain",
    "tags", "enabled", "full_scan",
)  # fmt: skip
FIELDS = [key for key in dict.fromkeys(CHECK_KEYS + TABLE_KEYS) if key in Check.model_fields]
LONGEST_NAME = 200


class Declaration(Model):
    type: ValueType | None = None
    values: Values | None = None


def parameter_keys(definition: Definition) -> list[str]:
    return [key for key in definition.parameters if key != "declared"]


def definition_of(written: Map) -> Definition:
    families = [family for family in ("metric", "rule") if family in written]
    if len(families) != 1:
        refuse_unknown(written, [*CHECK_KEYS, "metric", "rule", *every_parameter()], "a check")
        raise written.line.error("a check has either `metric` or `rule`")
    family, name = families[0], str(written[families[0]])
    definition = DEFINITIONS.get(name)
    if definition and definition.family != family:
        raise written.at(family).error(f"'{name}' is a {definition.family}. Write `{definition.family}: {name}`")
    if not definition:
        known = [each.name for each in DEFINITIONS.values() if each.family == family]
        raise written.at(family).error(f"there is no {family} '{name}'.{suggestion(name, known)}")
    refuse_unknown(written, [*parameter_keys(definition), family, *CHECK_KEYS], f"a {name} check")
    return definition


@cache
def every_parameter() -> frozenset[str]:
    return frozenset(key for definition in DEFINITIONS.values() for key in parameter_keys(definition))


def declarations(table: Map) -> dict[str, dict[str, Any]]:
    columns = optional_mapping(table, "columns")
    return {
        name: parsed(Declaration, optional_mapping(columns, name)).model_dump(mode="json", exclude_none=True)
        for name in columns
    }


def read_check(own: Map, inherited: Map, declared: dict[str, dict[str, Any]], dialect: str | None) -> Check:
    """The dialect is None when the source's whole URL is a secret; its SQL is then vetted when it is measured."""
    definition, written = definition_of(own), own.over(inherited)
    given = written.part(key for key in FIELDS if written.get(key) is not None)
    for key in () if definition.sliced else ("bucket", "lookback"):
        given.pop(key, None)
    for key in ("where", "group_by") if definition.reads == "catalogue" else ():
        if own.get(key):
            raise own.at(key).error(f"{definition.name} reads no rows, so it takes no '{key}'")
        given.pop(key, None)
    if "time" not in given and "partition" in given:
        given.put("time", given["partition"], given.at("partition"))
    fixed = {"metric": definition.name, "kind": definition.kind, "sliced": definition.sliced}
    given.update({"name": definition.name, "expect": definition.expect()} | given | fixed)
    check = parsed(Check, given)

    parameters = _parameters(definition, written, declared, check)
    changes: dict[str, Any] = {"parameters": parameters}
    if "name" not in given.lines:
        changes["name"] = default_name(
            check, parameters, "time" in inherited and written.get("time") != inherited["time"]
        )
    if parameters.get("unit") == "percent":
        changes["kind"] = "rate"
    if definition.side and check.expect.auto and not check.expect.side:
        changes["expect"] = check.expect.model_copy(update={"side": definition.side})
    check = check.but(**changes)
    _vet(check, definition, written, dialect)
    return check


def value(annotation: Any, written: Map, key: str) -> Any:
    return checked(partial(_adapter(annotation).validate_python, written[key]), written, annotation, (key,))


@cache
def _adapter(annotation: Any) -> TypeAdapter[Any]:
    return TypeAdapter(annotation, config=ConfigDict(coerce_numbers_to_str=True))


def written_type(parameter: Parameter) -> Any:
    """What users write for a parameter: a column's name in place of the column, and text in place of SQL."""
    if parameter.suits:
        return Some[Name] if parameter.many else Name
    return str if parameter.is_sql else parameter.annotation


def _parameters(definition: Definition, written: Map, declared: dict[str, Any], check: Check) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, parameter in definition.parameters.items():
        if key == "declared":
            continue
        if written.get(key) is not None:
            given = value(written_type(parameter), written, key)
            found[key] = json.loads(json.dumps(given)) if isinstance(given, tuple | dict) else given
        elif parameter.annotation is Time and check.time:
            found[key] = check.time.column
        elif key in declared.get(found.get("column", ""), ()):
            found[key] = declared[found["column"]][key]
        elif parameter.required:
            also = ", or a `time` on its table" if parameter.annotation is Time else ""
            raise written.line.error(f"{definition.name} needs '{key}'{also}")
    if found.get("unit") == "count":
        del found["unit"]
    if "declared" in definition.parameters and "column" not in found:
        keys = definition.parameters.keys() & Declaration.model_fields.keys()
        found["declared"] = {
            name: {key: each[key] for key in keys} if keys else each
            for name, each in declared.items()
            if keys <= each.keys()
        }
    if problem := definition.vet(found):
        raise written.line.error(f"{definition.name}: {problem}")
    return found


def _vet(check: Check, definition: Definition, written: Map, dialect: str | None) -> None:
    if check.windowed and not check.time:
        key = "bucket" if check.bucket else "lookback"
        raise written.at(key).error(f"'{key}' needs a time column. Set `time` on the table or on the check")
    if definition.needs_window and not check.windowed and not check.incremental:
        raise written.line.error(f"{check.metric} needs a window. Set `lookback` or `bucket`")
    if check.expect.loads and check.metric != "freshness":
        raise written.at("expect").error("`loads` is an expectation for the metric freshness alone")
    bounded = definition.reads == "catalogue" or (check.windowed and definition.reads == "slice")
    if check.partition and not bounded and not check.full_scan:
        raise written.line.error(
            f"'{check.name}' would read every partition. Give it a `lookback` or `bucket`, or set `full_scan: true`"
        )
    texts = {key: check.parameters.get(key) for key, each in definition.parameters.items() if each.is_sql}
    for key, text in {"where": check.where, **texts}.items():
        if text is not None and SECRET.search(text):
            raise written.at(key).error("a secret can stand only in a source's url or in a destination")
        try:
            if text is not None and dialect is not None:
                user_sql.parse(text, dialect)
        except ValueError as error:
            raise written.at(key).error(f"{key}: {error}") from None


def default_name(check: Check, parameters: dict[str, Any], other_time: bool) -> str:
    """Says what is measured, and nothing of what is expected. `other_time`: it overrides its table's `time`."""

    def spelled(given: Any) -> str:
        if isinstance(given, dict):
            return " ".join(f"{key} {spelled(each)}" for key, each in given.items())
        return ", ".join(map(spelled, given)) if isinstance(given, list) else " ".join(str(given).split())

    words = [check.metric]
    for key, given in parameters.items():
        if key != "declared":
            bare = key in ("column", "columns", "op", "other", "sql", "expression", "format", "type", "of", "pattern")
            words.append(spelled(given) if bare else f"{key} {spelled(given)}")
    name = " ".join(words)
    name = name if len(name) <= LONGEST_NAME else name[: LONGEST_NAME - 3] + "..."
    name += f" where {spelled(check.where)[: 3 * LONGEST_NAME]}" if check.where else ""
    name += f" by {', '.join(check.group_by)}" if check.group_by else ""
    if check.bucket:
        name += f" per {check.bucket}"
    elif check.lookback:
        name += f" over {duration_text(check.lookback)}{' of data' if check.anchor == 'data' else ''}"
    return f"{name} on {check.time.column}" if other_time and check.windowed and check.time else name
