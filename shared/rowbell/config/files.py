"""Joins rowbell.yaml with the files that it includes."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from rowbell.config import document
from rowbell.config.config import Settings
from rowbell.config.document import Line, Map
from rowbell.config.mistakes import mappings, optional_mapping, parsed, refuse_unknown
from rowbell.config.references import SECRET, parse_url
from rowbell.config.source import Source
from rowbell.errors import suggestion

MOST_FILES = 10_000
JOINED = ("sources", "people", "notify", "calendar")


@dataclass(frozen=True)
class File:
    written: Map
    settings: Settings
    defaults: Map  # its own, over those of the files that include it

    @property
    def tables(self) -> list[Map]:
        return mappings(self.written, "tables")


def read_all(path: Path, environment: Mapping[str, str]) -> list[File]:
    """The file, then those it includes. A file that is included twice counts once."""
    files: dict[Path, File] = {}
    waiting = [(path, Map(Line(path, 1)))]
    for current, inherited in waiting:  # it grows as we go
        if current.resolve() in files:
            continue
        written = document.read(current, environment)
        if len(files) >= MOST_FILES:
            raise written.line.error(f"more files are included than the limit of {MOST_FILES:,}")
        refuse_unknown(written, [*Settings.model_fields, "tables", "defaults", "include"], "the file")
        defaults = optional_mapping(written, "defaults").over(written.part(["timezone"])).over(inherited)
        files[current.resolve()] = File(written, _settings(written, current.absolute().parent), defaults)
        waiting += [(included, defaults) for included in _included(written, current.parent)]
    return list(files.values())


def joined_settings(files: list[File]) -> Settings:
    root, *included = files
    joined = {key: getattr(root.settings, key) for key in JOINED}
    for file in included:
        for key in file.settings.model_fields_set - {"timezone"}:
            value = getattr(file.settings, key)
            if key not in JOINED:
                raise file.written.at(key).error(f"'{key}' belongs in the main file, {root.written.line.file}")
            if isinstance(value, dict) and (twice := sorted(value.keys() & joined[key].keys())):
                raise file.written[key].at(twice[0]).error(f"'{twice[0]}' is already defined in another file")
            joined[key] = joined[key] | value if isinstance(value, dict) else joined[key] + value
    return root.settings.model_copy(update=joined)


def _included(written: Map, folder: Path) -> Iterator[Path]:
    patterns = written.get("include") or []
    for pattern in map(str, patterns if isinstance(patterns, list) else [patterns]):
        whole = Path(pattern.replace("\\", "/"))
        base = Path(whole.anchor) if whole.is_absolute() else folder
        found = [folder / whole] if (folder / whole).is_file() else []
        if whole.parts and not found:
            found = sorted(path for path in base.glob(str(whole.relative_to(whole.anchor))) if path.is_file())
        if not found:
            raise written.at("include").error(f"no file matches '{pattern}'")
        yield from found


def _settings(written: Map, folder: Path) -> Settings:
    given = written.part(key for key in Settings.model_fields if written.get(key) is not None)
    for source in optional_mapping(written, "sources").values():
        if isinstance(source, Map) and source.get("profile", False) in (None, True):
            source["profile"] = {}  # `profile:` alone asks for one
    settings = parsed(Settings, given)
    if settings.holidays:
        _vet_holidays(settings.holidays, written)
    sources = {name: _anchored(each, written["sources"][name], folder) for name, each in settings.sources.items()}
    return settings.model_copy(update={"sources": sources}) if sources else settings


def _vet_holidays(codes: tuple[str, ...], written: Map) -> None:
    from holidays import list_supported_countries

    countries = list_supported_countries()
    for code in codes:
        country, _, region = code.partition("-")
        if country not in countries or (region and region not in countries[country]):
            known = [f"{country}-{each}" for each in countries[country]] if country in countries else countries
            raise written.at("holidays").error(f"'{code}' is no country or region.{suggestion(code, known)}")


def _anchored(source: Source, written: Map, folder: Path) -> Source:
    """With its paths made absolute."""

    def absolute(path: str) -> str:
        if SECRET.search(path):
            raise written.line.error("a path cannot hold ${secret:...}")
        if "://" in path:
            return path
        typed = path if os.name == "nt" or (folder / path).exists() else path.replace("\\", "/")
        return str(folder / os.path.expanduser(typed))

    if source.files is not None:
        files = {name: file.model_copy(update={"path": absolute(file.path)}) for name, file in source.files.items()}
        return source.model_copy(update={"files": files})
    if source.url and source.url.startswith("duckdb:"):
        if not source.url.startswith("duckdb:///"):
            raise written.at("url").error("write duckdb:///RELATIVE_PATH or duckdb:////ABSOLUTE_PATH")
        path = source.url.removeprefix("duckdb:///")
        return source.model_copy(update={"url": f"duckdb:///{quote(absolute(path))}"})
    try:
        if source.url and not SECRET.match(source.url):
            parse_url(SECRET.sub("1", source.url))
    except ValueError as error:
        raise written.at("url").error(f"url: {error}") from None
    return source
