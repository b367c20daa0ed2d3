"""Reads a dbt project's tests and source freshness from its files, so that it need not be compiled."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from rowbell.config.document import Items, Line, Map
from rowbell.config.mistakes import mappings
from rowbell.importers import sql
from rowbell.importers.dbt.freshness import freshness_checks
from rowbell.importers.dbt.profile import read_profile
from rowbell.importers.dbt.project import YAML, Project, code
from rowbell.importers.dbt.relations import Relation, Relations
from rowbell.importers.dbt.tests import checks_of, named
from rowbell.importers.draft import Draft
from rowbell.importers.reading import listed, read, required, truth

HAS_TESTS = re.compile(r"^\s*(data_tests|tests|freshness):", re.MULTILINE)


def import_dbt(path: Path, profiles: Path | None, target: str | None, environment: Mapping[str, str]) -> Draft:
    project = Project(path)
    chosen = profiles or environment.get("DBT_PROFILES_DIR")
    folders = [Path(chosen)] if chosen else [project.folder, Path.home() / ".dbt"]
    profile = str(project.written.get("profile") or project.name)
    draft, known = read_profile(profile, folders, target, project.folder, environment)
    relations = Relations(project, known, environment)
    for relation in relations.described:
        for owner in (relation.written, *relation.columns):
            for written, line in _tests(owner):
                _carry_test(draft, relations, relation, None if owner is relation.written else owner, written, line)
            if owner.get("constraints"):
                draft.leave_out(
                    f"{project.place(owner.at('constraints'))}: constraints", "dbt leaves them to the database"
                )
        if relation.source:
            with draft.carrying(origin := f"{project.place(relation.written.line)}: freshness of {relation.name}"):
                for check in freshness_checks(relation, relations):
                    draft.add(relations.table(relation), origin, check)
    for origin, reason in _beyond_reach(project, relations):
        draft.leave_out(origin, reason)
    if relations.guessed:
        draft.cautions.append(
            "Only dbt knows the schemas of its tables. Check them, or run `dbt parse` and import again."
        )
    draft.cautions.append("`rowbell scan --fail-on critical` fails where dbt errs, and not where it only warns.")
    return draft


def _tests(owner: Map) -> Iterator[tuple[Any, Line]]:
    for key in ("data_tests", "tests"):
        tests = owner.get(key)
        for index, written in enumerate(listed(tests)):
            yield written, tests.at(index) if isinstance(tests, Items) else owner.at(key)


def _carry_test(
    draft: Draft, relations: Relations, relation: Relation, column: Map | None, written: Any, line: Line
) -> None:
    place = relations.project.place(line)
    with draft.carrying(f"{place}: a test of {relation.name}"):
        kind, body = named(written)
        name = None if column is None else required(column, "name")
        subject = ".".join(filter(None, (relation.name, name)))
        with draft.carrying(origin := f"{place}: {kind} on {subject}"):
            if column and name:
                quoted = truth(column.get("quote"))
                config = column.get("config") if isinstance(column.get("config"), dict) else None
                tags = [*listed(column.get("tags")), *listed(config and config.get("tags")), *listed(body.get("tags"))]
                body = {"column_name": sql.name(name, draft.dialect) if quoted else name} | body | {"tags": tags}
            words = ("source" if relation.source else None, kind.rpartition(".")[2], relation.label, name)
            title = str(body.get("name") or "_".join(filter(None, words)))
            for check in checks_of(kind, body, title, relation, relations, draft.dialect):
                draft.add(relations.table(relation), origin, check)


def _beyond_reach(project: Project, relations: Relations) -> Iterator[tuple[str, str]]:
    for path, folders in project.files("tests", [".sql"]):
        if folders[:1] not in (("generic",), ("fixtures",)):
            yield project.place(Line(path, 1)), "a singular test. Write it as `rule: condition` or `metric: sql`"
    for document in [*(each for each, _ in relations.documents), *(read(p) for p, _ in project.files("tests", YAML))]:
        for each in mappings(document, "unit_tests"):
            yield f"{project.place(each.line)}: {each.get('name')}", "a unit test runs a model on made-up rows"
    for package in sorted(
        (project.folder / str(project.written.get("packages-install-path", "dbt_packages"))).glob("*")
    ):
        if any(HAS_TESTS.search(code(path)) for path in package.glob("models/**/*.y*ml")):
            yield f"The package {package.name}", "the tests of its own models are not read"
