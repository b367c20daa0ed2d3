"""What a property says of its column: its type, and the constraints on its values."""

from typing import Any

from rowbell.config.document import Map
from rowbell.importers import sql
from rowbell.importers.draft import NoEquivalent, Written, is_number, number
from rowbell.importers.reading import listed, truth

TYPES = {"string": "text", "integer": "integer", "number": "number", "boolean": "boolean", "timestamp": "timestamp"}
EXCLUSIVE = {"minimum": "exclusiveMinimum", "maximum": "exclusiveMaximum"}


def declared_type(written: Map) -> str | None:
    """Before version 3.1 a `date` may be a timestamp, so its physical type decides."""
    logical, physical = (str(written.get(key) or "").lower() for key in ("logicalType", "physicalType"))
    if logical == "date":
        return "date" if physical == "date" else "timestamp" if physical.startswith(("timestamp", "datetime")) else None
    if logical and logical not in TYPES:
        raise NoEquivalent(f"Rowbell has no type for {logical}. It checks only that the column is there")
    return TYPES.get(logical)


def constraint(key: str, written: Map, column: str) -> Written | None:
    """The check for one key of a property, if that key constrains values."""
    match key:
        case "required" if truth(written[key]):
            return {"rule": "not_null", "column": column}
        case "unique" if truth(written[key]):
            return {"rule": "unique", "column": column}
        case "logicalType" if written[key] == "date" and not declared_type(written):
            return {"rule": "type", "column": column, "type": "timestamp"}  # which a date satisfies too
        case "enum":
            values = [each.get("value") if isinstance(each, dict) else each for each in listed(written[key])]
            return {"rule": "accepted_values", "column": column, "values": [v for v in values if v is not None]}
        case "properties" | "items" | "map" if written[key]:
            raise NoEquivalent("Rowbell does not look inside nested values")
    return None


def option(key: str, options: Map, column: str, dialect: str | None) -> Written | None:
    """The check for one of the `logicalTypeOptions`. In version 3.0 an exclusive bound is a flag beside the bound."""
    value: Any = options[key]
    name = sql.name(column, dialect)

    def is_flag(given: object) -> bool:
        return str(given).lower() in ("true", "false")

    match key:
        case "minLength" | "maxLength":
            return {"rule": "length", "column": column, key[:3]: value}
        case "pattern":
            return {"rule": "matches", "column": column, "pattern": value}
        case "format" if value in ("email", "uuid"):
            return {"rule": "format", "column": column, "format": value}
        case "exclusiveMinimum" | "exclusiveMaximum" if is_flag(value):
            return None
        case "minimum" | "maximum" if not (is_flag(flag := options.get(EXCLUSIVE[key])) and truth(flag)):
            return {"rule": "between", "column": column, key[:3]: value}
        case "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum":
            bound = sql.literals([number(value) if is_number(value) else value], dialect)
            return sql.condition(f"{name} {'>' if key.lower().endswith('minimum') else '<'} {bound}")
        case "multipleOf" if isinstance(value, int):
            return sql.condition(f"{name} % {value} = 0")
    raise NoEquivalent(f"{key}: {value} has no equivalent")
