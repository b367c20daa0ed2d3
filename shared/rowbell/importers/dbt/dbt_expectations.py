"""The common tests of the package dbt-expectations."""

from functools import partial
from typing import Any

from rowbell.importers import sql
from rowbell.importers.dbt import dbt_utils, generic
from rowbell.importers.dbt.generic import Counted, Test, column, holds, operand, repeated, translates, values_sql
from rowbell.importers.draft import NoEquivalent, Written, beyond, is_number, number, times
from rowbell.importers.reading import listed, truth

EXPECT = "dbt_expectations.expect_"
VALUES = f"{EXPECT}column_values_to_"
# The tests that hold an aggregate between two values.
AGGREGATES = {
    "column_min": "min",
    "column_max": "max",
    "column_sum": "sum",
    "column_mean": "avg",
    "column_median": "median",
    "column_stdev": "stddev",
    "column_quantile_values": "percentile",
    "column_unique_value_count": "distinct_count",
    "column_proportion_of_unique_values": "distinct_percent",
    "table_row_count": "row_count",
}

translates(f"{VALUES}not_be_null")(generic.not_null)
translates(f"{VALUES}be_unique")(generic.unique)


def aggregate(
    metric: str,
    test: Test,
    column_name: str | None = None,
    min_value: object = None,
    max_value: object = None,
    strictly: object = False,
    quantile: object = None,
) -> Written:
    expect = {}
    for key, bound, direction in (("min", min_value, 1), ("max", max_value, -1)):
        if bound is not None:
            limit = times(bound, 100 if metric.endswith("percent") else 1)
            expect[key] = beyond(limit, direction, metric.endswith("count")) if truth(strictly) else limit
    p = None if quantile is None else times(quantile, 100)
    return {"metric": metric, "column": column_name and column(column_name), "p": p, "expect": expect}


for subject, metric in AGGREGATES.items():
    translates(f"{EXPECT}{subject}_to_be_between")(partial(aggregate, metric))


@translates(f"{EXPECT}table_row_count_to_equal")
def row_count_equals(test: Test, value: object) -> Written:
    return aggregate("row_count", test, None, value, value)


@translates(f"{EXPECT}column_distinct_count_to_equal")
def distinct_equals(test: Test, column_name: str, value: object) -> Written:
    return aggregate("distinct_count", test, column_name, value, value)


@translates(f"{EXPECT}column_distinct_count_to_be_greater_than")
def distinct_above(test: Test, column_name: str, value: object) -> Written:
    return aggregate("distinct_count", test, column_name, min_value=value, strictly=True)


@translates(f"{EXPECT}column_distinct_count_to_be_less_than")
def distinct_below(test: Test, column_name: str, value: object) -> Written:
    return aggregate("distinct_count", test, column_name, max_value=value, strictly=True)


@translates(f"{VALUES}be_null")
def is_null(test: Test, column_name: str) -> Counted:
    return holds(f"{operand(column_name)} is null")


@translates(f"{VALUES}be_between")
def between(
    test: Test, column_name: str, min_value: object = None, max_value: object = None, strictly: object = False
) -> Counted:
    return dbt_utils.accepted_range(test, column_name, min_value, max_value, not truth(strictly))


@translates(f"{VALUES}be_in_set")
def in_set(test: Test, column_name: str, value_set: Any, quote_values: object = True) -> Counted:
    """It joins the values to the set, so NULL is not in it."""
    return holds(f"{operand(column_name)} is not null and {column_name} in ({values_sql(value_set, quote_values)})")


@translates(f"{VALUES}not_be_in_set")
def not_in_set(test: Test, column_name: str, value_set: Any, quote_values: object = True) -> Counted:
    return Counted(dbt_utils.not_accepted_values(test, column_name, value_set, quote_values).check)


def regex(
    rule: str, test: Test, column_name: str, regex: str, is_raw: object = False, flags: str | None = None
) -> Counted:
    if flags not in (None, "", "c"):
        raise NoEquivalent(f"a pattern takes no flags, here '{flags}'")
    return Counted({"rule": rule, "column": column(column_name), "pattern": str(regex).replace("''", "'")})


def like(operator: str, test: Test, column_name: str, like_pattern: str) -> Counted:
    return holds(f"{column_name} {operator} '{like_pattern}'")


translates(f"{VALUES}match_regex")(partial(regex, "matches"))
translates(f"{VALUES}not_match_regex")(partial(regex, "not_matches"))
translates(f"{VALUES}match_like_pattern")(partial(like, "like"))
translates(f"{VALUES}not_match_like_pattern")(partial(like, "not like"))


@translates(f"{EXPECT}column_value_lengths_to_be_between")
def lengths_between(
    test: Test, column_name: str, min_value: object = None, max_value: object = None, strictly: object = False
) -> Counted:
    limits = aggregate("count", test, None, min_value, max_value, strictly)["expect"]
    return Counted({"rule": "length", "column": column(column_name), **limits})


@translates(f"{EXPECT}column_value_lengths_to_equal")
def lengths_equal(test: Test, column_name: str, value: object) -> Counted:
    return Counted({"rule": "length", "column": column(column_name), "equals": number(value)})


def _pair(a: object, op: str, b: object) -> Counted:
    names = [None if is_number(each) else generic.name_in(each) for each in (a, b)]
    if None in names or str(b).lower().startswith("current_"):
        return holds(f"{operand(a)} {op} {operand(b)}")
    return Counted({"rule": "compare", "column": names[0], "op": op, "other": names[1]})


@translates(f"{EXPECT}column_pair_values_A_to_be_greater_than_B")
def greater(test: Test, column_A: str, column_B: str, or_equal: object = False) -> Counted:
    return _pair(column_A, ">=" if truth(or_equal) else ">", column_B)


@translates(f"{EXPECT}column_pair_values_to_be_equal")
def equal(test: Test, column_A: str, column_B: str) -> Counted:
    return _pair(column_A, "=", column_B)


@translates(f"{EXPECT}compound_columns_to_be_unique")
def compound_unique(
    test: Test, column_list: Any, quote_columns: object = False, ignore_row_if: str = "all_values_are_missing"
) -> Counted:
    key = [sql.name(each, test.dialect) if truth(quote_columns) else str(each) for each in listed(column_list)]
    joiner = {"all_values_are_missing": " or ", "any_value_is_missing": " and "}.get(ignore_row_if)
    return Counted(repeated(test, key, joiner and joiner.join(f"{each} is not null" for each in key)))


@translates(f"{EXPECT}column_to_exist")
def exists(test: Test, column_name: str) -> Written:
    """A check on a column that is not there is an error."""
    return {"metric": "null_count", "column": column(column_name), "expect": {"min": 0}}


@translates(f"{EXPECT}row_values_to_have_recent_data")
def recent(test: Test, column_name: str, datepart: str, interval: object) -> Written:
    return dbt_utils.recency(test, column_name, datepart, interval)
