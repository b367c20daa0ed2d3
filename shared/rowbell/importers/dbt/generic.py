"""How a generic test of dbt is translated, and the four that are built in.

A translation takes the test's own arguments, so that one which it does not know is reported and not ignored.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from rowbell.importers import sql
from rowbell.importers.draft import NoEquivalent, Written, is_number
from rowbell.importers.reading import listed, truth

NAME = re.compile(r'\s*(?:([^\W\d][\w$]*)|"([^"]+)"|`([^`]+)`)\s*')


class Test(NamedTuple):
    table: str
    where: str | None
    dialect: str | None

    @property
    def source(self) -> str:
        return sql.table(self.table, self.dialect)


@dataclass(frozen=True)
class Counted:
    """A check that is 0 when the test passes, and one that gives dbt's very number of failures, if that differs."""

    check: Written
    exact: Written | None = None


Translation = Callable[..., Counted | Written]  # a plain check holds one number against its own `expect`
T = TypeVar("T", bound=Translation)
TRANSLATIONS: dict[str, Translation] = {}


def translates(*names: str) -> Callable[[T], T]:
    def register(translation: T) -> T:
        TRANSLATIONS.update(dict.fromkeys(names, translation))
        return translation

    return register


def name_in(expression: object) -> str | None:
    """dbt takes any SQL for a column. This is the column's name, if that is all it is."""
    return next(filter(None, found.groups())) if (found := NAME.fullmatch(str(expression))) else None


def column(expression: object) -> str:
    if not (name := name_in(expression)):
        raise NoEquivalent(f"this needs a plain column, not {expression}")
    return name


def operand(expression: object) -> str:
    return str(expression) if name_in(expression) else f"({expression})"


def holds(condition: str) -> Counted:
    return Counted(sql.condition(condition))


def values_sql(values: Any, quote: object) -> str:
    if not listed(values):
        raise NoEquivalent("it lists no values")
    return ", ".join(f"'{value}'" if truth(quote) else str(value) for value in listed(values))


def repeated(test: Test, key: list[str], where: str | None = None) -> Written:
    """dbt counts the keys that are repeated, not their rows."""
    return sql.repeated_keys(test.source, key, sql.every(test.where, where)) | {"where": None}


@translates("not_null")
def not_null(test: Test, column_name: str) -> Counted:
    name = name_in(column_name)
    return Counted({"rule": "not_null", "column": name}) if name else holds(f"{operand(column_name)} is not null")


@translates("unique")
def unique(test: Test, column_name: str) -> Counted:
    exact, name = repeated(test, [column_name], f"{operand(column_name)} is not null"), name_in(column_name)
    return Counted({"rule": "unique", "column": name}, exact) if name else Counted(exact)


@translates("accepted_values")
def accepted_values(test: Test, column_name: str, values: Any, quote: object = True) -> Counted:
    among = f"{column_name} in ({values_sql(values, quote)})"
    exact = {"metric": "sql", "expression": f"count(distinct case when not ({among}) then {column_name} end)"}
    plain = truth(quote) or all(is_number(each) or str(each).lower() in ("true", "false") for each in listed(values))
    if not plain or not (name := name_in(column_name)):
        return Counted(sql.condition(among), exact)
    # dbt puts a value between quotes as it stands.
    spelled = [each if type(each) in (int, float) else str(each).replace("''", "'") for each in listed(values)]
    return Counted({"rule": "accepted_values", "column": name, "values": spelled}, exact)


@translates("relationships", "dbt_utils.relationships_where")
def relationships(
    test: Test, column_name: str, to: str, field: str, from_condition: str = "", to_condition: str = ""
) -> Counted:
    check: Written = {"rule": "references", "column": name_in(column_name), "table": to, "other": name_in(field)}
    if to_condition or None in check.values():
        known = sql.every(f"{operand(field)} is not null", to_condition)
        parents = f"select {field} from {sql.table(to, test.dialect)} where {known}"
        check = sql.condition(f"{operand(column_name)} is null or {operand(column_name)} in ({parents})")
    return Counted(check | {"where": sql.every(test.where, from_condition)})
