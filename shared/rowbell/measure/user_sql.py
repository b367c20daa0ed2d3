"""The SQL that users write in `where`, `sql` and `expression`: one expression that only reads."""

from collections.abc import Collection
from functools import lru_cache

import sqlglot
from sqlglot import exp

from rowbell.errors import MeasureError
from rowbell.measure import sql
from rowbell.sources.engine import Engine, Relation, find

LONGEST = 20_000
STATEMENTS = (exp.DDL, exp.DML, exp.Command, exp.Into, exp.Lock, exp.Placeholder, exp.Parameter)


@lru_cache(maxsize=4096)
def parse(text: str, dialect: str) -> exp.Expr:
    """Raises ValueError. The tree is shared: copy it before changing it."""
    if len(text) > LONGEST:
        raise ValueError(f"it is longer than the limit of {LONGEST:,} characters")
    try:
        trees = [tree for tree in sqlglot.Dialect.get_or_raise(dialect).parse_into(exp.Condition, text) if tree]
    except sqlglot.ParseError as error:
        if ";" in text.strip().rstrip(";"):
            raise ValueError("it must be one SQL expression, with no second statement") from None
        near = f" near '{error.errors[0]['highlight']}'" if error.errors and error.errors[0].get("highlight") else ""
        raise ValueError(f"it is not one SQL expression{near}") from None
    except sqlglot.TokenError:
        raise ValueError("a quote or a comment in it is never closed") from None
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    if len(trees) != 1:
        raise ValueError("it must be one SQL expression, with no second statement" if trees else "it is empty")
    for node in trees[0].walk():
        node.comments = None
        if isinstance(node, STATEMENTS):
            raise ValueError("it must be one SQL expression that only reads")
        if isinstance(node, exp.Table) and not isinstance(node.this, exp.Identifier):
            raise ValueError("a subquery in it may read tables of its source, but no table function")
    return trees[0]


def bind(text: str, engine: Engine, relation: Relation) -> exp.Expr:
    """The expression in brackets, with the tables of its subqueries looked up in the source."""
    try:
        tree = exp.Paren(this=parse(text, engine.dialect).copy())
    except ValueError as error:
        raise MeasureError(f"The check's SQL cannot be used: {error}.") from None
    unreadable = {column.name: column.problem for column in relation.columns if column.problem}
    for used in tree.find_all(exp.Column) if unreadable else ():
        if found := find(used.name, unreadable):
            raise MeasureError(str(unreadable[found]))
    own = {cte.alias.lower() for cte in tree.find_all(exp.CTE)}
    for table in list(tree.find_all(exp.Table)) if engine.in_process else ():
        if table.db or table.name.lower() not in own:
            other = engine.relation(f"{table.db}.{table.name}" if table.db else table.name)
            replacement = sql.named(other.expression, table.alias_or_name)
            replacement.set("joins", table.args.get("joins"))
            table.replace(replacement)
    return tree


def about(text: str, engine: Engine, columns: Collection[str]) -> exp.Expr | None:
    """The parts of a condition that read only these columns. Every row that meets the condition meets them."""
    try:
        tree = parse(text, engine.dialect).unnest()
    except ValueError:
        return None
    parts = [
        part.copy()
        for part in (tree.flatten() if isinstance(tree, exp.And) else [tree])
        if (used := list(part.find_all(exp.Column)))
        and all(find(column.name, columns) for column in used)
        and not part.find(exp.Query)
    ]
    return sql.every(*parts) if parts else None
