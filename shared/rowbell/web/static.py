"""The styles and scripts that pages load."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

from rowbell.model import digest


class File(NamedTuple):
    content_type: str
    parts: tuple[str, ...]


FILES = {
    "app.css": File("text/css; charset=utf-8", ("uplot/uPlot.min.css", "base.css", "app.css")),
    "app.js": File("text/javascript; charset=utf-8", ("uplot/uPlot.iife.min.js", "chart.js", "forms.js")),
    "icon.svg": File("image/svg+xml", ("icon.svg",)),
}
CACHING = "private, max-age=31536000, immutable"  # a file's address changes with its content


def asset(name: str) -> str:
    return (Path(__file__).with_name("assets") / name).read_text(encoding="utf-8")


@cache
def text(name: str) -> str:
    return "\n".join(map(asset, FILES[name].parts))


@cache
def address(name: str) -> str:
    return f"/static/{name}?v={digest(text(name))}"
