"""Reading query strings, forms and JSON bodies. What is wrong with one is told by the parameter's name."""

from collections.abc import Iterable, Sequence
from typing import Annotated, Any, TypeVar, get_origin

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from rowbell.errors import UsageError, suggestion

T = TypeVar("T")
Text = Annotated[str, Field(max_length=1000)]


class Input(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)


In = TypeVar("In", bound=Input)


class Paged(Input):
    limit: int = Field(50, ge=1, le=500)
    after: str = Field("0", pattern=r"^[0-9]{1,9}$", description="The `next` of the page before.")

    def page_of(self, items: Sequence[T]) -> tuple[list[T], str | None]:
        """The page, and what to ask for next."""
        end = int(self.after) + self.limit
        return list(items[int(self.after) : end]), str(end) if end < len(items) else None


def from_pairs(kind: type[In], pairs: Iterable[tuple[str, str]]) -> In:
    """A list is a repeated name, and `name.key` is an entry of a mapping."""
    given: dict[str, Any] = {}
    for written, text in pairs:
        name, _, key = written.partition(".")
        origin = get_origin(field.annotation) if (field := kind.model_fields.get(name)) else None
        if origin is dict and key:
            given.setdefault(name, {})[key] = text
        elif origin is dict:
            raise UsageError(f"Bad parameter '{name}': write it as {name}.KEY.")
        elif origin is tuple and not key:
            given.setdefault(name, []).append(text)
        else:
            given[written] = text
    try:
        return kind.model_validate(given)
    except ValidationError as error:
        raise _explained(kind, error) from None


def from_json(kind: type[In], body: str) -> In:
    try:
        return kind.model_validate_json(body or "{}")
    except ValidationError as error:
        raise _explained(kind, error) from None


def _explained(kind: type[Input], error: ValidationError) -> UsageError:
    first = error.errors()[0]
    if not first["loc"]:
        return UsageError(f"The body must be a JSON object: {first['msg']}.")
    name = str(first["loc"][0])[:100]
    if first["type"] == "extra_forbidden":
        return UsageError(f"There is no parameter '{name}'.{suggestion(name, kind.model_fields)}")
    return UsageError(f"Bad parameter '{name}': {first['msg'].removeprefix('Value error, ').rstrip('.')}.")
