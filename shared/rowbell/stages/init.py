"""`rowbell init`: from a database's URL, or from files, to a first rowbell.yaml."""

import json
import os
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import quote

from rowbell.config.references import SECRET, VARIABLE, FetchSecret, fill_variables
from rowbell.config.source import Source
from rowbell.config.targets import Listing, matches
from rowbell.config.writing import Commented, WithReferences, written
from rowbell.errors import MeasureError, SourceError, TableError, UsageError, suggestion
from rowbell.measure.reader import Reader
from rowbell.measure.runner import Runner
from rowbell.model import Clock
from rowbell.sources import ENGINES, open_engine
from rowbell.sources.engine import Engine
from rowbell.sources.files.location import WILDCARD
from rowbell.stages.home import Watcher
from rowbell.stages.schema import json_schema
from rowbell.suggest import datasets
from rowbell.suggest.address import address, identifier
from rowbell.suggest.portion import Portion
from rowbell.suggest.table import suggest

SCHEMA = ".rowbell/rowbell.schema.json"
HEADING = (
    f"yaml-language-server: $schema={SCHEMA}",
    "Suggested by `rowbell init` from the data as it was. Read it, and delete what does not matter.",
)
MOST_TABLES = 200
MAX_SCAN = 10**9  # bytes a statement on Athena: half a cent at $5 a TB


@dataclass
class Draft:
    """A source, as it is opened now and as it is written, and what was found in it."""

    name: str
    source: Source
    entry: dict[str, Any]
    variables: dict[str, str] = field(default_factory=dict)
    tables: dict[str, dict[str, Any]] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)  # tables and columns, and why


def init(
    places: Sequence[str], globs: Sequence[str], path: Path, fetch_secret: FetchSecret, clock: Clock, watch: Watcher
) -> Draft:
    if os.path.lexists(path):
        raise _exists(path)
    draft = _draft(places, path.absolute().parent, fetch_secret)
    with closing(open_engine(draft.source, fetch_secret)) as engine:
        names = _chosen(_in_reach(engine, draft.source, globs), globs)
        for number, name in enumerate(names):
            watch(number, len(names))
            _look_at(name, engine, draft, clock)
    if not draft.tables:
        raise TableError("\n".join(dict.fromkeys(draft.skipped.values())))
    _save(path, written(_document(draft), HEADING))
    return draft


def _look_at(name: str, engine: Engine, draft: Draft, clock: Clock) -> None:
    try:
        portion = Portion.of(Reader(Runner(engine), name, clock()))
        draft.tables[name] = suggest(portion)
        draft.skipped |= {f"{name}.{each.name}": each.problem for each in portion.relation().columns if each.problem}
    except SourceError:
        raise
    except MeasureError as error:
        draft.skipped[name] = str(error)
    finally:
        engine.release(name)


def _draft(places: Sequence[str], folder: Path, fetch_secret: FetchSecret) -> Draft:
    databases = [place for place in places if _is_database(place)]
    if not databases:
        files = datasets.distinctly_named([table for place in places for table in _tables_at(place, fetch_secret)])
        entry = {"files": {name: _as_written(path, places[0], folder) for name, path in files.items()}}
        return Draft("data", Source.model_validate({"files": files}), entry)
    if len(places) > 1:
        raise UsageError("Give one database's URL, or some paths. A URL with spaces or & in it needs quotes.")
    place = places[0].strip()
    if place.startswith("duckdb:") or ("://" not in place and not place.startswith("${")):
        return _duckdb(place.removeprefix("duckdb:///"), folder)
    name, safe, variables = address(place)
    try:
        url = fill_variables(place, os.environ)
    except KeyError as error:
        raise UsageError(f"The environment variable {error.args[0]} is not set.") from None
    if not SECRET.match(url) and (scheme := url.partition("://")[0]) not in ENGINES:
        known = [*ENGINES, "s3"]
        raise UsageError(f"No engine reads that kind of URL.{suggestion(scheme[:20], known)}")
    source = Source.model_validate({"url": url, "max_scan": MAX_SCAN if url.startswith("athena:") else None})
    return Draft(name, source, {"url": WithReferences(safe)}, variables)


def _is_database(place: str) -> bool:
    if "://" in place or SECRET.fullmatch(place) or VARIABLE.fullmatch(place):
        return not place.startswith("s3://")
    return place.lower().endswith((".duckdb", ".ddb", ".db"))


def _duckdb(typed: str, folder: Path) -> Draft:
    file = _absolute(typed)
    source = Source.model_validate({"url": f"duckdb:///{quote(file)}"})
    entry = {"url": f"duckdb:///{_as_written(file, typed, folder)}"}
    return Draft(identifier(Path(file).stem) or "duckdb", source, entry)


def _tables_at(place: str, fetch_secret: FetchSecret) -> list[tuple[str, str]]:
    def opened(*paths: str) -> closing[Engine]:
        source = Source.model_validate({"files": {str(number): path for number, path in enumerate(paths)}})
        return closing(open_engine(source, fetch_secret))

    def alike(*paths: str) -> bool:
        try:
            with opened(*paths) as engine:
                one, other = ({column.name.lower() for column in engine.relation(name).columns} for name in "01")
        except TableError:  # it is told when the table is read
            return True
        return not one or not other or 2 * len(one & other) > len(one | other)

    place = _absolute(place)
    with opened(place) as engine:
        paths = [file.path for file in engine.files("0") or ()]
    root = f"{place.rstrip('/')}/"
    if paths[0].startswith(root):
        found = list(datasets.in_folder(root, [path[len(root) :] for path in paths], alike))
        if not found:
            raise UsageError(f"{place} holds no CSV, Parquet, JSON or xlsx file.")
        return found
    if len(paths) == 1 or alike(paths[0], paths[-1]):
        return [(datasets.table_name(place), place)]
    root = f"{WILDCARD.split(place)[0].rpartition('/')[0]}/"
    return list(datasets.in_folder(root, [path[len(root) :] for path in paths], alike))


def _absolute(path: str) -> str:
    return path if path.startswith("s3://") else os.path.abspath(os.path.expanduser(path))


def _as_written(path: str, typed: str, folder: Path) -> str:
    """Relative to the file, unless it was given in full and lies elsewhere."""
    if path.startswith("s3://") or (os.path.isabs(typed) and not Path(path).is_relative_to(folder)):
        return path
    return Path(os.path.relpath(path, folder)).as_posix()


def _in_reach(engine: Engine, source: Source, globs: Sequence[str]) -> Listing:
    """A URL that ends with a schema, as MySQL's and Athena's do, means that one unless a glob names another."""
    listing, last = engine.listing(), (source.url or "").partition("?")[0].rpartition("/")[2]
    if last.lower() != (own := listing.default_schema).lower() or any("." in glob for glob in globs):
        return listing
    return Listing({own: listing.schemas.get(own, [])}, own)


def _chosen(listing: Listing, globs: Sequence[str]) -> list[str]:
    """A glob is held against `table` and against `schema.table`."""
    known = {
        table if schema == listing.default_schema else f"{schema}.{table}": (table, f"{schema}.{table}")
        for schema, tables in listing.schemas.items()
        for table in tables
    }
    for glob in globs:
        if not any(matches(form, [glob]) for forms in known.values() for form in forms):
            raise UsageError(f"No table matches '{glob}'.{suggestion(glob, known)}")
    names = [name for name, forms in known.items() if any(matches(form, globs or ["*"]) for form in forms)]
    if not names:
        raise UsageError("There are no tables there, or none that this user may see.")
    if len(names) > MOST_TABLES:
        raise UsageError(
            f"That is {len(names):,} tables, more than the limit of {MOST_TABLES}. Choose some with --tables,"
            " and watch the rest with `profile:` on the source."
        )
    return names


def _document(draft: Draft) -> Mapping[str, Any]:
    entry = draft.entry
    if "files" in entry:
        entry = {"files": {name: path for name, path in entry["files"].items() if name in draft.tables}}
    unset = "\n".join(f"Set {variable} to the {what}." for variable, what in draft.variables.items())
    skipped = "\n".join(f"{name} was left out: {problem}" for name, problem in draft.skipped.items())
    tables = [{"source": draft.name, "table": name, **keys} for name, keys in draft.tables.items()]
    return {
        "timezone": Commented("UTC", "of days, schedules and times without a zone, such as Europe/Berlin"),
        "sources": {draft.name: Commented(entry, above=unset)},
        "tables": Commented(tables, above=skipped),
    }


def _save(path: Path, text: str) -> None:
    schema = path.parent / SCHEMA
    try:
        schema.parent.mkdir(parents=True, exist_ok=True)
        schema.write_text(json.dumps(json_schema()), encoding="utf-8")
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        if os.path.lexists(path) and isinstance(error, FileExistsError):
            raise _exists(path) from None
        raise UsageError(f"{error.filename} cannot be written: {error.strerror}.") from None


def _exists(path: Path) -> UsageError:
    return UsageError(f"{path} exists, and init overwrites nothing. Name another file with -c, or remove it.")
