"""Whether a value has a known format or type. The patterns keep to what every engine's regular expressions share."""

from typing import Literal

from sqlglot import exp

from rowbell.errors import MeasureError
from rowbell.measure import sql
from rowbell.measure.field import NUMBERS, TEXTS, TIMES, Field
from rowbell.measure.sql import Expr

ValueType = Literal["integer", "unsigned", "number", "boolean", "date", "timestamp", "text"]
Format = Literal[
    "email", "uuid", "ssn", "us_phone", "us_zip", "us_state", "timestamp", "cusip", "sedol", "isin", "lei", "figi",
    "perm_id", "latitude", "longitude",
]  # fmt: skip

BLANK = "^[\\t-\\r \x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]+$"  # Unicode's White_Space
LEAP_YEAR = "([0-9]{2}(0[48]|[2468][048]|[13579][26])|([02468][048]|[13579][26])00)"
DATE = (
    "([0-9]{4}-((0[1-9]|1[0-2])-(0[1-9]|1[0-9]|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)"
    f"|{LEAP_YEAR}-02-29)"
)
CLOCK = "[T ]([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9]([.][0-9]+)?)?( ?(Z|UTC|[+-][0-9]{2}(:?[0-9]{2})?))?"
CONSONANT_OR_DIGIT = "[0-9BCDFGHJ-NP-TV-Z]"
FORMATS: dict[Format, str] = {
    "email": r"[^@ \t-\r]+@[^@ \t-\r.]+([.][^@ \t-\r.]+)+",
    "uuid": "[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}",
    "ssn": "[0-9]{3}-[0-9]{2}-[0-9]{4}|[0-9]{9}",
    "us_phone": "([+]?1[-. ]?)?([(][0-9]{3}[)]|[0-9]{3})[-. ]?[0-9]{3}[-. ]?[0-9]{4}",
    "us_zip": "[0-9]{5}(-[0-9]{4})?",
    "us_state": "[A-Z]{2}",
    "timestamp": f"[0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}}{CLOCK}",
    "cusip": "[0-9A-Z*@#]{8}[0-9]",
    "sedol": f"{CONSONANT_OR_DIGIT}{{6}}[0-9]",
    "isin": "[A-Z]{2}[0-9A-Z]{9}[0-9]",
    "lei": "[0-9A-Z]{18}[0-9]{2}",
    "figi": f"[BCDFGHJ-NP-TV-Z]{{2}}G{CONSONANT_OR_DIGIT}{{8}}[0-9]",
    "perm_id": "(1-)?[0-9]{1,15}",
    "latitude": "[+-]?0*(90([.]0*)?|[1-8]?[0-9]([.][0-9]*)?|[.][0-9]+)",
    "longitude": "[+-]?0*(180([.]0*)?|(1[0-7]|[1-9])?[0-9]([.][0-9]*)?|[.][0-9]+)",
}
DEGREES = {"latitude": 90, "longitude": 180}
TYPES: dict[ValueType, str] = {
    "integer": "[+-]?[0-9]+([.]0*)?",
    "unsigned": "[+]?[0-9]+([.]0*)?",
    "number": "[+-]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][+-]?[0-9]+)?",
    "boolean": "[Tt]([Rr][Uu][Ee])?|[Ff]([Aa][Ll][Ss][Ee])?|[Yy]([Ee][Ss])?|[Nn][Oo]?|[01]",
    "date": DATE,
    "timestamp": f"{DATE}({CLOCK})?",
}


def finds(field: Field, pattern: str) -> Expr:
    return field.engine.finds(field.text, pattern)


def has_format(field: Field, form: Format) -> Expr:
    """NULL for NULL."""
    if form in DEGREES and field.type in NUMBERS:
        return sql.every(sql.op(field.raw, ">=", -DEGREES[form]), sql.op(field.raw, "<=", DEGREES[form]))
    if form == "timestamp" and field.type in TIMES:
        return _always(field, field.type != "date")
    if field.type not in (*TEXTS, "integer"):  # identifiers of digits alone are often stored as integers
        column = field.column
        raise MeasureError(
            f"{field.name} is {column.declared}, but the format {form} needs a text column.{column.hint}"
        )
    return finds(field, f"^({FORMATS[form]})$")


def has_type(field: Field, kind: ValueType) -> Expr:
    """NULL for NULL."""
    if kind == "text":
        return _always(field, True)
    if field.type in TEXTS:
        return finds(field, f"^({TYPES[kind]})$")
    if field.type in NUMBERS and kind == "boolean":
        return sql.some(sql.op(field.raw, "=", 0), sql.op(field.raw, "=", 1))
    if field.type in NUMBERS and kind in ("number", "integer", "unsigned"):
        is_whole = sql.op(field.raw, "=", exp.Floor(this=field.raw)) if field.type != "integer" else None
        return sql.every(
            field.is_finite if field.may_be_nan else _always(field, True),
            None if kind == "number" else is_whole,
            sql.op(field.raw, ">=", 0) if kind == "unsigned" else None,
        )
    if field.type == "timestamp" and kind == "date":
        return sql.every(field.engine.is_time(field.raw), sql.op(field.raw, "=", sql.cast(field.raw, "date")))
    if field.type in TIMES and kind in (field.type, "timestamp"):
        return field.engine.is_time(field.raw)
    if field.type == kind == "boolean":  # MySQL's can hold a 2
        return exp.In(this=field.raw, expressions=[exp.true(), exp.false()])
    return _always(field, False)


def _always(field: Field, truth: bool) -> Expr:
    return sql.when(sql.not_null(field.raw), exp.Boolean(this=truth))
