"""Which tables a command means."""

from collections.abc import Iterable, Mapping, Sequence

from rowbell.config.config import Config
from rowbell.config.table import Table
from rowbell.config.targets import Listing, expand, is_glob, is_named, listed_sources, targets
from rowbell.errors import UsageError, suggestion
from rowbell.messages import Request
from rowbell.store.store import Store
from rowbell.store.tables import LISTINGS, TABLES


def select(config: Config, listings: Mapping[str, Listing], request: Request, names: Sequence[str]) -> list[Table]:
    """The tables that the names select and that have checks to run.

    A source that should be listed and is not is down. It may hold what is asked for, so nothing is then a mistake.
    """
    for entry in config.tables if not names else ():
        if is_glob(entry.table) and entry.source in listings and not expand(entry, listings[entry.source]):
            raise UsageError(f"No table of {entry.source} matches `table: {entry.table}`.")
    sure = all(source in listings for source in listed_sources(config))
    resting = (Table(source=each.source, table=each.table) for each in config.switched_off)  # no slip, if named
    tables = [*targets(config, listings), *resting]
    # A table that is listed by its bare name is profiled under its full one.
    full = {(source, f"{it.default_schema}.{name}") for source, it in listings.items() for name in names}
    profiled = [table.table for table in tables if table.profile and (table.source, table.table) in full]
    tables = named(tables, [*names, *profiled], sure=sure)
    for tag in request.tags if sure else ():
        known = {each for table in tables for check in table.checks for each in check.tags}
        if tag not in known:
            raise UsageError(f"No check has the tag '{tag}'.{suggestion(tag, sorted(known))}")
    profiles = not request.tags and not request.since
    return [table for table in tables if request.checks(table) or (table.profile and profiles)]


def known_tables(config: Config, store: Store) -> list[Table]:
    """The tables as configured now, with the checks that their profiles were last found to stand for."""
    tables = []
    for table in targets(config, {stored.key: stored.value for stored in store.query(LISTINGS)}):
        scanned = store.value(TABLES, table.key) if table.profile else None
        checks = {check.name: check for check in (*(scanned.checks if scanned else ()), *table.checks)}
        tables.append(table.model_copy(update={"checks": tuple(checks.values())}))
    return tables


def named(tables: Iterable[Table], names: Sequence[str], *, sure: bool = True) -> list[Table]:
    """A name may be a glob, and may leave out the schema or start with the source."""
    tables = list(tables)
    chosen: set[str] = set()
    for name in names:
        found = [table for table in tables if table.table == name]
        found = found or [table for table in tables if is_named(table.source, table.table, [name])]
        if not found and sure:
            raise UsageError(f"No table matches '{name}'.{suggestion(name, [table.table for table in tables])}")
        chosen |= {table.key for table in found}
    return [table for table in tables if not names or table.key in chosen]
