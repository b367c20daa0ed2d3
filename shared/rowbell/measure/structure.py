"""Checks on a table's columns, or on a schema's tables. They read the catalogue and no rows."""

import json
from typing import Annotated, Any

from rowbell.measure.definition import Subject, metric, none_allowed, rule
from rowbell.measure.field import NUMBERS, TEXTS
from rowbell.measure.formats import ValueType
from rowbell.measure.formula import Formula, Noted, known
from rowbell.sources.engine import Column, Type, find

Declared = Annotated[dict[str, dict[str, Any]], "the table's `columns`, which the loader fills in"]
HOLDS: dict[ValueType, tuple[Type, ...]] = {
    "integer": ("integer",),
    "unsigned": ("integer",),
    "number": NUMBERS,
    "boolean": ("boolean",),
    "date": ("date",),
    "timestamp": ("timestamp", "timestamptz"),
    "text": TEXTS,
}
MOST_NAMED = 20


def listed(changes: list[str], memory: str | None = None) -> Noted:
    more = f", and {len(changes) - MOST_NAMED} more" if len(changes) > MOST_NAMED else ""
    return Noted(len(changes), ", ".join(changes[:MOST_NAMED]) + more, memory)


@metric(empty=0, sliced=False, reads="catalogue", expect=none_allowed)
def schema_changes(table: Subject) -> Formula:
    """Columns added, dropped or retyped since the previous scan, which the message names. It is 0 at first."""
    before: dict[str, str] | None = json.loads(table.memory) if table.memory else None
    now = {column.name: column.declared for column in table.relation.columns}
    if before is None:
        return known(listed([], json.dumps(now)))
    # A file's column with no values has no type, which is no change of type.
    now = {name: before.get(name, kind) if kind == "NULL" else kind for name, kind in now.items()}
    changes = [f"{name} was dropped" for name in before if name not in now]
    changes += [f"{name} was added" for name in now if name not in before]
    changes += [
        f"{name} changed from {before[name]} to {kind}"
        for name, kind in now.items()
        if before.get(name, kind) not in (kind, "NULL")
    ]
    return known(listed(changes, json.dumps(now)))


def dropped_tables(tables: list[str], everything: list[str], memory: str | None) -> Noted:
    """`schema_changes` of a schema. A table that is only excluded from the profile is still in `everything`."""
    there = set(everything)
    return listed(
        [f"{name} was dropped" for name in json.loads(memory or "[]") if name not in there], json.dumps(tables)
    )


def _holds(column: Column, kind: ValueType) -> bool:
    is_whole = column.type == "decimal" and column.declared.replace(" ", "").endswith(",0)")
    return column.declared == "NULL" or ("integer" if is_whole else column.type) in HOLDS[kind]


def _needs_columns(parameters: dict[str, Any]) -> str | None:
    if parameters.get("unit") == "percent":
        return "it counts columns, so it has no percentage of rows"
    return None if parameters.get("declared") else "declare the table's `columns` for it to check"


@rule(sliced=False, reads="catalogue", vet=_needs_columns)
def schema(table: Subject, declared: Declared | None = None) -> Formula:
    """Counts columns, not rows: those in the table's `columns` that are missing or of another type."""
    columns = {column.name: column for column in table.relation.columns}
    problems = []
    for name, declaration in (declared or {}).items():
        if (found := find(name, columns)) is None:
            problems.append(f"{name} is missing")
        elif "type" in declaration and not _holds(columns[found], declaration["type"]):
            problems.append(f"{name} is {columns[found].declared}, not {declaration['type']}")
    return known(listed(problems))
