"""The JSON Schema of rowbell.yaml as users write it, for editors.

It is derived from the models and the definitions. It accepts all that `load_config` does, and more: what depends on
several keys, or on `defaults`, is left to the loader.
"""

from collections.abc import Iterable
from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema

from rowbell.config.check import Check, TimeColumn
from rowbell.config.config import Settings
from rowbell.config.expect import WORDS, Expect, Versus
from rowbell.config.notify import Route
from rowbell.config.source import SKIP, File, Override, Profile, Statistic
from rowbell.config.table import Table
from rowbell.config.values import DURATION, Name, Some
from rowbell.measure.catalogue import DEFINITIONS
from rowbell.measure.definition import Definition
from rowbell.stages.checks import CHECK_KEYS, TABLE_KEYS, Declaration, every_parameter, parameter_keys, written_type
from rowbell.stages.configure import ENTRY_KEYS

Schema = dict[str, Any]
TEXT: Schema = {"type": ["string", "number"]}
NULL: Schema = {"type": "null"}
REFERENCE: Schema = {"type": "string", "pattern": r"\$\{"}
# What may be written in place of a model's mapping.
SHORT_FORMS: dict[type, list[Schema]] = {
    TimeColumn: [TEXT],
    File: [TEXT],
    Expect: [{"enum": list(WORDS)}, REFERENCE],
    Versus: [{"enum": ["previous", "last_good"]}, {"type": "string", "pattern": DURATION}, REFERENCE],
    Override: [{"const": SKIP}],
    Profile: [{"const": True}],
}


class _Written(GenerateJsonSchema):
    """Describes a value before the validators have spelled it out."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def default_schema(self, schema: Any) -> Schema:
        inner = self.generate_inner(schema["schema"])
        return inner | {"default": schema["default"]} if isinstance(schema.get("default"), str | int) else inner

    def str_schema(self, schema: Any) -> Schema:
        text = super().str_schema(schema)
        return _either(text, REFERENCE) if "pattern" in text else text | TEXT

    def function_before_schema(self, schema: Any) -> Schema:
        inner = super().function_before_schema(schema)
        return _either(inner, inner["items"]) if inner.get("type") == "array" else inner  # `Some`

    def model_schema(self, schema: Any) -> Schema:
        if schema["cls"] is Statistic:
            return _either(self.generate_inner(Expect.__pydantic_core_schema__), {"const": SKIP})
        model = {key: value for key, value in super().model_schema(schema).items() if key != "description"}
        return _either(model, *SHORT_FORMS.get(schema["cls"], ()))


def json_schema() -> Schema:
    types: dict[str, Any] = {model.__name__: model for model in (Settings, Check, Table)}
    types |= {"notify": Some[Route], "enabled": bool, "include": Some[Name], "columns": dict[str, Declaration | None]}
    for definition in DEFINITIONS.values():
        types |= {f"{definition.name}.{k}": written_type(definition.parameters[k]) for k in parameter_keys(definition)}
    adapters = [(name, "validation", TypeAdapter(each)) for name, each in types.items()]
    found, shared = TypeAdapter.json_schemas(adapters, ref_template="#/definitions/{model}", schema_generator=_Written)  # type: ignore[arg-type]
    parts, models = {name: schema for (name, _), schema in found.items()}, shared["$defs"]
    settings, check, table = (models.pop(model.__name__)["properties"] for model in (Settings, Check, Table))
    known = table | check | parts

    def keys(names: Iterable[str]) -> Schema:
        return {name: known[name] for name in names}

    parameters: Schema = {key: {} for key in sorted(every_parameter())}  # their types depend on the check
    known["defaults"] = _mapping(keys([*CHECK_KEYS[1:], *TABLE_KEYS, "source"]) | parameters)
    known["checks"] = {"type": "array", "items": _check(keys(CHECK_KEYS), parts)}
    known["tables"] = {"type": "array", "items": _mapping(keys(ENTRY_KEYS)) | {"required": ["table"]}}
    del models["Timing"]  # the loader's own
    whole = _mapping(settings | keys(["defaults", "include", "tables"])) | {"definitions": models}
    return {"$schema": "http://json-schema.org/draft-07/schema#", "title": "rowbell.yaml", **_with_references(whole)}


def _check(common: Schema, parts: dict[str, Schema]) -> Schema:
    def own_keys(definition: Definition) -> Schema:
        own = {key: parts[f"{definition.name}.{key}"] for key in parameter_keys(definition)}
        return {
            "if": {"properties": {definition.family: {"const": definition.name}}, "required": [definition.family]},
            "then": _mapping(own) | {"patternProperties": {f"^({'|'.join([definition.family, *common])})$": {}}},
        }

    families = {
        family: {
            "enum": [each.name for each in DEFINITIONS.values() if each.family == family],
            "enumDescriptions": [each.meaning for each in DEFINITIONS.values() if each.family == family],
        }
        for family in ("metric", "rule")
    }
    return {
        "type": "object",
        "properties": families | _mapping(common)["properties"],
        "oneOf": [{"required": [family]} for family in families],
        "allOf": [own_keys(definition) for definition in DEFINITIONS.values()],
    }


def _mapping(properties: Schema) -> Schema:
    """The loader reads a key with no value as one that is not there."""
    optional = {key: _either(schema, NULL) if schema else schema for key, schema in properties.items()}
    return {"type": "object", "properties": optional, "additionalProperties": False}


def _either(*schemas: Schema) -> Schema:
    flat = [each for schema in schemas for each in (schema["anyOf"] if schema.keys() == {"anyOf"} else [schema])]
    distinct = [each for number, each in enumerate(flat) if each not in flat[:number]]
    return {"anyOf": distinct} if len(distinct) > 1 else distinct[0]


def _with_references(node: Any) -> Any:
    """`${NAME}` may stand for any single value."""
    if isinstance(node, list):
        return [_with_references(each) for each in node]
    if not isinstance(node, dict):
        return node
    narrow = isinstance(node.get("enum"), list) or node.get("type") in ("number", "integer", "boolean")
    if narrow or node.get("pattern") == DURATION:
        return _either(node, REFERENCE)
    return {key: _with_references(value) for key, value in node.items()}
