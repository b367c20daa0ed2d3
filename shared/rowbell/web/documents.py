"""How the product's own records appear in the API's answers."""

from typing import Annotated, Any, get_type_hints

from pydantic import Field, GetPydanticSchema
from pydantic_core import core_schema
from typing_extensions import TypedDict

from rowbell.anomalies.document import FIELDS, TIMES, document
from rowbell.anomalies.listing import Summary
from rowbell.messages import Statement
from rowbell.model import Anomaly, Entry, Point

WrittenTime = Annotated[str, Field(json_schema_extra={"format": "date-time"})]


def _shaped(name: str, fields: dict[str, Any], convert: Any) -> GetPydanticSchema:
    """Is written as `convert` has it, and described as having these fields."""
    make: Any = TypedDict
    shape, written = make(name, fields), core_schema.plain_serializer_function_ser_schema(convert)
    return GetPydanticSchema(
        lambda _, handler: core_schema.no_info_after_validator_function(
            convert, handler.generate_schema(shape), serialization=written
        )
    )


def _as_object(kind: Any) -> GetPydanticSchema:
    """A named tuple would otherwise be a list."""
    return _shaped(kind.__name__, get_type_hints(kind), lambda it: it._asdict())


_hints = get_type_hints(Anomaly)
_fields = {name: _hints.get(name, str) for name in FIELDS} | {"tags": list[str]} | dict.fromkeys(TIMES, WrittenTime)

ShownAnomaly = Annotated[Anomaly, _shaped("Anomaly", _fields, document)]
ShownEntry = Annotated[Entry, _as_object(Entry)]
ShownPoint = Annotated[Point, _as_object(Point)]
ShownStatement = Annotated[Statement, _as_object(Statement)]
ShownSummary = Annotated[Summary, _as_object(Summary)]
