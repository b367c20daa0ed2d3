"""Reads a contract in the Open Data Contract Standard, version 3."""

from pathlib import Path

from rowbell.config.document import Line, Map
from rowbell.config.mistakes import mappings, optional_mapping
from rowbell.errors import UsageError
from rowbell.importers import sql
from rowbell.importers.draft import Draft, NoEquivalent, Written, times
from rowbell.importers.odcs import properties
from rowbell.importers.odcs.quality import Subject, quality_checks
from rowbell.importers.odcs.server import FILES, choose_server, connect
from rowbell.importers.reading import listed, read, required, truth

SECONDS = {"s": 1, "sec": 1, "second": 1, "min": 60, "minute": 60, "h": 3600, "hr": 3600, "hour": 3600}
SECONDS |= {"d": 86_400, "day": 86_400, "w": 604_800, "week": 604_800}


def import_odcs(path: Path, server_name: str | None) -> Draft:
    contract = read(path)
    if not str(contract.get("apiVersion")).lstrip("v").startswith("3"):
        raise UsageError(f"{path} is no contract in the Open Data Contract Standard v3: it has no `apiVersion: v3...`.")
    draft, server = choose_server(contract, server_name)
    objects = mappings(contract, "schema")
    texts = {
        physical(each): [physical(it) for it in mappings(each, "properties") if it.get("logicalType") == "string"]
        for each in objects
    }
    connect(draft, server, texts, path.absolute().parent)
    reader = _Reader(draft, objects, None if server.get("type") in FILES else server.get("schema"))
    for each in objects:
        reader.table(each)
    for each in mappings(contract, "slaProperties"):
        reader.service_level(each, contract.get("slaDefaultElement"))
    return draft


def physical(written: Map) -> str:
    return str(written.get("physicalName") or required(written, "name"))


def _origin(line: Line, what: str) -> str:
    return f"{line.file.name}:{line.number}: {what}"


class _Reader:
    def __init__(self, draft: Draft, objects: list[Map], schema: object) -> None:
        self.draft, self.objects, self.schema = draft, objects, schema

    def name(self, written: Map) -> str:
        return (
            f"{self.schema}.{physical(written)}" if self.schema and "." not in physical(written) else physical(written)
        )

    def table(self, written: Map) -> None:
        draft, table, columns = self.draft, self.name(written), mappings(written, "properties")
        subject = Subject(table, None, {required(each, "name"): physical(each) for each in columns}, draft.dialect)
        origin = _origin(written.line, table)
        if columns:
            draft.add(table, origin, {"rule": "schema"})
        key = [physical(each) for each in columns if truth(each.get("primaryKey"))]
        for column in key:
            draft.add(table, origin, {"rule": "not_null", "column": column})
        if key:
            draft.add(table, origin, {"rule": "unique"} | ({"columns": key} if key[1:] else {"column": key[0]}))
        for each in columns:
            self.column(each, subject._replace(column=physical(each)))
        self.rules(written, subject)

    def column(self, written: Map, subject: Subject) -> None:
        draft, table, column = self.draft, subject.table, subject.needed_column
        declaration = draft.columns.setdefault(table, {}).setdefault(column, {})
        with draft.carrying(_origin(written.at("logicalType"), f"the type of {column}")):
            declaration |= {"type": kind} if (kind := properties.declared_type(written)) else {}
        for key in written:
            with draft.carrying(origin := _origin(written.at(key), f"{key} of {column}")):
                if check := properties.constraint(key, written, column):
                    draft.add(table, origin, check)
        for key in (options := optional_mapping(written, "logicalTypeOptions")):
            with draft.carrying(origin := _origin(options.at(key), f"an option of {column}")):
                if check := properties.option(key, options, column, draft.dialect):
                    draft.add(table, origin, check)
        self.rules(written, subject)

    def rules(self, written: Map, subject: Subject) -> None:
        of = subject.column or subject.table
        for rule in mappings(written, "quality"):
            known_as = next(
                (rule[key] for key in ("name", "id", "metric", "rule", "description", "type") if rule.get(key)), ""
            )
            with self.draft.carrying(origin := _origin(rule.line, f"the quality rule '{known_as}' of {of}")):
                for check in quality_checks(rule, subject):
                    self.draft.add(subject.table, origin, check)
        for relationship in mappings(written, "relationships"):
            with self.draft.carrying(origin := _origin(relationship.line, f"a relationship of {of}")):
                self.draft.add(subject.table, origin, self.foreign_key(relationship, subject))

    def foreign_key(self, written: Map, subject: Subject) -> Written:
        if written.get("type", "foreignKey") != "foreignKey":
            raise NoEquivalent(f"its type is {written['type']}, not foreignKey")
        own = [subject.column] if subject.column else [self.element(each)[1] for each in listed(written.get("from"))]
        parents = [self.element(each) for each in listed(written.get("to"))]
        if len(own) != len(parents) or len({table for table, _ in parents}) != 1:
            raise NoEquivalent("it needs as many properties of one table in `to` as in `from`")
        if len(own) == 1:
            return {"rule": "references", "column": own[0], "table": parents[0][0], "other": parents[0][1]}
        mine, theirs = ([sql.name(each, subject.dialect) for each in side] for side in (own, [c for _, c in parents]))
        known = " and ".join(f"{each} is not null" for each in theirs)
        keys = f"select {', '.join(theirs)} from {sql.table(parents[0][0], subject.dialect)} where {known}"
        return sql.condition(" or ".join([*(f"{each} is null" for each in mine), f"({', '.join(mine)}) in ({keys})"]))

    def element(self, reference: object) -> tuple[str, str]:
        """The table and column of `orders.id`, `schema/ID/properties/ID`, or `id` where only one table has it."""
        steps = str(reference).strip("/#").split("/")
        *owner, name = (
            steps[1::2] if steps[0] == "schema" and len(steps) == 4 else str(reference).strip().rsplit(".", 1)
        )

        def is_called(written: Map, name: str) -> bool:
            return name in (str(written.get(key)) for key in ("name", "id", "physicalName"))

        tables = [each for each in self.objects if not owner or is_called(each, owner[0])]
        found = [(each, it) for each in tables for it in mappings(each, "properties") if is_called(it, name)]
        if len(found) != 1:
            raise NoEquivalent(f"{reference} is not one property of this contract")
        return self.name(found[0][0]), physical(found[0][1])

    def service_level(self, written: Map, default_element: object) -> None:
        with self.draft.carrying(origin := _origin(written.line, f"the service level {written.get('property')}")):
            if written.get("property") not in ("latency", "ly", "freshness"):
                raise NoEquivalent("only latency becomes a check")
            unit = str(written.get("unit")).lower()
            if not (seconds := SECONDS.get(unit) or (SECONDS.get(unit[:-1]) if unit[2:].endswith("s") else None)):
                raise NoEquivalent(f"its unit '{unit}' is no fixed number of hours")
            if not (elements := written.get("element") or default_element):
                raise NoEquivalent("it names no element")
            expect = {"max": times(written.get("value"), seconds, 3600)}
            for table, column in [self.element(each) for each in str(elements).split(",")]:
                self.draft.add(table, origin, {"metric": "freshness", "column": column, "expect": expect})
