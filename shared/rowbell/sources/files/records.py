"""JSON objects: in an array, one to a line, or one after another."""

import json
import re
from collections.abc import Iterator
from decimal import Decimal
from itertools import chain
from typing import Any, cast

from rowbell.config.source import File
from rowbell.errors import TableError
from rowbell.sources.files import limits
from rowbell.sources.files.content import Content

START = re.compile(r'\s*(\[\s*)?\{\s*"')
DOCUMENT = re.compile(r"\.json(\.\w+)?$", re.IGNORECASE)
NOT_SPACE = re.compile(r"[^\s\ufeff]")


class RepeatedKeyError(Exception):
    pass


def read(path: str, blocks: Iterator[str], options: File) -> Content | None:
    scanner = Scanner(path, blocks)
    if not scanner.peek():
        return None
    content = Content([], iter(()), empty_is_null=False, quoted_is_text=True)
    content.rows = _rows(scanner, _records(scanner, options), content)
    return content


class Scanner:
    """Reads one value at a time, so that an array of any length fits in memory."""

    def __init__(self, path: str, blocks: Iterator[str]) -> None:
        self.path, self._blocks = path, blocks
        self._text, self._at, self._lines = "", 0, 1
        self._decoder = json.JSONDecoder(parse_float=_fraction, object_pairs_hook=_object)

    def peek(self) -> str:
        """The next character that is not white space; "" at the end."""
        while True:
            if found := NOT_SPACE.search(self._text, self._at):
                self._at = found.start()
                return found[0]
            self._at = len(self._text)
            if not self._fill():
                return ""

    def take(self, mark: str) -> bool:
        found = self.peek() == mark
        self._at += found
        return found

    def record(self) -> dict[str, Any]:
        if self.peek() != "{":
            raise self.error("an object was expected here. Each row must be a JSON object, with no comments around it.")
        while True:
            try:
                record, self._at = self._decoder.raw_decode(self._text, self._at)
                return cast(dict[str, Any], record)
            except json.JSONDecodeError as error:
                cut_short = error.pos > len(self._text) - 16 or error.msg.startswith("Unterminated")
                if cut_short and len(self._text) - self._at > limits.ROW:
                    raise limits.row_too_long(self.path, self._line(self._at)) from None
                if not (cut_short and self._fill()):
                    raise self.error(f"this is not JSON ({error.msg.removesuffix(' at')}).", error.pos) from None
            except RepeatedKeyError:
                raise self.error("an object has the same key twice, so one of its values would be lost.") from None
            except (RecursionError, ValueError):
                raise self.error("an object is nested too deeply, or holds a number that is too long.") from None

    def error(self, text: str, at: int | None = None) -> TableError:
        return TableError(f"{self.path}, line {self._line(self._at if at is None else at)}: {text}")

    def _line(self, at: int) -> int:
        return self._lines + self._text.count("\n", 0, at)

    def _fill(self) -> bool:
        if (block := next(self._blocks, None)) is None:
            return False
        self._text, self._at, self._lines = self._text[self._at :] + block, 0, self._line(self._at)
        return True


def _fraction(text: str) -> float | Decimal:
    return float(text) if len(text) <= 15 else Decimal(text)


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(record := dict(pairs)) != len(pairs):
        raise RepeatedKeyError
    return record


def _objects(scanner: Scanner) -> Iterator[dict[str, Any]]:
    while scanner.peek():
        if not scanner.take("["):
            yield scanner.record()
            scanner.take(",")
            continue
        while not scanner.take("]"):
            if not scanner.peek():
                raise scanner.error("the array is not closed. The file may be cut short.")
            yield scanner.record()
            scanner.take(",")


def _records(scanner: Scanner, options: File) -> Iterator[dict[str, Any]]:
    objects, key = _objects(scanner), options.rows_key
    if key is not None:
        for record in objects:
            if not _is_rows(record.get(key)):
                raise scanner.error(f"an object has no list of objects under '{key}', which rows_key names.")
            yield from record[key]
    elif scanner.peek() == "{" and scanner.path == options.path and DOCUMENT.search(scanner.path):
        first = next(objects)
        if not scanner.peek():
            _doubt_only_row(scanner.path, first)
        yield from chain([first], objects)
    else:
        yield from objects


def _doubt_only_row(path: str, record: dict[str, Any]) -> None:
    """A file that is one object may hold the whole table inside it."""
    otherwise = "If the object is the only row, put it in an array."
    if lists := [name for name, value in record.items() if value and _is_rows(value)]:
        raise TableError(
            f"{path} holds a list of objects. If those are the rows, set rows_key: {lists[0]}. {otherwise}"
        )
    if record and all(isinstance(value, dict | list) for value in record.values()):
        raise TableError(f"{path} is not laid out by rows. Save it as an array with an object for each. {otherwise}")


def _is_rows(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)


def _rows(scanner: Scanner, records: Iterator[dict[str, Any]], content: Content) -> Iterator[list[str | None]]:
    places: dict[str, int] = {}
    for record in records:
        cells: list[str | None] = [None] * len(places)
        for key, value in record.items():
            if (place := places.get(key)) is None:
                place = places[key] = len(places)
                limits.check_columns(scanner.path, len(places))
                content.names.append(key)
                cells.append(None)
            if value is None or type(value) is str:
                cells[place] = value
            elif isinstance(value, dict | list):
                cells[place] = json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=float)
            else:
                cells[place] = str(value).lower()
                content.pointed.add(place)
        yield cells
