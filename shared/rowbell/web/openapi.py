"""The description of the API, from the routes' own types."""

import json
import re
from dataclasses import dataclass
from functools import cache
from typing import Any

from pydantic import TypeAdapter

from rowbell.web.routes import ROUTES, Download, Route

REFERENCE = "#/components/schemas/{model}"
PART = re.compile(r"<(\w+)>")


@dataclass
class Failure:
    error: str


@cache
def description() -> str:
    from importlib.metadata import version

    kinds = [Failure, *(route.gives for route in ROUTES if route.gives is not Download)]
    schemas, shared = TypeAdapter.json_schemas(
        [
            *((kind, "serialization", TypeAdapter(kind)) for kind in kinds),
            *((route.takes, "validation", TypeAdapter(route.takes)) for route in ROUTES if route.method == "POST"),
        ],
        ref_template=REFERENCE,
    )
    contents = {kind: {"application/json": {"schema": schema}} for (kind, _), schema in schemas.items()}
    contents[Download] = {"text/csv": {"schema": {"type": "string"}}}
    about = "On AWS, sign each request with Signature Version 4 for execute-api. `rowbell serve` needs no signature."
    return json.dumps(
        {
            "openapi": "3.1.0",
            "info": {"title": "Rowbell", "version": version("rowbell"), "description": about},
            "paths": {PART.sub(r"{\1}", it.api_path): {it.method.lower(): _operation(it, contents)} for it in ROUTES},
            "components": {"schemas": shared["$defs"]},
        }
    )


def _operation(route: Route, contents: dict[Any, Any]) -> dict[str, Any]:
    parts = PART.findall(route.path)
    parameters = [{"name": name, "in": "path", "required": True, "schema": {"type": "string"}} for name in parts]
    operation = {
        "operationId": route.function.__name__,
        "summary": route.function.__doc__,
        "responses": {
            "200": {"description": "Done.", "content": contents[route.gives]},
            "default": {"description": "Refused, with the reason.", "content": contents[Failure]},
        },
    }
    if route.method == "POST":
        return operation | {"requestBody": {"required": True, "content": contents[route.takes]}}
    for name, schema in route.takes.model_json_schema()["properties"].items():
        parameters.append({"name": name, "in": "query", "schema": schema})
    return operation | {"parameters": parameters}
