"""From the tables as listed (globs, repeats, profiled sources) to the tables to scan."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase

from rowbell.config.config import Config, Profiling
from rowbell.config.expect import Expect
from rowbell.config.source import Profile
from rowbell.config.table import Table


@dataclass(frozen=True)
class Listing:
    """A source's tables, by schema."""

    schemas: dict[str, list[str]]
    default_schema: str


def is_glob(name: str) -> bool:
    return "*" in name or "?" in name


def matches(name: str, patterns: Iterable[str]) -> bool:
    """Whether a name is one of the patterns, or fits one as a glob, in any case."""
    name = name.lower()
    return any(name == pattern.lower() or fnmatchcase(name, pattern.lower()) for pattern in patterns)


def is_named(source: str, table: str, patterns: Iterable[str]) -> bool:
    """A table goes by its name or a glob, with its source in front or not. A source's own trouble goes by `SOURCE`."""
    prefix = f"{source.lower()}."
    for pattern in map(str.lower, patterns):
        for name in {pattern, pattern.removeprefix(prefix)}:
            if matches(table or source, [name]) or (table and name == table.rpartition(".")[2].lower()):
                return True
    return False


def profile_of(config: Config, source: str) -> Profile | None:
    """A source's profile with the global settings filled in, if it is on."""
    profile, everywhere = config.sources[source].profile, config.profile or Profiling()
    if profile is None or not (profile.enabled and everywhere.enabled):
        return None
    return profile.model_copy(update={"expect": profile.expect or everywhere.expect or Expect(deviation=50)})


def listed_sources(config: Config) -> list[str]:
    """The sources whose tables must be listed before we know what to scan."""
    globbed = {table.source for table in config.tables if is_glob(table.table)}
    return [source for source in config.sources if source in globbed or profile_of(config, source)]


def source_target(config: Config, source: str) -> Table:
    """A scan of this lists the source's tables, and so also shows whether it answers."""
    profile = profile_of(config, source)
    return Table(source=source, table="", object_type="source", owner=profile.owner if profile else None)


def expand(entry: Table, listing: Listing | None) -> list[str]:
    """The names that an entry stands for. A glob with no schema looks in the default one."""
    if not is_glob(entry.table):
        return [entry.table]
    if listing is None:
        return []
    if "." in entry.table:
        names = [f"{schema}.{table}" for schema, tables in listing.schemas.items() for table in tables]
    else:
        names = listing.schemas.get(listing.default_schema, [])
    return [name for name in names if matches(name, [entry.table])]


def targets(config: Config, listings: Mapping[str, Listing]) -> list[Table]:
    """Every table and profiled schema, once each."""
    entries: dict[tuple[str, str, str], list[Table]] = defaultdict(list)
    # Globs come first, so that a table's own entry replaces a glob's check of the same name.
    for entry in sorted(config.tables, key=lambda entry: not is_glob(entry.table)):
        for name in expand(entry, listings.get(entry.source)):
            entries[entry.source, name, "table"].append(entry)
    for source, listing in listings.items():
        for entry in _profiled(config, source, listing):
            entries[source, entry.table, entry.object_type].append(entry)
    return [joined(config, name, same) for (_, name, _), same in entries.items()]


def _profiled(config: Config, source: str, listing: Listing) -> Iterator[Table]:
    if source not in config.sources or not (profile := profile_of(config, source)):
        return
    shared = {"source": source, "profile": profile, "owner": profile.owner, "timezone": config.timezone}
    wanted = profile.schemas or ("*",)
    # A schema that is named but not there is scanned too, so that the typing slip shows as an error.
    absent = [name for name in wanted if not is_glob(name) and not any(matches(s, [name]) for s in listing.schemas)]
    for schema in [*listing.schemas, *absent]:
        if matches(schema, wanted) and not matches(schema, profile.exclude):
            yield Table.model_validate({**shared, "table": schema, "object_type": "schema"})
            for table in profiled_tables(profile, schema, listing):
                yield Table.model_validate({**shared, "table": f"{schema}.{table}"})


def profiled_tables(profile: Profile, schema: str, listing: Listing) -> list[str]:
    tables = listing.schemas.get(schema, [])
    return [t for t in tables if not matches(f"{schema}.{t}", profile.exclude) and not matches(t, profile.exclude)]


def joined(config: Config, name: str, entries: list[Table]) -> Table:
    first = entries[0]
    off = {each.check for each in config.switched_off if (each.source, each.table) == (first.source, name)}
    checks = (c for entry in entries for c in entry.checks if not (is_glob(entry.table) and off & {c.name, None}))
    return Table(
        source=first.source,
        table=name,
        object_type=first.object_type,
        checks=tuple({check.name: check for check in checks}.values()),
        profile=entries[-1].profile,
        owner=next((entry.owner for entry in reversed(entries) if entry.owner), None),
        timezone=first.timezone,
        triggers=tuple(trigger for entry in entries for trigger in entry.triggers),
        holidays=config.holidays,
        calendar=tuple(oddity for oddity in config.calendar if is_named(first.source, name, oddity.tables)),
    )
