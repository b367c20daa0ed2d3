"""SQL for checks that no rule expresses. It is text for people to read and edit, and is vetted as theirs is."""

from collections.abc import Iterable

from sqlglot import exp

from rowbell.importers.draft import NoEquivalent, Written


def name(text: str, dialect: str | None) -> str:
    return exp.to_identifier(text, quoted=True).sql(dialect)


def table(text: str, dialect: str | None) -> str:
    return ".".join(name(part, dialect) for part in text.split(".", 1))


def literals(values: Iterable[object], dialect: str | None) -> str:
    if not (values := list(values)) or any(isinstance(value, dict | list) for value in values):
        raise NoEquivalent("it needs a list of plain values")
    return ", ".join(exp.convert(value).sql(dialect) for value in values)


def every(*conditions: object) -> str | None:
    given = [str(condition).strip() for condition in conditions if condition]
    # A comment at the end of one would swallow its bracket.
    closed = [f"({each}\n)" if "--" in each else f"({each})" for each in given]
    return " and ".join(closed if len(given) > 1 else given) or None


def condition(sql: str) -> Written:
    return {"rule": "condition", "sql": sql}


def answer_of(query: str) -> Written:
    """The number that a whole query gives. The count makes it an aggregate, and so a single row."""
    query = query.strip().rstrip(";")
    return {"metric": "sql", "expression": f"count(*) * 0 + ({query}{chr(10) * ('--' in query)})"}


def repeated_keys(source: str, key: Iterable[str], where: str | None, total: str = "count(*)") -> Written:
    """Over the keys that several rows hold, each with its number of rows as `n`."""
    groups = f"select count(*) as n from {source}{f' where {where}' if where else ''} group by {', '.join(key)}"
    return answer_of(f"select {total} from ({groups} having count(*) > 1) as repeated")
