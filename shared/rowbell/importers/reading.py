"""Other tools' YAML, read by the reader of rowbell.yaml: with lines and limits, and with `True` or `1.50` as text."""

from pathlib import Path
from typing import Any

from rowbell.config.document import Line, Map, read_any
from rowbell.config.mistakes import mapping
from rowbell.errors import UsageError


class _Unfilled(dict[str, str]):
    def __missing__(self, name: str) -> str:
        return f"${{{name}}}"


def read(path: Path) -> Map:
    if not path.is_file():
        raise UsageError(f"There is no file {path}.")
    return mapping(read_any(path, _Unfilled()) or Map(Line(path, 1)), Line(path, 1), "the file")


def truth(written: object) -> bool:
    return str(written).lower() in ("true", "yes", "on", "1")


def listed(written: Any) -> list[Any]:
    return [] if written is None else list(written) if isinstance(written, list | tuple) else [written]


def required(written: Map, key: str) -> str:
    if written.get(key) in (None, ""):
        raise written.line.error(f"'{key}' is missing")
    return str(written[key])
