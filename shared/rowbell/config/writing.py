"""Writes a rowbell.yaml with comments, in the style of the manual. `document.read` gives back the same values."""

import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import yaml

from rowbell.config.references import VARIABLE

PLAIN = re.compile(r"[A-Za-z_][\w./-]*( [\w./-]+)*|\d+[wdhms]", re.ASCII)
# Other readers of YAML, editors among them, take these for booleans or null.
RESERVED = {"true", "false", "null", "yes", "no", "on", "off", "y", "n"}


class Commented(NamedTuple):
    """The value of a key, or an item of a list, with comments. They are lost inside a value that fits on one line."""

    value: Any
    beside: str = ""
    above: str = ""


class WithReferences(str):
    """Text in which `${NAME}` is to be filled in. In any other, it is written so that it stays text."""


def written(document: Mapping[str, Any], heading: Sequence[str] = ()) -> str:
    """A check, and any value with no mapping in it, takes one line."""
    return "".join(f"{line}\n" for line in (*(f"# {_printable(line)}" for line in heading), *_block(document)))


def _block(value: Mapping[str, Any] | Sequence[Any], of_checks: bool = False) -> Iterator[str]:
    entries = value.items() if isinstance(value, Mapping) else ((None, item) for item in value)
    for key, entry in entries:
        item, beside, above = entry if isinstance(entry, Commented) else Commented(entry)
        start, end = "-" if key is None else f"{_text(key)}:", f"  # {_printable(beside)}" if beside else ""
        yield from (f"# {_printable(line)}" for line in above.splitlines())
        if of_checks or not _needs_lines(item):
            yield f"{start} {_flow(item)}{end}"
            continue
        lines = list(_block(item, key == "checks"))
        shares_dash = key is None and not end and not lines[0].startswith("#")
        yield f"- {lines.pop(0)}" if shares_dash else start + end
        yield from (f"  {line}" for line in lines)


def _needs_lines(value: Any) -> bool:
    if isinstance(value, Mapping):
        return bool(value) and "column" not in value
    return isinstance(value, list | tuple) and any(isinstance(item, Mapping | Commented) for item in value)


def _flow(value: Any) -> str:
    match value:
        case Commented():
            return _flow(value.value)
        case Mapping():
            return f"{{{', '.join(f'{_text(key)}: {_flow(item)}' for key, item in value.items())}}}"
        case list() | tuple():
            return f"[{', '.join(map(_flow, value))}]"
        case None:
            return "null"
        case bool() | int() | float():
            return str(value).lower()
        case WithReferences():
            return _text(value)
    return _text(VARIABLE.sub(r"$\g<0>", str(value)))


def _text(text: str) -> str:
    if PLAIN.fullmatch(text) and text.lower() not in RESERVED:
        return str(text)
    style = "'" if text.isprintable() else '"'
    return yaml.safe_dump(str(text), default_style=style, allow_unicode=True, width=sys.maxsize).rstrip("\n")


def _printable(text: str) -> str:
    """A line break in a column's name must not end a comment."""
    return "".join(character if character.isprintable() else " " for character in text)
