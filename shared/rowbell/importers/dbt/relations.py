"""The tables of a dbt project: which are there, what they are called in the database, and what is said of them."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from rowbell.config.document import Map
from rowbell.config.mistakes import mappings, optional_mapping
from rowbell.importers.dbt.project import YAML, Project, code
from rowbell.importers.dbt.templates import Templates, env_var
from rowbell.importers.draft import NoEquivalent
from rowbell.importers.reading import listed, read, required, truth

SUFFIXES = {"models": (".sql", ".py"), "seeds": (".csv",), "snapshots": (".sql",)}
NAMING = ("alias", "schema", "database", "enabled", "materialized", "target_schema", "target_database")
SNAPSHOT = re.compile(r"\{%-?\s*snapshot\s+(\w+)(.*?)endsnapshot", re.DOTALL)


class Definition(NamedTuple):
    folders: tuple[str, ...]
    code: str


@dataclass
class Relation:
    """A model (or one version of it), a seed, a snapshot, or a table of a source."""

    kind: str
    name: str
    written: Map  # its entry in a YAML file; a version's is merged with its model's
    folders: tuple[str, ...] = ()  # of that file
    version: str = ""
    source: Map | None = None
    columns: list[Map] = field(default_factory=list)

    @property
    def label(self) -> str:
        return "_".join(
            filter(
                None, (str(self.source["name"]) if self.source else "", self.name, self.version and f"v{self.version}")
            )
        )


class Relations:
    def __init__(self, project: Project, target: dict[str, Any], environment: Mapping[str, str]) -> None:
        self.project, self.target = project, target
        self.names = {"var": self._var, "env_var": partial(env_var, environment), "target": target}
        self.templates = Templates(**self.names)
        self.guessed = False  # whether a table's name is one that dbt may not give it
        self.documents = [(read(path), folders) for kind in SUFFIXES for path, folders in project.files(kind, YAML)]
        self.described = [each for document, folders in self.documents for each in _described(document, folders)]
        self._definitions = dict(self._defined())

    def ref(self, *names: str, v: object = None, version: object = None) -> str:
        name, wanted = names[-1], str(v or version or "")
        found = [each for each in self.described if each.name == name and not each.source]
        if found and found[0].version:
            versions = [each.version for each in found]
            wanted = wanted or str(found[0].written.get("latest_version") or max(versions, key=lambda v: (len(v), v)))
            found = [each for each in found if each.version == wanted]
        kind = next((kind for kind in SUFFIXES if (kind, name) in self._definitions), "models")
        return self.table(found[0] if found else Relation(kind, name, Map(self.project.written.line), (), wanted))

    def source(self, source: str, name: str) -> str:
        for each in self.described:
            if each.source and (str(each.source["name"]), each.name) == (source, name):
                return self.table(each)
        raise NoEquivalent(f"the project has no source {source}.{name}")

    def source_settings(self, relation: Relation) -> list[Mapping[str, Any]]:
        """From the furthest to the nearest."""
        source = relation.source or Map(relation.written.line)
        general = self.project.settings("sources", (*relation.folders, str(source.get("name")), relation.name))
        return [general, *(it for own in (source, relation.written) for it in (own, optional_mapping(own, "config")))]

    def table(self, relation: Relation) -> str:
        return self._source_table(relation, relation.source) if relation.source else self._built_table(relation)

    def _source_table(self, relation: Relation, source: Map) -> str:
        render, levels = self.templates.render, self.source_settings(relation)
        self._vet({key: render(each[key]) for each in levels for key in ("enabled", "database") if key in each})
        if any("external_location" in str(each.get(key)) for each in levels for key in ("meta", "external_location")):
            raise NoEquivalent("its table is a file. List it under a source's `files`")
        schema, table = source.get("schema") or source["name"], relation.written.get("identifier") or relation.name
        return f"{render(schema)}.{render(table)}"

    def _built_table(self, relation: Relation) -> str:
        kind, name, key = relation.kind, relation.name, (relation.name, relation.version)
        default = f"{name}_v{relation.version}" if relation.version else name
        stems = (str(relation.written.get("defined_in")), default, name)
        definition = next((found for stem in stems if (found := self._definitions.get((kind, stem)))), None)
        if definition is None and "relation" not in relation.written:  # a snapshot may be defined in YAML alone
            if key in self.project.compiled:
                return self.project.compiled[key]
            raise NoEquivalent(f"no file of the project defines {name}. If a package does, run `dbt parse` first")
        folders, text = definition or Definition(relation.folders, "")
        given = self.project.settings(kind, (*folders, name)) | optional_mapping(relation.written, "config")
        try:
            config = {each: self.templates.render(given[each]) for each in NAMING if given.get(each) is not None}
            config |= self.templates.configured(text, NAMING)
        except NoEquivalent:
            if key in self.project.compiled:
                return self.project.compiled[key]
            raise
        self._vet(config)
        if "schema" not in self.target or self.project.macros & {"generate_schema_name", "generate_alias_name"}:
            if key in self.project.compiled:
                return self.project.compiled[key]
            self.guessed = True
        schema = "_".join(str(each).strip() for each in (self.target.get("schema"), config.get("schema")) if each)
        return ".".join(filter(None, (config.get("target_schema") or schema, str(config.get("alias") or default))))

    def _vet(self, config: Mapping[str, Any]) -> None:
        if not truth(config.get("enabled", True)):
            raise NoEquivalent("its table is disabled in dbt")
        if config.get("materialized") == "ephemeral":
            raise NoEquivalent("an ephemeral model has no table")
        database, own = config.get("target_database") or config.get("database"), self.target.get("database")
        if database and own and "${" not in str(own) and str(database).lower() != str(own).lower():
            raise NoEquivalent(f"its table is in another database, {database}, which needs a source of its own")

    def _defined(self) -> Iterator[tuple[tuple[str, str], Definition]]:
        for kind, suffixes in SUFFIXES.items():
            for path, folders in self.project.files(kind, suffixes):
                text = "" if kind == "seeds" else code(path)
                for name, body in SNAPSHOT.findall(text) if kind == "snapshots" else [(path.stem, text)]:
                    yield (kind, name), Definition(folders, body)

    def _var(self, name: str, default: object = None) -> object:
        if (value := self.project.variables().get(name, default)) is None:
            raise NoEquivalent(f"the variable {name} is not set in dbt_project.yml")
        return self.templates.render(value)


def _described(document: Map, folders: tuple[str, ...]) -> Iterator[Relation]:
    for source in mappings(document, "sources"):
        required(source, "name")
        for table in mappings(source, "tables"):
            yield Relation("sources", required(table, "name"), table, folders, "", source, mappings(table, "columns"))
    for kind in SUFFIXES:
        for entry in mappings(document, kind):
            name, columns = required(entry, "name"), mappings(entry, "columns")
            if not (versions := mappings(entry, "versions")):
                yield Relation(kind, name, entry, folders, columns=columns)
            for version in versions:
                merged = version.over(entry)
                merged["config"] = optional_mapping(version, "config").over(optional_mapping(entry, "config"))
                yield Relation(kind, name, merged, folders, required(version, "v"), None, _columns(version, columns))


def _columns(version: Map, inherited: list[Map]) -> list[Map]:
    entries = mappings(version, "columns")
    own = [each for each in entries if "name" in each]
    choice: Mapping[str, Any] = next((each for each in entries if "name" not in each), {})
    include = listed(choice.get("include", "all"))
    dropped = [*listed(choice.get("exclude")), *(each["name"] for each in own)]
    kept = [each for each in inherited if include in (["all"], ["*"]) or each.get("name") in include]
    return [each for each in kept if each.get("name") not in dropped] + own
