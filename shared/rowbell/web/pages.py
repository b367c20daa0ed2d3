"""Rendering templates. Everything that they print is escaped."""

from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, Any
from urllib.parse import urlencode

from rowbell.model import OPEN, SEVERITIES, STATUSES, group_text
from rowbell.web import charts, static, wording
from rowbell.web.visit import Visit

if TYPE_CHECKING:
    from jinja2 import Environment

Pairs = Sequence[tuple[str, str]]


@cache
def templates() -> "Environment":
    from jinja2 import Environment, PackageLoader, StrictUndefined

    made = Environment(
        loader=PackageLoader("rowbell.web"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    filters = (wording.number, wording.reading, wording.miss, wording.ago, wording.stamp, wording.point_time)
    more = (
        wording.label,
        wording.quoted,
        wording.counted,
        wording.expectation,
        group_text,
        charts.sketch,
        charts.chart_data,
    )
    made.filters.update({function.__name__: function for function in (*filters, *more)})
    made.globals.update(address=static.address, url=url, OPEN=OPEN, STATUSES=STATUSES, SEVERITIES=SEVERITIES)
    return made


def url(path: str, pairs: Pairs = (), **changes: object) -> str:
    """A change to None, or to nothing, drops a parameter."""
    kept = [(name, text) for name, text in pairs if name not in changes]
    query = urlencode([*kept, *((name, value) for name, value in changes.items() if value not in (None, ""))])
    return f"{path}?{query}" if query else path


def page(template: str, visit: Visit, path: str, pairs: Pairs, done: str | None = None, **facts: Any) -> str:
    def link(to: str = path, **changes: object) -> str:
        """This page with other parameters, from its first rows unless told otherwise."""
        return url(to, pairs, **{"after": None} | changes)

    shared = {"visit": visit, "now": visit.now, "path": path, "pairs": pairs, "here": url(path, pairs), "link": link}
    return templates().get_template(template).render(**shared, done=done, **facts)
