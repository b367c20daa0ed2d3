"""Says what is wrong in rowbell.yaml, on which line, and how to mend it."""

from collections.abc import Callable, Collection, Iterator
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError

from rowbell.config.document import Items, Line, Map
from rowbell.errors import UsageError, suggestion

T = TypeVar("T")
M = TypeVar("M", bound=BaseModel)
EXPECTED = {
    "string_type": "must be text",
    "dict_type": "must be a mapping of keys to values",
    "model_type": "must be a mapping of keys to values",
    "tuple_type": "must be a list",
    "list_type": "must be a list",
    "bool_parsing": "must be true or false",
    "bool_type": "must be true or false",
    "string_too_short": "is empty",
    "too_short": "is empty",
}


def mapping(value: Any, line: Line, what: str) -> Map:
    if not isinstance(value, Map):
        raise line.error(f"{what} must be a mapping of keys to values")
    return value


def optional_mapping(parent: Map, key: str) -> Map:
    return Map(parent.at(key)) if parent.get(key) is None else mapping(parent[key], parent.at(key), f"'{key}'")


def mappings(parent: Map, key: str) -> list[Map]:
    if (items := parent.get(key)) is None:
        return []
    if not isinstance(items, Items):
        raise parent.at(key).error(f"'{key}' must be a list, each item starting with '- '")
    return [mapping(item, items.at(index), f"each item of '{key}'") for index, item in enumerate(items)]


def refuse_unknown(written: Map, known: Collection[str], where: str) -> None:
    for key in written:
        if key not in known:
            raise written.at(key).error(_unknown(key, known, f" in {where}"))


def parsed(model: type[M], written: Map) -> M:
    return checked(lambda: model.model_validate(written), written, model)


def checked(validate: Callable[[], T], written: Map, model: Any = None, within: tuple[str, ...] = ()) -> T:
    """Runs pydantic on some of `written`, and turns its first complaint into ours."""
    try:
        return validate()
    except ValidationError as error:
        found = error.errors(include_url=False)
        raise _mistake(
            next((e for e in found if e["type"] == "extra_forbidden"), found[0]), written, model, within
        ) from None


def _mistake(found: Any, written: Map, model: Any, within: tuple[str, ...]) -> UsageError:
    node: Any = written
    step: Any
    line, name = written.line, ""
    for step in (*within, *found["loc"]):
        if isinstance(node, Map | Items) and step in node.lines:
            node, line, name = node[step], node.at(step), step if isinstance(step, str) else name
    kind, last = found["type"], str(found["loc"][-1]) if found["loc"] else ""
    if kind == "extra_forbidden":
        return line.error(_unknown(last, _keys_beside(model, found["loc"]), ""))
    if kind == "missing":
        return line.error(f"'{last}' is missing{f' from {name}' if name else ''}")
    if kind == "value_error":
        return line.error(f"{f'{name}: ' if name else ''}{found['ctx']['error']}")
    if kind == "literal_error":
        choices = found["ctx"]["expected"].replace(" or ", ", ").replace("'", "").split(", ")
        return line.error(f"{name} cannot be '{found['input']}'.{suggestion(str(found['input']), choices)}")
    if found["input"] is None:
        return line.error(f"'{name}' has no value")
    return line.error(f"'{name}' {EXPECTED.get(kind) or found['msg'].replace('Input should', 'should')}")


def _unknown(key: str, known: Collection[str], where: str) -> str:
    hint = " Put a space after the colon." if ":" in key else suggestion(key, known)
    return f"unknown key '{key.partition(':')[0]}'{where}.{hint}"


def _keys_beside(model: Any, path: tuple[Any, ...]) -> list[str]:
    """The keys of the model that stands at the end of the path."""
    models = list(_models(model))
    for step in path[:-1]:
        fields = [each.model_fields[step].annotation for each in models if step in each.model_fields]
        models = [inner for annotation in fields for inner in _models(annotation)] or models
    return [field.alias or name for each in models for name, field in each.model_fields.items()]


def _models(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and not get_args(annotation) and issubclass(annotation, BaseModel):
        yield annotation
    for inner in get_args(annotation):
        yield from _models(inner)
