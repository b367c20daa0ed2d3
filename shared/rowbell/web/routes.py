"""A route is written once. It answers a browser at its path, and a program at the same path under /api."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from inspect import get_annotations
from typing import Any, Literal, NamedTuple, TypeVar

from pydantic import TypeAdapter

from rowbell.web.inputs import Input

F = TypeVar("F", bound=Callable[..., Any])


class Download(NamedTuple):
    name: str
    content_type: str
    text: str


@dataclass(frozen=True)
class Route:
    """Its function takes a Visit, then an Input named `given`, then the parts of its path."""

    method: Literal["GET", "POST"]
    path: str
    function: Callable[..., Any]
    template: str = ""  # of a view
    then: Callable[[Any], str] | None = None  # where a browser goes after an action, if not back to its form

    @property
    def api_path(self) -> str:
        return "/api/overview" if self.path == "/" else f"/api{self.path}"

    @property
    def takes(self) -> type[Input]:
        kind: type[Input] = get_annotations(self.function)["given"]
        return kind

    @property
    def gives(self) -> Any:
        return get_annotations(self.function)["return"]

    @cached_property
    def adapter(self) -> TypeAdapter[Any]:
        return TypeAdapter(self.gives)


ROUTES: list[Route] = []


def view(path: str, template: str = "") -> Callable[[F], F]:
    return lambda function: _listed(Route("GET", path, function, template), function)


def action(path: str, then: Callable[[Any], str] | None = None) -> Callable[[F], F]:
    return lambda function: _listed(Route("POST", path, function, then=then), function)


def _listed(route: Route, function: F) -> F:
    ROUTES.append(route)
    return function
