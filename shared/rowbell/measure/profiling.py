"""The checks that a profile stands for."""

from collections.abc import Iterator
from functools import cache

from rowbell.config.check import Check
from rowbell.config.expect import Expect
from rowbell.config.source import Override, Profile
from rowbell.config.table import Table
from rowbell.config.targets import matches
from rowbell.measure.definition import none_allowed
from rowbell.sources.engine import Column

Wanted = Iterator[tuple[str, str | None]]  # statistics, each with its column


def with_profile(table: Table, columns: list[Column]) -> Table:
    """The table with its profile turned into checks. A schema has no columns."""
    if (profile := table.profile) is None:
        return table
    names = {check.name for check in table.checks}
    made = [
        check
        for statistic, column in _statistics(table, profile, columns)
        if (check := _check(table, profile, statistic, column)) and check.name not in names
    ]
    return table.model_copy(update={"checks": (*table.checks, *made), "profile": None})


def _statistics(table: Table, profile: Profile, columns: list[Column]) -> Wanted:
    yield "table_count" if table.object_type == "schema" else "row_count", None
    yield "schema_changes", None
    for column in columns:
        if not matches(f"{table.table}.{column.name}", [name for name in profile.exclude if name.count(".") > 1]):
            yield "null_count", column.name
            if column.type != "opaque" and not column.problem:
                yield "distinct_count", column.name


def _check(table: Table, profile: Profile, statistic: str, column: str | None) -> Check | None:
    if (expect := _expectation(table, profile, statistic, column)) is None:
        return None
    return _template().but(
        name=f"profile {statistic} {column}" if column else f"profile {statistic}",
        metric=statistic,
        parameters={"column": column} if column else {},
        expect=expect,
        kind="count",
        owner=profile.owner,
        schedule=profile.schedule,
        timezone=table.timezone,
        sliced=False,
        full_scan=True,
    )


@cache
def _template() -> Check:
    return Check(name="profile", metric="", expect=none_allowed())


def _expectation(table: Table, profile: Profile, statistic: str, column: str | None) -> Expect | None:
    """The nearest setting: of the column, the table, the schema, then the source. None is `skip`."""
    levels = [*([f"{table.table}.{column}"] if column else []), table.table, table.table.partition(".")[0]]
    for level in levels if profile.overrides else ():
        for override in _overrides(profile, level):
            general = None if statistic == "schema_changes" else override.expect
            if setting := getattr(override, statistic) or general:
                return setting.expect
    return none_allowed() if statistic == "schema_changes" else profile.expect


def _overrides(profile: Profile, name: str) -> list[Override]:
    """Those for one schema, table or column: its own before any glob's."""
    fitting = [key for key in profile.overrides if key.count(".") == name.count(".") and matches(name, [key])]
    return [profile.overrides[key] for key in sorted(fitting, key=lambda key: key.lower() != name.lower())]
