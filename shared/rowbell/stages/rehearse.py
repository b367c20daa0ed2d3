"""A scan that reads no rows: the engines check each statement, and nothing is judged or stored."""

from collections.abc import Iterator, Sequence

from rowbell.config.config import Config
from rowbell.config.table import Table
from rowbell.config.targets import listed_sources, matches, profile_of, source_target
from rowbell.messages import Measurements, Request, Scan
from rowbell.sources.engines import Engines
from rowbell.stages.home import Home
from rowbell.stages.profile import profile
from rowbell.stages.selection import select


def rehearse(home: Home, request: Request, names: Sequence[str]) -> list[Measurements]:
    """It uses the caller's own connections, also for a stack."""
    config = home.config
    with Engines(config.sources, home.fetch_secret) as engines:

        def measured(table: Table) -> Measurements:
            scan = Scan(table_key=table.key, sequence=0, request=request)
            return profile(scan, table, engines, home.store, home.clock, reads_rows=False)

        sources = [measured(source_target(config, source)) for source in listed_sources(config)]
        listings = {each.table.source: each.listing for each in sources if each.listing}
        return [*(each for each in sources if each.trouble), *map(measured, select(config, listings, request, names))]


def problems(rehearsed: Sequence[Measurements]) -> list[str]:
    found = []
    for each in rehearsed:
        if each.trouble:
            place = each.table.source if each.trouble.scope == "source" else each.table.label
            found.append(f"{place}: {each.trouble.message}")
        for series in each.series:
            found += [f"{each.table.label}: {series.check}: {one.note}" for one in series.readings if one.failed]
    return list(dict.fromkeys(found))


def idle_overrides(config: Config, rehearsed: Sequence[Measurements]) -> Iterator[str]:
    """The overrides of a profile that name no schema or table of it, and so may hold a typing slip."""
    for source in config.sources:
        tables = [each.table.table for each in rehearsed if each.table.source == source]
        settings = profile_of(config, source)
        for key in settings.overrides if settings and "" not in tables else ():
            if not any(
                matches(table, [key, key.rpartition(".")[0] if key.count(".") > 1 else key]) for table in tables
            ):
                yield f"{source}: the override '{key}' names nothing that is profiled. Write SCHEMA.TABLE.COLUMN."
