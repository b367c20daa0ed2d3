"""Reads rowbell.yaml into a Config, or raises UsageError with the file, the line and the remedy."""

import os
from collections.abc import Mapping
from pathlib import Path

from rowbell.config.check import Check, Timing
from rowbell.config.config import Config, Settings
from rowbell.config.document import Line, Map
from rowbell.config.files import File, joined_settings, read_all
from rowbell.config.mistakes import mappings, optional_mapping, parsed, refuse_unknown
from rowbell.config.notify import Route
from rowbell.config.references import SECRET
from rowbell.config.source import Source
from rowbell.config.table import SwitchedOff, Table
from rowbell.config.targets import matches
from rowbell.config.values import Name, Some
from rowbell.errors import suggestion
from rowbell.sources import ENGINES
from rowbell.stages.checks import CHECK_KEYS, TABLE_KEYS, declarations, every_parameter, read_check, value

ENTRY_KEYS = ("source", "table", "checks", "defaults", "columns", "triggers", *TABLE_KEYS)


def load_config(path: Path, environment: Mapping[str, str] = os.environ) -> Config:
    return config_of(read_all(path, environment))


def config_of(files: list[File]) -> Config:
    settings = joined_settings(files)
    for file in files:
        for name, source in file.settings.sources.items():
            _vet_source(source, file.written["sources"][name])
        _vet_defaults(file.defaults, ("source", *TABLE_KEYS))
    loader = _Loader(settings)
    tables = [table for file in files for written in file.tables if (table := loader.table(written, file.defaults))]
    tables = [loader.with_other_timings(table) for table in tables]
    return Config.model_construct(
        **dict(settings), tables=tuple(tables), check_routes=loader.routes, switched_off=tuple(loader.off)
    )


def dialect_of(source: Source) -> str | None:
    """None if even the URL's scheme is a secret."""
    if source.url is None:
        return "duckdb"
    return None if SECRET.match(source.url) else ENGINES[source.url.strip().partition(":")[0]][0]


def _vet_source(source: Source, written: Map) -> None:
    scheme = (source.url or "").strip().partition(":")[0]
    if source.url and not SECRET.match(source.url) and scheme not in ENGINES:
        raise written.at("url").error(f"no engine reads {scheme}://.{suggestion(scheme, ENGINES)}")
    if source.max_scan and dialect_of(source) not in ("athena", None):
        raise written.at("max_scan").error("max_scan is for Athena alone. Elsewhere, `timeout` stops a statement")
    if scheme == "athena" and source.profile and source.profile.enabled and not source.profile.full_scan:
        raise written.at("profile").error("a profile reads whole tables, which Athena bills. Add `full_scan: true`")


def _vet_defaults(defaults: Map, more: tuple[str, ...] = ()) -> None:
    if defaults:
        refuse_unknown(defaults, [*CHECK_KEYS[1:], *more, *sorted(every_parameter())], "defaults")


def _enabled(written: Map) -> bool:
    return written.get("enabled") is None or bool(value(bool, written, "enabled"))


class _Loader:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.routes: dict[str, Route] = {}
        self.names: dict[tuple[str, str, str], Line] = {}
        self.off: list[SwitchedOff] = []
        self.timings: list[tuple[Table, Map]] = []

    def table(self, own: Map, defaults: Map) -> Table | None:
        refuse_unknown(own, ENTRY_KEYS, "a table")
        _vet_defaults(own_defaults := optional_mapping(own, "defaults"), TABLE_KEYS)
        written = own.over(defaults)
        given = written.part(k for k in ("source", "table", "owner", "timezone", "triggers") if written.get(k))
        if "source" not in given and len(self.settings.sources) == 1:
            given["source"] = next(iter(self.settings.sources))
        table = parsed(Table, given)
        if (source := self.settings.sources.get(table.source)) is None:
            hint = suggestion(table.source, self.settings.sources) or " Define it under `sources`."
            raise written.at("source").error(f"there is no source '{table.source}'.{hint}")
        if table.owner and self.settings.people and table.owner not in self.settings.people:
            hint = suggestion(table.owner, self.settings.people)
            raise written.at("owner").error(f"'{table.owner}' is not in `people`.{hint}")

        inherited = own_defaults.over(own.part(key for key in TABLE_KEYS if key != "tags")).over(defaults)
        tags = value(Some[Name], own, "tags") if own.get("tags") else ()
        declared = declarations(own)
        checks = [self.check(each, inherited, declared, table, source) for each in mappings(own, "checks")]
        self.timings.append((table, inherited))
        if not checks and not _enabled(own):
            self.off.append(SwitchedOff(source=table.source, table=table.table))
        enabled = tuple(check.but(tags=tuple(dict.fromkeys((*tags, *check.tags)))) for check in checks if check)
        return table.model_copy(update={"checks": enabled}) if enabled else None

    def check(
        self, own: Map, inherited: Map, declared: dict[str, dict[str, object]], table: Table, source: Source
    ) -> Check | None:
        check, written = read_check(own, inherited, declared, dialect_of(source)), own.over(inherited)
        if check.incremental and source.url and not (check.cursor or check.time):
            raise written.at("strategy").error("an incremental scan needs the table's `cursor` or `time`")
        if not _enabled(written):
            self.off.append(SwitchedOff(source=table.source, table=table.table, check=check.name))
            return None
        if first := self.names.get(name := (table.source, table.table, check.name)):
            place = f"line {first.number}" if first.file == own.line.file else f"{first.file}, line {first.number}"
            raise own.line.error(f"the check on {place} is also named '{check.name}'. Give one of them another `name`")
        self.names[name] = own.line
        if not written.get("notify"):
            return check
        routes = {route.key: route for route in value(Some[Route], written, "notify")}
        self.routes |= routes
        return check.but(routes=tuple(routes))

    def with_other_timings(self, table: Table) -> Table:
        """row_count_difference cuts the other table by that table's own time, if it is listed with one."""

        def timed(check: Check) -> Check:
            if check.metric != "row_count_difference":
                return check
            timing = Timing(time=check.time, timezone=check.timezone)
            for other, written in self.timings:
                given = written.part(key for key in ("time", "partition") if written.get(key))
                if given and other.source == table.source and matches(check.parameters["other"], [other.table]):
                    given.update(time=given.get("time") or given["partition"], timezone=other.timezone)
                    timing = parsed(Timing, given)
            return check.but(other=timing)

        return table.model_copy(update={"checks": tuple(map(timed, table.checks))})
