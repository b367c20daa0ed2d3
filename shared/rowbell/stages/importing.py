"""Finishes an importer's draft as a rowbell.yaml that is sure to load."""

from collections import Counter
from collections.abc import Iterator

from rowbell.config.given import as_written
from rowbell.config.writing import written
from rowbell.errors import UsageError
from rowbell.importers.draft import Draft, Written
from rowbell.stages.checks import read_check


def finished(draft: Draft, origin: str) -> tuple[str, int]:
    """The file's text and the number of its checks. A check that the loader refuses joins `draft.left_out`."""
    checks = {table: list(_usable(draft, table)) for table in draft.checks}
    tables = [
        {"source": draft.name, "table": table}
        | ({"columns": draft.columns[table]} if table in draft.columns else {})
        | {"checks": some}
        for table, some in checks.items()
        if some
    ]
    if draft.dialect == "athena":
        draft.cautions.append("Athena bills for these checks, which read whole tables. See `rowbell plan`.")
    heading = [f"Imported from {origin}.", *draft.cautions]
    heading += ["Not carried over:", *(f"- {each}" for each in draft.left_out)] if draft.left_out else []
    return written({"sources": {draft.name: draft.source}, "tables": tables}, heading), sum(map(len, checks.values()))


def _usable(draft: Draft, table: str) -> Iterator[Written]:
    """Each check once, under a name of its own."""
    seen: list[Written] = []
    names = Counter[str]()
    for origin, check in draft.checks[table]:
        if check in seen:
            continue
        seen.append(check)
        try:
            name = read_check(as_written(check), as_written({}), draft.columns.get(table, {}), draft.dialect).name
        except UsageError as error:
            draft.leave_out(origin, str(error))
            continue
        unique = name
        while unique in names:
            names[name] += 1
            unique = f"{name} {names[name]}"
        names[unique] += 1
        yield check if unique == name else {"name": unique} | check | {"name": unique}
