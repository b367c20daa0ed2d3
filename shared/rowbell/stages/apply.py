"""`rowbell apply`: what publishing a configuration would change, and publishing it."""

import secrets
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel

from rowbell.config.check import Check
from rowbell.config.config import Config, Settings
from rowbell.config.notify import credentials
from rowbell.config.references import SECRET, Url, parse_url
from rowbell.config.source import Source
from rowbell.config.table import Table
from rowbell.config.targets import is_glob, joined, listed_sources, matches, profile_of, source_target
from rowbell.errors import UsageError
from rowbell.stages.triggers import holds, mark
from rowbell.store.applied import CURRENT, DIRECTORIES, ENTRIES, ONLY, Current, Directory, applied, entry_key
from rowbell.store.backend import Conflict
from rowbell.store.store import Shelf, Store, Stored
from rowbell.store.turns import TURNS

SECRET_OPTIONS = ("password", "passwd", "token", "secret")  # as parts of the names of a URL's options
REFERENCE = "00731"  # stands in for one while a URL is parsed, even as its port


class Difference(NamedTuple):
    kind: Literal["added", "changed", "redefined", "removed"]
    what: Literal["setting", "source", "profile", "table", "check"]
    name: str
    keys: tuple[str, ...] = ()  # that changed. Their values are left out, since some are addresses


@dataclass(frozen=True)
class Proposal:
    config: Config
    differences: list[Difference]
    over: Stored[Current] | None
    is_new: bool


def require_publishable(config: Config) -> None:
    if problems := list(_refusals(config)):
        raise UsageError("\n  ".join(["This configuration cannot run in a stack:", *dict.fromkeys(problems)]))


def athena_urls(config: Config) -> dict[str, Url]:
    """By source. One that is in a secret, wholly or in part, is not known."""
    urls = {}
    for name, source in config.sources.items():
        if source.url and source.url.startswith("athena:") and not SECRET.search(source.url):
            with suppress(ValueError):  # its first scan will say what is wrong with it
                urls[name] = parse_url(source.url)
    return urls


def propose(config: Config, store: Store) -> Proposal:
    over = store.get(CURRENT, ONLY)
    before = applied(store, over.value.version).config if over else Config.model_construct()
    # As it would be read back, so that a date or a tuple that is stored as something else shows no difference.
    stored = Config.model_validate_json(config.model_dump_json(exclude_defaults=True))
    return Proposal(config, list(_differences(before, stored)), over, is_new=not over or before != stored)


def publish(proposal: Proposal, store: Store, now: datetime, by: str) -> str:
    """Returns the new version. Until the last write switches to it, scans see only the old one."""
    config, over = proposal.config, proposal.over
    version = f"{int(over.value.version.partition('-')[0]) + 1 if over else 1:06}-{secrets.token_hex(3)}"
    directory = Directory(
        outline=config.model_copy(update={"tables": tuple(t.model_copy(update={"checks": ()}) for t in config.tables)}),
        timetables=[sorted(table.timetables) for table in config.tables],
    )
    entries = [ENTRIES.overwrite(entry_key(version, at), table) for at, table in enumerate(config.tables)]
    store.force([*entries, DIRECTORIES.overwrite(version, directory)])
    try:
        store.commit(CURRENT.put(ONLY, Current(version=version, applied_at=now, applied_by=by), over=over))
    except Conflict:
        raise UsageError(
            "Someone else applied a configuration meanwhile. Run this again to see what differs."
        ) from None
    mark(store, [source_target(config, source).key for source in listed_sources(config)])
    if over:
        _drop_before(over.value.version, store)
    return version


def _refusals(config: Config) -> Iterator[str]:
    for name, source in config.sources.items():
        yield from _source_refusals(f"sources.{name}", source)
    for where, text in [*credentials(config), ("heartbeat", config.heartbeat)]:
        if text and not SECRET.search(text):
            yield _not_a_reference(where)
    urls = athena_urls(config)
    for table in (table for table in config.tables if table.source in urls):
        output = urls[table.source].options.get("output", "").rstrip("/")
        if any(it.s3 and holds(it.s3, {f"{output}/"}) for it in table.triggers):
            yield (
                f"The s3 trigger of {table.label} covers {output}, where Athena writes its results, so each scan"
                " would start the next. Narrow the trigger, or move the output."
            )


def _source_refusals(where: str, source: Source) -> Iterator[str]:
    for name, file in (source.files or {}).items():
        if not file.path.startswith("s3://"):
            yield f"{where}.files.{name} is a local path, which a Lambda cannot read. Use an s3:// address."
    if source.url and not SECRET.fullmatch(source.url):
        if source.url.startswith("duckdb:"):
            yield f"{where}.url is a local file, which a Lambda cannot read. Export its tables to S3 as Parquet."
            return
        try:
            url = parse_url(SECRET.sub(REFERENCE, source.url))
        except ValueError:  # a reference stands for its scheme, and so for its login too
            return
        options = [text for name, text in url.options.items() if any(word in name.lower() for word in SECRET_OPTIONS)]
        if any(text and REFERENCE not in text for text in (url.password, *options)):
            yield _not_a_reference(f"{where}.url")


def _not_a_reference(where: str) -> str:
    return f"{where} holds a credential, which would be stored. Put it in Secrets Manager and write ${{secret:ID}}."


def _drop_before(version: str, store: Store) -> None:
    """Keeps the last version too, which a round may have just read, and any that a running scan began with."""
    leases = (stored.value.lease for stored in store.query(TURNS))
    number = min([version, *(lease.scan.version for lease in leases if lease)]).partition("-")[0]
    for shelf in (ENTRIES, DIRECTORIES):
        unparsed = Shelf[Any](shelf.area, shelf.partition, Any)
        store.force([unparsed.delete(stored) for stored in store.query(unparsed, end=number)])


def _differences(before: Config, after: Config) -> Iterator[Difference]:
    for key in Settings.model_fields:
        if key != "sources" and getattr(before, key) != getattr(after, key):
            yield Difference("changed", "setting", key)
    yield from _compared("source", before.sources, after.sources)
    for name in before.sources:
        if name in after.sources and profile_of(before, name) and not profile_of(after, name):
            yield Difference("removed", "profile", name)
    for off in (each for each in after.switched_off if each not in before.switched_off):
        globs = [entry.table for entry in before.tables if entry.source == off.source and is_glob(entry.table)]
        if not is_glob(off.table) and matches(off.table, globs):
            yield Difference("removed", "check", f"{off.source}/{off.table}: {off.check or 'those of globs'}")
    old, new = _tables(before), _tables(after)
    yield from _compared("table", old, new)
    for name in (name for name in new if name in old):
        yield from _compared("check", _checks(name, old[name]), _checks(name, new[name]))


def _tables(config: Config) -> dict[str, Table]:
    entries = defaultdict(list)
    for entry in config.tables:
        entries[entry.source, entry.table].append(entry)
    # Holidays and the calendar are settings, and a change of them is not one of every table.
    return {
        f"{source}/{name}": joined(Config.model_construct(), name, same) for (source, name), same in entries.items()
    }


def _checks(name: str, table: Table) -> dict[str, Check]:
    return {f"{name}: {check.name}": check for check in table.checks}


def _compared(
    what: Literal["source", "table", "check"], old: Mapping[str, BaseModel], new: Mapping[str, BaseModel]
) -> Iterator[Difference]:
    for name in {**new, **old}:
        if name not in old or name not in new:
            yield Difference("added" if name in new else "removed", what, name)
            continue
        was, now = old[name], new[name]
        if keys := tuple(k for k in type(now).model_fields if k != "checks" and vars(was)[k] != vars(now)[k]):
            redefined = isinstance(was, Check) and isinstance(now, Check) and was.identity != now.identity
            yield Difference("redefined" if redefined else "changed", what, name, keys)
