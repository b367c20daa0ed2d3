"""The common tests of the package dbt-utils."""

from typing import Any

from rowbell.importers import sql
from rowbell.importers.dbt.generic import Counted, Test, column, holds, name_in, repeated, translates, values_sql
from rowbell.importers.draft import NoEquivalent, Written, is_number, number, times
from rowbell.importers.reading import listed, truth
from rowbell.model import Number

SECONDS = {"second": 1, "minute": 60, "hour": 3600, "day": 86_400, "week": 604_800}


def hours(count: object, period: object) -> Number:
    if (seconds := SECONDS.get(str(period).lower())) is None:
        raise NoEquivalent(f"a {period} is no fixed number of hours")
    return times(count, seconds, 3600)


def range_sql(value: str, least: object, most: object, inclusive: bool) -> str:
    bounds = [(sign, bound) for sign, bound in ((">", least), ("<", most)) if bound is not None]
    if not bounds:
        raise NoEquivalent("it has neither min_value nor max_value")
    return " and ".join(f"{value} {sign}{'=' * inclusive} {bound}" for sign, bound in bounds)


@translates("dbt_utils.accepted_range")
def accepted_range(
    test: Test, column_name: str, min_value: object = None, max_value: object = None, inclusive: object = True
) -> Counted:
    within = range_sql(column_name, min_value, max_value, truth(inclusive))
    bounds = {key: bound for key, bound in (("min", min_value), ("max", max_value)) if bound is not None}
    if truth(inclusive) and (name := name_in(column_name)) and all(map(is_number, bounds.values())):
        return Counted({"rule": "between", "column": name} | {key: number(bound) for key, bound in bounds.items()})
    return holds(within)


@translates("dbt_utils.expression_is_true")
def expression_is_true(test: Test, expression: str, column_name: str = "", condition: str = "") -> Counted:
    return Counted(sql.condition(f"{column_name} {expression}".strip()) | {"where": sql.every(test.where, condition)})


@translates("dbt_utils.unique_combination_of_columns")
def unique_combination(test: Test, combination_of_columns: Any, quote_columns: object = False) -> Counted:
    """Unlike the rule `unique`, it takes NULL for a value."""
    key = [str(each) for each in listed(combination_of_columns)]
    return Counted(repeated(test, [sql.name(each, test.dialect) for each in key] if truth(quote_columns) else key))


@translates("dbt_utils.not_accepted_values")
def not_accepted_values(test: Test, column_name: str, values: Any, quote: object = True) -> Counted:
    among = f"{column_name} in ({values_sql(values, quote)})"
    exact = {"metric": "sql", "expression": f"count(distinct case when {among} then {column_name} end)"}
    return Counted(sql.condition(f"not ({among})"), exact)


@translates("dbt_utils.not_empty_string")
def not_empty_string(test: Test, column_name: str, trim_whitespace: object = True) -> Counted:
    """Unlike the rule `not_empty`, it lets NULL pass."""
    return holds(f"trim({column_name}) != ''" if truth(trim_whitespace) else f"{column_name} != ''")


@translates("dbt_utils.at_least_one")
def at_least_one(test: Test, column_name: str) -> Written:
    return {"metric": "count", "column": column(column_name), "of": "not_null", "expect": {"min": 1}}


@translates("dbt_utils.not_constant")
def not_constant(test: Test, column_name: str) -> Written:
    """A column with no values at all passes."""
    expression = f"case when count(distinct {column_name}) = 1 then 1 else 0 end"
    return {"metric": "sql", "expression": expression, "expect": {"max": 0}}


@translates("dbt_utils.not_null_proportion")
def not_null_proportion(test: Test, column_name: str, at_least: object, at_most: object = 1) -> Written:
    expect = {"min": times(at_least, 100), "max": times(at_most, 100)}
    return {"metric": "percent", "column": column(column_name), "of": "not_null", "expect": expect}


@translates("dbt_utils.equal_rowcount", "dbt_expectations.expect_table_row_count_to_equal_other_table")
def equal_rowcount(test: Test, compare_model: str) -> Written:
    return {"metric": "row_count_difference", "other": compare_model, "expect": {"min": 0, "max": 0}}


@translates("dbt_utils.fewer_rows_than")
def fewer_rows_than(test: Test, compare_model: str) -> Written:
    return equal_rowcount(test, compare_model) | {"expect": {"max": -1}}


@translates("dbt_utils.recency")
def recency(test: Test, field: str, datepart: str, interval: object, ignore_time_component: object = False) -> Written:
    if truth(ignore_time_component):
        raise NoEquivalent("freshness does not ignore the time of day")
    return {"metric": "freshness", "column": column(field), "expect": {"max": hours(interval, datepart)}}
