"""Short ways to build sqlglot trees. Unlike sqlglot's own, they neither copy nor parse their arguments."""

from decimal import Decimal
from functools import reduce

from sqlglot import exp

from rowbell.sources.engine import cast as cast

Expr = exp.Expr
COMPARISONS: dict[str, type[exp.Binary]] = {
    "=": exp.EQ, "!=": exp.NEQ, "<": exp.LT, "<=": exp.LTE, ">": exp.GT, ">=": exp.GTE
}  # fmt: skip
ARITHMETIC: dict[str, type[exp.Binary]] = {"+": exp.Add, "-": exp.Sub, "*": exp.Mul, "/": exp.Div}


def name(text: str) -> exp.Identifier:
    return exp.Identifier(this=text, quoted=True)


def column(text: str, table: str | None = None) -> Expr:
    return exp.Column(this=name(text), table=name(table) if table else None)


def alias(value: Expr, text: str) -> Expr:
    return exp.Alias(this=value, alias=name(text))


def string(text: str) -> Expr:
    return exp.Literal(this=text, is_string=True)


def number(value: int | float | Decimal) -> Expr:
    digits = exp.Literal(this=format(Decimal(str(value)).copy_abs(), "f"), is_string=False)
    return exp.Neg(this=digits) if value < 0 else digits


def op(left: Expr | int | float, sign: str, right: Expr | int | float) -> Expr:
    """A comparison or a sum."""
    this, other = (_enclosed(side) if isinstance(side, Expr) else number(side) for side in (left, right))
    return (COMPARISONS | ARITHMETIC)[sign](this=this, expression=other)


def _enclosed(value: Expr) -> Expr:
    return exp.Paren(this=value) if isinstance(value, exp.Binary | exp.Not | exp.Predicate | exp.Neg) else value


def every(*conditions: Expr | None) -> Expr:
    given = [exp.Paren(this=c) if isinstance(c, exp.Or) else c for c in conditions if c is not None]
    return reduce(lambda a, b: exp.And(this=a, expression=b), given) if given else exp.true()


def some(*conditions: Expr | None) -> Expr:
    given = [condition for condition in conditions if condition is not None]
    return reduce(lambda a, b: exp.Or(this=a, expression=b), given) if given else exp.false()


def negate(condition: Expr) -> Expr:
    return exp.Not(this=_enclosed(condition))


def is_null(value: Expr) -> Expr:
    return exp.Is(this=_enclosed(value), expression=exp.Null())


def not_null(value: Expr) -> Expr:
    return exp.Not(this=is_null(value))


def when(condition: Expr, value: Expr) -> Expr:
    """The value where the condition is true, and NULL elsewhere."""
    return exp.Case(ifs=[exp.If(this=condition, true=value)])


def count_rows() -> Expr:
    return exp.Count(this=exp.Star())


def select(values: list[Expr], source: Expr, where: Expr | None = None, groups: int = 0) -> exp.Select:
    """It is grouped by the first `groups` values."""
    query = exp.Select(expressions=values).from_(source, copy=False)
    if where is not None and where != exp.true():
        query.set("where", exp.Where(this=where))
    if groups:
        query.set("group", exp.Group(expressions=[number(n + 1) for n in range(groups)]))
    return query


def named(source: Expr, text: str) -> Expr:
    """A table or a query under a name, for FROM."""
    made = (
        exp.Subquery(this=source) if isinstance(source, exp.Query) and not isinstance(source, exp.Subquery) else source
    )
    made = made.copy() if made is source else made
    if not isinstance(made, exp.Table | exp.Subquery):
        made = exp.Table(this=made)
    made.set("alias", exp.TableAlias(this=name(text)))
    return made
